//! The built-in case `pagani`, outside the checkout.

use crate::genz::exact;
use crate::support::{Folder, checkout_text, edited};

fn run(settings: &str) -> Folder {
    let (folder, settings) = (Folder::with(&[]), settings.replace(' ', " --set "));
    folder.run(&format!("run pagani --out . --set {settings}")).ends(0, &[]);
    folder
}

#[test]
fn the_migrated_port_passes_against_the_gpu() {
    let ran = Folder::with(&[]).run("check pagani --reference golden").ends(0, &["NVIDIA", "PASSED"]);
    assert!(!ran.text.contains("tolerance"), "{}", ran.text);
}

#[test]
fn a_port_that_leaves_ties_to_rounding_diverges() {
    let port = edited(&checkout_text("ports/pagani/migrated.cl"), "lead > tie ||", "lead > 0 ||");
    let folder = Folder::with(&[("p.cl", &port)]);
    folder.run("check pagani --port p.cl --math strict").ends(1, &["diverged"]);
}

#[test]
fn one_box_gets_the_rules_known_values() {
    let folder = run("dim=3 first=3 last=3 cuts=1 passes=1");
    let [degree7, gap] = ["values.npy", "errors.npy"].map(|name| folder.read_npy::<f64>(name)[0]);
    assert!((degree7 - 0.010564803712079).abs() < 1e-15, "{degree7}");
    assert!((degree7 + gap - 0.011488699426261).abs() < 1e-15, "{gap}");
}

#[test]
fn all_six_integrals_come_out_in_three_dimensions() {
    let settings = "dim=3 tolerance=1e-5 most_boxes=300000";
    let [to_f4, rest] = ["last=4", "first=5"].map(|range| run(&format!("{settings} {range}")));
    let found =
        [&to_f4.read_npy::<f64>("integrals.npy")[..4], &rest.read_npy::<f64>("integrals.npy")[4..]].concat();
    for (found, exact) in found.into_iter().zip(exact(3)) {
        assert!((found / exact - 1.0).abs() < 1e-6, "{found} is not {exact}");
    }
    assert!(to_f4.read_npy::<i32>("counts.npy").into_iter().max() > Some(100_000));
}

#[test]
fn a_threshold_lets_the_gaussian_converge_in_little_memory() {
    let folder = run("dim=3 first=4 last=4 tolerance=1e-5 most_boxes=20000");
    let last = folder.read_npy::<i32>("counts.npy").iter().rposition(|&count| count > 0).unwrap();
    let [total, error] = ["totals.npy", "total_errors.npy"].map(|name| folder.read_npy::<f64>(name)[last]);
    assert!(
        error <= 1e-5 * total && (total - exact(3)[3]).abs() <= error,
        "{total} with an error of {error}"
    );
}
