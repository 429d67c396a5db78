//! Finds races, stray accesses and divergent barriers in a port, with Oclgrind.
//!
//! Oclgrind is too slow to run a case. So the case runs on a real device, some launches are saved with
//! the memory that they start from, and those are replayed. Leaving work out therefore never gives a
//! launch wrong inputs, and the result says what was left out.

mod choice;
mod count;
mod log;
mod oclgrind;
mod replay;
mod result;
mod trace;

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::time::Duration;

pub(crate) use count::{PerThread, count};
pub(crate) use oclgrind::{adopt_preloaded_oclgrind, require_oclgrind};
pub(crate) use replay::Replay;
pub(crate) use result::{Kind, Sanitized};
use tempfile::TempDir;
pub(crate) use trace::Trace;

use self::choice::{Chosen, Depth};
use self::log::Log;
use self::result::{Coverage, Replayed};
use crate::backend::{Device, Math, Program};
use crate::case::{Case, Port};
use crate::check::worker::Task;
use crate::check::{self, Runner};
use crate::error::{Error, ErrorKind};
use crate::files;

/// The parameter set that is small enough to be replayed whole.
const SET: &str = "sanitize";
/// The most memory that one launch may be given. Oclgrind takes some 50 times as much to find races.
const MOST_BYTES: usize = 64 << 20;
/// After this long, a launch is tried again with the fewest work-groups.
const WIDE_PATIENCE: Duration = Duration::from_secs(20);

pub(crate) fn is_own_set(case: &Case) -> bool {
    case.request.set.as_deref() == Some(SET)
}

/// An error means that there is no Oclgrind, or that the port could not be run to record its launches.
pub(crate) fn sanitize(
    case: &Case,
    port: &Port,
    device: &Device,
    runner: &Runner,
) -> Result<Sanitized, Error> {
    let folder = files::scratch_folder()?;
    let program = check::port_program(case, port, device, Math::Default, folder.path())?;
    let recording = Recording::new(case, &port.name, device, &program, runner)?;
    recording.replay(case, &program, &program.kernels, false, runner)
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

/// Some launches of each kernel of a port, saved so that they can be replayed.
pub(crate) struct Recording {
    folder: TempDir,
    port: String,
    depth: Depth,
    kernels: BTreeMap<String, Chosen>,
    /// Why the run did not come to its end.
    cut_short: Option<String>,
}

impl Recording {
    /// Runs the port twice: to list its launches, and to save those that were chosen from the list.
    pub fn new(
        case: &Case,
        port: &str,
        device: &Device,
        program: &Program,
        runner: &Runner,
    ) -> Result<Self, Error> {
        let folder = files::scratch_folder()?;
        let title = format!("{} {port}, recording for the sanitizer", case.title());
        let run = |wanted| {
            let (request, port, folder) = (case.request.clone(), port.to_owned(), folder.path().to_owned());
            let trace =
                Trace { request, port, device: device.clone(), folder, wanted, most_bytes: MOST_BYTES };
            match runner.perform(case, &title, &Task::Trace(trace, program.clone())) {
                Ok(()) => Ok(None),
                // The launch that crashed is the last in the list, and is well worth replaying.
                Err(error) if [ErrorKind::Fault, ErrorKind::Timeout].contains(&error.kind) => {
                    Ok(Some(error.message))
                }
                Err(error) => Err(error),
            }
        };
        let depth = if is_own_set(case) { Depth::Whole } else { Depth::Bounded };
        let cut_short = run(None)?;
        let kernels = choice::choose(trace::listed(folder.path()), depth);
        run(Some(kernels.iter().map(|(name, chosen)| (name.clone(), chosen.numbers.clone())).collect()))?;
        Ok(Self { folder, port: port.to_owned(), depth, kernels, cut_short })
    }

    /// Replays the launches of `kernels` with `program`, which need not be the one that was recorded.
    pub fn replay(
        &self,
        case: &Case,
        program: &Program,
        kernels: &[String],
        stops_at_a_finding: bool,
        runner: &Runner,
    ) -> Result<Sanitized, Error> {
        let mut result = Sanitized::new(case, &self.port);
        for (position, (kernel, chosen)) in self.kernels.iter().enumerate() {
            if !kernels.contains(kernel) {
                continue;
            }
            let mut coverage = Coverage::new(kernel, chosen.launches);
            let mut is_slow = false;
            for &number in &chosen.numbers {
                let launch = trace::saved_path(self.folder.path(), position, number);
                let title = format!("{} {} under Oclgrind, {kernel} {number}", case.title(), self.port);
                let attempt = Attempt { case, program, runner, title };
                match attempt.replay(&launch, self.depth, &mut is_slow, &mut coverage, &mut result) {
                    Ok((groups, of)) => coverage.replayed.push(Replayed { launch: number, groups, of }),
                    Err(error) => {
                        coverage.problem = Some(format!("launch {number} was NOT replayed: {error}"));
                        break;
                    }
                }
                if stops_at_a_finding && !result.findings.is_empty() {
                    return Ok(result);
                }
            }
            result.coverage.push(coverage);
        }
        result.cut_short.clone_from(&self.cut_short);
        Ok(result)
    }
}

struct Attempt<'a> {
    case: &'a Case,
    program: &'a Program,
    runner: &'a Runner,
    title: String,
}

impl Attempt<'_> {
    /// Gives the work-groups that ran along each axis, and those that the launch has.
    fn replay(
        &self,
        launch: &Path,
        depth: Depth,
        is_slow: &mut bool,
        coverage: &mut Coverage,
        result: &mut Sanitized,
    ) -> Result<([u32; 3], [u32; 3]), Error> {
        let saved = trace::Saved::read(launch).map_err(|error| match error.kind {
            ErrorKind::Unsupported => {
                Error::new(error.kind, format!("{error}; give smaller sizes under [sets.{SET}]"))
            }
            _ => error,
        })?;
        let fewest = saved.grid.map(|groups| groups.min(2));
        loop {
            let groups = if *is_slow { fewest } else { choice::groups(saved.grid, saved.block, depth) };
            let folder = files::scratch_folder()?;
            let log_file = folder.path().join("oclgrind.log");
            let mut runner = oclgrind::runner(self.runner, &log_file, coverage.uninitialised);
            if groups != fewest && depth == Depth::Bounded {
                runner.patience.get_or_insert(WIDE_PATIENCE.min(self.runner.patience(self.case)));
            }
            let replay = Replay {
                launch: launch.to_owned(),
                groups,
                is_spread: false,
                folder: folder.path().to_owned(),
            };
            let ran =
                runner.perform::<()>(self.case, &self.title, &Task::Replay(replay, self.program.clone()));
            let log = Log::read(&log_file, &saved, groups);
            let has_findings = !log.findings.is_empty();
            match log.failure.map_or(ran, |why| Err(Error::new(ErrorKind::Fault, why))) {
                Err(error) if error.kind == ErrorKind::Timeout && groups != fewest && !has_findings => {
                    *is_slow = true
                }
                // Its tracking of uninitialised values gives up on more code than the rest of it does.
                Err(error) if error.kind == ErrorKind::Fault && coverage.uninitialised => {
                    coverage.uninitialised = false
                }
                ran => {
                    result.add(log.findings, log.is_full);
                    return ran.map(|()| (groups, saved.grid)).map_err(|error| match error.kind {
                        ErrorKind::Timeout => {
                            error.within(format!("Oclgrind needs smaller sizes, under [sets.{SET}]"))
                        }
                        _ => error.within("Oclgrind cannot run it"),
                    });
                }
            }
        }
    }
}
