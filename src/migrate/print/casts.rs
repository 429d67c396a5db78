//! Conversions, written and implied.

use super::text::{Piece, Pieces, code};
use super::{Printer, Refusable};
use crate::migrate::builtins::{self, Space};
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

impl<'a> Printer<'a> {
    /// A cast would let one copy of a struct that varies be read as another. Its base class varies with it.
    pub(super) fn require_same_variant(&self, from: &Node, to: &Node) -> Refusable<()> {
        let [source, target] = [from, to].map(|node| node.ty.innermost());
        let is_to_base =
            matches!(to.kind, Kind::Implicit(_)) && source.record().is_some() && target.record().is_some();
        let is_null = matches!(from.unconverted().kind, Kind::Null)
            || to.ty.shape == Shape::Bool
            || to.ty.shape == Shape::Void;
        if source == target
            || is_to_base
            || is_null
            || !self.shared.varies(source) && !self.shared.varies(target)
        {
            return Ok(());
        }
        Err(Reason::AddressSpace
            .at(to.span.start, "this casts a struct whose pointers lead into more than one kind of memory"))
    }

    /// The function that converts as the GPU does, where C would leave the result open.
    pub(super) fn conversion(&mut self, from: &Type, to: &Type, at: usize) -> Refusable<Option<String>> {
        let builtin = from.scalar().zip(to.scalar()).and_then(|(from, to)| builtins::conversion(from, to));
        builtin.map(|builtin| self.builtin_name(builtin, at)).transpose()
    }

    /// A number, ready for C to convert to `to` by itself.
    pub(super) fn converted(&mut self, value: &Node, to: &Type) -> Refusable<Pieces> {
        let is_small = matches!(
            value.bare(),
            Node { kind: Kind::Literal, value: Some(Constant::Float(0.0..128.0)), .. }
        );
        let is_truth =
            matches!(value.bare(), Node { kind: Kind::Literal, value: Some(Constant::Integer(0 | 1)), .. });
        if is_truth && to.shape == Shape::Bool {
            self.evaluates(value.span.clone());
        } else if to.shape == Shape::Bool && value.ty.shape != Shape::Bool {
            return Ok(code!["(bool)", self.operand(value)?]);
        }
        match if is_small { None } else { self.conversion(&value.ty, to, value.span.start)? } {
            Some(function) => Ok(code![function + "(", self.expression(value)?, ")"]),
            None => self.expression(value),
        }
    }

    pub(super) fn implicit(&mut self, node: &Node, inner: &Node) -> Refusable<Pieces> {
        let at = node.span.start;
        self.require_same_variant(inner, node)?;
        match (&inner.ty.shape, &node.ty.shape) {
            (from, to) if from == to => self.expression(inner),
            (_, Shape::Bool) | (Shape::Bool | Shape::Number(_), Shape::Number(_)) => {
                self.converted(inner, &node.ty)
            }
            (Shape::Pointer(from), Shape::Pointer(to))
                if from.record().is_some() && to.shape != Shape::Void =>
            {
                // A base class is always at the start.
                Ok(code![format!("(({})", self.declare_like(node, "")?), self.operand(inner)?, ")"])
            }
            (Shape::Record(_), Shape::Record(_) | Shape::Vector(..)) => {
                Ok(code![format!("(*{}", self.cast_in_place(&node.ty, inner)?), self.address(inner)?, ")"])
            }
            (Shape::Array(..) | Shape::Pointer(_) | Shape::Number(_), Shape::Pointer(_))
            | (Shape::Void, _) => self.expression(inner),
            _ => {
                self.expression(inner).and(Err(Reason::Construct.at(at, "this conversion is not translated")))
            }
        }
    }

    /// A call of `function` that has the tokens `head` and `tail` in the places of its name and its end.
    /// An argument in brackets keeps those for the call's.
    pub(super) fn as_call(
        &mut self,
        function: &str,
        head: Span,
        argument: &Node,
        tail: Span,
    ) -> Refusable<Pieces> {
        let is_bracketed = tail.is_empty()
            && matches!(&argument.kind, Kind::Parentheses(inner) if inner.binary_operator() != Some(Binary::Comma));
        let (open, close) = if is_bracketed { ("", "") } else { ("(", ")") };
        Ok(code![
            Pieces::swap(head, format!("{function}{open}")),
            self.expression(argument)?,
            Pieces::swap(tail, close)
        ])
    }

    pub(super) fn cast(&mut self, node: &Node, mut operand: &Node) -> Refusable<Pieces> {
        let (source, at) = (self.source, node.span.start);
        while let Kind::Implicit(inner) = &operand.kind
            && operand.ty == node.ty
            && inner.ty.is_arithmetic()
        {
            operand = inner;
        }
        if !node.ty.is_arithmetic() && node.ty.pointee().is_none() && node.ty.shape != Shape::Void
            || operand.span.start == at
        {
            return Ok(code![Piece::Lead(at), self.operand(operand)?]);
        }
        self.require_same_variant(operand, node)?;
        let (head, tail) = (at..operand.span.start, operand.span.end..node.span.end);
        let mut chain = self.spaces.value(node);
        if node.ty.pointee().is_some()
            && operand.ty.is_arithmetic()
            && chain.is_empty()
            && operand.unconverted().value != Some(Constant::Integer(0))
        {
            return Err(Reason::AddressSpace.at(at, "nothing says which memory this number points into"));
        }
        if matches!(operand.unconverted().kind, Kind::Null)
            || node.ty.pointee().is_some() && chain.is_empty() && operand.ty.is_arithmetic()
        {
            return Ok(Pieces::swap(node.span.clone(), "0"));
        }
        if let Some(function) = self.conversion(&operand.ty, &node.ty, at)? {
            return self.as_call(&function, head, operand, tail);
        }
        let value = self.expression(operand)?;
        chain.insert(0, Space::Private);
        let is_c_style = source.word(at) == "(" && tail.is_empty();
        let form = super::types::Declaring {
            written: if is_c_style { at + 1..head.end } else { at..at },
            ..Default::default()
        };
        let mut words =
            [vec!["(".into()], self.spell(&node.ty.unqualified(), &chain, &form)?.words(), vec![")".into()]]
                .concat();
        if is_c_style {
            return Ok(code![Pieces::respell(source, head, &words), value]);
        }
        // A cast in C binds less tightly than one in C++.
        let (open, close) = if node.ty.pointee().is_some() { ("(", "))") } else { ("", ")") };
        words.push("(".into());
        let text = Pieces::respell(source, at..at, &words).plain(source);
        Ok(code![Pieces::swap(head, format!("{open}{text}")), value, Pieces::swap(tail, close)])
    }
}
