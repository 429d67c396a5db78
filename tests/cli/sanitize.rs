//! The sanitizer of `portproof check`. These tests need Oclgrind.

use std::process::Command;

use crate::support::{Folder, Ran, checkout_text, scale};

/// A port that runs `script` on kernels of faulty.cl, and is right as far as `check` can see.
fn faulty(script: &str) -> Folder {
    let folder = scale();
    folder.write("my kernels/faulty.cl", checkout_text("tests/cli/faulty.cl"));
    folder.edit("k.cl", "\n", "\n#include \"my kernels/faulty.cl\"\n");
    let port = format!(
        r#"[ports.mine]
source = "k.cl"
params = {{ m = 32 }}
buffers = {{ p = {{ type = "f32", shape = "m" }}, q = {{ type = "f32", shape = "m" }} }}
run = '''
{script}
launch("scale", ceil_div(n, 64), 64, [x, y, 0.3, n]);
'''"#
    );
    folder.edit("k.toml", "[ports]\nmine = \"k.cl\"", &port);
    folder
}

/// Each as `kernel kind memory lines`.
fn findings(ran: &Ran) -> Vec<String> {
    let shown = |finding: &serde_json::Value| {
        let lines = finding["sites"].as_array().unwrap().iter().map(|site| site["line"].to_string());
        let words = ["kernel", "kind", "memory"].map(|key| finding[key].as_str().unwrap_or("-").to_owned());
        Vec::from_iter(words.into_iter().chain(lines)).join(" ")
    };
    ran.json()["sanitizer"][0]["findings"].as_array().unwrap().iter().map(shown).collect()
}

/// The port runs `script` with `--sanitize`, and that finds each of `expected` once.
fn finds(script: &str, expected: &[&str]) -> Ran {
    let ran = faulty(script).run("check k.toml --math strict --sanitize --json").ends(1, &["FAILED"]);
    let found = findings(&ran);
    for expected in expected {
        assert_eq!(found.iter().filter(|line| line == expected).count(), 1, "{expected}: {found:#?}");
    }
    ran
}

#[test]
fn planted_faults_are_found_at_their_lines() {
    let ran = finds(
        r#"for name in ["local_race", "race_between_groups", "reads_past_the_end", "overruns_local",
    "divergent_barrier"] { launch(name, 2, 16, [p, q, m, 0]); }
launch("reads_before_the_start", 1, 16, [p + 1, q, m, 0]);
launch("race_between_rows_of_groups", [2, 2], [16, 1], [p, q, m, 0]);"#,
        &[
            "divergent_barrier divergence - 37",
            "local_race race local 8 9",
            "overruns_local stray_write local 24",
            "overruns_local stray_read local 26",
            "race_between_groups race global 13 14",
            "reads_past_the_end stray_read global 17",
            "reads_before_the_start stray_read global 46",
            "race_between_rows_of_groups race global 49 49",
        ],
    );
    let reason = ran.rows().last().unwrap()["reason"].as_str().unwrap().to_owned();
    for part in
        ["data race in local memory, 32 times", "my kernels/faulty.cl:8: write by", "y[I] = tile[15 - L];"]
    {
        assert!(reason.contains(part), "no `{part}` in:\n{reason}");
    }
}

#[test]
fn unwritten_memory_that_reaches_a_result_is_found() {
    finds(
        r#"for name in ["reads_unwritten_local", "sums_from_unwritten_private", "minimum_from_unwritten_private",
    "counts_in_unwritten_local", "forgets_a_field"] { launch(name, 2, 16, [p, q, m, 0]); }"#,
        &[
            "reads_unwritten_local uninitialised local 32 32",
            "sums_from_unwritten_private uninitialised private 55 56",
            "minimum_from_unwritten_private uninitialised private 61 61",
            "counts_in_unwritten_local uninitialised local 68 68",
            "forgets_a_field uninitialised private 77 77",
        ],
    );
}

