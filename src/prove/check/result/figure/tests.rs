use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

const MAGENTA: [u8; 3] = [255, 0, 255];

fn figure(shape: &[usize], expected: &[f32], actual: &[f32], is_section: bool) -> (Figure, Drawings) {
    let mut drawings = Drawings::new();
    let subject = DrawnArray {
        name: "u",
        at: None,
        expected: Some(&Array::from_slice(shape, expected)),
        actual: &Array::from_slice(shape, actual),
        section_axes: is_section.then_some(["x", "depth"]),
        has_all_slices: true,
    };
    (Figure::new(&subject, &mut drawings), drawings)
}

/// The place and colour of each pixel that is not the colour of zero.
fn spots(drawing: &Drawing) -> Vec<([usize; 2], [u8; 3])> {
    let mut decoder =
        png::Decoder::new(std::io::Cursor::new(BASE64_STANDARD.decode(drawing.texts()[0]).unwrap()));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut bytes).unwrap().width as usize;
    let zero = Scale { low: -1.0, high: 1.0, is_diverging: true }.colour(0.5);
    let pixels = bytes.as_chunks().0.iter().enumerate().filter(|(_, colour)| **colour != zero);
    pixels.map(|(at, colour)| ([at % width, at / width], *colour)).collect()
}

#[test]
fn one_wrong_element_and_one_nan_survive_shrinking_with_depth_downwards() {
    let (nx, nz) = (840, 20);
    let expected: Vec<f32> = (0..nx * nz).map(|at| (at % 7) as f32 - 3.0).collect();
    let mut actual = expected.clone();
    actual[301 * nz + 17] -= 1e-3;
    actual[839 * nz + 2] = f32::NAN;
    let (section, drawings) = figure(&[nx, nz], &expected, &actual, true);
    let blue = Scale::of_difference(&section.port).colour(0.0);
    let difference = &drawings[section.views[0].difference.as_ref().unwrap()];
    assert_eq!(spots(difference), [([279, 2], MAGENTA), ([100, 17], blue)]);
    assert_eq!((section.marked, section.port.non_finite), (Some(vec![839, 2]), 1));
    assert_eq!(section.scale, Scale { low: -3.0, high: 3.0, is_diverging: true });

    let (matrix, drawings) = figure(&[nx, nz], &expected, &actual, false);
    let difference = &drawings[matrix.views[0].difference.as_ref().unwrap()];
    assert_eq!(spots(difference), [([17, 100], blue), ([2, 279], MAGENTA)]);
}

#[test]
fn a_wide_picture_shrinks_by_one_factor() {
    let values = vec![0.0; 560 * 300];
    let view = &figure(&[560, 300], &values, &values, true).0.views[0];
    assert_eq!((view.across.pixels, view.down.as_ref().unwrap().pixels), (280, 150));
}

#[test]
fn a_volume_is_cut_three_ways_through_its_largest_error() {
    let expected = vec![1.0; 4 * 5 * 6];
    let mut actual = expected.clone();
    actual[(3 * 5 + 1) * 6 + 4] = 1e30;
    let (figure, drawings) = figure(&[4, 5, 6], &expected, &actual, false);
    let cut =
        |view: &View| (view.slice.clone().unwrap(), spots(&drawings[view.difference.as_ref().unwrap()])[0].0);
    let cuts: Vec<_> = figure.views.iter().map(cut).collect();
    assert_eq!(
        cuts,
        [("[3, :, :]".into(), [4, 1]), ("[:, 1, :]".into(), [4, 3]), ("[:, :, 4]".into(), [1, 3])]
    );
    assert_eq!(figure.scale.high, 1.0, "a port that blows up must not set the reference's scale");
}

#[test]
fn a_long_line_keeps_its_spike_and_its_gap() {
    let expected = vec![0.0; 28_000];
    let mut actual = expected.clone();
    (actual[14_050], actual[7]) = (2.0, f32::INFINITY);
    let (figure, drawings) = figure(&[1, 28_000], &expected, &actual, false);
    let [values, non_finite] = drawings[&figure.views[0].port].texts();
    assert!(values.contains("L502 0V1000"), "{values}");
    assert_eq!(non_finite, "M2 0V1000");
}

#[test]
fn scales_stay_finite_at_both_ends_of_f64() {
    for peak in [f64::MAX, 5e-324] {
        let scale = Scale::of_difference(&ValueRange::of(1, |_| peak).0);
        assert_eq!([-peak, 0.0, peak].map(|value| scale.share(value)), [0.0, 0.5, 1.0]);
    }
    assert_eq!(difference(Number::Float(f64::MIN), Number::Float(f64::MAX)), f64::MAX);
}

#[test]
fn ulps_are_counted_across_zero_and_apart_from_nans() {
    let tiny = f32::from_bits(2);
    let expected = [1.0, 1.0, -tiny, 0.0, f32::NAN, 1.0];
    let actual = [1.0, 1f32.next_up(), tiny, -0.0, -f32::NAN, f32::INFINITY];
    let mut ulps = Ulps::default();
    ulps.add(&Array::from_slice(&[6], &expected), &Array::from_slice(&[6], &actual));
    assert_eq!(ulps, Ulps { observations: 1, counts: vec![3, 1, 0, 1], unlike: 1 });
}
