//! RTM on the user's own files: migrates recorded data, or makes synthetic data.

use std::path::{Path, PathBuf};

use super::data::{self, Parts};
use super::migration::{Migration, Snapshots};
use super::propagator::Sequence;
use super::settings::BORDER_SPREAD;
use super::{Parameters, Settings, model};
use crate::array::Array;
use crate::backend::Device;
use crate::case::Needs;
use crate::error::{Error, ErrorKind};
use crate::files;
use crate::formats::{npy, picture};
use crate::run::{Outcome, Run};

/// A survey whose files have been opened and found to fit its settings.
pub(crate) struct Survey<'a> {
    parameters: &'a Parameters,
    sequence: Sequence,
    velocity: Vec<f32>,
}

impl<'a> Survey<'a> {
    pub fn open(parameters: &'a Parameters, sequence: Option<&str>) -> Result<Self, Error> {
        let s = &parameters.settings;
        let velocity = Parts::open(&parameters.velocity, &[("nx", s.nx), ("nz", s.nz)])?.next_velocity()?;
        let survey = Self { parameters, sequence: Sequence::named(sequence), velocity };
        let mut fastest = model::fastest(&survey.velocity);
        let mut padded = survey.padded_velocities()?;
        for _ in 0..s.ns {
            let Some(padded) = &mut padded else { break };
            fastest = fastest.max(model::fastest(&padded.next_velocity()?));
        }
        s.check_stability(fastest, if padded.is_some() { 0.0 } else { BORDER_SPREAD })?;
        Ok(survey)
    }

    fn padded_velocities(&self) -> Result<Option<Parts>, Error> {
        let s = &self.parameters.settings;
        let axes = [("ns", s.ns), ("nx + 2 nxb", s.nxe()), ("nz + 2 nzb", s.nze())];
        self.parameters.padded_velocity.as_deref().map(|path| Parts::open(path, &axes)).transpose()
    }

    pub fn needs(&self, device: &Device) -> Needs {
        self.sequence.needs(device)
    }

    /// Migrates every shot, and observes the image. Without a `datfile` the data is modelled first.
    /// `start` is called once the files have passed their checks and the image's `folder` is there.
    pub fn migrate(
        &self,
        folder: &Path,
        start: impl FnOnce() -> Result<Run, Error>,
    ) -> Result<Outcome, Error> {
        let s = &self.parameters.settings;
        let mut gathers =
            self.parameters.data.as_deref().map(|path| data::open_gathers(path, s)).transpose()?;
        let mut padded = self.padded_velocities()?;
        let Parameters { velocity, data, padded_velocity, .. } = self.parameters;
        files::protect([velocity].into_iter().chain(data).chain(padded_velocity), &image_paths(folder))?;
        std::fs::create_dir_all(folder).map_err(files::FileError::writing(folder))?;
        let mut migration =
            Migration::new(start()?, s, self.sequence, if gathers.is_some() { 3 } else { 5 })?;
        for shot in 0..s.ns {
            let traces = match &mut gathers {
                Some(gathers) => gathers.next_traces()?,
                None => migration.model(shot, &self.velocity)?,
            };
            let drawn = || Ok(model::random_border(s, &self.velocity, shot));
            let padded = padded.as_mut().map_or_else(drawn, Parts::next_velocity)?;
            migration.migrate(shot, &padded, &traces, &Snapshots::default())?;
        }
        migration.finish()
    }

    /// Models every shot, and writes the gathers to `path`.
    pub fn make_data(
        &self,
        path: &Path,
        start: impl FnOnce() -> Result<Run, Error>,
    ) -> Result<Outcome, Error> {
        let s = &self.parameters.settings;
        data::check_writable(path, s)?;
        files::protect(
            [&self.parameters.velocity].into_iter().chain(&self.parameters.padded_velocity),
            [&path.to_owned()],
        )?;
        let mut migration = Migration::new(start()?, s, self.sequence, 2)?;
        let mut samples = Vec::with_capacity(s.ns * s.nx * s.nt);
        for shot in 0..s.ns {
            samples.extend(migration.model(shot, &self.velocity)?);
        }
        data::write_gathers(path, s, &samples)?;
        migration.run.finish()
    }
}

fn image_paths(folder: &Path) -> [PathBuf; 4] {
    ["dir.image", "image.npy", "filtered.npy", "image.png"].map(|name| folder.join(name))
}

/// Writes the image as raw f32 and .npy, and its Laplacian as .npy and as a picture.
pub(crate) fn write_images(
    folder: &Path,
    s: &Settings,
    image: &Array,
    filtered: &Array,
) -> Result<Vec<PathBuf>, Error> {
    if image.numbers().any(|value| !value.as_f64().is_finite()) {
        return Err(Error::new(ErrorKind::BadInput, "the image overflowed f32; scale the data down"));
    }
    let paths = image_paths(folder);
    files::write(&paths[0], &image.bytes)?;
    npy::write(&paths[1], image)?;
    npy::write(&paths[2], filtered)?;
    // Amplitudes fall with depth, and would leave all but the top of the picture grey.
    let depths = (1..=s.nz).cycle().map(|row| row as f32 / s.nz as f32);
    let gained: Vec<f32> =
        filtered.to_vec::<f32>().into_iter().zip(depths).map(|(value, depth)| value * depth).collect();
    picture::write_png(&paths[3], &gained, s.nx, s.nz)?;
    Ok(paths.to_vec())
}
