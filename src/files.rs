//! Reading text, and writing files so that a reader sees the old file or the whole new one.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The largest source, case or parameter file that is read.
const MAX_TEXT_BYTES: u64 = 16 << 20;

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
}

/// A text file without its byte-order mark and with `\n` line ends.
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
        Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    };
    read().map_err(FileError::reading(path))
}

/// Makes `path`, and its folder if need be, from what `fill` writes.
pub(crate) fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<(), FileError> {
    let write = || {
        let folder = folder_of(path);
        fs::create_dir_all(folder)?;
        let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        let mut writer = BufWriter::new(file.as_file());
        fill(&mut writer)?;
        writer.into_inner()?.sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(FileError::writing(path))
}

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    write_with(path, |writer| writer.write_all(bytes))
}

/// The folder that holds `path`: `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A new folder under `TMPDIR`, removed when it is dropped.
pub(crate) fn scratch_folder() -> Result<tempfile::TempDir, FileError> {
    tempfile::Builder::new().prefix("portproof-").tempdir().map_err(FileError::writing(&std::env::temp_dir()))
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
