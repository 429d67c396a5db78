//! Runs the reference under the probes that cost runs of their own, and measures how far each moves it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use crate::base::array::{Array, Scalar};
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::base::verdict::Slicing;
use crate::base::verdict::{Finding, Fingerprint, Limit, Noise};
use crate::case::Case;
use crate::case::golden::{Arrays, Contents, Moved, Probed, Probes, Record, Recorded, Reference};
use crate::device::backend::{Api, Device, Math, Selector};
use crate::device::probe::{self, Probe, ProbePrecision};
use crate::device::run::{Instruments, Outcome, Unobserved};
use crate::job::{Runner, spooled};
use crate::source::frontend;

/// A probe may take this many times as long as the run that it copies, or else the case's time limit.
const TIMEOUT: f64 = 20.0;
/// The noise of a few sums is a few draws. A right port is beyond four times the larger of two draws about once in
/// 27 runs, and beyond four times the largest of eight, as the probes give with these, once in 8,000.
const MORE_REPEATS: usize = 4;
const FLOATS: [Scalar; 3] = [Scalar::F16, Scalar::F32, Scalar::F64];

pub(crate) fn budget(case: &Case, runner: &Runner, seconds: f64) -> Duration {
    runner.timeout(case).max(Duration::from_secs_f64(TIMEOUT * seconds))
}

/// For a run under a probe, which copies one that took `seconds`.
pub(super) fn instruments(case: &Case, runner: &Runner, probe: Probe, seconds: f64) -> Instruments {
    Instruments {
        probe: Some(probe),
        unguarded: true,
        unobserved: Unobserved::Written,
        budget: Some(budget(case, runner, seconds)),
        ..Instruments::default()
    }
}

/// A run in strict mode that may fail. The inner error says why it did.
pub(super) fn try_run(
    case: &Case,
    port: Option<&str>,
    device: &Device,
    instruments: Instruments,
    runner: &Runner,
    spool: &Path,
) -> Result<Result<Outcome, String>, Error> {
    attempt(runner.aside(case, port, instruments).run(case, port, device, Math::Strict, spool))
}

/// Only a lack of room or the like is an error of a run that was merely tried.
pub(super) fn attempt(run: Result<Outcome, Error>) -> Result<Result<Outcome, String>, Error> {
    match run {
        Err(error) if error.kind == ErrorKind::NoVerdict => Err(error),
        run => Ok(run.map_err(|error| obstacle(&error))),
    }
}

/// How far one ULP in the source's inexact constants moves each array.
pub(super) fn effects_of_constants<'a>(
    case: &Case,
    reference: &'a Reference,
    runner: &Runner,
) -> Result<&'a BTreeMap<String, Noise>, Error> {
    if reference.effects_of_constants.get().is_none()
        && !probe::has_inexact_constants(&frontend::device_code(&case.reference.sources)?.text)
    {
        let _ = reference.effects_of_constants.set(BTreeMap::new());
    }
    // In f32 a nudge would also draw every other rounding anew, so both runs are widened.
    let effect = |recorded: &Recorded, nudged: &Array| {
        let wide = reference.probes().and_then(|probes| probes.wide.of(recorded)?.fingerprint.as_ref());
        let finding = wide.map(|wide| Finding::of_fingerprint(wide, nudged, &Limit::bits()));
        Ok(finding
            .and_then(|finding| finding.relative_l2)
            .map(|relative_l2| Noise { relative_l2, ..Noise::default() }))
    };
    let probe = Probe::NudgedConstants(ProbePrecision::Extended);
    emulated(&reference.effects_of_constants, probe, &effect, case, reference, runner)
}

/// How far each array moves if all of the reference's roundings go one way.
pub(super) fn effects_of_truncating<'a>(
    case: &Case,
    reference: &'a Reference,
    runner: &Runner,
) -> Result<&'a BTreeMap<String, Noise>, Error> {
    let effect = |recorded: &Recorded, truncated: &Array| {
        let Contents::Array(name) = &recorded.contents else { return Ok(None) };
        let mut noise = Noise::default();
        noise.include(&reference.array(name)?, truncated);
        Ok(Some(noise))
    };
    emulated(&reference.effects_of_truncating, Probe::Truncating, &effect, case, reference, runner)
}

