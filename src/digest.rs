//! SHA-256, in the hexadecimal form that `sha256sum` prints.

use sha2::{Digest, Sha256};

use crate::array::{Array, Scalar};

pub(crate) fn of_bytes(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The hash of an array's bytes, with every NaN made the same: devices do not agree on a NaN's bits.
pub(crate) fn of_values(array: &Array) -> String {
    fn canonical<T: bytemuck::Pod + PartialEq>(bytes: &[u8], nan: T) -> String {
        let mut hasher = Sha256::new();
        for chunk in bytes.chunks(1 << 16) {
            let mut values: Vec<T> = bytemuck::pod_collect_to_vec(chunk);
            #[allow(clippy::eq_op)]
            values.iter_mut().for_each(|value| *value = if *value == *value { *value } else { nan });
            hasher.update(bytemuck::cast_slice(&values));
        }
        hex::encode(hasher.finalize())
    }
    match array.layout.scalar {
        Scalar::F16 => canonical(&array.bytes, half::f16::from_bits(0x7e00)),
        Scalar::F32 => canonical(&array.bytes, f32::from_bits(0x7fc0_0000)),
        Scalar::F64 => canonical(&array.bytes, f64::from_bits(0x7ff8 << 48)),
        _ => of_bytes(&array.bytes),
    }
}
