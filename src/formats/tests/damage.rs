//! Damaged files give an array or an error: never a panic, nor an allocation sized by a false header.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use zip::CompressionMethod;

use super::numpy::{npy_file, npz_file};
use super::seismic::{file_header, su_file};
use super::*;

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

/// Sound files, each with the offset at which its meaningful bytes start.
fn specimens() -> Vec<(&'static str, Vec<u8>, usize)> {
    let npy = npy_file(2, "'>f4'", true, "(2, 3)", b"twenty-four bytes of it.");
    vec![
        ("npz", npz_file(CompressionMethod::Stored, &npy), 0),
        ("npz", npz_file(CompressionMethod::Deflated, &npy), 0),
        ("npy", npy, 0),
        ("sgy", file_header(0, false, 3).traces(&[3], &[]).bytes, 3216),
        ("sgy", file_header(2, true, 3).traces(&[3], &[]).bytes, 3216),
        ("su", su_file(false, &[3, 3]).bytes, 0),
    ]
}

/// Any byte, but often one that makes a number huge or selects a variant.
fn telling_byte() -> impl Strategy<Value = u8> {
    prop_oneof![any::<u8>(), Just(0xff), Just(b'9'), 0..3_u8]
}

proptest! {
    #![proptest_config(seeded(6000))]
    #[test]
    fn damage_never_panics_nor_allocates_wildly(
        specimen: Index,
        edits in vec((any::<Index>(), 1..9_usize, telling_byte()), 1..4),
        cut in proptest::option::weighted(0.1, any::<Index>()),
    ) {
        let (extension, sound, start) = specimen.get(&specimens()).clone();
        let mut bytes = sound.clone();
        for (at, length, value) in edits {
            let at = start + at.index(sound.len() - start);
            bytes[at..].iter_mut().take(length).for_each(|byte| *byte = value);
        }
        bytes.truncate(cut.map_or(sound.len(), |cut| cut.index(sound.len())));

        LARGEST_ALLOCATION.set(0);
        let outcome = load_with(extension, &bytes, &OpenOptions::default());
        prop_assert!(LARGEST_ALLOCATION.get() <= 1 << 20, "allocated {} bytes", LARGEST_ALLOCATION.get());
        match (extension, outcome) {
            ("npz", Ok(array)) => prop_assert_eq!(array, load(extension, &sound)),
            ("sgy" | "su", Ok(array)) => {
                let file = file_of(extension, &bytes);
                let headers = segy::trace_headers(file.path(), Format::of(file.path()));
                prop_assert_eq!(headers.unwrap().len(), array.layout.shape[0]);
            }
            _ => {}
        }
    }
}
