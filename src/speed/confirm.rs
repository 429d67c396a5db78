//! Whether a port that is right at its case's own size is right at the timed one, where there is no golden.

use std::cell::OnceCell;

use super::digests::Digests;
use super::timer::{Ruling, Timer};
use crate::base::error::Error;
use crate::base::verdict::Verdict;
use crate::case::Port;
use crate::device::backend::{Api, Device, Math};
use crate::job::Runner;

/// The ways on from a size that was timed and could not be checked.
pub(crate) const TO_CHECK_THE_SIZE: &str = "to check it, give `bench` or `tune` more `--emulation SECONDS`, \
    or a smaller size with `--set` or `--size case`; `--unchecked-size` accepts it unchecked";

/// A run at the timed size, and what it gave.
pub(super) struct Witness<'a> {
    pub port: Option<&'a Port>,
    device: Device,
    runner: Runner,
    digests: Digests,
    strict: OnceCell<Option<Digests>>,
}

pub(super) enum Confirmation {
    /// How, in words.
    Right(String),
    /// It was compared, and did not pass.
    Wrong(Ruling),
    /// Why there is nothing to compare it with.
    Unknown(String),
}

pub(super) const CHECKED: &str = "checked";

impl<'a> Witness<'a> {
    pub fn new(port: Option<&'a Port>, device: &Device, runner: Runner, digests: Digests) -> Self {
        Self { port, device: device.clone(), runner, digests, strict: OnceCell::new() }
    }

    /// The reference on the emulator. That is slow, so it runs in strict mode alone.
    fn emulated(timer: &Timer, runner: &Runner) -> Result<Self, Error> {
        let (host, digests) = timer.emulated(runner)?;
        let strict = OnceCell::from(Some(digests.clone()));
        Ok(Self { strict, ..Self::new(None, host, runner.clone(), digests.clone()) })
    }

    /// Whether the two gave the same bits in the timed mode.
    pub fn matches(&self, other: &Self) -> bool {
        self.digests.has_the_bits_of(&other.digests)
    }

    /// What it gives in strict mode, if it runs there.
    fn strict(&self, timer: &Timer) -> Option<&Digests> {
        let run = || timer.digests(self.port, &self.device, Math::Strict, &self.runner).ok();
        self.strict.get_or_init(run).as_ref()
    }

    /// As [`Self::matches`], or else in strict mode.
    pub fn agrees_with(&self, other: &Self, timer: &Timer) -> bool {
        let matches_strictly = || {
            let both = self.strict(timer).zip(other.strict(timer));
            both.is_some_and(|(ours, theirs)| ours.has_the_bits_of(theirs))
        };
        self.matches(other) || timer.math != Math::Strict && matches_strictly()
    }

    /// `reference` is its run at this size, if it has had one. Else a golden takes its place, or the emulator.
    pub fn confirm(&self, reference: Option<&Self>, timer: &Timer) -> Confirmation {
        match reference {
            Some(reference) => self.compare(reference, timer),
            None if timer.has_golden() => self.check(timer),
            None => match Self::emulated(timer, &self.runner) {
                Ok(reference) => self.compare(&reference, timer),
                Err(error) => Confirmation::Unknown(format!(
                    "the reference could not be emulated at this size: {}",
                    error.message.lines().next().unwrap_or_default()
                )),
            },
        }
    }

    /// The same bits as the reference's settle it, and else a whole check does, which is slow.
    fn compare(&self, reference: &Self, timer: &Timer) -> Confirmation {
        if !reference.agrees_with(self, timer) || !reference.strict(timer).is_some_and(Digests::are_evidence)
        {
            return self.check(timer);
        }
        let emulated = if reference.device.api == Api::Host { "emulated " } else { "" };
        let mode = if reference.matches(self) { "" } else { " in strict mode" };
        Confirmation::Right(format!("the same bits as the {emulated}reference{mode}"))
    }

    fn check(&self, timer: &Timer) -> Confirmation {
        let port = self.port.expect("the reference needs no confirming");
        let reference = timer.reference(&timer.for_reference(&self.runner));
        match reference.and_then(|_| timer.check(port, Some(&self.device), &self.runner)) {
            Ok(ruling) if ruling.verdict.passes() => Confirmation::Right(CHECKED.into()),
            Ok(ruling) => Confirmation::Wrong(ruling),
            Err(error) => {
                Confirmation::Wrong(Ruling { verdict: Verdict::Inconclusive, reason: Some(error.message) })
            }
        }
    }
}
