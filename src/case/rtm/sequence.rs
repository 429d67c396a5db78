//! The orders of launches that the ports of RTM have, and what each needs.

use super::Settings;
use super::blocked::Blocked;
use super::fused::Fused;
use super::plain::Plain;
use super::propagator::Propagator;
use super::wavefront::Wavefront;
use crate::base::error::Error;
use crate::case::Needs;
use crate::device::backend::{Device, DeviceKind};
use crate::device::run::Run;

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
