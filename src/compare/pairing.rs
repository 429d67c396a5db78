//! Lists the arrays in two files or folders, and pairs them by name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::files::FileError;
use crate::formats::{Format, OpenOptions, npz};

/// In a folder, files with these extensions are not taken for raw arrays.
const NOT_ARRAYS: [&str; 12] =
    ["txt", "log", "json", "toml", "yaml", "md", "csv", "html", "png", "jpg", "pdf", "svg"];
const MOST_DEPTH: usize = 32;

#[derive(Clone)]
pub(super) struct Stored {
    pub path: PathBuf,
    pub options: OpenOptions,
}

impl Stored {
    pub fn format(&self) -> Format {
        self.options.format.unwrap_or(Format::of(&self.path))
    }
}

#[derive(Default)]
pub(super) struct Pairing {
    /// Each expected array by name, with the actual one if there is one.
    pub pairs: Vec<(String, Stored, Option<Stored>)>,
    pub notes: Vec<String>,
}

#[derive(Default)]
struct Listing {
    arrays: BTreeMap<String, Stored>,
    passed_over: Vec<String>,
}

pub(super) fn pair(expected: &Path, actual: &Path, options: &OpenOptions) -> Result<Pairing, Error> {
    let (left, mut right) = (list(expected, options)?, list(actual, options)?);
    let is_lone_file =
        |path: &Path| path.is_file() && options.format.unwrap_or(Format::of(path)) != Format::Npz;
    let are_single = left.arrays.len() == 1 && right.arrays.len() == 1;
    let mut pairing = Pairing::default();
    for (name, stored) in left.arrays {
        // Two lone arrays are compared whatever their names.
        let by_position = are_single && (is_lone_file(expected) || is_lone_file(actual));
        let other = if by_position {
            right.arrays.pop_first().map(|(_, other)| other)
        } else {
            right.arrays.remove(&name)
        };
        pairing.pairs.push((name, stored, other));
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

fn list(path: &Path, options: &OpenOptions) -> Result<Listing, Error> {
    let mut listing = Listing::default();
    if std::fs::metadata(path).map_err(FileError::reading(path))?.is_dir() {
        listing.add_folder(path, Path::new(""), options)?;
    } else {
        listing.add_file(path, None, options)?;
    }
    Ok(listing)
}

impl Listing {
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
        let stored = Stored { path: path.to_owned(), options: options.clone() };
        // Names lose an extension that only tells the format, so that `u.npy` meets `u.raw`.
        let tells_format =
            Format::of(path) != Format::Raw || path.extension().is_some_and(|e| e == "raw" || e == "bin");
        let stem = if tells_format { full.with_extension("") } else { full.to_owned() }.display().to_string();
        if stored.format() != Format::Npz {
            return self.add(stem, stored);
        }
        for member in options.member.clone().map_or_else(|| npz::members(path), |member| Ok(vec![member]))? {
            let name = if in_folder.is_some() { format!("{stem}/{member}") } else { member.clone() };
            self.add(
                name,
                Stored { options: OpenOptions { member: Some(member), ..options.clone() }, ..stored.clone() },
            )?;
        }
        Ok(())
    }

    fn add(&mut self, name: String, stored: Stored) -> Result<(), Error> {
        // The second of two files with one stem goes by its whole name.
        let extension = stored.path.extension().unwrap_or_default().display().to_string();
        let name = if self.arrays.contains_key(&name) { format!("{name}.{extension}") } else { name };
        match self.arrays.insert(name.clone(), stored) {
            Some(other) => {
                Err(Error::bad_input(format!("{} and another file both give `{name}`", other.path.display())))
            }
            None => Ok(()),
        }
    }
}
