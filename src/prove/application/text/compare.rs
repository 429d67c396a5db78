//! Holds a port's text to the reference's.
//!
//! Words and integers must be equal. Any other number gets the room that an array's element gets for its noise, and
//! one step of its last digit, since the least nudge can tip that. But `0.12` and `0.13` may also be 0.116 and 0.134,
//! so the step passes only where it is small, and is otherwise neither a pass nor a fault.

use std::collections::HashMap;

use super::lines::{Line, Printed, Text};
use super::standard::{Movement, Series, SeriesKey, Standard, beyond_last_digit, paired, series_key};
use crate::base::array::{Array, Scalar};
use crate::base::verdict::{Finding, Limit, LimitSource, Tolerance, Verdict};
use crate::device::backend::Math;

/// The room for a number and for the norm of a series, in units of their noise and of ε. Arrays have the same.
const NUMBER_ROOM: f64 = 8.0;
const NORM_ROOM: f64 = 4.0;
/// The norm of fewer numbers says no more than they do.
const LEAST_FOR_NORM: usize = 16;
/// A last digit may tip if it is no larger a share of its number, as the sixth significant digit is.
const SMALL_STEP: f64 = 1.000_001e-5;
/// An error above this share of its series' peak is not passed, even where the reference jumps as much.
const USELESS_ERROR: f64 = 2e-3;
/// A program cannot be probed, so a share of the peak up to this may be rounding that the reference's runs do not show.
const UNPROBED_ROOM: f64 = 1024.0 * f32::EPSILON as f64;

pub(in crate::prove::application) struct Rules<'a> {
    /// The output's.
    pub name: &'a str,
    pub math: Math,
    /// Whether every number must have the reference's value.
    pub is_exact: bool,
    /// Whether this is another mode of a port that gave the reference's bits in strict mode.
    pub is_identical_in_strict: bool,
    pub tolerance: Option<Tolerance>,
}

/// Why a line does not pass.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Cause {
    Words,
    /// The reference's own runs have other words there too.
    UnsteadyWords,
    /// An integer, NaN or infinity, or any number that must be exact.
    Unequal,
    /// The reference's own runs differ as much there.
    Unsteady,
    /// An integer, by a little, and only outside strict mode or among fractions.
    Tipped,
    LastDigit,
    /// With the limit.
    MayBeRounding(f64),
    Beyond(f64),
}

impl Cause {
    fn verdict(self) -> Verdict {
        match self {
            Self::Words | Self::Unequal | Self::Beyond(_) => Verdict::Diverged,
            _ => Verdict::Inconclusive,
        }
    }
}

/// A line on both sides, and perhaps one of its numbers.
#[derive(Clone, Copy)]
struct Place<'a> {
    expected: Option<&'a Line>,
    actual: Option<&'a Line>,
    numbers: Option<(&'a Printed, &'a Printed)>,
}

