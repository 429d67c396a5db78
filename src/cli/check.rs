//! `portproof check`.

use std::path::PathBuf;

use super::Output;
use super::options::{CaseOptions, PortChoice, ShareOption};
use super::part::{self, PartFile};
use super::progress::Display;
use crate::backend::{Api, Device, Math, Selector};
use crate::builtin::{self, Located};
use crate::case::{Case, Port};
use crate::check::{self, Options, ReferenceKind, Runner};
use crate::error::{Error, ErrorKind};
use crate::report::stored::Part;
use crate::report::{CaseReport, Judgement, Report, Row, Status};
use crate::sanitize::{self, Sanitized};
use crate::share::Share;
use crate::verdict::Verdict;

/// Compare ports with their CUDA reference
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
    /// Insist on one reference [default: the golden if there is one, else cuda, else host]
    #[arg(long)]
    reference: Option<ReferenceKind>,
    /// Also replay launches of each OpenCL port under Oclgrind, to find races, stray accesses and divergent barriers
    #[arg(long)]
    sanitize: bool,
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
        path.extension().is_some_and(|e| e == "toml") && crate::files::read_text(path).is_ok_and(has_format)
    };
    let mut cases: Vec<PathBuf> = names.filter(is_case).collect();
    cases.sort();
    cases
}

/// The first device that could run the port. The sanitizer needs no reference, so it goes on without one.
fn recording_device(port: &Port, checked: &CaseReport, options: &Options) -> Option<Device> {
    if !port.runs_on_opencl() || !(options.ports.is_empty() || options.ports.contains(&port.name)) {
        return None;
    }
    if checked.reference.is_none() {
        let any = Selector::any(Api::Opencl);
        let mut selectors = options.on.iter().chain(options.on.is_empty().then_some(&any));
        return selectors.find(|selector| selector.api == Api::Opencl)?.first().ok();
    }
    let rows = checked
        .results
        .iter()
        .filter(|row| row.port == port.name && row.judgement.verdict != Verdict::Skipped);
    rows.filter_map(|row| row.device.clone()).find(|device| device.api == Api::Opencl)
}

/// Adds a row for each port that the sanitizer faults or cannot finish, and a note for each other.
fn sanitize_ports(
    case: &Case,
    checked: &mut CaseReport,
    options: &Options,
    runner: &Runner,
) -> Result<Vec<Sanitized>, Error> {
    let subjects =
        case.ports.iter().filter_map(|port| Some((port, recording_device(port, checked, options)?)));
    let subjects: Vec<_> = subjects.collect();
    let problem = match sanitize::require_oclgrind() {
        Ok(()) => {
            subjects.is_empty().then(|| "no OpenCL port ran, so there is nothing to sanitize".to_owned())
        }
        Err(error) => Some(error.message),
    };
    if let Some(problem) = problem {
        checked.problem.get_or_insert(problem);
        return Ok(Vec::new());
    }
    let mut results = Vec::new();
    for (port, device) in subjects {
        let (verdict, text) = match sanitize::sanitize(case, port, &device, runner) {
            Ok(result) => {
                results.push(result.clone());
                (result.verdict(), result.to_string())
            }
            // The port's own rows have the compiler's log.
            Err(error) if error.kind == ErrorKind::Build && checked.reference.is_some() => {
                (Some(Verdict::Skipped), "it does not build".into())
            }
            Err(error) => (Some(Verdict::Skipped), error.message),
        };
        let Some(verdict) = verdict else {
            checked.notes.push(format!("{}: {text}", port.name));
            continue;
        };
        let (id, name, platform) =
            ("sanitizer".into(), format!("launches from {}", device.id), "Oclgrind".into());
        let oclgrind = Device { id, name, platform, driver: String::new(), ..device };
        let row = Row::new(Some(port), Some(oclgrind), Math::Default, true);
        checked.results.push(Row { judgement: Judgement::without_run(verdict, text), ..row });
    }
    Ok(results)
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

    pub fn options(&self) -> Options {
        Options {
            ports: self.ports.iter().map(|port| port.name.clone()).collect(),
            on: self.on.clone(),
            modes: self.math.clone(),
            reference: self.reference,
            draws: false,
        }
    }

    pub fn has_options(&self) -> bool {
        let has_lists = !(self.ports.is_empty() && self.on.is_empty() && self.math.is_empty());
        has_lists || self.reference.is_some() || self.sanitize || self.case != CaseOptions::default()
    }

    pub fn check(
        &self,
        loaded: &Loaded,
        share: Share,
        options: &Options,
        runner: &Runner,
    ) -> Result<(Report, Vec<Sanitized>), Error> {
        let mut report = Report { cases: Vec::new() };
        let (mut sanitizer, mut numbers) = (Vec::new(), 0..);
        for (cases, located) in loaded.cases.iter().zip(&loaded.located) {
            let first = report.cases.len();
            let has_small_set = cases.iter().any(sanitize::is_own_set);
            for (case, _) in cases.iter().zip(&mut numbers).filter(|&(_, number)| share.has(number)) {
                let mut checked = check::check(case, options, runner)?;
                if self.sanitize && (sanitize::is_own_set(case) || !has_small_set) {
                    sanitizer.extend(sanitize_ports(case, &mut checked, options, runner)?);
                }
                checked
                    .reference
                    .iter_mut()
                    .filter(|_| located.unpacked.is_some())
                    .for_each(|reference| reference.file = None);
                report.cases.push(checked);
            }
            check::note_unlaunched(cases, &mut report.cases[first..]);
        }
        Ok((report, sanitizer))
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
    let runner = arguments.case.runner(&display, false)?;
    let (report, sanitizer) = arguments.check(&loaded, share, &options, &runner)?;
    drop(display);

    #[derive(serde::Serialize)]
    struct Json<'a> {
        conclusion: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        part: Option<Part>,
        #[serde(flatten)]
        report: &'a Report,
        #[serde(skip_serializing_if = "Option::is_none")]
        sanitizer: Option<Vec<Sanitized>>,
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
    let text =
        report.cases.iter().map(|case| format!("{case}\n")).collect::<String>() + conclusion.as_str() + "\n";
    let json = Json {
        conclusion: &conclusion,
        part,
        report: &report,
        sanitizer: arguments.sanitize.then_some(sanitizer),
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
