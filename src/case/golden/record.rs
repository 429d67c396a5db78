//! What is known of a reference's runs: where they came from, and each observation's hash and noise.
//! A golden stores this as JSON. docs/goldens.md describes the format.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::MadeFrom;
use crate::base::array::Layout;
use crate::base::verdict::{Fingerprint, Noise};
use crate::device::backend::{Api, Compiler, Math, Race};
use crate::device::run::{Activity, Observation, Purpose, Timing};

pub(super) const FORMAT: u64 = 1;
/// That probe moves results by all of their allowed error, so it needs less room than the others.
pub(crate) const LIBRARY_SHARE: f64 = 0.5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub origin: Origin,
    pub made_from: MadeFrom,
    /// What a reader of its verdicts should know.
    pub notes: Vec<String>,
    /// The maths-library functions that the source calls.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub library_calls: Vec<String>,
    /// The buffers that the case gives values, and that kernels only read.
    #[serde(default)]
    pub inputs: Vec<String>,
    /// Whether the source has no atomics, and is not known to vary between runs.
    #[serde(default)]
    pub is_repeatable: bool,
    #[serde(default)]
    pub probes: Option<Probes>,
    /// In strict mode, if runs do not vary.
    #[serde(default)]
    pub launches: Option<Launches>,
    /// The kernels that were launched. A golden that lacks this also lacks unobserved buffers and dirty runs.
    #[serde(default)]
    pub kernels: Option<Vec<Activity>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dirty_runs: Vec<DirtyRun>,
    /// The buffers that kernels had while they were blank.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blank_buffers: Vec<String>,
    /// The source's races. They are looked for if two runs on the GPU differ.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub races: Vec<Race>,
    pub runs: BTreeMap<Math, RecordedRun>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub application: Option<ApplicationRecord>,
}

/// What is known of an application beside its arrays.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ApplicationRecord {
    /// For each output that is text and each mode, the arrays of u8 with the different texts that its runs gave.
    pub texts: BTreeMap<String, BTreeMap<Math, Vec<String>>>,
    /// The SHA-256 of the file of each output that is not empty, in every run.
    pub output_files: BTreeSet<String>,
    /// The files that its runs write, and that are no outputs of the case.
    pub other_files: BTreeSet<String>,
    /// Those of its sources that are compiled code. A checkout may lack them.
    pub compiled_sources: BTreeSet<String>,
    /// Hashes of what ran and how. A port that has one of them is the reference again.
    pub identities: BTreeSet<String>,
    /// The relative L2 distance of each array that differs between runs of one build.
    #[serde(default)]
    pub variations: BTreeMap<String, f64>,
}

/// A run in strict mode in which some blank buffers start with marks in place of zeros.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DirtyRun {
    pub buffers: Vec<String>,
    /// Whether the reference computes nothing from the marks.
    pub is_clean: bool,
    /// By [`Observation::key`].
    pub masks: BTreeMap<String, Mask>,
}

/// For each element, whether a dirty run leaves it the [`SAME`] as the plain run, or [`CHANGED`], or that is [`UNCLEAR`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mask {
    All(u8),
    /// The name of an array of u8.
    Array(String),
}

pub(crate) const UNCLEAR: u8 = 0;
pub(crate) const SAME: u8 = 1;
pub(crate) const CHANGED: u8 = 2;

/// What another order of the reference's threads does to an array, beyond rounding.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Order {
    #[default]
    Fixed,
    /// It has the same rows in another order. These other permuted buffers move otherwise.
    Permuted {
        apart_from: Vec<String>,
    },
    Varies,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// How far strict mode's observations move under the probes that cost runs of their own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Probes {
    pub wide: Probed,
    pub library: Probed,
    /// Further plain runs, for a source with atomics on a GPU.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub repeats: BTreeMap<String, Noise>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Probed {
    /// Why it did not apply, to some observations or to all.
    pub problems: Vec<String>,
    /// By [`Observation::key`].
    pub observations: BTreeMap<String, Moved>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Moved {
    pub noise: Noise,
    /// Of the widened result, once it is rounded to f32 again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Fingerprint>,
    /// The relative L2 distance between two widened runs, if the reference's runs can vary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spread: Option<f64>,
}

