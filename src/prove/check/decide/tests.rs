use super::super::evidence::{ChangedConstant, SecondRun};
use super::*;
use crate::base::array::{Array, Number};
use crate::base::verdict::{Finding, Limit, Noise};
use crate::device::run::{Observation, SampledLaunch};
use Verdict::{Diverged, Equivalent, Failed, Identical, Inconclusive};

fn compared(expected: &Array, actual: &Array, noise: &Noise) -> ArrayEvidence {
    let scalar = expected.layout.scalar;
    ArrayEvidence {
        observation: Observation::of("y"),
        scalar,
        elements: expected.layout.elements(),
        role: Role::Observed,
        finding: Finding::of_arrays(expected, actual, &Limit::measured(scalar, noise)),
        rounding: RoundingEvidence::NotTested,
        order: OrderEvidence::Irrelevant,
        changed_constant: None,
    }
}

/// One value that is off by `error`, where the reference has no noise.
fn off_by(error: f32) -> ArrayEvidence {
    compared(&Array::from_slice(&[1], &[1f32]), &Array::from_slice(&[1], &[1.0 + error]), &Noise::default())
}

/// 1,000 integers of which `in_port` differ, while `in_reference` move between the reference's modes.
fn integers(in_port: usize, in_reference: u64) -> ArrayEvidence {
    let values =
        |count: usize| Array::from_slice(&[1000], &Vec::from_iter((0..1000).map(|at| i32::from(at < count))));
    compared(&values(0), &values(in_port), &Noise { unlike: in_reference, ..Noise::default() })
}

fn run(arrays: Vec<ArrayEvidence>) -> Evidence {
    Evidence {
        math: Math::Strict,
        is_identical_in_strict: false,
        arrays,
        silence: None,
        steering: None,
        old_contents: Vec::new(),
        second_run: None,
    }
}

fn verdict(array: ArrayEvidence) -> Verdict {
    decide(&run(vec![array])).verdict
}

#[test]
fn in_a_replay_each_kernel_answers_for_its_own_launches() {
    let launch =
        |(number, kernel): (u64, &str)| SampledLaunch { number, kernel: kernel.into(), buffers: Vec::new() };
    let launches = [(1, "step"), (4, "sum"), (7, "step"), (9, "scan"), (12, "lost")].map(launch).into();
    let replay = Replay { folder: Default::default(), launches };
    let mut arrays = vec![off_by(0.0), off_by(INSIDE), off_by(FAR_BEYOND), off_by(FAR_BEYOND)];
    arrays.iter_mut().zip(1..).for_each(|(array, launches)| array.observation.launches = launches);
    arrays[3].role = Role::BesideUnchecked;
    let decided = decide_kernels(&run(arrays), &replay);
    let expected = [("step", Diverged), ("sum", Equivalent), ("scan", Inconclusive), ("lost", Inconclusive)];
    assert_eq!(decided, expected.map(|(kernel, verdict)| (kernel.to_owned(), verdict)));
}

const INSIDE: f32 = 2e-7;
const JUST_BEYOND: f32 = 1e-5;
const FAR_BEYOND: f32 = 0.1;

#[test]
fn nothing_compared_is_no_pass() {
    assert_eq!(decide(&run(Vec::new())).verdict, Inconclusive);
    let silent = Evidence { silence: Some(Silence::NothingChanged), ..run(vec![off_by(0.0)]) };
    assert_eq!(decide(&silent).verdict, Inconclusive);
    assert_eq!(decide(&Evidence { arrays: vec![off_by(FAR_BEYOND)], ..silent }).verdict, Diverged);
}

#[test]
fn a_run_at_another_precision_settles_a_difference() {
    let missing = || RoundingEvidence::Missing(Lack::PortNotWidened("a union".into()));
    for (error, rounding, expected) in [
        (INSIDE, RoundingEvidence::NotTested, Equivalent),
        (INSIDE, RoundingEvidence::Confirmed, Equivalent),
        (INSIDE, RoundingEvidence::Refuted(1e-6), Diverged),
        (INSIDE, RoundingEvidence::Unexplained(1e-6), Inconclusive),
        (INSIDE, missing(), Inconclusive),
        (JUST_BEYOND, RoundingEvidence::NotTested, Diverged),
        (JUST_BEYOND, RoundingEvidence::Confirmed, Inconclusive),
        (JUST_BEYOND, RoundingEvidence::Refuted(1e-5), Diverged),
        (JUST_BEYOND, missing(), Inconclusive),
        (FAR_BEYOND, missing(), Diverged),
    ] {
        let array = ArrayEvidence { rounding: rounding.clone(), ..off_by(error) };
        assert_eq!(verdict(array), expected, "{error} {rounding:?}");
    }
}

#[test]
fn a_constant_is_blamed_if_correcting_it_halves_the_error() {
    let with = |corrected_error, chance_error| {
        let (in_port, in_reference) = ("3.1415f".into(), "3.14159f".into());
        let changed_constant = Some(ChangedConstant { in_port, in_reference, corrected_error, chance_error });
        verdict(ArrayEvidence { changed_constant, ..off_by(INSIDE) })
    };
    assert_eq!([with(0.0, 0.0), with(2e-7, 0.0), with(0.0, 1e-6)], [Diverged, Equivalent, Equivalent]);
}

#[test]
fn a_result_that_depends_on_order_gets_one_verdict_whatever_the_draw() {
    for in_port in [0, 1, 500] {
        let order = OrderEvidence::Matters { order: Order::Varies, has_the_same_rows: None };
        assert_eq!(verdict(ArrayEvidence { order, ..integers(in_port, 1) }), Inconclusive);
    }
    let order = Order::Permuted { apart_from: Vec::new() };
    let order = OrderEvidence::Matters { order, has_the_same_rows: Some(false) };
    assert_eq!(verdict(ArrayEvidence { order, ..integers(1, 900) }), Diverged);
}

