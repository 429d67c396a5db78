//! The built-in Fletcher case against its goldens from a real GPU, and against what theory says.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use crate::support::{Folder, edited, has_gpu};

const CASE: &str = "reference_cuda/fletcher/case.toml";
const RIM: usize = 4;
const VPZ: f64 = 3000.0;
const VSZ: f64 = 1296.148;
const VPX: f64 = 3649.658;
const VPN: f64 = 3286.335;

type Vector = [f64; 3];

fn dot(a: Vector, b: Vector) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn direction(theta: f64, phi: f64) -> Vector {
    [theta.sin() * phi.cos(), theta.sin() * phi.sin(), theta.cos()]
}

/// The x, y and z of each cell of a cube, counted from its centre.
fn cells(side: usize) -> impl Iterator<Item = Vector> {
    (0..side.pow(3)).map(move |i| [1, side, side * side].map(|s| (i / s % side) as f64 - (side / 2) as f64))
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, within: f64) {
    assert!((actual - expected).abs() <= within, "{actual} is not within {within} of {expected}");
}

fn run(folder: &Folder, options: &str, settings: &str) {
    let settings = settings.replace(' ', " --set ");
    folder.run(&format!("run fletcher --on opencl:0 --out out {options} --set {settings}")).ends(0, &[]);
}

#[test]
fn every_medium_gives_the_gpus_bits() {
    let ran = Folder::with(&[]).run("check fletcher --on opencl:0 --json").ends(0, &[]);
    let cases = ran.json()["cases"].as_array().unwrap().clone();
    assert_eq!(cases.len(), 4);
    for reference in cases.iter().map(|case| &case["reference"]) {
        assert_eq!((&reference["kind"], &reference["emulated"]), (&"golden".into(), &false.into()));
    }
    assert_eq!(ran.verdicts().iter().filter(|row| row.ends_with("strict identical")).count(), 8);
}

#[test]
fn the_tuned_ports_keep_their_bits_across_seams() {
    let seams = "--set width=8 --set height=6 --set chunk=5 --set rows=3 --set span=2 --set planes=5";
    let ports = "--port tuned --port cpu --param-set default --reference golden --math strict";
    let ran = Folder::with(&[]).run(&format!("check fletcher --on opencl:0 {ports} {seams} --json"));
    assert_eq!(ran.ends(0, &[]).verdicts(), ["tuned strict identical", "cpu strict identical"]);
}

#[test]
fn the_tuned_port_gives_the_goldens_on_a_gpu() {
    if has_gpu("the_tuned_port_gives_the_goldens_on_a_gpu") {
        let ran =
            Folder::with(&[]).run("check fletcher --on opencl:nvidia --port tuned --math strict --json");
        assert_eq!(ran.ends(0, &[]).verdicts(), ["tuned strict identical"; 4]);
    }
}

/// A preset's medium: 9 cells each way, inside an absorbing zone of 8.
struct Medium(Folder);

impl Medium {
    const SIDE: usize = 9 + 2 * 8 + 2 * RIM;

    fn of(preset: &str) -> Self {
        let folder = Folder::with_case("fletcher");
        folder.edit(CASE, "observe(trace);", "for field in medium { observe(field); }");
        run(&folder, &format!("--param-set {preset}"), "nx=9 ny=9 nz=9 absorb=8 steps=1");
        Self(folder)
    }

    fn field(&self, name: &str) -> Vec<f64> {
        self.0.read_npy::<f32>(&format!("out/{name}.npy")).into_iter().map(f64::from).collect()
    }
}

#[test]
fn the_presets_have_their_speeds_and_weights() {
    let upright = [0.0, 0.0, 1.0, 0.0, 0.0, 0.0];
    for (preset, speeds, weights) in [
        ("iso", [VPZ, 0.0, VPZ, VPZ], upright),
        ("vti", [VPZ, VSZ, VPX, VPN], upright),
        ("tti", [VPZ, VSZ, VPX, VPN], [0.145963, 0.354037, 0.5, 0.454649, 0.841471, 0.540302]),
    ] {
        let medium = Medium::of(preset);
        let at_centre = |name| medium.field(name)[Medium::SIDE.pow(3) / 2];
        for (name, speed) in ["vpz2", "vsz2", "vpx2", "vpn2"].into_iter().zip(speeds) {
            assert_near(at_centre(name).sqrt(), speed, 1e-3);
        }
        for (name, weight) in ["hxx", "hyy", "hzz", "hxy", "hyz", "hxz"].into_iter().zip(weights) {
            assert_near(at_centre(name), weight, 1e-6);
        }
    }
}

#[test]
fn the_absorbing_zone_grows_more_random_outward() {
    let medium = Medium::of("tti");
    let mut tenths = [0; 10];
    for ((cell, vpz2), vsz2) in cells(Medium::SIDE).zip(medium.field("vpz2")).zip(medium.field("vsz2")) {
        let share = (cell.map(f64::abs).into_iter().fold(0.0, f64::max) - 4.0) / 8.0;
        assert_near(vsz2.sqrt(), vpz2.sqrt() * VSZ / VPZ, 1e-3);
        if share <= 0.0 || share > 1.0 {
            assert_eq!(vpz2.sqrt(), if share > 1.0 { 0.0 } else { VPZ });
        } else {
            let draw = (vpz2.sqrt() / VPZ - (1.0 - share)) / share;
            assert_near(draw, 0.5, 0.5 + 1e-6);
            tenths[((draw * 10.0) as usize).min(9)] += 1;
        }
    }
    // Four standard deviations of a tenth of 25^3 - 9^3 uniform draws.
    tenths.into_iter().for_each(|count| assert_near(count.into(), 1489.6, 146.0));
}

