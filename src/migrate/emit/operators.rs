//! Unary, binary and assignment operators.

use super::{Emitter, Outcome};
use crate::base::array::Scalar;
use crate::migrate::builtins;
use crate::migrate::remark::Reason;
use crate::migrate::text::{Bit, Code, code, is_word};
use crate::migrate::tree::*;

impl<'a> Emitter<'a> {
    pub(super) fn unary(&mut self, node: &'a Node, operator: &str) -> Outcome<Code> {
        let operand = &node.children[0];
        let is_constructor = self.frame.function.is_some_and(|function| function.is_constructor);
        let is_implied = node.span == operand.span;
        match operator {
            "*" if is_implied && self.is_followed_loosely(node) => Ok(code!["*", self.expression(operand)?]),
            "*" if is_implied => Ok(code!["(*", self.expression(operand)?, ")"]),
            "&" if is_implied && self.frame.spaces.is_place(operand) => self.address(operand),
            "!" if self.source.word(node.span.start) == "not" => {
                Ok(code![Bit::Swap(node.span.start, "!".into()), self.condition(operand)?])
            }
            "~" if self.source.word(node.span.start) == "compl" => {
                Ok(code![Bit::Swap(node.span.start, "~".into()), self.expression(operand)?])
            }
            "!" => {
                let test = self.condition(operand)?;
                self.splice(node, vec![test])
            }
            "*" if is_constructor && operand.kind == Kind::This => {
                Ok(Code::swap(node.span.clone(), self.frame.this.clone()))
            }
            "&" if !self.frame.spaces.is_place(operand) => {
                Err(Reason::Construct.at(node.span.start, "the address of this value is not translated"))
            }
            "&" if matches!(
                operand.bare().kind,
                Kind::Subscript | Kind::Member(Type { shape: Shape::Record(_), .. }, _)
            ) =>
            {
                self.copied(node)
            }
            "&" => Ok(code![
                Bit::Swap(node.span.start, String::new()),
                Bit::Lead(node.span.start),
                self.address(operand)?
            ]),
            "+" | "-" | "~" | "*" | "++" | "--" => self.copied(node),
            _ => Err(Reason::Construct.at(node.span.start, format!("`{operator}` is not translated"))),
        }
    }

    /// The function for a shift whose count may reach the width: OpenCL wraps it, and the GPU does not.
    fn shift(&mut self, operator: &str, shifted: &Type, count: &Node) -> Outcome<Option<String>> {
        let scalar = shifted.scalar().unwrap_or(Scalar::I32);
        let bits = 8 * scalar.bytes().max(4) as i128;
        let is_below = |node: &Node, limit: i128| matches!(node.value, Some(Value::Integer(value)) if (0..limit).contains(&value));
        let inner = count.unconverted();
        let bound = match (&inner.kind, &inner.children[..]) {
            _ if operator != "<<" && operator != ">>" => return Ok(None),
            _ if is_below(count, bits) => Some(count),
            (Kind::Binary(operator), [_, mask]) if operator == "&" => {
                Some(mask.unconverted()).filter(|mask| is_below(mask, bits))
            }
            _ => None,
        };
        if let Some(bound) = bound {
            self.note_shift_count(bound.span.clone(), bits);
            return Ok(None);
        }
        self.builtin_name(builtins::shift(operator == "<<", scalar), count.span.start).map(Some)
    }

    pub(super) fn binary(&mut self, node: &'a Node, operator: &str) -> Outcome<Code> {
        let (left, right) = (&node.children[0], &node.children[1]);
        if let Some(function) = self.shift(operator, &node.ty, right)? {
            return Ok(code![
                function + "(",
                self.expression(left)?,
                Bit::After(",".into()),
                Bit::Swap(left.span.end, String::new()),
                self.expression(right)?,
                ")"
            ]);
        }
        let is_adjacent = left.span.end + 1 == right.span.start;
        match operator {
            // As in `a and b`.
            _ if is_adjacent
                && self.source.word(left.span.end) != operator
                && self.source.word(left.span.end).starts_with(is_word) =>
            {
                Ok(code![
                    self.expression(left)?,
                    Bit::Swap(left.span.end, operator.into()),
                    self.expression(right)?
                ])
            }
            // A fold expression has one operator for all its operands.
            _ if !is_adjacent || node.span != (left.span.start..right.span.end) => {
                let [left, right] =
                    [self.operand(left)?, self.operand(right)?].map(|side| side.plain(self.source));
                Ok(Code::swap(node.span.clone(), format!("({left} {operator} {right})")))
            }
            "&&" | "||" => {
                let parts = vec![self.condition(left)?, self.condition(right)?];
                self.splice(node, parts)
            }
            // Intel's compiler takes `a <= b > c` for a mistake.
            "<" | "<=" | ">" | ">=" if is_ordering(left.unconverted()) => {
                let parts = vec![code!["(", self.expression(left)?, ")"], self.expression(right)?];
                self.splice(node, parts)
            }
            ".*" | "->*" | "<=>" => {
                Err(Reason::Construct.at(left.span.end, format!("`{operator}` is not translated")))
            }
            _ => self.copied(node),
        }
    }

