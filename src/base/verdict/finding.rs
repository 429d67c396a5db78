//! The verdict on one array, with the numbers behind it and, for a failure, the place.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::drift::{Drift, Offenders};
use super::lean::Rounding;
use super::limit::{ElementLimit, Limit, LimitSource};
use super::samples::Difference;
use super::{Fingerprint, Noise, Verdict, neighbours};
use crate::base::array::{Array, Layout, Number, Scalar};

/// What a finding rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Basis {
    /// Equal SHA-256 hashes.
    Hash,
    /// Every element.
    Array,
    /// A fingerprint, from which the relative L2 error is estimated.
    Fingerprint,
    /// The array is missing, or has another type or shape.
    Layout,
}

/// One element on both sides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Mismatch {
    pub index: Vec<usize>,
    pub expected: Number,
    pub actual: Number,
    pub error: Number,
    pub ulps: u64,
}

impl Mismatch {
    fn new(difference: Difference, layout: &Layout) -> Self {
        let short = |number: Number| layout.scalar.shortened(number);
        Self {
            index: layout.index_of(difference.offset),
            expected: short(difference.expected),
            actual: short(difference.actual),
            error: Number::Float(difference.error),
            ulps: difference.ulps,
        }
    }
}

impl std::fmt::Display for Mismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} is {}, expected {}", self.index, self.actual, self.expected)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub verdict: Verdict,
    pub basis: Basis,
    /// Why it did not pass.
    pub reason: Option<String>,
    /// Null if the reference is zero and the port is not.
    pub relative_l2: Option<f64>,
    pub noise: Option<f64>,
    pub limit: Option<f64>,
    pub limit_source: Option<LimitSource>,
    /// The limit over the error, for the norm or for the element that is nearest its limit. Below 1 it is passed.
    pub margin: Option<f64>,
    /// The noise by each probe, once the first has not been enough. Null for one that did not apply.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub probes: BTreeMap<String, Option<f64>>,
    pub differing: Option<u64>,
    /// How many elements differ in being NaN or infinite; from a fingerprint, 1 for any.
    pub unlike: Option<u64>,
    /// The first element that caused a failure.
    pub first: Option<Mismatch>,
    /// The first and last differing index on each axis, where only hashes are known.
    pub region: Option<Vec<[usize; 2]>>,
    pub largest: Option<Mismatch>,
    /// The largest error over the reference's largest magnitude.
    pub largest_over_peak: Option<f64>,
    pub max_ulps: Option<u64>,
    pub psnr_db: Option<f64>,
    /// The mean signed error in ULPs, where the errors are inside the limit but lean one way more than the
    /// noise does. It is negative for a lean downward or toward zero.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lean: Option<f64>,
    /// The share of f16 or bf16 elements that differ, where they are inside the limit but too many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share_off: Option<f64>,
}

impl Finding {
    fn new(verdict: Verdict, basis: Basis) -> Self {
        Self {
            verdict,
            basis,
            reason: None,
            relative_l2: None,
            noise: None,
            limit: None,
            limit_source: None,
            margin: None,
            probes: BTreeMap::new(),
            differing: None,
            unlike: None,
            first: None,
            region: None,
            largest: None,
            largest_over_peak: None,
            max_ulps: None,
            psnr_db: None,
            lean: None,
            share_off: None,
        }
    }

    fn under(limit: &Limit, basis: Basis, relative_l2: f64) -> Self {
        Self {
            relative_l2: Some(relative_l2).filter(|l2| l2.is_finite()),
            noise: limit.noise.as_ref().map(|noise| noise.relative_l2),
            limit: limit.relative_l2,
            limit_source: Some(limit.source),
            margin: limit.relative_l2.map(|most| most / relative_l2).filter(|margin| margin.is_finite()),
            ..Self::new(Verdict::Equivalent, basis)
        }
    }

    pub fn same_hash(limit: &Limit) -> Self {
        Self {
            verdict: Verdict::Identical,
            // A limit of the user's is reported only where it was needed.
            limit_source: Some(limit.source).filter(|&source| source != LimitSource::User),
            differing: Some(0),
            max_ulps: Some(0),
            ..Self::under(limit, Basis::Hash, 0.0)
        }
    }

    pub fn wrong_layout(reason: String) -> Self {
        Self::new(Verdict::Diverged, Basis::Layout).because(Verdict::Diverged, reason)
    }

    /// Whether its errors are inside the limit, but too one-sided or too many.
    pub fn rounds_otherwise(&self) -> bool {
        self.lean.is_some() || self.share_off.is_some()
    }

