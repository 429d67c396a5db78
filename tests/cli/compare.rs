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

#[test]
fn zeros_prove_nothing() {
    let folder = Folder::with(&[]);
    folder.write("zeros.bin", [0; 64]);
    folder.run("compare zeros.bin zeros.bin --type f32").ends(3, &["NO VERDICT"]);
}
