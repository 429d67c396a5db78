//! Application cases: whole programs, compared by what they write.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::support::{Folder, Ran, edited, scale};

/// It smooths a field, and has a place for each kind of fault.
const HEAT_C: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <time.h>
enum { NY = 24 };
float u[NY * 64], next[NY * 64];
int main(int argc, char** argv) {
    int nx = atoi(argv[1]), steps;
    FILE* input = fopen("input.dat", "r");
    if (!input || fscanf(input, "%d", &steps) != 1) return 9;
    for (int i = 0; i < nx * NY; i++) u[i] = next[i] = i * 37 % 101 / 101.f;
    for (int t = 0; t < steps; t++) {
        for (int y = 1; y < NY - 1; y++)
            for (int x = 1, i = y * nx + 1; x < nx - 1; x++, i++)
                next[i] = 0.2f * u[i] + 0.2f * (u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx]);
        for (int i = 0; i < nx * NY; i++) u[i] = next[i];
    }
    double sum = 0;
    for (int i = 0; i < nx * NY; i++) sum += u[i];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    printf("%d steps\ntook %.6f s\nsum %g\n", steps, now.tv_nsec * 1e-9, sum);
    FILE* image = fopen("output/image.bin", "wb");
    fwrite(u, sizeof(float), nx * NY, image);
    return fclose(image);
}
"#;

const HEAT_CASE: &str = r#"format = 1

[application]
build = "make"
command = ["./heat", "${nx}"]

[params]
nx = 32

[outputs]
image = { file = "output/image.bin", type = "f32", shape = [24, "nx"] }
log = { stdout = true, ignore = ["^took"] }

[ports.mine]
build = "make -C mine"
command = "mine/heat $PORTPROOF_PARAM_nx"
"#;

fn heat() -> Folder {
    let makefile = "heat: heat.c\n\tgcc heat.c -o heat\n";
    Folder::with(&[
        ("case.toml", HEAT_CASE),
        ("heat.c", HEAT_C),
        ("Makefile", makefile),
        ("mine/heat.c", &edited(HEAT_C, "u[i - 1] + u[i + 1]", "u[i + 1] + u[i - 1]")),
        ("mine/Makefile", makefile),
        ("input.dat", "12\n"),
        ("output/.keep", ""),
    ])
}

/// A case of shell lines. `ports` has a name and a command for each.
fn scripted(reference: &str, outputs: &str, ports: &[(&str, &str)]) -> Folder {
    let mut case = format!("format = 1\n[application]\ncommand = '''{reference}'''\n[outputs]\n{outputs}\n");
    for (name, command) in ports {
        case += &format!("[ports.{name}]\ncommand = '''{command}'''\n");
    }
    Folder::with(&[("case.toml", &case)])
}

/// The verdict and the reason of each port in strict mode.
#[track_caller]
fn assert_rows(ran: &Ran, expected: &[(&str, &str, &str)]) {
    let rows = ran.rows();
    for (port, verdict, reason) in expected {
        let row = rows.iter().find(|row| row["port"] == *port && row["math"] == "strict").unwrap();
        assert_eq!(row["verdict"], *verdict, "{port}: {}", row["reason"]);
        assert!(row["reason"].as_str().unwrap_or_default().contains(reason), "{port}: {}", row["reason"]);
    }
}

