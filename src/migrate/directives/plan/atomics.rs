//! Brings the statements of `atomic` into one form: a place, its new value in terms of the old, and what captures one.

use crate::migrate::directives::directive::AtomicClause;
use crate::migrate::directives::text::{Refusable, refuse};
use crate::migrate::directives::tree::{Captured, Kind, Node};
use crate::migrate::directives::types::{INT, Type};
use crate::migrate::tree::Unary;

struct Update<'a> {
    place: &'a Node,
    value: Node,
    /// Which value the expression itself has.
    gives: Captured,
}

pub(super) fn atomic(clause: AtomicClause, statement: &Node, at: usize) -> Refusable<Node> {
    let nothing = Node::empty(statement.span.start);
    let statements =
        if statement.kind == Kind::Block { &statement.parts[..] } else { std::slice::from_ref(statement) };
    let expressions: Option<Vec<&Node>> = statements
        .iter()
        .map(|it| if it.kind == Kind::Expression { it.parts.first() } else { None })
        .collect();
    let form = match (clause, &expressions.unwrap_or_default()[..]) {
        (AtomicClause::Read, [only]) => {
            assignment(only).map(|(capture, place)| (place.bare(), nothing.clone(), capture, Captured::Old))
        }
        (AtomicClause::Write, [only]) => {
            assignment(only).map(|(place, value)| (place, value.clone(), &nothing, Captured::Old))
        }
        (AtomicClause::Update, [only]) => {
            update(only).map(|it| (it.place, it.value, &nothing, Captured::Old))
        }
        (AtomicClause::Capture, [only]) => assignment(only)
            .and_then(|(capture, inner)| update(inner).map(|it| (it.place, it.value, capture, it.gives))),
        (AtomicClause::Capture, [first, second]) => {
            captured_before(first, second).or_else(|| captured_after(first, second))
        }
        _ => None,
    };
    let is_place = |node: &Node| {
        matches!(
            node.bare().kind,
            Kind::Name(_) | Kind::Index | Kind::Member(_) | Kind::Arrow(_) | Kind::Unary(Unary::Dereference)
        )
    };
    let Some((place, value, capture, captured)) = form.filter(|form| is_place(form.0)) else {
        return refuse(
            at,
            "the statement after this directive has none of the forms that OpenACC gives for it",
        );
    };
    if place.ty.number().is_none_or(|number| number.bytes < 4) {
        return refuse(at, "`atomic` is supported for numbers of 4 and 8 bytes");
    }
    let parts = vec![place.clone(), value, capture.clone()];
    Ok(Node { kind: Kind::Atomic(captured), ty: Type::Void, span: statement.span.clone(), parts })
}

type Form<'a> = (&'a Node, Node, &'a Node, Captured);

/// `{v = x; x += e;}` and `{v = x; x = e;}`
fn captured_before<'a>(first: &'a Node, second: &'a Node) -> Option<Form<'a>> {
    let (capture, read) = assignment(first)?;
    let (place, value) = match update(second) {
        Some(update) => (update.place, update.value),
        None => assignment(second)
            .filter(|(place, value)| value.all().all(|it| !it.is_like(place)))
            .map(|(place, value)| (place, value.clone()))?,
    };
    // The capture is stored last, so the update may not use it.
    let uses_capture = value.all().chain(place.all()).any(|it| it.is_like(capture));
    (read.is_like(place) && !uses_capture).then_some((place, value, capture, Captured::Old))
}

/// `{x += e; v = x;}`
fn captured_after<'a>(first: &'a Node, second: &'a Node) -> Option<Form<'a>> {
    let (update, (capture, read)) = (update(first)?, assignment(second)?);
    read.is_like(update.place).then_some((update.place, update.value, capture, Captured::New))
}

fn assignment(node: &Node) -> Option<(&Node, &Node)> {
    match (&node.bare().kind, &node.bare().parts[..]) {
        (Kind::Assign(operator), [target, value]) if operator.is_empty() => Some((target, value)),
        _ => None,
    }
}

fn update(node: &Node) -> Option<Update<'_>> {
    let node = node.bare();
    let (place, rest) = node.parts.split_first()?;
    let made = |kind, ty: &Type, parts| Node { kind, ty: ty.clone(), span: node.span.clone(), parts };
    let old = made(Kind::Old, &place.ty, Vec::new());
    let applied = |operator: &str, operand: Node| {
        made(Kind::Binary(operator.into()), &place.ty, vec![old.clone(), operand])
    };
    let one = made(Kind::Literal("1".into(), Some(1)), &INT, Vec::new());
    let (value, gives) = match (&node.kind, rest) {
        (Kind::Unary(Unary::PreIncrement), []) => (applied("+", one), Captured::New),
        (Kind::Unary(Unary::PreDecrement), []) => (applied("-", one), Captured::New),
        (Kind::Unary(Unary::PostIncrement), []) => (applied("+", one), Captured::Old),
        (Kind::Unary(Unary::PostDecrement), []) => (applied("-", one), Captured::Old),
        (Kind::Assign(operator), [operand]) if !operator.is_empty() => {
            (applied(operator, made(Kind::Paren, &operand.ty, vec![operand.clone()])), Captured::New)
        }
        (Kind::Assign(_), [value]) if matches!(value.bare().kind, Kind::Binary(_)) => {
            let mut value = value.bare().clone();
            if replace(&mut value, place, &old) != 1 {
                return None;
            }
            (value, Captured::New)
        }
        _ => return None,
    };
    Some(Update { place, value, gives })
}

/// Gives how often it was found.
fn replace(node: &mut Node, wanted: &Node, replacement: &Node) -> usize {
    if !matches!(node.kind, Kind::Paren | Kind::Convert) && node.is_like(wanted) {
        *node = replacement.clone();
        return 1;
    }
    node.parts.iter_mut().map(|part| replace(part, wanted, replacement)).sum()
}
