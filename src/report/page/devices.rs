//! How the page names devices.

use super::block::Cell;

use crate::device::backend::{Api, Device};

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
