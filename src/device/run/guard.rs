//! Bands of known bytes before and after each of a port's buffers, which show a write outside it.

use super::Run;
use crate::base::error::{Error, ErrorKind};
use crate::device::backend::{Address, Api, Device, Memory};

/// A band is as long as its buffer, within these bounds.
const LEAST_BYTES: usize = 16 << 10;
const MOST_BYTES: usize = 1 << 20;
/// A buffer starts at a multiple of this, which every device finds aligned.
const ALIGNMENT: usize = 4096;

pub(super) struct Guard {
    start: Address,
    bytes: usize,
}

/// The sizes of the bands before and after a buffer of `bytes`, on a device with `room` for all three.
pub(super) fn bands(bytes: usize, room: u64, device: &Device) -> [usize; 2] {
    if device.api != Api::Opencl {
        return [0, 0];
    }
    // A buffer that fits in constant memory must still do so.
    let constant_bytes = device.limits.constant_bytes;
    let room = if bytes as u64 <= constant_bytes { room.min(constant_bytes) } else { room };
    let spare = (room - bytes as u64) as usize;
    let wanted = bytes.clamp(LEAST_BYTES, MOST_BYTES);
    let before = wanted.min(spare / 2) / ALIGNMENT * ALIGNMENT;
    [before, wanted.min(spare - before)]
}

impl Guard {
    /// Each buffer has its own pattern, so that copying one band to another shows. As floats of any
    /// width these bytes are ordinary numbers, which arithmetic changes.
    fn pattern(&self) -> Vec<u8> {
        let byte =
            |at: usize| if at % 2 == 1 { 0x40 } else { (at / 2 * 7 + self.start.memory.0 * 13 + 1) as u8 };
        (self.start.offset_bytes..self.start.offset_bytes + self.bytes).map(byte).collect()
    }
}

impl Run {
    pub(super) fn guard(&mut self, start: Address, bytes: usize) -> Result<(), Error> {
        let guard = Guard { start, bytes };
        if bytes > 0 {
            self.backend.write(start, &guard.pattern())?;
            self.guards.push(guard);
        }
        Ok(())
    }

    /// Fails if a kernel has written outside the buffer in `memory`, or outside any.
    pub(super) fn check_guards(&mut self, memory: Option<Memory>) -> Result<(), Error> {
        for guard in
            self.guards.iter().filter(|guard| memory.is_none_or(|memory| memory == guard.start.memory))
        {
            let mut now = vec![0; guard.bytes];
            self.backend.read(guard.start, &mut now)?;
            let changed = now.iter().zip(guard.pattern()).position(|(&now, before)| now != before);
            let slot = self.slots.iter().find(|slot| slot.start.memory == guard.start.memory);
            let (Some(at), Some(slot)) = (changed, slot) else { continue };
            let from_start = (guard.start.offset_bytes + at) as i64 - slot.start.offset_bytes as i64;
            let index = from_start.div_euclid(slot.kind.element.bytes() as i64);
            let (name, length) = (&slot.name, slot.kind.layout.bytes() / slot.kind.element.bytes());
            let side = if index < 0 { "before the start" } else { "past the end" };
            let message =
                format!("a kernel wrote {side} of `{name}`: to element {index}, and it has {length}");
            return Err(Error::new(ErrorKind::Fault, message));
        }
        Ok(())
    }
}
