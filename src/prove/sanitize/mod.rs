//! Finds races, stray accesses, uninitialised values and divergent barriers in a port, on Oclgrind.
//!
//! Oclgrind is too slow to run a case. So the case runs on a real device, some launches are saved with
//! the memory that they start from, and those are replayed. Leaving work out therefore never gives a
//! launch wrong inputs, and the result says what was left out.

mod budget;
mod choice;
mod count;
mod log;
mod oclgrind;
mod replay;
mod replayer;
mod result;
mod trace;

use std::path::{Component, Path};

pub(crate) use budget::Effort;
pub(crate) use count::{PerThread, count};
pub(crate) use oclgrind::{adopt_preloaded_oclgrind, require_oclgrind};
pub(crate) use replay::{Recording, Until};
pub(crate) use result::{FindingKind, Sanitized};
pub(crate) use trace::RecordTask;
use trace::RecordingPlan;

use crate::base::error::Error;
use crate::base::files;
use crate::case::{Case, Port};
use crate::device::backend::{Device, Math};
use crate::job::Runner;

/// The parameter set that is small enough to be replayed whole.
const SET: &str = "sanitize";

pub(crate) fn is_own_set(case: &Case) -> bool {
    case.request.set.as_deref() == Some(SET)
}

/// Looks at the port as `runner` would run it, with its tuned settings or its substitute.
///
/// An error means that there is no Oclgrind, or that the port could not be run to record its launches.
pub(crate) fn sanitize(
    case: &Case,
    port: &Port,
    device: &Device,
    runner: &Runner,
    effort: Effort,
) -> Result<Sanitized, Error> {
    require_oclgrind()?;
    let folder = files::scratch_folder()?;
    let (job, _) = runner.job(case, Some(&port.name), device, Math::Default, folder.path())?;
    let changed = runner.changed_case(&job)?;
    let as_run = changed.as_ref().unwrap_or(case);
    let (program, _) = job.program(as_run)?;
    let mut trace = RecordingPlan::new(as_run, &port.name, device).with_blocks(job.instruments.blocks);
    trace.replay = job.instruments.replay;
    let recording = Recording::of(as_run, trace, &program, runner, effort)?;
    recording.replay(case, &program, &program.kernels, Until::End, runner)
}

/// A path as reports give it: one in a scratch folder, which is gone by then, without that folder.
pub(crate) fn shown_path(path: &str) -> String {
    let mut parts = Path::new(path).strip_prefix(std::env::temp_dir()).unwrap_or(Path::new("")).components();
    match parts.next() {
        Some(Component::Normal(folder)) if folder.to_string_lossy().starts_with("portproof-") => {
            parts.as_path().display().to_string()
        }
        _ => path.to_owned(),
    }
}
