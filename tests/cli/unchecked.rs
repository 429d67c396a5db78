//! `bench`, `tune`, `mutate` and `explain` pass nothing that they could not check.

use serde_json::{Value, json};

use crate::report::stored;
use crate::support::{Folder, scale};

/// A case with a golden at its own size, and none at the timed one, where the emulator has no time at all.
fn with_a_timed_size() -> Folder {
    let folder = scale();
    let bench = "[bench]\ncpu = { n = 4096 }\ngpu = { n = 4096 }\nemulation_seconds = 0\n\
                 work.scale = { flops = \"2 * n\", bytes = \"8 * n\" }\n\n[ports]";
    folder.edit("k.toml", "[ports]", bench);
    folder.run("record k.toml --on host").ends(0, &[]);
    folder
}

fn without_a_gpu(folder: &Folder, line: &str) -> crate::support::Ran {
    folder.run_with(&format!("{line} --on opencl:0 --math strict"), |command| {
        command.env("CUDA_VISIBLE_DEVICES", "");
    })
}

#[test]
fn a_timed_size_is_checked_or_accepted_or_has_no_verdict() {
    let folder = with_a_timed_size();
    let bench = |more: &str| without_a_gpu(&folder, &format!("bench k.toml --repeats 1 {more}"));
    let refused = bench("--out refused.json").ends(3, &["more than 0 s", "--emulation", "NO VERDICT"]);
    assert!(refused.text.contains("unchecked  ") && !refused.text.contains("identical"), "{}", refused.text);
    assert!(refused.text.lines().all(|line| line.chars().count() <= 100), "{}", refused.text);
    folder.run("report refused.json --format md").ends(3, &["NOT checked at this size"]);

    let conclusion = "PASSED: 1 timed, 1 NOT checked at the timed size (--unchecked-size)";
    bench("--unchecked-size --verbose --out accepted.json").ends(0, &[conclusion, "transfers"]);
    let accepted: Value = serde_json::from_str(&folder.text("accepted.json")).unwrap();
    assert_eq!(accepted["cases"][0]["accepts_unchecked_size"], true);
    assert_eq!(accepted["cases"][0]["sizes"][0]["entries"][0]["verdict"], "inconclusive");
    folder.run("report accepted.json --format md").ends(0, &["--unchecked-size"]);

    bench("--emulation 1h").ends(0, &["identical", "the same bits as the emulated reference"]);
}

#[test]
fn equal_bits_at_the_timed_size_prove_nothing_if_they_are_zeros() {
    let folder = scale();
    for file in ["k.cu", "k.cl"] {
        folder.edit(file, "a * x[i] + GAIN", "n > 1000 ? 0.0f : a * x[i]");
    }
    without_a_gpu(&folder, "bench k.toml --set n=4096 --emulation 1h").ends(3, &["not timed"]);
}

#[test]
fn tune_stores_a_setting_at_an_unchecked_size_only_if_asked_and_marks_it() {
    let folder = with_a_timed_size();
    // The case's own value wastes some 10^8 operations, so that no noise can hide the gain.
    let waste = "float w = x[0];\nfor (int k = 0; k < WASTE; k++) w = w * w;\nif (w > 2) return;\nif (i < n)";
    folder.edit("k.cl", "if (i < n)", waste);
    folder.edit("k.cl", "__kernel", "__attribute__((reqd_work_group_size(64, 1, 1))) __kernel");
    let port = "mine = { source = 'k.cl', params = { w = 20000 }, tune = { w = [1] }, defines = { WASTE = '${w}' } }";
    folder.edit("k.toml", "mine = \"k.cl\"", port);
    without_a_gpu(&folder, "tune k.toml").ends(3, &["not tuned", "--emulation", "nothing was stored"]);
    assert!(!folder.path("k.tuning.json").exists());
    let ran = without_a_gpu(&folder, "tune k.toml --unchecked-size --budget 1h");
    assert!(!ran.ends(0, &["1 NOT checked at the timed size"]).text.contains("identical"));
    assert!(folder.text("k.tuning.json").contains("\"unchecked_size\": true"));
}

#[test]
fn a_stored_pass_at_an_unchecked_size_has_no_verdict_in_a_report() {
    let mut bench = stored("bench.json");
    bench["cases"][0]["sizes"][0]["entries"][0]["confirmed"] = json!(null);
    let ran = Folder::with(&[("b.json", &bench.to_string())]).run("report b.json --format md");
    assert!(!ran.ends(3, &["NOT checked at this size"]).text.contains("identical"));
}

#[test]
fn no_command_passes_a_port_of_an_unproven_case() {
    let folder = scale();
    folder.edit("k.toml", "format = 1", "format = 1\nunproven = 'the replay differs'");
    for command in ["mutate", "tune", "bench", "explain"] {
        let ran = folder.run(&format!("{command} k.toml --math strict"));
        assert!(!ran.ends(3, &["the replay differs", "remove `unproven`"]).text.contains("PASSED"));
    }
}
