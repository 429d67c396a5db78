//! The reference's texts, and how far their numbers move from run to run and from build to build.
//!
//! One number is too small a sample of noise: it often does not move at all. So numbers are pooled into series, which are
//! the numbers at one place of all lines with the same words. As in an array, a number may move as far as any in its
//! series that is no larger.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::lines::{Line, Printed, Text};
use crate::base::text::words::counted;
use crate::device::backend::Math;

/// A line with more numbers is a row of an array, and all of them are one series.
const MOST_COLUMNS: usize = 16;
/// Two runs of one build that are further apart than this share of a series' peak differ by more than rounding.
const MORE_THAN_ROUNDING: f64 = 1e-3;
/// A series whose last digit is a larger share of its peak cannot show a fault.
const USELESS_STEP: f64 = 1e-2;
/// Digits that fit an f32 by a chance of one in 2^this come from one.
const BITS_OF_PROOF: f64 = 20.0;

pub(super) type SeriesKey = (u64, usize);

pub(super) fn series_key(line: &Line, column: usize) -> SeriesKey {
    (line.kind, if line.numbers.len() > MOST_COLUMNS { 0 } else { column })
}

/// How much an output gives a wrong port to get wrong. Each but the first says why it is little.
pub(in crate::prove::application) enum Signal {
    Enough,
    /// It does beside another output, as a text of words does.
    Weak(String),
    Sparse(String),
    Absent(String),
    NonFinite(String),
}

pub(in crate::prove::application) struct Standard {
    /// For each mode, the text that a port is held to, and then those of further runs.
    runs: BTreeMap<Math, Vec<Text>>,
}

#[derive(Default)]
pub(super) struct Series {
    pub count: usize,
    pub peak: f64,
    /// The last digit of the number with that magnitude.
    pub step_at_peak: f64,
    pub sum_of_squares: f64,
    pub has_fractions: bool,
    /// How many bits of evidence there are that its numbers are f32s. It is minus infinity once one is not.
    single_bits: f64,
    /// The largest movement beyond the last digit, by the binary exponent of the number that moved.
    movements: BTreeMap<i32, f64>,
    /// The largest L2 norm of those movements in any one run.
    pub noise: f64,
    pub integer_movement: f64,
    /// Whether a number is finite in one run and not in another.
    pub moves_unlike: bool,
    /// Whether two runs of one build differ by more than rounding.
    pub varies: bool,
}

