//! Searches for the fastest setting of a port on a device that passes every check, and stores it.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::confirm::{CHECKED, Confirmation, Witness};
use super::result::Timed;
use super::search::Search;
use super::stopwatch::TimingPlan;
use super::timer::{Ruling, Timer};
use super::{BenchOptions, TO_CHECK_THE_SIZE};
use crate::base::error::{Error, ErrorKind};
use crate::base::verdict::Verdict;
use crate::case::{Case, Param, Params, Port, Request, Setting, tuning};
use crate::device::backend::{Api, Device, Selector};
use crate::job::Runner;
use crate::prove::check::result::Status;

/// A smaller gain is not worth a stored setting.
const LEAST_GAIN: f64 = 0.02;
/// A candidate hangs if it is silent for this long, and three times what the port as it is took in all.
const LEAST_TIMEOUT: Duration = Duration::from_secs(5);
/// How long candidates are tried, for all ports and devices together, if no budget is given.
const SEARCHES: Duration = Duration::from_secs(60);
const QUICK: TimingPlan = TimingPlan { repeats: 3, fill: Duration::from_millis(200), is_thorough: false };
const FINAL: TimingPlan = TimingPlan { repeats: 5, fill: Duration::from_millis(500), is_thorough: false };

#[derive(Serialize)]
pub(crate) struct Tuning {
    pub name: String,
    pub ports: Vec<TunedPort>,
    pub file: String,
    /// Whether the user accepted settings that could not be checked at the timed size.
    pub accepts_unchecked_size: bool,
}

#[derive(Serialize)]
pub(crate) struct TunedPort {
    pub port: String,
    pub device: Device,
    pub variant: String,
    pub parameters: Params,
    /// The first is the port as the case has it. Nothing else is tried unless that passes.
    pub candidates: Vec<Candidate>,
    #[serde(skip)]
    searched: Duration,
    /// Why there is no verdict at the timed size, if there is none. It is then tuned only if the user accepts that.
    pub unchecked: Option<String>,
    /// Whether every candidate was tried within the budget.
    pub is_exhausted: bool,
    /// What was stored, if it was faster when both were timed again.
    pub best: Option<Setting>,
    pub speedup: Option<f64>,
}

#[derive(Serialize)]
pub(crate) struct Candidate {
    #[serde(flatten)]
    pub setting: Setting,
    /// A rejected one has none.
    pub seconds: Option<f64>,
    /// `None` for one that gave the same bits as the case's own setting and did not win, and so was not checked.
    pub verdict: Option<Verdict>,
    pub reason: Option<String>,
}

impl Candidate {
    fn new(setting: Setting, seconds: Option<f64>, ruling: Option<Ruling>) -> Self {
        let (verdict, reason) = ruling.map_or((None, None), |ruling| (Some(ruling.verdict), ruling.reason));
        Self {
            setting,
            seconds: if verdict.is_none_or(Verdict::passes) { seconds } else { None },
            verdict,
            reason,
        }
    }
}

impl Tuning {
    pub fn status(&self) -> Status {
        let verdicts = || self.ports.iter().filter_map(|port| port.candidates[0].verdict);
        let ran = verdicts().any(|verdict| verdict != Verdict::Skipped);
        Status::of(verdicts().filter(|&verdict| !ran || verdict != Verdict::Skipped))
    }
}

