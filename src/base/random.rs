//! Seeded random numbers that have the same bits on every machine and in every release.
//!
//! Only ChaCha's raw words are promised to be stable, so the numbers are derived here.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

pub(crate) struct Random(ChaCha8Rng);

impl Random {
    /// Each `stream` of a seed is a sequence of its own.
    pub fn new(seed: u64, stream: u64) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        key[8..16].copy_from_slice(&stream.to_le_bytes());
        Self(ChaCha8Rng::from_seed(key))
    }

    /// Uniform in `low..high`.
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        let unit = (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64;
        low + (high - low) * unit
    }

    /// Uniform in `low..=high`, which may span at most 2^64 values.
    pub fn integer(&mut self, low: i128, high: i128) -> i128 {
        low + ((u128::from(self.0.next_u64()) * (high - low + 1) as u128) >> 64) as i128
    }

    /// Normal, by Box and Muller's transform.
    pub fn normal(&mut self, mean: f64, deviation: f64) -> f64 {
        let radius = libm::sqrt(-2.0 * libm::log(1.0 - self.uniform(0.0, 1.0)));
        mean + deviation * radius * libm::cos(self.uniform(0.0, std::f64::consts::TAU))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first word of ChaCha8's published key stream for a zero key and nonce: 3e 00 ef 2f 89 5f 40 d6.
    #[test]
    fn the_raw_stream_is_chacha8() {
        assert_eq!(Random::new(0, 0).integer(0, u64::MAX.into()), 0xd640_5f89_2fef_003e);
    }

    /// Goldens hold the hashes of seeded inputs, so these must never change.
    #[test]
    fn derived_numbers_keep_their_bits() {
        let mut random = Random::new(3, 5);
        insta::assert_snapshot!(format!(
            "{:?}",
            (random.uniform(-1.0, 1.0), random.integer(-5, 1000), random.normal(1.0, 2.0))
        ));
    }
}
