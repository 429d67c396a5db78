//! Everything that a report tried, or that stands in the way of a pass, as one list.
//!
//! Nothing that a run holds can make its items better than its exit code.

use super::changes::ChangeKind;
use super::document::{Document, PlacedRow};
use super::run::StoredRun;
use super::{coherence, scope};
use crate::base::text::seconds;
use crate::base::text::words::{counted, listed};
use crate::base::verdict::Verdict;
use crate::case::title;
use crate::device::backend::Math;
use crate::prove::check::Doubt;
use crate::prove::check::result::Status;
use crate::speed::TO_CHECK_THE_SIZE;
use crate::speed::result::REFERENCE;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum State {
    Passed,
    /// No pass, and yet it does not decide the exit code: a skip that nobody asked for by name, or a doubt.
    Reserved,
    NoVerdict,
    Wrong,
}

impl From<Status> for State {
    fn from(status: Status) -> Self {
        match status {
            Status::Passed => Self::Passed,
            Status::Wrong => Self::Wrong,
            Status::BadInput | Status::NoVerdict => Self::NoVerdict,
        }
    }
}

impl State {
    /// For a run that the user did not ask for by name, which may be skipped.
    fn of(verdict: Verdict) -> Self {
        if verdict == Verdict::Skipped { Self::Reserved } else { Status::of([verdict]).into() }
    }
}

/// One thing that was tried, or that stands in the way of a pass.
pub(crate) struct ReportItem {
    pub suite: String,
    pub name: String,
    pub state: State,
    pub detail: String,
    /// What the conclusion says of it and its like, unless it is passed or is a run, which are counted.
    pub clause: Option<&'static str>,
    pub seconds: Option<f64>,
    pub topic: Topic,
}

/// The items of which the summary says one thing for many.
pub(crate) enum Topic {
    Run(CheckedRun),
    Race { kernel: String },
    Other,
}

pub(crate) struct CheckedRun {
    pub case: String,
    pub port: String,
    pub device: Option<String>,
    pub verdict: Verdict,
    pub reason: Option<String>,
}

pub(super) fn of(document: &Document) -> Vec<ReportItem> {
    let mut items = Items::default();
    document.runs.iter().for_each(|run| items.add_run(run));
    if items.0.is_empty() {
        items.add(
            ["report", "results"],
            State::NoVerdict,
            "there are no results",
            "The files hold no results.".into(),
        );
    }
    items.add_comparisons(document);
    items.add_scope(document);
    items.add_doubts(document);
    items.0
}

#[derive(Default)]
struct Items(Vec<ReportItem>);

impl Items {
    fn add(&mut self, [suite, name]: [&str; 2], state: State, clause: &'static str, detail: String) {
        let clause = (state != State::Passed).then_some(clause);
        self.0.push(ReportItem {
            suite: suite.into(),
            name: name.into(),
            state,
            detail,
            clause,
            seconds: None,
            topic: Topic::Other,
        });
    }

    fn add_run(&mut self, run: &StoredRun) {
        let start = self.0.len();
        self.add_checks(run);
        self.add_races(run);
        self.add_benchmarks(run);
        for mutations in &run.mutations {
            for port in &mutations.ports {
                let state = port.status(mutations.least_score).into();
                let clause = if port.unmutated.is_some() {
                    "a port did not pass before it was mutated"
                } else {
                    "a case does not catch enough planted faults"
                };
                let detail =
                    format!("Mutation of {}: {}.", mutations.case, port.conclusion(mutations.least_score));
                self.add([&mutations.case, &format!("mutants of {}", port.port)], state, clause, detail);
            }
        }
        for migration in run.migrations.iter().filter(|migration| migration.case.is_none()) {
            let refused: Vec<_> = migration.kernels().filter(|kernel| !kernel.refusals.is_empty()).collect();
            let (assessment, title) = (&migration.assessment, migration.title());
            let (state, names) = match assessment.refused {
                0 => (State::Passed, String::new()),
                _ => (State::Wrong, format!(": {}", listed(refused.iter().map(|kernel| &kernel.cuda_name)))),
            };
            let causes = match listed(assessment.blockers.iter().map(|blocker| &blocker.feature)) {
                features if features.is_empty() => features,
                features => format!("\nheld up by {features}"),
            };
            let detail = format!(
                "The migrator refuses {} of {} in {title}{names}.{causes}",
                assessment.refused,
                counted(assessment.kernels, "kernel")
            );
            self.add(["migration", &title], state, "the migrator refuses a kernel", detail);
        }

        let ended = match run.exit_code {
            0 => State::Passed,
            1 => State::Wrong,
            _ => State::NoVerdict,
        };
        let (place, clause) = (["commands", run.title()], "a command did not end well");
        for problem in &run.problems {
            let state = if self.0.len() == start { ended.max(State::NoVerdict) } else { State::NoVerdict };
            self.add(place, state, clause, format!("{}: {problem}", run.title()));
        }
        if ended > self.0[start..].iter().map(|item| item.state).max().unwrap_or(State::Passed) {
            let detail =
                format!("{}: `{}` ended with exit code {}.", run.title(), run.command, run.exit_code);
            self.add(place, ended, clause, detail);
        }
    }

