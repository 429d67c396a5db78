//! Tells a port's rounding from a fault of the same size.
//!
//! An array that is beyond the noise of contraction gets the noise of the further probes too. But one term of a
//! long sum can be smaller than that noise: a million terms round by about a hundred of them. So the port is also
//! run with f32 as f64, and compared with the reference run likewise. Rounding then vanishes, and a lost term does not.

use super::evidence::{Lack, RoundingEvidence};
use super::expected::{Comparison, Expected};
use super::port_probes::{PortProbes, Way};
use super::probing::{self, Prober};
use crate::base::array::{Array, Scalar};
use crate::base::error::Error;
use crate::base::verdict::{Finding, Fingerprint, Limit, Noise, Verdict};
use crate::case::golden::{LIBRARY_SHARE, Probes, Recorded};
use crate::device::backend::{Api, Math};
use crate::job::Runner;

/// A relative L2 error above this is wrong, whatever its cause.
pub(super) const MOST_ROUNDING: f64 = 1e-2;
/// Widened results are rounded to f32 again, so they cannot show a fault that is smaller than this.
const LEAST_FAULT: f64 = 2.0 * f32::EPSILON as f64;

const MOST_WORST_ROUNDING: f64 = 2.0;

/// What kind of port is tested.
#[derive(Clone, Copy)]
pub(super) enum Tested<'a> {
    /// The CUDA source itself, which has the reference's operations.
    Reference,
    /// The migrator's untouched output, or a port that was identical in strict mode: so has it.
    SameOperations(&'a PortProbes<'a>),
    OpenCl(&'a PortProbes<'a>),
    /// A program, or a port's CUDA form. It cannot be edited.
    Opaque,
}

pub(super) struct RoundingTest<'a> {
    pub tested: Tested<'a>,
    pub runner: &'a Runner,
}

/// One array under test.
struct TestedArray<'a> {
    comparison: &'a Comparison<'a>,
    recorded: &'a Recorded,
    expected: Expected<'a>,
    actual: &'a Array,
    probes: &'a Probes,
}

impl RoundingTest<'_> {
    /// `first` is the finding under the noise of contraction and repeats. Gives the one that counts.
    pub fn test(
        &self,
        comparison: &Comparison<'_>,
        recorded: &Recorded,
        actual: &Array,
        first: Finding,
    ) -> Result<(Finding, RoundingEvidence), Error> {
        let Comparison { case, reference, .. } = *comparison;
        let needs_more_noise = first.verdict == Verdict::Diverged || first.rounds_otherwise();
        if !needs_more_noise && !self.may_hide_a_fault(comparison, recorded, &first) {
            return Ok((first, RoundingEvidence::NotTested));
        }
        let expected = comparison.expected(recorded)?;
        // Only the emulator widens f64, and a run that fills a GPU would take it hours. So that comes last.
        if let Some(prober) = Prober::of(case, reference, self.runner)
            && prober.device.api == Api::Cuda
            && recorded.layout.scalar == Scalar::F64
        {
            let probes = prober.quick_once(reference)?;
            let finding =
                expected.compare(actual, &comparison.measured_limit(recorded, &probes.noise(recorded)));
            if finding.verdict.passes() && !is_large_enough_to_show(&finding) {
                return Ok((with_figures(finding, recorded, probes), RoundingEvidence::NotTested));
            }
        }
        let unrecorded = Probes::default();
        let probes = super::probes(case, reference, self.runner)?.unwrap_or(&unrecorded);
        let subject = TestedArray { comparison, recorded, expected, actual, probes };
        if !needs_more_noise {
            // Without a widened reference there is no test to miss: CUDA's own builds differ by as much.
            let rounding = match (self.tested, subject.widened_reference()) {
                (Tested::OpenCl(port), Some(_)) => subject.widening(port)?,
                _ => RoundingEvidence::NotTested,
            };
            return Ok((first, rounding));
        }
        let mut finding = subject.expected.compare(actual, &subject.limit());
        let rounding = match finding.verdict {
            Verdict::Equivalent => self.inside_the_limit(&subject, &finding, &first)?,
            Verdict::Diverged => self.beyond_the_limit(&subject, &finding)?,
            _ => RoundingEvidence::NotTested,
        };
        if finding.verdict == Verdict::Diverged && matches!(rounding, RoundingEvidence::Confirmed) {
            finding = subject.within_worst_rounding(self.runner)?.unwrap_or(finding);
        }
        Ok((with_figures(finding, recorded, probes), rounding))
    }

    /// Whether a finding that passes at once is tested all the same. One mode is enough for that, unless atomics add noise.
    fn may_hide_a_fault(&self, comparison: &Comparison<'_>, recorded: &Recorded, first: &Finding) -> bool {
        let is_noisy =
            !comparison.reference.record.is_repeatable && recorded.noise.relative_l2 > LEAST_FAULT / 2.0;
        first.verdict == Verdict::Equivalent
            && matches!(self.tested, Tested::OpenCl(_))
            && !is_narrow(recorded)
            && (is_noisy || comparison.math == Math::Strict && is_large_enough_to_show(first))
    }

    fn inside_the_limit(
        &self,
        subject: &TestedArray<'_>,
        finding: &Finding,
        first: &Finding,
    ) -> Result<RoundingEvidence, Error> {
        if is_narrow(subject.recorded) || !is_large_enough_to_show(finding) {
            return Ok(RoundingEvidence::NotTested);
        }
        Ok(match self.tested {
            Tested::OpenCl(port) => subject.widening(port)?,
            Tested::Opaque if first.relative_l2 > first.limit && subject.widening_was_needed(finding) => {
                RoundingEvidence::Missing(Lack::PortNotWidened("only OpenCL source can be".into()))
            }
            Tested::Opaque | Tested::Reference | Tested::SameOperations(_) => RoundingEvidence::NotTested,
        })
    }

    fn beyond_the_limit(
        &self,
        subject: &TestedArray<'_>,
        finding: &Finding,
    ) -> Result<RoundingEvidence, Error> {
        if let Some(lack) = subject.missing_probe() {
            return Ok(RoundingEvidence::Missing(lack));
        }
        let is_small = finding.relative_l2.is_some_and(|error| error <= MOST_ROUNDING)
            && finding.unlike.is_none_or(|count| count == 0);
        match self.tested {
            Tested::OpenCl(port) | Tested::SameOperations(port)
                if is_small && subject.recorded.observation.written && !is_narrow(subject.recorded) =>
            {
                if subject.recorded.layout.scalar == Scalar::F64 {
                    subject.narrowing(port)
                } else {
                    subject.widening(port)
                }
            }
            _ => Ok(RoundingEvidence::NotTested),
        }
    }
}

