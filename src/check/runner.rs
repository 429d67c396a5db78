//! How jobs are run: here or in a child process, and who hears of their progress.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use super::job::Job;
use super::worker;
use crate::backend::{Device, Math};
use crate::case::Case;
use crate::error::Error;
use crate::run::{Outcome, Progress};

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
}

impl Runner {
    pub fn in_process() -> Self {
        Self { worker: None, patience: None, show_output: false, watcher: Rc::new(|_, _| ()) }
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
        let (request, port) = (case.request.clone(), port.map(str::to_owned));
        let job = Job { request, port, device: device.clone(), math, spool: spool.to_owned() };
        match &self.worker {
            Some(executable) => {
                worker::supervise(executable, &job, self.patience(case), self.show_output, &on_progress)
            }
            None => job.execute(case, Box::new(on_progress)),
        }
    }
}
