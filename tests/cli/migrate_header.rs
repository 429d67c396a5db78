//! The header that `migrate --header` writes, used from a real program in C and in C++.

use std::path::Path;
use std::process::Command;

fn run(command: &mut Command) -> String {
    crate::support::Ran::of(command).ends(0, &[]).text
}

#[test]
fn a_program_launches_migrated_kernels_through_the_header() {
    let (inputs, folder) = (Path::new("tests/migrate_header"), tempfile::tempdir().unwrap());
    let out = folder.path();
    let mut migrate = crate::support::binary();
    run(migrate
        .arg("migrate")
        .args([inputs.join("wave.cu"), inputs.join("2d-fill.cu")])
        .arg("--header")
        .arg("-o")
        .arg(out));
    assert!(!std::fs::read_to_string(out.join("2d-fill.h")).unwrap().contains("portproof_texture"));
    for (compiler, language) in [("cc", ["-xc", "-std=c99"]), ("c++", ["-xc++", "-std=c++11"])] {
        let program = out.join("program");
        let mut compile = Command::new(compiler);
        compile.args(language).args(["-Wall", "-Wextra", "-pedantic", "-Werror", "-I"]).arg(out);
        run(compile.arg(inputs.join("main.c")).args(["-lOpenCL", "-o"]).arg(&program));
        assert!(run(Command::new(program).current_dir(out)).contains("all results are right"));
    }
}
