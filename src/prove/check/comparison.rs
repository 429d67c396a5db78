//! Compares a run's arrays with the reference's, each under its limit.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::evidence::{ArrayEvidence, OrderEvidence, Role, RoundingEvidence};
use super::expected::{Comparison, Expected, in_own_steps};
use super::rounding::{MOST_ROUNDING, RoundingTest};
use super::rows;
use crate::base::array::Array;
use crate::base::digest;
use crate::base::error::Error;
use crate::base::verdict::{Finding, Limit, LimitSource, Noise, Verdict};
use crate::case::Expect;
use crate::case::golden::{Order, Recorded};
use crate::device::backend::Math;
use crate::device::run::Observation;
use crate::job::spooled;
use crate::prove::check::result::Compared;

/// An unordered buffer on both sides, with an array for each field.
struct UnorderedTable<'a> {
    recorded: Vec<&'a Recorded>,
    expected: Vec<Array>,
    actual: Vec<Array>,
}

impl ArrayEvidence {
    fn new(recorded: &Recorded, finding: Finding) -> Self {
        Self {
            observation: recorded.observation.clone(),
            scalar: recorded.layout.scalar,
            elements: recorded.layout.elements(),
            role: Role::Observed,
            finding,
            rounding: RoundingEvidence::NotTested,
            order: OrderEvidence::Irrelevant,
            changed_constant: None,
        }
    }
}

