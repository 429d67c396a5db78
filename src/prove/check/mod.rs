//! Checks the ports of a case against its reference: every port, on every device, in every mode.
//!
//! For each run, [`trial`] gathers [`evidence`], [`decide`] reaches the verdict, and [`wording`] makes the sentences.
//! Over all runs of a case, [`reach`] says what was covered, and [`doubts`] what is missing for a pass.
//! A source that has [`races`] is judged kernel by kernel, on [`replayed`] launches.

mod comparison;
mod decide;
mod dirty;
mod doubts;
mod early;
mod evidence;
mod expected;
mod inspection;
mod measure;
mod outputs;
mod port_probes;
mod probing;
mod races;
mod reach;
mod reference;
mod replayed;
pub(crate) mod result;
mod rounding;
mod rows;
mod set;
mod subjects;
mod trial;
mod variation;
mod wording;

use std::path::Path;

pub(crate) use doubts::Doubt;
pub(crate) use early::EarlyJudge;
pub(crate) use measure::{Keep, measure};
pub(crate) use outputs::{WrittenArrays, order_between};
pub(crate) use probing::budget;
pub(crate) use races::{refusal as race_refusal, require_no_races};
pub(crate) use reach::{PortReach, Reach, Sanitizing, never};
pub use reference::ReferenceKind;
pub(crate) use reference::{probes, reference};
pub(crate) use trial::{named, shared_unobserved};
pub(crate) use variation::variations;

use self::reach::{Checked, SetFacts};
use self::trial::Trial;
use crate::base::error::{Error, ErrorKind};
use crate::base::verdict::Verdict;
use crate::case::golden::Reference;
use crate::case::{Case, Port};
use crate::device::backend::{Device, Math, Selector};
use crate::job::Runner;
use crate::prove::check::result::{CaseReport, Row};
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
        let compared = set::compare_ports(&mut set, options, runner);
        note_problem(compared, &mut set.report)?;
        checked.push(set);
    }
    if checked.is_empty() {
        return Ok(Vec::new());
    }
    let has_own_set = sets.iter().any(sanitize::is_own_set);
    let mut reach = Reach::of(sets, &checked, options);
    let mut extents = inspection::sanitize_ports(&mut checked, has_own_set, options, runner);
    // A race that the sanitizer finds in a port may be the source's own.
    for position in 0..checked.len() {
        let reconsidered = set::reconsider(&mut checked[position], options, runner);
        if note_problem(reconsidered, &mut checked[position].report)? == Some(true) {
            reach = Reach::of(sets, &checked, options);
            extents.extend(inspection::sanitize_ports(
                &mut checked[position..=position],
                has_own_set,
                options,
                runner,
            ));
        }
    }
    for port in &mut reach.ports {
        let own = extents.iter().filter(|(name, _)| *name == port.port).map(|&(_, extent)| extent);
        port.sanitizing = own.max_by_key(|&extent| extent == Sanitizing::Sampled);
        if let Err(error) = inspection::find_unreached_lines(port, &checked, runner) {
            checked[0].report.problem.get_or_insert(error.message);
        }
    }
    checked[0].report.doubts.extend(doubts::doubts(&reach));
    checked[0].report.reach = Some(reach);
    for Checked { case, report, .. } in &mut checked {
        if let Err(unproven) = case.require_proven() {
            let also = report.problem.take().map(|problem| format!("\nalso, {problem}")).unwrap_or_default();
            report.problem = Some(format!("{unproven}{also}"));
        }
    }
    Ok(checked.into_iter().map(|set| set.report).collect())
}

/// Passes on bad input. Any other error becomes the report's problem.
fn note_problem<T>(result: Result<T, Error>, report: &mut CaseReport) -> Result<Option<T>, Error> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.is_the_users() => Err(error),
        Err(error) => {
            report.problem = Some(error.message);
            Ok(None)
        }
    }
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
