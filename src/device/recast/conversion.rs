//! Converts elements between their declared form and the one at another precision.

use crate::base::array::Scalar;
use crate::base::element::{ElementType, Placed};
use crate::device::probe::ProbePrecision;

pub(super) struct Conversion {
    pub declared: Placed,
    pub recast: Placed,
    precision: ProbePrecision,
}

impl Conversion {
    pub fn new(element: &ElementType, precision: ProbePrecision) -> Self {
        Self {
            declared: element.placed(&Scalar::bytes),
            recast: element.placed(&|scalar| precision.bytes(scalar)),
            precision,
        }
    }

    /// The offset of the number that lay at `bytes`.
    pub fn offset(&self, bytes: usize) -> usize {
        let within = self.ranges().find(|[declared, _]| declared.start == bytes % self.declared.bytes);
        bytes / self.declared.bytes * self.recast.bytes + within.map_or(0, |[_, recast]| recast.start)
    }

    /// For each number: its bytes as declared, and as recast.
    fn ranges(&self) -> impl Iterator<Item = [std::ops::Range<usize>; 2]> {
        (self.declared.numbers.iter().zip(&self.recast.numbers)).map(|(&(scalar, from), &(_, to))| {
            [from..from + scalar.bytes(), to..to + self.precision.bytes(scalar)]
        })
    }

    pub fn to_device(&self, declared: &[u8]) -> Vec<u8> {
        let mut recast = vec![0; self.offset(declared.len())];
        for (from, to) in
            declared.chunks_exact(self.declared.bytes).zip(recast.chunks_exact_mut(self.recast.bytes))
        {
            self.ranges().for_each(|[source, target]| convert(&from[source], &mut to[target]));
        }
        recast
    }

    pub fn to_host(&self, recast: &[u8], declared: &mut [u8]) {
        for (from, to) in
            recast.chunks_exact(self.recast.bytes).zip(declared.chunks_exact_mut(self.declared.bytes))
        {
            self.ranges().for_each(|[target, source]| convert(&from[source], &mut to[target]));
        }
    }
}

/// Copies a number. Only floats change their size, which then tells their type.
fn convert(from: &[u8], to: &mut [u8]) {
    if from.len() == to.len() {
        return to.copy_from_slice(from);
    }
    let value = match from.len() {
        4 => bytemuck::pod_read_unaligned::<f32>(from).into(),
        8 => bytemuck::pod_read_unaligned(from),
        _ => from_extended(bytemuck::pod_read_unaligned(from)),
    };
    match to.len() {
        4 => to.copy_from_slice(&(value as f32).to_le_bytes()),
        8 => to.copy_from_slice(&value.to_le_bytes()),
        _ => to.copy_from_slice(&to_extended(value).to_le_bytes()),
    }
}

/// x86's 80-bit format: a sign, 15 bits of exponent, and 64 of significand with the leading one.
const EXTENDED_BIAS: i32 = 16383;
const NOT_FINITE: i32 = 0x7fff;

fn to_extended(value: f64) -> u128 {
    let (fraction, exponent) = libm::frexp(value.abs());
    let (exponent, significand) = match value {
        0.0 => (0, 0),
        _ if value.is_finite() => (exponent - 1 + EXTENDED_BIAS, libm::ldexp(fraction, 64) as u64),
        _ => (NOT_FINITE, if value.is_nan() { 3 << 62 } else { 1 << 63 }),
    };
    u128::from(value.is_sign_negative()) << 79 | (exponent as u128) << 64 | u128::from(significand)
}

fn from_extended(bits: u128) -> f64 {
    let (exponent, significand) = ((bits >> 64) as i32 & NOT_FINITE, bits as u64);
    let magnitude = match exponent {
        NOT_FINITE if significand << 1 == 0 => f64::INFINITY,
        NOT_FINITE => f64::NAN,
        _ => libm::ldexp(significand as f64, exponent - EXTENDED_BIAS - 63),
    };
    if bits >> 79 & 1 == 1 { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_f64_survives_the_extended_format() {
        assert_eq!(to_extended(-1.5), 0xbfff_c000_0000_0000_0000);
        for value in [0.0, -0.0, 0.1, -f64::MAX, 5e-324, f64::INFINITY, f64::NEG_INFINITY] {
            assert_eq!(from_extended(to_extended(value)).to_bits(), value.to_bits());
        }
        assert!(from_extended(to_extended(f64::NAN)).is_nan());
    }

    #[test]
    fn a_widened_struct_is_laid_out_again() {
        let field = |name: &str| (name.into(), ElementType::named(name).unwrap(), 1);
        let shape =
            ElementType::Struct(crate::base::element::Struct::new("S", ["i32", "f32", "f32x2"].map(field)));
        let conversion = Conversion::new(&shape, ProbePrecision::Double);
        let declared = [7, 1.5f32.to_bits(), 2.5f32.to_bits(), 3.5f32.to_bits()];
        let recast = conversion.to_device(bytemuck::cast_slice(&declared));
        assert_eq!(
            recast,
            bytemuck::cast_slice::<u64, u8>(&[7, 1.5f64.to_bits(), 2.5f64.to_bits(), 3.5f64.to_bits()])
        );
        let mut back = [0u32; 4];
        conversion.to_host(&recast, bytemuck::cast_slice_mut(&mut back));
        assert_eq!(back, declared);
    }
}
