//! Conversions, written and implied.

use super::{Emitter, Outcome};
use crate::migrate::builtins::{self, Space};
use crate::migrate::remark::Reason;
use crate::migrate::text::{Bit, Code, code};
use crate::migrate::tree::*;

impl<'a> Emitter<'a> {
    /// A cast would let one copy of a struct that varies be read as another. Its base class varies with it.
    pub(super) fn require_same_variant(&self, from: &Node, to: &Node) -> Outcome<()> {
        let [source, target] = [from, to].map(|node| node.ty.innermost());
        let is_to_base = to.kind == Kind::Implicit && source.record().is_some() && target.record().is_some();
        let is_null =
            from.unconverted().kind == Kind::Null || to.ty.shape == Shape::Bool || to.ty.shape == Shape::Void;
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
    pub(super) fn conversion(&mut self, from: &Type, to: &Type, at: usize) -> Outcome<Option<String>> {
        let builtin = from.scalar().zip(to.scalar()).and_then(|(from, to)| builtins::conversion(from, to));
        builtin.map(|builtin| self.builtin_name(builtin, at)).transpose()
    }

    /// A number, ready for C to convert to `to` by itself.
    pub(super) fn converted(&mut self, value: &'a Node, to: &Type) -> Outcome<Code> {
        let is_small =
            matches!(value.bare(), Node { kind: Kind::Literal, value: Some(Value::Float(0.0..128.0)), .. });
        let is_truth =
            matches!(value.bare(), Node { kind: Kind::Literal, value: Some(Value::Integer(0 | 1)), .. });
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

    pub(super) fn implicit(&mut self, node: &'a Node) -> Outcome<Code> {
        let (inner, at) = (&node.children[0], node.span.start);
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

    pub(super) fn cast(&mut self, node: &'a Node) -> Outcome<Code> {
        let (source, mut operand, at) = (self.source, &node.children[0], node.span.start);
        while operand.kind == Kind::Implicit
            && operand.ty == node.ty
            && operand.children[0].ty.is_arithmetic()
        {
            operand = &operand.children[0];
        }
        if !node.ty.is_arithmetic() && node.ty.pointee().is_none() && node.ty.shape != Shape::Void
            || operand.span.start == at
        {
            return Ok(code![Bit::Lead(at), self.operand(operand)?]);
        }
        self.require_same_variant(operand, node)?;
        let (head, tail) = (at..operand.span.start, operand.span.end..node.span.end);
        let mut chain = self.frame.spaces.value(node);
        if node.ty.pointee().is_some()
            && operand.ty.is_arithmetic()
            && chain.is_empty()
            && operand.unconverted().value != Some(Value::Integer(0))
        {
            return Err(Reason::AddressSpace.at(at, "nothing says which memory this number points into"));
        }
        if operand.unconverted().kind == Kind::Null
            || node.ty.pointee().is_some() && chain.is_empty() && operand.ty.is_arithmetic()
        {
            return Ok(Code::swap(node.span.clone(), "0"));
        }
        let value = self.expression(operand)?;
        if let Some(function) = self.conversion(&operand.ty, &node.ty, at)? {
            let is_bracketed = operand.kind == Kind::Parentheses
                && tail.is_empty()
                && operand.children[0].kind != Kind::Binary(",".into());
            let (open, close) = if is_bracketed { ("", "") } else { ("(", ")") };
            return Ok(code![Code::swap(head, function + open), value, Code::swap(tail, close)]);
        }
        chain.insert(0, Space::Private);
        let is_c_style = source.word(at) == "(" && tail.is_empty();
        let form = super::types::Form {
            written: if is_c_style { at + 1..head.end } else { at..at },
            ..Default::default()
        };
        let mut words =
            [vec!["(".into()], self.spell(&node.ty.unqualified(), &chain, &form)?.words(), vec![")".into()]]
                .concat();
        if is_c_style {
            return Ok(code![Code::respell(source, head, &words), value]);
        }
        // A cast in C binds less tightly than one in C++.
        let (open, close) = if node.ty.pointee().is_some() { ("(", "))") } else { ("", ")") };
        words.push("(".into());
        let text = Code::respell(source, at..at, &words).plain(source);
        Ok(code![Code::swap(head, format!("{open}{text}")), value, Code::swap(tail, close)])
    }
}
