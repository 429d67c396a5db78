//! How a report ends, and why. The exit code, the conclusion and JUnit's tests all come from the same items.

use std::collections::BTreeMap;
use std::fmt;

use super::document::Document;
use super::items::{self, ReportItem, State};
use crate::base::text::indented;
use crate::base::text::words::{counted, distinct, listed};
use crate::base::verdict::Verdict;
use crate::prove::check::result::Status;

/// A reader is told of no more reservations than this. JUnit has them all.
const MOST_RESERVATIONS: usize = 20;

pub(crate) struct ReportOutcome {
    pub state: State,
    /// The conclusion, without its headline.
    pub sentence: String,
    pub items: Vec<ReportItem>,
}

/// What a report that has no rows is about. `mutate` and `bench` check ports too, but keep no figures of that.
fn without_checks(document: &Document) -> String {
    let timed = document.timings().filter(|(.., entry)| entry.timed.is_some()).count();
    let runs = || document.runs.iter();
    let mutated = runs().flat_map(|run| &run.mutations).map(|all| all.ports.len()).sum();
    let assessed = runs().flat_map(|run| &run.migrations).map(|all| all.kernels().count()).sum();
    let held = [(timed, "timing"), (mutated, "mutation score"), (assessed, "assessed kernel")].into_iter();
    match listed(held.filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun))) {
        held if held.is_empty() => "no port was checked".into(),
        held => format!("this report holds no check of a port, only {held}"),
    }
}

/// What became of the checks.
fn of_runs(document: &Document, state: State) -> String {
    let mut counts = BTreeMap::new();
    document.rows().for_each(|placed| *counts.entry(placed.row.judgement.verdict).or_insert(0) += 1);
    let all: usize = counts.values().sum();
    let passing = counts.keys().all(|verdict| verdict.passes());
    let counts = listed(counts.iter().rev().map(|(verdict, count)| format!("{count} {verdict}")));
    let wrong = document.rows().filter(|placed| placed.row.judgement.verdict >= Verdict::Diverged);
    let wrong = distinct(wrong.map(|placed| format!("`{}` of {}", placed.row.port, placed.case.name)));
    let ports = distinct(document.rows().map(|placed| (&placed.case.name, &placed.row.port))).len();
    let runs = format!("{}: {counts}", counted(all, "run"));
    // An application may be any program.
    let cuda = if document.rows().any(|placed| placed.is_of_an_application()) { "" } else { "CUDA " };
    match (all, wrong.len()) {
        (0, _) => without_checks(document),
        (_, 0) if passing && state > State::Reserved => format!("no run found a port wrong ({runs})"),
        (_, 0) if passing && ports == 1 => {
            format!("the port computes what its {cuda}reference does ({runs})")
        }
        (_, 0) if passing && ports == 2 => {
            format!("both ports compute what their {cuda}references do ({runs})")
        }
        (_, 0) if passing => format!("all {ports} ports compute what their {cuda}references do ({runs})"),
        (_, 0) => format!("no port was found wrong, but not every run passed ({runs})"),
        (_, 1) => format!("the port {} is wrong ({runs})", listed(wrong)),
        _ => format!("the ports {} are wrong ({runs})", listed(wrong)),
    }
}

impl ReportOutcome {
    pub fn of(document: &Document) -> Self {
        let items = items::of(document);
        let is_checked = document.rows().next().is_some();
        let least = if is_checked { State::Passed } else { State::Reserved };
        let state = items.iter().map(|item| item.state).fold(least, State::max);
        let mut worst_first: Vec<&ReportItem> = items.iter().collect();
        worst_first.sort_by_key(|item| std::cmp::Reverse(item.state));
        let clauses = distinct(worst_first.iter().filter_map(|item| item.clause));
        let all_pass = is_checked && document.rows().all(|placed| placed.row.judgement.verdict.passes());
        let sentence = match (clauses.join("; "), all_pass) {
            (clauses, _) if clauses.is_empty() => format!("{}.", of_runs(document, state)),
            (clauses, true) => format!("{}, but {clauses}.", of_runs(document, state)),
            (clauses, false) => format!("{}; {clauses}.", of_runs(document, state)),
        };
        Self { state, sentence, items }
    }

    pub fn status(&self) -> Status {
        match self.state {
            State::Passed | State::Reserved => Status::Passed,
            State::NoVerdict => Status::NoVerdict,
            State::Wrong => Status::Wrong,
        }
    }

    pub fn headline(&self) -> &'static str {
        match self.state {
            State::Passed => "PASSED",
            State::Reserved => "PASSED WITH RESERVATIONS",
            State::NoVerdict => "NO VERDICT",
            State::Wrong => "FAILED",
        }
    }

    pub fn conclusion(&self) -> String {
        format!("{}: {}", self.headline(), self.sentence)
    }

    /// What a reader must know that the matrix does not show, worst first.
    pub fn reservations(&self) -> Vec<String> {
        let mut told: Vec<&ReportItem> = self.items.iter().filter(|item| item.clause.is_some()).collect();
        told.sort_by_key(|item| std::cmp::Reverse(item.state));
        let mut told =
            distinct(told.into_iter().map(|item| item.detail.lines().next().unwrap_or_default().to_owned()));
        let rest = told.drain(told.len().min(MOST_RESERVATIONS)..).count();
        told.extend((rest > 0).then(|| format!("And {rest} more.")));
        told
    }
}

/// As a terminal shows it.
impl fmt::Display for ReportOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for run in self.items.iter().filter(|item| item.clause.is_none() && item.state != State::Passed) {
            write!(f, "\n{}: {}\n{}", run.suite, run.name, indented(&run.detail))?;
        }
        writeln!(f, "\n{}", self.conclusion())?;
        self.reservations().iter().try_for_each(|reservation| writeln!(f, "- {reservation}"))
    }
}
