//! Finds the traces of a SEG-Y file from its binary header.
//!
//! A field is believed only in the revisions that define it: older files keep anything there.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::fields::{FILE_HEADER_BYTES, HeaderFields, TEXT_BYTES, TRACE_HEADER_BYTES, binary, ebcdic, trace};
use super::{Dialect, SeismicFault, Traces};
use crate::base::array::Scalar;
use crate::base::formats::encoding::{ByteOrder, Encoding};
use crate::base::formats::{FormatFault, LengthUnit, TraceSurvey};

const BYTE_ORDER_MARK: u32 = 0x0102_0304;
const MARK_SWAPPED_IN_PAIRS: u32 = 0x0201_0403;
const LAST_FORMAT_CODE: u16 = 16;
const FEET: u16 = 2;

pub(super) fn locate(file: &File, size: u64) -> Result<Traces, FormatFault> {
    let bytes: [u8; FILE_HEADER_BYTES] = read_block(file, size, 0)?;
    let header = HeaderFields { bytes: &bytes, order: byte_order(&bytes)? };
    let dialect = dialect(header)?;
    let (scalar, encoding) = sample_format(header)?;
    let rev2 = dialect == Dialect::Rev2;

    let samples = match header.u32(binary::EXTENDED_SAMPLES) {
        extended @ 1.. if rev2 => extended as usize,
        _ => header.u16(binary::SAMPLES).into(),
    };
    let interval = match header.f64(binary::EXTENDED_INTERVAL) {
        extended if rev2 && extended.is_normal() && extended > 0.0 => extended,
        _ => header.u16(binary::INTERVAL).into(),
    };
    let unit =
        if header.u16(binary::MEASUREMENT_SYSTEM) == FEET { LengthUnit::Feet } else { LengthUnit::Metres };
    let mut traces = Traces {
        dialect,
        order: header.order,
        scalar,
        encoding,
        samples,
        first_claim: samples,
        additional_headers: if rev2 { additional_headers(header)? } else { 0 },
        start: 0,
        bytes: 0,
        survey: TraceSurvey { interval_us: (interval > 0.0).then_some(interval), unit },
    };
    traces.start = first_trace(file, size, header, &traces)?;
    let trailers = if rev2 { header.i32(binary::TRAILERS) } else { 0 };
    let needed = traces.start.saturating_add(trailers.max(0) as u64 * TEXT_BYTES as u64);
    traces.bytes = size.checked_sub(needed).ok_or(SeismicFault::TooShort { size, needed })?;
    if traces.bytes >= TRACE_HEADER_BYTES as u64 {
        let first = read_block(file, size, traces.start)?;
        consult_first_trace(&mut traces, &first);
    }
    if traces.samples == 0 {
        return Err(SeismicFault::NoSampleCount.into());
    }

    let stated = if rev2 { header.u64(binary::TRACES) } else { 0 };
    if trailers < 0 {
        drop_uncounted_trailers(&mut traces, stated)?;
    }
    traces.check(file)?;
    if stated != 0 && stated != traces.count() {
        return Err(SeismicFault::TraceCount { stated, found: traces.count() }.into());
    }
    Ok(traces)
}

pub(super) fn read_block<const N: usize>(file: &File, size: u64, start: u64) -> Result<[u8; N], FormatFault> {
    let needed = start + N as u64;
    if needed > size {
        return Err(SeismicFault::TooShort { size, needed }.into());
    }
    let mut block = [0; N];
    file.read_exact_at(&mut block, start)?;
    Ok(block)
}

/// Format codes fit in one byte, so only one order can give a valid one.
fn byte_order(bytes: &[u8]) -> Result<ByteOrder, SeismicFault> {
    let big_endian = HeaderFields { bytes, order: ByteOrder::Big };
    let big = big_endian.u16(binary::FORMAT);
    match (big, big.swap_bytes()) {
        _ if big_endian.u32(binary::BYTE_ORDER) == MARK_SWAPPED_IN_PAIRS => Err(SeismicFault::SwappedInPairs),
        (1..=LAST_FORMAT_CODE, _) => Ok(ByteOrder::Big),
        (_, 1..=LAST_FORMAT_CODE) => Ok(ByteOrder::Little),
        (big, little) => Err(SeismicFault::UnknownFormat { big, little }),
    }
}

/// The major and minor revision, which some writers store the other way round.
fn revision(header: HeaderFields) -> (u8, u8) {
    let marked = header.u32(binary::BYTE_ORDER) == BYTE_ORDER_MARK;
    match (header.bytes[binary::REVISION - 1], header.bytes[binary::REVISION]) {
        (minor @ 0, major @ 1..=2) | (minor @ 1, major @ 2)
            if marked || header.order == ByteOrder::Little =>
        {
            (major, minor)
        }
        as_stored => as_stored,
    }
}

fn dialect(header: HeaderFields) -> Result<Dialect, SeismicFault> {
    let mark = header.u32(binary::BYTE_ORDER);
    match revision(header) {
        (2, _) if mark == BYTE_ORDER_MARK.swap_bytes() => Err(SeismicFault::ByteOrderConflict),
        (2, minor) if mark == BYTE_ORDER_MARK || mark == 0 && minor <= 1 => Ok(Dialect::Rev2),
        (1, 0) => Ok(Dialect::Rev1),
        _ => Ok(Dialect::Rev0),
    }
}

