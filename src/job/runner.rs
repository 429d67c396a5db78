//! How jobs are run: here or in a child process, and who hears of their progress.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::Job;
use super::worker::ChildOutput;
use super::worker::{self, Task};
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::base::text::words::distinct;
use crate::case::{Case, Code, Port, PortKind, Setting, tuning};
use crate::device::backend::{Device, Math, Program};
use crate::device::run::{Instruments, Outcome, Progress, Replay};
use crate::migrate;

const MIGRATED: &str = "migrated.cl";

/// Takes a job's title and its progress.
pub(crate) type Watcher = Rc<dyn Fn(&str, Progress)>;

pub(crate) type Watchdog = Rc<dyn Fn() -> Result<(), Error>>;

#[derive(Clone)]
pub(crate) struct Runner {
    /// The `portproof` binary, to run each job in a process of its own.
    pub worker: Option<PathBuf>,
    /// In place of the case's own limit on time without progress.
    pub timeout: Option<Duration>,
    /// Whether what kernels and programs print goes to standard error.
    pub output: ChildOutput,
    pub watcher: Watcher,
    pub instruments: Instruments,
    /// One file to compile in place of the port's own, or of what would be migrated.
    pub substitute: Option<PathBuf>,
    /// How ports run, in place of what `tune` has stored.
    pub setting: Option<Setting>,
    /// Asked at each sign of life of a worker. An error stops the worker.
    pub watchdog: Option<Watchdog>,
    pub environment: Vec<(&'static str, OsString)>,
    /// The only launches that any of its runs makes.
    pub replay: Option<Replay>,
    /// A worker that is still at work then is stopped.
    pub deadline: Option<Instant>,
}

impl Runner {
    pub fn in_process() -> Self {
        Self {
            worker: None,
            timeout: None,
            output: ChildOutput::Logged,
            watcher: Rc::new(|_, _| ()),
            instruments: Instruments::default(),
            substitute: None,
            setting: None,
            watchdog: None,
            environment: Vec::new(),
            replay: None,
            deadline: None,
        }
    }

    pub fn timeout(&self, case: &Case) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(case.limits.seconds.get().into()))
    }

    /// An error once the deadline has passed. What ended just before may have been cut short.
    pub fn require_time(&self) -> Result<(), Error> {
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::new(ErrorKind::OverBudget, "the budget ran out; `--budget` gives more"));
        }
        Ok(())
    }

    /// For one more run of a port or of the reference, on the side of the run that this one was made for.
    pub fn aside(&self, case: &Case, port: Option<&str>, instruments: Instruments) -> Self {
        // A limit that was cut to fit one run of a port says nothing about these.
        let timeout = match (self.timeout, &self.watchdog) {
            (Some(own), None) => own,
            _ => Self::in_process().timeout(case).max(self.timeout(case)),
        };
        let substitute = if port.is_some() { self.substitute.clone() } else { None };
        Self { instruments, substitute, watchdog: None, timeout: Some(timeout), ..self.clone() }
    }

    /// The job for one run, and what there is to say about its program.
    pub fn job(
        &self,
        case: &Case,
        port: Option<&str>,
        device: &Device,
        math: Math,
        spool: &Path,
    ) -> Result<(Job, Vec<String>), Error> {
        let mut job = Job {
            request: case.request.clone(),
            port: port.map(str::to_owned),
            device: device.clone(),
            math,
            spool: spool.to_owned(),
            migrated: None,
            instruments: Instruments { replay: self.replay.clone(), ..self.instruments.clone() },
        };
        let Some(port) = port else { return Ok((job, Vec::new())) };
        let (setting, note) = match &self.setting {
            Some(setting) => (setting.clone(), None),
            None => tuning::stored(case, port, device)?,
        };
        (job.request, job.instruments.blocks) = (tuning::request(case, port, &setting), setting.blocks);
        let mut notes: Vec<String> = note.into_iter().collect();
        match (matches!(case.port(port)?.kind, PortKind::Migrated), self.substitute.clone()) {
            (true, Some(file)) => job.migrated = Some(file),
            (true, None) => notes.extend(migrate_to(
                job.migrated.insert(spool.join(MIGRATED)),
                case,
                device,
                self.replay.as_ref(),
            )?),
            (false, Some(file)) => job.request.port_files.push((port.to_owned(), file)),
            (false, None) => {}
        }
        Ok((job, notes))
    }

    pub fn run(
        &self,
        case: &Case,
        port: Option<&str>,
        device: &Device,
        math: Math,
        spool: &Path,
    ) -> Result<Outcome, Error> {
        let title = format!("{} {} on {}, {math}", case.title(), port.unwrap_or("reference"), device.id);
        let (job, notes) = self.job(case, port, device, math, spool)?;
        let outcome = if self.worker.is_some() {
            self.perform(case, &title, &job)
        } else {
            let changed = self.changed_case(&job)?;
            let watcher = Rc::clone(&self.watcher);
            job.execute(changed.as_ref().unwrap_or(case), Box::new(move |progress| watcher(&title, progress)))
        };
        outcome.map(|outcome| Outcome { notes, ..outcome })
    }

    /// The case as `job` has it, if tuned settings or a substitute make that another.
    pub fn changed_case(&self, job: &Job) -> Result<Option<Case>, Error> {
        let has_substitute = self.substitute.is_some() && job.port.is_some() && job.migrated.is_none();
        if job.request.tuned.is_some() || has_substitute {
            return Case::load(job.request.clone()).map(Some);
        }
        Ok(None)
    }

    /// Has a worker do a task.
    pub fn perform<T: Task>(&self, case: &Case, title: &str, task: &T) -> Result<T::Answer, Error> {
        let no_worker = || Error::new(ErrorKind::NoVerdict, "this needs the portproof binary");
        let mut command = Command::new(self.worker.as_deref().ok_or_else(no_worker)?);
        command.envs(self.environment.iter().cloned());
        let on_progress = |progress| {
            (self.watcher)(title, progress);
            self.require_time()?;
            self.watchdog.as_ref().map_or(Ok(()), |watchdog| watchdog())
        };
        self.require_time()?;
        let limits = worker::TimeLimits { silence: self.timeout(case), deadline: self.deadline };
        let answer = worker::supervise(command, task, limits, self.output, &on_progress);
        self.require_time().and(answer.map_err(unless_disk_is_full))
    }
}

