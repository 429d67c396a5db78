//! 2D acoustic reverse time migration, written in the verbs of [`crate::device::run::Run`]. docs/rtm.md has the method.

mod blocked;
mod data;
mod fields;
mod fused;
mod geometry;
mod migration;
mod model;
mod parameters;
mod plain;
mod propagator;
mod sequence;
mod settings;
mod shots;
mod stencil;
mod survey;
#[cfg(test)]
mod tests;
mod wavefront;
mod workload;

pub(crate) use parameters::{Coordinates, Parameters};
pub(crate) use settings::Settings;
pub(crate) use survey::{Survey, SurveyJob, write_images};
pub(crate) use workload::workload;

use crate::device::backend::{Device, DeviceKind};

/// The name of the built-in case, and of its workload.
pub(crate) const CASE: &str = "rtm2d";
/// The launch sequences of the ports `tuned`, `blocked` and `cpu`.
pub(crate) const FUSED: &str = "fused";
pub(crate) const BLOCKED: &str = "blocked";
pub(crate) const WAVEFRONT: &str = "wavefront";
/// The observations of the stacked image and of its Laplacian.
pub(crate) const IMAGE: &str = "image";
pub(crate) const FILTERED: &str = "filtered";

/// The port to use on an OpenCL device, at the sizes that the case gives it.
pub(crate) fn fastest_port(device: &Device) -> &'static str {
    match device.kind {
        DeviceKind::Cpu => "cpu",
        DeviceKind::Gpu if device.limits.shared_bytes >= 48 << 10 => "blocked",
        _ => "tuned",
    }
}
