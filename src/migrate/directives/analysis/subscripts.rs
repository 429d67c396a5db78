//! The subscripts in a loop as polynomials, in the counters of loops and in what the loop does not change.

use super::accesses::{Access, Effects};
use super::counted::Counted;
use super::flow::fate;
use super::polynomial::{Polynomial, Symbol};
use crate::migrate::directives::tree::{Id, Kind, Node, Program};
use crate::migrate::directives::types::Class;
use crate::migrate::tree::{Constant, Unary};

/// Of variables that are defined by one another.
const MOST_DEFINITIONS: usize = 8;

pub(super) struct Subscripts<'a> {
    program: &'a Program,
    pub effects: &'a Effects<'a>,
    loops: Vec<Counted<'a>>,
}

/// The least and the greatest value of a counter.
#[derive(Clone)]
pub(super) struct Span {
    pub least: Polynomial,
    pub greatest: Polynomial,
}

impl<'a> Subscripts<'a> {
    /// `effects` are those of `node`.
    pub fn new(node: &'a Node, effects: &'a Effects<'a>, program: &'a Program) -> Self {
        let loops = node.all().filter_map(|inner| Counted::of(inner, program).ok()).collect();
        Self { program, effects, loops }
    }

    pub fn counted(&self, node: &Node) -> Option<&Counted<'a>> {
        self.loops.iter().find(|counted| std::ptr::eq(counted.node, node))
    }

    /// One for each dimension.
    pub fn of(&self, access: &Access<'a>) -> Vec<Option<Polynomial>> {
        if access.is_by_address() {
            return Vec::new();
        }
        let subscript = |node: &Option<&Node>| {
            node.map_or(Some(Polynomial::default()), |node| self.value(node, &access.loops, 0))
        };
        access.location.subscripts.iter().map(subscript).collect()
    }

    /// That of the last of `loops`.
    pub fn span(&self, loops: &[&'a Node]) -> Option<Span> {
        let (last, outer) = loops.split_last()?;
        let counted = self.counted(last)?;
        let (first, bound) = (self.value(counted.first, outer, 0)?, self.value(counted.bound, outer, 0)?);
        let last = bound.plus(&Polynomial::constant(match counted.relation {
            "<" => -1,
            ">" => 1,
            _ => 0,
        }));
        // A step that leads away from the bound ends the loop only by wrapping, which a signed counter may not.
        let rises = counted
            .step
            .map_or(Some(1), |step| self.value(step, &[], 0)?.value())
            .map(|step| (step > 0) != counted.subtracts);
        let is_signed = counted.bound.ty.number().is_some_and(|number| number.class == Class::Signed)
            && counted.bound.ty == self.program.variables[counted.counter].ty;
        if rises.map_or(!is_signed, |rises| rises != counted.relation.starts_with('<')) {
            return None;
        }
        let (least, greatest) = if counted.relation.starts_with('<') { (first, last) } else { (last, first) };
        Some(Span { least, greatest })
    }

    /// Its size, if that is a constant.
    pub fn step(&self, counted: &Counted<'a>) -> Option<i128> {
        counted.step.map_or(Some(1), |step| {
            Some(self.value(step, &[], 0)?.value()?.abs()).filter(|&size| size < 1 << 20)
        })
    }

    /// Of an expression inside `loops`.
    pub fn polynomial(&self, node: &Node, loops: &[&'a Node]) -> Option<Polynomial> {
        self.value(node, loops, 0)
    }

    fn value(&self, node: &Node, loops: &[&'a Node], depth: usize) -> Option<Polynomial> {
        // A narrow type may wrap.
        if !node.ty.is_integer() || node.ty.number()?.bytes < 4 && !matches!(node.bare().kind, Kind::Name(_))
        {
            return None;
        }
        let of = |part| self.value(part, loops, depth);
        let polynomial = match (&node.kind, &node.parts[..]) {
            (Kind::Literal(_, Some(value)) | Kind::Folded(Constant::Integer(value)), _) => {
                Some(Polynomial::constant(*value))
            }
            (Kind::Name(id), _) => self.variable(*id, loops, depth),
            (Kind::Paren | Kind::Unary(Unary::Plus), [inner]) => of(inner),
            (Kind::Convert | Kind::Cast, [inner]) if inner.ty == node.ty || node.ty.number()?.bytes >= 4 => {
                of(inner)
            }
            (Kind::Unary(Unary::Minus), [inner]) => of(inner).map(|it| it.scaled(-1)),
            (Kind::Binary(operator), [left, right]) => {
                of(left).zip(of(right)).and_then(|(a, b)| match (operator.as_str(), a.value(), b.value()) {
                    ("+", ..) => Some(a.plus(&b)),
                    ("-", ..) => Some(a.minus(&b)),
                    ("*", ..) => a.times(&b),
                    ("/", Some(a @ 0..), Some(b @ 1..)) => Some(Polynomial::constant(a / b)),
                    _ => None,
                })
            }
            _ => None,
        };
        polynomial.or_else(|| {
            self.effects
                .leaves_alone(node, self.program)
                .then(|| Polynomial::symbol(Symbol::Opaque(key(node))))
        })
    }

    fn variable(&self, id: Id, loops: &[&'a Node], depth: usize) -> Option<Polynomial> {
        if let Some(Constant::Integer(value)) = self.program.variables[id].constant {
            return Some(Polynomial::constant(value));
        }
        let is_fixed = !self.effects.writes_variable(id) && !self.effects.declared.contains(&id);
        if is_fixed || self.is_counter(id, loops) {
            return Some(Polynomial::symbol(Symbol::Variable(id)));
        } else if depth >= MOST_DEFINITIONS {
            return None;
        }
        let store = self.definition(id, loops)?;
        self.value(store.value?, &store.loops, depth + 1)
    }

    fn is_counter(&self, id: Id, loops: &[&'a Node]) -> bool {
        loops.iter().any(|node| self.counted(node).is_some_and(|it| it.counter == id))
    }

    /// The one store that gives a variable the value that it has inside `loops`.
    pub fn definition(&self, id: Id, loops: &[&'a Node]) -> Option<&'a Access<'a>> {
        let effects = self.effects;
        match effects.of_variable(id).filter(|access| effects.may_write(access)).collect::<Vec<_>>()[..] {
            [only] if !self.is_counter(id, loops) && self.comes_first(only, id, loops) => Some(only),
            _ => None,
        }
    }

    /// Whether a store is made before each read in the same iteration of every loop around it.
    fn comes_first(&self, store: &Access<'a>, id: Id, loops_of_read: &[&'a Node]) -> bool {
        let is_around = store.loops.len() <= loops_of_read.len()
            && store.loops.iter().zip(loops_of_read).all(|(a, b)| std::ptr::eq(*a, *b));
        let body = store.loops.last().and_then(|innermost| innermost.parts.last());
        is_around && body.is_some_and(|body| fate(body, id).read().is_none())
    }
}

pub(super) fn key(node: &Node) -> String {
    format!("{:?} {:?} ({})", node.kind, node.ty, node.parts.iter().map(key).collect::<Vec<_>>().join(", "))
}