    fn add_checks(&mut self, run: &StoredRun) {
        for case in &run.cases {
            for row in &case.results {
                let (placed, judgement) = (PlacedRow { run, case, row }, &row.judgement);
                let emulated = if placed.is_emulated() { ", against an emulated reference" } else { "" };
                let lines = [format!("{}{emulated}", judgement.verdict)]
                    .into_iter()
                    .chain(judgement.reason.clone())
                    .chain(judgement.notes.clone());
                self.0.push(ReportItem {
                    suite: case.title(),
                    name: placed.subject(),
                    state: if row.is_named {
                        Status::of([judgement.verdict]).into()
                    } else {
                        State::of(judgement.verdict)
                    },
                    detail: lines.collect::<Vec<_>>().join("\n"),
                    clause: None,
                    seconds: row.speed.seconds,
                    topic: Topic::Run(CheckedRun {
                        case: case.name.clone(),
                        port: row.port.clone(),
                        device: row.device.as_ref().map(ToString::to_string),
                        verdict: judgement.verdict,
                        reason: judgement.reason.clone(),
                    }),
                });
            }
            let is_unrun = case.results.iter().all(|row| row.judgement.verdict == Verdict::Skipped);
            if let Some(problem) = case.problem.as_deref().or(is_unrun.then_some("no port ran")) {
                let detail = format!("{} has no verdict in {}: {problem}", case.title(), run.title());
                self.add([&case.title(), "check"], State::NoVerdict, "a case could not be checked", detail);
            }
            for doubt in case
                .doubts
                .iter()
                .filter(|doubt| case.races.is_empty() || !matches!(doubt, Doubt::Races { .. }))
            {
                let detail = format!("{} has no verdict in {}: {doubt}", case.name, run.title());
                self.add([&case.name, "evidence"], State::NoVerdict, "evidence is missing", detail);
            }
        }
    }

    /// A race is the source's fault, and no port's. It leaves no verdict if it kept the whole run from being compared.
    fn add_races(&mut self, run: &StoredRun) {
        for case in &run.cases {
            let state = if case.replay.is_some() { State::NoVerdict } else { State::Reserved };
            self.0.extend(case.races.iter().map(|race| ReportItem {
                suite: case.title(),
                name: format!("race in {}", race.kernel),
                state,
                detail: format!("{}: {race}", case.name),
                clause: Some("the CUDA source races"),
                seconds: None,
                topic: Topic::Race { kernel: race.kernel.clone() },
            }));
        }
    }

    fn add_benchmarks(&mut self, run: &StoredRun) {
        for case in run.benchmarks.iter().flat_map(|benchmark| &benchmark.cases) {
            for (size, entry) in
                case.sizes.iter().flat_map(|size| size.entries.iter().map(move |entry| (size, entry)))
            {
                let on = entry.device.as_ref().map(|device| format!(" on {device}")).unwrap_or_default();
                let (suite, name) = (title(&case.name, &size.variant), format!("time of {}{on}", entry.port));
                let (state, clause, what) =
                    match (entry.verdict.filter(|verdict| !verdict.passes()), entry.baseline) {
                        (Some(verdict), _) if !entry.is_unchecked() => {
                            let why = entry.reason.as_deref().unwrap_or_default();
                            (
                                if entry.port == REFERENCE { State::Reserved } else { State::of(verdict) },
                                "not everything was timed",
                                format!("is not timed, as it is {verdict}: {why}"),
                            )
                        }
                        (_, Some(change)) if change.is_slowdown() => (
                            State::Wrong,
                            "a port has become slower",
                            format!("takes {:.2} times as long as its baseline.", change.ratio),
                        ),
                        _ if entry.is_unchecked() && case.accepts_unchecked_size => (
                            State::Reserved,
                            "a timed size was left unchecked, as `--unchecked-size` allows",
                            "is timed, but NOT checked at this size, which `--unchecked-size` allowed."
                                .into(),
                        ),
                        _ if entry.is_unchecked() => {
                            let why = entry.reason.as_ref().map(|why| format!("\n{why}")).unwrap_or_default();
                            (
                                State::NoVerdict,
                                "a timed size could not be checked",
                                format!("is timed, but NOT checked at this size{why}\n{TO_CHECK_THE_SIZE}"),
                            )
                        }
                        _ => (
                            State::Passed,
                            "",
                            entry
                                .wall_seconds()
                                .map_or("is not timed.".into(), |time| format!("takes {}.", seconds(time))),
                        ),
                    };
                self.add([&suite, &name], state, clause, format!("{suite}: {}{on} {what}", entry.port));
            }
            let is_untimed =
                case.sizes.iter().flat_map(|size| &size.entries).all(|entry| entry.timed.is_none());
            if let Some(problem) = case.problem.as_deref().or(is_untimed.then_some("nothing was timed")) {
                let detail =
                    format!("The timing of {} in {} was not finished: {problem}", case.name, run.title());
                self.add([&case.name, "bench"], State::NoVerdict, "not everything was timed", detail);
            }
        }
    }

