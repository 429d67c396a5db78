//! Where header fields lie. Positions count from 1, as in the tables of the SEG-Y standard.

use crate::base::formats::encoding::ByteOrder;

pub const TEXT_BYTES: usize = 3200;
/// The textual and binary headers together.
pub const FILE_HEADER_BYTES: usize = 3600;
pub const TRACE_HEADER_BYTES: usize = 240;

/// The binary file header, counted from the start of the file.
pub mod binary {
    pub const INTERVAL: usize = 3217;
    pub const SAMPLES: usize = 3221;
    pub const FORMAT: usize = 3225;
    pub const MEASUREMENT_SYSTEM: usize = 3255;
    pub const EXTENDED_SAMPLES: usize = 3269;
    pub const EXTENDED_INTERVAL: usize = 3273;
    pub const BYTE_ORDER: usize = 3297;
    pub const REVISION: usize = 3501;
    pub const FIXED_LENGTH: usize = 3503;
    pub const TEXT_HEADERS: usize = 3505;
    pub const ADDITIONAL_HEADERS: usize = 3507;
    pub const TRACES: usize = 3513;
    pub const FIRST_TRACE: usize = 3521;
    pub const TRAILERS: usize = 3529;
}

/// The standard trace header. SU shares it up to byte 180.
pub mod trace {
    pub const NUMBER_IN_LINE: usize = 1;
    pub const NUMBER_IN_FILE: usize = 5;
    pub const FIELD_RECORD: usize = 9;
    pub const NUMBER_IN_RECORD: usize = 13;
    pub const KIND: usize = 29;
    pub const OFFSET: usize = 37;
    pub const COORDINATE_SCALAR: usize = 71;
    pub const SOURCE_X: usize = 73;
    pub const SOURCE_Y: usize = 77;
    pub const GROUP_X: usize = 81;
    pub const GROUP_Y: usize = 85;
    pub const COORDINATE_UNITS: usize = 89;
    pub const DELAY: usize = 109;
    pub const SAMPLES: usize = 115;
    pub const INTERVAL: usize = 117;
    pub const CDP_X: usize = 181;
    pub const CDP_Y: usize = 185;
    pub const INLINE: usize = 189;
    pub const CROSSLINE: usize = 193;
    pub const TIME_SCALAR: usize = 215;
}

/// Revision 2's trace header extension 1. Its fields override the standard ones unless they are zero.
pub mod extension {
    pub const SOURCE_X: usize = 97;
    pub const SOURCE_Y: usize = 105;
    pub const GROUP_X: usize = 113;
    pub const GROUP_Y: usize = 121;
    pub const OFFSET: usize = 129;
    pub const SAMPLES: usize = 137;
    pub const HEADERS: usize = 157;
    pub const CDP_X: usize = 161;
    pub const CDP_Y: usize = 169;
    pub const NAME: usize = 233;
}

/// One header, and the byte order to read it in.
#[derive(Clone, Copy)]
pub(super) struct HeaderFields<'a> {
    pub bytes: &'a [u8],
    pub order: ByteOrder,
}

macro_rules! getters {
    ($($number:ident),*) => {
        $(pub fn $number(self, position: usize) -> $number {
            $number::from_le_bytes(self.order.little(&self.bytes[position - 1..]))
        })*
    };
}

impl<'a> HeaderFields<'a> {
    getters!(i16, u16, i32, u32, u64, f64);

    pub fn of_trace(headers: &'a [u8], order: ByteOrder) -> Self {
        Self { bytes: &headers[..TRACE_HEADER_BYTES], order }
    }

    /// Extension 1, if it follows the standard header in `headers`.
    pub fn of_extension(headers: &'a [u8], order: ByteOrder) -> Option<Self> {
        let bytes = &headers[TRACE_HEADER_BYTES..];
        let name = bytes.get(extension::NAME - 1..)?;
        (name == b"SEG00001" || name == b"SEG00001".map(ebcdic)).then_some(Self { bytes, order })
    }
}

/// Stores a field whose bytes are already in order.
pub fn put(header: &mut [u8], position: usize, field: &[u8]) {
    header[position - 1..][..field.len()].copy_from_slice(field);
}

/// A printable ASCII character in EBCDIC (code page 037); a space for any other byte.
pub fn ebcdic(ascii: u8) -> u8 {
    const PRINTABLE: &[u8; 95] = b"\
        \x40\x5a\x7f\x7b\x5b\x6c\x50\x7d\x4d\x5d\x5c\x4e\x6b\x60\x4b\x61\xf0\xf1\xf2\xf3\xf4\xf5\xf6\xf7\
        \xf8\xf9\x7a\x5e\x4c\x7e\x6e\x6f\x7c\xc1\xc2\xc3\xc4\xc5\xc6\xc7\xc8\xc9\xd1\xd2\xd3\xd4\xd5\xd6\
        \xd7\xd8\xd9\xe2\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xba\xe0\xbb\xb0\x6d\x79\x81\x82\x83\x84\x85\x86\x87\
        \x88\x89\x91\x92\x93\x94\x95\x96\x97\x98\x99\xa2\xa3\xa4\xa5\xa6\xa7\xa8\xa9\xc0\x4f\xd0\xa1";
    *PRINTABLE.get(usize::from(ascii.wrapping_sub(b' '))).unwrap_or(&PRINTABLE[0])
}