    /// Refuses a target that could not be written out twice.
    pub(super) fn require_repeatable(&self, target: &Node) -> Outcome<()> {
        let acts = |part: &Node| {
            part.target().is_some()
                || matches!(part.kind, Kind::Call(callee) if !self.program.functions[callee].facts.is_pure)
        };
        match target.all().find(|part| acts(part)) {
            Some(part) => Err(Reason::Construct.at(
                part.span.start,
                "the target of this assignment has to be evaluated twice, and has side effects",
            )),
            None => Ok(()),
        }
    }

    /// The value that an assignment stores.
    pub(super) fn assigned_value(&mut self, node: &'a Node) -> Outcome<Code> {
        let (target, value) = (&node.children[0], &node.children[1]);
        let operator = if let Kind::Assign(operator) = &node.kind { operator.as_str() } else { "" };
        if operator.is_empty() {
            return self.operand(value);
        }
        self.require_repeatable(target)?;
        let old = self.expression(target)?.plain(self.source);
        let result = match self.shift(operator, &target.ty, value)? {
            Some(function) => code![format!("{function}({old}, "), self.expression(value)?, ")"],
            None => code![format!("{old} {operator} "), self.operand(value)?],
        };
        let function = if target.ty.shape == Shape::Bool {
            Some("(bool)".into())
        } else {
            self.conversion(&value.ty, &target.ty, node.span.start)?
        };
        Ok(function.map_or(result.clone(), |function| code![function + "(", result, ")"]))
    }

    pub(super) fn assignment(&mut self, node: &'a Node, operator: &str) -> Outcome<Code> {
        let (target, value) = (&node.children[0], &node.children[1]);
        let is_ordered = changes(target, value) || changes(value, target);
        if is_ordered && value.ty.record().is_none() && !node.is_collective && !self.is_hoisted(value) {
            // C++ evaluates the right side first, and C leaves the order open.
            let name = self.temporary("right");
            let declaration = self.declare_like(value, &name)?;
            self.frame.spills.push(declaration);
            let first = format!("({name} = {}, ", self.operand(value)?.plain(self.source));
            self.frame.hoisted.insert(value, name);
            let store = self.assignment(node, operator);
            self.frame.hoisted.remove(&std::ptr::from_ref(value));
            return Ok(code![first, store?, ")"]);
        }
        let is_bitwise_truth =
            matches!(operator, "&" | "|" | "^") && value.unconverted().ty.shape == Shape::Bool;
        let needs_help = target.ty.shape == Shape::Bool && !is_bitwise_truth
            || value.ty.is_float() && !target.ty.is_float();
        if operator.is_empty() || !needs_help && self.shift(operator, &target.ty, value)?.is_none() {
            // In C, a choice or an assignment is no place to store in.
            if target.bare().kind == Kind::Conditional || target.bare().target().is_some() {
                let parts = vec![
                    code![Bit::Lead(node.span.start), "*", self.address(target)?.plain(self.source)],
                    self.expression(value)?,
                ];
                return self.splice(node, parts);
            }
            return self.copied(node);
        }
        Ok(code![
            self.expression(target)?,
            Bit::Swap(target.span.end, "=".into()),
            self.assigned_value(node)?
        ])
    }
}

/// Whether one expression changes a variable that the other uses.
fn changes(one: &Node, other: &Node) -> bool {
    let mut changed = one.all().filter_map(Node::target).map(|target| &target.bare().kind);
    changed.any(|kind| matches!(kind, Kind::Variable(_)) && other.all().any(|part| part.kind == *kind))
}

fn is_ordering(node: &Node) -> bool {
    matches!(&node.kind, Kind::Binary(operator) if ["<", "<=", ">", ">="].contains(&&**operator))
}
