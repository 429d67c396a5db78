//! The parts of C++ that come down to an address and a cast: placement `new`, and pointers to data members.

use clang_sys::*;

use super::{Reader, operands};
use crate::base::array::Scalar;
use crate::migrate::clang::Cursor;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

fn seen_as(object: Node, ty: Type) -> Node {
    let span = object.span.clone();
    Node::new(Kind::ReferenceCast(object.into()), span, ty)
}

pub(super) fn dereferenced(pointer: Node) -> Node {
    let (at, ty) = (pointer.span.start, pointer.ty.pointee().cloned().unwrap_or_default());
    pointer.implied(at).under(Unary::Dereference, ty)
}

pub(super) fn is_member_pointer(cursor: Cursor) -> bool {
    cursor.ty().canonical().kind() == CXType_MemberPointer
}

impl<'a> Reader<'a> {
    /// `new (p) T(x)` is `(first = (T*)p, *first = T(x), first)`.
    pub(super) fn placement(&mut self, cursor: Cursor<'a>, span: Span) -> Node {
        let (source, at, pointer) = (self.source, span.start, self.ty(cursor.ty()));
        let open = source.find(span.clone(), "new").map_or(at, |new| new + 1);
        let given = operands(cursor);
        let (true, Some(&memory), Some(class)) = (source.word(open) == "(", given.first(), pointer.pointee())
        else {
            return Self::opaque(Construct::Heap, span);
        };
        let memory = self.expression(memory, at);
        let after_type = source.find_outside_brackets(source.after(open), &["(", "{", "[", ";", ","]);
        if memory.ty.pointee().is_none()
            || given.len() > 2
            || after_type < span.end && source.word(after_type) == "["
        {
            return Self::refused(Reason::Construct, span, "this form of `new` is not translated");
        }
        let mut address = seen_as(dereferenced(memory), class.clone()).under(Unary::Address, pointer.clone());
        let value = match given.get(1) {
            Some(&value) => self.expression(value, at),
            None => return address.written_at(span),
        };
        let saves = vec![address.save()];
        let target = address.clone().under(Unary::Dereference, class.clone()).into();
        let left =
            Node::new(Kind::Assign { operator: None, target, value: value.into() }, at..at, class.clone())
                .into();
        let both = Node::new(
            Kind::Binary { operator: Binary::Comma, left, right: address.into() },
            at..at,
            pointer.clone(),
        );
        Node::new(Kind::Ordered { saves, then: both.into() }, at..at, pointer).written_at(span)
    }

    /// A pointer to a data member is its offset, as it is in nvcc's code.
    pub(super) fn member_offset(&mut self, address: Cursor<'a>, span: Span) -> Node {
        let field = operands(address).first().and_then(|named| named.referenced());
        match field.filter(|field| {
            field.kind() == CXCursor_FieldDecl && !field.parent().is_some_and(Cursor::is_unnamed)
        }) {
            Some(field) => Node {
                value: Some(Constant::Integer((field.field_offset_bits() / 8).into())),
                ..Node::new(Kind::Constant, span, Shape::Number(Scalar::I64).into())
            },
            None => Self::opaque(Construct::FunctionPointer, span),
        }
    }

    /// `object.*offset` or `pointer->*offset`.
    pub(super) fn member_at_offset(&mut self, cursor: Cursor<'a>, span: Span) -> Node {
        let (&[object, offset], at) = (&operands(cursor)[..], span.start) else { return self.unknown(span) };
        let (object, right) = (self.expression(object, at), self.expression(offset, at).into());
        let object = if object.ty.pointee().is_some() { dereferenced(object) } else { object.implied(at) };
        let byte = Type { is_const: object.ty.is_const, ..Shape::Number(Scalar::U8).into() };
        let left = seen_as(object, byte.clone()).under(Unary::Address, byte.pointer()).into();
        let address = Node::new(Kind::Binary { operator: Binary::Add, left, right }, at..at, byte.pointer());
        seen_as(dereferenced(address), self.ty(cursor.ty())).written_at(span)
    }
}
