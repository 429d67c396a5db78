//! What a program with directive loops tells of itself, in the file that `PORTPROOF_LOOPS_LOG` names.
//!
//! A device may happen to run a falsely marked loop in order, so equal outputs do not show that its loops are right. Such
//! a program is therefore run once more with `PORTPROOF_WATCH`, where the host runs its loops and follows each access.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::base::text::words::{distinct, listed};
use crate::base::verdict::Verdict;
use crate::case::tuning;
use crate::prove::check::result::Judgement;

pub(super) const LOG: &str = "PORTPROOF_LOOPS_LOG";
pub(super) const TUNING: &str = "PORTPROOF_TUNING";
pub(super) const WATCH: &str = "PORTPROOF_WATCH";
pub(super) const POISON: &str = "PORTPROOF_POISON";
pub(crate) const TUNE_SECONDS: &str = "PORTPROOF_TUNE_SECONDS";

/// Each line has fields, with tabs between them. The first says what the others are.
#[derive(Default)]
pub(crate) struct LoopLog(String);

#[derive(Clone)]
pub(super) enum Watched {
    /// With whether its outputs pass, which come from the serial order.
    Clean {
        passes: bool,
        coverage: Coverage,
    },
    Fault(String),
    /// The watched run did not end well, and found nothing until then.
    Unfinished(String),
}

/// Which of a program's parallel loops have had two iterations, so that a false mark could show.
#[derive(Clone, Default)]
pub(super) struct Coverage {
    /// The place of each, by its name.
    loops: BTreeMap<String, String>,
    reached: BTreeSet<String>,
}

impl Coverage {
    pub fn add(&mut self, other: Self) {
        self.loops.extend(other.loops);
        self.reached.extend(other.reached);
    }

    pub fn unreached_places(&self) -> Vec<String> {
        let unreached = self.loops.iter().filter(|(name, _)| !self.reached.contains(*name));
        distinct(unreached.map(|(_, place)| place.clone()))
    }
}

impl LoopLog {
    pub(super) fn read(path: &Path) -> Self {
        Self(String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned())
    }

    pub fn lines(&self) -> impl Iterator<Item = Vec<&str>> {
        self.0.lines().map(|line| line.split('\t').collect())
    }

    pub fn has_loops(&self) -> bool {
        !self.0.is_empty()
    }

    fn was_watched(&self) -> bool {
        self.lines().any(|line| line == ["started", "watched"])
    }

    fn used_device(&self) -> bool {
        self.lines().any(|line| line == ["started", "device"])
    }

    /// What keeps a run with `PORTPROOF_WATCH` from showing more.
    pub(super) fn obstacle(&self) -> Option<Watched> {
        if self.used_device() || !self.was_watched() {
            return Some(Watched::Unfinished(format!("its command does not pass {WATCH} on")));
        }
        self.lines().find_map(|line| {
            if let ["fault", message] = line[..] { Some(Watched::Fault(message.into())) } else { None }
        })
    }

    /// For each source of poison in a watched run, what is wrong if the outputs show it.
    pub(super) fn poisons(&self) -> Vec<String> {
        self.lines()
            .filter_map(|line| if let ["poison", fault] = line[..] { Some(fault.into()) } else { None })
            .collect()
    }

    pub(super) fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::default();
        for line in self.lines() {
            match line[..] {
                ["loop", name, place] => _ = coverage.loops.insert(name.into(), place.into()),
                ["reached", name] => _ = coverage.reached.insert(name.into()),
                _ => {}
            }
        }
        coverage
    }

    /// Adds what this ordinary run, and the watched one, have shown.
    pub(super) fn amend(&self, watched: &Watched, judgement: &mut Judgement) {
        let tuned = self.lines().filter_map(|line| {
            if let ["ran", place, setting, "tuned"] = line[..] {
                Some(format!("{}: {place} {setting}", tuning::NOTE))
            } else {
                None
            }
        });
        judgement.notes.extend(distinct(tuned));
        let (verdict, reason) = match watched {
            Watched::Fault(fault) => (Verdict::Diverged, fault.clone()),
            _ if self.was_watched() => {
                (Verdict::Inconclusive, format!("its command sets {WATCH}, so its loops ran on no device"))
            }
            Watched::Unfinished(why) => (
                Verdict::Inconclusive,
                format!("its directive loops could not be watched for dependences: {why}"),
            ),
            Watched::Clean { passes, .. } => {
                judgement.notes.push("the directive loops that ran were watched: none has a dependence, or lacks a copy or a `wait`".into());
                return self.allow_for_order(*passes, judgement);
            }
        };
        if verdict >= judgement.verdict {
            let also =
                judgement.reason.take().map(|earlier| format!("\nalso, {earlier}")).unwrap_or_default();
            (judgement.verdict, judgement.reason) = (verdict, Some(reason + also.as_str()));
        }
    }

    /// Reductions of reals and atomics may be done in any order, so a port is not blamed for a difference that they could make.
    fn allow_for_order(&self, passes_in_order: bool, judgement: &mut Judgement) {
        let places = distinct(self.lines().filter_map(|line| {
            if let ["ran", place, _, "reordered"] = line[..] { Some(place) } else { None }
        }));
        if judgement.verdict != Verdict::Diverged || !passes_in_order || places.is_empty() {
            return;
        }
        let found = judgement.reason.take().unwrap_or_default();
        judgement.verdict = Verdict::Inconclusive;
        judgement.reason = Some(format!(
            "{found}\nbut it passes when the host runs its loops in order, and the reductions or atomics at {} may take any order\n\
             if that explains the difference, accept it under [tolerances]",
            listed(places)
        ));
    }
}
