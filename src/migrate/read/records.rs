//! Classes, structs and unions.

use clang_sys::*;

use super::lambdas::is_closure;
use super::{Reader, constructors};
use crate::migrate::clang::{ClangType, Cursor};
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;
use crate::source::frontend::MOST_MEMBERS;

/// A bit-field with no name is only padding.
pub(super) fn members_of(class: ClangType) -> Vec<Cursor> {
    class.fields().into_iter().filter(|field| !(field.is_bit_field() && field.name().is_empty())).collect()
}

impl<'a> Reader<'a> {
    /// The shape of one of the toolkit's vector types, if it is aligned to its whole size.
    fn vector(&mut self, class: Cursor<'a>) -> Option<Shape> {
        let fields = class.ty().fields();
        let is_vector = !self.source.is_users(self.name_token(class))
            && matches!(fields.len(), 2 | 4)
            && class.name().strip_suffix(['2', '4']).is_some_and(|lane| !lane.starts_with('_'))
            && class.ty().bytes() == class.ty().alignment();
        let lane = fields.first().filter(|first| is_vector && first.name() == "x")?;
        Some(Shape::Vector(self.ty(lane.ty()).scalar()?, fields.len()))
    }

    pub(super) fn record(&mut self, class: Cursor<'a>) -> Shape {
        if let Some(&number) = self.numbers.get(&class.identity()) {
            return Shape::Record(number);
        }
        if let Some(vector) = self.vector(class) {
            return vector;
        }
        let (ty, number, at) = (class.ty(), self.program.records.len(), self.name_token(class));
        self.numbers.insert(class.identity(), number);
        self.program.records.push(Class::default());
        let name = if is_closure(class) {
            "lambda".into()
        } else if class.is_unnamed() {
            "unnamed".into()
        } else {
            class.name()
        };
        if self.count_members(ty) > MOST_MEMBERS {
            let why = format!("`{name}` has more than {MOST_MEMBERS} members at all its levels");
            let (problem, span) = (Some(Reason::Type.at(at, why)), at..at + 1);
            self.program.records[number] = Class {
                full_name: name.clone(),
                name,
                span,
                bytes: 1,
                alignment: 1,
                problem,
                ..Default::default()
            };
            return Shape::Record(number);
        }
        let mut record = Class {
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
        let added = if is_closure(class) {
            record.has_own_layout = true;
            self.add_captured_members(class, number, &mut record).map_err(|why| (Reason::Construct, why))
        } else {
            (record.bytes, record.alignment) = (ty.bytes().unwrap_or(0), ty.alignment().unwrap_or(1));
            self.add_members(class, number, &mut record)
        };
        let subject =
            if is_closure(class) { "this lambda".into() } else { format!("`{}`", record.full_name) };
        let problem = added.err().map(|(reason, why)| reason.at(at, format!("{subject} {why}")));
        record.problem = self.source.fault_in(at..at + 1).or(problem);
        self.program.records[number] = record;
        Shape::Record(number)
    }

    /// libclang walks them all for the offset of one. The front end refuses most types that have too many,
    /// but cannot follow every template.
    fn count_members(&mut self, ty: ClangType<'a>) -> u64 {
        let ty = ty.canonical();
        let (Some(class), CXType_Record) = (ty.declaration(), ty.kind()) else { return 1 };
        if let Some(&count) = self.member_counts.get(&class.identity()) {
            return count;
        }
        let counts = ty.fields().into_iter().map(|field| self.count_members(field.ty()));
        let count = counts.fold(1, u64::saturating_add);
        self.member_counts.insert(class.identity(), count);
        count
    }

    fn add_members(
        &mut self,
        class: Cursor<'a>,
        id: RecordId,
        record: &mut Class,
    ) -> Result<(), (Reason, &'static str)> {
        if class.is_invalid() {
            return Err((Reason::Type, "does not compile"));
        } else if class.ty().bytes().is_none() {
            // Only pointers to it can be used.
            record.bytes = 1;
            return Ok(());
        } else if record.bytes == 0 {
            return Err((Reason::Type, "takes no room"));
        }
        // An instance has no children, so its template's members stand for its own.
        let own = class.children();
        let is_member = |child: &Cursor| {
            matches!(
                child.kind(),
                CXCursor_FieldDecl
                    | CXCursor_CXXMethod
                    | CXCursor_CXXBaseSpecifier
                    | CXCursor_Constructor
                    | CXCursor_Destructor
            )
        };
        let pattern = if own.iter().any(is_member) { None } else { class.pattern() };
        let members = pattern.map_or(own, |pattern| pattern.definition().unwrap_or(pattern).children());
        let fields = members_of(class.ty());
        let first_offset = fields.first().map_or(if record.bytes == 1 { 0 } else { record.bytes }, |first| {
            first.field_offset_bits() as u64 / 8
        });
        for member in members {
            match member.kind() {
                _ if member.is_virtual() || member.is_virtual_base() => {
                    return Err((Reason::Indirect, "has virtual members"));
                }
                CXCursor_Destructor if !constructors::is_empty(member) => {
                    record.has_destructor = true;
                    self.destructors.insert(id, pattern.is_none().then_some(member));
                }
                CXCursor_Constructor if !member.is_defaulted() => {
                    if member.is_default_constructor() && !constructors::is_empty(member) {
                        record.has_default_constructor = true;
                        let is_callable = pattern.is_none() && member.arguments().is_empty();
                        self.default_constructors.insert(id, is_callable.then_some(member));
                    }
                    record.has_constructor = true;
                    record.has_own_copy |= member.is_copy_constructor() || member.is_move_constructor();
                }
                CXCursor_FunctionTemplate => {
                    record.has_constructor |= member.name().split('<').next() == Some(&record.name)
                }
                CXCursor_CXXMethod => {
                    record.has_own_copy |=
                        member.name() == "operator=" && member.is_copy_assignment() && !member.is_defaulted()
                }
                CXCursor_CXXBaseSpecifier => self.add_base(member, record, first_offset)?,
                _ => {}
            }
        }
        let base = record.fields.first().and_then(|base| base.ty.record());
        if !fields.is_empty() && base.is_some_and(|base| first_offset < self.program.records[base].bytes) {
            return Err((
                Reason::Type,
                "has a member in the padding at the end of its base class; fill that with a member of the base",
            ));
        }
        let mut initialisers = Vec::new();
        for (number, field) in fields.into_iter().enumerate() {
            let ty = self.ty(field.ty());
            let first_bit = field.field_offset_bits() as u64;
            let bits = field.is_bit_field().then(|| first_bit..first_bit + field.bit_width());
            if bits.as_ref().is_some_and(|bits| bits.end - bits.start > 8 * self.program.bytes(&ty)) {
                return Err((Reason::Type, "has a bit-field that is wider than its type"));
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
                .filter(|child| child.is_expression() && child.offset() > field.offset())
                .skip(usize::from(field.is_bit_field()))
                .last();
            initialisers.extend((has_value && !is_transparent).then_some((record.fields.len(), value)));
            record.fields.push(RecordField {
                name: if is_transparent { format!("part{number}") } else { field.name() },
                offset: first_bit / 8,
                alignment: match (&bits, ty.referent()) {
                    (Some(_), _) => 1,
                    (_, Some(_)) => 8,
                    _ => field.ty().alignment().unwrap_or(1),
                },
                bits,
                is_reference: ty.referent().is_some(),
                ty: ty.referent().map_or(ty.clone(), Type::pointer),
                span,
                name_token,
                is_transparent,
                initialiser: None,
            });
        }
        self.member_initialisers.insert(id, initialisers);
        for inner in record.fields.iter().filter_map(|field| field.ty.element().record()) {
            record.has_default_constructor |= self.program.records[inner].has_default_constructor;
            record.has_own_copy |= self.program.records[inner].has_own_copy;
            record.has_own_layout |= self.program.records[inner].has_own_layout;
            record.has_destructor |= self.program.records[inner].has_destructor;
        }
        Ok(())
    }

    fn add_base(
        &mut self,
        base: Cursor<'a>,
        record: &mut Class,
        room: u64,
    ) -> Result<(), (Reason, &'static str)> {
        let mut written = base.ty();
        if matches!(self.ty(written).shape, Shape::Unsupported(_)) && self.source.is_users(record.span.start)
        {
            // It depends on a template parameter. A class has the name of each of its bases as a member.
            let spelling = written.spelling();
            let name =
                spelling.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
            let answer = self.declare_afresh(format!("class {}::{name}* made;", record.full_name));
            written = answer
                .ok_or((Reason::Type, "has a base class that could not be found"))?
                .ty()
                .canonical()
                .pointee();
        }
        let ty = self.ty(written);
        let inner = ty.record().map(|inner| &self.program.records[inner]);
        if inner.is_some_and(|inner| inner.problem.is_some()) {
            return Err((Reason::Type, "has a base class that cannot be translated"));
        }
        if inner.map_or(room == 0, |inner| inner.fields.is_empty()) {
            let runs_code = inner.is_some_and(|inner| {
                inner.has_default_constructor || inner.has_own_copy || inner.has_destructor
            });
            return if runs_code {
                Err((Reason::Type, "has a base class with constructors and no data"))
            } else {
                Ok(())
            };
        }
        if matches!(ty.shape, Shape::Unsupported(_)) || !record.fields.is_empty() {
            return Err((Reason::Type, "has several base classes with data"));
        }
        let (at, alignment) = (record.span.start, written.alignment().unwrap_or(1));
        record.fields.push(RecordField {
            name: "base".into(),
            ty,
            span: at..at,
            name_token: at,
            alignment,
            is_transparent: true,
            ..Default::default()
        });
        Ok(())
    }
}
