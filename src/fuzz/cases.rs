//! What users write by hand: case files and RTM's parameter files.

use std::fs;

use super::{allocating_at_most, copy_of, run};
use crate::case::golden::MadeFrom;
use crate::case::rtm::Parameters;
use crate::case::{Case, Request};

const CASE: &str = r#"format = 1
source = "k.cu"
include_dirs = ["."]
defines = { N = "${n}" }
expect = "identical"
result = "u"
run = '''
write(weights, u + 4);
for t in 0..3 {
    launch("grow", [ceil_div(n, 4), 2], [4, 1], [u + 1, Step(#{ dt: 0.1, g: [0, 0, -9.8], to: v }), bf16(2), ()], 16 * n);
    swap(u, v); points(n * 2);
}
fill(u, 2, 3); copy(u + 1, v, 2); write(counts, [1, 2]);
launch("reverse", 1, n, [texture(plane), linear_texture(u), u64(7), f32(1.5)]);
observe(u); observe(bodies, "all");
'''
[params]
n = 8
gain = 0.5
[sets.odd]
n = 7
[structs]
Body = { mass = "f32", at = "f64x3", id = "i16[2]" }
Step = { dt = "f32", g = "f32[3]", to = "f32*" }
[buffers]
u = { type = "f32", shape = ["n + 2", 2], uniform = [-1, 1], seed = 3 }
v = { type = "f32", shape = ["n + 2", 2], normal = [0, 1] }
plane = { type = "f16x2", shape = [4, 4], fill = 2 }
counts = { type = "u8", shape = 2, values = [1, 2] }
wide = { type = "i64", shape = 3, uniform = [-5, 100] }
bodies = { type = "Body", shape = "n / 2", uniform = [0, 9] }
[symbols]
weights = { type = "f32*" }
[tolerances]
u = { absolute = 0.001, ulps = 4 }
[bench]
cpu = { n = 64 }
work.grow = { flops = "7 * n", bytes = "8 * n" }
[ports.tiled]
source = "k.cl"
params = { tile = 16 }
tune = { tile = [8, 16] }
defines = { TILE = "${tile}" }
buffers = { partial = { type = "f32", shape = 64 } }
run = 'fill(partial, tile); observe(u); observe(bodies, "all");'
[ports.program]
command = ["./k", "${outputs}", "${n}"]
"#;

/// It keeps a loop that has become endless short.
const LIMITS: &str = "\n[limits]\noperations = 3000\n";

#[test]
fn a_mutated_case_loads_or_is_refused() {
    let folder = copy_of("tests/stored/format1");
    let path = folder.path().join("k.toml");
    let scraps = [
        "é", "\"", "[", "]", "${", "}", ".", "-", "n * ", " * n", "[]", "\"\"", "x4", "*", "Body", "\\u0000",
        "\n", "()",
    ];
    run(300, |dice| {
        let text = dice.damaged_text(CASE, &scraps);
        fs::write(&path, text.clone() + LIMITS).unwrap();
        let request = Request { path: path.clone(), ..Request::default() };
        let Ok(cases) = allocating_at_most(64 << 20, || Case::load_sets(request)) else { return false };
        // A buffer of gigabytes is within the limits, but too slow to make here.
        if !["21474836", "42949672", "0x7fff", "65536"].iter().any(|large| text.contains(large)) {
            let _ = allocating_at_most(256 << 20, || MadeFrom::of(&cases[0]));
        }
        true
    });
}

#[test]
fn no_misspelt_key_of_a_case_is_passed_over() {
    let folder = copy_of("tests/stored/format1");
    let request = Request { path: folder.path().join("k.toml"), ..Request::default() };
    let loads = |text: &str| {
        fs::write(&request.path, text).unwrap();
        Case::load_sets(request.clone()).map(drop)
    };
    let sound = format!("{CASE}{LIMITS}");
    loads(&sound).unwrap();
    let keys = "format source include_dirs defines expect result run params sets structs buffers type shape uniform seed \
        normal fill values symbols tolerances absolute ulps bench cpu work flops bytes ports tune command limits operations";
    for range in super::tokens(&sound) {
        let is_key = [" =", "]", "."].iter().any(|next| sound[range.end..].starts_with(next));
        if is_key && keys.split_whitespace().any(|key| key == &sound[range.clone()]) {
            let misspelt = format!("{}q{}", &sound[..range.end], &sound[range.end..]);
            assert!(loads(&misspelt).is_err(), "{misspelt}");
        }
    }
}

const PARAMETERS: &str = "tmpdir=out\nvpfile=\"v.bin\" # m/s\nnx=41\nnz=40\nnt=400\ndx=10.\ndz=10.\ndt=0.001\nfpeak=30.\n\
    ns=2\nfsx=10\nds=20\nsz=1\ngz=2\norder=6\nnxb=20\nnzb=20\nfac=0.5\n";

fn parameters(text: impl AsRef<[u8]>) -> Result<Parameters, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Parameters::read(file.path(), &[]).map_err(|error| error.to_string())
}

#[test]
fn a_mutated_parameter_file_never_puts_a_shot_outside_the_model() {
    run(1000, |dice| {
        let text =
            dice.damaged_text(PARAMETERS, &["é", "#", " ", "\"", "'", "=", "\r", "\u{feff}", ",", "-", "e9"]);
        let Ok(Parameters { settings: s, .. }) = allocating_at_most(1 << 20, || parameters(&text)) else {
            return false;
        };
        assert!(s.column(0) < s.nx && s.column(s.ns - 1) < s.nx && s.sz.max(s.gz) < s.nz, "{s:?}");
        assert!(
            [s.dx, s.dz, s.dt, s.fpeak, s.fac].iter().all(|value| value.is_normal() && *value > 0.0),
            "{s:?}"
        );
        true
    });
}

#[test]
fn two_parameters_on_one_line_are_never_read_as_one() {
    for (at, _) in
        PARAMETERS.trim_end().match_indices('\n').filter(|&(at, _)| !PARAMETERS[..at].ends_with("m/s"))
    {
        for separator in [" ", "\t", ";", ", "] {
            let joined = [&PARAMETERS[..at], separator, &PARAMETERS[at + 1..]].concat();
            assert!(
                parameters(&joined).err().is_some_and(|error| error.contains("a line of its own")),
                "{joined}"
            );
        }
    }
}

#[test]
fn a_path_in_a_parameter_file_is_read_as_written_or_refused() {
    let output = |value: &[u8]| {
        let read = parameters([b"tmpdir=", value, &PARAMETERS.as_bytes()["tmpdir=out".len()..]].concat());
        read.map(|read| read.output.file_name().unwrap().to_str().unwrap().to_owned())
    };
    for (value, name) in
        [("\"run #2\" # new", "run #2"), ("é t#1 # x", "é t#1"), ("'a ns=4'", "a ns=4"), ("a f=2", "a f=2")]
    {
        assert_eq!(output(value.as_bytes()).unwrap(), name);
    }
    assert!(output(b"r\xe9sultats").unwrap_err().contains("not UTF-8"));
    assert!(output(b"\"out").unwrap_err().contains("not closed"));
    // Files that were joined keep a byte-order mark in the middle.
    assert_eq!(parameters(PARAMETERS.replace("ns=", "\u{feff}ns=")).unwrap().settings.ns, 2);
}
