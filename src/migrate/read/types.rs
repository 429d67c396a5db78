//! Types, classes and enumerations.

use std::rc::Rc;

use clang_sys::*;

use super::Reader;
use crate::base::array::Scalar;
use crate::migrate::clang::{ClangType, Cursor};
use crate::migrate::tree::*;

/// libclang gives a parameter that is written as an array, and what is made from it, the array's type.
pub(super) fn decayed(ty: Type) -> Type {
    if let Shape::Array(element, _) = &ty.shape { element.pointer() } else { ty }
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

impl<'a> Reader<'a> {
    pub(super) fn ty(&mut self, written: ClangType<'a>) -> Type {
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
            CXType_MemberPointer if canonical.bytes() == Some(8) => Shape::Number(I64),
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
        let has_alias = matches!(shape, Shape::Number(_) | Shape::Vector(..) | Shape::Record(_))
            && matches!(named.kind(), CXType_Typedef | CXType_Enum);
        let is_outermost = |alias: &Cursor| {
            alias.parent().is_some_and(|scope| {
                matches!(scope.kind(), CXCursor_TranslationUnit | CXCursor_Namespace | CXCursor_LinkageSpec)
            })
        };
        let alias = if has_alias { named.declaration() } else { None };
        let alias = alias.filter(|alias| is_outermost(alias) && !alias.is_unnamed());
        let alias =
            alias.and_then(|alias| Some(Rc::new(Alias { name: alias.name(), span: self.span(alias)? })));
        qualified(Type { shape, alias, ..Default::default() }, canonical)
    }

    /// An enumeration with no fixed type promotes to `int` if it can, so it is held as one.
    fn enumeration_shape(&mut self, declaration: Cursor<'a>) -> Shape {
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

    /// `None` unless it is in an enumeration whose values fit an `int`, and that can be written out once.
    pub(super) fn enumerator(&mut self, enumerator: Cursor<'a>) -> Option<Kind> {
        let parent = enumerator.parent()?;
        let scope = parent.parent()?;
        let span =
            self.span(parent).filter(|span| self.source.is_users(span.start) && scope.pattern().is_none())?;
        // libclang extends the sign of every value.
        let mask = match self.enumeration_shape(parent) {
            Shape::Number(Scalar::U8) => u8::MAX.into(),
            Shape::Number(Scalar::U16) => u16::MAX.into(),
            Shape::Number(Scalar::U32) => u32::MAX.into(),
            Shape::Number(Scalar::U64) => i64::MAX,
            Shape::Number(_) => -1,
            _ => return None,
        };
        let members: Vec<Cursor> =
            parent.children().into_iter().filter(|child| child.kind() == CXCursor_EnumConstantDecl).collect();
        let value = |member: &Cursor| member.enumerator_value() & mask;
        let is_cut = |member: &Cursor| mask == i64::MAX && member.enumerator_value() < 0;
        if members.iter().any(|member| i32::try_from(value(member)).is_err() || is_cut(member)) {
            return None;
        }
        let number = *self.numbers.entry(parent.identity()).or_insert_with(|| {
            let enumerators = members.iter().map(|member| (member.name(), value(member))).collect();
            self.program.enumerations.push(Enumeration { span, enumerators });
            self.program.enumerations.len() - 1
        });
        let position = members.iter().position(|member| member.identity() == enumerator.identity())?;
        Some(Kind::Enumerator { enumeration: number, number: position })
    }
}
