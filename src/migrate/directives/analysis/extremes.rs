//! The least and greatest values that a subscript takes in the loops around it.

use std::collections::BTreeMap;

use super::accesses::Access;
use super::polynomial::{Polynomial, Symbol};
use super::subscripts::{Span, Subscripts};
use crate::migrate::directives::tree::Id;

/// One subscript of an access, with the loops around that.
pub(super) struct Side<'a> {
    pub subscript: Polynomial,
    /// Outermost first. `None` for a loop of which only the counter may be known.
    pub spans: &'a [(Option<Id>, Option<Span>)],
}

pub(super) type Least = BTreeMap<Symbol, i128>;

impl Side<'_> {
    pub fn has_counter(&self, polynomial: &Polynomial) -> bool {
        self.spans.iter().filter_map(|(id, _)| *id).any(|id| polynomial.has(id))
    }

    /// The greatest value of a polynomial in the counters, in terms that have none.
    pub fn greatest(&self, mut value: Polynomial, least: &Least) -> Option<Polynomial> {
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
    pub fn excess_over(&self, other: &Self, least: &Least) -> Option<Polynomial> {
        Some(
            self.greatest(self.subscript.clone(), least)?
                .plus(&other.greatest(other.subscript.scaled(-1), least)?),
        )
    }

    /// The terms that the counters of inner loops are multiplied by.
    pub fn inner_strides(&self) -> Vec<(Vec<Symbol>, i128)> {
        let factors =
            self.spans.iter().skip(1).filter_map(|(id, _)| Some(self.subscript.linear_in((*id)?)?.0));
        let factors = factors.filter(|factor| !self.has_counter(factor) && factor.terms().count() == 1);
        factors
            .flat_map(|factor| Vec::from_iter(factor.terms()))
            .map(|(symbols, factor)| (symbols, factor.abs()))
            .collect()
    }

    pub fn without_multiples(&self, (unit, size): &(Vec<Symbol>, i128)) -> Self {
        let count =
            |symbols: &[Symbol], wanted: &Symbol| symbols.iter().filter(|symbol| *symbol == wanted).count();
        let is_multiple = |(symbols, factor): &(Vec<Symbol>, i128)| {
            factor % size == 0 && unit.iter().all(|it| count(symbols, it) >= count(unit, it))
        };
        Self {
            subscript: Polynomial::from_terms(self.subscript.terms().filter(|term| !is_multiple(term))),
            ..*self
        }
    }
}

pub(super) fn is_positive(value: &Polynomial, least: &Least) -> bool {
    value.minus(&Polynomial::constant(1)).is_never_negative(least)
}

/// Whether `size` is greater than any distance between the two subscripts.
pub(super) fn exceeds_distance(size: &Polynomial, a: &Side<'_>, b: &Side<'_>, least: &Least) -> bool {
    [a.excess_over(b, least), b.excess_over(a, least)]
        .iter()
        .all(|most| most.as_ref().is_some_and(|most| is_positive(&size.minus(most), least)))
}

/// What follows from the loops around two accesses having run: `for (i = 1; i < n - 1; i++)` shows that `n` is at least 3.
pub(super) fn least_values<'a>(spans: impl Iterator<Item = &'a (Option<Id>, Option<Span>)> + Clone) -> Least {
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

/// Those of the loops around an access, as [`Side`] has them.
pub(super) fn spans<'a>(subscripts: &Subscripts<'a>, access: &Access<'a>) -> Vec<(Option<Id>, Option<Span>)> {
    let of = |count: usize| {
        (
            subscripts.counted(access.loops[count - 1]).map(|it| it.counter),
            subscripts.span(&access.loops[..count]),
        )
    };
    (1..=access.loops.len()).map(of).collect()
}
