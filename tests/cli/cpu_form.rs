//! On PoCL a migrated port runs as loops. They give the same bits, and follow the port's edits.

use crate::support::{Folder, checkout_text};

fn folder() -> Folder {
    let files =
        ["kernels.cu", "case.toml"].map(|name| (name, checkout_text(&format!("tests/cpu_form/{name}"))));
    Folder::with(&files.each_ref().map(|(name, text)| (*name, text.as_str())))
}

#[test]
fn the_form_that_runs_is_judged_and_follows_an_edit() {
    let folder = folder();
    folder.run("migrate kernels.cu -o port").ends(0, &[]);
    let check = "check case.toml --on opencl:pocl --port port/kernels.cl --math strict --no-sanitize --json";
    let ran = folder.run(check).ends(0, &["CPU form of 5 of 5 kernels"]);
    assert_eq!(ran.verdicts(), ["port/kernels.cl strict identical"]);

    folder.edit("port/kernels.cl", "x - 3u >= 5u", "x - 3u > 5u");
    folder.run(check).ends(1, &["CPU form of 5 of 5 kernels", "diverged"]);
}

#[test]
fn the_command_says_which_kernels_have_no_form() {
    let source = "__global__ void a(int* x) { x[threadIdx.x] = 1; }\n\
        __global__ void b(int* x) { if (x[0]) goto end; x[1 + threadIdx.x] = 1; end:; }\n";
    let folder = Folder::with(&[("k.cu", source), ("mine.cl", "__kernel void k() {}")]);
    folder.run("migrate k.cu -o .").ends(0, &[]);
    folder
        .run("cpu-form k.cl")
        .ends(0, &["wrote k.cpu.cl", "`b` runs as it is written, since `b` has a `goto`"]);
    assert!(folder.text("k.cpu.cl").contains("void cpu__twin_a("));
    folder.run("cpu-form mine.cl").ends(2, &["lacks the line"]);
}

#[test]
fn a_lost_barrier_is_found_though_the_form_keeps_the_threads_in_order() {
    let source = "__global__ void k(float* x) { __shared__ float tile[64]; tile[threadIdx.x] = x[threadIdx.x];\n\
        __syncthreads();\nif (threadIdx.x < 63) x[threadIdx.x] = tile[threadIdx.x + 1]; }\n";
    let case = "format = 1\nsource = 'k.cu'\nrun = 'launch(\"k\", 1, 64, [x]);'\n\
        [buffers]\nx = { type = 'f32', shape = [64], uniform = [1, 2] }\n";
    let folder = Folder::with(&[("k.cu", source), ("k.toml", case)]);
    folder.run("migrate k.cu -o .").ends(0, &[]);
    folder.edit("k.cl", "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);", "");
    folder.run("check k.toml --on opencl:pocl --port k.cl --math strict --no-sanitize").ends(1, &[]);
}
