//! The one device of this back end.

use super::compiler::SHARED_BYTES;
use super::compiler::Toolchain;
use crate::device::backend::{Api, BackendError, Device, DeviceKind, DeviceLimits};

/// The CPU, if there is a C++ compiler for it.
pub(crate) fn device() -> Result<Device, BackendError> {
    Ok(Device {
        id: "host".into(),
        api: Api::Host,
        kind: DeviceKind::Cpu,
        name: "CUDA emulated on the CPU".into(),
        platform: "portproof".into(),
        driver: Toolchain::find()?.name,
        compute_units: rayon::current_num_threads() as u32,
        vector_floats: 1,
        fp64: true,
        denormals: true,
        exact_divide_sqrt: true,
        limits: DeviceLimits::cuda(crate::base::memory::physical_bytes(), SHARED_BYTES as u64),
    })
}
