//! The numbers of an array as they are compared, and the difference between two of them.

use crate::base::array::{Number, Scalar};
use half::f16;
use std::borrow::Cow;

/// One element that differs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Difference {
    pub offset: usize,
    pub expected: Number,
    pub actual: Number,
    /// Infinite if only one of the two is finite.
    pub error: f64,
    /// Steps between the two, in the limit's precision.
    pub ulps: u64,
}

impl Difference {
    /// Of two finite numbers of a float type.
    pub(super) fn of_floats(scalar: Scalar, offset: usize, expected: f64, actual: f64) -> Self {
        let ulps = match scalar {
            Scalar::F16 => f16::from_f64(expected).ulps(f16::from_f64(actual)),
            Scalar::F32 => (expected as f32).ulps(actual as f32),
            _ => expected.ulps(actual),
        };
        let error = expected.distance(actual);
        Self { offset, expected: Number::Float(expected), actual: Number::Float(actual), error, ulps }
    }
}

/// Copied only if the bytes are not aligned.
pub(super) fn samples<T: Sample>(bytes: &[u8]) -> Cow<'_, [T]> {
    bytemuck::try_cast_slice(bytes).map_or_else(|_| bytemuck::pod_collect_to_vec(bytes).into(), Cow::from)
}

pub(super) trait Sample: crate::base::array::Element {
    fn wide(self) -> f64;
    fn ulps(self, other: Self) -> u64;
    fn distance(self, other: Self) -> f64;
    fn same_bits(self, other: Self) -> bool;
    fn is_finite(self) -> bool;
    fn is_nan(self) -> bool;

    fn number(self) -> Number {
        Self::SCALAR.decode(bytemuck::bytes_of(&self))
    }
}
