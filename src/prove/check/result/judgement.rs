//! The findings on a run's observations, and the few figures that stand for them all.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::verdict::{Basis, Finding, Mismatch, Tolerance, Verdict};
use crate::device::run::Observation;

/// The finding on one observation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Compared {
    pub name: String,
    pub index: usize,
    pub at: Option<String>,
    #[serde(flatten)]
    pub finding: Finding,
}

impl Compared {
    pub fn new(observation: &Observation, finding: Finding) -> Self {
        Self { name: observation.name.clone(), index: observation.index, at: observation.at.clone(), finding }
    }

    pub fn explanation(&self) -> String {
        let at = self.at.as_ref().map(|at| format!(" ({at})")).unwrap_or_default();
        format!("`{}`{at}: {}", self.name, self.finding.reason.as_deref().unwrap_or_default())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Largest {
    pub observation: String,
    pub at: Option<String>,
    #[serde(flatten)]
    pub mismatch: Mismatch,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    /// Why it did not pass.
    pub reason: Option<String>,
    pub notes: Vec<String>,
    /// The entries of the case's `[tolerances]` that it was judged by.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tolerances: BTreeMap<String, Tolerance>,
    /// The largest of any observation, with that observation's noise and limit.
    pub relative_l2: Option<f64>,
    pub noise: Option<f64>,
    pub limit: Option<f64>,
    /// The least of any observation.
    pub margin: Option<f64>,
    /// Whether `relative_l2` is an estimate from a fingerprint.
    pub estimated: bool,
    /// The error that is largest beside its array's largest magnitude.
    pub largest: Option<Largest>,
    /// Of the case's result, or the lowest if it names none. Null where there is no error.
    pub psnr_db: Option<f64>,
    pub observations: Vec<Compared>,
}

impl Judgement {
    pub fn without_run(verdict: Verdict, reason: String) -> Self {
        Self { verdict, reason: Some(reason), ..Self::of(Vec::new(), None) }
    }

    pub fn of(observations: Vec<Compared>, result: Option<&str>) -> Self {
        let verdict = observations.iter().map(|c| c.finding.verdict).max().unwrap_or(Verdict::Inconclusive);
        // A figure that is missing from an array that was compared is infinite.
        let measured = || observations.iter().filter(|c| c.finding.basis != Basis::Layout);
        let size = |figure: Option<f64>| figure.unwrap_or(f64::INFINITY);
        let by_error = |a: &&Compared, b: &&Compared| {
            let [a, b] = [a, b].map(|c| (size(c.finding.relative_l2), c.finding.noise.unwrap_or_default()));
            a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))
        };
        let worst = measured().max_by(by_error);
        let largest = (measured().filter(|c| c.finding.largest.is_some()))
            .max_by(|a, b| size(a.finding.largest_over_peak).total_cmp(&size(b.finding.largest_over_peak)))
            .and_then(|c| {
                Some(Largest {
                    observation: c.name.clone(),
                    at: c.at.clone(),
                    mismatch: c.finding.largest.clone()?,
                })
            });
        let results = observations.iter().filter(|c| result.is_none_or(|name| c.name == name));
        Self {
            verdict,
            reason: reason(&observations, verdict),
            notes: Vec::new(),
            tolerances: BTreeMap::new(),
            relative_l2: worst.and_then(|c| c.finding.relative_l2),
            noise: worst.and_then(|c| c.finding.noise),
            limit: worst.and_then(|c| c.finding.limit),
            margin: observations.iter().filter_map(|c| c.finding.margin).min_by(f64::total_cmp),
            estimated: worst.is_some_and(|c| c.finding.basis == Basis::Fingerprint),
            largest,
            psnr_db: results.filter_map(|c| c.finding.psnr_db).min_by(f64::total_cmp),
            observations,
        }
    }
}

/// The first observation with the verdict; and if that cannot name an element, also the first that can.
fn reason(observations: &[Compared], verdict: Verdict) -> Option<String> {
    let blamed: Vec<&Compared> =
        observations.iter().filter(|c| c.finding.verdict == verdict && !verdict.passes()).collect();
    let first = blamed.first()?;
    let mut lines = vec![first.explanation()];
    if first.finding.first.is_none() {
        lines.extend(blamed.iter().find(|c| c.finding.first.is_some()).map(|c| c.explanation()));
    }
    if blamed.len() > lines.len() {
        lines.push(format!("in all, {} of {} observations are {verdict}", blamed.len(), observations.len()));
    }
    Some(lines.join("\n"))
}
