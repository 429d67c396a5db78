//! Unary, binary and assignment operators.

use super::text::{Piece, Pieces, code};
use super::{Printer, Refusable};
use crate::base::array::Scalar;
use crate::migrate::analysis::effects::require_repeatable;
use crate::migrate::builtins;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;
use crate::source::lexer::is_word;

impl Printer<'_> {
    pub(super) fn unary(&mut self, node: &Node, operator: Unary, operand: &Node) -> Refusable<Pieces> {
        let (at, is_implied) = (node.span.start, node.span == operand.span);
        match operator {
            Unary::Dereference if is_implied && self.is_followed_loosely(node) => {
                Ok(code!["*", self.operand(operand)?])
            }
            Unary::Dereference if is_implied => Ok(code!["(*", self.operand(operand)?, ")"]),
            Unary::Dereference if self.is_in_constructor() && operand.is_this() => {
                Ok(Pieces::swap(node.span.clone(), self.frame.this.clone()))
            }
            Unary::Not if is_implied => Ok(code!["!", self.condition(operand)?]),
            Unary::Not if self.source.word(at) == "not" => {
                Ok(code![Piece::Swap(at, "!".into()), self.condition(operand)?])
            }
            Unary::Not => {
                let test = self.condition(operand)?;
                self.splice(node, vec![test])
            }
            Unary::Complement if self.source.word(at) == "compl" => {
                Ok(code![Piece::Swap(at, "~".into()), self.expression(operand)?])
            }
            Unary::Address if is_implied => self.address(operand),
            Unary::Address if !self.spaces.is_place(operand) => {
                Err(Reason::Construct.at(at, "the address of this value is not translated"))
            }

            Unary::Address => match operand.bare().kind {
                Kind::Subscript { .. } | Kind::Member { owner: Type { shape: Shape::Record(_), .. }, .. } => {
                    self.copied(node)
                }
                _ => Ok(code![Piece::Swap(at, String::new()), Piece::Lead(at), self.address(operand)?]),
            },
            _ if operator.step().is_none() => self.copied(node),
            _ if self.program.is_bit_field(operand) => self.bit_store(node, operand),
            _ => {
                let target = self.target(operand)?;
                self.splice(node, vec![target])
            }
        }
    }

    /// The function for a shift whose count may reach the width: OpenCL wraps it, and the GPU does not.
    fn shift(&mut self, operator: Binary, shifted: &Type, count: &Node) -> Refusable<Option<String>> {
        if !operator.is_shift() {
            return Ok(None);
        }
        let scalar = shifted.scalar().unwrap_or(Scalar::I32);
        let bits = 8 * scalar.bytes().max(4) as i128;
        let is_below =
            |node: &&Node| matches!(node.value, Some(Constant::Integer(value)) if (0..bits).contains(&value));
        let mask = match &count.unconverted().kind {
            Kind::Binary { operator: Binary::BitAnd, right, .. } => Some(right.unconverted()),
            _ => None,
        };
        if let Some(bound) = [count].into_iter().chain(mask).find(is_below) {
            self.note_shift_count(bound.span.clone(), bits);
            return Ok(None);
        }
        let direction = if operator == Binary::ShiftLeft { "left" } else { "right" };
        self.builtin_name(builtins::shift(direction, scalar), count.span.start).map(Some)
    }

    pub(super) fn binary(
        &mut self,
        node: &Node,
        operator: Binary,
        left: &Node,
        right: &Node,
    ) -> Refusable<Pieces> {
        if let Some(function) = self.shift(operator, &node.ty, right)? {
            return Ok(code![
                function + "(",
                self.expression(left)?,
                Piece::After(",".into()),
                Piece::Swap(left.span.end, String::new()),
                self.expression(right)?,
                ")"
            ]);
        }
        let (symbol, is_adjacent) = (operator.symbol(), left.span.end + 1 == right.span.start);
        // As in `a and b`.
        if is_adjacent && self.source.word(left.span.end).starts_with(is_word) {
            return Ok(code![
                self.expression(left)?,
                Piece::Swap(left.span.end, symbol.into()),
                self.expression(right)?
            ]);
        }
        // A fold expression has one operator for all its operands.
        if !is_adjacent || node.span != (left.span.start..right.span.end) {
            let [left, right] =
                [self.operand(left)?, self.operand(right)?].map(|side| side.plain(self.source));
            return Ok(Pieces::swap(node.span.clone(), format!("({left} {symbol} {right})")));
        }
        let parts = if matches!(operator, Binary::And | Binary::Or) {
            vec![self.condition(left)?, self.condition(right)?]
        } else if operator.is_ordering()
            && left.unconverted().binary_operator().is_some_and(Binary::is_ordering)
        {
            // Intel's compiler takes `a <= b > c` for a mistake.
            vec![code!["(", self.expression(left)?, ")"], self.expression(right)?]
        } else {
            return self.copied(node);
        };
        self.splice(node, parts)
    }

    /// The value that an assignment or an increment stores.
    pub(super) fn assigned_value(&mut self, store: &Node) -> Refusable<Pieces> {
        let (operator, target, value) = match &store.kind {
            Kind::Assign { operator: None, value, .. } => return self.operand(value),
            Kind::Assign { operator: Some(operator), target, value } => (*operator, target, value),
            Kind::Unary { operator, operand } => {
                let step = operator.step().map_or("", Binary::symbol);
                require_repeatable(self.program, operand)?;
                return Ok(code![self.expression(operand)?, format!(" {step} 1")]);
            }
            _ => return self.expression(store),
        };
        require_repeatable(self.program, target)?;
        let old = self.expression(target)?.plain(self.source);
        let result = match self.shift(operator, &target.ty, value)? {
            Some(function) => code![format!("{function}({old}, "), self.expression(value)?, ")"],
            None => code![format!("{old} {} ", operator.symbol()), self.operand(value)?],
        };
        let function = if target.ty.shape == Shape::Bool {
            Some("(bool)".into())
        } else {
            self.conversion(&value.ty, &target.ty, store.span.start)?
        };
        Ok(function.map_or(result.clone(), |function| code![function + "(", result, ")"]))
    }

    pub(super) fn assignment(
        &mut self,
        node: &Node,
        operator: Option<Binary>,
        target: &Node,
        value: &Node,
    ) -> Refusable<Pieces> {
        if self.program.is_bit_field(target) {
            return self.bit_store(node, target);
        } else if node.span.is_empty() {
            return Ok(code![self.target(target)?, " = ", self.operand(value)?]);
        }
        if let Some(operator) = operator {
            let is_bitwise_truth = matches!(operator, Binary::BitAnd | Binary::BitOr | Binary::BitXor)
                && value.unconverted().ty.shape == Shape::Bool;
            let converts = target.ty.shape == Shape::Bool && !is_bitwise_truth
                || value.ty.is_float() && !target.ty.is_float();
            if converts || self.shift(operator, &target.ty, value)?.is_some() {
                return Ok(code![
                    self.target(target)?,
                    Piece::Swap(target.span.end, "=".into()),
                    self.assigned_value(node)?
                ]);
            }
        }
        let parts = vec![self.target(target)?, self.expression(value)?];
        self.splice(node, parts)
    }
}
