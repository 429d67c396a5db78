//! Whole programs print on OpenCL what they printed on a GPU, however they are built.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Folder, Ran, checkout, checkout_text};

/// With which the outputs were recorded.
const FLAGS: &str = "-std=c++17 -O2 -fmad=false -Xcompiler -ffp-contract=off -I. -Iinclude";

/// Intel's driver for GPUs opens libraries in a way that the sanitizers refuse.
const ONLY_POCL: &str = "OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd";

/// A copy of a folder of the checkout.
pub struct Example {
    pub folder: Folder,
    sources: String,
    flags: String,
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

impl Example {
    pub fn at(path: &str) -> Self {
        let (folder, mut sources) = (Folder::with(&[]), String::new());
        for file in files_under(&checkout(path)) {
            let name = file.strip_prefix(checkout(path)).unwrap().to_str().unwrap();
            folder.write(name, std::fs::read(&file).unwrap());
            if [".cu", ".cpp", ".c"].iter().any(|end| name.ends_with(end)) {
                sources += &format!(" {name}");
            }
        }
        let flags = format!("{FLAGS} {}", std::fs::read_to_string(folder.path("flags")).unwrap_or_default());
        Self { folder, sources, flags }
    }

    /// Builds `app` with `cc`.
    pub fn built(self, more_flags: &str) -> Self {
        self.folder.run(&format!("cc {} {more_flags} {} -o app", self.flags, self.sources)).ends(0, &[]);
        self
    }

    /// Builds `build/app` from the project that `migrate --program` writes to `port`.
    pub fn kept(self) -> Self {
        let line = format!("migrate {} -o port --program app", self.sources);
        self.folder
            .run_with(&line, |command| _ = command.arg(format!("--flags={}", self.flags)))
            .ends(0, &[]);
        shell(&self.folder, "cmake -S port -B build && cmake --build build").ends(0, &[]);
        self
    }

    #[track_caller]
    pub fn prints_as_expected(&self, command: &str) {
        assert_eq!(shell(&self.folder, command).ends(0, &[]).stdout, self.folder.text("expected.txt"));
    }
}

pub fn shell(folder: &Folder, line: &str) -> Ran {
    let mut command = Command::new("sh");
    folder.run_as(command.args(["-c", line]).env("PORTPROOF", env!("CARGO_BIN_EXE_portproof")), "")
}

fn program(name: &str) -> Example {
    Example::at(&format!("tests/programs/{name}"))
}

macro_rules! through_cc {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            let example = program(stringify!($name)).built("");
            example.prints_as_expected("./app");
            example.prints_as_expected("PORTPROOF_COARSE_MEMORY=1 ./app");
        })*
    };
}

through_cc! {
    across_files basic_launch classes copies device_symbols error_recovery errors graphs_threads lambdas language
    macro_template_launch managed_memory messages multi_file ordering pointer_tables scopes slab_offsets streams_events textures
}

#[test]
fn the_runtime_has_no_stray_access_or_undefined_behaviour() {
    for name in ["copies", "errors", "graphs_threads", "ordering"] {
        let example = program(name)
            .built("-O0 -Xcompiler -fsanitize=address,-fsanitize=undefined,-fno-sanitize-recover");
        // The drivers' compilers leak.
        example.prints_as_expected(&format!(
            "{ONLY_POCL} ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 ./app"
        ));
    }
}

#[test]
fn the_runtime_has_no_race_between_host_threads() {
    let example = program("graphs_threads").built("-O0 -Xcompiler -fsanitize=thread");
    // The sanitizer cannot see a driver's own ordering, and needs the usual layout of addresses.
    example.prints_as_expected(&format!(
        "{ONLY_POCL} TSAN_OPTIONS=ignore_noninstrumented_modules=1 setarch -R ./app"
    ));
}

#[test]
fn a_kept_port_builds_with_cmake_alone_and_is_the_users_to_edit() {
    let example = program("multi_file").kept();
    example.prints_as_expected("build/app");
    let folder = &example.folder;
    assert_eq!(folder.text("port/src/main.cpp"), folder.text("src/main.cpp"));
    assert!(folder.text("port/src/kinetics.cu").contains("CUDA_LAUNCH("));

    folder.write("port/src/kinetics.cl", folder.text("port/src/kinetics.cl") + "#error edited\n");
    let rebuilt = shell(folder, "cmake --build build && build/app");
    assert!(rebuilt.text.contains("kinetics.cl does not build on"), "{}", rebuilt.text);
    let again = "migrate src -o port --program app -I include";
    folder.run(again).ends(2, &["kinetics.cl has been edited"]);
    assert!(folder.text("port/src/kinetics.cl").contains("#error edited"));
    folder.run(&format!("{again} --force")).ends(0, &[]);
    assert!(!folder.text("port/src/kinetics.cl").contains("#error edited"));
}

