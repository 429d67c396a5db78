use proptest::prelude::*;

use super::*;
use crate::base::array::{Array, Element, Scalar};
use crate::base::random::Random;

fn flat<T: Element>(values: &[T]) -> Array {
    Array::from_slice(&[values.len()], values)
}

/// The verdict on `port`, when the reference gave `strict` and `default`.
fn judged<T: Element>(strict: &[T], default: &[T], port: &[T]) -> Finding {
    let mut noise = Noise::default();
    noise.include(&flat(strict), &flat(default));
    Finding::of_arrays(&flat(default), &flat(port), &Limit::measured(T::SCALAR, &noise))
}

/// Values over twelve decades, and the same values each up to two ULP away.
fn wide_range(seed: u64) -> Vec<f32> {
    let (mut values, mut nudges) = (Random::new(0, 0), Random::new(seed, 1));
    let value = |_| {
        f32::from_bits(
            (10f64.powf(values.uniform(-12.0, 0.0)) as f32).to_bits() + nudges.integer(0, 2) as u32,
        )
    };
    (0..20_000).map(value).collect()
}

#[test]
fn another_draw_of_the_rounding_is_equivalent() {
    assert_eq!(judged(&wide_range(1), &wide_range(2), &wide_range(3)).verdict, Verdict::Equivalent);
}

#[test]
fn wrong_small_values_beside_large_ones_diverge() {
    let port: Vec<f32> = wide_range(2).into_iter().map(|v| if v < 1e-9 { v * 1.03 } else { v }).collect();
    let finding = judged(&wide_range(1), &wide_range(2), &port);
    assert!(finding.relative_l2.unwrap() < 1e-9, "no norm could see it");
    assert_eq!(finding.verdict, Verdict::Diverged);
}

#[test]
fn one_bad_element_is_placed() {
    let mut port = wide_range(3);
    port[17_001] *= 1.0001;
    assert_eq!(judged(&wide_range(1), &wide_range(2), &port).first.unwrap().index, [17_001]);
}

/// Values around zero whose noise does not shrink with them, as that of differences does not.
fn cancelling(seed: u64) -> Vec<f32> {
    let (mut values, mut nudges) = (Random::new(0, 0), Random::new(seed, 1));
    (0..2000).map(|_| (values.uniform(-1.0, 1.0) + nudges.uniform(-1e-7, 1e-7)) as f32).collect()
}

#[test]
fn a_value_that_is_small_by_chance_has_the_noise_of_its_neighbours() {
    let [mut strict, mut default, mut port] = [1, 2, 3].map(cancelling);
    (strict[700], default[700], port[700]) = (2e-6, 2e-6, 2.1e-6);
    assert_eq!(judged(&strict, &default, &port).verdict, Verdict::Equivalent);
    port[700] = 1e-5;
    assert_eq!(judged(&strict, &default, &port).first.unwrap().index, [700]);
}

#[test]
fn values_that_are_small_by_nature_do_not() {
    for (every, scale) in [(16, 1e-6), (100, 1e-6), (2000, 1e-12)] {
        let mut runs = [1, 2, 3].map(cancelling);
        for run in &mut runs {
            (5..2000).step_by(every).for_each(|at| run[at] = scale * (1.0 + at as f32 / 2000.0));
        }
        let [strict, default, mut port] = runs;
        assert_eq!(judged(&strict, &default, &port).verdict, Verdict::Equivalent);
        port[5] *= 1.03;
        assert_eq!(judged(&strict, &default, &port).verdict, Verdict::Diverged, "one in {every}");
    }
}

#[test]
fn nans_are_one_class_and_must_keep_their_places() {
    let (quiet, other) = ([1.0, f32::NAN], [1.0, f32::from_bits(0xffc0_1234)]);
    assert_eq!(judged(&quiet, &quiet, &other).verdict, Verdict::Identical);
    assert_eq!(crate::base::digest::of_values(&flat(&quiet)), crate::base::digest::of_values(&flat(&other)));
    for port in [[1.0, 2.0], [f32::NAN, f32::NAN], [1.0, f32::INFINITY]] {
        assert_eq!(judged(&quiet, &quiet, &port).verdict, Verdict::Diverged, "{port:?}");
    }
}

#[test]
fn a_zero_of_the_other_sign_is_equivalent_but_not_identical() {
    assert_eq!(judged(&[1.0f32, 0.0], &[1.0, 0.0], &[1.0, -0.0]).verdict, Verdict::Equivalent);
    assert_eq!(
        Finding::of_arrays(&flat(&[0.0f32]), &flat(&[-0.0f32]), &Limit::bits()).verdict,
        Verdict::Diverged
    );
}

