//! `portproof migrate`, through the real binary. Ports are run on the default OpenCL device.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::recorded::assert_has_recorded_bits;
use crate::support::{Folder, Ran, binary};

/// The exit code, and standard output followed by standard error.
fn outcome(command: &mut Command) -> (i32, String) {
    let ran = Ran::of(command);
    (ran.code, ran.text)
}

#[track_caller]
fn portproof(code: i32, arguments: &[&str]) -> String {
    Ran::of(binary().args(arguments)).ends(code, &[]).text
}

/// Runs each trap's port in this environment, compares it with the GPU, and returns all that was printed.
fn run_traps(environment: &[(&str, &str)]) -> String {
    let (folder, mut said) = (Folder::with(&[]), String::new());
    assert!(
        portproof(0, &["migrate", "tests/traps", "-o", &folder.at("")])
            .contains("17 migrated, 0 migrated with warnings, 0 refused")
    );
    for entry in std::fs::read_dir(folder.at("")).unwrap().collect::<Vec<_>>() {
        let port = entry.unwrap().path();
        let trap = port.file_stem().unwrap().to_str().unwrap();
        let mut command = binary();
        command
            .envs(environment.iter().copied())
            .args(["run", "tests/traps/traps.toml", "--math", "strict", "--port"])
            .arg(&port);
        let (code, text) = outcome(command.args(["--set", &format!("trap={trap}"), "-o", &folder.at(trap)]));
        assert_eq!(code, 0, "{trap}: {text}");
        said += &text;
        assert_has_recorded_bits(&folder.path(trap), Path::new(&format!("tests/traps/{trap}.npz")));
    }
    said
}

#[test]
fn every_trap_gives_the_gpus_bits() {
    run_traps(&[]);
}

#[test]
fn oclgrind_finds_nothing_in_the_traps() {
    let racy = "__kernel void k(__global const float* f, __global const int* n, __global float* of, __global int* on)
        { on[0] = get_global_id(0); }";
    let folder =
        Folder::with(&[("oclgrind.icd", "/usr/lib/oclgrind/liboclgrind-rt-icd.so"), ("racy.cl", racy)]);
    let vendors = folder.at("");
    let environment = [
        ("OCL_ICD_VENDORS", &*vendors),
        ("OCLGRIND_DATA_RACES", "1"),
        ("OCLGRIND_UNIFORM_WRITES", "1"),
        // Oclgrind 21.10 cannot run some of the intrinsics that its own optimiser makes.
        ("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable"),
    ];
    // Each of its reports names the kernel.
    let arguments = ["run", "tests/traps/traps.toml", "--port", &folder.at("racy.cl")];
    let (_, control) = outcome(binary().envs(environment).args(arguments));
    assert!(control.contains("Kernel: k"), "Oclgrind did not report a race:\n{control}");
    let said = run_traps(&environment);
    assert!(!said.contains("Kernel: "), "{said}");
}

/// Snapshots the port of a file in tests/migrate, and checks each kernel against the `host` reference.
fn migrates_faithfully(file: &str, kernels: &[&str]) {
    let folder = Folder::with(&[]);
    portproof(0, &["migrate", &format!("tests/migrate/{file}.cu"), "-o", &folder.at("")]);
    let port = format!("{file}.cl");
    insta::with_settings!({ snapshot_path => "../migrate/snapshots", prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(file, folder.text(&port));
    });
    for kernel in kernels {
        let (file, kernel, port) = (format!("file={file}"), format!("kernel={kernel}"), folder.at(&port));
        let options = ["--set", &file, "--set", &kernel, "--port", &port, "--math", "strict"];
        let said = portproof(0, &[&["check", "tests/migrate/case.toml"][..], &options].concat());
        assert!(said.contains("identical"), "{said}");
    }
}

#[test]
fn launch_bounds_with_a_count_of_blocks_become_a_limit_on_registers() {
    let source = "#define SIDE (16)
        __global__ void __launch_bounds__(512, 1) whole(int* o) { *o = 1; }
        __launch_bounds__(SIDE * SIDE, 3) __global__ void product(int* o) { *o = 1; }
        __global__ void __launch_bounds__(32, 1) most(int* o) { *o = 1; }
        __global__ void __launch_bounds__(512) threads_only(int* o) { *o = 1; }
        __global__ void __launch_bounds__(1024, 4) too_many(int* o) { *o = 1; }
        __global__ void __launch_bounds__(256, 0) no_blocks(int* o) { *o = 1; }
        __global__ void unbounded(int* o) { *o = 1; }";
    let folder = Folder::with(&[("k.cu", source)]);
    portproof(0, &["migrate", &folder.at("k.cu"), "-o", &folder.at("")]);
    let port = folder.text("k.cl");
    let limits =
        Vec::from_iter(port.lines().filter_map(|line| line.strip_prefix("// portproof: registers ")));
    assert_eq!(limits, ["whole 128", "product 80", "most 255"]);
}

#[test]
fn plain_c_keeps_its_meaning() {
    migrates_faithfully("plain", &["numbers", "memory"]);
}

