//! How far one array is from another, measured in one pass over pieces of any size.

use half::f16;
use rayon::prelude::*;

use super::lean::Tally;
use super::limit::{ElementLimit, Limit, LimitSource};
use super::magnitudes::Hidden;
use super::norm::Norm;
use super::samples::{Difference, Sample, samples};
use crate::base::array::{Array, Layout, Scalar};

/// Blocks are measured in parallel and merged in order, so no result depends on the number of threads.
const BLOCK_BYTES: usize = 1 << 13;

/// A set of differing elements: how many, and the first.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Offenders {
    pub count: u64,
    pub first: Option<Difference>,
}

impl Offenders {
    fn among<A, B, Pairs: Iterator<Item = (A, B)>>(
        pairs: impl Fn() -> Pairs,
        offends: impl Fn(A, B) -> bool,
        difference: impl Fn(usize) -> Difference,
    ) -> Self {
        let count: u32 = pairs().map(|(e, a)| u32::from(offends(e, a))).sum();
        let first = if count > 0 { pairs().position(|(e, a)| offends(e, a)) } else { None };
        Self { count: count.into(), first: first.map(difference) }
    }

    fn merge(&mut self, later: Self) {
        *self = Self { count: self.count + later.count, first: self.first.or(later.first) };
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Drift {
    pub elements: usize,
    /// Elements whose bits differ. All NaNs count as one value.
    pub differing: Offenders,
    /// Those that no rounding explains: a NaN or infinity against anything else.
    pub unlike: Offenders,
    /// The finite ones that are beyond the element limit.
    pub beyond: Offenders,
    /// How many are off by more than a tenth of their own magnitude.
    pub far_off: u64,
    /// The largest finite error.
    pub largest: Option<Difference>,
    pub most_ulps: u64,
    /// The largest share of its limit that any element's error takes up.
    pub share_of_limit: f64,
    /// The norms leave out elements that are not finite on both sides.
    pub error: Norm,
    pub expected: Norm,
    /// Counted only for floats under a measured limit.
    pub(super) tally: Tally,
    /// Set by whoever has fed the same elements to [`super::Magnitudes`].
    pub hidden: Option<Hidden>,
}

impl Drift {
    pub fn between(expected: &Array, actual: &Array, limit: &Limit) -> Self {
        let mut drift = Self::default();
        drift.feed(expected.layout.scalar, &expected.bytes, &actual.bytes, limit);
        drift
    }

    /// Takes the next elements of both arrays.
    pub fn feed(&mut self, scalar: Scalar, expected: &[u8], actual: &[u8], limit: &Limit) {
        let start = self.elements;
        let pairs = expected.par_chunks(BLOCK_BYTES).zip(actual.par_chunks(BLOCK_BYTES)).enumerate();
        let blocks: Vec<Self> = pairs
            .map(|(block, (expected, actual))| {
                let measure = match scalar {
                    Scalar::I8 => Self::of_block::<i8>,
                    Scalar::U8 => Self::of_block::<u8>,
                    Scalar::I16 => Self::of_block::<i16>,
                    Scalar::U16 => Self::of_block::<u16>,
                    Scalar::I32 => Self::of_block::<i32>,
                    Scalar::U32 => Self::of_block::<u32>,
                    Scalar::I64 => Self::of_block::<i64>,
                    Scalar::U64 => Self::of_block::<u64>,
                    Scalar::F16 => Self::of_block::<f16>,
                    Scalar::F32 => Self::of_block::<f32>,
                    Scalar::F64 => Self::of_block::<f64>,
                };
                measure(start + block * BLOCK_BYTES / scalar.bytes(), expected, actual, limit)
            })
            .collect();
        blocks.into_iter().for_each(|block| self.merge(block));
    }

    fn of_block<T: Sample>(start: usize, expected_bytes: &[u8], actual_bytes: &[u8], limit: &Limit) -> Self {
        let expected = samples::<T>(expected_bytes);
        let mut drift = Self { elements: expected.len(), ..Self::default() };
        let values: Vec<f64> =
            expected.iter().map(|e| e.wide()).map(|e| if e.is_finite() { e } else { 0.0 }).collect();
        drift.expected = Norm::of(&values);
        let actual = samples::<T>(actual_bytes);
        let pairs = || expected.iter().copied().zip(actual.iter().copied());
        let unused_bits = limit.precision(T::SCALAR).unused_bits();
        let ulps = |e: T, a: T| e.ulps(a) >> unused_bits;
        if limit.source == LimitSource::Measured && T::SCALAR.is_float() {
            pairs().for_each(|(e, a)| drift.tally.add(e.wide(), a.wide(), ulps(e, a)));
        }
        if expected_bytes == actual_bytes {
            return drift;
        }
        // Each figure has a simple pass of its own, which the compiler can turn into vector instructions.
        let limit = &limit.element;
        let are_finite = |e: T, a: T| e.is_finite() & a.is_finite();
        let differs = |e: T, a: T| !(e.same_bits(a) | e.is_nan() & a.is_nan());
        let if_finite = |e: T, a: T, bits: u64| bits & u64::from(are_finite(e, a)).wrapping_neg();
        let errors: Vec<f64> =
            pairs().map(|(e, a)| f64::from_bits(if_finite(e, a, e.distance(a).to_bits()))).collect();
        let difference = |at: usize| {
            let (e, a) = (expected[at], actual[at]);
            let error = if are_finite(e, a) { errors[at] } else { f64::INFINITY };
            Difference {
                offset: start + at,
                expected: e.number(),
                actual: a.number(),
                error,
                ulps: ulps(e, a),
            }
        };
        let placed = || pairs().zip(start..);
        let is_beyond = |(e, a): (T, T), offset: usize| {
            are_finite(e, a)
                && differs(e, a)
                && !limit.allows(offset, e.wide(), a.wide(), e.distance(a), ulps(e, a))
        };
        drift.differing = Offenders::among(pairs, differs, difference);
        drift.unlike = Offenders::among(pairs, |e, a| differs(e, a) & !are_finite(e, a), difference);
        if !matches!(limit, ElementLimit::Any) {
            drift.beyond = Offenders::among(placed, is_beyond, difference);
            let shares = placed()
                .zip(&errors)
                .map(|(((e, a), at), &error)| limit.share(at, e.wide(), a.wide(), error));
            drift.share_of_limit = shares.fold(0.0, f64::max);
        }
        drift.far_off =
            errors.iter().zip(&values).filter(|&(error, value)| *error > 0.1 * value.abs()).count() as u64;
        drift.most_ulps = pairs().map(|(e, a)| if_finite(e, a, ulps(e, a))).fold(0, u64::max);
        drift.error = Norm::of(&errors);
        let is_largest = |(&error, (e, a)): (&f64, (T, T))| {
            error == drift.error.peak() && are_finite(e, a) && differs(e, a)
        };
        drift.largest = errors.iter().zip(pairs()).position(is_largest).map(difference);
        drift
    }

    fn merge(&mut self, later: Self) {
        self.elements += later.elements;
        self.differing.merge(later.differing);
        self.unlike.merge(later.unlike);
        self.beyond.merge(later.beyond);
        if later.largest.map(|d| d.error) > self.largest.map(|d| d.error) {
            self.largest = later.largest;
        }
        self.far_off += later.far_off;
        self.share_of_limit = self.share_of_limit.max(later.share_of_limit);
        self.most_ulps = self.most_ulps.max(later.most_ulps);
        self.error.merge(later.error);
        self.expected.merge(later.expected);
        self.tally.merge(later.tally);
    }

    /// The drift of two arrays that were fed with their axes reversed, as `layout` has them.
    /// Reverses `layout` back.
    pub fn transposed(mut self, layout: &mut Layout) -> Self {
        let places =
            [&mut self.differing.first, &mut self.unlike.first, &mut self.beyond.first, &mut self.largest];
        let hidden = self.hidden.as_mut().map(|hidden| &mut hidden.difference);
        for difference in places.into_iter().flatten().chain(hidden) {
            let index = layout.index_of(difference.offset);
            difference.offset =
                index.iter().zip(&layout.shape).rev().fold(0, |offset, (at, extent)| offset * extent + at);
        }
        layout.shape.reverse();
        self
    }

    /// Peak signal to noise ratio, with the reference's largest magnitude as the peak.
    pub fn psnr_db(&self) -> Option<f64> {
        let root_mean_square = self.error.l2() / (self.elements as f64).sqrt();
        Some(20.0 * (self.expected.peak() / root_mean_square).log10()).filter(|db| db.is_finite())
    }
}

macro_rules! samples {
    (integers: $($integer:ty),*; floats: $($float:ty as $signed:ty),*) => {
        $(impl Sample for $integer {
            fn wide(self) -> f64 { self as f64 }
            fn ulps(self, other: Self) -> u64 { self.abs_diff(other).into() }
            // Integers past 2^53 may differ and still be the same f64.
            fn distance(self, other: Self) -> f64 { self.abs_diff(other) as f64 }
            fn same_bits(self, other: Self) -> bool { self == other }
            fn is_finite(self) -> bool { true }
            fn is_nan(self) -> bool { false }
        })*
        $(impl Sample for $float {
            fn wide(self) -> f64 { self.into() }
            fn distance(self, other: Self) -> f64 {
                let distance = (self.wide() - other.wide()).abs();
                if distance < f64::MAX { distance } else { f64::MAX }
            }
            fn same_bits(self, other: Self) -> bool { self.to_bits() == other.to_bits() }
            fn is_finite(self) -> bool { <$float>::is_finite(self) }
            fn is_nan(self) -> bool { <$float>::is_nan(self) }
            fn ulps(self, other: Self) -> u64 {
                // From sign and magnitude to a line on which neighbours differ by one.
                let rank = |value: Self| {
                    let bits = value.to_bits() as $signed;
                    if bits < 0 { -(bits & <$signed>::MAX) } else { bits }
                };
                rank(self).abs_diff(rank(other)).into()
            }
        })*
    };
}
samples!(integers: i8, u8, i16, u16, i32, u32, i64, u64; floats: f16 as i16, f32 as i32, f64 as i64);
