//! `portproof run`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;

use super::Output;
use super::options::{CaseOptions, PortChoice};
use super::progress::Display;
use crate::base::error::Error;
use crate::base::files;
use crate::base::formats::npy;
use crate::case::{Case, builtin};
use crate::device::backend::{Api, Device, Math, Selector};
use crate::device::run::Observation;
use crate::job;
use crate::job::Runner;
use crate::job::worker::ChildOutput;
use crate::prove::check::result::text::speed_in_words;
use crate::prove::check::result::{Speed, Status};

/// Run a case once, and write each buffer as it was last observed
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  portproof run heat.toml --on host --math strict --out expected
  portproof run heat.toml --on opencl:pocl --port tiled --out actual")]
pub(super) struct Arguments {
    /// A case file or a built-in name
    case: PathBuf,
    /// `cuda` or `host` for the CUDA source, or opencl[:NAME] for a port
    #[arg(long, value_name = "DEVICE", default_value = "opencl")]
    on: Selector,
    /// The port: NAME, FILE.cl or NAME=FILE.cl [default: the case's first]
    #[arg(long)]
    port: Option<PortChoice>,
    #[arg(long, value_name = "MODE", default_value = "default")]
    math: Math,
    /// The folder to write BUFFER.npy to [default: nothing is written]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    options: CaseOptions,
}

/// The port to run with `--on`, or `None` for the CUDA source.
pub(super) fn port_for<'a>(
    case: &'a Case,
    api: Api,
    named: Option<&'a str>,
) -> Result<Option<&'a str>, Error> {
    let first = case.ports.iter().find(|port| port.runs_on_opencl());
    match (api, named, first) {
        (Api::Opencl, Some(name), _) => case.port(name).map(|_| Some(name)),
        (Api::Opencl, None, Some(port)) => Ok(Some(&port.name)),
        (Api::Opencl, None, None) => Err(Error::bad_input(
            "the case has no OpenCL port; `--on cuda` or `--on host` runs its CUDA source",
        )),
        (_, Some(name), _) => case.code_on(named, api).map(|_| Some(name)),
        (_, None, _) => Ok(None),
    }
}

/// What ran where, and how fast.
pub(super) fn summary(port: Option<&str>, device: &Device, math: Math, speed: &Speed) -> String {
    let subject = port.map_or("the CUDA source".into(), |name| format!("the port `{name}`"));
    format!("ran {subject} on {} ({device}) in {math} mode: {}\n", device.id, speed_in_words(speed))
}

pub(super) fn run(arguments: &Arguments) -> Result<Output, Error> {
    let located = builtin::locate(&arguments.case)?;
    let case = Case::load(arguments.options.request(&located, arguments.port.as_slice()))?;
    let port = port_for(&case, arguments.on.api, arguments.port.as_ref().map(|port| port.name.as_str()))?;
    let device = arguments.on.first()?;
    let (spool, display) = (files::scratch_folder()?, Display::new());
    let result = Runner { output: ChildOutput::Shown, ..arguments.options.runner(&display)? }.run(
        &case,
        port,
        &device,
        arguments.math,
        spool.path(),
    );
    drop(display);
    let outcome = match result {
        Err(error) if port.is_some() => return Output::of_port_error("run", error),
        result => result?,
    };

    let last: BTreeMap<&str, &Observation> =
        outcome.observations.iter().map(|made| (made.name.as_str(), made)).collect();
    let targets = arguments
        .out
        .iter()
        .flat_map(|out| last.iter().map(move |(name, made)| (out.join(format!("{name}.npy")), *made)));
    let targets: Vec<(PathBuf, &Observation)> = targets.collect();
    files::protect(&case.workload.input_files(), targets.iter().map(|(path, _)| path))?;
    let speed = Speed::from(outcome.timing);
    let mut text = summary(port, &device, arguments.math, &speed);
    text.extend(outcome.notes.iter().map(|note| format!("note: {note}\n")));
    for (path, observation) in &targets {
        let array = job::spooled(spool.path(), observation)?;
        npy::write(path, &array)?;
        text += &format!("wrote {}, {}\n", path.display(), array.layout);
    }
    let files: Vec<String> = targets.iter().map(|(path, _)| path.display().to_string()).collect();
    let result = json!({
        "name": case.name, "variant": case.variant, "port": port, "device": device, "emulated": device.api == Api::Host,
        "math": arguments.math, "compiler": outcome.compiler, "speed": speed, "files": files, "notes": outcome.notes,
    });
    Ok(Output::new("run", Status::Passed, text, result))
}
