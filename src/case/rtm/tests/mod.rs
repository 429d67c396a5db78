//! Those that run kernels do so on the first OpenCL device, in strict mode.

mod geometry;
mod physics;
mod sequences;

use std::path::Path;

use super::Settings;
use super::migration::Imaging;
use super::sequence::Sequence;
use crate::case::{Case, Code, Request};
use crate::device::backend::{self, Api, Device, Math, Selector};
use crate::device::run::{Collector, Run};

fn koslov(changes: &[(&str, f64)]) -> Settings {
    let standard = [
        ("nx", 315.0),
        ("nz", 195.0),
        ("nt", 1700.0),
        ("dx", 10.0),
        ("dz", 10.0),
        ("dt", 0.001),
        ("fpeak", 20.0),
        ("fsx", 127.0),
        ("nxb", 50.0),
        ("nzb", 50.0),
        ("fac", 0.75),
    ];
    Settings::new(&|key| {
        changes.iter().chain(&standard).find(|(name, _)| *name == key).map(|(_, value)| *value)
    })
    .unwrap()
}

/// `of_ports` sets the ports' own parameters.
fn case(s: &Settings, of_ports: &[(&str, usize)]) -> Case {
    let order = [("order", s.order)];
    let overrides = order.iter().chain(of_ports).map(|(key, value)| (key.to_string(), value.to_string()));
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("reference_cuda/rtm2d/case.toml");
    Case::load(Request { path, overrides: overrides.collect(), ..Request::default() }).unwrap()
}

fn first_device(api: Api) -> Device {
    Selector::any(api).first().unwrap()
}

fn start<'a>(s: &'a Settings, port: &str) -> (Imaging<'a>, Collector) {
    start_code(s, case(s, &[]).code(Some(port)).unwrap(), first_device(Api::Opencl))
}

fn start_code<'a>(
    s: &'a Settings,
    (code, sequence): (&Code, Option<&str>),
    device: Device,
) -> (Imaging<'a>, Collector) {
    let (sequence, collector) = (Sequence::named(sequence), Collector::default());
    let program = code.program(Math::Strict, sequence.needs(&device));
    let run = Run::start(backend::open(device).unwrap(), &program, Box::new(collector.clone())).unwrap();
    (Imaging::new(run, s, sequence, 5).unwrap(), collector)
}
