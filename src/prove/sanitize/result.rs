//! What the sanitizer found in a port, and how much of the port's work it looked at.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::shown_path;
use crate::base::files;
use crate::base::text::indented;
use crate::base::verdict::Verdict;
use crate::case::Case;

const MOST_SHOWN: usize = 20;
const MOST_RUNS_SHOWN: usize = 6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sanitized {
    pub case: String,
    pub variant: String,
    pub port: String,
    pub findings: Vec<SanitizerFinding>,
    /// Whether a launch had so many reports that the counts, and perhaps findings, fall short.
    pub truncated: bool,
    pub coverage: Vec<Coverage>,
    /// Why the run that the launches were taken from did not come to its end.
    pub cut_short: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FindingKind {
    Race,
    StrayRead,
    StrayWrite,
    StrayIndex,
    Uninitialised,
    Divergence,
    Other,
}

/// All the reports of one kind at the same lines. The details are those of the first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SanitizerFinding {
    pub kind: FindingKind,
    pub kernel: String,
    /// `global`, `local`, `constant` or `private`.
    pub memory: Option<String>,
    pub detail: Option<String>,
    /// A race has two, and so have work-items that wait at different barriers. An uninitialised value has
    /// its read, and then the store that it reached.
    pub sites: Vec<Site>,
    pub count: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Site {
    pub file: String,
    pub line: usize,
    #[serde(default)]
    pub text: String,
    pub access: Option<ReportedAccess>,
    /// Its global id.
    pub work_item: Option<[u64; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ReportedAccess {
    Write,
    Atomic,
    Read,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Coverage {
    pub kernel: String,
    pub launches: u64,
    pub replayed: Vec<Replayed>,
    /// Whether uninitialised values were tracked.
    pub uninitialised: bool,
    /// Why the replay of this kernel is no evidence.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Replayed {
    /// A kernel's launches count from 1.
    pub launch: u64,
    /// Along each axis, at how many places a work-group ran.
    pub groups: [u32; 3],
    /// The launch's grid.
    pub of: [u32; 3],
    /// How many work-groups ran to their end.
    #[serde(default)]
    pub finished: u64,
}

impl Replayed {
    fn all_groups(&self) -> u64 {
        self.of.iter().fold(1, |all: u64, &extent| all.saturating_mul(extent.into()))
    }

    fn is_whole(&self) -> bool {
        self.finished == self.all_groups()
    }
}

impl Site {
    pub(super) fn key(&self) -> (&str, usize, Option<ReportedAccess>) {
        (&self.file, self.line, self.access)
    }
}

impl Coverage {
    pub(super) fn new(kernel: &str, launches: u64) -> Self {
        Self {
            kernel: kernel.to_owned(),
            launches,
            replayed: Vec::new(),
            uninitialised: false,
            problem: None,
        }
    }
}

impl Sanitized {
    pub(super) fn new(case: &Case, port: &str) -> Self {
        let (variant, port) = (case.variant.clone(), port.to_owned());
        Self {
            case: case.name.clone(),
            variant,
            port,
            findings: Vec::new(),
            truncated: false,
            coverage: Vec::new(),
            cut_short: None,
        }
    }

    pub(super) fn add(&mut self, reports: Vec<SanitizerFinding>) {
        for mut report in reports {
            if report.kind != FindingKind::Uninitialised {
                report.sites.sort_by(|a, b| a.key().cmp(&b.key()));
            }
            let paths: Vec<String> = report.sites.iter().map(|site| site.file.clone()).collect();
            report.sites.iter_mut().for_each(|site| site.file = shown_path(&site.file));
            let is_same = |known: &&mut SanitizerFinding| {
                (known.kind, &known.kernel, &known.memory) == (report.kind, &report.kernel, &report.memory)
                    && known.sites.iter().map(Site::key).eq(report.sites.iter().map(Site::key))
            };
            if let Some(known) = self.findings.iter_mut().find(is_same) {
                known.count += report.count;
                continue;
            }
            // Oclgrind's own quotation ignores `#line`, and so is of another line.
            for (site, path) in report.sites.iter_mut().zip(paths) {
                let text = files::read_text(Path::new(&path)).unwrap_or_default();
                site.text = text.lines().nth(site.line.wrapping_sub(1)).unwrap_or_default().trim().to_owned();
            }
            self.findings.push(report);
        }
    }

    /// `None` if it found nothing in all that it set out to replay.
    pub fn verdict(&self) -> Option<Verdict> {
        let has_gap = self.coverage.is_empty() || self.coverage.iter().any(|kernel| kernel.problem.is_some());
        match (self.findings.is_empty(), has_gap || self.cut_short.is_some()) {
            (false, _) => Some(Verdict::Failed),
            (true, true) => Some(Verdict::Inconclusive),
            (true, false) => None,
        }
    }

    /// Whether every work-group of every launch was replayed.
    pub fn is_complete(&self) -> bool {
        let is_whole = |kernel: &Coverage| {
            kernel.replayed.len() as u64 == kernel.launches && kernel.replayed.iter().all(Replayed::is_whole)
        };
        self.cut_short.is_none() && !self.coverage.is_empty() && self.coverage.iter().all(is_whole)
    }

    /// Its reach, such as `replayed 6 of 200 launches, and 48 of their 96 work-groups`.
    pub fn summary(&self) -> String {
        if self.is_complete() {
            return "replayed every launch in full".into();
        }
        let replayed = Vec::from_iter(self.coverage.iter().flat_map(|kernel| &kernel.replayed));
        let launches: u64 = self.coverage.iter().map(|kernel| kernel.launches).sum();
        let finished: u64 = replayed.iter().map(|launch| launch.finished).sum();
        let groups = replayed.iter().fold(0, |sum: u64, launch| sum.saturating_add(launch.all_groups()));
        match replayed.len() {
            0 => "replayed no launch".into(),
            _ if launches == 1 => format!("replayed {finished} of {groups} work-groups"),
            count => format!(
                "replayed {count} of {launches} launches, and {finished} of their {groups} work-groups"
            ),
        }
    }
}

impl SanitizerFinding {
    pub fn title(&self) -> String {
        let what = match self.kind {
            FindingKind::Race => "data race",
            FindingKind::StrayRead => "read out of bounds",
            FindingKind::StrayWrite => "write out of bounds",
            FindingKind::StrayIndex => "array index out of bounds",
            FindingKind::Uninitialised => return "use of an uninitialised value".into(),
            FindingKind::Divergence => "divergent barrier",
            FindingKind::Other => "invalid operation",
        };
        self.memory.as_ref().map_or(what.into(), |memory| format!("{what} in {memory} memory"))
    }
}

impl fmt::Display for SanitizerFinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let detail = self.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
        let times = if self.count == 1 { "once".into() } else { format!("{} times", self.count) };
        writeln!(f, "`{}`: {}, {times}{detail}", self.kernel, self.title())?;
        for site in &self.sites {
            let access = match site.access {
                Some(ReportedAccess::Write) => "write by ",
                Some(ReportedAccess::Atomic) => "atomic by ",
                Some(ReportedAccess::Read) => "read by ",
                None => "",
            };
            let who = site.work_item.map(|[x, y, z]| format!(" {access}work-item ({x}, {y}, {z})"));
            writeln!(f, "  {}:{}:{}\n      {}", site.file, site.line, who.unwrap_or_default(), site.text)?;
        }
        Ok(())
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (whole, partial): (Vec<&Replayed>, Vec<_>) =
            self.replayed.iter().partition(|launch| launch.is_whole());
        let mut parts = Vec::new();
        if !whole.is_empty() {
            parts.push(format!("{} of {}, all work-groups", launch_numbers(&whole), self.launches));
        }
        if !partial.is_empty() {
            let finished: u64 = partial.iter().map(|launch| launch.finished).sum();
            let all = partial.iter().fold(0, |sum: u64, launch| sum.saturating_add(launch.all_groups()));
            parts.push(format!(
                "{} of {}, {finished} of {all} work-groups",
                launch_numbers(&partial),
                self.launches
            ));
        }
        parts.extend(self.problem.clone());
        write!(f, "`{}`: {}", self.kernel, parts.join("\n  "))
    }
}

/// `launch 1-3, 8`, or `12 launches` where that list would be long.
fn launch_numbers(launches: &[&Replayed]) -> String {
    let runs = launches.chunk_by(|a, b| a.launch + 1 == b.launch).map(|run| match run {
        [first, .., last] => format!("{}-{}", first.launch, last.launch),
        _ => run[0].launch.to_string(),
    });
    match Vec::from_iter(runs) {
        runs if runs.len() > MOST_RUNS_SHOWN => format!("{} launches", launches.len()),
        runs => format!("launch {}", runs.join(", ")),
    }
}

impl fmt::Display for Sanitized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().take(MOST_SHOWN).try_for_each(|finding| write!(f, "{finding}"))?;
        if self.findings.len() > MOST_SHOWN {
            writeln!(f, "`--json` has {} more findings", self.findings.len() - MOST_SHOWN)?;
        }
        if self.truncated {
            writeln!(f, "Oclgrind stopped reporting part-way, so there may be more")?;
        }
        self.cut_short.iter().try_for_each(|why| writeln!(f, "the port's run was cut short: {why}"))?;
        let found = if self.findings.is_empty() { "found nothing in" } else { "looked at" };
        let nothing = if self.coverage.is_empty() { " no launch" } else { "" };
        write!(f, "the sanitizer {found}{nothing}")?;
        self.coverage
            .iter()
            .try_for_each(|kernel| write!(f, "\n{}", indented(&kernel.to_string()).trim_end()))
    }
}
