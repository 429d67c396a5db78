//! Finds every device of every OpenCL platform.

use std::ffi::{OsStr, OsString};
use std::sync::{LazyLock, Mutex};

use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
    CL_FP_DENORM, Device as Handle,
};
use opencl3::error_codes::ClError;
use opencl3::platform::{Platform, get_platforms};

use crate::backend::{Api, BackendError, Device, DeviceKind, Limits};

/// What cl3 answers when it cannot load `libOpenCL.so.1`.
const NO_LOADER: i32 = -2000;

const FIX: &str =
    "install an OpenCL runtime: on Debian or Ubuntu, `apt-get install pocl-opencl-icd` gives one for the CPU";

/// The loader's list of drivers as this process was given it, for its children. Some loaders cut the
/// list short in the environment itself as they read it.
pub(crate) fn loader_environment() -> Option<(&'static str, &'static OsStr)> {
    const NAME: &str = "OCL_ICD_FILENAMES";
    static GIVEN: LazyLock<Option<OsString>> = LazyLock::new(|| std::env::var_os(NAME));
    GIVEN.as_deref().map(|drivers| (NAME, drivers))
}

pub(in crate::backend) fn devices() -> Result<Vec<Device>, BackendError> {
    Ok(handles()?.into_iter().map(|(device, _)| device).collect())
}

pub(super) fn handles() -> Result<Vec<(Device, Handle)>, BackendError> {
    // Loaders and drivers set themselves up on first use, and not all of them do so safely from two threads.
    static FIRST_USE: Mutex<()> = Mutex::new(());
    let _alone = FIRST_USE.lock();
    loader_environment();
    let platforms = get_platforms().map_err(|error| {
        let cause =
            if error.0 == NO_LOADER { "libOpenCL.so.1 was not found" } else { "OpenCL has no platform" };
        BackendError::Unavailable(format!("{cause}; {FIX}"))
    })?;
    let mut found = Vec::new();
    for platform in platforms {
        // One broken driver must not hide the devices of the others.
        for handle in
            platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default().into_iter().map(Handle::new)
        {
            found.extend(describe(found.len(), platform, handle).ok().map(|device| (device, handle)));
        }
    }
    if found.is_empty() {
        return Err(BackendError::Unavailable(format!("no OpenCL platform has a device; {FIX}")));
    }
    Ok(found)
}

fn describe(ordinal: usize, platform: Platform, handle: Handle) -> Result<Device, ClError> {
    let single = handle.single_fp_config()?;
    let sizes = handle.max_work_item_sizes()?;
    let kind = match handle.dev_type()? {
        // Oclgrind claims every type at once.
        bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        _ => DeviceKind::Other,
    };
    let platform = platform.name()?;
    Ok(Device {
        id: format!("opencl:{ordinal}"),
        api: Api::Opencl,
        kind,
        name: handle.name()?.trim().to_owned(),
        platform: if platform == "Portable Computing Language" { "PoCL".into() } else { platform },
        driver: handle.driver_version()?,
        compute_units: handle.max_compute_units()?.max(1),
        vector_floats: handle.native_vector_width_float()?,
        fp64: handle.double_fp_config().is_ok_and(|config| config != 0),
        denormals: single & CL_FP_DENORM != 0,
        exact_divide_sqrt: single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        limits: Limits {
            memory_bytes: handle.global_mem_size()?,
            allocation_bytes: handle.max_mem_alloc_size()?,
            shared_bytes: handle.local_mem_size()?,
            constant_bytes: handle.max_constant_buffer_size()?,
            block_threads: handle.max_work_group_size()? as u64,
            block: [0, 1, 2].map(|axis| sizes.get(axis).map_or(1, |&size| size as u64)),
            grid: [u32::MAX.into(); 3],
        },
    })
}
