//! What kernels write, beyond what the workload observes: the buffers that it leaves out, and those that start blank.

use serde::{Deserialize, Serialize};

use super::instruments::Unobserved;
use super::{Buffer, Observation, Run};
use crate::array::{Array, Number, Scalar};
use crate::error::Error;

/// A golden stores an unobserved array of up to this size, and the fingerprint of a larger one.
const MOST_KEPT_BYTES: usize = 1 << 20;
/// Likewise for an intermediate, whose faults mostly show in what is computed from it.
const MOST_KEPT_INTERMEDIATE_BYTES: usize = 4 << 10;

/// The last contents of a buffer, or of one field of it, that the workload did not observe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LastContents {
    pub observation: Observation,
    /// Whether another kernel or the workload took it up. If so it is a means to a result, and not one itself.
    pub is_intermediate: bool,
}

/// How an allocation has been used. It follows the allocation through a swap.
#[derive(Clone, Default)]
pub(super) struct Usage {
    /// The name under which it was allocated.
    pub made_as: String,
    /// Whether a kernel could write it.
    pub is_writable: bool,
    /// Whether it was still blank when a kernel first could.
    pub is_blank_output: bool,
    /// Whether a kernel could write it since it was last observed.
    pub is_unobserved: bool,
    pub first_writer: Option<usize>,
    pub is_intermediate: bool,
}

/// What element `index` of a blank buffer holds in a dirty run, in place of zero. Marks are huge, so that a
/// result which depends on one shows it, and their signs alternate, so that neither `min` nor `max` hides them.
/// Those of floats are exact in bfloat16 too.
pub(crate) fn mark(scalar: Scalar, index: usize) -> Number {
    let is_negative = index % 2 == 1 && (scalar.is_float() || scalar.is_signed_integer());
    let sign: i8 = if is_negative { -1 } else { 1 };
    let float = |exponent: i32| Number::Float(libm::ldexp(1.25 * f64::from(sign), exponent));
    match scalar {
        Scalar::F16 => float(14),
        Scalar::F32 => float(100),
        Scalar::F64 => float(600),
        _ => Number::Integer(i128::from(sign) * (0x3535_3535_3535_3535 >> (64 - 8 * scalar.bytes()))),
    }
}

impl Run {
    /// Whether a buffer of this name is to start with marks.
    pub(crate) fn is_dirtied(&self, name: &str) -> bool {
        self.instruments.dirtied.iter().any(|dirtied| dirtied == name)
    }

    /// Call before each launch that can reach the slot.
    pub(super) fn note_use(&mut self, slot: usize, kernel: usize, writable: &[Buffer]) {
        let (is_blank, is_symbol) = (self.slots[slot].is_blank, self.slots[slot].is_symbol);
        let usage = &mut self.slots[slot].usage;
        // Every kernel can reach a symbol, so that says nothing.
        usage.is_intermediate |= !is_symbol && usage.first_writer.is_some_and(|writer| writer != kernel);
        if writable.iter().any(|buffer| buffer.slot == slot) {
            usage.first_writer.get_or_insert(kernel);
            usage.is_blank_output |= is_blank && !usage.is_writable;
            (usage.is_writable, usage.is_unobserved) = (true, true);
        }
    }

    /// The names under which the buffers were made that kernels could write while they were blank.
    pub(super) fn blank_outputs(&self) -> Vec<String> {
        let blank = self.slots.iter().filter(|slot| slot.usage.is_blank_output);
        blank.map(|slot| slot.usage.made_as.clone()).collect()
    }

    /// Records the last contents of the buffers that the instruments ask for, unless that has been done.
    /// `split` gives the arrays that stand for a buffer, each with its observation.
    pub(crate) fn record_unobserved(
        &mut self,
        split: &dyn Fn(Buffer, Array, Observation) -> Vec<(Observation, Array)>,
    ) -> Result<(), Error> {
        let wanted = std::mem::take(&mut self.instruments.unobserved);
        for slot in 0..self.slots.len() {
            let (buffer, usage) = (Buffer { slot, offset: 0 }, self.slots[slot].usage.clone());
            let is_wanted = match &wanted {
                Unobserved::Ignore => false,
                Unobserved::Written => usage.is_unobserved && !self.holds_links(buffer),
                Unobserved::Named(names) => names.contains(&self.slots[slot].name),
            };
            if !is_wanted {
                continue;
            }
            let (whole, observation) = self.snapshot(buffer)?;
            if matches!(wanted, Unobserved::Written) && !observation.written {
                continue;
            }
            let most_kept =
                if usage.is_intermediate { MOST_KEPT_INTERMEDIATE_BYTES } else { MOST_KEPT_BYTES };
            for (observation, array) in split(buffer, whole, observation) {
                let (at, keep) = (Some("not observed; at the end".into()), array.bytes.len() <= most_kept);
                let observation = self.hand_over(Observation { at, keep, ..observation }, &array)?;
                self.unobserved.push(LastContents { observation, is_intermediate: usage.is_intermediate });
            }
        }
        Ok(())
    }
}
