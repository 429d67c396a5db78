//! Writes SEG-Y in its most widely read form: revision 1, big-endian IEEE floats, EBCDIC text.

use std::io::{self, Write};
use std::iter::repeat;
use std::path::Path;

use super::TraceHeader;
use super::fields::{FILE_HEADER_BYTES, TRACE_HEADER_BYTES, binary, ebcdic, put, trace};
use crate::base::array::{Array, Scalar};
use crate::base::files::{self, FileError};

const CARD_COLUMNS: usize = 80;
/// What is left of a card after its `C 1 `.
const TEXT_COLUMNS: usize = 76;
/// Of forty: the standard asks for the revision and an end mark on the last two.
const FREE_CARDS: usize = 38;
const IEEE_FLOAT: u16 = 5;
const REVISION_1: u16 = 0x0100;
const METRES: u16 = 1;
const SEISMIC_TRACE: u16 = 1;

/// Saves an f32 array of `[traces, samples]` atomically. `interval` is in microseconds for time, and by
/// custom in millimetres for depth. `description` is wrapped into the textual header, as far as it fits.
/// Coordinates are in metres.
pub(crate) fn write(
    path: &Path,
    array: &Array,
    interval: u16,
    description: &str,
    header_of: impl Fn(usize) -> TraceHeader,
) -> Result<(), FileError> {
    files::write_with(path, |out| {
        let samples = match (array.layout.scalar, &array.layout.shape[..]) {
            (Scalar::F32, &[0..=0x7fff_ffff, samples @ 1..=0xffff]) => samples as u16,
            _ => {
                let layout = &array.layout;
                let message =
                    format!("SEG-Y holds f32[traces, samples] with 1 to 65535 samples, not {layout}");
                return Err(io::Error::other(message));
            }
        };
        out.write_all(&file_header(samples, interval, description))?;

        let mut record = Vec::new();
        for (index, values) in array.bytes.chunks(4 * usize::from(samples)).enumerate() {
            record.clear();
            record.resize(TRACE_HEADER_BYTES, 0);
            let number = (index as i32 + 1).to_be_bytes();
            put(&mut record, trace::NUMBER_IN_LINE, &number);
            put(&mut record, trace::NUMBER_IN_FILE, &number);
            put(&mut record, trace::KIND, &SEISMIC_TRACE.to_be_bytes());
            put(&mut record, trace::SAMPLES, &samples.to_be_bytes());
            put(&mut record, trace::INTERVAL, &interval.to_be_bytes());
            header_of(index).store(&mut record)?;
            record
                .extend(values.as_chunks().0.iter().flat_map(|&word| u32::from_le_bytes(word).to_be_bytes()));
            out.write_all(&record)?;
        }
        Ok(())
    })
}

fn file_header(samples: u16, interval: u16, description: &str) -> Vec<u8> {
    let ascii = description.replace(|c: char| !c.is_ascii(), "?");
    let wrapped = ascii.lines().flat_map(|line| {
        (0..line.len().max(1))
            .step_by(TEXT_COLUMNS)
            .map(|start| &line[start..line.len().min(start + TEXT_COLUMNS)])
    });
    let lines = wrapped.chain(repeat("")).take(FREE_CARDS).chain(["SEG Y REV1", "END TEXTUAL HEADER"]);
    let cards =
        lines.zip(1..).map(|(line, number)| format!("{:CARD_COLUMNS$}", format!("C{number:2} {line}")));
    let mut header: Vec<u8> = cards.flat_map(String::into_bytes).map(ebcdic).collect();
    header.resize(FILE_HEADER_BYTES, 0);
    for (position, value) in [
        (binary::INTERVAL, interval),
        (binary::SAMPLES, samples),
        (binary::FORMAT, IEEE_FLOAT),
        (binary::MEASUREMENT_SYSTEM, METRES),
        (binary::REVISION, REVISION_1),
        (binary::FIXED_LENGTH, 1),
    ] {
        put(&mut header, position, &value.to_be_bytes());
    }
    header
}
