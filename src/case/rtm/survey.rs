//! RTM on the user's own files: migrates recorded data, or makes synthetic data.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::data::{self, Parts};
use super::migration::{Imaging, Snapshots};
use super::sequence::Sequence;
use super::settings::BORDER_SPREAD;
use super::shots::Shots;
use super::{Parameters, Settings, model};
use crate::base::array::Array;
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::base::formats::{npy, picture};
use crate::base::share::Share;
use crate::case::Needs;
use crate::device::backend::Device;
use crate::device::run::{Outcome, Run};

/// A survey whose files have been opened and found to fit its settings.
pub(crate) struct Survey<'a> {
    parameters: &'a Parameters,
    sequence: Sequence,
    velocity: Vec<f32>,
}

/// What one process is to do of a migration.
pub(crate) struct SurveyJob<'a> {
    pub folder: &'a Path,
    /// With `None` it only stacks what others have done.
    pub share: Option<Share>,
    /// The options that bear on the image's bits.
    pub method: String,
}

pub(crate) struct Migrated {
    /// How many shots were on disk already, and how many this process did.
    pub found: usize,
    pub done: usize,
    /// The image has been observed only if there are none.
    pub missing: Vec<usize>,
    /// `None` if no device was needed.
    pub outcome: Option<Outcome>,
    /// The folder of finished shots.
    pub shots: PathBuf,
    /// Whether there are such folders for other files or options.
    pub has_other_jobs: bool,
}

struct ShotInputs {
    traces: Option<Vec<f32>>,
    padded: Option<Vec<f32>>,
}

