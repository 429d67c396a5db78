//! Turns stored numbers into little-endian ones, in place, in loops that the compiler can vectorise.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    /// The first `N` of `bytes`, least significant first.
    pub fn little<const N: usize>(self, bytes: &[u8]) -> [u8; N] {
        std::array::from_fn(|i| if self == Self::Big { bytes[N - 1 - i] } else { bytes[i] })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    /// The element type itself.
    Plain,
    /// IBM System/360 floats, read as f32.
    Ibm,
    /// Three-byte integers, widened to four.
    Int24 { signed: bool },
}

impl Encoding {
    /// The stored size of an element that is `width` bytes once decoded.
    pub fn stored_bytes(self, width: usize) -> usize {
        if matches!(self, Self::Int24 { .. }) { 3 } else { width }
    }

    /// Fills `buffer` with elements of `width` bytes, from their stored forms at its start.
    pub fn decode(self, order: ByteOrder, width: usize, buffer: &mut [u8]) {
        use ByteOrder::{Big, Little};
        match (self, order, width) {
            (Self::Plain, Big, 2) => map(buffer, |word| u16::from_be_bytes(word).to_le_bytes()),
            (Self::Plain, Big, 4) => map(buffer, |word| u32::from_be_bytes(word).to_le_bytes()),
            (Self::Plain, Big, 8) => map(buffer, |word| u64::from_be_bytes(word).to_le_bytes()),
            (Self::Plain, ..) => {}
            (Self::Ibm, Big, _) => map(buffer, |word| from_ibm(u32::from_be_bytes(word)).to_le_bytes()),
            (Self::Ibm, Little, _) => map(buffer, |word| from_ibm(u32::from_le_bytes(word)).to_le_bytes()),
            (Self::Int24 { signed }, ..) => {
                // Backwards, so that no element is overwritten before it is read.
                for i in (0..buffer.len() / 4).rev() {
                    let [low, middle, high] = order.little(&buffer[3 * i..3 * i + 3]);
                    let sign = if signed && high >= 0x80 { 0xff } else { 0 };
                    buffer[4 * i..4 * i + 4].copy_from_slice(&[low, middle, high, sign]);
                }
            }
        }
    }
}

fn map<const N: usize>(buffer: &mut [u8], convert: impl Fn([u8; N]) -> [u8; N]) {
    for word in buffer.as_chunks_mut().0 {
        *word = convert(*word);
    }
}

/// ±fraction × 2⁻²⁴ × 16^(exponent − 64), rounded to nearest.
///
/// Every IBM float is exact in f64, so the one narrowing gets unnormalised numbers, denormals and
/// overflow (to infinity) right with no branch.
fn from_ibm(bits: u32) -> f32 {
    let biased_exponent = u64::from(bits >> 24 & 0x7f) * 4 + (1023 - 4 * 64 - 24);
    let magnitude = f64::from((bits & 0x00ff_ffff) as i32) * f64::from_bits(biased_exponent << 52);
    f32::from_bits((magnitude as f32).to_bits() | bits & 0x8000_0000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ibm_floats_convert_exactly_to_the_ends_of_the_range() {
        let smallest = f32::from_bits(1);
        for (ibm, expected) in [
            (0x4110_0000, 1.0),
            (0xc276_a000, -118.625),
            (0x4600_0001, 1.0), // unnormalised
            (0x7f00_0000, 0.0),
            (0x8000_0000, -0.0),
            (0x60ff_ffff, f32::MAX),
            (0x6110_0000, f32::INFINITY),
            (0xffff_ffff, f32::NEG_INFINITY),
            (0x2140_0000, f32::MIN_POSITIVE),
            (0x1b80_0000, smallest),
            (0x1b40_0001, smallest),
            (0x1b40_0000, 0.0), // a tie goes to even
            (0x1bc0_0000, 2.0 * smallest),
        ] {
            assert_eq!(from_ibm(ibm).to_bits(), expected.to_bits(), "{ibm:#x}");
        }
    }
}
