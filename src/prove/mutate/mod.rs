//! Plants porting faults in a port, one at a time, to see which of them its case catches.
//!
//! A mutant is judged by the code that `check` uses, and is a copy: the user's files are only read.

mod diagnosis;
mod faults;
mod names;
mod plan;
mod report;
mod stage;
#[cfg(test)]
mod tests;
mod text;
mod trial;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

pub(crate) use names::FaultKind;
pub(crate) use report::{MutantOutcome, Mutations};
pub(crate) use text::per_cent;

use self::report::{Mutant, PortMutations};
pub(crate) use self::stage::PortBuild;
use self::stage::{Stage, Unfit};
use self::trial::{MutantCandidate, MutantRunner};
use crate::base::error::{Error, ErrorKind};
use crate::case::golden::Reference;
use crate::case::{Case, Port};
use crate::device::backend::{Api, Device, DeviceKind, Math, Selector};
use crate::device::run::Progress;
use crate::job::Runner;
use crate::prove::check::result::ReferenceReport;
use crate::prove::check::{self, ReferenceKind};
use crate::prove::sanitize::shown_path;

pub(crate) struct MutateOptions {
    /// Every OpenCL port if empty.
    pub ports: Vec<String>,
    /// The first OpenCL device if empty.
    pub on: Vec<Selector>,
    /// Strict and default if empty.
    pub modes: Vec<Math>,
    pub reference: Option<ReferenceKind>,
    /// Every kind if empty.
    pub faults: Vec<FaultKind>,
    /// Every line if empty.
    pub lines: Vec<usize>,
    /// For each port.
    pub most_mutants: NonZeroUsize,
    pub seed: u64,
    pub jobs: Option<NonZeroUsize>,
    /// In per cent.
    pub least_score: Option<f64>,
}

/// `sets` is one case with each of its parameter sets.
pub(crate) fn mutate(sets: &[Case], options: &MutateOptions, runner: &Runner) -> Result<Mutations, Error> {
    let mut ports = ports(&sets[0], options)?;
    let devices = devices(&options.on)?;
    sets[0].require_proven()?;
    let is_meant = |port: &&Port| devices.iter().all(|device| port.is_meant_for(device));
    if options.ports.is_empty() && ports.iter().any(is_meant) {
        ports.retain(is_meant);
    }
    let mut modes =
        if options.modes.is_empty() { vec![Math::Strict, Math::Default] } else { options.modes.clone() };
    modes.sort();
    modes.dedup();
    let mut report = Mutations {
        case: sets[0].name.clone(),
        references: BTreeMap::new(),
        devices,
        modes,
        seed: options.seed,
        least_score: options.least_score,
        ports: Vec::new(),
    };
    let mut references = Vec::new();
    for case in sets {
        let (kind, reference) = check::reference(case, options.reference, &report.modes, runner)?;
        if let Some(math) = report.modes.iter().find(|math| !reference.record.runs.contains_key(math)) {
            let message =
                format!("the golden has no {math} mode; record it again with `record --force --math {math}`");
            return Err(Error::new(ErrorKind::NoVerdict, message));
        }
        // Most mutants would ask for them, and several at once.
        check::probes(case, &reference, runner)?;
        let mut shown = ReferenceReport::new(kind, case, &reference.record);
        shown.file = shown.file.as_deref().map(shown_path);
        report.references.insert(case.variant.clone(), shown);
        references.push(Arc::new(reference));
    }
    for port in ports {
        let mut result = PortMutations::new(port);
        match stages(sets, &references, &port.name, &report, runner)? {
            Ok(stages) => run_mutants(&mut result, &sets[0], &stages, options, runner)?,
            Err(unfit) => result.unmutated = Some(unfit),
        }
        report.ports.push(result);
    }
    Ok(report)
}

fn ports<'a>(case: &'a Case, options: &MutateOptions) -> Result<Vec<&'a Port>, Error> {
    for name in &options.ports {
        if !case.port(name)?.runs_on_opencl() {
            return Err(Error::bad_input(format!(
                "the port `{name}` is a program; only OpenCL source is mutated"
            )));
        }
    }
    let is_wanted = |port: &&Port| options.ports.is_empty() || options.ports.contains(&port.name);
    let ports: Vec<&Port> =
        case.ports.iter().filter(is_wanted).filter(|port| port.runs_on_opencl()).collect();
    if ports.is_empty() {
        return Err(Error::bad_input(format!("`{}` has no OpenCL port to mutate", case.name)));
    }
    Ok(ports)
}

fn devices(selectors: &[Selector]) -> Result<Vec<Device>, Error> {
    let mut devices = Vec::new();
    for selector in selectors {
        if selector.api != Api::Opencl {
            return Err(Error::bad_input(format!("mutants run on OpenCL, not on `{selector}`")));
        }
        for device in selector.devices()? {
            if !devices.contains(&device) {
                devices.push(device);
            }
        }
    }
    if devices.is_empty() {
        devices.push(Selector::any(Api::Opencl).first()?);
    }
    Ok(devices)
}

