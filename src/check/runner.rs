//! How jobs are run: here or in a child process, and who hears of their progress.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::job::Job;
use super::worker::{self, Task};
use crate::backend::{Device, Math, Program};
use crate::case::{Case, Code, Port, PortKind};
use crate::error::{Error, ErrorKind};
use crate::run::{Instruments, Outcome, Progress};
use crate::{files, migrate};

const MIGRATED: &str = "migrated.cl";

/// Takes a job's title and its progress.
pub(crate) type Watcher = Rc<dyn Fn(&str, Progress)>;

pub(crate) type Sentry = Rc<dyn Fn() -> Result<(), Error>>;

#[derive(Clone)]
pub(crate) struct Runner {
    /// The `portproof` binary, to run each job in a process of its own.
    pub worker: Option<PathBuf>,
    /// In place of the case's own limit on time without progress.
    pub patience: Option<Duration>,
    /// Whether what kernels and programs print goes to standard error.
    pub show_output: bool,
    pub watcher: Watcher,
    pub instruments: Instruments,
    /// One file to compile in place of the port's own, or of what would be migrated.
    pub substitute: Option<PathBuf>,
    /// Asked at each sign of life of a worker. An error stops the worker.
    pub sentry: Option<Sentry>,
    /// A command, with its options, that workers run under.
    pub launcher: Vec<OsString>,
    pub environment: Vec<(&'static str, OsString)>,
}

impl Runner {
    pub fn in_process() -> Self {
        Self {
            worker: None,
            patience: None,
            show_output: false,
            watcher: Rc::new(|_, _| ()),
            instruments: Instruments::default(),
            substitute: None,
            sentry: None,
            launcher: Vec::new(),
            environment: Vec::new(),
        }
    }

    pub fn patience(&self, case: &Case) -> Duration {
        self.patience.unwrap_or(Duration::from_secs(case.limits.seconds.get().into()))
    }

    /// For one more run of a port or of the reference, on the side of the run that this one was made for.
    pub fn aside(&self, case: &Case, port: Option<&str>, instruments: Instruments) -> Self {
        // A limit that was cut to fit one run of a port says nothing about these.
        let patience = self
            .patience
            .filter(|_| self.sentry.is_none())
            .unwrap_or(Self::in_process().patience(case).max(self.patience(case)));
        let substitute = self.substitute.clone().filter(|_| port.is_some());
        Self { instruments, substitute, sentry: None, patience: Some(patience), ..self.clone() }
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
        let is_migrated = port
            .map(|name| case.port(name))
            .transpose()?
            .is_some_and(|port| matches!(port.kind, PortKind::Migrated));
        let (mut request, mut migrated, mut warnings) = (case.request.clone(), None, Vec::new());
        match (port, self.substitute.clone()) {
            (_, Some(file)) if is_migrated => migrated = Some(file),
            (Some(port), Some(file)) => request.port_files.push((port.to_owned(), file)),
            _ if is_migrated => warnings = migrate_to(migrated.insert(spool.join(MIGRATED)), case, device)?,
            _ => {}
        }
        let job = Job {
            request,
            port: port.map(str::to_owned),
            device: device.clone(),
            math,
            spool: spool.to_owned(),
            migrated,
            instruments: self.instruments.clone(),
        };
        let outcome = if self.worker.is_some() {
            self.perform(case, &title, &Task::Run(job))
        } else {
            let watcher = Rc::clone(&self.watcher);
            job.execute(case, Box::new(move |progress| watcher(&title, progress)))
        };
        outcome.map(|outcome| Outcome { notes: warnings, ..outcome })
    }

    /// Has a worker do a task. `T` is what that task answers with.
    pub fn perform<T: DeserializeOwned>(&self, case: &Case, title: &str, task: &Task) -> Result<T, Error> {
        let no_worker = || Error::new(ErrorKind::NoVerdict, "this needs the portproof binary");
        let executable = self.worker.as_deref().ok_or_else(no_worker)?.as_os_str();
        let words: Vec<&OsStr> = self.launcher.iter().map(OsString::as_os_str).chain([executable]).collect();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).envs(self.environment.iter().cloned());
        let on_progress = |progress| {
            (self.watcher)(title, progress);
            self.sentry.as_ref().map_or(Ok(()), |sentry| sentry())
        };
        worker::supervise(command, task, self.patience(case), self.show_output, &on_progress)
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
    let (code, sequence) = case.code(Some(&port.name))?;
    let mut code = code.clone();
    if matches!(port.kind, PortKind::Migrated) {
        code = Code::default();
        code.sources.files.push(folder.join(MIGRATED));
        migrate_to(&code.sources.files[0], case, device)?;
    }
    Ok(code.program(math, case.workload.needs(sequence, device)))
}

/// Migrates the kernels that the case launches, and gives the warnings. It is done here and not in the
/// worker, because libclang brings a C++ library with it that keeps some OpenCL runtimes from loading.
fn migrate_to(path: &Path, case: &Case, device: &Device) -> Result<Vec<String>, Error> {
    let translation =
        migrate::translate(&case.reference.sources, &case.workload.needs(None, device).kernels)?;
    let kernels = || translation.kernels.iter();
    let refusals: Vec<String> =
        kernels().flat_map(|kernel| &kernel.refusals).map(ToString::to_string).collect();
    if !refusals.is_empty() {
        return Err(Error::new(
            ErrorKind::Build,
            format!("the source cannot be migrated:\n{}", refusals.join("\n")),
        ));
    }
    files::write(path, translation.text.as_bytes())?;
    Ok(kernels().flat_map(|kernel| &kernel.warnings).map(ToString::to_string).collect())
}
