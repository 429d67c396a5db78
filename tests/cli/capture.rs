//! `capture`, on a trace from an H200 and on a mock application that plays the driver too.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Folder, checkout, edited, without_a_reference};

fn capture(folder: &Folder, before: &str, path: &str, after: &str) -> crate::support::Ran {
    folder.run_with(&format!("capture {before}"), |command| {
        command.arg(checkout(path)).args(after.split_whitespace()).env("LD_LIBRARY_PATH", folder.path(""));
    })
}

#[test]
fn a_trace_from_a_gpu_becomes_a_case_that_tells_a_right_port_from_a_wrong_one() {
    let folder = Folder::with(&[]);
    let named =
        ["`gather`: not captured", "CUDA graphs", "static_kernel`: not captured, since it has no source"];
    capture(&folder, "-o case --on host --from-trace", "tests/capture/features", "").ends(0, &named);
    insta::assert_snapshot!(folder.text("case/case.toml").split_once("format = 1").unwrap().1);
    capture(&folder, "-o case --on host --from-trace", "tests/capture/features", "")
        .ends(2, &["`--force` replaces it"]);

    let instances = "--instance blas::sum<float,64> --instance blas::sum<float,128>";
    folder.run(&format!("migrate case/source/main.cu -o ports {instances}"));
    let check = || folder.run_with("check case --math default --port ports/main.cl", without_a_reference);
    folder.write(
        "case/case.toml",
        folder.text("case/case.toml") + "\n[unchecked]\nkernels = [\"idle\", \"gather\"]\n",
    );
    check().ends(0, &["the application's own results", "CUDA graphs"]);
    folder.write("ports/main.cl", edited(&folder.text("ports/main.cl"), "in[i + 1]", "in[i]"));
    check().ends(1, &["diverged"]);
}

#[test]
fn the_applications_ending_passes_through_and_only_a_proven_case_gets_a_golden() {
    let kernels = crate::support::checkout_text("tests/capture/mock/kernels.cu");
    let folder = Folder::with(&[("stale.cu", &edited(&kernels, "* 31", "* 33"))]);
    let compile = |command: &mut Command, words: &str| {
        assert!(command.current_dir(folder.path("")).args(words.split(' ')).status().unwrap().success());
    };
    let library = "-shared -fPIC -ldl -Wl,-soname,libcuda.so.1 -o libcuda.so.1";
    compile(Command::new("c++").arg(checkout("tests/capture/mock/mock.cpp")), library);
    compile(&mut Command::new("c++"), "./libcuda.so.1 -o app");

    let options = "--on host --cupti libcuda.so.1 --kernel mix --flags -O2";
    let before = format!("-o case {options} --launches 1.. --max-size 100kB --json --source");
    let ran = capture(&folder, &before, "tests/capture/mock", "-- ./app 1 3000 abort");
    let report = ran.ends(134, &["the mock has ended", "size limit"]).json();
    assert_eq!(
        (&report["replay"]["verdict"], &report["application_exit_code"]),
        (&"identical".into(), &134.into())
    );
    assert!(report["bytes"].as_u64().unwrap() <= 100_000 && folder.path("case/golden/default.json").exists());

    let run =
        |line: &str| folder.run_with(line, |command| _ = command.env("LD_LIBRARY_PATH", folder.path("")));
    run(&format!("capture -o wrong {options} --source stale.cu -- ./app 1 3"))
        .ends(3, &["no golden was written"]);
    assert!(folder.text("wrong/case.toml").contains("unproven = ") && !folder.path("wrong/golden").exists());
    run(&format!("capture {options} --kernel mux --source stale.cu -- ./app"))
        .ends(2, &["did you mean `mix`?"]);
    run("capture --cupti stale.cu -- ./app").ends(3, &["does not load as CUPTI"]);
}

#[test]
fn with_no_gpu_it_says_what_is_needed_and_runs_no_build_of_nvccs() {
    let program = "#include <stdio.h>\n__attribute__((section(\".nv_fatbin\"))) const int code = 1;\n\
                   int main(void) { return !fopen(\"ran\", \"w\"); }\n";
    let folder = Folder::with(&[("app.c", program), ("k.cu", DOUBLES)]);
    crate::programs::shell(&folder, "gcc app.c -o app").ends(0, &[]);
    folder
        .run_with("capture -- ./app", without_a_reference)
        .ends(3, &["NVIDIA GPU", "CUPTI", "portproof cc"]);
    assert!(!folder.path("ran").exists() && !folder.path("captured").exists());
    folder.run("capture --launches 0..5 -- true").ends(2, &["the first launch is 1"]);
}

const DOUBLES: &str = "__global__ void k(float* x) { x[threadIdx.x] *= 2.0f; }";

