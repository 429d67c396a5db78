//! Runs the migrated form of each place where CUDA and OpenCL differ, or where a runtime is known to go wrong.

use std::fs;

use crate::support::{Folder, checkout};

/// A folder with `k.cu` and `k.toml`.
fn case(source: &str, script: &str, buffers: &str) -> Folder {
    let folder = Folder::with(&[]);
    fs::copy(checkout(&format!("tests/differences/{source}")), folder.path("k.cu")).unwrap();
    let case = format!(
        "format = 1\nsource = \"k.cu\"\nexpect = \"identical\"\nrun = '''\n{script}'''\n[buffers]\n{buffers}"
    );
    folder.write("k.toml", case);
    folder
}

/// Checks every kernel in the file against `host`, on every OpenCL device. A difference is named for its kernel.
fn check_each_kernel(source: &str, geometry: &str, options: &str) {
    let text = fs::read_to_string(checkout(&format!("tests/differences/{source}"))).unwrap();
    let kernels = text.split("__global__ void ").skip(1).map(|rest| rest.split_once('(').unwrap().0);
    let run = |kernel| {
        format!(
            "fill(of, 0); fill(on, 0); launch(\"{kernel}\", {geometry}, [f, n, of, on]);
             observe(of, \"{kernel}_reals\"); observe(on, \"{kernel}_integers\");\n"
        )
    };
    let buffers = r#"f = { type = "f32", file = "f.npy" }
        n = { type = "i32", file = "n.npy" }
        of = { type = "f32", shape = 2048 }
        on = { type = "i32", shape = 2048 }"#;
    // Most kernels fill only one of the two outputs, or a small part of it.
    let observed = Vec::from_iter(
        kernels.clone().flat_map(|kernel| ["reals", "integers"].map(|kind| format!("{kernel}_{kind}"))),
    );
    let buffers = format!("{buffers}\n[unchecked]\nbuffers = {observed:?}");
    let folder = case(source, &kernels.map(run).collect::<String>(), &buffers);
    for input in ["f.npy", "n.npy"] {
        fs::copy(checkout(&format!("tests/traps/{input}")), folder.path(input)).unwrap();
    }
    let said = folder.run(&format!("check k.toml --reference host{options}")).ends(0, &[]).text;
    assert!(said.contains("identical") && !said.contains("equivalent"), "{said}");
}

#[test]
fn what_opencl_would_read_otherwise_keeps_its_meaning() {
    check_each_kernel("meanings.cu", "[2, 2], [8, 4, 2]", " --math strict");
}

#[test]
fn known_faults_of_runtimes_are_avoided() {
    check_each_kernel("runtimes.cu", "4, 64", "");
}

#[test]
fn built_ins_with_a_form_in_ptx_mean_the_same_on_every_device() {
    check_each_kernel("instructions.cu", "3, 50", " --math strict");
}

#[test]
fn what_the_host_cannot_judge_has_its_known_answer_in_default_mode() {
    let x = 1.0 + 0.5f32.powi(12);
    let rows = [
        (
            "rounded_operations_never_fuse",
            "1, 1",
            format!("f32({x}), f32({})", x * x),
            [1e-30, 0.5f32.powi(24)],
        ),
        ("fdividef_gives_zero_for_a_huge_divisor", "1, 1", "1.0".into(), [1.0, 1.0]),
        ("dividing_by_zero_goes_on", "1, 1", "0".into(), [1.0, 0.0]),
        ("arguments_that_opencl_forbids", "1, 1", "true, 5 << 32, -3, 7 << 40, 1.5".into(), [6711.0, 1.5]),
        ("last_block_sums", "8, 1", "parts".into(), [36.0, 0.0]),
        ("a_block_has_1024_threads", "1, 1024", String::new(), [256.0, 992.0]),
        ("printf_takes_wide_integers", "1, 1", "1 << 40".into(), [1.0, 0.0]),
    ];
    let (mut script, mut buffers) = (String::new(), "parts = { type = \"f32\", shape = 8 }\n".to_owned());
    for (kernel, geometry, arguments, _) in &rows {
        script += &format!("launch(\"{kernel}\", {geometry}, [{kernel}, {arguments}]);\n");
        buffers += &format!("{kernel} = {{ type = \"f32\", shape = 2 }}\n");
    }
    let folder = case("known.cu", &script, &buffers);
    folder.run("migrate k.cu -o .").ends(0, &["0 migrated with warnings"]);
    let said = folder.run("run k.toml --on opencl --port k.cl --math default --out out").ends(0, &[]).text;
    assert!(said.contains("printed -1099511627776 10000000000 8"), "{said}");
    for (kernel, _, _, expected) in rows {
        let file = fs::File::open(folder.path(&format!("out/{kernel}.npy"))).unwrap();
        assert_eq!(npyz::NpyFile::new(file).unwrap().into_vec::<f32>().unwrap(), expected, "{kernel}");
    }
}
