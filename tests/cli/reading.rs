//! `migrate` reads files and command lines as nvcc does.

use serde_json::json;

use crate::support::{Folder, scale};

const KERNEL: &str = "__global__ void k(float* x) { x[threadIdx.x] = 1; }\n";
const CHOICE: &str =
    "__global__ void k(float* y) {\n#ifdef FAST\ny[0] = 1.0f;\n#else\ny[0] = 2.0f;\n#endif\n}\n";

fn port(source: &str) -> String {
    let folder = Folder::with(&[("k.cu", source)]);
    folder.run("migrate k.cu -o .").ends(0, &[]);
    folder.text("k.cl")
}

fn instances(source: &str) -> Vec<String> {
    let result = Folder::with(&[("k.cu", source)]).run("migrate k.cu --dry-run --json").ends(0, &[]).json();
    let kernels = result["files"][0]["kernels"].as_array().unwrap().iter();
    kernels.map(|kernel| kernel["cuda_name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_header_that_cannot_define_a_macro_does_not_hide_its_branch() {
    for header in ["execinfo.h", "cuda.h"] {
        assert!(
            port(&format!("#include <{header}>\n#ifndef CUDA_MY_KERNELS_H\n{KERNEL}#endif\n"))
                .contains("void k(")
        );
    }
}

#[test]
fn instances_are_deduced_through_host_templates_and_the_standard_library() {
    let source = "#include <vector>
        #include <thrust/device_vector.h>
        #include <mpi.h>
        template <class T, unsigned N> __global__ void twice(T* x) { x[threadIdx.x] *= N; }
        template <class... T> __global__ void sum(float* x, T... terms) { *x = (terms + ...); }
        template <class T> struct Table { Table() { thrust::device_vector<T> v; twice<T, 3><<<1, 1>>>(thrust::raw_pointer_cast(v.data())); } };
        template <class T> struct Solver { Table<T> table; };
        template <class T> auto allocated(size_t n) { T* p; cudaMallocHost(&p, n); MPI_Bcast(p, n); return p; }
        template <class T> void run(const std::vector<T>& all) { twice<T, 2><<<1, all.size()>>>(allocated<T>(4)); }
        int main() { run(std::vector<short>(32)); Solver<double> solver; sum<<<1, 1>>>(allocated<float>(1), 1, 2.5f); }";
    let mut found = instances(source);
    found.sort();
    assert_eq!(found, ["sum<int, float>", "twice<double, 3>", "twice<short, 2>"]);
}

#[test]
fn a_kernel_for_which_nvcc_makes_no_code_is_no_refusal() {
    let source = "#include \"k.cuh\"\n#if DIM == 3\n__global__ void k(int* x) { *x = 3; }\n#else\n\
                  __global__ void k(int* x) { *x = 2; }\n#endif\nint main() { k<<<1, 1>>>(0); }";
    let folder =
        Folder::with(&[("k.cu", source), ("k.cuh", "template <class T> __global__ void spare(T*) {}")]);
    let result = folder.run("migrate k.cu -D DIM=2 --dry-run --json").ends(0, &[]).json();
    let causes = Vec::from_iter(result["left_out"].as_array().unwrap().iter().map(|kernel| &kernel["cause"]));
    assert_eq!(causes, ["never_launched", "branch_not_taken"]);
    folder.run("migrate k.cuh --dry-run").ends(1, &["[M04]"]);
}

#[test]
fn every_way_to_give_a_define_in_a_database_is_applied() {
    let ways = [
        "-DFAST",
        "--pre-include pre.h",
        "-include pre.h",
        "-DA,FAST",
        "--define-macro=FAST",
        "-Xcompiler=-DFAST",
        "-Xcompiler -O2,-DFAST",
        "--options-file more",
        "-optf=more",
        "-x cu @more",
    ];
    for way in ways {
        let folder = Folder::with(&[("k.cu", CHOICE), ("pre.h", "#define FAST\n"), ("more", "-DFAST")]);
        let entry = json!([{ "directory": ".", "command": format!("nvcc {way} -c k.cu"), "file": "k.cu" }]);
        folder.write("db.json", entry.to_string());
        folder.run("migrate k.cu -p db.json -o .").ends(0, &[]);
        assert!(folder.text("k.cl").contains("y[0] = 1.0f"), "{way}");
    }
}

#[test]
fn a_file_that_the_database_lacks_is_not_guessed_at() {
    let entry = json!([{ "directory": "/build", "command": "nvcc -DFAST -c k.cu", "file": "/src/k.cu" }]);
    let folder = Folder::with(&[("k.cu", CHOICE), ("db.json", &entry.to_string())]);
    folder.run("migrate k.cu -p db.json -o .").ends(2, &["has no command for k.cu"]);
}

#[test]
fn a_constant_that_folds_to_float_needs_no_double_precision() {
    assert!(!port("__global__ void k(float* x) { x[threadIdx.x] *= (float)(8.0 / 12.0); }").contains("fp64"));
    let folder = Folder::with(&[("k.cu", "__global__ void k(float* x) { x[threadIdx.x] *= 8.0 / 12.0; }")]);
    folder.run("migrate k.cu --dry-run").ends(0, &["needs double precision"]);
}

#[test]
fn a_constant_scalar_reads_as_in_cuda() {
    let port = port("__constant__ float dt2;\n__global__ void k(float* x) { x[threadIdx.x] *= 2 * dt2; }");
    assert!(port.contains("*= 2 * dt2;") && port.contains("__constant float*"), "{port}");
}

#[test]
fn the_comment_of_a_define_is_written_once() {
    let port = port("#define A 1// first\n#define B 2 // second\n__global__ void k(float* x) { x[A] = B; }");
    assert_eq!([port.matches("// first").count(), port.matches("// second").count()], [1, 1], "{port}");
}

#[test]
fn fast_math_leaves_strict_mode_to_the_host_reference() {
    let folder = scale();
    folder.edit("k.toml", "source = \"k.cu\"", "source = \"k.cu\"\nflags = \"--use_fast_math\"");
    folder.run("check k.toml --reference host --math strict").ends(0, &["identical"]);
    let both = folder.run("check k.toml --reference host --json").ends(3, &["--use_fast_math"]);
    assert_eq!(both.verdicts(), ["mine strict identical", "mine default skipped"]);
}
