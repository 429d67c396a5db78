//! What the sanitizer found in a port, and how much of the port's work it looked at.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use super::shown_path;
use crate::case::Case;
use crate::files;
use crate::report::text::indented;
use crate::verdict::Verdict;

const MOST_SHOWN: usize = 20;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Sanitized {
    pub case: String,
    pub variant: String,
    pub port: String,
    pub findings: Vec<Finding>,
    /// Whether a launch had so many reports that the counts, and perhaps findings, fall short.
    pub truncated: bool,
    pub coverage: Vec<Coverage>,
    /// Why the run that the launches were taken from did not come to its end.
    pub cut_short: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Race,
    StrayRead,
    StrayWrite,
    StrayIndex,
    Uninitialised,
    Divergence,
    Other,
}

/// All the reports of one kind at the same lines. The details are those of the first.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Finding {
    pub kind: Kind,
    pub kernel: String,
    /// `global`, `local`, `constant` or `private`.
    pub memory: Option<String>,
    pub detail: Option<String>,
    /// A race has two, and so have work-items that wait at different barriers.
    pub sites: Vec<Site>,
    pub count: u64,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Site {
    pub file: String,
    pub line: usize,
    pub text: String,
    pub access: Option<Access>,
    /// Its global id.
    pub work_item: Option<[u64; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Access {
    Write,
    Atomic,
    Read,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Coverage {
    pub kernel: String,
    pub launches: u64,
    pub replayed: Vec<Replayed>,
    /// Whether uninitialised values were tracked.
    pub uninitialised: bool,
    /// Why a launch that was chosen, and those after it, were not replayed.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Replayed {
    /// A kernel's launches count from 1.
    pub launch: u64,
    /// Along each axis, the work-groups that ran: half from its start and half from its end.
    pub groups: [u32; 3],
    pub of: [u32; 3],
}

impl Site {
    pub(super) fn key(&self) -> (&str, usize, Option<Access>) {
        (&self.file, self.line, self.access)
    }
}

impl Coverage {
    pub(super) fn new(kernel: &str, launches: u64) -> Self {
        Self { kernel: kernel.to_owned(), launches, replayed: Vec::new(), uninitialised: true, problem: None }
    }
}

impl Sanitized {
    pub(super) fn new(case: &Case, port: &str) -> Self {
        let (findings, truncated, coverage, cut_short) = Default::default();
        let (variant, port) = (case.variant.clone(), port.to_owned());
        Self { case: case.name.clone(), variant, port, findings, truncated, coverage, cut_short }
    }

    pub(super) fn add(&mut self, reports: Vec<Finding>, is_truncated: bool) {
        self.truncated |= is_truncated;
        for mut report in reports {
            let paths: Vec<String> = report.sites.iter().map(|site| site.file.clone()).collect();
            report.sites.iter_mut().for_each(|site| site.file = shown_path(&site.file));
            let is_same = |known: &&mut Finding| {
                (known.kind, &known.kernel, &known.memory) == (report.kind, &report.kernel, &report.memory)
                    && known.sites.iter().map(Site::key).eq(report.sites.iter().map(Site::key))
            };
            if let Some(known) = self.findings.iter_mut().find(is_same) {
                known.count += 1;
                continue;
            }
            // Oclgrind's own quotation ignores `#line`, and so is of another line.
            for (site, path) in report.sites.iter_mut().zip(paths) {
                let text = files::read_text(Path::new(&path)).unwrap_or_default();
                site.text = text.lines().nth(site.line.wrapping_sub(1)).unwrap_or_default().trim().to_owned();
            }
            if !report.seeds_a_swap() {
                self.findings.push(report);
            }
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
}

impl Finding {
    /// A compare-and-swap loop starts from a plain read, and tries again if that was stale.
    fn seeds_a_swap(&self) -> bool {
        let is_swap = |site: &Site| site.access == Some(Access::Atomic) && site.text.contains("xchg");
        self.sites.iter().any(is_swap) && self.sites.iter().any(|site| site.access == Some(Access::Read))
    }

    pub fn title(&self) -> String {
        let what = match self.kind {
            Kind::Race => "data race",
            Kind::StrayRead => "read out of bounds",
            Kind::StrayWrite => "write out of bounds",
            Kind::StrayIndex => "array index out of bounds",
            Kind::Uninitialised => return "use of an uninitialised value".into(),
            Kind::Divergence => "divergent barrier",
            Kind::Other => "invalid operation",
        };
        self.memory.as_ref().map_or(what.into(), |memory| format!("{what} in {memory} memory"))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let detail = self.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
        let times = if self.count == 1 { "once".into() } else { format!("{} times", self.count) };
        writeln!(f, "`{}`: {}, {times}{detail}", self.kernel, self.title())?;
        for site in &self.sites {
            let access = match site.access {
                Some(Access::Write) => "write by ",
                Some(Access::Atomic) => "atomic by ",
                Some(Access::Read) => "read by ",
                None => "",
            };
            let who = site.work_item.map(|[x, y, z]| format!(" {access}work-item ({x}, {y}, {z})"));
            writeln!(f, "  {}:{}:{}\n      {}", site.file, site.line, who.unwrap_or_default(), site.text)?;
        }
        Ok(())
    }
}

/// Without the axes at the end that have one group.
fn extents(groups: [u32; 3], of: [u32; 3]) -> String {
    let axes = of.iter().rposition(|&count| count > 1).unwrap_or(0) + 1;
    Vec::from_iter(groups[..axes].iter().map(u32::to_string)).join("x")
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let alike = self
            .replayed
            .chunk_by(|a, b| a.groups == a.of && b.groups == b.of || (a.groups, a.of) == (b.groups, b.of));
        let parts = alike.map(|launches| {
            let runs = launches.chunk_by(|a, b| a.launch + 1 == b.launch).map(|run| match run {
                [first, .., last] => format!("{}-{}", first.launch, last.launch),
                _ => run[0].launch.to_string(),
            });
            let Replayed { groups, of, .. } = launches[0];
            let share = match groups == of {
                true => "all work-groups".to_owned(),
                false => format!("the outer {} of {} work-groups", extents(groups, of), extents(of, of)),
            };
            format!("launch {} of {}, {share}", Vec::from_iter(runs).join(", "), self.launches)
        });
        let untracked = (!self.uninitialised && !self.replayed.is_empty())
            .then(|| "uninitialised values not tracked".into());
        let problem = self.problem.clone();
        write!(f, "`{}`: {}", self.kernel, Vec::from_iter(parts.chain(untracked).chain(problem)).join("; "))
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
