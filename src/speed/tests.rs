use approx::assert_relative_eq;

use super::result::*;
use super::search::Search;
use super::tape::TapeRecorder;
use super::{advice, baseline, portability, roofline};
use crate::case::{Param, Params, Setting};
use crate::device::backend::{Address, Api, Backend, Device, DeviceKind, Launch, Resources, fake};

fn gpu(name: &str) -> Device {
    Device { name: name.into(), kind: DeviceKind::Gpu, compute_units: 100, ..fake::device() }
}

fn entry(port: &str, device: Device, seconds: Option<f64>) -> Entry {
    let timed = seconds.map(|seconds| Timed { wall: Samples::of(vec![seconds]), ..Timed::default() });
    Entry { port: port.into(), device: Some(device), timed, ..Entry::default() }
}

fn kernel(grid: [u32; 3], block: [u32; 3]) -> KernelTime {
    let resources = Resources { lockstep_threads: Some(32), ..Resources::default() };
    KernelTime {
        name: "k".into(),
        launches: 10,
        seconds: 1.0,
        grid,
        block,
        resources,
        ..KernelTime::default()
    }
}

#[test]
fn one_wild_sample_moves_neither_median_nor_spread() {
    let samples = Samples::of(vec![1.0, 1.01, 0.99, 50.0, 1.0]);
    assert_eq!(samples.median, 1.0);
    assert_relative_eq!(samples.spread, 0.014826, epsilon = 1e-9);
}

#[test]
fn a_slowdown_counts_only_beyond_the_noise_and_the_allowance() {
    let is_slower = |before: &[f64], now: &[f64]| {
        baseline::change(&Samples::of(before.into()), &Samples::of(now.into()), 0.05).is_slowdown()
    };
    assert!(!is_slower(&[1.0; 3], &[1.04; 3]));
    assert!(is_slower(&[1.0; 3], &[1.06; 3]));
    assert!(!is_slower(&[0.8, 1.0, 1.2], &[1.0, 1.3, 1.5]));
    assert!(is_slower(&[0.7, 1.0, 1.3], &[1.5, 2.0, 2.7]));
    assert!(!is_slower(&[2.0; 3], &[1.0; 3]));
}

#[test]
fn portability_is_the_harmonic_mean_and_zero_where_a_port_cannot_run() {
    let entries = vec![
        entry("a", gpu("one"), Some(1.0)),
        entry("b", gpu("one"), Some(3.0)),
        entry(REFERENCE, Device { api: Api::Cuda, ..gpu("two") }, Some(1.0)),
        entry("a", gpu("two"), Some(2.0)),
        entry("b", gpu("two"), None),
        entry("a", gpu("three"), Some(5.0)),
        entry("b", gpu("three"), Some(4.0)),
    ];
    let figures = portability(&[&Size { variant: String::new(), parameters: Params::new(), entries }]);
    assert_eq!(figures[0].devices.iter().map(|on| on.application).collect::<Vec<_>>(), [1.0, 0.5, 0.8]);
    assert_relative_eq!(figures[0].application, 0.705882, epsilon = 1e-6);
    assert_eq!((figures[1].port.as_str(), figures[1].application), ("b", 0.0));
}

#[test]
fn a_kernel_is_held_against_the_nearer_roof_of_its_precision() {
    let ceilings =
        Ceilings { device: gpu("g"), gb_per_second: 100.0, f32_gflops: 1000.0, f64_gflops: Some(50.0) };
    let count = |value| Some(Count { value, source: CountSource::Declared });
    let mut kernel = KernelTime { flops: count(4e9), bytes: count(2e9), ..kernel([1; 3], [1; 3]) };
    let placed =
        |kernel: &KernelTime| roofline::place(kernel, &ceilings).map(|place| (place.roof, place.fraction));
    assert_eq!(placed(&kernel), Some((Roof::Memory, 0.2)));
    kernel.is_f64 = true;
    assert_eq!(placed(&kernel), Some((Roof::Arithmetic, 0.8)));
    kernel.seconds = 0.0;
    assert_eq!(placed(&kernel), None);
}

