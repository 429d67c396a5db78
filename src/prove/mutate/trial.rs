//! Runs one mutant until something catches it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::plan::Planned;
use super::report::{Catch, Margin, Mutant, MutantOutcome, SurvivalCause};
use super::stage::{Hashes, Stage, hashes, uncached};
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::base::verdict::Verdict;
use crate::case::{Case, DEFAULT_SET};
use crate::device::backend::Math;
use crate::device::run::Progress;
use crate::job::Runner;
use crate::prove::check::result::Row;
use crate::prove::check::{self, EarlyJudge};

/// A mutant has hung once it is silent this many times as long as the port ever was, for each job.
const SILENCE_FACTOR: u32 = 10;
const LEAST_TIMEOUT: Duration = Duration::from_secs(5);

/// One change, and where it is in each stage that compiles it.
#[derive(Default)]
pub(super) struct MutantCandidate<'a> {
    pub sites: Vec<(usize, &'a Planned)>,
}

impl MutantCandidate<'_> {
    pub fn first(&self) -> &Planned {
        self.sites[0].1
    }

    pub fn launched_sites(&self) -> impl Iterator<Item = (usize, &Planned)> {
        self.sites.iter().copied().filter(|(_, planned)| !planned.kernels.is_empty())
    }

    pub fn is_unlaunched(&self) -> bool {
        self.launched_sites().next().is_none()
    }

    pub fn describe(&self, stages: &[Stage], outcome: MutantOutcome) -> Mutant {
        let (stage, Planned { mutation, owner, .. }) = (&stages[self.sites[0].0], self.first());
        let (place, text) = (stage.place(mutation), &stage.source.text);
        let lines = stage.source.lines_around(&mutation.bytes);
        let on_one_line = |text: &str| Vec::from_iter(text.lines().map(str::trim)).join(" ");
        Mutant {
            file: place.file,
            line: place.line,
            column: place.column,
            within: owner.clone(),
            fault: mutation.fault,
            before: on_one_line(&text[lines.clone()]),
            after: on_one_line(&mutation.applied(text, lines)),
            outcome,
        }
    }
}

/// What one thread needs to run mutants.
pub(super) struct MutantRunner<'a> {
    pub stages: &'a [Stage],
    /// That of each stage.
    pub cases: Vec<Rc<Case>>,
    pub port: &'a str,
    pub runner: Runner,
    pub jobs: usize,
}

/// How one run of a text ended.
pub(super) enum MutantRun {
    Passed(Box<Row>, Hashes),
    Ended(MutantOutcome),
}

