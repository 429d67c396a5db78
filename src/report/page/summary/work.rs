//! The work that is left: every item of the outcome that is not a plain pass, worst first.

use super::super::block::{Badge, Cell, Group, Tone, Total};
use crate::base::text::words::{distinct, grouped, listed, quoted};
use crate::report::items::{CheckedRun, ReportItem, State, Topic};
use crate::report::outcome::ReportOutcome;

/// Of a cause. The detail has the rest.
const MOST_CHARACTERS: usize = 240;

pub(super) struct Work(Vec<Task>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Task {
    state: State,
    what: String,
    /// The cause, or the way on.
    more: String,
}

impl Work {
    pub fn new(outcome: &ReportOutcome) -> Self {
        let (mut runs, mut races, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for item in outcome.items.iter().filter(|item| item.state != State::Passed) {
            match &item.topic {
                Topic::Run(run) => runs.push((item.state, run)),
                Topic::Race { kernel } => races.push((item.state, kernel)),
                Topic::Other => others.push(of_item(item)),
            }
        }
        let alike = grouped(runs, |(state, run)| (*state, &run.case, &run.port, run.verdict as u8));
        let runs = alike.iter().map(|(_, runs)| of_runs(runs));
        let mut tasks = distinct(of_races(&races).into_iter().chain(runs).chain(others));
        tasks.sort_by_key(|task| std::cmp::Reverse(task.state));
        Self(tasks)
    }

    pub fn total(&self) -> Total {
        let tone = self.0.first().map_or(Tone::Good, |worst| worst.state.into());
        let label = if self.0.len() == 1 { "thing left to do" } else { "things left to do" };
        Total { figure: self.0.len().to_string(), label, tone }
    }

    pub fn groups(&self) -> Vec<Group> {
        let rows = self.0.iter().map(|task| {
            let word = match task.state {
                State::Wrong => "fails",
                State::NoVerdict => "no verdict",
                State::Reserved | State::Passed => "reservation",
            };
            vec![Badge::new(task.state.into(), word).into(), Cell::prose(&task.what).noted(&task.more)]
        });
        super::table("The work that is left", &["Weight", "What"], rows.collect(), None)
    }
}

fn of_item(item: &ReportItem) -> Task {
    let (what, more) = item.detail.split_once('\n').unwrap_or((&item.detail, ""));
    Task { state: item.state, what: what.into(), more: one_line(more) }
}

/// The runs of one port of a case that have one verdict. The first gives the reason.
fn of_runs(runs: &[(State, &CheckedRun)]) -> Task {
    let devices = listed(runs.iter().filter_map(|(_, run)| run.device.as_ref()));
    let on = if devices.is_empty() { devices } else { format!(" on {devices}") };
    let (state, CheckedRun { case, port, verdict, reason, .. }) = runs[0];
    Task {
        state,
        what: format!("{case}: `{port}`{on}: {verdict}"),
        more: one_line(reason.as_deref().unwrap_or_default()),
    }
}

fn of_races(races: &[(State, &String)]) -> Option<Task> {
    Some(Task {
        state: races.iter().map(|&(state, _)| state).max()?,
        what: format!("The CUDA source races in {}", quoted(races.iter().map(|(_, kernel)| kernel))),
        more: "mend the source and the port alike, and check again".into(),
    })
}

fn one_line(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let line = lines.join("; ").replace(":; ", ": ");
    match line.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