#[test]
fn advice_names_a_cause_only_where_there_is_one() {
    let shape = |grid, block| advice::shape(&kernel(grid, block), &gpu("g")).unwrap_or_default();
    assert!(shape([8, 1, 1], [256, 1, 1]).contains("too few (8) for 100"));
    assert!(shape([999, 1, 1], [100, 1, 1]).contains("no multiple of the 32"));
    assert!(shape([99, 99, 1], [8, 8, 1]).contains("too narrow"));
    assert_eq!(shape([99, 99, 1], [32, 8, 1]), "");

    let with = |registers| KernelTime {
        resources: Resources { registers: Some(registers), ..Resources::default() },
        ..KernelTime::default()
    };
    assert!(advice::registers(&with(64), Some(&with(32))).unwrap().contains("64 registers, and 32 in CUDA"));
    assert_eq!(advice::registers(&with(32), Some(&with(30))), None);

    let run = |launches, busy| Timed {
        wall: Samples::of(vec![1.0]),
        device_seconds: Some(busy),
        launches,
        ..Timed::default()
    };
    assert!(advice::launch_bound(&run(200_000, 0.3)).unwrap().contains("5.0 µs a launch"));
    assert_eq!(advice::launch_bound(&run(1000, 0.99)), None);
}

#[test]
fn the_search_tries_every_combination_once_and_only_shapes_that_tile() {
    let values = |values: &[i64]| values.iter().copied().map(Param::Integer).collect::<Vec<_>>();
    let choices = [("a".to_owned(), values(&[1, 2, 3])), ("b".to_owned(), values(&[1, 2]))];
    let own = Params::from([("a".into(), Param::Integer(1)), ("b".into(), Param::Integer(1))]);
    let all = |kernel: KernelTime| {
        let timed = Timed { device_seconds: Some(1.0), kernels: vec![kernel], ..Timed::default() };
        let mut search = Search::new(&choices, Setting { params: own.clone(), ..Setting::default() });
        std::iter::from_fn(|| search.next(&Setting::default(), &timed, &gpu("g"))).collect::<Vec<_>>()
    };
    let fixed = all(KernelTime { local_bytes: 4, ..kernel([3, 3, 1], [32, 4, 1]) });
    assert_eq!(
        fixed.iter().map(Setting::to_string).collect::<Vec<_>>(),
        ["a=2", "b=2", "a=3", "a=2, b=2", "a=3, b=2"]
    );
    let shapes: Vec<[u32; 3]> =
        all(kernel([3, 3, 1], [32, 4, 1])).iter().filter_map(|s| s.blocks.get("k").copied()).collect();
    assert_eq!(shapes, [[32, 2, 1], [16, 4, 1], [32, 1, 1], [16, 2, 1], [8, 4, 1]]);
}

#[test]
fn a_replay_starts_from_the_memory_of_the_run_and_waits_where_it_did() {
    let mut recorder = TapeRecorder::new(Box::new(fake::Fake::new(&[])));
    let at = Address { memory: recorder.allocate(4).unwrap(), offset_bytes: 0 };
    let launch = Launch {
        kernel: 0,
        grid: [1; 3],
        block: [1; 3],
        shared_bytes: 0,
        arguments: vec![],
        textures: vec![],
    };
    recorder.write(at, &[7, 7]).unwrap();
    (0..2).for_each(|_| recorder.launch(&launch).unwrap());
    recorder.read(at, &mut [0]).unwrap();
    recorder.launch(&launch).unwrap();

    let (mut tape, mut seen) = (recorder.tape.borrow_mut(), Vec::new());
    tape.backend.write(at, &[9; 4]).unwrap();
    tape.play(|backend, batch| {
        let mut memory = [0; 4];
        backend.read(at, &mut memory)?;
        seen.push((batch.len(), memory));
        Ok(())
    })
    .unwrap();
    assert_eq!(seen, [(2, [7, 7, 0, 0]), (1, [7, 7, 0, 0])]);
}
