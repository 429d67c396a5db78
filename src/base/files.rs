//! Reading text, and writing files so that a reader sees the old file or the whole new one.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::{NamedTempFile, TempPath};

use crate::base::scratch;

/// The largest source, case or parameter file that is read.
const MAX_TEXT_BYTES: u64 = 16 << 20;
/// How the name of an unfinished file starts. Commands pass over hidden files.
const PARTIAL: &str = ".portproof-partial-";
/// A compiler fails for lack of room well before a disk has no byte left.
const WORKING_ROOM_BYTES: u64 = 4 << 20;

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub(crate) struct FileError {
    action: &'static str,
    path: PathBuf,
    cause: io::Error,
}

impl FileError {
    pub fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self { action: "read", path: path.to_owned(), cause }
    }

    pub fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self { action: "write", path: path.to_owned(), cause }
    }

    /// Whether a full disk, a quota or `ulimit -f` is the cause.
    pub fn is_for_lack_of_room(&self) -> bool {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        matches!(self.cause.kind(), StorageFull | QuotaExceeded | FileTooLarge)
    }
}

/// A text file without its byte-order mark and with `\n` line ends. As in C compilers, a lone `\r` ends a line.
/// Bytes that are not UTF-8, such as Latin-1 in a comment, become U+FFFD.
pub(crate) fn read_text(path: &Path) -> Result<String, FileError> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            return Err(io::Error::other(format!("it is larger than {} MiB", MAX_TEXT_BYTES >> 20)));
        }
        if bytes.contains(&0) {
            return Err(io::Error::other("it holds NUL bytes, so it is binary or UTF-16; save it as UTF-8"));
        }
        Ok(String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .replace('\r', "\n"))
    };
    read().map_err(FileError::reading(path))
}

/// A whole new file that has yet to take its place. It is removed if it is dropped.
///
/// Files that belong together are all staged before any is placed, so that a full disk leaves the old set.
#[must_use]
pub(crate) struct Staged {
    partial: TempPath,
    path: PathBuf,
}

impl Staged {
    /// Keeps what `fill` writes beside `path`, whose folder is made if need be.
    pub fn new(
        path: &Path,
        fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<Self, FileError> {
        let write = || {
            // Renaming would replace a link or a device, and not write to it.
            if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
                return Err(io::Error::other("it is a folder, pipe or device, not a plain file"));
            }
            let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            let folder = folder_of(&path);
            let create = || fs::create_dir_all(folder).and_then(|()| partial_in(folder, 0o666));
            // Another run may remove the folder while it is still empty: see `remove_finished`.
            let file = create().or_else(|_| create()).or_else(|_| create())?;
            let mut writer = BufWriter::new(file.as_file());
            fill(&mut writer)?;
            writer.into_inner()?.sync_all()?;
            Ok(Self { partial: file.into_temp_path(), path })
        };
        write().map_err(FileError::writing(path))
    }

    pub fn of_bytes(path: &Path, bytes: &[u8]) -> Result<Self, FileError> {
        Self::new(path, |writer| writer.write_all(bytes))
    }

    pub fn place(self) -> Result<(), FileError> {
        self.partial.persist(&self.path).map_err(|failure| FileError::writing(&self.path)(failure.error))
    }

    /// Places it under another name in the same folder.
    pub fn place_as(self, path: &Path) -> Result<(), FileError> {
        Self { path: path.to_owned(), ..self }.place()
    }
}

/// Makes `path`, and its folder if need be, from what `fill` writes.
pub(crate) fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<(), FileError> {
    Staged::new(path, fill)?.place()
}

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    Staged::of_bytes(path, bytes)?.place()
}

/// A new hidden file. It is removed when it is dropped or the command ends, or else by [`remove_partials`].
pub(crate) fn partial_in(folder: &Path, mode: u32) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(PARTIAL).make_in(folder, |path| {
        scratch::remove_at_end(path);
        File::options().read(true).write(true).create_new(true).mode(mode).open(path)
    })
}

