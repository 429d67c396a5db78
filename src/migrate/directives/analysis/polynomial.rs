//! Polynomials with whole coefficients, which is what subscripts such as `(k * ny + j) * nx + i` are.

use std::collections::BTreeMap;

use crate::migrate::directives::tree::Id;

/// Sums and products stay far inside an i128 if their operands are within these.
const MOST_TERMS: usize = 64;
const LARGEST_COEFFICIENT: i128 = 1 << 48;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Symbol {
    Variable(Id),
    /// An expression that is no polynomial, and that the loop does not change, by a text that only its likes have.
    Opaque(String),
}

/// The coefficient of each product of symbols, which is sorted. None is zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Polynomial(BTreeMap<Vec<Symbol>, i128>);

impl Polynomial {
    pub fn constant(value: i128) -> Self {
        Self::from_terms([(Vec::new(), value)])
    }

    pub fn symbol(symbol: Symbol) -> Self {
        Self::from_terms([(vec![symbol], 1)])
    }

    pub fn from_terms(terms: impl IntoIterator<Item = (Vec<Symbol>, i128)>) -> Self {
        let mut sum = BTreeMap::new();
        for (mut symbols, coefficient) in terms {
            symbols.sort();
            *sum.entry(symbols).or_default() += coefficient;
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Self(sum)
    }

    pub fn terms(&self) -> impl Iterator<Item = (Vec<Symbol>, i128)> {
        self.0.iter().map(|(symbols, &coefficient)| (symbols.clone(), coefficient))
    }

    pub fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.0.keys().flatten()
    }

    pub fn has(&self, id: Id) -> bool {
        self.symbols().any(|symbol| *symbol == Symbol::Variable(id))
    }

    pub fn value(&self) -> Option<i128> {
        self.symbols().next().is_none().then(|| self.0.values().sum())
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::from_terms(self.terms().chain(other.terms()))
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.scaled(-1))
    }

    /// By a small factor.
    pub fn scaled(&self, factor: i128) -> Self {
        Self::from_terms(self.terms().map(|(symbols, coefficient)| (symbols, coefficient * factor)))
    }

    /// `None` if either is too large.
    pub fn times(&self, other: &Self) -> Option<Self> {
        let is_small = |it: &Self| {
            it.0.len() <= MOST_TERMS && it.0.values().all(|value| value.abs() <= LARGEST_COEFFICIENT)
        };
        if !is_small(self) || !is_small(other) {
            return None;
        }
        let products = self.terms().flat_map(|(left, a)| {
            other.terms().map(move |(right, b)| ([left.clone(), right].concat(), a * b))
        });
        Some(Self::from_terms(products))
    }

    /// `(a, b)` such that it is `a * id + b`, and neither has `id`.
    pub fn linear_in(&self, id: Id) -> Option<(Self, Self)> {
        let own = Symbol::Variable(id);
        let (mut with, without): (Vec<_>, Vec<_>) =
            self.terms().partition(|(symbols, _)| symbols.contains(&own));
        for (symbols, _) in &mut with {
            symbols.remove(symbols.iter().position(|symbol| *symbol == own)?);
        }
        let factor = Self::from_terms(with);
        (!factor.has(id)).then(|| (factor, Self::from_terms(without)))
    }

    /// The whole number that `unit` is to be multiplied by.
    pub fn quotient(&self, unit: &Self) -> Option<i128> {
        let (symbols, coefficient) = unit.0.iter().next()?;
        let factor = self.0.get(symbols).copied().unwrap_or(0) / coefficient;
        (unit.times(&Self::constant(factor))? == *self).then_some(factor)
    }

    /// As an expression of C.
    pub fn spell(&self, factor: &dyn Fn(&Symbol) -> String) -> String {
        let mut terms: Vec<_> = self.terms().collect();
        terms.sort_by_key(|(symbols, _)| std::cmp::Reverse(symbols.len()));
        let term = |(symbols, coefficient): &(Vec<Symbol>, i128)| {
            let number = (*coefficient != 1 || symbols.is_empty()).then(|| coefficient.to_string());
            number.into_iter().chain(symbols.iter().map(factor)).collect::<Vec<_>>().join(" * ")
        };
        let text = terms.iter().map(term).collect::<Vec<_>>().join(" + ").replace("+ -", "- ");
        if text.is_empty() { "0".into() } else { text }
    }

    /// Whether it cannot be negative, given the least value of some symbols. With each symbol written as that value plus
    /// something that is not negative, no coefficient may be.
    pub fn is_never_negative(&self, least: &BTreeMap<Symbol, i128>) -> bool {
        let shifted = |(symbols, coefficient): (Vec<Symbol>, i128)| {
            symbols.into_iter().try_fold(Self::constant(coefficient), |product, symbol| {
                product.times(&Self::constant(*least.get(&symbol)?).plus(&Self::symbol(symbol)))
            })
        };
        let sum = self.terms().try_fold(Self::default(), |sum, term| Some(sum.plus(&shifted(term)?)));
        sum.is_some_and(|sum| sum.0.values().all(|&coefficient| coefficient >= 0))
    }
}
