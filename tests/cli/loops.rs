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

/// Each mistake leaves the outputs as they are on a device that runs a work-group in order, or changes them.
const MISTAKES: &str = r#"#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv)
{
    const int mistake = argc > 1 ? atoi(argv[1]) : 0;
    double a[64], b[64] = {0}, unset[64] = {0};
    int from[32];
    for (int i = 0; i < 64; i++) a[i] = i / 7.0;
    for (int i = 0; i < 32; i++) from[i] = mistake == 1 && i == 3 ? 4 : i + 32;
    if (mistake == 1) a[4] = a[35];
#pragma acc data copyin(a[0:mistake == 2 ? 63 : 64]) create(b, unset)
    {
#pragma acc parallel loop
        for (int i = 0; i < 32; i++) {
            b[i] = a[from[i]] + (mistake == 3 && unset[i] > 1);
            a[i] = 0;
        }
        if (mistake != 4) {
#pragma acc update self(b[0:32])
        }
    }
    for (int i = 0; i < 32; i += 3) printf("%.9f\n", b[i]);
}
"#;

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
fn a_false_mark_and_a_missing_transfer_fail_the_check() {
    let folder = Folder::with(&[("main.c", MISTAKES), ("case.toml", CASE)]);
    built(&folder, "-acc");
    folder.run("record .").ends(0, &[]);
    let check =
        |mistake: &str| folder.run_with("check --math strict", |command| _ = command.env("MISTAKE", mistake));
    let words =
        |mistake: &str| check(mistake).ends(1, &[]).text.split_whitespace().collect::<Vec<_>>().join(" ");
    check("0").ends(0, &["were watched"]);
    assert!(
        words("1").contains("reads `a[from[i]]` at main.c:15, and a later one writes `a[i]` at main.c:16")
    );
    assert!(words("2").contains("main.c:15: `a[from[i]]` lies outside what was copied"));
    assert!(words("3").contains("`unset[i]` is read on the device, where nothing has been written"));
    check("4").ends(1, &["diverged"]);

    folder.edit("case.toml", "./port", "PORTPROOF_WATCH=1 ./port");
    check("0").ends(3, &["ran on no device"]);
}

#[test]
fn a_stored_setting_is_what_runs() {
    let folder = Folder::with(&[("main.c", MISTAKES), ("case.toml", CASE)]);
    built(&folder, "-acc");
    let tuned = folder.run("tune . --on opencl:0 --math strict --budget 4 --json").ends(0, &[]).json();
    let nest = &tuned["ports"][0]["nests"][0];
    assert!(nest["candidates"].as_array().unwrap().len() > 1, "{nest}");
    // Which setting wins is up to the clock.
    let setting = "plain threads 16x1x1 chunk 1x1x1";
    let entry = serde_json::json!({ "place": "", "device": nest["device"], "digest": nest["digest"], "setting": setting, "speedup": 2 });
    folder.write("case.tuning.json", serde_json::json!({ "format": 1, "loops": [entry] }).to_string());
    folder.run("check --math strict").ends(0, &[&format!("tuned for this device: main.c:14 {setting}")]);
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
        MISTAKES,
        "#pragma acc parallel loop\n",
        "#ifdef _OPENACC\n#pragma acc parallel loop\n#endif\n",
    );
    let folder = Folder::with(&[("main.c", &source)]);
    let migrate = "migrate main.c -o out --program app --flags=-acc";
    folder.run(migrate).ends(0, &["out/case.toml"]);
    let host = folder.text("out/main.c");
    assert!(
        host.contains("a[i] = i / 7.0;") && host.contains("#endif") && !host.contains("a[from[i]]"),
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