/// f16 and bf16 round by far more than a sum in f32 does, so widening shows nothing in them.
fn is_narrow(recorded: &Recorded) -> bool {
    recorded.layout.scalar == Scalar::F16 || recorded.observation.is_bfloat
}

fn is_large_enough_to_show(finding: &Finding) -> bool {
    finding.relative_l2.is_none_or(|error| error > LEAST_FAULT)
}

fn with_figures(finding: Finding, recorded: &Recorded, probes: &Probes) -> Finding {
    let repeats = probes.repeats.get(&recorded.observation.key());
    let own = repeats.map_or_else(|| recorded.noise.clone(), |repeats| recorded.noise.or(repeats, 1.0));
    let figures = [
        ("contraction_and_repeats", Some(&own)),
        ("wider_precision", probes.wide.of(recorded).map(|moved| &moved.noise)),
        ("maths_library", probes.library.of(recorded).map(|moved| &moved.noise)),
    ];
    let probes = figures.map(|(name, noise)| (name.into(), noise.map(|noise| noise.relative_l2))).into();
    Finding { probes, ..finding }
}

impl TestedArray<'_> {
    fn limit(&self) -> Limit {
        self.comparison.measured_limit(self.recorded, &self.probes.noise(self.recorded))
    }

    /// Whether the norm passes only by the noise of wider precision, and not by that of another maths library.
    fn widening_was_needed(&self, finding: &Finding) -> bool {
        let library = self.probes.library.of(self.recorded).map(|moved| &moved.noise);
        let noise = self.recorded.noise.or(library.unwrap_or(&Noise::default()), LIBRARY_SHARE);
        finding.relative_l2 > self.comparison.measured_limit(self.recorded, &noise).relative_l2
    }

    fn widened_reference(&self) -> Option<&Fingerprint> {
        self.probes.wide.of(self.recorded)?.fingerprint.as_ref()
    }

    fn missing_probe(&self) -> Option<Lack> {
        let (reference, recorded) = (self.comparison.reference, self.recorded);
        let calls = &reference.record.library_calls;
        if !recorded.observation.written {
            None
        } else if reference.probes().is_none() {
            Some(Lack::GoldenHasNoProbes)
        } else if self.probes.wide.of(recorded).is_none() {
            Some(Lack::ReferenceNotWidened)
        } else if self.probes.library.of(recorded).is_none() && !calls.is_empty() {
            Some(Lack::LibraryNotMoved(calls.clone()))
        } else {
            None
        }
    }

    fn widening(&self, port: &PortProbes<'_>) -> Result<RoundingEvidence, Error> {
        let Some(fingerprint) = self.widened_reference() else {
            return Ok(RoundingEvidence::Missing(Lack::ReferenceNotWidened));
        };
        let widened = match port.observation(self.recorded, Way::Widened)? {
            Ok(widened) => widened,
            Err(why) => return Ok(RoundingEvidence::Missing(Lack::PortNotWidened(why))),
        };
        let change = Noise::of_norm(self.actual, &widened);
        if change.unlike > 0 || change.relative_l2 > 2.0 * MOST_ROUNDING {
            return Ok(RoundingEvidence::Missing(Lack::PortNotWidened(
                "it then computes something else".into(),
            )));
        }
        let residue = Finding::of_fingerprint(fingerprint, &widened, &Limit::once_widened(&Noise::default()));
        let residue = residue.relative_l2.unwrap_or(f64::INFINITY);
        let explains = |noise: f64| {
            Some(residue)
                <= Limit::once_widened(&Noise { relative_l2: noise, ..Noise::default() }).relative_l2
        };

        // What still moves the widened runs: the order of atomics, and an approximation in place of a library call.
        let wide = self.probes.wide.of(self.recorded);
        let spread = wide.and_then(|wide| wide.spread);
        let mut noise = spread.unwrap_or_default();
        if let Some(library) = self.probes.library.of(self.recorded)
            && !port.has_the_same_calls()?
        {
            noise = noise.max(LIBRARY_SHARE * library.noise.relative_l2);
        }
        // Contraction shows how far the kernel amplifies one rounding, as of a number that a script computes.
        let amplified = if spread.is_some() { 0.0 } else { self.recorded.noise.relative_l2 };
        if port.has_own_script() {
            noise = noise.max(amplified);
        }
        let is_norm_explained = explains(noise);
        if !is_norm_explained && let Ok(nudged) = port.observation(self.recorded, Way::Nudged)? {
            noise = noise.max(Noise::of_norm(&widened, &nudged).relative_l2);
        }
        // The norm cannot see a wrong element among far larger ones.
        let is_inside = self.expected.compare(&widened, &self.limit()).verdict != Verdict::Diverged;
        let is_plain_inside = self.expected.compare(self.actual, &self.limit()).verdict != Verdict::Diverged;
        Ok(if explains(noise) && (is_inside || is_plain_inside) {
            RoundingEvidence::Confirmed
        } else if is_norm_explained {
            RoundingEvidence::Refuted(residue)
        } else if explains(noise.max(amplified)) || explains(self.effect_of_constants(port.runner())?) {
            RoundingEvidence::Unexplained(residue)
        } else {
            RoundingEvidence::Refuted(residue)
        })
    }

    /// The noise is one draw of the reference's rounding, in which errors mostly cancel. A port of the same mathematics
    /// may round as the reference's own operations do when they do not, up to [`MOST_WORST_ROUNDING`] times the limit.
    /// A compensated sum or a wider accumulator hardly moves when it truncates, so a port that drops one gains nothing.
    fn within_worst_rounding(&self, runner: &Runner) -> Result<Option<Finding>, Error> {
        let Comparison { case, reference, .. } = *self.comparison;
        let capped = self.expected.compare(self.actual, &self.limit().times(MOST_WORST_ROUNDING));
        if !capped.verdict.passes() {
            return Ok(None);
        }
        let effects = probing::effects_of_truncating(case, reference, runner)?;
        let Some(worst) = effects.get(&self.recorded.observation.key()) else { return Ok(None) };
        // A limit is four times its noise, and a worst case needs no such room.
        let noise = self.probes.noise(self.recorded).or(worst, 0.25);
        let measured =
            self.expected.compare(self.actual, &self.comparison.measured_limit(self.recorded, &noise));
        Ok(measured.verdict.passes().then_some(if capped.limit < measured.limit { capped } else { measured }))
    }

    /// How far one ULP in the reference's inexact constants moves the array.
    fn effect_of_constants(&self, runner: &Runner) -> Result<f64, Error> {
        let Comparison { case, reference, .. } = *self.comparison;
        let effects = probing::effects_of_constants(case, reference, runner)?;
        Ok(effects.get(&self.recorded.observation.key()).map_or(0.0, |noise| noise.relative_l2))
    }

    /// No device widens f64, so the port's own rounding is measured in f32, where it is 2^29 times as large.
    fn narrowing(&self, port: &PortProbes<'_>) -> Result<RoundingEvidence, Error> {
        let narrowed = match port.observation(self.recorded, Way::Narrowed)? {
            Ok(narrowed) => narrowed,
            Err(why) => return Ok(RoundingEvidence::Missing(Lack::PortNotWidened(why))),
        };
        let mut own = Noise::default();
        own.include(self.actual, &narrowed);
        // It is one draw of the rounding, and not the one that is being judged, so it is doubled.
        let noise =
            self.probes.noise(self.recorded).or(&own, 2.0 * Scalar::F64.epsilon() / Scalar::F32.epsilon());
        let finding =
            self.expected.compare(self.actual, &self.comparison.measured_limit(self.recorded, &noise));
        Ok(if finding.verdict == Verdict::Diverged {
            RoundingEvidence::NotTested
        } else {
            RoundingEvidence::Confirmed
        })
    }
}
