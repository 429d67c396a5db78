//! Loops whose iterations can be counted before they start.

use super::accesses::Effects;
use crate::migrate::directives::tree::{Id, Kind, Node, Program};
use crate::migrate::tree::Unary;

#[derive(Clone, Copy)]
pub(crate) struct Counted<'a> {
    pub node: &'a Node,
    pub counter: Id,
    pub first: &'a Node,
    /// `<`, `<=`, `>` or `>=`, with the counter on its left.
    pub relation: &'static str,
    /// In the type in which they are compared.
    pub bound: &'a Node,
    /// `None` for 1.
    pub step: Option<&'a Node>,
    pub subtracts: bool,
    pub body: &'a Node,
}

impl<'a> Counted<'a> {
    /// An error says what the loop does instead.
    pub fn of(node: &'a Node, program: &Program) -> Result<Self, &'static str> {
        let (Kind::For(_), [start, condition, advance, body]) = (&node.kind, &node.parts[..]) else {
            return Err("it is no `for` loop");
        };
        let (counter, first) = start_of(start.bare()).ok_or("it does not start by setting one counter")?;
        let (step, subtracts) =
            step_of(advance.bare(), counter).ok_or("it does not step by adding to its counter")?;
        let no_bound = "its condition does not compare its counter with a bound";
        let (Kind::Binary(operator), [left, right]) = (&condition.bare().kind, &condition.bare().parts[..])
        else {
            return Err(no_bound);
        };
        let is_left = left.variable() == Some(counter);
        let relation = match (operator.as_str(), is_left) {
            _ if !is_left && right.variable() != Some(counter) => return Err(no_bound),
            ("<", true) | (">", false) => "<",
            ("<=", true) | (">=", false) => "<=",
            (">", true) | ("<", false) => ">",
            (">=", true) | ("<=", false) => ">=",
            ("!=", _) if step.is_none() && subtracts => ">",
            ("!=", _) if step.is_none() => "<",
            _ => return Err(no_bound),
        };
        let bound = if is_left { right } else { left };
        if !program.variables[counter].ty.is_integer()
            || !bound.ty.is_integer()
            || step.is_some_and(|it| !it.ty.is_integer())
        {
            return Err("its counter, bound or step is no integer");
        }
        let starts_at_zero = matches!(first.bare().kind, Kind::Literal(_, Some(0))) && !subtracts;
        if operator == "!="
            && !starts_at_zero
            && (program.variables[counter].ty.can_wrap() || bound.ty.can_wrap())
        {
            return Err("its counter may wrap before it meets its bound");
        }
        let is_positive = step.is_none_or(|step| matches!(step.bare().kind, Kind::Literal(..)));
        if is_positive && subtracts == relation.starts_with('<') {
            return Err("its step leads away from its bound");
        }
        let effects = Effects::of(body, program);
        if effects.writes_variable(counter) {
            return Err("its body changes its counter");
        }
        if [Some(bound), step]
            .into_iter()
            .flatten()
            .any(|it| it.mentions(counter) || !effects.leaves_alone(it, program))
        {
            return Err("its bound or step may change while it runs");
        }
        Ok(Self { node, counter, first, relation, bound, step, subtracts, body })
    }

    pub fn has_unit_step(&self) -> bool {
        !self.subtracts && self.step.is_none_or(|step| matches!(step.bare().kind, Kind::Literal(_, Some(1))))
    }
}

fn start_of(start: &Node) -> Option<(Id, &Node)> {
    match (&start.kind, &start.parts[..]) {
        (Kind::Declarations, [only]) => start_of(only),
        (Kind::Declare(id), [first]) => Some((*id, first)),
        (Kind::Assign(operator), [target, first]) if operator.is_empty() => Some((target.variable()?, first)),
        _ => None,
    }
}

/// The amount, and whether it is subtracted.
fn step_of(advance: &Node, counter: Id) -> Option<(Option<&Node>, bool)> {
    let is_counter = |node: &Node| node.variable() == Some(counter);
    let [target, rest @ ..] = &advance.parts[..] else { return None };
    if !is_counter(target) {
        return None;
    }
    match (&advance.kind, rest) {
        (Kind::Unary(Unary::PreIncrement | Unary::PostIncrement), []) => Some((None, false)),
        (Kind::Unary(Unary::PreDecrement | Unary::PostDecrement), []) => Some((None, true)),
        (Kind::Assign(operator), [amount]) if operator == "+" || operator == "-" => {
            Some((Some(amount), operator == "-"))
        }
        (Kind::Assign(operator), [sum]) if operator.is_empty() => {
            match (&sum.bare().kind, &sum.bare().parts[..]) {
                (Kind::Binary(sign), [left, amount]) if is_counter(left) && (sign == "+" || sign == "-") => {
                    Some((Some(amount), sign == "-"))
                }
                (Kind::Binary(sign), [amount, right]) if is_counter(right) && sign == "+" => {
                    Some((Some(amount), false))
                }
                _ => None,
            }
        }
        _ => None,
    }
}
