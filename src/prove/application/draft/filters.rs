//! Suggests `ignore` and `mask` for a text, from what differs between runs and what has the unit of a time.
//!
//! `took 0.31 s` is ignored as a line. `1229 primes in 0.31 s` also has a result, so only `in 0.31` is masked.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::words::distinct;
use crate::case::application::TextFilter;
use crate::prove::application::text::{Line, MASKED, Text};

const NUMBER: &str = r"[-+]?[\d.]+(e[-+]?\d+)?";
/// As `ctime` and `date` print them, as ISO 8601 has them, and a time of day alone.
const DATES: [&str; 3] = [
    r"\w{3} \w{3} +\d+ \d\d:\d\d:\d\d( \w+)? \d{4}",
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[\d.]+",
    r"\d+:\d\d:\d\d(\.\d+)?",
];
/// Two runs that are further apart than this differ by more than the order of atomics.
const MORE_THAN_ROUNDING: f64 = 1e-3;
/// A shorter start of a line could be that of a result too.
const LEAST_PREFIX: usize = 3;

/// What follows a time or a rate. Such a number may be equal in a few runs by chance.
static UNIT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^\s*[(\[]?((m|u|µ|n|milli|micro)?(s|secs?|seconds)|[kmgt]\w*/s|[mgt]flops?)\b")
        .expect("it is valid")
});
static ABOUT_TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)took|elapsed|wall|(run|execution|kernel|total|average) ?time|/s\b|flop")
        .expect("it is valid")
});

/// A word that may be another on another day.
static CHANGING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\d|^(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b|day\b")
        .expect("it is valid")
});

#[derive(Debug, Default, PartialEq)]
pub(super) struct Filters {
    pub ignore: Vec<String>,
    pub mask: Vec<String>,
    /// The first line that differs between runs, and that no pattern was found for.
    pub unexplained: Option<usize>,
}

/// `runs` has at least one text.
pub(super) fn suggest(runs: &[String]) -> Filters {
    let (mut filters, mut unexplained) = (Filters::default(), Vec::new());
    let mut dates = TextFilter::default();
    for date in DATES.map(|pattern| Regex::new(pattern).expect("it is valid")) {
        if Text::parse(&runs[0], &dates).lines.iter().any(|line| date.is_match(&line.text)) {
            filters.mask.push(date.to_string());
            dates.mask.push(date);
        }
    }
    let texts: Vec<Text> = runs.iter().map(|whole| Text::parse(whole, &dates)).collect();
    if texts.iter().any(|text| text.lines.len() != texts[0].lines.len()) {
        let is_steady = |place: &usize| {
            texts
                .iter()
                .all(|text| text.lines.get(*place).map(|it| &it.words) == Some(&texts[0].lines[*place].words))
        };
        let place = (0..texts[0].lines.len()).find(|place| !is_steady(place));
        filters.unexplained =
            Some(place.map_or(runs[0].lines().count() + 1, |place| texts[0].lines[place].number));
        return filters;
    }
    for (place, line) in texts[0].lines.iter().enumerate() {
        let others: Vec<&Line> = texts[1..].iter().map(|text| &text.lines[place]).collect();
        if others.iter().any(|other| other.words != line.words) {
            match first_words(line, &others) {
                Some(start) => filters.ignore.push(start),
                None => unexplained.push(line.number),
            }
            continue;
        }
        let unsteady: Vec<usize> =
            (0..line.numbers.len()).filter(|&column| is_unsteady(line, &others, column)).collect();
        let has_words = line.words.contains(char::is_alphabetic);
        if !unsteady.is_empty() && unsteady.len() == line.numbers.len() && has_words {
            filters.ignore.push(whole_line(line));
            continue;
        }
        for column in unsteady {
            match around(line, column) {
                Some(part) => filters.mask.push(part),
                None => unexplained.push(line.number),
            }
        }
    }
    Filters {
        ignore: distinct(filters.ignore),
        mask: distinct(filters.mask),
        unexplained: unexplained.first().copied(),
    }
}

/// A time may be equal in a few runs, or nearly so, by chance. Its words tell it then.
fn is_unsteady(line: &Line, others: &[&Line], column: usize) -> bool {
    let printed = &line.numbers[column];
    let has_unit = UNIT.is_match(&line.text[printed.range.end..]);
    let is_about_time = ABOUT_TIME.is_match(&line.text);
    let may_be_rounding = !(printed.is_integer || has_unit || is_about_time);
    let room = if may_be_rounding { MORE_THAN_ROUNDING * printed.value.abs() } else { 0.0 };
    let moves = |other: &&Line| {
        let theirs = &other.numbers[column];
        !(printed.has_value_of(theirs) || (printed.value - theirs.value).abs() <= room)
    };
    has_unit && is_about_time || others.iter().any(moves)
}

