//! What became of the faults that `mutate` planted.

use super::block::{Badge, Block, Cell, Group, HtmlTable, Tone};
use crate::base::text::words::{counted, distinct, listed};
use crate::prove::check::result::Status;
use crate::prove::mutate::{MutantOutcome, Mutations, per_cent};
use crate::report::document::Document;

const MOST_MUTANTS: usize = 40;

pub(super) fn groups(document: &Document) -> Vec<Group> {
    let all: Vec<&Mutations> = document.runs.iter().flat_map(|run| &run.mutations).collect();
    let ports =
        || all.iter().flat_map(|&mutations| mutations.ports.iter().map(move |port| (mutations, port)));
    let rows = ports().map(|(mutations, port)| {
        let badge = match (&port.unmutated, port.status(mutations.least_score)) {
            (Some(unfit), _) => Badge { after: "before any mutation".into(), ..unfit.verdict.into() },
            (None, Status::Passed) => Badge::new(Tone::Good, "passed"),
            (None, _) => Badge::new(Tone::Doubt, if port.score.is_some() { "weak" } else { "no verdict" }),
        };
        let counts = port.counts;
        let counts = [counts.caught, counts.survived, counts.inconclusive, counts.unchanged, counts.unbuilt];
        let demanded = mutations.least_score.map(|least| format!("at least {least}%")).unwrap_or_default();
        let cells = [
            Cell::text(&mutations.case),
            Cell::text(&port.port).noted(listed(mutations.devices.iter().map(|device| &device.name))),
            badge.into(),
            Cell::number(port.score.map(per_cent))
                .with_bar(port.score.map(|score| score / 100.0))
                .noted(demanded),
            Cell::number(Some(format!("{} of {}", port.mutants.len(), port.possible))),
        ];
        cells.into_iter().chain(counts.map(|count| Cell::number(Some(count)))).collect()
    });
    let header = [
        "Case",
        "Port",
        "Outcome",
        "Score",
        "Mutants",
        "Caught",
        "Survived",
        "Inconclusive",
        "No effect",
        "Not built",
    ];
    let Some(table) = HtmlTable::of(&header, rows) else { return Vec::new() };
    let opening = "A pass is worth what the case would have caught. One porting fault at a time was planted in each port. \
                   The score is the share that was caught, of those that build; a survivor changes a result and still passes.";
    let advice = ports().flat_map(|(mutations, port)| {
        port.advice.iter().chain(&port.notes).map(|line| format!("{}: {line}", mutations.case))
    });
    let mut groups =
        vec![Group::untitled(vec![Block::Paragraph(opening.into()), table, Block::List(distinct(advice))])];

    for (mutations, port) in ports() {
        let mut missed: Vec<_> = port
            .mutants
            .iter()
            .filter(|m| !matches!(m.outcome, MutantOutcome::Caught { .. } | MutantOutcome::Unbuilt { .. }))
            .collect();
        missed.sort_by_key(|mutant| {
            (
                matches!(mutant.outcome, MutantOutcome::Unchanged { .. }),
                !matches!(mutant.outcome, MutantOutcome::Survived { .. }),
            )
        });
        let rows = missed.iter().take(MOST_MUTANTS).map(|mutant| {
            let place = Cell::text(format!("{}:{}", mutant.file, mutant.line)).noted(mutant.fault);
            vec![
                place,
                Cell::code(format!("- {}\n+ {}", mutant.before, mutant.after)),
                Cell::prose(&mutant.outcome),
            ]
        });
        let Some(table) = HtmlTable::of(&["Place", "Change", "Outcome"], rows) else { continue };
        let rest = (missed.len() > MOST_MUTANTS)
            .then(|| Block::Note(format!("These are the first {MOST_MUTANTS}; the JSON has all.")));
        let title =
            format!("{}, {}: {} not caught", mutations.case, port.port, counted(missed.len(), "mutant"));
        let group = Group::new(title, [table].into_iter().chain(rest).collect());
        groups.push(if port.counts.survived > 0 { group } else { group.folded() });
    }
    groups
}
