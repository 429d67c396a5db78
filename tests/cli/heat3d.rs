//! The built-in heat3d case against its goldens from a real GPU, and against what theory says.

use std::f64::consts::PI;

use crate::support::Folder;

/// A cube of 32 points each way, and its ghost points.
const SIDE: usize = 34;

/// A field as a function of a point's x, y and z.
type Field<'a> = &'a dyn Fn([f64; 3]) -> f64;

fn points() -> impl Iterator<Item = [f64; 3]> {
    (0..SIDE.pow(3)).map(|i| [1, SIDE, SIDE * SIDE].map(|stride| (i / stride % SIDE) as f64))
}

/// Runs a stencil with these fields in place of the random ones. Each kernel must leave `expected` inside.
#[track_caller]
fn leaves(stencil: &str, steps: usize, given: &[(&str, Field)], expected: Field, within: f64) {
    let (folder, case) = (Folder::with_case("heat3d"), "reference_cuda/heat3d/case.toml");
    for (name, field) in given {
        let values = Vec::from_iter(points().map(|point| field(point) as f32));
        let extents = format!("{:?}", (SIDE, SIDE, SIDE));
        folder.write_npy(&format!("reference_cuda/heat3d/{name}.npy"), "<f4", false, &extents, &values);
        let text = folder.text(case);
        let random = text.lines().find(|line| line.starts_with(&format!("{name} = "))).unwrap();
        folder.edit(case, random, &format!("{name} = {{ type = 'f32', file = '{name}.npy' }}"));
    }
    let settings =
        format!("--set nx=32 --set ny=32 --set nz=32 --set stencils={stencil} --set steps={steps}");
    folder.run(&format!("run heat3d --on opencl:0 --out out {settings}")).ends(0, &[]);
    for form in ["plain", "staged", "rotating"] {
        let result = points().zip(folder.read_npy::<f32>(&format!("out/{form}_{stencil}.npy")));
        for (point, value) in result.filter(|(point, _)| point.iter().all(|at| (1.0..=32.0).contains(at))) {
            let wanted = expected(point);
            assert!(
                (f64::from(value) - wanted).abs() <= within,
                "{form} at {point:?}: {value}, not {wanted}"
            );
        }
    }
}

#[test]
fn every_kernel_gives_the_gpus_bits() {
    let ran = Folder::with(&[]).run("check heat3d --on opencl:0 --json").ends(0, &[]);
    for reference in ran.json()["cases"].as_array().unwrap().iter().map(|case| &case["reference"]) {
        assert_eq!((&reference["kind"], &reference["emulated"]), (&"golden".into(), &false.into()));
    }
    assert!(ran.rows().iter().all(|row| row["observations"].as_array().unwrap().len() == 9));
    assert_eq!(ran.verdicts().iter().filter(|row| row.ends_with("strict identical")).count(), 6);
}

#[test]
fn the_smallest_tiles_give_the_same_bits() {
    let tiles = "--port retiled --set width=3 --set height=1 --set depth=1";
    let line = format!(
        "check heat3d --on opencl:0 --param-set thin --reference golden --math strict {tiles} --json"
    );
    assert_eq!(Folder::with(&[]).run(&line).ends(0, &[]).verdicts(), ["retiled strict identical"]);
}

#[test]
fn a_sine_mode_decays_by_its_known_factor() {
    let mode = |point: [f64; 3]| point.map(|at| (PI * at / 33.0).sin()).iter().product::<f64>();
    // As f32, c0 + 6 c1 is 1 + 1.5e-8, which alone adds 1.1e-6 in 100 steps.
    leaves("Heat", 100, &[("start", &mode)], &|point| 0.7618128339748 * mode(point), 3e-6);
}

#[test]
fn a_solution_of_poissons_equation_stays_as_it_is() {
    let h = 0.11;
    let solution = |[x, y, z]: [f64; 3]| (h * x).powi(2) * (h * y) - 2.0 * (h * z).powi(2) + h * x * h * z;
    let f = |[_, y, _]: [f64; 3]| 4.0 - 2.0 * h * y;
    leaves("Poisson", 10, &[("start", &solution), ("f", &f)], &solution, 5e-5);
}

#[test]
fn varying_coefficients_give_the_divergence_of_the_flux() {
    let (metres, dt) = (|[x, y, z]: [f64; 3]| [0.11 * x, 0.13 * y, 0.17 * z], 0.0013);
    let k = |[x, y, z]: [f64; 3]| 0.5 + 0.1 * x + 0.05 * y + 0.07 * z;
    let u = |[x, y, z]: [f64; 3]| 0.1 * x * x + 0.2 * y * y - 0.15 * z * z;
    // The scheme is exact for a linear k and a quadratic u: grad k . grad u + k laplacian(u).
    let rate = |at @ [x, y, z]: [f64; 3]| 0.1 * 0.2 * x + 0.05 * 0.4 * y - 0.07 * 0.3 * z + 0.3 * k(at);
    let given: [(&str, Field); 2] = [("start", &|point| u(metres(point))), ("k", &|point| k(metres(point)))];
    leaves("Varying", 1, &given, &|point| u(metres(point)) + dt * rate(metres(point)), 2e-6);
}