/// How far a probe has moved an array, given what the array then is.
type Effect<'a> = dyn Fn(&Recorded, &Array) -> Result<Option<Noise>, Error> + 'a;

/// A probe that few checks need, and so no golden stores. It runs on the emulator, once, if the run is cheap.
fn emulated<'a>(
    known: &'a OnceLock<BTreeMap<String, Noise>>,
    probe: Probe,
    effect: &Effect<'_>,
    case: &Case,
    reference: &Reference,
    runner: &Runner,
) -> Result<&'a BTreeMap<String, Noise>, Error> {
    if let Some(effects) = known.get() {
        return Ok(effects);
    }
    let (strict, mut effects) = (&reference.record.runs[&Math::Strict], BTreeMap::new());
    if let (true, Ok(host)) = (strict.timing.is_cheap(), Selector::any(Api::Host).first()) {
        let spool = files::scratch_folder()?;
        let probed = instruments(case, runner, probe, strict.timing.seconds);
        let made = try_run(case, None, &host, probed, runner, spool.path())?;
        let made = made.map(|made| made.keys()).unwrap_or_default();
        for recorded in strict.all().filter(|recorded| made.contains(&recorded.observation.key())) {
            let moved = spooled(spool.path(), &recorded.observation)?;
            if moved.layout == recorded.layout {
                effects.extend(effect(recorded, &moved)?.map(|noise| (recorded.observation.key(), noise)));
            }
        }
    }
    Ok(known.get_or_init(|| effects))
}

fn obstacle(error: &Error) -> String {
    let mut lines = error.message.lines();
    match error.kind {
        ErrorKind::Build => {
            let first = lines.find(|line| line.contains("error")).unwrap_or_default();
            format!("it then does not build ({})", first.trim())
        }
        ErrorKind::Fault => format!(
            "it then faults, as it is made to where a pointer is cast between a float and another type ({})",
            lines.next().unwrap_or_default()
        ),
        // A message from a script comes with the quoted line, which says nothing here.
        _ => lines.next().unwrap_or_default().trim_start_matches("error: ").to_owned(),
    }
}

pub(super) struct Prober<'a> {
    pub case: &'a Case,
    pub device: &'a Device,
    pub record: &'a Record,
    /// Holds a folder for each of the reference's runs.
    pub root: &'a Path,
    pub runner: &'a Runner,
}

impl<'a> Prober<'a> {
    /// For a live reference that has yet to run all its probes.
    pub fn of(case: &'a Case, reference: &'a Reference, runner: &'a Runner) -> Option<Self> {
        let (Some((device, _)), Arrays::Scratch(root), None) =
            (&reference.live, &reference.arrays, reference.probes())
        else {
            return None;
        };
        Some(Self { case, device, record: &reference.record, root: root.path(), runner })
    }

    /// The probes that keep the precision, and so never need the emulator in place of a GPU.
    pub fn quick(&self) -> Result<Probes, Error> {
        let mut probes = Probes::default();
        if !self.record.library_calls.is_empty() {
            self.measure(&mut probes.library, &[(Probe::MovedLibrary, self.device)], &FLOATS)?;
        }
        if !self.record.is_repeatable && self.device.api == Api::Cuda {
            probes.repeats = self.repeats()?;
        }
        Ok(probes)
    }