#[test]
fn integers_are_exact_beyond_the_precision_of_f64() {
    let large = [1u64 << 60];
    assert_eq!(judged(&large, &large, &[large[0] + 1]).verdict, Verdict::Diverged);
    let limit = Limit::user(Tolerance { absolute: Some(1.0), ..Tolerance::default() }, Scalar::U64);
    let within = |error: u64| Finding::of_arrays(&flat(&large), &flat(&[large[0] + error]), &limit).verdict;
    assert_eq!(
        [within(1), within(2), within(300)],
        [Verdict::Equivalent, Verdict::Diverged, Verdict::Diverged]
    );
}

#[test]
fn a_reference_that_is_all_noise_passes_nothing() {
    assert_eq!(judged(&[1.0f32, 2.0], &[1.1, 1.9], &[1.05, 2.0]).verdict, Verdict::Inconclusive);
    assert_eq!(judged(&[1, 2], &[2, 1], &[1, 2]).verdict, Verdict::Inconclusive);
}

#[test]
fn a_rare_jump_in_the_reference_excuses_no_fault() {
    let default: Vec<f32> = (0..100_000).map(|i| (i % 1000) as f32).collect();
    let (mut strict, mut port) = (default.clone(), default.clone());
    strict[500] += 1.0;
    port[525] += 3.0;
    assert_eq!(judged(&strict, &default, &port).verdict, Verdict::Inconclusive);
}

#[test]
fn flushed_denormals_pass_only_on_a_device_that_flushes() {
    let verdict = |flushes| {
        let limit = if flushes { Limit::measured_with_flushing } else { Limit::measured }(
            Scalar::F32,
            &Noise::default(),
        );
        Finding::of_arrays(&flat(&[1.0f32, 1e-39]), &flat(&[1.0f32, 0.0]), &limit).verdict
    };
    assert_eq!([verdict(true), verdict(false)], [Verdict::Equivalent, Verdict::Diverged]);
}

#[test]
fn a_fingerprint_sizes_and_places_a_difference() {
    let mut random = Random::new(4, 0);
    let expected: Vec<f32> = (0..60 * 700).map(|_| random.uniform(-1.0, 1.0) as f32).collect();
    let mut port = expected.clone();
    (10..=12).for_each(|row| (650..=659).for_each(|column| port[row * 700 + column] += 0.01));
    let (expected, port) = (Array::from_slice(&[60, 700], &expected), Array::from_slice(&[60, 700], &port));
    let limit = Limit::measured(Scalar::F32, &Noise::default());
    let finding = Finding::of_fingerprint(&Fingerprint::of(&expected, super::Slicing::Banded), &port, &limit);
    assert_eq!((finding.verdict, finding.region), (Verdict::Diverged, Some(vec![[10, 12], [650, 659]])));
    let exact = Finding::of_arrays(&expected, &port, &limit).relative_l2.unwrap();
    approx::assert_relative_eq!(finding.relative_l2.unwrap(), exact, epsilon = 0.0, max_relative = 0.4);
}

/// Goldens hold fingerprints, so the way they are made must never change.
#[test]
fn fingerprints_keep_their_stored_form() {
    let print =
        Fingerprint::of(&Array::from_slice(&[2, 2], &[1.5f32, -2.0, f32::NAN, 4.0]), super::Slicing::Banded);
    insta::assert_snapshot!(serde_json::to_string_pretty(&print).unwrap());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_error_of_a_half_fails_at_any_scale(exponent in -1060..1020i32, length in 1..9000usize) {
        let expected: Vec<f64> = (0..length).map(|i| libm::ldexp(1.0 + (i % 7) as f64, exponent)).collect();
        let port: Vec<f64> = expected.iter().map(|value| value / 2.0).collect();
        let finding = Finding::of_arrays(&flat(&expected), &flat(&port), &Limit::default_for(Scalar::F64));
        prop_assert_eq!(finding.verdict, Verdict::Diverged);
        prop_assert!((finding.relative_l2.unwrap() - 0.5).abs() < 1e-9);
    }
}

#[test]
fn noise_in_one_part_of_an_array_excuses_no_fault_in_another() {
    // The first elements are small because large values cancel there.
    let default: Vec<f32> = (0..1000).map(|i| if i < 20 { 1e5 * (i % 2) as f32 } else { 1.0 }).collect();
    let (mut strict, mut port) = (default.clone(), default.clone());
    (strict[0], port[2]) = (0.01, 0.02);
    assert_eq!(judged(&strict, &default, &port).verdict, Verdict::Equivalent);
    port[500] = 1.01;
    assert_eq!(judged(&strict, &default, &port).first.unwrap().index, [500]);
}
