//! A launch as a tracer sees it, and the little that a tracer may do to a run.

use serde::{Deserialize, Serialize};

use super::{Arg, Buffer, BufferType, Geometry, Run};
use crate::base::array::Array;
use crate::base::error::Error;
use crate::device::backend::{Api, Sighting};

/// Which launch of a run something happened in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moment {
    /// Counted from 1, over all kernels.
    pub launch: u64,
    pub kernel: String,
    /// The workload's time step, or else how many launches of this kernel came before.
    pub step: u64,
    /// The part of the workload, if it names one: "shot 2, backward".
    pub stage: Option<String>,
    pub block: [u32; 3],
}

impl std::fmt::Display for Moment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let stage = self.stage.as_ref().map(|stage| format!("{stage}, ")).unwrap_or_default();
        write!(f, "launch {}: kernel `{}`, {stage}step {}", self.launch, self.kernel, self.step)
    }
}

pub(crate) struct Step<'a> {
    pub moment: Moment,
    pub geometry: Geometry,
    pub arguments: &'a [Arg],
    /// The buffers and symbols that the kernel can reach, each once and whole.
    pub reached: Vec<Buffer>,
    /// Those of them that it has other than through a pointer to `const`.
    pub writable: Vec<Buffer>,
}

/// An error from a tracer ends the run.
pub(crate) trait Tracer {
    fn before(&mut self, _run: &mut Run, _step: &Step<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// Whether the launch that [`Self::before`] was told of is left out. [`Self::after`] then does not follow.
    fn skips(&self) -> bool {
        false
    }

    fn after(&mut self, _run: &mut Run, _step: &Step<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// The workload has read these bytes.
    fn read(&mut self, _bytes: &[u8]) -> Result<(), Error> {
        Ok(())
    }
}

/// Where a workload says that it is.
#[derive(Default)]
pub(super) struct Clock {
    pub launches: u64,
    by_kernel: Vec<u64>,
    stage: Option<String>,
    step: Option<u64>,
}

impl Clock {
    /// Counts a launch, and gives its step.
    pub fn tick(&mut self, kernel: usize) -> u64 {
        self.by_kernel.resize(self.by_kernel.len().max(kernel + 1), 0);
        self.launches += 1;
        self.by_kernel[kernel] += 1;
        self.step.unwrap_or(self.by_kernel[kernel] - 1)
    }

    pub fn moment(&self, kernel: &str, step: u64, block: [u32; 3]) -> Moment {
        Moment { launch: self.launches, kernel: kernel.to_owned(), step, stage: self.stage.clone(), block }
    }
}

impl Run {
    pub(crate) fn set_stage(&mut self, stage: String) {
        (self.clock.stage, self.clock.step) = (Some(stage), None);
    }

    pub(crate) fn set_step(&mut self, step: usize) {
        self.clock.step = Some(step as u64);
    }

    pub(crate) fn named(&self, name: &str) -> Option<Buffer> {
        self.slots.iter().position(|slot| slot.name == name).map(|slot| Buffer { slot, offset: 0 })
    }

    /// A buffer's name and type, and whether it is a symbol.
    pub(crate) fn describe(&self, buffer: Buffer) -> (&str, &BufferType, bool) {
        let slot = &self.slots[buffer.slot];
        (&slot.name, &slot.kind, slot.is_symbol)
    }

    /// Whether it holds pointers or textures, whose bytes are not the same in any two runs.
    pub(crate) fn holds_links(&self, buffer: Buffer) -> bool {
        self.held_links.iter().any(|held| held.slot == buffer.slot)
    }

    /// Whether the workload has given it no values, and no launch before `step` could write it.
    pub(crate) fn is_untouched(&self, buffer: Buffer, step: &Step<'_>) -> bool {
        let slot = &self.slots[buffer.slot];
        slot.is_blank
            && !slot.usage.has_values
            && slot.usage.writers == u64::from(step.writable.contains(&buffer))
    }

    /// What the emulator has sighted in the launches so far, with the names that their buffers have now.
    pub(crate) fn take_sightings(&mut self) -> Result<Vec<Sighting>, Error> {
        if self.device().api != Api::Host {
            return Ok(Vec::new());
        }
        self.drain()?;
        let mut sightings = self.backend.take_sightings();
        for sighting in &mut sightings {
            if let Sighting::Race { race, address: Some(address) } = sighting
                && let Some(slot) = self.slots.iter().find(|slot| slot.start.memory == address.memory)
            {
                let layout = &slot.kind.layout;
                race.buffer.clone_from(&slot.name);
                race.index =
                    layout.index_of((address.offset_bytes - slot.start.offset_bytes) / layout.scalar.bytes());
                // The last axis counts a struct's bytes.
                race.index.pop_if(|_| slot.kind.holds_structs());
            }
        }
        Ok(sightings)
    }

    /// Tries the guards of one buffer now, and not only at the end of the run.
    pub(crate) fn check_now(&mut self, buffer: Buffer) -> Result<(), Error> {
        self.drain()?;
        let start = self.slots[buffer.slot].start;
        self.check_guards(Some(start.memory))?;
        self.check_input(start)
    }

    /// Reads a whole buffer into `array`, whose memory is used again. The workload does not notice.
    pub(crate) fn peek(&mut self, buffer: Buffer, array: &mut Array) -> Result<(), Error> {
        self.drain()?;
        let slot = &self.slots[buffer.slot];
        array.layout.clone_from(&slot.kind.layout);
        array.bytes.resize(array.layout.bytes(), 0);
        Ok(self.backend.read(slot.start, &mut array.bytes)?)
    }

    /// Replaces a whole buffer's bytes.
    pub(crate) fn poke(&mut self, buffer: Buffer, bytes: &[u8]) -> Result<(), Error> {
        let start = self.slots[buffer.slot].address(buffer, bytes.len())?;
        Ok(self.backend.write(start, bytes)?)
    }
}
