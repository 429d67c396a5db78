//! `portproof compare`.

use crate::support::Folder;

const VALUES: [f32; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];

fn with_a() -> Folder {
    let folder = Folder::with(&[]);
    folder.write_npy("a.npy", "<f4", false, "(2, 3)", &VALUES);
    folder
}

#[test]
fn order_endianness_and_format_do_not_matter() {
    let folder = with_a();
    folder.write_npy(
        "b.npy",
        ">f4",
        true,
        "(2, 3)",
        &[1.0f32, 4.0, 2.0, 5.0, 3.0, 6.0].map(f32::to_be_bytes),
    );
    folder.write("b.bin", bytemuck::cast_slice(&VALUES));
    folder.write_npy("wide.npy", "<f8", false, "(2, 3)", &VALUES.map(f64::from));
    for pair in ["a.npy b.npy", "a.npy b.bin", "b.bin b.npy", "b.bin b.bin --type f32 --shape 3,2"] {
        folder.run(&format!("compare {pair}")).ends(0, &["identical"]);
    }
    folder.run("compare a.npy wide.npy").ends(0, &["equivalent", "compared as f64"]);
    folder.run("compare b.bin b.bin").ends(2, &["--type"]);
}

#[test]
fn a_single_nan_fails_at_its_place_in_either_order() {
    let folder = with_a();
    folder.write_npy("b.npy", "<f4", false, "(2, 3)", &[1.0, 2.0, f32::NAN, 4.0, 5.0, 6.0]);
    insta::assert_snapshot!(folder.run("compare a.npy b.npy").ends(1, &[]).text);
    folder.write_npy("fa.npy", "<f4", true, "(2, 3)", &[1.0f32, 4.0, 2.0, 5.0, 3.0, 6.0]);
    folder.write_npy("fb.npy", "<f4", true, "(2, 3)", &[1.0, 4.0, 2.0, 5.0, f32::NAN, 6.0]);
    let json = folder.run("compare fa.npy fb.npy --l2 1e9 --json").ends(1, &[]).json();
    assert_eq!(json["observations"][0]["first"]["index"], serde_json::json!([0, 2]));
    assert_eq!(json["observations"][0]["first"]["actual"], "NaN");
}

#[test]
fn tiny_values_that_differ_by_half_and_other_shapes_fail() {
    let folder = with_a();
    folder.write_npy("tiny.npy", "<f4", false, "(6,)", &VALUES.map(|value| value * 1e-42));
    folder.write_npy("half.npy", "<f4", false, "(6,)", &VALUES.map(|value| value * 5e-43));
    folder.run("compare tiny.npy half.npy").ends(1, &["diverged"]);
    folder.write_npy("turned.npy", "<f4", false, "(3, 2)", &VALUES);
    folder.run("compare a.npy turned.npy").ends(1, &["f32[3, 2], but f32[2, 3] is expected"]);
}

#[test]
fn the_default_limit_is_stated_and_can_be_replaced() {
    let folder = with_a();
    folder.write_npy("b.npy", "<f4", false, "(2, 3)", &VALUES.map(|value| value * 1.000002));
    folder.run("compare a.npy b.npy").ends(0, &["equivalent", "default limit applies: 1e-5"]);
    folder.run("compare a.npy b.npy --ulps 2").ends(1, &["the limit is 2 ULP"]);
    folder.run("compare a.npy b.npy --absolute 1e-4").ends(0, &["your own limit"]);
    folder.run("compare a.npy b.npy --l2 NaN").ends(2, &["finite"]);
}

#[test]
fn a_fault_past_the_first_chunk_is_placed() {
    let (folder, mut values) = (Folder::with(&[]), vec![7u8; 3_000_000]);
    folder.write("a.bin", &values);
    values[2_999_999] = 8;
    folder.write("b.bin", &values);
    folder.run("compare a.bin b.bin --type u8 --shape 1000,3000").ends(1, &["[999, 2999] is 8, expected 7"]);
}

#[test]
fn folders_pair_by_name_and_miss_nothing() {
    let folder = Folder::with(&[("left/notes.txt", "x"), ("empty/.keep", "")]);
    for name in ["left/u.npy", "left/deep/v.npy", "right/u.npy"] {
        folder.write_npy(name, "<f4", false, "(2, 3)", &VALUES);
    }
    folder.run("compare left right").ends(1, &["`deep/v`: right has no array of this name"]);
    folder.write("right/deep/v.raw", bytemuck::cast_slice(&VALUES));
    folder.run("compare left right").ends(0, &["2 identical", "notes.txt"]);
    folder.write_npy("right/u.npy", "<f4", false, "(2, 3)", &VALUES.map(|value| 2.0 * value));
    folder.write("right/u.bin", bytemuck::cast_slice(&VALUES));
    folder.run("compare left right").ends(1, &["`u`"]);
    folder.run("compare empty right").ends(3, &["holds no arrays"]);
}

