//! From a recording to a case with its golden, by way of a replay from the source.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::draft::{CapturedCase, Findings};
use super::epilogue::{Epilogue, Untested};
use super::place::{self, Staging};
use super::replay::{Agreement, Results};
use super::trace::{ContentStore, Event, SOURCE_FOLDER, Trace};
use super::{CASE_FILE, CaptureRecording, GOLDEN_FOLDER, PORT_FILE};
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::base::text::words::quoted;
use crate::case::golden::{self, Reference};
use crate::case::{Case, Request};
use crate::device::backend::{Device, Math};
use crate::job::Runner;
use crate::migrate::project::is_edited;
use crate::prove::check::{self, Keep};

#[derive(serde::Serialize)]
pub(crate) struct Captured {
    pub case: PathBuf,
    pub launches: usize,
    pub kernels: Vec<String>,
    pub uncaptured: Vec<String>,
    pub observations: usize,
    /// Whether `portproof cc` built the program, so that `replay` judges its port.
    pub ran_a_port: bool,
    pub replay: Agreement,
    /// `None` if the case is unproven, or its source races.
    pub golden: Option<PathBuf>,
    /// Of the inputs and the golden.
    pub bytes: u64,
    pub notes: Vec<String>,
}

/// A case that is being made in a folder of its own.
struct Maker<'a> {
    trace: &'a Trace,
    contents: &'a ContentStore,
    stage: Staging,
    draft: CapturedCase,
    device: &'a Device,
    runner: &'a Runner,
    findings: Findings,
}

struct Replayed {
    case: Case,
    reference: Reference,
    agreement: Agreement,
}

impl CaptureRecording {
    /// Writes the case, replays it on `device`, and stores its golden if that proves it. Only then does it touch `out`.
    pub fn make_case(
        &self,
        out: &Path,
        most_bytes: u64,
        device: &Device,
        runner: &Runner,
    ) -> Result<Captured, Error> {
        let trace = &self.trace;
        let gaps: String = trace.notes.iter().map(|note| format!("\nnote: {note}")).collect();
        if !trace.events.iter().any(|event| matches!(event, Event::Result { .. })) {
            let what = match trace.launches() {
                0 => "no launch was captured",
                _ => {
                    "the captured launches changed no memory; if the program only prints, compare that in an application case"
                }
            };
            return Err(Error::new(ErrorKind::NoVerdict, format!("{what}{gaps}")));
        }
        let mut maker = Maker::new(self, &trace.events, out, device, runner)?;
        let launches = maker.draft.launches;
        let (agreement, mut reference) = match maker.replay_with_likely_flags() {
            Ok(first) => match maker.with_epilogue(self, &first, out, most_bytes)? {
                Some((longer, replayed)) => {
                    maker = longer;
                    (replayed.agreement, Some(replayed.reference))
                }
                None => (first.agreement, Some(first.reference)),
            },
            Err(error) if error.kind == ErrorKind::Race => {
                let note = "the source races, so the case was not held against the application's results";
                maker.findings.notes.push(note.into());
                (Agreement::Races { reason: error.message }, None)
            }
            Err(error) => {
                let (home, aside) = place::for_unproven(out);
                maker.stage.place(&home)?;
                let (error, path) = (maker.stage.as_if_in(&home, &error.message), home.join(CASE_FILE));
                let aside = aside.map(|note| format!("\nnote: {note}")).unwrap_or_default();
                let message = format!(
                    "{} was written as unproven, since its replay failed: {error}{aside}{gaps}",
                    path.display()
                );
                return Err(Error::new(ErrorKind::NoVerdict, message));
            }
        };
        let ran_a_port = !trace.ports.is_empty();
        if ran_a_port {
            maker.judge_port(&agreement)?;
        } else if let Some(reference) = &mut reference {
            maker.adopt_results(&agreement, reference)?;
        }
        let case = maker.load()?;
        let mut bytes = input_bytes(&case);
        let is_proven = maker.findings.unproven.is_none();
        let golden = if is_proven && reference.is_some() { case.golden } else { None };
        if let (Some(golden), Some(mut reference)) = (&golden, reference) {
            let doubt = reference.record.runs[&Math::Default].doubt(None);
            maker.findings.notes.extend(doubt.map(|doubt| format!("`check` will be inconclusive: {doubt}")));
            reference.record.notes.extend(maker.findings.notes.iter().cloned());
            bytes += golden::save(&reference, golden)?;
        }
        maker.write(&maker.findings)?;
        let (home, aside) = if is_proven { (out.to_owned(), None) } else { place::for_unproven(out) };
        maker.stage.place(&home)?;
        Ok(Captured {
            case: home.join(CASE_FILE),
            launches,
            kernels: maker.draft.kernels,
            uncaptured: trace.uncaptured.keys().cloned().collect(),
            observations: maker.draft.results.len(),
            ran_a_port,
            replay: agreement,
            golden: golden.map(|path| home.join(GOLDEN_FOLDER).join(path.file_name().unwrap_or_default())),
            bytes,
            notes: aside.into_iter().chain(trace.notes.iter().cloned()).chain(maker.findings.notes).collect(),
        })
    }
}

fn input_bytes(case: &Case) -> u64 {
    let inputs: BTreeSet<PathBuf> = case.workload.input_files().into_iter().collect();
    inputs.iter().filter_map(|file| file.metadata().ok()).map(|found| found.len()).sum()
}

impl Replayed {
    /// The most that its inputs and golden can take.
    fn most_bytes(&self) -> u64 {
        let arrays = self.reference.record.runs.values().flat_map(|run| run.all());
        input_bytes(&self.case) + arrays.map(|recorded| recorded.layout.bytes() as u64).sum::<u64>()
    }
}

