//! The finished shots of a survey, on disk, so that a run can resume and many can share the work.
//!
//! A file is whole or absent. The folder is named after all that decides an image, so that shots of
//! another model, data set or mode are never stacked with these.

use std::path::{Path, PathBuf};

use super::Settings;
use crate::array::{Array, Layout, Scalar};
use crate::error::Error;
use crate::formats::{self, OpenOptions, npy};

pub(super) struct Shots {
    pub folder: PathBuf,
    layout: Layout,
    count: usize,
}

impl Shots {
    pub fn new(parent: &Path, job_sha256: &str, s: &Settings) -> Self {
        let layout = Layout { scalar: Scalar::F32, shape: vec![s.nx, s.nz] };
        Self { folder: parent.join(format!("shots-{}", &job_sha256[..16])), layout, count: s.ns }
    }

    fn single(&self, shot: usize) -> PathBuf {
        self.folder.join(format!("shot-{shot}.npy"))
    }

    /// The first `shots` shots, added up in order.
    fn sum(&self, shots: usize) -> PathBuf {
        self.folder.join(format!("first-{shots}.npy"))
    }

    /// A file that has been cut short or replaced counts as absent, and its work is done again.
    fn is_sound(&self, path: &Path) -> bool {
        formats::open(path, &OpenOptions::default()).is_ok_and(|reader| *reader.layout() == self.layout)
    }

    fn read(&self, path: &Path) -> Option<Vec<f32>> {
        let array = formats::read(path, &OpenOptions::default()).ok();
        array.filter(|array| array.layout == self.layout).map(|array| array.to_vec())
    }

    fn write(&self, path: &Path, image: &[f32]) -> Result<(), Error> {
        Ok(npy::write(path, &Array::from_slice(&self.layout.shape, image))?)
    }

    fn summed(&self) -> usize {
        (1..=self.count).rev().find(|&shots| self.is_sound(&self.sum(shots))).unwrap_or(0)
    }

    pub fn missing(&self) -> Vec<usize> {
        (self.summed()..self.count).filter(|&shot| !self.is_sound(&self.single(shot))).collect()
    }

    /// How many shots the longest stored sum has, and that sum.
    pub fn longest_sum(&self) -> Option<(usize, Vec<f32>)> {
        let shots = self.summed();
        Some((shots, self.read(&self.sum(shots))?))
    }

    pub fn image_of(&self, shot: usize) -> Option<Vec<f32>> {
        self.read(&self.single(shot))
    }

    pub fn store(&self, shot: usize, image: &[f32]) -> Result<(), Error> {
        self.write(&self.single(shot), image)
    }

    /// A run on its own keeps only its sum so far, in place of the `earlier` one.
    pub fn store_sum(&self, shots: usize, stack: &[f32], earlier: usize) -> Result<(), Error> {
        self.write(&self.sum(shots), stack)?;
        let _ = std::fs::remove_file(self.sum(earlier));
        Ok(())
    }
}
