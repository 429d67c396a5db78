//! Device memory: zeroed pages between guard pages, and the record of who has touched them.

use std::ops::Range;
use std::sync::OnceLock;

use super::races::Shadow;
use crate::device::backend::BackendError;

/// Wide enough that an index which is off by a row or a plane still lands in it, and a whole number of pages.
const GUARD_BYTES: usize = 64 << 20;
const PAGE_BYTES: usize = 64 << 10;
/// What `cudaMalloc` promises.
const ALIGNMENT: usize = 256;

/// Zeros that cost nothing until they are touched. They end as near the guard as their alignment allows.
pub(super) struct Mapping {
    whole: Range<usize>,
    start: usize,
}

impl Mapping {
    pub fn zeros(bytes: usize) -> Result<Self, BackendError> {
        let failed = || {
            let cause = std::io::Error::last_os_error();
            BackendError::Unsupported(format!("the host reference cannot allocate {bytes} bytes: {cause}"))
        };
        let usable = bytes.min(isize::MAX as usize).next_multiple_of(PAGE_BYTES);
        let (length, flags) =
            (usable + 2 * GUARD_BYTES, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
        // SAFETY: a new anonymous mapping overlaps nothing.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), length, libc::PROT_NONE, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return Err(failed());
        }
        let first = base as usize + GUARD_BYTES;
        let mapping = Self {
            whole: base as usize..base as usize + length,
            start: first + usable - bytes.next_multiple_of(ALIGNMENT),
        };
        // SAFETY: these pages lie inside the new mapping.
        let status = unsafe { libc::mprotect(first as *mut _, usable, libc::PROT_READ | libc::PROT_WRITE) };
        if status == 0 { Ok(mapping) } else { Err(failed()) }
    }

    pub fn start(&self) -> usize {
        self.start
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `zeros` made, and its owner runs no launch.
        unsafe { libc::munmap(self.whole.start as *mut _, self.whole.len()) };
    }
}

/// One buffer or program variable.
pub(super) struct Region {
    pub span: Range<usize>,
    shadow: OnceLock<Option<Shadow>>,
}

impl Region {
    pub fn new(span: Range<usize>) -> Self {
        Self { span, shadow: OnceLock::new() }
    }

    /// `None` if there is no memory for it.
    pub fn shadow(&self) -> Option<&Shadow> {
        self.shadow.get_or_init(|| Shadow::new(self.span.len() + self.span.start % 4)).as_ref()
    }
}
