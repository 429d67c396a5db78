//! Seeded mutation of sound inputs, in this process.
//!
//! The suite runs the first seeds of each target. `PORTPROOF_FUZZ=FROM..TO` runs others, or one that failed.

mod allocations;
mod cases;
mod records;
mod sources;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

pub(crate) use allocations::allocating_at_most;
use serde_json::{Value, json};

use crate::base::random::Random;

/// At the edges of the types that parsers use.
const NUMBERS: &str = "0 1 -1 2 3 7 64 255 1025 65536 2147483647 2147483648 4294967295 4294967296 \
    4611686018427387904 9223372036854775807 -9223372036854775808 18446744073709551615 18446744073709551616 \
    0.5 -0.0 1e-320 1e39 1e308 1e999 nan inf 0x7fffffff 010";
const OPERATORS: [&str; 12] = ["+", "-", "*", "/", "%", "<", ">", "&", "|", "^", "=", ","];

/// Calls `target` with each seed's dice. It says whether its input was accepted, and some must be.
pub(crate) fn run(quick: u64, mut target: impl FnMut(&mut Dice) -> bool) {
    let asked = std::env::var("PORTPROOF_FUZZ").ok().map(|range| {
        let (from, to) = range.split_once("..").expect("PORTPROOF_FUZZ is FROM..TO");
        from.parse().unwrap()..to.parse().unwrap()
    });
    let seeds: Range<u64> = asked.clone().unwrap_or(0..quick);
    let (mut accepted, mut failed) = (0, Vec::new());
    for seed in seeds.clone() {
        let mut dice = Dice { random: Random::new(seed, 0), changes: Vec::new() };
        match catch_unwind(AssertUnwindSafe(|| target(&mut dice))) {
            Ok(is_accepted) => accepted += u64::from(is_accepted),
            Err(_) => {
                eprintln!("seed {seed} failed after: {}", dice.changes.join("; "));
                failed.push(seed);
            }
        }
    }
    eprintln!("seeds {seeds:?}: {accepted} accepted");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    assert!(asked.is_some() || accepted > 0, "every input was refused, so little was tested");
}

pub(crate) struct Dice {
    random: Random,
    /// What was done to the input, for the message of a failure.
    changes: Vec<String>,
}

impl Dice {
    pub fn below(&mut self, end: usize) -> usize {
        self.random.integer(0, end as i128 - 1) as usize
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }

    /// Overwrites a few short runs, often with what makes a number huge or selects a variant, and may cut the end.
    pub fn damaged_bytes(&mut self, sound: &[u8]) -> Vec<u8> {
        let mut bytes = sound.to_vec();
        for _ in 0..=self.below(3) {
            let choices = [self.below(256) as u8, 0xff, b'9', self.below(3) as u8];
            let (at, length, value) = (self.below(sound.len()), 1 + self.below(8), *self.pick(&choices));
            bytes[at..].iter_mut().take(length).for_each(|byte| *byte = value);
        }
        if self.below(10) == 0 {
            bytes.truncate(self.below(sound.len()));
        }
        bytes
    }

    /// Changes a few tokens or lines, mostly for others of their kind, so that much of the result still parses.
    pub fn damaged_text(&mut self, sound: &str, scraps: &[&str]) -> String {
        let mut text = sound.to_owned();
        for _ in 0..*self.pick(&[1, 1, 1, 2, 3]) {
            let Some((range, new)) = self.edit(&text, scraps) else { continue };
            let line = 1 + text[..range.start].matches('\n').count();
            self.changes
                .push(format!("line {line}: {:.60} to {new:?}", format!("{:?}", &text[range.clone()])));
            text.replace_range(range, &new);
        }
        text
    }

    fn edit(&mut self, text: &str, scraps: &[&str]) -> Option<(Range<usize>, String)> {
        let tokens = tokens(text);
        let token = |dice: &mut Self, fits: fn(&str) -> bool| {
            let fitting: Vec<_> = tokens.iter().filter(|&range| fits(&text[range.clone()])).collect();
            (!fitting.is_empty()).then(|| (*dice.pick(&fitting)).clone())
        };
        let is_word = |token: &str| token.starts_with(char::is_alphabetic);
        let any = token(self, |token| !token.trim().is_empty())?;
        let line_of = |at: usize| {
            text[..at].rfind('\n').map_or(0, |end| end + 1)
                ..text[at..].find('\n').map_or(text.len(), |end| at + end + 1)
        };
        let (range, new) = match self.below(12) {
            0..3 => {
                let number = token(self, |token| token.starts_with(|first: char| first.is_ascii_digit()))?;
                (number, *self.pick(&Vec::from_iter(NUMBERS.split_whitespace())))
            }
            3 | 4 => (token(self, is_word)?, &text[token(self, is_word)?]),
            5 => (token(self, |token| OPERATORS.contains(&token))?, *self.pick(&OPERATORS)),
            6 => (any, if self.below(2) == 0 { *self.pick(scraps) } else { "" }),
            7 | 8 => (any.start..any.start, *self.pick(scraps)),
            9 => (line_of(any.start), ""),
            10 => {
                (line_of(any.start).end..line_of(any.start).end, &text[line_of(token(self, is_word)?.start)])
            }
            _ => (line_of(any.start).start..line_of(any.start).start, *self.pick(scraps)),
        };
        Some((range, new.to_owned()))
    }

    /// Replaces or removes one value anywhere in the tree.
    pub fn damage_json(&mut self, value: &mut Value) {
        let children = value.as_object().map(|map| map.len()).or(value.as_array().map(Vec::len)).unwrap_or(0);
        if children == 0 || self.below(16) == 0 {
            let others =
                json!([null, true, 0, 1, -1, 0.5, 1e308, u32::MAX, u64::MAX, "", "x", [], [0, 0, 0], {}]);
            *value = self.pick(others.as_array().unwrap()).clone();
            return self.changes.push(format!("now {value}"));
        }
        let (index, removes) = (self.below(children), self.below(16) == 0);
        match value {
            Value::Object(map) => {
                let key = map.keys().nth(index).unwrap().clone();
                self.changes.push(key.clone());
                if removes { drop(map.remove(&key)) } else { self.damage_json(&mut map[&key]) }
            }
            Value::Array(items) if removes => drop(items.remove(index)),
            _ => self.damage_json(&mut value[index]),
        }
    }
}

/// Words and numbers, and each other character alone. Quotes mean nothing, so that scripts are reached too.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let characters: Vec<_> = text.char_indices().collect();
    let runs = characters.chunk_by(|a, b| in_word(a.1) && in_word(b.1));
    runs.map(|run| run[0].0..run[run.len() - 1].0 + run[run.len() - 1].1.len_utf8()).collect()
}

fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A scratch copy of a folder of the checkout, without the folders in it.
fn copy_of(folder: &str) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for entry in std::fs::read_dir(checkout(folder))
        .unwrap()
        .map(Result::unwrap)
        .filter(|entry| entry.path().is_file())
    {
        std::fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
    }
    copy
}
