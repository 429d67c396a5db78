//! The reference for a source that races: a sample of the launches of its other kernels, each from saved inputs.
//!
//! To the rest of `check` that is a run like any other, with an observation of what each launch can write. So it has
//! the same probes, guards and limits. Only its verdicts are then sorted by kernel, and none of them passes the case.

use std::collections::BTreeMap;

use super::measure::{Keep, measure};
use super::races::{Repeats, Search};
use super::result::{KernelReplay, Obstacle, ReplayReport, Row};
use crate::base::error::Error;
use crate::base::verdict::Verdict;
use crate::case::golden::{Recorded, Reference};
use crate::case::{Case, Port};
use crate::device::backend::{Api, Math};
use crate::device::run::Replay;
use crate::job::Runner;

pub(super) struct Replayed {
    pub report: ReplayReport,
    /// `None` if no kernel is left to replay. Every run of the runner makes only the replayed launches.
    pub runs: Option<(Reference, Runner)>,
}

/// Whether a port makes the launches of the reference, one for one.
pub(super) fn can_replay(port: Option<&Port>) -> bool {
    port.is_none_or(|port| port.runs_on_opencl() && port.sequence.is_none())
}

impl Replayed {
    pub fn new(case: &Case, search: &Search, modes: &[Math], runner: &Runner) -> Result<Self, Error> {
        let mut obstacles = obstacles(search);
        let (replay, runs) = loop {
            let replay = search.replay(|kernel| obstacles.contains_key(kernel));
            if replay.launches.is_empty() {
                break (replay, None);
            }
            let runner = Runner { replay: Some(replay.clone()), ..runner.clone() };
            let reference = measure(case, &search.device, modes, Keep::All, &runner)?;
            let varying = varying_kernels(case, &reference, &replay)?;
            if varying.is_empty() {
                break (replay, Some((reference, runner)));
            }
            obstacles.extend(varying.into_iter().map(|kernel| (kernel, Obstacle::Varies)));
        };

        let mut counts = search.survey.counts.clone();
        if search.cut_short.is_some() || search.survey.shortened_after.is_some() {
            let mut unseen = case.workload.needs(None, &search.device).kernels;
            unseen.retain(|kernel| counts.iter().all(|(seen, _)| seen != kernel));
            counts.extend(unseen.into_iter().map(|kernel| (kernel, 0)));
        }
        let kernel_replay = |(kernel, launches): (String, u64)| {
            let replayed = replay.launches.iter().filter(|launch| launch.kernel == kernel).count();
            let obstacle = obstacles.remove(&kernel).or_else(|| match &runs {
                Some((reference, _)) if replayed > 0 => {
                    (!has_signal(&kernel, reference, &replay)).then_some(Obstacle::NoSignal)
                }
                _ => Some(Obstacle::NotReached),
            });
            KernelReplay { kernel, launches, replayed, obstacle }
        };
        let report = ReplayReport {
            kernels: counts.into_iter().map(kernel_replay).collect(),
            shortened_after: search.survey.shortened_after,
            cut_short: search.cut_short.clone(),
        };
        Ok(Self { report, runs })
    }

    /// Makes a row that was judged on the replayed launches say no more than they show.
    pub fn narrow(&self, row: &mut Row) {
        let has_obstacle = |name: &str| {
            self.report.kernels.iter().any(|kernel| kernel.kernel == name && kernel.obstacle.is_some())
        };
        for own in row.replayed.iter_mut().filter(|own| has_obstacle(&own.kernel)) {
            own.verdict = own.verdict.max(Verdict::Inconclusive);
        }
        let judgement = &mut row.judgement;
        if judgement.verdict.passes() {
            let reason =
                format!("the replayed launches are {}, but they are not the whole run", judgement.verdict);
            (judgement.verdict, judgement.reason) = (Verdict::Inconclusive, Some(reason));
        } else if judgement.verdict == Verdict::Diverged {
            judgement.notes.push(
                "the launch started from the reference's inputs, so no race elsewhere explains that".into(),
            );
        }
    }
}

/// The kernels that are known not to be worth replaying.
fn obstacles(search: &Search) -> BTreeMap<String, Obstacle> {
    let mut obstacles = BTreeMap::new();
    if search.device.api == Api::Host {
        let declined = search.survey.declined.iter();
        obstacles
            .extend(declined.map(|(kernel, why)| (kernel.clone(), Obstacle::Declined { why: why.clone() })));
    }
    let races = &search.survey.races;
    for race in races {
        let is_lockstep = races.iter().all(|other| other.kernel != race.kernel || other.counts_on_lockstep());
        obstacles.insert(race.kernel.clone(), if is_lockstep { Obstacle::Lockstep } else { Obstacle::Races });
    }
    obstacles
}

fn observations<'a>(
    reference: &'a Reference,
    replay: &'a Replay,
) -> impl Iterator<Item = (&'a str, &'a Recorded)> {
    let all = reference.record.runs[&Math::Strict].observations.iter();
    all.filter_map(|recorded| Some((replay.launch_of(&recorded.observation)?.kernel.as_str(), recorded)))
}

/// A race that the emulator did not see may still show on the GPU.
fn varying_kernels(case: &Case, reference: &Reference, replay: &Replay) -> Result<Vec<String>, Error> {
    if Repeats::of(case, reference)? != Repeats::Vary {
        return Ok(Vec::new());
    }
    let varying = observations(reference, replay)
        .filter(|(_, recorded)| reference.varying.contains(&recorded.observation.key()));
    Ok(varying.map(|(kernel, _)| kernel.to_owned()).collect())
}

/// A kernel that only clears memory may change it only in a dirty run.
fn has_signal(kernel: &str, reference: &Reference, replay: &Replay) -> bool {
    let own = observations(reference, replay)
        .filter(|&(of, recorded)| of == kernel && recorded.observation.written);
    let written: Vec<&Recorded> = own.map(|(_, recorded)| recorded).collect();
    if written.is_empty() {
        return reference.record.kernels.iter().flatten().any(|it| it.kernel == kernel && it.changed_memory);
    }
    written.iter().any(|recorded| !recorded.is_blown_up())
}
