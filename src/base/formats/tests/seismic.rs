//! SEG-Y and SU. Byte positions are spelled out, so that a wrong constant in the reader shows.

use super::*;
use crate::base::formats::LengthUnit;
use crate::base::formats::segy::TraceHeader;

/// A header or a file in the making.
#[derive(Clone)]
pub struct Bytes {
    pub bytes: Vec<u8>,
    little: bool,
}

impl Bytes {
    fn zeros(length: usize, little: bool) -> Self {
        Self { bytes: vec![0; length], little }
    }

    /// Sets the integer of `width` bytes at `position`, counted from 1.
    pub fn set(mut self, position: usize, width: usize, value: i64) -> Self {
        let field = &mut self.bytes[position - 1..][..width];
        field.copy_from_slice(&value.to_le_bytes()[..width]);
        if !self.little {
            field.reverse();
        }
        self
    }

    pub fn then(mut self, more: &[u8]) -> Self {
        self.bytes.extend(more);
        self
    }

    fn number(self, width: usize, value: i64) -> Self {
        let position = self.bytes.len() + 1;
        self.then(&vec![0; width]).set(position, width, value)
    }

    /// Adds traces of these lengths, whose f32 samples count up from 0.
    pub fn traces(mut self, lengths: &[i64], additional: &[u8]) -> Self {
        let mut values = (0..).map(|value: i32| (value as f32).to_bits().into());
        for (&length, number) in lengths.iter().zip(1..) {
            let header = Self::zeros(240, self.little).set(1, 4, number).set(115, 2, length);
            self = self.then(&header.bytes).then(additional);
            self = values.by_ref().take(length as usize).fold(self, |file, bits| file.number(4, bits));
        }
        self
    }
}

pub fn file_header(revision: i64, little: bool, samples: i64) -> Bytes {
    let header = Bytes::zeros(3600, little).set(3217, 2, 4000).set(3221, 2, samples).set(3225, 2, 5);
    header.set(3501, 1, revision).set(3297, 4, if revision == 2 { 0x0102_0304 } else { 0 })
}

pub fn su_file(little: bool, lengths: &[i64]) -> Bytes {
    Bytes::zeros(0, little).traces(lengths, &[])
}

fn ramp(traces: usize, samples: usize) -> Array {
    Array::from_slice(
        &[traces, samples],
        &(0..traces * samples).map(|value| value as f32).collect::<Vec<_>>(),
    )
}

fn interval_of(file: &Bytes) -> Option<f64> {
    open(file_of("sgy", &file.bytes).path(), &OpenOptions::default()).unwrap().survey().unwrap().interval_us
}

#[test]
fn every_sample_format_reads_in_both_byte_orders() {
    use Scalar::*;
    let formats = [
        (1, 4, 0xc276_a000, F32, -118.625),
        (2, 4, -70_000, I32, -70_000.),
        (3, 2, -300, I16, -300.),
        (5, 4, 0x3fc0_0000, F32, 1.5),
        (6, 8, 0x3ff8 << 48, F64, 1.5),
        (7, 3, -70_000, I32, -70_000.),
        (8, 1, -3, I8, -3.),
        (9, 8, -5 << 40, I64, -5_497_558_138_880.),
        (10, 4, 4_000_000_000, U32, 4e9),
        (11, 2, 60_000, U16, 6e4),
        (12, 8, 5 << 40, U64, 5_497_558_138_880.),
        (15, 3, 16_000_001, U32, 16_000_001.),
        (16, 1, 200, U8, 200.),
    ];
    for (code, width, stored, scalar, value) in formats {
        for little in [false, true] {
            let trace = |file: Bytes| file.then(&[0; 240]).number(width, stored).number(width, 0);
            let array = load("sgy", &trace(trace(file_header(2, little, 2).set(3225, 2, code))).bytes);
            assert_eq!(array.layout.scalar, scalar);
            assert_eq!(array.numbers().map(|n| n.as_f64()).collect::<Vec<_>>(), [value, 0., value, 0.]);
        }
    }
}

