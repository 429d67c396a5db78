//! Each port and its launch sequence, against the CUDA source emulated on the CPU, or against its migration.

use super::{case, first_device, koslov, start, start_code};
use crate::base::random::Random;
use crate::case::Code;
use crate::case::rtm::fields::FieldStorage;
use crate::case::rtm::migration::Snapshots;
use crate::case::rtm::{BLOCKED, Settings};
use crate::device::backend::{Api, Device};

/// The bits of each array that a shot gives.
type Shot = Vec<(&'static str, Vec<u32>)>;

/// A short shot whose axes have different spacings, with `changes` such as `nx=9 nz=11`.
fn small(changes: &str) -> Settings {
    let words = format!("{changes} dz=5 dt=0.0005 fpeak=60 fsx=0 nxb=5 nzb=7");
    let pairs = words.split(' ').map(|word| word.split_once('=').unwrap());
    koslov(&pairs.map(|(key, value)| (key, value.parse().unwrap())).collect::<Vec<_>>())
}

/// The model and the data to migrate are random, so that no two cells are alike.
/// The snapshots leave steps over from whole passes.
fn shot(s: &Settings, code: (&Code, Option<&str>), device: Device) -> Shot {
    let mut random = Random::new(1, 0);
    let mut draw = |count: usize, low: f64, high: f64| -> Vec<f32> {
        (0..count).map(|_| random.uniform(low, high) as f32).collect()
    };
    let (padded, data) = (draw(s.nxe() * s.nze(), 2000.0, 4000.0), draw(s.nx * s.nt, -1.0, 1.0));
    let (mut migration, collector) = start_code(s, code, device);
    let traces = migration.record(0, &padded).unwrap();
    let snapshots = Snapshots { after: vec![s.nt / 3, s.nt], keep: Vec::new() };
    let image = migration.migrate(0, &padded, &data, &snapshots).unwrap();
    migration.finish().unwrap();

    let observed = |name: &'static str| {
        let arrays = (0..).map_while(|index| collector.array(name, index));
        (name, arrays.flat_map(|array| array.to_vec::<f32>()).collect())
    };
    let all = ["source", "rebuilt", "receiver", "filtered"].map(observed).into_iter();
    let all = all.chain([("traces", traces), ("image", image)]);
    all.map(|(name, values): (_, Vec<f32>)| (name, values.into_iter().map(f32::to_bits).collect())).collect()
}

#[track_caller]
fn assert_same(actual: &Shot, expected: &Shot, of: &str) {
    for ((name, actual), (_, expected)) in actual.iter().zip(expected) {
        let has_signal = expected.iter().any(|&bits| f32::from_bits(bits).is_normal());
        assert!(has_signal || *name == "filtered", "`{name}` is empty: {of}");
        assert!(actual == expected, "`{name}` differs: {of}");
    }
}

/// The emulator is slow, and the test of every order shows that `migrated` can stand in for it.
#[track_caller]
fn assert_matches_migrated(port: &str, changes: &str, of_port: &[(&str, usize)], units: u32) {
    let s = small(changes);
    let case = case(&s, of_port);
    let of = |port: &str| shot(&s, case.code(Some(port)).unwrap(), with_units(units));
    assert_same(&of(port), &of("migrated"), changes);
}

/// The first OpenCL device, as the host would tile for one of another size.
fn with_units(compute_units: u32) -> Device {
    Device { compute_units, ..first_device(Api::Opencl) }
}

#[test]
fn every_order_matches_on_an_odd_grid() {
    // Each order tiles the ports in another way, and gives `cpu` other vectors.
    let keys = ["width", "steps", "back_steps", "batch", "rows", "front"];
    for (order, units, vector_floats, values) in [
        (2, 1, 4, [40, 5, 3, 1, 16, 1]),
        (4, 500, 16, [17, 2, 1, 3, 33, 5]),
        (6, 7, 8, [24, 3, 2, 1, 50, 2]),
        (8, 2, 16, [128, 2, 3, 2, 16, 7]),
    ] {
        let s = small(&format!("order={order} nx=37 nz=70 nt=41 fsx=18 sz=58 gz=57"));
        let of_ports: Vec<_> = keys.into_iter().zip(values).collect();
        let device = Device { vector_floats, ..with_units(units) };
        let case = case(&s, &of_ports);
        let expected = shot(&s, (&case.reference, None), first_device(Api::Host));
        // At order 8 `blocked` is slow to build, and has a test of its own.
        for port in ["migrated", "tuned", "cpu"].into_iter().chain((order < 8).then_some("blocked")) {
            let actual = shot(&s, case.code(Some(port)).unwrap(), device.clone());
            assert_same(&actual, &expected, &format!("{port} at order {order}"));
        }
    }
}

#[test]
fn a_source_and_receivers_on_a_seam_between_blockeds_strips_keep_their_bits() {
    // The default tiling has a seam at padded row 496.
    assert_matches_migrated("blocked", "nx=9 nz=521 nt=125 fsx=8 sz=489 gz=488 nxb=4", &[], 6);
}

#[test]
fn the_cpu_port_keeps_its_bits_at_the_edges_of_its_tiles_and_of_the_grid() {
    // With 3 units, 154 padded columns have seams at 52 and 100. 96 padded rows have a strip that ends at 48.
    let seams = "nx=144 nz=82 nt=47";
    for (units, changes) in [
        (3, format!("{seams} fsx=46 sz=40 gz=41")),
        (3, format!("{seams} fsx=47 sz=41 gz=40")),
        (3, format!("{seams} fsx=143 sz=81 gz=81")),
        (64, "nx=301 nz=9 nt=130 fsx=150 nxb=4 nzb=4".into()),
        (1, "nx=263 nz=30 nt=64 fsx=121 nxb=21 nzb=33".into()),
        (2, "nx=1 nz=1 nt=9 nxb=4 nzb=4".into()),
        (2, "nx=11 nz=3 nt=3".into()),
    ] {
        assert_matches_migrated("cpu", &changes, &[("rows", 48)], units);
    }
}

#[test]
fn the_blocked_port_gives_the_same_bits_when_compiled_as_cuda() {
    let s = small("nx=9 nz=11 nt=21 fsx=3");
    let case = case(&s, &[]);
    let mut as_cuda = case.code(Some("blocked")).unwrap().0.clone();
    as_cuda.sources.files = vec![case.folder.join("blocked.cu")];
    let on_host = |code| shot(&s, code, first_device(Api::Host));
    assert_same(&on_host((&as_cuda, Some(BLOCKED))), &on_host((&case.reference, None)), "blocked.cu");
}

#[test]
fn a_shot_needs_at_most_twelve_padded_fields_and_its_traces() {
    // There are so many steps that keeping one row of each would show.
    let s = small("nx=40 nz=180 nt=6000");
    let field = s.nxe() * FieldStorage::in_blocks(&s).pitch;
    for port in case(&s, &[]).ports.iter().filter(|port| port.runs_on_opencl()) {
        let (migration, _) = start(&s, &port.name);
        let floats = migration.run.allocated_bytes() / size_of::<f32>();
        assert!(floats <= 12 * field + s.nx * s.nt, "{} has {floats} floats", port.name);
    }
}
