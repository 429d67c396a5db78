//! Rebuilds the crate when a built-in case changes, since its files are compiled in.

fn main() {
    for folder in ["reference_cuda", "ports", "golden"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
