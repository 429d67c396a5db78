//! .npy and .npz.

use std::io::{Cursor, Write};

use proptest::collection::vec;
use proptest::prelude::*;
use zip::CompressionMethod;

use super::*;
use crate::base::array::Layout;

pub fn npy_file(version: u8, descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let fortran = if fortran { "True" } else { "False" };
    let text = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    let length = (text.len() as u32).to_le_bytes();
    [b"\x93NUMPY", &[version, 0][..], &length[..if version == 1 { 2 } else { 4 }], text.as_bytes(), data]
        .concat()
}

pub fn npz_file(method: CompressionMethod, member: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_method(method).large_file(true);
    zip.start_file("a.npy", options).unwrap();
    zip.write_all(member).unwrap();
    zip.finish().unwrap().into_inner()
}

fn archive_of(arrays: &[(&str, &Array)]) -> Vec<u8> {
    let mut writer = npz::Writer::new(Cursor::new(Vec::new()));
    for (name, array) in arrays {
        writer.add(name, array).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

proptest! {
    #![proptest_config(seeded(100))]
    #[test]
    fn what_is_written_is_read_back(
        scalar in proptest::sample::select(&Scalar::ALL[..]),
        shape in vec(0..5_usize, 0..4),
        noise in vec(any::<u8>(), 512),
    ) {
        let layout = Layout { scalar, shape };
        let array = Array::new(layout.clone(), noise[..layout.bytes()].to_vec());
        let mut bytes = Vec::new();
        npy::write_to(&mut bytes, &array).unwrap();
        prop_assert_eq!((bytes.len() - layout.bytes()) % 64, 0);
        prop_assert_eq!(&load("npy", &bytes), &array);
        prop_assert_eq!(&load("npz", &archive_of(&[("a", &array)])), &array);
    }
}

#[test]
fn big_endian_fortran_files_come_out_in_c_order_in_every_version_and_archive() {
    let stored = [1_i16, 4, 2, 5, 3, 6].map(i16::to_be_bytes).concat();
    let expected = Array::from_slice(&[2, 1, 3], &[1_i16, 2, 3, 4, 5, 6]);
    for version in 1..=3 {
        let bytes = npy_file(version, "'>i2'", true, "(2, 1, 3)", &stored);
        assert_eq!(load("npy", &bytes), expected);
        assert_eq!(load("npz", &npz_file(CompressionMethod::Stored, &bytes)), expected);
        assert_eq!(load("npz", &npz_file(CompressionMethod::Deflated, &bytes)), expected);
    }
}

#[test]
fn stored_order_is_the_transposed_array() {
    let file = file_of("npy", &npy_file(1, "'|b1'", true, "(2, 3)", &[1, 1, 0, 1, 0, 0]));
    let reader = open(file.path(), &OpenOptions::default()).unwrap();
    assert!(reader.stored_in_fortran_order());
    assert_eq!(
        reader.into_stored_order().into_array().unwrap(),
        Array::from_slice(&[3, 2], &[1_u8, 1, 0, 1, 0, 0])
    );
}

#[test]
fn complex_pairs_stay_together() {
    let stored = [1_f32, -1., 3., -3., 2., -2., 4., -4.].map(f32::to_be_bytes).concat();
    let file = file_of("npy", &npy_file(1, "'>c8'", true, "(2, 2)", &stored));
    let reader = open(file.path(), &OpenOptions::default()).unwrap();
    assert!(!reader.stored_in_fortran_order());
    let expected = Array::from_slice(&[2, 2, 2], &[1_f32, -1., 2., -2., 3., -3., 4., -4.]);
    assert_eq!(reader.into_stored_order().into_array().unwrap(), expected);
}

#[test]
fn unreadable_types_and_shapes_are_refused_by_cause() {
    let nested = ["(", ")"].map(|bracket| bracket.repeat(5000)).concat();
    for (descr, shape, cause) in [
        ("[('x', '<f4')]", "(2,)", "structured"),
        ("'|O'", "(1,)", "Python objects"),
        ("'<U2'", "(1,)", "strings"),
        ("'<M8[ns]'", "(1,)", "dates"),
        ("'<f16'", "(1,)", "long doubles"),
        ("'<c32'", "(1,)", "long doubles"),
        ("'<f4'", "(1,)", "takes 4 bytes, but it holds 8"),
        ("'<f4'", "(1000000000000,)", "takes 4000000000000 bytes, but it holds 8"),
        ("'<f4'", "(0, 4294967296, 4294967296)", "more elements than"),
        ("'<f4'", "(-2,)", "not the length of an axis"),
        ("'<f4'", &nested, "not a flat dictionary"),
    ] {
        assert_refused("npy", &npy_file(1, descr, false, shape, &[0; 8]), cause);
    }
    assert_refused(
        "npy",
        b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
        "takes 4294967307 bytes, but the file has 12",
    );
    assert_refused("npy", b"", "does not start like");
}

#[test]
fn members_are_chosen_by_name_and_archives_are_reproducible() {
    let (u, v) = (Array::from_slice(&[1], &[1_f32]), Array::from_slice(&[], &[2_i64]));
    let bytes = archive_of(&[("u", &u), ("shot 1/v.npy", &v)]);
    assert_eq!(bytes[10..14], [0, 0, 0x21, 0], "the time stamp is the start of 1980");
    assert_eq!(npz::members(file_of("npz", &bytes).path()).unwrap(), ["u", "shot 1/v.npy"]);
    let member = |name: &str| OpenOptions { member: Some(name.to_owned()), ..Default::default() };
    assert_eq!(load_with("npz", &bytes, &member("shot 1/v.npy")).unwrap(), v);
    assert_refused("npz", &bytes, "name one of them: u, shot 1/v.npy");
    assert_refused_with("npz", &bytes, &member("w"), "no array `w`; it holds: u, shot");
    assert_refused("npz", &archive_of(&[]), "holds no arrays");
}

#[test]
fn a_changed_byte_in_a_member_fails_its_checksum() {
    for fortran in [false, true] {
        let mut bytes =
            npz_file(CompressionMethod::Stored, &npy_file(1, "'|u1'", fortran, "(2, 2)", b"wxyz"));
        let at = bytes.windows(4).position(|window| window == b"wxyz").unwrap();
        bytes[at] ^= 1;
        assert_refused("npz", &bytes, "a.npy is damaged: it does not match its checksum");
    }
}
