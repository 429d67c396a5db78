//! A second hearing for an array that differs by more than contraction and repeated runs explain.
//!
//! The wider probes may excuse it. An OpenCL port is then run at another precision too, which tells its
//! rounding from a fault of the same size: rounding shrinks with the precision, and a fault does not.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use tempfile::TempDir;

use super::job::spooled;
use super::{Runner, probing};
use crate::array::{Array, Scalar};
use crate::backend::Device;
use crate::case::{Case, Port, PortKind};
use crate::error::Error;
use crate::golden::{Moved, Probes, Recorded, Reference};
use crate::probe::{self, Precision, Probe};
use crate::run::Observation;
use crate::verdict::{Finding, Limit, Noise, Verdict};
use crate::{files, frontend};

/// A port that is shown to round worse than the reference, as a plain sum does beside a tree, gets this
/// many times the limit and no more.
pub(super) const OWN_ROUNDING_ROOM: f64 = 16.0;
/// In ε: the most that a probe which did not apply is taken to have been able to excuse.
const UNPROBED_ROOM: f64 = 1024.0;

/// Judges an array against the reference's.
pub(super) type Under<'a> = dyn Fn(&Array, &Limit) -> Finding + 'a;

pub(super) struct Appeal<'a> {
    case: &'a Case,
    reference: &'a Reference,
    runner: &'a Runner,
    /// An OpenCL port with a source of its own, its device, and how long its launches took.
    port: Option<(&'a Port, &'a Device, f64)>,
    /// Its run with f32 as f64, and with f64 as f32.
    recast: [OnceCell<Option<(TempDir, Vec<Observation>)>>; 2],
    pub notes: RefCell<BTreeSet<String>>,
}

impl<'a> Appeal<'a> {
    pub fn new(
        case: &'a Case,
        reference: &'a Reference,
        runner: &'a Runner,
        port: Option<(&'a Port, &'a Device, f64)>,
    ) -> Self {
        let port =
            port.filter(|(port, ..)| matches!(port.kind, PortKind::OpenCl(_)) || runner.substitute.is_some());
        Self { case, reference, runner, port, recast: Default::default(), notes: RefCell::default() }
    }

    pub fn hear(
        &self,
        recorded: &Recorded,
        actual: &Array,
        flushes: bool,
        under: &Under<'_>,
    ) -> Result<Finding, Error> {
        let (scalar, name) = (recorded.layout.scalar, &recorded.observation.name);
        let unrecorded = Probes::default();
        let probes = super::probes(self.case, self.reference, self.runner)?.unwrap_or(&unrecorded);
        let noise = probes.noise(recorded);
        let limit = Limit::measured(scalar, &noise, flushes);
        let wide = probes.wide.of(recorded);
        let if_wide = Limit::measured(scalar, &probes.noise_but_wide(recorded), flushes);

        let mut finding = under(actual, &limit);
        if finding.verdict.passes() {
            if let Some(widened) = self.recast(recorded, Precision::Double)?
                && under(&widened, &limit.times(OWN_ROUNDING_ROOM)).verdict.passes()
                && let Some(residue) = residue(wide, &widened, &if_wide)
            {
                let reason = format!(
                    "it is inside the noise, but the difference is not rounding: with f32 as f64 on both sides {residue}"
                );
                finding = match self.has_other_constants()? {
                    true => finding.because(
                        Verdict::Inconclusive,
                        reason + "; a constant that is rounded otherwise could cause that",
                    ),
                    false => finding.because(Verdict::Diverged, reason),
                };
            }
        } else if finding.verdict == Verdict::Diverged {
            let most = under(actual, &limit.times(OWN_ROUNDING_ROOM));
            let own = match scalar {
                Scalar::F32 if most.verdict.passes() && !self.drops_f64()? => {
                    let agrees = |widened: &Array| {
                        under(widened, &limit).verdict.passes()
                            && wide.is_some()
                            && residue(wide, widened, &if_wide).is_none()
                    };
                    self.recast(recorded, Precision::Double)?.filter(agrees).map(|_| most)
                }
                Scalar::F64 if most.verdict.passes() => {
                    self.recast(recorded, Precision::Single)?.and_then(|narrowed| {
                        let mut own = Noise::default();
                        own.include(actual, &narrowed);
                        // It is one draw of the rounding, and not the one that is being judged, so it is doubled.
                        let noise = noise.or(&own, 2.0 * Scalar::F64.epsilon() / Scalar::F32.epsilon());
                        Some(most).filter(|_| {
                            under(actual, &Limit::measured(scalar, &noise, flushes)).verdict.passes()
                        })
                    })
                }
                _ => None,
            };
            if let Some(excused) = own {
                self.notes.borrow_mut().insert(format!(
                    "the port rounds `{name}` worse than the reference does; a run at another precision shows \
                     that it is only rounding, so it is allowed {OWN_ROUNDING_ROOM} times the limit"
                ));
                finding = excused;
            } else if let Some(lack) =
                self.lack(recorded, probes).filter(|_| could_be_rounding(&finding, scalar))
            {
                let reason = format!(
                    "{}\nrounding might explain that, but {lack}",
                    finding.reason.take().unwrap_or_default()
                );
                finding = finding.because(Verdict::Inconclusive, reason);
            }
        }
        let figures = [
            ("contraction_and_repeats", Some(&recorded.noise)),
            ("wider_precision", wide.map(|moved| &moved.noise)),
            ("maths_library", probes.library.of(recorded).map(|moved| &moved.noise)),
        ];
        let probes: BTreeMap<_, _> =
            figures.map(|(name, noise)| (name, noise.map(|noise| noise.relative_l2))).into();
        Ok(Finding { probes, ..finding })
    }

