//! What `bench` found, as plain data. Its JSON is also the stored form that `--baseline` and `report` read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::verdict::Verdict;
use crate::case::Params;
use crate::case::golden::MadeFrom;
use crate::device::backend::{Compiler, Device, Math, Resources};

/// The name under which the CUDA source is timed.
pub(crate) const REFERENCE: &str = "reference";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Benchmark {
    pub cases: Vec<BenchedCase>,
    /// One for each device that something was timed on.
    pub ceilings: Vec<Ceilings>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BenchedCase {
    pub name: String,
    /// The parameter set that the sizes start from.
    pub set: String,
    pub math: Math,
    /// By port, or [`REFERENCE`].
    #[serde(default)]
    pub made_from: BTreeMap<String, MadeFrom>,
    /// Whether the ports were checked against an emulated reference.
    #[serde(default)]
    pub emulated: bool,
    /// Whether the user accepted times at a size where the ports could not be checked.
    #[serde(default)]
    pub accepts_unchecked_size: bool,
    /// GPUs and CPUs are timed at sizes of their own. Only times at one size can be compared.
    pub sizes: Vec<Size>,
    /// Empty unless two or more OpenCL devices ran.
    pub portability: Vec<Portability>,
    /// Why the benchmark could not be finished.
    pub problem: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Size {
    /// The parameter set and the overrides: `default+nx=8092`.
    pub variant: String,
    pub parameters: Params,
    /// The reference comes first, if it is there.
    pub entries: Vec<Entry>,
}

/// The reference or a port, on one device.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// A port on a CUDA device is its CUDA form.
    pub port: String,
    /// `None` for a port that is a program.
    pub device: Option<Device>,
    /// For a side of an application: the processor, and the runtimes that it loaded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_on: Option<String>,
    /// Strict mode's, if the timed mode passes too. The reference has one only if it could not run.
    /// Only what passes at the case's own size is timed; it is inconclusive if the timed size is unchecked.
    pub verdict: Option<Verdict>,
    pub reason: Option<String>,
    /// What its results were compared with at the size that was timed, if anything.
    pub confirmed: Option<String>,
    /// What `tune` stored for it, if that was used.
    pub tuned: Option<String>,
    pub timed: Option<Timed>,
    /// How many times faster it is than the reference at this size, by wall time.
    pub speedup: Option<f64>,
    /// For an OpenCL port that has a CUDA form: its wall time over that form's, on the same GPU.
    pub api_cost: Option<f64>,
    pub advice: Vec<String>,
    pub baseline: Option<SpeedChange>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Timed {
    pub compiler: Option<Compiler>,
    /// The launches by the host's clock. For a program, the whole process.
    pub wall: Samples,
    /// The sum of the kernels' own times, by the device's clock.
    pub device_seconds: Option<f64>,
    pub launches: u64,
    /// Grid points or samples, if the workload counts them.
    pub points: u64,
    /// What the first run spent outside its launches.
    pub apart: Option<Apart>,
    /// For one run with its uploads, drawn by the whole card.
    pub energy_joules: Option<f64>,
    /// The longest first.
    pub kernels: Vec<KernelTime>,
}

/// Times of one thing, in seconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Samples {
    pub median: f64,
    /// The standard deviation as the median absolute deviation estimates it, over the median.
    pub spread: f64,
    pub seconds: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Apart {
    pub compile_seconds: f64,
    pub transfer_seconds: f64,
    pub transfer_bytes: u64,
    /// The script, inputs and observations, and the checks on each launch.
    pub host_seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct KernelTime {
    pub name: String,
    pub launches: u64,
    /// Of all its launches, by the device's clock.
    pub seconds: f64,
    /// Of its largest launch.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// In an average launch.
    pub threads: f64,
    /// For one work-group, static and dynamic together.
    pub local_bytes: u64,
    /// Whether it can run only with this work-group shape.
    pub has_fixed_block: bool,
    /// Whether it takes f64 buffers, and so has the f64 roof.
    pub is_f64: bool,
    #[serde(flatten)]
    pub resources: Resources,
    /// In an average launch.
    pub flops: Option<Count>,
    pub bytes: Option<Count>,
    pub roofline: Option<Placement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Count {
    pub value: f64,
    pub source: CountSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CountSource {
    /// The case says so.
    Declared,
    /// Oclgrind ran some work-groups of one launch.
    Counted,
    /// Each buffer that the launch can reach, once.
    Buffers,
}

/// A kernel's place under its device's roofline.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Placement {
    pub gb_per_second: f64,
    /// These two need a count of operations.
    pub gflops: Option<f64>,
    pub flops_per_byte: Option<f64>,
    pub roof: Roof,
    /// Of that roof. Above 1, its data stays in cache or the counts are too high.
    pub fraction: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Roof {
    Memory,
    Arithmetic,
}

/// The most that a device was seen to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ceilings {
    pub device: Device,
    /// Bytes read and written by a copy.
    pub gb_per_second: f64,
    pub f32_gflops: f64,
    pub f64_gflops: Option<f64>,
}

/// Pennycook's figure for one port: the harmonic mean of its efficiencies, and 0 if a device cannot run it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Portability {
    pub port: String,
    pub devices: Vec<Efficiency>,
    pub application: f64,
    pub architectural: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Efficiency {
    /// Its name and platform.
    pub device: String,
    /// The best time of any code on that hardware, CUDA included, over the port's.
    pub application: f64,
    /// The kernels' fractions of their roofs, each at most 1, weighted by time.
    pub architectural: Option<f64>,
}

/// A time against the baseline's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SpeedChange {
    pub before_seconds: f64,
    /// Now over before.
    pub ratio: f64,
    /// The largest ratio that noise and the allowance explain.
    pub limit: f64,
}

impl SpeedChange {
    pub fn is_slowdown(&self) -> bool {
        self.ratio > self.limit
    }
}

impl Samples {
    /// `seconds` must not be empty.
    pub fn of(seconds: Vec<f64>) -> Self {
        let middle = median(seconds.iter().copied());
        let deviation = 1.4826 * median(seconds.iter().map(|sample| (sample - middle).abs()));
        Self { median: middle, spread: if middle > 0.0 { deviation / middle } else { 0.0 }, seconds }
    }

    /// The largest ratio of two medians that their spreads explain, and at least `1 + allowance`.
    pub fn noise_limit(&self, other: &Self, allowance: f64) -> f64 {
        1.0 + allowance.max(3.0 * self.spread.hypot(other.spread))
    }
}

pub(super) fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

impl Timed {
    pub fn gpoints_per_second(&self) -> Option<f64> {
        (self.points > 0 && self.wall.median > 0.0).then(|| self.points as f64 / self.wall.median / 1e9)
    }

    pub fn nanojoules_per_point(&self) -> Option<f64> {
        if self.points > 0 { Some(self.energy_joules? * 1e9 / self.points as f64) } else { None }
    }
}

impl Entry {
    /// Whether it is a port that was timed at a size where nothing was compared with its results.
    pub fn is_unchecked(&self) -> bool {
        self.timed.is_some() && self.verdict.is_some() && self.confirmed.is_none()
    }

    /// Its verdict at the timed size. A stored result may give an unchecked port that of the case's own size.
    pub fn verdict_at_size(&self) -> Option<Verdict> {
        if self.is_unchecked() { Some(Verdict::Inconclusive) } else { self.verdict }
    }

    pub fn wall_seconds(&self) -> Option<f64> {
        self.timed.as_ref().map(|timed| timed.wall.median)
    }
}
