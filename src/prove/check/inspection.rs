//! Looks into each OpenCL port that the comparison did not fault: for races and stray accesses, and for lines that never ran.

use std::time::Duration;

use super::port_probes::is_untouched;
use super::reach::{Checked, PortReach, Sanitizing};
use super::{CheckOptions, Sanitize};
use crate::base::error::{Error, ErrorKind};
use crate::base::verdict::Verdict;
use crate::case::{Port, PortKind, builtin};
use crate::device::backend::{Api, Device, Math, Selector};
use crate::device::run::Timing;
use crate::job::{Runner, lines};
use crate::prove::check::result::{CaseReport, Judgement, Row};
use crate::prove::sanitize::{self, Effort};

const LINES_BUDGET: Duration = Duration::from_secs(30);

/// The port's rows on OpenCL devices that ran.
fn rows<'a>(port: &'a Port, report: &'a CaseReport) -> impl Iterator<Item = (&'a Device, Verdict)> {
    let own = report.results.iter().filter(|row| row.port == port.name);
    own.filter_map(|row| Some((row.device.as_ref()?, row.judgement.verdict)))
        .filter(|(device, verdict)| device.api == Api::Opencl && *verdict != Verdict::Skipped)
}

fn is_wrong(port: &Port, checked: &[Checked<'_>]) -> bool {
    checked.iter().flat_map(|set| rows(port, &set.report)).any(|(_, verdict)| verdict >= Verdict::Diverged)
}

fn smallest_first<T>(sets: impl Iterator<Item = T>, timing: impl Fn(&T) -> Timing) -> Vec<T> {
    let mut sets = Vec::from_iter(sets);
    sets.sort_by(|a, b| timing(a).threads.total_cmp(&timing(b).threads));
    sets
}

/// One more run for each set, until every line is known to have run. Such a run takes several times as long
/// as a plain one, so a set that is not cheap is run only if it is the smallest, and within a budget.
pub(super) fn find_unreached_lines(
    reach: &mut PortReach,
    checked: &[Checked<'_>],
    runner: &Runner,
) -> Result<(), Error> {
    let mut runner = runner.clone();
    runner.instruments.budget = Some(LINES_BUDGET);
    for set in smallest_first(checked.iter(), |set| set.facts.timing) {
        let Checked { case, report, facts } = set;
        let port = case.port(&reach.port)?;
        let Some(runner) = set.runner_for(port, &runner) else { continue };
        let is_settled = reach.lines.as_ref().is_some_and(lines::Lines::all_ran);
        let Some((device, _)) = rows(port, report).next() else { continue };
        if is_settled || is_wrong(port, checked) {
            break;
        } else if !facts.timing.is_cheap() && reach.lines.is_some() {
            reach.sets_without_lines.push(case.variant.clone());
            continue;
        }
        match (lines::unreached(case, port, device, &runner), reach.lines.take()) {
            (Ok(more), Some(lines)) => reach.lines = Some(lines.merge(more)),
            (Ok(first), None) => reach.lines = Some(first),
            (Err(error), _) if error.kind == ErrorKind::NoVerdict => return Err(error),
            (Err(error), _) => {
                reach.lines_problem = Some(error.message);
                break;
            }
        }
    }
    reach.lines = reach.lines.take().map(lines::Lines::for_report);
    Ok(())
}

/// The project's own tests cover what the migrator writes, and the built-in ports.
fn is_exempt(port: &Port, runner: &Runner) -> bool {
    let is_built_in = match &port.kind {
        PortKind::OpenCl(code) => {
            code.sources.closure().is_ok_and(|files| files.iter().all(|(_, text)| builtin::holds(text)))
        }
        _ => false,
    };
    is_built_in || is_untouched(port, runner)
}

/// The device on which the port's launches are recorded. Asked for by name, the sanitizer goes on without a reference.
fn recording_device(port: &Port, report: &CaseReport, options: &CheckOptions) -> Option<Device> {
    let is_chosen = port.runs_on_opencl() && (options.ports.is_empty() || options.ports.contains(&port.name));
    if is_chosen && report.reference.is_none() && options.sanitize == Sanitize::Thorough {
        let any = Selector::any(Api::Opencl);
        let mut selectors = options.on.iter().chain(options.on.is_empty().then_some(&any));
        return selectors.find(|selector| selector.api == Api::Opencl)?.first().ok();
    }
    rows(port, report).next().map(|(device, _)| device.clone())
}

/// Gives how far it went with each port. A port that it faults, or cannot finish, gets a row.
/// If the case has a set for the sanitizer, that is the only one replayed.
pub(super) fn sanitize_ports(
    checked: &mut [Checked<'_>],
    has_own_set: bool,
    options: &CheckOptions,
    runner: &Runner,
) -> Vec<(String, Sanitizing)> {
    let (case, mut extents) = (checked[0].case, Vec::new());
    let mut due = Vec::new();
    for port in case.ports.iter().filter(|port| port.runs_on_opencl()) {
        match options.sanitize {
            Sanitize::Thorough => due.push(&port.name),
            _ if is_exempt(port, runner) => extents.push((port.name.clone(), Sanitizing::Exempt)),
            Sanitize::Never => extents.push((port.name.clone(), Sanitizing::Declined)),
            Sanitize::Bounded if is_wrong(port, checked) => {}
            Sanitize::Bounded => due.push(&port.name),
        }
    }
    // The ports of which every kernel has been replayed in a smaller set.
    let mut covered: Vec<String> = Vec::new();
    for set in smallest_first(checked.iter_mut(), |set| set.facts.timing) {
        let case = set.case;
        if has_own_set && !sanitize::is_own_set(case) {
            continue;
        }
        let ports = case.ports.iter().filter(|port| due.contains(&&port.name));
        let subject =
            |port| Some((port, recording_device(port, &set.report, options)?, set.runner_for(port, runner)?));
        let subjects: Vec<_> = ports.filter_map(subject).collect();
        let Checked { report, facts, .. } = set;
        if subjects.is_empty() && options.sanitize == Sanitize::Thorough && report.replay.is_none() {
            report.problem.get_or_insert("no OpenCL port ran, so there is nothing to sanitize".into());
        } else if !subjects.is_empty()
            && let Err(error) = sanitize::require_oclgrind()
        {
            report.problem.get_or_insert(error.message);
            continue;
        }
        for (port, device, runner) in subjects {
            let effort =
                if options.sanitize == Sanitize::Thorough { Effort::Thorough } else { Effort::Bounded };
            let is_optional = effort == Effort::Bounded && covered.contains(&port.name);
            if is_optional && !facts.timing.is_cheap() {
                extents.push((port.name.clone(), Sanitizing::Sampled));
                continue;
            }
            let (verdict, text) = match sanitize::sanitize(case, port, &device, &runner, effort) {
                Ok(result) => {
                    let extent = if result.is_complete() { Sanitizing::Whole } else { Sanitizing::Sampled };
                    extents.push((port.name.clone(), extent));
                    let told = (result.verdict(), result.to_string());
                    report.sanitized.push(result);
                    told
                }
                // The port's own rows have the compiler's log.
                Err(error) if error.kind == ErrorKind::Build && report.reference.is_some() => {
                    (Some(Verdict::Skipped), "it does not build".into())
                }
                Err(error) => (Some(Verdict::Skipped), error.message),
            };
            match verdict {
                Some(Verdict::Inconclusive) if is_optional => {}
                Some(verdict) => report.results.push(sanitizer_row(port, device, verdict, text)),
                None if effort == Effort::Thorough => report.notes.push(format!("{}: {text}", port.name)),
                None => covered.push(port.name.clone()),
            }
        }
    }
    extents
}

fn sanitizer_row(port: &Port, recorded_on: Device, verdict: Verdict, text: String) -> Row {
    let oclgrind = Device {
        id: "sanitizer".into(),
        name: format!("launches from {}", recorded_on.id),
        platform: "Oclgrind".into(),
        driver: String::new(),
        ..recorded_on
    };
    let row = Row::new(Some(port), Some(oclgrind), Math::Default);
    Row { judgement: Judgement::without_run(verdict, text), ..row }
}
