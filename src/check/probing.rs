//! Runs the reference under the probes that cost a build of their own, and measures how far each moves it.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::Runner;
use super::job::spooled;
use crate::array::Scalar;
use crate::backend::{Api, Device, Math, Selector};
use crate::case::Case;
use crate::error::{Error, ErrorKind};
use crate::files;
use crate::golden::{Contents, Moved, Probed, Probes, Record, Recorded};
use crate::probe::{Precision, Probe};
use crate::run::{Instruments, Observation};
use crate::verdict::{Fingerprint, Noise};

/// A probe may take this many times as long as the run that it copies, or else the case's time limit.
const PATIENCE: f64 = 20.0;

pub(crate) fn budget(case: &Case, runner: &Runner, seconds: f64) -> Duration {
    runner.patience(case).max(Duration::from_secs_f64(PATIENCE * seconds))
}

/// A run under a probe, in strict mode. The inner error says why the probe does not apply.
pub(super) fn run_probed(
    case: &Case,
    port: Option<&str>,
    device: &Device,
    probe: Probe,
    budget: Duration,
    runner: &Runner,
    spool: &Path,
) -> Result<Result<Vec<Observation>, String>, Error> {
    let instruments =
        Instruments { probe: Some(probe), unguarded: true, budget: Some(budget), ..Instruments::default() };
    match runner.aside(case, port, instruments).run(case, port, device, Math::Strict, spool) {
        Ok(outcome) => Ok(Ok(outcome.observations)),
        Err(error) if error.kind == ErrorKind::NoVerdict => Err(error),
        Err(error) => Ok(Err(hindrance(&error))),
    }
}

fn hindrance(error: &Error) -> String {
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

/// `strict` is the folder of the reference's run in strict mode.
pub(super) fn probe(
    case: &Case,
    device: &Device,
    record: &Record,
    strict: &Path,
    runner: &Runner,
) -> Result<Probes, Error> {
    let run = &record.runs[&Math::Strict];
    let budget = budget(case, runner, run.timing.seconds);
    let measure = |probed: &mut Probed, attempts: &[(Probe, &Device)], scalars: &[Scalar]| {
        let is_wanted =
            |recorded: &&Recorded| recorded.observation.written && scalars.contains(&recorded.layout.scalar);
        let wanted: BTreeMap<String, &Recorded> = run
            .observations
            .iter()
            .filter(is_wanted)
            .map(|recorded| (recorded.observation.key(), recorded))
            .collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let spool = files::scratch_folder()?;
        let again = spool.path().join("again");
        let mut made = Err("only the host reference has long double, and it needs a C++ compiler".to_owned());
        for &(probe, device) in attempts {
            if made.is_err() {
                made = run_probed(case, None, device, probe, budget, runner, spool.path())?;
                if made.is_ok() && !record.is_repeatable && probe != Probe::MovedLibrary {
                    let _ = run_probed(case, None, device, probe, budget, runner, &again)?;
                }
            }
        }
        for observation in made.map_err(|why| probed.problems.push(why)).unwrap_or_default() {
            let Some(recorded) = wanted.get(&observation.key()) else { continue };
            let (plain, moved) = (spooled(strict, &observation)?, spooled(spool.path(), &observation)?);
            if plain.layout != moved.layout {
                continue;
            }
            let mut noise = Noise::default();
            noise.include(&plain, &moved);
            // No rounding excuses a NaN or an infinity in another place.
            noise.unlike = 0;
            if matches!(recorded.contents, Contents::Fingerprint(_)) {
                noise.keep_only_norm();
            }
            let is_compared = attempts[0].0 != Probe::MovedLibrary && plain.layout.scalar == Scalar::F32;
            let fingerprint = is_compared.then(|| Fingerprint::of(&moved, false));
            let second = spooled(&again, &observation).ok().filter(|second| second.layout == moved.layout);
            let spread = second.map(|second| Noise::of_norm(&moved, &second).relative_l2);
            probed.observations.insert(observation.key(), Moved { noise, fingerprint, spread });
        }
        Ok::<(), Error>(())
    };

    let mut probes = Probes::default();
    let host = Selector::any(Api::Host).first().ok();
    let extended = host.as_ref().map(|host| (Probe::Precision(Precision::Extended), host));
    // On a GPU a widened kernel may outgrow shared memory, and anywhere its overloads for f32 and f64 may collide.
    let either: Vec<_> =
        [(Probe::Precision(Precision::Double), device)].into_iter().chain(extended).collect();
    measure(&mut probes.wide, &either, &[Scalar::F16, Scalar::F32])?;
    measure(&mut probes.wide, &Vec::from_iter(extended), &[Scalar::F64])?;
    if !record.library_calls.is_empty() {
        measure(
            &mut probes.library,
            &[(Probe::MovedLibrary, device)],
            &[Scalar::F16, Scalar::F32, Scalar::F64],
        )?;
    }
    Ok(probes)
}
