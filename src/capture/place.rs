//! Builds a case aside, and then puts it in its folder.
//!
//! A case file is never there with another case's golden, or before its own files are. An unproven case
//! does not replace a proven one. Nothing is removed but the old case file and its goldens.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::{CASE_FILE, GOLDEN_FOLDER};
use crate::base::files::{self, FileError, Staged};
use crate::base::{scratch, signals};

/// A hidden folder near the case's own, which is removed when it is dropped.
pub(super) struct Staging(tempfile::TempDir);

impl Staging {
    pub fn new(out: &Path) -> Result<Self, FileError> {
        let nearest = out.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
        let _until_noted = signals::postpone();
        let folder = tempfile::Builder::new().prefix(".portproof-capture-").tempdir_in(nearest);
        let folder = folder.map_err(FileError::writing(out))?;
        scratch::remove_at_end(folder.path());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Takes all of the folder `name` in `from`.
    pub fn copy_in(&self, from: &Path, name: &str) -> Result<(), FileError> {
        copies(&from.join(name), &self.path().join(name))?.into_iter().try_for_each(|(_, copy)| copy.place())
    }

    /// A message about the staged case, with the paths that its files have in `home`.
    pub fn as_if_in(&self, home: &Path, message: &str) -> String {
        message.replace(&*self.path().to_string_lossy(), &home.to_string_lossy())
    }

    pub fn place(&self, home: &Path) -> Result<(), FileError> {
        let (mut copies, case) = (copies(self.path(), home)?, home.join(CASE_FILE));
        copies.sort_by_key(|(path, _)| *path == case);
        let _all_or_none = signals::postpone();
        for old in case.canonicalize().into_iter().chain(goldens(&home.join(GOLDEN_FOLDER))) {
            fs::remove_file(&old).map_err(FileError::writing(&old))?;
        }
        copies.into_iter().try_for_each(|(_, copy)| copy.place())
    }
}

/// The folder for an unproven case that was meant for `out`, with a note if it is another.
pub(super) fn for_unproven(out: &Path) -> (PathBuf, Option<String>) {
    #[derive(serde::Deserialize)]
    struct Mark {
        unproven: Option<String>,
    }
    let is_unproven = |folder: &Path| {
        let text = files::read_text(&folder.join(CASE_FILE)).unwrap_or_default();
        toml::from_str(&text).is_ok_and(|mark: Mark| mark.unproven.is_some())
    };
    if !out.join(CASE_FILE).exists() || is_unproven(out) {
        return (out.to_owned(), None);
    }
    let (mut aside, mut number) = (out.join("unproven"), 1);
    while aside.symlink_metadata().is_ok() && !is_unproven(&aside) {
        number += 1;
        aside = out.join(format!("unproven-{number}"));
    }
    let note =
        format!("the case in {} is kept, and the unproven one is in {}", out.display(), aside.display());
    (aside, Some(note))
}

/// Every file under `from`, hidden ones too, ready to take its place under `to`.
fn copies(from: &Path, to: &Path) -> Result<Vec<(PathBuf, Staged)>, FileError> {
    let mut staged = Vec::new();
    for entry in fs::read_dir(from).map_err(FileError::reading(from))? {
        let entry = entry.map_err(FileError::reading(from))?;
        let (path, target) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            staged.extend(copies(&path, &target)?);
        } else if path.is_file() {
            let mut file = File::open(&path).map_err(FileError::reading(&path))?;
            let copy = Staged::new(&target, |out| io::copy(&mut file, out).map(drop))?;
            staged.push((target, copy));
        }
    }
    Ok(staged)
}

/// The records in `folder` of any variant of `case.toml`, and their archives.
fn goldens(folder: &Path) -> Vec<PathBuf> {
    #[derive(serde::Deserialize)]
    struct Record {
        archive: Archive,
    }
    #[derive(serde::Deserialize)]
    struct Archive {
        file: PathBuf,
    }
    let files_of = |path: PathBuf| {
        let variant = path.file_name()?.to_str()?.strip_suffix(".json")?;
        // Those of other case files start with that file's name and a dot.
        if variant.split('+').next()?.contains('.') {
            return None;
        }
        let Record { archive } = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        let archive = folder.join(archive.file.file_name()?);
        Some([path].into_iter().chain(archive.is_file().then_some(archive)))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut all: Vec<PathBuf> = entries.filter_map(|entry| files_of(entry.path())).flatten().collect();
    all.sort();
    all.dedup();
    all
}
