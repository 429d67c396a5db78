//! The results of a report, sorted by CUDA kernel: whether each was migrated, launched and proven, and how fast it is.
//!
//! A kernel belongs to a case, so one that two cases launch is here twice. The kernels of a stored `migrate` join those
//! of the same name and file, and the rest belong to no case.

mod proof;
mod times;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

pub(super) use self::proof::{Obstacle, Proof, Reservation, Standing};
pub(super) use self::times::LaunchTime;
use super::document::Document;
use super::migration::StoredKernel;
use crate::base::text::words::grouped;
use crate::prove::check::result::CaseReport;

#[derive(Serialize)]
pub(super) struct Kernel<'a> {
    pub name: &'a str,
    pub case: Option<&'a str>,
    /// The name of its file, and its line.
    pub place: Option<(&'a str, u32)>,
    /// `None` if the migrator was not asked.
    pub migration: Option<Migrated>,
    /// By the reference, in all parameter sets. `None` if the results do not say.
    pub launches: Option<u64>,
    /// Whether the program made launches of it that its case cannot vouch for.
    pub is_uncaptured: bool,
    /// One for each port and device.
    pub proofs: Vec<Proof<'a>>,
    pub times: Vec<LaunchTime<'a>>,
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Migrated {
    Clean,
    WithWarnings,
    Refused,
}

impl<'a> Kernel<'a> {
    fn new(name: &'a str, case: Option<&'a str>) -> Self {
        Self {
            name,
            case,
            place: None,
            migration: None,
            launches: None,
            is_uncaptured: false,
            proofs: Vec::new(),
            times: Vec::new(),
        }
    }

    pub fn is_migrated(&self) -> bool {
        matches!(self.migration, Some(Migrated::Clean | Migrated::WithWarnings))
    }

    /// Whether a port of it is proven, and nothing but a skip is held against any other.
    pub fn is_proven(&self) -> bool {
        let standings = || self.proofs.iter().map(|proof| proof.standing);
        standings().any(|standing| standing == Standing::Proven)
            && standings().all(|standing| {
                matches!(
                    standing,
                    Standing::Proven | Standing::Replaced | Standing::Unproven(Obstacle::Skipped)
                )
            })
    }

    /// Supposing that both are from one file. A case names an overload with its parameters, and a template that it
    /// never launches without arguments; `migrate` does neither.
    fn may_be(&self, stored: &StoredKernel) -> bool {
        let extends = |long: &str, short: &str, bracket| {
            long.strip_prefix(short).is_some_and(|rest| rest.starts_with(bracket))
        };
        let name = stored.cuda_name.as_str();
        match self.place {
            Some((_, line)) if line != stored.line => false,
            Some(_) if extends(self.name, name, '(') => true,
            _ => is_same(self.name, name) || self.launches == Some(0) && extends(name, self.name, '<'),
        }
    }

    /// Of several assessments, the worst counts.
    fn assess(&mut self, stored: &'a StoredKernel) {
        let migrated = match (stored.refusals.is_empty(), stored.warnings.is_empty()) {
            (false, _) => Migrated::Refused,
            (true, false) => Migrated::WithWarnings,
            (true, true) => Migrated::Clean,
        };
        self.migration = self.migration.max(Some(migrated));
        self.place = Some((file_name(&stored.file), stored.line));
    }
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A script may space a template's arguments otherwise than the migrator does.
fn spelling(name: &str) -> impl Iterator<Item = char> {
    name.trim_start_matches("::").chars().filter(|character| !character.is_whitespace())
}

fn is_same(one: &str, other: &str) -> bool {
    spelling(one).eq(spelling(other))
}

pub(super) fn of(document: &Document) -> Vec<Kernel<'_>> {
    let cases = grouped(document.cases().map(|(_, case)| case), |case| case.name.as_str());
    let mut kernels: Vec<Kernel<'_>> =
        cases.iter().flat_map(|(name, sets)| of_case(document, name, sets)).collect();

    let is_source = |case: Option<&str>, file: &str| {
        let sets = cases.iter().filter(|(name, _)| Some(*name) == case).flat_map(|(_, sets)| sets);
        let made_from = sets.filter_map(|set| set.reference.as_ref()?.made_from.as_ref());
        made_from.flat_map(|facts| facts.sources()).any(|(path, _)| file_name(path) == file_name(file))
    };
    let migrations = document.runs.iter().flat_map(|run| &run.migrations);
    let stored = migrations.filter(|migration| migration.case.is_none()).flat_map(|all| all.kernels());
    let mut others = Vec::new();
    for ((name, file, _), assessments) in
        grouped(stored, |kernel| (&kernel.cuda_name, &kernel.file, kernel.line))
    {
        let is_it = |kernel: &&mut Kernel<'_>| kernel.may_be(assessments[0]) && is_source(kernel.case, file);
        let mut same: Vec<&mut Kernel<'_>> = kernels.iter_mut().filter(is_it).collect();
        if same.is_empty() {
            others.push(Kernel::new(name, None));
            same.extend(others.last_mut());
        }
        for kernel in same {
            assessments.iter().for_each(|assessment| kernel.assess(assessment));
        }
    }
    kernels.append(&mut others);
    kernels
}

/// `sets` has each parameter set of the case, from every run.
fn of_case<'a>(document: &'a Document, case: &'a str, sets: &[&'a CaseReport]) -> Vec<Kernel<'a>> {
    let migrations = document.runs.iter().flat_map(|run| &run.migrations);
    let migrations = migrations.filter(|migration| migration.case.as_deref() == Some(case));
    let assessed: Vec<&StoredKernel> = migrations.flat_map(|migration| migration.kernels()).collect();
    let launched = sets.iter().flat_map(|set| counts(set)).flatten().map(|(kernel, _)| kernel);
    let unlaunched = sets.iter().flat_map(|set| &set.reach).flat_map(|reach| &reach.unlaunched_in_source);
    let names = launched
        .chain(assessed.iter().map(|kernel| &kernel.cuda_name))
        .chain(uncaptured(sets.iter().copied()))
        .chain(unlaunched);

    let evidence = proof::CaseEvidence::new(document, case);
    let kernel = |name: &'a String| {
        let mut kernel = Kernel { launches: launches(sets, name), ..Kernel::new(name, Some(case)) };
        kernel.is_uncaptured = uncaptured(sets.iter().copied()).any(|other| is_same(other, name));
        assessed.iter().filter(|stored| is_same(&stored.cuda_name, name)).for_each(|s| kernel.assess(s));
        if kernel.launches != Some(0) {
            kernel.proofs = evidence.proofs(name);
            kernel.times = times::of(document, case, name);
        }
        kernel
    };
    grouped(names, |name| spelling(name).collect::<String>())
        .into_iter()
        .map(|(_, spellings)| kernel(spellings[0]))
        .collect()
}

