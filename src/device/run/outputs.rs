//! What kernels write, beyond what the workload observes: the buffers that it leaves out, and those that start blank.

use serde::{Deserialize, Serialize};

use super::instruments::Unobserved;
use super::{Buffer, Observation, Run};
use crate::base::array::{Array, Layout, Number, Scalar};
use crate::base::error::Error;

/// A golden stores an unobserved array of up to this size, and the fingerprint of a larger one.
const MOST_KEPT_BYTES: usize = 1 << 20;
/// Likewise for an intermediate, whose faults mostly show in what is computed from it.
const MOST_KEPT_INTERMEDIATE_BYTES: usize = 4 << 10;

/// A buffer, or one field of it, that the workload did not observe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct UnobservedArray {
    pub observation: Observation,
    pub purpose: Purpose,
}

/// What an unobserved array is to its run. All but the last are taken at the run's end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    /// One kernel writes it, and nothing takes it up.
    #[default]
    Output,
    /// It is given values, changed in place, and taken up by another kernel or the workload.
    State,
    /// It only carries values from one kernel to another, or to the workload.
    Scratch,
    /// The buffer as it was when the workload first read it, before anything could steer by it.
    FirstRead,
}

/// How an allocation has been used. It follows the allocation through a swap.
#[derive(Clone, Default)]
pub(super) struct Usage {
    /// The name under which it was allocated.
    pub made_as: String,
    /// Whether a kernel could write it.
    pub is_writable: bool,
    /// How many launches could.
    pub writers: u64,
    /// Whether it was still blank when a kernel first had it.
    pub was_blank: bool,
    /// Whether the workload has written anything but zeros to it.
    pub has_values: bool,
    /// Whether the workload has written it since a kernel first had it, or copied a result into it.
    pub is_rewritten: bool,
    pub is_swapped: bool,
    pub is_read: bool,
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

/// The bytes of an array of marks.
pub(crate) fn marks(layout: &Layout) -> Vec<u8> {
    let mut pair = Vec::new();
    for index in 0..2 {
        layout.scalar.encode(mark(layout.scalar, index), &mut pair).expect("a mark fits its type");
    }
    pair.into_iter().cycle().take(layout.bytes()).collect()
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
        usage.was_blank |= is_blank;
        // Every kernel can reach a symbol, so that says nothing.
        usage.is_intermediate |= !is_symbol && usage.first_writer.is_some_and(|writer| writer != kernel);
        if writable.iter().any(|buffer| buffer.slot == slot) {
            usage.writers += 1;
            usage.first_writer.get_or_insert(kernel);
            (usage.is_writable, usage.is_unobserved) = (true, true);
        }
    }

    /// The buffers that kernels had while they were blank, by the names under which they were made:
    /// those that a kernel could write, and the others.
    pub(super) fn blank_buffers(&self) -> [Vec<String>; 2] {
        [true, false].map(|is_writable| {
            let usages = self.slots.iter().map(|slot| &slot.usage);
            let blank = usages.filter(|usage| usage.was_blank && usage.is_writable == is_writable);
            blank.map(|usage| usage.made_as.clone()).collect()
        })
    }

    /// Call before the workload reads a buffer.
    pub(super) fn note_read(&mut self, slot: usize) -> Result<(), Error> {
        let usage = &mut self.slots[slot].usage;
        let (is_first, is_unobserved) = (!usage.is_read && !self.may_have_steered, usage.is_unobserved);
        (usage.is_read, usage.is_intermediate) = (true, true);
        // To a run, bfloat16s are integers, which it would take for exact.
        let is_plain = self.slots[slot].kind.layout.scalar != Scalar::U16;
        if !(is_first && is_plain && self.is_wanted(slot)) {
            return Ok(());
        }
        let (array, whole) = self.snapshot(Buffer { slot, offset: 0 })?;
        self.slots[slot].usage.is_unobserved = is_unobserved;
        let name = format!("{}.read", whole.name);
        let at = Some("not observed; as the script first reads it".into());
        self.keep_unobserved(Observation { name, at, ..whole }, &array, Purpose::FirstRead)
    }

    fn is_wanted(&self, slot: usize) -> bool {
        match &self.instruments.unobserved {
            Unobserved::Ignore => false,
            Unobserved::Written => {
                let has_own_layout =
                    self.slots[slot].is_symbol && self.holds_links(Buffer { slot, offset: 0 });
                self.slots[slot].usage.is_unobserved && !has_own_layout
            }
            Unobserved::Named(names) => names.contains(&self.slots[slot].name),
        }
    }

    fn keep_unobserved(
        &mut self,
        observation: Observation,
        array: &Array,
        purpose: Purpose,
    ) -> Result<(), Error> {
        if matches!(self.instruments.unobserved, Unobserved::Written) && !observation.written {
            return Ok(());
        }
        let most_kept =
            if purpose == Purpose::Output { MOST_KEPT_BYTES } else { MOST_KEPT_INTERMEDIATE_BYTES };
        let observation =
            self.hand_over(Observation { keep: array.bytes.len() <= most_kept, ..observation }, array)?;
        self.unobserved.push(UnobservedArray { observation, purpose });
        Ok(())
    }

    /// Records the last contents of the buffers that the instruments ask for, unless that has been done.
    /// `split` gives the arrays that stand for a buffer, each with its observation.
    pub(crate) fn record_unobserved(
        &mut self,
        split: &dyn Fn(Buffer, Array, Observation) -> Vec<(Observation, Array)>,
    ) -> Result<(), Error> {
        for slot in 0..self.slots.len() {
            let takes_all = matches!(self.instruments.unobserved, Unobserved::Written);
            if !(self.is_wanted(slot) || takes_all && self.is_written_despite_const(slot)?) {
                continue;
            }
            let (buffer, usage) = (Buffer { slot, offset: 0 }, &self.slots[slot].usage);
            let purpose = if !usage.is_intermediate {
                Purpose::Output
            } else if usage.has_values && !usage.is_swapped {
                Purpose::State
            } else {
                Purpose::Scratch
            };
            let (whole, of_whole) = self.snapshot(buffer)?;
            let at = Some("not observed; at the end".into());
            for (observation, array) in split(buffer, whole, Observation { at, ..of_whole }) {
                self.keep_unobserved(observation, &array, purpose)?;
            }
        }
        self.instruments.unobserved = Unobserved::Ignore;
        Ok(())
    }
}
