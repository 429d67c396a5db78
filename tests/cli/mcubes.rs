//! The built-in case `mcubes`, outside the checkout.

use crate::genz::exact;
use crate::support::{Folder, checkout_text, edited};

#[test]
fn the_migrated_port_passes_against_the_gpu() {
    let ran = Folder::with(&[]).run("check mcubes --reference golden").ends(0, &["NVIDIA", "PASSED"]);
    assert!(!ran.text.contains("tolerance"), "{}", ran.text);
}

/// Its integrals are as good as the right port's, and far inside their sigma.
#[test]
fn a_port_that_draws_its_points_in_single_precision_diverges() {
    let port = edited(&checkout_text("ports/mcubes/migrated.cl"), "(bits + 0.5)", "(bits + 0.5f)");
    let folder = Folder::with(&[("p.cl", &port)]);
    folder.run("check mcubes --port p.cl --math strict").ends(1, &["diverged"]);
}

/// For each integrand of the customary run: sigma over the integral, and the error in sigmas.
fn customary_run(settings: &str) -> Vec<[f64; 2]> {
    let settings =
        format!("dim=3 calls=100000 bins=500 passes=15 dropped=5 {settings}").replace(' ', " --set ");
    let folder = Folder::with(&[]);
    folder.run(&format!("run mcubes --out . --set {settings}")).ends(0, &[]);
    let [integrals, sigmas] = ["integrals.npy", "sigmas.npy"].map(|name| folder.read_npy::<f64>(name));
    let figures =
        |(f, exact): (usize, f64)| [sigmas[f] / exact.abs(), (integrals[f] - exact).abs() / sigmas[f]];
    exact(3).into_iter().enumerate().map(figures).collect()
}

#[test]
fn the_continuous_integrals_are_within_five_small_sigmas() {
    for [sigma, error] in &customary_run("last=5")[..5] {
        assert!(
            *sigma < 2e-4 && *error < 5.0,
            "sigma is {sigma} of the integral, and the error {error} sigmas"
        );
    }
}

/// A few samples at its steps make most of the variance, so one seed says little.
#[test]
fn the_discontinuous_integral_is_so_in_the_median_of_five_seeds() {
    let runs = [1, 2, 3, 4, 5].map(|seed| customary_run(&format!("first=6 seed={seed}"))[5]);
    let good = runs.iter().filter(|[sigma, _]| *sigma < 2e-4).count();
    let near = runs.iter().filter(|[_, error]| *error < 5.0).count();
    assert!(good >= 3 && near >= 3, "{runs:?}");
}
