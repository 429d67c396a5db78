use std::collections::BTreeMap;

use regex::Regex;

use super::{Rules, Signal, Standard, Text, compare};
use crate::base::verdict::{Finding, Tolerance, Verdict};
use crate::case::application::TextFilter;
use crate::device::backend::Math;
use Verdict::{Diverged, Equivalent, Identical, Inconclusive};

const RULES: Rules<'_> = Rules {
    name: "log",
    math: Math::Strict,
    is_exact: false,
    is_identical_in_strict: false,
    tolerance: None,
};

fn text(whole: &str) -> Text {
    Text::parse(whole, &TextFilter::default())
}

fn standard(strict: &[&str], default: &str) -> Standard {
    let strict = strict.iter().map(|whole| text(whole)).collect();
    Standard::new(BTreeMap::from([(Math::Strict, strict), (Math::Default, vec![text(default)])]))
}

fn finding(expected: &str, actual: &str, rules: &Rules<'_>) -> Finding {
    compare(&standard(&[expected], expected), &text(actual), rules)
}

#[test]
fn each_kind_of_difference_has_its_verdict() {
    let table = [
        ("E =   1.50 J\r\n\n", "E=1.5e+00 J", Identical),
        ("x -nan inf", "x NaN Infinity", Identical),
        ("1.0D+02-2.5D+00", "100.0 -2.5", Identical),
        ("x 0.000", "x -0.000", Equivalent),
        ("x 1.23456", "x 1.23457", Equivalent),
        ("x 3", "x 2.99999", Equivalent),
        ("x 1.234567891", "x 1.23457", Equivalent),
        ("x 1.000000\nx 0.000012", "x 1.000000\nx 0.000013", Equivalent),
        ("x 0.12", "x 0.13", Inconclusive),
        ("x 1e+30\nx 2.5", "x 1e+30\nx 2.6", Inconclusive),
        ("x 1.234567", "x 1.2", Inconclusive),
        ("x 1.23456", "x 1.23459", Inconclusive),
        ("x 1.23456789", "x 1.23456799", Inconclusive),
        ("x 1.23456", "x 1.23556", Diverged),
        ("x 1.5", "x -1.5", Diverged),
        ("x 0", "x 0.4", Diverged),
        ("x 1.5", "x nan", Diverged),
        ("x inf", "x -inf", Diverged),
        ("n 1000000", "n 1000001", Diverged),
        ("n 9007199254740993", "n 9007199254740992", Diverged),
        ("n 0.5\nn 9007199254740993", "n 0.5\nn 9007199254740992", Inconclusive),
        ("sum 1234567e8", "sum 1234568e8", Diverged),
        ("bits 0011", "bits 11", Diverged),
        ("v 1.234567.1", "v 1.234568.1", Diverged),
        ("ok 1", "OK 1", Diverged),
        ("a b", "ab", Diverged),
        ("a 1\nb 2", "a 1", Diverged),
        ("a 1", "a 1\nb 2", Diverged),
        ("a 1", "", Diverged),
    ];
    for (expected, actual, verdict) in table {
        let found = finding(expected, actual, &RULES);
        assert_eq!(found.verdict, verdict, "{expected} against {actual}: {:?}", found.reason);
    }
}

#[test]
fn a_mismatch_names_its_line_in_the_whole_text() {
    let filter = TextFilter {
        ignore: vec![Regex::new("^took").unwrap()],
        mask: vec![Regex::new("id=\\w*|").unwrap()],
    };
    let actual = Text::parse("took 3 s\n\nid=b7 energy 2.25\n", &filter);
    let expected = || vec![Text::parse("id=a1 energy 1.25", &filter)];
    let standard = Standard::new(BTreeMap::from([(Math::Strict, expected()), (Math::Default, expected())]));
    let reason = compare(&standard, &actual, &RULES).reason.unwrap();
    assert!(reason.starts_with("line 3 has 2.25, expected 1.25"), "{reason}");
}

#[test]
fn noise_makes_room_in_its_own_series_only() {
    let noisy =
        standard(&["a 1.00000000\na 1.50000000\nb 1.00000000"], "a 1.00000020\na 1.50000000\nb 1.00000000");
    let verdict = |actual| compare(&noisy, &text(actual), &RULES).verdict;
    assert_eq!(verdict("a 1.00000000\na 1.50000090\nb 1.00000000"), Equivalent);
    assert_eq!(verdict("a 1.00000000\na 1.50000000\nb 1.00000090"), Inconclusive);
}

