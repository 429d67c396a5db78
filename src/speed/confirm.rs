//! Whether a port that is right at its case's own size is right at the timed one, where there is no golden.

use std::cell::OnceCell;
use std::time::Duration;

use super::examiner::{Examiner, Ruling};
use super::stopwatch::Digests;
use crate::backend::{Device, Math};
use crate::case::Port;
use crate::check::Runner;
use crate::error::{Error, ErrorKind};
use crate::verdict::Verdict;

/// How long one run of the reference may take when it has to be emulated.
const EMULATION: Duration = Duration::from_secs(10);

/// A run at the timed size, and what it gave.
pub(super) struct Witness<'a> {
    pub port: Option<&'a Port>,
    device: &'a Device,
    runner: Runner,
    digests: Digests,
    strict: OnceCell<Option<Digests>>,
}

pub(super) enum Confirmation {
    /// How, in words.
    Right(String),
    Wrong(Ruling),
    /// Why nothing can be said.
    Unknown(String),
}

pub(super) const CHECKED: &str = "checked";

impl<'a> Witness<'a> {
    pub fn new(port: Option<&'a Port>, device: &'a Device, runner: Runner, digests: Digests) -> Self {
        Self { port, device, runner, digests, strict: OnceCell::new() }
    }

    /// Whether the two gave the same bits in the timed mode.
    pub fn matches(&self, other: &Self) -> bool {
        self.digests == other.digests
    }

    /// As [`Self::matches`], or else in strict mode.
    pub fn agrees_with(&self, other: &Self, examiner: &Examiner) -> bool {
        let run = |of: &Self| examiner.digests(of.port, of.device, Math::Strict, &of.runner).ok();
        let strict = |of: &Self| of.strict.get_or_init(|| run(of)).clone();
        self.matches(other)
            || examiner.math != Math::Strict && strict(self).is_some_and(|ours| Some(ours) == strict(other))
    }

    /// The same bits as the reference's settle it, and else a whole check does, which is slow.
    /// A port that is seen to differ from the reference must pass that check.
    pub fn confirm(&self, reference: Option<&Self>, examiner: &Examiner) -> Confirmation {
        if let Some(reference) = reference.filter(|reference| reference.agrees_with(self, examiner)) {
            let mode = if reference.matches(self) { "" } else { " in strict mode" };
            return Confirmation::Right(format!("the same bits as the reference{mode}"));
        }
        let mut hurried = self.runner.clone();
        hurried.instruments.budget = reference.is_none().then_some(EMULATION);
        let port = self.port.expect("the reference needs no confirming");
        let ruling =
            examiner.reference(&hurried).and_then(|_| examiner.check(port, Some(self.device), &self.runner));
        let ruling = ruling.unwrap_or_else(|error: Error| {
            let reason = match error.kind {
                ErrorKind::Timeout => "the reference is too slow",
                _ => error.message.lines().next().unwrap_or_default(),
            };
            Ruling { verdict: Verdict::Inconclusive, reason: Some(reason.into()) }
        });
        match ruling.verdict {
            verdict if verdict.passes() => Confirmation::Right(CHECKED.into()),
            Verdict::Inconclusive if reference.is_none() => {
                Confirmation::Unknown(ruling.reason.unwrap_or_default())
            }
            _ => Confirmation::Wrong(ruling),
        }
    }
}