#[test]
fn integers_may_move_like_the_references_only_after_an_identical_strict_run() {
    let in_default = |array, is_identical_in_strict| {
        decide(&Evidence { math: Math::Default, is_identical_in_strict, ..run(vec![array]) }).verdict
    };
    assert_eq!(in_default(integers(4, 3), true), Equivalent);
    assert_eq!(in_default(integers(4, 3), false), Inconclusive);
    assert_eq!(in_default(integers(4, 0), true), Inconclusive);
    assert_eq!(in_default(integers(4, 0), false), Diverged);
    assert_eq!(in_default(integers(400, 3), true), Diverged);
}

#[test]
fn an_unobserved_buffer_counts_by_its_purpose_and_never_for_its_noise() {
    let with = |array: ArrayEvidence, role| run(vec![off_by(0.0), ArrayEvidence { role, ..array }]);
    let steering = Steering { measure: Measure::Launches, of_port: 66, of_reference: [60; 2], round: 6 };
    for (role, expected, after_one_more_round) in [
        (Role::Unobserved(Purpose::Output), Diverged, Inconclusive),
        (Role::Unobserved(Purpose::FirstRead), Diverged, Diverged),
        (Role::Unobserved(Purpose::State), Diverged, Identical),
        (Role::Unobserved(Purpose::Scratch), Inconclusive, Identical),
        (Role::InOwnScript(Purpose::Output), Diverged, Inconclusive),
        (Role::InOwnScript(Purpose::State), Inconclusive, Identical),
        (Role::UnusedByOwnScript(Purpose::Output), Inconclusive, Inconclusive),
    ] {
        let differs = with(off_by(FAR_BEYOND), role);
        assert_eq!(decide(&differs).verdict, expected, "{role:?}");
        assert_eq!(
            decide(&Evidence { steering: Some(steering), ..differs }).verdict,
            after_one_more_round,
            "{role:?}"
        );
        assert_eq!(decide(&with(integers(4, 3), role)).verdict, Identical, "{role:?}");
    }
    let less_accurate = || ArrayEvidence { rounding: RoundingEvidence::Confirmed, ..off_by(JUST_BEYOND) };
    assert_eq!(decide(&with(less_accurate(), Role::Unobserved(Purpose::Output))).verdict, Inconclusive);
    assert_eq!(decide(&with(less_accurate(), Role::Unobserved(Purpose::Scratch))).verdict, Identical);
}

#[test]
fn a_solver_that_takes_far_longer_is_no_pass() {
    let with = |measure, of_port| {
        let steering = Some(Steering { measure, of_port, of_reference: [300, 306], round: 6 });
        decide(&Evidence { steering, ..run(vec![off_by(INSIDE)]) }).verdict
    };
    assert_eq!(
        [330, 600, 100].map(|count| with(Measure::Launches, count)),
        [Equivalent, Inconclusive, Inconclusive]
    );
    assert_eq!([600, 100].map(|count| with(Measure::Reads, count)), [Inconclusive, Equivalent]);
}

#[test]
fn old_contents_fail_a_port_only_where_the_reference_does_without_them() {
    let with = |dependence, reference_ignores_them| {
        let (observation, first, dirtied) = (Observation::of("y"), vec![0], vec!["y".into()]);
        let old = OldContents { observation, dependence, count: 1, first, dirtied, reference_ignores_them };
        decide(&Evidence { old_contents: vec![old], ..run(vec![off_by(0.0)]) }).verdict
    };
    assert_eq!([with(Dependence::Left, false), with(Dependence::ReadByPort, true)], [Failed; 2]);
    assert_eq!([with(Dependence::ReadByPort, false), with(Dependence::Overwritten, true)], [Inconclusive; 2]);
}

#[test]
fn a_port_may_vary_inside_the_limit_only_for_a_reason() {
    let with = |error, may_vary, has_own_limit| {
        let (observation, values) = (Observation::of("y"), [Number::Float(1.0), Number::Float(1.1)]);
        let variations = vec![Variation { observation, count: 1, first: vec![0], values, has_own_limit }];
        let second_run = Some(SecondRun { arrays: vec![off_by(error)], variations, may_vary });
        decide(&Evidence { second_run, ..run(vec![off_by(INSIDE)]) }).verdict
    };
    assert_eq!([with(INSIDE, true, false), with(INSIDE, false, true)], [Equivalent; 2]);
    assert_eq!([with(INSIDE, false, false), with(FAR_BEYOND, true, false)], [Failed, Diverged]);
}

#[test]
fn floats_may_tip_like_the_references_only_after_an_identical_strict_run() {
    let in_default = |in_reference: f64, in_port: f32, is_identical_in_strict| {
        let values = |first: f32| {
            Array::from_slice(
                &[10_000],
                &Vec::from_iter((0..10_000).map(|at| if at == 0 { first } else { 1.0 })),
            )
        };
        let noise = Noise { relative_l2: in_reference, by_exponent: [(0, 1e-7)].into(), ..Noise::default() };
        let array = compared(&values(1.0), &values(1.0 + in_port), &noise);
        decide(&Evidence { math: Math::Default, is_identical_in_strict, ..run(vec![array]) }).verdict
    };
    assert_eq!(in_default(2e-4, 0.02, true), Equivalent);
    assert_eq!(in_default(2e-4, 0.02, false), Diverged);
    assert_eq!(in_default(2e-4, 2.0, true), Diverged, "beyond the reference's own move");
    assert_eq!(in_default(1e-5, 0.001, true), Diverged, "the reference only rounds");
}
