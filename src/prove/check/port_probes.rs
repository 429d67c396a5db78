//! Runs an OpenCL port at another precision, at most once in each way, and only when that is asked for.

use std::cell::{Cell, OnceCell};
use std::collections::HashSet;

use tempfile::TempDir;

use super::probing;
use crate::base::array::Array;
use crate::base::error::Error;
use crate::base::files;
use crate::case::golden::Recorded;
use crate::case::{Case, Port, PortKind};
use crate::device::backend::{Api, Device, Math, Selector};
use crate::device::probe::{self, Probe, ProbePrecision};
use crate::device::run::Instruments;
use crate::job::Runner;
use crate::job::spooled;
use crate::migrate::project::is_edited;
use crate::source::frontend;

/// The spool of a run, and the keys of its arrays.
type Ran = (TempDir, HashSet<String>);

#[derive(Clone, Copy)]
pub(super) enum Way {
    /// f32 as f64.
    Widened,
    /// Likewise, and each constant that the reference lacks is one ULP larger or smaller.
    Nudged,
    /// f64 as f32.
    Narrowed,
}

pub(super) struct PortProbes<'a> {
    case: &'a Case,
    port: &'a Port,
    device: &'a Device,
    /// Its instruments say which unobserved buffers to record.
    runner: Runner,
    /// How long the launches of its plain run took.
    pub seconds: Cell<f64>,
    /// For each way, the run, or why there is none.
    runs: [OnceCell<Result<Ran, String>>; 3],
}

/// Whether a port is as the migrator wrote it.
pub(super) fn is_untouched(port: &Port, runner: &Runner) -> bool {
    let is_sealed = |path: &std::path::PathBuf| files::read_text(path).is_ok_and(|text| !is_edited(&text));
    runner.substitute.is_none()
        && match &port.kind {
            PortKind::Migrated => true,
            PortKind::OpenCl(code) => code.sources.files.iter().all(is_sealed),
            PortKind::Program { .. } => false,
        }
}

impl<'a> PortProbes<'a> {
    pub fn new(case: &'a Case, port: &'a Port, device: &'a Device, runner: Runner) -> Self {
        Self { case, port, device, runner, seconds: Cell::new(0.0), runs: Default::default() }
    }

    pub fn runner(&self) -> &Runner {
        &self.runner
    }

    pub fn has_own_script(&self) -> bool {
        self.port.sequence.is_some()
    }

    /// The observation as the port makes it in one way, or why it cannot be run so.
    pub fn observation(&self, recorded: &Recorded, way: Way) -> Result<Result<Array, String>, Error> {
        let cell = &self.runs[way as usize];
        let run = match cell.get() {
            Some(run) => run,
            None => self.run(way).map(|run| cell.get_or_init(|| run))?,
        };
        let (spool, keys) = match run {
            Ok(ran) => ran,
            Err(why) => return Ok(Err(why.clone())),
        };
        if keys.contains(&recorded.observation.key()) {
            let array = spooled(spool.path(), &recorded.observation)?;
            if array.layout == recorded.layout {
                return Ok(Ok(array));
            }
        }
        Ok(Err("its script then takes another course".into()))
    }

    fn run(&self, way: Way) -> Result<Result<Ran, String>, Error> {
        // Which device shows that the mathematics is the same does not matter.
        let others = Selector::any(Api::Opencl).devices().unwrap_or_default();
        let Some(device) = [self.device].into_iter().chain(&others).find(|device| device.fp64) else {
            return Ok(Err("no device has double precision; PoCL gives one".into()));
        };
        let (spool, mut runner) = (files::scratch_folder()?, self.runner.clone());
        if let Way::Nudged = way {
            let Some(nudged) = probe::nudge_constants(&self.text()?, &self.reference_text()?) else {
                return Ok(Err("it has no constants of its own".into()));
            };
            files::write(runner.substitute.insert(spool.path().join("nudged.cl")), nudged.as_bytes())?;
        }
        let precision = if let Way::Narrowed = way { ProbePrecision::Single } else { ProbePrecision::Double };
        let instruments = Instruments {
            unobserved: self.runner.instruments.unobserved.clone(),
            ..probing::instruments(self.case, &runner, Probe::Precision(precision), self.seconds.get())
        };
        let made =
            probing::try_run(self.case, Some(&self.port.name), device, instruments, &runner, spool.path())?;
        Ok(made.map(|made| (spool, made.keys())))
    }

    /// Its source with the reference's constants in place of any that are only near them, and the first such pair.
    pub fn restored(&self) -> Result<Option<(String, [String; 2])>, Error> {
        Ok(probe::restore_constants(&self.text()?, &self.reference_text()?))
    }

    /// Whether it calls each inexact function that the reference does, and so has no approximation of its own.
    pub fn has_the_same_calls(&self) -> Result<bool, Error> {
        let [theirs, own] =
            [self.reference_text()?, self.text()?].map(|text| probe::library_functions(&text));
        Ok(theirs.is_subset(&own))
    }

    /// What the device lacks of IEEE arithmetic, as far as this port uses it.
    pub fn ieee_shortfall(&self) -> Option<&'static str> {
        let lacking = self.device.ieee_shortfall()?;
        let is_spared =
            self.device.denormals && self.text().is_ok_and(|text| !probe::may_divide_floats(&text));
        (!is_spared).then_some(lacking)
    }

    pub fn has_atomics(&self) -> Result<bool, Error> {
        Ok(probe::has_atomics(&self.text()?))
    }

    /// With its headers.
    fn text(&self) -> Result<String, Error> {
        let folder = files::scratch_folder()?;
        let mut sources =
            self.runner.port_program(self.case, self.port, self.device, Math::Strict, folder.path())?.sources;
        if let Some(file) = &self.runner.substitute {
            sources.files = vec![file.clone()];
        }
        Ok(sources.with_headers()?)
    }

    fn reference_text(&self) -> Result<String, Error> {
        let sources = &self.case.reference.sources;
        Ok(sources.define_lines() + frontend::device_code(sources)?.text.as_str())
    }
}
