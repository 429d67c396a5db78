//! Intrinsics, halves, warps, groups and atomics, against what a GPU computed: see tests/host.

use super::*;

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

/// The loosest bound among the approximate rows is that of `__sinf`, which is absolute.
fn is_close(ours: f32, theirs: f32) -> bool {
    (ours - theirs).abs() <= 1e-5 * theirs.abs().max(0.2)
}

#[test]
fn built_in_functions_give_what_a_gpu_gave() {
    let mut rig = Rig::new(&program(&fixture("host/conformance.cu"), &KERNELS))
        .unwrap_or_else(|error| panic!("{error}"));
    let mut differences = Vec::new();
    for name in KERNELS {
        let recorded = read_array("host/conformance.npz", Some(name)).to_vec::<u32>();
        let out = rig.upload(&vec![0; 4 * recorded.len()]);
        rig.launch(name, [1; 3], [64, 1, 1], &[out]).unwrap();
        let computed = rig.download::<u32>(out, recorded.len());
        assert_ne!(recorded[64], 0, "{name} recorded no row");
        for (row, (ours, theirs)) in computed.chunks(65).zip(recorded.chunks(65)).enumerate() {
            let differs = |&thread: &usize| {
                let (ours, theirs) = (ours[thread], theirs[thread]);
                ours != theirs
                    && !(name == "approximate"
                        && thread < 64
                        && is_close(f32::from_bits(ours), f32::from_bits(theirs)))
            };
            let threads = (0..65).filter(differs).take(4);
            let shown: Vec<_> =
                threads.map(|t| format!("thread {t} has {:#x}, not {:#x}", ours[t], theirs[t])).collect();
            if !shown.is_empty() {
                differences.push(format!("{name}, row {row}, line {}: {}", theirs[64], shown.join("; ")));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
