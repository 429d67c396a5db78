//! Compares one run's observations with the reference's, and reaches its verdict.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::appeal::{Appeal, OWN_ROUNDING_ROOM};
use super::job::spooled;
use crate::array::Array;
use crate::backend::{Device, Math};
use crate::case::{Case, Expect};
use crate::digest;
use crate::error::Error;
use crate::golden::{Contents, Recorded, RecordedRun, Reference};
use crate::report::{Compared, Judgement, own_limit};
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
    pub fn judge(&self, made: &[Observation], spool: &Path, appeal: &Appeal<'_>) -> Result<Judgement, Error> {
        let by_key: HashMap<String, &Observation> = made.iter().map(|made| (made.key(), made)).collect();
        let mut compared = Vec::new();
        for recorded in &self.expected.observations {
            let finding = match by_key.get(&recorded.observation.key()) {
                Some(observation) => self.compare(recorded, &spooled(spool, observation)?, Some(appeal))?,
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
                    && self.case.tolerance(&c.name).is_some_and(|(own, _)| own == name)
            };
            if judgement.observations.iter().any(used) {
                judgement.notes.push(own_limit::note(name, tolerance));
            }
        }
        Ok(judgement)
    }

    /// Why an observation is diverged, if no appeal could change that.
    pub fn rules_out(&self, recorded: &Recorded, spool: &Path) -> Result<Option<String>, Error> {
        let finding = self.compare(recorded, &spooled(spool, &recorded.observation)?, None)?;
        let compared = Compared::new(&recorded.observation, finding);
        Ok((compared.finding.verdict == Verdict::Diverged).then(|| compared.explanation()))
    }

    /// With no appeal, what one might excuse is inconclusive.
    fn compare(
        &self,
        recorded: &Recorded,
        actual: &Array,
        appeal: Option<&Appeal<'_>>,
    ) -> Result<Finding, Error> {
        if actual.layout != recorded.layout {
            return Ok(Finding::wrong_layout(format!(
                "it is {}, but the reference's is {}",
                actual.layout, recorded.layout
            )));
        }
        let limit = self.limit(recorded);
        if digest::of_values(actual) == recorded.sha256 {
            return Ok(Finding::same_hash(&limit));
        }
        let expected = match &recorded.contents {
            Contents::Array(name) => Ok(self.reference.array(name)?),
            Contents::Fingerprint(fingerprint) => Err(fingerprint),
        };
        let under = |actual: &Array, limit: &Limit| match &expected {
            Ok(expected) => Finding::of_arrays(expected, actual, limit),
            Err(fingerprint) => Finding::of_fingerprint(fingerprint, actual, limit),
        };
        let finding = under(actual, &limit);
        if let (Verdict::Equivalent, LimitSource::Measured, Some(appeal)) =
            (finding.verdict, limit.source, appeal)
        {
            return appeal.confirm(recorded, finding, self.flushes(), &under);
        } else if finding.verdict != Verdict::Diverged || limit.source != LimitSource::Measured {
            return Ok(finding);
        } else if let Some(appeal) = appeal {
            return appeal.hear(recorded, actual, self.flushes(), &under);
        }
        let widest = self.reference.probes().filter(|probes| probes.notes().next().is_none()).map(|probes| {
            Limit::measured(recorded.layout.scalar, &probes.noise(recorded), self.flushes())
                .times(OWN_ROUNDING_ROOM)
        });
        Ok(widest
            .map_or(Finding { verdict: Verdict::Inconclusive, ..finding }, |limit| under(actual, &limit)))
    }

    fn flushes(&self) -> bool {
        self.math == Math::Fast || self.device.is_some_and(|device| !device.denormals)
    }

    fn limit(&self, recorded: &Recorded) -> Limit {
        let own = self.case.tolerance(&recorded.observation.name).map(|(_, tolerance)| tolerance);
        let is_ieee = self.device.is_none_or(|device| device.ieee_shortfall().is_none());
        if self.math == Math::Strict && self.expect == Expect::Identical && is_ieee {
            return Limit { is_unordered: own.is_some_and(|own| own.unordered), ..Limit::bits() };
        }
        own.map_or_else(
            || Limit::measured(recorded.layout.scalar, &recorded.noise, self.flushes()),
            |own| Limit::user(own, recorded.layout.scalar),
        )
    }
}