#[test]
fn a_kept_port_has_device_code_across_files() {
    program("across_files").kept().prints_as_expected("build/app");
}

#[test]
fn device_code_is_linked_through_objects_archives_and_dlink() {
    let example = program("across_files");
    let steps =
        "cc() { \"$PORTPROOF\" cc -fmad=false \"$@\"; }; mkdir lib && cc -dc library.cu -o lib/library.o &&
        ar rcs lib/libparts.a lib/library.o && cc -dc main.cu && cc -dlink main.o -Llib -lparts -o link.o &&
        cc main.o link.o -Llib -lparts -o app && ./app";
    example.prints_as_expected(steps);
}

const FILL: &str = r#"#include "size.h"
__global__ void fill(int* x) { x[threadIdx.x] = FIRST + threadIdx.x; }
extern "C" int last() {
    int *x, found = -1;
    cudaMalloc(&x, SIZE * sizeof(int));
    fill<<<1, SIZE>>>(x);
    cudaMemcpy(&found, x + SIZE - 1, sizeof found, cudaMemcpyDeviceToHost);
    return found;
}
"#;

fn library_and_caller() -> Folder {
    let caller = "#include <cuda_runtime.h>\n#include <stdio.h>\nint last(void);\n\
                  int main(void) { int n = last(); printf(\"%d %s\\n\", n, cudaGetErrorName(cudaGetLastError())); }\n";
    Folder::with(&[("fill.cu", FILL), ("size.h", "#define SIZE 8\n"), ("main.c", caller)])
}

#[test]
fn make_and_cmake_projects_build_unchanged_with_the_toolkit() {
    let folder = library_and_caller();
    let home = tempfile::tempdir().unwrap();
    let top = home.path().display();
    folder.run(&format!("toolkit {top}")).ends(0, &[]);
    folder.run("toolkit .").ends(2, &["holds other files"]);
    let makefile = "app: main.c fill.o\n\tgcc -I$(CUDA_HOME)/include $^ -L$(CUDA_HOME)/lib64 -lcudart -o $@\n\
                    %.o: %.cu\n\t$(CUDA_HOME)/bin/nvcc -DFIRST=10 -gencode arch=compute_80,code=sm_80 -MMD -c $<\n-include fill.d\n";
    folder.write("Makefile", makefile);
    let make = format!("make CUDA_HOME={top} && ./app");
    shell(&folder, &make).ends(0, &["17 cudaSuccess"]);
    folder.write("size.h", "#define SIZE 9\n");
    shell(&folder, &make).ends(0, &["18 cudaSuccess"]);

    let project = "cmake_minimum_required(VERSION 3.20)\nproject(p C CXX CUDA)\nfind_package(CUDAToolkit REQUIRED)\n\
                   add_executable(app main.c fill.cu)\ntarget_compile_definitions(app PRIVATE FIRST=20)\n\
                   target_link_libraries(app CUDA::cudart)\n";
    folder.write("CMakeLists.txt", project);
    shell(&folder, &format!("PATH={top}/bin:$PATH cmake -B build && cmake --build build && build/app"))
        .ends(0, &["28 cudaSuccess"]);
}

#[test]
fn a_shared_library_keeps_its_kernels_and_says_why_it_cannot_run() {
    let folder = library_and_caller();
    folder.write("options", "-DFIRST=30");
    folder.run("cc --options-file options -shared -Xcompiler -fPIC fill.cu -o libfill.so").ends(0, &[]);
    folder.run("cc main.c -L. -lfill -Xlinker -rpath=. -o app").ends(0, &[]);
    shell(&folder, "./app").ends(0, &["37 cudaSuccess"]);
    shell(&folder, "OCL_ICD_VENDORS=/nonexistent ./app")
        .ends(0, &["-1 cudaErrorNoDevice", "no OpenCL device"]);
    shell(&folder, "PORTPROOF_DEVICE=abacus ./app").ends(0, &["-1 cudaErrorNoDevice", "abacus names none"]);
    shell(&folder, "POCL_MAX_WORK_GROUP_SIZE=4 PORTPROOF_CPU_FORM=0 PORTPROOF_DEVICE=pocl ./app")
        .ends(0, &["-1 cudaError", "portproof: "]);
}

