//! Each device's roofline, with the kernels that were timed on it.

use super::block::Block;
use super::chart::{Chart, Decades, HEIGHT, Mark, Ruler, WIDTH, brief, rounded};
use super::devices::device_names;
use crate::base::text::words::{distinct, grouped};
use crate::speed::result::{Ceilings, CountSource, Entry, KernelTime, Placement};

const SERIES: [&str; 6] = ["point s0", "point s1", "point s2", "point s3", "point s4", "point s5"];

pub(super) fn has_guessed_bytes(kernel: &KernelTime) -> bool {
    kernel.bytes.is_some_and(|bytes| bytes.source == CountSource::Buffers)
}

/// A kernel's place, or why what `bench` found is no measure of it.
pub(super) fn placed(kernel: &KernelTime) -> Result<Placement, &'static str> {
    match kernel.roofline {
        None => Err("bytes not counted"),
        Some(place) if place.fraction > 1.0 && has_guessed_bytes(kernel) => {
            Err("buffer sizes overstate its bytes")
        }
        Some(place) if place.gflops.is_none() => Err("operations not counted"),
        Some(place) => Ok(place),
    }
}

pub(super) fn block(entries: &[&Entry], ceilings: &[&Ceilings]) -> Option<Block> {
    let ports = distinct(entries.iter().map(|entry| &entry.port));
    let devices = grouped(entries.iter().copied(), |entry| device_names(entry.device.as_ref()));
    let charts: Vec<Chart> = devices
        .iter()
        .filter_map(|(names, entries)| {
            chart(ceilings.iter().find(|c| device_names(Some(&c.device)) == *names)?, entries, &ports)
        })
        .collect();
    let caption = "The roofs are the most that each device was measured to do. A point is one kernel; one whose operations were not counted, \
                   or whose bytes are only the size of its buffers and would put it above the roof, has none. \
                   A point above the roof keeps its data in cache, or its counts are too high.";
    (!charts.is_empty()).then(|| Block::Charts { title: "Roofline".into(), charts, caption: caption.into() })
}

fn chart(ceilings: &Ceilings, entries: &[&Entry], ports: &[&String]) -> Option<Chart> {
    let kernels = entries.iter().flat_map(|entry| {
        entry.timed.iter().flat_map(|timed| &timed.kernels).map(move |kernel| (&entry.port, kernel))
    });
    let points = kernels.filter_map(|(port, kernel)| {
        let place = placed(kernel).ok()?;
        Some((port, kernel, place.flops_per_byte?, place.gflops?))
    });
    let points: Vec<_> = points.filter(|&(.., intensity, rate)| intensity > 0.0 && rate > 0.0).collect();
    points.first()?;
    let bandwidth = ceilings.gb_per_second;
    let f64_roof = if points.iter().any(|point| point.1.is_f64) { ceilings.f64_gflops } else { None };
    let roofs: Vec<(&str, f64)> =
        [("f32", ceilings.f32_gflops)].into_iter().chain(f64_roof.map(|roof| ("f64", roof))).collect();

    let ridges = roofs.iter().flat_map(|(_, roof)| [0.3, 3.0].map(|room| room * roof / bandwidth));
    let across = Decades::around(points.iter().map(|point| point.2).chain(ridges))?;
    let (left, right) = (10f64.powi(across.low), 10f64.powi(across.high));
    let up = Decades::around(
        points
            .iter()
            .map(|point| point.3)
            .chain(roofs.iter().map(|roof| 2.0 * roof.1))
            .chain([left * bandwidth]),
    )?;
    let place =
        |intensity: f64, rate: f64| (across.share(intensity) * WIDTH, (1.0 - up.share(rate)) * HEIGHT);
    let class = |port: &String| {
        SERIES[ports.iter().position(|known| *known == port).unwrap_or_default() % SERIES.len()]
    };

    let mut marks = Vec::new();
    for (below, (precision, roof)) in [-4.0, 12.0].into_iter().zip(roofs) {
        marks.push(Mark::line(
            "roof",
            [place(left, left * bandwidth), place(roof / bandwidth, roof), place(right, roof)],
        ));
        marks.push(Mark::Label {
            x: WIDTH - 3.0,
            y: rounded(place(right, roof).1 + below),
            text: format!("{precision}: {}", brief(roof)),
        });
    }
    marks.push(Mark::Label {
        x: WIDTH - 3.0,
        y: HEIGHT - 5.0,
        text: format!("memory: {} GB/s", brief(bandwidth)),
    });
    marks.extend(points.iter().map(|&(port, kernel, intensity, rate)| {
        let (x, y) = place(intensity, rate);
        Mark::dot(class(port), x, y, format!("{port}, {}: {} GFLOP/s", kernel.name, brief(rate)))
    }));
    Some(Chart {
        title: format!("{}, {}", ceilings.device.api.name(), ceilings.device.name),
        height: HEIGHT,
        x: Ruler { name: "operations for each byte".into(), ticks: across.ticks(|share| share * WIDTH) },
        y: Ruler { name: "GFLOP/s".into(), ticks: up.ticks(|share| (1.0 - share) * HEIGHT) },
        has_grid: true,
        marks,
        legend: distinct(points.iter().map(|point| point.0))
            .into_iter()
            .map(|port| (class(port), port.clone()))
            .collect(),
        ..Chart::default()
    })
}
