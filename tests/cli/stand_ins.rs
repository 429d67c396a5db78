//! PoCL stands in for GPUs of AMD and Intel, with their limits. That tests what portproof does at a limit, and not those GPUs.

use std::process::Command;

use crate::support::{Folder, Ran, checkout};

const SOURCE: &str = "struct Table { float values[750]; const float* more; };\n\
    __global__ void k(float* x, Table table) { int i = blockIdx.x * blockDim.x + threadIdx.x; x[i] = 3 * table.values[i] + x[i / 1]; }\n";
const BY_VALUE: &str = "typedef struct { float values[750]; ulong more; } Table;\n\
    __kernel void k(__global float* x, Table table) { int i = get_global_id(0); x[i] = 3 * table.values[i] + x[i]; }\n";
const CASE: &str = r#"format = 1
source = "k.cu"
expect = "identical"
run = '''
let values = [];
for i in 0..750 { values.push(0.37 * i); }
launch("k", blocks, threads, [x, Table(#{ values: values, more: 0 })]);
'''
[params]
blocks = 1
threads = 256
[structs]
Table = { values = "f32[750]", more = "u64" }
[buffers]
x = { type = "f32", shape = [512], uniform = [0, 1] }
"#;

struct StandIn(Folder);

impl StandIn {
    fn new() -> Self {
        let source = SOURCE.replace("const float* more", "unsigned long more");
        let folder = Folder::with(&[("k.cu", &source), ("k.toml", CASE), ("by_value.cl", BY_VALUE)]);
        let mut compiler = Command::new("cc");
        compiler
            .args(["-shared", "-fPIC", "-o", &folder.at("layer.so")])
            .arg(checkout("tests/cli/stand_in.c"));
        Ran::of(&mut compiler).ends(0, &[]);
        Self(folder)
    }

    fn adjust(&self, command: &mut Command, vendor: &str) {
        command.env("OPENCL_LAYERS", self.0.path("layer.so")).env("STAND_IN", vendor);
    }

    fn run(&self, vendor: &str, line: &str) -> Ran {
        self.0
            .run_with(&format!("{line} --on opencl:0 --math strict"), |command| self.adjust(command, vendor))
    }
}

#[test]
fn large_blocks_and_large_structs_run_where_the_vendor_allows_and_are_else_skipped() {
    let stand_in = StandIn::new();
    stand_in.run("amd", "check k.toml --set threads=512").ends(0, &["identical"]);
    stand_in
        .run("intel", "check k.toml --set threads=512")
        .ends(3, &["skipped", "512 threads, but 256 is the most"]);
    let by_value = "check k.toml --port by_value.cl --no-sanitize";
    stand_in.run("intel", by_value).ends(3, &["skipped", "3016 bytes, but 2048 is the most"]);
    let wide = "run k.toml --port migrated --set blocks=20000000";
    stand_in.run("amd", wide).ends(3, &["5120000000", "4294967295"]);
}

#[test]
fn a_device_with_no_exact_division_is_held_to_the_bits_of_a_port_that_has_none() {
    let stand_in = StandIn::new();
    stand_in.0.run("migrate k.cu -o .").ends(0, &[]);
    stand_in.0.edit("k.cl", "3 * table.values[i] + x[i / 1]", "fma(3, table.values[i], x[i / 1])");
    stand_in.run("intel", "check k.toml --port k.cl --no-sanitize").ends(1, &["diverged"]);
}

#[test]
fn a_launch_that_a_watchdog_ends_is_not_held_against_the_port() {
    let stand_in = StandIn::new();
    stand_in.0.write("plain.cl", "__kernel void k(__global float* x) { x[get_global_id(0)] = 1; }");
    stand_in.0.edit("k.toml", ", Table(#{ values: values, more: 0 })", "");
    let ran = stand_in.0.run_with("run k.toml --port plain.cl --on opencl:0", |command| {
        stand_in.adjust(command.env("STAND_IN_WATCHDOG", "1"), "intel");
    });
    ran.ends(3, &["watchdog"]);
}

#[test]
fn a_tuned_port_takes_a_block_that_the_device_has() {
    let ran = StandIn::new().run("intel", "run fletcher --port tuned --set steps=1");
    ran.ends(0, &["made to fit this device: height=8"]);
}

#[test]
fn a_whole_program_passes_a_large_struct_with_a_pointer_in_a_large_block() {
    let stand_in = StandIn::new();
    let main = "#include <cstdio>\nint main() { float* x; cudaMallocManaged(&x, 2048); Table table = {{}, x}; table.values[511] = 2; x[511] = 1;\n\
        k<<<1, 512>>>(x, table); cudaDeviceSynchronize(); std::printf(\"%g\\n\", x[511]); }\n";
    stand_in.0.write("main.cu", SOURCE.replace("x[i / 1]", "table.more[i]") + main);
    stand_in.0.run("cc main.cu -o app").ends(0, &[]);
    let mut app = Command::new(stand_in.0.path("app"));
    assert_eq!(Ran::of(&mut app).ends(0, &[]).stdout, "7\n");
    // The stand-in reads a kernel's source, which one from the cache does not have.
    stand_in.adjust(app.env("XDG_CACHE_HOME", stand_in.0.path("cache")), "amd");
    assert_eq!(Ran::of(&mut app).ends(0, &[]).stdout, "7\n");
}
