//! How many floats lie how many steps from the reference's.

use serde::{Deserialize, Serialize};

use super::{difference, number};
use crate::base::array::Array;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ulps {
    /// How many observations are counted.
    pub observations: usize,
    /// The elements that are 0 steps away, then 1, 2 to 3, 4 to 7, and so on.
    pub counts: Vec<u64>,
    /// Those that differ in being NaN or infinite.
    pub unlike: u64,
}

impl Ulps {
    /// Counts two arrays of floats with one layout.
    pub(super) fn add(&mut self, expected: &Array, actual: &Array) {
        let bytes = expected.layout.scalar.bytes();
        let sign = 1_u64 << (8 * bytes - 1);
        // From sign and magnitude to a line on which neighbours differ by one.
        let rank = |value: &[u8]| {
            let bits = value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            if bits & sign == 0 { bits as i64 } else { -((bits ^ sign) as i64) }
        };
        self.observations += 1;
        let pairs = expected.bytes.chunks_exact(bytes).zip(actual.bytes.chunks_exact(bytes));
        for (offset, (e, a)) in pairs.enumerate() {
            let error =
                if e == a { 0.0 } else { difference(number(expected, offset), number(actual, offset)) };
            if error.is_nan() {
                self.unlike += 1;
                continue;
            }
            let steps = if error == 0.0 { 0 } else { rank(e).abs_diff(rank(a)) };
            let bin = (u64::BITS - steps.leading_zeros()) as usize;
            if bin >= self.counts.len() {
                self.counts.resize(bin + 1, 0);
            }
            self.counts[bin] += 1;
        }
    }
}
