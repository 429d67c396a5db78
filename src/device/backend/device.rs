//! What a device is and what it can do, as plain data.

use super::Api;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DeviceKind {
    Gpu,
    Cpu,
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Device {
    /// What selects it on the command line: `cuda:0`, `host`, `opencl:1`.
    pub id: String,
    pub api: Api,
    pub kind: DeviceKind,
    pub name: String,
    pub platform: String,
    pub driver: String,
    /// Multiprocessors on a GPU, and threads on a CPU. It is at least 1.
    #[serde(default = "one")]
    pub compute_units: u32,
    /// The floats in one of its native vectors: 8 with AVX2, 16 with AVX-512, and 1 on most GPUs.
    #[serde(default = "one")]
    pub vector_floats: u32,
    pub fp64: bool,
    /// Whether f32 arithmetic keeps denormal numbers.
    pub denormals: bool,
    /// Whether f32 divide and square root can be correctly rounded.
    pub exact_divide_sqrt: bool,
    pub limits: DeviceLimits,
}

fn one() -> u32 {
    1
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DeviceLimits {
    pub memory_bytes: u64,
    pub allocation_bytes: u64,
    /// Shared (`__local`) memory for one block, static and dynamic together.
    pub shared_bytes: u64,
    pub constant_bytes: u64,
    pub block_threads: u64,
    pub block: [u64; 3],
    pub grid: [u64; 3],
}

impl DeviceLimits {
    /// The launch limits of every CUDA device since compute capability 3.0.
    pub fn cuda(memory_bytes: u64, shared_bytes: u64) -> Self {
        Self {
            memory_bytes,
            allocation_bytes: memory_bytes,
            shared_bytes,
            constant_bytes: 64 << 10,
            block_threads: 1024,
            block: [1024, 1024, 64],
            grid: [i32::MAX as u64, 65535, 65535],
        }
    }
}

impl Api {
    pub const ALL: [Self; 3] = [Self::Cuda, Self::Host, Self::Opencl];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Host => "host",
            Self::Opencl => "opencl",
        }
    }
}

impl DeviceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gpu => "gpu",
            Self::Cpu => "cpu",
            Self::Other => "other",
        }
    }
}

impl Device {
    /// Its place among the devices of its API.
    pub fn ordinal(&self) -> usize {
        self.id.split_once(':').and_then(|(_, ordinal)| ordinal.parse().ok()).unwrap_or(0)
    }

    /// Why strict mode cannot promise IEEE results here, if it cannot.
    pub fn ieee_shortfall(&self) -> Option<&'static str> {
        match (self.denormals, self.exact_divide_sqrt) {
            (true, true) => None,
            (false, true) => Some("denormals"),
            (true, false) => Some("exact divide and square root"),
            (false, false) => Some("denormals and exact divide and square root"),
        }
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, {}", self.name, self.platform)
    }
}
