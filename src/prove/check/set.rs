//! Gives one parameter set its rows: by the whole run, or by replayed launches if the CUDA source races.
//!
//! The emulator meets a race as it runs. A GPU only shows one, by results that vary, or by a port that differs.
//! So its source is searched if it varies, and before any port is blamed.

use super::doubts::Doubt;
use super::races::{self, Repeats, Search};
use super::reach::{Checked, SetFacts};
use super::reference::racy_or_not;
use super::replayed::{Replayed, can_replay};
use super::result::{CaseReport, Judgement, ReferenceReport, Row, figure};
use super::subjects::{self, Subject};
use super::trial::{self, Trial};
use super::{CheckOptions, ReferenceKind, blame};
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::base::text::words::{distinct, quoted};
use crate::base::verdict::Verdict;
use crate::case::golden::Reference;
use crate::case::{Case, PortKind};
use crate::device::backend::{Api, Math, Selector};
use crate::device::run::Purpose;
use crate::job::Runner;

pub(super) fn compare_ports(
    set: &mut Checked<'_>,
    options: &CheckOptions,
    runner: &Runner,
) -> Result<(), Error> {
    let (case, modes) = (set.case, modes(options));
    let subjects = subjects(case, options, &mut set.report)?;
    let (kind, reference) = match racy_or_not(case, options.reference, &modes, runner) {
        Err(error) if error.kind == ErrorKind::Race => {
            let search = Search::on(case, &Selector::any(Api::Host).first()?, runner)?;
            return if search.survey.races.is_empty() {
                Err(error)
            } else {
                compare_launches(set, search, options, runner)
            };
        }
        found => found?,
    };
    set.report.reference = Some(ReferenceReport::new(kind, case, &reference.record));
    set.report.races.clone_from(&reference.record.races);
    let may_race = !reference.record.origin.emulated && !races::is_known_to_be_free(case);
    let repeats = if may_race { Repeats::of(case, &reference)? } else { Repeats::Alike };
    let mut searched = None;
    if repeats != Repeats::Alike {
        let search = search(set, &reference, runner);
        if repeats.are_explained_by(&set.report.races) {
            return compare_launches(set, search?, options, runner);
        }
        searched = Some(search);
    }

    let Checked { report, facts, .. } = set;
    report.notes.extend_from_slice(&reference.record.notes);
    report.activity = reference.surveyed().and_then(|surveyed| surveyed.record.kernels.clone());
    *facts = facts_of(case, &reference, &subjects);
    for subject in &subjects {
        judge_subject(case, subject, &modes, &reference, options, runner, report)?;
    }
    // A probe that runs twice can fail twice for one reason.
    report.notes.extend(distinct(reference.probes().iter().flat_map(|probes| probes.notes())));
    facts.unsearched = may_race.then_some(reference);
    reconsider_with(set, searched, options, runner).map(drop)
}

/// If a port is blamed for what a race of the source could explain, judges every port anew, by replayed launches.
/// Says whether it did.
pub(super) fn reconsider(
    set: &mut Checked<'_>,
    options: &CheckOptions,
    runner: &Runner,
) -> Result<bool, Error> {
    reconsider_with(set, None, options, runner)
}

fn reconsider_with(
    set: &mut Checked<'_>,
    searched: Option<Result<Search, Error>>,
    options: &CheckOptions,
    runner: &Runner,
) -> Result<bool, Error> {
    let is_blamed = set.report.results.iter().any(|row| could_be_a_race(row, set.case));
    let Some(reference) = set.facts.unsearched.take_if(|_| is_blamed) else { return Ok(false) };
    let search = searched.unwrap_or_else(|| search(set, &reference, runner));
    if set.report.races.is_empty() && Repeats::of(set.case, &reference)? != Repeats::Vary {
        let lack = search.map_or_else(|error| Some(error.message), |search| search.unwatched);
        set.report.notes.extend(
            lack.map(|why| format!("the CUDA source could not be searched for races of its own: {why}")),
        );
        return Ok(false);
    }
    let rows = std::mem::take(&mut set.report.results);
    let blamed =
        quoted(rows.iter().filter(|row| row.judgement.verdict >= Verdict::Diverged).map(|row| &row.port));
    let compared = search.and_then(|search| compare_launches(set, search, options, runner));
    if !blamed.is_empty() {
        set.report
            .notes
            .push(format!("the whole run of {blamed} did not pass, which a race of the source may explain"));
    }
    compared.map(|()| true)
}

