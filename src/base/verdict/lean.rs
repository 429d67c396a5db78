//! Errors that are each small enough to be rounding, but too one-sided or too many.
//!
//! Rounding to nearest errs up as often as down. A port that truncates 1,000 results has 500 that are one
//! step nearer to zero than the reference's, and none that is further. So the errors are counted by
//! direction: up against down, and away from zero against toward it. The surplus of one direction must be
//! beyond chance, and beyond the surplus that the reference's own noise has.
//!
//! In f32 and f64 a surplus alone is no fault: `x * (1 / 3.f)` is one step above `x / 3` in a third of all
//! elements. There it counts only if most elements are two steps off, or if it has the mark of truncation.

use super::limit::NORM_ROOM;
use super::noise::Noise;
use super::precision::Precision;
use super::{Fingerprint, Verdict};

/// In standard deviations. Chance gives such a surplus once in a million arrays.
const BEYOND_CHANCE: f64 = 5.0;
/// An element that is more steps off counts as this many, so that a zero crossing does not set the mean.
const MOST_STEPS: u64 = 8;
/// The share of narrow floats that f32 rounding may move by a step, although no probe moved any; and a
/// few elements more. Eight ULP of f32 move one f16 in a thousand.
const NARROW_SHARE_OFF: f64 = 0.005;
const NARROW_FEW_OFF: f64 = 4.0;
/// Rounding ties away from zero, and not to even, moves no more than a quarter of the sums of two halves.
const SHARE_OFF_BY_TIES: f64 = 0.3;
/// A ULP is between half of ε and all of it, as a share of the value.
const ULPS_PER_EPSILON: f64 = std::f64::consts::SQRT_2;

/// Errors along one direction. Those against it count as negative.
#[derive(Clone, Copy, Debug, Default)]
struct Surplus {
    elements: i64,
    /// Those that are at least two steps off.
    far_elements: i64,
    steps: i64,
}

impl Surplus {
    fn add(&mut self, steps: i64) {
        self.elements += steps.signum();
        self.far_elements += (steps / 2).signum();
        self.steps += steps;
    }

    fn merge(&mut self, other: Self) {
        self.elements += other.elements;
        self.far_elements += other.far_elements;
        self.steps += other.steps;
    }
}

/// The errors of an array by direction. It leaves out elements that are zero on both sides, or not finite.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    /// For significands below 1.5, and for those from there on.
    elements: [u64; 2],
    differing: [u64; 2],
    upward: Surplus,
    outward: Surplus,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, expected: f64, actual: f64, ulps: u64) {
        if !expected.is_finite() || !actual.is_finite() || (expected == 0.0 && actual == 0.0) {
            return;
        }
        let half = (expected.to_bits() >> 51 & 1) as usize;
        self.elements[half] += 1;
        self.differing[half] += u64::from(ulps > 0);
        let steps = ulps.min(MOST_STEPS) as i64;
        self.upward.add(if actual > expected { steps } else { -steps });
        self.outward.add(if actual.abs() > expected.abs() { steps } else { -steps });
    }

    pub fn merge(&mut self, other: Self) {
        for half in 0..2 {
            self.elements[half] += other.elements[half];
            self.differing[half] += other.differing[half];
        }
        self.upward.merge(other.upward);
        self.outward.merge(other.outward);
    }

    pub fn differing(&self) -> u64 {
        self.differing.iter().sum()
    }

    /// How many more elements err one way than the other.
    pub fn leaning(&self) -> u64 {
        self.direction().1.elements.unsigned_abs()
    }

    fn elements(&self) -> f64 {
        self.elements.iter().sum::<u64>() as f64
    }

    /// The direction with the larger surplus.
    fn direction(&self) -> (Direction, Surplus) {
        if self.outward.elements.abs() >= self.upward.elements.abs() {
            (Direction::of_magnitude(self.outward.elements as f64), self.outward)
        } else if self.upward.elements > 0 {
            (Direction::Up, self.upward)
        } else {
            (Direction::Down, self.upward)
        }
    }

    /// Truncation moves half of the elements by one step, whatever their significand. A rounded factor, such
    /// as 1/7, may move half of them too, but more of those whose significand is large.
    fn is_truncated(&self) -> bool {
        let (elements, differing) = (self.elements(), self.differing() as f64);
        let is_one_way = self.leaning() as f64 >= 0.95 * differing;
        let is_half = (differing - elements / 2.0).abs() <= 0.05 * elements + 1.5 * elements.sqrt();
        let [low, high] = self.elements.map(|count| count as f64);
        let rise = self.differing[1] as f64 / high - self.differing[0] as f64 / low;
        let is_rising = rise > 0.05 && rise > 3.5 * 0.5 * (low.recip() + high.recip()).sqrt();
        is_one_way && is_half && !is_rising
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Direction {
    Up,
    Down,
    AwayFromZero,
    TowardZero,
}

impl Direction {
    fn of_magnitude(change: f64) -> Self {
        if change > 0.0 { Self::AwayFromZero } else { Self::TowardZero }
    }
}

/// How a port rounds otherwise than the reference.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rounding {
    pub verdict: Verdict,
    /// The errors lean this way, by this mean of signed ULPs.
    lean: Option<(Direction, f64)>,
    /// The share of narrow floats that differ, where that is too many.
    pub share_off: Option<f64>,
}

