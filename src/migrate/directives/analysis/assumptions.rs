//! What the proof that a loop is independent takes for granted, as conditions that the host can test before a launch.
//!
//! The proof computes with whole numbers, and compares two accesses axis by axis. That is sound if nothing wraps, and if
//! each subscript but the first stays inside its axis. For
//!
//! ```c
//! double m[9][8];
//! for (i = 0; i < n; i++) for (j = 0; j < w; j++) m[i][j + 1] = m[i][j];
//! ```
//!
//! the condition is `w < 8`, since `m[i][8]` is `m[i + 1][0]`. Sums and products are right modulo the size of their type
//! whatever their operands, so a value has to fit its type only where it is used or widened.

use super::accesses::{Access, Effects};
use super::counted::Counted;
use super::extremes::least_values;
use super::polynomial::{Polynomial, Symbol};
use super::subscripts::{Span, Subscripts, key};
use crate::migrate::directives::tree::{Id, Kind, Node, Program};
use crate::migrate::directives::types::{Class, Type};
use crate::migrate::tree::Unary;

/// Of the sets of counters' values at which one subscript is tested.
const MOST_CORNERS: usize = 16;

/// Its value has only symbols that the nest does not change.
#[derive(Clone, PartialEq)]
pub(crate) struct Assumption {
    pub value: Polynomial,
    pub limit: Limit,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Limit {
    AtLeast(i128),
    AtMost(i128),
    /// Below the length of an axis of an array that the device has as one row.
    InsideAxis {
        array: Id,
        axis: usize,
    },
}

/// Those of the last loop of `nest`, for a launch of the whole nest. `None` if the host cannot test them.
pub(crate) fn assumptions(
    nest: &[Counted<'_>],
    is_flattened: &dyn Fn(Id) -> bool,
    program: &Program,
) -> Option<Vec<Assumption>> {
    let (root, proven) = (nest.first()?, nest.last()?);
    let (all_effects, effects) = (Effects::of(root.node, program), Effects::of(proven.node, program));
    let around = Vec::from_iter(nest[..nest.len() - 1].iter().map(|counted| counted.node));
    let mut outer = Gatherer {
        subscripts: Subscripts::new(root.node, &all_effects, program),
        outer_spans: Vec::new(),
        found: Vec::new(),
        is_flattened,
        program,
    };
    outer.counters(&around)?;
    let mut own = Gatherer {
        subscripts: Subscripts::new(proven.node, &effects, program),
        outer_spans: outer.spans(&around),
        ..outer
    };
    for array in effects.outer_variables().into_iter().filter(|&id| effects.writes_memory(id)) {
        for access in effects.of_memory(array).filter(|access| !access.loops.is_empty()) {
            own.counters(&access.loops)?;
            own.place(access.node, access)?;
        }
    }
    let is_known = |symbol: &Symbol| match symbol {
        Symbol::Variable(id) => !all_effects.declared.contains(id) && !all_effects.writes_variable(*id),
        Symbol::Opaque(_) => expression_of(symbol, root).is_some_and(|node| {
            all_effects.leaves_alone(node, program) && (cannot_trap(node) || is_in_header(node, root))
        }),
    };
    let are_testable = own.found.iter().flat_map(|assumption| assumption.value.symbols()).all(is_known);
    are_testable.then_some(own.found)
}

/// The first expression in a loop that an opaque symbol stands for.
pub(crate) fn expression_of<'a>(symbol: &Symbol, root: &Counted<'a>) -> Option<&'a Node> {
    let Symbol::Opaque(wanted) = symbol else { return None };
    root.node.all().find(|node| node.ty.is_integer() && key(node) == *wanted)
}

/// Adds one, or tightens one of the same value.
pub(crate) fn add(all: &mut Vec<Assumption>, new: Assumption) {
    for known in all.iter_mut() {
        let Some(above) = new.value.minus(&known.value).value() else { continue };
        match (&mut known.limit, new.limit) {
            (Limit::AtLeast(least), Limit::AtLeast(other)) => *least = (*least).max(other - above),
            (Limit::AtMost(most), Limit::AtMost(other)) => *most = (*most).min(other - above),
            (limit, other) if *limit == other && above <= 0 => {}
            _ => continue,
        }
        return;
    }
    all.push(new);
}

