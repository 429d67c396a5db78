//! How far the reference moves from itself when only rounding changes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::drift::Drift;
use super::limit::ElementLimit;
use crate::array::Array;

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
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// A stretch has at least this many elements, and an array at most so many stretches.
const LEAST_STRETCH: usize = 16;
const MOST_STRETCHES: usize = 512;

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
    pub fn of_norm(a: &Array, b: &Array) -> Self {
        let mut noise = Self::default();
        noise.include_norm(a, b);
        noise
    }

    /// Takes in the size of the difference between two runs, and not its elements.
    pub fn include_norm(&mut self, a: &Array, b: &Array) {
        let mut drift = Drift::default();
        drift.feed(a.layout.scalar, &a.bytes, &b.bytes, &ElementLimit::Any);
        let unlike = if a.layout.scalar.is_float() { drift.unlike } else { drift.differing };
        self.unlike = self.unlike.max(unlike.count);
        // Noise as large as the signal already means "all noise".
        self.relative_l2 = self.relative_l2.max(drift.error.over(&drift.expected).min(1.0));
    }

    /// Takes in the difference between two runs of the reference.
    pub fn include(&mut self, a: &Array, b: &Array) {
        self.include_norm(a, b);
        if !a.layout.scalar.is_float() {
            self.relative_l2 = 0.0;
            return;
        }
        let mut errors = self.errors();
        let (elements, epsilon) = (a.layout.elements(), a.layout.scalar.epsilon());
        let least = a.layout.scalar.smallest_normal() * epsilon;
        self.stretch = elements.div_ceil(MOST_STRETCHES).max(LEAST_STRETCH);
        let mut places = self.places();
        places.resize(elements.div_ceil(self.stretch), i16::MIN);
        for (at, (a, b)) in a.numbers().zip(b.numbers()).map(|(a, b)| (a.as_f64(), b.as_f64())).enumerate() {
            // Filed under the smaller of the two, and looked up by the larger of a pair: a value that
            // is small because it lies at a zero crossing then finds the noise of its neighbours.
            if (a - b).is_finite() {
                let error = &mut errors[table_index(exponent(a.abs().min(b.abs())))];
                *error = error.max((a - b).abs());
                let place = &mut places[at / self.stretch];
                *place = exponent((a - b).abs().max(a.abs() * epsilon).max(least)).max(*place);
            }
        }
        self.by_place = bytemuck::cast_slice(&places).to_vec();
        self.set_errors(errors);
    }

    /// The larger of this noise and `share` of another.
    pub fn or(&self, other: &Self, share: f64) -> Self {
        let mut errors = self.errors();
        for (error, theirs) in errors.iter_mut().zip(other.errors()) {
            *error = error.max(share * theirs);
        }
        let mut both = Self { relative_l2: self.relative_l2.max(share * other.relative_l2), ..self.clone() };
        both.set_errors(errors);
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

    pub(super) fn places(&self) -> Vec<i16> {
        bytemuck::pod_collect_to_vec(&self.by_place)
    }

    /// [`Self::by_exponent`] as a table of all exponents.
    fn errors(&self) -> Vec<f64> {
        let mut errors = vec![0.0; EXPONENTS];
        self.by_exponent.iter().for_each(|(&exponent, &error)| errors[table_index(exponent)] = error);
        errors
    }

    fn set_errors(&mut self, errors: Vec<f64>) {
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
