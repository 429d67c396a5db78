//! Compiles ports for Intel and AMD GPUs that are not present. That shows that they build there, not that they are right.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What a port's case and workload define for a GPU. A migrated port has its own defaults.
fn defines(port: &Path) -> &'static str {
    if port.ends_with("fletcher/tuned.cl") {
        "-DWIDTH=32 -DHEIGHT=16 -DCHUNK=70"
    } else if port.parent().is_some_and(|folder| folder.ends_with("rtm2d")) {
        "-DORDER=8 -DLANES=4 -DWIDTH=128 -DSTEPS=4 -DBACK_STEPS=3 -DBATCH=2 -DUNITS=132"
    } else {
        ""
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

/// Builds the built-in ports that run on GPUs and the migrated traps with the command that `compiler` makes for a file.
/// `inspect` gets each port, and the folder with what the compiler wrote.
fn builds_every_port(package: &str, compiler: impl Fn(&Path) -> Command, inspect: impl Fn(&Path, &Path)) {
    let folder = tempfile::tempdir().unwrap();
    let (traps, broken) = (folder.path().join("traps"), folder.path().join("broken.cl"));
    fs::write(&broken, "__kernel void k(__global int* x) { x[0] = undeclared; }").unwrap();
    let build = |port: &Path| compiler(port).current_dir(folder.path()).output();
    let Ok(control) = build(&broken) else {
        return crate::support::skip("offline builds", &format!("Debian's {package} is not installed"));
    };
    assert!(!control.status.success(), "a broken port was built");

    let mut migrate = crate::support::binary();
    assert!(migrate.args(["migrate", "tests/traps", "-o"]).arg(&traps).output().unwrap().status.success());
    let built_in = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("ports"));
    for ports in built_in.chain([traps]) {
        let files: Vec<_> = entries(&ports).filter(|file| file.extension() == Some("cl".as_ref())).collect();
        assert!(!files.is_empty(), "{} has no port", ports.display());
        for port in files.into_iter().filter(|port| !port.ends_with("cpu.cl")) {
            let output = build(&port).unwrap();
            let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            assert!(output.status.success(), "{} does not build:\n{said}", port.display());
            inspect(&port, folder.path());
        }
    }
}

fn builds_for_intel(device: &str, more: &str) {
    let compiler = |port: &Path| {
        let mut ocloc = Command::new("ocloc");
        let options =
            format!("-cl-std=CL1.2 {more} {} -I \"{}\"", defines(port), port.parent().unwrap().display());
        ocloc.args(["compile", "-device", device, "-options", &options, "-file"]).arg(port);
        ocloc
    };
    builds_every_port("intel-opencl-icd", compiler, |_, _| ());
}

#[test]
fn ports_build_for_intel_skylake() {
    builds_for_intel("skl", "");
}

#[test]
fn ports_build_for_intel_ponte_vecchio() {
    builds_for_intel("pvc", "-DPORTPROOF_WHOLE_WARPS");
}

#[test]
fn ports_build_for_amd_gfx90a() {
    let compiler = |port: &Path| {
        let mut clang = Command::new("clang-19");
        let flags = "-x cl -cl-std=CL1.2 -target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2 -S";
        clang.args(flags.split(' ')).args(defines(port).split_whitespace()).arg(port);
        clang
    };
    builds_every_port("clang-19", compiler, |port, folder| {
        if port.ends_with("fletcher/migrated.cl") {
            let assembly = fs::read_to_string(folder.join("migrated.s")).unwrap();
            assert_eq!(assembly.matches(".max_flat_workgroup_size: 1024").count(), 3);
        }
    });
}
