//! The finished shots of a survey, on disk, so that a run can resume and many can share the work.
//!
//! The folder is named after all that decides an image, so that shots of another model, data set or mode are
//! never stacked with these. A file's name has its CRC-32, and one that is damaged is made again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Settings;
use crate::base::array::{Array, Layout, Scalar};
use crate::base::error::Error;
use crate::base::formats::{self, OpenOptions, npy};

const FOLDER: &str = "shots-";
const SINGLE: &str = "shot";
/// The first so many shots, added up in order.
const SUM: &str = "first";

pub(super) struct Shots {
    pub folder: PathBuf,
    layout: Layout,
    count: usize,
}

/// By its number, each file of one kind with its CRC-32.
pub(super) type ShotListing = BTreeMap<usize, (PathBuf, u32)>;

fn entries(folder: &Path) -> impl Iterator<Item = (PathBuf, String)> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned()))
}

impl Shots {
    pub fn new(parent: &Path, job_sha256: &str, s: &Settings) -> Self {
        let layout = Layout { scalar: Scalar::F32, shape: vec![s.nx, s.nz] };
        Self { folder: parent.join(format!("{FOLDER}{}", &job_sha256[..16])), layout, count: s.ns }
    }

    /// Whether the shots of another job lie beside these.
    pub fn has_others(&self) -> bool {
        entries(crate::base::files::folder_of(&self.folder))
            .any(|(path, name)| name.starts_with(FOLDER) && path != self.folder)
    }

    fn listing(&self, kind: &str) -> ShotListing {
        let parse = |(path, name): (PathBuf, String)| {
            let (number, crc) =
                name.strip_prefix(kind)?.strip_prefix('-')?.strip_suffix(".npy")?.split_once('.')?;
            let is_whole =
                formats::open(&path, &OpenOptions::default()).is_ok_and(|file| *file.layout() == self.layout);
            Some((
                number.parse().ok().filter(|&number| is_whole && number <= self.count)?,
                (path, u32::from_str_radix(crc, 16).ok()?),
            ))
        };
        entries(&self.folder).filter_map(parse).collect()
    }

    pub fn singles(&self) -> ShotListing {
        self.listing(SINGLE)
    }

    pub fn read(&self, (path, crc): &(PathBuf, u32)) -> Option<Vec<f32>> {
        let array = formats::read(path, &OpenOptions::default()).ok();
        array
            .filter(|array| array.layout == self.layout && crc32fast::hash(&array.bytes) == *crc)
            .map(|array| array.to_vec())
    }

    fn write(&self, kind: &str, number: usize, image: &[f32]) -> Result<(), Error> {
        let array = Array::from_slice(&self.layout.shape, image);
        Ok(npy::write(
            &self.folder.join(format!("{kind}-{number}.{:08x}.npy", crc32fast::hash(&array.bytes))),
            &array,
        )?)
    }

    pub fn missing(&self) -> Vec<usize> {
        let (summed, singles) = (self.listing(SUM).into_keys().max().unwrap_or(0), self.singles());
        (summed..self.count).filter(|shot| !singles.contains_key(shot)).collect()
    }

    /// How many shots the longest stored sum has, and that sum.
    pub fn longest_sum(&self) -> Option<(usize, Vec<f32>)> {
        self.listing(SUM).iter().rev().find_map(|(&shots, file)| Some((shots, self.read(file)?)))
    }

    pub fn store(&self, shot: usize, image: &[f32]) -> Result<(), Error> {
        self.write(SINGLE, shot, image)
    }

    /// A run on its own keeps only its sum so far.
    pub fn store_sum(&self, shots: usize, stack: &[f32]) -> Result<(), Error> {
        self.write(SUM, shots, stack)?;
        for (_, (path, _)) in self.listing(SUM).range(..shots) {
            let _ = std::fs::remove_file(path);
        }
        Ok(())
    }
}
