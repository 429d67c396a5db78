//! Awkward input: files from Windows and from Latin-1 editors, accents and spaces in paths, and deep nesting.

use std::process::Command;

use serde_json::Value;

use crate::support::{Folder, Ran, SCALE_CASE, SCALE_CL, SCALE_CU, edited, scale};

const CASE: &str = "cas d'été/mon cas é.toml";
const SOURCE: &str = "cas d'été/noyau é.cu";

/// With a byte-order mark, CRLF, and a Latin-1 comment after each line.
fn untidy(text: &str, comment: &str) -> Vec<u8> {
    let lines = text
        .lines()
        .flat_map(|line| [line.as_bytes(), b" ", comment.as_bytes(), b" d\xe9j\xe0 \xb5m\r\n"].concat());
    "\u{feff}".bytes().chain(lines).collect()
}

/// The case of [`scale`], as untidy as it can be.
fn untidy_scale() -> Folder {
    let folder = Folder::with(&[("temp é/.keep", "")]);
    let with_header = |text: &str| untidy(&edited(text, "gain.h", "gain é.h"), "//");
    folder.write(SOURCE, with_header(SCALE_CU));
    folder.write("cas d'été/portage é.cl", with_header(SCALE_CL));
    folder.write("cas d'été/faux é.cl", with_header(&edited(SCALE_CL, "+ GAIN", "- GAIN")));
    folder.write("cas d'été/en-têtes à part/gain é.h", untidy("#pragma once\n#define GAIN 0.7f\n", "//"));
    let paths = "\"noyau é.cu\"\ninclude_dirs = [\"en-têtes à part\"]\ngolden = \"référence d'or\"";
    let case = edited(&edited(SCALE_CASE, "\"k.cu\"", paths), "k.cl", "portage é.cl");
    folder.write(CASE, [b"\xef\xbb\xbf# d\xe9j\xe0\r\n", case.replace('\n', "\r\n").as_bytes()].concat());
    folder
}

/// Runs the words of `line` and then `paths`, with scratch and cache folders that have accents and spaces.
fn run(folder: &Folder, line: &str, paths: &[&str]) -> Ran {
    folder.run_with(line, |command: &mut Command| {
        command
            .args(paths)
            .env("TMPDIR", folder.path("temp é"))
            .env("XDG_CACHE_HOME", folder.path("cache é"));
    })
}

fn code(text: &str) -> Vec<&str> {
    let lines = text.lines().map(|line| line.split("//").next().unwrap().trim());
    lines.filter(|line| !line.is_empty()).collect()
}

#[test]
fn untidy_sources_are_drafted_and_migrated_as_tidy_ones_are() {
    let (tidy, folder) = (scale(), untidy_scale());
    let headers = "cas d'été/en-têtes à part";
    tidy.run("migrate k.cu -o out --header").ends(0, &[]);
    for _again in 0..2 {
        run(&folder, "migrate --header", &[SOURCE, "-I", headers, "-o", "sortie é"]).ends(0, &[]);
    }
    let port = folder.text("sortie é/noyau é.cl");
    assert_eq!(code(&port), code(&tidy.text("out/k.cl")));
    // An editor that changes only line ends has not edited the port.
    folder.write("sortie é/noyau é.cl", format!("\u{feff}{}", port.replace('\n', "\r\n")));
    run(&folder, "migrate", &[SOURCE, "-I", headers, "-o", "sortie é"]).ends(0, &[]);

    tidy.run("init k.cu -o draft.toml").ends(0, &[]);
    run(&folder, "init", &[SOURCE, "-I", headers, "--port", "sortie é/noyau é.cl", "-o", "brouillon é.toml"])
        .ends(0, &[]);
    let drafts = [folder.text("brouillon é.toml"), tidy.text("draft.toml")]
        .map(|text| text.parse::<toml::Table>().unwrap());
    assert!(
        ["run", "buffers", "params"].iter().all(|&key| drafts[0].get(key) == drafts[1].get(key)),
        "{drafts:?}"
    );
    assert_eq!(drafts[0]["source"].as_str(), Some(SOURCE));
}