    pub fn quick_once<'r>(&self, reference: &'r Reference) -> Result<&'r Probes, Error> {
        match reference.quick_probes.get() {
            Some(probes) => Ok(probes),
            None => self.quick().map(|probes| reference.quick_probes.get_or_init(|| probes)),
        }
    }

    pub fn with_wide(&self, mut probes: Probes) -> Result<Probes, Error> {
        let host = Selector::any(Api::Host).first().ok();
        let extended = host.as_ref().map(|host| (Probe::Precision(ProbePrecision::Extended), host));
        // On a GPU a widened kernel may outgrow shared memory, and anywhere its overloads for f32 and f64 may collide.
        let either: Vec<_> =
            [(Probe::Precision(ProbePrecision::Double), self.device)].into_iter().chain(extended).collect();
        self.measure(&mut probes.wide, &either, &[Scalar::F16, Scalar::F32])?;
        self.measure(&mut probes.wide, &Vec::from_iter(extended), &[Scalar::F64])?;
        Ok(probes)
    }

    /// Whether the GPU was busy for so long that the emulator, a thousand times slower, would only time out.
    fn fills_a_gpu(&self) -> bool {
        let timing = self.record.runs[&Math::Strict].timing;
        let launches = timing.launches as f64;
        timing.seconds > (launches * 2e-4).max(0.05) && timing.threads > launches * 1e5
    }

    /// The results of these types, by their keys.
    fn wanted(&self, scalars: &[Scalar]) -> BTreeMap<String, &Recorded> {
        let all = self.record.runs[&Math::Strict].all();
        all.filter(|recorded| recorded.observation.written && scalars.contains(&recorded.layout.scalar))
            .map(|recorded| (recorded.observation.key(), recorded))
            .collect()
    }

    /// Adds to `noise` how far an observation in `spool` is from strict mode's, and gives it if it has the same layout.
    fn include(&self, noise: &mut Noise, recorded: &Recorded, spool: &Path) -> Result<Option<Array>, Error> {
        let plain = spooled(&self.root.join(Math::Strict.to_string()), &recorded.observation)?;
        let moved = spooled(spool, &recorded.observation)?;
        if plain.layout != moved.layout {
            return Ok(None);
        }
        noise.include(&plain, &moved);
        // No rounding excuses a NaN or an infinity in another place.
        noise.unlike = 0;
        if matches!(recorded.contents, Contents::Fingerprint(_)) {
            noise.keep_only_norm();
        }
        Ok(Some(moved))
    }

    fn repeats(&self) -> Result<BTreeMap<String, Noise>, Error> {
        let (wanted, mut noises) = (self.wanted(&FLOATS), BTreeMap::new());
        let plain =
            Instruments { unguarded: true, unobserved: Unobserved::Written, ..Instruments::default() };
        let runner = self.runner.aside(self.case, None, plain);
        for _ in 0..if wanted.is_empty() { 0 } else { MORE_REPEATS } {
            let spool = files::scratch_folder()?;
            for made in runner.run(self.case, None, self.device, Math::Strict, spool.path())?.all() {
                if let Some(recorded) = wanted.get(&made.key()) {
                    self.include(noises.entry(made.key()).or_default(), recorded, spool.path())?;
                }
            }
        }
        Ok(noises)
    }

    /// Takes the first of `attempts` that applies.
    fn measure(
        &self,
        probed: &mut Probed,
        attempts: &[(Probe, &Device)],
        scalars: &[Scalar],
    ) -> Result<(), Error> {
        let Self { case, record, runner, .. } = *self;
        let wanted = self.wanted(scalars);
        if wanted.is_empty() {
            return Ok(());
        }
        let seconds = record.runs[&Math::Strict].timing.seconds;
        let run = |probe, device, spool: &Path| {
            try_run(case, None, device, instruments(case, runner, probe, seconds), runner, spool)
        };
        let spool = files::scratch_folder()?;
        let again = spool.path().join("again");
        let mut made = Err("only the host reference has long double, and it needs a C++ compiler".to_owned());
        for &(probe, device) in attempts {
            if made.is_err() && device.api != self.device.api && self.fills_a_gpu() {
                made = Err("the run is too large for the emulator, which alone has long double".into());
            } else if made.is_err() {
                made = run(probe, device, spool.path())?;
                if made.is_ok() && !record.is_repeatable && probe != Probe::MovedLibrary {
                    let _ = run(probe, device, &again)?;
                }
            }
        }
        let Ok(made) = made.map_err(|why| probed.problems.push(why)) else { return Ok(()) };
        for observation in made.all() {
            let Some(recorded) = wanted.get(&observation.key()) else { continue };
            let mut noise = Noise::default();
            let Some(moved) = self.include(&mut noise, recorded, spool.path())? else { continue };
            let is_compared = attempts[0].0 != Probe::MovedLibrary && moved.layout.scalar != Scalar::F16;
            let fingerprint = is_compared.then(|| Fingerprint::of(&moved, Slicing::Whole));
            let second = spooled(&again, observation).ok().filter(|second| second.layout == moved.layout);
            let spread = second.map(|second| Noise::of_norm(&moved, &second).relative_l2);
            probed.observations.insert(observation.key(), Moved { noise, fingerprint, spread });
        }
        Ok(())
    }
}
