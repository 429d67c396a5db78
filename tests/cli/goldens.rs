//! Recording, and noticing a golden that can no longer be trusted.

use crate::support::{Folder, SCALE_CASE, SCALE_CU, checkout, scale, without_a_reference};

const RECORD: &str = "golden/k.default.json";

fn recorded() -> Folder {
    let folder = scale();
    folder.run("record k.toml --on host").ends(0, &["EMULATED"]);
    folder
}

fn archive(folder: &Folder) -> String {
    let record: serde_json::Value = serde_json::from_slice(&folder.read(RECORD)).unwrap();
    format!("golden/{}", record["archive"]["file"].as_str().unwrap())
}

#[test]
fn a_golden_is_used_with_no_compiler_and_is_never_replaced_unasked() {
    let folder = recorded();
    folder
        .run_with("check k.toml", |command| _ = command.env("CXX", "/nonexistent"))
        .ends(0, &["golden (", "EMULATED"]);
    let (before, old_archive) = (folder.read(RECORD), archive(&folder));
    folder.edit("gain.h", "0.7f", "0.8f");
    folder.run("record k.toml --on host").ends(2, &["--force"]);
    assert_eq!(folder.read(RECORD), before);
    folder.run("record k.toml --on host --force").ends(0, &[]);
    assert!(!folder.path(&old_archive).exists());
    folder.run("check k.toml --reference golden").ends(0, &[]);
}

#[test]
fn a_stale_golden_says_what_changed() {
    let folder = recorded();
    let changes = [
        ("k.cu", "a * x[i]", "a / x[i]", "source k.cu has changed"),
        ("gain.h", "0.7f", "0.8f", "source gain.h has changed"),
        ("k.toml", "n = 1000", "n = 999", "parameter n was 1000 and is now 999"),
        ("k.toml", "[-1, 1]", "[-1, 1], seed = 2", "input x has changed"),
        ("k.toml", "0.3", "0.4", "the script has changed"),
        ("k.toml", "run =", "flags = '-O3'\nrun =", "the flags is new"),
    ];
    for (file, from, to, message) in changes {
        let before = folder.read(file);
        folder.edit(file, from, to);
        folder.run("check k.toml").ends(3, &["stale", message]);
        folder.write(file, before);
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let folder = recorded();
    for file in ["k.cu", "k.cl", "gain.h", "k.toml", RECORD] {
        folder.write(file, format!("\u{feff}{}", folder.text(file).replace('\n', "\r\n")));
    }
    folder.run("check k.toml --reference golden").ends(0, &[]);
}

#[test]
fn a_damaged_golden_gives_no_verdict() {
    let folder = recorded();
    let (record, arrays) = (folder.text(RECORD), archive(&folder));
    for (text, cause) in [
        (record.replacen("\"emulated\": true", "\"emulated\": false", 1), "checksum"),
        (record[..record.len() / 2].to_owned(), "not JSON"),
        (record.replacen("\"format\": 1", "\"format\": 2", 1), "update portproof"),
        ("[]".to_owned(), "no format version"),
    ] {
        folder.write(RECORD, text);
        folder.run("check k.toml").ends(3, &[cause]);
    }
    folder.write(RECORD, record);
    let mut bytes = folder.read(&arrays);
    bytes[500] ^= 1;
    folder.write(&arrays, bytes);
    folder.run("check k.toml").ends(3, &["damaged", "have changed since"]);
}

#[test]
fn each_parameter_set_has_its_own_golden_and_others_run_live() {
    let folder = recorded();
    folder.write("k.toml", format!("{SCALE_CASE}[sets.odd]\nn = 7\n"));
    folder.run("check k.toml --reference golden").ends(3, &["no golden at golden/k.odd.json"]);
    folder
        .run("record k.toml --on host")
        .ends(0, &["kept golden/k.default.json", "recorded golden/k.odd.json"]);
    folder.run("check k.toml --reference golden").ends(0, &["k [odd]"]);
    let live = folder.run("check k.toml --set n=33 --json").ends(0, &[]).json();
    assert_ne!(live["cases"][0]["reference"]["kind"], "golden");
}

#[test]
fn a_reference_of_zeros_or_nans_is_refused_unless_allowed() {
    let folder = scale();
    folder.write("k.cu", SCALE_CU.replace("a * x[i] + GAIN", "0.0f"));
    folder.write("k.cl", folder.text("k.cl").replace("a * x[i] + GAIN", "0.0f"));
    folder.run("record k.toml --on host").ends(3, &["only zeros", "--allow-zero"]);
    assert!(!folder.path("golden").exists());
    folder.run("record k.toml --on host --allow-zero").ends(0, &[]);
    folder.run("check k.toml").ends(3, &["inconclusive"]);

    folder.write("k.cu", SCALE_CU.replace("a * x[i] + GAIN", "sqrtf(x[i])"));
    folder.run("record k.toml --on host --force").ends(3, &["`y` has", "--allow-non-finite"]);
    folder.run("record k.toml --on host --force --allow-non-finite").ends(0, &[]);
}

/// The files in tests/stored are never recorded again: they stand for those that users have.
#[test]
fn a_case_and_golden_of_format_1_still_open() {
    let case = checkout("tests/stored/format1/k.toml");
    Folder::with(&[])
        .run_with("check --reference golden", |command| _ = command.arg(case))
        .ends(0, &["identical"]);
}

#[test]
fn a_golden_that_lacks_unobserved_buffers_passes_only_if_the_case_accepts_that() {
    let folder = Folder::with(&[]);
    for name in ["k.toml", "k.cu", "k.cl", "golden/k.default.json", "golden/k.default.722c66540966.npz"] {
        folder.write(name, std::fs::read(checkout("tests/stored/format1").join(name)).unwrap());
    }
    let check = || folder.run_with("check k.toml --math strict --no-sanitize", without_a_reference);
    check().ends(3, &["only what the script observes", "unobserved = true"]);
    folder.edit("k.toml", "[ports]", "[unchecked]\nunobserved = true\n\n[ports]");
    check().ends(0, &["only what the script observes"]);
}
