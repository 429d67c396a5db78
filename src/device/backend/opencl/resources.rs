//! Registers and spills, which each vendor tells in its own way.

use opencl3::device::Device as Handle;
use opencl3::kernel::Kernel;

use crate::device::backend::Resources;

/// From the extension cl_intel_required_subgroup_size.
const SPILL_MEM_SIZE_INTEL: u32 = 0x4109;

/// The build option with which NVIDIA's assembler reports on each kernel in the log.
pub(super) fn reporting_option(device: Handle) -> &'static str {
    if is_nvidia(device) { "-cl-nv-verbose" } else { "" }
}

/// The build option that holds every kernel to this many registers, where there is one.
pub(super) fn limiting_option(device: Handle, registers: u8) -> Option<String> {
    is_nvidia(device).then(|| format!("-cl-nv-maxrregcount={registers}"))
}

/// The most threads in a block of this kernel, where the driver's own answer is not to be believed.
/// NVIDIA's says 256 of kernels that it then runs with 512. Their registers decide, as in CUDA.
pub(super) fn block_threads(kernel: &Kernel, device: Handle, log: &str) -> Option<u64> {
    // A build that came from the driver's cache may have no log, and the launch then tells.
    let registers = from_log(log, &kernel.function_name().ok()?).registers;
    is_nvidia(device).then(|| {
        registers.map_or(u64::MAX, threads_that_fit).min(device.max_work_group_size().unwrap_or(1024) as u64)
    })
}

/// Each quarter of a multiprocessor has 16,384 registers, and gives each thread of a warp 8 at a time.
fn threads_that_fit(registers: u64) -> u64 {
    16_384 / (32 * registers.max(1).next_multiple_of(8)) * 32 * 4
}

pub(super) fn is_nvidia(device: Handle) -> bool {
    device.extensions().is_ok_and(|names| names.contains("cl_nv_compiler_options"))
}

pub(super) fn of(kernel: &Kernel, device: Handle, log: &str) -> Resources {
    let report = from_log(log, &kernel.function_name().unwrap_or_default());
    let spilled = cl3::kernel::get_kernel_work_group_data(kernel.get(), device.id(), SPILL_MEM_SIZE_INTEL);
    let spilled = spilled.ok().and_then(|bytes| Some(u64::from_ne_bytes(bytes.try_into().ok()?)));
    // What PoCL gives as a kernel's private memory is a constant.
    let private =
        || if device.dev_type() == Ok(GPU) { kernel.get_private_mem_size(device.id()).ok() } else { None };
    Resources {
        stack_bytes: report.stack_bytes.or_else(private),
        spill_bytes: report.spill_bytes.or(spilled),
        lockstep_threads: kernel.get_work_group_size_multiple(device.id()).ok().map(|threads| threads as u64),
        ..report
    }
}

const GPU: u64 = opencl3::device::CL_DEVICE_TYPE_GPU;

fn from_log(log: &str, kernel: &str) -> Resources {
    let mut entries = log.split("Compiling entry function '");
    let entry = entries.find_map(|entry| entry.strip_prefix(kernel)?.strip_prefix('\'')).unwrap_or_default();
    let number_before = |words: &str| entry.split_once(words)?.0.split_whitespace().next_back()?.parse().ok();
    Resources {
        registers: number_before("registers"),
        stack_bytes: number_before("bytes stack frame"),
        spill_bytes: number_before("bytes spill stores"),
        lockstep_threads: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registers_limit_a_block_as_in_cuda() {
        assert_eq!([64, 65, 128, 129, 168, 255].map(threads_that_fit), [1024, 896, 512, 384, 384, 256]);
    }

    #[test]
    fn each_kernel_gets_its_own_lines_of_the_log() {
        let log = "ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function 'step_once' for 'sm_90'
ptxas info    : Function properties for step_once
ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 18 registers, used 0 barriers
ptxas info    : Compiling entry function 'step' for 'sm_90'
ptxas info    : Function properties for step
ptxas         .     48 bytes stack frame, 40 bytes spill stores, 72 bytes spill loads
ptxas info    : Used 255 registers, used 1 barriers, 4096 bytes smem";
        let step = from_log(log, "step");
        assert_eq!((step.registers, step.stack_bytes, step.spill_bytes), (Some(255), Some(48), Some(40)));
        assert_eq!(from_log(log, "step_once").registers, Some(18));
        assert_eq!(from_log(log, "other"), Resources::default());
    }
}
