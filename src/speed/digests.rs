//! What is kept of a timed run's observations: enough to tell whether another run gave the same bits.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::array::{Array, is_zero};
use crate::device::run::Observation;

/// How many values of an array are sampled for NaNs and infinities.
const SAMPLES: usize = 4096;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Digests {
    /// The CRC-32 of each observation, by its key.
    by_key: BTreeMap<String, u32>,
    /// Likewise for the outputs that the script does not observe. A port may do without some of the reference's.
    unobserved: BTreeMap<String, u32>,
    /// Whether a kernel's output has a finite value other than zero.
    has_signal: bool,
    /// Whether a kernel's output is mostly NaNs or infinities.
    has_blown_up: bool,
}

impl Digests {
    pub fn add(&mut self, observation: &Observation, array: &Array) {
        self.by_key.insert(observation.key(), crc32fast::hash(&array.bytes));
        if !observation.written {
            return;
        }
        let scalar = array.layout.scalar;
        let elements = || array.bytes.chunks_exact(scalar.bytes());
        let value = |bytes: &[u8]| scalar.decode(bytes).as_f64();
        let busy = array.bytes.chunks(4096).filter(|page| !is_zero(page));
        let mut values = busy.flat_map(|page| page.chunks_exact(scalar.bytes())).map(value);
        self.has_signal = self.has_signal || values.any(|x| x.is_finite() && x != 0.0);
        let sample = elements().step_by((elements().len() / SAMPLES) | 1).map(value);
        self.has_blown_up |= sample.len() < 2 * sample.filter(|x| !x.is_finite()).count();
    }

    /// Call for each array that was added, and that the script did not observe.
    pub fn mark_unobserved(&mut self, observation: &Observation) {
        self.unobserved.extend(self.by_key.remove_entry(&observation.key()));
    }

    pub fn has_the_bits_of(&self, other: &Self) -> bool {
        let agrees =
            |(key, digest): (&String, &u32)| other.unobserved.get(key).is_none_or(|theirs| theirs == digest);
        self.by_key == other.by_key && self.unobserved.iter().all(agrees)
    }

    /// Whether it proves anything that a port gives these bits. A wrong one can give zeros and NaNs too.
    /// Only an untimed run of the reference can tell its outputs from its inputs, and so answer this.
    pub fn are_evidence(&self) -> bool {
        self.has_signal && !self.has_blown_up
    }
}
