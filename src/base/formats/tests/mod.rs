//! Tests through real files. They lay their files out from the formats' documents, not with our writers.

mod damage;
mod numpy;
mod seismic;

use proptest::test_runner::{Config, RngSeed};

use super::*;

pub(super) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn file_of(extension: &str, bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::Builder::new().suffix(&format!(".{extension}")).tempfile().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

/// Reads the file whole, and again through an awkward buffer, which must give the same.
fn load_with(extension: &str, bytes: &[u8], options: &OpenOptions) -> Result<Array, FormatError> {
    let file = file_of(extension, bytes);
    let array = read(file.path(), options)?;
    let mut reader = open(file.path(), options)?;
    let (mut buffer, width) = ([0; 29], array.layout.scalar.bytes());
    for expected in array.bytes.chunks(buffer.len() / width * width) {
        let count = reader.fill(&mut buffer)?;
        assert_eq!(&buffer[..count], expected);
    }
    assert_eq!(reader.fill(&mut buffer)?, 0);
    Ok(array)
}

fn load(extension: &str, bytes: &[u8]) -> Array {
    load_with(extension, bytes, &OpenOptions::default()).unwrap()
}

#[track_caller]
fn assert_refused_with(extension: &str, bytes: &[u8], options: &OpenOptions, cause: &str) {
    let message = load_with(extension, bytes, options).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[track_caller]
fn assert_refused(extension: &str, bytes: &[u8], cause: &str) {
    assert_refused_with(extension, bytes, &OpenOptions::default(), cause);
}

#[test]
fn the_extension_picks_the_format_in_any_case() {
    let formats = ["a.NPY", "a.npz", "a.Sgy", "a.segy", "a.su", "a.npy.bin", "su"]
        .map(|name| Format::of(name.as_ref()));
    use Format::*;
    assert_eq!(formats, [Npy, Npz, Segy, Segy, Su, Raw, Raw]);
}

#[test]
fn a_folder_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    assert!(matches!(read(folder.path(), &OpenOptions::default()).unwrap_err().fault, FormatFault::NotAFile));
}

#[test]
fn raw_files_must_fit_their_type_and_shape() {
    let mut options =
        OpenOptions { raw_scalar: Some(Scalar::U16), raw_big_endian: true, ..Default::default() };
    assert_eq!(
        load_with("bin", &[1, 2, 3, 4], &options).unwrap(),
        Array::from_slice(&[2], &[0x102_u16, 0x304])
    );
    assert_refused("bin", &[0; 4], "give the type");
    assert_refused_with("bin", &[0; 5], &options, "5 bytes are not a whole number of u16");
    assert_refused_with("bin", b"\x93NUMPY\x01\x00", &options, "like a NumPy file");
    assert_refused_with("bin", b"PK\x03\x04", &options, "like a zip archive");
    options.raw_shape = Some(vec![2, 3]);
    assert_refused_with("bin", &[0; 14], &options, "u16[2, 3] takes 12 bytes, but it holds 14");
    options.raw_shape = Some(vec![1 << 63, 2]);
    assert_refused_with("bin", &[], &options, "more elements than can be addressed");
}