    pub fn because(self, verdict: Verdict, reason: String) -> Self {
        Self { verdict, reason: Some(reason), ..self }
    }

    /// Judges two arrays of one layout. Those that are unordered must have been sorted.
    pub fn of_arrays(expected: &Array, actual: &Array, limit: &Limit) -> Self {
        let drift = Drift::between(expected, actual, limit);
        if let ElementLimit::Measured(allowed) = &limit.element
            && limit.source == LimitSource::Measured
            && drift.beyond.count > 0
            && Some(drift.error.over(&drift.expected)) <= limit.relative_l2
        {
            let mut allowed = allowed.clone();
            allowed.by_neighbours = neighbours::wider_limits(expected, actual, &allowed);
            let limit = Limit { element: ElementLimit::Measured(allowed), ..limit.clone() };
            return Self::of_drift(&Drift::between(expected, actual, &limit), &expected.layout, &limit);
        }
        Self::of_drift(&drift, &expected.layout, limit)
    }

    /// Judges a drift that was measured with `limit`.
    pub fn of_drift(drift: &Drift, layout: &Layout, limit: &Limit) -> Self {
        let relative_l2 = drift.error.over(&drift.expected);
        let over_peak = drift.largest.map(|largest| largest.error / drift.expected.peak());
        let by_norm = Self::under(limit, Basis::Array, relative_l2);
        let margins = by_norm.margin.into_iter().chain([drift.share_of_limit.recip()]);
        let finding = Self {
            margin: margins
                .filter(|margin| margin.is_finite() && drift.unlike.count == 0)
                .min_by(f64::total_cmp),
            differing: Some(drift.differing.count),
            unlike: Some(drift.unlike.count),
            largest: drift.largest.map(|largest| Mismatch::new(largest, layout)),
            largest_over_peak: over_peak.filter(|share| share.is_finite()),
            max_ulps: Some(drift.most_ulps),
            psnr_db: drift.psnr_db(),
            ..by_norm
        };
        let blame = |finding: Self, verdict: Verdict, offenders: Offenders, what: &str, after: &str| {
            let first = offenders.first.map(|first| Mismatch::new(first, layout));
            let example =
                first.as_ref().map(|first| format!("; the first, {first}{after}")).unwrap_or_default();
            let reason = format!("{} of {} elements {what}{example}", offenders.count, drift.elements);
            Self { first, ..finding.because(verdict, reason) }
        };
        // Integers, NaNs and infinities that move in the reference too cannot be held against a port.
        let exact = |finding: Self, offenders: Offenders, what: &str| match limit
            .reference_moves_as_much(offenders.count)
        {
            true => blame(
                finding,
                Verdict::Inconclusive,
                offenders,
                what,
                "; but the reference's own runs differ as much",
            ),
            false => blame(finding, Verdict::Diverged, offenders, what, ""),
        };

        let mut causes = Vec::new();
        if drift.differing.count == 0 {
            return Self { verdict: Verdict::Identical, ..finding };
        } else if limit.source == LimitSource::Bits {
            return blame(finding, Verdict::Diverged, drift.differing, "have other bits", "");
        } else if matches!(limit.element, ElementLimit::Exact) && drift.beyond.count > 0 {
            causes.push(exact(finding.clone(), drift.beyond, "differ"));
        } else if let Some(first) = drift.beyond.first {
            let allowed =
                limit.element.describe(first.offset, first.expected.as_f64(), first.actual.as_f64());
            let after = format!(": an error of {:.1e} ({} ULP), and {allowed}", first.error, first.ulps);
            causes.push(blame(
                finding.clone(),
                Verdict::Diverged,
                drift.beyond,
                "are beyond the limit",
                &after,
            ));
        }
        if drift.unlike.count > 0 {
            causes.push(exact(finding.clone(), drift.unlike, "differ in being NaN or infinite"));
        }
        if let (Some(share), Some(most), Some(largest)) = (over_peak, limit.share_of_peak, &finding.largest)
            && share > most
        {
            let reason = format!(
                "{largest}: an error of {share:.1e} of the largest magnitude, and the limit is {most:e}"
            );
            causes.push(Self {
                first: Some(largest.clone()),
                ..finding.clone().because(Verdict::Diverged, reason)
            });
        }
        if let (Some(share), Some(largest)) = (over_peak, &finding.largest)
            && limit.is_beyond_excuse(layout.scalar, share)
        {
            let reason = format!(
                "{largest}; rounding makes elements of the reference jump as much, so a fault could hide there"
            );
            causes.push(finding.clone().because(Verdict::Inconclusive, reason));
        }
        if limit.source == LimitSource::Default && 2 * drift.far_off > drift.elements as u64 {
            let reason = "most elements are off by more than a tenth, which a few far larger ones hide; give a limit of your own";
            causes.push(finding.clone().because(Verdict::Inconclusive, reason.into()));
        }
        if let Some(hidden) = drift.hidden {
            let (mismatch, behind) = (Mismatch::new(hidden.difference, layout), hidden.behind);
            let reason = format!(
                "{mismatch}, which only fill values or spikes of {behind:.1e} and more excuse\n\
                 if that is rounding, give a limit such as --absolute"
            );
            causes.push(Self {
                first: Some(mismatch),
                ..finding.clone().because(Verdict::Inconclusive, reason)
            });
        }
        causes.push(finding.clone().by_norm(relative_l2, limit, layout.scalar));
        // The worst verdict, and of equal ones the first, which is the most telling.
        let by_size = causes.into_iter().rev().max_by_key(|cause| cause.verdict).unwrap_or(finding);
        by_size.by_rounding(limit, |noise| {
            Rounding::of_tally(&drift.tally, noise, limit.precision(layout.scalar))
        })
    }

