//! Damaged files give an array or an error: never a panic, nor an allocation sized by a false header.

use zip::CompressionMethod;

use super::numpy::{npy_file, npz_file};
use super::seismic::{file_header, su_file};
use super::*;
use crate::fuzz::{self, allocating_at_most};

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

#[test]
fn damage_never_panics_nor_allocates_wildly() {
    let specimens = specimens();
    fuzz::run(6000, |dice| {
        let (extension, sound, start) = dice.pick(&specimens);
        let bytes = [&sound[..*start], &dice.damaged_bytes(&sound[*start..])].concat();
        let outcome = allocating_at_most(1 << 20, || load_with(extension, &bytes, &OpenOptions::default()));
        match (*extension, &outcome) {
            ("npz", Ok(array)) => assert_eq!(*array, load(extension, sound)),
            ("sgy" | "su", Ok(array)) => {
                let file = file_of(extension, &bytes);
                let headers = segy::trace_headers(file.path(), Format::of(file.path()));
                assert_eq!(headers.unwrap().len(), array.layout.shape[0]);
            }
            _ => {}
        }
        outcome.is_ok()
    });
}

#[test]
fn extreme_numbers_in_several_seismic_fields_at_once_never_panic() {
    // The position and width of each field that steers the reader, and last the first trace's sample count.
    const FIELDS: [(usize, usize); 12] = [
        (3221, 2),
        (3225, 2),
        (3269, 4),
        (3273, 8),
        (3501, 2),
        (3505, 2),
        (3507, 4),
        (3507, 2),
        (3513, 8),
        (3521, 8),
        (3529, 4),
        (3715, 2),
    ];
    const NUMBERS: [u64; 14] = [0, 1, 2, 3, 7, 63, 240, 0x100, 0x200, 3600, 3852, 6800, 0xffff, u64::MAX];
    fuzz::run(2000, |dice| {
        let mut bytes =
            file_header(*dice.pick(&[0, 1, 2, 2]), dice.below(2) == 0, 3).traces(&[3; 14], &[]).bytes;
        let is_big = bytes[3224] == 0;
        for _ in 0..=dice.below(4) {
            let &(position, width) = dice.pick(&FIELDS);
            let half = 1 << (8 * width - 1);
            let number = if dice.below(6) == 0 { half - dice.below(2) as u64 } else { *dice.pick(&NUMBERS) };
            let field = &mut bytes[position - 1..][..width];
            field.copy_from_slice(&number.to_le_bytes()[..width]);
            if is_big {
                field.reverse();
            }
        }
        let outcome = allocating_at_most(1 << 20, || load_with("sgy", &bytes, &OpenOptions::default()));
        outcome.inspect(|array| assert!(array.bytes.len() <= bytes.len() * 4 / 3)).is_ok()
    });
}

#[test]
fn a_mutated_numpy_header_is_refused_or_accounts_for_every_byte() {
    let data = b"twenty-four bytes of it.";
    let sound = "{'descr': '<f4', 'fortran_order': True, 'shape': (2, 1, 3), }\n";
    fuzz::run(1500, |dice| {
        let header = dice.damaged_text(
            sound,
            &["'|u1'", "'<c8'", "'>f0'", "'<U9'", "'<M8[s]'", "[", "(", "'", "False", ","],
        );
        let bytes =
            [npy::MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), data].concat();
        let outcome = allocating_at_most(1 << 20, || load_with("npy", &bytes, &OpenOptions::default()));
        outcome.inspect(|array| assert_eq!(array.bytes.len(), data.len())).is_ok()
    });
}
