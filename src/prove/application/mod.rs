//! Checks application cases: unchanged programs, compared by what they write.
//!
//! A [`Program`] is one side, built in a [`workspace`] of its own. [`reference`] makes of the application's runs what
//! `check` makes of CUDA source, so goldens, limits, results and reports are those of any case. Only [`text`] is judged here.

mod draft;
mod facts;
mod flags;
mod folder;
mod judge;
mod loops;
mod outputs;
mod process;
mod program;
mod provenance;
mod reads;
mod reference;
mod text;
mod watch;
mod workspace;

pub(crate) use draft::draft;
pub(crate) use judge::{Defendant, Judge};
pub(crate) use loops::{LoopLog, TUNE_SECONDS};
pub(crate) use program::Program;
pub(crate) use reference::{measure, reference};

use std::collections::BTreeMap;

use self::loops::{Coverage, Watched};
use self::outputs::Written;
use self::program::{CHEAP_SECONDS, application};
use crate::base::error::{Error, ErrorKind};
use crate::base::text::words::{distinct, listed, quoted};
use crate::base::verdict::Verdict;
use crate::case::application::Side;
use crate::case::golden::{MadeFrom, Reference};
use crate::case::{Case, Port};
use crate::device::backend::Math;
use crate::job::Runner;
use crate::prove::check::result::figure::{self, Drawings};
use crate::prove::check::result::{CaseReport, Judgement, ReferenceReport, Row, Speed};
use crate::prove::check::{self, CheckOptions, Doubt, Reach, Sanitize};

const ONLY_OUTPUTS: &str =
    "only outputs are compared; races, stray accesses and code that never ran are not looked for";
const ONLY_LOOPS: &str = "faults outside the directive loops, and branches that these inputs never take";

/// As [`check::check`].
pub(crate) fn check(
    sets: &[Case],
    chosen: &dyn Fn(usize) -> bool,
    options: &CheckOptions,
    runner: &Runner,
) -> Result<Vec<CaseReport>, Error> {
    let (mut reports, mut gaps, mut coverage) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (_, case) in sets.iter().enumerate().filter(|&(position, _)| chosen(position)) {
        let mut report = CaseReport::new(case);
        match check_set(case, options, runner, &mut report, &mut coverage) {
            Ok(more) => gaps.extend(more),
            Err(error) if error.is_the_users() => return Err(error),
            Err(error) => report.problem = Some(error.message),
        }
        if let Err(unproven) = case.require_proven() {
            let also = report.problem.take().map(|problem| format!("\nalso, {problem}")).unwrap_or_default();
            report.problem = Some(format!("{unproven}{also}"));
        }
        reports.push(report);
    }
    // What one set does not reach, another may.
    let has_all_sets = reports.len() == sets.len() && reports.iter().all(|report| report.problem.is_none());
    if let Some(first) = reports.first_mut() {
        for (port, coverage) in coverage {
            let mut places = coverage.map(|it| it.unreached_places()).unwrap_or_default();
            places.retain(|place| !sets[0].unchecked.kernels.contains(place));
            if !places.is_empty() && has_all_sets {
                first.doubts.push(Doubt::UnreachedLoops { port, places });
            } else if !places.is_empty() {
                gaps.push(format!(
                    "these sets run no two iterations of the parallel loops at {}",
                    listed(places)
                ));
            }
        }
        first.reach = Some(Reach {
            gaps: distinct(sets[0].gaps.iter().cloned().chain(gaps)),
            left_out: first.left_out.clone(),
            unchecked: sets[0].unchecked.clone(),
            ..Reach::default()
        });
    }
    Ok(reports)
}

