//! Random kernels must give the same bits on the host reference and, migrated, on OpenCL.
//!
//! `PORTPROOF_RANDOM_KERNELS` sets how many are tried, and `PORTPROOF_RANDOM_SEED` the first seed.
//! A kernel depends on its seed alone. The files of a failure are kept, and the message says where.
//! With `PORTPROOF_RANDOM_FOLDER`, the kernels are only written there, for `tools/compare-random`.

mod constructs;
mod expressions;
mod kernels;

use std::fs;
use std::path::Path;

use kernels::{FIRST_CXX_SEED, FIRST_DENSE_SEED};

/// Starting the compilers takes longer than compiling one kernel.
const KERNELS_PER_FILE: usize = 40;
const THREADS: usize = 128;
/// Kernels that a runtime has miscompiled. docs/figures.md says how.
const HARD_SEEDS: [u64; 12] =
    [57, 99, 265, 287, 526, 1_000_022, 1_000_033, 1_000_216, 1_000_217, 1_000_299, 1_001_234, 1_001_576];

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

fn portproof(folder: &Path, arguments: &str) -> Result<(), String> {
    let mut command = crate::support::binary();
    // No build is used twice, so none goes into the user's caches.
    command.args(arguments.split(' ')).current_dir(folder).env("XDG_CACHE_HOME", folder.join("cache"));
    let crate::support::Ran { code, text: said, .. } = crate::support::Ran::of(&mut command);
    if code == 0 { Ok(()) } else { Err(format!("`portproof {arguments}` failed:\n{said}")) }
}

fn case(seeds: &[u64]) -> String {
    let launch = |seed| format!("launch(\"k{seed}\", [2], [64], [out{seed}, ints, reals, 37]);\n");
    let buffer = |seed| format!("out{seed} = {{ type = \"u64\", shape = [{THREADS}] }}\n");
    // Integers of every size and both signs.
    let ints: Vec<i32> =
        (0..THREADS as i32).map(|i| (i + 1).wrapping_mul(-1640531527) >> (i % 4 * 8)).collect();
    format!(
        "format = 1\nsource = \"random.cu\"\nrun = '''\nwrite(ints, {ints:?});\n{}'''\n[buffers]\n\
         ints = {{ type = \"i32\", shape = [{THREADS}] }}\nreals = {{ type = \"f32\", shape = [{THREADS}] }}\n{}",
        seeds.iter().map(launch).collect::<String>(),
        seeds.iter().map(buffer).collect::<String>(),
    )
}

fn write(folder: &Path, seeds: &[u64]) {
    let source = std::iter::once(include_str!("common.cuh").to_owned())
        .chain(seeds.iter().copied().map(kernels::kernel));
    fs::write(folder.join("random.cu"), source.collect::<Vec<_>>().join("\n")).unwrap();
    fs::write(folder.join("case.toml"), case(seeds)).unwrap();
}

fn compare(folder: &Path, seeds: &[u64]) -> Result<(), String> {
    write(folder, seeds);
    portproof(folder, "migrate random.cu -o port")?;
    portproof(folder, "run case.toml --on host --math strict --out expected")?;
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
    let different: Vec<u64> = seeds.iter().copied().filter(differs).collect();
    if different.is_empty() { Ok(()) } else { Err(format!("the kernels of the seeds {different:?} differ")) }
}

#[test]
fn random_kernels_give_the_same_bits_once_migrated() {
    let seeds: Vec<u64> = match (setting("PORTPROOF_RANDOM_SEED"), setting("PORTPROOF_RANDOM_KERNELS")) {
        (None, None) => (0..4)
            .chain(FIRST_DENSE_SEED..FIRST_DENSE_SEED + 2)
            .chain(FIRST_CXX_SEED..FIRST_CXX_SEED + 6)
            .chain(HARD_SEEDS)
            .collect(),
        (first, count) => (first.unwrap_or(0)..).take(count.unwrap_or(12) as usize).collect(),
    };
    let mut failures = 0;
    for seeds in seeds.chunks(KERNELS_PER_FILE) {
        if let Some(parent) = std::env::var_os("PORTPROOF_RANDOM_FOLDER") {
            let folder = Path::new(&parent).join(seeds[0].to_string());
            fs::create_dir_all(&folder).unwrap();
            write(&folder, seeds);
            continue;
        }
        let folder = tempfile::tempdir().unwrap();
        match compare(folder.path(), seeds) {
            Ok(()) => println!("{} kernels from seed {}: identical", seeds.len(), seeds[0]),
            Err(why) => {
                failures += 1;
                println!("kept in {}: {why}", folder.keep().display());
            }
        }
    }
    assert_eq!(failures, 0, "files of random kernels failed");
}
