//! `portproof check --sanitize`. These tests need Oclgrind.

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

#[test]
fn planted_faults_are_found_at_their_lines() {
    let folder = faulty(
        r#"for name in ["local_race", "race_between_groups", "reads_past_the_end", "reads_unwritten_local",
    "overruns_local", "divergent_barrier"] { launch(name, 2, 16, [p, q, m, 0]); }"#,
    );
    let ran = folder.run("check k.toml --math strict --sanitize --json").ends(1, &["FAILED"]);
    let found = findings(&ran);
    for expected in [
        "divergent_barrier divergence - 37",
        "local_race race local 8 9",
        "overruns_local stray_write local 24",
        "overruns_local stray_read local 26",
        "race_between_groups race global 13 14",
        "reads_past_the_end stray_read global 17",
        "reads_unwritten_local uninitialised global 32",
    ] {
        assert_eq!(found.iter().filter(|line| *line == expected).count(), 1, "{expected}: {found:#?}");
    }
    let reason = ran.rows().last().unwrap()["reason"].as_str().unwrap().to_owned();
    for part in
        ["data race in local memory, 32 times", "my kernels/faulty.cl:8: write by", "y[I] = tile[15 - L];"]
    {
        assert!(reason.contains(part), "no `{part}` in:\n{reason}");
    }
}

#[test]
fn a_large_run_is_replayed_at_its_edges_and_extremes() {
    let folder = faulty(
        r#"launch("reads_past_the_end", m / 16, 16, [p, q, m, 0]);
for t in 0..20 { launch("writes_before_the_start_at_one_step", 1, 16, [p, q, m, t % 8]); }"#,
    );
    folder.run("check k.toml --math strict --sanitize --set m=65536").ends(
        1,
        &[
            "read out of bounds in global memory, once",
            "faulty.cl:17: read by work-item (65535, 0, 0)",
            "write out of bounds in global memory, once",
            "launch 1, 8, 20 of 20, all work-groups",
            " of 4096 work-groups",
        ],
    );
}

#[test]
fn benign_code_and_work_that_is_left_out_raise_no_alarm() {
    let folder = faulty(
        r#"launch("same_value", 2, 16, [p, q, m, 0]);
launch("copies_unused_cells", 2, 16, [p + 1, q + 3, m, 0]);
launch("numbers", m / 16, 16, [q, p, m, 0]);
launch("scatters", m / 16, 16, [p, q, m, 0]);"#,
    );
    folder
        .run("check k.toml --math strict --sanitize --set m=8192")
        .ends(0, &["found nothing", "`scatters`: launch 1"]);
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
    let ran = faulty(r#"launch("numbers", 1, 16, [p, q, m, 0]);"#)
        .run("check k.toml --math strict --sanitize --set m=9000000");
    ran.ends(3, &["inconclusive", "launch 1 was NOT replayed", "[sets.sanitize]"]);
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
    ran.ends(3, &["identical", "apt-get install oclgrind", "NO VERDICT"]);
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
