//! From two arrays and a limit to a verdict. Nothing here knows where the arrays came from.

mod drift;
mod finding;
mod fingerprint;
mod lean;
mod limit;
mod magnitudes;
mod measuring;
mod neighbours;
mod noise;
mod norm;
mod precision;
#[cfg(test)]
mod rounding_tests;
mod samples;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod wave_tests;

use serde::{Deserialize, Serialize};

pub(crate) use drift::Drift;
pub(crate) use finding::{Basis, Finding, Mismatch};
pub(crate) use fingerprint::{Fingerprint, Slicing};
pub(crate) use limit::{Limit, LimitSource, Tolerance};
pub(crate) use magnitudes::Magnitudes;
pub(crate) use noise::Noise;

/// What became of one port on one device in one mode, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The same bits as the reference. Any NaN equals any other.
    Identical,
    /// Inside the measured noise, or a limit that the user set.
    Equivalent,
    /// Not run, as the device lacks something that the port needs. Never a pass.
    Skipped,
    /// The case could not tell a wrong port from a right one.
    Inconclusive,
    /// The port computes something else.
    Diverged,
    /// The port does not build, crashes or hangs.
    Failed,
}

impl Verdict {
    pub(crate) fn passes(self) -> bool {
        self <= Self::Equivalent
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Identical => "identical",
            Self::Equivalent => "equivalent",
            Self::Skipped => "skipped",
            Self::Inconclusive => "inconclusive",
            Self::Diverged => "diverged",
            Self::Failed => "failed",
        })
    }
}
