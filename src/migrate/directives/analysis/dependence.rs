//! Whether two iterations of a loop can meet in one element of an array. Arrays of different names are taken to be apart.
//!
//! A subscript is `stride * i + rest`. Iterations are apart if the stride is greater than all that the rests can differ
//! by. In `a[j * n + i]`, with `i` from 0 to `n - 1` inside a loop over `j`, they differ by at most `n - 1`, and the stride
//! is `n`. For the same loops the other way round, the multiples of `n` are dropped first, since `i` stays below `n`.
//! Iterations surely meet if both accesses are always made, and their subscripts differ by a few strides.
//!
//! What this takes for granted is in [`super::assumptions`].

use super::accesses::{Access, Effects, Mode};
use super::counted::Counted;
use super::extremes::{Least, Side, exceeds_distance, is_positive, least_values, spans};
use super::polynomial::{Polynomial, Symbol};
use super::subscripts::{Span, Subscripts, key};
use crate::migrate::directives::tree::{Id, Node, Program};

/// A loop of unknown length is taken to have more iterations than this.
const NEAR: i128 = 8;

pub(crate) enum Dependence<'a> {
    None,
    Possible(Pair<'a>),
    Certain(Pair<'a>),
}

pub(crate) struct Pair<'a> {
    pub write: &'a Node,
    pub other: &'a Node,
    pub other_writes: bool,
}

/// Between the accesses to the arrays that `is_shared` picks. Two atomic accesses make one possible.
pub(crate) fn dependence<'a>(
    counted: &Counted<'a>,
    program: &Program,
    is_shared: &dyn Fn(Id) -> bool,
) -> Dependence<'a> {
    let effects = Effects::of(counted.node, program);
    let test = Test { subscripts: Subscripts::new(counted.node, &effects, program), counted };
    let mut found = Dependence::None;
    for array in
        effects.outer_variables().into_iter().filter(|&id| is_shared(id) && effects.writes_memory(id))
    {
        // The start and the bound of the loop itself are read before any iteration.
        let accesses: Vec<_> = effects.of_memory(array).filter(|access| !access.loops.is_empty()).collect();
        for write in accesses.iter().filter(|access| effects.may_write(access)) {
            // Reads come first, since a message is clearer with one.
            let others = accesses
                .iter()
                .filter(|it| it.mode == Mode::Read)
                .chain(accesses.iter().filter(|it| it.mode != Mode::Read));
            for other in others.filter(|other| !test.are_apart(write, other)) {
                let pair =
                    Pair { write: write.node, other: other.node, other_writes: other.mode == Mode::Write };
                if test.surely_meet(write, other) {
                    return Dependence::Certain(pair);
                } else if matches!(found, Dependence::None) {
                    found = Dependence::Possible(pair);
                }
            }
        }
    }
    found
}

/// Whether iterations that take certain branches write one element, which others use without `atomic`.
pub(crate) fn may_race_for_one_element(node: &Node, program: &Program) -> bool {
    let effects = Effects::of(node, program);
    let is_fixed = |access: &&Access<'_>| {
        let mut subscripts = access.location.subscripts.iter().flatten();
        !access.loops.is_empty() && subscripts.all(|subscript| effects.leaves_alone(subscript, program))
    };
    effects.outer_variables().into_iter().any(|array| {
        let fixed: Vec<&Access<'_>> = effects.of_memory(array).filter(is_fixed).collect();
        let plain_reads = || fixed.iter().filter(|access| access.mode == Mode::Read && !access.is_atomic);
        let mut writes = fixed.iter().filter(|access| effects.may_write(access));
        writes.any(|write| plain_reads().any(|read| key(read.node) == key(write.node)))
    })
}

struct Test<'a> {
    subscripts: Subscripts<'a>,
    counted: &'a Counted<'a>,
}

