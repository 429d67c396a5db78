//! The first page, for whoever signs off: totals, the work that is left, and each kernel, output, race and device.

mod devices;
mod kernels;
mod outputs;
mod races;
mod work;

use super::block::{Block, Cell, Group, HtmlTable, Style, Tone, Total};
use super::evidence;
use crate::base::text::words::{grouped, listed};
use crate::report::document::{Document, PlacedRow};
use crate::report::outcome::ReportOutcome;

/// A longer table goes on under a fold, so that the summary stays near one page.
const MOST_ROWS: usize = 15;

pub(super) fn groups(document: &Document, outcome: &ReportOutcome) -> Vec<Group> {
    let (kernels, work) = (crate::report::kernels::of(document), work::Work::new(outcome));
    let mut totals = kernels::totals(&kernels);
    totals.extend(outputs::total(document));
    totals.extend(races::total(document));
    totals.push(work.total());
    let mut groups = vec![Group::untitled(vec![Block::Totals(totals)])];
    groups.extend(work.groups());
    groups.extend(races::groups(document));
    groups.extend(outputs::groups(document));
    groups.extend(kernels::groups(document, kernels));
    groups.extend(devices::groups(document));
    groups
}

/// Nothing if there are no rows. The worst rows must come first.
fn table(title: &str, header: &[&str], mut rows: Vec<Vec<Cell>>, note: Option<String>) -> Vec<Group> {
    let rest = rows.split_off(rows.len().min(MOST_ROWS));
    let Some(first) = HtmlTable::of(header, rows) else { return Vec::new() };
    let mut groups = vec![Group::new(title, vec![first])];
    let more = format!("{title}: {} more", rest.len());
    groups.extend(
        HtmlTable::of(header, rest).map(|rest| Group { style: Style::Brief, ..Group::new(more, vec![rest]) }),
    );
    groups.extend(note.map(|note| Group::untitled(vec![Block::Note(note)])));
    groups
}

/// What these runs were compared with.
fn references<'a>(runs: impl Iterator<Item = PlacedRow<'a>>) -> String {
    let described = runs.filter_map(|PlacedRow { case, .. }| {
        Some((&case.name, evidence::reference(case.reference.as_ref()?)))
    });
    let sentences =
        grouped(described, |(_, reference)| reference.clone()).into_iter().map(|(reference, cases)| {
            format!("The reference of {}: {reference}.", listed(cases.iter().map(|(case, _)| case)))
        });
    sentences.collect::<Vec<_>>().join(" ")
}

/// `count of all`, which is good only if it is all.
fn share(count: usize, all: usize, label: &'static str) -> Total {
    Total {
        figure: format!("{count} of {all}"),
        label,
        tone: if count == all { Tone::Good } else { Tone::Doubt },
    }
}
