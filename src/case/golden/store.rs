//! Goldens on disk: a JSON record, and beside it an .npz archive that is named after its own hash.
//!
//! Both are written in full before either takes its place, and the record comes last, so an interrupted
//! `record` leaves the old golden whole. Both are checked for damage each time they are loaded.
//! A loaded golden keeps its archive open, so a recording that replaces it does not disturb a check.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::record::{FORMAT, Record};
use super::{Arrays, Reference};
use crate::base::digest;
use crate::base::error::{Error, ErrorKind};
use crate::base::files::{self, FileError, Staged};
use crate::base::formats::npz;

/// How much of its hash an archive has in its name.
const NAME_DIGITS: usize = 12;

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
struct StoredGolden<'a> {
    format: u64,
    /// Of everything else in the record.
    checksum: String,
    archive: GoldenArchive,
    #[serde(flatten)]
    record: &'a Record,
}

#[derive(Serialize, Deserialize)]
struct GoldenArchive {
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

/// A hash of what the JSON means, so that its layout and line ends do not matter. It clears the stated one.
fn take_checksum(record: &mut Value) -> String {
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
    record["checksum"] = Value::Null;
    let mut hasher = Sha256::new();
    feed(record, &mut hasher);
    hex::encode(hasher.finalize())
}

fn read_stored(path: &Path) -> Result<(GoldenArchive, Record), GoldenError> {
    let damaged = |cause: String| GoldenError::Damaged { path: path.to_owned(), cause };
    let text = fs::read_to_string(path).map_err(|error| damaged(error.to_string()))?;
    let mut json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| damaged(format!("it is not JSON ({error})")))?;
    drop(text);
    let stated = json["checksum"].clone();
    match json["format"].as_u64() {
        Some(FORMAT) if stated == take_checksum(&mut json) => {
            let parts = GoldenArchive::deserialize(&json["archive"])
                .and_then(|a| Ok((a, Record::deserialize(&json)?)));
            parts.map_err(|error| damaged(error.to_string()))
        }
        Some(FORMAT) => {
            Err(damaged("its record does not match its checksum, so it was changed after recording".into()))
        }
        Some(format) if format > FORMAT => Err(GoldenError::Newer { path: path.to_owned(), format }),
        _ => Err(damaged("it has no format version".into())),
    }
}

fn archive_beside(record: &Path, archive: &GoldenArchive) -> PathBuf {
    record.with_file_name(Path::new(&archive.file).file_name().unwrap_or_default())
}

pub(crate) fn load(path: &Path) -> Result<Reference, GoldenError> {
    // Else a recording could remove the archive after its record has been read.
    let turn = files::lock(files::folder_of(path), File::lock_shared);
    let (archive, mut record) = read_stored(path)?;
    record.upgrade();
    let damaged = |cause: String| GoldenError::Damaged { path: path.to_owned(), cause };
    let unreadable =
        |cause: String| damaged(format!("its arrays, {}, cannot be read ({cause})", archive.file));
    let arrays = npz::Archive::open(&archive_beside(path, &archive));
    drop(turn);
    let arrays = arrays.map_err(|error| unreadable(error.fault.to_string()))?;
    if arrays.sha256().map_err(|error| unreadable(error.to_string()))? != archive.sha256 {
        return Err(damaged(format!("its arrays, {}, have changed since they were recorded", archive.file)));
    }
    Ok(Reference::new(record, Arrays::Archive(arrays)))
}

/// Stores a reference, in place of any golden at `path`. Gives the size of both files together.
pub(crate) fn save(reference: &Reference, path: &Path) -> Result<u64, Error> {
    let folder = files::folder_of(path);
    fs::create_dir_all(folder).map_err(FileError::writing(folder))?;
    let turn = files::lock(folder, File::lock);
    // Without the lock, what looks left over may be another recording's work.
    if turn.is_some() {
        files::remove_partials(folder, Duration::ZERO);
    }
    let (arrays, archive, archive_bytes) = stage_archive(reference, path)?;
    let new = archive_beside(path, &archive);
    let text =
        sealed(archive, &reference.record).map_err(io::Error::from).map_err(FileError::writing(path))?;
    let record = Staged::of_bytes(path, &text)?;

    let replaced = match turn {
        Some(_) => archives_of(path),
        None => Vec::from_iter(read_stored(path).ok().map(|(old, _)| archive_beside(path, &old))),
    };
    let _all_or_none = crate::base::signals::postpone();
    arrays.place_as(&new)?;
    record.place()?;
    for old in replaced.into_iter().filter(|old| *old != new) {
        let _ = fs::remove_file(old);
    }
    Ok(archive_bytes + text.len() as u64)
}

/// Writes one array at a time. Gives the archive, what its record says of it, and its size.
fn stage_archive(reference: &Reference, path: &Path) -> Result<(Staged, GoldenArchive, u64), Error> {
    let named = |hash: &str| path.with_extension(format!("{hash}.npz"));
    let (mut sha256, mut bytes) = (String::new(), 0);
    let staged = Staged::new(&named("HASH"), |out| {
        let mut writer = npz::Writer::new(out);
        for name in reference.record.arrays() {
            writer.add(name, &reference.array(name).map_err(io::Error::other)?)?;
        }
        let out = writer.finish()?;
        bytes = out.stream_position()?;
        out.rewind()?;
        sha256 = digest::of_reader(*out.get_ref())?;
        Ok(())
    })?;
    let file = named(&sha256[..NAME_DIGITS]).file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok((staged, GoldenArchive { file, sha256 }, bytes))
}

/// The text of a record, with its checksum.
fn sealed(archive: GoldenArchive, record: &Record) -> serde_json::Result<Vec<u8>> {
    let mut stored = StoredGolden { format: FORMAT, checksum: String::new(), archive, record };
    stored.checksum = take_checksum(&mut serde_json::to_value(&stored)?);
    let mut text = serde_json::to_vec_pretty(&stored)?;
    text.push(b'\n');
    Ok(text)
}

/// Every archive that is named after the record at `path`. A killed recording may have left one beside its own.
fn archives_of(path: &Path) -> Vec<PathBuf> {
    let is_archive = |name: &Path| {
        let stem = Path::new(name.file_stem()?);
        let hash = stem.extension()?.as_encoded_bytes();
        let is_hash = hash.len() == NAME_DIGITS && hash.iter().all(u8::is_ascii_hexdigit);
        Some(is_hash && name.extension()? == "npz" && stem.file_stem() == path.file_stem())
    };
    let names =
        fs::read_dir(files::folder_of(path)).into_iter().flatten().flatten().map(|entry| entry.file_name());
    names
        .filter(|name| is_archive(name.as_ref()) == Some(true))
        .map(|name| path.with_file_name(name))
        .collect()
}
