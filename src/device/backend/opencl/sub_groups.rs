//! A second build of a migrated port, in which warp operations use Intel's sub-groups.

use opencl3::context::Context;
use opencl3::device::Device as Handle;
use opencl3::program::Program as ClProgram;

use super::Source;
use super::devices::POCL;
use crate::device::backend::{Device, DeviceKind, Launch};
use crate::source::manifest::WHOLE_WARPS;

/// Intel's CPU runtime takes up to 20 s to compile a larger port for sub-groups of 32, and such ports gained nothing.
const MOST_BYTES_ON_A_CPU: usize = 12_000;

/// `None` if the port has no warp operation, or the device no sub-groups of 32.
pub(super) fn build(
    source: &Source,
    device: &Device,
    handle: Handle,
    context: &Context,
) -> Option<ClProgram> {
    let has_them = handle.extensions().is_ok_and(|names| names.contains("cl_intel_required_subgroup_size"));
    let is_too_large = device.kind == DeviceKind::Cpu && source.text.len() > MOST_BYTES_ON_A_CPU;
    if !has_them || is_too_large || device.platform == POCL || !source.text.contains(WHOLE_WARPS) {
        return None;
    }
    let text = format!("#define {WHOLE_WARPS}\n{}", source.text);
    Source { text, flags: source.flags.clone() }.build(context, "").ok()
}

/// Sub-groups are cut from the rows of a block, and warps from the whole of it.
pub(super) fn suit(launch: &Launch) -> bool {
    launch.block[0].is_multiple_of(32)
}