/// The ports that `names` asks for, or all of them.
pub(crate) fn ports<'a>(case: &'a Case, names: &[String]) -> Result<Vec<&'a Port>, Error> {
    if case.ports.is_empty() {
        return Err(Error::bad_input(format!(
            "`{}` has no port to compare with its application; add one to {}, such as\n    \
             [ports.sycl]\n    build = \"make -C sycl\"\n    command = \"sycl/app\"",
            case.name,
            case.request.path.display()
        )));
    }
    if names.is_empty() {
        return Ok(case.ports.iter().collect());
    }
    distinct(names).into_iter().map(|name| case.port(name)).collect()
}

pub(crate) fn refuse_device(case: &Case) -> Error {
    Error::bad_input(format!(
        "`--on` does not apply to the application case `{}`, whose programs choose their own devices\n\
         set their variables, such as PORTPROOF_DEVICE or ONEAPI_DEVICE_SELECTOR, in a port's `command`",
        case.name
    ))
}

/// Fills the report, and gives what its verdicts do not cover. A port's `coverage` is `None` once a set has left it unknown.
fn check_set(
    case: &Case,
    options: &CheckOptions,
    runner: &Runner,
    report: &mut CaseReport,
    coverage: &mut BTreeMap<String, Option<Coverage>>,
) -> Result<Vec<String>, Error> {
    if !options.on.is_empty() {
        return Err(refuse_device(case));
    }
    if options.sanitize == Sanitize::Thorough {
        case.require_kernels("--sanitize")?;
    }
    let ports = ports(case, &options.ports)?;
    let is_left_out = |port: &&Port| ports.iter().all(|chosen| chosen.name != port.name);
    report.left_out = case.ports.iter().filter(is_left_out).map(|port| port.name.clone()).collect();
    let mut modes =
        if options.modes.is_empty() { vec![Math::Strict, Math::Default] } else { options.modes.clone() };
    modes.sort();
    modes.dedup();

    let (kind, reference) = reference(case, options.reference, &modes, runner)?;
    report.reference = Some(ReferenceReport::new(kind, case, &reference.record));
    report.notes.extend_from_slice(&reference.record.notes);
    let judge = Judge::new(case, &reference, runner)?;
    for port in ports {
        let trial = Trial { case, port, reference: &reference, judge: &judge, runner };
        let (rows, watched) = trial.watched_rows(&modes, options.draws.then_some(&mut report.drawings))?;
        report.results.extend(rows);
        match (coverage.entry(port.name.clone()).or_insert(Some(Coverage::default())), watched) {
            (Some(so_far), Some(Watched::Clean { coverage, .. })) => so_far.add(coverage),
            (so_far, _) => *so_far = None,
        }
    }

    let mut gaps = judge.gaps();
    let others = quoted(reference.record.application.iter().flat_map(|recorded| &recorded.other_files));
    if !others.is_empty() {
        gaps.push(format!("the reference also writes {others}, which [outputs] does not list"));
    }
    let are_all_watched = coverage.values().all(Option::is_some);
    gaps.push(if are_all_watched { ONLY_LOOPS } else { ONLY_OUTPUTS }.into());
    Ok(gaps)
}

/// One port against one reference.
pub(crate) struct Trial<'a> {
    pub case: &'a Case,
    pub port: &'a Port,
    pub reference: &'a Reference,
    pub judge: &'a Judge<'a>,
    pub runner: &'a Runner,
}

