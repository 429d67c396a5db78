//! What becomes of ports that are wrong, broken, or programs.

use crate::support::{Folder, SCALE_CASE, SCALE_CL, checkout, edited, scale};

fn with_ports(ports: &[(&str, String)]) -> Folder {
    let folder = scale();
    let entries: String = ports.iter().map(|(name, _)| format!("{name} = \"{name}.cl\"\n")).collect();
    folder.edit("k.toml", "[ports]\n", &format!("[ports]\n{entries}"));
    ports.iter().for_each(|(name, text)| folder.write(&format!("{name}.cl"), text));
    folder
}

#[test]
fn the_table_names_the_place_of_a_fault() {
    let folder = with_ports(&[("short", edited(SCALE_CL, "i < n", "i < n - 1"))]);
    let ran = folder.run("check k.toml --on opencl:0 --math strict --reference host -v").ends(1, &[]);
    let filters = vec![
        (r"(?m)^(reference|opencl:0) .*", "$1 [machine]"),
        (r" +[\d.]+ m?s +-", " [time]"),
        (r"-{20,}", "---"),
        (r"time +Gp", "time Gp"),
        (r"opencl:0 \w+", "opencl:0"),
    ];
    insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(ran.text) });
}

#[test]
fn a_port_for_gpus_runs_on_a_cpu_only_by_name() {
    let folder = scale();
    folder.write("short.cl", edited(SCALE_CL, "i < n", "i < n - 1"));
    folder.edit("k.toml", "[ports]\n", "[ports]\nshort = { source = \"short.cl\", gpu_only = true }\n");
    let line = "check k.toml --on opencl:pocl --math strict --reference host";
    folder.run(line).ends(0, &["`short` is for GPUs, and was not checked on opencl:"]);
    folder.run(&format!("{line} --port short")).ends(1, &["diverged"]);
}

#[test]
fn a_port_that_crashes_hangs_or_does_not_build_fails_and_the_others_still_run() {
    let folder = with_ports(&[
        ("crashes", edited(SCALE_CL, "y[i] =", "y[(long)n << 34] =")),
        (
            "hangs",
            edited(SCALE_CL, "if (i < n)", "while (((volatile __global const float*)x)[0] < 5) y[0] += 1;"),
        ),
        ("broken", edited(SCALE_CL, "x[i]", "z[i]")),
        ("renamed", edited(SCALE_CL, "scale", "scales")),
        ("retyped", edited(SCALE_CL, "__global float* y", "__global int* y")),
    ]);
    let ran = folder.run("check k.toml --on opencl:0 --math strict --timeout 15 --json");
    let ran = ran.ends(
        1,
        &[
            "crashed",
            "no progress for 15 s while running scale",
            "broken.cl:4:",
            "did you mean `scales`",
            "points to i32",
        ],
    );
    let failed =
        ["crashes", "hangs", "broken", "renamed", "retyped"].map(|port| format!("{port} strict failed"));
    assert_eq!(ran.verdicts(), [&failed[..], &["mine strict identical".into()]].concat());
}

#[test]
fn a_last_bit_fails_only_a_port_that_expects_identical() {
    let folder = scale();
    folder.edit("k.cl", "a * x[i] + GAIN", "fma(a, x[i], GAIN)");
    folder.run("check k.toml --math strict").ends(0, &["equivalent"]);
    folder.edit("k.toml", "run =", "expect = 'identical'\nrun =");
    folder.run("check k.toml --math strict").ends(1, &["have other bits"]);
}

#[test]
fn a_tolerance_replaces_the_measured_limit_and_is_reported() {
    let folder = scale();
    folder.edit("k.cl", "GAIN;", "0.70002f;");
    folder.run("check k.toml").ends(1, &["diverged"]);
    folder.write("k.toml", format!("{SCALE_CASE}[tolerances]\ny = {{ relative = 1e-4 }}\n"));
    folder.run("check k.toml").ends(0, &["own tolerance: relative 1e-4"]);
    folder.edit("k.toml", "1e-4", "1e-5");
    folder.run("check k.toml").ends(1, &["the limit is relative 1e-5"]);
}

#[test]
fn a_port_that_is_skipped_everywhere_leaves_no_verdict() {
    let folder = scale();
    let wide = "[ports.wide]\nsource = 'k.cl'\nrun = 'launch(\"scale\", 1, 16000, [x, y, 0.3, n]);'\n";
    folder.write("k.toml", format!("{SCALE_CASE}{wide}"));
    folder.run("check k.toml").ends(3, &["16000 threads", "every run of `wide` was skipped"]);
    folder.run("check k.toml --port mine").ends(0, &["left out: wide"]);
    folder.run("check k.toml --port wide").ends(3, &["skipped"]);
    folder.run("check k.toml --on opencl:nosuch").ends(3, &["no device matches"]);
}

