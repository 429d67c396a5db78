//! Tells a device that cannot do a launch from a port that is wrong. The first is never held against the port.

use std::time::Duration;

use opencl3::device::Device as Handle;
use opencl3::error_codes::{
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_INVALID_GLOBAL_WORK_SIZE, CL_INVALID_WORK_GROUP_SIZE,
    CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES, ClError,
};

use super::resources::is_nvidia;
use crate::device::backend::{Argument, BackendError, Launch};

/// No driver's watchdog ends a launch sooner.
const SHORTEST_WATCHDOG: Duration = Duration::from_secs(2);

/// For an error from setting a launch's arguments, or from putting it on the queue.
pub(super) fn of_launch(
    error: ClError,
    launch: &Launch,
    parameter_bytes: usize,
    device: Handle,
) -> BackendError {
    let most_bytes = device.max_parameter_size().unwrap_or(usize::MAX);
    let items = [0, 1, 2].map(|axis| u64::from(launch.grid[axis]) * u64::from(launch.block[axis]));
    BackendError::Unsupported(match error.0 {
        _ if parameter_bytes > most_bytes => {
            format!(
                "the parameters take {parameter_bytes} bytes, but {most_bytes} is the most on this device"
            )
        }
        CL_INVALID_GLOBAL_WORK_SIZE => format!(
            "the launch has {items:?} work-items, which this device refuses; AMD's take {} along an axis",
            u32::MAX
        ),
        CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => {
            format!("this device refuses a block of {:?} for this kernel", launch.block)
        }
        // NVIDIA's driver also reports an earlier launch's bad address so.
        CL_OUT_OF_RESOURCES if !is_nvidia(device) => {
            format!("this device lacks the resources for a block of {:?} of this kernel", launch.block)
        }
        _ => return error.into(),
    })
}

/// What the values and pointers of a launch take. `in_buffers` are the positions of values that come as pointers.
pub(super) fn parameter_bytes(launch: &Launch, in_buffers: impl Fn(usize) -> bool) -> usize {
    let bytes = |(position, argument): (usize, &Argument)| match argument {
        Argument::Value(bytes) if !in_buffers(position) => bytes.len(),
        _ => size_of::<u64>(),
    };
    launch.arguments.iter().enumerate().map(bytes).sum()
}

/// For an error from waiting for launches. Intel's driver ends one that takes about 20 s.
pub(super) fn of_wait(error: ClError, waited: Duration, device: Handle) -> BackendError {
    let was_ended = [CL_OUT_OF_RESOURCES, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST].contains(&error.0);
    if !was_ended || waited < SHORTEST_WATCHDOG || is_nvidia(device) {
        return error.into();
    }
    BackendError::Unsupported(format!(
        "the driver ended a launch after {} s, as its watchdog does; use smaller sizes, or turn its hang check off",
        waited.as_secs()
    ))
}
