//! Runs of a case, here or in a child process, with time limits and spooled observations.
//!
//! A [`Job`] is one run of one program on one device, which leaves each observation in a folder as a .npy file.
//! A [`Runner`] makes and runs jobs. [`trace`] follows one launch by launch, and [`lines`] finds what code it reaches.

pub(crate) mod lines;
mod program;
mod runner;
pub(crate) mod saved;
pub(crate) mod trace;
pub(crate) mod worker;

pub(crate) use program::{ProgramPort, command_in};
pub(crate) use runner::{Runner, Watcher, port_program};

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::array::Array;
use crate::base::error::{Error, ErrorKind};
use crate::base::formats::{self, OpenOptions, npy};
use crate::case::{Case, Code, Request};
use crate::device::backend::{self, Device, Math, Program};
use crate::device::probe::Probe;
use crate::device::recast::Recast;
use crate::device::run::{Instruments, Listener, Observation, Outcome, Progress, Run};
use crate::source::sources::Sources;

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
        let mut program = migrated.as_ref().unwrap_or(code).program(self.math, needs);
        if self.instruments.drops_loosening_flags {
            program.flags.retain(|flag| !crate::case::loosens(flag));
        }
        Ok((program, sequence))
    }

    /// Runs it in this process.
    pub fn execute(&self, case: &Case, on_progress: Box<dyn FnMut(Progress)>) -> Result<Outcome, Error> {
        if self.instruments.watches_lines {
            return lines::watch(self, case, on_progress);
        }
        let (program, sequence) = self.program(case)?;
        let probe = self.instruments.probe;
        let mut backend = backend::open(self.device.clone())?;
        if let Some(precision) = probe.and_then(Probe::precision) {
            backend = Box::new(Recast::new(backend, precision, case.workload.structs(self.device.api)));
        }
        let spool = Spool { folder: self.spool.clone(), on_progress };
        let run = Run::start(backend, &Program { probe, ..program }, Box::new(spool))?;
        trace::during(self, |tracer| {
            run.with(&self.instruments, tracer).driven_by(|run| case.workload.drive(sequence, run))
        })
    }
}

impl worker::Task for Job {
    const NAME: &'static str = "run";
    type Answer = Outcome;

    fn perform(self, on_progress: Box<dyn FnMut(Progress)>) -> Result<Outcome, Error> {
        self.execute(&Case::load(self.request.clone())?, on_progress)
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

pub(crate) fn spooled_path(folder: &Path, observation: &Observation) -> PathBuf {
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
