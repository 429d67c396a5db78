//! The spacing of the numbers that an array can hold.

use crate::base::array::Scalar;

/// What one ULP is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Precision {
    /// A step of the array's own type.
    Of(Scalar),
    /// A step of bf16, in an array that holds them widened to f32.
    Bfloat,
}

impl Precision {
    /// The type of the array.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Of(scalar) => scalar,
            Self::Bfloat => Scalar::F32,
        }
    }

    /// How many low bits of each element are always zero.
    pub fn unused_bits(self) -> u32 {
        if self == Self::Bfloat { 16 } else { 0 }
    }

    pub fn epsilon(self) -> f64 {
        self.scalar().epsilon() * f64::from(1 << self.unused_bits())
    }

    /// One ULP of the numbers from 2^exponent up.
    pub fn step(self, exponent: i16) -> f64 {
        libm::ldexp(1.0, exponent.min(1023).into()).max(self.scalar().smallest_normal()) * self.epsilon()
    }

    /// Narrow floats are computed in f32 as a rule, and rounded once.
    pub fn is_narrow(self) -> bool {
        matches!(self, Self::Of(Scalar::F16) | Self::Bfloat)
    }
}
