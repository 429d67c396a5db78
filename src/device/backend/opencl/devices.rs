//! Finds every device of every OpenCL platform.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
    CL_FP_DENORM, Device as Handle,
};
use opencl3::error_codes::ClError;
use opencl3::platform::{Platform, get_platforms};

use super::drivers;
use crate::base::files;
use crate::device::backend::{Api, BackendError, Device, DeviceKind, DeviceLimits};

pub(super) const POCL: &str = "PoCL";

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

pub(in crate::device::backend) fn devices() -> Result<Vec<Device>, BackendError> {
    Ok(handles()?.into_iter().map(|(device, _)| device).collect())
}

pub(super) fn handles() -> Result<Vec<(Device, Handle)>, BackendError> {
    let FoundDevice { devices, unusable, absence } = find();
    if !devices.is_empty() {
        return Ok(devices);
    }
    // A runtime that is installed is not to be installed again.
    let causes = unusable.into_iter().chain(drivers::unloadable());
    let causes: Vec<String> = causes.map(|(name, cause)| format!("{name} cannot be used: {cause}")).collect();
    Err(BackendError::Unavailable(if causes.is_empty() {
        format!("{absence}; {FIX}")
    } else {
        causes.join("\n")
    }))
}

/// The name of each OpenCL platform or driver that is installed but gives no device to use, and the cause.
pub(crate) fn unusable_platforms() -> Vec<(String, String)> {
    [find().unusable, drivers::unloadable()].concat()
}

/// Why PoCL gives no device although it is installed. Other platforms may simply have no hardware here, but it always has the CPU.
pub(crate) fn pocl_problem() -> Option<String> {
    find().unusable.into_iter().find(|(name, _)| name == POCL).map(|(_, cause)| cause)
}

struct FoundDevice {
    devices: Vec<(Device, Handle)>,
    /// Platforms by name, with the cause.
    unusable: Vec<(String, String)>,
    /// What to say if there is neither.
    absence: &'static str,
}

fn find() -> FoundDevice {
    // Loaders and drivers set themselves up on first use, and not all of them do so safely from two threads.
    static FIRST_USE: Mutex<()> = Mutex::new(());
    let _alone = FIRST_USE.lock();
    loader_environment();
    let platforms = get_platforms();
    let has_no_loader = matches!(platforms, Err(ClError(NO_LOADER)));
    let absence = if has_no_loader { "libOpenCL.so.1 was not found" } else { "OpenCL has no platform" };
    let mut found = FoundDevice { devices: Vec::new(), unusable: Vec::new(), absence };
    for platform in platforms.unwrap_or_default() {
        let name = platform.name().unwrap_or_else(|_| "an unnamed platform".into());
        let name = if name == "Portable Computing Language" { POCL.into() } else { name };
        // One broken driver must not hide the devices of the others.
        match devices_of(platform, &name, found.devices.len()) {
            Ok(devices) => found.devices.extend(devices),
            Err(cause) => found.unusable.push((name, cause)),
        }
    }
    found
}

/// At least one device, numbered from `first`, or why there is none.
fn devices_of(platform: Platform, name: &str, first: usize) -> Result<Vec<(Device, Handle)>, String> {
    // PoCL lists no device if it cannot make its cache. If it only cannot write there, every build fails.
    if name == POCL {
        files::writable(pocl_cache()).map_err(|error| {
            format!(
                "its kernel cache is unwritable: {error}\nset POCL_CACHE_DIR to a folder that you can write"
            )
        })?;
    }
    let ids =
        platform.get_devices(CL_DEVICE_TYPE_ALL).map_err(|error| format!("it lists no device ({error})"))?;
    let (mut devices, mut cause) = (Vec::new(), "it lists no device".to_owned());
    for handle in ids.into_iter().map(Handle::new) {
        match describe(first + devices.len(), name, handle) {
            Ok(device) => devices.push((device, handle)),
            Err(error) => cause = format!("its device does not answer ({error})"),
        }
    }
    if devices.is_empty() { Err(cause) } else { Ok(devices) }
}

/// Where PoCL keeps its builds, by its own rules.
fn pocl_cache() -> PathBuf {
    let folder = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let is_off = std::env::var_os("POCL_KERNEL_CACHE").is_some_and(|value| value == "0");
    folder("POCL_CACHE_DIR").unwrap_or_else(|| {
        let caches = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
        caches.unwrap_or("/tmp".into()).join(if is_off { "pocl/uncached" } else { "pocl/kcache" })
    })
}

fn describe(ordinal: usize, platform: &str, handle: Handle) -> Result<Device, ClError> {
    let single = handle.single_fp_config()?;
    let sizes = handle.max_work_item_sizes()?;
    let kind = match handle.dev_type()? {
        // Oclgrind claims every type at once.
        bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        _ => DeviceKind::Other,
    };
    Ok(Device {
        id: format!("opencl:{ordinal}"),
        api: Api::Opencl,
        kind,
        name: handle.name()?.trim().to_owned(),
        platform: platform.to_owned(),
        driver: handle.driver_version()?,
        compute_units: handle.max_compute_units()?.max(1),
        vector_floats: handle.native_vector_width_float()?,
        fp64: handle.double_fp_config().is_ok_and(|config| config != 0),
        denormals: single & CL_FP_DENORM != 0,
        exact_divide_sqrt: single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        limits: DeviceLimits {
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
