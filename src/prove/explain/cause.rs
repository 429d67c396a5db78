//! Experiments that change one thing on one side or both, and see whether the difference goes.

use std::path::Path;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::base::array::{Array, Scalar};
use crate::base::error::Error;
use crate::base::verdict::{Finding, Limit, Noise};
use crate::base::{digest, files};
use crate::case::Port;
use crate::case::golden::{Moved, Recorded, Reference};
use crate::device::backend::Math;
use crate::device::probe::{self, Probe, ProbePrecision};
use crate::device::run::Instruments;
use crate::job;
use crate::job::trace::Side;
use crate::prove::{check, sanitize};
use crate::source::frontend;

/// How many more times a port runs, to see whether it varies.
const REPEATS: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cause {
    pub kind: CauseKind,
    /// The experiment, and what it showed.
    pub evidence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CauseKind {
    Race,
    FlushedDenormals,
    Contraction,
    MathsLibrary,
    SummationOrder,
    LowerPrecision,
}

impl std::fmt::Display for CauseKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Race => "a race",
            Self::FlushedDenormals => "flushed denormals",
            Self::Contraction => "contraction into fused multiply-adds",
            Self::MathsLibrary => "the maths library",
            Self::LowerPrecision => "f32 where the reference has f64",
            Self::SummationOrder => "summation order, or another order of operations",
        })
    }
}

/// One observation in which a port differs from the reference.
pub(super) struct Experiments<'a> {
    pub port: &'a Port,
    pub side: Side<'a>,
    pub reference: &'a Reference,
    pub recorded: &'a Recorded,
    /// The port's observations.
    pub spool: &'a Path,
    /// `None` where a golden does not store it.
    pub expected: Option<&'a Array>,
    pub actual: &'a Array,
}

fn same(a: &Array, b: &Array) -> bool {
    digest::of_values(a) == digest::of_values(b)
}

