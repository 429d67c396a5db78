//! Checks the ports of a case, and times those that pass beside the reference.

mod application;
mod timing;

use std::time::Duration;

use super::result::{BenchedCase, Benchmark, Entry, REFERENCE, Size};
use super::timer::{Ruling, Timer};
use super::{Baseline, TO_CHECK_THE_SIZE, advice, portability};
use crate::base::error::{Error, ErrorKind};
use crate::base::verdict::Verdict;
use crate::case::golden::MadeFrom;
use crate::case::{Case, DEFAULT_SET, Params, Port};
use crate::device::backend::{Api, Device, DeviceKind, Math, Selector};
use crate::job::Runner;
use crate::prove::check::ReferenceKind;
use crate::prove::check::result::Status;

/// Which values the parameters take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum SizeChoice {
    /// Those that `check` uses
    Case,
    /// Those under [bench.gpu]
    Gpu,
    /// Those under [bench.cpu]
    Cpu,
}

impl SizeChoice {
    fn values(self, case: &Case) -> Params {
        match self {
            Self::Case => Params::new(),
            Self::Gpu => case.bench.gpu.clone(),
            Self::Cpu => case.bench.cpu.clone(),
        }
    }
}

pub(crate) struct BenchOptions {
    /// Every port that is meant for a device if empty.
    pub ports: Vec<String>,
    /// Every OpenCL device if empty. The reference is timed whenever there is an NVIDIA GPU.
    pub on: Vec<Selector>,
    pub math: Math,
    /// The one that suits each device if `None`.
    pub size: Option<SizeChoice>,
    /// At least five, and more for a short run, if `None`.
    pub repeats: Option<usize>,
    pub reference: Option<ReferenceKind>,
    pub baseline: Option<Baseline>,
    /// How long the emulated reference may run at the timed size. The case says, if `None`.
    pub emulation: Option<Duration>,
    /// Whether a port passes that could be checked only at the case's own size.
    pub accepts_unchecked_size: bool,
}

impl Default for BenchOptions {
    fn default() -> Self {
        Self {
            ports: Vec::new(),
            on: Vec::new(),
            math: Math::Default,
            size: Default::default(),
            repeats: None,
            reference: None,
            baseline: None,
            emulation: Default::default(),
            accepts_unchecked_size: false,
        }
    }
}

impl BenchOptions {
    pub(super) fn size_on(&self, case: &Case, device: &Device) -> Params {
        self.size.map_or_else(|| case.bench.size_for(device.kind).clone(), |size| size.values(case))
    }

    pub(super) fn devices(&self) -> Result<Vec<Device>, Error> {
        let any = [Selector::any(Api::Opencl)];
        let mut devices: Vec<Device> = Vec::new();
        for selector in if self.on.is_empty() { &any } else { &self.on[..] } {
            let found = selector.devices()?;
            devices.extend(found.into_iter().filter(|device| !devices.contains(device)).collect::<Vec<_>>());
        }
        Ok(devices)
    }

    pub(super) fn ports<'a>(&self, case: &'a Case) -> Result<Vec<&'a Port>, Error> {
        match self.ports.is_empty() {
            true => Ok(case.ports.iter().collect()),
            false => self.ports.iter().map(|name| case.port(name)).collect(),
        }
    }
}

/// The reference or a port, on a device.
struct Contestant<'a> {
    port: Option<&'a Port>,
    device: Option<Device>,
}

impl Contestant<'_> {
    fn entry(&self, ruling: Option<Ruling>) -> Entry {
        let (verdict, reason) = ruling.map_or((None, None), |ruling| (Some(ruling.verdict), ruling.reason));
        let port = self.port.map_or(REFERENCE.into(), |port| port.name.clone());
        Entry { port, device: self.device.clone(), verdict, reason, ..Entry::default() }
    }
}

