//! How much difference is allowed: from the measured noise, or as the user says.
//!
//! The noise is how far the reference moves from itself. If that is 1e-7 in relative L2, a port may be [`NORM_ROOM`]
//! times as far away. Each element has a limit too, from the noise of elements no larger than it, so that a fault among
//! values near 1e-9 does not hide behind the rounding of those near 1.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::noise::{EXPONENTS, Noise, exponent, table_index};
use super::precision::Precision;
use crate::base::array::Scalar;

/// A port's rounding is another draw from the same distribution as the noise, so it gets some room.
/// A largest error scatters more than a norm does, and gets more.
pub(super) const NORM_ROOM: f64 = 4.0;
const ELEMENT_ROOM: f64 = 8.0;
/// A few dozen neighbours are a small sample, and often alike. They serve to keep noise elsewhere from excusing a fault.
const PLACE_ROOM: f64 = 256.0;

/// Where the measured limit on the norm is wider than this, a wrong port could hide inside it.
const USELESS_LIMIT: f64 = 1e-2;

/// An error above this share of the array's peak is not passed, even where the reference jumps as much.
const USELESS_ELEMENT_LIMIT: f64 = 2e-3;

/// A limit that the user sets. An element passes if it meets any of `absolute`, `relative` and `ulps`
/// that is given. `l2`, if given, must hold as well.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema, clap::Args,
)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tolerance {
    /// Allow an element to differ by this much.
    #[arg(long, value_name = "ERROR", help_heading = "Limits")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub absolute: Option<f64>,
    /// Allow an element to differ by this share of its expected magnitude.
    #[arg(long, value_name = "SHARE", help_heading = "Limits")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relative: Option<f64>,
    /// Allow an element to differ by this many units in the last place.
    #[arg(long, value_name = "COUNT", help_heading = "Limits")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ulps: Option<u64>,
    /// Allow the whole array this relative L2 error.
    #[arg(long, value_name = "SHARE", help_heading = "Limits")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l2: Option<f64>,
    /// Sort both arrays along their first axis before comparing them.
    #[arg(skip)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unordered: bool,
}

impl Tolerance {
    pub fn is_given(&self) -> bool {
        *self != Self::default()
    }

    pub fn validate(&self) -> Result<(), String> {
        match [self.absolute, self.relative, self.l2]
            .into_iter()
            .flatten()
            .find(|l| !l.is_finite() || *l < 0.0)
        {
            Some(limit) => Err(format!("a limit must be a finite number that is not negative, not {limit}")),
            None => Ok(()),
        }
    }

    fn judges_elements(&self) -> bool {
        self.absolute.is_some() || self.relative.is_some() || self.ulps.is_some()
    }
}

