//! Builds and launches the CPU form of a port, on the runtimes where that is faster.

use opencl3::context::Context;
use opencl3::device::Device as Handle;
use opencl3::kernel::Kernel as ClKernel;
use opencl3::program::Program as ClProgram;

use super::Source;
use super::devices::POCL;
use crate::device::backend::{Device, DeviceKind, Launch};
use crate::migrate::cpu_form::{self, MOST_THREADS, TWIN};

/// `0` runs every port as it is written, and `1` takes the CPU form on any CPU.
const CHOICE: &str = "PORTPROOF_CPU_FORM";
/// Enough groups that a thread which is done early finds more.
const GROUPS_PER_UNIT: u64 = 16;

/// Intel's runtime vectorises across work-items by itself.
fn is_wanted(device: &Device) -> bool {
    let is_chosen = std::env::var_os(CHOICE).map_or(device.platform == POCL, |choice| choice != "0");
    is_chosen && device.kind == DeviceKind::Cpu
}

/// The port with the twins of these kernels, if it has any and they build.
pub(super) fn build(
    source: &Source,
    kernels: &[String],
    device: &Device,
    context: &Context,
) -> Option<ClProgram> {
    // The form is made with no knowledge of the macros and headers that flags bring.
    let brings_text = |flag: &String| ["-D", "-U", "-include"].iter().any(|option| flag.contains(option));
    if !is_wanted(device) || source.flags.iter().any(brings_text) {
        return None;
    }
    let form = cpu_form::derive(&source.text, &|name| kernels.iter().any(|kernel| kernel == name)).ok()?;
    if form.text.is_empty() { None } else { source.build(context, &form.text).ok() }
}

/// A kernel's twin, unless it has none, or one whose arrays are too large.
pub(super) fn of(program: &ClProgram, kernel: &str, device: Handle) -> Option<ClKernel> {
    let twin = ClKernel::create(program, &format!("{TWIN}{kernel}")).ok()?;
    (twin.get_compile_work_group_size(device.id()).ok()? == [1; 3]).then_some(twin)
}

/// How a twin does a launch.
pub(super) struct TwinLaunch {
    /// Each has one work-item.
    pub groups: [u32; 3],
    /// Its last argument.
    pub shape: [u32; 4],
}

impl TwinLaunch {
    /// `None` if the launch has more threads than a twin counts.
    pub fn of(launch: &Launch, device: &Device) -> Option<Self> {
        let ([x, y, z], block) = (launch.grid.map(u64::from), launch.block.map(u64::from));
        if block.iter().product::<u64>() > MOST_THREADS || x * block[0] > i32::MAX as u64 {
            return None;
        }
        let runs = (GROUPS_PER_UNIT * u64::from(device.compute_units)).div_ceil(y * z).min(x);
        Some(Self {
            groups: [runs as u32, launch.grid[1], launch.grid[2]],
            shape: [launch.block[0], launch.block[1], launch.block[2], launch.grid[0]],
        })
    }
}
