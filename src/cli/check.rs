//! `portproof check`.

use std::path::PathBuf;

use super::Output;
use super::options::{CaseOptions, PortChoice};
use super::progress::Display;
use crate::backend::{Math, Selector};
use crate::builtin;
use crate::case::Case;
use crate::check::{self, Options, ReferenceKind};
use crate::error::Error;
use crate::report::Report;

/// Compare ports with their CUDA reference
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  portproof check rtm2d
  portproof check heat.toml --port tiled --on opencl:intel --set nx=97
  portproof check heat.toml --reference golden --json")]
pub(super) struct Arguments {
    /// Case files or built-in names [default: the cases in this folder, or else every built-in case]
    #[arg(value_name = "CASE")]
    cases: Vec<PathBuf>,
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
    #[command(flatten)]
    case: CaseOptions,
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

pub(super) fn run(arguments: &Arguments) -> Result<Output, Error> {
    let mut names = if arguments.cases.is_empty() { cases_here() } else { arguments.cases.clone() };
    if names.is_empty() {
        names = builtin::names().into_iter().map(PathBuf::from).collect();
    }
    let located = names.iter().map(|name| builtin::locate(name)).collect::<Result<Vec<_>, _>>()?;
    // Every case is loaded before any runs, so that a slip in the last one shows at once.
    let loaded = located.iter().map(|case| Case::load_sets(arguments.case.request(case, &arguments.ports)));
    let loaded = loaded.collect::<Result<Vec<_>, _>>()?;

    let ports = arguments.ports.iter().map(|port| port.name.clone()).collect();
    let options = Options {
        ports,
        on: arguments.on.clone(),
        modes: arguments.math.clone(),
        reference: arguments.reference,
    };
    let display = Display::new();
    let runner = arguments.case.runner(&display, false)?;
    let mut report = Report { cases: Vec::new() };
    for (cases, located) in loaded.iter().zip(&located) {
        for case in cases {
            let mut checked = check::check(case, &options, &runner)?;
            checked
                .reference
                .iter_mut()
                .filter(|_| located.unpacked.is_some())
                .for_each(|reference| reference.file = None);
            report.cases.push(checked);
        }
    }

    #[derive(serde::Serialize)]
    struct Json<'a> {
        conclusion: String,
        #[serde(flatten)]
        report: &'a Report,
    }
    Ok(Output::new(
        "check",
        report.status(),
        report.to_string(),
        Json { conclusion: report.conclusion(), report: &report },
    ))
}
