//! Types, classes and enumerations.

use std::rc::Rc;

use clang_sys::*;

use super::Reader;
use crate::array::Scalar;
use crate::migrate::clang::{ClangType, Cursor};
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

/// libclang gives a parameter that is written as an array, and what is made from it, the array's type.
pub(super) fn decayed(ty: Type) -> Type {
    if let Shape::Array(element, _) = &ty.shape { element.pointer() } else { ty }
}

pub(super) fn is_closure(class: Cursor) -> bool {
    class.name().starts_with("(lambda")
}

/// Whether a constructor takes nothing and does nothing, as if the compiler had supplied it.
pub(super) fn is_empty_constructor(constructor: Cursor) -> bool {
    let does_something =
        |child: &Cursor| child.is_expression() || child.is_statement() && !child.children().is_empty();
    let is_empty = |body: Cursor| body.arguments().is_empty() && !body.children().iter().any(does_something);
    constructor.is_defaulted() || constructor.definition().is_some_and(is_empty)
}

fn qualified(mut ty: Type, by: ClangType) -> Type {
    if let Shape::Array(element, _) = &mut ty.shape {
        **element = qualified(std::mem::take(element), by);
    } else {
        ty.is_const |= by.is_const();
        ty.is_volatile |= by.is_volatile();
        ty.is_restrict |= by.is_restrict();
    }
    ty
}

