//! Where, when and from what the results were made.

use super::block::{Cell, Group, HtmlTable};
use super::devices::{device_cell, device_names};
use crate::base::text::words::{counted, distinct, grouped, listed};
use crate::device::backend::Compiler;
use crate::report::coherence::versions;
use crate::report::document::{Document, PlacedRow};

/// The cases, the machines and the days.
pub(super) fn scope(document: &Document) -> String {
    let machines = || document.runs.iter().filter_map(|run| run.machine.as_ref());
    let days = || machines().filter_map(|machine| machine.time.split('T').next());
    let days = days().min().zip(days().max()).map(|(first, last)| distinct([first, last]).join(" to "));
    let hosts = distinct(machines().map(|machine| &machine.host)).len();
    let cases =
        document.cases().map(|(_, case)| &case.name).chain(document.benched_cases().map(|case| &case.name));
    let parts = [
        listed(cases),
        if hosts > 1 { counted(hosts, "machine") } else { String::new() },
        days.unwrap_or_default(),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

pub(super) fn groups(document: &Document) -> Vec<Group> {
    let runs = document.runs.iter().map(|run| {
        let [host, time, version] = match &run.machine {
            Some(machine) => [&*machine.host, &machine.time, &machine.portproof],
            None => ["not recorded", "", ""],
        };
        let part = run.part.as_ref().map(|part| format!("{} of {}", part.index, part.count));
        let cells = [
            &run.command,
            run.file.as_deref().unwrap_or_default(),
            &part.unwrap_or_default(),
            host,
            time,
            version,
        ];
        cells.into_iter().map(Cell::text).chain([Cell::number(Some(run.exit_code))]).collect()
    });
    let runs =
        HtmlTable::of(&["Command", "File", "Part", "Machine", "Time (UTC)", "portproof", "Exit code"], runs);

    let built = |mode, compiler: &Compiler| {
        format!("{mode}: {} {}", compiler.name, compiler.flags.join(" ")).trim_end().to_owned()
    };
    let checked =
        document.rows().map(|PlacedRow { run, row, .. }| (run, &row.device, row.math, row.compiler.as_ref()));
    let timed = document.runs.iter().flat_map(|run| {
        let cases = run.benchmarks.iter().flat_map(|benchmark| &benchmark.cases);
        cases.flat_map(move |case| {
            let entries = case.sizes.iter().flat_map(|size| &size.entries);
            entries.filter_map(move |entry| {
                Some((run, &entry.device, case.math, entry.timed.as_ref()?.compiler.as_ref()))
            })
        })
    });
    let on_devices = checked.chain(timed).filter(|(_, device, ..)| device.is_some());
    let devices =
        grouped(on_devices, |(_, device, ..)| device_names(device.as_ref())).into_iter().map(|(_, uses)| {
            let hosts = listed(uses.iter().filter_map(|(run, ..)| Some(&run.machine.as_ref()?.host)));
            let builds =
                distinct(uses.iter().filter_map(|&(.., mode, compiler)| Some(built(mode, compiler?))));
            vec![device_cell(uses[0].1.as_ref()), Cell::text(hosts), Cell::code(builds.join("\n"))]
        });
    let references = grouped(document.cases().filter_map(|(_, case)| case.reference.as_ref()), |r| {
        (&r.origin.device, &r.origin.driver)
    });
    let references = references.into_iter().map(|((device, driver), all)| {
        let builds = distinct(
            all.iter().flat_map(|reference| &reference.runs).map(|(mode, run)| built(*mode, &run.compiler)),
        );
        let role = if all[0].origin.emulated { "emulated reference" } else { "reference" };
        vec![
            Cell::text(device).noted(format!("{role} {driver}").trim_end()),
            Cell::default(),
            Cell::code(builds.join("\n")),
        ]
    });
    let programs = document.rows().filter(|placed| placed.row.ran_on.is_some());
    let programs = grouped(programs, |placed| (&placed.row.port, &placed.row.ran_on)).into_iter().map(
        |((port, place), uses)| {
            let hosts = listed(uses.iter().filter_map(|placed| Some(&placed.run.machine.as_ref()?.host)));
            let builds = distinct(
                uses.iter().filter_map(|placed| Some(built(placed.row.math, placed.row.compiler.as_ref()?))),
            );
            vec![
                Cell::text(place.as_deref().unwrap_or_default()).noted(port),
                Cell::text(hosts),
                Cell::code(builds.join("\n")),
            ]
        },
    );
    let devices = HtmlTable::of(
        &["Device", "Machines", "Compiler and flags"],
        references.chain(devices).chain(programs),
    );

    let versions = versions(document);
    let sources = versions.iter().flat_map(|((case, port), versions)| {
        let sources = versions
            .iter()
            .filter_map(|(version, _)| version.made_from)
            .flat_map(|made_from| made_from.sources());
        distinct(sources).into_iter().map(move |(file, hash)| {
            vec![
                Cell::text(case),
                Cell::text(port.unwrap_or("reference")),
                Cell::text(file),
                Cell::code(hash),
            ]
        })
    });
    let sources = HtmlTable::of(&["Case", "Port", "Source", "SHA-256"], sources);
    let tables = [("Runs", runs), ("Devices", devices), ("Sources", sources)];
    tables.into_iter().filter_map(|(title, table)| Some(Group::new(title, vec![table?]))).collect()
}
