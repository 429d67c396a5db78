//! NumPy's .npy files, versions 1 to 3. What is written is little-endian and in C order.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::FormatFault;
use super::encoding::{ByteOrder, Encoding};
use super::fortran::{FortranReader, Stored};
use super::reader::{ByteSource, FileContents, check_size};
use crate::base::array::{Array, Layout, Scalar};
use crate::base::files::{self, FileError};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// All that version 1 can hold. Only structured types need more.
const MAX_HEADER_BYTES: usize = u16::MAX as usize;
/// NumPy starts the data at a multiple of this.
const ALIGNMENT: usize = 64;

pub(super) fn open(mut file: File, size: u64) -> Result<FileContents, FormatFault> {
    let header = Header::read(&mut file, size)?;
    let start = header.data_start;
    Ok(header.contents(Stored::File { file, start }))
}

pub(super) struct Header {
    layout: Layout,
    order: ByteOrder,
    complex: bool,
    fortran: bool,
    data_start: u64,
}

impl Header {
    /// Reads up to the first element of an .npy file of `size` bytes.
    pub fn read(input: &mut impl Read, size: u64) -> Result<Self, FormatFault> {
        let (mut bytes, text_length) = read_preamble(input, size)?;
        let mut text = vec![0; text_length];
        input.read_exact(&mut text)?;
        screen(&text)?;
        bytes.extend(text);
        let header = NpyHeader::from_reader(&bytes[..]).map_err(invalid)?;
        let DType::Plain(stored) = header.dtype() else { return Err(STRUCTURED) };

        let scalar = scalar_of(&stored)?;
        let complex = stored.type_char() == TypeChar::Complex;
        let shape = header.shape().iter().map(|&extent| extent as usize).chain(complex.then_some(2));
        let layout = Layout { scalar, shape: shape.collect() };
        let data_start = bytes.len() as u64;
        check_size(&layout, size - data_start)?;
        let order = if stored.endianness() == Endianness::Big { ByteOrder::Big } else { ByteOrder::Little };
        Ok(Self { layout, order, complex, fortran: header.order() == Order::Fortran, data_start })
    }

    pub fn contents(self, data: Stored) -> FileContents {
        let Self { layout, order, complex, fortran, .. } = self;
        let item_axes = &layout.shape[..layout.shape.len() - usize::from(complex)];
        let long_axes: Vec<usize> = item_axes.iter().copied().filter(|&extent| extent > 1).collect();
        let source = if fortran && long_axes.len() > 1 && layout.elements() > 0 {
            let item_bytes = layout.scalar.bytes() * if complex { 2 } else { 1 };
            ByteSource::Fortran(FortranReader::new(data, long_axes, item_bytes))
        } else {
            ByteSource::Stream(data.into_stream())
        };
        FileContents { layout, encoding: Encoding::Plain, order, source }
    }
}

const STRUCTURED: FormatFault = FormatFault::NpyType { kind: "a structured type (records with fields)" };

fn invalid(reason: impl ToString) -> FormatFault {
    FormatFault::NpyHeader { reason: reason.to_string() }
}

/// The bytes before the header's text, and the text's length, which fits both the file and the limit.
fn read_preamble(input: &mut impl Read, size: u64) -> Result<(Vec<u8>, usize), FormatFault> {
    let mut bytes = Vec::new();
    input.take(8).read_to_end(&mut bytes)?;
    let length_bytes = match bytes.strip_prefix(MAGIC) {
        Some([1, 0]) => 2,
        Some([2 | 3, 0]) => 4,
        Some([major, minor]) => {
            return Err(invalid(format!("version {major}.{minor} is not 1.0, 2.0 or 3.0")));
        }
        _ => return Err(FormatFault::NotNpy),
    };
    input.take(length_bytes).read_to_end(&mut bytes)?;
    let length = bytes[8..].iter().rfold(0, |length, &byte| length << 8 | usize::from(byte));
    let end = 8 + length_bytes + length as u64;
    if end > size {
        return Err(invalid(format!("it takes {end} bytes, but the file has {size}")));
    }
    if length > MAX_HEADER_BYTES {
        return Err(invalid(format!("it takes {length} bytes, and the limit is {MAX_HEADER_BYTES}")));
    }
    Ok((bytes, length))
}

