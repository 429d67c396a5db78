//! `capture`, on a trace from an H200 and on a mock application that plays the driver too.

use std::process::Command;

use crate::support::{Folder, checkout, edited, without_a_reference};

fn capture(folder: &Folder, before: &str, path: &str, after: &str) -> crate::support::Ran {
    folder.run_with(&format!("capture {before}"), |command| {
        command.arg(checkout(path)).args(after.split_whitespace()).env("LD_LIBRARY_PATH", folder.path(""));
    })
}

#[test]
fn a_trace_from_a_gpu_becomes_a_case_that_tells_a_right_port_from_a_wrong_one() {
    let folder = Folder::with(&[]);
    let named =
        ["`gather`: not captured", "CUDA graphs", "static_kernel`: not captured, since it has no source"];
    capture(&folder, "-o case --on host --from-trace", "tests/capture/features", "").ends(0, &named);
    insta::assert_snapshot!(folder.text("case/case.toml").split_once("format = 1").unwrap().1);
    capture(&folder, "-o case --on host --from-trace", "tests/capture/features", "")
        .ends(2, &["`--force` replaces it"]);

    let instances = "--instance blas::sum<float,64> --instance blas::sum<float,128>";
    folder.run(&format!("migrate case/source/main.cu -o ports {instances}"));
    let check = || folder.run_with("check case --math default --port ports/main.cl", without_a_reference);
    check().ends(0, &["the application's own results", "CUDA graphs"]);
    folder.write("ports/main.cl", edited(&folder.text("ports/main.cl"), "in[i + 1]", "in[i]"));
    check().ends(1, &["diverged"]);
}

#[test]
fn the_applications_ending_passes_through_and_only_a_proven_case_gets_a_golden() {
    let kernels = crate::support::checkout_text("tests/capture/mock/kernels.cu");
    let folder = Folder::with(&[("stale.cu", &edited(&kernels, "* 31", "* 33"))]);
    let compile = |command: &mut Command, words: &str| {
        assert!(command.current_dir(folder.path("")).args(words.split(' ')).status().unwrap().success());
    };
    let library = "-shared -fPIC -ldl -Wl,-soname,libcuda.so.1 -o libcuda.so.1";
    compile(Command::new("c++").arg(checkout("tests/capture/mock/mock.cpp")), library);
    compile(&mut Command::new("c++"), "./libcuda.so.1 -o app");

    let options = "--on host --cupti libcuda.so.1 --kernel mix --flags -O2";
    let before = format!("-o case {options} --max-size 100kB --json --source");
    let ran = capture(&folder, &before, "tests/capture/mock", "-- ./app 1 3000 abort");
    let report = ran.ends(134, &["the mock has ended", "size limit"]).json();
    assert_eq!(
        (&report["replay"]["verdict"], &report["application_exit_code"]),
        (&"identical".into(), &134.into())
    );
    assert!(report["bytes"].as_u64().unwrap() <= 100_000 && folder.path("case/golden/default.json").exists());

    let run =
        |line: &str| folder.run_with(line, |command| _ = command.env("LD_LIBRARY_PATH", folder.path("")));
    run(&format!("capture -o wrong {options} --source stale.cu -- ./app 1 3"))
        .ends(3, &["no golden was written"]);
    assert!(folder.text("wrong/case.toml").contains("NOT PROVEN") && !folder.path("wrong/golden").exists());
    run(&format!("capture {options} --kernel mux --source stale.cu -- ./app"))
        .ends(2, &["did you mean `mix`?"]);
    run("capture --cupti stale.cu -- ./app").ends(3, &["does not load as CUPTI"]);
}

#[test]
fn with_no_gpu_it_says_what_is_needed_and_runs_nothing() {
    let folder = Folder::with(&[]);
    folder.run_with("capture -- touch ran", without_a_reference).ends(3, &["NVIDIA GPU", "CUPTI"]);
    assert!(!folder.path("ran").exists() && !folder.path("captured").exists());
    folder.run("capture --launches 0..5 -- true").ends(2, &["the first launch is 1"]);
}
