//! Whether merged runs belong together: all their parts are there, and they were made from the same things.

use std::collections::{BTreeMap, BTreeSet};

use super::document::Document;
use super::run::StoredRun;
use crate::base::text::words::listed;
use crate::case::golden::MadeFrom;
use crate::case::{Params, title};
use crate::speed::result::REFERENCE;

/// A sentence for each split command that lacks parts.
pub(super) fn missing_parts(document: &Document) -> Vec<String> {
    let mut splits: BTreeMap<_, BTreeMap<u64, usize>> = BTreeMap::new();
    for (run, part) in document.runs.iter().filter_map(|run| Some((run, run.part.as_ref()?))) {
        let copies = splits.entry((&run.command, u64::from(part.count), &part.job)).or_default();
        *copies.entry(part.index.into()).or_default() += 1;
    }
    let sentence =
        |((command, count, job), copies): ((&String, u64, &Option<String>), BTreeMap<u64, usize>)| {
            // Two splits that name no job can be told apart only by their numbers of copies.
            let splits = if job.is_none() { copies.values().copied().max().unwrap_or(1) } else { 1 };
            let present = copies.iter().filter(|(_, copies)| **copies >= splits).map(|(&index, _)| index);
            let bounds: Vec<u64> = [0].into_iter().chain(present).chain([count + 1]).collect();
            let gaps: Vec<_> = bounds
                .windows(2)
                .map(|pair| (pair[0] + 1, pair[1] - 1))
                .filter(|(first, last)| first <= last)
                .collect();
            let names =
                gaps.iter().map(
                    |(first, last)| {
                        if first == last { first.to_string() } else { format!("{first} to {last}") }
                    },
                );
            let (noun, verb) = match gaps[..] {
                [] => return None,
                [(first, last)] if first == last => ("Part", "is"),
                _ => ("Parts", "are"),
            };
            let job = job.as_ref().map(|job| format!(" (job {job})")).unwrap_or_default();
            let of =
                if splits > 1 { format!(" from at least one of its {splits} runs") } else { String::new() };
            Some(format!("{noun} {} of {count} of `{command}`{job} {verb} missing{of}.", listed(names)))
        };
    splits.into_iter().filter_map(sentence).collect()
}

/// What one run says that a reference or a port was made from.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Version<'a> {
    /// `None` where it is not known.
    pub variant: Option<&'a str>,
    pub parameters: Option<&'a Params>,
    pub made_from: Option<&'a MadeFrom>,
}

impl Version<'_> {
    pub fn changes(&self, other: &Self) -> Vec<String> {
        let is_same_variant = self.variant.is_some() && self.variant == other.variant;
        match (self.made_from.zip(other.made_from), self.parameters.zip(other.parameters)) {
            (Some((mine, theirs)), _) if is_same_variant => mine.changes(theirs),
            // Parameters may choose other inputs, defines and files, but do not change what is in a file.
            (Some((mine, theirs)), _) => {
                let is_changed = |(name, hash): &(&String, &String)| {
                    theirs.sources().any(|other| other.0 == *name && other.1 != *hash)
                };
                mine.sources()
                    .filter(is_changed)
                    .map(|(name, _)| format!("source {name} has changed"))
                    .collect()
            }
            (None, Some((mine, theirs))) if is_same_variant => {
                // A release may add a parameter to a built-in case.
                let changed = mine
                    .iter()
                    .filter_map(|(name, old)| Some((name, old, theirs.get(name).filter(|new| *new != old)?)));
                changed
                    .map(|(name, old, new)| format!("parameter {name} was {old} and is now {new}"))
                    .collect()
            }
            (None, _) => Vec::new(),
        }
    }
}

/// A case's name, and one of its ports or else its reference.
type Versioned<'a> = (&'a str, Option<&'a str>);