fn sample_format(header: HeaderFields) -> Result<(Scalar, Encoding), SeismicFault> {
    let plain = match header.u16(binary::FORMAT) {
        1 => return Ok((Scalar::F32, Encoding::Ibm)),
        7 => return Ok((Scalar::I32, Encoding::Int24 { signed: true })),
        15 => return Ok((Scalar::U32, Encoding::Int24 { signed: false })),
        2 => Scalar::I32,
        3 => Scalar::I16,
        5 => Scalar::F32,
        6 => Scalar::F64,
        8 => Scalar::I8,
        9 => Scalar::I64,
        10 => Scalar::U32,
        11 => Scalar::U16,
        12 => Scalar::U64,
        16 => Scalar::U8,
        4 => return Err(SeismicFault::FixedPointWithGain),
        code => return Err(bad_field("the sample format code (bytes 3225-3226)", code)),
    };
    Ok((plain, Encoding::Plain))
}

fn bad_field(field: &'static str, value: impl Into<i128>) -> SeismicFault {
    SeismicFault::BadField { field, value: value.into() }
}

/// Revision 2.0 gives this count four bytes, and 2.1 only the first two. Some writers mark a file as 2.0
/// and use two; no trace can have 65536 headers, so those are told apart.
fn additional_headers(header: HeaderFields) -> Result<usize, SeismicFault> {
    let narrow = header.u16(binary::ADDITIONAL_HEADERS);
    match (revision(header), header.i32(binary::ADDITIONAL_HEADERS)) {
        ((2, 0), wide @ ..0) => {
            Err(bad_field("the count of additional trace headers (bytes 3507-3510)", wide))
        }
        ((2, 0), wide @ 0..=0xffff) => Ok(wide as usize),
        _ => Ok(narrow.into()),
    }
}

/// Where the first trace starts, after any extended textual headers.
fn first_trace(file: &File, size: u64, header: HeaderFields, traces: &Traces) -> Result<u64, FormatFault> {
    const BARE: u64 = FILE_HEADER_BYTES as u64;
    match header.u64(binary::FIRST_TRACE) {
        _ if traces.dialect < Dialect::Rev2 => {}
        0 => {}
        start @ BARE.. => return Ok(start),
        start => return Err(bad_field("the offset of the first trace (bytes 3521-3528)", start).into()),
    }
    let count = header.i16(binary::TEXT_HEADERS);
    let after_text = BARE + count.max(0) as u64 * TEXT_BYTES as u64;
    if traces.dialect == Dialect::Rev0 && count != 0 {
        // The count is unassigned in revision 0, yet writers that leave the revision unset do use it.
        // What follows decides: a trace starts with its number, which has a zero byte.
        let Ok(next) = read_block::<TRACE_HEADER_BYTES>(file, size, BARE) else { return Ok(BARE) };
        let fits = |start| size.checked_sub(start).is_some_and(|rest| rest % traces.trace_bytes() == 0);
        let blank = next.iter().all(|&byte| byte == 0);
        let counted = count > 0 && fits(after_text);
        let is_text = !next[..4].contains(&0) && (!fits(BARE) || counted || !next.contains(&0));
        if blank && counted && fits(BARE) {
            return Err(SeismicFault::DoubtfulText { count }.into());
        }
        if !(is_text || blank && counted) {
            return Ok(BARE);
        }
    }
    match count {
        0.. => Ok(after_text),
        -1 => after_end_text(file, size),
        _ => Err(bad_field("the count of extended textual headers (bytes 3505-3506)", count).into()),
    }
}

/// The end of the record that holds the `((SEG: EndText))` stanza, in ASCII or EBCDIC, in any case.
fn after_end_text(file: &File, size: u64) -> Result<u64, FormatFault> {
    const STANZAS: [&[u8]; 2] = [b"((SEG:ENDTEXT))", b"((ENDTEXT))"];
    let mut from_ebcdic = [b'?'; 256];
    for ascii in b' '..=b'~' {
        from_ebcdic[usize::from(ebcdic(ascii))] = ascii;
    }
    let holds_stanza = |mut text: Vec<u8>| {
        text.retain(|&byte| byte != b' ');
        STANZAS.iter().any(|stanza| text.windows(stanza.len()).any(|part| part.eq_ignore_ascii_case(stanza)))
    };
    let mut start = FILE_HEADER_BYTES as u64;
    // No more records are searched than the count could have stated.
    for _ in 0..((size - start) / TEXT_BYTES as u64).min(i16::MAX as u64) {
        let record: [u8; TEXT_BYTES] = read_block(file, size, start)?;
        start += TEXT_BYTES as u64;
        if holds_stanza(record.to_vec())
            || holds_stanza(record.map(|byte| from_ebcdic[usize::from(byte)]).to_vec())
        {
            return Ok(start);
        }
    }
    Err(SeismicFault::NoEndText.into())
}

/// Takes from the first trace what the binary header leaves unset.
fn consult_first_trace(traces: &mut Traces, header: &[u8; TRACE_HEADER_BYTES]) {
    let fields = HeaderFields::of_trace(header, traces.order);
    if let claim @ 1.. = usize::from(fields.u16(trace::SAMPLES)) {
        traces.first_claim = claim;
    }
    if traces.samples == 0 {
        traces.samples = traces.first_claim;
    }
    if let (None, interval @ 1..) = (traces.survey.interval_us, fields.u16(trace::INTERVAL)) {
        traces.survey.interval_us = Some(interval.into());
    }
}

/// With an unstated number of trailers, only the stated number of traces says where they end.
fn drop_uncounted_trailers(traces: &mut Traces, stated: u64) -> Result<(), SeismicFault> {
    if stated == 0 {
        return Err(SeismicFault::UnknownTrailers);
    }
    if stated <= traces.count() {
        let bytes = stated * traces.trace_bytes();
        if (traces.bytes - bytes).is_multiple_of(TEXT_BYTES as u64) {
            traces.bytes = bytes;
        }
    }
    Ok(())
}