/// `budget` bounds all of it. Without one, the checks take as long as they need.
pub(crate) fn tune(
    case: &Case,
    options: &BenchOptions,
    budget: Option<Duration>,
    runner: &Runner,
) -> Result<Tuning, Error> {
    let runner =
        &Runner { deadline: budget.and_then(|budget| Instant::now().checked_add(budget)), ..runner.clone() };
    let mut for_searches = budget.unwrap_or(SEARCHES);
    let nowhere =
        || Error::bad_input("`tune` has nowhere to store its result: drop --untuned, or set XDG_DATA_HOME");
    let file = case.request.tuning.clone().ok_or_else(nowhere)?;
    let (ports, devices) = (options.ports(case)?, options.devices()?);
    if devices.iter().any(|device| device.api != Api::Opencl)
        || !options.ports.is_empty() && ports.iter().any(|port| !port.runs_on_opencl())
    {
        return Err(Error::bad_input("only OpenCL ports on OpenCL devices can be tuned"));
    }
    let is_listed = |name: &String| {
        Case::load(Request { port_files: Vec::new(), ..case.request.clone() })
            .is_ok_and(|own| own.port(name).is_ok())
    };
    if let Some((name, _)) = case.request.port_files.iter().find(|(name, _)| is_listed(name)) {
        return Err(Error::bad_input(format!(
            "what `tune` stores for `{name}` is for the source that the case names; change that first"
        )));
    }
    let is_wanted = |port: &Port, device: &Device| {
        port.runs_on_opencl() && (port.is_meant_for(device) || !options.ports.is_empty())
    };
    let pairs = devices.iter().flat_map(|device| ports.iter().map(move |&port| (port, device)));
    let pairs: Vec<(&Port, &Device)> = pairs.filter(|(port, device)| is_wanted(port, device)).collect();
    if pairs.is_empty() {
        return Err(Error::new(ErrorKind::NoVerdict, "no port of the case runs on that device"));
    }
    // A stored setting serves every parameter set, so each must pass.
    let sets = Timer::of_sets(case, None, options.reference, options.math)?;

    let mut tuned = Vec::new();
    for (done, &(port, device)) in pairs.iter().enumerate() {
        let left = runner.deadline.map_or(for_searches, |end| end.saturating_duration_since(Instant::now()));
        let share = left / (pairs.len() - done) as u32;
        let timed = Timer::resized(case, &options.size_on(case, device), options)?.beside(&sets[0]);
        let tuner = Tuner { sets: &sets, timed: &timed, port, device, options, runner };
        let result = tuner.search(share)?;
        for_searches = for_searches.saturating_sub(result.searched);
        if result.candidates[0].seconds.is_some() {
            let mut setting = result.best.clone().unwrap_or_default();
            // The winner was timed and checked with these.
            let is_given =
                |(name, _): &(String, Param)| case.request.overrides.iter().any(|(given, _)| given == name);
            setting.params.extend(
                port.tunables
                    .values
                    .clone()
                    .into_iter()
                    .filter(|tunable| result.best.is_some() && is_given(tunable)),
            );
            let outcome = tuning::TuningOutcome {
                port: &result.port,
                device: &result.device,
                has_unchecked_size: result.unchecked.is_some(),
                speedup: result.speedup.unwrap_or(1.0),
            };
            tuning::store(&file, &timed.case, &outcome, &setting)?;
        }
        tuned.push(result);
    }
    Ok(Tuning {
        name: case.name.clone(),
        ports: tuned,
        file: file.display().to_string(),
        accepts_unchecked_size: options.accepts_unchecked_size,
    })
}

struct Tuner<'a> {
    /// The case at its own size, with each parameter set.
    sets: &'a [Timer],
    timed: &'a Timer,
    port: &'a Port,
    device: &'a Device,
    options: &'a BenchOptions,
    runner: &'a Runner,
}

impl<'a> Tuner<'a> {
    fn runner(&self, setting: &Setting) -> Runner {
        Runner { setting: Some(setting.clone()), ..self.runner.clone() }
    }

    fn time(
        &self,
        setting: &Setting,
        plan: TimingPlan,
        timeout: Option<Duration>,
    ) -> Result<(Timed, Witness<'a>), Error> {
        let runner = self.runner(setting);
        let timeout = timeout.map(|most| most.min(runner.timeout(&self.timed.case))).or(runner.timeout);
        let reading =
            self.timed.time(Some(self.port), self.device, plan, &Runner { timeout, ..runner.clone() })?;
        Ok((reading.timed, Witness::new(Some(self.port), self.device, runner, reading.digests)))
    }

