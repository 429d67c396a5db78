//! Runs an OpenCL port at another precision, at most once in each way, and only when that is asked for.

use std::cell::OnceCell;

use tempfile::TempDir;

use super::job::spooled;
use super::{Runner, probing};
use crate::array::Array;
use crate::backend::Device;
use crate::case::{Case, Port};
use crate::error::Error;
use crate::golden::Recorded;
use crate::probe::{self, Precision, Probe};
use crate::run::Observation;
use crate::sources::Sources;
use crate::{files, frontend};

type Ran = (TempDir, Vec<Observation>);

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
    runner: &'a Runner,
    /// How long the launches of its plain run took.
    seconds: f64,
    /// For each way, the run, or why there is none.
    runs: [OnceCell<Result<Ran, String>>; 3],
}

impl<'a> PortProbes<'a> {
    pub fn new(case: &'a Case, port: &'a Port, device: &'a Device, runner: &'a Runner, seconds: f64) -> Self {
        Self { case, port, device, runner, seconds, runs: Default::default() }
    }

    /// The observation as the port makes it in one way, if it can be run so.
    pub fn observation(&self, recorded: &Recorded, way: Way) -> Result<Option<Array>, Error> {
        let cell = &self.runs[way as usize];
        if cell.get().is_none() {
            let _ = cell.set(self.run(way)?);
        }
        let Some((spool, made)) = cell.get().and_then(|run| run.as_ref().ok()) else { return Ok(None) };
        let same = made.iter().find(|made| made.key() == recorded.observation.key());
        Ok(same
            .map(|made| spooled(spool.path(), made))
            .transpose()?
            .filter(|array| array.layout == recorded.layout))
    }

    fn run(&self, way: Way) -> Result<Result<Ran, String>, Error> {
        let (spool, mut runner) = (files::scratch_folder()?, self.runner.clone());
        if let Way::Nudged = way {
            let nudged = probe::nudge_constants(&self.sources()?.with_headers()?, &self.reference_text()?);
            let Some(nudged) = nudged else { return Ok(Err("it has no constants of its own".into())) };
            files::write(runner.substitute.insert(spool.path().join("nudged.cl")), nudged.as_bytes())?;
        }
        let probe =
            Probe::Precision(if let Way::Narrowed = way { Precision::Single } else { Precision::Double });
        let (name, budget) =
            (Some(self.port.name.as_str()), probing::budget(self.case, &runner, self.seconds));
        let made = probing::run_probed(self.case, name, self.device, probe, budget, &runner, spool.path())?;
        Ok(made.map(|made| (spool, made)))
    }

    /// Why the port could not be run at another precision, if that was tried.
    pub fn hindrance(&self) -> Option<&String> {
        [Way::Widened, Way::Narrowed]
            .into_iter()
            .find_map(|way| self.runs[way as usize].get()?.as_ref().err())
    }

    /// Its source with the reference's constants in place of any that are only near them, and the first such pair.
    pub fn restored(&self) -> Result<Option<(String, [String; 2])>, Error> {
        Ok(probe::restore_constants(&self.sources()?.with_headers()?, &self.reference_text()?))
    }

    /// Whether it calls each inexact function that the reference does, and so has no approximation of its own.
    pub fn has_the_same_calls(&self) -> Result<bool, Error> {
        let [theirs, own] = [self.reference_text()?, self.sources()?.with_headers()?]
            .map(|text| probe::library_functions(&text));
        Ok(theirs.is_subset(&own))
    }

    fn sources(&self) -> Result<Sources, Error> {
        let own = self.case.code(Some(&self.port.name))?.0.sources.clone();
        Ok(Sources { files: self.runner.substitute.clone().map_or(own.files, |file| vec![file]), ..own })
    }

    fn reference_text(&self) -> Result<String, Error> {
        let sources = &self.case.reference.sources;
        Ok(sources.define_lines() + frontend::device_code(sources)?.text.as_str())
    }

    /// Whether the port does in f32 what the reference does in f64, which is no mere rounding.
    pub fn drops_f64(&self) -> Result<bool, Error> {
        let sources = self.sources()?;
        let own = sources.define_lines() + sources.with_headers()?.as_str();
        Ok(probe::has_word(&self.reference_text()?, "double") && !probe::has_word(&own, "double"))
    }
}