#[test]
fn atomics_excuse_no_race_beside_them() {
    finds(
        r#"for name in ["reads_a_sum_before_the_barrier", "swaps_without_a_loop", "takes_a_ticket_in_two_steps"] {
    launch(name, 2, 16, [p, q, m, 0]);
}"#,
        &[
            "reads_a_sum_before_the_barrier race local 90 91",
            "swaps_without_a_loop race global 95 96",
            "takes_a_ticket_in_two_steps race global 100 101",
        ],
    );
    for flaw in [1, 2] {
        finds(
            &format!(r#"launch("last_group_sums", 4, 8, [p, q, m, {flaw}]);"#),
            &["last_group_sums race global 110 117"],
        );
    }
}

#[test]
fn by_default_a_large_run_is_replayed_at_its_edges_and_extremes() {
    let folder = faulty(
        r#"launch("reads_past_the_end", m / 16, 16, [p, q, m, 0]);
launch("reads_past_the_end_in_one_row", [64, 32], [16, 4], [p, q, m, 0]);
for t in 0..20 { launch("reads_past_the_end_at_one_step", m / 16, 16, [p, q, m, t]); }"#,
    );
    folder.run("check k.toml --math strict --set m=1048576").ends(
        1,
        &[
            "faulty.cl:17: read by work-item (1048575, 0, 0)",
            "`reads_past_the_end_in_one_row`: read out of bounds in global memory",
            "`reads_past_the_end_at_one_step`: read out of bounds in global memory, once",
            " of 65536 work-groups",
        ],
    );
}

/// The sanitizer replays some of every kernel that `script` launches, and finds nothing.
fn finds_nothing(script: &str, options: &str) {
    let ran = faulty(script).run(&format!("check k.toml --math strict --sanitize --json {options}"));
    assert_eq!(findings(&ran), [""; 0]);
    assert!(ran.rows().iter().all(|row| row["verdict"] == "identical"), "{}", ran.text);
}

#[test]
fn benign_code_raises_no_alarm() {
    finds_nothing(
        r#"launch("last_group_sums", m / 16, 16, [q, p, m, 0]);
for name in ["same_value", "adds_floats", "raises_a_maximum", "copies_padding", "leaves_lanes_unused",
    "stores_halves", "copies_asynchronously", "knows_its_grid"] { launch(name, m / 16, 16, [p, q, m, 0]); }
launch("copies_unused_cells", 2, 16, [p + 1, q + 3, m, 0]);
launch("numbers", m / 16, 16, [q, p, m, 0]);
launch("scatters", m / 16, 16, [p, q, m, 0]);"#,
        "--set m=64",
    );
}

