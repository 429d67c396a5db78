//! Times, energy and performance portability, as `bench` measured them on every machine.

use super::block::{Badge, Block, Cell, Group, HtmlTable};
use super::chart::brief;
use super::devices::{device_cell, place_cell};
use super::matrix::said_once;
use super::roofline;
use crate::base::text::seconds;
use crate::base::text::words::{counted, distinct, grouped, listed};
use crate::case::title;
use crate::report::document::Document;
use crate::speed::portability;
use crate::speed::result::{BenchedCase, Ceilings, Entry, Roof, Size, Timed};

const KEY: &str = "Only what passes its checks is timed; the verdict on that is strict mode's. \
    Times are medians of the launches by the host's clock, and only times at one size can be compared. \
    Time in kernels is by the device's clock. Compile, transfer and host time are the first run's, and are not part of the time. \
    Speed-up is over the CUDA reference that was timed with it. Energy is the whole card's for one run, where it has a meter. \
    Performance portability needs times from two or more OpenCL devices.";

/// Architectural efficiency is not shown if kernels with no place on the roofline take more of a port's time.
const MOST_UNPLACED: f64 = 0.05;

pub(super) fn groups(document: &Document) -> Vec<Group> {
    let benchmarks = document.runs.iter().flat_map(|run| &run.benchmarks);
    let ceilings: Vec<&Ceilings> = benchmarks.flat_map(|benchmark| &benchmark.ceilings).collect();
    let shared = shared_notes(document);
    let mut groups = Vec::new();
    if document.benched_cases().next().is_some() {
        let notes = (!shared.is_empty()).then(|| Block::List(said_once(shared.clone())));
        groups.push(Group::untitled([Block::Note(KEY.into())].into_iter().chain(notes).collect()));
    }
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
        let notes = notes(&cases, &shared);
        blocks.extend((!notes.is_empty()).then_some(Block::List(notes)));
        blocks.extend(roofline::block(&kernels, &ceilings));
        blocks.extend(portable(&sizes));
        let title = format!("{}, {mode} mode", title(name, set));
        let by_kernel = by_kernel(&kernels)
            .map(|table| Group::new(format!("{title}: each kernel"), vec![table]).folded());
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
        let spread = timed.map(|timed| {
            format!("±{:.1}%, {}", 100.0 * timed.wall.spread, counted(timed.wall.seconds.len(), "run"))
        });
        let apart = timed.and_then(|timed| timed.apart);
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
            place_cell(entry.device.as_ref(), entry.ran_on.as_ref()),
            entry
                .verdict_at_size()
                .map(|verdict| Cell::from(Badge::from(verdict)))
                .unwrap_or_default()
                .noted(confirmed),
            Cell::number(entry.wall_seconds().map(seconds))
                .with_bar(entry.wall_seconds().map(|time| time / longest))
                .noted(spread.unwrap_or_default()),
            Cell::number(timed.and_then(|timed| timed.device_seconds).map(seconds)),
            Cell::number(apart.map(|apart| seconds(apart.compile_seconds))),
            Cell::number(apart.map(|apart| seconds(apart.transfer_seconds))),
            Cell::number(apart.map(|apart| seconds(apart.host_seconds))),
            Cell::number(timed.and_then(|timed| timed.gpoints_per_second()).map(brief)),
            Cell::number(entry.speedup.map(|factor| format!("{factor:.2}x"))),
            Cell::number(entry.api_cost.map(|factor| format!("{factor:.2}x"))),
            Cell::number(
                timed.and_then(|timed| timed.energy_joules).map(|joules| format!("{} J", brief(joules))),
            )
            .noted(per_point.unwrap_or_default()),
        ]
    });
    HtmlTable::of(
        &[
            "Port",
            "Device",
            "Checked",
            "Time",
            "In kernels",
            "Compile",
            "Transfer",
            "Host",
            "Gpoints/s",
            "Speed-up",
            "OpenCL / CUDA",
            "Energy",
        ],
        rows,
    )
}

/// The notes that several cases have, each with a case's name. They are said once, above all cases.
fn shared_notes(document: &Document) -> Vec<(&str, String)> {
    let notes = document
        .benched_cases()
        .flat_map(|case| case.notes.iter().map(|note| (case.name.as_str(), note.clone())));
    let alike = grouped(distinct(notes), |(_, note)| note.clone()).into_iter();
    alike.filter(|(_, cases)| cases.len() > 1).flat_map(|(_, cases)| cases).collect()
}

