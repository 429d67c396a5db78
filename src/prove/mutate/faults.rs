//! The faults that porters make, and the places in an expression where each can be planted.

use std::ops::Range;

use super::names::{self, FaultKind};
use crate::source::editor::Editor;
use crate::source::syntax::types::{NumberKind, TypeGuesses};
use crate::source::syntax::{Expression, ExpressionKind, ExpressionRole, level};

/// One fault in one place. Ranges are bytes of the source.
#[derive(Clone, Debug)]
pub(super) struct Mutation {
    pub fault: FaultKind,
    pub bytes: Range<usize>,
    pub replacement: String,
    /// An expression that is evaluated whenever the changed text is.
    pub evaluated: Range<usize>,
    /// The condition whose truth is all that the change can affect.
    pub condition: Option<Range<usize>>,
}

impl Mutation {
    /// The stretch `around` of `text`, changed.
    pub fn applied(&self, text: &str, around: Range<usize>) -> String {
        [&text[around.start..self.bytes.start], &self.replacement, &text[self.bytes.end..around.end]].concat()
    }
}

/// Where an expression stands.
#[derive(Clone, Copy)]
struct OperandContext<'e> {
    evaluated: &'e Expression,
    condition: Option<&'e Expression>,
    is_assigned: bool,
}

pub(super) struct Mutator<'a> {
    pub tokens: &'a Editor<'a>,
    pub types: &'a TypeGuesses<'a>,
    pub found: Vec<Mutation>,
}

impl<'a> Mutator<'a> {
    fn add(
        &mut self,
        context: OperandContext<'_>,
        fault: FaultKind,
        tokens: Range<usize>,
        replacement: impl Into<String>,
    ) {
        let bytes = self.tokens.bytes(&tokens);
        let has_directive =
            self.tokens.text[bytes.clone()].lines().skip(1).any(|line| line.trim_start().starts_with('#'));
        let replacement = replacement.into();
        if !has_directive && replacement != self.tokens.text[bytes.clone()] {
            let evaluated = self.tokens.bytes(&context.evaluated.tokens);
            let condition = context.condition.map(|condition| self.tokens.bytes(&condition.tokens));
            self.found.push(Mutation { fault, bytes, replacement, evaluated, condition });
        }
    }

