//! Programs that use CUDA's libraries print on OpenCL what they printed with NVIDIA's own, on a GPU.
//! Most of them compare each algorithm with a plain loop, at many sizes.

use crate::programs::{Example, shell};
use crate::support::Folder;

fn program(name: &str) -> Example {
    Example::at(&format!("tests/libraries/{name}"))
}

macro_rules! through_cc {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            program(stringify!($name)).built("").prints_as_expected("./app");
        })*
    };
}

through_cc! {
    complex cub_block cub_block_sums cub_block_tiles cub_device cub_warp cublas_edges cublas_routines cublas_sgemm
    cufft_layouts cufft_plans curand_device curand_host curand_xorwow libcudacxx thrust_algorithms thrust_iterators
    thrust_lifetimes
}

#[test]
fn a_kept_port_has_the_libraries_that_it_uses_and_no_others() {
    let thrust = program("thrust_basic").kept();
    thrust.prints_as_expected("build/app");
    assert!(!thrust.folder.path("port/portproof/adapters/cufft").exists());
    assert!(!thrust.folder.path("port/portproof/include/curand_kernel.h").exists());
    program("cufft_conv1d").kept().prints_as_expected("build/app");
}

#[test]
fn what_is_not_covered_is_refused_and_ranked_by_name() {
    let source = "#include <thrust/device_vector.h>\n#include <cusparse.h>\nint main() {\n    thrust::device_vector<int> v(3);\n    \
                  thrust::frobnicate(v.begin()); thrust::frobnicate(v.end());\n    cusparseCreate(0);\n}\n";
    let folder = Folder::with(&[("k.cu", source)]);
    folder.run("cc k.cu").ends(1, &["k.cu:2:", "cusparse.h"]);
    let ranked =
        ["The runtime lacks 2 calls:\n    2 thrust::frobnicate, first at k.cu:5\n    1 cusparseCreate"];
    folder.run("migrate k.cu --program app --dry-run").ends(1, &ranked);
}

#[test]
fn a_missing_package_is_named_and_matters_only_to_a_program_that_needs_it() {
    let folder = Folder::with(&[
        (
            "uses.cpp",
            "#include <cublas_v2.h>\nint main() { cublasHandle_t handle; return cublasCreate(&handle); }\n",
        ),
        ("links.cpp", "int main() {}\n"),
        // A compiler on a machine without CLBlast.
        ("bare", "#!/bin/sh\ncase $* in *question.cpp) exit 1;; esac\nexec g++ \"$@\"\n"),
    ]);
    let build = |file: &str| {
        shell(&folder, &format!("chmod +x bare && \"$PORTPROOF\" cc -ccbin ./bare {file} -lcublas"))
    };
    build("uses.cpp").ends(1, &["libcublas needs clblast_c.h", "libclblast-dev"]);
    build("links.cpp").ends(0, &[]);
}

#[test]
fn nvidias_own_copy_of_a_library_gives_way_and_a_header_of_the_users_does_not() {
    let kernel = "#include <cub/cub.cuh>\n__global__ void k(int* x) { *x = cub::Sum()(*x, 1); }\n";
    let folder = Folder::with(&[
        ("k.cu", kernel),
        ("vendor/cub/cub.cuh", "// Copyright NVIDIA CORPORATION\n#error the real one\n"),
        (
            "own/cub/cub.cuh",
            "namespace cub { struct Sum { __device__ int operator()(int, int) { return 1234; } }; }\n",
        ),
    ]);
    folder.run("migrate k.cu -I vendor -o ours").ends(0, &[]);
    folder.run("migrate k.cu -I own -o theirs").ends(0, &[]);
    assert!(!folder.text("ours/k.cl").contains("1234") && folder.text("theirs/k.cl").contains("1234"));
}
