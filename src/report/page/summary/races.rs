//! The races of the CUDA source: both accesses, the element, and the usual fix.

use super::super::block::{Cell, Group, Tone, Total};
use crate::base::text::words::distinct;
use crate::device::backend::Race;
use crate::report::document::Document;

/// Each with its case. One that shows in several parameter sets or results comes once.
fn races(document: &Document) -> Vec<(&str, &Race)> {
    let mut races: Vec<(&str, &Race)> = Vec::new();
    for (_, case) in document.cases() {
        for race in &case.races {
            if !races.iter().any(|(name, known)| *name == case.name && known.is_same(race)) {
                races.push((&case.name, race));
            }
        }
    }
    races
}

/// Nothing if none was found, since not every check looks for them.
pub(super) fn total(document: &Document) -> Option<Total> {
    let count = races(document).len();
    let label = if count == 1 { "race in the CUDA" } else { "races in the CUDA" };
    (count > 0).then(|| Total { figure: count.to_string(), label, tone: Tone::Doubt })
}

pub(super) fn groups(document: &Document) -> Vec<Group> {
    let has_cases = distinct(document.cases().map(|(_, case)| &case.name)).len() > 1;
    let rows = races(document).into_iter().map(|(case, race)| {
        let [first, second] = &race.accesses;
        vec![
            Cell::code(&race.kernel).noted(if has_cases { case } else { "" }),
            // The index stays on one line.
            Cell::prose(race.element().replace(", ", ",\u{a0}")),
            Cell::text(format!("{first}\n{second}")).noted(race.summary()),
            Cell::text(race.fix()),
        ]
    });
    super::table(
        "Races in the CUDA source",
        &["Kernel", "Buffer", "The two accesses", "Usual fix"],
        rows.collect(),
        None,
    )
}
