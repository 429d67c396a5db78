//! Checks the ports of a case against its reference: every port, on every device, in every mode.
//!
//! For each run, [`trial`] gathers [`evidence`], [`decide`] reaches the verdict, and [`wording`] makes the sentences.
//! Over all runs of a case, [`reach`] says what was covered, and [`doubts`] what is missing for a pass.

mod comparison;
mod decide;
mod dirty;
mod doubts;
mod early;
mod evidence;
mod expected;
mod inspection;
mod measure;
mod port_probes;
mod probing;
mod reach;
mod reference;
pub(crate) mod result;
mod rounding;
mod rows;
mod subjects;
mod trial;
mod variation;
mod wording;

use std::path::Path;

pub(crate) use doubts::Doubt;
pub(crate) use early::EarlyJudge;
pub(crate) use measure::{Keep, measure};
pub(crate) use probing::budget;
pub(crate) use reach::{PortReach, Reach, Sanitizing};
pub use reference::ReferenceKind;
pub(crate) use reference::{probes, reference};
pub(crate) use variation::variations;

use self::reach::{Checked, SetFacts};
use self::subjects::Subject;
use self::trial::Trial;
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::base::text::words::distinct;
use crate::base::verdict::Verdict;
use crate::case::golden::Reference;
use crate::case::{Case, Port};
use crate::device::backend::{Device, Math, Selector};
use crate::device::run::Purpose;
use crate::job::Runner;
use crate::prove::check::result::{CaseReport, Judgement, ReferenceReport, Row, figure};
use crate::prove::sanitize;

#[derive(Clone, Debug, Default)]
pub(crate) struct CheckOptions {
    /// Every port if empty.
    pub ports: Vec<String>,
    /// Every OpenCL device if empty. On `cuda` or `host` it is the CUDA source itself that is checked.
    pub on: Vec<Selector>,
    /// Strict and default if empty.
    pub modes: Vec<Math>,
    /// The best that there is if `None`.
    pub reference: Option<ReferenceKind>,
    pub sanitize: Sanitize,
    /// Whether each row gets figures for a report.
    pub draws: bool,
}

/// How hard to look for races and stray accesses.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Sanitize {
    Never,
    /// In the ports that the project's own tests do not cover, and within a bounded time.
    #[default]
    Bounded,
    Thorough,
}

/// Checks those parameter `sets` of one case whose positions are `chosen`. The first report has the case's reach.
/// An error is bad input. Whatever else prevents a verdict is in the reports.
pub(crate) fn check(
    sets: &[Case],
    chosen: &dyn Fn(usize) -> bool,
    options: &CheckOptions,
    runner: &Runner,
) -> Result<Vec<CaseReport>, Error> {
    let mut checked = Vec::new();
    for (_, case) in sets.iter().enumerate().filter(|&(position, _)| chosen(position)) {
        let mut set = Checked { case, report: CaseReport::new(case), facts: SetFacts::default() };
        match compare_ports(&mut set, options, runner) {
            Err(error) if error.is_the_users() => return Err(error),
            Err(error) => set.report.problem = Some(error.message),
            Ok(()) => {}
        }
        checked.push(set);
    }
    if checked.is_empty() {
        return Ok(Vec::new());
    }
    let mut reach = Reach::of(sets, &checked, options);
    let extents =
        inspection::sanitize_ports(&mut checked, sets.iter().any(sanitize::is_own_set), options, runner);
    for port in &mut reach.ports {
        let own = extents.iter().filter(|(name, _)| *name == port.port).map(|&(_, extent)| extent);
        port.sanitizing = own.max_by_key(|&extent| extent == Sanitizing::Sampled);
        if let Err(error) = inspection::find_unreached_lines(port, &checked, runner) {
            checked[0].report.problem.get_or_insert(error.message);
        }
    }
    checked[0].report.doubts = doubts::doubts(&reach);
    checked[0].report.reach = Some(reach);
    for Checked { case, report, .. } in &mut checked {
        if let Err(unproven) = case.require_proven() {
            let also = report.problem.take().map(|problem| format!("\nalso, {problem}")).unwrap_or_default();
            report.problem = Some(format!("{unproven}{also}"));
        }
    }
    Ok(checked.into_iter().map(|set| set.report).collect())
}