impl std::fmt::Display for Tolerance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let share = |name: &str, limit: Option<f64>| limit.map(|limit| format!("{name} {limit:e}"));
        let ulps = self.ulps.map(|ulps| format!("{ulps} ULP"));
        let parts = [
            share("absolute", self.absolute),
            share("relative", self.relative),
            ulps,
            share("relative L2", self.l2),
            self.unordered.then(|| "in any order".into()),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum ElementLimit {
    Any,
    Exact,
    Measured(Allowed),
    User(Tolerance),
}

/// An error must be usual both for its element's magnitude and for its place in the array.
#[derive(Clone, Debug)]
pub(crate) struct Allowed {
    pub(super) precision: Precision,
    /// Whether the noise shows small values that come of larger ones cancelling.
    pub(super) cancels: bool,
    by_exponent: Vec<f64>,
    /// By offset, for the few elements that are judged by their neighbours' magnitude in place of their own.
    pub(super) by_neighbours: BTreeMap<usize, f64>,
    /// For each stretch of elements. A golden may have none.
    by_place: Vec<f64>,
    stretch: usize,
    /// What a device may lose that turns denormal numbers into zero.
    underflow: f64,
}

impl Allowed {
    fn new(precision: Precision, noise: &Noise, underflow: f64) -> Self {
        let (element_ulps, _) = least_ulps(precision);
        let mut for_noise: f64 = 0.0;
        let by_exponent = (-1023..).take(EXPONENTS).map(|exponent: i16| {
            let step = precision.step(exponent);
            if let Some(&error) = noise.by_exponent.get(&exponent) {
                // The least nudge can tip a narrow float over to the next. That is no sample of a wider spread.
                let is_tipped = precision.is_narrow() && error <= step;
                for_noise = for_noise.max(if is_tipped { error } else { ELEMENT_ROOM * error });
            }
            for_noise + element_ulps * step + underflow
        });
        // The noise of a place is no less than one ULP of the array's type, which is finer than that of bf16.
        let place_room = libm::ldexp(PLACE_ROOM, precision.unused_bits() as i32);
        let places = noise.places();
        let by_place = (0..places.len()).map(|at| {
            let nearby = places[at.saturating_sub(1)..].iter().take(if at == 0 { 2 } else { 3 }).max();
            nearby.map_or(f64::INFINITY, |&exponent| libm::ldexp(place_room, exponent.into()) + underflow)
        });
        Self {
            precision,
            cancels: noise.cancels(precision),
            by_exponent: by_exponent.collect(),
            by_neighbours: BTreeMap::new(),
            by_place: by_place.collect(),
            stretch: noise.stretch.max(1),
            underflow,
        }
    }

    #[inline]
    pub(super) fn for_magnitude(&self, magnitude: f64) -> f64 {
        self.by_exponent[table_index(exponent(magnitude))]
    }

    #[inline]
    fn at(&self, offset: usize, expected: f64, actual: f64) -> f64 {
        let by_magnitude = match self.by_neighbours.get(&offset) {
            Some(&limit) => limit,
            None => self.for_magnitude(expected.abs().max(actual.abs())),
        };
        self.by_place.get(offset / self.stretch).map_or(by_magnitude, |by_place| by_place.min(by_magnitude))
    }
}

impl ElementLimit {
    #[inline]
    pub(super) fn allows(&self, offset: usize, expected: f64, actual: f64, error: f64, ulps: u64) -> bool {
        match self {
            Self::Any => true,
            Self::Exact => error == 0.0,
            Self::Measured(allowed) => error <= allowed.at(offset, expected, actual),
            Self::User(tolerance) => {
                let allowed =
                    tolerance.absolute.unwrap_or(0.0).max(tolerance.relative.unwrap_or(0.0) * expected.abs());
                // Integers past 2^53 can differ by more than their f64s do.
                let close = approx::abs_diff_eq!(expected, actual, epsilon = allowed) && error <= allowed;
                close || tolerance.ulps.is_some_and(|most| ulps <= most)
            }
        }
    }

    /// The share of its limit that an error takes up, where the limit is one number.
    #[inline]
    pub(super) fn share(&self, offset: usize, expected: f64, actual: f64, error: f64) -> f64 {
        match self {
            Self::Measured(allowed) => error / allowed.at(offset, expected, actual),
            Self::User(Tolerance { absolute, relative, ulps: None, .. }) => {
                error / absolute.unwrap_or(0.0).max(relative.unwrap_or(0.0) * expected.abs())
            }
            _ => 0.0,
        }
    }

    /// The limit for one pair of values, in words.
    pub(super) fn describe(&self, offset: usize, expected: f64, actual: f64) -> String {
        match self {
            Self::Any | Self::Exact => "it must be exact".into(),
            Self::Measured(allowed) => {
                format!("the limit there is {:.1e}", allowed.at(offset, expected, actual))
            }
            Self::User(tolerance) => format!("the limit is {}", Tolerance { l2: None, ..*tolerance }),
        }
    }
}

/// The ULPs that an element and the norm may be off where no probe moved anything: CUDA's and OpenCL's maths
/// libraries may each be a few ULP off. Narrow floats are computed wider and rounded once, so they get one step.
fn least_ulps(precision: Precision) -> (f64, f64) {
    if precision.is_narrow() { (1.0, 1.0) } else { (8.0, 4.0) }
}

fn norm_limit(precision: Precision, noise: &Noise) -> f64 {
    let (_, norm_ulps) = least_ulps(precision);
    // The norm of a few swells scatters as a single error does.
    let room = if noise.is_smooth { ELEMENT_ROOM } else { NORM_ROOM };
    room * noise.relative_l2 + norm_ulps * precision.epsilon()
}

/// Where a limit came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LimitSource {
    /// No bit may change.
    Bits,
    /// Integers.
    Exact,
    Measured,
    User,
    /// The stated default, for files with no noise measurement.
    Default,
}

#[derive(Clone, Debug)]
pub(crate) struct Limit {
    pub source: LimitSource,
    pub element: ElementLimit,
    pub relative_l2: Option<f64>,
    /// The largest error allowed, as a share of the reference's largest magnitude.
    pub share_of_peak: Option<f64>,
    pub noise: Option<Noise>,
    pub is_unordered: bool,
    /// Whether ULPs are steps of bf16.
    pub is_bfloat: bool,
    /// Whether errors must also be as few and as even-handed as the noise.
    pub tests_lean: bool,
}

impl Limit {
    fn new(source: LimitSource, element: ElementLimit, relative_l2: Option<f64>) -> Self {
        Self {
            source,
            element,
            relative_l2,
            share_of_peak: None,
            noise: None,
            is_unordered: false,
            is_bfloat: false,
            tests_lean: false,
        }
    }

    /// Allows everything, to measure noise.
    pub(super) fn none() -> Self {
        Self::new(LimitSource::Measured, ElementLimit::Any, None)
    }

