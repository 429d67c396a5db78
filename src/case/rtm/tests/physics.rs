//! The physics, against answers that do not come from this code.

use std::f64::consts::TAU;

use approx::assert_relative_eq;

use super::{koslov, start};
use crate::case::rtm::migration::Snapshots;
use crate::case::rtm::{model, stencil};

fn relative_l2(actual: &[f32], expected: impl IntoIterator<Item = f64>) -> f64 {
    let add =
        |(error, norm): (f64, f64), (&a, e): (&f32, f64)| (error + (f64::from(a) - e).powi(2), norm + e * e);
    let (error, norm) = actual.iter().zip(expected).fold((0.0, 0.0), add);
    (error / norm).sqrt()
}

#[test]
fn the_koslov_model_is_the_published_one() {
    let velocity = model::synthetic("koslov", 315, 195).unwrap();
    assert_eq!(
        [2000.0, 3000.0, 4000.0].map(|speed| velocity.iter().filter(|&&v| v == speed).count()),
        [43425, 6144, 11856]
    );
    let sha256 = "dd328ae2c09d4d87536707eaf22dc6d2787eb41244c98bd91c51d5e5e8734db8";
    assert_eq!(crate::base::digest::of_bytes(bytemuck::cast_slice(&velocity)), sha256);
}

#[test]
fn the_taper_has_its_known_values() {
    for (depth, gain) in [(0, 0.75), (25, 0.93060486), (49, 0.99988493), (50, 1.0)] {
        assert_relative_eq!(stencil::taper(0.75, 50, depth), gain, epsilon = 1e-8);
    }
}

#[test]
fn each_order_has_its_known_stability_limit() {
    for (order, courant) in [(2.0, 0.70709), (4.0, 0.6123), (6.0, 0.5752), (8.0, 0.5546)] {
        let is_stable = |courant: f64| {
            koslov(&[("order", order), ("dt", courant * 10.0 / 4200.0)])
                .check_stability(4000.0, 200.0)
                .is_ok()
        };
        assert!(is_stable(courant) && !is_stable(courant + 1e-4), "order {order}");
    }
}

#[test]
fn the_border_is_copied_on_top_and_random_elsewhere() {
    let s = koslov(&[]);
    let velocity = model::synthetic("koslov", s.nx, s.nz).unwrap();
    let (copied, drawn) = (model::copied_border(&s, &velocity), model::random_border(&s, &velocity, 0));
    assert_ne!(drawn, model::random_border(&s, &velocity, 1));
    for (i, (&edge, &speed)) in copied.iter().zip(&drawn).enumerate() {
        let (ix, iz) = ((i / s.nze()) as i32, (i % s.nze()) as i32);
        let outward = (49 - ix).max(ix - 365).max(iz - 245);
        if iz < 50 || outward < 0 {
            assert_eq!(speed, edge);
        } else {
            let mean = edge - (edge - 300.0) * outward as f32 / 49.0;
            assert!((mean - 200.01..=edge + 200.01).contains(&speed), "{speed} at {ix}, {iz}");
        }
    }
    assert!(drawn.iter().any(|&speed| speed < 400.0));
}

#[test]
fn a_wave_in_a_uniform_medium_matches_the_exact_solution() {
    let s = koslov(&[("nx", 161.0), ("nz", 161.0), ("nt", 400.0), ("fsx", 80.0), ("sz", 80.0), ("gz", 80.0)]);
    let traces = start(&s, "migrated").0.record(0, &vec![2000.0; s.nxe() * s.nze()]).unwrap();
    let trace = &traces[130 * s.nt..][..s.nt];
    let exact = (0..s.nt).map(|it| {
        let (time, travel) = (it as f64 * s.dt, 500.0 / 2000.0);
        let step = (time / travel).max(1.0).acosh() / 4000.0;
        let wavelet = |k: i32| {
            stencil::ricker(time - travel * ((f64::from(k) + 0.5) * step).cosh() - 1.0 / s.fpeak, s.fpeak)
        };
        s.dx * s.dz / (TAU * (2000.0 * s.dt).powi(2)) * (0..4000).map(wavelet).sum::<f64>() * step
    });
    let exact: Vec<f64> = exact.collect();
    assert_eq!((0..s.nt).max_by(|&a, &b| trace[a].total_cmp(&trace[b])), Some(305));
    assert_relative_eq!(trace[305], 0.858755, epsilon = 1e-5);
    assert_relative_eq!(exact[305], 0.862495, epsilon = 1e-5);
    assert_relative_eq!(relative_l2(trace, exact), 0.032, epsilon = 5e-4);
}

#[test]
fn the_source_field_runs_backward_exactly_unless_it_was_tapered() {
    let errors = |fac: f64| {
        let s = koslov(&[("fac", fac)]);
        let (mut migration, collector) = start(&s, "cpu");
        let padded = model::random_border(&s, &model::synthetic("koslov", s.nx, s.nz).unwrap(), 0);
        // After n forward steps the field is u^(n-1), and after n backward ones u^(nt-n+1).
        let after = vec![301, 501, 751, 951, 1201, 1401];
        migration.migrate(0, &padded, &vec![0.0; s.nx * s.nt], &Snapshots { after, keep: vec![] }).unwrap();
        let field = |name: &str, index: usize| collector.array(name, index).unwrap().to_vec::<f32>();
        [0, 2, 4]
            .map(|at| relative_l2(&field("rebuilt", 5 - at), field("source", at).into_iter().map(f64::from)))
    };
    assert!(errors(1.0).iter().all(|&error| error < 1e-5), "{:?}", errors(1.0));
    assert!(errors(0.75).iter().all(|error| (0.3..0.6).contains(error)), "{:?}", errors(0.75));
}

/// The magnitude of the analytic signal, by the discrete Hilbert transform.
fn envelope(signal: &[f64]) -> Vec<f64> {
    let quadrature = |at: usize| {
        let odd = signal.iter().enumerate().filter(|(other, _)| (at + other) % 2 == 1);
        odd.map(|(other, value)| 4.0 * value / (TAU * (at as f64 - other as f64))).sum::<f64>()
    };
    (0..signal.len()).map(|at| signal[at].hypot(quadrature(at))).collect()
}

#[test]
fn the_image_has_koslovs_reflectors_at_their_depths() {
    let s = koslov(&[]);
    let (mut migration, _) = start(&s, "cpu");
    let velocity = model::synthetic("koslov", s.nx, s.nz).unwrap();
    let traces = migration.model(0, &velocity).unwrap();
    let image = migration
        .migrate(0, &model::random_border(&s, &velocity, 0), &traces, &Snapshots::default())
        .unwrap();
    for column in [110, 127, 150] {
        let curvature =
            image[column * s.nz..][..s.nz].windows(3).map(|w| f64::from(w[0] - 2.0 * w[1] + w[2]));
        let strength = envelope(&[vec![0.0], curvature.collect()].concat());
        for row in [91, model::koslov_wavy_row(column), 160] {
            let peak = (row - 8..=row + 8).max_by(|&a, &b| strength[a].total_cmp(&strength[b])).unwrap();
            assert!(peak.abs_diff(row) <= 3, "column {column}: a peak at {peak} for the reflector at {row}");
        }
    }
}
