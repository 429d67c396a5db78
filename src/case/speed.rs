//! What a case says about timing: the sizes to time, the work in a launch, and what may be tuned.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Param, Params};
use crate::device::backend::DeviceKind;

#[derive(Clone, Debug, Default)]
pub(crate) struct Bench {
    pub gpu: Params,
    pub cpu: Params,
    /// How long the emulated reference may run at the timed size.
    pub emulation: Option<Duration>,
    /// By kernel.
    pub work: BTreeMap<String, Work>,
}

impl Bench {
    /// The parameters that change for a device of this kind.
    pub fn size_for(&self, kind: DeviceKind) -> &Params {
        if kind == DeviceKind::Gpu { &self.gpu } else { &self.cpu }
    }
}

/// What one launch does, as far as the case says.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Work {
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
}

/// A port's own parameters, and the values that `tune` may give them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tunables {
    pub values: Params,
    pub choices: Vec<(String, Vec<Param>)>,
}

/// One way to run a port.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setting {
    /// In place of the port's own parameters.
    pub params: Params,
    /// By kernel, a work-group shape in place of the script's, for the launches whose threads it tiles exactly.
    pub blocks: BTreeMap<String, [u32; 3]>,
}

impl std::fmt::Display for Setting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let params = self.params.iter().map(|(name, value)| format!("{name}={value}"));
        let blocks = self.blocks.iter().map(|(kernel, [x, y, z])| format!("{kernel} in {x}x{y}x{z}"));
        let parts: Vec<String> = params.chain(blocks).collect();
        if parts.is_empty() { f.write_str("as the case has it") } else { f.write_str(&parts.join(", ")) }
    }
}
