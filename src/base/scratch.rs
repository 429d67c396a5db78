//! The one folder that holds all that a command must not leave behind.
//!
//! It is `TMPDIR` to the command and to all that it starts. An unfinished file that has to lie elsewhere,
//! beside the file that it will replace, has a link in it. The library has no such folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// Names the folder to the processes of a command.
const VARIABLE: &str = "PORTPROOF_SCRATCH";
/// The folder of links in it.
const UNFINISHED: &str = "unfinished";

/// It is removed when it is dropped, with whatever its links lead to.
pub(crate) struct Root(TempDir);

impl Root {
    /// `None` if `TMPDIR` cannot be written. A command that needs it says so later.
    pub fn new() -> Option<Self> {
        let folder = new_folder().ok()?;
        fs::create_dir(folder.path().join(UNFINISHED)).ok()?;
        Some(Self(folder))
    }

    /// Makes it the temporary folder of this process and its children, and leaves its removal to another process.
    ///
    /// # Safety
    /// No other thread may be running.
    pub unsafe fn enter(self) {
        for name in ["TMPDIR", VARIABLE] {
            // SAFETY: the caller has the only thread.
            unsafe { std::env::set_var(name, self.0.path()) };
        }
        std::mem::forget(self);
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        let links = fs::read_dir(self.0.path().join(UNFINISHED)).into_iter().flatten().flatten();
        for path in links.filter_map(|link| fs::read_link(link.path()).ok()) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
}

pub(super) fn new_folder() -> std::io::Result<TempDir> {
    tempfile::Builder::new().prefix("portproof-").tempdir()
}

/// The folder of the command that this process is a part of.
pub(crate) fn root() -> Option<PathBuf> {
    std::env::var_os(VARIABLE).map(PathBuf::from).filter(|root| root.is_dir())
}

/// The user's own temporary folder, which other commands see too.
pub(crate) fn shared_temp_dir() -> PathBuf {
    root().map_or_else(std::env::temp_dir, |root| root.parent().unwrap_or(&root).to_owned())
}

/// For a program of the user's whose temporary files are not ours to remove.
pub(crate) fn leave_out(command: &mut Command) {
    command.env("TMPDIR", shared_temp_dir()).env_remove(VARIABLE);
}

/// Has a file or folder with a random name removed, if it is still there when the command ends.
pub(crate) fn remove_at_end(path: &Path) {
    if let (Some(root), Some(name), Ok(path)) = (root(), path.file_name(), std::path::absolute(path))
        && !path.starts_with(&root)
    {
        // On a full disk the file is only removed in the ordinary way.
        let _ = std::os::unix::fs::symlink(&path, root.join(UNFINISHED).join(name));
    }
}
