//! Times, energy and performance portability, as `bench` measured them on every machine.

use super::block::{Badge, Block, Cell, Group, Table};
use super::chart::brief;
use super::matrix::device_cell;
use super::roofline;
use crate::case::title;
use crate::report::document::Document;
use crate::report::text::seconds;
use crate::report::words::{distinct, grouped};
use crate::speed::portability;
use crate::speed::result::{BenchedCase, Ceilings, Entry, Roof, Size};

pub(super) fn groups(document: &Document) -> Vec<Group> {
    let benchmarks = document.runs.iter().flat_map(|run| &run.benchmarks);
    let ceilings: Vec<&Ceilings> = benchmarks.flat_map(|benchmark| &benchmark.ceilings).collect();
    let mut groups = Vec::new();
    for ((name, set, mode), cases) in
        grouped(document.benched_cases(), |case| (&case.name, &case.set, case.math.to_string()))
    {
        let sizes: Vec<&Size> = cases.iter().flat_map(|case| &case.sizes).collect();
        let mut blocks = Vec::new();
        let mut kernels = Vec::new();
        for (parameters, alike) in grouped(&sizes, |size| {
            Vec::from_iter(size.parameters.iter().map(|(name, value)| format!("{name} = {value}")))
        }) {
            let entries: Vec<&Entry> = alike.iter().flat_map(|size| &size.entries).collect();
            let shown = alike[0]
                .variant
                .split_once('+')
                .map(|(_, changed)| changed.replace('+', ", "))
                .unwrap_or_default();
            let size = if shown.is_empty() { parameters.join(", ") } else { shown };
            blocks.extend((!size.is_empty()).then(|| Block::Facts(vec![("Size", size)])));
            blocks.extend(times(&entries));
            kernels.extend(entries);
        }
        blocks.push(Block::Note(
            "Only what passes its checks is timed; the verdict on that is strict mode's. \
             Times are medians by the host's clock, and only times at one size can be compared. Speed-up is over the CUDA reference on the \
             same machine. Energy is the whole card's for one run, where it has a meter."
                .into(),
        ));
        blocks.push(Block::List(notes(&cases, &kernels)));
        blocks.extend(roofline::block(&kernels, &ceilings));
        blocks.extend(portable(&sizes));
        let title = format!("{}, {mode} mode", title(name, set));
        let by_kernel = by_kernel(&kernels)
            .map(|table| Group::new(format!("{title}: each kernel"), vec![table]).folded(false));
        groups.push(Group::new(title, blocks));
        groups.extend(by_kernel);
    }
    groups
}

fn per_cent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn times(entries: &[&Entry]) -> Option<Block> {
    let longest = entries.iter().filter_map(|entry| entry.wall_seconds()).fold(0.0, f64::max);
    let rows = entries.iter().map(|entry| {
        let timed = entry.timed.as_ref();
        let spread = timed
            .map(|timed| format!("±{:.1}%, {} runs", 100.0 * timed.wall.spread, timed.wall.seconds.len()));
        let per_point = timed
            .and_then(|timed| timed.nanojoules_per_point())
            .map(|energy| format!("{} nJ a point", brief(energy)));
        let confirmed = if timed.is_some() && entry.verdict.is_some() && entry.confirmed.is_none() {
            "not at this size"
        } else {
            ""
        };
        vec![
            Cell::text(&entry.port).noted(entry.tuned.as_deref().unwrap_or_default()),
            device_cell(entry.device.as_ref()),
            entry
                .verdict
                .map(|verdict| Cell::from(Badge::from(verdict)))
                .unwrap_or_default()
                .noted(confirmed),
            Cell::number(entry.wall_seconds().map(seconds))
                .with_bar(entry.wall_seconds().map(|time| time / longest))
                .noted(spread.unwrap_or_default()),
            Cell::number(timed.and_then(|timed| timed.device_seconds).map(seconds)),
            Cell::number(timed.and_then(|timed| timed.gpoints_per_second()).map(brief)),
            Cell::number(entry.speedup.map(|factor| format!("{factor:.2}x"))),
            Cell::number(entry.api_cost.map(|factor| format!("{factor:.2}x"))),
            Cell::number(
                timed.and_then(|timed| timed.energy_joules).map(|joules| format!("{} J", brief(joules))),
            )
            .noted(per_point.unwrap_or_default()),
        ]
    });
    Table::of(
        &[
            "Port",
            "Device",
            "Checked",
            "Time",
            "In kernels",
            "Gpoints/s",
            "Speed-up",
            "OpenCL / CUDA",
            "Energy",
        ],
        rows,
    )
}

fn notes(cases: &[&BenchedCase], entries: &[&Entry]) -> Vec<String> {
    let of_entries = entries.iter().flat_map(|entry| {
        let on = entry.device.as_ref().map(|device| format!(" on {}", device.name)).unwrap_or_default();
        entry.reason.iter().chain(&entry.advice).map(move |line| format!("`{}`{on}: {line}", entry.port))
    });
    distinct(cases.iter().flat_map(|case| case.problem.iter().chain(&case.notes).cloned()).chain(of_entries))
}

fn by_kernel(entries: &[&Entry]) -> Option<Block> {
    let kernels = entries.iter().flat_map(|entry| {
        entry.timed.iter().flat_map(|timed| &timed.kernels).map(move |kernel| (entry, kernel))
    });
    let rows = kernels.map(|(entry, kernel)| {
        let place = kernel.roofline;
        let roof = place.map(|place| if place.roof == Roof::Memory { "memory" } else { "arithmetic" });
        vec![
            Cell::code(&kernel.name).noted(&entry.port),
            device_cell(entry.device.as_ref()),
            Cell::number(Some(kernel.launches)),
            Cell::number(Some(seconds(kernel.seconds))),
            Cell::number(kernel.resources.registers),
            Cell::number(place.map(|place| brief(place.gb_per_second))),
            Cell::number(place.and_then(|place| place.gflops).map(brief)),
            Cell::number(place.map(|place| per_cent(place.fraction)))
                .with_bar(place.map(|place| place.fraction))
                .noted(roof.unwrap_or_default()),
        ]
    });
    Table::of(&["Kernel", "Device", "Launches", "Time", "Registers", "GB/s", "GFLOP/s", "Of its roof"], rows)
}

fn portable(sizes: &[&Size]) -> Vec<Block> {
    let rows = portability(sizes).into_iter().map(|port| {
        let devices = port.devices.iter().map(|on| match on.application > 0.0 {
            true => format!("{} on {}", per_cent(on.application), on.device),
            false => format!("not timed on {}", on.device),
        });
        let share = |share: Option<f64>| Cell::number(share.map(per_cent)).with_bar(share);
        vec![
            Cell::text(&port.port),
            share(Some(port.application)),
            share(port.architectural),
            Cell::text(devices.collect::<Vec<_>>().join("\n")),
        ]
    });
    let meaning = "Performance portability is Pennycook's: the harmonic mean over all OpenCL devices in this report, and 0 if a port was not timed on one. \
                   Application efficiency is against the best time of any code on that hardware, and architectural efficiency against its roofline.";
    let table = Table::of(
        &["Port", "Portability, application", "Portability, architectural", "Application efficiency"],
        rows,
    );
    table.map_or(
        vec![Block::Note("Performance portability needs times from two or more OpenCL devices.".into())],
        |table| vec![table, Block::Note(meaning.into())],
    )
}
