//! `tune` for an application case, whose ports have directive loops.
//!
//! The program times the kernels and tiles of each nest itself, on its own data, and rejects any that changes a bit. The
//! winners are stored only if the port passes its check with them.

use std::fmt;
use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::BenchOptions;
use super::result::Samples;
use super::timer::{Ruling, Timer};
use crate::base::error::Error;
use crate::base::files;
use crate::base::text::words::counted;
use crate::base::text::{header, indented, table, times};
use crate::base::verdict::Verdict;
use crate::case::golden::Reference;
use crate::case::{Case, Request};
use crate::device::backend::{Api, Device, Math};
use crate::job::Runner;
use crate::prove::application::{self, Judge, LoopLog, Program, TUNE_SECONDS, Trial};
use crate::prove::check::result::Status;

const FORMAT: u32 = 1;
/// For candidates, if there is no budget.
const SEARCH: Duration = Duration::from_secs(60);
/// A smaller gain is not worth a stored setting.
const LEAST_GAIN: f64 = 0.02;

#[derive(Serialize)]
pub(crate) struct LoopTuning {
    name: String,
    ports: Vec<TunedProgram>,
    file: String,
}

#[derive(Serialize)]
struct TunedProgram {
    port: String,
    device: Device,
    verdict: Verdict,
    reason: Option<String>,
    nests: Vec<TunedNest>,
}

#[derive(Default, Serialize)]
struct TunedNest {
    place: String,
    digest: String,
    /// As the program names it.
    device: String,
    /// The first is the one that runs with no tuning.
    candidates: Vec<Candidate>,
    is_exhausted: bool,
    /// What was stored, if it was faster when both were timed again.
    best: Option<String>,
    speedup: Option<f64>,
}

#[derive(Serialize)]
struct Candidate {
    setting: String,
    seconds: f64,
    changes_bits: bool,
}

/// runtime/loops/tuning.cpp reads this too.
#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    loops: Vec<StoredNest>,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredNest {
    place: String,
    device: String,
    /// Of the nest's kernels.
    digest: String,
    setting: String,
    speedup: f64,
}

/// One port on one device.
struct Attempt<'a> {
    timed: &'a Case,
    /// The case's sets, and the timed size, each with its reference.
    standards: &'a [(Case, Reference)],
    port: &'a str,
    device: &'a Device,
    options: &'a BenchOptions,
    runner: &'a Runner,
}

/// `budget` bounds all of it. Without one, the builds and checks take as long as they need.
pub(crate) fn tune_loops(
    case: &Case,
    options: &BenchOptions,
    budget: Option<Duration>,
    runner: &Runner,
) -> Result<LoopTuning, Error> {
    let file = case
        .request
        .tuning
        .clone()
        .ok_or_else(|| Error::bad_input("`tune` has nowhere to store its result: drop --untuned"))?;
    let (ports, devices) = (application::ports(case, &options.ports)?, options.devices()?);
    if devices.iter().any(|device| device.api != Api::Opencl) {
        return Err(Error::bad_input("only OpenCL ports on OpenCL devices can be tuned"));
    }
    read(&file)?;
    let runner =
        &Runner { deadline: budget.and_then(|budget| Instant::now().checked_add(budget)), ..runner.clone() };
    let size = devices
        .first()
        .filter(|_| options.size.is_some())
        .map(|device| options.size_on(case, device))
        .unwrap_or_default();
    let timed = Timer::resized(case, &size, options)?.case;
    let mut sets = Vec::from_iter(
        Timer::of_sets(case, case.request.set.clone(), None, options.math)?
            .into_iter()
            .map(|timer| timer.case),
    );
    let own_sets = sets.len();
    if sets.iter().all(|set| set.params != timed.params) {
        sets.push(Timer::resized(case, &size, options)?.case);
    }
    let mut standards = Vec::new();
    for (number, set) in sets.into_iter().enumerate() {
        let wanted = if number < own_sets { options.reference } else { None };
        let (_, reference) = application::reference(&set, wanted, &modes(options), runner)?;
        standards.push((set, reference));
    }

    let (attempts, mut tuned) = ((ports.len() * devices.len()) as u32, Vec::new());
    let mut attempts_left = attempts;
    for port in ports {
        for device in &devices {
            let share = match runner.deadline {
                Some(end) => end.saturating_duration_since(Instant::now()) / attempts_left,
                None => SEARCH / attempts,
            };
            attempts_left -= 1;
            tuned.extend(
                Attempt { timed: &timed, standards: &standards, port: &port.name, device, options, runner }
                    .tune(share, &file)?,
            );
        }
    }
    if tuned.is_empty() {
        case.require_kernels("tune")?;
    }
    Ok(LoopTuning { name: case.name.clone(), ports: tuned, file: file.display().to_string() })
}

