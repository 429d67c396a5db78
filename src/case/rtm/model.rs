//! Velocity models, [nx][nz] in m/s, and the borders that pad them.

use super::Settings;
use super::settings::BORDER_SPREAD;
use crate::base::error::{Error, suggest};
use crate::base::random::Random;

/// The mean of the random border falls towards this speed at its outer edge.
const SLOWEST_BORDER: f64 = 300.0;
const BORDER_SEED: u64 = 1;

type SoundSpeed = fn(usize, usize) -> f32;

const MODELS: [(&str, SoundSpeed); 3] =
    [("koslov", koslov), ("three-layer", three_layer), ("uniform", |_, _| 2000.0)];

/// A model that is defined by a formula, at any size.
pub(super) fn synthetic(name: &str, nx: usize, nz: usize) -> Result<Vec<f32>, Error> {
    let unknown = || {
        Error::bad_input(format!("there is no model `{name}`{}", suggest(name, MODELS.map(|(name, _)| name))))
    };
    let (_, speed) = MODELS.into_iter().find(|(known, _)| *known == name).ok_or_else(unknown)?;
    let mut velocity = vec![0.0; nx * nz];
    for (ix, column) in velocity.chunks_exact_mut(nz.max(1)).enumerate() {
        column.iter_mut().enumerate().for_each(|(iz, cell)| *cell = speed(ix, iz));
    }
    Ok(velocity)
}

/// The first row of the Koslov model's fast layer.
pub(super) fn koslov_wavy_row(ix: usize) -> usize {
    (111.0 + 6.0 * libm::sin(std::f64::consts::TAU * ix as f64 / 105.0) + 1e-6) as usize
}

fn koslov(ix: usize, iz: usize) -> f32 {
    let floor = if ix < 105 { 150 } else { 370usize.saturating_sub(ix).clamp(130, 160) };
    match iz {
        _ if iz < 91 || iz >= floor => 2000.0,
        _ if iz < koslov_wavy_row(ix) => 3000.0,
        _ => 4000.0,
    }
}

fn three_layer(_: usize, iz: usize) -> f32 {
    match iz {
        ..61 => 2400.0,
        61..106 => 3200.0,
        _ => 4000.0,
    }
}

/// The padded model, in which each border cell copies the nearest cell of the model.
pub(super) fn copied_border(s: &Settings, velocity: &[f32]) -> Vec<f32> {
    let mut padded = Vec::with_capacity(s.nxe() * s.nze());
    for ix in 0..s.nxe() {
        let column = &velocity[ix.saturating_sub(s.nxb).min(s.nx - 1) * s.nz..][..s.nz];
        padded.extend(std::iter::repeat_n(column[0], s.nzb));
        padded.extend(column);
        padded.extend(std::iter::repeat_n(column[s.nz - 1], s.nzb));
    }
    padded
}

/// The padded model for one shot. Its sides and bottom are random, so that they scatter the wave and
/// lose none of it: the source field can then be run backward in place of being stored.
pub(super) fn random_border(s: &Settings, velocity: &[f32], shot: usize) -> Vec<f32> {
    let mut random = Random::new(BORDER_SEED, shot as u64);
    let mut padded = copied_border(s, velocity);
    for (ix, column) in padded.chunks_exact_mut(s.nze()).enumerate() {
        let sideways = s.nxb.checked_sub(ix + 1).or(ix.checked_sub(s.nxb + s.nx));
        let first_row = if sideways.is_some() { s.nzb } else { s.nzb + s.nz };
        for (iz, cell) in column.iter_mut().enumerate().skip(first_row) {
            let outward = [(sideways, s.nxb), (iz.checked_sub(s.nzb + s.nz), s.nzb)];
            let Some((Some(steps), width)) = outward.into_iter().max() else { continue };
            let edge = f64::from(*cell);
            let mean = edge - (edge - SLOWEST_BORDER) * steps as f64 / (width - 1).max(1) as f64;
            *cell = random.uniform(mean - BORDER_SPREAD, edge + BORDER_SPREAD) as f32;
        }
    }
    padded
}

pub(super) fn fastest(velocity: &[f32]) -> f32 {
    velocity.iter().copied().fold(0.0, f32::max)
}
