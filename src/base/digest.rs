//! SHA-256, in the hexadecimal form that `sha256sum` prints.

use std::io::{self, Read};

use sha2::{Digest, Sha256};

use crate::base::array::{Array, Scalar};

pub(crate) fn of_bytes(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(crate) fn of_file(path: &std::path::Path) -> Result<String, super::files::FileError> {
    std::fs::File::open(path).and_then(of_reader).map_err(super::files::FileError::reading(path))
}

pub(crate) fn of_reader(mut reader: impl Read) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    while let count @ 1.. = reader.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    Ok(hex::encode(hasher.finalize()))
}

/// The hash of an array's bytes, with every NaN made the same.
pub(crate) fn of_values(array: &Array) -> String {
    let mut hasher = Sha256::new();
    for chunk in array.bytes.chunks(1 << 16) {
        let mut chunk = chunk.to_vec();
        unify_nans(array.layout.scalar, &mut chunk);
        hasher.update(chunk);
    }
    hex::encode(hasher.finalize())
}

/// Makes every NaN the positive quiet one: devices do not agree on a NaN's bits.
pub(crate) fn unify_nans(scalar: Scalar, bytes: &mut [u8]) {
    fn replace<const N: usize>(bytes: &mut [u8], is_nan: impl Fn([u8; N]) -> bool, nan: [u8; N]) {
        let (values, _) = bytes.as_chunks_mut::<N>();
        // Looking is much quicker than writing, and most arrays have none.
        if values.iter().fold(false, |any, &value| any | is_nan(value)) {
            values.iter_mut().filter(|value| is_nan(**value)).for_each(|value| *value = nan);
        }
    }
    match scalar {
        Scalar::F16 => {
            replace(bytes, |value| half::f16::from_le_bytes(value).is_nan(), 0x7e00u16.to_le_bytes())
        }
        Scalar::F32 => {
            replace(bytes, |value| f32::from_le_bytes(value).is_nan(), 0x7fc0_0000u32.to_le_bytes())
        }
        Scalar::F64 => {
            replace(bytes, |value| f64::from_le_bytes(value).is_nan(), (0x7ff8u64 << 48).to_le_bytes())
        }
        _ => {}
    }
}
