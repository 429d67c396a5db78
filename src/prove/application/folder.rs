//! A side's private copy of the case's folder, and what has changed in it.
//!
//! Nothing in a copy leads back to the user's folder, and for a side that builds it holds no compiled code.
//! So `make` cannot find last week's binary up to date, and a command cannot start the other side's.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use crate::base::error::{Error, ErrorKind};
use crate::base::files::FileError;
use crate::base::scratch;
use crate::case::application::SharedFolder;

const VERSION_CONTROL: [&str; 3] = [".git", ".hg", ".svn"];
/// CMake keeps the absolute path of the sources here, and would build the user's folder and not the copy.
const CMAKE_STATE: [&str; 2] = ["CMakeCache.txt", "CMakeFiles"];
/// A folder with more is most likely a home folder, and not a project.
const MOST_FILES: usize = 100_000;

/// What tells one state of a file from another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stamp {
    Folder,
    File { inode: u64, bytes: u64, modified: (i64, i64) },
}

impl Stamp {
    fn new(metadata: &Metadata) -> Self {
        if metadata.is_dir() {
            return Self::Folder;
        }
        let modified = (metadata.mtime(), metadata.mtime_nsec());
        Self::File { inode: metadata.ino(), bytes: metadata.len(), modified }
    }

    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::new)
    }
}

/// Everything under a folder, by its whole path. Links are not followed.
pub(super) type Listing = BTreeMap<PathBuf, Stamp>;

pub(super) fn list(top: &Path) -> Listing {
    let (mut listing, mut pending) = (Listing::new(), vec![top.to_owned()]);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            if metadata.is_dir() {
                pending.push(entry.path());
            }
            listing.insert(entry.path(), Stamp::new(&metadata));
        }
    }
    listing
}

/// Whether a file is a program, an object or a library.
pub(super) fn is_compiled(path: &Path) -> bool {
    let mut start = Vec::new();
    let is_read =
        path.is_file() && File::open(path).and_then(|file| file.take(8).read_to_end(&mut start)).is_ok();
    is_read && [&b"\x7fELF"[..], b"!<arch>\n", b"!<thin>\n"].iter().any(|magic| start.starts_with(magic))
}

/// Copies a file with its time, so that `make` sees what it would see in the original.
pub(super) fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to)?;
    File::open(to)?.set_modified(from.metadata()?.modified()?)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CompiledCode {
    Copied,
    LeftOut,
}

/// All paths but the first two start from the folder.
pub(super) struct PrivateCopy {
    pub original: PathBuf,
    pub path: PathBuf,
    /// Each file that was copied, and the state in which the original was.
    pub files: BTreeMap<PathBuf, Stamp>,
    /// Each link within the folder, and what it leads to.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// The compiled code that was not copied.
    pub left_out: Vec<PathBuf>,
}

struct Copier<'a> {
    copy: PrivateCopy,
    folder: &'a SharedFolder,
    compiled: CompiledCode,
    /// Canonical paths that are not entered: the goldens, temporary files, and the folders that are being copied.
    barred: Vec<PathBuf>,
}

impl PrivateCopy {
    /// Makes one in `parent`, under the original's name. No failure here is a port's.
    pub fn new(
        folder: &SharedFolder,
        goldens: Option<&Path>,
        compiled: CompiledCode,
        parent: &Path,
    ) -> Result<Self, Error> {
        let original = folder.path.canonicalize().map_err(FileError::reading(&folder.path))?;
        let path = parent.join(original.file_name().unwrap_or("folder".as_ref()));
        let barred = [goldens.map(Path::to_owned), scratch::root(), Some(parent.to_owned())];
        let mut copier = Copier {
            barred: barred.into_iter().flatten().filter_map(|path| path.canonicalize().ok()).collect(),
            copy: Self { original, path, files: BTreeMap::new(), links: Vec::new(), left_out: Vec::new() },
            folder,
            compiled,
        };
        copier.copy_folder(Path::new("")).map_err(|error| {
            let advice =
                "each side runs in a copy of the folder; `exclude` under [application] leaves things out";
            Error::new(ErrorKind::NoVerdict, format!("{error}\n{advice}"))
        })?;
        Ok(copier.copy)
    }
}

impl Copier<'_> {
    fn copy_folder(&mut self, inner: &Path) -> Result<(), FileError> {
        let (from, to) = (self.copy.original.join(inner), self.copy.path.join(inner));
        fs::create_dir_all(&to).map_err(FileError::writing(&to))?;
        self.barred.push(from.canonicalize().map_err(FileError::reading(&from))?);
        for entry in fs::read_dir(&from).map_err(FileError::reading(&from))? {
            let name = entry.map_err(FileError::reading(&from))?.file_name();
            let path = inner.join(&name);
            if !VERSION_CONTROL.iter().any(|known| name == *known) && !self.folder.exclude.contains(&path) {
                self.copy_entry(path)?;
            }
        }
        self.barred.pop();
        Ok(())
    }

    fn copy_entry(&mut self, inner: PathBuf) -> Result<(), FileError> {
        let (from, to) = (self.copy.original.join(&inner), self.copy.path.join(&inner));
        // A link that leads nowhere may lead to what a build makes, and then the build makes the link too.
        let Ok(target) = from.canonicalize() else { return Ok(()) };
        let metadata = target.metadata().map_err(FileError::reading(&from))?;
        let drops_build_products = self.compiled == CompiledCode::LeftOut
            && !self.folder.keep.iter().any(|kept| inner.starts_with(kept));
        if drops_build_products && is_compiled(&target) {
            self.copy.left_out.push(inner);
        } else if drops_build_products && is_build_state(&from) {
            return Ok(());
        } else if let (true, Ok(within)) = (from.is_symlink(), target.strip_prefix(&self.copy.original)) {
            symlink(self.copy.path.join(within), &to).map_err(FileError::writing(&to))?;
            self.copy.links.push((inner, within.to_owned()));
        } else if metadata.is_dir() && !self.barred.contains(&target) {
            self.copy_folder(&inner)?;
        } else if metadata.is_file() {
            if self.copy.files.len() >= MOST_FILES {
                let cause = io::Error::other(format!("it has over {MOST_FILES} files"));
                return Err(FileError::reading(&self.copy.original)(cause));
            }
            File::open(&from).map_err(FileError::reading(&from))?;
            copy_file(&from, &to).map_err(FileError::writing(&to))?;
            self.copy.files.insert(inner, Stamp::new(&metadata));
        }
        Ok(())
    }
}

/// What an earlier build keeps beside its compiled code: CMake's state and folders, and lists of dependencies.
fn is_build_state(path: &Path) -> bool {
    let is_cmake_build = path.join(CMAKE_STATE[0]).is_file() && !path.join("CMakeLists.txt").exists();
    let is_dependency_list =
        path.extension().is_some_and(|end| end == "d") && is_compiled(&path.with_extension("o"));
    is_cmake_build || is_dependency_list || CMAKE_STATE.iter().any(|name| path.ends_with(name))
}