/// Lets through only flat headers with shapes of a sane size, because npyz multiplies extents
/// unchecked, and its parser takes exponential time over nested brackets.
fn screen(text: &[u8]) -> Result<(), FormatFault> {
    let text = String::from_utf8_lossy(text);
    if text.contains("[(") {
        return Err(STRUCTURED);
    }
    let unquoted = text.split(['\'', '"']).step_by(2).collect::<Vec<_>>().join(" ");
    let quoting_is_plain = !(text.contains('\\') || text.contains('\'') && text.contains('"'));
    if !quoting_is_plain || unquoted.matches(['{', '(']).count() > 2 {
        return Err(invalid("it is not a flat dictionary of descr, fortran_order and shape"));
    }
    let mut elements = 1_usize;
    for word in unquoted.split(|c: char| c.is_ascii_whitespace() || "{}(),:".contains(c)) {
        if !["", "True", "False"].contains(&word) {
            let extent: usize =
                word.parse().map_err(|_| invalid(format!("{word:?} is not the length of an axis")))?;
            elements = elements.checked_mul(extent.max(1)).ok_or(FormatFault::ShapeOverflows)?;
        }
    }
    Ok(())
}

fn type_char(scalar: Scalar) -> TypeChar {
    match scalar {
        _ if scalar.is_float() => TypeChar::Float,
        _ if scalar.is_signed_integer() => TypeChar::Int,
        _ => TypeChar::Uint,
    }
}

fn scalar_of(stored: &TypeStr) -> Result<Scalar, FormatFault> {
    let refuse = |kind| FormatFault::NpyType { kind };
    let (family, bytes) = match stored.type_char() {
        TypeChar::Bool => (TypeChar::Uint, 1),
        TypeChar::Complex => (TypeChar::Float, stored.size_field() / 2),
        family @ (TypeChar::Int | TypeChar::Uint | TypeChar::Float) => (family, stored.size_field()),
        TypeChar::Object => return Err(refuse("pickled Python objects")),
        TypeChar::ByteStr | TypeChar::UnicodeStr => return Err(refuse("strings")),
        TypeChar::DateTime | TypeChar::TimeDelta => return Err(refuse("dates or durations")),
        _ => return Err(refuse("untyped bytes")),
    };
    Scalar::ALL
        .into_iter()
        .find(|&scalar| type_char(scalar) == family && scalar.bytes() as u64 == bytes)
        .ok_or(refuse("long doubles, whose layout depends on the machine"))
}

/// Saves `array` atomically.
pub(crate) fn write(path: &Path, array: &Array) -> Result<(), FileError> {
    files::write_with(path, |out| write_to(out, array))
}

/// Writes `array` as a version 1 file.
pub(crate) fn write_to(out: &mut impl Write, array: &Array) -> io::Result<()> {
    let Layout { scalar, shape } = &array.layout;
    let order = if scalar.bytes() == 1 { '|' } else { '<' };
    let descr = format!("{order}{}{}", type_char(*scalar).to_str(), scalar.bytes());
    let extents = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({extents}{comma}), }}");

    let preamble = MAGIC.len() + 4;
    let length = (preamble + text.len() + 1).next_multiple_of(ALIGNMENT) - preamble;
    let length = u16::try_from(length).map_err(|_| io::Error::other("the array has too many axes"))?;
    out.write_all(&[MAGIC, &[1, 0], &length.to_le_bytes()].concat())?;
    out.write_all(format!("{text:0$}\n", usize::from(length) - 1).as_bytes())?;
    out.write_all(&array.bytes)
}
