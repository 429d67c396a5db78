//! Says in plain words why an entry is slow. Each piece names what was measured, and what to try.

use super::result::{Entry, KernelTime, REFERENCE, Timed};
use crate::base::text::seconds;
use crate::case::Case;
use crate::device::backend::{Api, Device, DeviceKind};
use crate::device::probe;
use crate::source::frontend::{self, plain_name};
use crate::source::kernel_names;

/// A kernel with less of the time is not worth a word.
const LEAST_SHARE: f64 = 0.1;
const SLOWER: f64 = 1.05;
/// A launch costs a few microseconds on any device.
const SHORT_LAUNCH_SECONDS: f64 = 12e-6;
pub(super) const UNSTEADY: f64 = 0.1;

/// `rival` is the CUDA that it is measured against, if that was timed.
pub(super) fn advise(case: &Case, entry: &Entry, rival: Option<&Entry>) -> Vec<String> {
    let (Some(timed), Some(device)) = (&entry.timed, &entry.device) else { return Vec::new() };
    let mut advice: Vec<String> = unsteady(timed).into_iter().chain(launch_bound(timed)).collect();
    if entry.port == REFERENCE || device.api != Api::Opencl {
        return advice;
    }
    let is_on_same_card =
        |rival: &&Entry| rival.device.as_ref().is_some_and(|other| other.name == device.name);
    let rival = rival.filter(is_on_same_card).and_then(|rival| rival.timed.as_ref());
    let total = timed.device_seconds.unwrap_or_default();
    for kernel in timed.kernels.iter().filter(|kernel| kernel.seconds >= LEAST_SHARE * total) {
        let in_cuda = rival.and_then(|rival| rival.kernels.iter().find(|other| other.name == kernel.name));
        // The device's clock says little of a launch that is as short as its events.
        let in_cuda = in_cuda.filter(|other| other.seconds > SHORT_LAUNCH_SECONDS * other.launches as f64);
        let is_level = match (in_cuda, rival) {
            (Some(in_cuda), _) => kernel.seconds <= SLOWER * in_cuda.seconds,
            (None, Some(rival)) => timed.wall.median <= SLOWER * rival.wall.median,
            (None, None) => false,
        };
        if is_level {
            continue;
        }
        let causes = [doubles(case, &entry.port, kernel), registers(kernel, in_cuda), shape(kernel, device)];
        let causes: Vec<String> = causes.into_iter().flatten().collect();
        let ratio = in_cuda
            .map(|in_cuda| format!("takes {:.2} times as long as in CUDA", kernel.seconds / in_cuda.seconds));
        advice.extend(ratio.into_iter().chain(causes).map(|what| format!("`{}` {what}", kernel.name)));
    }
    advice
}

/// A port's own script can do the port's work, and no clock here counts that.
pub(super) fn work_on_the_host(case: &Case, entry: &Entry) -> Option<String> {
    let (timed, port) = (entry.timed.as_ref()?, case.port(&entry.port).ok()?);
    let apart = timed.apart.filter(|apart| port.has_own_script && apart.host_seconds > timed.wall.median)?;
    Some(format!(
        "it has a script of its own, and {} on the host is not in its time",
        seconds(apart.host_seconds)
    ))
}

fn unsteady(timed: &Timed) -> Option<String> {
    let percent = 100.0 * timed.wall.spread;
    (timed.wall.spread > UNSTEADY)
        .then(|| format!("its times vary by {percent:.0}%; stop other work, or raise --repeats"))
}

pub(super) fn launch_bound(timed: &Timed) -> Option<String> {
    let (busy, each) = (timed.device_seconds? / timed.wall.median, timed.wall.median / timed.launches as f64);
    let cure = if timed.launches < 10 {
        "time a larger size, under [bench] or with --set"
    } else {
        "fuse kernels, or do more in a launch"
    };
    (each < SHORT_LAUNCH_SECONDS || busy < 0.5 && each < 20.0 * SHORT_LAUNCH_SECONDS)
        .then(|| format!("it is launch-bound, at {:.1} µs a launch; {cure}", each * 1e6))
}

fn doubles(case: &Case, port: &str, kernel: &KernelTime) -> Option<String> {
    let short = kernel_names::base(&kernel.name).rsplit("::").next()?;
    let in_reference =
        || probe::first_double(&frontend::device_code(&case.reference.sources).ok()?.text, short);
    if kernel.is_f64 {
        return None;
    }
    let (code, _) = case.code(Some(port)).ok()?;
    let token = match std::ptr::eq(code, &case.reference) {
        true => in_reference(),
        false => probe::first_double(&code.sources.with_headers().ok()?, &plain_name(&kernel.name)),
    }?;
    let origin = if in_reference().is_some() { ", as the CUDA source does" } else { "" };
    let cure = if token == "double" {
        "f32 would be faster if it is enough".into()
    } else {
        format!("`{token}f` would stay in f32")
    };
    Some(format!("takes no f64 buffer, but computes in f64 (`{token}`){origin}; {cure}"))
}

pub(super) fn registers(kernel: &KernelTime, in_cuda: Option<&KernelTime>) -> Option<String> {
    let (ours, theirs) = (kernel.resources, in_cuda.map(|kernel| kernel.resources).unwrap_or_default());
    if let Some(bytes) = ours.spill_bytes.filter(|&bytes| bytes > 0) {
        return Some(format!(
            "spills {bytes} bytes of registers; use a smaller work-group, or keep fewer values alive"
        ));
    }
    if let Some((ours, theirs)) =
        ours.stack_bytes.zip(theirs.stack_bytes).filter(|(ours, theirs)| ours > theirs)
    {
        return Some(format!(
            "keeps {ours} bytes a thread outside registers, and {theirs} in CUDA; unroll the loops that index its arrays"
        ));
    }
    let (ours, theirs) =
        ours.registers.zip(theirs.registers).filter(|&(ours, theirs)| ours > theirs.next_multiple_of(8))?;
    Some(format!(
        "uses {ours} registers, and {theirs} in CUDA, so fewer threads run at once; try `restrict`, or less unrolling"
    ))
}

pub(super) fn shape(kernel: &KernelTime, device: &Device) -> Option<String> {
    let [groups, threads] = [kernel.grid, kernel.block]
        .map(|extents| extents.iter().map(|&extent| u64::from(extent)).product::<u64>());
    let (lockstep, [x, y, z]) = (kernel.resources.lockstep_threads.unwrap_or(1).max(1), kernel.block);
    let units = u64::from(device.compute_units);
    // A thread that is alone in its group on a CPU brings its own loops.
    let is_own_loop = device.kind != DeviceKind::Gpu && threads == 1 && groups <= 1024 * units;
    let fault = if groups < units {
        format!("too few ({groups}) for {units} compute units")
    } else if device.kind == DeviceKind::Gpu && !threads.is_multiple_of(lockstep) {
        format!("no multiple of the {lockstep} threads that run in step")
    } else if x < 16 && !is_own_loop {
        "too narrow along x for wide loads".into()
    } else {
        return None;
    };
    let cure = if kernel.local_bytes == 0 && !kernel.has_fixed_block {
        "`portproof tune` tries other shapes"
    } else {
        "try other tile sizes"
    };
    Some(format!("runs in work-groups of {x}x{y}x{z}, {fault}; {cure}"))
}
