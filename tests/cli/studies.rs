//! The one version of the studies that needs no large toolchain. tools/studies runs the others.

use crate::support::{Folder, checkout};

#[test]
fn fletcher_with_openmp_gives_the_gpus_bits() {
    let case = checkout("examples/fletcher_program/fletcher.toml");
    let ran = Folder::with(&[]).run_with("check --port openmp --math strict --json", |command| {
        command.arg(case).env("OMP_NUM_THREADS", "1");
    });
    assert_eq!(ran.ends(0, &[]).rows()[0]["verdict"], "identical");
}
