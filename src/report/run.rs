//! What one command left for a report.

use serde::{Deserialize, Serialize};
use std::time::SystemTime;

use super::migration::Migration;
use crate::prove::check::result::CaseReport;
use crate::prove::explain::Explanation;
use crate::prove::mutate::Mutations;
use crate::speed::result::Benchmark;

/// Where and when a command ran.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Machine {
    pub host: String,
    /// In UTC, as RFC 3339.
    pub time: String,
    pub portproof: String,
}

impl Machine {
    pub fn this() -> Self {
        Self {
            host: gethostname::gethostname().display().to_string(),
            time: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            portproof: env!("CARGO_PKG_VERSION").into(),
        }
    }
}

/// One share of a command whose work was split.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Part {
    /// From 1 to `count`.
    pub index: u32,
    pub count: u32,
    /// What the parts of one split have in common, so that those of another do not stand in for them.
    pub job: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StoredRun {
    /// The file that it was first read from.
    pub file: Option<String>,
    pub command: String,
    /// A report never ends better than this.
    pub exit_code: u8,
    pub machine: Option<Machine>,
    pub part: Option<Part>,
    pub cases: Vec<CaseReport>,
    pub explanations: Vec<Explanation>,
    pub mutations: Vec<Mutations>,
    pub benchmarks: Vec<Benchmark>,
    pub migrations: Vec<Migration>,
    /// Why something that was asked for could not be done.
    pub problems: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unassessed: Vec<Unassessed>,
    pub notes: Vec<String>,
}

/// A case whose migration could not be assessed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Unassessed {
    pub case: String,
    pub why: String,
}

impl StoredRun {
    pub(super) fn contradiction(&self) -> Option<String> {
        let part = self.part.as_ref().filter(|part| !(1..=part.count).contains(&part.index));
        let port = self.mutations.iter().flat_map(|all| &all.ports).find(|port| !port.adds_up());
        part.map(|Part { index, count, .. }| {
            format!("it calls itself part {index} of {count}, and parts count from 1")
        })
        .or(port.map(|port| format!("the counts of `{}` are not those of its mutants", port.port)))
    }

    /// As messages name it.
    pub fn title(&self) -> &str {
        self.file
            .as_deref()
            .or(self.machine.as_ref().map(|machine| machine.host.as_str()))
            .unwrap_or("this run")
    }
}
