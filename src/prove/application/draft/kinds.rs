//! What kind of output a file is, as far as its name and its bytes leave no doubt.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crate::base::array::Scalar;
use crate::base::formats::{self, Format, OpenOptions, npz};

/// How much is read from each of a few places. A wavefield may be zero for long stretches.
const SAMPLE_BYTES: u64 = 1 << 16;
const SAMPLES: u64 = 16;
/// Fewer values other than zero could look like floats by chance.
const LEAST_VALUES: usize = 32;
/// One random word in three is a larger f32, and hardly any result is.
const LARGEST_PLAUSIBLE: f64 = 1e15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Text,
    /// In a format that tells its own type and shape.
    SelfDescribing,
    /// Raw, with its type as its extension.
    Named(Scalar),
    Guessed(Scalar),
    Unknown,
}

impl Kind {
    /// `None` for a file that is empty or cannot be read.
    pub fn of(path: &Path) -> Option<Self> {
        let size = path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() > 0)?.len();
        let is_readable = match Format::of(path) {
            Format::Raw => false,
            Format::Npz => npz::members(path).is_ok(),
            _ => formats::open(path, &OpenOptions::default()).is_ok(),
        };
        if is_readable {
            return Some(Self::SelfDescribing);
        }
        let named = path.extension().and_then(|extension| extension.to_str()?.parse::<Scalar>().ok());
        if let Some(scalar) = named.filter(|scalar| size.is_multiple_of(scalar.bytes() as u64)) {
            return Some(Self::Named(scalar));
        }
        let (mut file, mut sample) = (File::open(path).ok()?, Vec::new());
        let stride = (size / SAMPLES).next_multiple_of(8).max(SAMPLE_BYTES);
        for start in (0..size).step_by(stride as usize) {
            file.seek(SeekFrom::Start(start)).ok()?;
            (&file).take(SAMPLE_BYTES).read_to_end(&mut sample).ok()?;
        }
        Some(Self::of_bytes(&sample, size))
    }

    fn of_bytes(sample: &[u8], size: u64) -> Self {
        let count = |is: fn(u8) -> bool| sample.iter().filter(|&&byte| is(byte)).count();
        let is_binary = |byte: u8| byte.is_ascii_control() && !b"\t\n\r\x08\x0c\x1b".contains(&byte);
        if count(is_binary) == 0 && 4 * count(|byte| !byte.is_ascii()) < sample.len() {
            Self::Text
        } else if size.is_multiple_of(4) && is_f32(sample) {
            Self::Guessed(Scalar::F32)
        } else if size.is_multiple_of(8) && is_f64(sample) {
            Self::Guessed(Scalar::F64)
        } else {
            Self::Unknown
        }
    }
}

/// Small integers read as denormal floats, and anything else has values that are far too large.
fn are_plausible(values: impl Iterator<Item = f64>) -> bool {
    let magnitudes: Vec<f64> = values.map(f64::abs).filter(|&value| value != 0.0).collect();
    let usual = magnitudes.iter().filter(|&&value| value > 1e-30).count();
    magnitudes.iter().all(|&value| value < LARGEST_PLAUSIBLE)
        && usual >= LEAST_VALUES
        && 4 * usual > magnitudes.len()
}

/// The low halves of round f64s are zeros or powers of two, so the words at even places must have digits of their own.
fn is_f32(sample: &[u8]) -> bool {
    let words: Vec<u32> = sample.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
    let with_digits =
        |first: usize| words.iter().skip(first).step_by(2).filter(|&&word| word << 9 != 0).count();
    are_plausible(words.iter().map(|&word| f32::from_bits(word).into()))
        && 2 * with_digits(0) > with_digits(1)
}

/// Two f32s also read as a plausible f64, so the words at even places must be too wild for f32s, or have no digits.
fn is_f64(sample: &[u8]) -> bool {
    let values = || sample.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes));
    let lows: Vec<u32> = values().filter(|&value| value != 0.0).map(|value| value.to_bits() as u32).collect();
    let wild = lows.iter().filter(|&&low| f64::from(f32::from_bits(low)).abs() > LARGEST_PLAUSIBLE).count();
    are_plausible(values()) && (10 * wild > lows.len() || lows.iter().all(|&low| low << 9 == 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind<T: bytemuck::Pod>(value: impl Fn(usize) -> T) -> Kind {
        let values: Vec<T> = (0..1000).map(value).collect();
        let bytes: &[u8] = bytemuck::cast_slice(&values);
        Kind::of_bytes(bytes, bytes.len() as u64)
    }

    #[test]
    fn only_floats_are_guessed() {
        let wave = |i: usize| (i as f64 * 0.37).sin();
        assert_eq!(kind(|i| wave(i) as f32), Kind::Guessed(Scalar::F32));
        assert_eq!(kind(wave), Kind::Guessed(Scalar::F64));
        assert_eq!(kind(|i| f64::from(wave(i) as f32)), Kind::Guessed(Scalar::F64));
        assert_eq!(kind(|i| i as f64), Kind::Guessed(Scalar::F64));
        assert_eq!(kind(|i| i as i32), Kind::Unknown);
        assert_eq!(kind(|i| (i as u32).wrapping_mul(2_654_435_761)), Kind::Unknown);
        assert_eq!(kind(|i| (wave(i) as f32).to_bits().swap_bytes()), Kind::Unknown);
        assert_eq!(kind(|i| if i == 4 { f32::NAN } else { wave(i) as f32 }), Kind::Unknown);
        assert_eq!(kind(|_| 0f32), Kind::Unknown);
    }
}
