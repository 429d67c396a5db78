//! Finds NVIDIA GPUs through the driver.

use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cudarc::driver::{DriverError, result, sys};

use crate::device::backend::{Api, BackendError, Device, DeviceKind, DeviceLimits};

pub(in crate::device::backend) fn devices() -> Result<Vec<Device>, BackendError> {
    // SAFETY: this only tries to load the library. cudarc panics on any other call without it.
    if !unsafe { sys::is_culib_present() } {
        return Err(BackendError::Unavailable(
            "no NVIDIA driver (libcuda.so.1) is installed; CUDA needs a machine with an NVIDIA GPU".into(),
        ));
    }
    let list = || {
        result::init()?;
        (0..result::device::get_count()?).map(describe).collect::<Result<Vec<_>, _>>()
    };
    list().map_err(|error| {
        BackendError::Unavailable(format!(
            "the NVIDIA driver offers no GPU ({}); check `nvidia-smi` and CUDA_VISIBLE_DEVICES",
            super::describe_error(error)
        ))
    })
}

fn describe(ordinal: i32) -> Result<Device, DriverError> {
    let handle = result::device::get(ordinal)?;
    // SAFETY: the handle came from the driver just above.
    let memory_bytes = unsafe { result::device::total_mem(handle) }?;
    let shared_bytes = attribute(handle, Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let (major, minor) = api_version()?;
    let release =
        std::fs::read_to_string("/sys/module/nvidia/version").map(|text| format!("{}, ", text.trim()));
    Ok(Device {
        id: format!("cuda:{ordinal}"),
        api: Api::Cuda,
        kind: DeviceKind::Gpu,
        name: result::device::get_name(handle)?,
        platform: "CUDA".into(),
        driver: format!("{}CUDA {major}.{minor}", release.unwrap_or_default()),
        compute_units: attribute(handle, Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
        vector_floats: 1,
        fp64: true,
        denormals: true,
        exact_divide_sqrt: true,
        limits: DeviceLimits::cuda(memory_bytes as u64, shared_bytes as u64),
    })
}

fn attribute(handle: sys::CUdevice, which: Attribute) -> Result<i32, DriverError> {
    // SAFETY: callers pass a handle from `result::device::get`.
    unsafe { result::device::get_attribute(handle, which) }
}

/// The device's architecture as NVRTC names it.
pub(super) fn architecture(handle: sys::CUdevice) -> Result<String, DriverError> {
    let major = attribute(handle, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(handle, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    Ok(format!("sm_{major}{minor}"))
}

/// The newest CUDA version that the driver runs.
pub(super) fn api_version() -> Result<(i32, i32), DriverError> {
    let mut version = 0;
    // SAFETY: the driver writes one integer.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result()?;
    Ok((version / 1000, version % 1000 / 10))
}
