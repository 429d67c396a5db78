//! Programs with Mint's and OpenACC's directives print what their serial builds print, and `check` fails those that are wrong.

use crate::programs::shell;
use crate::support::{Folder, checkout_text, edited};

const CASE: &str = r#"
format = 1
[application]
build = "gcc -O1 main.c -o app"
command = "./app"
[outputs]
log = { stdout = true }
[ports.loops]
command = "./port $MISTAKE"
"#;

const ONE_LOOP: &str = r#"#include <stdio.h>
int main(void)
{
    double a[64], b[32];
    for (int i = 0; i < 64; i++) a[i] = i / 7.0;
#pragma acc parallel loop
    for (int i = 0; i < 32; i++) b[i] = a[i + 32];
    for (int i = 0; i < 32; i += 3) printf("%.9f\n", b[i]);
}
"#;

/// What the watch says of each mistake of tests/loops/mistakes.c that ends its run.
const FAULTS: [(u32, &str); 17] = [
    (1, "reads `a[from[i]]` at main.c:21, and a later one writes `a[i]` at main.c:22"),
    (2, "main.c:21: `a[from[i]]` lies outside what was copied"),
    (3, "`unset[i]` is read on the device, where nothing has been written"),
    (4, "main.c:21: the device reads `a[from[i]]`, but the host has changed that"),
    (5, "main.c:19: the device reads `scale`, but the host has changed that"),
    (8, "main.c:39: this loop is marked parallel"),
    (9, "main.c:41: this loop is marked parallel"),
    (10, "main.c:44: `t` is read, but `t` is private"),
    (11, "main.c:44: `large[9]` is read, but `large` is private"),
    (12, "main.c:52: `shared` is read, but `shared` is private"),
    (13, "main.c:52: `row[0]` is read, but `row` is private"),
    (14, "main.c:58: this loop is marked parallel"),
    (15, "writes `square[j][i + 1]` at main.c:64, and a later one reads `square[j][i]`"),
    (16, "main.c:70: a `wait` is missing: the host changes `a`"),
    (17, "queue 2 writes `b` at main.c:72, and may not have ended when work on queue 1 writes `b[i]`"),
    (18, "may not have ended when work that is not `async` reads `b` at main.c:75"),
    (19, "may not have ended when work on queue 3 frees `a`"),
];

/// Builds the file with `cc` as `port`, and gives what its serial build prints.
fn built(folder: &Folder, flag: &str) -> String {
    folder.run(&format!("cc {flag} main.c -o port")).ends(0, &[]);
    shell(folder, "gcc main.c -lm -o serial && ./serial").ends(0, &[]).stdout
}

fn with_program(name: &str) -> Folder {
    Folder::with(&[("main.c", &checkout_text(&format!("tests/loops/{name}.c")))])
}

#[test]
fn each_feature_prints_as_in_the_serial_program() {
    for (name, flag) in [("openacc", "-acc"), ("mint", "-mint")] {
        let folder = with_program(name);
        let expected = built(&folder, flag);
        for command in ["./port", "PORTPROOF_WATCH=1 ./port"] {
            assert_eq!(shell(&folder, command).ends(0, &[]).stdout, expected, "{name}: {command}");
        }
        if name == "mint" {
            shell(&folder, "./port moves-a-row").ends(1, &["main.c:45: the host has moved rows of `u`"]);
        }
    }
}

#[test]
fn a_routine_may_be_in_another_file_and_a_directive_in_a_macro() {
    let header = "typedef struct { double x; } box;\n#pragma acc routine seq\ndouble opened(box b);\n";
    let other = "#include \"box.h\"\nstatic double own(void) { return 100; }\ndouble opened(box b) { return b.x + own(); }\n";
    let main = r#"#include <stdio.h>
        #include "box.h"
        #define EACH(i) _Pragma("acc parallel loop") for (int i = 0; i < 2; i++)
        static double own(void) { return 10; }
        int main(void) { double a[2]; EACH(i) a[i] = opened((box){i}) + own(); printf("%g %g", a[0], a[1]); }"#;
    let folder = Folder::with(&[("box.h", header), ("other.c", other), ("main.c", main)]);
    folder.run("cc -acc -c main.c").ends(1, &["main.c:5: error: `opened` cannot run on the device"]);
    folder.run("cc -acc main.c other.c -o port").ends(0, &[]);
    assert_eq!(shell(&folder, "./port").stdout, "110 111");
}

