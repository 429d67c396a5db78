//! What a check found, as it is stored and printed.

pub(crate) mod figure;
mod judgement;
mod reach;
mod replay;
pub(crate) mod text;

use std::collections::BTreeMap;

pub(crate) use judgement::{Compared, Judgement};
pub(crate) use replay::{KernelReplay, KernelVerdict, Obstacle, ReplayReport};
use serde::{Deserialize, Serialize};

use self::figure::{Drawings, Figures};
use crate::base::error::ErrorKind;
use crate::base::verdict::Verdict;
use crate::base::{digest, files};
use crate::case::golden::{MadeFrom, Origin, Record};
use crate::case::{Case, Expect, Params, Port};
use crate::device::backend::{Compiler, Device, Math, Race};
use crate::device::run::{Activity, Timing};
use crate::prove::check::{Doubt, Reach, ReferenceKind};
use crate::prove::sanitize::Sanitized;

/// How a command ends. The numbers are its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Passed = 0,
    Wrong = 1,
    BadInput = 2,
    NoVerdict = 3,
}

impl Status {
    /// The word that a conclusion starts with.
    pub fn headline(self) -> &'static str {
        match self {
            Self::Passed => "PASSED",
            Self::Wrong => "FAILED",
            Self::BadInput | Self::NoVerdict => "NO VERDICT",
        }
    }

    /// A wrong port outranks a missing verdict.
    pub fn of(verdicts: impl IntoIterator<Item = Verdict>) -> Self {
        match verdicts.into_iter().max() {
            Some(Verdict::Identical | Verdict::Equivalent) => Self::Passed,
            Some(Verdict::Diverged | Verdict::Failed) => Self::Wrong,
            Some(Verdict::Skipped | Verdict::Inconclusive) | None => Self::NoVerdict,
        }
    }
}