#[test]
fn large_buffers_and_long_loops_are_replayed() {
    finds_nothing(r#"launch("loops", 1, 1, [p, q, m, 100000]);"#, "--set m=9000000");
}

#[test]
fn a_port_is_replayed_with_its_defines_and_flags() {
    let folder = scale();
    folder.edit("k.cl", "y[i] =", "if (x[i + REACH + MORE] != 9) y[i] =");
    let port = r#"[ports.mine]
source = "k.cl"
defines = { REACH = 1 }
flags = ["-D MORE=2", "-cl-std=CL3.0", "-cl-mad-enable", "-g"]"#;
    folder.edit("k.toml", "[ports]\nmine = \"k.cl\"", port);
    let ran = folder.run("check k.toml --math strict --on opencl:pocl --sanitize");
    ran.ends(1, &["read out of bounds in global memory, 3 times"]);
}

#[test]
fn a_set_for_the_sanitizer_is_replayed_whole_and_alone() {
    let folder = scale();
    folder.edit("k.toml", "[ports]\nmine = \"k.cl\"", "[sets.sanitize]\nn = 4200");
    folder.edit("k.cu", "__global__", "__constant__ int zero[1] = {0};\n__global__");
    folder.edit("k.cu", "x[i]", "x[i + zero[0]]");
    let json = folder.run("check k.toml --math strict --sanitize --json").ends(0, &[]).json();
    let [only] = &json["sanitizer"].as_array().unwrap()[..] else { panic!("{json}") };
    assert_eq!([&only["variant"], &only["port"]], ["sanitize", "migrated"]);
    assert_eq!(only["coverage"][0]["replayed"][0]["groups"][0], 66);
}

#[test]
fn a_launch_that_crashes_the_device_is_still_replayed() {
    let folder = scale();
    folder.edit("k.cl", "y[i] =", "y[(long)i << 36] =");
    // With no golden there is no reference, which the sanitizer does not need.
    let ran = folder.run("check k.toml --sanitize --reference golden --set n=2");
    ran.ends(
        1,
        &["write out of bounds in global memory, once", "k.cl:4: write by work-item (1, 0, 0)", "cut short"],
    );
}

#[test]
fn a_launch_that_is_not_replayed_is_no_pass() {
    let folder = scale();
    folder.edit("k.cl", "\n", "\n#ifdef __SPIR__\n#error not for Oclgrind\n#endif\n");
    let ran = folder.run("check k.toml --math strict --on opencl:pocl --sanitize");
    ran.ends(3, &["inconclusive", "launch 1 was NOT replayed", "not for Oclgrind", "--no-sanitize"]);
}

#[test]
fn without_oclgrind_there_is_no_verdict() {
    let folder = scale();
    let tools = folder.path("tools");
    folder.write("tools/oclgrind", "#!/bin/sh\nexit 127\n");
    std::fs::set_permissions(tools.join("oclgrind"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let path = format!("{}:{}", tools.display(), std::env::var("PATH").unwrap());
    let ran =
        folder.run_with("check k.toml --math strict --sanitize", |command| _ = command.env("PATH", path));
    ran.ends(3, &["identical", "apt-get install oclgrind", "--no-sanitize", "NO VERDICT"]);
}

#[test]
fn portproof_runs_under_the_oclgrind_command() {
    let folder = scale();
    let mut command = Command::new("oclgrind");
    command.args([env!("CARGO_BIN_EXE_portproof"), "run", "k.toml", "--port", "mine", "--set", "n=64"]);
    let output = command.current_dir(folder.path("")).output().unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("Oclgrind"),
        "{output:?}"
    );
}

/// `check` does not sanitize the built-in ports by default, so this does. It needs no reference, and the sizes are tiny.
#[test]
fn the_built_in_ports_have_no_races_or_stray_accesses() {
    for (case, ports, sizes) in [
        ("rtm2d --param-set odd", "migrated tuned cpu", "nx=15 nz=21 ns=1 nt=7"),
        ("fletcher --param-set iso", "migrated tuned cpu", "steps=1 nx=2 ny=2 nz=2 absorb=1 rx=1 ry=1 rz=1"),
        ("heat3d --param-set thin", "migrated", "steps=1 ny=9 nz=3"),
        ("pagani --param-set default", "migrated", "dim=2 passes=2"),
        ("mcubes --param-set default", "migrated", "calls=200 passes=2"),
        ("tdvie --param-set dense", "migrated", "steps=3"),
    ] {
        let each = |flag: &str, words: &str| {
            String::from_iter(words.split(' ').map(|word| format!(" {flag} {word}")))
        };
        let line = format!(
            "check {case} --math strict --sanitize --json{}{}",
            each("--port", ports),
            each("--set", sizes)
        );
        let json = Folder::with(&[]).run_with(&line, crate::support::without_a_reference).json();
        let results = json["sanitizer"].as_array().unwrap();
        assert_eq!(results.len(), ports.split(' ').count(), "{json:#}");
        for result in results {
            let coverage = result["coverage"].as_array().unwrap();
            let is_replayed =
                !coverage.is_empty() && coverage.iter().all(|kernel| kernel["problem"].is_null());
            assert!(is_replayed && result["findings"] == serde_json::json!([]), "{result:#}");
        }
    }
}
