//! Whether two iterations of a loop can meet in one element of an array. Arrays of different names are taken to be apart.
//!
//! A subscript is `stride * i + rest`. Iterations are apart if the stride is greater than all that the rests can differ
//! by. In `a[j * n + i]`, with `i` from 0 to `n - 1` inside a loop over `j`, they differ by at most `n - 1`, and the stride
//! is `n`. For the same loops the other way round, the multiples of `n` are dropped first, since `i` stays below `n`.
//! Iterations surely meet if both accesses are always made, and their subscripts differ by a few strides.

use std::collections::BTreeMap;

use super::accesses::{Access, Effects, Mode};
use super::counted::Counted;
use super::polynomial::{Polynomial, Symbol};
use super::subscripts::{Span, Subscripts};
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
pub(crate) fn dependence<'a>(counted: &Counted<'a>, program: &Program, is_shared: &dyn Fn(Id) -> bool) -> Dependence<'a> {
    let effects = Effects::of(counted.node, program);
    let test = Test { subscripts: Subscripts::new(counted.node, &effects, program), counted };
    let mut found = Dependence::None;
    for array in effects.outer_variables().into_iter().filter(|&id| is_shared(id) && effects.writes_memory(id)) {
        // The start and the bound of the loop itself are read before any iteration.
        let accesses: Vec<_> = effects.of_memory(array).filter(|access| !access.loops.is_empty()).collect();
        for write in accesses.iter().filter(|access| effects.may_write(access)) {
            // Reads come first, since a message is clearer with one.
            let others = accesses.iter().filter(|it| it.mode == Mode::Read).chain(accesses.iter().filter(|it| it.mode != Mode::Read));
            for other in others.filter(|other| !test.are_apart(write, other)) {
                let pair = Pair { write: write.node, other: other.node, other_writes: other.mode == Mode::Write };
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

struct Test<'a> {
    subscripts: Subscripts<'a>,
    counted: &'a Counted<'a>,
}

/// One subscript of an access, with the loops around that.
struct Side<'a> {
    subscript: Polynomial,
    /// Outermost first. `None` for a loop of which only the counter may be known.
    spans: &'a [(Option<Id>, Option<Span>)],
}

type Least = BTreeMap<Symbol, i128>;

impl<'a> Test<'a> {
    fn spans(&self, access: &Access<'a>) -> Vec<(Option<Id>, Option<Span>)> {
        let of = |count: usize| (self.subscripts.counted(access.loops[count - 1]).map(|it| it.counter), self.subscripts.span(&access.loops[..count]));
        (1..=access.loops.len()).map(of).collect()
    }

    fn are_apart(&self, a: &Access<'a>, b: &Access<'a>) -> bool {
        let have_other_members = a.location.members.iter().zip(&b.location.members).any(|(a, b)| a != b);
        if have_other_members && !a.is_by_address() && !b.is_by_address() {
            return true;
        }
        let (spans_of_a, spans_of_b) = (self.spans(a), self.spans(b));
        let least = least_values(spans_of_a.iter().chain(&spans_of_b));
        self.subscripts.of(a).into_iter().zip(self.subscripts.of(b)).any(|pair| {
            let (Some(a), Some(b)) = pair else { return false };
            let (a, b) = (Side { subscript: a, spans: &spans_of_a }, Side { subscript: b, spans: &spans_of_b });
            self.strides_part(&a, &b, &least) || a.inner_strides().iter().any(|unit| self.remainders_part(&a, &b, unit, &least))
        })
    }

    fn strides_part(&self, a: &Side<'_>, b: &Side<'_>, least: &Least) -> bool {
        let counter = self.counted.counter;
        let (Some((stride, rest_of_a)), Some((other_stride, rest_of_b))) = (a.subscript.linear_in(counter), b.subscript.linear_in(counter)) else {
            return false;
        };
        // Two ranges that lie apart, as row 0 and the rows from 1 do.
        let is_below = |low: &Side<'_>, high: &Side<'_>| low.excess_over(high, least).is_some_and(|most| is_positive(&most.scaled(-1), least));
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
        exceeds_distance(&Polynomial::from_terms([unit.clone()]), &a, &b, least) && self.strides_part(&a, &b, least)
    }

    fn surely_meet(&self, a: &Access<'a>, b: &Access<'a>) -> bool {
        let is_plain = |it: &Access<'_>| it.is_certain && !it.is_by_address() && !it.location.is_inexact;
        if !is_plain(a) || !is_plain(b) || (a.is_atomic && b.is_atomic) || a.location.members != b.location.members {
            return false;
        }
        let (counter, spans_of_a, spans_of_b) = (self.counted.counter, self.spans(a), self.spans(b));
        // An inner loop that depends on the counter may run in one iteration alone, or over other elements in each.
        let is_fixed = |(_, span): &(_, Option<Span>)| span.as_ref().is_some_and(|it| !it.least.has(counter) && !it.greatest.has(counter));
        if !spans_of_a[1..].iter().chain(&spans_of_b[1..]).all(is_fixed) {
            return false;
        }
        let common = a.loops.iter().zip(&b.loops).take_while(|(a, b)| std::ptr::eq(**a, **b)).count();
        let own_counters: Vec<Id> = spans_of_a[common..].iter().chain(&spans_of_b[common..]).filter_map(|(id, _)| *id).collect();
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

impl Side<'_> {
    fn has_counter(&self, polynomial: &Polynomial) -> bool {
        self.spans.iter().filter_map(|(id, _)| *id).any(|id| polynomial.has(id))
    }

    /// The greatest value of a polynomial in the counters, in terms that have none.
    fn greatest(&self, mut value: Polynomial, least: &Least) -> Option<Polynomial> {
        for (counter, span) in self.spans.iter().rev() {
            let Some(counter) = counter.filter(|&id| value.has(id)) else { continue };
            let ((factor, rest), span) = (value.linear_in(counter)?, span.as_ref()?);
            let end = match (factor.is_never_negative(least), factor.scaled(-1).is_never_negative(least)) {
                (true, _) => &span.greatest,
                (_, true) => &span.least,
                _ => return None,
            };
            value = factor.times(end)?.plus(&rest);
        }
        (!self.has_counter(&value)).then_some(value)
    }

    /// The most by which its subscript can be greater than the other's.
    fn excess_over(&self, other: &Self, least: &Least) -> Option<Polynomial> {
        Some(self.greatest(self.subscript.clone(), least)?.plus(&other.greatest(other.subscript.scaled(-1), least)?))
    }

    /// The terms that the counters of inner loops are multiplied by.
    fn inner_strides(&self) -> Vec<(Vec<Symbol>, i128)> {
        let factors = self.spans.iter().skip(1).filter_map(|(id, _)| Some(self.subscript.linear_in((*id)?)?.0));
        let factors = factors.filter(|factor| !self.has_counter(factor) && factor.terms().count() == 1);
        factors.flat_map(|factor| Vec::from_iter(factor.terms())).map(|(symbols, factor)| (symbols, factor.abs())).collect()
    }

    fn without_multiples(&self, (unit, size): &(Vec<Symbol>, i128)) -> Self {
        let count = |symbols: &[Symbol], wanted: &Symbol| symbols.iter().filter(|symbol| *symbol == wanted).count();
        let is_multiple = |(symbols, factor): &(Vec<Symbol>, i128)| factor % size == 0 && unit.iter().all(|it| count(symbols, it) >= count(unit, it));
        Self { subscript: Polynomial::from_terms(self.subscript.terms().filter(|term| !is_multiple(term))), ..*self }
    }
}

fn is_positive(value: &Polynomial, least: &Least) -> bool {
    value.minus(&Polynomial::constant(1)).is_never_negative(least)
}

/// Whether `size` is greater than any distance between the two subscripts.
fn exceeds_distance(size: &Polynomial, a: &Side<'_>, b: &Side<'_>, least: &Least) -> bool {
    [a.excess_over(b, least), b.excess_over(a, least)].iter().all(|most| most.as_ref().is_some_and(|most| is_positive(&size.minus(most), least)))
}

/// What follows from the loops around two accesses having run: `for (i = 1; i < n - 1; i++)` shows that `n` is at least 3.
fn least_values<'a>(spans: impl Iterator<Item = &'a (Option<Id>, Option<Span>)> + Clone) -> Least {
    let mut least = Least::new();
    for span in spans.clone().filter_map(|(_, span)| span.as_ref()) {
        let length = span.greatest.minus(&span.least);
        let Some(symbol) = length.symbols().next().cloned() else { continue };
        let is_counter = spans.clone().any(|(id, _)| id.map(Symbol::Variable).as_ref() == Some(&symbol));
        if let (Some(rest), false) = (length.minus(&Polynomial::symbol(symbol.clone())).value(), is_counter) {
            least.entry(symbol).and_modify(|known| *known = (-rest).max(*known)).or_insert(-rest);
        }
    }
    least
}
