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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub origin: Origin,
    pub made_from: MadeFrom,
    /// What a reader of its verdicts should know.
    pub notes: Vec<String>,
    /// The maths-library functions that the source calls, which no probe moves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub library_calls: Vec<String>,
    pub runs: BTreeMap<Math, RecordedRun>,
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
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Contents {
    /// The name under which the array is stored.
    Array(String),
    Fingerprint(Fingerprint),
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