    pub fn bits() -> Self {
        Self::new(LimitSource::Bits, ElementLimit::Exact, None)
    }

    /// One that only frees the order leaves the limit of a reference with no noise.
    pub fn user(tolerance: Tolerance, scalar: Scalar) -> Self {
        let element = match (tolerance.judges_elements(), tolerance.l2) {
            (true, _) => ElementLimit::User(tolerance),
            (false, Some(_)) => ElementLimit::Any,
            (false, None) => Self::measured(scalar, &Noise::default()).element,
        };
        Self { is_unordered: tolerance.unordered, ..Self::new(LimitSource::User, element, tolerance.l2) }
    }

    /// The same limit for an array of bf16 that was widened to f32. ULPs then count steps of bf16: in a
    /// measured limit, in a user's `ulps`, and in the finding. Call it before [`Self::times`].
    pub fn in_bfloat_steps(self) -> Self {
        let mut limit = Self { is_bfloat: true, ..self };
        if let ElementLimit::Measured(allowed) = &mut limit.element {
            let noise = limit.noise.clone().unwrap_or_default();
            *allowed = Allowed::new(Precision::Bfloat, &noise, allowed.underflow);
            if limit.source == LimitSource::Measured {
                limit.relative_l2 = Some(norm_limit(Precision::Bfloat, &noise));
            }
        }
        limit
    }

    /// A wider limit on the size of the errors alone, whichever way they lean.
    pub fn times(&self, factor: f64) -> Self {
        let relative_l2 = self.relative_l2.map(|limit| factor * limit);
        let mut wider = Self { relative_l2, tests_lean: false, ..self.clone() };
        if let ElementLimit::Measured(allowed) = &mut wider.element {
            allowed.by_exponent.iter_mut().chain(&mut allowed.by_place).for_each(|error| *error *= factor);
        }
        wider
    }

    /// The limit when nothing is known about the noise.
    pub fn default_for(scalar: Scalar) -> Self {
        let share = match scalar {
            Scalar::F16 => 2e-3,
            Scalar::F32 => 1e-5,
            Scalar::F64 => 1e-12,
            _ => return Self::new(LimitSource::Exact, ElementLimit::Exact, None),
        };
        Self { share_of_peak: Some(share), ..Self::new(LimitSource::Default, ElementLimit::Any, Some(share)) }
    }

    pub fn measured(scalar: Scalar, noise: &Noise) -> Self {
        Self::with_underflow(scalar, noise, 0.0)
    }

    /// For a device that turns denormal numbers into zero.
    pub fn measured_with_flushing(scalar: Scalar, noise: &Noise) -> Self {
        let underflow = if scalar == Scalar::F32 { scalar.smallest_normal() / scalar.epsilon() } else { 0.0 };
        Self::with_underflow(scalar, noise, underflow)
    }

    fn with_underflow(scalar: Scalar, noise: &Noise, underflow: f64) -> Self {
        if !scalar.is_float() {
            return Self { noise: Some(noise.clone()), ..Self::default_for(scalar) };
        }
        let precision = Precision::Of(scalar);

        let element = ElementLimit::Measured(Allowed::new(precision, noise, underflow));
        let limit = Self::new(LimitSource::Measured, element, Some(norm_limit(precision, noise)));
        Self { noise: Some(noise.clone()), tests_lean: true, ..limit }
    }

    /// For two results that were computed in f64 and then rounded to f32, which can leave them one ULP apart.
    pub fn once_widened(noise: &Noise) -> Self {
        let relative_l2 = NORM_ROOM * noise.relative_l2 + 1.25 * Scalar::F32.epsilon();
        Self::new(LimitSource::Measured, ElementLimit::Any, Some(relative_l2))
    }

    pub(super) fn precision(&self, scalar: Scalar) -> Precision {
        if self.is_bfloat { Precision::Bfloat } else { Precision::Of(scalar) }
    }

    /// Whether a wrong port could hide inside the measured limit on the norm.
    pub(super) fn is_all_noise(&self, scalar: Scalar) -> bool {
        let useless = USELESS_LIMIT.max(4.0 * self.precision(scalar).epsilon());
        self.source == LimitSource::Measured && self.relative_l2 > Some(useless)
    }

    /// Whether an error of this share of the array's peak is too large for any measured noise to excuse.
    pub(super) fn is_beyond_excuse(&self, scalar: Scalar, share_of_peak: f64) -> bool {
        let useless = USELESS_ELEMENT_LIMIT.max(4.0 * self.precision(scalar).epsilon());
        self.source == LimitSource::Measured && share_of_peak > useless
    }

    /// Whether the reference's own integers, NaNs and infinities move about as much as this.
    pub(super) fn reference_moves_as_much(&self, count: u64) -> bool {
        self.noise.as_ref().is_some_and(|noise| count as f64 <= NORM_ROOM * noise.unlike as f64)
    }
}
