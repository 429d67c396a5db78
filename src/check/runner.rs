//! How jobs are run: here or in a child process, and who hears of their progress.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use super::job::Job;
use super::worker;
use crate::backend::{Device, Math};
use crate::case::{Case, PortKind};
use crate::error::{Error, ErrorKind};
use crate::run::{Instruments, Outcome, Progress};
use crate::{files, migrate};

/// Takes a job's title and its progress.
pub(crate) type Watcher = Rc<dyn Fn(&str, Progress)>;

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
}

impl Runner {
    pub fn in_process() -> Self {
        Self {
            worker: None,
            patience: None,
            show_output: false,
            watcher: Rc::new(|_, _| ()),
            instruments: Instruments::default(),
        }
    }

    pub(super) fn patience(&self, case: &Case) -> Duration {
        self.patience.unwrap_or(Duration::from_secs(case.limits.seconds.get().into()))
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
        let watcher = Rc::clone(&self.watcher);
        let on_progress = move |progress| watcher(&title, progress);
        let is_migrated = port
            .map(|name| case.port(name))
            .transpose()?
            .is_some_and(|port| matches!(port.kind, PortKind::Migrated));
        let migrated = is_migrated.then(|| spool.join("migrated.cl"));
        let warnings =
            migrated.as_deref().map(|path| migrate_to(path, case, device)).transpose()?.unwrap_or_default();
        let (request, port) = (case.request.clone(), port.map(str::to_owned));
        let job = Job {
            request,
            port,
            device: device.clone(),
            math,
            spool: spool.to_owned(),
            migrated,
            instruments: self.instruments.clone(),
        };
        let outcome = match &self.worker {
            Some(executable) => {
                worker::supervise(executable, &job, self.patience(case), self.show_output, &on_progress)
            }
            None => job.execute(case, Box::new(on_progress)),
        };
        outcome.map(|outcome| Outcome { notes: warnings, ..outcome })
    }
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