fn could_be_a_race(row: &Row, case: &Case) -> bool {
    match row.failure {
        // The migrator refuses some races.
        Some(ErrorKind::Build) => {
            case.port(&row.port).is_ok_and(|port| matches!(port.kind, PortKind::Migrated))
        }
        Some(kind) => {
            matches!(kind, ErrorKind::Race | ErrorKind::Fault | ErrorKind::Timeout | ErrorKind::BadInput)
        }
        None => row.judgement.verdict >= Verdict::Diverged,
    }
}

/// Searches the source of a GPU's results. The report and the search then both have all races that are known.
fn search(set: &mut Checked<'_>, reference: &Reference, runner: &Runner) -> Result<Search, Error> {
    let searched = Search::beside(set.case, reference, runner);
    let mut search = searched.map_err(|error| {
        let message =
            format!("its launches could not be replayed one by one, which takes `cuda` or `host`: {error}");
        Error::new(ErrorKind::NoVerdict, message)
    })?;
    search.include(reference.record.races.iter().cloned());
    set.report.races.clone_from(&search.survey.races);
    Ok(search)
}

/// Replaces all that the set has by the verdicts on the sample's launches.
fn compare_launches(
    set: &mut Checked<'_>,
    search: Search,
    options: &CheckOptions,
    runner: &Runner,
) -> Result<(), Error> {
    let (case, modes) = (set.case, modes(options));
    let (reference, races) = (set.report.reference.take(), search.survey.races.clone());
    let has_golden = reference.as_ref().is_some_and(|reference| reference.kind == ReferenceKind::Golden);
    let kernels = distinct(races.iter().map(|race| race.kernel.clone()));
    let doubt = if kernels.is_empty() { Doubt::VaryingReference } else { Doubt::Races { kernels } };
    set.report = CaseReport { reference, races, doubts: vec![doubt], ..CaseReport::new(case) };
    set.facts = SetFacts::default();
    let report = &mut set.report;
    let subjects = subjects(case, options, report)?;
    report.notes.extend(
        search.unwatched.iter().map(|why| format!("not every replayed launch was searched for races: {why}")),
    );

    let replayed = Replayed::new(case, &search, &modes, runner)?;
    report.replay = Some(replayed.report.clone());
    if let Some((reference, _)) = &replayed.runs {
        report.reference =
            Some(ReferenceReport::new(ReferenceKind::of(search.device.api), case, &reference.record));
        report.notes.extend_from_slice(&reference.record.notes);
        if has_golden {
            report.notes.push("the golden has only the results of a whole run, so it was set aside".into());
        }
    }
    for subject in &subjects {
        let first = report.results.len();
        let why = match &replayed.runs {
            Some((reference, runner)) if can_replay(subject.port) => {
                judge_subject(case, subject, &modes, reference, options, runner, report)?;
                report.results[first..].iter_mut().for_each(|row| replayed.narrow(row));
                continue;
            }
            Some(_) => {
                "it does not make the reference's launches one for one, so they cannot be replayed on it"
            }
            None => "no kernel is left that could be compared by itself",
        };
        let device = subject.device.as_ref().ok().and_then(Option::as_ref);
        report.results.extend(modes.iter().map(|&math| Row {
            is_named: subject.is_named,
            judgement: Judgement::without_run(Verdict::Inconclusive, why.into()),
            ..Row::new(subject.port, device.cloned(), math)
        }));
    }
    if let Some((reference, runner)) = replayed.runs {
        report.notes.extend(distinct(reference.probes().iter().flat_map(|probes| probes.notes())));
        set.facts.timing = reference.record.runs[&Math::Strict].timing;
        set.facts.replay = runner.replay.map(|replay| (replay, search));
    }
    Ok(())
}

fn modes(options: &CheckOptions) -> Vec<Math> {
    let mut modes =
        if options.modes.is_empty() { vec![Math::Strict, Math::Default] } else { options.modes.clone() };
    modes.sort();
    modes.dedup();
    modes
}

/// Those that are to run. The report is told of the others.
fn subjects<'a>(
    case: &'a Case,
    options: &CheckOptions,
    report: &mut CaseReport,
) -> Result<Vec<Subject<'a>>, Error> {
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
    Ok(subjects)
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
        timing,
        ..SetFacts::default()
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
