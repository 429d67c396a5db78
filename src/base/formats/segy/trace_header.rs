//! The geometry of one trace, to and from its 240 bytes. The standard's scalars never leave this file.

use std::io;

use super::Dialect;
use super::fields::{HeaderFields, extension, put, trace};
use crate::base::formats::encoding::ByteOrder;

/// The powers of ten that the standard allows as scalars.
const SCALARS: [i16; 5] = [1, 10, 100, 1000, 10000];
/// The codes of seconds of arc, of degrees, and of degrees with minutes and seconds.
const ANGLES: std::ops::RangeInclusive<u16> = 2..=4;

/// Where and when a trace was recorded. Lengths are in the file's unit. A field that is unset is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct TraceHeader {
    pub field_record: i32,
    /// Within the field record.
    pub trace_number: i32,
    /// From source to group. It has no scalar, so it is written as a whole number.
    pub offset: f64,
    pub source_x: f64,
    pub source_y: f64,
    pub group_x: f64,
    pub group_y: f64,
    pub cdp_x: f64,
    pub cdp_y: f64,
    /// The least difference that its coordinates can show. The writer chooses its own.
    pub coordinate_step: f64,
    /// Whether its coordinates are longitude and latitude. The writer has only lengths.
    pub has_angles: bool,
    /// The time of the first sample.
    pub delay_ms: f64,
    pub inline: i32,
    pub crossline: i32,
}

impl TraceHeader {
    pub(super) fn parse(headers: &[u8], order: ByteOrder, dialect: Dialect) -> Self {
        let fields = HeaderFields::of_trace(headers, order);
        let extended = HeaderFields::of_extension(headers, order);
        let exact = |position| extended.map(|fields| fields.f64(position)).filter(|&value| value != 0.0);
        let coordinate = |standard, extended| {
            exact(extended).unwrap_or(scaled(fields.i32(standard), fields.i16(trace::COORDINATE_SCALAR)))
        };
        // SU keeps other things past byte 180. Revision 0 may too, but its writers mostly follow revision 1.
        let su = dialect == Dialect::Su;
        let time_scalar = match fields.i16(trace::TIME_SCALAR) {
            scalar if dialect >= Dialect::Rev1 || !su && SCALARS.contains(&scalar.saturating_abs()) => scalar,
            _ => 1,
        };
        Self {
            field_record: fields.i32(trace::FIELD_RECORD),
            trace_number: fields.i32(trace::NUMBER_IN_RECORD),
            offset: exact(extension::OFFSET).unwrap_or(fields.i32(trace::OFFSET).into()),
            source_x: coordinate(trace::SOURCE_X, extension::SOURCE_X),
            source_y: coordinate(trace::SOURCE_Y, extension::SOURCE_Y),
            group_x: coordinate(trace::GROUP_X, extension::GROUP_X),
            group_y: coordinate(trace::GROUP_Y, extension::GROUP_Y),
            cdp_x: if su { 0.0 } else { coordinate(trace::CDP_X, extension::CDP_X) },
            cdp_y: if su { 0.0 } else { coordinate(trace::CDP_Y, extension::CDP_Y) },
            coordinate_step: scaled(1, fields.i16(trace::COORDINATE_SCALAR)),
            has_angles: ANGLES.contains(&fields.u16(trace::COORDINATE_UNITS)),
            delay_ms: scaled(fields.i16(trace::DELAY).into(), time_scalar),
            inline: if su { 0 } else { fields.i32(trace::INLINE) },
            crossline: if su { 0 } else { fields.i32(trace::CROSSLINE) },
        }
    }

    /// Stores these fields, big-endian, in a standard header.
    pub(super) fn store(&self, header: &mut [u8]) -> io::Result<()> {
        let coordinates = [self.source_x, self.source_y, self.group_x, self.group_y, self.cdp_x, self.cdp_y];
        let (coordinate_scalar, [source_x, source_y, group_x, group_y, cdp_x, cdp_y]) =
            unscaled("coordinates", coordinates, i32::MAX)?;
        let (time_scalar, [delay]) = unscaled("delay", [self.delay_ms], i16::MAX.into())?;
        let (_, [offset]) = unscaled("offset", [self.offset.round()], i32::MAX)?;
        for (position, value) in [
            (trace::FIELD_RECORD, self.field_record),
            (trace::NUMBER_IN_RECORD, self.trace_number),
            (trace::OFFSET, offset),
            (trace::SOURCE_X, source_x),
            (trace::SOURCE_Y, source_y),
            (trace::GROUP_X, group_x),
            (trace::GROUP_Y, group_y),
            (trace::CDP_X, cdp_x),
            (trace::CDP_Y, cdp_y),
            (trace::INLINE, self.inline),
            (trace::CROSSLINE, self.crossline),
        ] {
            put(header, position, &value.to_be_bytes());
        }
        put(header, trace::COORDINATE_SCALAR, &coordinate_scalar.to_be_bytes());
        put(header, trace::DELAY, &(delay as i16).to_be_bytes());
        put(header, trace::TIME_SCALAR, &time_scalar.to_be_bytes());
        Ok(())
    }
}

/// A positive scalar multiplies, a negative one divides, and zero stands for one.
fn scaled(stored: i32, scalar: i16) -> f64 {
    let (stored, scalar) = (f64::from(stored), f64::from(scalar));
    if scalar < 0.0 { stored / -scalar } else { stored * scalar.max(1.0) }
}

/// The coarsest scalar that keeps `values` exact, or else the finest that fits, and the integers to store.
fn unscaled<const N: usize>(what: &str, values: [f64; N], limit: i32) -> io::Result<(i16, [i32; N])> {
    let mut best = None;
    for factor in SCALARS {
        let stored = values.map(|value| (value * f64::from(factor)).round());
        if !stored.iter().all(|value| value.abs() <= f64::from(limit)) {
            break;
        }
        best = Some((if factor == 1 { 1 } else { -factor }, stored.map(|value| value as i32)));
        if stored.map(|value| value / f64::from(factor)) == values {
            break;
        }
    }
    best.ok_or_else(|| io::Error::other(format!("a SEG-Y trace header cannot hold the {what} {values:?}")))
}
