//! What is declined, what is a fault, and how each is told.

use super::*;

/// The error of building `source`, whose kernel is `k`.
fn build_error(source: &str, change: impl FnOnce(&mut Program)) -> BackendError {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("k.cu");
    std::fs::write(&file, source).unwrap();
    let mut program = program(&file, &["k"]);
    change(&mut program);
    Rig::new(&program).err().expect("the build is refused")
}

#[test]
fn each_kernel_that_cannot_be_played_is_refused_at_its_line() {
    let file = fixture("host/refused.cu");
    let text = std::fs::read_to_string(&file).unwrap();
    let kernels = text.lines().filter_map(|line| {
        line.strip_prefix("__global__ void ")?.split_once("(int* o)")?.0.rsplit(' ').next()
    });
    let kernels: Vec<&str> = kernels.collect();
    let expectations =
        text.lines().zip(1..).filter_map(|(line, number)| Some((number, line.split_once("  // ")?.1)));
    let expectations: Vec<(usize, &str)> = expectations.collect();
    assert_eq!(kernels.len(), expectations.len() + 1);

    let mut rig = Rig::new(&program(&file, &kernels)).unwrap_or_else(|error| panic!("{error}"));
    let out = rig.upload(&[0; 512]);
    let mut wrong = Vec::new();
    for (kernel, (line, expected)) in kernels[1..].iter().zip(expectations) {
        rig.backend.write(start(out), &[0; 512]).unwrap();
        let (kind, message) = match rig.launch(kernel, [2, 1, 1], [64, 1, 1], &[out]) {
            Err(BackendError::Unsupported(message) | BackendError::Race(message)) => ("declined: ", message),
            Err(BackendError::Fault(message)) => ("fault: ", message),
            other => ("neither", format!("{other:?}")),
        };
        let says_why = expected.strip_prefix(kind).is_some_and(|why| message.contains(why));
        if !says_why || !message.contains(&format!("refused.cu:{line}: ")) {
            wrong.push(format!("{kernel}: expected line {line}, {expected}; got {kind}{message}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));

    rig.launch("innocent", [2, 1, 1], [64, 1, 1], &[out]).unwrap();
    assert_eq!(rig.download::<i32>(out, 128), [7; 128]);
}

#[test]
fn flags_that_change_results_are_declined() {
    for flag in ["--use_fast_math", "--ftz=true", "-prec-div=false", "--unheard-of", "-D", "stray"] {
        let error = build_error("", |program| program.flags.push(flag.into()));
        assert!(matches!(&error, BackendError::Unsupported(why) if why.contains(flag)), "{error}");
    }
    assert!(matches!(build_error("", |program| program.math = Math::Fast), BackendError::Unsupported(_)));
}

#[test]
fn source_that_is_wrong_is_told_from_source_that_is_not_played() {
    let error = build_error("\n__global__ void k(int* o) { *o = misspelt; }", |_| {});
    assert!(matches!(&error, BackendError::Build { log } if log.contains("k.cu:2")), "{error}");

    for (source, why) in [
        ("__global__ void k(std::complex<float>* o) {}", "k.cu:1: this part of"),
        ("#include <cuda_fp4.h>\n__global__ void k(__nv_fp4_e2m1* o) {}", "k.cu:1: <cuda_fp4.h>"),
        ("typedef long double real;\n__global__ void k(real* o) {}", "k.cu:1: long double"),
    ] {
        let error = build_error(source, |_| {});
        assert!(matches!(&error, BackendError::Unsupported(message) if message.contains(why)), "{error}");
    }
}
