//! Values as sums of products of atoms, such as `blockIdx.x * blockDim.x + threadIdx.x + 1`.
//!
//! An atom is what cannot be multiplied out: an index, a parameter, a quotient, a load. The same expression always gives
//! the same atom, so two addresses can be subtracted.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Axes, X};
use crate::migrate::tree::Binary;

pub(super) type Atom = usize;
pub(super) type LoopId = usize;
pub(super) const WARP: i64 = 32;
/// A larger sum or product becomes an atom.
const MOST_TERMS: usize = 24;
const MOST_FACTORS: usize = 5;

/// Each product of atoms, with its coefficient.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Sum(pub BTreeMap<Vec<Atom>, i64>);

impl Sum {
    pub fn number(value: i64) -> Self {
        Self::from_terms([(Vec::new(), value)])
    }

    pub fn of(atom: Atom) -> Self {
        Self::from_terms([(vec![atom], 1)])
    }

    pub fn from_terms(terms: impl IntoIterator<Item = (Vec<Atom>, i64)>) -> Self {
        let mut sum: BTreeMap<Vec<Atom>, i64> = BTreeMap::new();
        for (mut factors, coefficient) in terms {
            factors.sort_unstable();
            let total = sum.entry(factors).or_default();
            *total = total.wrapping_add(coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Self(sum)
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::from_terms(self.0.clone().into_iter().chain(other.0.clone()))
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.times(&Self::number(-1)))
    }

    pub fn times(&self, other: &Self) -> Self {
        Self::from_terms(self.0.iter().flat_map(|(left, a)| {
            other.0.iter().map(|(right, b)| ([&left[..], right].concat(), a.wrapping_mul(*b)))
        }))
    }

    /// What is negative where this is not.
    pub fn complement(&self) -> Self {
        Self::number(-1).minus(self)
    }

    pub fn constant(&self) -> Option<i64> {
        self.0.keys().all(Vec::is_empty).then(|| self.0.values().sum())
    }

    pub fn atom(&self) -> Option<Atom> {
        self.atoms().next().filter(|&first| *self == Self::of(first))
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.0.keys().flatten().copied()
    }

    pub fn terms_that(&self, is_kept: impl Fn(&[Atom], i64) -> bool) -> Self {
        Self(
            self.0
                .clone()
                .into_iter()
                .filter(|(factors, coefficient)| is_kept(factors, *coefficient))
                .collect(),
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Thread(usize),
    BlockSize(usize),
    /// A comparison has the difference of its sides on the left, and zero on the right.
    Operation(Binary, Sum, Sum),
    /// Equal only to what has the same name and parts.
    Named(&'static str, Vec<Sum>),
    /// A variable as a pass of a loop finds it.
    Carried(Atom),
    Unknown(Atom),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    /// It may differ between the passes of this loop.
    Pass(LoopId),
    /// The loop moves it on, as it does a counter.
    Progress(LoopId),
    /// It was loaded from the memory that this atom names.
    Memory(Atom),
}

/// What a value depends on.
#[derive(Clone, Debug, Default)]
pub(super) struct Dependence {
    pub axes: Axes,
    /// The axes along which neighbours are taken to have different values.
    pub distinct: Axes,
    /// `t / 4` and `t % 4` each lose an axis, and together keep it.
    pub quotients: Axes,
    pub remainders: Axes,
    pub varies_in_warp: bool,
    /// A compiler does not know it, even if it unrolls the loops.
    pub is_runtime: bool,
    /// It came through a shuffle, so lanes may agree on it after all.
    pub is_shuffled: bool,
    /// It halves or doubles in a loop, as the step of a reduction does.
    pub is_tree_step: bool,
    pub causes: BTreeSet<Cause>,
}

impl Dependence {
    pub fn runtime() -> Self {
        Self { is_runtime: true, ..Self::default() }
    }

    pub fn on_threads(axes: Axes) -> Self {
        Self { axes, distinct: axes, varies_in_warp: true, ..Self::runtime() }
    }

    pub fn add(&mut self, other: &Self) {
        self.axes |= other.axes;
        self.distinct |= other.distinct;
        self.quotients |= other.quotients;
        self.remainders |= other.remainders;
        self.varies_in_warp |= other.varies_in_warp;
        self.is_runtime |= other.is_runtime;
        self.is_shuffled |= other.is_shuffled;
        self.is_tree_step |= other.is_tree_step;
        self.causes.extend(&other.causes);
    }

    pub fn separates(&self) -> Axes {
        self.distinct | self.quotients & self.remainders
    }
}

#[derive(Default)]
pub(super) struct Atoms {
    known: Vec<(Form, Dependence)>,
    numbers: HashMap<Form, Atom>,
}

impl Atoms {
    pub fn form(&self, atom: Atom) -> &Form {
        &self.known[atom].0
    }

    pub fn of_atom(&self, atom: Atom) -> &Dependence {
        &self.known[atom].1
    }

    pub fn dependence<'s>(&self, sums: impl IntoIterator<Item = &'s Sum>) -> Dependence {
        let mut all = Dependence::default();
        sums.into_iter().flat_map(Sum::atoms).for_each(|atom| all.add(self.of_atom(atom)));
        all
    }

    pub fn atom(&mut self, form: Form, dependence: Dependence) -> Atom {
        *self.numbers.entry(form).or_insert_with_key(|form| {
            self.known.push((form.clone(), dependence));
            self.known.len() - 1
        })
    }

    /// One that equals no other.
    pub fn fresh(&mut self, form: fn(Atom) -> Form, dependence: Dependence) -> Sum {
        Sum::of(self.atom(form(self.known.len()), dependence))
    }

    pub fn named(&mut self, name: &'static str, parts: Vec<Sum>, mut dependence: Dependence) -> Atom {
        dependence.add(&self.dependence(&parts));
        self.atom(Form::Named(name, parts), dependence)
    }

    /// The same expression in another pass of a loop.
    pub fn in_other_pass(&mut self, sum: &Sum, of: LoopId) -> Sum {
        let mut twin = |atom: Atom| {
            let (form, dependence) = self.known[atom].clone();
            if !dependence.causes.contains(&Cause::Pass(of)) {
                return atom;
            }
            let twin = self.named("twin", vec![Sum::of(atom), Sum::number(of as i64)], dependence);
            self.known[twin].0 = form;
            twin
        };
        Sum::from_terms(
            sum.0.iter().map(|(factors, c)| (factors.iter().map(|&atom| twin(atom)).collect(), *c)),
        )
    }

    pub fn thread_terms(&self, sum: &Sum) -> Sum {
        sum.terms_that(|factors, _| factors.iter().any(|&atom| self.of_atom(atom).axes != 0))
    }

    /// Whether it is a thread's number, counted from the start of some warp.
    fn is_rank(&self, sum: &Sum) -> bool {
        let has_x = sum.atoms().any(|atom| *self.form(atom) == Form::Thread(0));
        let is_whole = |(factors, coefficient): (&Vec<Atom>, &i64)| match factors[..] {
            [only] if *self.form(only) == Form::Thread(0) => *coefficient == 1,
            _ => {
                coefficient % WARP == 0 || factors.iter().any(|&atom| *self.form(atom) == Form::BlockSize(0))
            }
        };
        has_x && sum.0.iter().all(is_whole)
    }

    pub fn not(&mut self, condition: &Sum) -> Sum {
        self.apply(Binary::Equal, condition, &Sum::default())
    }

    pub fn apply(&mut self, operator: Binary, left: &Sum, right: &Sum) -> Sum {
        use Binary::*;
        let sum = match (operator, right.constant()) {
            (Add, _) => left.plus(right),
            (Subtract, _) => left.minus(right),
            (Multiply, _) => left.times(right),
            (ShiftLeft, Some(count @ 0..63)) => left.times(&Sum::number(1 << count)),
            (ShiftRight, Some(count @ 0..63)) => self.apply(Divide, left, &Sum::number(1 << count)),
            (BitAnd, Some(mask)) if 0 < mask && mask < i64::MAX && mask & (mask + 1) == 0 => {
                self.apply(Remainder, left, &Sum::number(mask + 1))
            }
            (Divide, Some(1)) => left.clone(),
            (Greater, _) => self.apply(Less, right, left),
            (AtMost | AtLeast | Unequal, _) => {
                let opposite = match operator {
                    AtMost => Greater,
                    AtLeast => Less,
                    _ => Equal,
                };
                let opposite = self.apply(opposite, left, right);
                self.not(&opposite)
            }
            (Less | Equal, _) => self.operation(operator, left.minus(right), Sum::default()),
            _ => self.operation(operator, left.clone(), right.clone()),
        };
        if sum.0.len() > MOST_TERMS || sum.0.keys().any(|factors| factors.len() > MOST_FACTORS) {
            return Sum::of(self.named("large", vec![sum], Dependence::default()));
        }
        sum
    }

    fn operation(&mut self, operator: Binary, left: Sum, right: Sum) -> Sum {
        if let Some(value) = left.constant().zip(right.constant()).and_then(|(a, b)| fold(operator, a, b)) {
            return Sum::number(value);
        }
        let mut found = self.dependence([&left, &right]);
        let (axes, divisor) = (found.separates(), right.constant());
        match operator {
            Binary::Divide | Binary::ShiftRight => {
                (found.quotients, found.distinct) = (found.quotients | axes, 0);
                found.varies_in_warp &= !(divisor.is_some_and(|by| by % WARP == 0) && self.is_rank(&left));
            }
            Binary::Remainder if divisor.is_some_and(|by| by < WARP) && found.axes & X != 0 => {
                (found.remainders, found.distinct) = (found.remainders | axes, 0)
            }
            Binary::Less | Binary::Equal => {
                (found.distinct, found.quotients, found.remainders) = (0, 0, 0);
                let ends_at_warp = self.is_rank(&left) || self.is_rank(&left.complement());
                found.varies_in_warp &= !(operator == Binary::Less && ends_at_warp);
            }
            _ => {}
        }
        let is_counted = self.dependence([&right]).causes.iter().any(|cause| matches!(cause, Cause::Pass(_)));
        found.is_tree_step |= operator.is_shift() && is_counted;
        Sum::of(self.atom(Form::Operation(operator, left, right), found))
    }
}

fn fold(operator: Binary, a: i64, b: i64) -> Option<i64> {
    Some(match operator {
        Binary::Less => (a < b).into(),
        Binary::Equal => (a == b).into(),
        Binary::And => (a != 0 && b != 0).into(),
        Binary::Or => (a != 0 || b != 0).into(),
        // Types are not kept, so nothing is said of a negative number.
        _ if a < 0 || b < 0 => return None,
        Binary::Divide => a.checked_div(b)?,
        Binary::Remainder => a.checked_rem(b)?,
        Binary::BitAnd => a & b,
        Binary::BitOr => a | b,
        Binary::BitXor => a ^ b,
        _ => return None,
    })
}
