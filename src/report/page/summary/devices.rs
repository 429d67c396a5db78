//! Each device: how its runs ended, and what it lacks that every CUDA GPU has.

use std::collections::BTreeMap;

use super::super::block::{Badge, Cell, Group};
use super::super::devices::{device_cell, device_names};
use crate::base::text::words::grouped;
use crate::device::backend::{Device, DeviceLimits};
use crate::report::document::Document;

/// The shared memory that a CUDA block can have without asking for more.
const CUDA_SHARED_BYTES: u64 = 48 << 10;

pub(super) fn groups(document: &Document) -> Vec<Group> {
    let rows = document.rows().filter(|placed| !placed.row.is_the_sanitizers());
    let runs = rows.filter_map(|placed| Some((placed.row.device.as_ref()?, placed.row.judgement.verdict)));
    let rows = grouped(runs, |(device, _)| device_names(Some(device))).into_iter().map(|(_, runs)| {
        let mut counts = BTreeMap::new();
        runs.iter().for_each(|&(_, verdict)| *counts.entry(verdict).or_insert(0) += 1);
        let badges = counts
            .into_iter()
            .rev()
            .map(|(verdict, count)| Badge { word: format!("{count} {verdict}"), ..verdict.into() });
        let (device, lacks) = (runs[0].0, shortfalls(runs[0].0));
        vec![
            device_cell(Some(device)),
            Cell { badges: badges.collect(), ..Cell::default() },
            Cell::text(if lacks.is_empty() { "nothing".into() } else { lacks.join("; ") }),
        ]
    });
    let header = ["Device", "Runs", "Lacks, of CUDA's arithmetic and launch limits"];
    super::table("Devices", &header, rows.collect(), None)
}

fn shortfalls(device: &Device) -> Vec<String> {
    let (own, cuda) = (&device.limits, DeviceLimits::cuda(0, CUDA_SHARED_BYTES));
    let memory = |kind: &str, own: u64, cuda: u64| {
        (own < cuda, format!("{} KiB of {kind} memory (it has {})", cuda >> 10, own >> 10))
    };
    let all = [
        (!device.fp64, "f64".into()),
        (!device.denormals, "denormals in f32".into()),
        (!device.exact_divide_sqrt, "exact divide and square root".into()),
        (
            own.block_threads < cuda.block_threads,
            format!("blocks of {} threads (it has {})", cuda.block_threads, own.block_threads),
        ),
        memory("shared", own.shared_bytes, cuda.shared_bytes),
        memory("constant", own.constant_bytes, cuda.constant_bytes),
    ];
    all.into_iter().filter_map(|(is_lacking, what)| is_lacking.then_some(what)).collect()
}