    fn check(&self, setting: &Setting) -> Result<Ruling, Error> {
        let ruling = Timer::check_all(self.sets, &self.port.name, Some(self.device), &self.runner(setting));
        match self.runner.require_time() {
            Ok(()) => ruling,
            Err(late) => Ok(rejection(late)),
        }
    }

    fn confirm(&self, witness: &Witness<'_>) -> Confirmation {
        if self.sets.iter().any(|set| set.case.params == self.timed.case.params) {
            return Confirmation::Right(CHECKED.into());
        }
        let cuda = Selector::any(Api::Cuda).first().ok();
        let reference = cuda.as_ref().and_then(|device| {
            let digests = self.timed.digests(None, device, self.timed.math, self.runner).ok()?;
            Some(Witness::new(None, device, self.runner.clone(), digests))
        });
        witness.confirm(reference.as_ref(), self.timed)
    }

    /// `share` is this port's part of the budget.
    fn search(&self, share: Duration) -> Result<TunedPort, Error> {
        let (case, begun) = (&self.timed.case, Instant::now());
        let own = tuning::fitted(case, &self.port.name, self.device)?;
        let (mut ruling, mut first, mut unchecked, mut timeout) =
            (self.check(&own)?, None, None, Duration::ZERO);
        // What a winner will need: a check, and two longer timings.
        let mut reserve = begun.elapsed();
        if ruling.verdict.passes() {
            let start = Instant::now();
            match self.time(&own, QUICK, None) {
                Ok(both) => {
                    (first, timeout) = (Some(both), LEAST_TIMEOUT + 3 * start.elapsed());
                    reserve += 2 * (start.elapsed().mul_f32(1.5) + FINAL.fill);
                }
                Err(error) => ruling = Ruling::of_error(error, Some(self.port))?,
            }
        }
        let confirmation = first.as_ref().map(|(_, witness)| self.confirm(witness));
        match self
            .runner
            .require_time()
            .map_or_else(|late| Some(Confirmation::Wrong(rejection(late))), |()| confirmation)
        {
            Some(Confirmation::Wrong(wrong)) => (ruling, first) = (wrong, None),
            Some(Confirmation::Unknown(why)) => {
                if !self.options.accepts_unchecked_size {
                    let reason = Some(format!("{why}\n{TO_CHECK_THE_SIZE}"));
                    (ruling, first) = (Ruling { verdict: Verdict::Inconclusive, reason }, None);
                }
                unchecked = Some(why);
            }
            Some(Confirmation::Right(_)) | None => {}
        }
        let seconds = first.as_ref().map(|(timed, _)| timed.wall.median);
        let mut result = TunedPort {
            port: self.port.name.clone(),
            device: self.device.clone(),
            variant: case.variant.clone(),
            parameters: case.params.clone(),
            candidates: vec![Candidate::new(own.clone(), seconds, Some(ruling))],
            searched: Duration::ZERO,
            unchecked,
            is_exhausted: false,
            best: None,
            speedup: None,
        };
        let Some((mut fastest, original)) = first else { return Ok(result) };

        // What `--set` fixes is not searched.
        let mut choices = self.port.tunables.choices.clone();
        choices.retain(|(name, values)| {
            !values.is_empty() && case.request.overrides.iter().all(|(given, _)| given != name)
        });
        let mut search =
            Search::new(&choices, Setting { params: self.port.tunables.values.clone(), ..own.clone() });
        let start = Instant::now();
        // One port of several may borrow from the later ones, so that it gets a search at all.
        let budget = match self.runner.deadline {
            Some(end) => share.min(end.saturating_duration_since(start).saturating_sub(reserve)),
            None => share,
        };
        let deadline = self.runner.deadline.map(|_| start + budget);
        let searcher = Tuner { runner: &Runner { deadline, ..self.runner.clone() }, ..*self };
        // Each was the fastest when it was tried.
        let mut leaders = vec![0];
        loop {
            let best = &result.candidates[leaders[leaders.len() - 1]].setting;
            let next = search.next(best, &fastest, self.device);
            result.is_exhausted = next.is_none();
            if start.elapsed() >= budget {
                break;
            }
            let Some(setting) = next else { break };
            let (candidate, faster) = searcher.attempt(setting, &fastest, &original, timeout);
            if searcher.runner.require_time().is_err() {
                break;
            }
            if candidate.verdict == Some(Verdict::Failed) && candidate.setting.params != best.params {
                search.ban(&candidate.setting.params);
            }
            if let Some(timed) = faster {
                leaders.push(result.candidates.len());
                fastest = timed;
            }
            result.candidates.push(candidate);
        }
        result.searched = start.elapsed().min(budget);

        for &leader in leaders[1..].iter().rev() {
            let candidate = &mut result.candidates[leader];
            if candidate.verdict.is_none() {
                let ruling = self.check(&candidate.setting).unwrap_or_else(rejection);
                *candidate = Candidate::new(candidate.setting.clone(), candidate.seconds, Some(ruling));
            }
            if candidate.seconds.is_none() {
                continue;
            }
            // The best of many noisy times flatters itself, so both are taken afresh.
            let [before, after] = [&own, &candidate.setting].map(|setting| self.time(setting, FINAL, None));
            if self.runner.require_time().is_err() {
                result.is_exhausted = false;
                break;
            }
            let (before, after) = (before?.0.wall, after?.0.wall);
            let speedup = before.median / after.median;
            if speedup > super::baseline::change(&after, &before, LEAST_GAIN).limit {
                (result.best, result.speedup) = (Some(candidate.setting.clone()), Some(speedup));
            }
            break;
        }
        Ok(result)
    }