impl<'a> Test<'a> {
    fn are_apart(&self, a: &Access<'a>, b: &Access<'a>) -> bool {
        let have_other_members = a.location.members.iter().zip(&b.location.members).any(|(a, b)| a != b);
        if have_other_members && !a.is_by_address() && !b.is_by_address() {
            return true;
        }
        let (spans_of_a, spans_of_b) = (spans(&self.subscripts, a), spans(&self.subscripts, b));
        let least = least_values(spans_of_a.iter().chain(&spans_of_b));
        self.subscripts.of(a).into_iter().zip(self.subscripts.of(b)).any(|pair| {
            let (Some(a), Some(b)) = pair else { return false };
            let (a, b) =
                (Side { subscript: a, spans: &spans_of_a }, Side { subscript: b, spans: &spans_of_b });
            self.strides_part(&a, &b, &least)
                || a.inner_strides().iter().any(|unit| self.remainders_part(&a, &b, unit, &least))
        })
    }

    fn strides_part(&self, a: &Side<'_>, b: &Side<'_>, least: &Least) -> bool {
        let counter = self.counted.counter;
        let (Some((stride, rest_of_a)), Some((other_stride, rest_of_b))) =
            (a.subscript.linear_in(counter), b.subscript.linear_in(counter))
        else {
            return false;
        };
        // Two ranges that lie apart, as row 0 and the rows from 1 do.
        let is_below = |low: &Side<'_>, high: &Side<'_>| {
            low.excess_over(high, least).is_some_and(|most| is_positive(&most.scaled(-1), least))
        };
        if is_below(a, b) || is_below(b, a) {
            return true;
        }
        if stride != other_stride || a.has_counter(&stride) || b.has_counter(&stride) {
            return false;
        }
        let stride = stride.scaled(self.subscripts.step(self.counted).unwrap_or(1));
        let (a, b) = (Side { subscript: rest_of_a, ..*a }, Side { subscript: rest_of_b, ..*b });
        [stride.scaled(-1), stride].iter().any(|size| exceeds_distance(size, &a, &b, least))
    }

    fn remainders_part(&self, a: &Side<'_>, b: &Side<'_>, unit: &(Vec<Symbol>, i128), least: &Least) -> bool {
        let (a, b) = (a.without_multiples(unit), b.without_multiples(unit));
        exceeds_distance(&Polynomial::from_terms([unit.clone()]), &a, &b, least)
            && self.strides_part(&a, &b, least)
    }

    fn surely_meet(&self, a: &Access<'a>, b: &Access<'a>) -> bool {
        let is_plain = |it: &Access<'_>| it.is_certain && !it.is_by_address() && !it.location.is_inexact;
        if !is_plain(a)
            || !is_plain(b)
            || (a.is_atomic && b.is_atomic)
            || a.location.members != b.location.members
        {
            return false;
        }
        let (counter, spans_of_a, spans_of_b) =
            (self.counted.counter, spans(&self.subscripts, a), spans(&self.subscripts, b));
        // An inner loop that depends on the counter may run in one iteration alone, or over other elements in each.
        let is_fixed = |(_, span): &(_, Option<Span>)| {
            span.as_ref().is_some_and(|it| !it.least.has(counter) && !it.greatest.has(counter))
        };
        if !spans_of_a[1..].iter().chain(&spans_of_b[1..]).all(is_fixed) {
            return false;
        }
        let common = a.loops.iter().zip(&b.loops).take_while(|(a, b)| std::ptr::eq(**a, **b)).count();
        let own_counters: Vec<Id> =
            spans_of_a[common..].iter().chain(&spans_of_b[common..]).filter_map(|(id, _)| *id).collect();
        let Some(step) = self.subscripts.step(self.counted) else { return false };
        let mut distance = None;
        for pair in self.subscripts.of(a).into_iter().zip(self.subscripts.of(b)) {
            let (Some(a), Some(b)) = pair else { return false };
            let (Some((stride, _)), difference) = (a.linear_in(counter), b.minus(&a)) else { return false };
            if own_counters.iter().any(|&id| a.has(id) || b.has(id)) {
                return false;
            } else if stride.value() == Some(0) && difference.value() == Some(0) {
                continue;
            }
            let Some(iterations) = difference.quotient(&stride.scaled(step)) else { return false };
            if *distance.get_or_insert(iterations) != iterations {
                return false;
            }
        }
        let length = spans_of_a[0].1.as_ref().and_then(|span| span.greatest.minus(&span.least).value());
        (1..=length.map_or(NEAR, |length| length / step.max(1))).contains(&distance.unwrap_or(1).abs())
    }
}
