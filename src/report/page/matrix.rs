//! The matrix of case, port and device.

use super::block::{Badge, Block, Cell, Group, HtmlTable, Tone};
use super::devices::place_names;
use super::evidence::EvidenceSections;
use crate::base::text::words::{distinct, grouped, listed};
use crate::base::verdict::{LimitSource, Verdict};
use crate::case::tuning;
use crate::prove::check::PortReach;
use crate::prove::check::result::CaseReport;
use crate::report::document::{Document, PlacedRow};
use crate::report::run::Unassessed;

/// More devices go on in another table, so that each fits on paper.
const MOST_COLUMNS: usize = 4;

pub(super) fn groups(document: &Document, evidence: &EvidenceSections<'_>) -> Vec<Group> {
    let mut devices = grouped(document.rows(), |placed| {
        place_names(placed.row.device.as_ref(), placed.row.ran_on.as_ref())
    });
    devices.sort_by_key(|(_, rows)| rows[0].row.device.is_none());
    let cases = grouped(document.rows(), |placed| placed.case.title());
    let subjects: Vec<_> = cases
        .iter()
        .flat_map(|(title, rows)| distinct(rows.iter().map(move |placed| (title, &placed.row.port))))
        .collect();
    let mut blocks = Vec::new();
    for columns in devices.chunks(MOST_COLUMNS) {
        let heads = columns.iter().map(|((name, driver), _)| Cell::text(name).noted(driver));
        let header = [Cell::text("Case"), Cell::text("Port")].into_iter().chain(heads).collect();
        let rows = subjects.iter().filter_map(|&(title, port)| {
            let is_subject =
                |placed: &&PlacedRow<'_>| placed.row.port == *port && placed.case.title() == *title;
            let runs: Vec<Vec<_>> =
                columns.iter().map(|(_, rows)| rows.iter().filter(is_subject).copied().collect()).collect();
            let cells = runs.iter().map(|runs| cell(runs, evidence));
            runs.iter()
                .any(|runs| !runs.is_empty())
                .then(|| [Cell::text(title), Cell::text(port)].into_iter().chain(cells).collect())
        });
        blocks.push(Block::Table(HtmlTable { header, rows: rows.collect() }));
    }
    if blocks.is_empty() {
        return Vec::new();
    }
    blocks.push(Block::Note(key(document)));

    let skipped = document.rows().filter(|placed| placed.row.judgement.verdict == Verdict::Skipped);
    let skipped =
        grouped(skipped, |placed| (&placed.case.name, &placed.row.port, &placed.row.judgement.reason))
            .into_iter()
            .map(|((case, port, why), rows)| {
                let devices = listed(rows.iter().filter_map(|placed| placed.row.device.as_ref()));
                let on = if devices.is_empty() { devices } else { format!(" on {devices}") };
                format!("{case}: `{port}` was skipped{on}: {}", why.as_deref().unwrap_or_default())
            });
    let of_cases = document.cases().flat_map(|(_, case)| {
        let ports = case.reach.iter().flat_map(|reach| &reach.ports).filter_map(PortReach::summary);
        let notes = case.notes.iter().map(move |note| with_device_named(note, case));
        ports.chain(notes).map(|note| (case.name.as_str(), note))
    });
    let of_cases = said_once(of_cases).into_iter().chain(notes_of_runs(document));
    let tuned = document.rows().flat_map(|placed| {
        let notes = placed.row.judgement.notes.iter().filter(|note| note.starts_with(tuning::NOTE));
        let on = placed.row.device.as_ref().map(ToString::to_string).unwrap_or_default();
        notes.map(move |note| format!("{}: `{}` on {on} was {note}", placed.case.name, placed.row.port))
    });
    let notes = distinct(skipped.chain(tuned).chain(of_cases));
    blocks.extend((!notes.is_empty()).then_some(Block::List(notes)));
    vec![Group::untitled(blocks)]
}

