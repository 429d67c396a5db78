//! Performance portability, as Pennycook, Sewall and Lee define it ("A Metric for Performance Portability", 2016).

use super::result::{Efficiency, Entry, Portability, Size, Timed};
use crate::device::backend::Api;

/// For each OpenCL port of one case, over every OpenCL device in `sizes`, which may come from several machines.
pub(crate) fn portability(sizes: &[&Size]) -> Vec<Portability> {
    let on_opencl = sizes
        .iter()
        .flat_map(|&size| size.entries.iter().map(move |entry| (size, entry)))
        .filter_map(|(size, entry)| {
            Some((entry.device.as_ref().filter(|device| device.api == Api::Opencl)?.to_string(), size, entry))
        });
    let runs: Vec<(String, &Size, &Entry)> = on_opencl.collect();
    let devices = distinct(runs.iter().map(|(device, ..)| device));
    if devices.len() < 2 {
        return Vec::new();
    }
    let of_port = |port: &String| {
        let on_device = |&device: &&String| {
            let run = runs.iter().rev().find(|(on, _, entry)| on == device && entry.port == *port);
            let timed = run.and_then(|(_, size, entry)| Some((*size, *entry, entry.timed.as_ref()?)));
            let (application, architectural) = timed.map_or((0.0, Some(0.0)), |(size, entry, timed)| {
                (best_seconds(sizes, size, entry) / timed.wall.median, of_roofs(timed))
            });
            Efficiency { device: device.clone(), application, architectural }
        };
        let devices: Vec<Efficiency> = devices.iter().map(on_device).collect();
        let architectural: Option<Vec<f64>> = devices.iter().map(|on| on.architectural).collect();
        Portability {
            port: port.clone(),
            application: harmonic_mean(&devices.iter().map(|on| on.application).collect::<Vec<_>>()),
            architectural: architectural.map(|efficiencies| harmonic_mean(&efficiencies)),
            devices,
        }
    };
    distinct(runs.iter().map(|(.., entry)| &entry.port)).into_iter().map(of_port).collect()
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}

/// The shortest time of anything at the same size on hardware of the same name.
fn best_seconds(sizes: &[&Size], size: &Size, entry: &Entry) -> f64 {
    let name = |entry: &Entry| entry.device.as_ref().map(|device| device.name.clone());
    let rivals =
        sizes.iter().filter(|other| other.parameters == size.parameters).flat_map(|size| &size.entries);
    rivals
        .filter(|rival| name(rival) == name(entry))
        .filter_map(Entry::wall_seconds)
        .fold(f64::INFINITY, f64::min)
}

fn of_roofs(timed: &Timed) -> Option<f64> {
    let at_roof =
        timed.kernels.iter().map(|kernel| Some(kernel.seconds * kernel.roofline?.fraction.min(1.0)));
    Some(at_roof.sum::<Option<f64>>()? / timed.device_seconds.filter(|&seconds| seconds > 0.0)?)
}

/// It is 0 if any of them is.
fn harmonic_mean(efficiencies: &[f64]) -> f64 {
    efficiencies.len() as f64 / efficiencies.iter().map(|efficiency| efficiency.recip()).sum::<f64>()
}