impl Comparison<'_> {
    /// The evidence on each of `expected`, and on each observation that the port made once too often.
    pub fn arrays(
        &self,
        expected: &[&Recorded],
        made: &[Observation],
        spool: &Path,
        rounding: &RoundingTest<'_>,
    ) -> Result<Vec<ArrayEvidence>, Error> {
        let made_keys: HashSet<String> = made.iter().map(Observation::key).collect();
        let mut unordered = self.unordered(expected, &made_keys, spool)?;
        let mut arrays = Vec::new();
        for recorded in expected {
            let key = recorded.observation.key();
            arrays.push(match unordered.remove(&key) {
                Some(evidence) => evidence,
                None if made_keys.contains(&key) => {
                    self.array(recorded, &spooled(spool, &recorded.observation)?, rounding)?
                }
                None => ArrayEvidence::new(
                    recorded,
                    Finding::wrong_layout("the port did not make this observation".into()),
                ),
            });
        }
        // A port's own scratch buffers are of no interest, but a loop that ran longer is.
        let by_name: HashMap<&str, &Recorded> =
            expected.iter().map(|r| (r.observation.name.as_str(), *r)).collect();
        let keys: HashSet<String> = expected.iter().map(|recorded| recorded.observation.key()).collect();
        for extra in made.iter().filter(|made| !keys.contains(&made.key())) {
            if let Some(namesake) = by_name.get(extra.name.as_str()) {
                let finding = Finding::wrong_layout("the reference did not make this observation".into());
                arrays.push(ArrayEvidence {
                    observation: extra.clone(),
                    ..ArrayEvidence::new(namesake, finding)
                });
            }
        }
        Ok(arrays)
    }

    fn array(
        &self,
        recorded: &Recorded,
        actual: &Array,
        rounding: &RoundingTest<'_>,
    ) -> Result<ArrayEvidence, Error> {
        let mut evidence = ArrayEvidence::new(recorded, self.first_finding(recorded, actual)?);
        if actual.layout != recorded.layout {
            return Ok(evidence);
        }
        if recorded.order != Order::Fixed && self.case.tolerance(&recorded.observation.name).is_none() {
            let has_the_same_rows = match (&recorded.order, self.expected(recorded)?) {
                (Order::Permuted { .. }, Expected::Array(expected)) => {
                    Some(rows::have_the_same_rows(&[&expected], &[actual]))
                }
                _ => None,
            };
            evidence.order = OrderEvidence::Matters { order: recorded.order.clone(), has_the_same_rows };
        } else if evidence.finding.verdict != Verdict::Identical
            && evidence.finding.limit_source == Some(LimitSource::Measured)
        {
            (evidence.finding, evidence.rounding) =
                rounding.test(self, recorded, actual, evidence.finding)?;
        }
        Ok(evidence)
    }

    /// Under the user's limit, or else that of the probes which always run.
    pub fn first_finding(&self, recorded: &Recorded, actual: &Array) -> Result<Finding, Error> {
        if actual.layout != recorded.layout {
            let reason = format!("it is {}, but the reference's is {}", actual.layout, recorded.layout);
            return Ok(Finding::wrong_layout(reason));
        }
        let limit = self.first_limit(recorded);
        if digest::of_values(actual) == recorded.sha256 {
            return Ok(Finding::same_hash(&limit));
        }
        Ok(self.expected(recorded)?.compare(actual, &limit))
    }

    /// Why an observation is diverged, if no further evidence could change that.
    pub fn rules_out(&self, recorded: &Recorded, spool: &Path) -> Result<Option<String>, Error> {
        if recorded.order != Order::Fixed || self.is_unordered(recorded.observation.buffer()) {
            return Ok(None);
        }
        let actual = spooled(spool, &recorded.observation)?;
        let mut finding = self.first_finding(recorded, &actual)?;
        let is_final = match finding.limit_source {
            Some(LimitSource::Measured) if finding.verdict == Verdict::Diverged => {
                let Some(probes) = self.reference.probes() else { return Ok(None) };
                let limit = self.measured_limit(recorded, &probes.noise(recorded));
                finding = self.expected(recorded)?.compare(&actual, &limit);
                finding.relative_l2.is_none_or(|error| error > MOST_ROUNDING)
            }
            _ => true,
        };
        let is_ruled_out = is_final && finding.verdict == Verdict::Diverged;
        Ok(is_ruled_out.then(|| Compared::new(&recorded.observation, finding).explanation()))
    }

    fn first_limit(&self, recorded: &Recorded) -> Limit {
        let own = self.case.tolerance(&recorded.observation.name).map(|(_, tolerance)| tolerance);

        if self.math == Math::Strict && self.expect == Expect::Identical {
            return Limit { is_unordered: own.is_some_and(|own| own.unordered), ..Limit::bits() };
        }
        match own {
            Some(own) => in_own_steps(Limit::user(own, recorded.layout.scalar), recorded),
            None => self.measured_limit(recorded, &recorded.noise),
        }
    }

    /// A struct is unordered as a whole if any of its fields is.
    pub fn is_unordered(&self, buffer: &str) -> bool {
        let is_of_buffer = |name: &str| name.split('.').next() == Some(buffer);
        self.case.tolerances.iter().any(|(name, tolerance)| tolerance.unordered && is_of_buffer(name))
    }

    /// The evidence on the arrays of unordered buffers, by key. One that cannot be sorted is left to the usual comparison.
    fn unordered(
        &self,
        expected: &[&Recorded],
        made_keys: &HashSet<String>,
        spool: &Path,
    ) -> Result<HashMap<String, ArrayEvidence>, Error> {
        let mut evidence = HashMap::new();
        // The tables of one moment of the run, which may be columns of one table.
        let mut together: Vec<UnorderedTable<'_>> = Vec::new();
        let is_one_look = |a: &&Recorded, b: &&Recorded| {
            (a.observation.buffer(), a.observation.index) == (b.observation.buffer(), b.observation.index)
        };
        for fields in expected.chunk_by(is_one_look) {
            let first = &fields[0].observation;
            let is_made = fields.iter().all(|field| made_keys.contains(&field.observation.key()));
            if !is_made || !self.is_unordered(first.buffer()) {
                continue;
            }
            let Some(table) = self.table(fields, spool)? else { continue };
            let mut arrays: Vec<ArrayEvidence> = (fields.iter().zip(self.compare_sorted(&[&table])))
                .map(|(recorded, finding)| ArrayEvidence::new(recorded, finding))
                .collect();
            together.retain(|other| other.recorded[0].observation.launches == first.launches);
            if arrays.iter().all(|array| array.finding.verdict.passes()) {
                if let Some(other) = together.iter().find(|other| self.are_paired_otherwise(&table, other)) {
                    arrays[0].order =
                        OrderEvidence::PairedOtherwise(other.recorded[0].observation.buffer().into());
                }
                together.push(table);
            }
            evidence.extend(arrays.into_iter().map(|array| (array.observation.key(), array)));
        }
        Ok(evidence)
    }

    fn table<'r>(&self, fields: &[&'r Recorded], spool: &Path) -> Result<Option<UnorderedTable<'r>>, Error> {
        let mut table =
            UnorderedTable { recorded: fields.to_vec(), expected: Vec::new(), actual: Vec::new() };
        for recorded in fields {
            let actual = spooled(spool, &recorded.observation)?;
            match self.expected(recorded)? {
                Expected::Array(expected) if expected.layout == actual.layout => {
                    table.expected.push(expected)
                }
                _ => return Ok(None),
            }
            table.actual.push(actual);
        }
        Ok(Some(table))
    }

    /// A finding for each field of the tables, once they are sorted as one.
    fn compare_sorted(&self, tables: &[&UnorderedTable<'_>]) -> Vec<Finding> {
        let expected: Vec<&Array> = tables.iter().flat_map(|table| &table.expected).collect();
        let actual: Vec<&Array> = tables.iter().flat_map(|table| &table.actual).collect();
        let recorded = tables.iter().flat_map(|table| &table.recorded);
        if expected == actual {
            return recorded.map(|recorded| Finding::same_hash(&self.first_limit(recorded))).collect();
        }
        let pairs = rows::sorted(&expected).into_iter().zip(rows::sorted(&actual));
        let compare = |(recorded, (expected, actual)): (&&Recorded, (Array, Array))| {
            let limit = match self.case.tolerance(&recorded.observation.name) {
                Some(_) => self.first_limit(recorded),
                // The measured noise is that of the rows in their own order.
                None => self.measured_limit(recorded, &Noise::default()),
            };
            let finding = Finding::of_arrays(&expected, &actual, &limit);
            let reason = finding.reason.as_ref().map(|reason| format!("once both are sorted, {reason}"));
            Finding { verdict: finding.verdict.max(Verdict::Equivalent), reason, ..finding }
        };
        recorded.zip(pairs).map(compare).collect()
    }

    /// Two buffers of one length are taken for columns of one table, unless the reference or the user shows otherwise.
    fn are_paired_otherwise(&self, a: &UnorderedTable<'_>, b: &UnorderedTable<'_>) -> bool {
        let is_apart = |one: &UnorderedTable<'_>, other: &UnorderedTable<'_>| {
            let name = other.recorded[0].observation.buffer();
            self.case.unchecked.buffers.iter().any(|unchecked| unchecked == name)
                || one.recorded.iter().any(|recorded| {
                    matches!(&recorded.order, Order::Permuted { apart_from } if apart_from.iter().any(|n| n == name))
                })
        };
        rows::row_count(&a.expected[0]) == rows::row_count(&b.expected[0])
            && !is_apart(a, b)
            && !is_apart(b, a)
            && self.compare_sorted(&[a, b]).iter().any(|finding| !finding.verdict.passes())
    }
}
