//! With no tolerance given, right ports that round differently pass unless they round worse, and wrong ones all fail.

mod families;

use std::fmt::Write;

use crate::support::{Folder, edited};
use families::{FAMILIES, Family};

/// The right ports that may lose more accuracy than the limit allows, and then need a tolerance.
const ROUND_WORSE: [(&str, &str); 1] = [("tree_sums_f32", "by_one_thread")];

/// CUDA as OpenCL, for the plain kernels here.
fn as_opencl(cuda: &str) -> String {
    let words = [
        ("__global__", "__kernel"),
        ("__shared__", "__local"),
        ("__syncthreads()", "barrier(CLK_LOCAL_MEM_FENCE)"),
        ("blockIdx.x * blockDim.x + threadIdx.x", "get_global_id(0)"),
        ("blockIdx.x", "get_group_id(0)"),
        ("threadIdx.x", "get_local_id(0)"),
        ("const real* ", "__global const real *"),
        ("real* ", "__global real *"),
        ("int* ", "__global int *"),
    ];
    let port = words.iter().fold(cuda.to_owned(), |text, (from, to)| text.replace(from, to));
    ["exp", "log", "tanh", "pow", "sin", "cos", "sqrt"]
        .iter()
        .fold(port, |text, name| text.replace(&format!("{name}f("), &format!("{name}(")))
}

fn check(family: &Family) {
    let typed = |text: &str| text.replace("real", if family.element == "f64" { "double" } else { "float" });
    let mut case =
        format!("format = 1\nsource = \"k.cu\"\n{}\n[ports]\n", family.case.replace("REAL", family.element));
    let folder = Folder::with(&[("k.cu", &typed(family.cuda))]);
    let ports =
        || family.right.iter().map(|port| (port, true)).chain(family.wrong.iter().map(|port| (port, false)));
    for ((name, from, to), _) in ports() {
        let port = edited(&as_opencl(family.cuda), from, to);
        let helpers = if port.contains("atomicAdd") { families::ATOMIC_ADD } else { "" };
        folder.write(&format!("{name}.cl"), typed(&format!("{helpers}{port}")));
        writeln!(case, "{name} = \"{name}.cl\"").unwrap();
    }
    folder.write("k.toml", case);
    let ran = folder.run("check k.toml --json");
    let rows = ran.rows();
    let mut mistakes = String::new();
    for ((name, ..), is_right) in ports() {
        let own: Vec<_> = rows.iter().filter(|row| row["port"] == *name).collect();
        assert!(own.len() >= 2, "{}", ran.text);
        for row in &own {
            let reason = row["reason"].as_str().unwrap_or_default();
            let wanted: &[&str] = match is_right {
                true if ROUND_WORSE.contains(&(family.name, name)) && reason.contains("rounds worse") => {
                    &["inconclusive"]
                }
                true => &["identical", "equivalent"],
                false => &["diverged", "failed"],
            };
            if !wanted.iter().any(|verdict| row["verdict"] == *verdict) || reason.contains("does not build") {
                writeln!(mistakes, "{name} is {} in {} mode: {reason}", row["verdict"], row["math"]).unwrap();
            }
        }
        if own.iter().all(|row| row["verdict"] == "identical") {
            writeln!(mistakes, "{name} does not round differently").unwrap();
        }
    }
    assert!(mistakes.is_empty(), "{mistakes}{}", ran.json()["cases"][0]["notes"]);
}

macro_rules! each_family {
    ($($name:ident),*) => {
        $(#[test] fn $name() { check(FAMILIES.iter().find(|family| family.name == stringify!($name)).unwrap()); })*

        #[test]
        fn every_family_is_checked_and_the_suite_is_large_enough() {
            assert_eq!(FAMILIES.iter().map(|family| family.name).collect::<Vec<_>>(), [$(stringify!($name)),*]);
            assert!(FAMILIES.iter().map(|family| family.right.len()).sum::<usize>() >= 25);
            assert!(FAMILIES.iter().map(|family| family.wrong.len()).sum::<usize>() >= 40);
        }
    };
}

each_family!(
    long_sums_f32,
    long_sums_f64,
    one_very_long_sum,
    tree_sums_f32,
    tree_sums_f64,
    polynomials,
    maths_library,
    float_atomics,
    cancellation,
    twelve_decades,
    tiny_negative_data,
    time_steps
);