/// What the reference's runs show about the text of one mode.
#[derive(Default)]
pub(super) struct Movement<'a> {
    pub series: HashMap<SeriesKey, Series>,
    /// The places among the lines at which some run has other words. From `shifts_at` on, a run has other lines.
    reworded: BTreeSet<usize>,
    shifts_at: Option<usize>,
    /// A line from each of two runs of one build, the first with other words and the first with a number that varies.
    pub varying_words: Option<[Option<&'a Line>; 2]>,
    pub varying_numbers: Option<[Option<&'a Line>; 2]>,
    pub varying_integers: Option<[Option<&'a Line>; 2]>,
}

impl Series {
    fn add(&mut self, printed: &Printed) {
        let magnitude = printed.value.abs();
        self.count += 1;
        self.has_fractions |= !printed.is_integer;
        if !magnitude.is_finite() || magnitude == 0.0 {
            return;
        }
        self.sum_of_squares += magnitude * magnitude;
        if magnitude > self.peak {
            (self.peak, self.step_at_peak) = (magnitude, printed.step);
        }
        let step = printed.step.max(magnitude * f64::EPSILON);
        let fits = (f64::from(magnitude as f32) - magnitude).abs() <= 0.5 * step;
        let spacing = 0.5 * magnitude * f64::from(f32::EPSILON);
        // A round number, such as 0.5000000000, fits whatever its type.
        let is_round = (magnitude as f32).to_bits().trailing_zeros() >= 8;
        if !fits {
            self.single_bits = f64::NEG_INFINITY;
        } else if !is_round {
            self.single_bits += (spacing / step).log2().max(0.0);
        }
    }

    /// Of the type that its numbers were computed in. That is f64 unless their digits show otherwise.
    pub fn epsilon(&self) -> f64 {
        if self.single_bits >= BITS_OF_PROOF { f32::EPSILON.into() } else { f64::EPSILON }
    }

    pub fn movement_at(&self, magnitude: f64) -> f64 {
        self.movements.range(..=libm::ilogb(magnitude)).map(|(_, &movement)| movement).fold(0.0, f64::max)
    }
}

/// How far two numbers are apart, beyond what the rounding of their last digits could do.
pub(super) fn beyond_last_digit(a: &Printed, b: &Printed) -> f64 {
    ((a.value - b.value).abs() - a.steps(b).0 * (1.0 + 1e-6)).max(0.0)
}

/// The lines that stand for each other, with their place. Texts of other lengths part at the first other words.
pub(super) fn paired<'a, 'b>(a: &'a Text, b: &'b Text) -> Vec<(usize, Option<&'a Line>, Option<&'b Line>)> {
    let mut pairs = Vec::new();
    for place in 0..a.lines.len().max(b.lines.len()) {
        let (one, other) = (a.lines.get(place), b.lines.get(place));
        pairs.push((place, one, other));
        if a.lines.len() != b.lines.len() && one.map(|it| &it.words) != other.map(|it| &it.words) {
            break;
        }
    }
    pairs
}

impl<'a> Movement<'a> {
    pub fn are_words_steady(&self, place: usize) -> bool {
        !self.reworded.contains(&place) && self.shifts_at.is_none_or(|shift| place < shift)
    }

    /// Takes in the difference between the text and that of another run.
    fn include(&mut self, text: &Text, other: &Text) {
        let mut squares: HashMap<SeriesKey, f64> = HashMap::new();
        for (place, one, two) in paired(text, other) {
            let Some((one, two)) = one.zip(two).filter(|(one, two)| one.words == two.words) else {
                self.reworded.insert(place);
                if text.lines.len() != other.lines.len() {
                    self.shifts_at = Some(self.shifts_at.map_or(place, |known| known.min(place)));
                }
                continue;
            };
            for (column, (a, b)) in one.numbers.iter().zip(&two.numbers).enumerate() {
                let key = series_key(one, column);
                let series = self.series.entry(key).or_default();
                if !a.value.is_finite() || !b.value.is_finite() {
                    series.moves_unlike |= !a.has_value_of(b);
                } else if a.is_integer && b.is_integer {
                    series.integer_movement = series.integer_movement.max((a.value - b.value).abs());
                } else if let movement @ 1e-300.. = beyond_last_digit(a, b) {
                    let known =
                        series.movements.entry(libm::ilogb(a.value.abs().min(b.value.abs()))).or_default();
                    *known = known.max(movement);
                    *squares.entry(key).or_default() += movement * movement;
                }
            }
        }
        for (key, sum) in squares {
            let series = self.series.entry(key).or_default();
            series.noise = series.noise.max(sum.sqrt());
        }
    }

    /// Notes what differs between two runs of one build by more than rounding, as a time or a date does.
    fn include_repeat(&mut self, first: &'a Text, again: &'a Text) {
        for (_, one, two) in paired(first, again) {
            let lines = [one, two];
            let Some((one, two)) = one.zip(two).filter(|(one, two)| one.words == two.words) else {
                self.varying_words.get_or_insert(lines);
                continue;
            };
            for (column, (a, b)) in one.numbers.iter().zip(&two.numbers).enumerate() {
                let series = self.series.entry(series_key(one, column)).or_default();
                let is_rounding = (a.value - b.value).abs() <= MORE_THAN_ROUNDING * series.peak;
                if a.is_integer && b.is_integer && !series.has_fractions && one.written(a) != two.written(b) {
                    series.varies = true;
                    self.varying_integers.get_or_insert(lines);
                } else if !a.has_value_of(b) && !is_rounding {
                    series.varies = true;
                    self.varying_numbers.get_or_insert(lines);
                }
            }
        }
    }
}

fn series_of(text: &Text) -> HashMap<SeriesKey, Series> {
    let mut all: HashMap<SeriesKey, Series> = HashMap::new();
    for line in &text.lines {
        for (column, printed) in line.numbers.iter().enumerate() {
            all.entry(series_key(line, column)).or_default().add(printed);
        }
    }
    all
}

impl Standard {
    /// Each mode has at least one run.
    pub fn new(runs: BTreeMap<Math, Vec<Text>>) -> Self {
        Self { runs }
    }

    pub(super) fn expected(&self, math: Math) -> &Text {
        &self.runs[&math][0]
    }

    /// Fast mode's runs count only for fast mode.
    pub(super) fn movement(&self, math: Math) -> Movement<'_> {
        let expected = self.expected(math);
        let mut movement = Movement { series: series_of(expected), ..Movement::default() };
        for (_, runs) in self.runs.iter().filter(|&(&mode, _)| mode != Math::Fast || math == Math::Fast) {
            for run in runs {
                movement.include(expected, run);
            }
            for again in &runs[1..] {
                movement.include_repeat(&runs[0], again);
            }
        }
        movement
    }

    /// Whole numbers in a log are often only its sizes, so they make up for no fractions that are zero or NaN.
    pub fn signal(&self, math: Math) -> Signal {
        let text = self.expected(math);
        let numbers = || text.lines.iter().flat_map(|line| &line.numbers);
        let fractions = || numbers().filter(|it| !it.is_integer).map(|it| it.value);
        let with_nan = text.lines.iter().find(|line| line.numbers.iter().any(|it| it.value.is_nan()));
        let is_precise =
            |series: &Series| series.has_fractions && series.step_at_peak < USELESS_STEP * series.peak;
        if text.lines.is_empty() {
            let why = if text.ignored_lines > 0 {
                "`ignore` leaves out every line"
            } else {
                "the reference's is empty"
            };
            Signal::Absent(why.into())
        } else if let Some(line) = with_nan {
            Signal::NonFinite(format!(
                "line {} of the reference's has a NaN: {}",
                line.number,
                line.excerpt(0)
            ))
        } else if 2 * fractions().filter(|value| value.is_infinite()).count() > fractions().count() {
            Signal::NonFinite("most of the reference's numbers are infinite".into())
        } else if fractions().next().is_some() && fractions().all(|value| value == 0.0) {
            Signal::Sparse("every fraction that the reference prints is zero".into())
        } else if numbers().all(|it| it.value == 0.0) {
            Signal::Weak("the reference prints no number but zero".into())
        } else if fractions().next().is_some() && !series_of(text).values().any(is_precise) {
            Signal::Weak("the reference prints no fraction to more than two digits".into())
        } else {
            Signal::Enough
        }
    }

    /// What a comparison with this standard leaves out, a sentence each.
    pub fn gaps(&self, name: &str) -> Vec<String> {
        let (text, mut gaps) = (self.expected(Math::Default), Vec::new());
        if text.ignored_lines > 0 {
            gaps.push(format!("`ignore` leaves out {} of `{name}`", counted(text.ignored_lines, "line")));
        }
        if text.masked_lines > 0 {
            gaps.push(format!(
                "`mask` leaves out a part of {} of `{name}`",
                counted(text.masked_lines, "line")
            ));
        }
        if text.lines.iter().flat_map(|line| &line.numbers).any(|it| !it.is_integer) {
            gaps.push(format!("the numbers of `{name}` beyond the digits that it prints"));
        }
        gaps
    }
}
