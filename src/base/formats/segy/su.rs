//! Finds the traces of a Seismic Unix file: SEG-Y traces of f32 with no file header, in the byte order
//! of whichever machine wrote them. An order is taken only if the other is ruled out.

use std::fs::File;

use super::fields::{HeaderFields, TRACE_HEADER_BYTES, trace};
use super::file_header::read_block;
use super::{Dialect, SeismicFault, Traces};
use crate::base::array::Scalar;
use crate::base::formats::encoding::{ByteOrder, Encoding};
use crate::base::formats::{FormatFault, LengthUnit, TraceSurvey};

pub(super) fn locate(file: &File, size: u64) -> Result<Traces, FormatFault> {
    let header: [u8; TRACE_HEADER_BYTES] = read_block(file, size, 0)?;
    let [big, little] =
        [ByteOrder::Big, ByteOrder::Little].map(|order| HeaderFields::of_trace(&header, order));
    let (as_big, as_little) = (traces(big, size), traces(little, size));
    if as_big.samples == 0 {
        return Err(SeismicFault::NoSampleCount.into());
    }
    match (as_big.check(file), as_little.check(file)) {
        (Ok(()), Err(_)) => Ok(as_big),
        (Err(_), Ok(())) => Ok(as_little),
        (Ok(()), Ok(())) => {
            match (counters_are_small(big), counters_are_small(little)) {
                (true, false) => Ok(as_big),
                (false, true) => Ok(as_little),
                _ => Err(SeismicFault::AmbiguousByteOrder { big: as_big.samples, little: as_little.samples }
                    .into()),
            }
        }
        // Neither fits. The numbers that help are those of the likelier order.
        (Err(big_fault), Err(little_fault)) => {
            let evidence =
                |traces: &Traces, fields| (traces.read_header(file, 1).is_ok(), counters_are_small(fields));
            Err(if evidence(&as_big, big) > evidence(&as_little, little) { big_fault } else { little_fault })
        }
    }
}

fn traces(first: HeaderFields, size: u64) -> Traces {
    let samples = first.u16(trace::SAMPLES).into();
    let interval = first.u16(trace::INTERVAL);
    Traces {
        dialect: Dialect::Su,
        order: first.order,
        scalar: Scalar::F32,
        encoding: Encoding::Plain,
        samples,
        first_claim: samples,
        additional_headers: 0,
        start: 0,
        bytes: size,
        survey: TraceSurvey {
            interval_us: (interval > 0).then_some(interval.into()),
            unit: LengthUnit::Metres,
        },
    }
}

/// Small numbers have a zero top byte, and in the wrong order they do not.
fn counters_are_small(first: HeaderFields) -> bool {
    let counters =
        [trace::NUMBER_IN_LINE, trace::NUMBER_IN_FILE, trace::FIELD_RECORD, trace::NUMBER_IN_RECORD];
    counters.into_iter().all(|position| first.u32(position) < 1 << 24) && first.u16(trace::KIND) < 1 << 8
}
