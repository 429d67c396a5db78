//! `portproof explain`.

use std::path::PathBuf;

use serde::Serialize;

use super::Output;
use super::options::{CaseOptions, PortChoice};
use super::progress::Display;
use crate::base::error::Error;
use crate::base::verdict::Verdict;
use crate::case::{Case, builtin};
use crate::device::backend::{Api, Math, Selector};
use crate::prove::check::ReferenceKind;
use crate::prove::check::result::Status;
use crate::prove::explain::{self, ExplainOptions, Explanation};

/// Find where a port first leaves its reference, and why
#[derive(clap::Args)]
#[command(after_help = "\
It explains each port in the first parameter set that it does not pass, and exits as `check` does.

Examples:
  portproof explain heat.toml
  portproof explain heat.toml --port tiled --reference host --save first-bad")]
pub(super) struct Arguments {
    /// A case file or a built-in name
    #[arg(value_name = "CASE")]
    path: PathBuf,
    /// Explain this port: NAME, FILE.cl, or NAME=FILE.cl to give a port another source [default: all]
    #[arg(long = "port", value_name = "PORT")]
    ports: Vec<PortChoice>,
    /// Run on opencl[:NAME]; the first that matches is used
    #[arg(long, value_name = "DEVICE", default_value = "opencl")]
    on: Selector,
    /// Explain this mode [default: the worse of strict and default]
    #[arg(long, value_name = "MODE")]
    math: Option<Math>,
    /// Insist on one reference [default: the golden if there is one, else cuda, else host]
    #[arg(long)]
    reference: Option<ReferenceKind>,
    /// Save the first bad launch as a case of its own, in this new folder
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    #[command(flatten)]
    case: CaseOptions,
}

pub(super) fn run(arguments: &Arguments) -> Result<Output, Error> {
    if arguments.on.api != Api::Opencl {
        return Err(Error::bad_input("`--on` is where the port runs; `--reference` chooses cuda or host"));
    }
    let located = builtin::locate(&arguments.path)?;
    let sets = Case::load_sets(arguments.case.request(&located, &arguments.ports))?;
    sets[0].require_kernels("explain")?;
    let mut names = port_names(&sets[0], &arguments.ports)?;
    let mut save = arguments.save.as_deref();
    if let Some(folder) =
        save.filter(|folder| folder.read_dir().map_or(folder.exists(), |mut names| names.next().is_some()))
    {
        return Err(Error::bad_input(format!(
            "{} exists; `--save` needs a new or empty folder",
            folder.display()
        )));
    } else if save.is_some() && located.unpacked.is_some() {
        return Err(Error::bad_input(
            "a saved case names its sources, so save a built-in one from a checkout of portproof",
        ));
    }
    let (device, display) = (arguments.on.first()?, Display::new());
    let is_meant = |name: &String| sets[0].port(name).is_ok_and(|port| port.is_meant_for(&device));
    if arguments.ports.is_empty() && names.iter().any(is_meant) {
        names.retain(is_meant);
    }
    let runner = arguments.case.runner(&display)?;

    let verdict = |explanation: &Explanation| explanation.result.judgement.verdict;
    let mut explanations = Vec::new();
    for name in &names {
        let mut worst: Option<Explanation> = None;
        for case in &sets {
            let options = ExplainOptions { math: arguments.math, reference: arguments.reference, save };
            let mut explained = explain::explain(case, case.port(name)?, &device, &options, &runner)?;
            explained.reference.file.take_if(|_| located.unpacked.is_some());
            if explained.saved.is_some() {
                save = None;
            }
            if worst.as_ref().is_none_or(|worst| verdict(&explained) > verdict(worst)) {
                worst = Some(explained);
            }
            if worst.as_ref().is_some_and(|worst| verdict(worst) >= Verdict::Diverged) {
                break;
            }
        }
        explanations.extend(worst);
    }

    #[derive(Serialize)]
    struct Json<'a> {
        explanations: &'a [Explanation],
        /// Why no port can pass, whatever its own verdict.
        #[serde(skip_serializing_if = "Option::is_none")]
        problem: Option<String>,
    }
    let mut text = explanations.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    let mut verdicts: Vec<Verdict> = explanations.iter().map(verdict).collect();
    let problem = sets[0].require_proven().err().map(|error| error.message);
    if let Some(problem) = &problem {
        text += &format!("\nno verdict: {problem}\n");
        verdicts.push(Verdict::Inconclusive);
    }
    Ok(Output::new("explain", Status::of(verdicts), text, Json { explanations: &explanations, problem }))
}

fn port_names(case: &Case, chosen: &[PortChoice]) -> Result<Vec<String>, Error> {
    let named = chosen.iter().map(|choice| case.port(&choice.name)).collect::<Result<Vec<_>, _>>()?;
    let ports = if named.is_empty() {
        case.ports.iter().filter(|port| port.runs_on_opencl()).collect()
    } else {
        named
    };
    if ports.is_empty() || ports.iter().any(|port| !port.runs_on_opencl()) {
        return Err(Error::bad_input(
            "a port that is a program shows no launches; `check` gives its first bad observation",
        ));
    }
    Ok(ports.iter().map(|port| port.name.clone()).collect())
}