#[test]
fn extended_text_is_skipped_even_when_it_is_as_long_as_whole_traces() {
    let blank = [0x40; 3200];
    let ebcdic_end = b"\x4d\x4d\xe2\xc5\xc7\x7a\x40\xc5\x95\x84\xe3\x85\xa7\xa3\x5d\x5d";
    for revision in 0..=2 {
        let header = file_header(revision, false, 100);
        let counted = header.clone().set(3505, 2, 2).then(&blank).then(&blank);
        assert_eq!(load("sgy", &counted.traces(&[100; 2], &[]).bytes), ramp(2, 100));
        let open_ended = header.set(3505, 2, -1).then(&blank);
        assert_refused("sgy", &open_ended.clone().traces(&[100; 9], &[]).bytes, "no EndText");
        for end in [b"((seg: endtext))", ebcdic_end] {
            let file = open_ended.clone().then(end).then(&blank[end.len()..]);
            assert_eq!(load("sgy", &file.traces(&[100; 2], &[]).bytes), ramp(2, 100));
        }
    }
    let doubtful = file_header(0, false, 100).set(3505, 2, 1).then(&[0; 3200]).traces(&[100], &[]);
    assert_refused("sgy", &doubtful.bytes, "may as well be blank traces");
}

#[test]
fn revision_2_fields_place_the_traces() {
    for little in [false, true] {
        let header = file_header(2, little, 9).set(3269, 4, 3).set(3273, 8, 0.25_f64.to_bits() as i64);
        let header = header.set(3521, 8, 3607).then(&[7; 7]);
        let rev_2_0 = header.clone().set(3507, 4, 2).set(3529, 4, 1);
        let rev_2_1 = header.set(3502, 1, 1).set(3507, 2, 2).set(3509, 2, 9).set(3529, 4, -1).set(3513, 8, 2);
        for header in [rev_2_0, rev_2_1] {
            let file = header.traces(&[3, 3], &[0xab; 480]).then(&[b' '; 3200]);
            assert_eq!(load("sgy", &file.bytes), ramp(2, 3));
            assert_eq!(interval_of(&file), Some(0.25));
        }
    }
}

#[test]
fn junk_in_fields_of_later_revisions_is_ignored() {
    for (revision, text_count) in [(0, 1), (0, -1), (0, 0x4040), (1, 0), (0x40, 0x4040)] {
        let mut header = file_header(revision, false, 100);
        header.bytes[3260..3500].fill(0x40);
        header.bytes[3506..].fill(0x01);
        let file = header.set(3505, 2, text_count).traces(&[100; 8], &[]);
        assert_eq!(load("sgy", &file.bytes), ramp(8, 100));
        assert_eq!(interval_of(&file), Some(4000.));
    }
}

#[test]
fn sample_counts_may_be_stale_in_traces_or_unset_in_the_file_header() {
    let file = file_header(1, false, 3).traces(&[3, 3], &[]);
    assert_eq!(load("sgy", &file.clone().set(3715, 2, 462).set(3967, 2, 462).bytes), ramp(2, 3));
    assert_eq!(load("sgy", &file.set(3221, 2, 0).bytes), ramp(2, 3));
}