/// Writes a trace of one launch over 1 to 8, after which the application had `factor` times those.
fn trace(folder: &Folder, source: &str, factor: f32, adjust: impl FnOnce(&mut Value)) {
    let values: Vec<f32> = [1.0, factor].iter().flat_map(|f| (1..=8).map(move |x| f * x as f32)).collect();
    let (float, content) =
        (json!({"numbers": ["f32", 1]}), |at| json!({"at": at, "stored": 32, "bytes": 32}));
    let mut trace = json!({
        "format": 1, "command": "./app", "flags": [], "notes": ["`solve`: not captured"],
        "sources": {"files": ["source/k.cu"], "include_dirs": [], "defines": []},
        "kernels": [{"name": "k", "parameters": [["x", {"pointer": {"to": float, "is_const": false}}]]}],
        "buffers": [{"name": "x", "is_symbol": false, "element": float, "count": 8, "start": content(0)}],
        "events": [
            {"launch": {"kernel": 0, "grid": [1, 1, 1], "block": [8, 1, 1], "shared_bytes": 0,
                "arguments": {"bytes": "00".repeat(8), "links": [{"at": 0, "to": [0, 0]}]}}},
            {"result": {"buffer": 0, "content": content(32)}},
        ],
    });
    adjust(&mut trace);
    folder.write("trace/source/k.cu", source);
    folder.write("trace/contents.bin", bytemuck::cast_slice::<_, u8>(&values));
    folder.write("trace/trace.json", trace.to_string());
}

const FROM_TRACE: &str = "capture --from-trace trace --on host -o case --force";

#[test]
fn an_unproven_case_passes_nothing_and_replaces_no_proven_one() {
    let folder = Folder::with(&[("case/golden/mine.json", "{}"), ("case/source/mine.h", "")]);
    trace(&folder, DOUBLES, 2.0, |_| ());
    folder.run(FROM_TRACE).ends(0, &["bit for bit"]);
    let proven = || ["case/case.toml", "case/golden/default.json"].map(|name| folder.text(name));
    let before = proven();
    trace(&folder, DOUBLES, 3.0, |_| ());
    folder.run(FROM_TRACE).ends(3, &["the unproven one is in case/unproven"]);
    assert!(proven() == before && !folder.path("case/unproven/golden").exists());
    assert!(folder.path("case/golden/mine.json").exists() && folder.path("case/source/mine.h").exists());
    folder.run("check case/unproven --math strict").ends(3, &["not proven", "remove `unproven`"]);

    std::fs::remove_file(folder.path("case/case.toml")).unwrap();
    folder.run(FROM_TRACE).ends(3, &["marked `unproven`"]);
    assert_eq!(std::fs::read_dir(folder.path("case/golden")).unwrap().count(), 1);
}

#[test]
fn a_trace_that_lacks_a_source_or_misplaces_a_link_writes_nothing() {
    let folder = Folder::with(&[]);
    trace(&folder, DOUBLES, 2.0, |trace| trace["sources"]["files"][0] = "source/gone.cu".into());
    folder.run(FROM_TRACE).ends(2, &["gone.cu"]);
    trace(&folder, DOUBLES, 2.0, |t| t["events"][0]["launch"]["arguments"]["links"][0]["at"] = 3.into());
    folder.run(FROM_TRACE).ends(2, &["event 0 does not fit"]);
    assert!(!folder.path("case").exists());
}

#[test]
fn a_faithful_port_passes_a_rounded_replay_and_gaps_outlive_a_new_golden() {
    let folder = Folder::with(&[]);
    trace(&folder, DOUBLES, 2.0 * (1.0 + 1.2e-6), |_| ());
    folder.run(FROM_TRACE).ends(0, &["but for rounding"]);
    let gaps = || {
        folder
            .run("check case --math default")
            .ends(0, &["not covered: `solve`"])
            .text
            .matches("`solve`")
            .count()
    };
    assert_eq!(gaps(), 1);
    folder.run("record case --on host --force").ends(0, &[]);
    assert_eq!(gaps(), 1);
}

#[test]
fn neither_noise_nor_a_result_that_is_never_compared_proves_a_case() {
    let folder = Folder::with(&[]);
    let cancels = "__global__ void k(float* x) { x[threadIdx.x] = (x[threadIdx.x] * 0.1f + 3e6f) - 3e6f; }";
    trace(&folder, cancels, 0.2, |_| ());
    folder.run(FROM_TRACE).ends(3, &["no golden was written"]);
    trace(&folder, DOUBLES, 2.0, |trace| {
        let events = trace["events"].as_array_mut().unwrap();
        events.insert(0, events[1].clone());
    });
    folder.run(FROM_TRACE).ends(3, &["has 2 results, and the replay 1"]);
}

#[test]
fn a_variable_named_t_a_hidden_header_and_a_define_with_a_dollar_are_kept() {
    let folder = Folder::with(&[("trace/source/.deps/q.h", "__constant__ float t;")]);
    let source =
        "#include \".deps/q.h\"\n__global__ void k(float* x) { x[threadIdx.x] *= t * (sizeof(A) - 7); }";
    trace(&folder, source, 4096.0, |trace| {
        trace["sources"]["defines"] = json!([["A", "\"${HOME}\""]]);
        let (two, element) = (json!({"at": 4, "stored": 4, "bytes": 4}), &trace["buffers"][0]["element"]);
        let symbol = json!({"name": "t", "is_symbol": true, "element": element, "count": 1, "start": two});
        trace["buffers"].as_array_mut().unwrap().push(symbol);
        let turn = [json!({"write": {"to": [1, 0], "content": two}}), trace["events"][0].clone()];
        trace["events"].as_array_mut().unwrap().splice(..1, turn.iter().cycle().take(24).cloned());
    });
    folder.run(FROM_TRACE).ends(0, &["bit for bit"]);
    assert!(folder.text("case/case.toml").contains("for t_2 in 0..12"));
}
