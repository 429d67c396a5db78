//! Follows a run launch by launch. Tracers work in the run's process, and leave a [`TraceLog`] in its folder.
//!
//! None keeps more than the buffers of one launch in memory, besides four bytes for each digest.

mod choice;
mod digests;
mod faults;
mod pair;
mod sample;
mod save;

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::saved::SavedLaunch;
pub(crate) use digests::{follow, record};
pub(crate) use faults::last_launch;
pub(crate) use pair::Suspect;
pub(crate) use sample::Survey;

use self::pair::DriftSample;
use crate::base::error::{Error, ErrorKind};
use crate::base::files::{self, FileError};
use crate::case::Case;
use crate::case::golden::LaunchKind;
use crate::device::backend::{Api, Device, Math};
use crate::device::probe::Probe;
use crate::device::run::{Instruments, Moment, Outcome, TraceMode, Tracer};
use crate::job::{Job, Runner};

const LOG: &str = "trace.json";

/// What a tracer found. Each fills in its own part.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct TraceLog {
    /// Whether the tracer itself ended the run, having found what it looked for.
    has_stopped: bool,
    kinds: Vec<LaunchKind>,
    /// Each launch's index into `kinds`, and its digest.
    digests: Vec<[u16; 2]>,
    /// The first launch that is not the golden's, and what the golden has there.
    pub departure: Option<(Moment, LaunchKind)>,
    pub suspects: Vec<Suspect>,
    pub drift: Vec<DriftSample>,
    pub saved: Vec<SavedLaunch>,
    survey: Survey,
}

type SharedLog = Rc<RefCell<TraceLog>>;

/// The error with which a tracer ends a run.
fn stop(log: &SharedLog) -> Result<(), Error> {
    log.borrow_mut().has_stopped = true;
    Err(Error::new(ErrorKind::Stopped, "the trace is complete"))
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let written = files::write_with(path, |out| Ok(serde_json::to_writer(out, value)?));
    written.map_err(|error| Error::new(ErrorKind::NoVerdict, error.to_string()))
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, FileError> {
    serde_json::from_str(&files::read_text(path)?).map_err(|error| FileError::reading(path)(error.into()))
}

/// The worker's side: calls `drive` with the tracer that the job asks for.
pub(crate) fn during(
    job: &Job,
    drive: impl FnOnce(Option<Box<dyn Tracer>>) -> Result<Outcome, Error>,
) -> Result<Outcome, Error> {
    let Some(trace) = &job.instruments.trace else { return drive(None) };
    std::fs::create_dir_all(&job.spool).map_err(FileError::writing(&job.spool))?;
    let log = SharedLog::default();
    let tracer: Box<dyn Tracer> = match trace {
        TraceMode::Digest => Box::new(digests::Taker::new(&log)),
        TraceMode::Follow(path) => Box::new(digests::Follower::new(&log, read_json(path)?)),
        TraceMode::Faults => Box::new(faults::FaultFinder::new(&job.spool)),
        TraceMode::Save(launches) => Box::new(save::Saver::new(&log, launches, &job.spool)?),
        TraceMode::Sample { shorten_after } => {
            Box::new(sample::Sampler::new(&log, &job.spool, *shorten_after)?)
        }
        TraceMode::Races => Box::new(sample::RaceLister::new(&log, &job.spool)),
        TraceMode::Send(pipe) => Box::new(pair::Sender::new(pipe)?),
        TraceMode::Pair { reference, pairing, timeout } => {
            Box::new(pair::Receiver::new(&log, job, reference, *pairing, *timeout)?)
        }
    };
    let outcome = drive(Some(tracer));
    write_json(&job.spool.join(LOG), &*log.borrow())?;
    outcome
}

/// One side of a case in one mode.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub case: &'a Case,
    /// `None` for the CUDA source.
    pub port: Option<&'a str>,
    pub device: &'a Device,
    pub math: Math,
    pub runner: &'a Runner,
}

impl Side<'_> {
    /// Runs with a tracer. One that runs out of its `budget` gives what it has so far.
    pub fn trace(&self, trace: TraceMode, budget: Option<Duration>, spool: &Path) -> Result<TraceLog, Error> {
        let instruments = Instruments { trace: Some(trace), budget, ..Instruments::default() };
        match (self.run(instruments, spool), read_json::<TraceLog>(&spool.join(LOG))) {
            (Ok(_), log) => Ok(log?),
            (Err(error), Ok(log)) if log.has_stopped || error.kind == ErrorKind::OverBudget => Ok(log),
            (Err(error), _) => Err(error),
        }
    }

    /// Runs with [`TraceMode::Sample`] or [`TraceMode::Races`]. A run that fails gives what it has so far, and why it failed.
    pub fn survey(
        &self,
        trace: TraceMode,
        budget: Duration,
        spool: &Path,
    ) -> Result<(Survey, Option<Error>), Error> {
        let instruments = Instruments {
            trace: Some(trace),
            probe: (self.device.api == Api::Host).then_some(Probe::Races),
            budget: Some(budget),
            unguarded: true,
            ..Instruments::default()
        };
        match (self.run(instruments, spool), read_json::<TraceLog>(&spool.join(LOG))) {
            (Ok(_), log) => Ok((log?.survey, None)),
            (Err(error), Ok(log)) if error.kind != ErrorKind::NoVerdict => Ok((log.survey, Some(error))),
            (Err(error), _) => Err(error),
        }
    }

    pub fn run(&self, instruments: Instruments, spool: &Path) -> Result<Outcome, Error> {
        let Self { case, port, device, math, runner } = *self;
        runner.aside(case, port, instruments).run(case, port, device, math, spool)
    }
}
