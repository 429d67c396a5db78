//! `portproof run`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;

use super::Output;
use super::options::{CaseOptions, PortChoice};
use super::progress::Display;
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::base::formats::npy;
use crate::case::application::Application;
use crate::case::{Case, builtin};
use crate::device::backend::{Api, Device, Math, Selector};
use crate::device::run::Observation;
use crate::job;
use crate::job::Runner;
use crate::job::worker::ChildOutput;
use crate::prove::application::{Program, refuse_device};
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
    /// `cuda` or `host` for the CUDA source, or opencl[:NAME] for a port [default: opencl]
    #[arg(long, value_name = "DEVICE")]
    on: Option<Selector>,
    /// The port: NAME, FILE.cl or NAME=FILE.cl [default: the case's first, or its application]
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

/// One side of an application case. An array goes to NAME.npy, and a text to NAME.txt.
fn run_program(case: &Case, application: &Application, arguments: &Arguments) -> Result<Output, Error> {
    if arguments.on.is_some() {
        return Err(refuse_device(case));
    }
    let port = arguments.port.as_ref().map(|port| case.port(&port.name)).transpose()?.map(|port| &port.name);
    let side = port.and_then(|name| application.port(name)).unwrap_or(&application.reference);
    let display = Display::new();
    let runner = arguments.options.runner(&display)?;
    let ran = Program::build(case, side, arguments.math, None, &runner)
        .and_then(|mut program| Ok((program.run()?, program.facts().expect("it has run").clone())));
    drop(display);
    let (written, facts) = match ran {
        Err(error) if port.is_some() => return Output::of_port_error("run", error),
        Err(error) => return Err(Error::new(ErrorKind::NoVerdict, format!("the reference: {error}"))),
        Ok(ran) => ran,
    };

    let speed = Speed { seconds: Some(written.seconds), ..Speed::default() };
    let subject = port.map_or("the application".into(), |name| format!("the port `{name}`"));
    let (place, math) = (&facts.ran_on, arguments.math);
    let mut text = format!("ran {subject} on {place} in {math} mode: {}\n", speed_in_words(&speed));
    let mut paths = Vec::new();
    if let Some(out) = &arguments.out {
        paths.extend(written.observations.iter().map(|made| out.join(format!("{}.npy", made.name))));
        paths.extend(written.texts.keys().map(|name| out.join(format!("{name}.txt"))));
        let inputs = Vec::from_iter(facts.sources.keys().map(|name| application.folder.path.join(name)));
        files::protect(&inputs, &paths)?;
        let (arrays, texts) = paths.split_at(written.observations.len());
        for (path, observation) in arrays.iter().zip(&written.observations) {
            npy::write(path, &written.array(observation)?)?;
        }
        for (path, whole) in texts.iter().zip(written.texts.values()) {
            files::write(path, whole.as_bytes())?;
        }
    }
    let files: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
    text.extend(files.iter().map(|file| format!("wrote {file}\n")));
    let result = json!({
        "name": case.name, "variant": case.variant, "port": port, "device": null, "ran_on": place, "emulated": false,
        "math": math, "compiler": facts.compiler, "speed": speed, "files": files, "notes": [],
    });
    Ok(Output::new("run", Status::Passed, text, result))
}

pub(super) fn run(arguments: &Arguments) -> Result<Output, Error> {
    let located = builtin::locate(&arguments.case)?;
    let case = Case::load(arguments.options.request(&located, arguments.port.as_slice()))?;
    if let Some(application) = &case.application {
        return run_program(&case, application, arguments);
    }
    let on = arguments.on.clone().unwrap_or(Selector::any(Api::Opencl));
    let port = port_for(&case, on.api, arguments.port.as_ref().map(|port| port.name.as_str()))?;
    let device = on.first()?;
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
