//! Refuses buffers that a device would keep in this process's memory, and that do not fit there.

use crate::base::error::{Error, ErrorKind};
use crate::base::memory::excess;
use crate::device::backend::{self, Api, Device, DeviceKind};

/// Refuses buffers of these sizes in bytes, if `device` keeps them in our memory and they do not fit together.
pub(crate) fn refuse_buffers(device: &Device, sizes: &[usize]) -> Result<(), Error> {
    match excess(sizes) {
        Some(error) if device.kind == DeviceKind::Cpu => Err(Error { kind: ErrorKind::Unsupported, ..error }),
        _ => Ok(()),
    }
}

/// The same for a case that is being loaded, before its inputs are made. A GPU may hold what we cannot.
pub(crate) fn refuse_buffers_without_gpu(sizes: &[usize]) -> Result<(), Error> {
    let has_gpu =
        |api| backend::devices(api).unwrap_or_default().iter().any(|device| device.kind != DeviceKind::Cpu);
    match excess(sizes) {
        Some(error) if !has_gpu(Api::Cuda) && !has_gpu(Api::Opencl) => Err(Error::bad_input(error.message)),
        _ => Ok(()),
    }
}