    fn add_scope(&mut self, document: &Document) {
        let mut add = |name: &str, clause, details: Vec<(&str, String)>| {
            for (case, detail) in details {
                self.add([case, name], State::Reserved, clause, detail);
            }
        };
        add(
            "measured limits",
            "a pass rests on a tolerance that the case sets itself",
            scope::own_limits(document),
        );
        add("coverage", "a case does not cover all of its program", scope::not_covered(document));
        add("all kernels", "a migrated kernel is in no case", scope::in_no_case(document));
        add("all ports", "not every port was checked", scope::left_out(document));
        add(
            "strict mode",
            "a port was not checked in strict mode",
            scope::lacking_mode(document, Math::Strict),
        );
        add(
            "default mode",
            "a port was not checked in default mode",
            scope::lacking_mode(document, Math::Default),
        );
    }

    fn add_doubts(&mut self, document: &Document) {
        let mut add = |name: &str, state, clause, details: Vec<String>| {
            details.into_iter().for_each(|detail| self.add(["report", name], state, clause, detail));
        };
        let sentence = |names: Vec<String>, say: &dyn Fn(String) -> String| {
            Vec::from_iter((!names.is_empty()).then(|| say(listed(names))))
        };
        add("all parts", State::NoVerdict, "a part is missing", coherence::missing_parts(document));
        add(
            "same sources",
            State::NoVerdict,
            "the results were made from different sources or parameters",
            coherence::different_sources(document),
        );
        add(
            "same parameters",
            State::Reserved,
            "the results were made with different parameters or case files",
            coherence::different_parameters(document),
        );
        let unknown = coherence::unknown_sources(document).into_iter().map(str::to_owned).collect();
        let say = |runs| {
            format!(
                "An earlier portproof wrote {runs}, and did not record the sources. They may not be those of the other results."
            )
        };
        add(
            "known sources",
            State::Reserved,
            "it is not known whether all results have the same sources",
            sentence(unknown, &say),
        );

        let checked = document.cases().filter_map(|(_, case)| Some((&case.name, case.reference.as_ref()?)));
        let mutations = document.runs.iter().flat_map(|run| &run.mutations);
        let mutated =
            mutations.flat_map(|all| all.references.values().map(move |reference| (&all.case, reference)));
        let emulated = checked
            .chain(mutated)
            .filter(|(_, reference)| reference.origin.emulated)
            .map(|(name, _)| name)
            .chain(document.benched_cases().filter(|case| case.emulated).map(|case| &case.name))
            .cloned();
        let say = |cases| {
            format!(
                "For {cases}, the reference was emulated on a CPU. A GPU may compute otherwise; `portproof record` on one stores what it does."
            )
        };
        add(
            "reference on a GPU",
            State::Reserved,
            "the CUDA reference was emulated, not run on a GPU",
            sentence(emulated.collect(), &say),
        );
    }

    fn add_comparisons(&mut self, document: &Document) {
        for comparison in &document.comparisons {
            let name = format!("against {}", comparison.baseline);
            let state = if comparison.compared == 0 { State::NoVerdict } else { State::Passed };
            let detail =
                format!("Compared {} with {}.", counted(comparison.compared, "result"), comparison.baseline);
            self.add(["baseline", &name], state, "nothing could be compared with the baseline", detail);
            for change in &comparison.changes {
                let (state, clause) = match change.kind {
                    ChangeKind::Regression => (State::Wrong, "there is a regression since the baseline"),
                    ChangeKind::Lost => (State::NoVerdict, "a result of the baseline is lost"),
                    _ => continue,
                };
                let detail = format!("{} was {}, and is now {}.", change.subject, change.before, change.now);
                self.add(["baseline", &change.subject], state, clause, detail);
            }
        }
    }
}
