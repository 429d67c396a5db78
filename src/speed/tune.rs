//! Searches for the fastest setting of a port on a device that passes every check, and stores it.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::confirm::Witness;
use super::examiner::{Examiner, Ruling};
use super::result::Timed;
use super::search::Search;
use super::stopwatch::Plan;
use super::{Options, tuning};
use crate::backend::{Api, Device};
use crate::case::{Case, Params, Port, Request, Setting};
use crate::check::Runner;
use crate::error::{Error, ErrorKind};
use crate::report::Status;
use crate::verdict::Verdict;

/// A smaller gain is not worth a stored setting.
const LEAST_GAIN: f64 = 0.02;
const QUICK: Plan = Plan { repeats: 3, fill: Duration::from_millis(200), meters_energy: false };
const FINAL: Plan = Plan { repeats: 5, fill: Duration::from_millis(500), meters_energy: false };

#[derive(Serialize)]
pub(crate) struct Tuning {
    pub name: String,
    pub ports: Vec<TunedPort>,
    pub file: String,
}

#[derive(Serialize)]
pub(crate) struct TunedPort {
    pub port: String,
    pub device: Device,
    pub variant: String,
    pub parameters: Params,
    /// The first is the port as the case has it. Nothing else is tried unless that passes.
    pub candidates: Vec<Candidate>,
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
    /// `None` for one that gave the same bits as the case's own setting and was no faster, and so was not checked.
    pub verdict: Option<Verdict>,
    pub reason: Option<String>,
}

impl Tuning {
    pub fn status(&self) -> Status {
        let verdicts = || self.ports.iter().filter_map(|port| port.candidates[0].verdict);
        let ran = verdicts().any(|verdict| verdict != Verdict::Skipped);
        Status::of(verdicts().filter(|&verdict| !ran || verdict != Verdict::Skipped))
    }
}

/// `budget` is shared evenly by the ports and devices. A candidate that has begun is finished.
pub(crate) fn tune(
    case: &Case,
    options: &Options,
    budget: Duration,
    runner: &Runner,
) -> Result<Tuning, Error> {
    let nowhere =
        || Error::bad_input("`tune` has nowhere to store its result: drop --untuned, or set XDG_DATA_HOME");
    let file = case.request.tuning.clone().ok_or_else(nowhere)?;
    let deadline =
        Instant::now().checked_add(budget).ok_or_else(|| Error::bad_input("the budget is too long"))?;
    let (ports, devices) = (options.ports(case)?, options.devices()?);
    if devices.iter().any(|device| device.api != Api::Opencl)
        || !options.ports.is_empty() && ports.iter().any(|port| !port.runs_on_opencl())
    {
        return Err(Error::bad_input("only OpenCL ports on OpenCL devices can be tuned"));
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
    let sets = Case::load_sets(Request {
        set: None,
        ..Examiner::at_own_size(case, None, options.math)?.case.request
    })?;
    let sets: Vec<Examiner> =
        sets.into_iter().map(|set| Examiner::new(set, options.reference, options.math)).collect();

    let mut tuned = Vec::new();
    for (done, &(port, device)) in pairs.iter().enumerate() {
        let share = deadline.saturating_duration_since(Instant::now()) / (pairs.len() - done) as u32;
        let timed = Examiner::resized(case, &options.size_on(case, device), options.math)?;
        let tuner = Tuner { sets: &sets, timed: &timed, port, device, runner };
        let result = tuner.search(Instant::now() + share)?;
        if result.candidates[0].seconds.is_some() && (result.best.is_some() || result.is_exhausted) {
            let setting = result.best.clone().unwrap_or_default();
            tuning::store(&file, &timed.case, &port.name, device, &setting, result.speedup.unwrap_or(1.0))?;
        }
        tuned.push(result);
    }
    Ok(Tuning { name: case.name.clone(), ports: tuned, file: file.display().to_string() })
}

struct Tuner<'a> {
    /// The case at its own size, with each parameter set.
    sets: &'a [Examiner],
    timed: &'a Examiner,
    port: &'a Port,
    device: &'a Device,
    runner: &'a Runner,
}

impl<'a> Tuner<'a> {
    fn runner(&self, setting: &Setting) -> Runner {
        Runner { setting: Some(setting.clone()), ..self.runner.clone() }
    }