impl Reader<'_> {
    pub(super) fn ty(&mut self, written: ClangType) -> Type {
        use Scalar::*;
        let canonical = written.canonical();
        let named = if written.kind() == CXType_Elaborated { written.named() } else { written };
        let sugared = if named.kind() == canonical.kind() { named } else { canonical };
        let shape = match canonical.kind() {
            CXType_Void => Shape::Void,
            CXType_Bool => Shape::Bool,
            CXType_Char_S | CXType_SChar => Shape::Number(I8),
            CXType_UChar => Shape::Number(U8),
            CXType_Short => Shape::Number(I16),
            CXType_UShort => Shape::Number(U16),
            CXType_Int => Shape::Number(I32),
            CXType_UInt => Shape::Number(U32),
            CXType_Long | CXType_LongLong => Shape::Number(I64),
            CXType_ULong | CXType_ULongLong => Shape::Number(U64),
            CXType_Float => Shape::Number(F32),
            CXType_Double => Shape::Number(F64),
            CXType_NullPtr => Shape::Pointer(Box::default()),
            CXType_Pointer => Shape::Pointer(Box::new(self.ty(sugared.pointee()))),
            CXType_LValueReference | CXType_RValueReference => {
                Shape::Reference(Box::new(self.ty(sugared.pointee())))
            }
            CXType_ConstantArray | CXType_IncompleteArray => {
                Shape::Array(Box::new(self.ty(sugared.element())), canonical.length())
            }
            CXType_Enum | CXType_Record => match canonical.declaration() {
                Some(declaration) if canonical.kind() == CXType_Enum => self.enumeration_shape(declaration),
                Some(declaration) => self.record(declaration.definition().unwrap_or(declaration)),
                None => Shape::Unsupported(canonical.spelling()),
            },
            _ => Shape::Unsupported(canonical.spelling()),
        };
        let can_have_alias = matches!(shape, Shape::Number(_) | Shape::Vector(..) | Shape::Record(_));
        let is_outermost = |alias: &Cursor| {
            alias.parent().is_some_and(|scope| {
                matches!(scope.kind(), CXCursor_TranslationUnit | CXCursor_Namespace | CXCursor_LinkageSpec)
            })
        };
        let alias = named
            .declaration()
            .filter(|_| can_have_alias && matches!(named.kind(), CXType_Typedef | CXType_Enum));
        let alias = alias.filter(|alias| is_outermost(alias) && !alias.is_unnamed());
        let alias =
            alias.and_then(|alias| Some(Rc::new(Alias { name: alias.name(), span: self.span(alias)? })));
        qualified(Type { shape, alias, ..Default::default() }, canonical)
    }

    /// An enumeration with no fixed type promotes to `int` if it can, so it is held as one.
    fn enumeration_shape(&mut self, declaration: Cursor) -> Shape {
        let header = self
            .span(declaration)
            .map(|span| span.start..self.source.find_outside_brackets(span.start, &["{", ";"]));
        let is_fixed = header.is_some_and(|header| self.source.words(header).any(|word| word == ":"));
        let fits = |enumerator: &Cursor| (0..=i64::from(i32::MAX)).contains(&enumerator.enumerator_value());
        match self.ty(declaration.enum_integer()).shape {
            Shape::Number(Scalar::U32) if !is_fixed && declaration.children().iter().all(fits) => {
                Shape::Number(Scalar::I32)
            }
            shape => shape,
        }
    }

    /// `None` unless it is a plain `int` in an enumeration that can be written out once.
    pub(super) fn enumerator(&mut self, enumerator: Cursor) -> Option<Kind> {
        let parent = enumerator.parent()?;
        let scope = parent.parent()?;
        let span =
            self.span(parent).filter(|span| self.source.is_users(span.start) && scope.pattern().is_none())?;
        if self.enumeration_shape(parent) != Shape::Number(Scalar::I32) {
            return None;
        }
        let members: Vec<Cursor> =
            parent.children().into_iter().filter(|child| child.kind() == CXCursor_EnumConstantDecl).collect();
        let number = *self.numbers.entry(parent.identity()).or_insert_with(|| {
            let enumerators =
                members.iter().map(|member| (member.name(), member.enumerator_value())).collect();
            self.program.enumerations.push(Enumeration { span, enumerators });
            self.program.enumerations.len() - 1
        });
        Some(Kind::Enumerator(
            number,
            members.iter().position(|member| member.identity() == enumerator.identity())?,
        ))
    }

    /// OpenCL's vector type, for one of the toolkit's that has the same layout.
    fn vector(&mut self, class: Cursor) -> Option<Shape> {
        let fields = class.ty().fields();
        let is_vector = !self.source.is_users(self.name_token(class))
            && matches!(fields.len(), 2 | 4)
            && class.name().strip_suffix(['2', '4']).is_some_and(|lane| !lane.starts_with('_'))
            && class.ty().bytes() == class.ty().alignment();
        let lane = fields.first().filter(|first| is_vector && first.name() == "x")?;
        Some(Shape::Vector(self.ty(lane.ty()).scalar()?, fields.len()))
    }

    fn record(&mut self, class: Cursor) -> Shape {
        if let Some(&number) = self.numbers.get(&class.identity()) {
            return Shape::Record(number);
        }
        if let Some(vector) = self.vector(class) {
            return vector;
        }
        let (ty, number, at) = (class.ty(), self.program.records.len(), self.name_token(class));
        self.numbers.insert(class.identity(), number);
        self.program.records.push(Record::default());
        let name = if is_closure(class) {
            "lambda".into()
        } else if class.is_unnamed() {
            "unnamed".into()
        } else {
            class.name()
        };
        let mut record = Record {
            full_name: if class.is_unnamed() || is_closure(class) {
                name.clone()
            } else {
                ty.canonical().spelling()
            },
            name,
            span: self.span(class).unwrap_or(at..at + 1),
            is_union: class.kind() == CXCursor_UnionDecl,
            is_instance: class.pattern().is_some(),
            bytes: 1,
            alignment: 1,
            ..Default::default()
        };
        // A closure holds nothing: its function is given what it captures at each call.
        if !is_closure(class) {
            (record.bytes, record.alignment) = (ty.bytes().unwrap_or(0), ty.alignment().unwrap_or(1));
            let outer = self.this.take();
            let added = self.add_members(class, &mut record);
            self.this = outer;
            if let Err((reason, why)) = added {
                record.problem = Some(reason.at(at, format!("`{}` {why}", record.full_name)));
            }
            record.problem = self.source.fault_in(at..at + 1).or(record.problem);
        }
        self.program.records[number] = record;
        Shape::Record(number)
    }

    fn add_members(&mut self, class: Cursor, record: &mut Record) -> Result<(), (Reason, &'static str)> {
        if record.bytes == 0 || class.is_invalid() {
            return Err((Reason::Type, "is incomplete, or does not compile"));
        }
        // An instance has no children, so its template's members stand for its own.
        let own = class.children();
        let is_member = |child: &Cursor| {
            matches!(
                child.kind(),
                CXCursor_FieldDecl | CXCursor_CXXMethod | CXCursor_CXXBaseSpecifier | CXCursor_Constructor
            )
        };
        let pattern = class.pattern().filter(|_| !own.iter().any(is_member));
        let members = pattern.map_or(own, |pattern| pattern.definition().unwrap_or(pattern).children());
        let fields = class.ty().fields();
        let first_offset = fields.first().map_or(if record.bytes == 1 { 0 } else { record.bytes }, |first| {
            first.field_offset_bits() as u64 / 8
        });
        for member in members {
            match member.kind() {
                _ if member.is_virtual() || member.is_virtual_base() => {
                    return Err((Reason::Indirect, "has virtual members"));
                }
                CXCursor_Destructor if !is_empty_constructor(member) => {
                    return Err((Reason::Construct, "has a destructor"));
                }
                CXCursor_Constructor if !member.is_defaulted() => {
                    record.has_default_constructor |=
                        member.is_default_constructor() && !is_empty_constructor(member);
                    record.has_own_copy |= member.is_copy_constructor() || member.is_move_constructor();
                }
                CXCursor_CXXMethod => {
                    record.has_own_copy |=
                        member.name() == "operator=" && member.is_copy_assignment() && !member.is_defaulted()
                }
                CXCursor_CXXBaseSpecifier => self.add_base(member, record, first_offset)?,
                _ => {}
            }
        }
        for (number, field) in fields.into_iter().enumerate() {
            let ty = self.ty(field.ty());
            if field.is_bit_field() || ty.referent().is_some() {
                return Err((Reason::Type, "has a bit-field or a reference as a member"));
            }
            let name_token = self.name_token(field);
            let span = self.span(field).unwrap_or(name_token..name_token + 1);
            let has_value = matches!(
                self.source.word(self.source.find_outside_brackets(name_token, &["=", "{", ";", ","])),
                "=" | "{"
            );
            let is_transparent = field.ty().declaration().is_some_and(Cursor::is_anonymous_member);
            let value = field
                .children()
                .into_iter()
                .rfind(|child| child.is_expression() && child.offset() > field.offset());
            let initialiser = (has_value && !is_transparent).then(|| match value {
                Some(value) => self.expression(value, name_token),
                None => Self::refused(
                    Reason::Construct,
                    span.clone(),
                    "this member's initialiser could not be read",
                ),
            });
            record.fields.push(Field {
                name: if is_transparent { format!("part{number}") } else { field.name() },
                offset: field.field_offset_bits() as u64 / 8,
                alignment: field.ty().alignment().unwrap_or(1),
                ty,
                span,
                name_token,
                is_transparent,
                initialiser,
            });
        }
        for inner in record.fields.iter().filter_map(|field| field.ty.element().record()) {
            record.has_default_constructor |= self.program.records[inner].has_default_constructor;
            record.has_own_copy |= self.program.records[inner].has_own_copy;
        }
        Ok(())
    }

    fn add_base(
        &mut self,
        base: Cursor,
        record: &mut Record,
        room: u64,
    ) -> Result<(), (Reason, &'static str)> {
        let ty = self.ty(base.ty());
        let inner = ty.record().map(|inner| &self.program.records[inner]);
        if inner.is_some_and(|inner| inner.problem.is_some()) {
            return Err((Reason::Type, "has a base class that cannot be translated"));
        }
        // Nothing is known of a base that depends on a template parameter.
        record.has_default_constructor |= inner.map_or(
            matches!(ty.shape, Shape::Unsupported(_)) && self.source.is_users(record.span.start),
            |inner| inner.has_default_constructor,
        );
        if room == 0 || inner.is_some_and(|inner| inner.fields.is_empty()) {
            return Ok(());
        }
        if matches!(ty.shape, Shape::Unsupported(_)) || !record.fields.is_empty() {
            return Err((
                Reason::Type,
                "has several base classes with data, or one that depends on a template parameter",
            ));
        }
        let (at, alignment) = (record.span.start, base.ty().alignment().unwrap_or(1));
        record.fields.push(Field {
            name: "base".into(),
            ty,
            span: at..at,
            name_token: at,
            offset: 0,
            alignment,
            is_transparent: true,
            initialiser: None,
        });
        Ok(())
    }
}
