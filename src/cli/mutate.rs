//! `portproof mutate`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::Output;
use super::options::{CaseOptions, PortChoice};
use super::progress::Display;
use crate::base::error::Error;
use crate::case::{Case, builtin};
use crate::device::backend::{Math, Selector};
use crate::prove::check::ReferenceKind;
use crate::prove::mutate::{self, FaultKind, MutateOptions, Mutations};

/// Plant porting faults in a port, to see whether its case would catch them
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0  no mutant that changes a result passes, or the score is at least --min-score
  1  the port is wrong as it is
  2  bad input
  3  the case is weaker than that or unproven, or nothing could be measured

Examples:
  portproof mutate heat.toml
  portproof mutate heat.toml --port tiled --mutants 50 --min-score 90
  portproof mutate heat.toml --port tiled --fault bound,guard --line 15 --all")]
pub(super) struct Arguments {
    /// A case file or a built-in name
    #[arg(value_name = "CASE")]
    path: PathBuf,
    /// Mutate this port: NAME, FILE.cl, or NAME=FILE.cl to give a port another source [default: all]
    #[arg(long = "port", value_name = "PORT")]
    ports: Vec<PortChoice>,
    /// Run on opencl[:NAME] [default: the first OpenCL device]
    #[arg(long, value_name = "DEVICE")]
    on: Vec<Selector>,
    /// Run in this mode [default: strict and default]
    #[arg(long, value_name = "MODE", value_delimiter = ',')]
    math: Vec<Math>,
    /// Insist on one reference [default: the golden if there is one, else cuda, else host]
    #[arg(long)]
    reference: Option<ReferenceKind>,
    /// Plant only this kind of fault [default: all]
    #[arg(long = "fault", value_name = "KIND", value_delimiter = ',')]
    faults: Vec<FaultKind>,
    /// Plant faults only on the line with this number, in any of the port's files
    #[arg(long = "line", value_name = "NUMBER", value_delimiter = ',')]
    lines: Vec<usize>,
    /// Run at most this many mutants of each port, drawn evenly over faults and lines
    #[arg(long, value_name = "COUNT", default_value = "100")]
    mutants: NonZeroUsize,
    /// Draw another sample
    #[arg(long, value_name = "NUMBER", default_value_t = 0)]
    seed: u64,
    /// Pass if at least this share of the mutants that build is caught, and only then
    #[arg(long, value_name = "PERCENT", value_parser = per_cent)]
    min_score: Option<f64>,
    /// Run this many mutants at once [default: one for each core, up to 8; one on a GPU]
    #[arg(long, short, value_name = "COUNT")]
    jobs: Option<NonZeroUsize>,
    /// Also show each mutant that is caught or does not build
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    case: CaseOptions,
}

fn per_cent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    // 0.9 is far more likely to mean 90% than to be a demand that nearly any case meets.
    let is_per_cent = |number: &f64| *number == 0.0 || (1.0..=100.0).contains(number);
    number.filter(is_per_cent).ok_or("expected a percentage up to 100, such as 90")
}

pub(super) fn run(arguments: &Arguments) -> Result<Output, Error> {
    let located = builtin::locate(&arguments.path)?;
    let sets = Case::load_sets(arguments.case.request(&located, &arguments.ports))?;
    sets[0].require_kernels("mutate")?;
    let options = MutateOptions {
        ports: arguments.ports.iter().map(|port| port.name.clone()).collect(),
        on: arguments.on.clone(),
        modes: arguments.math.clone(),
        reference: arguments.reference,
        faults: arguments.faults.clone(),
        lines: arguments.lines.clone(),
        most_mutants: arguments.mutants,
        seed: arguments.seed,
        jobs: arguments.jobs,
        least_score: arguments.min_score,
    };
    let display = Display::new();
    let report = mutate::mutate(&sets, &options, &arguments.case.runner(&display)?)?;

    #[derive(serde::Serialize)]
    struct Json<'a> {
        conclusion: String,
        #[serde(flatten)]
        report: &'a Mutations,
    }
    let text = if arguments.all { format!("{report:#}") } else { report.to_string() };
    Ok(Output::new(
        "mutate",
        report.status(),
        text,
        Json { conclusion: report.conclusion(), report: &report },
    ))
}
