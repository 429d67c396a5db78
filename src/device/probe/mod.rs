//! Probes: the same source, run so that only its rounding changes.
//!
//! A probe edits the source's tokens, and may change the width of every float in memory. It either
//! keeps the program's meaning or failswith the reason.

mod atomics;
mod casts;
mod constants;
mod declared;
mod divisions;
mod doubles;
mod inexact;
mod library;
mod port;
mod precision;
mod shared;
#[cfg(test)]
mod tests;
mod text;

use serde::{Deserialize, Serialize};

pub(crate) use atomics::has_atomics;
pub(crate) use constants::{nudge_constants, restore_constants};
pub(crate) use divisions::may_divide_floats;
pub(crate) use doubles::first_double;
pub(crate) use inexact::has_inexact_constants;
pub(crate) use library::{calls as library_calls, functions as library_functions};
pub(crate) use precision::ProbePrecision;
pub(crate) use text::has_word;

use crate::device::api::Api;
use crate::source::editor::Editor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Probe {
    /// Every float has another precision, in memory too.
    Precision(ProbePrecision),
    /// Each maths-library result moves by up to OpenCL's allowed error.
    MovedLibrary,
    /// Each maths-library result is computed in f64 and then rounded, so that libraries agree on it.
    RoundedLibrary,
    /// Each maths-library function has an exact stand-in. That changes the meaning, but alike in any source.
    NoLibrary,
    /// No multiply and add are fused, even where the source asks for it.
    Unfused,
    /// An OpenCL port may flush denormals.
    Flushed,
    /// The source is unchanged, and a migrated port runs as it is written, not in its CPU form.
    AsWritten,
    /// Each constant of a CUDA source that its type cannot hold exactly moves by one ULP.
    /// It runs at another precision, where that is not mixed with the effect of other roundings.
    NudgedConstants(ProbePrecision),
    /// The source is unchanged, and the host reference rounds towards zero, so that its errors add up.
    Truncating,
    /// The source is unchanged, and the host reference runs one thread at a time in a fixed order.
    Order(Schedule),
    /// The source is unchanged, and the host reference lists its races in place of stopping at the first.
    Races,
}

/// An order of a launch's blocks, and of the warps and lanes within each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Schedule {
    Forward,
    Reverse,
    /// The same permutation in every run.
    Shuffled,
}

impl Probe {
    /// The precision of its floats, if it must run under a [`crate::device::recast::Recast`].
    pub fn precision(self) -> Option<ProbePrecision> {
        match self {
            Self::Precision(precision) | Self::NudgedConstants(precision) => Some(precision),
            _ => None,
        }
    }

    /// The device code of a CUDA source, or the whole of an OpenCL one, as the probe runs it.
    pub fn edit(self, source: &str, api: Api) -> Result<String, String> {
        match self {
            Self::Precision(precision) => precision.edit(source, api),
            Self::MovedLibrary => Ok(library::moved(source)),
            Self::RoundedLibrary => Ok(library::replaced(source, api, library::Replacement::Wider)),
            Self::NoLibrary => Ok(library::replaced(source, api, library::Replacement::StandIn)),
            Self::Unfused => Ok(unfused(source, api)),
            Self::Flushed | Self::AsWritten | Self::Truncating | Self::Races => Ok(source.to_owned()),
            Self::NudgedConstants(precision) => {
                Self::Precision(precision).edit(&inexact::nudged(source), api)
            }
            Self::Order(_) if api == Api::Host => Ok(source.to_owned()),
            Self::Order(_) => Err("only the host reference runs threads in a chosen order".into()),
        }
    }
}

fn unfused(source: &str, api: Api) -> String {
    let mut text = Editor::new(source);
    for at in 0..text.len() {
        match text.at(at) {
            "ON" | "DEFAULT" if text.before(at) == "FP_CONTRACT" => text.set(at, "OFF"),
            "fma" | "fmaf" | "__fmaf_rn" | "__fma_rn" | "mad" if text.at(at + 1) == "(" => {
                text.rename(at, "PORTPROOF_UNFUSED")
            }
            _ => {}
        }
    }
    let pragma = if api == Api::Opencl { "#pragma OPENCL FP_CONTRACT OFF\n" } else { "" };
    format!("{pragma}#define PORTPROOF_UNFUSED(a, b, c) ((a) * (b) + (c))\n{}", text.render())
}
