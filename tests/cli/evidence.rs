//! No pass without evidence, and no blame without it: each folder of tests/verdicts is one kind of wrong verdict.

use std::process::Command;

use crate::support::{Folder, Ran, checkout};

fn case(name: &str) -> Folder {
    let folder = Folder::with(&[]);
    for file in std::fs::read_dir(checkout("tests/verdicts").join(name)).unwrap().flatten() {
        folder.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    folder
}

fn check(folder: &Folder) -> Ran {
    folder.run("check case.toml")
}

fn append(folder: &Folder, text: &str) {
    folder.write("case.toml", format!("{}\n{text}\n", folder.text("case.toml")));
}

/// Does as the message says, and expects a pass.
#[track_caller]
fn follow_the_advice(folder: &Folder, ran: Ran) -> Ran {
    let (_, advice) = ran.text.split_once("add under ").expect(&ran.text);
    let (table, rest) = advice.split_once(":\n").unwrap();
    append(folder, &format!("{table}\n{}", rest.lines().next().unwrap()));
    check(folder).ends(0, &[])
}

macro_rules! each_ends {
    ($($test:ident: $name:literal, $code:literal, $parts:expr;)*) => {
        $(#[test] fn $test() { check(&case($name)).ends($code, &$parts); })*
    };
}

each_ends! {
    a_truncated_half_is_wrong: "f16-truncated", 1, ["`y`"];
    a_dropped_f64_accumulator_is_no_pass: "f64-dropped-word-left", 3, ["rounds worse than the reference"];
    a_reference_that_blew_up_proves_nothing: "nan-reference", 3, ["254 of the reference's 256 values are NaN"];
    a_stray_read_times_zero_is_found: "oob-read-masked", 1, ["read out of bounds"];
    a_missing_barrier_is_found: "race-matmul-second-barrier", 1, ["data race in local memory"];
    local_memory_that_is_never_cleared_is_found: "uninit-local", 1, ["uninitialised"];
    a_union_hides_no_dropped_terms: "union-port-drops-terms", 1, ["that is not rounding"];
    unordered_keeps_a_struct_whole: "unordered-tears-structs", 1, ["`out.value`", "once both are sorted"];
    a_tie_that_any_thread_may_win_is_not_blamed: "right-argmax-any-tie", 3, ["`at`", "`unordered`"];
    bfloat16_is_judged_in_its_own_steps: "right-bf16-one-ulp", 0, [];
    shared_memory_carved_from_bytes_is_widened: "right-carved-shared", 0, ["2 equivalent"];
    the_rounding_of_a_constant_is_not_blamed: "right-dft-reduced-angle", 3, ["a constant that is rounded otherwise"];
    float_atomics_inside_the_limit_pass: "right-float-atomics", 0, [];
    integers_may_move_in_default_mode_as_the_references_do: "right-mandelbrot", 0, ["1 identical"];
}

#[test]
fn a_zero_crossing_is_no_fault() {
    case("right-wave-zero-crossing").run("check case.toml --math default").ends(0, &["equivalent"]);
}

#[test]
fn an_output_is_also_tried_from_other_contents() {
    let folder = case("accumulates-into-output");
    check(&folder).ends(1, &["the port computes 1024 of its elements", "`+=`"]);
    folder.run("record case.toml --on host").ends(0, &[]);
    folder.run_with("check case.toml", crate::support::without_a_reference).ends(1, &["`+=`"]);
    folder.edit("case.toml", "shape = 1024 }", "shape = 1024, fill = 0 }");
    check(&folder).ends(0, &[]);
}

#[test]
fn a_store_in_place_of_a_sum_passes_only_if_the_case_promises_zeros() {
    let folder = case("accumulates-into-output");
    folder.edit("k.cu", "y[i] =", "y[i] +=");
    check(&folder).ends(0, &[]);
    folder.edit("k.cl", "y[i] +=", "y[i] =");
    check(&folder).ends(3, &["the port overwrites 1024 of its elements", "fill = 0"]);
}

#[test]
fn a_counter_that_needs_its_zero_hides_no_other_output() {
    let folder = case("unobserved-output");
    folder.edit("k.cu", "z[i] = x[i] + 1.0f", "z[i] += x[i]");
    folder.edit("k.cl", "z[i] = x[i] - 1.0f", "z[i] += x[i]");
    folder.edit("k.cl", "y[i] =", "y[i] +=");
    check(&folder).ends(1, &["`y`", "`+=`"]);
}

#[test]
fn an_unobserved_output_is_compared_live_and_from_a_golden() {
    let folder = case("unobserved-output");
    check(&folder).ends(1, &["`z` (not observed; at the end)"]);
    folder.run("record case.toml --on host").ends(0, &[]);
    folder.run_with("check case.toml", crate::support::without_a_reference).ends(1, &["`z`"]);
    folder.edit(
        "case.toml",
        "mine = \"k.cl\"",
        "mine = { source = \"k.cl\", run = 'launch(\"k\", 32, 32, [x, y, z]); observe(y);' }",
    );
    check(&folder).ends(1, &["`z`"]);
    append(&folder, "[unchecked]\nbuffers = [\"z\"]");
    check(&folder).ends(0, &["under [unchecked]: `z`", "narrowed by [unchecked]"]);
}

#[test]
fn lost_accuracy_comes_with_the_line_that_accepts_it() {
    let folder = case("kahan-dropped");
    let ran = check(&folder).ends(3, &["rounds worse than the reference", "ULP"]);
    follow_the_advice(&folder, ran).ends(0, &["the case's own tolerance"]);
}

#[test]
fn what_the_case_does_not_exercise_leaves_no_verdict_until_it_says_so() {
    for (name, cause) in [
        ("unlaunched-kernel", "never launches `scale`"),
        ("kernel-wrote-nothing", "no launch of `smooth` changed any memory"),
        ("zero-beside-flag", "`y` all or nearly all zero"),
        ("solver-iterations", "launches with the port"),
    ] {
        let folder = case(name);
        let ran = check(&folder).ends(3, &[cause]);
        if name != "solver-iterations" {
            follow_the_advice(&folder, ran).ends(0, &["narrowed by [unchecked]"]);
        }
    }
}

#[test]
fn a_result_in_the_order_of_atomics_names_unordered() {
    let folder = case("right-compaction-flaky");
    let ran = check(&folder).ends(3, &["2 inconclusive", "out = { unordered = true }"]);
    follow_the_advice(&folder, ran);
    folder.edit("k.cl", "= i;", "= i + (x[i] > 990);");
    check(&folder).ends(1, &["once both are sorted"]);
}

#[test]
fn unordered_buffers_that_move_together_must_stay_paired() {
    let folder = case("unordered-tears-structs");
    folder.edit(
        "case.toml",
        "out, count]); observe(out);",
        "keys, values, count]); observe(keys); observe(values);",
    );
    folder.edit(
        "case.toml",
        "out = { type = \"P\",",
        "keys = { type = \"i32\", shape = 1024 }\nvalues = { type = \"f32\",",
    );
    folder.edit(
        "case.toml",
        "out = { unordered = true }",
        "keys.unordered = true\nvalues.unordered = true\ncount.absolute = 1024",
    );
    for (file, pointer) in [("k.cu", ""), ("k.cl", "__global ")] {
        folder.edit(file, "P* out", &format!("int* keys, {pointer}float* values"));
        let text = folder.text(file).replace("out[at].key", "keys[at]").replace("].value", "]");
        folder.write(file, text.replace("out[", "values["));
    }
    check(&folder).ends(3, &["paired otherwise"]);
}

#[test]
fn a_pass_states_its_reach() {
    let folder = case("branch-never-taken");
    let ran = check(&folder).ends(0, &["1 of 1 kernel launched; never ran: k.cl:1"]);
    assert!(ran.text.lines().filter(|line| line.starts_with("mine")).all(|line| line.len() <= 100));
    let json = folder.run("check case.toml --no-sanitize --json").ends(0, &["not sanitized"]).json();
    let reach = &json["cases"][0]["reach"]["ports"][0];
    assert_eq!(reach["lines"]["unreached"][0]["first_line"], 1, "{reach}");
    assert_eq!(reach["sanitizing"], "declined");
    folder.write("result.json", json.to_string());
    folder.run("report result.json --format markdown").ends(0, &["never ran: k.cl:1", "no-sanitize"]);
}

#[test]
fn without_oclgrind_a_hand_written_port_has_no_verdict() {
    let folder = case("branch-never-taken");
    folder.write("bin/oclgrind", "#!/bin/sh\nexit 127\n");
    std::fs::set_permissions(
        folder.path("bin/oclgrind"),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let path = format!("{}:{}", folder.path("bin").display(), std::env::var("PATH").unwrap());
    let run = |line: &str| folder.run_with(line, |command| _ = command.env("PATH", &path));
    run("check case.toml").ends(3, &["apt-get install oclgrind", "--no-sanitize"]);
    run("check case.toml --no-sanitize").ends(0, &[]);
    folder.run("migrate k.cu -o migrated").ends(0, &[]);
    run("check case.toml --port mine=migrated/k.cl").ends(0, &[]);
}

#[test]
fn a_launchers_variables_skip_no_check() {
    let in_an_array = |command: &mut Command| {
        command.env("SLURM_ARRAY_TASK_ID", "2").env("SLURM_ARRAY_TASK_COUNT", "4");
    };
    case("launcher-nothing-checked").run_with("check case.toml", in_an_array).ends(1, &["diverged"]);
}

#[test]
fn mutate_passes_no_unproven_case() {
    case("mutate-unproven").run("mutate case.toml --mutants 3").ends(3, &["not proven"]);
}

/// `case.toml` with a script of the port's own.
fn with_own_script(folder: &Folder, script: &str) {
    folder.edit("case.toml", "mine = \"k.cl\"", &format!("mine = {{ source = \"k.cl\", run = '{script}' }}"));
}

#[test]
fn an_own_script_that_does_not_clear_what_the_reference_clears_is_no_pass() {
    let folder = case("accumulates-into-output");
    folder.edit("k.cu", "y[i] =", "y[i] +=");
    folder.edit("case.toml", "launch(", "fill(y, 0); launch(");
    with_own_script(&folder, "launch(\"k\", 32, 32, [x, y, 1024]); observe(y);");
    check(&folder).ends(3, &["from old contents"]);
    folder.edit("case.toml", "run = 'launch(", "run = 'fill(y, 0); launch(");
    check(&folder).ends(0, &[]);
}

#[test]
fn what_a_script_steers_by_is_compared_when_it_is_first_read() {
    let folder = case("solver-iterations");
    folder.edit("k.cl", "p[i] = r[i];", "p[i] = r[i] + s[2] / s[0] * p[i];");
    folder.edit("k.cl", "s[at] = t;", "s[at] = at == 2 ? 1.001f * t : t;");
    folder.run("check case.toml --math strict").ends(1, &["as the script first reads it"]);
}

#[test]
fn a_program_is_also_tried_from_other_contents() {
    let folder = case("accumulates-into-output");
    let program = "#include <stdio.h>
        float x[1026], y[1024];
        int main(int count, char** paths) {
            fread(x + 1, 4, 1024, fopen(paths[1], \"r\"));
            fread(y, 4, 1024, fopen(paths[2], \"r\"));
            for (int i = 0; i < 1024; i++) y[i] += x[i] - 2.0f * x[i + 1] + x[i + 2];
            return fwrite(y, 4, 1024, fopen(paths[3], \"w\")) != 1024;
        }";
    folder.write("k.c", program);
    let port = r#"mine.build = ["gcc", "k.c", "-o", "${scratch}/k"]
        mine.command = ["${scratch}/k", "${inputs}/x.raw", "${inputs}/y.raw", "${outputs}/y.raw"]"#;
    folder.edit("case.toml", "mine = \"k.cl\"", port);
    check(&folder).ends(1, &["from old contents"]);
    folder.edit("k.c", "y[i] +=", "y[i] =");
    check(&folder).ends(0, &[]);
}

#[test]
fn a_size_that_is_timed_and_not_checked_is_no_pass() {
    case("bench-unchecked-size")
        .run("bench case.toml --repeats 2 --emulation 0 --set steps=40")
        .ends(3, &["unchecked"]);
}

#[test]
fn scratch_memory_of_the_ports_own_must_not_count_on_zeros() {
    let folder = case("union-port-drops-terms");
    let port = "__kernel void parts(__global const float* x, __global float* w) { w[get_global_id(0)] += x[get_global_id(0)]; }
        __kernel void k(__global const float* w, __global float* y) { float s = 0; for (int j = 0; j < 64; j++) s += w[j]; *y = s; }";
    folder.write("k.cl", port);
    folder.write("case.toml", folder.text("case.toml").replace("1000015", "64"));
    let own = r#"mine.source = "k.cl"
        mine.run = 'launch("parts", 1, 64, [x, w]); launch("k", 1, 1, [w, y]); observe(y);'
        mine.buffers.w = { type = "f32", shape = 64 }"#;
    folder.edit("case.toml", "mine = \"k.cl\"", own);
    check(&folder).ends(3, &["from old contents", "`w`"]);
    folder.edit("k.cl", "] += x", "] = x");
    check(&folder).ends(0, &[]);
}

#[test]
fn what_cannot_fit_is_refused_and_not_tried() {
    let mut limited = Command::new("sh");
    limited.args(["-c", "ulimit -v 6000000; exec \"$0\" \"$@\"", env!("CARGO_BIN_EXE_portproof")]);
    case("abort-under-ulimit").run_as(&mut limited, "check case.toml").ends(2, &["ulimit -v"]);
    case("struct-doubles-hang").run("migrate k.cu -o out").ends(1, &["k.cu:"]);
}
