//! Where the expected results come from.

use std::path::Path;
use std::time::Duration;

use super::probing::Prober;
use super::races::{self, Repeats};
use super::{Keep, measure};
use crate::base::error::{Error, ErrorKind};
use crate::case::Case;
use crate::case::golden::{Probes, Reference};
use crate::device::backend::{Api, Math, Selector};
use crate::job::Runner;

/// How long each of the emulator's runs may take when it only adds to a GPU's golden.
const SUPPLEMENT_BUDGET: Duration = Duration::from_secs(30);

/// Where the expected results come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ReferenceKind {
    /// The results that `record` stored.
    Golden,
    /// The CUDA source, run now on an NVIDIA GPU.
    Cuda,
    /// The CUDA source, emulated now on the CPU.
    Host,
    /// The program of an application case, built and run now.
    Application,
}

impl ReferenceKind {
    /// The live reference that runs on an API.
    pub(crate) fn of(api: Api) -> Self {
        if api == Api::Cuda { Self::Cuda } else { Self::Host }
    }
}

/// The results of the whole run, as [`racy_or_not`] finds them. A source that is known to race has none.
pub(crate) fn reference(
    case: &Case,
    wanted: Option<ReferenceKind>,
    modes: &[Math],
    runner: &Runner,
) -> Result<(ReferenceKind, Reference), Error> {
    let found = racy_or_not(case, wanted, modes, runner);
    let (kind, reference) = found.map_err(|error| races::with_every_race(error, case, runner))?;
    let races = &reference.record.races;
    if !races.is_empty() && Repeats::of(case, &reference)?.are_explained_by(races) {
        return Err(races::refusal(races));
    }
    Ok((kind, reference))
}

/// The golden if there is one, else `cuda`, else `host`. A stale or damaged golden has no fallback.
pub(super) fn racy_or_not(
    case: &Case,
    wanted: Option<ReferenceKind>,
    modes: &[Math],
    runner: &Runner,
) -> Result<(ReferenceKind, Reference), Error> {
    let live = |api: Api| -> Result<(ReferenceKind, Reference), Error> {
        let device = Selector::any(api).first()?;
        Ok((ReferenceKind::of(api), measure(case, &device, modes, Keep::All, runner)?))
    };
    let golden = case.golden.as_deref().filter(|path| path.symlink_metadata().is_ok());
    match (wanted, golden) {
        (None | Some(ReferenceKind::Golden), Some(path)) => {
            let mut golden = Reference::from_golden(path, case)?;
            if modes.contains(&Math::Fast) && !golden.record.runs.contains_key(&Math::Fast) {
                let message =
                    "the golden has no fast mode; record it again with `record --force --math fast`";
                return Err(Error::new(ErrorKind::NoVerdict, message));
            }
            if golden.surveyed().is_none() {
                golden.supplement = supplement(case, &golden, modes, runner).map(Box::new);
            }
            Ok((ReferenceKind::Golden, golden))
        }
        (Some(ReferenceKind::Golden), None) => {
            let place = case.golden.as_deref().unwrap_or(Path::new("golden")).display();
            Err(Error::new(
                ErrorKind::NoVerdict,
                format!("there is no golden at {place}; `portproof record` makes it"),
            ))
        }
        (Some(ReferenceKind::Application), _) => {
            Err(Error::bad_input(format!("`{}` has no [application] to be the reference", case.name)))
        }
        (Some(ReferenceKind::Cuda), _) => live(Api::Cuda),
        (Some(ReferenceKind::Host), _) => live(Api::Host),
        (None, None) => match live(Api::Cuda) {
            Err(error) if error.kind == ErrorKind::Unavailable => {
                let (kind, mut emulated) = live(Api::Host)?;
                if Selector::any(Api::Cuda).first().is_ok() {
                    emulated.record.notes.push(format!("the GPU could not be used: {error}"));
                }
                Ok((kind, emulated))
            }
            on_gpu => on_gpu,
        },
    }
}

/// A live run of the case, for a golden that has only what the script observes.
fn supplement(case: &Case, golden: &Reference, modes: &[Math], runner: &Runner) -> Option<Reference> {
    let on = |api: Api, runner: &Runner| {
        measure(case, &Selector::any(api).first().ok()?, modes, Keep::All, runner).ok()
    };
    let on_gpu = on(Api::Cuda, runner);
    let is_cheap = golden.record.runs[&Math::Strict].timing.is_cheap();
    // What the emulator has recorded, it can run again in the same time.
    if on_gpu.is_some() || !(is_cheap || golden.record.origin.emulated) {
        return on_gpu;
    }
    let mut runner = runner.clone();
    if !golden.record.origin.emulated {
        runner.instruments.budget = Some(SUPPLEMENT_BUDGET);
    }
    on(Api::Host, &runner)
}

/// The probes of a reference, which a live one runs when they are first asked for.
pub(crate) fn probes<'a>(
    case: &Case,
    reference: &'a Reference,
    runner: &Runner,
) -> Result<Option<&'a Probes>, Error> {
    if let (Some(prober), Some((_, probes))) = (Prober::of(case, reference, runner), &reference.live) {
        let _ = probes.set(prober.with_wide(prober.quick_once(reference)?.clone())?);
    }
    Ok(reference.probes())
}
