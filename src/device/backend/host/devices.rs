//! The one device of this back end.

use super::compiler::Toolchain;
use crate::device::backend::{Api, BackendError, Device, DeviceKind, Limits};

/// What a block may use on compute capability 9.0, which is the GPU that is played.
pub(super) const SHARED_BYTES: usize = 227 << 10;

/// The CPU, if there is a C++ compiler for it.
pub(crate) fn device() -> Result<Device, BackendError> {
    // SAFETY: `sysconf` has no preconditions.
    let setting = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(0);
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
        limits: Limits::cuda(
            setting(libc::_SC_PHYS_PAGES) * setting(libc::_SC_PAGESIZE),
            SHARED_BYTES as u64,
        ),
    })
}
