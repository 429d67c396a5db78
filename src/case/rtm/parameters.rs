//! The `key=value` parameter file of `portproof rtm`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Settings;
use super::settings::KEYS;
use crate::base::error::{Error, nearest, suggest};
use crate::base::files;

const PATH_KEYS: [&str; 4] = ["tmpdir", "vpfile", "datfile", "vel_ext_file"];
/// Files in use have these, and they have no effect.
const IDLE_KEYS: [&str; 2] = ["iss", "rnd"];
const QUOTES: [char; 2] = ['"', '\''];

pub(crate) struct Parameters {
    pub settings: Settings,
    pub velocity: PathBuf,
    pub data: Option<PathBuf>,
    pub padded_velocity: Option<PathBuf>,
    pub output: PathBuf,
    pub coordinates: Coordinates,
    /// What was passed over.
    pub notes: Vec<String>,
}

/// What is done with the coordinates in SEG-Y and SU trace headers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Coordinates {
    Check,
    Ignore,
}

struct ParameterLine {
    value: String,
    /// The line or option that gave it.
    place: String,
}

fn known_keys() -> Vec<&'static str> {
    KEYS.map(|(key, _)| key).into_iter().chain(PATH_KEYS).chain(IDLE_KEYS).collect()
}

impl Parameters {
    pub fn read(path: &Path, overrides: &[(String, String)]) -> Result<Self, Error> {
        let mut entries = entries(&files::read_text(path)?, path)?;
        let known = known_keys();
        for (key, value) in overrides {
            if !known.contains(&key.as_str()) {
                return Err(Error::bad_input(format!(
                    "--set: there is no parameter `{key}`{}",
                    suggest(key, &known)
                )));
            }
            entries
                .insert(key.clone(), ParameterLine { value: value.clone(), place: format!("--set {key}") });
        }
        let absent: Vec<&str> = known.iter().copied().filter(|key| !entries.contains_key(*key)).collect();
        let notes = entries.iter().filter(|(key, _)| !known.contains(&key.as_str())).map(|(key, entry)| {
            let near =
                nearest(key, &absent).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            format!("{}: `{key}` is not a parameter, and has no effect{near}", entry.place)
        });
        let notes: Vec<String> = notes.collect();

        let mut numbers = BTreeMap::new();
        for (key, entry) in KEYS.iter().filter_map(|(key, _)| entries.get_key_value(*key)) {
            let hint = if entry.value.contains(',') {
                "; write decimals with a point, and no thousands separator"
            } else {
                ""
            };
            let refuse = |_| {
                Error::bad_input(format!(
                    "{}: {key} is `{}`, which is not a number{hint}",
                    entry.place, entry.value
                ))
            };
            numbers.insert(key.as_str(), entry.value.parse::<f64>().map_err(refuse)?);
        }
        let with_notes = |error: Error| {
            Error::bad_input(
                [vec![error.within(path.display()).message], notes.clone()].concat().join("\nnote: "),
            )
        };
        let settings = Settings::new(&|key| numbers.get(key).copied()).map_err(with_notes)?;

        let given = |key: &str| entries.get(key).filter(|entry| !entry.value.is_empty());
        let model = given("vpfile")
            .ok_or_else(|| with_notes(Error::bad_input("vpfile, the velocity model, must be given")))?;
        let beside = path.parent().unwrap_or(Path::new(""));
        let base = base_of(model, beside)?.unwrap_or(beside);
        let resolve = |entry: &ParameterLine| {
            Ok::<_, Error>(base_of(entry, beside)?.unwrap_or(base).join(&entry.value))
        };
        Ok(Self {
            settings,
            velocity: base.join(&model.value),
            data: given("datfile").map(resolve).transpose()?,
            padded_velocity: given("vel_ext_file").map(resolve).transpose()?,
            output: base.join(given("tmpdir").map_or(".", |entry| &entry.value)),
            coordinates: Coordinates::Check,
            notes,
        })
    }
}

/// The folder that a relative path starts from: the parameter file's or the current one, whichever has the file.
fn base_of<'a>(entry: &ParameterLine, beside: &'a Path) -> Result<Option<&'a Path>, Error> {
    let here = Path::new("");
    let [near, far] = [beside, here].map(|base| base.join(&entry.value).canonicalize().ok());
    match (near, far) {
        (Some(near), Some(far)) if near != far => Err(Error::bad_input(format!(
            "{}: `{}` could be {} or {}; give its full path",
            entry.place,
            entry.value,
            near.display(),
            far.display()
        ))),
        (Some(_), _) => Ok(Some(beside)),
        (None, far) => Ok(far.map(|_| here)),
    }
}

/// A comment starts with a `#` at the start of a word, outside a quoted value.
fn without_comment(line: &str) -> &str {
    let value =
        line.split_once('=').filter(|(key, _)| !key.contains('#')).map(|(_, value)| value.trim_start());
    let after_quotes = value.and_then(|value| {
        QUOTES.into_iter().find_map(|quote| Some(value.strip_prefix(quote)?.split_once(quote)?.1))
    });
    let from = after_quotes.map_or(0, |rest| line.len() - rest.len());
    let starts_word =
        |&at: &usize| line[..at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '\u{feff}');
    let comment = line[from..].match_indices('#').map(|(at, _)| from + at).find(starts_word);
    &line[..comment.unwrap_or(line.len())]
}

fn entries(text: &str, path: &Path) -> Result<BTreeMap<String, ParameterLine>, Error> {
    let mut entries = BTreeMap::<String, ParameterLine>::new();
    let known = known_keys();
    for (number, line) in (1..).zip(text.lines()) {
        let place = format!("{}:{number}", path.display());
        let line = without_comment(line).trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            continue;
        }
        let Some((key, value)) = line.split_once('=') else {
            let shown: String = line.chars().take(60).collect();
            return Err(Error::bad_input(format!(
                "{place}: `{shown}` is not `key=value`; a comment starts with #"
            )));
        };
        let (key, value) = (key.trim().to_lowercase(), value.trim());
        let unquoted = QUOTES.into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        let is_known = known.contains(&key.as_str());
        let is_path = PATH_KEYS.contains(&key.as_str());
        // A path may hold `=`, as in `shots dt=2ms.sgy`, but then it is quoted.
        let sets_another = |word: &str| {
            word.split_once('=').is_some_and(|(other, _)| {
                !is_path || other.is_empty() || known.contains(&other.to_lowercase().as_str())
            })
        };
        if unquoted.is_none() && value.split([' ', '\t', ';', ',']).skip(1).any(sets_another) {
            return Err(Error::bad_input(format!(
                "{place}: put each `key=value` on a line of its own, or quote the value"
            )));
        }
        if is_path && value.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Error::bad_input(format!(
                "{place}: {key} has a letter that is not UTF-8; save the file as UTF-8"
            )));
        }
        if is_path && unquoted.is_none() && value.starts_with(QUOTES) {
            return Err(Error::bad_input(format!(
                "{place}: the quote in {key} is not closed at the end of the value"
            )));
        }
        let value = unquoted.unwrap_or(value).to_owned();
        let same_number = |other: &str| other.parse::<f64>().is_ok_and(|other| value.parse() == Ok(other));
        if let Some(earlier) = entries
            .get(&key)
            .filter(|earlier| is_known && earlier.value != value && !same_number(&earlier.value))
        {
            let message = format!(
                "{place}: {key} is `{value}`, but at {} it is `{}`; remove one",
                earlier.place, earlier.value
            );
            return Err(Error::bad_input(message));
        }
        entries.insert(key, ParameterLine { value, place });
    }
    Ok(entries)
}
