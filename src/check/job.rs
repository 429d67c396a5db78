//! One run of one program on one device, which leaves each observation in a folder as a .npy file.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::array::Array;
use crate::backend::{self, Device, Math, Program};
use crate::case::{Case, Code, Request};
use crate::error::{Error, ErrorKind};
use crate::formats::{self, OpenOptions, npy};
use crate::probe::{Probe, Recast};
use crate::run::{Instruments, Listener, Observation, Outcome, Progress, Run};
use crate::sources::Sources;
use crate::trace;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Job {
    pub request: Request,
    /// `None` runs the CUDA source.
    pub port: Option<String>,
    pub device: Device,
    pub math: Math,
    pub spool: PathBuf,
    /// The source of a port that was migrated for this run.
    pub migrated: Option<PathBuf>,
    pub instruments: Instruments,
}

impl Job {
    /// What it compiles, and the launch sequence that it follows.
    pub fn program<'a>(&self, case: &'a Case) -> Result<(Program, Option<&'a str>), Error> {
        let (code, sequence) = case.code_on(self.port.as_deref(), self.device.api)?;
        let own_files = |path: &PathBuf| Sources { files: vec![path.clone()], ..Sources::default() };
        let migrated =
            self.migrated.as_ref().map(|path| Code { sources: own_files(path), flags: Vec::new() });
        let needs = case.workload.needs(sequence, &self.device);
        Ok((migrated.as_ref().unwrap_or(code).program(self.math, needs), sequence))
    }

    /// Runs it in this process.
    pub fn execute(&self, case: &Case, on_progress: Box<dyn FnMut(Progress)>) -> Result<Outcome, Error> {
        let (program, sequence) = self.program(case)?;
        let probe = self.instruments.probe;
        let mut backend = backend::open(self.device.clone())?;
        if let Some(precision) = probe.and_then(Probe::precision) {
            backend = Box::new(Recast::new(backend, precision, case.workload.structs(self.device.api)));
        }
        let spool = Spool { folder: self.spool.clone(), on_progress };
        let run = Run::start(backend, &Program { probe, ..program }, Box::new(spool))?;
        trace::during(self, case, |tracer| case.workload.drive(sequence, run.with(&self.instruments, tracer)))
    }
}

struct Spool {
    folder: PathBuf,
    on_progress: Box<dyn FnMut(Progress)>,
}

impl Listener for Spool {
    fn observe(&mut self, observation: &Observation, array: &Array) -> Result<(), Error> {
        self.progress(Progress { doing: format!("observing {}", observation.name), fraction: None });
        spool(&self.folder, observation, array)
    }

    fn progress(&mut self, progress: Progress) {
        (self.on_progress)(progress);
    }
}

pub(super) fn spooled_path(folder: &Path, observation: &Observation) -> PathBuf {
    folder.join(format!("{}.npy", observation.key()))
}

/// Scratch files are read only after their run has ended well, so they need no atomic write.
pub(crate) fn spool(folder: &Path, observation: &Observation, array: &Array) -> Result<(), Error> {
    let path = spooled_path(folder, observation);
    fs::create_dir_all(folder).and_then(|()| npy::write_to(&mut File::create(&path)?, array)).map_err(
        |error| {
            let message =
                format!("cannot write {}: {error}; set TMPDIR to a folder with room", path.display());
            Error::new(ErrorKind::NoVerdict, message)
        },
    )
}

pub(crate) fn spooled(folder: &Path, observation: &Observation) -> Result<Array, Error> {
    let array = formats::read(&spooled_path(folder, observation), &OpenOptions::default());
    array.map_err(|error| Error::new(ErrorKind::NoVerdict, error.to_string()))
}
