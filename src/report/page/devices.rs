//! How the page names devices.

use super::block::Cell;
use crate::base::text::words::distinct;
use crate::device::backend::{Api, Device};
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

pub(super) fn device_cell(device: Option<&Device>) -> Cell {
    let (name, driver) = device_names(device);
    Cell::text(name).noted(driver)
}

/// Names devices without their drivers, except where that would give two of them one name.
pub(super) struct ShortNames(Vec<(String, String)>);

impl ShortNames {
    pub fn new(document: &Document) -> Self {
        let checked = document.rows().map(|placed| &placed.row.device);
        let timed = document.timings().filter(|(.., entry)| entry.port != REFERENCE);
        let devices = checked.chain(timed.map(|(.., entry)| &entry.device));
        Self(distinct(devices.map(|device| device_names(device.as_ref()))))
    }

    pub fn of(&self, device: &Device) -> String {
        let (name, driver) = device_names(Some(device));
        let has_namesake = self.0.iter().any(|other| other.0 == name && other.1 != driver);
        if has_namesake { format!("{name} ({driver})") } else { name }
    }
}