    /// Judges an array whose hash differs from the reference's, of which only a fingerprint is kept.
    pub fn of_fingerprint(expected: &Fingerprint, actual: &Array, limit: &Limit) -> Self {
        let print = Fingerprint::of(actual, expected.slicing());
        let relative_l2 = expected.relative_l2_of(&print);
        let region = expected.region(&print, &actual.layout);
        let within = region.as_ref().map(|region| {
            let ranges: Vec<String> =
                region.iter().map(|[first, last]| format!("{first}..={last}")).collect();
            format!(" within [{}]", ranges.join(", "))
        });
        let within = within.unwrap_or_default();
        let finding = Self { region, ..Self::under(limit, Basis::Fingerprint, relative_l2) };
        let exact = if limit.reference_moves_as_much(1) { Verdict::Inconclusive } else { Verdict::Diverged };
        let scalar = actual.layout.scalar;
        let by_norm = finding.clone().by_norm(relative_l2, limit, scalar);
        match limit.source {
            _ if limit.is_unordered => finding.because(
                Verdict::Inconclusive,
                "the golden does not store its elements, so it cannot sort them".into(),
            ),
            LimitSource::Bits => finding.because(Verdict::Diverged, format!("it has other bits{within}")),
            LimitSource::Exact => finding.because(exact, format!("its integers differ{within}")),
            _ if by_norm.verdict == Verdict::Diverged => by_norm,
            _ if !expected.same_non_finite(&print) => {
                Self { unlike: Some(1), ..finding.because(exact, "its NaNs or infinities differ".into()) }
            }
            _ if limit.relative_l2.is_none() => {
                let reason = "the golden does not store its elements, so its tolerance needs `l2`";
                finding.because(Verdict::Inconclusive, reason.into())
            }
            _ => by_norm.by_rounding(limit, |noise| {
                Rounding::of_fingerprints(expected, &print, noise, limit.precision(scalar))
            }),
        }
    }

    /// Errors that are small enough must also look like rounding.
    fn by_rounding(self, limit: &Limit, test: impl Fn(&Noise) -> Option<Rounding>) -> Self {
        if !limit.tests_lean || !self.verdict.passes() {
            return self;
        }
        let Some(rounding) = limit.noise.as_ref().and_then(test) else { return self };
        let finding = Self { lean: rounding.mean_ulps(), share_off: rounding.share_off, ..self };
        Self {
            first: finding.largest.clone(),
            margin: None,
            ..finding.because(rounding.verdict, rounding.to_string())
        }
    }

    fn by_norm(self, relative_l2: f64, limit: &Limit, scalar: Scalar) -> Self {
        let Some(most) = limit.relative_l2 else { return self };
        let is_all_noise = limit.is_all_noise(scalar);
        // Against a reference of zeros any error is infinitely large, also one that is only noise.
        if relative_l2 > most && !(is_all_noise && relative_l2.is_infinite()) {
            let place = self
                .largest
                .as_ref()
                .map(|largest| format!("; the largest error: {largest}"))
                .unwrap_or_default();
            let reason =
                format!("its relative L2 error is {relative_l2:.1e}, and the limit is {most:.1e}{place}");
            Self { first: self.largest.clone(), ..self.because(Verdict::Diverged, reason) }
        } else if is_all_noise {
            let noise = self.noise.unwrap_or_default();
            let reason =
                format!("rounding alone moves the reference by {noise:.1e}, so a wrong port could pass");
            self.because(Verdict::Inconclusive, reason)
        } else {
            self
        }
    }
}