fn modes(options: &BenchOptions) -> Vec<Math> {
    if options.math == Math::Strict { vec![Math::Strict] } else { vec![Math::Strict, options.math] }
}

impl Attempt<'_> {
    /// `None` if the port has no directive loops.
    fn tune(&self, share: Duration, file: &Path) -> Result<Option<TunedProgram>, Error> {
        let (mut nests, ruling) = match self.search(share) {
            Ok(log) if !log.has_loops() => return Ok(None),
            Ok(log) => (nests_in(&log), None),
            Err(error) => (Vec::new(), Some(Ruling::of_error(error, Some(self.timed.port(self.port)?))?)),
        };
        let winners = Vec::from_iter(nests.iter().filter_map(TunedNest::stored));
        let ruling = ruling.map_or_else(|| self.check(&winners), Ok)?;
        if ruling.verdict.passes() {
            store(file, &nests, winners)?;
        } else {
            nests.clear();
        }
        Ok(Some(TunedProgram {
            port: self.port.into(),
            device: self.device.clone(),
            verdict: ruling.verdict,
            reason: ruling.reason,
            nests,
        }))
    }

    /// The case, with this device for the port and with other settings.
    fn placed(&self, case: &Case, tuning: Option<&Path>) -> Result<Case, Error> {
        let mut case = Case::load(Request { tuning: tuning.map(Into::into), ..case.request.clone() })?;
        for side in case.application.iter_mut().flat_map(|application| &mut application.ports) {
            side.environment.push(("PORTPROOF_DEVICE", self.device.id.clone()));
        }
        Ok(case)
    }

    /// `share` is this attempt's part of the budget.
    fn search(&self, share: Duration) -> Result<LoopLog, Error> {
        let case = self.placed(self.timed, None)?;
        let side = case
            .application
            .as_ref()
            .and_then(|application| application.port(self.port))
            .expect("each port has its side");
        let start = Instant::now();
        let mut program = Program::build(&case, side, self.options.math, None, self.runner)?;
        // The check builds once for each set and mode. Half of what is left is for its runs, and for the rest of this one.
        let builds = 1 + self.standards.len() * modes(self.options).len();
        let budget = match self.runner.deadline {
            Some(_) => share.saturating_sub(start.elapsed() * builds as u32) / 2,
            None => share,
        };
        program.run_with(&[(TUNE_SECONDS, budget.as_secs_f64().to_string())], 2 * budget)?;
        Ok(program.loop_log())
    }

    fn check(&self, winners: &[StoredNest]) -> Result<Ruling, Error> {
        let scratch = files::scratch_folder()?;
        let file = scratch.path().join("tuning.json");
        write(&file, winners.to_vec())?;
        let mut worst = Ruling { verdict: Verdict::Identical, reason: None };
        for (set, reference) in self.standards {
            let (case, runner) = (self.placed(set, Some(&file))?, self.runner);
            let judge = Judge::new(&case, reference, runner)?;
            let rows = Trial { case: &case, port: case.port(self.port)?, reference, judge: &judge, runner }
                .rows(&modes(self.options), None)?;
            for row in rows {
                if row.judgement.verdict > worst.verdict {
                    worst = Ruling { verdict: row.judgement.verdict, reason: row.judgement.reason };
                }
            }
        }
        Ok(worst)
    }
}

/// Of a nest that was timed again at a larger size, the last result counts.
fn nests_in(log: &LoopLog) -> Vec<TunedNest> {
    let seconds = |nanoseconds: &str| nanoseconds.parse::<f64>().unwrap_or(f64::INFINITY) / 1e9;
    let samples = |list: &str| Samples::of(list.split_whitespace().map(seconds).collect());
    let mut nests: Vec<TunedNest> = Vec::new();
    for line in log.lines() {
        match (&line[..], nests.last_mut()) {
            (&["nest", place, digest, device], _) => {
                nests.retain(|earlier| earlier.digest != digest);
                nests.push(TunedNest {
                    place: place.into(),
                    digest: digest.into(),
                    device: device.into(),
                    ..TunedNest::default()
                });
            }
            (&["tried", setting, time, bits], Some(nest)) => {
                nest.candidates.push(Candidate {
                    setting: setting.into(),
                    seconds: seconds(time),
                    changes_bits: bits == "differs",
                });
            }
            (&["best", setting, own, best, tried], Some(nest)) if !own.is_empty() && !best.is_empty() => {
                let (own, best) = (samples(own), samples(best));
                let speedup = own.median / best.median;
                let noise = own.spread.hypot(best.spread) / (own.seconds.len() as f64).sqrt();
                let is_new = nest.candidates.first().is_some_and(|first| first.setting != setting);
                nest.is_exhausted = tried == "all";
                if is_new && speedup > 1.0 + LEAST_GAIN.max(2.0 * noise) {
                    (nest.best, nest.speedup) = (Some(setting.into()), Some(speedup));
                }
            }
            _ => {}
        }
    }
    nests
}