impl Rounding {
    /// None if the errors are as rounding to nearest leaves them, or as the reference's own noise is.
    pub fn of_tally(tally: &Tally, noise: &Noise, precision: Precision) -> Option<Self> {
        let (elements, differing) = (tally.elements(), tally.differing() as f64);
        let (noise_differing, noise_leaning) = noise.counts(elements, precision);
        let (direction, surplus) = tally.direction();
        let (leaning, mean) = (tally.leaning() as f64, surplus.steps as f64 / elements);
        let chance = BEYOND_CHANCE * differing.sqrt();
        let is_one_sided = leaning > chance.max(NORM_ROOM * noise_leaning);
        let lean = Some((direction, mean));

        if precision.is_narrow() {
            let usual = NARROW_SHARE_OFF * elements + NARROW_FEW_OFF;
            let is_too_many = differing > NORM_ROOM * noise_differing + usual;
            let share_off = is_too_many.then_some(differing / elements);
            if is_one_sided && leaning > usual {
                // Ties, and arithmetic in the narrow type, can lean too, but not as far as truncation.
                let is_directed = leaning > SHARE_OFF_BY_TIES * elements;
                let verdict = if is_directed { Verdict::Diverged } else { Verdict::Inconclusive };
                return Some(Self { verdict, lean, share_off });
            }
            return is_too_many.then_some(Self { verdict: Verdict::Inconclusive, lean: None, share_off });
        }

        // Noise that leans itself is one draw of an error that all elements share, and gets more room.
        let room = (NORM_ROOM * noise_leaning / noise_differing.max(1.0)).max(1.0);
        let explained = room * ULPS_PER_EPSILON * noise.relative_l2 / precision.epsilon();
        let is_mostly_far = 2.0 * surplus.far_elements.abs() as f64 > elements;
        let is_scaled = is_mostly_far && leaning > chance && mean.abs() > explained;
        let leans = is_scaled || (is_one_sided && tally.is_truncated());
        leans.then_some(Self { verdict: Verdict::Inconclusive, lean, share_off: None })
    }

    /// As far as a fingerprint shows it. It has the size of the errors, and the part of them that is a factor.
    pub fn of_fingerprints(
        expected: &Fingerprint,
        actual: &Fingerprint,
        noise: &Noise,
        precision: Precision,
    ) -> Option<Self> {
        let in_epsilons = |share: f64| share / precision.epsilon();
        let error = in_epsilons(expected.relative_l2_of(actual));
        let explained = NORM_ROOM * in_epsilons(noise.relative_l2);
        if precision.is_narrow() {
            // With every element one step off, the error is about 0.7 ε. This is one in fifty.
            let share_off = Some((ULPS_PER_EPSILON * error).powi(2).min(1.0));
            let is_too_many = error > explained + 0.1;
            return is_too_many.then_some(Self { verdict: Verdict::Inconclusive, lean: None, share_off });
        }
        let growth = in_epsilons(expected.growth_to(actual));
        let leans = growth.abs() > explained.max(1.0) && growth.abs() > 0.85 * error;
        let lean = Some((Direction::of_magnitude(growth), ULPS_PER_EPSILON * growth));
        leans.then_some(Self { verdict: Verdict::Inconclusive, lean, share_off: None })
    }

    pub fn mean_ulps(&self) -> Option<f64> {
        self.lean.map(|(_, mean)| mean)
    }
}

impl std::fmt::Display for Rounding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some((direction, mean)) = self.lean else {
            let percent = 100.0 * self.share_off.unwrap_or_default();
            return write!(f, "{percent:.1}% of its elements differ, more than rounding in f32 explains");
        };
        let direction = match direction {
            Direction::Up => "upward",
            Direction::Down => "downward",
            Direction::AwayFromZero => "away from zero",
            Direction::TowardZero => "toward zero",
        };
        write!(f, "its errors lean {direction}, by {:.2} ULP on average, and the noise does not", mean.abs())
    }
}