#[test]
fn a_false_mark_and_a_missing_transfer_or_wait_fail_the_check() {
    let folder = with_program("mistakes");
    folder.write("case.toml", CASE);
    built(&folder, "-acc");
    for (mistake, fault) in FAULTS {
        shell(&folder, &format!("PORTPROOF_WATCH=1 ./port {mistake}")).ends(1, &[fault]);
    }

    folder.run("record .").ends(0, &[]);
    let check = |mistake: &str, status, part: &str| {
        let run = folder.run_with("check --math strict", |command| _ = command.env("MISTAKE", mistake));
        let words = run.ends(status, &[]).text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(words.contains(part), "no `{part}` in {words}");
    };
    check("0", 0, "were watched");
    check("1", 1, FAULTS[0].1);
    check(
        "6",
        1,
        "main.c:22: the device writes `a[i]`, and the program goes on to use the host's older value",
    );
    check("20", 1, "main.c:76: a `wait` is missing: the host uses `sum`");
    check("7", 3, "never runs two iterations of the parallel loop at `main.c:36`");
    folder.write("case.toml", format!("{CASE}[unchecked]\nkernels = [\"main.c:36\"]\n"));
    check("7", 0, "narrowed by [unchecked]");

    folder.edit("case.toml", "./port", "PORTPROOF_WATCH=1 ./port");
    check("0", 3, "ran on no device");
}

#[test]
fn a_stored_setting_is_what_runs() {
    let folder = Folder::with(&[("main.c", ONE_LOOP), ("case.toml", CASE)]);
    built(&folder, "-acc");
    folder.run("tune . --on opencl:0 --math strict --budget 0.000001").ends(3, &["the budget ran out"]);
    let tuned = folder.run("tune . --on opencl:0 --math strict --budget 600 --json").ends(0, &[]).json();
    let nest = &tuned["ports"][0]["nests"][0];
    assert!(nest["candidates"].as_array().unwrap().len() > 1, "{nest}");
    // Which setting wins is up to the clock.
    let setting = "plain threads 16x1x1 chunk 1x1x1";
    let entry = serde_json::json!({ "place": "", "device": nest["device"], "digest": nest["digest"], "setting": setting, "speedup": 2 });
    folder.write("case.tuning.json", serde_json::json!({ "format": 1, "loops": [entry] }).to_string());
    folder.run("check --math strict").ends(0, &[&format!("tuned for this device: main.c:7 {setting}")]);
}

#[test]
fn every_kernel_of_a_stencil_keeps_the_bits() {
    let folder = with_program("mint");
    let expected = built(&folder, "-mint");
    assert_eq!(
        shell(&folder, "PORTPROOF_LOOPS_LOG=log PORTPROOF_TUNE_SECONDS=30 ./port").ends(0, &[]).stdout,
        expected
    );
    let log = folder.text("log");
    assert!(
        ["plain", "direct", "columns", "registers", "shared"]
            .iter()
            .all(|kernel| log.contains(&format!("tried\t{kernel}"))),
        "{log}"
    );
    assert!(!log.contains("differs"), "{log}");
}

#[test]
fn a_kept_project_has_the_authors_text_and_refuses_to_lose_an_edit() {
    let source = edited(
        ONE_LOOP,
        "#pragma acc parallel loop\n",
        "#ifdef _OPENACC\n#pragma acc parallel loop\n#endif\n",
    );
    let folder = Folder::with(&[("main.c", &source)]);
    let migrate = "migrate main.c -o out --program app --flags=-acc";
    folder.run(migrate).ends(0, &["out/case.toml"]);
    let host = folder.text("out/main.c");
    assert!(
        host.contains("a[i] = i / 7.0;") && host.contains("#endif") && !host.contains("a[i + 32]"),
        "{host}"
    );
    assert!(
        folder.text("out/cuda/main.loops.cu").contains("__global__")
            && folder.text("out/main.loops.cl").contains("__kernel")
    );
    assert_eq!(folder.text("out/serial/main.c"), source);
    folder.edit("out/case.toml", "serial/app\"", "serial/app 0\"");
    folder.run(migrate).ends(2, &["has been edited"]);
}

#[test]
fn a_kept_project_passes_its_own_case() {
    let folder = with_program("openacc");
    folder
        .run("migrate main.c -o out --program app --flags=-acc")
        .ends(0, &["reduces into the array `bins`"]);
    folder.run("check out/case.toml --math strict").ends(0, &["identical"]);
}

#[test]
fn the_examples_pass() {
    for example in ["mint_heat", "acc_tdvie"] {
        let case = crate::support::checkout(&format!("examples/{example}/case.toml"));
        Folder::with(&[]).run_with("check", |command| _ = command.arg(&case)).ends(0, &["2 identical"]);
    }
}