impl<'a> Survey<'a> {
    pub fn open(parameters: &'a Parameters, sequence: Option<&str>) -> Result<Self, Error> {
        let s = &parameters.settings;
        let velocity = data::read_model(parameters)?;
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

    /// Calls `each` with the files' traces and padded velocity for every shot, in order.
    fn read_shots(&self, mut each: impl FnMut(usize, ShotInputs) -> Result<(), Error>) -> Result<(), Error> {
        let Parameters { settings: s, data, coordinates, .. } = self.parameters;
        let mut gathers =
            data.as_deref().map(|path| data::open_gathers(path, s, *coordinates)).transpose()?;
        let mut padded = self.padded_velocities()?;
        (0..s.ns).try_for_each(|shot| {
            let traces = gathers.as_mut().map(Parts::next_traces).transpose()?;
            each(shot, ShotInputs { traces, padded: padded.as_mut().map(Parts::next_velocity).transpose()? })
        })
    }

    /// Of all that decides the image.
    fn sha256(&self, method: &str) -> Result<String, Error> {
        let mut hash = Sha256::new();
        hash.update(format!("{} {method} {:?}", env!("CARGO_PKG_VERSION"), self.parameters.settings));
        hash.update(bytemuck::cast_slice(&self.velocity));
        self.read_shots(|_, ShotInputs { traces, padded }| {
            for values in [traces, padded].map(Option::unwrap_or_default) {
                hash.update(values.len().to_le_bytes());
                hash.update(bytemuck::cast_slice(&values));
            }
            Ok(())
        })?;
        Ok(hex::encode(hash.finalize()))
    }

    /// Without a `datfile` the shot's data is modelled first.
    fn migrate_shot(
        &self,
        migration: &mut Imaging<'_>,
        shot: usize,
        inputs: ShotInputs,
    ) -> Result<Vec<f32>, Error> {
        let traces = inputs.traces.map_or_else(|| migration.model(shot, &self.velocity), Ok)?;
        let padded = inputs
            .padded
            .unwrap_or_else(|| model::random_border(&self.parameters.settings, &self.velocity, shot));
        migration.migrate(shot, &padded, &traces, &Snapshots::default())
    }

    /// Migrates the job's shots that are not on disk yet. If none is missing then, it observes the image.
    /// `start` is called once the files have passed their checks, and only if there is work to do.
    pub fn migrate(
        &self,
        job: &SurveyJob<'_>,
        start: impl FnOnce() -> Result<Run, Error>,
    ) -> Result<Migrated, Error> {
        let Parameters { settings: s, velocity, data, padded_velocity, .. } = self.parameters;
        let shots = Shots::new(job.folder, &self.sha256(&job.method)?, s);
        files::protect([velocity].into_iter().chain(data).chain(padded_velocity), &image_paths(job.folder))?;
        std::fs::create_dir_all(job.folder).map_err(files::FileError::writing(job.folder))?;
        if job.share.is_some_and(|share| !share.is_whole()) && !shots.missing().is_empty() {
            remove_images(job.folder)?;
        }
        // Listed after the removal, so that if another part has just written the image, this one does so again.
        let missing = shots.missing();
        let is_ours = |shot: &usize| job.share.is_some_and(|share| share.has(*shot));
        let ours: Vec<usize> = missing.iter().copied().filter(is_ours).collect();
        let mut result = Migrated {
            found: s.ns - missing.len(),
            done: ours.len(),
            missing,
            outcome: None,
            shots: shots.folder.clone(),
            has_other_jobs: shots.has_others(),
        };
        if ours.is_empty() && !result.missing.is_empty() {
            return Ok(result);
        }

        let passes = if data.is_some() { 3 } else { 5 };
        let mut migration = Imaging::new(start()?, s, self.sequence, passes)?.expecting(ours.len());
        if job.share.is_some_and(|share| !share.is_whole()) {
            self.read_shots(|shot, inputs| match ours.binary_search(&shot) {
                Ok(_) => shots.store(shot, &self.migrate_shot(&mut migration, shot, inputs)?),
                Err(_) => Ok(()),
            })?;
            result.missing = shots.missing();
            if !result.missing.is_empty() {
                return Ok(Migrated { outcome: Some(migration.run.finish()?), ..result });
            }
        }
        let (summed, stack) = shots.longest_sum().unwrap_or_else(|| (0, vec![0.0; s.nx * s.nz]));
        let singles = shots.singles();
        (migration.stack, result.done) =
            (stack, if job.share.is_some_and(Share::is_whole) { 0 } else { ours.len() });
        self.read_shots(|shot, inputs| {
            match (shot >= summed).then(|| singles.get(&shot).and_then(|file| shots.read(file))) {
                None => {}
                Some(Some(image)) => migration.add(&image),
                Some(None) => {
                    self.migrate_shot(&mut migration, shot, inputs)?;
                    shots.store_sum(shot + 1, &migration.stack)?;
                    result.done += 1;
                }
            }
            Ok(())
        })?;
        Ok(Migrated {
            found: result.found.min(s.ns.saturating_sub(result.done)),
            missing: Vec::new(),
            outcome: Some(migration.finish()?),
            ..result
        })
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
        let mut migration = Imaging::new(start()?, s, self.sequence, 2)?;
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

/// A part may end with no image to write, and an old one would then pass for its result.
fn remove_images(folder: &Path) -> Result<(), files::FileError> {
    image_paths(folder).iter().try_for_each(|path| match std::fs::remove_file(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(files::FileError::writing(path)),
    })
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
    // Amplitudes fall with depth, and would leave all but the top of the picture grey.
    let depths = (1..=s.nz).cycle().map(|row| row as f32 / s.nz as f32);
    let gained: Vec<f32> =
        filtered.to_vec::<f32>().into_iter().zip(depths).map(|(value, depth)| value * depth).collect();
    let staged = [
        files::Staged::of_bytes(&paths[0], &image.bytes)?,
        files::Staged::new(&paths[1], |out| npy::write_to(out, image))?,
        files::Staged::new(&paths[2], |out| npy::write_to(out, filtered))?,
        picture::stage_png(&paths[3], &gained, s.nx, s.nz)?,
    ];
    let _all_or_none = crate::base::signals::postpone();
    staged.into_iter().try_for_each(files::Staged::place)?;
    Ok(paths.to_vec())
}
