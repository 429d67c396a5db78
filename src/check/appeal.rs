//! A second hearing for an array that differs by more than contraction and repeated runs explain.
//!
//! The wider probes may excuse it. An OpenCL port is then run at another precision too, which tells its
//! rounding from a fault of the same size: rounding shrinks with the precision, and a fault does not.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::Runner;
use super::port_probes::{PortProbes, Way};
use super::probing::Prober;
use crate::array::{Array, Scalar};
use crate::backend::Api;
use crate::case::Case;
use crate::error::Error;
use crate::golden::{LIBRARY_SHARE, Probes, Recorded, Reference};
use crate::verdict::{Finding, Limit, Noise, Verdict};

/// A port that is shown to round worse than the reference, as a plain sum does beside a tree, gets this
/// many times the limit and no more.
pub(super) const OWN_ROUNDING_ROOM: f64 = 16.0;
/// In ε: the most that a probe which did not apply is taken to have been able to excuse.
const UNPROBED_ROOM: f64 = 1024.0;
const ADVICE: &str = "; if the difference is harmless, give a limit under [tolerances]";

/// Judges an array against the reference's.
pub(super) type Under<'a> = dyn Fn(&Array, &Limit) -> Finding + 'a;

pub(super) struct Appeal<'a> {
    pub case: &'a Case,
    pub reference: &'a Reference,
    pub runner: &'a Runner,
    /// Only for an OpenCL port with a source of its own.
    pub port: Option<PortProbes<'a>>,
    pub notes: RefCell<BTreeSet<String>>,
}

/// One observation under appeal.
struct Hearing<'a> {
    recorded: &'a Recorded,
    probes: &'a Probes,
    flushes: bool,
    under: &'a Under<'a>,
}

impl Appeal<'_> {
    pub fn hear(
        &self,
        recorded: &Recorded,
        actual: &Array,
        flushes: bool,
        under: &Under<'_>,
    ) -> Result<Finding, Error> {
        // Only the emulator widens f64, and a run that fills a GPU would take it hours. So that comes last.
        if let Some(prober) = Prober::of(self.case, self.reference, self.runner)
            && prober.device.api == Api::Cuda
            && recorded.layout.scalar == Scalar::F64
        {
            let hearing = Hearing { recorded, probes: prober.quick_once(self.reference)?, flushes, under };
            let finding = under(actual, &hearing.limit());
            if finding.verdict.passes() {
                return Ok(hearing.with_figures(finding));
            }
        }
        let unrecorded = Probes::default();
        let probes = super::probes(self.case, self.reference, self.runner)?.unwrap_or(&unrecorded);
        let hearing = Hearing { recorded, probes, flushes, under };
        let mut finding = under(actual, &hearing.limit());
        let at_most = under(actual, &hearing.limit().times(OWN_ROUNDING_ROOM));
        match (&self.port, finding.verdict) {
            (Some(port), Verdict::Equivalent) => finding = hearing.confirm(port, finding)?,
            (Some(port), Verdict::Diverged)
                if at_most.verdict.passes() && hearing.is_own_rounding(port, actual)? =>
            {
                self.notes.borrow_mut().insert(format!(
                    "the port rounds `{}` worse than the reference does, as a run at another precision \
                     bears out, so it is allowed {OWN_ROUNDING_ROOM} times the limit",
                    recorded.observation.name
                ));
                finding = at_most;
            }
            (_, Verdict::Diverged) if could_be_rounding(&finding, recorded.layout.scalar) => {
                let of_port =
                    self.port.as_ref().and_then(PortProbes::hindrance).filter(|_| at_most.verdict.passes());
                let of_port = of_port
                    .map(|why| format!("the port could not be run at another precision, as {why}{ADVICE}"));
                if let Some(lack) = self.lack(recorded, probes).or(of_port) {
                    let reason = format!(
                        "{}\nrounding might explain that, but {lack}",
                        finding.reason.take().unwrap_or_default()
                    );
                    finding = finding.because(Verdict::Inconclusive, reason);
                }
            }
            _ => {}
        }
        Ok(hearing.with_figures(finding))
    }

    /// For a finding that passes at once. The order of atomics is noise enough to hide a lost term, so that is looked for.
    pub fn confirm(
        &self,
        recorded: &Recorded,
        finding: Finding,
        flushes: bool,
        under: &Under<'_>,
    ) -> Result<Finding, Error> {
        let is_noisy =
            !self.reference.record.is_repeatable && recorded.noise.relative_l2 > Scalar::F32.epsilon();
        let Some(port) = self.port.as_ref().filter(|_| is_noisy && recorded.layout.scalar == Scalar::F32)
        else {
            return Ok(finding);
        };
        match super::probes(self.case, self.reference, self.runner)? {
            Some(probes) => Hearing { recorded, probes, flushes, under }.confirm(port, finding),
            None => Ok(finding),
        }
    }

    /// Which probe is missing for an observation, and what to do.
    fn lack(&self, recorded: &Recorded, probes: &Probes) -> Option<String> {
        let calls = &self.reference.record.library_calls;
        let lacking = if !recorded.observation.written {
            return None;
        } else if self.reference.probes().is_none() {
            return Some(
                "the golden has no probe of wider precision; record it again with `record --force`".into(),
            );
        } else if probes.wide.of(recorded).is_none() {
            "the reference could not be run in wider precision".to_owned()
        } else if probes.library.of(recorded).is_none() && !calls.is_empty() {
            format!("the results of {} could not be moved", calls.join(", "))
        } else {
            return None;
        };
        Some(format!("{lacking}{ADVICE}"))
    }
}