    /// Which probe is missing for an observation, and what to do.
    fn lack(&self, recorded: &Recorded, probes: &Probes) -> Option<String> {
        let calls = &self.reference.record.library_calls;
        let lacking = if !recorded.observation.written {
            return None;
        } else if self.reference.record.probes.is_none() && self.reference.live.is_none() {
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
        Some(format!("{lacking}; if the difference is harmless, give a limit under [tolerances]"))
    }

    /// The observation as the port makes it at another precision, if it can be run so.
    fn recast(&self, recorded: &Recorded, precision: Precision) -> Result<Option<Array>, Error> {
        let applies = (precision == Precision::Single) == (recorded.layout.scalar == Scalar::F64);
        let Some((port, device, seconds)) = self.port.filter(|_| applies) else { return Ok(None) };
        let cell = &self.recast[usize::from(precision == Precision::Single)];
        if cell.get().is_none() {
            let (spool, budget) =
                (files::scratch_folder()?, probing::budget(self.case, self.runner, seconds));
            let probe = Probe::Precision(precision);
            let made = probing::run_probed(
                self.case,
                Some(&port.name),
                device,
                probe,
                budget,
                self.runner,
                spool.path(),
            )?;
            let _ = cell.set(made.ok().map(|made| (spool, made)));
        }
        let Some((spool, made)) = cell.get().and_then(Option::as_ref) else { return Ok(None) };
        let same = made.iter().find(|made| made.key() == recorded.observation.key());
        Ok(same
            .map(|made| spooled(spool.path(), made))
            .transpose()?
            .filter(|array| array.layout == recorded.layout))
    }

    /// The reference's device code and the port's source, each with its defines.
    fn texts(&self) -> Result<[String; 2], Error> {
        let of_reference = &self.case.reference.sources;
        let mut of_port = self.case.code(self.port.map(|(port, ..)| port.name.as_str()))?.0.sources.clone();
        if let Some(file) = &self.runner.substitute {
            of_port.files = vec![file.clone()];
        }
        Ok([
            of_reference.define_lines() + frontend::device_code(of_reference)?.text.as_str(),
            of_port.define_lines() + of_port.with_headers()?.as_str(),
        ])
    }

    fn has_other_constants(&self) -> Result<bool, Error> {
        let [of_reference, of_port] = self.texts()?.map(|text| probe::rounded_literals(&text));
        Ok(!of_port.is_subset(&of_reference))
    }

    /// Whether the port does in f32 what the reference does in f64, which is no mere rounding.
    fn drops_f64(&self) -> Result<bool, Error> {
        Ok(self.port.is_some() && self.texts()?.map(|text| probe::has_word(&text, "double")) == [true, false])
    }
}

/// What remains between the widened port and the widened reference, if that is more than `limit`.
fn residue(reference: Option<&Moved>, port: &Array, limit: &Limit) -> Option<String> {
    let finding = Finding::of_fingerprint(reference?.fingerprint.as_ref()?, port, limit);
    finding.reason.filter(|_| finding.verdict == Verdict::Diverged && finding.relative_l2 > finding.limit)
}

fn could_be_rounding(finding: &Finding, scalar: Scalar) -> bool {
    let most = (UNPROBED_ROOM * scalar.epsilon()).min(4.0 * Scalar::F16.epsilon());
    let is_finite = finding.first.as_ref().is_none_or(|first| first.error.as_f64().is_finite());
    is_finite
        && finding.unlike.is_none_or(|count| count == 0)
        && [finding.relative_l2, finding.largest_over_peak.or(Some(0.0))]
            .iter()
            .all(|error| error.is_some_and(|error| error <= most))
}