struct Comparer<'a> {
    rules: &'a Rules<'a>,
    movement: Movement<'a>,
    /// The user's limit for numbers, if there is one.
    tolerance: Option<Tolerance>,
    offences: Vec<(Cause, Place<'a>)>,
    /// Every pair that is not two integers which must be equal.
    fractions: Vec<Place<'a>>,
    /// For each series, the sum of the squares of its errors beyond their last digits, and the first of them.
    errors: HashMap<SeriesKey, (f64, Place<'a>)>,
    differing: u64,
}

pub(in crate::prove::application) fn compare(
    standard: &Standard,
    actual: &Text,
    rules: &Rules<'_>,
) -> Finding {
    let limits_numbers = |tolerance: &Tolerance| Tolerance { unordered: false, ..*tolerance }.is_given();
    let mut comparer = Comparer {
        rules,
        movement: standard.movement(rules.math),
        tolerance: rules.tolerance.filter(|tolerance| !rules.is_exact && limits_numbers(tolerance)),
        offences: Vec::new(),
        fractions: Vec::new(),
        errors: HashMap::new(),
        differing: 0,
    };
    for (place, expected, actual) in paired(standard.expected(rules.math), actual) {
        comparer.line(place, expected, actual);
    }
    comparer.norms();
    comparer.finding()
}

impl<'a> Comparer<'a> {
    fn line(&mut self, place: usize, expected: Option<&'a Line>, actual: Option<&'a Line>) {
        let whole = Place { expected, actual, numbers: None };
        let Some((expected, actual)) = expected.zip(actual).filter(|(a, b)| a.words == b.words) else {
            let cause =
                if self.movement.are_words_steady(place) { Cause::Words } else { Cause::UnsteadyWords };
            self.differing += 1;
            return self.offences.push((cause, whole));
        };
        for (column, (e, a)) in expected.numbers.iter().zip(&actual.numbers).enumerate() {
            let (key, at) = (series_key(expected, column), Place { numbers: Some((e, a)), ..whole });
            let series = &self.movement.series[&key];
            let are_integers = e.is_integer && a.is_integer;
            // Integers past 2^53 may differ and still be the same f64.
            let digits = |line: &'a Line, printed| line.written(printed).trim_start_matches(['+', '-']);
            let is_same = e.has_value_of(a) && (!are_integers || digits(expected, e) == digits(actual, a));
            let is_fraction = !are_integers || series.has_fractions && (is_same || e.value != a.value);
            if is_fraction {
                self.fractions.push(at);
            }
            self.differing += u64::from(!is_same);
            if is_same || is_fraction && self.tolerance.is_some() {
                continue;
            }
            let cause = if series.varies {
                Some(Cause::Unsteady)
            } else if self.rules.is_exact {
                Some(Cause::Unequal)
            } else if !e.value.is_finite() || !a.value.is_finite() {
                Some(if series.moves_unlike { Cause::Unsteady } else { Cause::Unequal })
            } else if e.value == 0.0 && a.value == 0.0 {
                None
            } else if are_integers {
                self.integers(e, a, series)
            } else {
                self.errors.entry(key).or_insert((0.0, at)).0 += beyond_last_digit(e, a).powi(2);
                self.fraction(e, a, series)
            };
            // Once the reference's runs have other lines, nothing is known of their noise.
            let is_measured = self.movement.are_words_steady(place) || self.rules.is_exact;
            self.offences.extend(cause.map(|cause| (if is_measured { cause } else { Cause::Unsteady }, at)));
        }
    }

    fn integers(&self, expected: &Printed, actual: &Printed, series: &Series) -> Option<Cause> {
        let error = (expected.value - actual.value).abs().max(1.0);
        if error <= NORM_ROOM * series.integer_movement {
            (!self.rules.is_identical_in_strict).then_some(Cause::Unsteady)
        } else if error == 1.0
            && (self.rules.is_identical_in_strict || series.has_fractions && expected.value.abs() >= 1e5)
        {
            // `%g` prints 123456.5 as an integer.
            Some(Cause::Tipped)
        } else {
            Some(Cause::Unequal)
        }
    }

    fn fraction(&self, expected: &Printed, actual: &Printed, series: &Series) -> Option<Cause> {
        let (error, magnitude) =
            ((expected.value - actual.value).abs(), expected.value.abs().max(actual.value.abs()));
        let room = NUMBER_ROOM * (series.movement_at(magnitude) + series.epsilon() * magnitude);
        let (fine, coarse) = expected.steps(actual);
        // In a column of `%f`, the small numbers have the last digit of the large ones.
        let is_small = |step: f64| {
            step <= SMALL_STEP * magnitude || step == series.step_at_peak && step <= SMALL_STEP * series.peak
        };
        // Two roundings of one value are this far apart at most.
        let printing = 0.5 * (fine + coarse);
        let excused = [printing, fine].into_iter().find(|&step| is_small(step)).unwrap_or(0.0);
        let is_within = |limit: f64| error <= limit * (1.0 + 1e-6);
        if is_within(room + excused) {
            let is_useless = error > USELESS_ERROR * series.peak && !self.rules.is_identical_in_strict;
            is_useless.then_some(Cause::Unsteady)
        } else if is_within(room + printing) {
            Some(Cause::LastDigit)
        } else if is_within(room + printing + UNPROBED_ROOM * series.peak) {
            Some(Cause::MayBeRounding(room + excused))
        } else {
            Some(Cause::Beyond(room + excused))
        }
    }

    /// Errors that are each inside their limit must not all be near it.
    fn norms(&mut self) {
        if !self.offences.is_empty() {
            return;
        }
        for (key, &(squares, first)) in &self.errors {
            let series = &self.movement.series[key];
            let limit = NORM_ROOM * (series.noise + series.epsilon() * series.sum_of_squares.sqrt());
            if series.count >= LEAST_FOR_NORM && squares.sqrt() > limit {
                self.offences.push((Cause::MayBeRounding(limit / (series.count as f64).sqrt()), first));
            }
        }
        self.offences
            .sort_by_key(|(_, place)| (place.line(), place.numbers.map(|(_, actual)| actual.range.start)));
    }

    fn finding(&self) -> Finding {
        let (mut finding, by_user) = self.figures();
        let Movement { varying_words, varying_integers, varying_numbers, .. } = self.movement;
        let varying = varying_words.or(varying_integers).or(if self.tolerance.is_some() {
            None
        } else {
            varying_numbers
        });
        let diverged = self.offences.iter().find(|(cause, _)| cause.verdict() == Verdict::Diverged);
        let (verdict, reason) = match (diverged, by_user, varying, self.offences.first()) {
            (Some(&(cause, place)), ..) => (Verdict::Diverged, Some(self.explain(cause, place))),
            (None, Some(reason), ..) => (Verdict::Diverged, Some(reason)),
            // A match would be luck, so the verdict is always the same.
            (None, None, Some(lines), _) => (Verdict::Inconclusive, Some(explain_variation(lines))),
            (None, None, None, Some(&(cause, place))) => {
                (Verdict::Inconclusive, Some(self.explain(cause, place)))
            }
            _ if self.differing > 0 => (Verdict::Equivalent, None),
            _ => (Verdict::Identical, None),
        };
        finding.limit_source = match self.rules.tolerance {
            Some(tolerance) if tolerance.unordered || self.tolerance.is_some() && self.differing > 0 => {
                Some(LimitSource::User)
            }
            _ if self.rules.is_exact => Some(LimitSource::Bits),
            _ => Some(LimitSource::Measured),
        };
        Finding { verdict, reason, differing: Some(self.differing), ..finding }
    }

    /// The figures of all fractions as one array, with line numbers for indices; and why the user's limit fails them.
    fn figures(&self) -> (Finding, Option<String>) {
        let (expected, actual): (Vec<f64>, Vec<f64>) =
            self.fractions.iter().filter_map(|place| place.numbers).map(|(e, a)| (e.value, a.value)).unzip();
        let limit = self.tolerance.map_or_else(Limit::bits, |tolerance| Limit::user(tolerance, Scalar::F64));
        let [expected, actual] = [expected, actual].map(|values| Array::from_slice(&[values.len()], &values));
        let mut finding = Finding::of_arrays(&expected, &actual, &limit);
        let mut reason = None;
        if let (Some(tolerance), false) = (self.tolerance, finding.verdict.passes()) {
            let place =
                finding.first.as_ref().or(finding.largest.as_ref()).map(|it| self.fractions[it.index[0]]);
            let found = place.map_or(String::new(), |place| format!("{}, and ", place.difference()));
            reason = Some(format!(
                "{found}the limit is {tolerance}{}",
                place.map(Place::both).unwrap_or_default()
            ));
        }
        for mismatch in finding.first.iter_mut().chain(&mut finding.largest) {
            mismatch.index = vec![self.fractions[mismatch.index[0]].line()];
        }
        if reason.is_none() {
            finding.first = None;
        }
        (finding, reason)
    }

    fn explain(&self, cause: Cause, place: Place<'_>) -> String {
        let leave_out = "if that is no result, leave it out with `ignore` or `mask`";
        let accept = || format!("to accept that, add under [tolerances]:\n    {}", self.tolerance_line());
        let (remark, advice) = match cause {
            Cause::Words => (String::new(), leave_out.into()),
            Cause::Unequal => (String::new(), String::new()),
            Cause::Beyond(limit) => (format!("; the limit there is {limit:.1e}"), String::new()),
            Cause::UnsteadyWords | Cause::Unsteady => (
                "; but the reference's own runs differ there too".into(),
                format!("a fault could hide in that; {leave_out}"),
            ),
            Cause::Tipped => ("; rounding may have tipped that".into(), leave_out.into()),
            Cause::LastDigit => (
                "; so few digits cannot tell rounding from a fault".into(),
                format!("print more digits, or {}", accept()),
            ),
            Cause::MayBeRounding(limit) => (
                format!("; the limit there is {limit:.1e}"),
                format!(
                    "that may be rounding which the reference's runs do not show, or a small fault\n{}",
                    accept()
                ),
            ),
        };
        let others = match self.offences.len() {
            1 => String::new(),
            count => format!("\nin all, {count} lines or numbers do not pass"),
        };
        format!("{}{remark}{}{others}\n{advice}", place.difference(), place.both()).trim_end().to_owned()
    }

    /// A limit that passes every number, with room for another mode or machine.
    fn tolerance_line(&self) -> String {
        let (mut relative, mut absolute) = (0f64, 0f64);
        for (expected, actual) in self.fractions.iter().filter_map(|place| place.numbers) {
            let error = (expected.value - actual.value).abs();
            // A number near zero may be far off for its size.
            if error <= 1e-3 * expected.value.abs() {
                relative = relative.max(error / expected.value.abs());
            } else if error.is_finite() {
                absolute = absolute.max(error);
            }
        }
        let limits =
            [("relative", relative), ("absolute", absolute)].into_iter().filter(|&(_, error)| error > 0.0);
        let limits: Vec<String> = limits.map(|(key, error)| format!("{key} = {:.0e}", 3.0 * error)).collect();
        format!("{} = {{ {} }}", self.rules.name, limits.join(", "))
    }
}

impl Place<'_> {
    /// The port's, if it has the line.
    fn line(self) -> usize {
        self.actual.or(self.expected).map_or(0, |line| line.number)
    }

    fn difference(self) -> String {
        let line = self.line();
        match (self.expected, self.actual, self.numbers) {
            (Some(expected), Some(actual), Some((e, a))) => {
                format!("line {line} has {}, expected {}", actual.written(a), expected.written(e))
            }
            (Some(_), Some(_), None) => format!("line {line} has other words"),
            (Some(_), None, _) => format!("it ends before line {line} of the reference's"),
            (None, ..) => format!("it goes on at line {line}, where the reference's has ended"),
        }
    }

    /// Both lines, each on a line of its own.
    fn both(self) -> String {
        let [expected, actual] = [self.expected, self.actual].map(|line| line.map_or("", |line| &line.text));
        let common = expected.bytes().zip(actual.bytes()).take_while(|(a, b)| a == b).count();
        let (at_expected, at_actual) =
            self.numbers.map_or((common, common), |(e, a)| (e.range.start, a.range.start));
        let shown = |label: &str, line: Option<&Line>, at: usize| {
            line.map(|line| format!("\n    {label} {}", line.excerpt(at))).unwrap_or_default()
        };
        [shown("reference:", self.expected, at_expected), shown("port:     ", self.actual, at_actual)]
            .concat()
    }
}

/// Says which line differs between runs of the reference, if one does by more than rounding.
pub(in crate::prove::application) fn variation(standard: &Standard) -> Option<String> {
    let Movement { varying_words, varying_integers, varying_numbers, .. } = standard.movement(Math::Default);
    varying_words.or(varying_integers).or(varying_numbers).map(explain_variation)
}

fn explain_variation(lines: [Option<&Line>; 2]) -> String {
    let number = lines.iter().flatten().next().map_or(0, |line| line.number);
    let [first, second] = lines.map(|line| line.map_or("(no such line)".into(), |line| line.excerpt(0)));
    format!(
        "line {number} differs between runs of the reference itself\n    {first}\n    {second}\n\
         if it is a time or the like, leave it out with `ignore` or `mask`"
    )
}
