//! The case file: everything that it can say, and what it says of mistakes.

use crate::support::{Folder, SCALE_CASE, checkout, checkout_text, edited, has_gpu, scale};

fn features(line: &str) -> crate::support::Ran {
    Folder::with(&[]).run_with(line, |command| _ = command.arg(checkout("tests/features/features.toml")))
}

#[test]
fn every_kind_of_argument_reaches_both_sides() {
    let ran = features("check --on opencl:0 --math strict --reference host --json").ends(0, &[]);
    assert_eq!(ran.verdicts(), ["by_hand strict identical"]);
}

#[test]
fn a_gpu_takes_every_kind_of_argument_too() {
    if has_gpu("a_gpu_takes_every_kind_of_argument_too") {
        features("check --on cuda --math strict --reference host").ends(0, &["identical"]);
    }
}

/// Agreement alone would not show an argument that reached both sides wrongly.
#[test]
fn arguments_have_the_values_that_the_script_gave() {
    let folder = Folder::with(&[]);
    let case = checkout("tests/features/features.toml");
    folder.run_with("run --on host --math strict --out out", |command| _ = command.arg(case)).ends(0, &[]);
    let expected = [
        -128.0,
        255.0,
        -32768.0,
        65535.0,
        -7.0,
        4294967295.0,
        -9e18,
        2f64.powi(64),
        1.0,
        0.1,
        3.0,
        0.5,
        42.0,
        2.5,
        6.0,
        1.0,
    ];
    assert_eq!(folder.read_npy::<f64>("out/echo.npy"), expected);
    assert_eq!(folder.read_npy::<i32>("out/ramp.npy"), [5, 5, 12, 13, 14, 15, 0, 1]);
    assert_eq!(folder.read_npy::<u32>("out/calls.npy"), [3]);
    assert_eq!(folder.read_npy::<f32>("out/bodies.mass.npy"), [4.0; 4]);
}

#[test]
fn the_traps_give_the_gpus_bits_on_cuda() {
    if !has_gpu("the_traps_give_the_gpus_bits_on_cuda") {
        return;
    }
    let files = std::fs::read_dir(checkout("tests/traps")).unwrap().map(|file| file.unwrap().path());
    let traps: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|extension| extension == "npz")).collect();
    assert_eq!(traps.len(), 17);
    for trap in traps {
        let folder = Folder::with(&[]);
        let line = format!(
            "run --on cuda --math strict --out out --set trap={}",
            trap.file_stem().unwrap().display()
        );
        folder.run_with(&line, |command| _ = command.arg(checkout("tests/traps/traps.toml"))).ends(0, &[]);
        folder
            .run_with("compare", |command| _ = command.arg(trap).arg("out"))
            .ends(0, &["PASSED: 2 identical"]);
    }
}

#[test]
fn an_input_file_is_converted_and_never_overwritten() {
    let folder = scale();
    folder.write_npy("x.npy", ">f8", false, "(3,)", &[1.0f64, 2.0, 4.0].map(f64::to_be_bytes));
    folder.edit("k.toml", "uniform = [-1, 1]", "file = 'x.npy'");
    folder.run("run k.toml --set n=3 --math strict --out out").ends(0, &[]);
    assert_eq!(folder.read_npy::<f32>("out/y.npy"), [1.0f32, 2.0, 4.0].map(|x| 0.3 * x + 0.7));
    folder.run("run k.toml --set n=3 --out .").ends(2, &["is an input"]);
    folder.run("run k.toml").ends(2, &["has the shape [1000], but its values have [3]"]);
}

