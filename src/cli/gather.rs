//! What a report runs once its checks are done: explanations, mutants, timings and the migrator's assessment.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::base::error::ErrorKind;
use crate::base::verdict::Verdict;
use crate::case::Case;
use crate::device::backend::{Api, Device, Math};
use crate::job::Runner;
use crate::prove::check::CheckOptions;
use crate::prove::check::result::{CaseReport, Report};
use crate::prove::{explain, mutate};
use crate::report::migration::Migration;
use crate::report::run::{Machine, StoredRun, Unassessed};
use crate::speed;
use crate::speed::result::Benchmark;

pub(crate) struct Extras {
    pub explains: bool,
    /// For each port, if it is to be mutated.
    pub mutants: Option<NonZeroUsize>,
    pub benches: bool,
}

/// The files that a report of the case must not replace.
pub(crate) fn files_of(case: &Case) -> Vec<PathBuf> {
    let ports = case.ports.iter().filter_map(|port| Some(case.code(Some(&port.name)).ok()?.0));
    let sources = ports.chain([&case.reference]).flat_map(|code| code.sources.closure().unwrap_or_default());
    sources
        .map(|(path, _)| path)
        .chain(case.request.tuning.clone())
        .chain(case.golden.clone())
        .chain([case.request.path.clone()])
        .chain(case.workload.input_files())
        .collect()
}

/// `cases` has each case with its parameter sets, in the order in which `report` has checked them.
pub(crate) fn gather(
    report: Report,
    cases: &[Vec<Case>],
    options: &CheckOptions,
    extras: &Extras,
    runner: &Runner,
) -> StoredRun {
    let mut run = StoredRun {
        command: "report".into(),
        exit_code: report.status() as u8,
        machine: Some(Machine::this()),
        ..StoredRun::default()
    };
    let mut rest = &report.cases[..];
    let mut devices = Vec::new();
    for sets in cases {
        let checked = rest.split_off(..sets.len()).expect("each set has been checked");
        devices.push(checked[0].results.iter().find_map(|row| row.device.as_ref()));
        if extras.explains {
            explain_failures(&mut run, sets, checked, options, runner);
        }
        if extras.mutants.is_some() && sets[0].application.is_some() {
            run.problems.push(format!("{} could not be mutated: it is an application case", sets[0].name));
        } else if let Some(most_mutants) = extras.mutants {
            match mutate::mutate(sets, &mutation_options(&sets[0], options, most_mutants), runner) {
                Ok(mutations) => run.mutations.push(mutations),
                Err(error) => run.problems.push(format!("{} could not be mutated: {error}", sets[0].name)),
            }
        }
    }
    if extras.benches {
        let math = if options.modes.contains(&Math::Default) {
            Math::Default
        } else {
            options.modes.iter().copied().max().unwrap_or(Math::Default)
        };
        let (ports, on, reference) = (options.ports.clone(), options.on.clone(), options.reference);
        let (options, mut benchmark) = (
            speed::BenchOptions { ports, on, math, reference, ..speed::BenchOptions::default() },
            Benchmark::default(),
        );
        for case in cases.iter().map(|sets| &sets[0]) {
            if let Err(error) = speed::bench(case, &options, runner, &mut benchmark) {
                run.problems.push(format!("{} could not be timed: {error}", case.name));
            }
        }
        run.benchmarks.push(benchmark);
    }
    // Last, because libclang brings a C++ library with it that keeps some OpenCL runtimes from loading.
    for (sets, device) in cases.iter().zip(devices).filter(|(sets, _)| sets[0].application.is_none()) {
        assess(&mut run, &sets[0], device);
    }
    StoredRun { cases: report.cases, ..run }
}

/// Each port is explained once on each device, where it first fails. One that hangs or does not build has its reason.
fn explain_failures(
    run: &mut StoredRun,
    sets: &[Case],
    checked: &[CaseReport],
    options: &CheckOptions,
    runner: &Runner,
) {
    let mut done = Vec::new();
    for (case, row) in sets
        .iter()
        .zip(checked)
        .flat_map(|(case, checked)| checked.results.iter().map(move |row| (case, row)))
    {
        let (Ok(port), Some(device)) = (case.port(&row.port), &row.device) else { continue };
        let has_a_place = row.judgement.verdict == Verdict::Diverged || row.failure == Some(ErrorKind::Fault);
        if !has_a_place || device.api != Api::Opencl || done.contains(&(&row.port, device)) {
            continue;
        }
        done.push((&row.port, device));
        let options =
            explain::ExplainOptions { math: Some(row.math), reference: options.reference, save: None };
        let mut tell = |why: String| {
            run.notes.push(format!("{}: `{}` on {device} is not explained: {why}", case.title(), row.port))
        };
        match explain::explain(case, port, device, &options, runner) {
            Ok(again) if again.result.judgement.verdict.passes() => {
                tell("it passed when it ran again, so it may have a race".into())
            }
            Ok(explanation) => run.explanations.push(explanation),
            Err(error) => tell(error.message),
        }
    }
}

fn mutation_options(
    case: &Case,
    options: &CheckOptions,
    most_mutants: NonZeroUsize,
) -> mutate::MutateOptions {
    let is_opencl = |name: &&String| case.port(name).is_ok_and(|port| port.runs_on_opencl());
    let has_opencl = options.ports.iter().any(|name| is_opencl(&name));
    mutate::MutateOptions {
        ports: options.ports.iter().filter(|name| is_opencl(name) || !has_opencl).cloned().collect(),
        on: options.on.iter().filter(|selector| selector.api == Api::Opencl).cloned().collect(),
        modes: options.modes.clone(),
        reference: options.reference,
        faults: Vec::new(),
        lines: Vec::new(),
        most_mutants,
        seed: 0,
        jobs: None,
        least_score: None,
    }
}

/// The assessment judges no port, so a report does without it where it cannot be made.
fn assess(run: &mut StoredRun, case: &Case, device: Option<&Device>) {
    let kernels = device.map(|device| case.workload.needs(None, device).kernels).unwrap_or_default();
    match Migration::of_case(case, &kernels) {
        Ok(migration) => run.migrations.push(migration),
        Err(error) => run.unassessed.push(Unassessed { case: case.name.clone(), why: error.message }),
    }
}
