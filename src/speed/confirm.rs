//! Whether two runs agree at the size that is timed, where there is no golden and a whole check is slow.

use std::cell::OnceCell;

use super::examiner::Examiner;
use super::stopwatch::Digests;
use crate::backend::{Device, Math};
use crate::case::Port;
use crate::check::Runner;
use crate::error::Error;

/// A run that has been timed, and what it gave.
pub(super) struct Witness<'a> {
    pub port: Option<&'a Port>,
    pub device: &'a Device,
    pub runner: Runner,
    digests: Digests,
    strict: OnceCell<Result<Digests, Error>>,
}

impl<'a> Witness<'a> {
    pub fn new(port: Option<&'a Port>, device: &'a Device, runner: Runner, digests: Digests) -> Self {
        Self { port, device, runner, digests, strict: OnceCell::new() }
    }

    /// Whether the two gave the same bits as they were timed.
    pub fn matches(&self, other: &Self) -> bool {
        self.digests == other.digests
    }

    /// As [`Self::matches`], or else in strict mode.
    pub fn agrees_with(&self, other: &Self, examiner: &Examiner) -> bool {
        let strict = |of: &Self| {
            of.strict.get_or_init(|| examiner.strict_digests(of.port, of.device, &of.runner)).clone().ok()
        };
        self.matches(other)
            || examiner.math != Math::Strict && strict(self).is_some_and(|ours| Some(ours) == strict(other))
    }
}
