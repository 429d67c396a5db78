//! Trace-header coordinates against the parameters.

use super::koslov;
use crate::base::formats::LengthUnit::{Feet, Metres};
use crate::base::formats::segy::TraceHeader;
use crate::case::rtm::Settings;
use crate::case::rtm::geometry::{Contradiction, check_gathers, check_model};

/// Three shots into 41 receivers, with `changes`.
fn survey(changes: &[(&str, f64)]) -> Settings {
    koslov(&[changes, &[("nx", 41.0), ("dx", 25.0), ("ns", 3.0), ("fsx", 5.0), ("ds", 12.0)]].concat())
}

/// The headers of a survey, where `place` gives the coordinates of a point so many metres along the line.
fn headers(s: &Settings, place: impl Fn(f64) -> [f64; 2]) -> Vec<TraceHeader> {
    let header = |trace: usize| {
        let [source_x, source_y] = place(s.column(trace / s.nx) as f64 * s.dx);
        let [group_x, group_y] = place((trace % s.nx) as f64 * s.dx);
        let (cdp_x, cdp_y) = (group_x, group_y);
        let blank = TraceHeader { coordinate_step: 0.01, ..TraceHeader::default() };
        TraceHeader { source_x, source_y, group_x, group_y, cdp_x, cdp_y, ..blank }
    };
    (0..s.ns * s.nx).map(header).collect()
}

fn along_x(metres: f64) -> [f64; 2] {
    [metres, 0.0]
}

#[test]
fn a_line_may_start_anywhere_run_any_way_and_be_rounded() {
    for dx in [0.4, 1.25, 12.5] {
        let s = survey(&[("dx", dx)]);
        for (degrees, unit) in (0..360).step_by(15).flat_map(|degrees| [(degrees, Metres), (degrees, Feet)]) {
            let (sin, cos) = f64::from(degrees).to_radians().sin_cos();
            let place = |metres: f64| {
                [620_197.2 + metres * cos, 6_074_232.9 + metres * sin].map(|m| (m / unit.metres()).round())
            };
            let headers = headers(&s, place);
            assert_eq!(check_gathers(&headers, unit, &s), Ok(()), "{dx} at {degrees}");
            assert_eq!(check_model(&headers[..s.nx], unit, dx), Ok(()), "{dx} at {degrees}");
            assert!(check_gathers(&headers, unit, &survey(&[("dx", 1.2 * dx)])).is_err());
        }
    }
}

#[test]
fn each_parameter_that_the_headers_contradict_is_found() {
    let (s, written) = (survey(&[]), headers(&survey(&[]), along_x));
    let read_as = |key, value| check_gathers(&written, Metres, &survey(&[(key, value)])).unwrap_err();
    assert_eq!(read_as("dx", 40.0), Contradiction::ReceiverSpacing { found: 25.0, dx: 40.0 });
    assert_eq!(read_as("fsx", 6.0), Contradiction::Source { shot: 0, found: 125.0, expected: 150.0 });
    assert_eq!(read_as("ds", 11.0), Contradiction::Source { shot: 1, found: 425.0, expected: 400.0 });
    assert!(matches!(check_gathers(&written, Feet, &s), Err(Contradiction::ReceiverSpacing { .. })));
    let spacing = Contradiction::ModelSpacing { found: 25.0, dx: 24.0 };
    assert_eq!(check_model(&written[..41], Metres, 24.0), Err(spacing));
}

#[test]
fn traces_out_of_place_are_found() {
    let s = survey(&[]);
    let changed = |change: fn(&mut [TraceHeader])| {
        let mut headers = headers(&s, along_x);
        change(&mut headers);
        check_gathers(&headers, Metres, &s).unwrap_err()
    };
    assert!(matches!(changed(|all| all.swap(44, 45)), Contradiction::Receiver { shot: 1, receiver: 3, .. }));
    assert!(matches!(changed(|all| all[41..82].reverse()), Contradiction::Receiver { shot: 1, .. }));
    assert!(matches!(changed(|all| all.swap(0, 41)), Contradiction::Unsorted { shot: 0, .. }));
    let rolled = changed(|all| all[82..].iter_mut().for_each(|header| header.group_x += 50.0));
    assert!(matches!(rolled, Contradiction::Receiver { shot: 2, receiver: 0, .. }));
}

#[test]
fn only_what_the_headers_say_is_checked() {
    let check = |change: fn(&mut TraceHeader), key, value| {
        let mut headers = headers(&survey(&[]), along_x);
        headers.iter_mut().for_each(change);
        check_gathers(&headers, Metres, &survey(&[(key, value)])).is_ok()
    };
    assert!(check(|header| *header = TraceHeader::default(), "dx", 40.0));
    assert!(check(|header| header.has_angles = true, "dx", 40.0));
    let no_sources = |header: &mut TraceHeader| header.source_x = 0.0;
    assert!(check(no_sources, "fsx", 9.0) && !check(no_sources, "dx", 40.0));
    let no_receivers = |header: &mut TraceHeader| header.group_x = 0.0;
    assert!(check(no_receivers, "fsx", 9.0) && !check(no_receivers, "ds", 11.0));
    let from_each_source = |header: &mut TraceHeader| {
        header.offset = header.group_x - header.source_x;
        (header.group_x, header.source_x) = (header.offset, 0.0);
    };
    assert!(check(from_each_source, "fsx", 5.0) && !check(from_each_source, "fsx", 6.0));
}