impl Trial<'_> {
    /// A row for each of `modes`, of which strict mode is the first. An error means that no port can be judged.
    pub fn rows(&self, modes: &[Math], drawings: Option<&mut Drawings>) -> Result<Vec<Row>, Error> {
        Ok(self.watched_rows(modes, drawings)?.0)
    }

    /// The same, with what the watch has shown if the port has directive loops.
    fn watched_rows(
        &self,
        modes: &[Math],
        mut drawings: Option<&mut Drawings>,
    ) -> Result<(Vec<Row>, Option<Watched>), Error> {
        let (mut rows, mut watched): (Vec<Row>, _) = (Vec::new(), None);
        for &math in modes {
            let is_identical_in_strict = rows
                .iter()
                .any(|row| row.math == Math::Strict && row.judgement.verdict == Verdict::Identical);
            let defendant = Defendant { math, expect: self.port.expect, is_identical_in_strict };
            let mut row = Row::new(Some(self.port), None, math);
            let judged = if rows.iter().any(|row| row.failure == Some(ErrorKind::Timeout)) {
                Err(Error::new(ErrorKind::NotTried, "it hung in the mode before"))
            } else {
                self.fill(&mut row, defendant, &mut watched)
            };
            match (judged, &mut drawings) {
                (Ok(written), Some(drawings)) => {
                    row.figures =
                        Some(figure::draw(self.case, self.reference, &row, written.spool.path(), drawings));
                }
                (Ok(_), None) => {}
                (Err(error), _) => {
                    let verdict = check::blame(&error, Some(self.port)).ok_or_else(|| error.clone())?;
                    (row.failure, row.judgement) =
                        (Some(error.kind), Judgement::without_run(verdict, error.message));
                }
            }
            rows.push(row);
        }
        Ok((rows, watched))
    }

    /// Gives the run that counts. A port with directive loops is `watched` in its first mode.
    fn fill(
        &self,
        row: &mut Row,
        defendant: Defendant,
        watched: &mut Option<Watched>,
    ) -> Result<Written, Error> {
        let side = application(self.case).port(&self.port.name).expect("each port has its side");
        let mut program = Program::build(self.case, side, row.math, Some(self.reference), self.runner)?;
        let (judged, log) = (self.judge_runs(&mut program, side, row, defendant), program.loop_log());
        if !log.has_loops() {
            return judged;
        }
        let watched = watched.get_or_insert_with(|| self.watch(&mut program, defendant));
        log.amend(watched, &mut row.judgement);
        match (judged, watched) {
            (Err(error), Watched::Fault(fault)) if !error.message.contains(&*fault) => {
                Err(Error::new(ErrorKind::Fault, format!("{fault}\nalso, {error}")))
            }
            (judged, _) => judged,
        }
    }

    /// A port with a race may be right once, so it runs twice, and the worse run counts. Gives that run.
    fn judge_runs(
        &self,
        program: &mut Program<'_>,
        side: &Side,
        row: &mut Row,
        defendant: Defendant,
    ) -> Result<Written, Error> {
        let mut written = program.run()?;
        let facts = program.facts().expect("it has run").clone();
        (row.compiler, row.ran_on) = (Some(facts.compiler.clone()), Some(facts.ran_on.clone()));
        row.made_from = Some(MadeFrom::default().with_sources(facts.sources.clone()));
        row.judgement = self.judge.judge(&written, defendant)?;

        let (verdict, mut seconds) = (row.judgement.verdict, written.seconds);
        if verdict < Verdict::Diverged && (seconds <= CHEAP_SECONDS || verdict != Verdict::Identical) {
            let second = program.run().map_err(|error| error.within("in its second run"))?;
            seconds = seconds.min(second.seconds);
            if second.hashes != written.hashes {
                let mut judgement = self.judge.judge(&second, defendant)?;
                if judgement.verdict > verdict {
                    judgement
                        .notes
                        .push("that was its second run; the first was better, so it may have a race".into());
                    (row.judgement, written) = (judgement, second);
                }
            }
        }
        if side.build.is_none() && !facts.compiled_sources.is_empty() {
            let programs = quoted(&facts.compiled_sources);
            row.judgement.notes.push(format!(
                "it has no `build`, so {programs} ran as it was, and may be older than its sources"
            ));
        }
        row.speed = Speed { seconds: Some(seconds), ..Speed::default() };
        if row.judgement.verdict < Verdict::Diverged
            && let Some(suspicion) = self.judge.suspicion(&facts)
        {
            (row.judgement.verdict, row.judgement.reason) = (Verdict::Inconclusive, Some(suspicion));
        }
        Ok(written)
    }
}
