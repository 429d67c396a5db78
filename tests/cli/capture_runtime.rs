//! `capture` with no GPU, on programs that `portproof cc` has built.

use crate::programs::{Example, shell};
use crate::support::{Folder, edited};

/// A right port passes the captured case, and each fault makes it fail.
#[track_caller]
fn tells_faults(folder: &Folder, source: &str, faults: &[(&str, &str)]) {
    folder.run("check case").ends(0, &["PASSED"]);
    folder.run(&format!("migrate case/source/{source} -o ports"));
    let right = folder.text(&format!("ports/{}", source.replace(".cu", ".cl")));
    for (from, to) in faults {
        folder.write("wrong.cl", edited(&right, from, to));
        folder.run("check case --math strict --no-sanitize --port wrong.cl").ends(1, &["diverged"]);
    }
}

#[test]
fn memory_that_holds_pointers_is_captured_and_proven() {
    let folder = Example::at("tests/programs/pointer_tables").built("").folder;
    folder.run("capture -o case --on host -- ./app").ends(0, &["port gives the original kernels' results"]);
    tells_faults(&folder, "main.cu", &[("+ l->glow", "- l->glow")]);
}

#[test]
fn overloads_lambdas_graphs_textures_and_pitched_memory_are_captured_in_a_sample() {
    let folder = Example::at("tests/capture/whole").built("--extended-lambda").folder;
    let report = folder.run("capture -o case --on host --json -- ./app").ends(0, &[]).json();
    assert_eq!(report["kernels"].as_array().unwrap().len(), 6, "{report}");
    assert!(report["uncaptured"] == serde_json::json!([]) && report["launches"] == 1001, "{report}");
    tells_faults(&folder, "main.cu", &[("* 0.5", "* 0.25")]);
}

#[test]
fn kernels_that_the_programs_data_leave_untested_run_again_on_other_values() {
    let source = "
__global__ void ramp(int* y) { y[threadIdx.x] = threadIdx.x * 2; }
__global__ void again(int* y) { y[threadIdx.x] = threadIdx.x << 1; }
__global__ void scale(float* out, float* in, int* at) { out[threadIdx.x] = 3.0f * in[at[threadIdx.x] / 2]; }
int main() {
    int* y;
    float *in, *out;
    cudaMalloc(&y, 128);
    cudaMalloc(&in, 128);
    cudaMalloc(&out, 128);
    ramp<<<1, 32>>>(y);
    again<<<1, 32>>>(y);
    scale<<<1, 32>>>(out, in, y);
}";
    let folder = Folder::with(&[("k.cu", source)]);
    folder.run("cc k.cu -o app").ends(0, &[]);
    folder.run("capture -o case --on host -- ./app").ends(0, &["too little of `again` and `scale`"]);
    tells_faults(&folder, "k.cu", &[("3.0f", "4.0f"), ("y[threadIdx.x] = threadIdx.x << 1", "")]);
}

const TWO_KERNELS: &str = "struct Node { Node* next; float value; };
__global__ void ramp(float* x) { x[threadIdx.x] = 1 + threadIdx.x * 2; }
__global__ void link(Node* nodes) { nodes[threadIdx.x] = {nodes, 1.0f}; }
int main(int count, char**) {
    float* x;
    Node* nodes;
    cudaMalloc(&x, 32 * sizeof *x);
    cudaMalloc(&nodes, 4 * sizeof *nodes);
    ramp<<<1, 32>>>(x);
    if (count > 1) link<<<1, 4>>>(nodes);
}";

#[test]
fn a_kernel_that_could_not_be_captured_keeps_the_case_from_passing() {
    let folder = Folder::with(&[("k.cu", &TWO_KERNELS.replace("link", "chain"))]);
    folder.run("cc k.cu -o app").ends(0, &[]);
    folder
        .run("capture -o case --on host -- ./app both")
        .ends(0, &["`chain`: not captured, since it writes pointers"]);
    folder.run("check case --math strict").ends(3, &["cannot vouch for `chain`"]);
    folder.write("case/case.toml", folder.text("case/case.toml") + "\n[unchecked]\nkernels = [\"chain\"]\n");
    folder.run("check case --math strict").ends(0, &["[unchecked]: `chain`"]);
}