    fn time(&self, setting: &Setting, plan: Plan) -> Result<(Timed, Witness<'a>), Error> {
        let runner = self.runner(setting);
        let reading = self.timed.time(Some(self.port), self.device, plan, &runner)?;
        Ok((reading.timed, Witness::new(Some(self.port), self.device, runner, reading.digests)))
    }

    fn check<'e>(
        &self,
        examiners: impl IntoIterator<Item = &'e Examiner>,
        setting: &Setting,
    ) -> Result<Ruling, Error> {
        let mut verdict = Verdict::Identical;
        for examiner in examiners {
            let ruling = examiner.check(
                examiner.case.port(&self.port.name)?,
                Some(self.device),
                &self.runner(setting),
            )?;
            if !ruling.verdict.passes() {
                return Ok(ruling);
            }
            verdict = verdict.max(ruling.verdict);
        }
        Ok(Ruling { verdict, reason: None })
    }

    fn search(&self, deadline: Instant) -> Result<TunedPort, Error> {
        let (case, own) = (&self.timed.case, Setting::default());
        let mut ruling = self.check(self.sets, &own)?;
        let first = match ruling.verdict.passes().then(|| self.time(&own, QUICK)).transpose() {
            Ok(first) => first,
            Err(error) => {
                ruling = Ruling::of_error(error, Some(self.port))?;
                None
            }
        };
        let seconds = first.as_ref().map(|(timed, _)| timed.wall.median);
        let mut result = TunedPort {
            port: self.port.name.clone(),
            device: self.device.clone(),
            variant: case.variant.clone(),
            parameters: case.params.clone(),
            candidates: vec![Candidate {
                setting: own.clone(),
                seconds,
                verdict: Some(ruling.verdict),
                reason: ruling.reason,
            }],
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
        let mut best = own.clone();
        loop {
            let next = search.next(&best, &fastest, self.device);
            result.is_exhausted = next.is_none();
            let Some(setting) = next.filter(|_| Instant::now() < deadline) else { break };
            let (candidate, faster) = self.attempt(setting, &fastest, &original);
            if let Some(timed) = faster {
                (best, fastest) = (candidate.setting.clone(), timed);
            }
            result.candidates.push(candidate);
        }
        if best != own {
            // The best of many noisy times flatters itself, so both are taken afresh.
            let (before, after) = (self.time(&own, FINAL)?.0.wall, self.time(&best, FINAL)?.0.wall);
            let speedup = before.median / after.median;
            if speedup > super::baseline::change(&after, &before, LEAST_GAIN).limit {
                (result.best, result.speedup) = (Some(best), Some(speedup));
            }
        }
        Ok(result)
    }

    /// Gives the candidate's times too if it passes and is faster than `fastest`.
    fn attempt(
        &self,
        setting: Setting,
        fastest: &Timed,
        original: &Witness<'_>,
    ) -> (Candidate, Option<Timed>) {
        let tried = || {
            let (timed, witness) = self.time(&setting, QUICK)?;
            let is_faster = fastest.wall.median > (1.0 + LEAST_GAIN) * timed.wall.median;
            if !is_faster && original.matches(&witness) {
                return Ok((timed, false, None));
            }
            let mut ruling = self.check(self.sets, &setting)?;
            // A shape may tile the timed size and not the checked ones.
            let is_checked = self.sets.iter().any(|set| set.case.params == self.timed.case.params);
            if ruling.verdict.passes()
                && is_faster
                && !is_checked
                && !original.agrees_with(&witness, self.timed)
            {
                let at_size = self.check([self.timed], &setting)?;
                ruling = Ruling { verdict: ruling.verdict.max(at_size.verdict), ..at_size };
            }
            Ok::<_, Error>((timed, is_faster, Some(ruling)))
        };
        match tried() {
            Ok((timed, is_faster, ruling)) => {
                let (verdict, reason) =
                    ruling.map_or((None, None), |ruling| (Some(ruling.verdict), ruling.reason));
                let passes = verdict.is_none_or(Verdict::passes);
                let seconds = passes.then_some(timed.wall.median);
                (Candidate { setting, seconds, verdict, reason }, (passes && is_faster).then_some(timed))
            }
            Err(error) => {
                let verdict =
                    if error.kind == ErrorKind::Unsupported { Verdict::Skipped } else { Verdict::Failed };
                (
                    Candidate { setting, seconds: None, verdict: Some(verdict), reason: Some(error.message) },
                    None,
                )
            }
        }
    }
}
