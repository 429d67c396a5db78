//! Random kernels must give the same bits on the host reference and, migrated, on OpenCL.
//!
//! `PORTPROOF_RANDOM_KERNELS` sets how many are tried, and `PORTPROOF_RANDOM_SEED` the first seed.
//! A kernel depends on its seed alone. The files of a failure are kept, and the message says where.

mod expressions;
mod kernels;

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

/// Starting the compilers takes longer than compiling one kernel.
const KERNELS_PER_FILE: u64 = 40;
const THREADS: usize = 128;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name)
        .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

fn portproof(folder: &Path, arguments: &str) -> Result<(), String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_portproof"));
    // No build is used twice, so none goes into the user's caches.
    command.args(arguments.split(' ')).current_dir(folder).env("XDG_CACHE_HOME", folder.join("cache"));
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(()) } else { Err(format!("`portproof {arguments}` failed:\n{said}")) }
}

fn case(seeds: Range<u64>) -> String {
    let launch = |seed| format!("launch(\"k{seed}\", [2], [64], [out{seed}, ints, reals, 37]);\n");
    let buffer = |seed| format!("out{seed} = {{ type = \"u64\", shape = [{THREADS}] }}\n");
    // Integers of every size and both signs.
    let ints: Vec<i32> =
        (0..THREADS as i32).map(|i| (i + 1).wrapping_mul(-1640531527) >> (i % 4 * 8)).collect();
    format!(
        "format = 1\nsource = \"random.cu\"\nrun = '''\nwrite(ints, {ints:?});\n{}'''\n[buffers]\n\
         ints = {{ type = \"i32\", shape = [{THREADS}] }}\nreals = {{ type = \"f32\", shape = [{THREADS}] }}\n{}",
        seeds.clone().map(launch).collect::<String>(),
        seeds.map(buffer).collect::<String>(),
    )
}

fn compare(folder: &Path, seeds: Range<u64>) -> Result<(), String> {
    let source =
        std::iter::once(include_str!("common.cuh").to_owned()).chain(seeds.clone().map(kernels::kernel));
    fs::write(folder.join("random.cu"), source.collect::<Vec<_>>().join("\n")).unwrap();
    fs::write(folder.join("case.toml"), case(seeds.clone())).unwrap();
    portproof(folder, "run case.toml --on host --math strict --out expected")?;
    portproof(folder, "migrate random.cu -o port")?;
    portproof(folder, "run case.toml --on opencl --port port/random.cl --math strict --out actual")?;
    let hashes = |side: &str, seed: u64| -> Vec<u64> {
        let file = fs::File::open(folder.join(format!("{side}/out{seed}.npy"))).unwrap();
        npyz::NpyFile::new(file).unwrap().into_vec().unwrap()
    };
    let differs = |&seed: &u64| {
        let expected = hashes("expected", seed);
        assert!(!expected.contains(&0), "a thread of k{seed} wrote nothing");
        expected != hashes("actual", seed)
    };
    let different: Vec<u64> = seeds.filter(differs).collect();
    if different.is_empty() { Ok(()) } else { Err(format!("the kernels of the seeds {different:?} differ")) }
}

#[test]
fn random_kernels_give_the_same_bits_once_migrated() {
    let first = setting("PORTPROOF_RANDOM_SEED", 0);
    let end = first + setting("PORTPROOF_RANDOM_KERNELS", 12);
    let mut failures = 0;
    for start in (first..end).step_by(KERNELS_PER_FILE as usize) {
        let (folder, seeds) = (tempfile::tempdir().unwrap(), start..end.min(start + KERNELS_PER_FILE));
        match compare(folder.path(), seeds.clone()) {
            Ok(()) => println!("seeds {seeds:?}: identical"),
            Err(why) => {
                failures += 1;
                println!("seeds {seeds:?}, kept in {}: {why}", folder.keep().display());
            }
        }
    }
    assert_eq!(failures, 0, "files of random kernels failed");
}
