//! Why a port differs from its reference: where it first does, in what pattern, and from what cause.

mod cause;
mod locate;
mod pattern;
mod replay;
mod text;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use self::cause::{Cause, Experiments};
use self::pattern::Pattern;
use crate::base::array::Array;
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::base::verdict::{Basis, Mismatch, Verdict};
use crate::case::golden::{Contents, Recorded, Reference};
use crate::case::{Case, Port};
use crate::device::backend::{Device, Math};
use crate::device::run::Moment;
use crate::job::trace::{self, Side};
use crate::job::{self, Runner};
use crate::prove::check::result::{Compared, Judgement, ReferenceReport, Row};
use crate::prove::check::{self, ReferenceKind};

pub(crate) struct ExplainOptions<'a> {
    /// Strict, and then default, if `None`.
    pub math: Option<Math>,
    pub reference: Option<ReferenceKind>,
    /// A new folder for the first bad launch as a case.
    pub save: Option<&'a Path>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Explanation {
    pub name: String,
    pub variant: String,
    pub reference: ReferenceReport,
    /// The check of the mode that is explained: the first that does not pass, or else the first that differs.
    pub result: Row,
    /// The first that does not pass, or else the first that differs.
    pub first_observation: Option<Compared>,
    /// The first launch that is at fault. For a port that passes, the first that rounds otherwise.
    pub first_launch: Option<FirstLaunch>,
    pub patterns: Vec<Pattern>,
    pub cause: Option<Cause>,
    pub drift: Vec<DriftPoint>,
    pub saved: Option<PathBuf>,
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FirstLaunch {
    #[serde(flatten)]
    moment: Moment,
    /// Those that differ, or where only a digest is known, those that it can write.
    buffers: Vec<String>,
    /// The first element that is at fault, or else the largest error.
    element: Option<Mismatch>,
    /// The launch by itself, from the reference's inputs.
    replay: Option<Judgement>,
    /// How many earlier launches looked unusual, and proved to be rounding.
    passed_over: usize,
}

impl FirstLaunch {
    /// Its kernel, if that is wrong by itself, from the reference's inputs.
    pub fn faulty_kernel(&self) -> Option<&str> {
        let is_wrong = self.replay.as_ref()?.verdict >= Verdict::Diverged;
        is_wrong.then_some(&self.moment.kernel)
    }
}

/// The drift at one time.
#[derive(Serialize, Deserialize)]
pub(crate) struct DriftPoint {
    pub at: String,
    pub buffer: String,
    pub relative_l2: Option<f64>,
    pub is_estimate: bool,
    pub limit: Option<f64>,
    pub verdict: Option<Verdict>,
}

/// A port that has been judged in one mode, with its observations.
struct CheckedPort<'a> {
    port: &'a Port,
    side: Side<'a>,
    reference: &'a Reference,
    row: Row,
    spool: TempDir,
}

impl<'a> CheckedPort<'a> {
    fn new(
        port: &'a Port,
        side: Side<'a>,
        reference: &'a Reference,
    ) -> Result<(Self, Option<ErrorKind>), Error> {
        let (Side { case, device, math, runner, .. }, spool) = (side, files::scratch_folder()?);
        let (row, failure) =
            match check::judge_port(case, port, device, math, reference, runner, spool.path()) {
                Ok(row) => (row, None),
                Err(error) => {
                    let verdict = check::blame(&error, Some(port)).ok_or_else(|| error.clone())?;
                    let judgement = Judgement::without_run(verdict, error.message);
                    (Row { judgement, ..Row::new(Some(port), Some(device.clone()), math) }, Some(error.kind))
                }
            };
        Ok((Self { port, side, reference, row, spool }, failure))
    }

    fn first_observation(&self) -> Option<&Compared> {
        let with = |is_wanted: fn(Verdict) -> bool| {
            self.row.judgement.observations.iter().find(|compared| is_wanted(compared.finding.verdict))
        };
        with(|verdict| verdict == Verdict::Diverged)
            .or_else(|| with(|verdict| !verdict.passes()))
            .or_else(|| with(|verdict| verdict != Verdict::Identical))
    }

