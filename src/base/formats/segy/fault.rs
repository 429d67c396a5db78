//! Why a SEG-Y or SU file was refused. Traces and header bytes count from 1, as in the standard.

#[derive(Debug, thiserror::Error)]
pub(crate) enum SeismicFault {
    #[error("its headers take {needed} bytes, but it has {size}; it is cut short, or in another format")]
    TooShort { size: u64, needed: u64 },
    #[error(
        "its sample format code (bytes 3225-3226) is {big} read big-endian and {little} read little-endian, \
         and SEG-Y defines neither; if it is SU or raw, name its format"
    )]
    UnknownFormat { big: u16, little: u16 },
    #[error(
        "its samples are fixed-point with gain (format code 4), which is obsolete; convert them to floats"
    )]
    FixedPointWithGain,
    #[error("its bytes are swapped in pairs (bytes 3297-3300); convert it to big- or little-endian")]
    SwappedInPairs,
    #[error("its byte-order mark (bytes 3297-3300) and its sample format code (bytes 3225-3226) disagree")]
    ByteOrderConflict,
    #[error("{field} is {value}, which is not valid")]
    BadField { field: &'static str, value: i128 },
    #[error("its extended textual headers are of unstated number, and no EndText stanza ends them")]
    NoEndText,
    #[error(
        "it is revision 0, and bytes 3505-3506 count {count} extended textual headers that may as well be \
         blank traces; set the revision in byte 3501 to 1, or the count to 0"
    )]
    DoubtfulText { count: i16 },
    #[error(
        "it states neither how many trailers (bytes 3529-3532) nor how many traces (bytes 3513-3520) it has"
    )]
    UnknownTrailers,
    #[error("its headers give no number of samples in a trace")]
    NoSampleCount,
    #[error(
        "the header of trace {trace} gives {found} samples, where traces have {expected}; traces of \
         differing lengths are not read, so pad them to one length or mend the headers"
    )]
    VariableLength { trace: u64, found: usize, expected: usize },
    #[error("trace {trace} has {found} additional headers, not {expected}; all traces must have as many")]
    VariableHeaders { trace: u64, found: usize, expected: usize },
    #[error(
        "{left_over} bytes are left after {count} traces of {samples} samples ({trace_bytes} bytes each); \
         it is cut short, or its headers are wrong"
    )]
    PartialTrace { count: u64, samples: usize, trace_bytes: u64, left_over: u64 },
    #[error("its header counts {stated} traces (bytes 3513-3520), but it holds {found}")]
    TraceCount { stated: u64, found: u64 },
    #[error(
        "it reads both as big-endian SU with {big} samples a trace and as little-endian SU with {little}; \
         number its traces (sushw key=tracl a=1 b=1), or convert it to SEG-Y"
    )]
    AmbiguousByteOrder { big: usize, little: usize },
}
