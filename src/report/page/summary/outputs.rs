//! What whole applications wrote: each port's outputs against the reference's, its time, and a picture.

use super::super::block::{Badge, Block, Cell, Group, Tone, Total};
use super::super::panels;
use crate::base::text::words::{grouped, listed};
use crate::base::text::{scientific, seconds, times};
use crate::base::verdict::Verdict;
use crate::report::document::{Document, PlacedRow};

/// The detail has the pictures of further cases.
const MOST_PICTURES: usize = 2;

/// The runs of each port of each application case, worst first.
fn ports(document: &Document) -> Vec<Vec<PlacedRow<'_>>> {
    let rows = document.rows().filter(PlacedRow::is_of_an_application);
    let ports = grouped(rows, |placed| (placed.case.title(), &placed.row.port));
    let mut ports: Vec<_> = ports.into_iter().map(|(_, runs)| runs).collect();
    ports.sort_by_key(|runs| runs.iter().all(passes));
    ports
}

fn passes(placed: &PlacedRow<'_>) -> bool {
    placed.row.judgement.verdict.passes() && placed.case.problem.is_none()
}

pub(super) fn total(document: &Document) -> Option<Total> {
    let ports = ports(document);
    let passing = ports.iter().filter(|runs| runs.iter().all(passes)).count();
    let total = super::share(passing, ports.len(), "ported programs pass");
    let is_wrong = ports.iter().flatten().any(|placed| placed.row.judgement.verdict >= Verdict::Diverged);
    (!ports.is_empty()).then_some(Total { tone: if is_wrong { Tone::Bad } else { total.tone }, ..total })
}

pub(super) fn groups(document: &Document) -> Vec<Group> {
    let ports = ports(document);
    let rows = ports.iter().map(|runs| row(document, runs)).collect();
    let header = ["Case", "Port", "Ran on", "Outputs", "Verdict", "Rel. L2", "Time"];
    let references = super::references(ports.iter().flatten().copied());
    let mut groups = super::table("The application's outputs", &header, rows, Some(references));
    let cases = grouped(ports.iter().flatten(), |placed| &placed.case.name);
    let pictures = cases.iter().filter_map(|(_, runs)| picture(runs)).take(MOST_PICTURES);
    groups.extend(pictures.map(|picture| Group::untitled(vec![picture])));
    groups
}

fn row(document: &Document, runs: &[PlacedRow<'_>]) -> Vec<Cell> {
    let (case, port) = (runs[0].case, &runs[0].row.port);
    let judgements = || runs.iter().map(|placed| &placed.row.judgement);
    let badges =
        grouped(runs, |placed| placed.row.math.to_string()).into_iter().filter_map(|(math, runs)| {
            let worst = runs.iter().map(|placed| placed.row.judgement.verdict).max()?;
            Some(Badge { before: math, ..worst.into() })
        });
    let compilers = listed(runs.iter().filter_map(|placed| Some(&placed.row.compiler.as_ref()?.name)));
    let furthest = judgements().filter_map(|judgement| Some((judgement.relative_l2?, judgement.limit)));
    let (error, limit) = furthest.max_by(|a, b| a.0.total_cmp(&b.0)).unzip();
    let limit = limit.flatten().map(|limit| format!("limit {}", scientific(limit)));
    vec![
        Cell::text(case.title()),
        Cell::text(port),
        Cell::text(listed(runs.iter().filter_map(|placed| placed.row.ran_on.as_ref()))).noted(compilers),
        Cell::text(listed(judgements().flat_map(|judgement| &judgement.observations).map(|it| &it.name))),
        Cell { badges: badges.collect(), ..Cell::default() },
        Cell::number(error.map(scientific)).noted(limit.unwrap_or_default()),
        time(document, runs),
    ]
}

/// What `bench` measured at this size, or else how long the check's run took.
fn time(document: &Document, runs: &[PlacedRow<'_>]) -> Cell {
    let (case, port) = (runs[0].case, &runs[0].row.port);
    let mut benched = document.timings().filter(|(benched, size, entry)| {
        benched.name == case.name
            && size.parameters == case.parameters
            && entry.port == *port
            && !entry.is_unchecked()
    });
    if let Some((median, speedup)) =
        benched.find_map(|(.., entry)| Some((entry.wall_seconds()?, entry.speedup)))
    {
        let note = speedup.map(|factor| format!("{} the reference's speed", times(factor)));
        return Cell::number(Some(seconds(median))).noted(note.unwrap_or("median".into()));
    }
    match runs.iter().max_by_key(|placed| placed.row.math).and_then(|placed| placed.row.speed.seconds) {
        Some(time) if runs.iter().all(passes) => Cell::number(Some(seconds(time))).noted("in the check"),
        _ => Cell::number(None::<String>),
    }
}

/// The first array of the run that is furthest from the reference.
fn picture(runs: &[&PlacedRow<'_>]) -> Option<Block> {
    let drawn = runs.iter().filter_map(|placed| {
        Some((placed, placed.row.figures.as_ref()?.arrays.iter().find(|figure| !figure.views.is_empty())?))
    });
    let (PlacedRow { case, row, .. }, figure) = drawn.max_by(|(a, _), (b, _)| {
        let [a, b] = [a, b].map(|placed| &placed.row.judgement);
        a.verdict.cmp(&b.verdict).then(a.relative_l2.unwrap_or(0.0).total_cmp(&b.relative_l2.unwrap_or(0.0)))
    })?;
    let title = format!("{}: `{}` of `{}`, {} mode", case.title(), figure.name, row.port, row.math);
    panels::first_view(figure, title)
}
