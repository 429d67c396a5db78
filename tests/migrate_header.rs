//! The header that `migrate --header` writes, used from a real program in C and in C++.

use std::path::Path;
use std::process::Command;

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?} failed:\n{said}");
    said
}

#[test]
fn a_program_launches_migrated_kernels_through_the_header() {
    let (inputs, folder) = (Path::new("tests/migrate_header"), tempfile::tempdir().unwrap());
    let out = folder.path();
    let mut migrate = Command::new(env!("CARGO_BIN_EXE_portproof"));
    run(migrate
        .arg("migrate")
        .args([inputs.join("wave.cu"), inputs.join("2d-fill.cu")])
        .arg("--header")
        .arg("-o")
        .arg(out));
    for (compiler, language) in [("cc", ["-xc", "-std=c99"]), ("c++", ["-xc++", "-std=c++11"])] {
        let program = out.join("program");
        let mut compile = Command::new(compiler);
        compile.args(language).args(["-Wall", "-Wextra", "-pedantic", "-Werror", "-I"]).arg(out);
        run(compile.arg(inputs.join("main.c")).args(["-lOpenCL", "-o"]).arg(&program));
        assert!(run(Command::new(program).current_dir(out)).contains("all results are right"));
    }
}