fn is_partial(entry: &fs::DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(PARTIAL.as_bytes())
}

/// Removes a folder of files, but for any that another run may be writing.
pub(crate) fn remove_finished(folder: &Path) {
    remove_partials(folder, Duration::from_mins(10));
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if !is_partial(&entry) {
            let _ = fs::remove_file(entry.path());
        }
    }
    let _ = fs::remove_dir(folder);
}

/// Removes the unfinished files that killed runs have left in `folder`, once they are of this `age`.
pub(crate) fn remove_partials(folder: &Path, age: Duration) {
    let is_old = |entry: &fs::DirEntry| {
        let written = entry.metadata().and_then(|metadata| metadata.modified());
        written.is_ok_and(|written| written.elapsed().unwrap_or_default() >= age)
    };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if is_partial(&entry) && is_old(&entry) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Holds a lock on a folder until it is dropped, if it can: some cluster file systems have no locks.
pub(crate) fn lock(folder: &Path, how: fn(&File) -> io::Result<()>) -> Option<File> {
    File::open(folder).ok().filter(|folder| how(folder).is_ok())
}

/// The error that a compiler would meet in `folder`, if that has no room to work in.
pub(crate) fn lack_of_room(folder: &Path) -> Option<FileError> {
    let reserve = |file: File| {
        Ok(rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, WORKING_ROOM_BYTES)?)
    };
    let error = tempfile::tempfile_in(folder).and_then(reserve).err()?;
    Some(FileError::writing(folder)(error)).filter(FileError::is_for_lack_of_room)
}

/// Makes a folder if need be, and tries that files can be made in it.
pub(crate) fn writable(folder: PathBuf) -> Result<PathBuf, FileError> {
    let file = fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder));
    // A file's random name would only lengthen the message.
    file.map_err(|error| {
        FileError::writing(&folder)(
            error.raw_os_error().map_or(error.kind().into(), io::Error::from_raw_os_error),
        )
    })?;
    Ok(folder)
}

/// Each text file of a folder that is compiled in, by its path in that folder.
pub(crate) fn embedded_texts(top: &'static include_dir::Dir) -> Vec<(&'static Path, &'static str)> {
    let (mut found, mut pending) = (Vec::new(), vec![top]);
    while let Some(folder) = pending.pop() {
        pending.extend(folder.dirs());
        found.extend(folder.files().filter_map(|file| Some((file.path(), file.contents_utf8()?))));
    }
    found
}

/// Where compilers keep their builds for this user.
pub(crate) fn user_cache() -> Option<PathBuf> {
    user_folder("XDG_CACHE_HOME", ".cache")
}

/// The folder that an XDG variable names, or else its default under the home folder.
pub(crate) fn user_folder(variable: &str, default: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    named.or_else(|| Some(std::env::home_dir()?.join(default)))
}

/// The folder that holds `path`: `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A new folder under `TMPDIR`, removed when it is dropped.
pub(crate) fn scratch_folder() -> Result<tempfile::TempDir, FileError> {
    scratch::new_folder().map_err(FileError::writing(&std::env::temp_dir()))
}

/// The way from the canonical `folder` to a file, however the file's path was spelt.
pub(crate) fn relative(file: &Path, folder: &Path) -> Result<PathBuf, FileError> {
    let home = folder_of(file).canonicalize().map_err(FileError::reading(file))?;
    let shared = home.iter().zip(folder).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".as_ref());
    Ok(up.chain(home.iter().skip(shared)).chain(file.file_name()).collect())
}

/// Refuses to go on if one of `outputs` is one of `inputs`, under any name.
pub(crate) fn protect<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), FileError> {
    let inputs: Vec<PathBuf> = inputs.into_iter().filter_map(|path| path.canonicalize().ok()).collect();
    match outputs.into_iter().find(|path| path.canonicalize().is_ok_and(|path| inputs.contains(&path))) {
        Some(path) => Err(FileError::writing(path)(io::Error::other("it is an input; write somewhere else"))),
        None => Ok(()),
    }
}
