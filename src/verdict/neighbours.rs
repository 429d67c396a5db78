//! A second look at the elements that are beyond the limit for their magnitude.
//!
//! That limit comes from the reference's noise in elements no larger than this one, and there may be
//! hardly any of those. In a wave such as `0.8, 0.4, 0.00002, -0.4, -0.8` the middle value is small by
//! chance. It carries the rounding of 0.4, and is judged as its neighbours are. In `1e-9, 1e-10, 1e-11`
//! it is small by nature, and is only allowed the relative error of its neighbours.

use std::collections::BTreeMap;

use super::limit::Allowed;
use crate::array::{Array, Scalar};

/// Neighbours lie this far to either side, along each axis.
const RADIUS: usize = 8;
/// In f32 ε of its neighbours: the rounding of a sum of thousands of terms. A narrow float shows that
/// rounding only where it cancels, which the probes seldom meet. It is 1/16 of a neighbour's f16 step.
const NARROW_SUM_ROOM: f64 = 512.0;

/// Once this many elements fail the second look too, the rest are spared it.
const MOST_FAILURES: usize = 1000;

/// The wider limits that their neighbours give to elements that are beyond their own, by offset.
pub(super) fn wider_limits(expected: &Array, actual: &Array, allowed: &Allowed) -> BTreeMap<usize, f64> {
    let (mut limits, mut failures) = (BTreeMap::new(), 0);
    for (offset, (wanted, found)) in expected.numbers().zip(actual.numbers()).enumerate() {
        let (wanted, found) = (wanted.as_f64(), found.as_f64());
        let (error, magnitude) = ((wanted - found).abs(), wanted.abs().max(found.abs()));
        if error.is_finite() && error > allowed.for_magnitude(magnitude) {
            let limit = limit_among(&magnitudes_around(expected, offset), magnitude, allowed);
            limits.insert(offset, limit);
            failures += usize::from(error > limit);
        }
        if failures == MOST_FAILURES {
            break;
        }
    }
    limits
}

/// `neighbours` are in rising order.
fn limit_among(neighbours: &[f64], magnitude: f64, allowed: &Allowed) -> f64 {
    let mut limit = allowed.for_magnitude(magnitude);
    // The lower quartile, so that a small element at the edge of a large region is not taken for part of it.
    let Some(&typical) = neighbours.get(neighbours.len() / 4) else { return limit };
    if allowed.precision.is_narrow() {
        return limit + NARROW_SUM_ROOM * Scalar::F32.epsilon() * typical;
    }
    for &larger in neighbours.iter().filter(|&&neighbour| neighbour > magnitude) {
        limit = limit.max(allowed.for_magnitude(larger) * (magnitude / larger));
    }
    if allowed.cancels { limit.max(allowed.for_magnitude(typical)) } else { limit }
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