#[test]
fn without_opencl_the_fix_is_named() {
    let folder = scale();
    for line in ["check k.toml", "devices", "run k.toml"] {
        let hide = |command: &mut std::process::Command| {
            _ = command.env("OCL_ICD_VENDORS", "/nonexistent").env_remove("OCL_ICD_FILENAMES")
        };
        folder.run_with(line, hide).ends(3, &["pocl-opencl-icd"]);
    }
}

#[test]
fn the_example_passes_with_its_tiled_and_openacc_ports() {
    let case = checkout("examples/heat/heat.toml");
    let ran = Folder::with(&[])
        .run_with("check --on opencl:0 --port tiled --port openacc --set tile=8 --json", |c| _ = c.arg(case));
    let verdicts = ran.ends(0, &[]).verdicts();
    for port in ["tiled", "openacc"] {
        assert_eq!(verdicts.iter().filter(|row| **row == format!("{port} strict identical")).count(), 2);
    }
}

#[test]
fn a_program_is_judged_by_what_it_writes() {
    let folder = scale();
    let programs = r#"
        copies = { command = ["cp", "${inputs}/x.npy", "${outputs}/y.npy"] }
        silent = { command = "true" }
        short = { command = 'head -c 40 "$PORTPROOF_INPUTS/x.raw" > "$PORTPROOF_OUTPUTS/y.raw"' }
        exits = { command = "echo out of luck; exit 4" }
        sleeps = { command = "sleep 600" }
    "#;
    folder.edit("k.toml", "mine = \"k.cl\"", programs);
    folder.run("record k.toml --on host").ends(0, &[]);
    let ran = folder
        .run("check k.toml --math strict --timeout 2 --json")
        .ends(1, &["neither y.npy nor y.raw", "out of luck", "within 2 s"]);
    assert_eq!(
        ran.verdicts(),
        [
            "copies strict diverged",
            "silent strict failed",
            "short strict failed",
            "exits strict failed",
            "sleeps strict failed"
        ]
    );
}

#[test]
fn a_write_past_the_end_fails_though_every_result_is_right() {
    let folder = with_ports(&[("unguarded", edited(SCALE_CL, "if (i < n)", ""))]);
    folder
        .run("check k.toml --port unguarded")
        .ends(1, &["past the end of `y`: to element 1000, and it has 1000"]);
}

#[test]
fn what_a_script_derives_is_a_result_that_a_program_must_write_too() {
    let folder = scale();
    folder.edit("k.toml", "n]);", "n]); write(total, [y[0] + y[1]]); observe(total); observe(flag);");
    let buffers = "total = { type = 'f32', shape = 1 }\nflag = { type = 'i32', shape = 1 }\n[ports]\nlazy = { command = 'true' }";
    folder.edit("k.toml", "[ports]", buffers);
    folder.run("check k.toml --port mine").ends(0, &["identical"]);
    folder.run("check k.toml --port lazy").ends(1, &["neither total.npy"]);
    folder.run("run k.toml --on host --math strict --out out").ends(0, &[]);
    folder.edit("k.toml", "'true'", "['cp', 'out/total.npy', '${outputs}']");
    folder.run("check k.toml --port lazy --math strict").ends(0, &["identical"]);
}

#[test]
fn a_port_whose_own_values_lead_its_script_astray_fails_alone() {
    let folder = scale();
    folder.write(
        "k.toml",
        format!(
            "{SCALE_CASE}[ports.lost]\nsource = 'k.cl'\nrun = 'if y[0] == 0.0 {{ throw \"no result\" }}'\n"
        ),
    );
    let ran = folder.run("check k.toml --on opencl:0 --math strict --json").ends(1, &["no result"]);
    assert_eq!(ran.verdicts(), ["mine strict identical", "lost strict failed"]);
}

#[test]
fn a_case_with_no_ports_is_migrated_on_the_fly() {
    let folder = scale();
    folder.edit("k.toml", "mine = \"k.cl\"", "");
    let ran = folder.run("check k.toml --on opencl:0 --math strict --json").ends(0, &[]);
    assert_eq!(ran.verdicts(), ["migrated strict identical"]);
    folder.edit(
        "k.cu",
        "__global__",
        "__device__ int down(int n) { return n > 0 ? down(n - 1) : 1; }\n__global__",
    );
    folder.edit("k.cu", "a * x[i]", "down(i % 3) * x[i]");
    folder.run("check k.toml --math strict").ends(1, &["cannot be migrated", "k.cu:2", "M09"]);
}