/// Compilers and runtimes report a full disk as a failed build, or crash. That says nothing about the code.
fn unless_disk_is_full(error: Error) -> Error {
    if !matches!(error.kind, ErrorKind::Build | ErrorKind::Fault | ErrorKind::Unavailable) {
        return error;
    }
    let caches = [files::user_cache(), std::env::var_os("POCL_CACHE_DIR").map(PathBuf::from)];
    let mut folders = [std::env::temp_dir()].into_iter().chain(caches.into_iter().flatten());
    match folders.find_map(|folder| files::lack_of_room(&folder)) {
        Some(full) => Error::new(
            ErrorKind::NoVerdict,
            format!(
                "{full}; make room, or name other folders in TMPDIR and XDG_CACHE_HOME. Without room: {error}"
            ),
        ),
        None => error,
    }
}

/// What a run of an OpenCL port compiles. A port that is still to be migrated is written into `folder`.
pub(crate) fn port_program(
    case: &Case,
    port: &Port,
    device: &Device,
    math: Math,
    folder: &Path,
) -> Result<Program, Error> {
    Runner::in_process().port_program(case, port, device, math, folder)
}

impl Runner {
    /// As [`port_program`], for a run of this runner.
    pub fn port_program(
        &self,
        case: &Case,
        port: &Port,
        device: &Device,
        math: Math,
        folder: &Path,
    ) -> Result<Program, Error> {
        let (code, sequence) = case.code(Some(&port.name))?;
        let mut code = code.clone();
        if matches!(port.kind, PortKind::Migrated) {
            code = Code::default();
            code.sources.files.push(folder.join(MIGRATED));
            migrate_to(&code.sources.files[0], case, device, self.replay.as_ref())?;
        }
        Ok(code.program(math, case.workload.needs(sequence, device)))
    }
}

/// Migrates the kernels that the case launches, and gives the warnings. It is done here and not in the
/// worker, because libclang brings a C++ library with it that keeps some OpenCL runtimes from loading.
fn migrate_to(
    path: &Path,
    case: &Case,
    device: &Device,
    replay: Option<&Replay>,
) -> Result<Vec<String>, Error> {
    let whole = case.migration.get_or_init(|| migration(case, &case.workload.needs(None, device).kernels));
    let (text, warnings) = match (whole, replay) {
        // A kernel that is refused for its race must not keep the others from their verdicts.
        (Err(refusal), Some(replay)) => {
            let kernels = distinct(replay.launches.iter().map(|launch| launch.kernel.clone()));
            let (text, mut warnings) = migration(case, &kernels)?;
            warnings.push(format!("only the replayed kernels were migrated, since {refusal}"));
            (text, warnings)
        }
        _ => whole.clone()?,
    };
    files::write(path, text.as_bytes())?;
    Ok(warnings)
}

fn migration(case: &Case, kernels: &[String]) -> Result<(String, Vec<String>), Error> {
    let translation = migrate::translate(&case.reference.sources, kernels)?;
    let kernels = || translation.kernels.iter();
    let refusals: Vec<String> =
        kernels().flat_map(|kernel| &kernel.refusals).map(ToString::to_string).collect();
    if !refusals.is_empty() {
        return Err(Error::new(
            ErrorKind::Build,
            format!("the source cannot be migrated:\n{}", refusals.join("\n")),
        ));
    }
    let warnings = kernels().flat_map(|kernel| &kernel.warnings).map(ToString::to_string).collect();
    Ok((translation.text, warnings))
}