/// The host computes that anyway.
fn is_in_header(node: &Node, root: &Counted<'_>) -> bool {
    node.span.end <= root.body.span.start
}

/// Whether the host may compute it, even if the loop would not have.
fn cannot_trap(node: &Node) -> bool {
    node.all().all(|inner| match (&inner.kind, &inner.parts[..]) {
        (Kind::Binary(operator), [_, divisor]) if operator == "/" || operator == "%" => {
            matches!(divisor.bare().kind, Kind::Literal(_, Some(1..)))
        }
        (Kind::Index | Kind::Arrow(_) | Kind::Unary(Unary::Dereference) | Kind::Call(_), _) => false,
        _ => true,
    })
}

/// Each method gives `None` for an assumption that is false, or that cannot be put in terms of the loop's bounds.
struct Gatherer<'a> {
    subscripts: Subscripts<'a>,
    /// Of the nest's loops around the one that is proven.
    outer_spans: Vec<(Option<Id>, Option<Span>)>,
    found: Vec<Assumption>,
    is_flattened: &'a dyn Fn(Id) -> bool,
    program: &'a Program,
}

impl<'a> Gatherer<'a> {
    fn spans(&self, loops: &[&'a Node]) -> Vec<(Option<Id>, Option<Span>)> {
        let own = (1..=loops.len()).map(|count| {
            (
                self.subscripts.counted(loops[count - 1]).map(|it| it.counter),
                self.subscripts.span(&loops[..count]),
            )
        });
        self.outer_spans.iter().cloned().chain(own).collect()
    }

    /// Each counter stays between its first value and its bound.
    fn counters(&mut self, loops: &[&'a Node]) -> Option<()> {
        for count in 1..=loops.len() {
            let (Some(&counted), Some(span)) =
                (self.subscripts.counted(loops[count - 1]), self.subscripts.span(&loops[..count]))
            else {
                continue;
            };
            let (outer, ty) = (&loops[..count - 1], &self.program.variables[counted.counter].ty);
            self.exact(counted.first, outer)?;
            self.exact(counted.bound, outer)?;
            let rises = counted.relation.starts_with('<');
            let is_strict = !counted.relation.ends_with('=');
            if counted.step.is_none() && is_strict && counted.bound.ty == *ty {
                continue;
            }
            let mut step = Polynomial::constant(1);
            if let Some(node) = counted.step {
                self.exact(node, outer)?;
                step = self.subscripts.polynomial(node, outer)?;
            }
            step = step.scaled(if counted.subtracts == rises { -1 } else { 1 });
            self.require(&step, Limit::AtLeast(0), outer)?;
            let (least, greatest) = if rises {
                (span.least, span.greatest.plus(&step))
            } else {
                (span.least.minus(&step), span.greatest)
            };
            let (own, compared) = (ty.integer_range()?, counted.bound.ty.integer_range()?);
            self.require(&least, Limit::AtLeast(*own.start().max(compared.start())), outer)?;
            self.require(&greatest, Limit::AtMost(*own.end().min(compared.end())), outer)?;
        }
        Some(())
    }

    /// Each subscript on the way to an element is exact, and stays inside an axis that lies in another.
    fn place(&mut self, node: &Node, access: &Access<'a>) -> Option<()> {
        let (node, loops) = (node.bare(), &access.loops);
        let (array, subscript) = match (&node.kind, &node.parts[..]) {
            (Kind::Index, [array, subscript]) => (array.bare(), subscript),
            (Kind::Member(_) | Kind::Arrow(_) | Kind::Unary(Unary::Dereference), [base]) => {
                return self.place(base, access);
            }
            _ => return Some(()),
        };
        self.exact(subscript, loops)?;
        let end = match (array.subscripted(), &array.ty) {
            _ if array.variable().is_some() => None,
            (_, Type::Array(_, Some(length))) => Some(Limit::AtMost(i128::from(*length) - 1)),
            (Some((id, outer)), _) if (self.is_flattened)(id) => {
                Some(Limit::InsideAxis { array: id, axis: outer.len() })
            }
            (_, Type::Array(_, None)) => return None,
            // Rows that are reached by pointers are apart, as arrays are.
            _ => None,
        };
        if let Some(end) = end {
            let value = self.subscripts.polynomial(subscript, loops)?;
            self.require(&value, Limit::AtLeast(0), loops)?;
            self.require(&value, end, loops)?;
        }
        self.place(array, access)
    }

    /// An expression has the value of its polynomial, if it has one.
    fn exact(&mut self, node: &Node, loops: &[&'a Node]) -> Option<()> {
        let Some(value) = self.subscripts.polynomial(node, loops) else { return Some(()) };
        if self.may_wrap(node, loops)? {
            let range = node.ty.integer_range()?;
            self.require(&value, Limit::AtLeast(*range.start()), loops)?;
            self.require(&value, Limit::AtMost(*range.end()), loops)?;
        }
        Some(())
    }

    /// Whether an expression may differ from its polynomial, by a multiple of the size of its type.
    fn may_wrap(&mut self, node: &Node, loops: &[&'a Node]) -> Option<bool> {
        let value = self.subscripts.polynomial(node, loops);
        if value.is_none_or(|value| value == Polynomial::symbol(Symbol::Opaque(key(node)))) {
            return Some(false);
        }
        match (&node.kind, &node.parts[..]) {
            (Kind::Name(id), _) => {
                if let Some(store) = self.subscripts.definition(*id, loops) {
                    self.exact(store.value?, &store.loops)?;
                }
                Some(false)
            }
            (Kind::Convert | Kind::Cast, [inner]) if node.ty.number()?.bytes > inner.ty.number()?.bytes => {
                self.exact(inner, loops)?;
                Some(inner.ty.number()?.class == Class::Signed && node.ty.number()?.class == Class::Unsigned)
            }
            (Kind::Convert | Kind::Cast | Kind::Paren | Kind::Unary(Unary::Plus), [inner]) => {
                Some(self.may_wrap(inner, loops)? || inner.ty != node.ty)
            }
            (Kind::Binary(operator), [left, right]) if operator == "/" => {
                self.exact(left, loops)?;
                self.exact(right, loops)?;
                Some(false)
            }
            (_, operands) => {
                for operand in operands {
                    self.may_wrap(operand, loops)?;
                }
                Some(!operands.is_empty())
            }
        }
    }

    /// A value that is linear in each counter has its extremes where each is at one of its ends.
    fn require(&mut self, value: &Polynomial, limit: Limit, loops: &[&'a Node]) -> Option<()> {
        let spans = self.spans(loops);
        let least = least_values(spans.iter());
        let sign = if matches!(limit, Limit::AtLeast(_)) { -1 } else { 1 };
        let mut corners = vec![value.clone()];
        for (counter, span) in spans.iter().rev() {
            let Some(counter) = *counter else { continue };
            for corner in std::mem::take(&mut corners) {
                if !corner.has(counter) {
                    corners.push(corner);
                    continue;
                }
                let ((factor, rest), span) = (corner.linear_in(counter)?, span.as_ref()?);
                let ends = if factor.scaled(sign).is_never_negative(&least) {
                    vec![&span.greatest]
                } else if factor.scaled(-sign).is_never_negative(&least) {
                    vec![&span.least]
                } else {
                    vec![&span.least, &span.greatest]
                };
                for end in ends {
                    corners.push(factor.times(end)?.plus(&rest));
                }
            }
            if corners.len() > MOST_CORNERS {
                return None;
            }
        }
        for value in corners {
            let room = match limit {
                Limit::AtLeast(least) => Some(value.minus(&Polynomial::constant(least))),
                Limit::AtMost(most) => Some(Polynomial::constant(most).minus(&value)),
                Limit::InsideAxis { .. } => None,
            };
            match room.as_ref().and_then(Polynomial::value) {
                Some(0..) => {}
                Some(_) => return None,
                None => add(&mut self.found, Assumption { value, limit }),
            }
        }
        Some(())
    }
}
