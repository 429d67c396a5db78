//! What a launch sequence must be able to do. Every sequence gives the same values.

use std::ops::Range;

use super::Settings;
use super::blocked::Blocked;
use super::fields::Fields;
use super::fused::Fused;
use super::plain::Plain;
use super::wavefront::Wavefront;
use crate::base::error::Error;
use crate::case::Needs;
use crate::device::backend::{Device, DeviceKind};
use crate::device::run::Run;

/// Threads along z and along x. Whole warps lie on the fast axis.
pub(super) const BLOCK: [usize; 2] = [64, 4];

pub(super) fn blocks(along_z: usize, along_x: usize) -> [usize; 2] {
    [along_z.div_ceil(BLOCK[0]), along_x.div_ceil(BLOCK[1])]
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Taper all four sides, and record traces.
    Modelling,
    /// Taper the top alone, so that the field can be run backward.
    Migration,
}

#[derive(Clone, Copy)]
pub(super) enum Field {
    /// The source field that the last step, forward or backward, took as current.
    Source,
    /// The receiver field that the last backward step took as current, after its taper.
    Receiver,
}

pub(super) trait Propagator {
    fn fields(&self) -> &Fields;
    /// Starts a shot from rest and with a blank image, in a padded velocity model.
    fn start(&self, run: &mut Run, velocity: &[f32]) -> Result<(), Error>;
    /// Takes forward steps, with the source in a model column.
    fn forward(
        &mut self,
        run: &mut Run,
        column: usize,
        steps: Range<usize>,
        purpose: Purpose,
    ) -> Result<(), Error>;
    /// Takes backward steps, once [`Fields::turn`] has followed the last forward one.
    fn backward(&mut self, run: &mut Run, steps: Range<usize>) -> Result<(), Error>;
    /// The shot's image, [nx][nz].
    fn image(&self, run: &mut Run) -> Result<Vec<f32>, Error>;
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sequence {
    Plain,
    Fused,
    Blocked,
    Wavefront,
}

impl Sequence {
    pub fn named(name: Option<&str>) -> Self {
        match name {
            Some(super::FUSED) => Self::Fused,
            Some(super::BLOCKED) => Self::Blocked,
            Some(super::WAVEFRONT) => Self::Wavefront,
            _ => Self::Plain,
        }
    }

    pub fn needs(self, device: &Device) -> Needs {
        let (kernels, defines): (&[&str], _) = match self {
            Self::Plain => {
                (&["laplacian", "time_step", "taper", "add_source", "inject", "correlate", "record"], vec![])
            }
            Self::Fused => (&["forward", "backward"], vec![("LANES".to_owned(), lanes(device).to_string())]),
            Self::Blocked => (&["tiling", "forward", "forward_once", "backward", "backward_once"], vec![]),
            Self::Wavefront => {
                let lanes = device.vector_floats.clamp(4, 16).next_power_of_two();
                (&["tiling", "forward", "backward"], vec![("LANES".to_owned(), lanes.to_string())])
            }
        };
        let kernels = kernels.iter().chain(&["filter_image"]).map(|&name| name.to_owned()).collect();
        Needs { kernels, symbols: Vec::new(), defines }
    }

    pub fn propagator(self, run: &mut Run, settings: &Settings) -> Result<Box<dyn Propagator>, Error> {
        Ok(match self {
            Self::Plain => Box::new(Plain::new(run, settings)?),
            Self::Fused => Box::new(Fused::new(run, settings, lanes(run.device()))?),
            Self::Blocked => Box::new(Blocked::new(run, settings)?),
            Self::Wavefront => Box::new(Wavefront::new(run, settings)?),
        })
    }
}

/// The cells that a work-item of the fused kernels owns.
fn lanes(device: &Device) -> usize {
    if device.kind == DeviceKind::Cpu { 16 } else { 4 }
}
