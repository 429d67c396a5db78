//! Times the entries of one size, confirms their results at it, and places their kernels on the roofline.

use std::collections::BTreeMap;
use std::time::Duration;

use super::BenchOptions;
use crate::base::error::Error;
use crate::base::verdict::Verdict;
use crate::case::{Case, Port, Setting, tuning};
use crate::device::backend::{Api, Device};
use crate::job::Runner;
use crate::prove::sanitize::{self, PerThread};
use crate::speed::ceilings::MeasureCeilings;
use crate::speed::confirm::{CHECKED, Confirmation, Witness};
use crate::speed::digests::Digests;
use crate::speed::result::{Ceilings, CountSource, Entry, Samples, Timed};
use crate::speed::roofline;
use crate::speed::stopwatch::TimingPlan;
use crate::speed::timer::{Ruling, Timer};

const REPEATS: usize = 5;
/// A time that looks slower than the baseline is taken this often, as other work on a machine comes and goes.
const ATTEMPTS: usize = 3;

pub(super) struct Round<'a> {
    /// The case at its own size, where the entries have been checked.
    pub own: &'a Timer,
    /// The case at this size.
    pub timer: &'a Timer,
    pub options: &'a BenchOptions,
    pub runner: &'a Runner,
    pub notes: &'a mut Vec<String>,
}

