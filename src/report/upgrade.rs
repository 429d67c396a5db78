//! Results that an earlier release stored hold some facts only inside notes. This moves them into their fields, once, on reading.

use super::run::{StoredRun, Unassessed};
use crate::base::verdict::Tolerance;
use crate::prove::check::result::{CaseReport, Judgement};

pub(super) fn upgrade(run: &mut StoredRun) {
    for note in std::mem::take(&mut run.notes) {
        match note.split_once(": the migration is not assessed: ") {
            Some((case, why)) => run.unassessed.push(Unassessed { case: case.into(), why: why.into() }),
            None => run.notes.push(note),
        }
    }
    for case in &mut run.cases {
        move_gaps(case);
        case.results.iter_mut().for_each(|row| read_tolerances(&mut row.judgement));
    }
}

fn move_gaps(case: &mut CaseReport) {
    for note in std::mem::take(&mut case.notes) {
        match note.strip_prefix("not covered: ") {
            Some(gap) => case.reach.get_or_insert_default().gaps.push(gap.into()),
            None => case.notes.push(note),
        }
    }
}

fn read_tolerances(judgement: &mut Judgement) {
    if judgement.tolerances.is_empty() {
        let limits = judgement.notes.iter().filter_map(|note| {
            note.strip_prefix('`')?.split_once("` is judged by the case's own tolerance: ")
        });
        judgement.tolerances = limits.map(|(name, limit)| (name.to_owned(), tolerance(limit))).collect();
    }
}

/// From `absolute 1e-3, 9 ULP, in any order` and the like.
fn tolerance(text: &str) -> Tolerance {
    let terms = || text.split(", ");
    let share = |name: &str| terms().find_map(|term| term.strip_prefix(name)?.parse().ok());
    Tolerance {
        absolute: share("absolute "),
        relative: share("relative "),
        ulps: terms().find_map(|term| term.strip_suffix(" ULP")?.parse().ok()),
        l2: share("relative L2 "),
        unordered: terms().any(|term| term == "in any order"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_limit_is_read_back_from_its_stored_sentence() {
        let stored = "absolute 1e-3, relative 2.5e-4, 9 ULP, relative L2 1e-5, in any order";
        let toml = "absolute = 1e-3\nrelative = 2.5e-4\nulps = 9\nl2 = 1e-5\nunordered = true";
        assert_eq!(super::tolerance(stored), toml::from_str(toml).unwrap());
    }
}