#[test]
fn cxx_keeps_its_meaning() {
    migrates_faithfully("language", &["classes", "shift<float, 256>", "libraries"]);
}

#[test]
fn constructors_lambdas_and_bindings_keep_their_meaning() {
    migrates_faithfully("objects", &["construction", "functors", "statements"]);
}

#[test]
fn range_loops_over_arrays_keep_their_meaning() {
    migrates_faithfully("ranges", &["ranges"]);
}

#[test]
fn one_struct_can_point_into_several_kinds_of_memory() {
    migrates_faithfully("views", &["views"]);
}

#[test]
fn pointers_in_structs_and_variables_reach_the_kernel() {
    let said = portproof(0, &["check", "tests/migrate/holders.toml", "--math", "strict"]);
    assert!(said.contains("1 identical") && !said.contains("all zero"), "{said}");
}

#[test]
fn barriers_in_divergent_code_keep_their_meaning() {
    migrates_faithfully("barriers", &["together", "ragged", "choices", "leavers", "captured"]);
}

#[test]
fn each_refusal_stops_its_own_kernel_alone() {
    let said = portproof(1, &["migrate", "tests/migrate/refused.cu", "--dry-run"]);
    insta::with_settings!({ snapshot_path => "../migrate/snapshots", prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("refused", said);
    });
}

#[test]
fn each_built_in_port_is_the_migrators_own_output() {
    let entries = std::fs::read_dir("reference_cuda").unwrap().map(|entry| entry.unwrap().path());
    for home in entries.filter(|path| path.is_dir()) {
        let case: toml::Table = std::fs::read_to_string(home.join("case.toml")).unwrap().parse().unwrap();
        let (folder, source) = (Folder::with(&[]), home.join(case["source"].as_str().unwrap()));
        let mut arguments = vec!["migrate".into(), source.display().to_string(), "-o".into(), folder.at("")];
        for (name, value) in case.get("defines").into_iter().flat_map(|defines| defines.as_table().unwrap()) {
            let parameter = value.as_str().and_then(|text| text.strip_prefix("${")?.strip_suffix('}'));
            let value = parameter.map_or(value, |parameter| &case["params"][parameter]);
            arguments.push(format!("-D{name}={}", value.to_string().trim_matches('"')));
        }
        portproof(0, &arguments.iter().map(String::as_str).collect::<Vec<_>>());
        let committed = std::path::Path::new("ports").join(home.file_name().unwrap()).join("migrated.cl");
        let written = folder.text(source.with_extension("cl").file_name().unwrap().to_str().unwrap());
        assert!(
            written == std::fs::read_to_string(&committed).unwrap(),
            "migrate {} again",
            committed.display()
        );
    }
}

const FILL: &str = "__global__ void fill(int* x) { x[threadIdx.x] = 1; }\n";

#[test]
fn an_edited_port_is_replaced_only_by_force() {
    let folder = Folder::with(&[("k.cu", FILL)]);
    let (source, out) = (folder.at("k.cu"), folder.at("out"));
    let command = ["migrate", &source, "-o", &out];
    portproof(0, &[&command[..], &["--dry-run"]].concat());
    assert!(!Path::new(&out).exists());
    portproof(0, &command);
    portproof(0, &command);
    let (written, edited) = (folder.text("out/k.cl"), folder.text("out/k.cl").replace("= 1", "= 2"));
    std::fs::write(folder.at("out/k.cl"), &edited).unwrap();
    assert!(portproof(2, &command).contains("--force"));
    assert_eq!(folder.text("out/k.cl"), edited);
    portproof(0, &[&command[..], &["--force"]].concat());
    assert_eq!(folder.text("out/k.cl"), written);
}

