//! The porting traps of tests/traps, against what a GPU computed.

use super::*;

const DECLINED: [(&str, &str); 3] = [
    ("float_to_int", "float_to_int.cu:5: a floating-point value is NaN or out of range"),
    ("warp_lockstep", "lockstep"),
    ("wide_shift", "wide_shift.cu:6: a shift count"),
];

fn run_trap(file: &Path) -> Result<(Vec<f32>, Vec<i32>), BackendError> {
    let mut rig = Rig::new(&program(file, &["k"]))?;
    let [f, n] = ["traps/f.npy", "traps/n.npy"].map(|path| rig.upload(&read_array(path, None).bytes));
    let [of, on] = [(); 2].map(|()| rig.upload(&[0; 4 * 2048]));
    rig.launch("k", [4, 1, 1], [64, 1, 1], &[f, n, of, on])?;
    Ok((rig.download(of, 2048), rig.download(on, 2048)))
}

#[test]
fn each_trap_gives_the_gpus_bits_or_is_declined() {
    let files = std::fs::read_dir(fixture("traps")).unwrap().map(|entry| entry.unwrap().path());
    let mut matched = 0;
    for file in files.filter(|path| path.extension().is_some_and(|extension| extension == "cu")) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        match (run_trap(&file), DECLINED.iter().find(|(trap, _)| *trap == name)) {
            (Ok((of, on)), None) => {
                let recorded = |member| read_array(&format!("traps/{name}.npz"), Some(member));
                let bits = |values: Vec<f32>| {
                    values.iter().map(|x| (!x.is_nan()).then(|| x.to_bits())).collect::<Vec<_>>()
                };
                assert!(bits(of) == bits(recorded("of").to_vec()), "{name}: `of` differs");
                assert!(on == recorded("on").to_vec::<i32>(), "{name}: `on` differs");
                matched += 1;
            }
            (Err(BackendError::Unsupported(why) | BackendError::Race(why)), Some((_, expected))) => {
                assert!(why.contains(expected), "{why}")
            }
            (outcome, _) => {
                panic!("{name}: {}", outcome.map_or_else(|error| error.to_string(), |_| "ran".into()))
            }
        }
    }
    assert_eq!(matched, 14);
}
