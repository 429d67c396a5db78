//! Which of the three back ends is meant.

use serde::{Deserialize, Serialize};

/// The three ways to run a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Api {
    Cuda,
    /// CUDA source, emulated on the CPU.
    Host,
    Opencl,
}