fn compare_ports(set: &mut Checked<'_>, options: &CheckOptions, runner: &Runner) -> Result<(), Error> {
    let Checked { case, report, facts } = set;
    let mut subjects = subjects::subjects(case, options)?;
    subjects.retain(|subject| match (subject.port, &subject.device) {
        (Some(port), Ok(Some(device))) if options.ports.is_empty() && !port.is_meant_for(device) => {
            let (name, id) = (&port.name, &device.id);
            let kind = port.only_on.unwrap_or(device.kind).name().to_uppercase();
            report.notes.push(format!(
                "`{name}` is for {kind}s, and was not checked on {id}; `--port {name}` checks it"
            ));
            false
        }
        _ => true,
    });
    if subjects.iter().all(|subject| subject.device.is_err()) {
        let first = subjects.into_iter().find_map(|subject| subject.device.err());
        return Err(first
            .unwrap_or_else(|| Error::new(ErrorKind::NoVerdict, "no port of the case runs on that device")));
    }
    report.left_out = subjects::left_out(case, &subjects);
    let mut modes =
        if options.modes.is_empty() { vec![Math::Strict, Math::Default] } else { options.modes.clone() };
    modes.sort();
    modes.dedup();
    let (kind, reference) = reference(case, options.reference, &modes, runner)?;
    report.reference = Some(ReferenceReport::new(kind, case, &reference.record));
    report.notes.extend_from_slice(&reference.record.notes);
    report.activity = reference.surveyed().and_then(|surveyed| surveyed.record.kernels.clone());
    *facts = facts_of(case, &reference, &subjects);
    for subject in &subjects {
        judge_subject(case, subject, &modes, &reference, options, runner, report)?;
    }
    // A probe that runs twice can fail twice for one reason.
    report.notes.extend(distinct(reference.probes().iter().flat_map(|probes| probes.notes())));
    Ok(())
}

fn facts_of(case: &Case, reference: &Reference, subjects: &[Subject<'_>]) -> SetFacts {
    let timing = reference.record.runs[&Math::Strict].timing;
    let Some(surveyed) = reference.surveyed() else {
        return SetFacts { lacks_survey: true, timing, ..SetFacts::default() };
    };
    let strict = &surveyed.record.runs[&Math::Strict];
    let kernels = surveyed.record.kernels.iter().flatten();
    let mut uncompared = Vec::new();
    // The launch sequences of a built-in workload have buffers of their own.
    let ports = subjects.iter().filter_map(|subject| subject.port);
    for port in ports.filter(|port| port.sequence.is_none() || port.has_own_script) {
        let shared = trial::shared_unobserved(case, Some(port), reference, Math::Strict);
        let results = strict.unobserved.iter().filter(|recorded| recorded.purpose != Purpose::FirstRead);
        let others = results.filter(|recorded| !shared.iter().any(|other| std::ptr::eq(*other, *recorded)));
        uncompared
            .extend(others.map(|recorded| (port.name.clone(), recorded.observation.buffer().to_owned())));
    }
    SetFacts {
        kernels: kernels.map(|activity| (activity.kernel.clone(), activity.changed_memory)).collect(),
        outputs: strict.outputs(),
        uncompared,
        lacks_survey: false,
        timing,
    }
}

/// Adds a row for each mode.
fn judge_subject(
    case: &Case,
    subject: &Subject<'_>,
    modes: &[Math],
    reference: &Reference,
    options: &CheckOptions,
    runner: &Runner,
    report: &mut CaseReport,
) -> Result<(), Error> {
    let device = subject.device.as_ref().ok().and_then(Option::as_ref);
    let mut trial = Trial::new(case, subject.port, device, reference, runner);
    let mut obstacle = subject.device.as_ref().err().cloned();
    for &math in modes {
        let mut row = Row { is_named: subject.is_named, ..Row::new(subject.port, device.cloned(), math) };
        let spool = files::scratch_folder()?;
        match obstacle.clone().map_or_else(|| trial.judge(&mut row, spool.path()), Err) {
            Ok(()) if options.draws => {
                row.figures = Some(figure::draw(case, reference, &row, spool.path(), &mut report.drawings));
            }
            Ok(()) => {}
            Err(error) => {
                if error.kind == ErrorKind::Timeout {
                    obstacle = Some(Error::new(ErrorKind::NotTried, "it hung in the mode before"));
                }
                let verdict = blame(&error, subject.port).ok_or_else(|| error.clone())?;
                (row.failure, row.judgement) =
                    (Some(error.kind), Judgement::without_run(verdict, error.message));
            }
        }
        report.results.push(row);
    }
    Ok(())
}

/// One port on one device in one mode, exactly as `check` judges it. Its observations stay in `spool`.
/// A port that crashes, hangs or does not build gives that error.
pub(crate) fn judge_port<'a>(
    case: &Case,
    port: &Port,
    device: impl Into<Option<&'a Device>>,
    math: Math,
    reference: &Reference,
    runner: &Runner,
    spool: &Path,
) -> Result<Row, Error> {
    let device = device.into();
    let mut row = Row::new(Some(port), device.cloned(), math);
    Trial::new(case, Some(port), device, reference, runner).judge(&mut row, spool)?;
    Ok(row)
}

/// The verdict that an error earns a port, or `None` if it is not the port's doing.
pub(crate) fn blame(error: &Error, port: Option<&Port>) -> Option<Verdict> {
    match error.kind {
        ErrorKind::Unsupported
        | ErrorKind::Race
        | ErrorKind::OverBudget
        | ErrorKind::Stopped
        | ErrorKind::NotTried
        | ErrorKind::Unavailable => Some(Verdict::Skipped),
        ErrorKind::NoVerdict => None,
        // The reference ran the shared script to its end, so there the port's values must have led it astray.
        ErrorKind::BadInput if port.is_none_or(|port| port.has_own_script) => None,
        _ => Some(Verdict::Failed),
    }
}
