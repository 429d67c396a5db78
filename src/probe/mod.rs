//! Probes: the same source, run so that only its rounding changes.
//!
//! A probe edits the source's tokens, and may change the width of every float in memory. It either
//! keeps the program's meaning or fails, as [`crate::backend::BackendError::Unsupported`] with the reason.

mod casts;
mod library;
mod precision;
mod recast;
mod shape;
mod text;

use serde::{Deserialize, Serialize};

pub(crate) use library::calls as library_calls;
pub(crate) use precision::Precision;
pub(crate) use recast::Recast;
pub(crate) use shape::Shape;
pub(crate) use text::{has_word, rounded_literals};

use crate::backend::{Api, BackendError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Probe {
    /// Every float has another precision, in memory too.
    Precision(Precision),
    /// Each maths-library result moves by up to OpenCL's allowed error.
    MovedLibrary,
    /// Each maths-library result is computed in f64 and then rounded, so that libraries agree on it.
    RoundedLibrary,
}

impl Probe {
    /// The device code of a CUDA source, or the whole of an OpenCL one, as the probe runs it.
    pub fn edit(self, source: &str, api: Api) -> Result<String, BackendError> {
        match self {
            Self::Precision(precision) => precision.edit(source, api).map_err(BackendError::Unsupported),
            Self::MovedLibrary => Ok(library::moved(source)),
            Self::RoundedLibrary => Ok(library::rounded(source, api)),
        }
    }
}
