//! `portproof bench` and `portproof tune`.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::Output;
use super::options::{CaseOptions, PortChoice};
use super::progress::Display;
use crate::base::error::Error;
use crate::base::files;
use crate::case::{Case, builtin};
use crate::cli::gather;
use crate::device::backend::{Math, Selector};
use crate::prove::check::ReferenceKind;
use crate::speed::result::Benchmark;
use crate::speed::{self, Baseline, BenchOptions, SizeChoice};

/// Check the ports, then time them beside the reference
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  portproof bench rtm2d
  portproof bench heat.toml --port tiled --set nx=4096 --set ny=4096
  portproof bench heat.toml --out before.json
  portproof bench heat.toml --baseline before.json")]
pub(super) struct BenchArguments {
    /// Case files or built-in names
    #[arg(value_name = "CASE", required = true)]
    cases: Vec<PathBuf>,
    #[command(flatten)]
    timed: TimingArguments,
    /// Time each this often [default: 5, and more if it is short]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    repeats: Option<u16>,
    /// Fail if anything is slower than in this earlier result by more than the noise
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The slowdown that passes however steady the times are
    #[arg(long, value_name = "PERCENT", default_value = "5", requires = "baseline")]
    allow: u16,
    /// Also write the result here, as JSON
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

/// Find the fastest work-group shapes and port parameters that pass, and keep them for later runs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  portproof tune heat.toml
  portproof tune rtm2d --port blocked --on opencl:gpu --budget 300")]
pub(super) struct TuneArguments {
    /// A case file or a built-in name
    case: PathBuf,
    #[command(flatten)]
    timed: TimingArguments,
    /// End within this time, checks included [default: the checks, and 60 s of trying candidates]
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    budget: Option<Duration>,
}

fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    humantime::parse_duration(text).or_else(|_| humantime::parse_duration(&format!("{text}s")))
}

#[derive(clap::Args)]
struct TimingArguments {
    /// Use this port: NAME, FILE.cl, or NAME=FILE.cl to give a port another source [default: all]
    #[arg(long = "port", value_name = "PORT")]
    ports: Vec<PortChoice>,
    /// Run on opencl[:NAME], cuda or host [default: every OpenCL device]
    #[arg(long, value_name = "DEVICE")]
    on: Vec<Selector>,
    /// The mode to time; checks cover it and strict mode
    #[arg(long, value_name = "MODE", default_value = "default")]
    math: Math,
    /// The size to time, which --set can change [default: the case's for each kind of device]
    #[arg(long)]
    size: Option<SizeChoice>,
    /// Insist on one reference for the checks [default: the golden if there is one, else cuda, else host]
    #[arg(long)]
    reference: Option<ReferenceKind>,
    /// With no GPU, let the emulated reference run this long at the timed size [default: the case's, or 10]
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    emulation: Option<Duration>,
    /// Pass a port that could be checked only at the case's own size, and say so in the result
    #[arg(long)]
    unchecked_size: bool,
    /// Show every column
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    case: CaseOptions,
}

impl TimingArguments {
    fn options(&self) -> BenchOptions {
        let ports = self.ports.iter().map(|port| port.name.clone()).collect();
        BenchOptions {
            ports,
            on: self.on.clone(),
            math: self.math,
            size: self.size,
            reference: self.reference,
            emulation: self.emulation,
            accepts_unchecked_size: self.unchecked_size,
            ..BenchOptions::default()
        }
    }

    fn text(&self, result: &impl std::fmt::Display) -> String {
        if self.verbose { format!("{result:#}") } else { result.to_string() }
    }
}

#[derive(Serialize)]
struct Concluded<'a, T> {
    conclusion: String,
    #[serde(flatten)]
    result: &'a T,
}

pub(super) fn bench(arguments: &BenchArguments) -> Result<Output, Error> {
    let timed = &arguments.timed;
    let read = |path: &PathBuf| Baseline::read(path, f64::from(arguments.allow) / 100.0);
    let baseline = arguments.baseline.as_ref().map(read).transpose()?;
    let options = BenchOptions { repeats: arguments.repeats.map(usize::from), baseline, ..timed.options() };
    let located = arguments.cases.iter().map(|name| builtin::locate(name)).collect::<Result<Vec<_>, _>>()?;
    let cases = located.iter().map(|case| Case::load(timed.case.request(case, &timed.ports)));
    let cases = cases.collect::<Result<Vec<_>, _>>()?;
    let kept: Vec<PathBuf> = cases.iter().flat_map(gather::files_of).collect();
    files::protect(kept.iter().chain(&arguments.baseline), &arguments.out)?;

    let (display, mut result) = (Display::new(), Benchmark::default());
    let runner = timed.case.runner(&display)?;
    cases.iter().try_for_each(|case| speed::bench(case, &options, &runner, &mut result))?;
    let json = Concluded { conclusion: result.conclusion(), result: &result };
    let output = Output::new("bench", result.status(), timed.text(&result), json);
    arguments.out.iter().try_for_each(|path| files::write(path, output.json.as_bytes()))?;
    Ok(output)
}

pub(super) fn tune(arguments: &TuneArguments) -> Result<Output, Error> {
    let (timed, display) = (&arguments.timed, Display::new());
    let located = builtin::locate(&arguments.case)?;
    let case = Case::load(timed.case.request(&located, &timed.ports))?;
    if case.application.is_some() {
        let result =
            speed::tune_loops(&case, &timed.options(), arguments.budget, &timed.case.runner(&display)?)?;
        let json = Concluded { conclusion: result.conclusion(), result: &result };
        return Ok(Output::new("tune", result.status(), timed.text(&result), json));
    }
    let result = speed::tune(&case, &timed.options(), arguments.budget, &timed.case.runner(&display)?)?;
    let json = Concluded { conclusion: result.conclusion(), result: &result };
    Ok(Output::new("tune", result.status(), timed.text(&result), json))
}
