//! Splits a text into lines of words and numbers.
//!
//! `step  7: E=-1.250e+02 J` has the words `step # : E = # J`, the integer 7, and -125 with a last digit of 0.1.
//! The amount of white space does not count. Whatever only looks like a number is a word, and so must be equal:
//! `x2`, `0x1f`, `007`, `1.2.3`, and `12e45`, which may be a checksum.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use crate::case::application::TextFilter;

/// Stands for a number among a line's words. It is white space, so no word holds it.
const NUMBER: char = '\n';
/// Stands for a part of a line that is masked.
const MASKED: &str = " … ";
/// How many characters of a line a message shows.
const SHOWN: usize = 90;

pub(in crate::prove::application) struct Text {
    /// Those that are neither blank nor ignored.
    pub lines: Vec<Line>,
    pub ignored_lines: usize,
    pub masked_lines: usize,
}

pub(in crate::prove::application) struct Line {
    /// In the whole text, from 1.
    pub number: usize,
    pub text: String,
    pub words: String,
    /// A hash of `words`.
    pub kind: u64,
    pub numbers: Vec<Printed>,
}

/// A number as it was printed.
#[derive(Clone, Debug)]
pub(in crate::prove::application) struct Printed {
    pub value: f64,
    /// The value of its last digit.
    pub step: f64,
    /// Whether it has only digits, and perhaps a sign.
    pub is_integer: bool,
    /// Its place in the line.
    pub range: Range<usize>,
}

impl Text {
    pub fn parse(whole: &str, filter: &TextFilter) -> Self {
        let mut text = Self { lines: Vec::new(), ignored_lines: 0, masked_lines: 0 };
        for (line, number) in whole.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
            if filter.ignore.iter().any(|pattern| pattern.is_match(line)) {
                text.ignored_lines += 1;
                continue;
            }
            let mut kept = line.to_owned();
            for pattern in &filter.mask {
                // A pattern that can match nothing would otherwise cut every number into digits.
                let mask = |found: &regex::Captures<'_>| if found[0].is_empty() { "" } else { MASKED };
                kept = pattern.replace_all(&kept, mask).into_owned();
            }
            text.masked_lines += usize::from(kept != line);
            text.lines.push(Line::new(number, kept));
        }
        text
    }

    /// Puts the lines in an order that does not depend on the one that they came in.
    pub fn sort(&mut self) {
        self.lines.sort_by(|a, b| {
            let by_value = a.numbers.iter().zip(&b.numbers).map(|(a, b)| a.value.total_cmp(&b.value));
            by_value.fold(a.words.cmp(&b.words), std::cmp::Ordering::then)
        });
    }
}

fn is_of_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl Line {
    fn new(number: usize, text: String) -> Self {
        let (mut words, mut numbers) = (String::new(), Vec::<Printed>::new());
        let mut at = 0;
        while let Some(first) = text[at..].chars().next() {
            let rest = &text[at..];
            // Fortran leaves no room between numbers, as in `1.5-2.5`.
            let follows_word =
                text[..at].ends_with(is_of_word) && numbers.last().is_none_or(|it| it.range.end < at);
            let follows_dot = first == '.' && text[..at].ends_with('.');
            if first.is_whitespace() {
                at += first.len_utf8();
                continue;
            } else if !follows_word
                && !follows_dot
                && let Some(printed) = Printed::at(&text, at)
            {
                at = printed.range.end;
                numbers.push(printed);
                words.push(NUMBER);
            } else {
                let length = if is_of_word(first) { word_length(rest) } else { first.len_utf8() };
                words += &rest[..length];
                at += length;
            }
            words.push(' ');
        }
        let mut hasher = DefaultHasher::new();
        words.hash(&mut hasher);
        Self { number, text, words, kind: hasher.finish(), numbers }
    }

    pub fn written(&self, printed: &Printed) -> &str {
        &self.text[printed.range.clone()]
    }

    /// For a message: the part of the line around a byte.
    pub fn excerpt(&self, around: usize) -> String {
        let before = self.text[..self.text.floor_char_boundary(around)].chars().count();
        let start = if before < SHOWN * 2 / 3 { 0 } else { before - SHOWN / 2 };
        let shown: String = self.text.chars().skip(start).take(SHOWN).collect();
        let cut = |is_cut: bool| if is_cut { "..." } else { "" };
        let (head, tail) = (cut(start > 0), cut(self.text.chars().count() > start + SHOWN));
        format!("{head}{}{tail}", shown.replace(char::is_control, " ").trim())
    }
}

/// A dot before a digit goes on with the word, as in `1.2.3` and `v1.25`.
fn word_length(text: &str) -> usize {
    let goes_on = |at: usize, character: char| {
        is_of_word(character) || character == '.' && text[at + 1..].starts_with(|c: char| c.is_ascii_digit())
    };
    text.char_indices().find(|&(at, character)| !goes_on(at, character)).map_or(text.len(), |(at, _)| at)
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

impl Printed {
    /// The number that starts at a byte of a line, if one does.
    fn at(line: &str, start: usize) -> Option<Self> {
        let unsigned = start + usize::from(line[start..].starts_with(['-', '+']));
        let whole = digits(&line[unsigned..]);
        let mut end = unsigned + whole;
        let decimals = line[end..].strip_prefix('.').map_or(0, digits);
        if whole + decimals == 0 {
            return Self::non_finite(line, start, unsigned);
        }
        if decimals > 0 {
            end += 1 + decimals;
        }
        let (significand, mut exponent) = (&line[start..end], 0);
        if let Some(rest) = line[end..].strip_prefix(['e', 'E', 'd', 'D']) {
            let sign = usize::from(rest.starts_with(['-', '+']));
            let length = sign + digits(&rest[sign..]);
            if length > sign && (sign > 0 || decimals > 0) {
                exponent = rest[..length].parse::<i16>().ok()?.into();
                end += 1 + length;
            }
        }
        let is_integer = end == unsigned + whole;
        let is_word = line[end..].strip_prefix('.').is_some_and(|rest| digits(rest) > 0)
            || is_integer
                && (line[end..].starts_with(is_of_word) || whole > 1 && line[unsigned..].starts_with('0'));
        let value: f64 = format!("{significand}e{exponent}").parse().ok()?;
        if is_word || !value.is_finite() {
            return None;
        }
        let step = libm::pow(10.0, f64::from(exponent as i32) - decimals as f64);
        Some(Self { value, step, is_integer, range: start..end })
    }

    fn non_finite(line: &str, start: usize, unsigned: usize) -> Option<Self> {
        if !line[unsigned..].starts_with(['n', 'N', 'i', 'I']) {
            return None;
        }
        let end = unsigned + word_length(&line[unsigned..]);
        let value = line[start..end].parse().ok()?;
        Some(Self { value, step: 0.0, is_integer: false, range: start..end })
    }

    /// Any NaN is any other, and -0 is not 0.
    pub fn has_value_of(&self, other: &Self) -> bool {
        self.value.to_bits() == other.value.to_bits() || self.value.is_nan() && other.value.is_nan()
    }

    /// The finer and the coarser of two last digits. `%g` prints 3.00000 as `3`, so an integer has the other's.
    pub fn steps(&self, other: &Self) -> (f64, f64) {
        match (self.is_integer, other.is_integer) {
            (true, false) => (other.step, other.step),
            (false, true) => (self.step, self.step),
            _ => (self.step.min(other.step), self.step.max(other.step)),
        }
    }
}
