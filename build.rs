//! Compiles the library that `capture` injects, and rebuilds the crate when a built-in case changes.
//! Both are compiled in.

fn main() {
    for folder in ["reference_cuda", "ports", "golden", "src/capture/injected"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    let library =
        std::path::Path::new(&std::env::var_os("OUT_DIR").expect("cargo sets it")).join("inject.so");
    let mut compiler = cc::Build::new().opt_level(2).debug(false).std("gnu11").get_compiler().to_command();
    compiler.args([
        "-shared",
        "-fvisibility=hidden",
        "src/capture/injected/inject.c",
        "-ldl",
        "-lpthread",
        "-o",
    ]);
    let status = compiler.arg(library).status().expect("a C compiler is needed");
    assert!(status.success(), "src/capture/injected/inject.c does not compile");
}
