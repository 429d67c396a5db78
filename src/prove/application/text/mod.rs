//! Compares what two programs print: words exactly, and numbers as numbers.
//!
//! [`lines`] splits a text into words and numbers. A [`Standard`] is the reference's texts, and knows how far each
//! number moves among them. [`compare`] holds a port's text to that.

mod compare;
mod lines;
mod standard;
#[cfg(test)]
mod tests;

use std::fmt::Write;
use std::io::Read;
use std::path::Path;

pub(super) use compare::{Rules, compare, variation};
pub(super) use lines::{Line, Text};
pub(super) use standard::{Signal, Standard};

use crate::base::error::{Error, ErrorKind};

const MOST_BYTES: u64 = 32 << 20;

/// A byte that is not UTF-8 becomes `\xNN`, so that two such bytes stay different.
pub(super) fn read(path: &Path) -> Result<String, Error> {
    let (fault, mut bytes) = (|message: String| Error::new(ErrorKind::Fault, message), Vec::new());
    std::fs::File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| fault(format!("cannot read {}: {error}", path.display())))?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(fault(format!("it is over {} MiB, which is too long for a text", MOST_BYTES >> 20)));
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    Ok(text)
}