/// Each different version of each subject, with the numbers of the runs that have it.
pub(super) fn versions(document: &Document) -> BTreeMap<Versioned<'_>, Vec<(Version<'_>, BTreeSet<usize>)>> {
    let mut all: BTreeMap<_, Vec<(Version<'_>, BTreeSet<usize>)>> = BTreeMap::new();
    for (number, run) in document.runs.iter().enumerate() {
        for (subject, version) in versions_in(run) {
            let known = all.entry(subject).or_default();
            match known.iter_mut().find(|known| known.0 == version) {
                Some((_, runs)) => drop(runs.insert(number)),
                None => known.push((version, [number].into())),
            }
        }
    }
    all
}

fn versions_in(run: &StoredRun) -> Vec<(Versioned<'_>, Version<'_>)> {
    let mut found = Vec::new();
    for case in &run.cases {
        let made_from = case.reference.as_ref().and_then(|reference| reference.made_from.as_ref());
        let parameters = Some(&case.parameters).filter(|parameters| !parameters.is_empty());
        let version = Version { variant: Some(&case.variant), parameters, made_from };
        found.push(((case.name.as_str(), None), version));
        for row in &case.results {
            let version = Version { parameters: None, made_from: row.made_from.as_ref(), ..version };
            found.push(((&case.name, Some(row.port.as_str())), version));
        }
    }
    for mutations in &run.mutations {
        for (variant, reference) in &mutations.references {
            let version =
                Version { variant: Some(variant), parameters: None, made_from: reference.made_from.as_ref() };
            found.push(((&mutations.case, None), version));
        }
        for port in &mutations.ports {
            let version = Version { variant: None, parameters: None, made_from: port.made_from.as_ref() };
            found.push(((&mutations.case, Some(&port.port)), version));
        }
    }
    for case in run.benchmarks.iter().flat_map(|benchmark| &benchmark.cases) {
        for (port, made_from) in &case.made_from {
            let version = Version { variant: None, parameters: None, made_from: Some(made_from) };
            found.push(((&case.name, Some(port.as_str()).filter(|&port| port != REFERENCE)), version));
        }
    }
    found
}

pub(super) fn name_of((case, port): Versioned<'_>) -> String {
    port.map_or(format!("the reference of {case}"), |port| format!("the port {port} of {case}"))
}

/// A sentence for each reference or port that is not the same thing in every run.
pub(super) fn different_sources(document: &Document) -> Vec<String> {
    let sentence = |(subject, versions): (Versioned<'_>, Vec<(Version<'_>, BTreeSet<usize>)>)| {
        let pairs =
            versions.iter().enumerate().flat_map(|(at, a)| versions[at + 1..].iter().map(move |b| (a, b)));
        // Versions that one run has side by side are different cases of one name.
        pairs.filter(|(a, b)| a.1.is_disjoint(&b.1)).find_map(|(a, b)| {
            let changes = Some(a.0.changes(&b.0)).filter(|changes| !changes.is_empty())?;
            let [from, to] = [a.1.first()?, b.1.first()?].map(|&run| document.runs[run].title());
            Some(format!("From {from} to {to}, {} differs: {}.", name_of(subject), listed(changes)))
        })
    };
    versions(document).into_iter().filter_map(sentence).collect()
}

/// A sentence for each case whose runs checked different parameter sets, or read different case files.
pub(super) fn different_parameters(document: &Document) -> Vec<String> {
    let mut variants: BTreeMap<&str, BTreeMap<usize, BTreeSet<&str>>> = BTreeMap::new();
    let mut files: BTreeMap<&str, BTreeMap<usize, BTreeSet<&str>>> = BTreeMap::new();
    for (number, run) in document.runs.iter().enumerate().filter(|(_, run)| run.command != "explain") {
        // The parts of a split share out its sets.
        let same_split = |other: &StoredRun| {
            other
                .part
                .as_ref()
                .zip(run.part.as_ref())
                .is_some_and(|(a, b)| (a.count, &a.job) == (b.count, &b.job))
        };
        let split = document.runs.iter().position(same_split).unwrap_or(number);
        for case in &run.cases {
            variants.entry(&case.name).or_default().entry(split).or_default().insert(&case.variant);
            if let Some(hash) = &case.sha256 {
                files.entry(&case.name).or_default().entry(number).or_default().insert(hash);
            }
        }
    }
    let run_title = |number: &usize| document.runs[*number].title();
    let mut sentences = Vec::new();
    for (name, runs) in &variants {
        let titles = |sets: &BTreeSet<&str>| listed(sets.iter().map(|variant| title(name, variant)));
        sentences.extend(unlike(runs, BTreeSet::ne).map(|[a, b]| {
            format!(
                "The parameters differ: {} has {}, but {} has {}.",
                run_title(a.0),
                titles(a.1),
                run_title(b.0),
                titles(b.1)
            )
        }));
    }
    for (name, runs) in &files {
        sentences.extend(unlike(runs, BTreeSet::is_disjoint).map(|[a, b]| {
            format!(
                "The case file of {name}, with its scripts and limits, differs between {} and {}.",
                run_title(a.0),
                run_title(b.0)
            )
        }));
    }
    sentences
}

/// The first entry, and the first that differs from it.
fn unlike<T>(entries: &BTreeMap<usize, T>, differ: fn(&T, &T) -> bool) -> Option<[(&usize, &T); 2]> {
    let first = entries.first_key_value()?;
    Some([first, entries.iter().find(|other| differ(first.1, other.1))?])
}

/// The runs that cannot be held against the others, since they do not say what they were made from.
pub(super) fn unknown_sources(document: &Document) -> Vec<&str> {
    let is_silent = |run: &&StoredRun| {
        let checked = run.cases.iter().filter_map(|case| case.reference.as_ref());
        let mutated = run.mutations.iter().flat_map(|mutations| mutations.references.values());
        checked.chain(mutated).any(|reference| reference.made_from.is_none())
    };
    if document.runs.len() < 2 {
        return Vec::new();
    }
    document.runs.iter().filter(is_silent).map(StoredRun::title).collect()
}
