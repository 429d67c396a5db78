//! Whether a variable's value is used. Every answer errs towards a use.

use std::ops::Range;

use crate::migrate::directives::tree::{Id, Kind, Node};

/// What a statement does with the value that a variable has before it.
#[derive(Clone, Copy)]
pub(crate) enum Fate<'a> {
    MayBeRead(&'a Node),
    /// On every path, before any read.
    Overwritten,
    MaySurvive,
}

impl<'a> Fate<'a> {
    pub fn read(self) -> Option<&'a Node> {
        if let Self::MayBeRead(node) = self { Some(node) } else { None }
    }

    pub fn is_overwritten(self) -> bool {
        matches!(self, Self::Overwritten)
    }

    fn then(self, next: impl FnOnce() -> Self) -> Self {
        if matches!(self, Self::MaySurvive) { next() } else { self }
    }

    /// For code that may not run.
    fn perhaps(self) -> Self {
        if self.is_overwritten() { Self::MaySurvive } else { self }
    }
}

pub(crate) fn fate(node: &Node, id: Id) -> Fate<'_> {
    let of = |part| fate(part, id);
    let stored = |target| if Node::variable(target) == Some(id) { Fate::Overwritten } else { of(target) };
    match (&node.kind, &node.parts[..]) {
        (Kind::Name(own), _) if *own == id => Fate::MayBeRead(node),
        (Kind::Assign(operator), [target, value]) if operator.is_empty() => of(value).then(|| stored(target)),
        (Kind::Atomic(_), [place, value, capture]) => of(place).then(|| of(value)).then(|| stored(capture)),
        (Kind::Declare(own), parts) if *own == id => in_turn(parts, id).then(|| Fate::Overwritten),
        (Kind::If | Kind::Choice, [condition, then, otherwise]) => {
            of(condition).then(|| match (of(then), of(otherwise)) {
                (Fate::Overwritten, Fate::Overwritten) => Fate::Overwritten,
                (first, second) => first.perhaps().then(|| second.perhaps()),
            })
        }
        (Kind::If | Kind::While, [condition, body]) => of(condition).then(|| of(body).perhaps()),
        (Kind::Binary(operator), [left, right]) if operator == "&&" || operator == "||" => {
            of(left).then(|| of(right).perhaps())
        }
        (Kind::For(_), [start, condition, step, body]) => {
            of(start).then(|| of(condition)).then(|| of(body).then(|| of(step)).perhaps())
        }
        (Kind::Do, [body, condition]) => of(body)
            .then(|| if body.jumps_out().is_empty() { of(condition) } else { of(condition).perhaps() }),
        (Kind::Switch, [value, body]) => of(value).then(|| {
            let cases = body.parts.chunk_by(|_, next| next.kind != Kind::Case);
            cases.fold(Fate::MaySurvive, |so_far, case| so_far.then(|| in_turn(case, id).perhaps()))
        }),
        (_, parts) => in_turn(parts, id),
    }
}

/// After a jump, a store still covers the reads behind it, but is no longer on every path.
fn in_turn(nodes: &[Node], id: Id) -> Fate<'_> {
    for (number, node) in nodes.iter().enumerate() {
        match fate(node, id) {
            Fate::MaySurvive => {}
            Fate::Overwritten if nodes[..number].iter().any(|it| !it.jumps_out().is_empty()) => {
                return Fate::MaySurvive;
            }
            settled => return settled,
        }
    }
    Fate::MaySurvive
}

/// What the rest of `node` does with the value that a variable has after the statement at `done`.
pub(crate) fn fate_after<'a>(node: &'a Node, done: &Range<usize>, id: Id) -> Fate<'a> {
    if node.span == *done {
        return Fate::MaySurvive;
    }
    let holds = |part: &Node| part.span.start <= done.start && done.end <= part.span.end;
    let Some(number) = node.parts.iter().position(holds) else {
        return Fate::MaySurvive;
    };
    let (part, rest) = (&node.parts[number], &node.parts[number + 1..]);
    fate_after(part, done, id).then(|| match (&node.kind, &node.parts[..]) {
        (Kind::Block, _) if part.jumps_out().is_empty() => in_turn(rest, id),
        (Kind::Block, _) => in_turn(rest, id).perhaps(),
        (Kind::For(_), [_, again @ ..]) => any_read(again, id),
        (Kind::While | Kind::Do, again) => any_read(again, id),
        _ => Fate::MaySurvive,
    })
}

fn any_read(nodes: &[Node], id: Id) -> Fate<'_> {
    nodes.iter().fold(Fate::MaySurvive, |so_far, node| so_far.then(|| fate(node, id).perhaps()))
}
