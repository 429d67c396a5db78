//! How long a launch of a kernel takes in each port, as `bench` measured it.

use serde::Serialize;

use super::is_same;
use crate::device::backend::Device;
use crate::report::document::Document;
use crate::speed::result::{Entry, REFERENCE};

#[derive(Serialize)]
pub(crate) struct LaunchTime<'a> {
    pub port: &'a str,
    pub device: Option<&'a Device>,
    /// Of an average launch, by the device's clock.
    pub seconds: f64,
    /// How many times faster that is than the CUDA kernel that was timed with it, on the same device.
    pub speedup: Option<f64>,
}

/// Only of ports that were checked at the size that was timed.
pub(super) fn of<'a>(document: &'a Document, case: &str, kernel: &str) -> Vec<LaunchTime<'a>> {
    let per_launch = |entry: &Entry| {
        let timed = entry.timed.as_ref()?.kernels.iter().find(|timed| is_same(&timed.name, kernel))?;
        (timed.launches > 0 && timed.seconds > 0.0).then(|| timed.seconds / timed.launches as f64)
    };
    let hardware = |entry: &'a Entry| entry.device.as_ref().map(|device| &device.name);
    let checked = document.timings().filter(|(benched, _, entry)| {
        benched.name == case && entry.port != REFERENCE && entry.verdict_at_size().is_some_and(|v| v.passes())
    });
    let times = checked.filter_map(|(_, size, entry)| {
        let seconds = per_launch(entry)?;
        let cuda =
            size.entries.iter().find(|other| other.port == REFERENCE && hardware(other) == hardware(entry));
        let speedup = cuda.and_then(per_launch).map(|of_cuda| of_cuda / seconds);
        Some(LaunchTime { port: &entry.port, device: entry.device.as_ref(), seconds, speedup })
    });
    times.collect()
}