fn uncaptured<'a>(sets: impl Iterator<Item = &'a CaseReport>) -> impl Iterator<Item = &'a String> {
    sets.flat_map(|set| &set.reach).flat_map(|reach| reach.uncaptured.keys())
}

/// How often the reference launched each kernel in one set, if that is known.
fn counts(set: &CaseReport) -> Option<Vec<(&String, u64)>> {
    match &set.replay {
        Some(replay) => Some(replay.kernels.iter().map(|it| (&it.kernel, it.launches)).collect()),
        None => Some(set.activity.as_ref()?.iter().map(|it| (&it.kernel, it.launches)).collect()),
    }
}

/// A set that was checked on several machines counts once.
fn launches(sets: &[&CaseReport], kernel: &str) -> Option<u64> {
    let mut by_set = BTreeMap::new();
    for set in sets {
        if let Some(counts) = counts(set) {
            let own = counts.into_iter().find(|(name, _)| is_same(name, kernel));
            let most: &mut u64 = by_set.entry(&set.variant).or_default();
            *most = own.map_or(0, |(_, count)| count).max(*most);
        }
    }
    let mut unlaunched = sets.iter().flat_map(|set| &set.reach).flat_map(|reach| &reach.unlaunched_in_source);
    let counted = by_set.into_values().reduce(u64::saturating_add);
    counted.or(unlaunched.any(|name| name == kernel).then_some(0))
}
