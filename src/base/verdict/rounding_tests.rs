//! Narrow floats, and errors that lean one way.

use half::{bf16, f16};

use super::precision::Precision;
use super::*;
use crate::base::array::{Array, Scalar};
use crate::base::random::Random;

const NARROW: [Precision; 2] = [Precision::Of(Scalar::F16), Precision::Bfloat];
const F32: Precision = Precision::Of(Scalar::F32);

fn nearest(precision: Precision, value: f64) -> f64 {
    match precision {
        Precision::Of(Scalar::F16) => f16::from_f32(value as f32).into(),
        Precision::Of(Scalar::F32) => (value as f32).into(),
        Precision::Bfloat => bf16::from_f32(value as f32).into(),
        Precision::Of(_) => value,
    }
}

/// `value` on the grid of `precision`, where `round` makes a whole number of steps.
fn rounded(precision: Precision, value: f64, round: impl Fn(f64) -> f64) -> f64 {
    let step = precision.step(noise::exponent(value));
    round(value / step) * step
}

fn stored(precision: Precision, values: &[f64]) -> Array {
    let values: Vec<f64> = values.iter().map(|&value| nearest(precision, value)).collect();
    Array::from_slice(&[values.len()], &values).convert(precision.scalar()).unwrap()
}

fn in_steps_of(precision: Precision, limit: Limit) -> Limit {
    if precision == Precision::Bfloat { limit.in_bfloat_steps() } else { limit }
}

fn limit_of(precision: Precision, noise: &Noise) -> Limit {
    in_steps_of(precision, Limit::measured(precision.scalar(), noise))
}

/// The finding on `port`, when a probe moved the reference to `probed`.
fn probed(precision: Precision, reference: &[f64], probed: &[f64], port: &[f64]) -> Finding {
    let (reference, mut noise) = (stored(precision, reference), Noise::default());
    noise.include(&reference, &stored(precision, probed));
    Finding::of_arrays(&reference, &stored(precision, port), &limit_of(precision, &noise))
}

fn quiet(precision: Precision, reference: &[f64], port: &[f64]) -> Finding {
    probed(precision, reference, reference, port)
}

fn uniform(seed: u64, count: usize, low: f64, high: f64) -> Vec<f64> {
    let mut random = Random::new(seed, 0);
    (0..count).map(|_| nearest(F32, random.uniform(low, high))).collect()
}

fn each(values: &[f64], change: impl Fn(f64) -> f64) -> Vec<f64> {
    values.iter().copied().map(change).collect()
}

/// Sums of `terms` numbers each: forward in f32, exact, and backward in f32.
fn sums(seed: u64, count: usize, terms: usize) -> [Vec<f64>; 3] {
    let numbers = uniform(seed, count * terms, -1.0, 1.0);
    let rows = |sum: fn(&[f64]) -> f64| numbers.chunks(terms).map(sum).collect();
    [
        rows(|row| row.iter().map(|&term| term as f32).sum::<f32>().into()),
        rows(|row| row.iter().sum()),
        rows(|row| row.iter().rev().map(|&term| term as f32).sum::<f32>().into()),
    ]
}

#[test]
fn a_reordered_sum_that_is_stored_narrow_passes() {
    for (count, terms) in [(4096, 64), (256, 2048), (8, 512)] {
        for seed in 0..8 {
            let [forward, exact, backward] = sums(seed, count, terms);
            for precision in NARROW {
                for activation in [|sum| sum, |sum: f64| sum.max(0.0)] {
                    let [forward, exact, backward] =
                        [&forward, &exact, &backward].map(|sums| each(sums, activation));
                    let finding = probed(precision, &forward, &exact, &backward);
                    assert!(finding.verdict.passes(), "{precision:?}, seed {seed}: {finding:?}");
                }
            }
        }
    }
}

#[test]
fn a_sum_near_zero_may_be_many_narrow_steps_off_although_no_probe_saw_one() {
    for precision in NARROW {
        let mut reference = uniform(1, 1000, -8.0, 8.0);
        reference[500] = 3e-6;
        let mut port = reference.clone();
        port[500] = 1e-6;
        assert_eq!(quiet(precision, &reference, &port).verdict, Verdict::Equivalent);
        port[500] = 2e-3;
        assert_eq!(quiet(precision, &reference, &port).verdict, Verdict::Diverged);
    }
}