impl Experiments<'_> {
    /// A run that is not cheap is not repeated for each experiment.
    pub fn cause(&self, is_cheap: bool) -> Result<Option<Cause>, Error> {
        if !is_cheap {
            return if self.side.math == Math::Strict { Ok(None) } else { self.contraction() };
        }
        let is_float = self.actual.layout.scalar.is_float();
        let of_floats = [Self::denormals, Self::contraction, Self::library, Self::order];
        let trials = [Self::variation as fn(&Self) -> _].into_iter().chain(if is_float {
            of_floats.to_vec()
        } else {
            Vec::new()
        });
        trials.chain([Self::sanitizer as _]).find_map(|trial| trial(self).transpose()).transpose()
    }

    /// The observation from one more run, or `None` if that run fails.
    fn rerun(&self, side: Side<'_>, probe: Option<Probe>) -> Result<Option<(Array, TempDir)>, Error> {
        let folder = files::scratch_folder()?;
        let budget = Some(check::budget(side.case, side.runner, 0.0));
        let ran = side.run(
            Instruments { probe, unguarded: probe.is_some(), budget, ..Instruments::default() },
            folder.path(),
        );
        let array = ran.and_then(|_| job::spooled(folder.path(), &self.recorded.observation)).ok();
        Ok(array.filter(|array| array.layout == self.actual.layout).map(|array| (array, folder)))
    }

    fn port_with(&self, math: Math, probe: Option<Probe>) -> Result<Option<Array>, Error> {
        Ok(self.rerun(Side { math, ..self.side }, probe)?.map(|(array, _)| array))
    }

    fn reference_with(&self, probe: Probe) -> Result<Option<Array>, Error> {
        let Some((device, _)) = &self.reference.live else { return Ok(None) };
        Ok(self
            .rerun(Side { port: None, device, math: Math::Strict, ..self.side }, Some(probe))?
            .map(|(array, _)| array))
    }

    fn is_strict_reference(&self, array: &Array) -> bool {
        let mut strict = self.reference.record.runs[&Math::Strict].observations.iter();
        let recorded = strict.find(|recorded| recorded.observation.key() == self.recorded.observation.key());
        recorded.is_some_and(|recorded| recorded.sha256 == digest::of_values(array))
    }

    fn source(&self) -> Result<String, Error> {
        Ok(self.side.case.code(self.side.port)?.0.sources.with_headers()?)
    }

    fn variation(&self) -> Result<Option<Cause>, Error> {
        for _ in 0..REPEATS {
            let Some((again, folder)) = self.rerun(self.side, None)? else { continue };
            let variations = check::variations([&self.recorded.observation], [self.spool, folder.path()])?;
            let Some(varies) = variations.first().map(ToString::to_string) else { continue };
            let noise = Noise::of_norm(self.actual, &again);
            let is_rounding = noise.unlike == 0 && noise.relative_l2 < again.layout.scalar.epsilon().sqrt();
            return Ok(Some(match is_rounding && crate::device::probe::has_atomics(&self.source()?) {
                true => Cause {
                    kind: CauseKind::SummationOrder,
                    evidence: format!("the port has atomics, and {varies}"),
                },
                false => self.sanitizer()?.unwrap_or(Cause { kind: CauseKind::Race, evidence: varies }),
            }));
        }
        Ok(None)
    }

    fn denormals(&self) -> Result<Option<Cause>, Error> {
        let found =
            |evidence: &str| Ok(Some(Cause { kind: CauseKind::FlushedDenormals, evidence: evidence.into() }));
        let tiny = self.actual.layout.scalar.smallest_normal();
        if let Some(expected) = self.expected {
            let pairs = expected.numbers().zip(self.actual.numbers()).map(|(e, a)| (e.as_f64(), a.as_f64()));
            let mut differing = pairs.filter(|(e, a)| e != a && !(e.is_nan() && a.is_nan())).peekable();
            if differing.peek().is_some()
                && differing.all(|(e, a)| e.abs().max(a.abs()) < tiny && (e == 0.0 || a == 0.0))
            {
                return found("wherever they differ, one side has a denormal and the other zero");
            }
        }
        let is_flushed = |flushed: Array| same(&flushed, self.actual) && !self.is_strict_reference(&flushed);
        if self.side.math != Math::Strict
            && self.port_with(Math::Strict, None)?.is_some_and(|strict| self.is_strict_reference(&strict))
            && self.port_with(Math::Strict, Some(Probe::Flushed))?.is_some_and(is_flushed)
        {
            return found(
                "in strict mode the port has the reference's bits, and -cl-denorms-are-zero alone brings the difference back",
            );
        }
        Ok(None)
    }

    fn contraction(&self) -> Result<Option<Cause>, Error> {
        let Some(unfused) = self.port_with(self.side.math, Some(Probe::Unfused))? else { return Ok(None) };
        let is_confirmed = self.is_strict_reference(&unfused)
            || self.reference_with(Probe::Unfused)?.is_some_and(|reference| same(&reference, &unfused));
        let evidence =
            "with no fused multiply-add on either side, the port gives the reference's bits".into();
        Ok(is_confirmed.then_some(Cause { kind: CauseKind::Contraction, evidence }))
    }

    fn library(&self) -> Result<Option<Cause>, Error> {
        let mut calls = probe::library_calls(&self.source()?);
        if calls.is_empty() {
            calls.clone_from(&self.reference.record.library_calls);
        }
        if calls.is_empty() {
            return Ok(None);
        }
        // OpenCL has nothing wider than f64. A stand-in changes the results, so the probe must bear it out.
        let (probe, how) = if self.actual.layout.scalar == Scalar::F64 {
            let probes = check::probes(self.side.case, self.reference, self.side.runner)?;
            if !self.is_within(probes.and_then(|probes| probes.library.of(self.recorded))) {
                return Ok(None);
            }
            (Probe::NoLibrary, "replaced by an exact stand-in")
        } else {
            (Probe::RoundedLibrary, "computed in f64 and rounded")
        };
        let both = self.reference_with(probe)?.zip(self.port_with(Math::Strict, Some(probe))?);
        let evidence =
            format!("with {} {how} on both sides, the port gives the reference's bits", calls.join(", "));
        Ok(both
            .filter(|(expected, actual)| same(expected, actual))
            .map(|_| Cause { kind: CauseKind::MathsLibrary, evidence }))
    }

    /// Whether a probe moves the reference at all, and by enough to cover the difference.
    fn is_within(&self, moved: Option<&Moved>) -> bool {
        moved
            .map(|moved| &moved.noise)
            .filter(|noise| noise.relative_l2 > 0.0)
            .zip(self.expected)
            .is_some_and(|(noise, expected)| {
                Finding::of_arrays(expected, self.actual, &Limit::measured(expected.layout.scalar, noise))
                    .verdict
                    .passes()
            })
    }

    fn order(&self) -> Result<Option<Cause>, Error> {
        let found = |evidence: String| Some(Cause { kind: CauseKind::SummationOrder, evidence });
        if self.actual.layout.scalar == Scalar::F64 {
            let probes = check::probes(self.side.case, self.reference, self.side.runner)?;
            let is_confirmed = self.is_within(probes.and_then(|probes| probes.wide.of(self.recorded)));
            return Ok(if is_confirmed {
                found("the reference is as far from itself in long double".into())
            } else {
                None
            });
        }
        let wide = Probe::Precision(ProbePrecision::Double);
        let (Some(expected), Some(wide_expected)) = (self.expected, self.reference_with(wide)?) else {
            return Ok(None);
        };
        let Some(wide_actual) = self.port_with(Math::Strict, Some(wide))? else { return Ok(None) };
        let [before, after] =
            [(expected, self.actual), (&wide_expected, &wide_actual)].map(|(expected, actual)| {
                let noise = Noise::of_norm(expected, actual);
                if noise.unlike == 0 { noise.relative_l2 } else { f64::INFINITY }
            });
        let evidence = format!(
            "with f32 as f64 on both sides, the relative L2 error falls from {before:.1e} to {after:.1e}"
        );
        let of_reference = frontend::device_code(&self.side.case.reference.sources)?.text;
        let drops_f64 =
            probe::has_word(&of_reference, "double") && !probe::has_word(&self.source()?, "double");
        let kind = if drops_f64 { CauseKind::LowerPrecision } else { CauseKind::SummationOrder };
        Ok((after < before / 16.0 && after < Scalar::F32.epsilon()).then_some(Cause { kind, evidence }))
    }

    /// A device that runs a group's work-items one after another hides a race from [`Self::variation`].
    fn sanitizer(&self) -> Result<Option<Cause>, Error> {
        let Side { case, device, runner, .. } = self.side;
        let sanitized = sanitize::sanitize(case, self.port, device, runner, sanitize::Effort::Bounded);
        let mut findings = sanitized.into_iter().flat_map(|sanitized| sanitized.findings);
        Ok(findings.find(|finding| finding.kind == sanitize::FindingKind::Race).map(|race| {
            let sites = race.sites.iter().map(|site| format!("\n{}:{}: {}", site.file, site.line, site.text));
            Cause {
                kind: CauseKind::Race,
                evidence: format!("Oclgrind finds a {}{}", race.title(), sites.collect::<String>()),
            }
        }))
    }
}
