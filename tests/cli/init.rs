//! `portproof init`.

use crate::support::{Folder, checkout, checkout_text};

#[test]
fn a_draft_passes_nothing_until_it_is_confirmed() {
    let folder = Folder::with(&[
        ("heat.cu", &checkout_text("examples/heat/heat.cu")),
        ("heat.cl", &checkout_text("examples/heat/heat.cl")),
    ]);
    folder.run("init heat.cu").ends(0, &[]);
    insta::assert_snapshot!(folder.text("heat.toml"));
    folder.run("check heat.toml --math strict").ends(3, &["guessed"]);
    folder.edit("heat.toml", "unproven =", "# unproven =");
    folder.run("check heat.toml").ends(0, &["identical"]);
    folder.edit("heat.cl", "4.0f", "4.001f");
    folder.run("check heat.toml").ends(1, &["diverged"]);
    folder.run("init heat.cu").ends(2, &["--force"]);
}

#[test]
fn odd_sizes_keep_every_kernel_busy_and_in_bounds() {
    let index = "int x = blockIdx.x * blockDim.x + threadIdx.x";
    let unguarded = format!(
        "__global__ void smooth(int end, int border, const float* in, float* out) {{
            {index};
            for (int z = border + 1; z < end - border - 1; z++) out[x] += 0.5f * in[x];
        }}"
    );
    let product = format!(
        "__global__ void product(const float* a, const float* b, float* out, int m, int n, int k, int ld) {{
            {index}, y = blockIdx.y * blockDim.y + threadIdx.y;
            if (y < m && x < n) for (int i = 0; i < k; i++) out[y * ld + x] += a[y * k + i] * b[i * n + x];
        }}"
    );
    for (source, sizes) in [(unguarded, "end = 1021\n"), (product, "m = 67\nn = 53\nk = 43\nld = 80\n")] {
        let folder = Folder::with(&[("k.cu", &source)]);
        folder.run("init k.cu").ends(0, &["delete the line `unproven`"]);
        assert!(folder.text("k.toml").contains(sizes), "{}", folder.text("k.toml"));
        // It refuses a reference that leaves its buffers, or changes nothing.
        folder.run("record k.toml --on host").ends(0, &[]);
    }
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