impl TunedNest {
    fn stored(&self) -> Option<StoredNest> {
        let (place, device, digest) = (self.place.clone(), self.device.clone(), self.digest.clone());
        Some(StoredNest { place, device, digest, setting: self.best.clone()?, speedup: self.speedup? })
    }
}

fn read(path: &Path) -> Result<Vec<StoredNest>, Error> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    let unusable = |why: String| Error::bad_input(format!("{}: {why}; delete it", path.display()));
    let stored: Stored =
        serde_json::from_str(&files::read_text(path)?).map_err(|error| unusable(error.to_string()))?;
    if stored.format > FORMAT { Err(unusable("a newer portproof wrote it".into())) } else { Ok(stored.loops) }
}

fn write(path: &Path, loops: Vec<StoredNest>) -> Result<(), Error> {
    Ok(files::write_with(path, |out| {
        Ok(serde_json::to_writer_pretty(out, &Stored { format: FORMAT, loops })?)
    })?)
}

/// Replaces what is stored for the nests that were timed.
fn store(path: &Path, timed: &[TunedNest], winners: Vec<StoredNest>) -> Result<(), Error> {
    // Another run may be storing its result for another device.
    let _alone = files::lock(files::folder_of(path), File::lock);
    let mut loops = read(path)?;
    loops.retain(|old| !timed.iter().any(|nest| (&nest.device, &nest.digest) == (&old.device, &old.digest)));
    loops.extend(winners);
    if loops.is_empty() && !path.exists() { Ok(()) } else { write(path, loops) }
}

impl LoopTuning {
    pub fn status(&self) -> Status {
        Status::of(self.ports.iter().map(|port| port.verdict))
    }

    pub fn conclusion(&self) -> String {
        let stored =
            match self.ports.iter().flat_map(|port| &port.nests).filter(|nest| nest.best.is_some()).count() {
                0 => "nothing was stored".into(),
                count => format!(
                    "{count} stored in {}; outside the case, name that file in PORTPROOF_TUNING",
                    self.file
                ),
            };
        format!("{}: {stored}", self.status().headline())
    }
}

impl fmt::Display for TunedNest {
    /// The fastest setting of each kind of kernel, or with `{:#}` all settings.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((own, others)) = self.candidates.split_first() else { return Ok(()) };
        let kind = |candidate: &Candidate| candidate.setting.split(' ').next().map(String::from);
        let is_beaten = |it: &Candidate| {
            others
                .iter()
                .any(|other| !other.changes_bits && kind(other) == kind(it) && other.seconds < it.seconds)
        };
        let shown = others.iter().filter(|it| f.alternate() || it.changes_bits || !is_beaten(it));
        let row = |it: &Candidate| {
            let remark = match &self.best {
                _ if it.changes_bits => "rejected: it changes bits",
                Some(best) if *best == it.setting => "stored",
                _ if it.setting == own.setting => "untuned",
                _ => "",
            };
            vec![
                it.setting.clone(),
                format!("{:.3} ms", it.seconds * 1e3),
                times(own.seconds / it.seconds),
                remark.into(),
            ]
        };
        let rows = [header(&[&["kernel", "launch", "speed-up", ""]])]
            .into_iter()
            .chain([own].into_iter().chain(shown).map(row));
        let extent = if self.is_exhausted { "all" } else { "the budget allowed" };
        write!(
            f,
            "{}: {extent} {}\n{}",
            self.place,
            counted(self.candidates.len(), "setting"),
            indented(&table(rows))
        )
    }
}

impl fmt::Display for LoopTuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for TunedProgram { port, device, verdict, reason, nests } in &self.ports {
            writeln!(f, "{} {port} on {device}: {verdict}", self.name)?;
            reason
                .iter()
                .filter(|_| !verdict.passes())
                .try_for_each(|reason| write!(f, "{}", indented(reason)))?;
            if verdict.passes() && nests.is_empty() {
                writeln!(
                    f,
                    "  each of its loops has a reduction, an atomic or a private array, and so one way to run"
                )?;
            }
            nests.iter().try_for_each(|nest| nest.fmt(f))?;
            writeln!(f)?;
        }
        writeln!(f, "{}", self.conclusion())
    }
}
