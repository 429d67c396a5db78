//! `portproof devices`.

use std::collections::BTreeMap;

use serde_json::json;

use super::Output;
use crate::base::text::{header, table};
use crate::device::backend::{self, Api, Device};
use crate::prove::check::result::Status;

pub(super) fn run() -> Output {
    let (mut devices, mut unavailable) = (Vec::new(), BTreeMap::new());
    for api in Api::ALL {
        match backend::devices(api) {
            Ok(found) => devices.extend(found),
            Err(error) => drop(unavailable.insert(api.name(), error.to_string())),
        }
    }
    let columns = header(&[&["--on", "name", "platform", "driver", "memory", "fp64", "strict mode"]]);
    let mut text = if devices.is_empty() {
        String::new()
    } else {
        table([columns].into_iter().chain(devices.iter().map(cells)))
    };
    text.extend(unavailable.iter().map(|(api, why)| format!("no {api}: {why}\n")));
    let unusable = backend::unusable_platforms();
    // With no device at all, the line above has named them.
    if !unavailable.contains_key(Api::Opencl.name()) {
        text.extend(unusable.iter().map(|(name, cause)| format!("{name} cannot be used: {cause}\n")));
    }
    let notes = Vec::from_iter(backend::host_cache().err().map(|why| {
        format!("{why}\nit builds each kernel anew; set XDG_CACHE_HOME to a folder that you can write")
    }));
    text.extend(notes.iter().map(|note| format!("note: {note}\n")));
    let unusable: Vec<_> =
        unusable.iter().map(|(name, cause)| json!({ "name": name, "cause": cause })).collect();
    // Without OpenCL no port can run.
    let status =
        if unavailable.contains_key(Api::Opencl.name()) { Status::NoVerdict } else { Status::Passed };
    Output::new(
        "devices",
        status,
        text,
        json!({ "devices": devices, "unavailable": unavailable, "unusable_platforms": unusable, "notes": notes }),
    )
}

fn cells(device: &Device) -> Vec<String> {
    vec![
        device.id.clone(),
        device.name.clone(),
        device.platform.clone(),
        device.driver.clone(),
        format!("{:.1} GiB", device.limits.memory_bytes as f64 / f64::from(1 << 30)),
        if device.fp64 { "yes" } else { "no" }.into(),
        device.ieee_shortfall().map_or("exact".into(), |lacking| format!("lacks {lacking}")),
    ]
}