#[test]
fn a_column_of_small_narrow_floats_keeps_its_own_steps() {
    let mut reference = uniform(1, 1000, -8.0, 8.0);
    reference.iter_mut().step_by(10).for_each(|value| *value *= 1e-6);
    let mut port = reference.clone();
    port[500] *= 1.1;
    assert_eq!(quiet(Precision::Bfloat, &reference, &port).verdict, Verdict::Diverged);
}

#[test]
fn narrow_floats_may_be_one_step_off_in_a_few_elements_and_no_more() {
    for precision in NARROW {
        let reference = each(&uniform(2, 4000, 1.0, 1.9), |value| nearest(precision, value));
        let off = |every: usize, steps: f64| {
            let mut port = reference.clone();
            for (value, sign) in port.iter_mut().step_by(every).zip([1.0, -1.0].iter().cycle()) {
                *value += sign * steps * precision.epsilon();
            }
            port
        };
        let few = quiet(precision, &reference, &off(500, 1.0));
        assert_eq!((few.verdict, few.max_ulps), (Verdict::Equivalent, Some(1)));
        let many = quiet(precision, &reference, &off(50, 1.0));
        assert_eq!((many.verdict, many.share_off, many.lean), (Verdict::Inconclusive, Some(0.02), None));
        // A step in the noise is not multiplied as other noise is.
        assert_eq!(probed(precision, &reference, &off(500, 1.0), &off(4000, 3.0)).verdict, Verdict::Diverged);
    }
}

#[test]
fn a_users_ulps_are_steps_of_bf16() {
    let limit =
        Limit::user(Tolerance { ulps: Some(2), ..Tolerance::default() }, Scalar::F32).in_bfloat_steps();
    let verdict = |steps: f64| {
        let [reference, port] =
            [1.0, 1.0 + steps / 128.0].map(|value| stored(Precision::Bfloat, &[value; 100]));
        Finding::of_arrays(&reference, &port, &limit).verdict
    };
    assert_eq!([verdict(2.0), verdict(3.0)], [Verdict::Equivalent, Verdict::Diverged]);
}

#[test]
fn directed_rounding_never_passes() {
    let values = each(&uniform(3, 1024, -1.0, 1.0), |value| value * 1.7);
    for (round, sign) in [(f64::trunc as fn(f64) -> f64, -1.0), (f64::floor, -1.0), (f64::ceil, 1.0)] {
        for precision in [NARROW[0], NARROW[1], F32] {
            let finding = quiet(precision, &values, &each(&values, |value| rounded(precision, value, round)));
            let verdict = if precision.is_narrow() { Verdict::Diverged } else { Verdict::Inconclusive };
            assert_eq!(finding.verdict, verdict, "{precision:?}");
            assert!((finding.lean.unwrap() - sign * 0.5).abs() < 0.06, "{finding:?}");
        }
    }
}

#[test]
fn truncation_is_seen_through_the_noise_of_a_sum() {
    let [forward, exact, backward] = sums(4, 512, 1024);
    for precision in NARROW {
        let port = each(&backward, |sum| rounded(precision, sum, f64::trunc));
        assert_eq!(probed(precision, &forward, &exact, &port).verdict, Verdict::Diverged);
    }
}

#[test]
fn rounding_ties_up_passes_where_they_are_rare_and_is_never_blamed() {
    let values = uniform(5, 20_000, -4.0, 4.0);
    for precision in NARROW {
        let verdict = |values: &[f64]| {
            quiet(precision, values, &each(values, |value| rounded(precision, value, f64::round))).verdict
        };
        assert!(verdict(&values).passes());
        let narrow = each(&uniform(6, 2000, 1.0, 2.0), |value| nearest(precision, value));
        let pairs: Vec<f64> = narrow.chunks(2).map(|pair| pair[0] + pair[1]).collect();
        assert_eq!(verdict(&pairs), Verdict::Inconclusive);
    }
}

#[test]
fn arithmetic_in_the_narrow_type_does_not_pass() {
    let values = uniform(7, 256, 0.0, 1.0);
    for precision in NARROW {
        let port = each(&values, |value| nearest(precision, nearest(precision, value) * 1.75) + 3.0);
        let finding = quiet(precision, &each(&values, |value| value * 1.75 + 3.0), &port);
        assert!(!finding.verdict.passes() && finding.share_off.is_some(), "{finding:?}");
    }
}