#[test]
fn ragged_and_cut_files_are_refused_with_the_numbers() {
    let header = || file_header(2, false, 10);
    for lengths in [&[10, 10, 8][..], &[10, 10, 8, 12, 10]] {
        assert_refused(
            "sgy",
            &header().traces(lengths, &[]).bytes,
            "trace 3 gives 8 samples, where traces have 10",
        );
        assert_refused("su", &su_file(true, lengths).bytes, "trace 3 gives 8 samples, where traces have 10");
    }
    let whole = header().traces(&[10; 3], &[]);
    assert_refused("sgy", &whole.bytes[..4430], "270 bytes are left after 2 traces of 10 samples");
    assert_refused("sgy", &whole.bytes[..100], "take 3600 bytes, but it has 100");
    assert_refused("su", &su_file(false, &[10]).bytes[..270], "after 0 traces of 10 samples");
    for (position, width, value, cause) in [
        (3513, 8, 4, "counts 4 traces (bytes 3513-3520), but it holds 3"),
        (3225, 2, 4, "fixed-point with gain"),
        (3225, 2, 0, "SEG-Y defines neither"),
        (3297, 4, 0x0201_0403, "swapped in pairs"),
        (3297, 4, 0x0403_0201, "disagree"),
        (3529, 4, -1, "neither how many trailers"),
    ] {
        assert_refused("sgy", &whole.clone().set(position, width, value).bytes, cause);
    }
}

#[test]
fn su_byte_order_is_found_or_refused() {
    for little in [false, true] {
        // 257 reads the same in both orders, and a trace of 2048 samples is as long as 31 of 8.
        for (traces, samples) in [(3, 5), (2, 257), (1, 2048), (31, 8)] {
            assert_eq!(
                load("su", &su_file(little, &vec![samples as i64; traces]).bytes),
                ramp(traces, samples)
            );
        }
        assert_refused("su", &su_file(little, &[257]).set(1, 4, 0).bytes, "reads both as big-endian");
    }
}

#[test]
fn header_scalars_apply_and_extension_1_overrides() {
    let extension = Bytes::zeros(232, true).set(113, 8, 0.125_f64.to_bits() as i64).then(b"SEG00001");
    let mut file = file_header(2, true, 1).set(3507, 4, 1).traces(&[1], &extension.bytes);
    for (position, value) in [
        (9, 1),
        (13, 2),
        (37, -3),
        (73, 4),
        (77, 5),
        (81, 6),
        (85, 7),
        (181, 8),
        (185, 11),
        (189, 9),
        (193, 10),
    ] {
        file = file.set(3600 + position, 4, value);
    }
    let file = file.set(3671, 2, 100).set(3689, 2, 3).set(3709, 2, -25).set(3815, 2, -10);
    let expected = TraceHeader {
        field_record: 1,
        trace_number: 2,
        offset: -3.,
        source_x: 400.,
        source_y: 500.,
        group_x: 0.125,
        group_y: 700.,
        cdp_x: 800.,
        cdp_y: 1100.,
        coordinate_step: 100.,
        has_angles: true,
        delay_ms: -2.5,
        inline: 9,
        crossline: 10,
    };
    assert_eq!(segy::trace_headers(file_of("sgy", &file.bytes).path(), Format::Segy).unwrap(), [expected]);
}

#[test]
fn a_written_gather_reads_back_and_a_failed_write_keeps_it() {
    let file = file_of("sgy", &[]);
    let header_of = |index: usize| TraceHeader {
        trace_number: index as i32,
        group_x: 6_500_000. + 12.25 * index as f64,
        coordinate_step: [1., 0.01, 0.1][index],
        delay_ms: -0.5,
        ..Default::default()
    };
    segy::write(file.path(), &ramp(3, 4), 2000, &"Köhn\n".repeat(50), header_of).unwrap();
    assert!(segy::write(file.path(), &ramp(1, 65536), 1, "", header_of).is_err());
    let nowhere = |_| TraceHeader { source_x: f64::NAN, ..Default::default() };
    assert!(segy::write(file.path(), &ramp(1, 1), 1, "", nowhere).is_err());

    let reader = open(file.path(), &OpenOptions::default()).unwrap();
    assert_eq!(reader.survey(), Some(&TraceSurvey { interval_us: Some(2000.), unit: LengthUnit::Metres }));
    assert_eq!(reader.into_array().unwrap(), ramp(3, 4));
    assert_eq!(segy::trace_headers(file.path(), Format::Segy).unwrap(), [0, 1, 2].map(header_of));
}
