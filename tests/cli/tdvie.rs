//! The built-in case `tdvie`, against its known values and against Mie theory.

use std::f64::consts::PI;
use std::ops::{Div, Mul, Sub};

use crate::support::Folder;

#[derive(Clone, Copy)]
struct Complex(f64, f64);

impl Sub for Complex {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1)
    }
}

impl Mul for Complex {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0 - self.1 * other.1, self.0 * other.1 + self.1 * other.0)
    }
}

impl Div for Complex {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let norm = other.0 * other.0 + other.1 * other.1;
        self * Self(other.0 / norm, -other.1 / norm)
    }
}

/// The field at a sphere's centre over the incident one, at the size parameter `x`.
fn mie_d1(eps: f64, x: f64) -> Complex {
    let (m, wave) = (eps.sqrt(), Complex(x.cos(), x.sin()));
    let inside = m * x;
    let j1 = inside.sin() / (inside * inside) - inside.cos() / inside;
    let psi_slope = inside.sin() - j1;
    let h1 = wave * Complex(-1.0 / x, -1.0 / (x * x));
    let xi_slope = wave * Complex(0.0, -1.0) - h1;
    Complex(0.0, m / x) / (Complex(eps * j1, 0.0) * xi_slope - h1 * Complex(psi_slope, 0.0))
}

/// E_x at the centre of a sphere with the volume of `cells` cells, at each step.
fn mie(cells: i32, eps: f64, width: f64, steps: usize) -> Vec<f64> {
    let (radius, spacing) = ((3.0 * f64::from(cells) / (4.0 * PI)).cbrt(), 12.0 / width / 2000.0);
    let line = |omega: f64| (omega, (-(omega * width / 2.0).powi(2)).exp(), mie_d1(eps, omega * radius));
    let spectrum: Vec<_> = (0..2000).map(|k| line((f64::from(k) + 0.5) * spacing)).collect();
    let at = |time: f64| {
        let terms = spectrum
            .iter()
            .map(|(omega, size, d1)| size * (d1.0 * (omega * time).cos() + d1.1 * (omega * time).sin()));
        terms.sum::<f64>() * spacing * width / PI.sqrt()
    };
    (0..steps).map(|step| at(step as f64 - 5.0 * width)).collect()
}

struct Scattered {
    /// Sources, observers and past steps.
    sizes: Vec<i32>,
    trace: Vec<f64>,
    /// Against Mie theory, in relative L2 over 12 pulse widths.
    error: f64,
}

fn scatter(radius: f64, eps: f64, width: f64, steps: usize) -> Scattered {
    let folder = Folder::with(&[]);
    let settings =
        format!("--set radius={radius:?} --set eps={eps:?} --set width={width:?} --set steps={}", steps + 1);
    folder.run(&format!("run tdvie --out . {settings}")).ends(0, &[]);
    let (sizes, trace) = (folder.read_npy::<i32>("sizes.npy"), folder.read_npy::<f64>("trace.npy"));
    let expected = mie(sizes[0], eps, width, (12.0 * width) as usize);
    let squares: f64 = expected.iter().zip(&trace).map(|(a, b)| (a - b).powi(2)).sum();
    Scattered { error: (squares / expected.iter().map(|a| a * a).sum::<f64>()).sqrt(), sizes, trace }
}

#[track_caller]
fn assert_dies_away(trace: &[f64]) {
    let peak =
        |from: usize| trace[from..from + 100].iter().fold(0.0, |peak: f64, value| peak.max(value.abs()));
    let peaks = [400, 1800, 1900].map(peak);
    assert!(peaks[0] < 1e-15 && peaks[1] < peaks[0] && peaks[2] < peaks[1], "{peaks:?}");
}

#[test]
fn the_migrated_port_has_the_gpus_bits_in_strict_mode() {
    let ran = Folder::with(&[]).run("check tdvie --reference golden --math strict --math default --json");
    let verdicts = ran.ends(0, &["NVIDIA"]).verdicts();
    assert!(verdicts.iter().filter(|row| *row == "migrated strict identical").count() >= 2, "{verdicts:?}");
}

#[test]
fn the_standard_sphere_gives_its_known_field_which_dies_away() {
    let Scattered { sizes, trace, error } = scatter(3.5, 2.0, 8.0, 2000);
    assert_eq!(sizes, [179, 461, 9]);
    let theory = mie(179, 2.0, 8.0, 57);
    for (step, known, in_theory) in [
        (32, 0.253729952, 0.238865),
        (40, 0.808460360, 0.814677),
        (42, 0.779823994, 0.789095),
        (48, 0.291060373, 0.279224),
        (56, -0.008838357, -0.013430),
    ] {
        assert!((trace[step] - known).abs() < 1e-9, "step {step} has {}", trace[step]);
        assert!((theory[step] - in_theory).abs() < 1e-6, "in theory step {step} has {}", theory[step]);
    }
    assert!((error - 0.023).abs() < 5e-4, "{error}");
    assert_dies_away(&trace);
}

#[test]
fn a_denser_sphere_is_further_from_theory_but_as_stable() {
    let Scattered { trace, error, .. } = scatter(3.5, 4.0, 8.0, 2000);
    assert!((error - 0.082).abs() < 5e-4, "{error}");
    assert_dies_away(&trace);
}

#[test]
fn a_finer_grid_is_nearer_to_theory() {
    let Scattered { sizes, error, .. } = scatter(7.0, 2.0, 16.0, 192);
    assert_eq!(sizes[0], 1419);
    assert!((error - 0.0097).abs() < 5e-5, "{error}");
}
