//! Records a port's launches, and spends a budget on replaying them.
//!
//! The first and last work-group of each kernel's first and last launch always run. The others run while
//! their part of the budget lasts, and a launch takes a third of what is left, or its share by size if that is more.
//! So a small run is replayed whole, a large launch at its edges, and a long work-group alone.

use std::collections::{BTreeMap, HashSet};

use super::SET;
use super::budget::{Budget, Effort};
use super::choice::{self, LaunchRole};
use super::replayer::{GroupEnding, ReplayPurpose, Replayer};
use super::result::{Coverage, Replayed, Sanitized};
use super::trace::{RecordedRun, RecordingPlan, WantedLaunches};
use crate::base::error::{Error, ErrorKind};
use crate::case::Case;
use crate::device::backend::{Device, Program};
use crate::device::run::Progress;
use crate::job::Runner;
use crate::job::saved::SavedLaunch;

/// A work-group may wait for ever on one that was left out. So most are stopped at this many times the
/// work of the kernel's longest group so far, or else at `LEAST_LIMIT`.
const LIMIT_FACTOR: u64 = 16;
const LEAST_LIMIT: u64 = 10_000_000;
const LEAST_SHARE: f64 = 1.0 / 3.0;

/// Some launches of each kernel of a port, saved so that they can be replayed.
pub(crate) struct Recording {
    port: String,
    budget: Budget,
    recorded: RecordedRun,
    /// In the order of replay.
    chosen: Vec<(LaunchRole, SavedLaunch)>,
    /// How many each kernel has.
    launches: BTreeMap<String, u64>,
    /// Why the run did not come to its end.
    cut_short: Option<String>,
}

impl Recording {
    /// Of `program` as it is, with bounded effort.
    pub fn new(
        case: &Case,
        port: &str,
        device: &Device,
        program: &Program,
        runner: &Runner,
    ) -> Result<Self, Error> {
        Self::of(case, RecordingPlan::new(case, port, device), program, runner, Effort::Bounded)
    }

    /// Runs the port once, and saves its earliest launches. If later ones are chosen, it runs again for those.
    pub(super) fn of(
        case: &Case,
        trace: RecordingPlan,
        program: &Program,
        runner: &Runner,
        effort: Effort,
    ) -> Result<Self, Error> {
        let budget = Budget::new(case, effort);
        let mut recorded = trace.record(case, program, runner)?;
        let cut_short = recorded.cut_short.take();
        let launches =
            recorded.launches.iter().map(|launch| (launch.kernel.clone(), launch.number)).collect();
        let chosen = choice::launches(&recorded.launches, &budget);
        let mut chosen = Vec::from_iter(chosen.into_iter().map(|(role, launch)| (role, launch.clone())));
        if !chosen.iter().all(|(_, launch)| launch.is_saved()) {
            let wanted = chosen.iter().map(|(_, launch)| (launch.kernel.clone(), launch.number)).collect();
            drop(recorded);
            recorded = trace.clone().saving(WantedLaunches::These(wanted)).record(case, program, runner)?;
            // A script that is steered by its results may launch less often the second time.
            let again = |(role, first): (LaunchRole, SavedLaunch)| {
                let is_same =
                    |launch: &&SavedLaunch| launch.kernel == first.kernel && launch.number == first.number;
                Some((role, recorded.launches.iter().find(is_same)?.clone()))
            };
            chosen = chosen.into_iter().filter_map(again).collect();
        }
        Ok(Self { port: trace.port, budget, recorded, chosen, launches, cut_short })
    }

    /// Replays the launches of `kernels` with `program`, which need not be the one that was recorded.
    pub fn replay(
        &self,
        case: &Case,
        program: &Program,
        kernels: &[String],
        until: Until,
        runner: &Runner,
    ) -> Result<Sanitized, Error> {
        let title = format!("{} {} on Oclgrind", case.title(), self.port);
        let chosen =
            Vec::from_iter(self.chosen.iter().filter(|(_, launch)| kernels.contains(&launch.kernel)));
        let mut coverage = BTreeMap::new();
        for (kernel, &launches) in self.launches.iter().filter(|(kernel, _)| kernels.contains(kernel)) {
            coverage.insert(kernel, Coverage::new(kernel, launches));
        }
        let mut session = ProgramReplay {
            recorded: &self.recorded,
            program,
            replayer: None,
            left: self.budget,
            longest: BTreeMap::new(),
            result: Sanitized::new(case, &self.port),
        };
        for (position, (role, launch)) in chosen.iter().enumerate() {
            let coverage =
                coverage.get_mut(&launch.kernel).expect("each kernel that was launched is counted");
            if coverage.problem.is_some() || !session.can_afford(*role) {
                continue;
            }
            let doing = format!("replaying {} {}", launch.kernel, launch.number);
            (runner.watcher)(
                &title,
                Progress { doing, fraction: Some(position as f64 / chosen.len() as f64) },
            );
            let waiting: f64 = chosen[position..].iter().map(|(_, launch)| launch.work_items()).sum();
            match session.replay(launch, *role, (launch.work_items() / waiting).max(LEAST_SHARE)) {
                Ok(replayed) if replayed.finished > 0 => coverage.replayed.push(replayed),
                Ok(_) => {}
                Err(error) => {
                    session.replayer = None;
                    let is_out_of_time = error.kind == ErrorKind::Timeout;
                    let next_step =
                        if is_out_of_time { smaller_sizes() } else { "pass --no-sanitize to go on".into() };
                    coverage.problem =
                        Some(format!("launch {} was NOT replayed: {error}\n  {next_step}", launch.number));
                    if is_out_of_time {
                        break;
                    }
                }
            }
            if until == Until::FirstFinding && !session.result.findings.is_empty() {
                return Ok(session.result);
            }
        }
        let mut result = session.result;
        for mut kernel in coverage.into_values() {
            kernel.replayed.sort_by_key(|replayed| replayed.launch);
            kernel.uninitialised = !kernel.replayed.is_empty();
            if kernel.replayed.is_empty() && kernel.problem.is_none() {
                let cause = "it was NOT replayed: no work-group came to its end within the budget";
                kernel.problem = Some(format!("{cause}\n  {}", smaller_sizes()));
            }
            result.coverage.push(kernel);
        }
        result.cut_short.clone_from(&self.cut_short);
        Ok(result)
    }
}

