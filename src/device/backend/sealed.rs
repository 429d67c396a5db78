//! Cached builds, each followed by its hash.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::base::files;

/// A cache that cannot be written costs time, not the result.
pub(super) fn write_sealed(path: &Path, build: &[u8]) {
    let _ = files::write(path, &[build, &Sha256::digest(build)].concat());
}

/// A cached build, unless it no longer matches the hash that follows it.
pub(super) fn read_sealed(path: &Path) -> Option<Vec<u8>> {
    let mut build = fs::read(path).ok()?;
    let hash = build.split_off(build.len().checked_sub(Sha256::output_size())?);
    (Sha256::digest(&build)[..] == hash).then_some(build)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_cache_entry_is_not_loaded() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("entry.so");
        write_sealed(&path, b"library");
        assert_eq!(read_sealed(&path).unwrap(), b"library");
        let sealed = fs::read(&path).unwrap();
        for damaged in [&sealed[1..], &sealed[..5]] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(read_sealed(&path), None);
        }
    }
}
