//! SEG-Y, revisions 0 to 2, and Seismic Unix files, read as `[traces, samples]`.
//!
//! The headers must account for every byte of the file, and each trace's header is checked as it
//! passes, so traces of differing lengths are never read as a rectangle.

mod fault;
mod fields;
mod file_header;
mod su;
mod trace_header;
mod write;

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::encoding::{ByteOrder, Encoding};

use super::{Format, FormatError, FormatFault, TraceSurvey, with_file};
use crate::base::array::{Layout, Scalar};
pub(crate) use fault::SeismicFault;
use fields::{HeaderFields, TRACE_HEADER_BYTES, extension, trace};
pub(crate) use trace_header::TraceHeader;
pub(crate) use write::write;

const BUFFER_BYTES: usize = 256 << 10;

/// Decides which header fields have a meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Dialect {
    Su,
    Rev0,
    Rev1,
    Rev2,
}

/// Where a file's traces lie, and how they are stored.
struct Traces {
    dialect: Dialect,
    order: ByteOrder,
    scalar: Scalar,
    encoding: Encoding,
    samples: usize,
    /// The sample count in the first trace's header. Cropping tools often leave it stale.
    first_claim: usize,
    additional_headers: usize,
    start: u64,
    /// The size of all traces together.
    bytes: u64,
    survey: TraceSurvey,
}

impl Traces {
    fn locate(file: &File, size: u64, format: Format) -> Result<Self, FormatFault> {
        if format == Format::Su { su::locate(file, size) } else { file_header::locate(file, size) }
    }

    fn header_bytes(&self) -> usize {
        TRACE_HEADER_BYTES * (1 + self.additional_headers)
    }

    fn sample_bytes(&self) -> usize {
        self.samples * self.encoding.stored_bytes(self.scalar.bytes())
    }

    fn trace_bytes(&self) -> u64 {
        (self.header_bytes() + self.sample_bytes()) as u64
    }

    fn count(&self) -> u64 {
        self.bytes / self.trace_bytes()
    }

    /// Room for the headers that are looked at: the standard one, and the first additional one.
    fn header_buffer(&self) -> Vec<u8> {
        vec![0; self.header_bytes().min(2 * TRACE_HEADER_BYTES)]
    }

    fn read_header(&self, file: &File, index: u64) -> Result<Vec<u8>, FormatFault> {
        let mut header = self.header_buffer();
        file.read_exact_at(&mut header, self.start + index * self.trace_bytes())?;
        self.check_header(index, &header)?;
        Ok(header)
    }

    /// Refuses a trace that says it has another length than the rest.
    fn check_header(&self, index: u64, header: &[u8]) -> Result<(), SeismicFault> {
        let (trace, expected) = (index + 1, self.samples);
        let found = usize::from(HeaderFields::of_trace(header, self.order).u16(trace::SAMPLES));
        // Zero means "unset" only where nothing casts doubt on the length: otherwise it may be a sample.
        let unset = found == 0 && self.dialect != Dialect::Su && self.first_claim == expected;
        if found != expected && found != self.first_claim && !unset {
            return Err(SeismicFault::VariableLength { trace, found, expected });
        }
        if let Some(fields) = HeaderFields::of_extension(header, self.order) {
            let found = fields.u32(extension::SAMPLES) as usize;
            if found != 0 && found != expected {
                return Err(SeismicFault::VariableLength { trace, found, expected });
            }
            let (found, expected) = (fields.u16(extension::HEADERS).into(), self.additional_headers);
            if found != 0 && found != expected {
                return Err(SeismicFault::VariableHeaders { trace, found, expected });
            }
        }
        Ok(())
    }

    /// Refuses at once what the size and a few headers show to be wrong.
    fn check(&self, file: &File) -> Result<(), FormatFault> {
        let (count, trace_bytes) = (self.count(), self.trace_bytes());
        let left_over = self.bytes % trace_bytes;
        if left_over == 0 {
            let probes = [0, 1, count.saturating_sub(1)].into_iter().filter(|&index| index < count);
            if probes.into_iter().all(|index| self.read_header(file, index).is_ok()) {
                return Ok(());
            }
        }
        // The first header that disagrees names the cause. Those after it are not headers at all.
        for index in 0..count + u64::from(left_over >= self.header_bytes() as u64) {
            self.read_header(file, index)?;
        }
        Err(SeismicFault::PartialTrace { count, samples: self.samples, trace_bytes, left_over }.into())
    }
}

pub(super) fn open(mut file: File, size: u64, format: Format) -> Result<TraceReader, FormatFault> {
    let traces = Traces::locate(&file, size, format)?;
    file.seek(SeekFrom::Start(traces.start))?;
    Ok(TraceReader {
        input: BufReader::with_capacity(BUFFER_BYTES, file),
        header: traces.header_buffer(),
        traces,
        next: 0,
        left_in_trace: 0,
    })
}

/// The header of every trace. The file is read as SU if `format` says so, and otherwise as SEG-Y.
pub(crate) fn trace_headers(path: &Path, format: Format) -> Result<Vec<TraceHeader>, FormatError> {
    with_file(path, |file, size| {
        let traces = Traces::locate(&file, size, format)?;
        (0..traces.count())
            .map(|index| {
                Ok(TraceHeader::parse(&traces.read_header(&file, index)?, traces.order, traces.dialect))
            })
            .collect()
    })
}

/// Streams the stored samples without the headers between them.
pub(super) struct TraceReader {
    input: BufReader<File>,
    traces: Traces,
    header: Vec<u8>,
    next: u64,
    left_in_trace: usize,
}

impl TraceReader {
    /// The array that the traces make, and how its numbers are stored.
    pub fn format(&self) -> (Layout, Encoding, ByteOrder) {
        let traces = &self.traces;
        (
            Layout { scalar: traces.scalar, shape: vec![traces.count() as usize, traces.samples] },
            traces.encoding,
            traces.order,
        )
    }
    pub fn survey(&self) -> &TraceSurvey {
        &self.traces.survey
    }

    pub fn read_exact(&mut self, mut buffer: &mut [u8]) -> Result<(), FormatFault> {
        while !buffer.is_empty() {
            if self.left_in_trace == 0 {
                self.input.read_exact(&mut self.header)?;
                self.input.seek_relative((self.traces.header_bytes() - self.header.len()) as i64)?;
                self.traces.check_header(self.next, &self.header)?;
                self.next += 1;
                self.left_in_trace = self.traces.sample_bytes();
            }
            let (piece, rest) = buffer.split_at_mut(self.left_in_trace.min(buffer.len()));
            self.input.read_exact(piece)?;
            self.left_in_trace -= piece.len();
            buffer = rest;
        }
        Ok(())
    }
}