/// Adds the case to `result`. An error is bad input; whatever else prevents a timing is in the result.
pub(crate) fn bench(
    case: &Case,
    options: &BenchOptions,
    runner: &Runner,
    result: &mut Benchmark,
) -> Result<(), Error> {
    let mut benched = BenchedCase {
        name: case.name.clone(),
        set: case.request.set.clone().unwrap_or(DEFAULT_SET.into()),
        math: options.math,
        made_from: case
            .ports
            .iter()
            .filter_map(|port| Some((port.name.clone(), MadeFrom::of_port(port)?)))
            .collect(),
        emulated: false,
        accepts_unchecked_size: options.accepts_unchecked_size,
        sizes: Vec::new(),
        portability: Vec::new(),
        problem: None,
        notes: Vec::new(),
    };
    let filled = match case.application {
        Some(_) => application::fill(&mut benched, case, options, runner),
        None => fill(&mut benched, case, options, runner, result),
    };
    match filled.and_then(|()| find_what_lacks(&mut benched, options)) {
        Err(error) if error.is_the_users() => return Err(error),
        Err(error) => benched.problem = Some(error.message),
        Ok(()) => {}
    }
    if benched.entries().any(Entry::is_unchecked)
        && !options.accepts_unchecked_size
        && case.application.is_none()
    {
        benched.notes.push(format!("a timed size is unchecked; {TO_CHECK_THE_SIZE}"));
    }
    benched.portability = portability(&benched.sizes.iter().collect::<Vec<_>>());
    result.cases.push(benched);
    Ok(())
}

fn fill(
    benched: &mut BenchedCase,
    case: &Case,
    options: &BenchOptions,
    runner: &Runner,
    result: &mut Benchmark,
) -> Result<(), Error> {
    let sets = Timer::of_sets(case, case.request.set.clone(), options.reference, options.math)?;
    let own = &sets[0];
    let groups = line_up(&own.case, options, &mut benched.notes)?;
    // Every size is loaded before anything runs, so that a slip in one shows at once.
    let timers =
        groups.iter().map(|(size, _)| Timer::resized(case, size, options).map(|timer| timer.beside(own)));
    let timers = timers.collect::<Result<Vec<_>, _>>()?;
    for (timer, (_, contestants)) in timers.iter().zip(&groups) {
        let rule = |contestant: &Contestant<'_>| {
            let ruling = contestant
                .port
                .map(|port| Timer::check_all(&sets, &port.name, contestant.device.as_ref(), runner));
            Ok(contestant.entry(ruling.transpose()?))
        };
        let mut entries = contestants.iter().map(rule).collect::<Result<Vec<Entry>, Error>>()?;
        let mut round = timing::Round { own, timer, options, runner, notes: &mut benched.notes };
        round.time(&mut entries)?;
        round.place(&mut entries, &mut result.ceilings);
        compare(&timer.case, &mut entries);
        benched.sizes.push(Size {
            variant: timer.case.variant.clone(),
            parameters: timer.case.params.clone(),
            entries,
        });
    }
    benched
        .made_from
        .extend(own.used_reference().map(|(_, used)| (REFERENCE.into(), used.record.made_from.clone())));
    if let Some((_, reference)) =
        own.used_reference().filter(|(_, reference)| reference.record.origin.emulated)
    {
        benched.emulated = true;
        benched.notes.push(format!(
            "the ports were checked against {}, and not against a GPU",
            reference.record.origin.device
        ));
    }
    Ok(())
}

/// An error for whatever was asked for and is not among the entries.
fn find_what_lacks(benched: &mut BenchedCase, options: &BenchOptions) -> Result<(), Error> {
    let entries = || benched.sizes.iter().flat_map(|size| &size.entries);
    let lacks = |what: &str| Err(Error::new(ErrorKind::NoVerdict, what));
    if entries().any(|entry| entry.port == REFERENCE && entry.verdict == Some(Verdict::Failed)) {
        return lacks("the reference failed at the timed size");
    }
    let is_named = !options.ports.is_empty() || options.on.iter().any(|selector| selector.name.is_some());
    if entries().any(|entry| entry.verdict == Some(Verdict::Skipped)) && is_named {
        return lacks("a port or device that was asked for by name was skipped");
    }
    if options.baseline.is_some() && entries().any(|entry| entry.timed.is_some() && entry.baseline.is_none())
    {
        let unmatched = "the baseline has no time for the same port, device, parameters and mode";
        if entries().all(|entry| entry.baseline.is_none()) {
            return lacks(unmatched);
        }
        benched.notes.push(format!("where a row has no change, {unmatched}"));
    }
    Ok(())
}

