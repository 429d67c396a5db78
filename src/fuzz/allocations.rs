//! The tests' allocator, which notes the largest block that each thread asks for.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local!(static LARGEST_ALLOCATION: Cell<usize> = const { Cell::new(0) });

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn watch(size: usize) {
    LARGEST_ALLOCATION.set(LARGEST_ALLOCATION.get().max(size));
}

// SAFETY: every call goes unchanged to the system allocator, and `watch` does not allocate.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        watch(layout.size());
        // SAFETY: the caller's guarantees are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        watch(layout.size());
        // SAFETY: the caller's guarantees are passed on.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        watch(size);
        // SAFETY: the caller's guarantees are passed on.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's guarantees are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// What `work` gives, which may allocate no block of more than `bytes` on this thread.
#[track_caller]
pub(crate) fn allocating_at_most<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    LARGEST_ALLOCATION.set(0);
    let outcome = work();
    assert!(LARGEST_ALLOCATION.get() <= bytes, "allocated {} bytes", LARGEST_ALLOCATION.get());
    outcome
}
