//! Memory with inaccessible pages at each end.

use crate::device::backend::BackendError;
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use std::ops::Range;

/// Zeros that cost nothing until they are touched. They end as near the guard as their alignment allows.
pub(super) struct Mapping {
    whole: Range<usize>,
    start: usize,
}

impl Mapping {
    pub fn zeros(bytes: usize) -> Result<Self, BackendError> {
        let failed = |cause| {
            BackendError::Unsupported(format!("the host reference cannot allocate {bytes} bytes: {cause}"))
        };
        let usable = bytes.min(isize::MAX as usize).next_multiple_of(PAGE_BYTES);
        let (length, flags) = (usable + 2 * GUARD_BYTES, MapFlags::PRIVATE | MapFlags::NORESERVE);
        // SAFETY: a new anonymous mapping overlaps nothing.
        let base = unsafe { mm::mmap_anonymous(std::ptr::null_mut(), length, ProtFlags::empty(), flags) }
            .map_err(failed)?;
        let first = base as usize + GUARD_BYTES;
        let mapping = Self {
            whole: base as usize..base as usize + length,
            start: first + usable - bytes.next_multiple_of(ALIGNMENT),
        };
        // SAFETY: these pages lie inside the new mapping.
        unsafe { mm::mprotect(first as *mut _, usable, MprotectFlags::READ | MprotectFlags::WRITE) }
            .map_err(failed)?;
        Ok(mapping)
    }

    pub fn start(&self) -> usize {
        self.start
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `zeros` made, and its owner runs no launch.
        let _ = unsafe { mm::munmap(self.whole.start as *mut _, self.whole.len()) };
    }
}

/// Wide enough that an index which is off by a row or a plane still lands in it, and a whole number of pages.
const GUARD_BYTES: usize = 64 << 20;

const PAGE_BYTES: usize = 64 << 10;

/// What `cudaMalloc` promises.
const ALIGNMENT: usize = 256;
