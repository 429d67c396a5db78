//! The kernels of tests/kernels give the bits that a GPU gave, or are refused.

use std::path::Path;

use crate::support::{Folder, Ran, binary, checkout, has_gpu};

const REFUSED: [(&str, &str); 5] = [
    ("bounded_recursion", "[M09]"),
    ("function_table", "[M10]"),
    ("producer_consumer", "producer_consumer.cu:10:9: [M20]"),
    ("spin_lock", "spin_lock.cu:7:5: [M20]"),
    ("vote_across_branches", "vote_across_branches.cu:6:50: [M21]"),
];

const DECLINED_BY_HOST: [(&str, &str); 10] = [
    ("cxx17_shift_order", "changes `j`"),
    ("group_coalesced", "is not played"),
    ("lockstep_duplicates", "lockstep"),
    ("lockstep_forms", "is a barrier missing?"),
    ("lockstep_global_tail", "lockstep"),
    ("lockstep_guarded_tail", "lockstep"),
    ("lockstep_loops", "lockstep"),
    ("order_forms", "changes `x`"),
    ("signed_overflow_test", "a signed integer overflows"),
    ("struct_assign_order", "changes `count`"),
];

/// The bits of an array of 32-bit numbers, with all NaNs alike if they are floats.
fn bits(npy: &[u8], name: &str) -> Vec<Option<u32>> {
    let words =
        npy[npy.len() - 4 * 2048..].chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap()));
    words.map(|word| (name == "on.npy" || !f32::from_bits(word).is_nan()).then_some(word)).collect()
}

/// Compares the outputs of a run, in `folder`, with a GPU's.
#[track_caller]
pub fn assert_has_recorded_bits(folder: &Path, recording: &Path) {
    let mut archive = zip::ZipArchive::new(std::fs::File::open(recording).unwrap()).unwrap();
    for name in ["of.npy", "on.npy"] {
        let mut expected = Vec::new();
        std::io::copy(&mut archive.by_name(name).unwrap(), &mut expected).unwrap();
        let actual = std::fs::read(folder.join(name)).unwrap();
        assert!(bits(&actual, name) == bits(&expected, name), "{name} differs from {}", recording.display());
    }
}

fn run_all(device: &str, exit_code: i32, refused: &[(&str, &str)]) {
    let folders = ["tests/kernels", "tests/kernels/libraries"]
        .map(|folder| std::fs::read_dir(checkout(folder)).unwrap());
    let files = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let sources = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|end| end == "cu")));
    assert!(sources.len() >= 62);
    for source in sources {
        let stem = source.strip_prefix(checkout("tests/kernels")).unwrap().with_extension("");
        let (name, out) = (stem.to_str().unwrap(), Folder::with(&[]));
        let mut command = binary();
        command.args(["run", "tests/kernels/kernels.toml", "--math", "strict", "--on", device]);
        let ran = Ran::of(command.args(["--set", &format!("kernel={name}"), "-o", &out.at("")]));
        match refused.iter().find(|(kernel, _)| *kernel == name) {
            Some((_, why)) => {
                let said = ran.ends(exit_code, &[]).text;
                assert!(Vec::from_iter(said.split_whitespace()).join(" ").contains(why), "{said}");
            }
            None => {
                ran.ends(0, &[]);
                assert_has_recorded_bits(&out.path(""), &source.with_extension("npz"));
            }
        }
    }
}

#[test]
fn each_port_gives_the_gpus_bits_or_is_refused() {
    run_all("opencl", 1, &REFUSED);
}

#[test]
fn the_host_reference_gives_the_gpus_bits_or_declines() {
    run_all("host", 3, &DECLINED_BY_HOST);
}

#[test]
fn the_cuda_reference_builds_each_and_gives_its_recording() {
    if has_gpu("the_cuda_reference_builds_each_and_gives_its_recording") {
        run_all("cuda", 0, &[]);
    }
}