#[test]
fn errors_must_not_all_be_near_their_limit() {
    let column = |error: &dyn Fn(usize) -> f64| {
        String::from_iter((0..64).map(|i| format!("{:.10}\n", 1.1 + error(i))))
    };
    let noisy = standard(&[&column(&|_| 0.0)], &column(&|i| if i == 0 { 1e-7 } else { 0.0 }));
    let verdict = |error| compare(&noisy, &text(&column(error)), &RULES).verdict;
    assert_eq!(verdict(&|i| if i == 9 { 2e-7 } else { 0.0 }), Equivalent);
    assert_eq!(verdict(&|_| 2e-7), Inconclusive);
}

#[test]
fn digits_that_show_an_f32_give_its_ulps() {
    let printed = |value: f32| format!("x {:.15}", f64::from(value));
    assert_eq!(finding(&printed(1.1), &printed(1.1f32.next_up()), &RULES).verdict, Equivalent);
    assert_eq!(finding("x 1.100000000000000", &printed(1.1), &RULES).verdict, Inconclusive);
    assert_eq!(finding(&printed(1.5), &printed(1.5f32.next_up()), &RULES).verdict, Inconclusive);
}

#[test]
fn a_time_is_neither_noise_nor_a_fault() {
    let timed = standard(&["sum 1.25\ntook 0.31", "sum 1.25\ntook 0.35"], "sum 1.25\ntook 0.31");
    let verdict = |actual| compare(&timed, &text(actual), &RULES).verdict;
    assert_eq!(verdict("sum 1.25\ntook 0.31"), Inconclusive);
    assert_eq!(verdict("sum 1.25\ntook 70.00"), Inconclusive);
    assert_eq!(verdict("sum 1.75\ntook 0.31"), Diverged);
}

#[test]
fn what_moves_with_the_build_is_not_held_against_a_port() {
    let solver = standard(&["57 rounds, residual 1.2e-07"], "58 rounds, residual 2.4e-07");
    let verdict = |actual| compare(&solver, &text(actual), &RULES).verdict;
    assert_eq!(verdict("57 rounds, residual 1.2e-07"), Identical);
    assert_eq!(verdict("59 rounds, residual 1.2e-07"), Inconclusive);
    assert_eq!(verdict("57 rounds, residual 3.0e-07"), Inconclusive);
    assert_eq!(verdict("57 rounds, residual 3.0e-02"), Diverged);
    assert_eq!(verdict("500 rounds, residual 1.2e-07"), Diverged);
}

#[test]
fn a_limit_of_the_users_spares_no_integer_or_word() {
    let rules =
        Rules { tolerance: Some(Tolerance { relative: Some(1e-2), ..Tolerance::default() }), ..RULES };
    let verdict = |actual| finding("n 1000 x 1.250", actual, &rules).verdict;
    assert_eq!(verdict("n 1000 x 1.255"), Equivalent);
    assert_eq!(verdict("n 1000 x 1.275"), Diverged);
    assert_eq!(verdict("n 1000 x nan"), Diverged);
    assert_eq!(verdict("n 1001 x 1.250"), Diverged);
    assert_eq!(verdict("m 1000 x 1.250"), Diverged);
    assert_eq!(finding("x 1.23456", "x 1.23457", &Rules { is_exact: true, ..RULES }).verdict, Diverged);
}

#[test]
fn sizes_do_not_make_up_for_a_result_that_says_nothing() {
    let signal = |whole| standard(&[whole], whole).signal(Math::Strict);
    assert!(matches!(signal("n = 1024, sum = 1.25"), Signal::Enough));
    assert!(matches!(signal("found 1229 primes"), Signal::Enough));
    assert!(matches!(signal("n = 1024, sum = 0.000"), Signal::Sparse(_)));
    assert!(matches!(signal("n = 1024, dt = 0.125, sum = -nan"), Signal::NonFinite(_)));
    assert!(matches!(signal("n = 1024, error = 0.01"), Signal::Weak(_)));
    assert!(matches!(signal("0 errors\nPASSED"), Signal::Weak(_)));
    assert!(matches!(signal(" \n"), Signal::Absent(_)));
}
