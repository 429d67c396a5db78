//! What a run does besides running its program.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Replay;
use crate::device::backend::Device;
use crate::device::probe::Probe;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Instruments {
    /// Whether a port's buffers get no guard bands, and the reference's are not watched for a first write.
    /// That is for timing, and for a tool that checks every access itself.
    pub unguarded: bool,
    pub inputs: Inputs,
    pub unobserved: Unobserved,
    /// The buffers that start with [`super::mark`] in place of zeros.
    pub dirtied: Vec<String>,
    /// Whether to find out which kernels change memory.
    pub watches_kernels: bool,
    /// A run that needs more ends as unsupported.
    pub most_launches: Option<u64>,
    pub probe: Option<Probe>,
    /// Whether the flags that trade accuracy for speed are left out, also in default mode.
    pub drops_loosening_flags: bool,
    pub trace: Option<TraceMode>,
    /// Whether an OpenCL port notes which of its lines run. See [`crate::job::lines`].
    pub watches_lines: bool,
    /// A run that takes longer ends as unsupported.
    pub budget: Option<Duration>,
    /// As [`crate::case::Setting::blocks`].
    pub blocks: BTreeMap<String, [u32; 3]>,
    /// The only launches to make.
    pub replay: Option<Replay>,
}

/// What to do about buffers that kernels only read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) enum Inputs {
    #[default]
    Ignore,
    /// Name them in the outcome.
    Find,
    /// Fail if a kernel changes one of these.
    Guard(Vec<String>),
}

/// The buffers to record at the end of a run, beside what the workload observes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) enum Unobserved {
    #[default]
    Ignore,
    /// Those that kernels have written since they were last observed.
    Written,
    Named(Vec<String>),
}

/// What to do at each launch. [`crate::job::trace`] does it, and says what each leaves behind.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum TraceMode {
    /// Take a digest of what it wrote.
    Digest,
    /// Stop at the first whose digest is not the one in this file.
    Follow(PathBuf),
    /// Try the guards, and keep a note of the launch that is running.
    Faults,
    /// Save these launches with their inputs, and stop after the last.
    Save(Vec<u64>),
    /// Save a bounded sample of each kernel's launches, and list the races that the emulator sights.
    /// After this long, run only the launches of the sample.
    Sample { shorten_after: Option<Duration> },
    /// Only list those races.
    Races,
    /// Write what it wrote to this pipe.
    Send(PathBuf),
    /// Run the reference alongside on this device, and compare each launch.
    Pair { reference: Box<Device>, pairing: Pairing, timeout: Duration },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Pairing {
    /// Start each launch from the reference's results, and list at most `most` unusual ones between two numbers.
    InStep { from: u64, until: u64, most: usize },
    /// Let the port drift, and measure that at every so many launches.
    Free { every: u64 },
}
