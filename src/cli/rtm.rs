//! `portproof rtm`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Output;
use super::options::{ShareOption, assignment};
use super::progress::Display;
use super::run::{port_for, summary};
use crate::base::error::Error;
use crate::base::share::Share;
use crate::case::rtm::{self, Coordinates, Parameters, Survey, SurveyJob};
use crate::case::{Case, Request, builtin, tuning};
use crate::device::backend::{self, Api, Device, DeviceKind, Math, Selector};
use crate::device::run::{Collector, Instruments, Outcome, Run};
use crate::prove::check::result::{Speed, Status};

/// Image a seismic survey by 2D reverse time migration
#[derive(clap::Args)]
#[command(after_help = "\
The parameter file has one key=value a line:
  vpfile               velocity in m/s, [nx][nz]: raw little-endian f32, .npy or SEG-Y
  datfile              recorded data, [ns][nx][nt]; without it, data is modelled from vpfile
  tmpdir               the folder for the image
  nx nz nt dx dz dt    sizes, metres and seconds
  fpeak                the Ricker wavelet's peak frequency in Hz
  ns=1 fsx=0 ds=1      shot s is in column fsx + s * ds
  sz=0 gz=0            the rows of the sources and the receivers
  order=8 nxb=40 nzb=40 fac=0.7    the stencil, the border, and the taper at its outer edge
  vel_ext_file         ready-padded velocity for each shot, in place of a random border

Examples:
  portproof rtm survey.par
  mpirun -n 8 portproof rtm survey.par --split
  portproof rtm survey.par --make-data --set vpfile=true_model.npy")]
pub(super) struct Arguments {
    /// The parameter file
    parameters: PathBuf,
    /// Override a parameter
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    overrides: Vec<(String, String)>,
    /// cuda, host or opencl[:NAME]; of several devices, a GPU is preferred
    #[arg(long, value_name = "DEVICE", default_value = "opencl")]
    on: Selector,
    /// The OpenCL port: blocked, cpu, tuned or migrated [default: blocked on a GPU, cpu on a CPU]
    #[arg(long)]
    port: Option<String>,
    #[arg(long, value_name = "MODE", default_value = "default")]
    math: Math,
    /// Model the shots in vpfile and write them to datfile, in place of migrating
    #[arg(long)]
    make_data: bool,
    /// Let --make-data replace a datfile that exists
    #[arg(long, requires = "make_data")]
    force: bool,
    /// Go by the parameters even where the coordinates in SEG-Y or SU trace headers contradict them
    #[arg(long)]
    ignore_coordinates: bool,
    /// The folder for the image, in place of tmpdir
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    part: ShareOption,
    /// Migrate nothing: stack the shots that the parts of a split run have left, or name those that are missing
    #[arg(long, conflicts_with_all = ["make_data", "part", "split"])]
    stack: bool,
    /// Ignore what `tune` has stored
    #[arg(long)]
    untuned: bool,
}

/// What a run did, for both forms of output.
#[derive(Default)]
struct Done {
    outcome: Option<Outcome>,
    files: Vec<PathBuf>,
    notes: Vec<String>,
    shots: Option<Value>,
    /// Whether an image was asked for, and shots are missing.
    is_incomplete: bool,
}

/// A GPU if there is one. The ranks of one machine take its GPUs in turn.
fn choose(mut devices: Vec<Device>, share: Share) -> Device {
    let Some(first) = devices.iter().find(|device| device.kind == DeviceKind::Gpu).cloned() else {
        return devices.swap_remove(0);
    };
    devices.retain(|device| device.name == first.name && device.platform == first.platform);
    devices.swap_remove(share.local_rank.unwrap_or(0) as usize % devices.len())
}

impl Arguments {
    fn make_data(
        &self,
        parameters: &Parameters,
        survey: &Survey<'_>,
        start: impl FnOnce() -> Result<Run, Error>,
    ) -> Result<Done, Error> {
        let path = parameters
            .data
            .as_ref()
            .ok_or_else(|| Error::bad_input("--make-data needs `datfile`, the file to write"))?;
        if path.exists() && !self.force {
            return Err(Error::bad_input(format!(
                "{} exists; `--force` replaces it with synthetic data",
                path.display()
            )));
        }
        Ok(Done {
            outcome: Some(survey.make_data(path, start)?),
            files: vec![path.clone()],
            ..Done::default()
        })
    }

