//! Measures [`Noise`] from the differences between runs of the reference.

use super::drift::Drift;
use super::limit::Limit;
use super::noise::*;
use crate::base::array::Array;

impl Noise {
    pub fn of_norm(a: &Array, b: &Array) -> Self {
        let mut noise = Self::default();
        noise.include_norm(a, b);
        noise
    }

    /// Takes in the size of the difference between two runs, and not its elements.
    pub fn include_norm(&mut self, a: &Array, b: &Array) {
        self.include_drift(a, b);
    }

    fn include_drift(&mut self, a: &Array, b: &Array) -> Drift {
        let drift = Drift::between(a, b, &Limit::none());
        let unlike = if a.layout.scalar.is_float() { drift.unlike } else { drift.differing };
        self.unlike = self.unlike.max(unlike.count);
        // Noise as large as the signal already means "all noise".
        self.relative_l2 = self.relative_l2.max(drift.error.over(&drift.expected).min(1.0));
        drift
    }

    /// Takes in the difference between two runs of the reference.
    pub fn include(&mut self, a: &Array, b: &Array) {
        let tally = self.include_drift(a, b).tally;
        if !a.layout.scalar.is_float() {
            self.relative_l2 = 0.0;
            return;
        }
        self.differing = self.differing.max(tally.differing());
        self.leaning = self.leaning.max(tally.leaning());
        let mut errors = self.errors();
        let (elements, epsilon) = (a.layout.elements(), a.layout.scalar.epsilon());
        let least = a.layout.scalar.smallest_normal() * epsilon;
        self.stretch = elements.div_ceil(MOST_STRETCHES).max(LEAST_STRETCH);
        let mut places = self.places();
        places.resize(elements.div_ceil(self.stretch), i16::MIN);
        let (mut swells, mut was_above) = (0, None);
        for (at, (a, b)) in a.numbers().zip(b.numbers()).map(|(a, b)| (a.as_f64(), b.as_f64())).enumerate() {
            // Filed under the smaller of the two, and looked up by the larger of a pair: a value that
            // is small because it lies at a zero crossing then finds the noise of its neighbours.
            if (a - b).is_finite() {
                let error = &mut errors[table_index(exponent(a.abs().min(b.abs())))];
                *error = error.max((a - b).abs());
                let place = &mut places[at / self.stretch];
                *place = exponent((a - b).abs().max(a.abs() * epsilon).max(least)).max(*place);
                if a != b && was_above != Some(a > b) {
                    (swells, was_above) = (swells + 1, Some(a > b));
                }
            }
        }
        self.is_smooth |= is_smooth(swells, tally.differing());
        self.by_place = bytemuck::cast_slice(&places).to_vec();
        self.set_errors(errors);
    }
}
