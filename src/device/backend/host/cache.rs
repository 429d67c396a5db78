//! Where the host reference keeps its builds, and where it builds if it cannot keep them.

use std::path::PathBuf;

use rustix::fs::{StatVfsMountFlags, statvfs};

use crate::base::files;
use crate::device::backend::BackendError;

/// The cache, or why it cannot be used.
pub(crate) fn folder() -> Result<PathBuf, String> {
    let caches = files::user_cache().ok_or("the host reference has no cache, as there is no home folder")?;
    files::writable(caches.join("portproof/host"))
        .map_err(|error| format!("the host reference's cache is unwritable: {error}"))
}

/// The cache comes first, because temporary folders are often mounted without leave to execute.
pub(super) fn folder_to_build_in() -> Result<PathBuf, BackendError> {
    folder().or_else(|why| {
        let unusable = |cause: String| {
            let fix = "set XDG_CACHE_HOME to a folder that you can write";
            BackendError::Unavailable(format!("{why}\nand TMPDIR cannot stand in: {cause}\n{fix}"))
        };
        let temporary = files::writable(std::env::temp_dir()).map_err(|error| unusable(error.to_string()))?;
        if statvfs(&temporary).is_ok_and(|disk| disk.f_flag.contains(StatVfsMountFlags::NOEXEC)) {
            return Err(unusable("programs may not run from it".into()));
        }
        Ok(temporary)
    })
}