/// For each size, what is timed at it.
fn line_up<'a>(
    case: &'a Case,
    options: &BenchOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<(Params, Vec<Contestant<'a>>)>, Error> {
    let (ports, devices) = (options.ports(case)?, options.devices()?);
    let for_cuda = devices.iter().find(|device| device.api != Api::Opencl).cloned();
    let for_cuda = for_cuda.or_else(|| Selector::any(Api::Cuda).first().ok());
    if for_cuda.is_none() {
        notes.push(
            "the reference was not timed, as there is no NVIDIA GPU; `--on host` times its emulation".into(),
        );
    }
    let mut groups: Vec<(Params, Vec<Contestant<'a>>)> = Vec::new();
    let mut add = |size: Params, contestant: Contestant<'a>| {
        let at = groups.iter().position(|(known, _)| *known == size).unwrap_or_else(|| {
            let reference =
                for_cuda.iter().map(|device| Contestant { port: None, device: Some(device.clone()) });
            groups.push((size, reference.collect()));
            groups.len() - 1
        });
        let identity = |of: &Contestant<'a>| (of.port.map(|port| &port.name), of.device.clone());
        if groups[at].1.iter().all(|known| identity(known) != identity(&contestant)) {
            groups[at].1.push(contestant);
        }
    };
    for device in &devices {
        let size = || options.size_on(case, device);
        if device.api != Api::Opencl {
            add(size(), Contestant { port: None, device: Some(device.clone()) });
        }
        for &port in ports.iter().filter(|port| port.runs_on_opencl()) {
            if !port.is_meant_for(device) && options.ports.is_empty() {
                continue;
            }
            if device.api == Api::Opencl {
                add(size(), Contestant { port: Some(port), device: Some(device.clone()) });
            }
            let is_beside = device.api != Api::Opencl || device.kind == DeviceKind::Gpu;
            if is_beside
                && port.in_cuda.is_some()
                && let Some(cuda) = for_cuda.clone()
            {
                add(size(), Contestant { port: Some(port), device: Some(cuda) });
            }
        }
    }
    // A program takes its device from its own build, and is judged each time that it is timed.
    for &port in ports
        .iter()
        .filter(|port| !port.runs_on_opencl() && (options.on.is_empty() || !options.ports.is_empty()))
    {
        add(Params::new(), Contestant { port: Some(port), device: None });
    }
    match groups.is_empty() {
        true => Err(Error::new(ErrorKind::NoVerdict, "no port of the case runs on that device")),
        false => Ok(groups),
    }
}

/// Sets what follows from the other entries at the same size.
fn compare(case: &Case, entries: &mut [Entry]) {
    let all = entries.to_vec();
    let reference = all.iter().find(|entry| entry.port == REFERENCE && entry.verdict.is_none());
    for entry in entries {
        let Some(seconds) = entry.wall_seconds() else { continue };
        let is_cuda_form = |other: &&Entry| {
            let devices = other.device.as_ref().zip(entry.device.as_ref());
            other.port == entry.port
                && devices.is_some_and(|(a, b)| (a.api, b.api, &a.name) == (Api::Cuda, Api::Opencl, &b.name))
        };
        let in_cuda = all.iter().find(is_cuda_form).filter(|other| other.timed.is_some());
        entry.speedup = reference.and_then(Entry::wall_seconds).map(|theirs| theirs / seconds);
        entry.api_cost = in_cuda.and_then(Entry::wall_seconds).map(|theirs| seconds / theirs);
        entry.advice = advice::advise(case, entry, in_cuda.or(reference));
        entry.advice.extend(advice::work_on_the_host(case, entry));
    }
}

impl BenchedCase {
    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.sizes.iter().flat_map(|size| &size.entries)
    }

    /// The ports' verdicts that decide the exit code.
    fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        let is_accepted = |entry: &Entry| self.accepts_unchecked_size && entry.is_unchecked();
        let ports = self.entries().filter(move |entry| entry.port != REFERENCE && !is_accepted(entry));
        ports.filter_map(Entry::verdict_at_size).filter(|&verdict| verdict != Verdict::Skipped)
    }
}

impl Benchmark {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.cases.iter().flat_map(BenchedCase::entries)
    }

    pub fn slowdowns(&self) -> usize {
        self.entries().filter(|entry| entry.baseline.is_some_and(|change| change.is_slowdown())).count()
    }

    pub fn status(&self) -> Status {
        let is_unfinished =
            |case: &BenchedCase| case.problem.is_some() || case.entries().all(|entry| entry.timed.is_none());
        let whole = if self.cases.iter().any(is_unfinished) { Verdict::Skipped } else { Verdict::Identical };
        let verdicts = self.cases.iter().flat_map(BenchedCase::verdicts).chain([whole]);
        if self.slowdowns() > 0 { Status::Wrong } else { Status::of(verdicts) }
    }
}
