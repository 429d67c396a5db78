//! Compares one run's observations with the reference's, and reaches its verdict.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::job::spooled;
use crate::backend::{Device, Math};
use crate::case::{Case, Expect};
use crate::digest;
use crate::error::Error;
use crate::golden::{Contents, Recorded, RecordedRun, Reference};
use crate::report::{Compared, Judgement};
use crate::run::Observation;
use crate::verdict::{Finding, Limit, LimitSource, Verdict};

pub(super) struct Judge<'a> {
    pub case: &'a Case,
    pub reference: &'a Reference,
    pub expected: &'a RecordedRun,
    pub math: Math,
    pub expect: Expect,
    pub device: Option<&'a Device>,
}

impl Judge<'_> {
    pub fn judge(&self, made: &[Observation], spool: &Path) -> Result<Judgement, Error> {
        let by_key: HashMap<String, &Observation> = made.iter().map(|made| (made.key(), made)).collect();
        let mut compared = Vec::new();
        for recorded in &self.expected.observations {
            let finding = match by_key.get(&recorded.observation.key()) {
                Some(observation) => self.compare(recorded, observation, spool)?,
                None => Finding::wrong_layout("the port did not make this observation".into()),
            };
            compared.push(Compared::new(&recorded.observation, finding));
        }
        // A port's own scratch buffers are of no interest, but a loop that ran longer is.
        let expected = || self.expected.observations.iter().map(|recorded| &recorded.observation);
        let names: HashSet<&str> = expected().map(|observation| observation.name.as_str()).collect();
        let keys: HashSet<String> = expected().map(Observation::key).collect();
        for extra in
            made.iter().filter(|made| names.contains(made.name.as_str()) && !keys.contains(&made.key()))
        {
            compared.push(Compared::new(
                extra,
                Finding::wrong_layout("the reference did not make this observation".into()),
            ));
        }

        let mut judgement = Judgement::of(compared, self.case.result.as_deref());
        if let Some(doubt) =
            self.expected.doubt(self.case.result.as_deref()).filter(|_| judgement.verdict.passes())
        {
            (judgement.verdict, judgement.reason) = (Verdict::Inconclusive, Some(doubt));
        }
        if let Some(lacking) =
            self.device.and_then(Device::ieee_shortfall).filter(|_| self.math == Math::Strict)
        {
            judgement.notes.push(format!("the device lacks {lacking}, so it is judged by noise alone"));
        }
        for (name, tolerance) in &self.case.tolerances {
            let used = |c: &Compared| {
                c.finding.limit_source == Some(LimitSource::User)
                    && self.tolerance_name(&c.name) == Some(name)
            };
            if judgement.observations.iter().any(used) {
                judgement.notes.push(format!("`{name}` is judged by the case's own tolerance: {tolerance}"));
            }
        }
        Ok(judgement)
    }

    fn compare(
        &self,
        recorded: &Recorded,
        observation: &Observation,
        spool: &Path,
    ) -> Result<Finding, Error> {
        let actual = spooled(spool, observation)?;
        if actual.layout != recorded.layout {
            return Ok(Finding::wrong_layout(format!(
                "it is {}, but the reference's is {}",
                actual.layout, recorded.layout
            )));
        }
        if digest::of_values(&actual) == recorded.sha256 {
            return Ok(Finding::same_hash());
        }
        let limit = self.limit(recorded);
        Ok(match &recorded.contents {
            Contents::Array(name) => Finding::of_arrays(&self.reference.array(name)?, &actual, &limit),
            Contents::Fingerprint(fingerprint) => Finding::of_fingerprint(fingerprint, &actual, &limit),
        })
    }

    /// A struct's field takes the tolerance of its buffer, unless it has one of its own.
    fn tolerance_name(&self, observed: &str) -> Option<&String> {
        let entry = |name: &str| self.case.tolerances.get_key_value(name).map(|(name, _)| name);
        entry(observed).or_else(|| entry(observed.split('.').next()?))
    }

    fn limit(&self, recorded: &Recorded) -> Limit {
        let is_ieee = self.device.is_none_or(|device| device.ieee_shortfall().is_none());
        if self.math == Math::Strict && self.expect == Expect::Identical && is_ieee {
            return Limit::bits();
        }
        if let Some(name) = self.tolerance_name(&recorded.observation.name) {
            return Limit::user(self.case.tolerances[name]);
        }
        let flushes = self.math == Math::Fast || self.device.is_some_and(|device| !device.denormals);
        let unprobed = self.reference.record.library_calls.clone();
        Limit { unprobed, ..Limit::measured(recorded.layout.scalar, &recorded.noise, flushes) }
    }
}