    fn text(&self, expression: &Expression) -> &'a str {
        &self.tokens.text[self.tokens.bytes(&expression.tokens)]
    }

    fn is_real(&self, expression: &Expression) -> bool {
        self.types.of(self.tokens, expression).number >= NumberKind::Float
    }

    /// The expression plus or minus one.
    fn step(&mut self, context: OperandContext<'_>, fault: FaultKind, expression: &Expression, sign: char) {
        let is_loose = match &expression.form {
            ExpressionKind::Chain(operands) => {
                level(self.tokens.before(operands[1].tokens.start)) < level("+")
            }
            form => matches!(form, ExpressionKind::Choice(_)),
        };
        let text = self.text(expression);
        let stepped = if is_loose { format!("({text}) {sign} 1") } else { format!("{text} {sign} 1") };
        self.add(context, fault, expression.tokens.clone(), stepped);
    }

    pub fn statement(&mut self, role: ExpressionRole, expression: &Expression) {
        let is_test = matches!(role, ExpressionRole::Test { .. } | ExpressionRole::LoopTest);
        let context = OperandContext {
            evaluated: expression,
            condition: is_test.then_some(expression),
            is_assigned: false,
        };
        let whole = expression.tokens.clone();
        match (role, self.tokens.at(whole.start)) {
            (_, "printf") => return,
            (ExpressionRole::Effect | ExpressionRole::Value, name) if names::synchronises(name) => {
                self.add(context, FaultKind::Barrier, whole.clone(), "");
                if self.tokens.texts(whole.clone()).any(|word| word == "CLK_LOCAL_MEM_FENCE") {
                    self.add(context, FaultKind::Barrier, whole, format!("{name}(CLK_GLOBAL_MEM_FENCE)"));
                }
                return;
            }
            (ExpressionRole::Effect, _) => self.add(context, FaultKind::Statement, whole, ""),
            (ExpressionRole::Initial(name), first) if first != "{" => {
                let ty = self.types.variable(self.tokens.at(name), name).unwrap_or_default();
                if !ty.is_vector && !self.tokens.texts(name.saturating_sub(2)..name).any(|text| text == "*") {
                    self.lower_precision(context, ty.number, expression);
                }
            }
            (ExpressionRole::LoopStart, _) => return self.step(context, FaultKind::Bound, expression, '+'),
            (ExpressionRole::LoopTest, _) if matches!(expression.form, ExpressionKind::Number) => return,
            (ExpressionRole::Test { leaves }, _) => {
                self.add(context, FaultKind::Guard, whole, if leaves { "0" } else { "1" })
            }
            _ => {}
        }
        self.visit(context, expression);
    }

    /// A double goes through a float, and a float keeps the 11 bits of a half.
    fn lower_precision(&mut self, context: OperandContext<'_>, number: NumberKind, value: &Expression) {
        let text = self.text(value);
        let lowered = match number {
            _ if matches!(value.form, ExpressionKind::Number) => return,
            NumberKind::Double => format!("(float)({text})"),
            NumberKind::Float => format!("as_float(as_uint((float)({text})) & 0xffffe000u)"),
            _ => return,
        };
        self.add(context, FaultKind::Precision, value.tokens.clone(), lowered);
    }

    fn visit(&mut self, context: OperandContext<'_>, expression: &Expression) {
        let (whole, first) = (expression.tokens.clone(), self.tokens.at(expression.tokens.start));
        let inner = OperandContext { is_assigned: false, ..context };
        match &expression.form {
            ExpressionKind::Chain(operands) => self.chain(inner, expression, operands),
            ExpressionKind::Choice(parts) => {
                let [test, arms @ ..] = &**parts;
                let tested = OperandContext { condition: Some(test), ..inner };
                if !self.types.of(self.tokens, test).is_vector {
                    self.add(tested, FaultKind::Guard, test.tokens.clone(), "1");
                }
                self.visit(tested, test);
                arms.iter().for_each(|arm| self.visit(OperandContext { evaluated: arm, ..inner }, arm));
            }
            ExpressionKind::Prefixed(operand) => {
                let operator = whole.start..operand.tokens.start;
                match first {
                    "-" => self.add(inner, FaultKind::Sign, operator, ""),
                    "!" | "~" => self.add(inner, FaultKind::Operator, operator, ""),
                    "(" if self.tokens.at(whole.start + 1) == "double" && operator.len() == 3 => {
                        self.add(inner, FaultKind::Precision, operator, "(float)");
                    }
                    _ => {}
                }
                self.visit(inner, operand);
            }
            ExpressionKind::Suffixed(operand) => {
                let member = self.tokens.at(whole.end - 1);
                let is_lane = |name: &str| matches!((member, name), ("x", "y") | ("y" | "z", "x"));
                let field = if self.types.of(self.tokens, operand).is_vector {
                    None
                } else {
                    self.types.field(member)
                };
                let exists = |name: &str| {
                    if field.is_some() { self.types.field(name) == field } else { is_lane(name) }
                };
                if let Some(other) = names::on_other_axes(member).find(|name| exists(name)) {
                    self.add(inner, FaultKind::Axis, whole.end - 1..whole.end, other);
                }
                self.visit(inner, operand);
            }
            ExpressionKind::Call(arguments) => self.call(inner, expression, arguments),
            ExpressionKind::Element(parts) => {
                let [array, index] = &**parts;
                self.step(inner, FaultKind::Index, index, '+');
                self.step(inner, FaultKind::Index, index, '-');
                if let ExpressionKind::Element(row) = &array.form {
                    let swapped = format!("{}][{}", self.text(index), self.text(&row[1]));
                    self.add(inner, FaultKind::Axis, row[1].tokens.start..index.tokens.end, swapped);
                }
                self.visit(inner, array);
                if !matches!(index.form, ExpressionKind::Number) {
                    self.visit(inner, index);
                }
            }
            ExpressionKind::Group(parts) => parts.iter().for_each(|part| self.visit(inner, part)),
            ExpressionKind::Word => {
                let ty = self.types.variable(first, whole.start);
                let exists = |name: &String| ty.is_some() && self.types.variable(name, whole.start) == ty;
                if !context.is_assigned
                    && let Some(other) = names::on_other_axes(first).find(exists)
                {
                    self.add(inner, FaultKind::Axis, whole.clone(), other);
                }
                if let Some((fault, other)) = names::other_constant(first)
                    && (fault == FaultKind::Constant || self.types.field(&other).is_some())
                {
                    self.add(inner, fault, whole, other);
                }
            }
            ExpressionKind::Number => {
                for (fault, literal) in names::literals(first) {
                    self.add(inner, fault, whole.clone(), literal);
                }
            }
            ExpressionKind::Other => {}
        }
    }

    fn chain(&mut self, context: OperandContext<'_>, chain: &Expression, operands: &[Expression]) {
        let ty = self.types.of(self.tokens, chain);
        let is_real = ty.number >= NumberKind::Float;
        let first_operator = self.tokens.before(operands[1].tokens.start);
        let is_logical = ["&&", "||"].contains(&first_operator);
        let is_comparison = [level("<"), level("==")].contains(&level(first_operator));
        let condition = context.condition.or((is_logical || is_comparison).then_some(chain));
        let context = OperandContext { condition, ..context };
        if is_logical || first_operator == "+" || first_operator == "*" && is_real {
            let fault = if is_logical { FaultKind::Guard } else { FaultKind::Term };
            let kept = self.text(&operands[1]);
            self.add(context, fault, chain.tokens.start..operands[1].tokens.end, kept);
        }
        for (position, pair) in operands.windows(2).enumerate() {
            let (left, right) = (&pair[0], &pair[1]);
            let (token, operator) = (left.tokens.end..right.tokens.start, self.tokens.at(left.tokens.end));
            if let Some((fault, other)) = names::other_operator(operator, is_real) {
                self.add(context, fault, token.clone(), other);
            }
            let without_right = left.tokens.end - 1..right.tokens.end;
            let last_of_left = self.tokens.before(left.tokens.end);
            match operator {
                "<" | ">=" if !is_real => self.step(context, FaultKind::Bound, right, '-'),
                "&&" | "||" => self.add(context, FaultKind::Guard, without_right, last_of_left),
                "+" | "-" | "*" | "/" | "%" => {
                    self.add(context, FaultKind::Term, without_right, last_of_left)
                }
                _ => {}
            }
            if operator == "/" && ty.number == NumberKind::Float && !ty.is_vector {
                let dividend = &self.tokens.text[self.tokens.bytes(&(chain.tokens.start..left.tokens.end))];
                // A long chain would be copied once for each of its operators.
                if position < 16 {
                    let native = format!("native_divide((float)({dividend}), (float)({}))", self.text(right));
                    self.add(context, FaultKind::Native, chain.tokens.start..right.tokens.end, native);
                }
            }
            if level(operator) == level("=") {
                self.add(context, FaultKind::Accumulation, token, "=");
                let target = self.types.of(self.tokens, left);
                if !target.is_vector && self.is_real(right) {
                    self.lower_precision(context, target.number, right);
                }
            }
        }
        for operand in operands {
            let is_assigned = level(self.tokens.at(operand.tokens.end)) == level("=");
            // A bound's own number is covered by the faults of its comparison.
            let is_bound = level(first_operator) == level("<")
                && !is_real
                && matches!(operand.form, ExpressionKind::Number);
            if !is_bound {
                self.visit(OperandContext { is_assigned, ..context }, operand);
            }
        }
    }

    fn call(&mut self, context: OperandContext<'_>, call: &Expression, arguments: &[Expression]) {
        let (start, name) = (call.tokens.start, self.tokens.at(call.tokens.start));
        let texts: Vec<&str> = arguments.iter().map(|argument| self.text(argument)).collect();
        let is_float = self.types.of(self.tokens, call).number != NumberKind::Double;
        for (fault, other) in names::other_functions(name, is_float) {
            self.add(context, fault, start..start + 1, other);
        }
        if let Some(plain) = names::without_atomic(name, &texts) {
            self.add(context, FaultKind::Atomic, call.tokens.clone(), plain);
        }
        match (&texts[..], name.starts_with("get_")) {
            ([axis @ ("0" | "1" | "2")], true) => {
                self.add(
                    context,
                    FaultKind::Axis,
                    arguments[0].tokens.clone(),
                    if *axis == "1" { "0" } else { "1" },
                );
            }
            _ => arguments.iter().for_each(|argument| self.visit(context, argument)),
        }
    }
}