impl<'a> Maker<'a> {
    fn new(
        recording: &'a CaptureRecording,
        events: &[Event],
        out: &Path,
        device: &'a Device,
        runner: &'a Runner,
    ) -> Result<Self, Error> {
        let CaptureRecording { trace, contents, folder } = recording;
        let stage = Staging::new(out)?;
        stage.copy_in(folder, SOURCE_FOLDER)?;
        let draft = CapturedCase::new(trace, events, contents, stage.path())?;
        let findings = Findings { flags: trace.flags.clone().unwrap_or_default(), ..Findings::default() };
        Ok(Self { trace, contents, stage, draft, device, runner, findings })
    }

    fn results(&self) -> Results<'_> {
        Results { observed: &self.draft.results, added: self.draft.added_results, contents: self.contents }
    }

    fn write(&self, findings: &Findings) -> Result<(), Error> {
        let text = self.draft.text(self.trace, findings)?;
        Ok(files::write(&self.stage.path().join(CASE_FILE), text.as_bytes())?)
    }

    fn load(&self) -> Result<Case, Error> {
        Case::load(Request { path: self.stage.path().join(CASE_FILE), ..Request::default() })
    }

    /// The case with an epilogue, if the program's data leave something untested, and other values test it.
    fn with_epilogue(
        &self,
        recording: &'a CaptureRecording,
        first: &Replayed,
        out: &Path,
        most_bytes: u64,
    ) -> Result<Option<(Self, Replayed)>, Error> {
        let untested = Untested::of(&first.reference);
        if untested.count() == 0 || matches!(first.agreement, Agreement::Differs { .. }) {
            return Ok(None);
        }
        let Epilogue { events, kernels } = untested.epilogue(self.trace, &first.reference);
        if kernels.is_empty() {
            return Ok(None);
        }
        let mut longer = Self::new(recording, &events, out, self.device, self.runner)?;
        longer.findings = self.findings.clone();
        longer.findings.notes.push(format!(
            "the program's data show too little of {}, so the case ends with a launch of each on other values",
            quoted(&kernels)
        ));
        // A kernel need not work on values that its program never gives it.
        let Ok(replayed) = longer.replay() else { return Ok(None) };
        let reference = &replayed.reference;
        let is_better = Untested::of(reference).count() < untested.count()
            && !matches!(replayed.agreement, Agreement::Differs { .. })
            && reference.record.runs[&Math::Strict].silence(&replayed.case).is_none()
            && reference.record.is_repeatable == first.reference.record.is_repeatable
            && reference.record.races.is_empty()
            && replayed.most_bytes() <= most_bytes;
        Ok(is_better.then_some((longer, replayed)))
    }

    fn replay(&self) -> Result<Replayed, Error> {
        self.write(&Findings { unproven: Some("its replay did not finish"), ..self.findings.clone() })?;
        let case = self.load()?;
        let reference = check::measure(&case, self.device, &[], Keep::Marked, self.runner)?;
        let agreement = self.results().agreement(&reference)?;
        if matches!(agreement, Agreement::Differs { .. }) && !reference.record.races.is_empty() {
            return Err(check::race_refusal(&reference.record.races));
        }
        Ok(Replayed { case, reference, agreement })
    }

    fn replay_with_likely_flags(&mut self) -> Result<Replayed, Error> {
        let first = self.replay()?;
        if first.agreement != Agreement::Identical
            && self.trace.flags.is_none()
            && let Some(flag) =
                self.results().likely_flag(&first.case, &first.reference, self.device, self.runner)?
        {
            self.findings.flags.push(flag.into());
            let note =
                format!("the source gives the application's bits with {flag}, so the case has that flag");
            self.findings.notes.push(note);
            return self.replay();
        }
        Ok(first)
    }

    /// A GPU's results become the reference's default mode, if the replay gives them.
    fn adopt_results(&mut self, agreement: &Agreement, reference: &mut Reference) -> Result<(), Error> {
        match agreement {
            Agreement::Identical | Agreement::Races { .. } => {}
            Agreement::Rounding { relative_l2 } => self.findings.notes.push(format!(
                "the replay differs from the application by rounding or by the order of its threads: {relative_l2:.1e} in relative L2"
            )),
            Agreement::Differs { .. } => {
                self.findings.unproven = Some("its replay does not give the application's results");
                return Ok(());
            }
        }
        self.results().adopt(reference)?;
        let command = &self.trace.command;
        let label = format!("default mode is compared with the results of the application itself: {command}");
        reference.record.notes.insert(0, label);
        Ok(())
    }

    /// `check` migrates the source anew, which stands for the program's port only if that is unedited.
    /// Otherwise the case gets the program's port itself, or failing that passes none. Nor does it if the program disagreed.
    fn judge_port(&mut self, agreement: &Agreement) -> Result<(), Error> {
        let differs = matches!(agreement, Agreement::Differs { .. });
        let obstacle = match &self.trace.ports[..] {
            ports if !ports.iter().any(|port| is_edited(&port.text)) => None,
            [only] if !only.prints => {
                files::write(&self.stage.path().join(PORT_FILE), only.text.as_bytes())?;
                self.findings.port = Some(PORT_FILE);
                None
            }
            [_] => Some("the program's port is edited, and prints, which it cannot do in a case"),
            _ => Some(
                "the program has several ports and some are edited; capture each file's kernels apart, with `--kernel`",
            ),
        };
        let cause =
            if differs { Some("the program's own results were not those of its source") } else { obstacle };
        if let Some(cause) = cause {
            let each = self.draft.kernels.iter().map(|kernel| (kernel.clone(), cause.to_owned()));
            self.findings.uncaptured.extend(each);
            self.findings.notes.push(format!("no port passes, since {cause}"));
        }
        Ok(())
    }
}
