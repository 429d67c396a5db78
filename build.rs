//! Compiles the library that `capture` injects and the sanitizer's replayer, and rebuilds the crate when a
//! built-in case changes. All are compiled in.

fn main() {
    for folder in [
        "runtime",
        "reference_cuda",
        "ports",
        "golden",
        "src/capture/injected",
        "src/prove/sanitize/replayer",
    ] {
        println!("cargo::rerun-if-changed={folder}");
    }
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    let mut compiler = cc::Build::new().opt_level(2).debug(false).std("gnu11").get_compiler().to_command();
    compiler.args([
        "-shared",
        "-fvisibility=hidden",
        "src/capture/injected/inject.c",
        "-ldl",
        "-lpthread",
        "-o",
    ]);
    let status = compiler.arg(out.join("inject.so")).status().expect("a C compiler is needed");
    assert!(status.success(), "src/capture/injected/inject.c does not compile");

    let mut compiler = cc::Build::new()
        .cpp(true)
        .opt_level(2)
        .debug(false)
        .std("c++17")
        .extra_warnings(false)
        .get_compiler()
        .to_command();
    compiler.args([
        "-fvisibility=hidden",
        "-rdynamic",
        "-s",
        "src/prove/sanitize/replayer/main.cpp",
        "-ldl",
        "-o",
    ]);
    let status = compiler.arg(out.join("replayer")).status().expect("a C++ compiler is needed");
    assert!(status.success(), "src/prove/sanitize/replayer/main.cpp does not compile");
}
