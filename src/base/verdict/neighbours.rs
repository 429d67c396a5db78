//! A second look at the elements that are beyond the limit for their magnitude.
//!
//! That limit comes from the reference's noise in elements no larger than this one, and there may be
//! hardly any of those. In a wave such as `0.8, 0.4, 0.00002, -0.4, -0.8` the middle value is small by
//! chance. It carries the rounding of 0.4, and is judged as its neighbours are. In `1e-9, 1e-10, 1e-11`
//! it is small by nature, and is only allowed the relative error of its neighbours. So is a column of
//! tiny values in a table of large ones, since chance would not make so many so small.

use std::collections::{BTreeMap, BTreeSet};

use super::limit::Allowed;
use super::noise::exponent;
use crate::base::array::{Array, Scalar};

/// Neighbours lie this far to either side, along each axis.
const RADIUS: usize = 8;
/// In f32 ε of its neighbours: the rounding of a sum of thousands of terms. A narrow float shows that
/// rounding only where it cancels, which the probes seldom meet. It is 1/16 of a neighbour's f16 step.
const NARROW_SUM_ROOM: f64 = 512.0;

/// Magnitudes are alike if their exponents differ by no more than this.
const ALIKE_EXPONENTS: i16 = 5;
/// How many alike dips an array may have beyond four times as many as chance gives it on average.
const FEW_DIPS: f64 = 6.0;
/// Once this many elements fail the second look too, the rest are spared it.
const MOST_FAILURES: usize = 1000;

/// The wider limits that their neighbours give to elements that are beyond their own, by offset.
pub(super) fn wider_limits(expected: &Array, actual: &Array, allowed: &Allowed) -> BTreeMap<usize, f64> {
    let mut look = SecondLook { expected, allowed, common_dips: BTreeMap::new() };
    let (mut limits, mut failures) = (BTreeMap::new(), 0);
    for (offset, (wanted, found)) in expected.numbers().zip(actual.numbers()).enumerate() {
        let (wanted, found) = (wanted.as_f64(), found.as_f64());
        let (error, magnitude) = ((wanted - found).abs(), wanted.abs().max(found.abs()));
        if error.is_finite() && error > allowed.for_magnitude(magnitude) {
            let limit = look.limit_at(offset, wanted.abs(), magnitude, error);
            limits.insert(offset, limit);
            failures += usize::from(error > limit);
        }
        if failures == MOST_FAILURES {
            break;
        }
    }
    limits
}

struct SecondLook<'a> {
    expected: &'a Array,
    allowed: &'a Allowed,
    /// [`are_dips_common`] for each pair of exponents that was asked about.
    common_dips: BTreeMap<(i16, i16), bool>,
}

impl SecondLook<'_> {
    /// `wanted` is the reference's magnitude, and `magnitude` the larger of that and the port's.
    fn limit_at(&mut self, offset: usize, wanted: f64, magnitude: f64, error: f64) -> f64 {
        let allowed = self.allowed;
        let neighbours = magnitudes_around(self.expected, offset);
        let own = allowed.for_magnitude(magnitude);
        let Some(typical) = typical_of(&neighbours) else { return own };
        let (by_nature, by_chance) = if allowed.precision.is_narrow() {
            (own, own + NARROW_SUM_ROOM * Scalar::F32.epsilon() * typical)
        } else {
            let larger = neighbours.iter().filter(|&&neighbour| neighbour > magnitude);
            let in_proportion = larger.map(|&larger| allowed.for_magnitude(larger) * (magnitude / larger));
            let by_nature = in_proportion.fold(own, f64::max);
            (by_nature, if allowed.cancels { allowed.for_magnitude(typical) } else { by_nature })
        };
        // The search for other dips reads the whole array, so it is made only where it decides.
        let decides = by_nature < error && error <= by_chance;
        if decides && !self.is_small_by_chance(wanted, typical) {
            by_nature
        } else {
            by_nature.max(by_chance)
        }
    }

    fn is_small_by_chance(&mut self, wanted: f64, typical: f64) -> bool {
        // Numbers that cancel leave zero, or about one of their ULPs at the least.
        let epsilon = self.expected.layout.scalar.epsilon().min(Scalar::F32.epsilon());
        if wanted < typical * epsilon / 64.0 {
            return wanted == 0.0;
        }
        let (dip, around) = (exponent(wanted), exponent(typical));
        !*self.common_dips.entry((dip, around)).or_insert_with(|| are_dips_common(self.expected, dip, around))
    }
}

/// Whether far more elements of about 2^dip lie among neighbours of about 2^around than chance explains.
/// The reference's noise has then been measured on their like.
fn are_dips_common(array: &Array, dip: i16, around: i16) -> bool {
    let is_alike = |magnitude: f64, to: i16| (exponent(magnitude) - to).abs() <= ALIKE_EXPONENTS;
    // A quarter of the elements are below the typical magnitude, spread about evenly down to zero.
    let share = libm::ldexp(1.0, (dip + ALIKE_EXPONENTS + 1 - around).into());
    if share >= 1.0 {
        return false;
    }
    let most = FEW_DIPS + share * array.layout.elements() as f64;
    // A symmetric field repeats each value, with the same noise.
    let mut distinct = BTreeSet::new();
    for (offset, magnitude) in array.numbers().map(|number| number.as_f64().abs()).enumerate() {
        if magnitude > 0.0
            && is_alike(magnitude, dip)
            && typical_of(&magnitudes_around(array, offset))
                .is_some_and(|typical| exponent(typical) >= around - 1)
        {
            distinct.insert(magnitude.to_bits());
        }
        if distinct.len() as f64 > most {
            return true;
        }
    }
    false
}

/// The lower quartile, so that a small element at the edge of a large region is not taken for part of it.
fn typical_of(rising: &[f64]) -> Option<f64> {
    rising.get(rising.len() / 4).copied()
}

/// The magnitudes of an element's neighbours in rising order, without zeros, NaNs and infinities.
fn magnitudes_around(array: &Array, offset: usize) -> Vec<f64> {
    let (layout, bytes) = (&array.layout, array.layout.scalar.bytes());
    let mut magnitudes = Vec::new();
    let mut stride = 1;
    for (&at, &extent) in layout.index_of(offset).iter().zip(&layout.shape).rev() {
        for other in (at.saturating_sub(RADIUS)..extent.min(at + RADIUS + 1)).filter(|&other| other != at) {
            let start = (offset - at * stride + other * stride) * bytes;
            magnitudes.push(layout.scalar.decode(&array.bytes[start..start + bytes]).as_f64().abs());
        }
        stride *= extent;
    }
    magnitudes.retain(|magnitude| magnitude.is_finite() && *magnitude > 0.0);
    magnitudes.sort_by(f64::total_cmp);
    magnitudes
}