#[test]
fn mistakes_point_at_their_place_and_suggest_a_name() {
    let folder = scale();
    let mistakes = [
        ("format = 1", "format = 2"),
        ("source", "sourse"),
        ("k.cu", "none.cu"),
        ("uniform", "unifrom"),
        ("\"f32\"", "\"float\""),
        ("[\"n\"]", "[\"m + 1\"]"),
        ("y = {", "in = {"),
        ("[x, y,", "[x, yy,"),
        ("launch(", "lanch("),
        ("n]);", "n];"),
        ("\"scale\"", "\"scael\""),
        ("0.3, n]", "n]"),
        ("0.3, n]", "0.3, 2.5]"),
        ("[ports]", "[sets.odd]\nm = 3\n[ports]"),
        ("[ports]", "[tolerances]\nyy = { ulps = 1 }\n[ports]"),
    ];
    let messages = mistakes.map(|(from, to)| {
        folder.write("k.toml", edited(SCALE_CASE, from, to));
        folder.run("check k.toml --reference host").ends(2, &["k.toml:"]).text
    });
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn what_could_never_run_is_refused() {
    let folder = scale();
    let launch = "launch(\"scale\", ceil_div(n, 64), 64, [x, y, 0.3, n]);";
    let limits = "[limits]\noperations = 200000\ntransfers = 50\n";
    let scripts = [
        ("loop {}".to_owned(), "may never end"),
        (format!("loop {{ {launch} }}"), "may never end"),
        (format!("loop {{ try {{ {launch} observe(y); }} catch {{}} }}"), "may never end"),
        (format!("while y[0] < 100.0 {{ {launch} }}"), "50 transfers"),
        (format!("let first = x[0]; let t = 0; while t < n {{ {launch} }}"), "may never end"),
        ("sleep(1000);".into(), "cannot sleep"),
        ("fn deeper(n) { deeper(n + 1) } deeper(0);".into(), "Stack overflow"),
        ("let a = []; a.pad(1 << 40, 0);".into(), "at most"),
        (launch.replace("64, [", "2048, ["), "1024 is the most"),
        (launch.replace("ceil_div(n, 64)", "0"), "from 1 to"),
        (launch.replace("ceil_div(n, 64)", "[1, 70000]"), "65535 is the most"),
        (launch.replace("]);", "], 1 << 30);"), "shared memory"),
    ];
    for (script, message) in scripts {
        folder.write("k.toml", edited(SCALE_CASE, launch, &script) + limits);
        folder.run("check k.toml").ends(2, &[message]);
    }
    for shape in ["[1000000, 1000000]", "[\"1 << 62\", 64]", "[-1]"] {
        folder.write("k.toml", edited(SCALE_CASE, "[\"n\"]", shape));
        folder.run("check k.toml").ends(2, &["k.toml:11"]);
    }
}

#[test]
fn the_published_schema_is_the_current_one() {
    assert_eq!(
        Folder::with(&[]).run("schema").text,
        checkout_text("docs/case.schema.json"),
        "run `portproof schema` into it"
    );
}

#[test]
fn the_setup_comes_before_every_script_and_mistakes_in_either_have_their_place() {
    let setup =
        "setup = '''\nlet gain = 0.3;\nfn blocks(n, size) { ceil_div(n, size) }\nfill(x, 2, 5);\n'''\nrun =";
    let own = "mine = { source = 'k.cl', run = 'launch(\"scale\", blocks(n, 8), 8, [x, y, gain, n]);' }";
    let case = edited(&edited(SCALE_CASE, "run =", setup), "mine = \"k.cl\"", own);
    let folder = scale();
    folder.write("k.toml", &case);
    folder.run("record k.toml --on host").ends(0, &[]);
    folder.run("check k.toml --on opencl:0 --math strict").ends(0, &["identical"]);
    for (from, to, code, said) in [
        ("fill(x, 2", "fill(x, 3", 3, "stale"),
        ("fill(x, 2", "fill(xx, 2", 2, "k.toml:6:6"),
        ("[x, y, 0.3", "[x, yy, 0.3", 2, "k.toml:9:42"),
    ] {
        folder.write("k.toml", edited(&case, from, to));
        folder.run("check k.toml --on opencl:0").ends(code, &[said]);
    }
}

#[test]
fn the_length_of_a_structs_array_may_follow_a_parameter() {
    let source = "struct Taps { float w[ORDER + 1]; int n; };
        __global__ void k(Taps taps, float* y) { *y = taps.w[ORDER] + taps.n; }";
    let case = r#"format = 1
        source = "k.cu"
        defines = { ORDER = "${order}" }
        run = 'let w = []; w.pad(order + 1, 0.5); launch("k", 1, 1, [Taps(#{ w: w, n: order }), y]);'
        params = { order = 2 }
        structs.Taps = { w = "f32[order + 1]", n = "i32" }
        buffers.y = { type = "f32", shape = 1 }"#;
    let folder = Folder::with(&[("k.cu", source), ("k.toml", case)]);
    folder.run("run k.toml --on host --set order=4 --out .").ends(0, &[]);
    assert_eq!(folder.read_npy::<f32>("y.npy"), [4.5]);
    folder.run("run k.toml --on host --set order=-1").ends(2, &["a whole number of at least 1, not 0"]);
    folder.edit("k.toml", "[order + 1]", "[oder + 1]");
    folder.run("run k.toml --on host").ends(2, &["`oder`", "`order`"]);
}
