//! What a program with directive loops tells of itself, in the file that `PORTPROOF_LOOPS_LOG` names.
//!
//! A device may happen to run a falsely marked loop in order, so equal outputs do not show that its loops are right. Such
//! a program is therefore run once more with `PORTPROOF_WATCH`, where the host runs its loops and follows each access.

use std::path::Path;

use crate::base::error::Error;
use crate::base::text::words::{distinct, listed};
use crate::base::verdict::Verdict;
use crate::case::tuning;
use crate::prove::check::result::Judgement;

pub(super) const LOG: &str = "PORTPROOF_LOOPS_LOG";
pub(super) const TUNING: &str = "PORTPROOF_TUNING";
pub(super) const WATCH: &str = "PORTPROOF_WATCH";
pub(crate) const TUNE_SECONDS: &str = "PORTPROOF_TUNE_SECONDS";

/// Each line has fields, with tabs between them. The first says what the others are.
#[derive(Default)]
pub(crate) struct LoopLog(String);

#[derive(Clone)]
pub(super) enum Watched {
    /// With whether its outputs pass, which come from the serial order.
    Clean {
        passes: bool,
    },
    Fault(String),
    /// The watched run did not end well, and found nothing until then.
    Unfinished(String),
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

    /// What a run with `PORTPROOF_WATCH` has shown. `run` says whether its outputs pass.
    pub(super) fn watched(&self, run: Result<bool, Error>) -> Watched {
        let fault = self
            .lines()
            .find_map(|line| if let ["fault", message] = line[..] { Some(message.to_owned()) } else { None });
        match (fault, run) {
            _ if self.used_device() || !self.was_watched() => {
                Watched::Unfinished(format!("its command does not pass {WATCH} on"))
            }
            (Some(fault), _) => Watched::Fault(fault),
            (None, Err(error)) => Watched::Unfinished(error.message),
            (None, Ok(passes)) => Watched::Clean { passes },
        }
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
            Watched::Clean { passes } => {
                judgement.notes.push("the directive loops that ran were watched: none has a dependence, or uses what is not on the device".into());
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
