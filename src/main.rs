//! The `portproof` command.

use std::alloc::{GlobalAlloc, Layout, System};

const LARGE_BYTES: usize = 8 << 20;
const LARGE_PAGE: usize = 2 << 20;

/// Asks for large pages under large arrays, whose page faults would else take most of a run.
struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

fn advised(start: *mut u8, bytes: usize) -> *mut u8 {
    if bytes >= LARGE_BYTES && !start.is_null() {
        let skipped = start.align_offset(LARGE_PAGE);
        // SAFETY: the range lies inside the allocation, and advice changes no contents.
        unsafe { libc::madvise(start.wrapping_add(skipped).cast(), bytes - skipped, libc::MADV_HUGEPAGE) };
    }
    start
}

// SAFETY: all memory comes from the system's allocator, and goes back to it.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { System.realloc(start, layout, bytes) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}

fn main() -> std::process::ExitCode {
    portproof::run_command_line()
}
