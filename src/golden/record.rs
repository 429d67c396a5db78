//! What is known of a reference's runs: where they came from, and each observation's hash and noise.
//! A golden stores this as JSON. docs/goldens.md describes the format.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::MadeFrom;
use crate::array::Layout;
use crate::backend::{Api, Compiler, Math};
use crate::run::{Observation, Timing};
use crate::verdict::{Fingerprint, Noise};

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
    pub runs: BTreeMap<Math, RecordedRun>,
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
    pub api: Api,
    /// True unless the results come from a real GPU.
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
    pub non_finite: u64,
    pub noise: Noise,
    #[serde(flatten)]
    pub contents: Contents,
    /// The name of a mask of the zeros that kernels write, where the buffer started as zeros.
    #[serde(default, skip_serializing_if = "Option::is_none")]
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
        let recorded = || self.runs.values().flat_map(|run| &run.observations);
        let whole = recorded()
            .filter_map(|r| if let Contents::Array(name) = &r.contents { Some(name) } else { None });
        let masks = recorded().filter_map(|recorded| recorded.written_zeros.as_ref());
        whole.chain(masks).chain(self.launches.iter().map(|launches| &launches.array)).collect()
    }
}

impl RecordedRun {
    /// Why this run could not tell a wrong port from a right one, if so. `result` must carry signal.
    pub fn doubt(&self, result: Option<&str>) -> Option<String> {
        let written = || self.observations.iter().filter(|recorded| recorded.observation.written);
        let only = if written().any(|recorded| recorded.non_finite > 0) {
            "zeros, NaNs or infinities"
        } else {
            "zeros"
        };
        if written().next().is_none() {
            Some("the reference changed nothing that is observed".into())
        } else if !written().any(|recorded| recorded.has_signal) {
            Some(format!(
                "the reference gave only {only}; give its inputs values, such as `uniform = [-1, 1]`"
            ))
        } else {
            let is_result =
                |recorded: &Recorded, name| recorded.observation.name.split('.').next() == Some(name);
            let silent = result
                .filter(|&name| !written().any(|recorded| is_result(recorded, name) && recorded.has_signal));
            silent.map(|name| format!("the reference gave only {only} for the result, `{name}`"))
        }
    }

    /// The names of which every observation is zero.
    pub fn all_zero(&self) -> Vec<&str> {
        let names = |is_zero: bool| -> BTreeSet<&str> {
            let such = self.observations.iter().filter(|r| (!r.has_signal && r.non_finite == 0) == is_zero);
            such.map(|recorded| recorded.observation.name.as_str()).collect()
        };
        names(true).difference(&names(false)).copied().collect()
    }
}
