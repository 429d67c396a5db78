//! 2D acoustic reverse time migration, written in the verbs of [`crate::run::Run`]. docs/rtm.md has the method.

mod blocked;
mod data;
mod fields;
mod fused;
mod migration;
mod model;
mod parameters;
mod plain;
mod propagator;
mod settings;
mod shots;
mod stencil;
mod survey;
#[cfg(test)]
mod tests;
mod workload;

pub(crate) use blocked::suits_blocked;
pub(crate) use parameters::Parameters;
pub(crate) use settings::Settings;
pub(crate) use survey::{Job, Survey, write_images};
pub(crate) use workload::workload;

/// The name of the built-in case, and of its workload.
pub(crate) const CASE: &str = "rtm2d";
/// The launch sequences of the ports `tuned` and `blocked`.
pub(crate) const FUSED: &str = "fused";
pub(crate) const BLOCKED: &str = "blocked";
/// The observations of the stacked image and of its Laplacian.
pub(crate) const IMAGE: &str = "image";
pub(crate) const FILTERED: &str = "filtered";