/// Each note once, after the names of the cases that have it.
pub(super) fn said_once<'a>(notes: impl IntoIterator<Item = (&'a str, String)>) -> Vec<String> {
    let notes = grouped(notes, |(_, note)| note.clone()).into_iter();
    notes
        .map(|(note, all)| format!("{}: {note}", distinct(all.iter().map(|(case, _)| *case)).join(", ")))
        .collect()
}

/// An id such as `opencl:1` means something only on the machine that ran the check.
fn with_device_named(note: &str, case: &CaseReport) -> String {
    let devices = case.results.iter().filter_map(|row| row.device.as_ref());
    devices.fold(note.to_owned(), |note, device| {
        note.replace(&format!(" on {};", device.id), &format!(" on {device};"))
    })
}

/// That one machine could not assess a migration is no news if another did.
fn notes_of_runs(document: &Document) -> Vec<String> {
    let migrations = document.runs.iter().flat_map(|run| &run.migrations);
    let assessed = distinct(migrations.filter_map(|migration| migration.case.as_deref()));
    let unassessed = (document.runs.iter().flat_map(|run| &run.unassessed))
        .filter(|unassessed| !assessed.contains(&unassessed.case.as_str()))
        .map(|Unassessed { case, why }| (case.as_str(), format!("the migration is not assessed: {why}")));
    document.runs.iter().flat_map(|run| run.notes.clone()).chain(said_once(unassessed)).collect()
}

/// Runs of one mode are shown apart unless they agree, so that a pass on one machine hides no failure on another.
fn cell(runs: &[PlacedRow<'_>], evidence: &EvidenceSections<'_>) -> Cell {
    if runs.is_empty() {
        return Badge::new(Tone::Quiet, "not run").into();
    }
    let has_own_limit = |placed: &PlacedRow<'_>| {
        placed.row.judgement.observations.iter().any(|c| c.finding.limit_source == Some(LimitSource::User))
    };
    let mut runs = runs.to_vec();
    runs.sort_by_key(|placed| (placed.row.math, std::cmp::Reverse(placed.row.judgement.verdict)));
    let alike = grouped(runs, |p| {
        (p.row.math.to_string(), p.row.judgement.verdict.to_string(), p.is_emulated(), has_own_limit(p))
    });
    let badge = |((mode, _, is_emulated, has_own_limit), runs): (_, Vec<PlacedRow<'_>>)| {
        let remarks = [
            (runs.len() > 1, format!("×{}", runs.len())),
            (is_emulated, "emulated".into()),
            (has_own_limit, "own limit".into()),
        ];
        let remarks: Vec<String> = remarks
            .into_iter()
            .filter_map(|(applies, remark): (bool, _)| applies.then_some(remark))
            .collect();
        Badge {
            before: mode,
            after: remarks.join(", "),
            link: evidence.anchor(runs[0].row),
            ..runs[0].row.judgement.verdict.into()
        }
    };
    Cell { badges: alike.into_iter().map(badge).collect(), ..Cell::default() }
}

/// What the words in this matrix mean.
fn key(document: &Document) -> String {
    let mut verdicts: Vec<Verdict> = document.rows().map(|placed| placed.row.judgement.verdict).collect();
    verdicts.sort();
    verdicts.dedup();
    let meanings = verdicts.into_iter().map(|verdict| match verdict {
        Verdict::Identical => "Identical: the reference's bits.",
        Verdict::Equivalent => "Equivalent: inside the limit, which is measured from the reference's own rounding noise unless the case sets its own.",
        Verdict::Skipped => "Skipped: not run, and no pass.",
        Verdict::Inconclusive => "Inconclusive: the case could not tell a wrong port from a right one.",
        Verdict::Diverged => "Diverged: it computes something else.",
        Verdict::Failed => "Failed: it does not build, crashes, hangs or breaches a guard.",
    });
    let emulated = document
        .rows()
        .any(|placed| placed.is_emulated())
        .then_some("Emulated: the reference did not run on a GPU.");
    let modes = "Strict mode turns off fused multiply-adds and inexact division on both sides; default mode is what ships.";
    meanings.chain(emulated).chain([modes]).collect::<Vec<_>>().join(" ")
}