fn smaller_sizes() -> String {
    format!("give smaller sizes under [sets.{SET}], or pass --no-sanitize")
}

/// The replay of one program.
struct ProgramReplay<'a> {
    recorded: &'a RecordedRun,
    program: &'a Program,
    /// It is started when it is needed, and again after it has failed.
    replayer: Option<Replayer<'a>>,
    left: Budget,
    /// For each kernel, the work of the longest group that was finished.
    longest: BTreeMap<String, u64>,
    result: Sanitized,
}

impl ProgramReplay<'_> {
    fn can_afford(&self, role: LaunchRole) -> bool {
        match role {
            LaunchRole::First | LaunchRole::Last => true,
            LaunchRole::Key => self.left.key_edges > 0,
            LaunchRole::Other => self.left.other_edges > 0,
            LaunchRole::Repeat => self.left.repeats > 0,
        }
    }

    /// The launch may take `share` of what is left of each part of the budget.
    fn replay(&mut self, launch: &SavedLaunch, role: LaunchRole, share: f64) -> Result<Replayed, Error> {
        let Self { left, longest, result, .. } = self;
        let replayer = match &mut self.replayer {
            Some(running) => running,
            none => none.insert(Replayer::start(
                self.recorded,
                self.program,
                ReplayPurpose::Check,
                left.cpu_seconds,
            )?),
        };
        replayer.begin(launch)?;
        let longest = longest.entry(launch.kernel.clone()).or_default();
        let mut finished = Vec::new();
        // `most` gives a group's limit from the work that is left and the longest group so far.
        let mut run = |group, most: fn(u64, u64) -> u64| {
            let limit = most(left.total, *longest);
            let ran = replayer.run_group(group, limit)?;
            left.total = left.total.saturating_sub(ran.work);
            result.truncated |= ran.ending == GroupEnding::TooManyReports;
            if ran.ending != GroupEnding::TooLong {
                *longest = ran.work.max(*longest);
                finished.push(group);
            }
            Ok::<_, Error>(ran.work)
        };

        let mut edges = choice::edge_groups(launch.grid).into_iter();
        if role <= LaunchRole::Last {
            for group in edges.by_ref().take(2) {
                run(group, |left, _| left / 3 * 2)?;
            }
        }
        // Runs groups on this launch's share of one part of the budget.
        let mut spend = |part: &mut u64, groups: &mut dyn Iterator<Item = [u32; 3]>| {
            let allowed = (*part as f64 * share).ceil() as u64;
            let mut spent = 0;
            while spent < allowed
                && let Some(group) = groups.next()
            {
                spent += run(group, |left, longest| (left / 2).min(LEAST_LIMIT.max(LIMIT_FACTOR * longest)))?;
            }
            *part = part.saturating_sub(spent);
            Ok::<_, Error>(())
        };
        let mut interior = choice::interior_groups(launch.grid);
        match role {
            LaunchRole::First => {
                let diagonal = interior.by_ref().take(choice::diagonal_groups(launch.grid));
                spend(&mut left.key_edges, &mut edges.by_ref().chain(diagonal))?
            }
            LaunchRole::Last | LaunchRole::Key => spend(&mut left.key_edges, &mut edges)?,
            LaunchRole::Other => spend(&mut left.other_edges, &mut edges)?,
            LaunchRole::Repeat => spend(&mut left.repeats, &mut edges.by_ref().chain(interior.by_ref()))?,
        }
        if role != LaunchRole::Repeat {
            spend(&mut left.interior, &mut edges.chain(interior))?;
        }
        result.add(replayer.end(launch)?);
        let places =
            |axis: usize| HashSet::<u32>::from_iter(finished.iter().map(|group| group[axis])).len() as u32;
        Ok(Replayed {
            launch: launch.number,
            groups: [0, 1, 2].map(places),
            of: launch.grid,
            finished: finished.len() as u64,
        })
    }
}

/// How far a replay goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Until {
    FirstFinding,
    End,
}