    fn migrate(
        &self,
        parameters: &Parameters,
        survey: &Survey<'_>,
        share: Share,
        collector: &Collector,
        start: impl FnOnce() -> Result<Run, Error>,
    ) -> Result<Done, Error> {
        let folder = self.out.as_ref().unwrap_or(&parameters.output);
        let method = format!("{} {}", self.math, self.on.api.name());
        let migrated =
            survey.migrate(&SurveyJob { folder, share: (!self.stack).then_some(share), method }, start)?;
        let (ns, kept) = (parameters.settings.ns, migrated.shots.display());
        let shots = json!({ "part": share.index + 1, "parts": share.count, "done": migrated.done, "found": migrated.found, "missing": migrated.missing });
        let mut done = Done { outcome: migrated.outcome, shots: Some(shots), ..Done::default() };
        done.notes.extend(
            (!share.is_whole()).then(|| format!("{share} migrated {} of the {ns} shots", migrated.done)),
        );
        done.notes.extend(
            (migrated.found > 0)
                .then(|| format!("{} of the {ns} shots were in {kept} already", migrated.found)),
        );
        if !migrated.missing.is_empty() {
            let cure = match self.stack {
                true if migrated.found == 0 && migrated.has_other_jobs => {
                    "the shots in that folder were made from other files or options"
                }
                true if migrated.found == 0 => {
                    "no part has left any, and a run that is not split keeps none once it ends"
                }
                true => {
                    "run their parts again with the same files and options, or this command without --stack"
                }
                false => "the last part to finish writes it, and `--stack` says whether one has",
            };
            done.notes.push(format!(
                "no image was written, as these shots are missing: {}; {cure}",
                ranges(&migrated.missing)
            ));
            return Ok(Done { is_incomplete: self.stack, ..done });
        }

        let [image, filtered] =
            [rtm::IMAGE, rtm::FILTERED].map(|name| collector.array(name, 0).expect("it was observed"));
        let written = rtm::write_images(folder, &parameters.settings, &image, &filtered);
        // Other parts may be reading the shots, or have yet to start.
        if written.is_ok() && share.is_whole() && !self.stack {
            crate::base::files::remove_finished(&migrated.shots);
        }
        if image.numbers().all(|value| value.as_f64() == 0.0) {
            done.notes.push(
                "the image is all zero: the data is zero, or nt is too short for a reflection to return"
                    .into(),
            );
        } else if parameters.data.is_none() {
            done.notes.push("there is no datfile, so the data was modelled from vpfile".into());
        }
        Ok(Done { files: written?, ..done })
    }
}

/// Sorted numbers as `1, 4 to 7`.
fn ranges(numbers: &[usize]) -> String {
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first} to {last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(", ")
}

pub(super) fn run(arguments: &Arguments) -> Result<Output, Error> {
    let mut parameters = Parameters::read(&arguments.parameters, &arguments.overrides)?;
    if arguments.ignore_coordinates {
        parameters.coordinates = Coordinates::Ignore;
        parameters.notes.push("the coordinates in trace headers were ignored, as asked".into());
    }
    parameters.notes.iter().for_each(|note| eprintln!("note: {note}"));
    let share =
        if arguments.stack { Share::WHOLE } else { arguments.part.share(arguments.out.as_deref())? };
    if arguments.make_data && share.local_rank.is_some() {
        return Err(Error::bad_input(
            "--make-data is not split, so every rank would write the same file; run it once",
        ));
    }
    let located = builtin::locate(Path::new(rtm::CASE))?;
    let overrides = vec![("order".to_owned(), parameters.settings.order.to_string())];
    let stored = if arguments.untuned { None } else { located.tuning.clone() };
    let mut case =
        Case::load(Request { path: located.path.clone(), overrides, tuning: stored, ..Request::default() })?;
    let api = arguments.on.api;
    // The lack of a device is reported only once the files have passed their checks.
    let device = arguments.on.devices().map(|devices| choose(devices, share));
    let fastest = device.as_ref().map_or("tuned", rtm::fastest_port);
    let port = port_for(&case, api, arguments.port.as_deref().or((api == Api::Opencl).then_some(fastest)))?;
    let (port, mut instruments, mut tuned) = (port.map(str::to_owned), Instruments::default(), None);
    if let (Some(port), Ok(device)) = (&port, &device) {
        let (setting, note) = tuning::stored(&case, port, device)?;
        case = Case::load(tuning::request(&case, port, &setting))?;
        (instruments.blocks, tuned) = (setting.blocks, note);
    }
    let (code, sequence) = case.code_on(port.as_deref(), api)?;
    let survey = Survey::open(&parameters, sequence)?;

    let (display, chosen) = (Display::new(), device.as_ref().ok().cloned());
    let watcher = display.watcher();
    let collector = Collector::reporting_to(move |progress| watcher("rtm", progress));
    let start = || {
        let device = device?;
        let program = code.program(arguments.math, survey.needs(&device));
        Ok(Run::start(backend::open(device)?, &program, Box::new(collector.clone()))?
            .with(&instruments, None))
    };
    let mut done = match arguments.make_data {
        true => arguments.make_data(&parameters, &survey, start)?,
        false => arguments.migrate(&parameters, &survey, share, &collector, start)?,
    };
    done.notes.extend(tuned);

    let speed = done.outcome.map(|outcome| Speed::from(outcome.timing));
    let files: Vec<String> = done.files.iter().map(|path| path.display().to_string()).collect();
    let ran = chosen
        .as_ref()
        .zip(speed)
        .map(|(device, speed)| summary(port.as_deref(), device, arguments.math, &speed));
    let lines = files
        .iter()
        .map(|path| format!("wrote {path}\n"))
        .chain(done.notes.iter().map(|note| format!("note: {note}\n")));
    let text = ran.into_iter().chain(lines).collect();
    let result = json!({
        "port": port, "device": chosen, "emulated": api == Api::Host, "math": arguments.math, "speed": speed,
        "shape": [parameters.settings.nx, parameters.settings.nz], "files": files, "shots": done.shots,
        "notes": ([parameters.notes, done.notes].concat()),
    });
    Ok(Output::new("rtm", if done.is_incomplete { Status::NoVerdict } else { Status::Passed }, text, result))
}
