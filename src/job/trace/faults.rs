//! Finds the launch in which a port crashes or breaches a guard.

use std::path::{Path, PathBuf};

use super::{Side, read_json};
use crate::base::error::{Error, ErrorKind};
use crate::base::files::{self, FileError};
use crate::device::run::{Inputs, Instruments, Moment, Run, Step, TraceMode, Tracer};

/// It names the launch that is running, so that it outlasts a crash.
const RUNNING: &str = "running.json";

pub(super) struct FaultFinder(PathBuf);

impl FaultFinder {
    pub fn new(spool: &Path) -> Self {
        Self(spool.join(RUNNING))
    }

    fn note(&self, moment: Option<&Moment>) -> Result<(), Error> {
        let text = serde_json::to_vec(&moment).map_err(std::io::Error::from);
        Ok(text.and_then(|text| std::fs::write(&self.0, text)).map_err(FileError::writing(&self.0))?)
    }
}

impl Tracer for FaultFinder {
    fn before(&mut self, _: &mut Run, step: &Step<'_>) -> Result<(), Error> {
        self.note(Some(&step.moment))
    }

    fn after(&mut self, run: &mut Run, step: &Step<'_>) -> Result<(), Error> {
        step.reached.iter().try_for_each(|&buffer| run.check_now(buffer))?;
        self.note(None)
    }
}

/// The launch during which a port faults, if it does so again. It must not change `inputs`.
pub(crate) fn last_launch(port: Side<'_>, inputs: &[String]) -> Result<Option<Moment>, Error> {
    let folder = files::scratch_folder()?;
    let instruments = Instruments {
        trace: Some(TraceMode::Faults),
        inputs: Inputs::Guard(inputs.to_vec()),
        ..Instruments::default()
    };
    let has_faulted = port.run(instruments, folder.path()).is_err_and(|error| error.kind == ErrorKind::Fault);
    Ok(if has_faulted { read_json(&folder.path().join(RUNNING)).ok().flatten() } else { None })
}
