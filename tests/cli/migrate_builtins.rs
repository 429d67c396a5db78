//! The kernels of `tests/host`, migrated, must give on OpenCL what an H100 gave.

use std::fs;

use crate::support::Folder;

const KERNELS: [&str; 9] = [
    "rounding",
    "integers",
    "exact_maths",
    "overloads",
    "halves",
    "warps",
    "groups",
    "atomics",
    "approximate",
];
/// A row has a word from each thread, then the line that made it.
const ROW: usize = 65;

/// Calls that the migrator refuses, what stands in for them, and how many rows that leaves out.
const REFUSED: [(&str, &str, usize); 2] = [
    ("ROUNDINGS(__fma, a, b, c);", "PUT(__fma_rn(a, b, c));", 6),
    ("PUT(j0f(s)); PUT(y1f(s)); PUT(jnf(2, p));", "", 3),
];

fn portproof(folder: &Folder, arguments: &str) -> (Option<i32>, String) {
    let ran = folder.run(arguments);
    (Some(ran.code), ran.text)
}

fn recorded(kernel: &str) -> Vec<u32> {
    let mut archive = zip::ZipArchive::new(fs::File::open("tests/host/conformance.npz").unwrap()).unwrap();
    npyz::NpyFile::new(archive.by_name(&format!("{kernel}.npy")).unwrap()).unwrap().into_vec().unwrap()
}

/// The loosest bound among the approximate rows is that of `__sinf`, which is absolute.
fn is_close(ours: u32, theirs: u32) -> bool {
    let (ours, theirs) = (f32::from_bits(ours), f32::from_bits(theirs));
    (ours - theirs).abs() <= 1e-5 * theirs.abs().max(0.2)
}

#[test]
fn migrated_built_ins_give_what_a_gpu_gave() {
    let folder = Folder::with(&[]);

    let mut source = include_str!("../host/conformance.cu").to_owned();
    for (call, substitute, rows) in REFUSED {
        source = source.replace(call, &format!("{substitute} rows.next += {};", rows * ROW));
    }
    folder.write("k.cu", source);
    let launches = KERNELS.map(|name| format!("launch(\"{name}\", [1], [64], [{name}]);\n")).concat();
    let buffers =
        KERNELS.map(|name| format!("{name} = {{ type = \"u32\", shape = [{}] }}\n", recorded(name).len()));
    let case =
        format!("format = 1\nsource = \"k.cu\"\nrun = '''\n{launches}'''\n[buffers]\n{}", buffers.concat());
    folder.write("case.toml", case);
    for arguments in ["migrate k.cu -o port", "run case.toml --port port/k.cl --math strict --out out"] {
        let (code, said) = portproof(&folder, arguments);
        assert_eq!(code, Some(0), "{said}");
    }

    let (mut differences, mut left_out) = (Vec::new(), 0);
    for name in KERNELS {
        let file = fs::File::open(folder.path(&format!("out/{name}.npy"))).unwrap();
        let computed: Vec<u32> = npyz::NpyFile::new(file).unwrap().into_vec().unwrap();
        for (row, (ours, theirs)) in computed.chunks(ROW).zip(recorded(name).chunks(ROW)).enumerate() {
            if ours[64] == 0 && theirs[64] != 0 {
                left_out += 1;
                continue;
            }
            let differs =
                |&t: &usize| ours[t] != theirs[t] && !(name == "approximate" && is_close(ours[t], theirs[t]));
            if let Some(t) = (0..ROW).find(differs) {
                let line = theirs[64];
                differences.push(format!(
                    "{name}, row {row}, line {line}: thread {t} has {:#x}, not {:#x}",
                    ours[t], theirs[t]
                ));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert_eq!(left_out, REFUSED.iter().map(|refused| refused.2).sum::<usize>());
}

#[test]
fn a_built_in_with_no_faithful_translation_is_refused_by_name() {
    let folder = Folder::with(&[]);
    let source = "__global__ void bessel(float* x) { *x = j0f(*x); }\n\
        __global__ void fused(double* x) { *x = __fma_ru(x[0], x[1], x[2]); }\n";
    folder.write("k.cu", source);
    let (code, said) = portproof(&folder, "migrate k.cu -o port");
    assert_eq!(code, Some(1), "{said}");
    for cause in ["Bessel functions", "directed rounding"] {
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn constants_too_large_for_an_int_are_rounded() {
    let folder = Folder::with(&[]);
    let source = "__global__ void k(float* o) { float x = 3.8e9f; double y = 1e30; int n = 7;\n\
        o[0] = rintf(x); o[1] = nearbyint(y); o[2] = __float2uint_rn(x); o[3] = llrintf(x); o[4] = rint(n); }";
    folder.write("k.cu", source);
    let case = "format = 1\nsource = 'k.cu'\nrun = 'launch(\"k\", 1, 1, [o]);'\nbuffers.o = { type = 'f32', shape = 5 }";
    folder.write("case.toml", case);
    let (code, said) = portproof(&folder, "run case.toml --port migrated --math strict --out out");
    assert_eq!(code, Some(0), "{said}");
    let file = fs::File::open(folder.path("out/o.npy")).unwrap();
    let rounded: Vec<f32> = npyz::NpyFile::new(file).unwrap().into_vec().unwrap();
    assert_eq!(rounded, [3.8e9, 1e30, 3.8e9, 3.8e9, 7.0]);
}

#[test]
fn warp_reductions_and_matches_take_in_only_the_lanes_that_call_them() {
    let folder = Folder::with(&[]);
    let source = "__global__ void k(int* x) {\n\
        const int t = threadIdx.x, v = x[t];\n\
        if (t >= 45) return;\n\
        const unsigned mask = __ballot_sync(~0u, v > 0);\n\
        x[t] = __reduce_min_sync(~0u, v);\n\
        if (v > 0) x[t] += __reduce_add_sync(mask, v) ^ __match_any_sync(mask, v % 3);\n}";
    folder.write("k.cu", source);
    let case = "format = 1\nsource = 'k.cu'\nrun = 'launch(\"k\", 1, 50, [x]);'\n\
        buffers.x = { type = 'i32', shape = 50, uniform = [-99, 99] }";
    folder.write("case.toml", case);
    let (code, said) = portproof(&folder, "check case.toml --math strict");
    assert!(code == Some(0) && said.contains("identical"), "{said}");
}
#[test]
fn nan_has_cudas_bits_and_a_square_is_not_fused() {
    let source = r#"#include <cmath>
#include <cstdio>
__constant__ float marks[2] = {NAN, 1};
__global__ void k(double* x) {
    const float none = x[0] > 0 ? NAN : 1;
    x[0] = pow(x[0], 2) - pow(x[1], 2.0);
    x[1] = __float_as_int(none) == 0x7fc00000 && isnan(marks[0]) && isnan(-NAN);
}
int main() {
    double* x;
    cudaMallocManaged(&x, 16);
    x[0] = x[1] = 0.1;
    k<<<1, 1>>>(x);
    cudaDeviceSynchronize();
    printf("[%g %g]", x[0], x[1]);
}"#;
    let folder = Folder::with(&[("k.cu", source)]);
    folder.run("cc k.cu -o app").ends(0, &[]);
    crate::programs::shell(&folder, "./app").ends(0, &["[0 1]"]);
}