    fn recorded(&self, compared: &Compared) -> Option<&'a Recorded> {
        let mut all = self.reference.record.runs[&self.side.math].observations.iter();
        all.find(|r| (&r.observation.name, r.observation.index) == (&compared.name, compared.index))
    }

    /// The pattern and cause of an observation's difference. `launch` has the buffer before it, and its block.
    fn diagnose(
        &self,
        compared: &Compared,
        launch: Option<(&Array, [u32; 3])>,
    ) -> Result<(Vec<Pattern>, Option<Cause>), Error> {
        let Self { port, side, reference, .. } = *self;
        let recorded = if compared.finding.basis == Basis::Layout { None } else { self.recorded(compared) };
        let Some(recorded) = recorded else {
            return Ok((Vec::new(), None));
        };
        let actual = &job::spooled(self.spool.path(), &recorded.observation)?;
        let expected =
            if let Contents::Array(name) = &recorded.contents { Some(reference.array(name)?) } else { None };
        let (expected, spool, (before, block)) = (expected.as_ref(), self.spool.path(), launch.unzip());
        let patterns = expected.map(|expected| pattern::describe(expected, actual, before, block));
        let cause = Experiments { port, side, reference, recorded, spool, expected, actual }
            .cause(self.row.speed.is_cheap)?;
        Ok((patterns.unwrap_or_default(), cause))
    }

    /// The observations of one name, in order.
    fn drift_of(&self, name: &str) -> Vec<DriftPoint> {
        let point = |Compared { name, index, at, finding }: &Compared| DriftPoint {
            at: at.clone().unwrap_or_else(|| format!("observation {index}")),
            buffer: name.clone(),
            relative_l2: finding.relative_l2,
            is_estimate: finding.basis == Basis::Fingerprint,
            limit: finding.limit,
            verdict: Some(finding.verdict),
        };
        self.row.judgement.observations.iter().filter(|compared| compared.name == name).map(point).collect()
    }
}

pub(crate) fn explain(
    case: &Case,
    port: &Port,
    device: &Device,
    options: &ExplainOptions<'_>,
    runner: &Runner,
) -> Result<Explanation, Error> {
    let modes = options.math.map_or(vec![Math::Strict, Math::Default], |math| vec![math]);
    let (kind, reference) = check::reference(case, options.reference, &modes, runner)?;
    let side = |math: Math| Side { case, port: Some(&port.name), device, math, runner };
    let (mut checked, mut failure) = CheckedPort::new(port, side(modes[0]), &reference)?;
    if let (Some(&math), true) = (modes.get(1), checked.row.judgement.verdict.passes()) {
        let other = CheckedPort::new(port, side(math), &reference)?;
        if other.0.row.judgement.verdict > checked.row.judgement.verdict {
            (checked, failure) = other;
        }
    }

    if checked.row.judgement.verdict == Verdict::Diverged {
        check::require_no_races(case, &reference, runner)?;
    }

    let mut explanation = Explanation {
        name: case.name.clone(),
        variant: case.variant.clone(),
        reference: ReferenceReport::new(kind, case, &reference.record),
        result: checked.row.clone(),
        first_observation: checked.first_observation().cloned(),
        first_launch: None,
        patterns: Vec::new(),
        cause: None,
        drift: Vec::new(),
        saved: None,
        notes: reference.probes().iter().flat_map(|probes| probes.notes()).collect(),
    };
    let save = if checked.row.judgement.verdict.passes() { None } else { options.save };
    if failure == Some(ErrorKind::Fault) {
        let moment = trace::last_launch(checked.side, &reference.record.inputs)?;
        explanation.first_launch = moment.map(|moment| FirstLaunch {
            moment,
            buffers: Vec::new(),
            element: None,
            replay: None,
            passed_over: 0,
        });
        if let (Some(launch), Some(folder)) = (&explanation.first_launch, save) {
            explanation.saved = locate::save(&checked, launch.moment.launch, folder)?;
        }
    } else if let Some(first) = checked.first_observation() {
        locate::fill(&mut explanation, &checked, save)?;
        let replay = explanation.first_launch.as_ref().and_then(|launch| launch.replay.as_ref());
        // Where no replay shows the difference, the whole run must.
        if replay.is_none_or(|replay| replay.verdict.passes()) && explanation.cause.is_none() {
            let (patterns, cause) = checked.diagnose(first, None)?;
            explanation.cause = cause;
            if explanation.patterns.is_empty() {
                explanation.patterns = patterns;
            }
        }
        if explanation.drift.is_empty() {
            explanation.drift = checked.drift_of(&first.name);
        }
    }
    if save.is_some() && explanation.saved.is_none() {
        let why = if explanation.first_launch.is_some() {
            "the launch cannot be replayed"
        } else {
            "no launch was found"
        };
        explanation.notes.push(format!("nothing was saved, as {why}"));
    }
    Ok(explanation)
}