#[test]
fn a_wrong_port_in_the_program_is_no_truth_and_fails_its_case() {
    let source = TWO_KERNELS.lines().filter(|line| !line.contains("link")).collect::<Vec<_>>().join("\n");
    let folder = Folder::with(&[("src/k.cu", &source)]);
    folder.run("migrate src/k.cu -o port --program app").ends(0, &[]);
    folder.edit("port/k.cl", "* 2", "* 3");
    shell(&folder, "cmake -S port -B build && cmake --build build").ends(0, &[]);
    let ran = folder.run("capture -o case --on host --source src -- build/app");
    ran.ends(3, &["port does not give the original kernels' results"]);
    folder.run("check case --math strict --no-sanitize").ends(1, &["program", "diverged"]);
}

#[test]
fn a_port_may_not_change_a_pointer_in_a_buffer() {
    let case = "format = 1\nsource = 'k.cu'\nrun = 'write(rows, [a, a + 4]); launch(\"k\", 2, 4, [rows]);'\n\
                [buffers]\nrows = { type = 'f32*', shape = 2 }\na = { type = 'f32', shape = 8, uniform = [1, 2] }\n";
    let source = "__global__ void k(float** rows) { rows[blockIdx.x][threadIdx.x] *= 2; }";
    let port = "kernel void k(global ulong* rows) { ((global float*)rows[get_group_id(0)])[get_local_id(0)] *= 2;\n\
                barrier(CLK_GLOBAL_MEM_FENCE); rows[get_group_id(0)] = 0; }";
    let folder = Folder::with(&[("case.toml", case), ("k.cu", source), ("wrong.cl", port)]);
    folder.run("check . --math strict").ends(0, &[]);
    folder
        .run("check . --math strict --port wrong.cl")
        .ends(1, &["changed a pointer in element 0 of `rows`"]);
}

#[test]
fn results_are_seen_in_managed_memory_behind_const_and_after_a_reset() {
    let source = "__device__ int step;
template <int S> __global__ void shift(float* x, int t) { x[threadIdx.x] = 1 + S * t + K * step; }
__global__ void sneak(const float* y, float* x) { ((float*)y)[threadIdx.x] += 7; x[threadIdx.x] += 1; }
int main() {
    for (int round = 1; round <= 2; ++round) {
        float *x, *y;
        cudaMallocManaged(&x, 32 * sizeof *x);
        cudaMalloc(&y, 32 * sizeof *y);
        cudaMemcpyToSymbol(step, &round, sizeof round);
        for (int t = 1; t <= 3; ++t) shift<1><<<1, 32>>>(x, t);
        shift<-1><<<1, 32>>>(x, 0);
        sneak<<<1, 32>>>(y, x);
        cudaDeviceReset();
    }
}";
    let folder = Folder::with(&[("k.cu", source)]);
    folder.run("cc k.cu -DK=3 -o app").ends(0, &[]);
    folder.run("capture -o case --on host -- ./app").ends(0, &["launches: 10;", "bit for bit"]);
    folder.run("migrate k.cu -D K=3 -o ports").ends(0, &[]);
    folder.run("check case --math strict --port ports/k.cl").ends(0, &[]);
    for (from, to) in [("+= 7", "+= 0"), ("* t", "* 0")] {
        folder.write("wrong.cl", folder.text("ports/k.cl").replace(from, to));
        folder.run("check case --math strict --no-sanitize --port wrong.cl").ends(1, &["diverged"]);
    }
}

#[test]
fn a_write_through_a_pointer_to_const_is_compared_although_it_is_not_observed() {
    let case = "format = 1\nsource = 'k.cu'\nrun = 'launch(\"k\", 1, 8, [y, x]); observe(x);'\n[buffers]\n\
                x = { type = 'f32', shape = 8 }\ny = { type = 'f32', shape = 8, uniform = [1, 2] }\n";
    let source = "__global__ void k(const float* y, float* x) { x[threadIdx.x] = y[threadIdx.x]; ((float*)y)[threadIdx.x] = 7; }";
    let port =
        "kernel void k(global float* y, global float* x) { int i = get_local_id(0); x[i] = y[i]; y[i] = 7; }";
    let folder = Folder::with(&[("case.toml", case), ("k.cu", source), ("k.cl", port)]);
    folder.run("check . --math strict --no-sanitize --port k.cl").ends(0, &[]);
    folder.edit("k.cl", "= 7", "= 8");
    folder.run("check . --math strict --no-sanitize --port k.cl").ends(1, &["`y`"]);
}
