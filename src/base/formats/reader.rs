//! The one stream that every format is read through.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::encoding::{ByteOrder, Encoding};
use super::fortran::FortranReader;
use super::segy::TraceReader;
use super::{FormatError, FormatFault, TraceSurvey};
use crate::base::array::{Array, Layout};

/// How much of a whole array is read at a time: little enough to be decoded while in cache.
const STEP_BYTES: usize = 1 << 20;

/// Where the stored elements come from.
pub(super) enum ByteSource {
    Stream(Box<dyn Read + Send>),
    Fortran(FortranReader),
    Traces(TraceReader),
}

/// What a format finds in a file. The source has been checked to hold exactly `layout`.
pub(super) struct FileContents {
    pub layout: Layout,
    pub encoding: Encoding,
    pub order: ByteOrder,
    pub source: ByteSource,
}

/// Streams the elements of an array, little-endian and in C order.
pub(crate) struct ArrayReader {
    path: PathBuf,
    contents: FileContents,
    elements_left: usize,
}

impl ArrayReader {
    pub(super) fn new(path: &Path, contents: FileContents) -> Self {
        Self { path: path.to_owned(), elements_left: contents.layout.elements(), contents }
    }

    pub fn layout(&self) -> &Layout {
        &self.contents.layout
    }

    /// `Some` for SEG-Y and SU.
    pub fn survey(&self) -> Option<&TraceSurvey> {
        match &self.contents.source {
            ByteSource::Traces(traces) => Some(traces.survey()),
            _ => None,
        }
    }

    /// Whether the file stores the first axis of [`Self::layout`] fastest and the last slowest, so
    /// that C order costs a transposition. Never true of complex numbers, whose pairs stay together.
    pub fn stored_in_fortran_order(&self) -> bool {
        matches!(&self.contents.source,
            ByteSource::Fortran(fortran) if fortran.item_bytes() == self.layout().scalar.bytes())
    }

    /// If [`Self::stored_in_fortran_order`], a reader of the transposed array, which streams at full
    /// speed: its shape, and so every index, is reversed. Otherwise this reader. Call it before `fill`.
    pub fn into_stored_order(mut self) -> Self {
        self.assert_unread();
        let transposes = self.stored_in_fortran_order();
        self.contents.source = match self.contents.source {
            ByteSource::Fortran(fortran) if transposes => {
                self.contents.layout.shape.reverse();
                ByteSource::Stream(fortran.into_stored())
            }
            other => other,
        };
        self
    }

    /// Reads as many whole elements as fit in `buffer` or are left, and gives their size in bytes:
    /// 0 at the end. Damage can show as late as the last element, so trust nothing before then.
    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<usize, FormatError> {
        if self.elements_left == 0 {
            return Ok(0);
        }
        let FileContents { layout, encoding, order, source } = &mut self.contents;
        let width = layout.scalar.bytes();
        let count = self.elements_left.min(buffer.len() / width);
        assert!(count > 0, "a buffer with no room for one element would pass for the end of the file");
        let stored = &mut buffer[..count * encoding.stored_bytes(width)];
        match source {
            ByteSource::Stream(stream) => stream.read_exact(stored).map_err(FormatFault::from),
            ByteSource::Fortran(fortran) => fortran.read_exact(stored),
            ByteSource::Traces(traces) => traces.read_exact(stored),
        }
        .map_err(FormatError::at(&self.path))?;
        encoding.decode(*order, width, &mut buffer[..count * width]);
        self.elements_left -= count;
        Ok(count * width)
    }

    /// The whole array. Call it instead of `fill`.
    pub fn into_array(mut self) -> Result<Array, FormatError> {
        self.assert_unread();
        let layout = self.layout().clone();
        let size = layout.bytes();
        let mut bytes = Vec::new();
        if bytes.try_reserve_exact(size).is_err() {
            return Err(FormatError::at(&self.path)(FormatFault::OutOfMemory { layout }));
        }
        for start in (0..size).step_by(STEP_BYTES) {
            bytes.resize(size.min(start + STEP_BYTES), 0);
            self.fill(&mut bytes[start..])?;
        }
        Ok(Array::new(layout, bytes))
    }

    fn assert_unread(&self) {
        assert_eq!(self.elements_left, self.layout().elements(), "part of the array was already read");
    }
}

/// Refuses data that is not exactly as long as `layout`.
pub(super) fn check_size(layout: &Layout, found: u64) -> Result<(), FormatFault> {
    let expected = layout.checked_bytes().ok_or(FormatFault::ShapeOverflows)? as u64;
    if expected != found {
        return Err(FormatFault::WrongSize { layout: layout.clone(), expected, found });
    }
    Ok(())
}

impl From<TraceReader> for FileContents {
    fn from(traces: TraceReader) -> Self {
        let (layout, encoding, order) = traces.format();
        Self { layout, encoding, order, source: ByteSource::Traces(traces) }
    }
}