#[test]
fn the_actual_file_cannot_widen_the_limit() {
    let folder = Folder::with(&[]);
    folder.write_npy("whole.npy", "<i8", false, "(2,)", &[1_000_000i64, 3_000_000]);
    folder.write_npy("near.npy", "<f4", false, "(2,)", &[1_000_005f32, 3_000_005.0]);
    folder.write_npy("huge.npy", "<f4", false, "(2,)", &[1e30f32; 2]);
    folder.run("compare whole.npy near.npy").ends(1, &["diverged"]);
    folder.run("compare near.npy huge.npy --relative 1").ends(1, &["diverged"]);
}

#[test]
fn one_huge_value_does_not_excuse_the_rest() {
    let folder = Folder::with(&[]);
    folder.write_npy("a.npy", "<f4", false, "(4,)", &[1e36f32, 1.0, 2.0, 3.0]);
    folder.write_npy("b.npy", "<f4", false, "(4,)", &[1e36f32, 0.0, 0.0, 0.0]);
    folder.run("compare a.npy b.npy").ends(3, &["inconclusive"]);
}

/// Compares two f32 files of one length under the default limit.
fn compared(expected: &[f32], actual: &[f32], exit_code: i32, says: &[&str]) {
    let folder = Folder::with(&[]);
    folder.write("a.bin", bytemuck::cast_slice(expected));
    folder.write("b.bin", bytemuck::cast_slice(actual));
    folder.run("compare a.bin b.bin --type f32").ends(exit_code, says);
}

/// Scattered over 0..1.
fn scattered(at: usize) -> f32 {
    (at as f64 * 0.618_033_988_75).fract() as f32
}

#[test]
fn fill_values_and_spikes_hide_no_wrong_element() {
    let places: [fn(usize) -> bool; 4] = [|at| at == 7, |at| at % 7 == 0, |at| at % 50 != 1, |at| at < 900];
    for fill in [9.96921e36, 1e30, -9999.0, -999.25] {
        for is_fill in places {
            let expected: Vec<f32> =
                (0..2000).map(|at| if is_fill(at) { fill } else { scattered(at) }).collect();
            let rounded = |&value: &f32| if value == fill { fill } else { value.next_up() };
            let mut actual: Vec<f32> = expected.iter().map(rounded).collect();
            compared(&expected, &actual, 0, &["equivalent"]);
            actual[1051] += 1e-3;
            compared(&expected, &actual, 3, &["[1051] is", "fill values or spikes"]);
        }
    }
}

#[test]
fn each_kind_of_outlier_is_left_out() {
    let outliers: [fn(usize) -> Option<f32>; 4] = [
        |at| (at == 100_001).then_some(1e9),
        |at| [Some(1e30), Some(-9999.0), None, None][at % 4],
        |at| (at % 100 == 0).then(|| 1e6 * (1.0 + 9.0 * scattered(at))),
        |at| (at % 2 == 0).then(|| 1e30 * scattered(at + 1)),
    ];
    for outlier in outliers {
        let expected: Vec<f32> = (0..200_000).map(|at| outlier(at).unwrap_or(scattered(at))).collect();
        let mut actual = expected.clone();
        actual[150_003] += 1e-3;
        compared(&expected, &actual, 3, &["[150003] is"]);
    }
    compared(&[1e30, 0.0, 0.0, 0.0], &[1e30, 0.0, 5.0, 0.0], 3, &["[2] is 5.0"]);
    compared(&[1e30, 2.0, 3.0, 4.0], &[1e30, 2.0, -9999.0, 4.0], 3, &["[2] is -9999.0"]);
    compared(&[1.0, 2.0, 3.0, 4.0], &[1.0, 1e30, 3.0, 4.0], 1, &["diverged"]);
    compared(&[1e30, 1e30, 3.0, 4.0], &[1e30, 2.0, 3.0, 4.0], 1, &["diverged"]);
}

#[test]
fn fields_with_rounding_noise_pass() {
    let fields: [fn(f32) -> f32; 4] = [
        |x| (200.0 * x).sin(),
        |x| (-14.0 * x).exp(),
        |x| (200.0 * x).sin() * (-10.0 * x).exp(),
        |x| if x < 0.3 { 0.0 } else { 1.0 + x },
    ];
    for field in fields {
        let expected: Vec<f32> = (0..5000).map(|at| field(at as f32 / 5000.0)).collect();
        let noisy = |(at, value): (usize, &f32)| value + 1e-7 * (scattered(at) - 0.5);
        compared(&expected, &expected.iter().enumerate().map(noisy).collect::<Vec<_>>(), 0, &["equivalent"]);
    }
    let decaying: Vec<f32> = (0..45).map(|decade| 10f64.powi(-decade) as f32).collect();
    compared(
        &decaying,
        &decaying.iter().map(|value| value.next_up()).collect::<Vec<_>>(),
        0,
        &["equivalent"],
    );
}

#[test]
fn files_that_are_mostly_nan_or_zero_can_be_identical() {
    for filler in [f32::NAN, 0.0] {
        let mut values = [filler; 1000];
        values[3] = 1.0;
        compared(&values, &values, 0, &["identical"]);
    }
}

#[test]
fn zeros_prove_nothing() {
    let folder = Folder::with(&[]);
    folder.write("zeros.bin", [0; 64]);
    folder.run("compare zeros.bin zeros.bin --type f32").ends(3, &["NO VERDICT"]);
}
