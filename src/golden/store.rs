//! Goldens on disk: a JSON record, and beside it an .npz archive that is named after its own hash.
//!
//! The archive is written first and the record is renamed into place last, so an interrupted
//! `record` leaves the old golden whole. Both are checked for damage each time they are loaded.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::record::{FORMAT, Record};
use super::{Arrays, Reference};
use crate::digest;
use crate::error::{Error, ErrorKind};
use crate::files::{self, FileError};
use crate::formats::npz;

#[derive(Debug, thiserror::Error)]
pub(crate) enum GoldenError {
    #[error("the golden {} is damaged: {cause}; restore it, or record it again with `record --force`", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("the golden {} has format {format}, and this portproof reads format {FORMAT}; update portproof", path.display())]
    Newer { path: PathBuf, format: u64 },
    #[error("the golden {} is stale: {}; undo that, or record it again with `record --force`", path.display(), changes.join("; "))]
    Stale { path: PathBuf, changes: Vec<String> },
}

impl From<GoldenError> for Error {
    fn from(error: GoldenError) -> Self {
        Self::new(ErrorKind::NoVerdict, error.to_string())
    }
}

#[derive(Serialize)]
struct Stored {
    format: u64,
    /// Of everything else in the record.
    checksum: String,
    archive: Archive,
    #[serde(flatten)]
    record: Record,
}

#[derive(Serialize, Deserialize)]
struct Archive {
    file: String,
    sha256: String,
}

/// Where the record of one variant of a case lies.
pub(crate) fn record_path(folder: &Path, case_stem: &str, variant: &str) -> PathBuf {
    let is_plain =
        variant.len() <= 120 && variant.chars().all(|c| c.is_ascii_alphanumeric() || "_-+=.".contains(c));
    let set = variant.split('+').next().unwrap_or_default();
    let variant = if is_plain {
        variant.to_owned()
    } else {
        format!("{set}+{}", &digest::of_bytes(variant.as_bytes())[..16])
    };
    folder.join(if case_stem == "case" {
        format!("{variant}.json")
    } else {
        format!("{case_stem}.{variant}.json")
    })
}

/// A hash of what the JSON means, so that its layout and line ends do not matter.
fn checksum(record: &Value) -> String {
    fn feed(value: &Value, hasher: &mut Sha256) {
        let mut tagged =
            |tag: u8, length: usize| hasher.update([&[tag], &(length as u64).to_le_bytes()[..]].concat());
        match value {
            Value::Null => tagged(b'n', 0),
            Value::Bool(truth) => tagged(b'b', (*truth).into()),
            Value::Number(number) => tagged(b'#', number.as_f64().unwrap_or_default().to_bits() as usize),
            Value::String(text) => {
                tagged(b's', text.len());
                hasher.update(text);
            }
            Value::Array(items) => {
                tagged(b'a', items.len());
                items.iter().for_each(|item| feed(item, hasher));
            }
            Value::Object(entries) => {
                let keys: BTreeSet<&String> = entries.keys().collect();
                tagged(b'o', keys.len());
                for key in keys {
                    feed(&key.as_str().into(), hasher);
                    feed(&entries[key], hasher);
                }
            }
        }
    }
    let mut record = record.clone();
    record["checksum"] = Value::Null;
    let mut hasher = Sha256::new();
    feed(&record, &mut hasher);
    hex::encode(hasher.finalize())
}

fn read_stored(path: &Path) -> Result<(Archive, Record), GoldenError> {
    let damaged = |cause: String| GoldenError::Damaged { path: path.to_owned(), cause };
    let text = fs::read_to_string(path).map_err(|error| damaged(error.to_string()))?;
    let json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| damaged(format!("it is not JSON ({error})")))?;
    match json["format"].as_u64() {
        Some(FORMAT) if json["checksum"] == checksum(&json) => {
            let parts =
                Archive::deserialize(&json["archive"]).and_then(|a| Ok((a, Record::deserialize(&json)?)));
            parts.map_err(|error| damaged(error.to_string()))
        }
        Some(FORMAT) => {
            Err(damaged("its record does not match its checksum, so it was changed after recording".into()))
        }
        Some(format) if format > FORMAT => Err(GoldenError::Newer { path: path.to_owned(), format }),
        _ => Err(damaged("it has no format version".into())),
    }
}

fn archive_beside(record: &Path, archive: &Archive) -> PathBuf {
    record.with_file_name(Path::new(&archive.file).file_name().unwrap_or_default())
}

pub(crate) fn load(path: &Path) -> Result<Reference, GoldenError> {
    let (archive, record) = read_stored(path)?;
    let damaged = |cause: String| GoldenError::Damaged { path: path.to_owned(), cause };
    let arrays = archive_beside(path, &archive);
    let bytes = fs::read(&arrays)
        .map_err(|error| damaged(format!("its arrays, {}, cannot be read ({error})", archive.file)))?;
    if digest::of_bytes(&bytes) != archive.sha256 {
        return Err(damaged(format!("its arrays, {}, have changed since they were recorded", archive.file)));
    }
    Ok(Reference { record, arrays: Arrays::Archive(arrays), live: None, quick_probes: Default::default() })
}

/// Stores a reference, in place of any golden at `path`. Gives the size of both files together.
pub(crate) fn save(reference: &Reference, path: &Path) -> Result<u64, Error> {
    let mut writer = npz::Writer::new(Cursor::new(Vec::new()));
    for name in reference.record.arrays() {
        writer.add(name, &reference.array(name)?).map_err(FileError::writing(path))?;
    }
    let bytes = writer.finish().map_err(FileError::writing(path))?.into_inner();
    let sha256 = digest::of_bytes(&bytes);
    let arrays = path.with_extension(format!("{}.npz", &sha256[..12]));
    let archive =
        Archive { file: arrays.file_name().unwrap_or_default().to_string_lossy().into_owned(), sha256 };
    let mut stored =
        Stored { format: FORMAT, checksum: String::new(), archive, record: reference.record.clone() };
    let json = |stored: &Stored| {
        serde_json::to_vec_pretty(stored).map_err(io::Error::from).map_err(FileError::writing(path))
    };
    stored.checksum =
        checksum(&serde_json::to_value(&stored).map_err(io::Error::from).map_err(FileError::writing(path))?);
    let text = [json(&stored)?, b"\n".to_vec()].concat();

    // Two recordings at once must not remove each other's archives.
    let folder = files::folder_of(path);
    let lock =
        fs::create_dir_all(folder).and_then(|()| File::open(folder)).map_err(FileError::writing(folder))?;
    // Some cluster file systems have no locks. A lost race there shows as a damaged golden.
    let _ = lock.lock();
    let replaced = read_stored(path).ok().map(|(old, _)| archive_beside(path, &old));
    files::write(&arrays, &bytes)?;
    files::write(path, &text)?;
    if let Some(replaced) = replaced.filter(|replaced| *replaced != arrays) {
        let _ = fs::remove_file(replaced);
    }
    Ok((bytes.len() + text.len()) as u64)
}
