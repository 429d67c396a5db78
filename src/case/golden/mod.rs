//! A reference's results, whether stored as a golden or just computed.

mod made_from;
mod record;
mod signal;
mod store;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::OnceLock;

pub(crate) use made_from::MadeFrom;
pub(crate) use record::{
    ApplicationRecord, CHANGED, Contents, DirtyRun, LIBRARY_SHARE, LaunchKind, Launches, Mask, Moved, Order,
    Origin, Probed, Probes, Record, Recorded, RecordedRun, SAME, UNCLEAR,
};
pub(crate) use signal::Silence;
pub(crate) use store::{record_path, save};
use tempfile::TempDir;

use self::store::GoldenError;
use crate::base::array::Array;
use crate::base::error::{Error, ErrorKind};
use crate::base::formats::{self, ArrayReader, OpenOptions, npz};
use crate::base::verdict::Noise;
use crate::case::Case;
use crate::device::backend::Device;

pub(crate) struct Reference {
    pub record: Record,
    pub arrays: Arrays,
    /// Where it has just run, and its probes once they have run there too.
    pub live: Option<(Device, OnceLock<Probes>)>,
    /// Those of a live reference's probes that keep its precision, once they have run.
    pub quick_probes: OnceLock<Probes>,
    /// How far one ULP in its constants moves each array, once that has been asked.
    pub effects_of_constants: OnceLock<BTreeMap<String, Noise>>,
    /// Likewise for rounding towards zero.
    pub effects_of_truncating: OnceLock<BTreeMap<String, Noise>>,
    /// The emulator's results, for a golden that is not [surveyed](Self::surveyed) itself.
    pub supplement: Option<Box<Reference>>,
    /// Why its run in default mode is not the source's with its flags, and so is good only as noise.
    pub no_default_mode: Option<Error>,
    /// The keys of the arrays that had other bits in a second run on a GPU. A golden does not keep them.
    pub varying: BTreeSet<String>,
}

pub(crate) enum Arrays {
    Archive(npz::Archive),
    /// One .npy file for each.
    Scratch(TempDir),
}

impl Reference {
    pub fn new(record: Record, arrays: Arrays) -> Self {
        Self {
            record,
            arrays,
            live: None,
            no_default_mode: None,
            varying: BTreeSet::new(),
            quick_probes: OnceLock::new(),
            effects_of_constants: OnceLock::new(),
            effects_of_truncating: OnceLock::new(),
            supplement: None,
        }
    }

    /// The reference that knows all that the kernels write, and not only what the workload observes.
    pub fn surveyed(&self) -> Option<&Self> {
        if self.record.kernels.is_some() { Some(self) } else { self.supplement.as_deref() }
    }

    /// The golden at `path`, if it is whole and was made from what the case is now.
    pub fn from_golden(path: &Path, case: &Case) -> Result<Self, Error> {
        let golden = store::load(path)?;
        let Record { made_from, application, .. } = &golden.record;
        let now = match (&case.application, application) {
            (Some(application), Some(recorded)) => {
                let files = made_from.rehashed(&application.folder.path, &recorded.compiled_sources)?;
                MadeFrom::of(case)?.with_sources(files)
            }
            _ => MadeFrom::of(case)?,
        };
        let changes = made_from.changes(&now);
        if changes.is_empty() {
            Ok(golden)
        } else {
            Err(GoldenError::Stale { path: path.to_owned(), changes }.into())
        }
    }

    pub fn probes(&self) -> Option<&Probes> {
        self.record.probes.as_ref().or_else(|| self.live.as_ref()?.1.get())
    }

    pub fn array(&self, name: &str) -> Result<Array, Error> {
        let array = match &self.arrays {
            Arrays::Archive(archive) => archive.member(Some(name)).and_then(ArrayReader::into_array),
            Arrays::Scratch(folder) => {
                formats::read(&folder.path().join(format!("{name}.npy")), &OpenOptions::default())
            }
        };
        array.map_err(|error| Error::new(ErrorKind::NoVerdict, error.to_string()))
    }
}