    /// Gives the candidate's times too if it is faster than `fastest`, and not rejected.
    /// One that gives the original's bits is checked only if it wins in the end.
    fn attempt(
        &self,
        setting: Setting,
        fastest: &Timed,
        original: &Witness<'_>,
        timeout: Duration,
    ) -> (Candidate, Option<Timed>) {
        let (timed, witness) = match self.time(&setting, QUICK, Some(timeout)) {
            Ok(both) => both,
            Err(error) => return (Candidate::new(setting, None, Some(rejection(error))), None),
        };
        let is_faster = fastest.wall.median > (1.0 + LEAST_GAIN) * timed.wall.median;
        let check = || {
            let ruling = self.check(&setting)?;
            // A shape may tile the timed size and not the checked ones.
            if !ruling.verdict.passes() || original.agrees_with(&witness, self.timed) {
                return Ok(ruling);
            }
            Ok(match self.confirm(&witness) {
                Confirmation::Right(_) => ruling,
                Confirmation::Wrong(ruling) => ruling,
                Confirmation::Unknown(why) => Ruling { verdict: Verdict::Inconclusive, reason: Some(why) },
            })
        };
        let ruling = (!original.matches(&witness)).then(|| check().unwrap_or_else(rejection));
        let candidate = Candidate::new(setting, Some(timed.wall.median), ruling);
        let leads = is_faster && candidate.seconds.is_some();
        (candidate, leads.then_some(timed))
    }
}

/// Whatever stops a candidate rejects it, and the search goes on.
fn rejection(error: Error) -> Ruling {
    let verdict = match error.kind {
        ErrorKind::Unsupported | ErrorKind::Race | ErrorKind::OverBudget => Verdict::Skipped,
        ErrorKind::Unavailable | ErrorKind::NoVerdict => Verdict::Inconclusive,
        _ => Verdict::Failed,
    };
    Ruling { verdict, reason: Some(error.message) }
}
