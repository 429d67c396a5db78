//! `portproof check`.

use std::path::PathBuf;

use super::Output;
use super::options::{CaseOptions, PortChoice, ShareOption};
use super::part::{self, PartFile};
use super::progress::Display;
use crate::base::error::Error;
use crate::base::share::Share;
use crate::case::Case;
use crate::case::builtin::{self, Located};
use crate::device::backend::{Math, Selector};
use crate::job::Runner;
use crate::prove::check::result::{Report, Status};
use crate::prove::check::{CheckOptions, ReferenceKind, Sanitize};
use crate::prove::sanitize::Sanitized;
use crate::report::run::Part;

/// Compare ports with their reference
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  portproof check rtm2d
  portproof check heat.toml --port tiled --on opencl:intel --set nx=97
  portproof check heat.toml --sanitize
  portproof check heat.toml --reference golden --json
  mpirun -n 4 portproof check --out parts; portproof report parts")]
pub(super) struct Command {
    #[command(flatten)]
    check: Arguments,
    #[command(flatten)]
    part: ShareOption,
    /// Also write the result into this folder as JSON, a file for each part, for `report` to merge
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Show every column: the largest error and its place, the PSNR, and times
    #[arg(long, short)]
    verbose: bool,
}

// What `report` takes too.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// Case files or built-in names [default: the cases in this folder, or else every built-in case]
    #[arg(value_name = "CASE")]
    pub cases: Vec<PathBuf>,
    /// Check this port: NAME, FILE.cl, or NAME=FILE.cl to give a port another source [default: all]
    #[arg(long = "port", value_name = "PORT")]
    ports: Vec<PortChoice>,
    /// Run on opencl[:NAME]; `cuda` and `host` check the CUDA source itself [default: every OpenCL device]
    #[arg(long, value_name = "DEVICE")]
    on: Vec<Selector>,
    /// Check this mode [default: strict and default]
    #[arg(long, value_name = "MODE", value_delimiter = ',')]
    math: Vec<Math>,
    /// Insist on one reference [default: the golden if there is one, else the application, or cuda, else host]
    #[arg(long)]
    reference: Option<ReferenceKind>,
    /// Look harder for races and stray accesses, and also in migrated and built-in ports
    #[arg(long)]
    sanitize: bool,
    /// Do not look for races and stray accesses, which needs Oclgrind
    #[arg(long, conflicts_with = "sanitize")]
    no_sanitize: bool,
    #[command(flatten)]
    pub case: CaseOptions,
}

/// The TOML files in the current folder that have a case's first key.
fn cases_here() -> Vec<PathBuf> {
    let names =
        std::fs::read_dir(".").into_iter().flatten().flatten().map(|entry| PathBuf::from(entry.file_name()));
    let has_format = |text: String| {
        text.lines().any(|line| line.split('=').next().is_some_and(|key| key.trim() == "format"))
    };
    let is_case = |path: &PathBuf| {
        path.extension().is_some_and(|e| e == "toml")
            && crate::base::files::read_text(path).is_ok_and(has_format)
    };
    let mut cases: Vec<PathBuf> = names.filter(is_case).collect();
    cases.sort();
    cases
}

/// Each case with its parameter sets, and where it was found.
pub(super) struct Loaded {
    pub cases: Vec<Vec<Case>>,
    located: Vec<Located>,
}

impl Arguments {
    /// Every case is loaded before any runs, so that a slip in the last one shows at once.
    pub fn load(&self, names: &[PathBuf]) -> Result<Loaded, Error> {
        let mut names = if names.is_empty() { cases_here() } else { names.to_vec() };
        if names.is_empty() {
            names = builtin::names().into_iter().map(PathBuf::from).collect();
        }
        let located = names.iter().map(|name| builtin::locate(name)).collect::<Result<Vec<_>, _>>()?;
        let cases = located.iter().map(|case| Case::load_sets(self.case.request(case, &self.ports)));
        Ok(Loaded { cases: cases.collect::<Result<_, _>>()?, located })
    }

    pub fn options(&self) -> CheckOptions {
        CheckOptions {
            ports: self.ports.iter().map(|port| port.name.clone()).collect(),
            on: self.on.clone(),
            modes: self.math.clone(),
            reference: self.reference,
            sanitize: match (self.sanitize, self.no_sanitize) {
                (true, _) => Sanitize::Thorough,
                (_, true) => Sanitize::Never,
                _ => Sanitize::Bounded,
            },
            draws: false,
        }
    }

    pub fn has_options(&self) -> bool {
        let has_lists = !(self.ports.is_empty() && self.on.is_empty() && self.math.is_empty());
        has_lists
            || self.reference.is_some()
            || self.sanitize
            || self.no_sanitize
            || self.case != CaseOptions::default()
    }

    pub fn check(
        &self,
        loaded: &Loaded,
        share: Share,
        options: &CheckOptions,
        runner: &Runner,
    ) -> Result<Report, Error> {
        let (mut report, mut before) = (Report { cases: Vec::new() }, 0);
        for (sets, located) in loaded.cases.iter().zip(&loaded.located) {
            for mut checked in
                crate::prove::check_case(sets, &|position| share.has(before + position), options, runner)?
            {
                if let (Some(reference), Some(_)) = (&mut checked.reference, &located.unpacked) {
                    reference.file = None;
                }
                report.cases.push(checked);
            }
            before += sets.len();
        }
        Ok(report)
    }
}

pub(super) fn run(command: &Command) -> Result<Output, Error> {
    let (arguments, share) = (&command.check, command.part.share(command.out.as_deref())?);
    let file = command.out.as_deref().map(|folder| PartFile::claim(folder, share)).transpose()?;
    let (loaded, options) = (arguments.load(&arguments.cases)?, arguments.options());
    let part = (!share.is_whole())
        .then(|| part::describe(share, &loaded.cases, &options, arguments.sanitize))
        .transpose()?;
    let display = Display::new();
    let runner = arguments.case.runner(&display)?;
    let report = arguments.check(&loaded, share, &options, &runner)?;
    drop(display);

    #[derive(serde::Serialize)]
    struct Json<'a> {
        conclusion: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        part: Option<Part>,
        #[serde(flatten)]
        report: &'a Report,
        sanitizer: Vec<&'a Sanitized>,
    }
    let (ours, all) = (report.cases.len(), loaded.cases.iter().flatten().count());
    let (status, conclusion) = match ours {
        _ if share.is_whole() => (report.status(), report.conclusion()),
        0 => (
            // Only `report` can speak for a part that has checked nothing.
            if file.is_some() { Status::Passed } else { Status::NoVerdict },
            format!(
                "{share} has nothing to check: the {all} cases and parameter sets go to the parts before it"
            ),
        ),
        _ => (
            report.status(),
            format!(
                "{}; ONLY {share}, with {ours} of the {all} cases and parameter sets",
                report.conclusion()
            ),
        ),
    };
    let shown = |case| if command.verbose { format!("{case:#}\n") } else { format!("{case}\n") };
    let text = format!("{}{conclusion}\n", String::from_iter(report.cases.iter().map(shown)));
    let json = Json {
        conclusion: &conclusion,
        part,
        report: &report,
        sanitizer: report.cases.iter().flat_map(|case| &case.sanitized).collect(),
    };
    let output = Output::new("check", status, text, json);
    if let Some(file) = file {
        file.write(&output.json)?;
        if status != Status::Passed && share.local_rank.is_some() {
            file.wait_for_the_others();
        }
    }
    Ok(output)
}