#[test]
fn an_untidy_case_gives_the_tidy_ones_results_in_every_command() {
    let (tidy, folder) = (scale(), untidy_scale());
    tidy.run("record k.toml --on host").ends(0, &[]);
    run(&folder, "record --on host", &[CASE]).ends(0, &[]);
    let hash =
        |record: Vec<u8>| serde_json::from_slice::<Value>(&record).unwrap()["archive"]["sha256"].clone();
    assert_eq!(
        hash(folder.read("cas d'été/référence d'or/mon cas é.default.json")),
        hash(tidy.read("golden/k.default.json"))
    );

    let strict = |line: &str, paths: &[&str]| {
        run(&folder, &format!("{line} --on opencl:0 --math strict"), &[&[CASE], paths].concat())
    };
    assert_eq!(
        strict("check --reference golden --json", &[]).ends(0, &[]).verdicts(),
        ["mine strict identical"]
    );
    strict("explain --reference golden", &["--port", "cas d'été/faux é.cl"]).ends(1, &["scale"]);
    strict("mutate --line 4 --mutants 1 --all", &[]).ends(0, &["portage é.cl:4"]);
    strict("bench --repeats 1", &["--out", "mesure é.json"]).ends(0, &["PASSED"]);
    strict("tune", &[]).ends(0, &["mine"]);

    strict("run --port mine", &["--out", "sortie é"]).ends(0, &[]);
    tidy.run("run k.toml --on host --math strict --out out").ends(0, &[]);
    run(&folder, "compare", &[tidy.path("out").to_str().unwrap(), "sortie é"]).ends(0, &["identical"]);
    assert_eq!(std::fs::read_dir(folder.path("temp é")).unwrap().count(), 1, "scratch files are left");
}

#[test]
fn an_untidy_parameter_file_gives_the_tidy_ones_image() {
    const NUMBERS: &str = "nx=41\nnz=40\nnt=100\ndx=10.\ndz=10.\ndt=0.001\nfpeak=30.\nnxb=20\nnzb=20\n";
    let folder = Folder::with(&[("s.par", &format!("{NUMBERS}tmpdir=out\nvpfile=v.bin\n"))]);
    let velocity: Vec<f32> = (0..41 * 40).map(|i| if i % 40 < 5 { 2000.0 } else { 3000.0 }).collect();
    for name in ["v.bin", "relevé 1/modèle #1.bin"] {
        folder.write(name, bytemuck::cast_slice(&velocity));
    }
    folder.write(
        "relevé 1/tir é.par",
        untidy(&format!("{NUMBERS}tmpdir = image à voir\nvpfile = \"modèle #1.bin\"\n"), "#"),
    );
    folder.run("rtm s.par --port migrated").ends(0, &[]);
    folder.run_with("rtm --port migrated", |command| _ = command.arg("relevé 1/tir é.par")).ends(0, &[]);
    let image = folder.read("out/dir.image");
    assert!(image.iter().any(|&byte| byte != 0) && image == folder.read("relevé 1/image à voir/dir.image"));
}

#[test]
fn a_mistake_on_the_command_line_is_json_too_when_that_is_asked_for() {
    let folder = Folder::with(&[]);
    for (line, command, part) in [
        ("check k.toml --json --math loose", "check", "loose"),
        ("--json record", "record", "<CASE>"),
        ("chek --json", "", "chek"),
    ] {
        let result = folder.run(line).ends(2, &[]).json();
        assert_eq!((&result["command"], &result["exit_code"]), (&command.into(), &2.into()));
        assert_eq!(result["error"]["kind"], "bad_input");
        assert!(result["error"]["message"].as_str().unwrap().contains(part), "{result}");
    }
    for (line, code) in
        [("check --json --help", 0), ("record --nothing", 2), ("record --nothing -- --json", 2)]
    {
        assert!(!folder.run(line).ends(code, &["Usage"]).text.contains("exit_code"));
    }
}

#[test]
fn a_statement_that_would_overflow_libclangs_stack_is_refused() {
    let migrate = |body: String| {
        let source = format!("template <class T> struct A {{}};\n__global__ void k(float* y) {{ {body} }}\n");
        Folder::with(&[("k.cu", &source)]).run("migrate k.cu --dry-run")
    };
    for body in [
        format!("y[0] = {}1;", "- ".repeat(2500)),
        format!("y[0] = {}1;", "(int)".repeat(11_000)),
        format!("{}y[2] = 1;", "if (y) return; else ".repeat(4000)),
        format!("{}int{} a;", "A<".repeat(11_000), ">".repeat(11_000)),
    ] {
        migrate(body).ends(1, &["k.cu:2:", "this statement is too long"]);
    }
    // Just inside the limit, libclang has the stack that it needs.
    migrate(format!("y[0] = {}1;", "(int)".repeat(9900))).ends(1, &["nested more than 2000 deep"]);
}
