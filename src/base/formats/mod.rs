//! Arrays in files: NumPy, raw, SEG-Y and SU, and pictures of them.
//!
//! Whatever a file stores, it is read as little-endian elements in C order. Its headers are checked
//! against its size before anything is allocated, and streaming takes bounded memory.

mod encoding;
mod error;
mod fortran;
pub(crate) mod npy;
pub(crate) mod npz;
pub(crate) mod picture;
mod raw;
mod reader;
pub(crate) mod segy;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::array::{Array, Scalar};
pub(crate) use error::FormatError;
use error::FormatFault;
pub(crate) use reader::ArrayReader;

/// How an array is stored in a file.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    /// One NumPy array
    Npy,
    /// A NumPy archive of named arrays
    Npz,
    /// SEG-Y, revisions 0 to 2
    Segy,
    /// Seismic Unix traces
    Su,
    /// Bare numbers with no header
    Raw,
}

impl Format {
    /// The format that the extension of `path` stands for.
    pub fn of(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("npy") => Self::Npy,
            Some("npz") => Self::Npz,
            Some("sgy" | "segy") => Self::Segy,
            Some("su") => Self::Su,
            _ => Self::Raw,
        }
    }
}

/// What a file cannot say for itself. Options meant for another format are ignored.
#[derive(Clone, Debug, Default)]
pub(crate) struct OpenOptions {
    /// `None` goes by the extension.
    pub format: Option<Format>,
    /// The array to take from an .npz archive.
    pub member: Option<String>,
    pub raw_scalar: Option<Scalar>,
    /// `None` gives one axis, as long as the file.
    pub raw_shape: Option<Vec<usize>>,
    pub raw_big_endian: bool,
}

/// What a seismic file says about its traces as a whole.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TraceSurvey {
    /// The sample interval in microseconds; `None` where the file leaves it unset.
    pub interval_us: Option<f64>,
    /// Of the coordinates in the trace headers.
    pub unit: LengthUnit,
}

/// A file that does not say that it has feet is taken to have metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LengthUnit {
    Metres,
    Feet,
}

impl LengthUnit {
    pub fn metres(self) -> f64 {
        match self {
            Self::Metres => 1.0,
            Self::Feet => 0.3048,
        }
    }
}

/// Checks the headers of `path` and prepares to stream its elements.
pub(crate) fn open(path: &Path, options: &OpenOptions) -> Result<ArrayReader, FormatError> {
    Opener::default().open(path, options)
}

/// Opens one array after another, and reads an archive's directory once for a run of its members.
#[derive(Default)]
pub(crate) struct Opener {
    last: Option<npz::Archive>,
}

impl Opener {
    pub fn open(&mut self, path: &Path, options: &OpenOptions) -> Result<ArrayReader, FormatError> {
        let contents = match options.format.unwrap_or_else(|| Format::of(path)) {
            Format::Npz => {
                let known = self.last.take().filter(|archive| archive.path() == path);
                let archive = known.map_or_else(|| npz::Archive::open(path), Ok)?;
                return self.last.insert(archive).member(options.member.as_deref());
            }
            Format::Npy => with_file(path, npy::open),
            Format::Raw => with_file(path, |file, size| raw::open(file, size, options)),
            seismic @ (Format::Segy | Format::Su) => {
                with_file(path, |file, size| segy::open(file, size, seismic).map(Into::into))
            }
        };
        Ok(ArrayReader::new(path, contents?))
    }
}

/// The whole array in `path`.
pub(crate) fn read(path: &Path, options: &OpenOptions) -> Result<Array, FormatError> {
    open(path, options)?.into_array()
}

/// Gives `parse` the open file and its size, and names the file in any error.
fn with_file<T>(
    path: &Path,
    parse: impl FnOnce(File, u64) -> Result<T, FormatFault>,
) -> Result<T, FormatError> {
    let attempt = || {
        // Asked before opening, because opening a pipe waits for its writer.
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(FormatFault::NotAFile);
        }
        parse(File::open(path)?, metadata.len())
    };
    attempt().map_err(FormatError::at(path))
}
