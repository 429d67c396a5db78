//! How far the reference moves from itself when only rounding changes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::precision::Precision;

/// The largest movement that any probe showed in one observation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Noise {
    pub relative_l2: f64,
    /// How many integers changed, or floats became or ceased to be NaN or infinite.
    pub unlike: u64,
    /// For some exponents, the largest error among elements below 2^(exponent + 1) in magnitude.
    /// Exponents at which it does not grow are left out.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub by_exponent: BTreeMap<i16, f64>,
    /// The array in stretches of `stretch` elements: for each, the exponent of its largest error, which counts
    /// as no less than one ULP of its largest value. They are little-endian i16.
    #[serde(default, with = "hex", skip_serializing_if = "Vec::is_empty")]
    pub by_place: Vec<u8>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub stretch: usize,
    /// How many floats changed.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub differing: u64,
    /// How many more of them moved one way than the other.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub leaning: u64,
    /// Whether the noise is a few long swells, as it is in a smooth field of one dimension.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_smooth: bool,
}

fn is_zero<T: Default + PartialEq>(count: &T) -> bool {
    *count == T::default()
}

/// A stretch has at least this many elements, and an array at most so many stretches.
pub(super) const LEAST_STRETCH: usize = 16;
pub(super) const MOST_STRETCHES: usize = 512;

/// A few operations that do not cancel leave no element this many times as noisy as the array is.
const CANCELLING: f64 = 8.0;

/// `swells` are runs of errors of one sign. Independent errors have one for every two elements, and a random
/// walk about the root of its length. Noise of one sign throughout is a bias, and the same in every draw.
pub(super) fn is_smooth(swells: u64, differing: u64) -> bool {
    differing >= 64 && swells > 1 && 4 * swells <= differing && swells <= 4 * differing.isqrt()
}

/// The exponent of a finite number; zero and denormals have the least.
pub(super) fn exponent(value: f64) -> i16 {
    ((value.to_bits() >> 52) & 0x7ff) as i16 - 1023
}

/// Where an exponent lies in a table of all of them.
pub(super) fn table_index(exponent: i16) -> usize {
    (exponent.clamp(-1023, 1024) + 1023) as usize
}

pub(super) const EXPONENTS: usize = 2048;

impl Noise {
    /// The larger of this noise and `share` of another.
    pub fn or(&self, other: &Self, share: f64) -> Self {
        let mut errors = self.errors();
        for (error, theirs) in errors.iter_mut().zip(other.errors()) {
            *error = error.max(share * theirs);
        }
        let mut both = Self { relative_l2: self.relative_l2.max(share * other.relative_l2), ..self.clone() };
        both.set_errors(errors);
        both.is_smooth |= other.is_smooth;
        // Noise that was stored without counts leaves both without them.
        if self.has_counts() && other.has_counts() {
            both.differing = self.differing.max((share * other.differing as f64).ceil() as u64);
            both.leaning = self.leaning.max((share * other.leaning as f64).ceil() as u64);
        } else {
            (both.differing, both.leaning) = (0, 0);
        }
        if self.stretch == other.stretch {
            let pairs = self.places().into_iter().zip(other.places());
            let places: Vec<i16> =
                pairs.map(|(own, theirs)| own.max(theirs.saturating_add(exponent(share)))).collect();
            both.by_place = bytemuck::cast_slice(&places).to_vec();
        }
        both
    }

    /// Forgets what only a test of each element needs.
    pub fn keep_only_norm(&mut self) {
        *self = Self { relative_l2: self.relative_l2, unlike: self.unlike, ..Self::default() };
    }

    fn has_counts(&self) -> bool {
        self.differing > 0 || self.relative_l2 == 0.0
    }

    /// [`Self::differing`] and [`Self::leaning`]. Where a golden has only the norm, they are as many as would
    /// give that norm with a step each, doubled for the small elements that a norm does not show.
    pub(super) fn counts(&self, elements: f64, precision: Precision) -> (f64, f64) {
        if self.has_counts() {
            return (self.differing as f64, self.leaning as f64);
        }
        let differing = elements * (4.0 * (self.relative_l2 / precision.epsilon()).powi(2)).min(1.0);
        (differing, differing)
    }

    /// Whether some small elements move by far more of their own size than the largest do, as sums do that cancel.
    pub(super) fn cancels(&self, precision: Precision) -> bool {
        let in_steps = |(&exponent, &error): (&i16, &f64)| error / precision.step(exponent);
        let usual = (self.relative_l2 / precision.epsilon()).max(1.0);
        self.by_exponent.iter().map(in_steps).any(|steps| steps > CANCELLING * usual)
    }

    pub(super) fn places(&self) -> Vec<i16> {
        bytemuck::pod_collect_to_vec(&self.by_place)
    }

    /// [`Self::by_exponent`] as a table of all exponents.
    pub(super) fn errors(&self) -> Vec<f64> {
        let mut errors = vec![0.0; EXPONENTS];
        self.by_exponent.iter().for_each(|(&exponent, &error)| errors[table_index(exponent)] = error);
        errors
    }

    pub(super) fn set_errors(&mut self, errors: Vec<f64>) {
        let mut so_far = 0.0;
        let grows = |&(_, error): &(i16, f64)| {
            error > so_far && {
                so_far = error;
                true
            }
        };
        self.by_exponent = (-1023..).zip(errors).filter(grows).collect();
    }
}
