//! `portproof init`.

use crate::support::{Folder, checkout, checkout_text};

#[test]
fn a_draft_gives_a_verdict_as_it_stands() {
    let folder = Folder::with(&[
        ("heat.cu", &checkout_text("examples/heat/heat.cu")),
        ("heat.cl", &checkout_text("examples/heat/heat.cl")),
    ]);
    folder.run("init heat.cu").ends(0, &[]);
    insta::assert_snapshot!(folder.text("heat.toml"));
    folder.run("check heat.toml").ends(0, &["identical"]);
    folder.edit("heat.cl", "4.0f", "4.001f");
    folder.run("check heat.toml").ends(1, &["diverged"]);
    folder.run("init heat.cu").ends(2, &["--force"]);
}

#[test]
fn templates_structs_and_symbols_are_drafted_and_run() {
    let folder = Folder::with(&[]);
    let sources = ["echo.cu", "more.cu"].map(|name| checkout("tests/features").join(name));
    let name_them = |command: &mut std::process::Command| {
        _ = command.args(sources).arg("-I").arg(checkout("tests/features/include"))
    };
    folder
        .run_with(
            "init -o all.toml -D FACTOR=2 --kernel echo --kernel reverse --kernel ops::add<int,3>",
            name_them,
        )
        .ends(0, &[]);
    let case = folder.text("all.toml");
    for part in [
        "Step = { tag = \"i8\", dt = \"f64\", w = \"f32[3]\" }",
        "table = { type = \"f32\", shape = [3]",
        "type = \"f32x4\"",
    ] {
        assert!(case.contains(part), "no `{part}` in:\n{case}");
    }
    folder.run("run all.toml --on host --set n=256").ends(0, &[]);
}
