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

pub(super) fn device_cell(device: Option<&Device>) -> Cell {
    let (name, driver) = device_names(device);
    Cell::text(name).noted(driver)
}
