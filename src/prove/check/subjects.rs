//! Which ports run on which devices.

use super::CheckOptions;
use crate::base::error::Error;
use crate::case::{Case, Port};
use crate::device::backend::{Api, Device, Selector};

/// A port, or the CUDA source, and where it is to run.
pub(super) struct Subject<'a> {
    pub port: Option<&'a Port>,
    /// A program has no device. The error is why there is none for an OpenCL port.
    pub device: Result<Option<Device>, Error>,
    /// Whether the user asked for it by name, so that skipping it leaves no verdict.
    pub is_named: bool,
}

/// The ports that are not among the subjects, but for those that are meant for another kind of device.
pub(super) fn left_out(case: &Case, subjects: &[Subject<'_>]) -> Vec<String> {
    let devices = || subjects.iter().filter_map(|subject| subject.device.as_ref().ok()?.as_ref());
    let is_due = |port: &&Port| port.only_on.is_none() || devices().any(|device| port.is_meant_for(device));
    let is_checked = |port: &Port| subjects.iter().any(|s| s.port.is_some_and(|p| p.name == port.name));
    case.ports.iter().filter(is_due).filter(|port| !is_checked(port)).map(|port| port.name.clone()).collect()
}

pub(super) fn subjects<'a>(case: &'a Case, options: &CheckOptions) -> Result<Vec<Subject<'a>>, Error> {
    let named: Vec<&Port> = options.ports.iter().map(|name| case.port(name)).collect::<Result<_, _>>()?;
    let has_named_ports = !named.is_empty();
    let ports = if has_named_ports { named } else { case.ports.iter().collect() };
    let any_opencl = [Selector::any(Api::Opencl)];
    let selectors = if options.on.is_empty() { &any_opencl } else { &options.on[..] };

    let mut subjects: Vec<Subject<'_>> = Vec::new();
    let mut add = |port: Option<&'a Port>, selector: &Selector| {
        let devices: Vec<Result<Option<Device>, Error>> = match selector.devices() {
            Ok(devices) => devices.into_iter().map(|device| Ok(Some(device))).collect(),
            Err(error) => vec![Err(Error::from(error))],
        };
        for device in devices {
            let is_named = has_named_ports
                || !options.on.is_empty() && (selector.name.is_some() || port.is_none() || device.is_err());
            let is_same = |s: &Subject<'_>| {
                s.port.map(|p| &p.name) == port.map(|p| &p.name)
                    && s.device.as_ref().ok() == device.as_ref().ok()
            };
            if device.is_err() || !subjects.iter().any(is_same) {
                subjects.push(Subject { port, device, is_named });
            }
        }
    };
    let for_cuda = || selectors.iter().filter(|selector| selector.api != Api::Opencl);
    let in_cuda = || ports.iter().filter(|port| has_named_ports && port.in_cuda.is_some());
    for selector in for_cuda() {
        add(None, selector);
        in_cuda().for_each(|port| add(Some(port), selector));
    }
    for port in ports.iter().filter(|port| port.runs_on_opencl()) {
        let mut on_opencl = selectors.iter().filter(|selector| selector.api == Api::Opencl).peekable();
        if has_named_ports && on_opencl.peek().is_none() && port.in_cuda.is_none() {
            return Err(Error::bad_input(format!(
                "the port `{}` needs an OpenCL device; add `--on opencl`",
                port.name
            )));
        }
        on_opencl.for_each(|selector| add(Some(port), selector));
    }
    let programs = ports.iter().filter(|port| !port.runs_on_opencl());
    let programs =
        if has_named_ports || options.on.is_empty() { programs.collect() } else { Vec::new() }.into_iter();
    subjects.extend(programs.map(|&port| Subject {
        port: Some(port),
        device: Ok(None),
        is_named: has_named_ports,
    }));
    Ok(subjects)
}
