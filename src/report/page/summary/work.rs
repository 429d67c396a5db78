//! The work that is left: every item of the outcome that is not a plain pass, worst first.

use super::super::block::{Badge, Cell, Group, Tone, Total};
use crate::base::text::words::{distinct, grouped, listed};
use crate::report::items::{ReportItem, State};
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
        let open = outcome.items.iter().filter(|item| item.state != State::Passed);
        let (runs, others): (Vec<&ReportItem>, Vec<_>) = open.partition(|item| item.run.is_some());
        let alike = grouped(runs, |item| {
            (item.state, item.run.as_ref().map(|run| (&run.case, &run.port, run.verdict as u8)))
        });
        let mut tasks =
            distinct(alike.iter().map(|(_, items)| of_runs(items)).chain(others.into_iter().map(of_item)));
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
fn of_runs(items: &[&ReportItem]) -> Task {
    let runs: Vec<_> = items.iter().filter_map(|item| item.run.as_ref()).collect();
    let devices = listed(runs.iter().filter_map(|run| run.device.as_ref()));
    let on = if devices.is_empty() { devices } else { format!(" on {devices}") };
    let first = runs[0];
    let what = format!("{}: `{}`{on}: {}", first.case, first.port, first.verdict);
    Task { state: items[0].state, what, more: one_line(first.reason.as_deref().unwrap_or_default()) }
}

fn one_line(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let line = lines.join("; ").replace(":; ", ": ");
    match line.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