/// p_tt and q_tt at the origin, for fields that are these multiples of a function of the position in metres.
fn accelerations(preset: &str, multiples: [f64; 2], shape: impl Fn(Vector) -> f64) -> [f64; 2] {
    const SIDE: usize = 9 + 2 * RIM;
    let folder = Folder::with_case("fletcher");
    let mut case = folder.text(CASE);
    for (name, multiple) in ["p", "q"].into_iter().zip(multiples) {
        let values = cells(SIDE).map(|[x, y, z]| (multiple * shape([12.5 * x, 14.0 * y, 11.0 * z])) as f32);
        let (file, extents) =
            (format!("reference_cuda/fletcher/{name}.npy"), format!("{:?}", (SIDE, SIDE, SIDE)));
        folder.write_npy(&file, "<f4", false, &extents, &Vec::from_iter(values));
        case = edited(&case, &format!("\n{name} = {{"), &format!("\n{name} = {{ file = '{name}.npy',"));
    }
    folder.write(CASE, case);
    // With a silent source and no previous field, one step of a second gives twice the field plus its acceleration.
    run(&folder, &format!("--param-set {preset}"), "nx=9 ny=9 nz=9 absorb=0 steps=1 dt=1 delay=100");
    [("p", multiples[0]), ("q", multiples[1])].map(|(name, multiple)| {
        let next = folder.read_npy::<f32>(&format!("out/{name}.npy"))[SIDE.pow(3) / 2];
        f64::from(next) - 2.0 * multiple * shape([0.0; 3])
    })
}

#[test]
fn h1_acts_along_the_axis_and_h2_across_it() {
    let axis = direction(FRAC_PI_4, 1.0);
    for (squared_distance, squared_depth, h1, h2) in [(0.0, 1.0, 2.0, 0.0), (1.0, -1.0, 0.0, 4.0)] {
        let field = |r| squared_distance * dot(r, r) + squared_depth * dot(axis, r).powi(2);
        let [p_tt, q_tt] = accelerations("tti", [1.0, 1.0], field);
        // Where p is q, they are vpx^2 H2 + vpz^2 H1 and vpn^2 H2 + vpz^2 H1.
        let measured_h2 = (p_tt - q_tt) / (VPX * VPX - VPN * VPN);
        assert_near(measured_h2, h2, 1e-4);
        assert_near((p_tt - VPX * VPX * measured_h2) / (VPZ * VPZ), h1, 1e-4);
    }
}

#[test]
fn plane_waves_have_the_phase_speeds_of_theory() {
    let wavenumber = 2.0 * PI / 200.0;
    for (angle, p_speed) in [(0.0, VPZ), (FRAC_PI_4, 3262.765), (FRAC_PI_2, VPX)] {
        let heading = direction(FRAC_PI_4 + angle, 1.0);
        let wave = |r| (wavenumber * dot(heading, r)).cos();
        // The squared speeds are the eigenvalues of the matrix that takes (p, q) to -(p_tt, q_tt) / wavenumber^2.
        let [[a, c], [b, d]] = [[1.0, 0.0], [0.0, 1.0]]
            .map(|multiples| accelerations("tti", multiples, wave).map(|rate| -rate / wavenumber.powi(2)));
        let (mean, half_gap) = ((a + d) / 2.0, (((a - d) / 2.0).powi(2) + b * c).sqrt());
        assert_near((mean + half_gap).sqrt(), p_speed, 0.02);
        if angle != FRAC_PI_4 {
            assert_near((mean - half_gap).sqrt(), VSZ, 0.02);
        }
    }
}

#[test]
fn an_isotropic_medium_gives_the_greens_function() {
    let (spacing, dt, distance) = (12.5f64, 0.001, 200.0);
    let folder = Folder::with(&[]);
    // Nothing comes back from the rim within these steps.
    let settings = "nx=70 ny=52 nz=52 absorb=0 dy=12.5 dz=12.5 rx=16 ry=0 rz=0 steps=230";
    run(&folder, "--param-set iso --port cpu", settings);
    let trace = Vec::from_iter(folder.read_npy::<f32>("out/trace.npy").into_iter().map(f64::from));
    let exact = |step: usize| {
        let a = (PI * 40.0 / 3.0 * ((step + 1) as f64 * dt - distance / VPZ - PI.sqrt() / 20.0)).powi(2);
        spacing.powi(3) * (1.0 - 2.0 * a) * (-a).exp() / (4.0 * PI * distance * (VPZ * dt).powi(2))
    };
    assert_eq!((0..trace.len()).max_by(|&a, &b| trace[a].total_cmp(&trace[b])), Some(154));
    assert_near(trace[154], 0.08632, 5e-6);
    assert_near(exact(154), 0.08631, 5e-6);
    let norm = |of: &dyn Fn(usize) -> f64| (0..trace.len()).map(|step| of(step).powi(2)).sum::<f64>().sqrt();
    assert_near(norm(&|step| trace[step] - exact(step)) / norm(&exact), 0.004, 5e-4);
    assert_eq!(folder.read("out/p.npy"), folder.read("out/q.npy"));
}
