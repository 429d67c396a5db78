//! Finds the user's source files and headers, and copies those that a case needs.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::base::files::{self, FileError};
use crate::capture::trace::SOURCE_FOLDER;
use crate::source::frontend;
use crate::source::sources::{Include, Sources};

/// Every file under `folder`, in order. Links to folders are not followed, and hidden files are left out.
pub(super) fn walk(folder: &Path, found: &mut Vec<PathBuf>) -> Result<(), FileError> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(FileError::reading(folder))?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let path = entry.path();
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.extend(path.is_file().then_some(path));
        } else if !is_a_capture(&path) {
            walk(&path, found)?;
        }
    }
    Ok(())
}

/// An earlier case or trace holds copies of the sources, which may be out of date.
fn is_a_capture(folder: &Path) -> bool {
    folder.ends_with(SOURCE_FOLDER)
        && ["case.toml", "trace.json"].iter().any(|f| folder.with_file_name(f).is_file())
}

/// From the root and with no `..`, but with links as they are, since includes start from where a file was found.
pub(super) fn absolute(path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for step in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if step == Component::ParentDir {
            if whole.is_symlink() {
                whole = whole.canonicalize().unwrap_or(whole);
            }
            whole.pop();
        } else {
            whole.push(step);
        }
    }
    whole
}

/// The toolkit's headers are not the user's to copy, and each back end has its own.
pub(super) fn is_toolkits(folder: &Path) -> bool {
    ["cuda_runtime.h", "thrust/version.h"].iter().any(|header| folder.join(header).is_file())
}

/// Adds the folders of headers that are not found, but that only one of `known` could be.
pub(super) fn add_header_folders(sources: &mut Sources, known: &[PathBuf]) -> Result<(), FileError> {
    loop {
        let texts = sources.closure()?;
        let includes = texts
            .iter()
            .flat_map(|(path, text)| text.lines().filter_map(Include::parse).map(move |i| (path, i)));
        let mut missing = includes.filter(|(path, include)| sources.resolve(path, include).is_none());
        let folder = missing.find_map(|(_, include)| {
            let mut found = known.iter().filter(|path| path.ends_with(include.name));
            let (Some(only), None) = (found.next(), found.next()) else { return None };
            let folder = only.ancestors().nth(Path::new(include.name).components().count())?;
            Some(folder.to_owned())
                .filter(|folder| !is_toolkits(folder) && !sources.include_dirs.contains(folder))
        });
        match folder {
            Some(folder) => sources.include_dirs.push(folder),
            None => return Ok(()),
        }
    }
}

/// Copies the sources and their headers into `folder`, each in its place relative to the others.
/// Gives them by their paths from there.
pub(in crate::capture) fn copy(sources: &Sources, folder: &Path) -> Result<Sources, FileError> {
    let read =
        Sources { files: [sources.files.clone(), frontend::files_read(sources)].concat(), ..sources.clone() };
    let closure = read.closure()?.into_iter().map(|(path, _)| path);
    let all: BTreeSet<PathBuf> = closure.chain(read.files).map(|path| absolute(&path)).collect();
    let mut include_dirs = sources.include_dirs.clone();
    include_dirs.retain(|folder| all.iter().any(|file| file.starts_with(folder)));
    let holds_all = |root: &&Path| all.iter().chain(&include_dirs).all(|path| path.starts_with(root));
    let root =
        all.first().and_then(|first| first.ancestors().skip(1).find(holds_all)).unwrap_or(Path::new("/"));
    let moved = |path: &PathBuf| -> PathBuf {
        Path::new(SOURCE_FOLDER).iter().chain(path.strip_prefix(root).unwrap_or(path)).collect()
    };
    for path in &all {
        let replacement = sources.replaced.iter().find(|(replaced, _)| absolute(replaced) == *path);
        let bytes = match replacement {
            Some((_, text)) => text.clone().into_bytes(),
            None => std::fs::read(path).map_err(FileError::reading(path))?,
        };
        files::write(&folder.join(moved(path)), &bytes)?;
    }
    Ok(Sources {
        files: sources.files.iter().map(moved).collect(),
        include_dirs: include_dirs.iter().map(moved).collect(),
        replaced: Default::default(),
        ..sources.clone()
    })
}
