//! Reads what a run has written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tempfile::TempDir;

use super::text;
use super::workspace::Workspace;
use crate::base::array::Array;
use crate::base::error::{Error, ErrorKind};
use crate::base::formats::{self, Format, FormatError, OpenOptions, npz};
use crate::base::memory::refuse_oversized;
use crate::base::{digest, files};
use crate::case::application::{Output, OutputForm};
use crate::device::run::Observation;
use crate::job::{spool, spooled};

/// The outputs of one run.
pub(crate) struct Written {
    /// Wall time.
    pub seconds: f64,
    pub observations: Vec<Observation>,
    pub(super) spool: TempDir,
    /// Whole, by the output's name.
    pub texts: BTreeMap<String, String>,
    /// The SHA-256 of each file that is not empty.
    pub(super) hashes: BTreeSet<String>,
}

impl Written {
    /// An output that is missing or cannot be read is a [`ErrorKind::Fault`] of the side.
    pub(super) fn collect(
        workspace: &Workspace<'_>,
        outputs: &[Output],
        seconds: f64,
    ) -> Result<Self, Error> {
        let spool =
            files::scratch_folder().map_err(|error| Error::new(ErrorKind::NoVerdict, error.to_string()))?;
        let mut written = Self {
            seconds,
            observations: Vec::new(),
            spool,
            texts: BTreeMap::new(),
            hashes: BTreeSet::new(),
        };
        for output in outputs {
            let path = workspace.find(&output.source)?;
            let read = match &output.form {
                OutputForm::Array(options) => written.add_arrays(&output.name, &path, options),
                OutputForm::Text(_) => text::read(&path).map(|text| {
                    written.texts.insert(output.name.clone(), workspace.without_own_paths(&text));
                }),
            };
            read.map_err(|error| {
                let message = error.message.replace(&*path.to_string_lossy(), &output.source.to_string());
                Error::new(error.kind, message).within(format!("`{}`", output.name))
            })?;
            if path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
                written.hashes.extend(digest::of_file(&path).ok());
            }
        }
        Ok(written)
    }

    pub fn array(&self, observation: &Observation) -> Result<Array, Error> {
        spooled(self.spool.path(), observation)
    }

    /// An archive gives `NAME.MEMBER` for each of its members, unless the case names one.
    fn add_arrays(&mut self, name: &str, path: &Path, options: &OpenOptions) -> Result<(), Error> {
        if options.format != Some(Format::Npz) || options.member.is_some() {
            return self.add_array(name, path, options);
        }
        let mut members = npz::members(path).map_err(unreadable)?;
        if members.is_empty() {
            return Err(Error::new(ErrorKind::Fault, format!("{} holds no arrays", path.display())));
        }
        members.sort();
        for member in members {
            // It becomes the name of a file.
            let plain = member.replace('%', "%25").replace('/', "%2F");
            self.add_array(
                &format!("{name}.{plain}"),
                path,
                &OpenOptions { member: Some(member), ..options.clone() },
            )?;
        }
        Ok(())
    }

    fn add_array(&mut self, name: &str, path: &Path, options: &OpenOptions) -> Result<(), Error> {
        let reader = formats::open(path, options).map_err(unreadable)?;
        refuse_oversized("it", reader.layout().checked_bytes())
            .map_err(|error| Error::new(ErrorKind::NoVerdict, error.message))?;
        let interval = reader.survey().and_then(|survey| survey.interval_us);
        self.add(Observation::of(name), &reader.into_array().map_err(unreadable)?)?;
        // The same samples at another interval are other traces. It is no result, so it is not `written`.
        if let Some(microseconds) = interval {
            let nanoseconds = Array::from_slice(&[1], &[(microseconds * 1e3).round() as u64]);
            self.add(
                Observation { written: false, ..Observation::of(&format!("{name}.interval_ns")) },
                &nanoseconds,
            )?;
        }
        Ok(())
    }

    fn add(&mut self, observation: Observation, array: &Array) -> Result<(), Error> {
        spool(self.spool.path(), &observation, array)?;
        self.observations.push(observation);
        Ok(())
    }
}

fn unreadable(error: FormatError) -> Error {
    Error::new(ErrorKind::Fault, error.to_string())
}