impl MutantRunner<'_> {
    pub fn outcome(&self, candidate: &MutantCandidate<'_>) -> Result<MutantOutcome, Error> {
        if candidate.is_unlaunched() {
            return Ok(MutantOutcome::Unchanged { cause: Some(SurvivalCause::NeverLaunched) });
        }
        let (mut doubt, mut nearest, mut has_changed) = (None, None::<Margin>, false);
        for (number, planned) in candidate.launched_sites() {
            let stage = &self.stages[number];
            let text = planned.mutation.applied(&stage.source.text, 0..stage.source.text.len());
            for (&math, steady) in &stage.steady {
                match self.run(number, math, &text)? {
                    // A later run may still show that it is wrong.
                    MutantRun::Ended(outcome @ MutantOutcome::Inconclusive { .. }) => {
                        doubt = doubt.or(Some(outcome))
                    }
                    MutantRun::Ended(outcome) => return Ok(outcome),
                    MutantRun::Passed(row, hashes) => {
                        has_changed |= steady.iter().any(|(key, hash)| hashes.get(key) != Some(hash));
                        let differing = row.judgement.observations.iter().filter(|compared| {
                            let key = (compared.name.clone(), compared.index);
                            steady.get(&key) != hashes.get(&key)
                        });
                        let margins =
                            differing.map(|compared| Margin::new(compared, self.run_name(number, math)));
                        nearest = margins.chain(nearest).max_by(|a, b| a.share().total_cmp(&b.share()));
                    }
                }
            }
        }
        Ok(doubt.unwrap_or(match nearest {
            Some(margin) => MutantOutcome::Survived { margin, port_varies: !has_changed },
            None => MutantOutcome::Unchanged { cause: None },
        }))
    }

    /// As short as tells it from the other runs.
    fn run_name(&self, number: usize, math: Math) -> String {
        let stage = &self.stages[number];
        let set = (stage.variant != DEFAULT_SET).then(|| format!("[{}] ", stage.variant));
        let has_others = self.stages.iter().any(|other| other.device != stage.device);
        let device = has_others.then(|| format!(" on {}", stage.device.id));
        format!("{}{math}{}", set.unwrap_or_default(), device.unwrap_or_default())
    }

    /// The time limit, unless the user gave one.
    fn timeout(&self, number: usize) -> Duration {
        let short = self.stages[number].longest_silence * SILENCE_FACTOR * self.jobs as u32;
        let short = Duration::from_secs(short.as_secs() + 1).max(LEAST_TIMEOUT);
        self.runner.timeout.unwrap_or(short.min(self.runner.timeout(&self.cases[number])))
    }

    /// Runs and judges `text` in place of the port.
    pub fn run(&self, number: usize, math: Math, text: &str) -> Result<MutantRun, Error> {
        let (stage, case, folder) = (&self.stages[number], &self.cases[number], files::scratch_folder()?);
        let (port, spool, file) =
            (case.port(self.port)?, folder.path().join("spool"), folder.path().join("mutant.cl"));
        files::write(&file, text.as_bytes())?;

        let (doing, divergence) = (Rc::new(RefCell::new(String::new())), Rc::new(RefCell::new(None)));
        let early =
            EarlyJudge::new(Rc::clone(case), port, stage.device.clone(), math, Arc::clone(&stage.reference));
        let (early, watched, found, last) =
            (RefCell::new(early), spool.clone(), divergence.clone(), doing.clone());
        let watchdog = move || {
            found.replace(early.borrow_mut().divergence(&watched));
            found
                .borrow()
                .as_ref()
                .map_or(Ok(()), |reason: &String| Err(Error::new(ErrorKind::NoVerdict, reason)))
        };
        let runner = Runner {
            substitute: Some(file),
            watchdog: Some(Rc::new(watchdog)),
            watcher: Rc::new(move |_, progress: Progress| drop(last.replace(progress.doing))),
            timeout: Some(self.timeout(number)),
            ..uncached(&self.runner, folder.path())
        };
        let judged = check::judge_port(case, port, &stage.device, math, &stage.reference, &runner, &spool);

        let run = self.run_name(number, math);
        let first_line = |reason: &str| {
            let line = reason.lines().next().unwrap_or_default();
            line.trim_end_matches("; its last output:").to_owned()
        };
        let caught =
            |by, reason: &str| MutantOutcome::Caught { by, run: run.clone(), reason: first_line(reason) };
        let error = match (judged, divergence.take()) {
            (_, Some(reason)) => return Ok(MutantRun::Ended(caught(Catch::Difference, &reason))),
            (Err(error), _) => error,
            (Ok(row), _) => {
                let reason = row.judgement.reason.as_deref().unwrap_or_default();
                return Ok(match row.judgement.verdict {
                    Verdict::Diverged => MutantRun::Ended(caught(Catch::Difference, reason)),
                    Verdict::Failed => MutantRun::Ended(caught(Catch::Failure, reason)),
                    verdict if verdict.passes() => {
                        MutantRun::Passed(Box::new(row.clone()), hashes(&row, &spool)?)
                    }
                    _ => MutantRun::Ended(MutantOutcome::Inconclusive { run, reason: first_line(reason) }),
                });
            }
        };
        let unbuilt = |reason: &str| MutantOutcome::Unbuilt { reason: first_line(reason) };
        let has_started = !["", "building"].contains(&doing.borrow().as_str());
        Ok(MutantRun::Ended(match error.kind {
            ErrorKind::NoVerdict | ErrorKind::Unavailable | ErrorKind::Stopped | ErrorKind::NotTried => {
                return Err(error);
            }
            ErrorKind::Build => {
                let complaint = error.message.lines().find(|line| line.contains("error"));
                unbuilt(complaint.unwrap_or(&error.message))
            }
            // It asks for more than the device has, or than its launch gives.
            ErrorKind::Unsupported | ErrorKind::Race | ErrorKind::Mismatch => unbuilt(&error.message),
            _ if !has_started => unbuilt(&error.message),
            ErrorKind::Timeout | ErrorKind::OverBudget => caught(Catch::Hang, &error.message),
            ErrorKind::Fault | ErrorKind::BadInput => caught(Catch::Failure, &error.message),
        }))
    }
}