impl<'a> Round<'a> {
    fn port(&self, entry: &Entry) -> Option<&'a Port> {
        self.timer.case.ports.iter().find(|port| port.name == entry.port && entry.verdict.is_some())
    }

    pub fn time(&mut self, entries: &mut [Entry]) -> Result<(), Error> {
        let devices: Vec<Option<Device>> = entries.iter().map(|entry| entry.device.clone()).collect();
        let mut witnesses = Vec::new();
        for (index, (entry, device)) in entries.iter_mut().zip(&devices).enumerate() {
            let port = self.port(entry);
            if entry.verdict.is_some_and(|verdict| !verdict.passes()) {
                continue;
            }
            match self.take(entry) {
                Ok(digests) => {
                    witnesses.extend(device.iter().map(|device| {
                        (index, Witness::new(port, device, self.runner.clone(), digests.clone()))
                    }))
                }
                Err(error) if port.is_none() && error.is_the_users() => return Err(error),
                Err(error) => strike(entry, Ruling::of_error(error, port)?),
            }
        }
        self.confirm(entries, &witnesses);
        Ok(())
    }

    /// Times an entry, and compares it with the baseline.
    fn take(&mut self, entry: &mut Entry) -> Result<Digests, Error> {
        let (case, port, repeats) = (&self.timer.case, self.port(entry), self.options.repeats);
        if let Some((port, device)) = port.zip(entry.device.as_ref()) {
            let (setting, note) = tuning::stored(case, &port.name, device)?;
            entry.tuned = (setting != Setting::default()).then(|| setting.to_string());
            if let (Some(note), None) = (note, &entry.tuned) {
                self.notes.push(format!("{}: {note}", port.name));
            }
        }
        let fill = Duration::from_millis(if repeats.is_some() { 0 } else { 500 });
        let plan = TimingPlan { repeats: repeats.unwrap_or(REPEATS), fill, is_thorough: true };
        let mut digests = Digests::default();
        for _ in 0..ATTEMPTS {
            let timed = match (port, &entry.device) {
                (_, Some(device)) => {
                    let reading = self.timer.time(port, device, plan, self.runner)?;
                    digests = reading.digests;
                    reading.timed
                }
                (Some(port), None) => self.time_program(port, plan.repeats)?,
                (None, None) => unreachable!("only a program has no device"),
            };
            let baseline = self.options.baseline.as_ref();
            let change =
                baseline.and_then(|baseline| baseline.compare(case, self.options.math, entry, &timed.wall));
            (entry.timed, entry.baseline) = (Some(timed), change);
            if change.is_none_or(|change| !change.is_slowdown()) {
                break;
            }
        }
        let was_checked = port.is_some() && (entry.device.is_none() || case.params == self.own.case.params);
        entry.confirmed = was_checked.then(|| CHECKED.into());
        Ok(digests)
    }

    fn time_program(&self, port: &Port, repeats: usize) -> Result<Timed, Error> {
        let timer = if self.timer.case.params == self.own.case.params { self.own } else { self.timer };
        let once = |_| {
            let row = timer.judge(port, None, self.options.math, self.runner)?;
            let wrong = || {
                Error::new(
                    crate::base::error::ErrorKind::Fault,
                    row.judgement.reason.clone().unwrap_or_default(),
                )
            };
            if row.judgement.verdict.passes() { row.speed.seconds.ok_or_else(wrong) } else { Err(wrong()) }
        };
        Ok(Timed { wall: Samples::of((0..repeats).map(once).collect::<Result<_, _>>()?), ..Timed::default() })
    }

    /// Where there is no reference at this size, ports that were exact must at least agree with each other.
    fn confirm(&self, entries: &mut [Entry], witnesses: &[(usize, Witness<'_>)]) {
        if self.timer.case.params == self.own.case.params {
            return;
        }
        let reference = witnesses.iter().map(|(_, witness)| witness).find(|witness| witness.port.is_none());
        let mut exact = Vec::new();
        for (index, witness) in witnesses.iter().filter(|(_, witness)| witness.port.is_some()) {
            let entry = &mut entries[*index];
            match witness.confirm(reference, self.timer) {
                Confirmation::Right(how) => entry.confirmed = Some(how),
                Confirmation::Wrong(ruling) => strike(entry, ruling),
                Confirmation::Unknown(why) => {
                    exact.extend((entry.verdict == Some(Verdict::Identical)).then_some((*index, witness)));
                    (entry.verdict, entry.reason) = (Some(Verdict::Inconclusive), Some(why));
                }
            }
        }
        let agree = exact.iter().skip(1).all(|(_, witness)| exact[0].1.agrees_with(witness, self.timer));
        let disagreeing = if agree { &[][..] } else { &exact };
        for &(index, _) in disagreeing {
            let reason =
                "ports that were identical give different results at this size, so one of them is wrong";
            strike(
                &mut entries[index],
                Ruling { verdict: Verdict::Inconclusive, reason: Some(reason.into()) },
            );
        }
    }

    fn note(&mut self, note: String) {
        self.notes.extend(Some(note).filter(|note| !self.notes.contains(note)));
    }

    /// Kernels of one name do the same work in the reference and in each port that follows its script.
    pub fn place(&mut self, entries: &mut [Entry], known: &mut Vec<Ceilings>) {
        let mut counted: BTreeMap<Option<String>, BTreeMap<String, PerThread>> = BTreeMap::new();
        let mut order: Vec<&mut Entry> = entries.iter_mut().collect();
        order.sort_by_key(|entry| entry.device.as_ref().is_none_or(|device| device.api != Api::Opencl));
        for entry in order {
            let port = self.port(entry);
            let (Some(timed), Some(device)) = (&mut entry.timed, &entry.device) else { continue };
            let tuned = port.and_then(|port| self.tuned_case(port, device));
            let case = tuned.as_ref().unwrap_or(&self.timer.case);
            let port = port.and_then(|port| case.port(&port.name).ok());
            let declared: Vec<_> =
                port.map(|port| &port.work).into_iter().chain([&case.bench.work]).collect();
            timed.kernels.iter_mut().for_each(|kernel| roofline::declare(kernel, &declared));
            let counts = counted.entry(port.and_then(|port| port.sequence.clone())).or_default();
            if device.api == Api::Opencl
                && let Some(port) = port
            {
                self.count(case, port, device, timed, counts);
            }
            let ceilings = self.ceilings(device, known);
            for kernel in &mut timed.kernels {
                counts.get(&kernel.name).iter().for_each(|&&each| roofline::take_counted(kernel, each));
                kernel.roofline = ceilings.and_then(|ceilings| roofline::place(kernel, ceilings));
            }
        }
    }

    /// The case with the port's parameters as they were timed, if those were tuned.
    fn tuned_case(&self, port: &Port, device: &Device) -> Option<Case> {
        let case = &self.timer.case;
        let (setting, _) = tuning::stored(case, &port.name, device)
            .ok()
            .filter(|(setting, _)| !setting.params.is_empty())?;
        Case::load(tuning::request(case, &port.name, &setting)).ok()
    }

    /// Counts the kernels that lack a declared count, each in its middle launch.
    fn count(
        &mut self,
        case: &Case,
        port: &Port,
        device: &Device,
        timed: &Timed,
        counts: &mut BTreeMap<String, PerThread>,
    ) {
        let lacking = timed.kernels.iter().filter(|kernel| {
            let is_declared = [kernel.flops, kernel.bytes]
                .iter()
                .all(|count| count.is_some_and(|count| count.source == CountSource::Declared));
            !is_declared && !counts.contains_key(&kernel.name)
        });
        let launches: BTreeMap<String, u64> =
            lacking.map(|kernel| (kernel.name.clone(), kernel.launches.div_ceil(2))).collect();
        if launches.is_empty() {
            return;
        }
        let runner = self.runner;
        let mut note = |what: &str, error: Error| {
            self.note(format!("{what} not counted: {error}; counts can be given under [bench.work]"))
        };
        match sanitize::count(case, port, device, &launches, runner) {
            Ok(results) => results.into_iter().for_each(|(kernel, result)| match result {
                Ok(each) => drop(counts.insert(kernel, each)),
                Err(error) => note(&format!("`{kernel}` was"), error),
            }),
            Err(error) => note("operations were", error),
        }
    }

    fn ceilings<'k>(&mut self, device: &Device, known: &'k mut Vec<Ceilings>) -> Option<&'k Ceilings> {
        if device.api != Api::Host && known.iter().all(|ceilings| ceilings.device != *device) {
            let title = format!("the ceilings of {}", device.id);
            match self.runner.perform(&self.timer.case, &title, &MeasureCeilings(device.clone())) {
                Ok(ceilings) => known.push(ceilings),
                Err(error) => self.notes.push(format!("{title} were not measured: {error}")),
            }
        }
        known.iter().find(|ceilings| ceilings.device == *device)
    }
}

/// What does not pass has no time.
fn strike(entry: &mut Entry, ruling: Ruling) {
    *entry = Entry {
        port: entry.port.clone(),
        device: entry.device.clone(),
        verdict: Some(ruling.verdict),
        reason: ruling.reason,
        ..Entry::default()
    };
}
