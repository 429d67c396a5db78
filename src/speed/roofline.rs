//! Gives each kernel its counts of operations and bytes, and its place under the device's ceilings.

use std::collections::BTreeMap;

use super::result::{Ceilings, Count, CountSource, KernelTime, Placement, Roof};
use crate::case::Work;
use crate::prove::sanitize::PerThread;
use crate::source::kernel_names;

/// The first table that names the kernel holds. `reduce` speaks for `reduce<float, 256>` too.
pub(super) fn declare(kernel: &mut KernelTime, tables: &[&BTreeMap<String, Work>]) {
    let names = [kernel.name.as_str(), kernel_names::base(&kernel.name)];
    if let Some(work) = tables.iter().find_map(|table| names.iter().find_map(|&name| table.get(name))) {
        let count = |value: f64| Count { value, source: CountSource::Declared };
        kernel.flops = work.flops.map(count);
        kernel.bytes = work.bytes.map(count).or(kernel.bytes);
    }
}

/// What the case declares stays.
pub(super) fn take_counted(kernel: &mut KernelTime, each: PerThread) {
    let count = |value: f64| Some(Count { value, source: CountSource::Counted });
    kernel.flops = kernel.flops.or(count(each.flops * kernel.threads));
    let (loaded, stored) = (each.loaded_bytes * kernel.threads, each.stored_bytes * kernel.threads);
    // A kernel that loads more than its buffers hold reads values again, and caches serve those.
    let buffers = kernel.bytes.filter(|bytes| bytes.source == CountSource::Buffers && loaded <= bytes.value);
    kernel.bytes = buffers.and_then(|buffers| count(loaded + stored.min(buffers.value))).or(kernel.bytes);
}

pub(super) fn place(kernel: &KernelTime, ceilings: &Ceilings) -> Option<Placement> {
    let rate = |count: Count| count.value * kernel.launches as f64 / kernel.seconds / 1e9;
    let gb_per_second = kernel.bytes.map(rate).filter(|rate| rate.is_normal())?;
    let gflops = kernel.flops.map(rate);
    let peak = match ceilings.f64_gflops {
        Some(f64_gflops) if kernel.is_f64 => f64_gflops,
        _ => ceilings.f32_gflops,
    };
    let (of_memory, of_arithmetic) =
        (gb_per_second / ceilings.gb_per_second, gflops.unwrap_or_default() / peak);
    let (roof, fraction) =
        if of_arithmetic > of_memory { (Roof::Arithmetic, of_arithmetic) } else { (Roof::Memory, of_memory) };
    Some(Placement {
        gb_per_second,
        gflops,
        flops_per_byte: gflops.map(|gflops| gflops / gb_per_second),
        roof,
        fraction,
    })
}