impl Hearing<'_> {
    fn limit_of(&self, noise: &Noise) -> Limit {
        Limit::measured(self.recorded.layout.scalar, noise, self.flushes)
    }

    fn limit(&self) -> Limit {
        self.limit_of(&self.probes.noise(self.recorded))
    }

    fn with_figures(&self, finding: Finding) -> Finding {
        let Self { recorded, probes, .. } = *self;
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

    /// The widened port, if the widened reference is known and the port has come through widening within `limit`.
    fn widened(&self, port: &PortProbes<'_>, limit: &Limit) -> Result<Option<Array>, Error> {
        if self.probes.wide.of(self.recorded).is_none_or(|wide| wide.fingerprint.is_none()) {
            return Ok(None);
        }
        Ok(port
            .observation(self.recorded, Way::Widened)?
            .filter(|widened| (self.under)(widened, limit).verdict.passes()))
    }

    /// What remains between the widened port and the widened reference, beyond what constants and libraries explain.
    fn residue(&self, port: &PortProbes<'_>, widened: &Array) -> Result<Option<String>, Error> {
        let beyond = |noise: &Noise| {
            let fingerprint = self.probes.wide.of(self.recorded)?.fingerprint.as_ref()?;
            let finding = Finding::of_fingerprint(fingerprint, widened, &Limit::once_widened(noise));
            finding
                .reason
                .filter(|_| finding.verdict == Verdict::Diverged && finding.relative_l2 > finding.limit)
        };
        // A library's error shrinks with the precision too.
        let library = self.probes.library.of(self.recorded).map(|moved| &moved.noise);
        let library = if port.has_the_same_calls()? { None } else { library };
        // Contraction shows how much the kernel amplifies. With atomics it shows their order, which has shrunk too.
        let spread = self.probes.wide.of(self.recorded).and_then(|wide| wide.spread);
        let own =
            Noise { relative_l2: spread.unwrap_or(self.recorded.noise.relative_l2), ..Noise::default() };
        let mut noise = library.map_or(own.clone(), |library| own.or(library, LIBRARY_SHARE));
        if beyond(&noise).is_some()
            && let Some(nudged) = port.observation(self.recorded, Way::Nudged)?
        {
            noise.include_norm(widened, &nudged);
        }
        Ok(beyond(&noise))
    }

    /// A finding that passes, unless the widened port shows a fault inside the noise.
    fn confirm(&self, port: &PortProbes<'_>, finding: Finding) -> Result<Finding, Error> {
        let widened = self.widened(port, &self.limit().times(OWN_ROUNDING_ROOM))?;
        let Some(residue) = widened.map_or(Ok(None), |widened| self.residue(port, &widened))? else {
            return Ok(finding);
        };
        let reason = format!(
            "it is inside the noise, but that is not rounding: with f32 as f64 on both sides, {residue}"
        );
        Ok(Finding { first: finding.largest.clone(), ..finding.because(Verdict::Diverged, reason) })
    }

    fn is_own_rounding(&self, port: &PortProbes<'_>, actual: &Array) -> Result<bool, Error> {
        if self.recorded.layout.scalar == Scalar::F64 {
            return Ok(port.observation(self.recorded, Way::Narrowed)?.is_some_and(|narrowed| {
                let mut own = Noise::default();
                own.include(actual, &narrowed);
                // It is one draw of the rounding, and not the one that is being judged, so it is doubled.
                let share = 2.0 * Scalar::F64.epsilon() / Scalar::F32.epsilon();
                (self.under)(actual, &self.limit_of(&self.probes.noise(self.recorded).or(&own, share)))
                    .verdict
                    .passes()
            }));
        }
        match self.widened(port, &self.limit())? {
            Some(widened) if !port.drops_f64()? => Ok(self.residue(port, &widened)?.is_none()),
            _ => Ok(false),
        }
    }
}

fn could_be_rounding(finding: &Finding, scalar: Scalar) -> bool {
    let most = (UNPROBED_ROOM * scalar.epsilon()).min(4.0 * Scalar::F16.epsilon());
    finding.unlike.is_none_or(|count| count == 0)
        && finding.relative_l2.is_some_and(|error| error <= most)
        && finding.largest_over_peak.is_none_or(|error| error <= most)
}
