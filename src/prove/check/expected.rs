//! What a port's arrays are held to: the reference's, and the limit for each.

use crate::base::array::Array;
use crate::base::error::Error;
use crate::base::verdict::{Finding, Fingerprint, Limit, Noise};
use crate::case::golden::{Contents, Recorded, Reference};
use crate::case::{Case, Expect};
use crate::device::backend::{Device, Math};

#[derive(Clone, Copy)]
pub(super) struct Comparison<'a> {
    pub case: &'a Case,
    pub reference: &'a Reference,
    pub math: Math,
    pub expect: Expect,
    pub device: Option<&'a Device>,
}

/// One of the reference's arrays, as far as it is kept.
pub(super) enum Expected<'a> {
    Array(Array),
    Fingerprint(&'a Fingerprint),
}

impl Expected<'_> {
    pub fn compare(&self, actual: &Array, limit: &Limit) -> Finding {
        match self {
            Self::Array(expected) => Finding::of_arrays(expected, actual, limit),
            Self::Fingerprint(fingerprint) => Finding::of_fingerprint(fingerprint, actual, limit),
        }
    }
}

pub(super) fn in_own_steps(limit: Limit, recorded: &Recorded) -> Limit {
    if recorded.observation.is_bfloat { limit.in_bfloat_steps() } else { limit }
}

impl Comparison<'_> {
    pub fn expected<'r>(&self, recorded: &'r Recorded) -> Result<Expected<'r>, Error> {
        Ok(match &recorded.contents {
            Contents::Array(name) => Expected::Array(self.reference.array(name)?),
            Contents::Fingerprint(fingerprint) => Expected::Fingerprint(fingerprint),
        })
    }

    pub fn measured_limit(&self, recorded: &Recorded, noise: &Noise) -> Limit {
        let flushes = self.math == Math::Fast || self.device.is_some_and(|device| !device.denormals);
        let measured = if flushes { Limit::measured_with_flushing } else { Limit::measured };
        in_own_steps(measured(recorded.layout.scalar, noise), recorded)
    }
}