/// Text as a pattern, in which any white space stands for any other.
fn loosely(text: &str) -> String {
    let words: Vec<String> = text.split_whitespace().map(regex::escape).collect();
    // Patterns see a line as it was printed, with any date that has been masked.
    words.join(r"\s*").replace(MASKED.trim(), ".*")
}

fn whole_line(line: &Line) -> String {
    let (mut parts, mut at) = (Vec::new(), 0);
    for printed in &line.numbers {
        parts.extend([loosely(&line.text[at..printed.range.start]), NUMBER.into()]);
        at = printed.range.end;
    }
    parts.push(loosely(&line.text[at..]));
    parts.retain(|part| !part.is_empty());
    format!(r"^\s*{}\s*$", parts.join(r"\s*"))
}

/// A number with the words on both sides of it, up to its neighbours.
fn around(line: &Line, column: usize) -> Option<String> {
    let range = &line.numbers[column].range;
    let start = column.checked_sub(1).map_or(0, |before| line.numbers[before].range.end);
    let end = line.numbers.get(column + 1).map_or(line.text.len(), |after| after.range.start);
    let (before, after) = (&line.text[start..range.start], &line.text[range.end..end]);
    let unit = if UNIT.is_match(after) { after.split_whitespace().next().unwrap_or_default() } else { "" };
    if !before.contains(char::is_alphabetic) && unit.is_empty() {
        return None;
    }
    let parts = [loosely(before), NUMBER.into(), loosely(unit.trim_end_matches([',', ';']))];
    Some(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(r"\s*"))
}

/// The words with which a line starts in every run, up to its first digit or date.
fn first_words(line: &Line, others: &[&Line]) -> Option<String> {
    let is_steady = |&(place, word): &(usize, &str)| {
        !CHANGING.is_match(word)
            && others.iter().all(|other| other.text.split_whitespace().nth(place) == Some(word))
    };
    let words: Vec<&str> =
        line.text.split_whitespace().enumerate().take_while(is_steady).map(|(_, word)| word).collect();
    let label = words.join(" ");
    (label.len() >= LEAST_PREFIX).then(|| format!(r"^\s*{}", loosely(&label)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(runs: [&str; 2], text: &str) -> Vec<String> {
        let filters = suggest(&runs.map(String::from));
        let compiled =
            |patterns: &[String]| patterns.iter().map(|pattern| Regex::new(pattern).unwrap()).collect();
        let text = Text::parse(
            text,
            &TextFilter { ignore: compiled(&filters.ignore), mask: compiled(&filters.mask) },
        );
        text.lines.iter().map(|line| line.excerpt(0)).collect()
    }

    #[test]
    fn times_and_dates_go_and_results_stay() {
        let runs = [
            "Job a17f\nStarted Mon Jan  4 10:00:01 2027\n1229 primes in 0.31 s (3.2 items/s)\nsum 1.2345678\nElapsed (wall) 0.00 s",
            "Job b2c0\nStarted Mon Jan  4 10:00:02 2027\n1229 primes in 0.35 s (2.9 items/s)\nsum 1.2345679\nElapsed (wall) 0.00 s",
        ];
        let later = "Job 77aa\nStarted Tue Feb 16 09:00:00 2027\n1229 primes in 12.00 s (0.1 items/s)\nsum 1.2345678\nElapsed (wall)   7.50 s";
        assert_eq!(kept(runs, later), ["Started  …", "1229  …  items/s)", "sum 1.2345678"]);
    }

    #[test]
    fn a_time_after_a_date_goes_too() {
        let runs = ["10:00:01 took 0.5 s\n10:00:01 sum 1.25", "10:00:02 took 0.7 s\n10:00:02 sum 1.25"];
        assert_eq!(kept(runs, "23:59:59 took 9.0 s\n23:59:59 sum 1.25"), ["…  sum 1.25"]);
    }

    #[test]
    fn a_column_with_no_words_is_left_to_the_user() {
        let filters = suggest(&["n,t\n1,0.5".into(), "n,t\n1,0.7".into()]);
        assert_eq!(filters, Filters { unexplained: Some(2), ..Filters::default() });
    }
}