#[test]
fn what_cannot_be_built_is_named_with_its_place() {
    let launch =
        |kernel: &str, host: &str| format!("{kernel}\nint main() {{\n    k<<<1, 1>>>(0);\n    {host}\n}}\n");
    let plain = "__global__ void k(long* x) { *x = 1; }";
    let folder = Folder::with(&[
        ("clock.cu", &launch("__global__ void k(long* x) { *x = clock64(); }", "")),
        ("typo.cu", &launch(plain, "retrun 0;")),
        ("ipc.cu", &launch(plain, "cudaIpcCloseMemHandle(0); cudaIpcCloseMemHandle(0); cusparseCreate(0);")),
    ]);
    folder.run("cc clock.cu").ends(1, &["clock.cu:1:35: error: refused k", "device clocks"]);
    folder.run("migrate clock.cu -o port --program app").ends(1, &["Nothing was written"]);
    folder.run("cc typo.cu").ends(1, &["typo.cu:4:", "retrun"]);
    folder.run("cc ipc.cu").ends(1, &["ipc.cu:4:", "cudaIpcCloseMemHandle"]);
    let ranked = ["2 cudaIpcCloseMemHandle, first at ipc.cu:4\n    1 cusparseCreate"];
    folder.run("migrate ipc.cu --program app --dry-run").ends(1, &ranked);
    folder.run("cc --frobnicate typo.cu").ends(2, &["--frobnicate"]);
    folder.run("cc -ptx typo.cu").ends(2, &["has no meaning for OpenCL"]);
    folder.run("cc -c typo.cu -o typo.cu").ends(2, &["typo.cu"]);
    assert!(
        folder.text("typo.cu").contains("retrun")
            && !folder.path("a.out").exists()
            && !folder.path("port").exists()
    );
}

#[test]
fn the_rtm_program_gives_the_gpus_image() {
    let folder = Folder::with(&[]);
    let source = checkout("examples/rtm_program/main.cu");
    folder.run_with(&format!("cc {FLAGS} -o app"), |command| _ = command.arg(source)).ends(0, &[]);
    assert_eq!(shell(&folder, "./app").ends(0, &[]).stdout, checkout_text("tests/programs/rtm_program.txt"));
}

#[test]
fn two_libraries_keep_their_own_kernels_however_they_are_loaded() {
    let both = "#include <dlfcn.h>\n#include <stdio.h>\nint first(void), second(void);\nint main(void) {\n#ifdef OPENED\n\
        int (*first)(void) = dlsym(dlopen(\"./libfirst.so\", RTLD_NOW), \"first\");\n\
        int (*second)(void) = dlsym(dlopen(\"./libsecond.so\", RTLD_NOW), \"second\");\n#endif\n\
        int a = first(), b = second(); printf(\"%d %d %d\", a, b, first()); }\n";
    let folder = library_and_caller();
    folder.write("both.c", both);
    folder.run("cc -shared -Xcompiler -fPIC -DFIRST=0 -Dlast=first fill.cu -o libfirst.so").ends(0, &[]);
    folder.run("cc -shared -Xcompiler -fPIC -DFIRST=10 -Dlast=second fill.cu -o libsecond.so").ends(0, &[]);
    for options in ["-L. -lfirst -lsecond -Wl,-rpath=.", "-DOPENED"] {
        shell(&folder, &format!("gcc both.c {options} -o app && ./app")).ends(0, &["7 17 7"]);
    }
}

#[test]
fn device_code_sees_the_macros_of_the_processor_that_the_host_is_built_for() {
    let source = "#include <cstdio>\n#ifdef __SSE4_2__\nconstexpr int width = 4;\n#else\nconstexpr int width = 1;\n#endif\n\
        __global__ void k() { printf(\"%d \", width); }\nint main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); printf(\"%d\", width); }\n";
    Folder::with(&[("k.cu", source)]).run("cc k.cu -Xcompiler -msse4.2 -run").ends(0, &["4 4"]);
}

#[test]
fn a_static_device_variable_that_files_would_share_is_refused() {
    let header = "#pragma once\nstatic __constant__ float gain;\n__device__ float next();\n";
    let folder = Folder::with(&[
        ("gain.h", header),
        (
            "a.cu",
            "#include \"gain.h\"\n__global__ void k(float* x) { *x = next(); }\nint main() { k<<<1, 1>>>(0); }\n",
        ),
        ("b.cu", "#include \"gain.h\"\n__device__ float next() { return gain; }\n"),
        ("c.cu", "__device__ float next() { static int calls; return ++calls; }\n"),
    ]);
    folder.run("cc -rdc=true a.cu b.cu").ends(1, &["a.cu uses the static device variable `gain`"]);
    folder.run("cc -rdc=true a.cu c.cu").ends(1, &["a.cu uses the static device variable", "calls"]);
}

#[test]
fn a_header_with_kernels_may_be_named_by_its_absolute_path() {
    let folder = Folder::with(&[("k.cuh", "__global__ void k(int* x) { *x = 7; }\n")]);
    let main = "int main() { int* x; cudaMallocManaged(&x, 4); k<<<1, 1>>>(x); cudaDeviceSynchronize(); return *x; }";
    folder.write("main.cu", format!("#include \"{}\"\n{main}\n", folder.at("k.cuh")));
    folder.run("cc main.cu -o app").ends(0, &[]);
    shell(&folder, "./app").ends(7, &[]);
    folder.run("migrate main.cu -o kept --program app").ends(0, &[]);
    assert!(folder.text("kept/main.cu").starts_with("#include \"k.cuh\""));
}
