//! Threads, memory, signatures, variables and flags. Most tests share one build through the cache.

use super::*;
use crate::base::array::Scalar;

const CHECKS: [&str; 7] = [
    "checks::indices",
    "checks::shared_memory",
    "checks::warp_exchange",
    "checks::harmless_races",
    "checks::last_block_sums",
    "checks::waits_for_a_later_thread",
    "checks::language",
];
const ONE: [u32; 3] = [1; 3];

fn features() -> Rig {
    let others = ["absent", "typed<short, 10>", "count_calls", "stray", "reversed<int>"];
    let mut program = program(&fixture("host/features.cu"), &[&CHECKS[..], &others].concat());
    program.symbols = ["weights", "missing", "state::calls", "fixed"].map(String::from).into();
    Rig::new(&program).unwrap_or_else(|error| panic!("{error}"))
}

impl Rig {
    /// Uses up a kernel's share of watching, so that the next launch of this shape is a plain one.
    fn stop_watching(&mut self, kernel: &str) {
        let index = self.built.kernels.iter().position(|other| other.name == kernel).unwrap();
        self.backend.module.as_mut().unwrap().sampler(index).spend(u64::MAX / 4);
    }

    fn is_watching(&self) -> bool {
        self.backend.module().is_watching()
    }
}

#[test]
fn every_thread_passes_the_kernels_own_checks_watched_or_not() {
    let mut rig = features();
    for kernel in CHECKS {
        for is_watched in [true, false] {
            let out = rig.upload(&[0; 4096]);
            rig.launch(kernel, [2, 2, 2], [8, 4, 2], &[out]).unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(rig.download::<i32>(out, 1024)[512..], [1; 512], "{kernel}");
            assert_eq!(rig.is_watching(), is_watched, "{kernel}");
            rig.stop_watching(kernel);
        }
    }
}

#[test]
fn a_template_instance_is_described_and_takes_its_arguments() {
    let mut rig = features();
    let names: Vec<&str> = rig.built.kernels[CHECKS.len()..].iter().map(|kernel| &*kernel.name).collect();
    assert_eq!(names, ["typed<short, 10>", "count_calls", "stray"]);
    let typed = &rig.built.kernels[CHECKS.len()];
    let parameters: Vec<String> =
        typed.parameters.iter().map(|parameter| parameter.kind.to_string()).collect();
    assert_eq!(parameters, ["pointer to i16", "pointer", "struct of 16 bytes", "f32x3", "bool"]);
    assert_eq!(typed.static_shared_bytes, 20);

    let (input, out) = (rig.upload(bytemuck::cast_slice(&[1_i16, 2, 3])), rig.upload(&[0; 8]));
    let arguments = vec![
        Argument::Pointer(Address { memory: input, offset_bytes: 2 }),
        Argument::Pointer(start(out)),
        Argument::Value([4_i64.to_le_bytes(), 0.5_f64.to_le_bytes()].concat()),
        Argument::Value(bytemuck::cast_slice(&[0.0_f32, 0.0, 100.0]).into()),
        Argument::Value(vec![1]),
    ];
    rig.backend
        .launch(&Launch {
            kernel: CHECKS.len(),
            grid: ONE,
            block: ONE,
            shared_bytes: 0,
            arguments,
            textures: Vec::new(),
        })
        .unwrap();
    assert_eq!(rig.download::<f64>(out, 1), [105.0]);
}

#[test]
fn variables_belong_to_one_back_end_and_follow_it_between_builds() {
    let mut rigs = [features(), features()];
    for rig in &mut rigs {
        let [weights, calls, fixed] = rig.built.symbols.clone().try_into().unwrap();
        assert_eq!((weights.bytes, weights.scalar, calls.bytes), (16, Some(Scalar::F32), 4));
        assert_eq!(rig.download::<i32>(fixed.memory, 2), [1, 2]);
        assert!(matches!(rig.backend.write(start(fixed.memory), &[0; 4]), Err(BackendError::Unsupported(_))));

        let out = rig.upload(&[0; 4]);
        let mut watched = Vec::new();
        for step in 1..=5_u8 {
            rig.backend
                .write(Address { memory: weights.memory, offset_bytes: 12 }, &f32::from(step).to_le_bytes())
                .unwrap();
            rig.launch("count_calls", ONE, ONE, &[out]).unwrap();
            rig.stop_watching("count_calls");
            watched.push(rig.is_watching());
        }
        assert_eq!(watched, [true, false, false, true, false]);
        assert_eq!([rig.download::<i32>(out, 1), rig.download(calls.memory, 1)], [[25], [25]]);
    }
}

#[test]
fn an_unwatched_launch_still_reports_wild_addresses_and_undefined_arithmetic() {
    let mut rig = features();
    let mut stray = |values: [i32; 3]| {
        let out = rig.upload(bytemuck::cast_slice(&values));
        let result = rig.launch("stray", ONE, ONE, &[out]);
        rig.stop_watching("stray");
        (result, rig.is_watching())
    };
    assert!(matches!(stray([2, 0, 0]), (Ok(()), true)));
    assert!(
        matches!(stray([1000, 0, 0]), (Err(BackendError::Fault(why)), false) if why.contains("features.cu:"))
    );
    assert!(matches!(stray([2, 32, 0]), (Err(BackendError::Unsupported(_)), false)));
}

#[test]
fn only_default_maths_fuses_and_flags_are_honoured() {
    let run = |math, flags: &[&str]| {
        let flags = flags.iter().map(|&flag| flag.into()).collect();
        let mut rig =
            Rig::new(&Program { math, flags, ..program(&fixture("host/features.cu"), &["multiply_add"]) })?;
        let x = rig.upload(bytemuck::cast_slice(&[1.0 + f32::EPSILON, 1.0 - f32::EPSILON, -1.0, 9.0, 9.0]));
        rig.launch("multiply_add", ONE, ONE, &[x])?;
        Ok::<_, BackendError>(rig.download::<f32>(x, 5)[3..].to_vec())
    };
    assert_eq!(
        run(Math::Strict, &["-O3", "--gpu-architecture", "sm_80", "--fmad=true"]).unwrap(),
        [0.0, 0.0]
    );
    match run(Math::Default, &["-DGAIN=2", "-lineinfo"]) {
        Err(BackendError::Unsupported(why)) if why.contains("no fused") => {
            return eprintln!("skipped: {why}");
        }
        fused => assert_eq!(fused.unwrap(), [-2.0 * f32::EPSILON * f32::EPSILON, 0.0]),
    }
    assert_eq!(run(Math::Default, &["-D", "GAIN=oops", "-UGAIN", "-fmad=false"]).unwrap(), [0.0, 0.0]);
}