impl Probed {
    pub fn of(&self, recorded: &Recorded) -> Option<&Moved> {
        self.observations.get(&recorded.observation.key())
    }
}

impl Probes {
    /// The noise of an observation by every probe that applied.
    pub fn noise(&self, recorded: &Recorded) -> Noise {
        let shares = [(&self.wide, 1.0), (&self.library, LIBRARY_SHARE)].into_iter();
        let applied = shares.filter_map(|(probed, share)| Some((&probed.of(recorded)?.noise, share)));
        let applied = applied.chain(self.repeats.get(&recorded.observation.key()).map(|noise| (noise, 1.0)));
        applied.fold(recorded.noise.clone(), |noise, (other, share)| noise.or(other, share))
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        [("wider precision", &self.wide), ("the maths library", &self.library)].into_iter().flat_map(
            |(name, probed)| {
                probed
                    .problems
                    .iter()
                    .map(move |why| format!("the probe of {name} does not apply to the reference: {why}"))
            },
        )
    }
}

/// A digest of what each launch wrote.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Launches {
    /// The name of an array of u16 with two rows: each launch's index into `kinds`, and its digest.
    /// It ends early if taking them took too long.
    pub array: String,
    pub kinds: Vec<LaunchKind>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct LaunchKind {
    pub kernel: String,
    /// The buffers that it can write, which are those in its digest.
    pub buffers: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// `None` for an application, which may use any API or none.
    pub api: Option<Api>,
    /// Whether the results are those of CUDA source that ran on `host`.
    pub emulated: bool,
    pub device: String,
    pub driver: String,
    /// In UTC, as RFC 3339.
    pub recorded: String,
    pub portproof: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RecordedRun {
    pub compiler: Compiler,
    pub timing: Timing,
    pub observations: Vec<Recorded>,
    /// What kernels have written at the end, and the workload has not observed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unobserved: Vec<Recorded>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recorded {
    #[serde(flatten)]
    pub observation: Observation,
    #[serde(flatten)]
    pub layout: Layout,
    pub sha256: String,
    /// Whether it holds a finite value other than zero.
    pub has_signal: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub zeros: u64,
    pub non_finite: u64,
    /// How many of its zeros no kernel writes, as far as a dirty run has shown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub untouched: u64,
    pub noise: Noise,
    #[serde(default, skip_serializing_if = "is_default")]
    pub order: Order,
    /// Only an unobserved array has another than the default.
    #[serde(default, skip_serializing_if = "is_default")]
    pub purpose: Purpose,
    #[serde(flatten)]
    pub contents: Contents,
    /// Only read, for [`Record::upgrade`].
    #[serde(default, skip_serializing)]
    pub written_zeros: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Contents {
    /// The name under which the array is stored.
    Array(String),
    Fingerprint(Fingerprint),
}

impl Record {
    /// The name of every array that it refers to.
    pub fn arrays(&self) -> BTreeSet<&String> {
        let whole = (self.runs.values().flat_map(RecordedRun::all))
            .filter_map(|r| if let Contents::Array(name) = &r.contents { Some(name) } else { None });
        let masks = (self.dirty_runs.iter().flat_map(|run| run.masks.values()))
            .filter_map(|mask| if let Mask::Array(name) = mask { Some(name) } else { None });
        let texts =
            self.application.iter().flat_map(|it| it.texts.values()).flat_map(BTreeMap::values).flatten();
        whole.chain(masks).chain(texts).chain(self.launches.iter().map(|launches| &launches.array)).collect()
    }

    /// An earlier release stored only the zeros that kernels write. They are the masks of a dirty run that knows no more.
    pub(super) fn upgrade(&mut self) {
        let mut run = DirtyRun { buffers: Vec::new(), is_clean: false, masks: BTreeMap::new() };
        for recorded in self.runs.values_mut().flat_map(|run| &mut run.observations) {
            if let Some(mask) = recorded.written_zeros.take() {
                run.buffers.push(recorded.observation.buffer().to_owned());
                run.masks.insert(recorded.observation.key(), Mask::Array(mask));
            }
        }
        if !run.masks.is_empty() {
            self.dirty_runs.push(run);
        }
    }
}

impl RecordedRun {
    /// Observed or not.
    pub fn all(&self) -> impl Iterator<Item = &Recorded> {
        self.observations.iter().chain(&self.unobserved)
    }
}