fn write_script(folder: &Folder, name: &str, text: &str) {
    folder.write(name, format!("#!/bin/sh\n{text}\n"));
    std::fs::set_permissions(folder.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
}

fn first_on_path(folder: &Folder) -> impl Fn(&mut Command) {
    let path = format!("{}:{}", folder.at("bin"), std::env::var("PATH").unwrap());
    move |command| _ = command.env("PATH", &path)
}

#[test]
fn a_golden_judges_ports_where_the_reference_cannot_be_built() {
    let folder = heat();
    let tools = Folder::with(&[]);
    write_script(&tools, "bin/gpucc", "exec gcc \"$@\"");
    folder.edit("Makefile", "gcc", "gpucc");
    folder.run("check").ends(3, &["the reference, in strict mode", "gpucc", "portproof record"]);
    folder.run_with("record .", first_on_path(&tools)).ends(0, &["Makefile, heat.c and input.dat"]);
    folder.run_with("record .", first_on_path(&tools)).ends(2, &["--force"]);
    assert!(!folder.path("heat").exists() && !folder.path("output/image.bin").exists());

    let passed =
        folder.run("check").ends(0, &["golden", "2 identical", "`ignore` leaves out 1 line of `log`"]);
    assert!(passed.text.contains("GCC") && !passed.text.to_lowercase().contains("cuda"), "{}", passed.text);

    // An edit of a port leaves the golden as it is.
    folder.edit("mine/heat.c", "x < nx - 1", "x < nx - 2");
    folder.run("check --math strict").ends(1, &["diverged", "`image`", "the first, [1, "]);
    folder.run("report -o r.html -o r.xml -o r.json --math default").ends(1, &[]);
    let result: serde_json::Value = serde_json::from_str(&folder.text("r.json")).unwrap();
    let view = &result["runs"][0]["cases"][0]["results"][0]["figures"]["arrays"][0]["views"][0];
    assert!(["reference", "port", "difference"].iter().all(|key| view[key].is_string()), "{view}");
    assert!(
        folder.text("r.html").contains("The application, on") && folder.text("r.xml").contains("<failure")
    );
    folder.run("report r.json --format markdown").ends(1, &["diverged"]);

    folder.write("input.dat", "13\n");
    folder.run("check").ends(3, &["stale", "input.dat has changed"]);
    folder.write("input.dat", "12\n");
    folder.edit("case.toml", "build = \"make\"", "build = \"make heat\"");
    folder.run("check").ends(3, &["stale", "the build was `make`"]);
}

#[test]
fn nothing_left_in_the_folder_can_pass_for_a_port() {
    let folder = heat();
    assert!(
        Command::new("sh")
            .args(["-c", "make && ./heat 32 > old.log"])
            .current_dir(folder.path(""))
            .output()
            .unwrap()
            .status
            .success()
    );
    let image = folder.read("output/image.bin");
    folder.write("copy.bin", &image);
    let ports = r#"
        [ports.old_binary]
        build = "true"
        command = "./heat 32"
        [ports.up_to_date]
        build = "sed -i 's/0.2f \\* u/0.3f * u/' heat.c && touch -d 2001-01-01 heat.c && make"
        command = "./heat 32"
        [ports.same_program]
        build = "make"
        command = ["./heat", "32"]
        [ports.old_output]
        command = "cat old.log"
        [ports.made_by_the_build]
        build = "make && ./heat 32"
        command = "cat old.log"
        [ports.copied]
        command = "cp copy.bin output/image.bin; printf '12 steps\\n'; grep sum old.log"
        [ports.linked]
        command = "ln -s ../copy.bin output/image.bin; cat old.log"
    "#;
    folder.write("case.toml", HEAT_CASE.to_owned() + ports);
    assert_rows(
        &folder.run("check --math strict --json").ends(1, &[]),
        &[
            ("mine", "identical", ""),
            ("old_binary", "failed", "lacks `heat`"),
            ("up_to_date", "diverged", "`image`"),
            ("same_program", "inconclusive", "the reference's own program"),
            ("old_output", "failed", "did not write output/image.bin"),
            ("made_by_the_build", "failed", "did not write output/image.bin"),
            ("copied", "inconclusive", "reads copy.bin"),
            ("linked", "failed", "a link"),
        ],
    );
    assert_eq!((folder.read("output/image.bin"), folder.text("heat.c")), (image, HEAT_C.into()));
}

#[test]
fn a_port_cannot_live_on_the_references_intermediate_files() {
    let ports = [("right", "echo 1.250 > wave.tmp; cat wave.tmp"), ("skips_a_stage", "cat wave.tmp")];
    let folder = scripted("echo 1.25 > wave.tmp; cat wave.tmp", "log = { stdout = true }", &ports);
    folder.write("wave.tmp", "1.25 ");
    let ran = folder.run("check --json").ends(1, &["the reference also writes `wave.tmp`"]);
    assert_rows(&ran, &[("right", "identical", ""), ("skips_a_stage", "failed", "wave.tmp")]);
}

#[test]
fn each_run_starts_from_the_same_files_and_none_reaches_the_users() {
    let count = "echo 7 >> state; echo 7 >> data/state; mkdir new && cat state data/state \"$PWD/state\"";
    let folder = scripted(count, "log = { stdout = true }", &[("mine", &format!("{count}; true"))]);
    let outside = Folder::with(&[("state", "5\n")]);
    folder.write("state", "3\n");
    symlink(outside.path(""), folder.path("data")).unwrap();
    symlink(".", folder.path("loop")).unwrap();
    folder.run("check").ends(0, &["2 identical"]);
    assert_eq!([folder.text("state"), outside.text("state")], ["3\n", "5\n"]);
}

#[test]
fn each_way_to_fail_has_its_verdict() {
    let marks = Folder::with(&[]);
    let once = format!("if mkdir '{}'; then echo 1.25; else echo 1.75; fi", marks.at("ran"));
    let folder = scripted(
        "echo 1.25",
        "log = { stdout = true }\n[limits]\nseconds = 1\n\
         [ports.broken]\nbuild = 'echo no such type >&2; false'\ncommand = 'echo 1.25'\n\
         [ports.no_compiler]\nbuild = 'no-such-compiler a.cpp'\ncommand = 'echo 1.25'",
        &[
            ("right", "printf '1.250\\r\\n'"),
            ("exits", "echo 1.25; exit 4"),
            ("crashes", "echo 1.25; kill -SEGV $$"),
            ("hangs", "echo 1.25; sleep 60"),
            ("mute", "true"),
            ("right_once", &once),
        ],
    );
    assert_rows(
        &folder.run("check --json").ends(1, &["its second run"]),
        &[
            ("right", "identical", ""),
            ("exits", "failed", "exit status: 4"),
            ("crashes", "failed", "crashed"),
            ("hangs", "failed", "did not end within 1 s"),
            ("mute", "diverged", "ends before line 1"),
            ("right_once", "diverged", "line 1 has 1.75, expected 1.25"),
            ("broken", "failed", "no such type"),
            ("no_compiler", "skipped", "no-such-compiler"),
        ],
    );
    folder.run("check --port right --port no_compiler").ends(3, &["skipped"]);
    folder.run("check --port right").ends(0, &["left out: broken"]);
}

#[test]
fn the_references_failure_blames_no_port() {
    for reference in ["exit 4", "kill -SEGV $$", "true", "printf abc > u.bin"] {
        let folder = scripted(reference, "u = { file = 'u.bin', type = 'f32' }", &[("mine", "false")]);
        let ran = folder.run("check --json").ends(3, &["the reference"]);
        assert!(ran.rows().is_empty(), "{}", ran.text);
        folder.run("record .").ends(3, &["the reference"]);
        assert!(!folder.path("golden").exists());
    }
}

#[test]
fn outputs_that_prove_nothing_are_no_pass() {
    let raw = "u = { file = 'u.bin', type = 'f32' }";
    let table = [
        ("head -c 400 /dev/zero > u.bin", raw, "all zero"),
        (": > u.bin", raw, "is empty"),
        ("head -c 400 /dev/zero | tr '\\0' '\\377' > u.bin", raw, "NaN or infinite"),
        ("echo sum 1.25", "log = { stdout = true, ignore = '' }", "every line"),
        ("echo n 100 sum 0.000", "log = { stdout = true }", "is zero"),
        ("echo n 100 sum -nan", "log = { stdout = true }", "has a NaN"),
        ("echo PASSED", "log = { stdout = true }", "no number"),
        (
            "echo sum 1.25; head -c 400 /dev/zero > u.bin",
            &format!("log = {{ stdout = true }}\n{raw}"),
            "all zero",
        ),
    ];
    std::thread::scope(|scope| {
        for (command, outputs, why) in table {
            scope.spawn(move || {
                let folder = scripted(command, outputs, &[("mine", &format!("{command}; true"))]);
                folder.run("check").ends(3, &["inconclusive", why]);
                folder.run("record .").ends(3, &["was not recorded", "--allow-"]);
            });
        }
    });
    let words = "log = { stdout = true }\n[unchecked]\nbuffers = ['log']";
    let folder = scripted("echo GATTACA", words, &[("right", "echo 'GATTACA '"), ("wrong", "echo GATTACC")]);
    folder.run("check --port right").ends(0, &["narrowed by [unchecked]"]);
    folder.run("check --port wrong").ends(1, &["line 1 has other words"]);
}

#[test]
fn text_filters_and_limits_change_without_a_new_golden() {
    let ports = [("mine", "echo on SYCL; echo energy 1.23459 at 0x3f; echo 1 > $PORTPROOF_OUTPUTS/n.txt")];
    let outputs = "n = { file = '${outputs}/n.txt' }\nlog = { stdout = true }\n[tolerances]";
    let folder = scripted("echo energy 1.23456 at 0x7a; echo 1 > $PORTPROOF_OUTPUTS/n.txt", outputs, &ports);
    folder.run("record .").ends(0, &[]);
    folder.run("check").ends(1, &["line 1 has other words", "on SYCL"]);
    folder.edit("case.toml", "stdout = true", "stdout = true, ignore = '^on ', mask = '0x\\w+'");
    folder.run("check").ends(3, &["line 2 has 1.23459, expected 1.23456", "log = { relative = 7e-5 }"]);
    folder.edit("case.toml", "[tolerances]", "[tolerances]\nlog = { relative = 7e-5 }");
    folder.run("check").ends(0, &["2 equivalent", "the case's own tolerance", "`mask` leaves out"]);
}

#[test]
fn a_reference_that_follows_the_clock_blames_no_port() {
    let folder = scripted("date +%s", "log = { stdout = true }", &[("mine", "echo 5")]);
    folder.run("check").ends(3, &["differs between runs of the reference itself"]);
}

#[test]
fn noise_comes_from_the_strict_and_the_default_build() {
    let copy = |name: &str| format!("cp {name}.$PORTPROOF_MATH.npy u.npy");
    let ports = ["near", "beyond", "wrong", "turned"].map(|name| (name, copy(name)));
    let ports = Vec::from_iter(ports.iter().map(|(name, command)| (*name, command.as_str())));
    let folder = scripted(&copy("reference"), "u = { file = 'u.npy' }", &ports);
    let write = |name: &str, shape: &str, size: f32, seed: usize| {
        let value = |i: usize| (1.0 + i as f32 / 400.0) * (1.0 + size * ((i * seed % 7) as f32 - 3.0) / 3.0);
        folder.write_npy(&format!("{name}.npy"), "<f4", false, shape, &Vec::from_iter((0..400).map(value)));
    };
    write("reference.strict", "(10, 40)", 0.0, 1);
    write("reference.default", "(10, 40)", 2e-6, 2);
    write("near.strict", "(10, 40)", 3e-6, 3);
    write("beyond.strict", "(10, 40)", 4e-5, 3);
    write("wrong.strict", "(10, 40)", 1e-3, 3);
    write("turned.strict", "(40, 10)", 0.0, 1);
    assert_rows(
        &folder.run("check --math strict --json").ends(1, &[]),
        &[
            ("near", "equivalent", ""),
            ("beyond", "inconclusive", "[tolerances]"),
            ("wrong", "diverged", "beyond the limit"),
            ("turned", "diverged", "but the reference's is"),
        ],
    );
    folder.edit("case.toml", "[ports.near]", "[ports.near]\nexpect = 'identical'");
    folder.run("check --math strict --port near").ends(1, &["other bits"]);
}

#[test]
fn an_unedited_build_gets_the_strict_flags() {
    let program = "#include <stdio.h>\nint main() { volatile float a = 1e8f; float b = a;\n\
                   printf(\"%.6f\\n\", 1.5f + ((b + 1.f) - b)); }";
    let case = "format = 1\nexpect = 'identical'\n[application]\nbuild = 'gcc a.c -o a'\ncommand = './a'\n\
                [outputs]\nlog = { stdout = true }\n\
                [ports.fast]\nbuild = 'gcc -O2 -ffast-math a.c -o b'\ncommand = './b'\n\
                [ports.as_it_is]\nbuild = 'gcc -O2 -ffast-math a.c -o b'\ncommand = './b'\nmath_flags = false\n\
                [ports.old_compiler]\nbuild = 'icpx a.c'\ncommand = 'echo 1.5'\n\
                [ports.variables]\nbuild = 'echo $NVCC_APPEND_FLAGS $HIPCC_COMPILE_FLAGS_APPEND; false'\ncommand = 'true'";
    let folder = Folder::with(&[("a.c", program), ("case.toml", case)]);
    write_script(&folder, "bin/icpx", "[ $# = 1 ] || { echo unknown: \"$@\"; exit 1; }");
    let ran = folder.run_with("check --math strict --json", first_on_path(&folder)).ends(1, &[]);
    assert_rows(
        &ran,
        &[
            ("fast", "identical", ""),
            ("as_it_is", "diverged", "line 1 has 2.500000, expected 1.500000"),
            ("old_compiler", "skipped", "-fp-model=precise -ffp-contract=off -foffload-fp32-prec-div"),
        ],
    );
    assert!(ran.rows()[0]["compiler"]["flags"].to_string().contains("-ffp-contract=off"));
    assert_eq!(ran.rows()[1]["compiler"]["flags"], serde_json::json!([]));
    folder.edit("case.toml", "; false'\ncommand = 'true'", " > flags'\ncommand = 'cat flags'");
    let ran = folder.run_with("run . --port variables --math strict -o out", |command| {
        _ = command.env("NVCC_APPEND_FLAGS", "-g")
    });
    ran.ends(0, &["wrote out/log.txt"]);
    let flags = folder.text("out/log.txt");
    assert!(flags.starts_with("-g --fmad=false") && flags.contains("-ffp-contract=off"), "{flags}");
}

#[test]
fn each_parameter_set_has_its_golden_and_only_what_passes_is_timed() {
    let sets = "log = { stdout = true }\n[params]\nn = 3\n[sets.odd]\nn = 7";
    let ports = [("right", "seq 1 $PORTPROOF_PARAM_n"), ("fixed_size", "seq 1 3")];
    let folder = scripted("seq $PORTPROOF_PARAM_n", sets, &ports);
    folder.run("record .").ends(0, &["default.json", "odd.json"]);
    folder.run("check --port fixed_size").ends(1, &["[odd]", "2 identical, 2 diverged"]);
    let result = folder.run("bench . --repeats 3 --set n=9 --json").ends(1, &[]).json();
    let entries = result["cases"][0]["sizes"][0]["entries"].as_array().unwrap();
    let samples = |entry: &serde_json::Value| entry["timed"]["wall"]["seconds"].as_array().map(Vec::len);
    assert_eq!(Vec::from_iter(entries.iter().map(samples)), [Some(3), Some(3), None], "{result}");
    assert!(entries[1]["speedup"].is_f64() && entries[1]["confirmed"] == "checked", "{result}");
    folder.run("bench . --port right -o before.json").ends(0, &["2 timed"]);
    folder.edit("case.toml", "seq 1 $", "sleep 0.2; seq 1 $");
    folder.run("bench . --port right --repeats 1 --baseline before.json").ends(1, &["SLOWER"]);
}

#[test]
fn init_drafts_a_case_from_what_a_command_writes() {
    let folder = heat();
    folder.run("init . --application --build make -- ./heat 32").ends(2, &["--force"]);
    folder.run("init . --application --force --build make -- ./heat 32").ends(0, &["`image` and `log`"]);
    insta::assert_snapshot!(folder.text("case.toml"));
    folder.run("check").ends(2, &["has no port"]);
    folder.write(
        "case.toml",
        folder.text("case.toml") + "[ports.mine]\nbuild = 'make -C mine'\ncommand = 'mine/heat 32'",
    );
    folder.run("record .").ends(0, &[]);
    folder.run("check --math strict").ends(3, &["not proven"]);
    folder.edit("case.toml", "unproven =", "# unproven =");
    folder.run("check --math strict").ends(0, &["identical"]);
    folder.edit("mine/heat.c", "sum += u[i]", "sum += u[i] * 1.01");
    folder.run("check --math strict").ends(1, &["`log`: line 3"]);
    folder.run("init --application -o other.toml -- true").ends(2, &["nothing to compare"]);
    folder.run("init --application -o other.toml -- false").ends(2, &["exit status: 1"]);
}

#[test]
fn a_slip_in_the_case_is_named() {
    let folder = heat();
    let slips = [
        ("\"^took\"", "\"(took\"", "not a regular expression"),
        ("\"output/image.bin\"", "\"../image.bin\"", "a path inside it"),
        ("\"output/image.bin\"", "\"/tmp/image.bin\"", "a path inside it"),
        ("type = \"f32\", ", "", "give a raw file its `type`"),
        ("image.bin", "image.npy", "tells its own type"),
        ("stdout = true", "stdout = true, file = \"a\"", "has one of"),
        ("$PORTPROOF_PARAM_nx", "${nx}", "write $PORTPROOF_PARAM_nx"),
        ("format = 1", "format = 1\nsource = \"k.cu\"", "`source` is for a case of kernels"),
        ("[ports.mine]", "[tolerances]\nimgae = { l2 = 1 }\n[ports.mine]", "did you mean `image`"),
        ("[ports.mine]", "[ports]\nk = \"k.cl\"\n[ports.mine]", "is a program"),
        ("[ports.mine]", "[ports.reference]", "another name"),
    ];
    for (from, to, message) in slips {
        folder.write("case.toml", edited(HEAT_CASE, from, to));
        folder.run("check").ends(2, &[message]);
    }
    folder.write("case.toml", HEAT_CASE);
    for command in ["explain .", "mutate .", "tune .", "check --sanitize"] {
        folder.run(command).ends(2, &["works on kernels"]);
    }
    for command in ["check --on opencl", "record . --on host", "check --reference host", "bench . --on cuda"]
    {
        folder.run(command).ends(2, &["application case"]);
    }
}

#[test]
fn a_port_in_sycl_or_hip_gets_advice() {
    let folder = scale();
    folder.write("k.dp.cpp", "#include <sycl/sycl.hpp>\nvoid scale(sycl::nd_item<1> item) {}");
    folder.write("hip.cl", "#include <hip/hip_runtime.h>\n__global__ void scale() {}");
    folder.run("check k.toml --port k.dp.cpp").ends(2, &["is SYCL", "application case"]);
    folder.run("check k.toml --port mine=hip.cl").ends(2, &["is HIP", "--application"]);
    folder.edit("k.toml", "k.cl", "k.dp.cpp");
    folder.run("check k.toml").ends(2, &["is SYCL"]);
}
