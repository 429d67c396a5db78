//! The file in which one part of a split `check` leaves its result, for `report` to merge.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::base::digest;
use crate::base::error::Error;
use crate::base::files::{self, FileError};
use crate::base::share::Share;
use crate::case::golden::MadeFrom;
use crate::case::{Case, CommandLine, Port, PortKind};
use crate::prove::check::CheckOptions;
use crate::report::run::Part;

/// Parts belong together only if they share out the same cases and sources, so one that is left from
/// before an edit cannot stand in for one that is missing.
pub(super) fn describe(
    share: Share,
    cases: &[Vec<Case>],
    options: &CheckOptions,
    sanitizes: bool,
) -> Result<Part, Error> {
    let mut facts = format!("{options:?} {sanitizes}");
    for case in cases.iter().flatten() {
        let ports: Vec<_> = case.ports.iter().map(MadeFrom::of_port).collect();
        let named = case.ports.iter().flat_map(named_files).map(|name| case.folder.join(name));
        let files = named
            .chain([case.request.path.clone()])
            .chain(case.golden.clone())
            .chain(case.request.tuning.clone());
        let contents = files.filter(|path| path.is_file()).map(|path| std::fs::read(path).ok());
        let hashes: Vec<_> = contents.map(|bytes| digest::of_bytes(&bytes.unwrap_or_default())).collect();
        facts += &format!("{:?}", (&case.name, MadeFrom::of(case)?, ports, hashes));
    }
    Ok(Part {
        index: share.index + 1,
        count: share.count,
        job: Some(digest::of_bytes(facts.as_bytes())[..12].into()),
    })
}

/// The relative paths among the words of a program's commands. Some of them are its files.
fn named_files(port: &Port) -> Vec<String> {
    let PortKind::Program { build, command, .. } = &port.kind else { return Vec::new() };
    let words = build.iter().chain([command]).flat_map(CommandLine::words);
    words.filter(|word| Path::new(word).is_relative()).collect()
}

pub(super) struct PartFile {
    path: PathBuf,
    /// Each part that is at work holds a shared lock on it.
    folder: File,
}

impl PartFile {
    /// Removes the part's earlier result, so that it is missed if this run is killed.
    pub fn claim(folder: &Path, share: Share) -> Result<Self, FileError> {
        let path = folder.join(format!("{share}.json").replace(' ', "-"));
        let claim = || {
            std::fs::create_dir_all(folder)?;
            if path.exists() {
                std::fs::remove_file(&path)?;
            }
            File::open(folder)
        };
        let folder = claim().map_err(FileError::writing(&path))?;
        // Some cluster file systems have no locks. The parts then do without waiting.
        let _ = folder.lock_shared();
        Ok(Self { path, folder })
    }

    pub fn write(&self, json: &str) -> Result<(), FileError> {
        files::write(&self.path, json.as_bytes())
    }

    /// `mpirun` kills every rank as soon as one exits with a failure.
    pub fn wait_for_the_others(self) {
        let _ = self.folder.unlock().and_then(|()| self.folder.lock());
    }
}
