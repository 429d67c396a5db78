//! A band of known bytes after each of a port's buffers, which shows a write past the end.

use crate::backend::{Address, Api, Backend, BackendError, Device};

const BYTES: u64 = 16 << 10;

pub(super) struct Guard {
    start: Address,
    pattern: Vec<u8>,
}

impl Guard {
    /// The size of the band for a buffer of `bytes`, on a device with `room` for both.
    pub fn after(bytes: usize, room: u64, device: &Device) -> usize {
        // A buffer that fits in constant memory must still do so.
        let room = if bytes as u64 <= device.limits.constant_bytes {
            room.min(device.limits.constant_bytes)
        } else {
            room
        };
        if device.api == Api::Opencl { BYTES.min(room - bytes as u64) as usize } else { 0 }
    }

    pub fn set(backend: &mut dyn Backend, start: Address, bytes: usize) -> Result<Self, BackendError> {
        // Each buffer has its own pattern, so that copying one band to another shows. As floats of any
        // width these bytes are ordinary numbers, which arithmetic changes.
        let byte = |at: usize| if at % 2 == 1 { 0x40 } else { (at / 2 * 7 + start.memory.0 * 13 + 1) as u8 };
        let pattern: Vec<u8> = (start.offset_bytes..start.offset_bytes + bytes).map(byte).collect();
        backend.write(start, &pattern)?;
        Ok(Self { start, pattern })
    }

    pub fn first_breach(&self, backend: &mut dyn Backend) -> Result<Option<Address>, BackendError> {
        let mut now = vec![0; self.pattern.len()];
        backend.read(self.start, &mut now)?;
        let changed = now.iter().zip(&self.pattern).position(|(now, before)| now != before);
        Ok(changed.map(|at| Address { offset_bytes: self.start.offset_bytes + at, ..self.start }))
    }
}
