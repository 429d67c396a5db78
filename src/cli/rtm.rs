//! `portproof rtm`.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Output;
use super::options::assignment;
use super::progress::Display;
use super::run::{port_for, summary};
use crate::backend::{self, Api, DeviceKind, Math, Selector};
use crate::builtin;
use crate::case::{Case, Request};
use crate::error::Error;
use crate::report::{Speed, Status};
use crate::rtm::{self, Parameters, Survey};
use crate::run::{Collector, Run};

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
    /// The OpenCL port: blocked, tuned or migrated [default: blocked on a GPU, else tuned]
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
    /// The folder for the image, in place of tmpdir
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Output, Error> {
    let parameters = Parameters::read(&arguments.parameters, &arguments.overrides)?;
    parameters.notes.iter().for_each(|note| eprintln!("note: {note}"));
    let located = builtin::locate(Path::new(rtm::CASE))?;
    let overrides = vec![("order".to_owned(), parameters.settings.order.to_string())];
    let case = Case::load(Request { path: located.path.clone(), overrides, ..Request::default() })?;
    let api = arguments.on.api;
    // The lack of a device is reported only once the files have passed their checks.
    let device = arguments.on.devices().map(|mut devices| {
        devices.swap_remove(devices.iter().position(|device| device.kind == DeviceKind::Gpu).unwrap_or(0))
    });
    let fastest = if device.as_ref().is_ok_and(rtm::suits_blocked) { "blocked" } else { "tuned" };
    let port = port_for(&case, api, arguments.port.as_deref().or((api == Api::Opencl).then_some(fastest)))?;
    let (code, sequence) = case.code_on(port, api)?;
    let survey = Survey::open(&parameters, sequence)?;

    let (display, chosen) = (Display::new(), RefCell::new(None));
    let watcher = display.watcher();
    let collector = Collector::reporting_to(move |progress| watcher("rtm", progress));
    let start = || {
        let device = device?;
        let program = code.program(arguments.math, survey.needs(&device));
        chosen.replace(Some(device.clone()));
        Run::start(backend::open(device)?, &program, Box::new(collector.clone()))
    };
    let (outcome, files, remark) = if arguments.make_data {
        let path = parameters
            .data
            .as_ref()
            .ok_or_else(|| Error::bad_input("--make-data needs `datfile`, the file to write"))?;
        if path.exists() && !arguments.force {
            return Err(Error::bad_input(format!(
                "{} exists; `--force` replaces it with synthetic data",
                path.display()
            )));
        }
        (survey.make_data(path, start)?, vec![path.clone()], None)
    } else {
        let folder = arguments.out.as_ref().unwrap_or(&parameters.output);
        let outcome = survey.migrate(folder, start)?;
        let [image, filtered] =
            [rtm::IMAGE, rtm::FILTERED].map(|name| collector.array(name, 0).expect("it was observed"));
        let files = rtm::write_images(folder, &parameters.settings, &image, &filtered)?;
        let remark = match image.numbers().all(|value| value.as_f64() == 0.0) {
            true => {
                Some("the image is all zero: the data is zero, or nt is too short for a reflection to return")
            }
            false => parameters
                .data
                .is_none()
                .then_some("there is no datfile, so the data was modelled from vpfile"),
        };
        (outcome, files, remark)
    };

    let device = chosen.take().expect("the run started");
    let speed = Speed::from(outcome.timing);
    let files: Vec<String> = files.iter().map(|path| path.display().to_string()).collect();
    let mut text = summary(port, &device, arguments.math, &speed);
    text.extend(
        files
            .iter()
            .map(|path| format!("wrote {path}\n"))
            .chain(remark.map(|remark| format!("note: {remark}\n"))),
    );
    let notes: Vec<&str> = parameters.notes.iter().map(String::as_str).chain(remark).collect();
    let result = json!({
        "port": port, "device": device, "emulated": api == Api::Host, "math": arguments.math, "speed": speed,
        "shape": [parameters.settings.nx, parameters.settings.nz], "files": files, "notes": notes,
    });
    Ok(Output::new("rtm", Status::Passed, text, result))
}