/// The port with each parameter set on each device, the quickest first, if it passes on all.
fn stages(
    sets: &[Case],
    references: &[Arc<Reference>],
    port: &str,
    report: &Mutations,
    runner: &Runner,
) -> Result<Result<Vec<Stage>, Unfit>, Error> {
    let mut stages = Vec::new();
    for (case, reference) in sets.iter().zip(references) {
        for device in &report.devices {
            match Stage::set_up(case, case.port(port)?, device, &report.modes, reference, runner)? {
                Ok(stage) => stages.push(stage),
                Err(unfit) => return Ok(Err(unfit)),
            }
        }
    }
    stages.sort_by_key(|stage| stage.work);
    Ok(Ok(stages))
}

/// The same change at the same place is one mutant, though each stage has a text of its own.
fn candidates<'a>(stages: &'a [Stage], options: &MutateOptions) -> Vec<MutantCandidate<'a>> {
    let mut by_change: BTreeMap<_, MutantCandidate<'_>> = BTreeMap::new();
    for (number, stage) in stages.iter().enumerate() {
        for planned in &stage.planned {
            let mutation = &planned.mutation;
            let place = stage.place(mutation);
            let is_wanted = (options.faults.is_empty() || options.faults.contains(&mutation.fault))
                && (options.lines.is_empty() || options.lines.contains(&place.line));
            if !is_wanted {
                continue;
            }
            let key = (place, mutation.bytes.len(), &mutation.replacement);
            let sites = &mut by_change.entry(key).or_default().sites;
            // A header with no guard may be in the text twice.
            if sites.last().is_none_or(|last| last.0 != number) {
                sites.push((number, planned));
            }
        }
    }
    by_change.into_values().collect()
}

fn run_mutants(
    result: &mut PortMutations,
    case: &Case,
    stages: &[Stage],
    options: &MutateOptions,
    runner: &Runner,
) -> Result<(), Error> {
    let (unlaunched, launched): (Vec<_>, Vec<_>) =
        candidates(stages, options).into_iter().partition(MutantCandidate::is_unlaunched);
    let faults: Vec<_> = launched.iter().map(|candidate| candidate.first().mutation.fault).collect();
    let sample = plan::sample(&faults, options.most_mutants.get(), options.seed);
    let chosen: Vec<&MutantCandidate<'_>> =
        sample.into_iter().map(|at| &launched[at]).chain(&unlaunched).collect();
    result.possible = launched.len() + unlaunched.len();

    // Compiling takes most of the time, on one core. A hang on a GPU would hold up the mutants beside it.
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let on_cpu = stages.iter().all(|stage| stage.device.kind == DeviceKind::Cpu);
    let jobs =
        options.jobs.map_or(if on_cpu { cores.min(8) } else { 1 }, NonZeroUsize::get).min(chosen.len());
    let (worker, timeout, port) = (&runner.worker, runner.timeout, &result.port);
    let bench = || {
        let runner = Runner { worker: worker.clone(), timeout, ..Runner::in_process() };
        let cases = stages.iter().map(|stage| Case::load(stage.request.clone()).map(Rc::new));
        Ok(MutantRunner { stages, cases: cases.collect::<Result<_, Error>>()?, port, runner, jobs })
    };
    let progress = |doing: &'static str, count: usize| {
        let title = format!("{} {port}", case.name);
        move |done: usize| {
            let (doing, fraction) = (format!("{doing}: {done} of {count}"), Some(done as f64 / count as f64));
            (runner.watcher)(&title, Progress { doing, fraction });
        }
    };

    let outcomes =
        in_parallel(&chosen, jobs, &bench, progress("mutants", chosen.len()), |bench, candidate| {
            bench.outcome(candidate)
        })?;
    let mut mutants: Vec<Mutant> =
        chosen.iter().zip(outcomes).map(|(candidate, outcome)| candidate.describe(stages, outcome)).collect();
    let evidence = diagnosis::SurvivorEvidence::new(&chosen, &mutants);
    let passed: Vec<usize> = (0..mutants.len()).filter(|&at| mutants[at].outcome.is_unexplained()).collect();
    let causes = in_parallel(&passed, jobs, &bench, progress("survivors", passed.len()), |bench, &at| {
        evidence.cause(bench, chosen[at])
    })?;
    passed.iter().zip(causes).for_each(|(&at, cause)| mutants[at].outcome.explain(cause));
    mutants.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    result.notes.extend(evidence.notes());
    result.set_mutants(mutants);
    Ok(())
}

/// `work` for each item, in order. A case cannot be shared, so each thread has a bench of its own.
fn in_parallel<'a, I: Sync, T: Send>(
    items: &[I],
    jobs: usize,
    bench: &(impl Fn() -> Result<MutantRunner<'a>, Error> + Sync),
    progress: impl Fn(usize),
    work: impl Fn(&MutantRunner<'a>, &I) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let (next, work) = (&AtomicUsize::new(0), &work);
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, jobs.min(items.len())) {
            scope.spawn(move || {
                let bench = bench();
                loop {
                    let at = next.fetch_add(1, Ordering::Relaxed);
                    let Some(item) = items.get(at) else { break };
                    let result = bench.as_ref().map_err(Error::clone).and_then(|bench| work(bench, item));
                    if sender.send((at, result)).is_err() {
                        break;
                    }
                }
            });
        }
        let mut results = BTreeMap::new();
        for (at, result) in receiver {
            results.insert(at, result?);
            progress(results.len());
        }
        Ok(results.into_values().collect())
    })
}
