//! Lists the arrays in two files or folders, and pairs them by name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::error::Error;
use crate::base::files::FileError;
use crate::base::formats::{Format, OpenOptions, npz};

/// In a folder, files with these extensions are not taken for raw arrays.
const NOT_ARRAYS: [&str; 12] =
    ["txt", "log", "json", "toml", "yaml", "md", "csv", "html", "png", "jpg", "pdf", "svg"];
const MOST_DEPTH: usize = 32;

#[derive(Clone)]
pub(super) struct StoredArray {
    pub path: PathBuf,
    pub options: OpenOptions,
}

impl StoredArray {
    pub fn format(&self) -> Format {
        self.options.format.unwrap_or(Format::of(&self.path))
    }
}

#[derive(Default)]
pub(super) struct ArrayPairs {
    /// Each expected array by name, with the actual one if there is one.
    pub pairs: Vec<(String, StoredArray, Option<StoredArray>)>,
    pub notes: Vec<String>,
}

#[derive(Default)]
struct ArrayListing {
    /// By name. Files that differ only in their format share one.
    arrays: BTreeMap<String, Vec<StoredArray>>,
    passed_over: Vec<String>,
}

pub(super) fn pair(expected: &Path, actual: &Path, options: &OpenOptions) -> Result<ArrayPairs, Error> {
    let (left, mut right) = (list(expected, options)?, list(actual, options)?);
    let is_lone_file =
        |path: &Path| path.is_file() && options.format.unwrap_or(Format::of(path)) != Format::Npz;
    // Two lone arrays are compared whatever their names.
    let by_position =
        left.arrays.len() == 1 && right.arrays.len() == 1 && (is_lone_file(expected) || is_lone_file(actual));
    let mut pairing = ArrayPairs::default();
    for (name, files) in left.arrays {
        let others = if by_position {
            right.arrays.pop_first().map(|(_, others)| others)
        } else {
            right.arrays.remove(&name)
        };
        let (others, is_alone) = (others.unwrap_or_default(), files.len() == 1);
        for stored in files {
            let same_kind = others.iter().find(|other| other.path.extension() == stored.path.extension());
            if let (None, [first, second, ..]) = (same_kind, &others[..]) {
                let [own, first, second] = [&stored, first, second].map(|stored| stored.path.display());
                return Err(Error::bad_input(format!(
                    "{own} could be compared with {first} or {second}; remove one"
                )));
            }
            let extension = stored.path.extension().unwrap_or_default().display();
            let shown = if is_alone { name.clone() } else { format!("{name}.{extension}") };
            pairing.pairs.push((
                shown,
                stored,
                same_kind.or(if is_alone { others.first() } else { None }).cloned(),
            ));
        }
    }
    let extra: Vec<String> = right.arrays.into_keys().collect();
    for (names, what) in [
        (extra, "have nothing to be compared with"),
        (left.passed_over, "are not arrays, and were not compared"),
    ] {
        pairing.notes.extend((!names.is_empty()).then(|| format!("these {what}: {}", names.join(", "))));
    }
    Ok(pairing)
}

fn list(path: &Path, options: &OpenOptions) -> Result<ArrayListing, Error> {
    let mut listing = ArrayListing::default();
    if std::fs::metadata(path).map_err(FileError::reading(path))?.is_dir() {
        listing.add_folder(path, Path::new(""), options)?;
    } else {
        listing.add_file(path, None, options)?;
    }
    Ok(listing)
}

impl ArrayListing {
    fn add_folder(&mut self, folder: &Path, within: &Path, options: &OpenOptions) -> Result<(), Error> {
        if within.iter().count() > MOST_DEPTH {
            return Err(Error::bad_input(format!(
                "{} is more than {MOST_DEPTH} folders deep",
                folder.display()
            )));
        }
        let entries =
            std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = entries.map_err(FileError::reading(folder))?;
        paths.sort();
        for path in paths {
            let name = within.join(path.file_name().unwrap_or_default());
            if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
                continue;
            } else if path.is_dir() {
                self.add_folder(&path, &name, options)?;
            } else if NOT_ARRAYS
                .iter()
                .any(|known| path.extension().is_some_and(|its| its.eq_ignore_ascii_case(known)))
            {
                self.passed_over.push(name.display().to_string());
            } else {
                self.add_file(&path, Some(&name), options)?;
            }
        }
        Ok(())
    }

    /// `in_folder` is the file's path from the folder that is being compared.
    fn add_file(
        &mut self,
        path: &Path,
        in_folder: Option<&Path>,
        options: &OpenOptions,
    ) -> Result<(), Error> {
        let full = in_folder.unwrap_or(Path::new(path.file_name().unwrap_or_default()));
        let stored = StoredArray { path: path.to_owned(), options: options.clone() };
        // Names lose an extension that only tells the format, so that `u.npy` meets `u.raw`.
        let tells_format =
            Format::of(path) != Format::Raw || path.extension().is_some_and(|e| e == "raw" || e == "bin");
        let stem = if tells_format { full.with_extension("") } else { full.to_owned() }.display().to_string();
        if stored.format() != Format::Npz {
            self.arrays.entry(stem).or_default().push(stored);
            return Ok(());
        }
        for member in options.member.clone().map_or_else(|| npz::members(path), |member| Ok(vec![member]))? {
            let name = if in_folder.is_some() { format!("{stem}/{member}") } else { member.clone() };
            let options = OpenOptions { member: Some(member), ..options.clone() };
            self.arrays.entry(name).or_default().push(StoredArray { options, ..stored.clone() });
        }
        Ok(())
    }
}