/// What a [`crate::Check`] found. It prints as the table that `portproof check` shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use = "a report does not fail a test by itself; call `assert_passed`"]
pub struct Report {
    pub(crate) cases: Vec<CaseReport>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CaseReport {
    pub name: String,
    pub variant: String,
    /// Of the case file.
    pub sha256: Option<String>,
    pub parameters: Params,
    pub reference: Option<ReferenceReport>,
    /// What each kernel that the reference launched did. `None` if that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub activity: Option<Vec<Activity>>,
    /// Why the check could not be finished.
    pub problem: Option<String>,
    pub notes: Vec<String>,
    pub results: Vec<Row>,
    /// The case's ports that the options kept from being checked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// Of all parameter sets of the case that were checked. The first of them has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reach>,
    /// The evidence that those sets lack for a pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<Doubt>,
    /// Those of the CUDA source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub races: Vec<Race>,
    /// Set if the rows are of single launches, and not of the whole run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<ReplayReport>,
    #[serde(skip)]
    pub sanitized: Vec<Sanitized>,
    /// Those of its rows' figures, until a report takes them over.
    #[serde(skip)]
    pub drawings: Drawings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ReferenceReport {
    pub kind: ReferenceKind,
    /// The golden's record, unless it is compiled in or there is none.
    pub file: Option<String>,
    #[serde(flatten)]
    pub origin: Origin,
    pub made_from: Option<MadeFrom>,
    pub runs: BTreeMap<Math, ReferenceRun>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ReferenceRun {
    pub compiler: Compiler,
    pub observations: usize,
    #[serde(flatten)]
    pub speed: Speed,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Speed {
    pub launches: Option<u64>,
    pub seconds: Option<f64>,
    pub gpoints_per_second: Option<f64>,
    #[serde(skip)]
    pub is_cheap: bool,
}

impl From<Timing> for Speed {
    fn from(timing: Timing) -> Self {
        Self {
            launches: Some(timing.launches),
            seconds: Some(timing.seconds),
            gpoints_per_second: timing.gpoints_per_second(),
            is_cheap: timing.is_cheap(),
        }
    }
}

/// One port on one device in one mode.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Row {
    /// `reference` for the CUDA source itself.
    pub port: String,
    pub device: Option<Device>,
    pub math: Math,
    pub expect: Expect,
    /// Whether it was asked for by name, so that skipping it leaves no verdict.
    #[serde(default, rename = "named")]
    pub is_named: bool,
    pub made_from: Option<MadeFrom>,
    pub compiler: Option<Compiler>,
    /// For a port of an application, which has no `device`: the processor, and the runtimes that it loaded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_on: Option<String>,
    #[serde(flatten)]
    pub speed: Speed,
    #[serde(flatten)]
    pub judgement: Judgement,
    /// With a [`CaseReport::replay`], each kernel that was replayed. The row itself then never passes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replayed: Vec<KernelVerdict>,
    /// The kernels that it launched, as the script names them, and all that its program has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub launched: Vec<String>,
    #[serde(skip)]
    pub known_kernels: Vec<String>,
    /// The kind of error that ended its run, if one did.
    #[serde(skip)]
    pub failure: Option<ErrorKind>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub figures: Option<Figures>,
}

impl Row {
    pub fn new(port: Option<&Port>, device: Option<Device>, math: Math) -> Self {
        Self {
            port: port.map_or("reference".into(), |port| port.name.clone()),
            device,
            math,
            expect: port.map(|port| port.expect).unwrap_or_default(),
            is_named: true,
            made_from: port.and_then(MadeFrom::of_port),
            compiler: None,
            ran_on: None,
            speed: Speed::default(),
            judgement: Judgement::without_run(Verdict::Skipped, "it was not run".into()),
            replayed: Vec::new(),
            launched: Vec::new(),
            known_kernels: Vec::new(),
            failure: None,
            figures: None,
        }
    }

    /// Whether it is the sanitizer's finding on a port, which holds on every device.
    pub fn is_the_sanitizers(&self) -> bool {
        self.device.as_ref().is_some_and(|device| device.id == "sanitizer")
    }

    pub fn set_timing(&mut self, timing: Timing) {
        self.speed = timing.into();
    }
}

impl ReferenceReport {
    pub fn new(kind: ReferenceKind, case: &Case, record: &Record) -> Self {
        let runs = record.runs.iter().map(|(&math, run)| {
            (
                math,
                ReferenceRun {
                    compiler: run.compiler.clone(),
                    observations: run.observations.len()
                        + record.application.as_ref().map_or(0, |it| it.texts.len()),
                    speed: run.timing.into(),
                },
            )
        });
        let file = match (kind, &case.golden) {
            (ReferenceKind::Golden, Some(path)) => Some(path.display().to_string()),
            _ => None,
        };
        Self {
            kind,
            file,
            origin: record.origin.clone(),
            made_from: Some(record.made_from.clone()),
            runs: runs.collect(),
        }
    }
}

impl CaseReport {
    pub fn new(case: &Case) -> Self {
        Self {
            name: case.name.clone(),
            variant: case.variant.clone(),
            sha256: files::read_text(&case.request.path).ok().map(|text| digest::of_bytes(text.as_bytes())),
            parameters: case.params.clone(),
            ..Self::default()
        }
    }

    pub fn title(&self) -> String {
        crate::case::title(&self.name, &self.variant)
    }

    /// The verdicts that decide the outcome. A skip counts if it was asked for by name, or nothing ran.
    fn deciding(&self) -> Vec<Verdict> {
        let counted =
            self.results.iter().filter(|row| row.is_named || row.judgement.verdict != Verdict::Skipped);
        let mut verdicts: Vec<Verdict> = counted.map(|row| row.judgement.verdict).collect();
        let lacks_evidence = self.problem.is_some() || !self.doubts.is_empty() || self.replay.is_some();
        if verdicts.is_empty() || lacks_evidence {
            verdicts.push(Verdict::Skipped);
        }
        verdicts
    }
}

impl Report {
    pub(crate) fn status(&self) -> Status {
        Status::of(self.cases.iter().flat_map(CaseReport::deciding))
    }

    /// The worst verdict that counts. It is [`Verdict::Skipped`] if no verdict could be reached.
    pub fn verdict(&self) -> Verdict {
        self.cases.iter().flat_map(CaseReport::deciding).max().unwrap_or(Verdict::Skipped)
    }

    /// Whether something ran, and all that ran is identical or equivalent.
    pub fn passed(&self) -> bool {
        self.status() == Status::Passed
    }

    /// Fails a test unless the check [passed](Self::passed), and shows the table if so.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "the port did not pass\n\n{self}");
    }
}