fn notes(cases: &[&BenchedCase], shared: &[(&str, String)]) -> Vec<String> {
    let mut notes = Vec::new();
    for case in cases {
        let entries = || case.sizes.iter().flat_map(|size| &size.entries);
        // What one machine lacked, another may have had.
        let devices = listed(entries().filter_map(|entry| Some(&entry.device.as_ref()?.name)));
        let on =
            if cases.len() > 1 && !devices.is_empty() { format!("On {devices}: ") } else { String::new() };
        let own = case.notes.iter().filter(|note| shared.iter().all(|(_, other)| other != *note));
        // The lines after the first quote the script.
        let own = own.filter_map(|note| note.lines().next()).chain(case.problem.as_deref());
        notes.extend(own.map(|note| format!("{on}{note}")));
        for entry in entries() {
            let on =
                entry.device.as_ref().map(|device| format!(" on {} ({})", device.name, device.api.name()));
            let lines = entry.reason.iter().chain(&entry.advice);
            notes.extend(
                lines.map(|line| format!("`{}`{}: {line}", entry.port, on.as_deref().unwrap_or_default())),
            );
        }
    }
    distinct(notes)
}

fn by_kernel(entries: &[&Entry]) -> Option<Block> {
    let kernels = entries.iter().flat_map(|entry| {
        entry.timed.iter().flat_map(|timed| &timed.kernels).map(move |kernel| (entry, kernel))
    });
    let rows = kernels.map(|(entry, kernel)| {
        let is_guess = roofline::has_guessed_bytes(kernel);
        let of_roof = match roofline::placed(kernel) {
            Ok(place) => Cell::number(Some(per_cent(place.fraction)))
                .with_bar(Some(place.fraction))
                .noted(if place.roof == Roof::Memory { "memory" } else { "arithmetic" }),
            Err(why) => Cell::number(Some("not placed")).noted(why),
        };
        let traffic = kernel.roofline.filter(|place| !is_guess || place.fraction <= 1.0);
        vec![
            Cell::code(&kernel.name).noted(&entry.port),
            device_cell(entry.device.as_ref()),
            Cell::number(Some(kernel.launches)),
            Cell::number(Some(seconds(kernel.seconds))),
            Cell::number(kernel.resources.registers),
            Cell::number(traffic.map(|place| brief(place.gb_per_second)))
                .noted(if is_guess && traffic.is_some() { "from buffer sizes" } else { "" }),
            Cell::number(kernel.roofline.and_then(|place| place.gflops).map(brief)),
            of_roof,
        ]
    });
    HtmlTable::of(
        &["Kernel", "Device", "Launches", "Time", "Registers", "GB/s", "GFLOP/s", "Of its roof"],
        rows,
    )
}

fn is_placed(timed: &Timed) -> bool {
    let unplaced = timed.kernels.iter().filter(|kernel| roofline::placed(kernel).is_err());
    let all: f64 = timed.kernels.iter().map(|kernel| kernel.seconds).sum();
    unplaced.map(|kernel| kernel.seconds).sum::<f64>() <= MOST_UNPLACED * all
}

fn portable(sizes: &[&Size]) -> Vec<Block> {
    let rows = portability(sizes).into_iter().map(|port| {
        let devices = port.devices.iter().map(|on| match on.application > 0.0 {
            true => format!("{} on {}", per_cent(on.application), on.device),
            false => format!("not timed on {}", on.device),
        });
        let entries = sizes.iter().flat_map(|size| &size.entries).filter(|entry| entry.port == port.port);
        let has_places = entries.filter_map(|entry| entry.timed.as_ref()).all(is_placed);
        let share = |share: Option<f64>| Cell::number(share.map(per_cent)).with_bar(share);
        vec![
            Cell::text(&port.port),
            share(Some(port.application)),
            share(if has_places { port.architectural } else { None }),
            Cell::text(devices.collect::<Vec<_>>().join("\n")),
        ]
    });
    let meaning = "Performance portability is Pennycook's: the harmonic mean over all OpenCL devices in this report, and 0 if a port was not timed on one. \
                   Application efficiency is against the best time of any code on that hardware, and architectural efficiency against its roofline, where its kernels have a place on one.";
    let table = HtmlTable::of(
        &["Port", "Portability, application", "Portability, architectural", "Application efficiency"],
        rows,
    );
    table.map(|table| vec![table, Block::Note(meaning.into())]).unwrap_or_default()
}
