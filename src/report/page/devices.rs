//! How the page names devices.

use super::block::Cell;
use crate::base::text::words::grouped;
use crate::device::backend::{Api, Device, DeviceKind};
use crate::report::document::Document;
use crate::speed::result::REFERENCE;

/// Its name, and what drives it. Equal devices in several machines are one device to a reader.
pub(super) fn device_names(device: Option<&Device>) -> (String, String) {
    match device {
        None => ("No device".into(), "a program, or not found".into()),
        Some(device) if device.api == Api::Host => ("CUDA emulated on the CPU".into(), device.name.clone()),
        Some(device) => (device.name.clone(), format!("{} {}", device.platform, device.driver).trim().into()),
    }
}

/// As [`device_names`], but a side of an application has the place where it ran.
pub(super) fn place_names(device: Option<&Device>, ran_on: Option<&String>) -> (String, String) {
    ran_on.map_or_else(|| device_names(device), |place| ("A program".into(), format!("on {place}")))
}

pub(super) fn place_cell(device: Option<&Device>, ran_on: Option<&String>) -> Cell {
    let (name, note) = place_names(device, ran_on);
    Cell::text(name).noted(note)
}

pub(super) fn device_cell(device: Option<&Device>) -> Cell {
    let (name, driver) = device_names(device);
    Cell::text(name).noted(driver)
}

/// Names a GPU by its model and a CPU by its runtime, and adds the rest only where two would have one name.
pub(super) struct ShortNames<'a>(Vec<&'a Device>);

impl<'a> ShortNames<'a> {
    pub fn new(document: &'a Document) -> Self {
        let checked = document.rows().map(|placed| &placed.row.device);
        let timed = document.timings().filter(|(.., entry)| entry.port != REFERENCE);
        let devices = checked.chain(timed.map(|(.., entry)| &entry.device)).flatten();
        Self(
            grouped(devices, |device| device_names(Some(device)))
                .into_iter()
                .map(|(_, equal)| equal[0])
                .collect(),
        )
    }

    pub fn of(&self, device: &Device) -> String {
        let short = |device: &Device| match (device.api, device.kind) {
            (Api::Opencl, DeviceKind::Cpu) => device.platform.clone(),
            _ => device_names(Some(device)).0,
        };
        if self.0.iter().filter(|other| short(other) == short(device)).count() <= 1 {
            return short(device);
        }
        let (name, driver) = device_names(Some(device));
        format!("{name} ({driver})")
    }
}