#[test]
fn a_reciprocal_for_a_division_passes() {
    for (count, low, high) in [(1000, 0.0, 1.0), (1000, -5.0, 5.0), (50_000, 1.0, 2.0)] {
        let values = uniform(8, count, low, high);
        for divisor in [3.0f32, 5.0, 6.0, 7.0, 9.0, 10.0, 11.0, 12.0, 15.0, 49.0, 100.0, 255.0] {
            let by_division = each(&values, |value| (value as f32 / divisor).into());
            let by_reciprocal = each(&values, |value| (value as f32 * divisor.recip()).into());
            let finding = quiet(F32, &by_division, &by_reciprocal);
            assert!(finding.verdict.passes(), "{count} by {divisor}: {finding:?}");
        }
    }
}

#[test]
fn a_few_ulps_too_small_in_every_element_does_not_pass() {
    let values = each(&uniform(9, 500, -3.0, 3.0), |value| value * 1.7);
    for precision in [F32, Precision::Of(Scalar::F64)] {
        let shrunk = |steps: f64| {
            each(&values, |value| {
                rounded(precision, nearest(precision, value), |at| at - steps * at.signum())
            })
        };
        let mut random = Random::new(9, 1);
        let noisy: Vec<f64> = values
            .iter()
            .map(|value| value * (1.0 + random.normal(0.0, 0.5) * precision.epsilon()))
            .collect();
        for steps in [2.0, 3.0, 5.0, 8.0] {
            assert!(
                !probed(precision, &values, &noisy, &shrunk(steps)).verdict.passes(),
                "{precision:?}, {steps}"
            );
        }
        let finding = quiet(precision, &values, &shrunk(2.0));
        assert_eq!((finding.verdict, finding.lean), (Verdict::Inconclusive, Some(-2.0)));
        // The reference's own rounding may lean, as that of a shared factor does.
        assert_eq!(probed(precision, &values, &shrunk(1.0), &shrunk(3.0)).verdict, Verdict::Equivalent);

        let own = Limit::user(Tolerance { ulps: Some(2), ..Tolerance::default() }, precision.scalar());
        let finding = Finding::of_arrays(&stored(precision, &values), &stored(precision, &shrunk(2.0)), &own);
        assert_eq!((finding.verdict, finding.lean), (Verdict::Equivalent, None));
    }
}

#[test]
fn a_fingerprint_shows_truncation_and_a_factor() {
    let verdict = |precision, reference: &[f64], port: &[f64]| {
        let print = Fingerprint::of(&stored(precision, reference), super::Slicing::Whole);
        Finding::of_fingerprint(&print, &stored(precision, port), &limit_of(precision, &Noise::default()))
            .verdict
    };
    let [forward, _, backward] = sums(10, 4096, 16);
    for precision in NARROW {
        assert!(verdict(precision, &forward, &backward).passes());
        let truncated = each(&forward, |sum| rounded(precision, sum, f64::trunc));
        assert_eq!(verdict(precision, &forward, &truncated), Verdict::Inconclusive);
    }
    assert_eq!(verdict(F32, &forward, &backward), Verdict::Equivalent);
    assert_eq!(verdict(F32, &forward, &each(&forward, |sum| sum * 0.999_999_8)), Verdict::Inconclusive);
}

#[test]
fn noise_that_was_stored_without_counts_still_excuses_its_like() {
    let (precision, reference) = (NARROW[0], uniform(11, 4000, 1.0, 2.0));
    let moved = |seed| -> Vec<f64> {
        reference.iter().zip(uniform(seed, 4000, -1e-4, 1e-4)).map(|(value, nudge)| value + nudge).collect()
    };
    let (expected, mut noise) = (stored(precision, &reference), Noise::default());
    noise.include(&expected, &stored(precision, &moved(12)));
    let limit = limit_of(precision, &Noise { differing: 0, leaning: 0, ..noise });
    assert_eq!(
        Finding::of_arrays(&expected, &stored(precision, &moved(13)), &limit).verdict,
        Verdict::Equivalent
    );
}