#[test]
fn a_define_that_was_built_in_cannot_be_changed() {
    let source = "const int WIDE = 2 * SIZE;
        __global__ void k(REAL* x) { REAL a[WIDE] = {1};\n#if FAST\n x[0] = a[0];\n#endif\n }";
    let case = |defines: &str| {
        let buffers = "[buffers]\nx = { type = \"f32\", shape = 1 }";
        format!(
            "format = 1\nsource = \"k.cu\"\nrun = 'launch(\"k\", 1, 1, [x]);'\ndefines = {{ {defines} }}\n{buffers}"
        )
    };
    let folder = Folder::with(&[("k.cu", source)]);
    portproof(
        0,
        &["migrate", &folder.at("k.cu"), "-DSIZE=4", "-DREAL=float", "-DFAST", "-o", &folder.at("")],
    );
    for (code, defines) in
        [(0, "SIZE = 4, REAL = \"float\", FAST = 1"), (1, "SIZE = 5"), (1, "REAL = \"int\""), (1, "FAST = 0")]
    {
        std::fs::write(folder.at("k.toml"), case(defines)).unwrap();
        let said = portproof(code, &["run", &folder.at("k.toml"), "--port", &folder.at("k.cl")]);
        assert_eq!(said.contains("migrate again"), code == 1, "{said}");
    }
}

#[test]
fn a_define_stays_free_unless_it_may_choose_an_instance() {
    let common = "#ifndef SIZE\n#define SIZE 2\n#endif
        const int TWICE = 2 * SIZE;
        template <int N> __device__ int times(int x) { return N * x; }
        template <int N> __device__ int length(const int (&a)[N]) { return N; }
        template <int N = TWICE> __device__ int given() { return N; }
        template <class T> __global__ void k(T* x) { int a[SIZE] = {TWICE}; *x = a[0] + (VALUE); }
        template __global__ void k<int>(int*);";
    let (any, built_in) = ("", "migrated with -DSIZE=4");
    for (value, guard) in [
        ("times<3>(SIZE)", any),
        ("1 << SIZE", "(SIZE < 0 || SIZE >= 32)"),
        ("1 << (SIZE + 1)", built_in),
        ("times<SIZE>(3)", built_in),
        ("times<TWICE>(3)", built_in),
        ("times<3>(1) + times<sizeof(a)>(1)", built_in),
        ("length(a)", built_in),
        ("given<>()", built_in),
    ] {
        let folder = Folder::with(&[("k.cu", &common.replace("VALUE", value))]);
        portproof(0, &["migrate", &folder.at("k.cu"), "-DSIZE=4", "-o", &folder.at("")]);
        let port = folder.text("k.cl");
        assert!(port.contains(guard) && port.contains("#error") == (guard != any), "{value}:\n{port}");
    }
}

#[test]
fn a_folder_is_migrated_with_its_compile_commands_and_instances() {
    let main = "#include <vector>\n#include \"part.cu\"\n#include \"gain.h\"
        template <class T> __global__ void scale(T* x) { x[0] *= GAIN + EXTRA; }
        template <class T> void run() { std::vector<T> host; T* x = host.data(); scale<<<1, 1>>>(x); }
        template <> __global__ void scale<char>(char* x) {}
        template __global__ void scale(short*);
        int main() { run<float>(); }";
    let commands = r#"[{"directory": ".", "file": "src/deep/main.cu", "command": "nvcc -I 'my include' -DEXTRA=1 -c src/deep/main.cu"}]"#;
    let folder = Folder::with(&[
        ("src/deep/main.cu", main),
        ("src/deep/part.cu", FILL),
        ("src/broken.cu", "__global__ void lost() {}\n#if 1\n"),
        ("my include/gain.h", "#define GAIN 3\n"),
        ("compile_commands.json", commands),
    ]);
    let (source, database, out) = (folder.at("src"), folder.at("compile_commands.json"), folder.at("out"));
    let said = portproof(1, &["migrate", &source, "-p", &database, "-o", &out, "--json"]);
    let result: Value = serde_json::from_str(&said).unwrap();
    let names = |result: &Value| -> Vec<String> {
        result["files"][0]["kernels"]
            .as_array()
            .unwrap()
            .iter()
            .map(|kernel| kernel["opencl_name"].as_str().unwrap().into())
            .collect()
    };
    assert_eq!(names(&result), ["fill", "scale_short", "scale_float", "scale_char"]);
    assert_eq!(result["assessment"]["kernels"], 3);
    assert_eq!(result["unreached"][0]["refusals"][0]["code"], "M01");
    assert!(folder.text("out/deep/main.cl").contains("x[0] *= GAIN + EXTRA;"));

    let named = ["migrate", "-p", &database, "--dry-run", "--json", "--instance"];
    let said = portproof(0, &[&named[..], &["scale<int>"]].concat());
    assert!(names(&serde_json::from_str(&said).unwrap()).contains(&"scale_int".into()));
    portproof(2, &[&named[..], &["other<int>"]].concat());
}

#[test]
fn instances_are_found_through_a_host_class_that_does_not_compile() {
    let source = "#include \"absent.h\"
        #ifdef MAX\n#undef MAX\n#endif\n#define MAX 3
        template <class T> __global__ void scale(T* x) { x[0] = MAX; }
        template <class T> void Solver<T>::run(Absent& data) { scale<<<1, 1>>>(data.get<T>()); }
        int main() { Solver<double> solver; }";
    let folder = Folder::with(&[("k.cu", source)]);
    portproof(0, &["migrate", &folder.at("k.cu"), "-o", &folder.at("")]);
    assert!(folder.text("k.cl").contains("scale_double(__global double* x) { x[0] = MAX; }"));
}

#[test]
fn a_missing_libclang_names_its_packages() {
    let folder = Folder::with(&[("k.cu", FILL)]);
    let mut command = binary();
    let (code, said) = outcome(
        command.args(["migrate", &folder.at("k.cu"), "--dry-run"]).env("LIBCLANG_PATH", folder.at("")),
    );
    assert!(code == 3 && said.contains("libclang1-19"), "{said}");
}

#[test]
fn the_tree_is_shown_after_each_pass_that_changes_it() {
    let folder = Folder::with(&[(
        "k.cu",
        "__global__ void k(int n) { if (threadIdx.x > n) return; __syncthreads(); }",
    )]);
    let ran = folder.run("migrate k.cu --dump-passes").ends(0, &["Clear active%0"]);
    let stages = Vec::from_iter(ran.text.lines().filter_map(|line| line.strip_prefix("== k ")));
    assert_eq!(stages, ["as read", "after masking", "after hoisting", "after regrouping"]);
}
