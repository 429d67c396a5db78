//! Gathers the evidence on one port on one device, mode by mode.

use std::cell::OnceCell;
use std::path::Path;

use super::decide::{decide, decide_kernels};
use super::evidence::{
    ArrayEvidence, ChangedConstant, Evidence, Measure, OldContents, Role, SecondRun, Steering,
};
use super::expected::Comparison;
use super::port_probes::{PortProbes, is_untouched};
use super::rounding::{RoundingTest, Tested};
use super::variation::variations;
use super::{dirty, wording};
use crate::base::error::Error;
use crate::base::files;
use crate::base::verdict::{Basis, LimitSource, Verdict};
use crate::case::golden::{Recorded, RecordedRun, Reference};
use crate::case::{Case, Expect, Port, PortKind};
use crate::device::backend::{Api, Device, Math};
use crate::device::probe::Probe;
use crate::device::run::{Inputs, Instruments, Observation, Outcome, Purpose, Timing, Unobserved};
use crate::job::ProgramPort;
use crate::job::{self, Runner};
use crate::prove::check::result::{Judgement, KernelVerdict, Row};

pub(super) struct Trial<'a> {
    case: &'a Case,
    /// `None` for the CUDA source.
    port: Option<&'a Port>,
    /// `None` for a port that is a program.
    device: Option<&'a Device>,
    reference: &'a Reference,
    runner: &'a Runner,
    /// Only for a port in OpenCL.
    probes: Option<PortProbes<'a>>,
    /// Why strict mode cannot promise the reference's bits here.
    ieee_shortfall: Option<&'static str>,
    /// The modes that have been judged so far.
    verdicts: Vec<(Math, Verdict)>,
    /// What the dirty runs showed. They are made in one mode, and hold for all.
    old_contents: OnceCell<Vec<OldContents>>,
}

/// What a run made, and what it is to be compared with.
struct Made {
    observations: Vec<Observation>,
    expected: RecordedRun,
    timing: Timing,
    /// A program has none.
    outcome: Option<Outcome>,
}

/// The buffers that the reference writes, the script does not observe, and the port has too.
/// A port's own script may compute its results through other intermediates.
pub(crate) fn shared_unobserved<'r>(
    case: &Case,
    port: Option<&Port>,
    reference: &'r Reference,
    math: Math,
) -> Vec<&'r Recorded> {
    let Some(run) = reference.surveyed().and_then(|surveyed| surveyed.record.runs.get(&math)) else {
        return Vec::new();
    };
    let is_shared = |recorded: &&Recorded| {
        let is_it = |name: &String| name == recorded.observation.buffer();
        !case.unchecked.buffers.iter().any(is_it)
            && port.is_none_or(|port| {
                port.runs_on_opencl()
                    && !port.declared_buffers.iter().any(is_it)
                    && (port.sequence.is_none()
                        || port.has_own_script
                            && matches!(recorded.purpose, Purpose::Output | Purpose::State))
            })
    };
    run.unobserved.iter().filter(is_shared).collect()
}

pub(crate) fn named(unobserved: &[&Recorded]) -> Unobserved {
    Unobserved::Named(unobserved.iter().map(|recorded| recorded.observation.buffer().to_owned()).collect())
}

impl<'a> Trial<'a> {
    pub fn new(
        case: &'a Case,
        port: Option<&'a Port>,
        device: Option<&'a Device>,
        reference: &'a Reference,
        runner: &'a Runner,
    ) -> Self {
        let probes = port.zip(device.filter(|device| device.api == Api::Opencl)).map(|(port, device)| {
            let mut runner = runner.clone();
            runner.instruments.unobserved =
                named(&shared_unobserved(case, Some(port), reference, Math::Strict));
            PortProbes::new(case, port, device, runner)
        });
        Self {
            case,
            port,
            device,
            reference,
            runner,
            ieee_shortfall: probes.as_ref().and_then(PortProbes::ieee_shortfall),
            probes,
            verdicts: Vec::new(),
            old_contents: OnceCell::new(),
        }
    }

    /// Runs the port in the row's mode, and fills the row. The run's observations stay in `spool`.
    pub fn judge(&mut self, row: &mut Row, spool: &Path) -> Result<(), Error> {
        if let (Math::Default, Some(obstacle)) = (row.math, &self.reference.no_default_mode) {
            row.is_named = true;
            return Err(obstacle.clone());
        }
        let made = self.run(row.math, self.runner, spool)?;
        row.set_timing(made.timing);
        if let Some(outcome) = &made.outcome {
            row.compiler = Some(outcome.compiler.clone());
            row.launched = outcome.kernels.iter().map(|activity| activity.kernel.clone()).collect();
            row.known_kernels.clone_from(&outcome.known_kernels);
        }
        let evidence = self.gather(row.math, &made, spool)?;
        row.judgement = wording::judgement(&evidence, &decide(&evidence), self.case.result.as_deref());
        if let Some(replay) = &self.runner.replay {
            let decided = decide_kernels(&evidence, replay).into_iter();
            row.replayed = decided.map(|(kernel, verdict)| KernelVerdict { kernel, verdict }).collect();
        }
        self.add_circumstances(row.math, &mut row.judgement);
        row.judgement.notes.extend(made.outcome.into_iter().flat_map(|outcome| outcome.notes));
        self.verdicts.push((row.math, row.judgement.verdict));
        Ok(())
    }

    /// Further runs are made only while the port is not known to be wrong.
    fn gather(&self, math: Math, made: &Made, spool: &Path) -> Result<Evidence, Error> {
        if let Some(probes) = &self.probes {
            probes.seconds.set(made.timing.seconds);
        }
        let mut evidence = Evidence {
            math,
            is_identical_in_strict: self.is_identical_in_strict(),
            arrays: self.arrays(math, made, spool)?,
            // In a replay, each kernel must have a signal of its own.
            silence: if self.runner.replay.is_some() { None } else { made.expected.silence(self.case) },
            steering: self.steering(made),
            old_contents: Vec::new(),
            second_run: None,
        };
        let verdict = decide(&evidence).verdict;
        if matches!(verdict, Verdict::Equivalent | Verdict::Inconclusive) {
            self.look_for_a_changed_constant(math, &mut evidence.arrays)?;
        }
        let is_open = |evidence: &Evidence| decide(evidence).verdict < Verdict::Diverged;
        let Some(port) = self.port else { return Ok(evidence) };
        let is_first_mode = self.verdicts.is_empty();
        if is_open(&evidence) && self.old_contents.get().is_none() {
            let _ = self.old_contents.set(self.try_old_contents(port, math, made, spool)?);
        }
        evidence.old_contents = self.old_contents.get().cloned().unwrap_or_default();
        let is_repeated = made.timing.is_cheap() || is_first_mode && verdict != Verdict::Identical;
        if is_open(&evidence) && self.device.is_some() && is_repeated {
            evidence.second_run = self.second_run(math, made, spool)?;
        }
        Ok(evidence)
    }

    fn is_identical_in_strict(&self) -> bool {
        self.verdicts.contains(&(Math::Strict, Verdict::Identical))
    }

    fn comparison(&self, math: Math) -> Comparison<'a> {
        let expect = match self.port {
            Some(port) if self.ieee_shortfall.is_none() => port.expect,
            _ => Expect::Equivalent,
        };
        Comparison { case: self.case, reference: self.reference, math, expect, device: self.device }
    }

    fn arrays(&self, math: Math, made: &Made, spool: &Path) -> Result<Vec<ArrayEvidence>, Error> {
        let tested = match (self.port, &self.probes) {
            (None, _) => Tested::Reference,
            (Some(port), Some(probes))
                if self.is_identical_in_strict() || is_untouched(port, self.runner) =>
            {
                Tested::SameOperations(probes)
            }
            (Some(_), Some(probes)) => Tested::OpenCl(probes),
            (Some(_), None) if self.is_identical_in_strict() => Tested::Reference,
            (Some(_), None) => Tested::Opaque,
        };
        let (rounding, comparison) = (RoundingTest { tested, runner: self.runner }, self.comparison(math));
        let observed = Vec::from_iter(&made.expected.observations);
        let mut arrays = comparison.arrays(&observed, &made.observations, spool, &rounding)?;
        for array in arrays.iter_mut().filter(|array| self.is_beside_unchecked(&array.observation)) {
            array.role = Role::BesideUnchecked;
        }

        let (Some(outcome), Some(reference)) = (&made.outcome, self.reference.surveyed()) else {
            return Ok(arrays);
        };
        if arrays.iter().any(|array| array.finding.basis == Basis::Layout) {
            return Ok(arrays);
        }
        let last: Vec<Observation> = outcome.unobserved.iter().map(|last| last.observation.clone()).collect();
        let comparison = Comparison { reference, expect: Expect::Equivalent, ..comparison };
        let unobserved = shared_unobserved(self.case, self.port, self.reference, math);
        let has_own_script = self.port.is_some_and(|port| port.has_own_script);
        for (mut array, recorded) in
            comparison.arrays(&unobserved, &last, spool, &rounding)?.into_iter().zip(&unobserved)
        {
            // Every kernel can reach a symbol, and so none counts as having written it.
            let is_unused = recorded.observation.writable
                && last.iter().any(|made| made.name == array.observation.name && !made.writable);
            array.role = match (has_own_script, is_unused) {
                (false, _) => Role::Unobserved(recorded.purpose),
                (true, false) => Role::InOwnScript(recorded.purpose),
                (true, true) => Role::UnusedByOwnScript(recorded.purpose),
            };
            arrays.push(array);
        }
        Ok(arrays)
    }

    /// The migrator's output uses every buffer as the reference does.
    fn is_beside_unchecked(&self, observation: &Observation) -> bool {
        let launch = self.runner.replay.as_ref().and_then(|replay| replay.launch_of(observation));
        launch.is_some_and(|launch| {
            launch.buffers.iter().any(|buffer| self.case.unchecked.has_buffer(&buffer.name))
        }) && self.port.is_some_and(|port| !is_untouched(port, self.runner))
    }

    /// Only a script that reads results can steer by them.
    fn steering(&self, made: &Made) -> Option<Steering> {
        let (port, outcome) = (self.port?, made.outcome.as_ref()?);
        if self.case.unchecked.launches || made.timing.reads == 0 {
            return None;
        }
        let (measure, round, reference) = match port.sequence {
            None => (Measure::Launches, outcome.kernels.len() as u64, self.reference),
            Some(_) if port.has_own_script => (Measure::Reads, 1, self.reference.surveyed()?),
            Some(_) => return None,
        };
        let count =
            |timing: &Timing| if measure == Measure::Launches { timing.launches } else { timing.reads };
        let counts = || reference.record.runs.values().map(|run| count(&run.timing));
        let of_reference = [counts().min()?, counts().max().filter(|&most| most > 0)?];
        Some(Steering { measure, of_port: count(&made.timing), of_reference, round })
    }

    /// Runs the port once more, with the reference's constants in place of those that are only near them.
    fn look_for_a_changed_constant(&self, math: Math, arrays: &mut [ArrayEvidence]) -> Result<(), Error> {
        let (Some(probes), Some(port)) = (&self.probes, self.port) else { return Ok(()) };
        let Some((text, [in_port, in_reference])) = probes.restored()? else { return Ok(()) };
        let folder = files::scratch_folder()?;
        let mut runner = self.runner.aside(self.case, Some(&port.name), self.runner.instruments.clone());
        files::write(runner.substitute.insert(folder.path().join("restored.cl")), text.as_bytes())?;
        let Ok(made) = self.run(math, &runner, folder.path()) else { return Ok(()) };
        // The observed arrays come first, in the reference's order.
        for (array, recorded) in arrays.iter_mut().zip(&made.expected.observations) {
            let is_made = job::spooled_path(folder.path(), &recorded.observation).exists();
            if !is_made || array.finding.limit_source != Some(LimitSource::Measured) {
                continue;
            }
            let corrected = job::spooled(folder.path(), &recorded.observation)?;
            let noise = if self.reference.record.is_repeatable { None } else { array.finding.noise };
            let error = self.comparison(math).first_finding(recorded, &corrected)?.relative_l2;
            array.changed_constant = error.map(|corrected_error| ChangedConstant {
                in_port: in_port.clone(),
                in_reference: in_reference.clone(),
                corrected_error,
                chance_error: 2.0 * noise.unwrap_or_default(),
            });
        }
        Ok(())
    }

    fn try_old_contents(
        &self,
        port: &Port,
        math: Math,
        made: &Made,
        spool: &Path,
    ) -> Result<Vec<OldContents>, Error> {
        let Self { case, device, runner, .. } = *self;
        let unobserved = shared_unobserved(case, self.port, self.reference, math);
        let timing = made.timing;
        let side = dirty::DirtySide {
            case,
            port: Some(port),
            device,
            math,
            runner,
            unobserved: named(&unobserved),
            spool,
            timing,
        };
        // A port may use scratch memory otherwise. What that does to its results is seen in those.
        let results = unobserved.into_iter().filter(|recorded| recorded.purpose == Purpose::Output);
        let mut arrays: Vec<&Recorded> = made.expected.observations.iter().chain(results).collect();
        let comparison = self.comparison(math);
        arrays.retain(|recorded| {
            job::spooled_path(spool, &recorded.observation).exists()
                && !comparison.is_unordered(recorded.observation.buffer())
        });
        side.compare(made.outcome.as_ref(), &arrays, self.reference.surveyed().unwrap_or(self.reference))
    }

    fn second_run(&self, math: Math, first: &Made, spool: &Path) -> Result<Option<SecondRun>, Error> {
        let folder = files::scratch_folder()?;
        let name = self.port.map(|port| port.name.as_str());
        let mut runner = self.runner.aside(self.case, name, self.runner.instruments.clone());
        // The CPU form orders threads at more places than barriers, which can hide one that an edit has lost.
        if math == Math::Strict && self.port.is_some_and(|port| !is_untouched(port, self.runner)) {
            runner.instruments.probe = Some(Probe::AsWritten);
        }
        let second = self.run(math, &runner, folder.path())?;
        let mut varying = Vec::new();
        if second.observations == first.observations {
            varying = variations(&first.observations, [spool, folder.path()])?;
            if varying.is_empty() {
                return Ok(None);
            }
        }
        varying.retain(|variation| {
            first
                .expected
                .observations
                .iter()
                .any(|recorded| recorded.observation.name == variation.observation.name)
        });
        for variation in &mut varying {
            variation.has_own_limit = self.case.tolerance(&variation.observation.name).is_some();
        }
        let has_atomics = self.probes.as_ref().map_or(Ok(false), PortProbes::has_atomics)?;
        Ok(Some(SecondRun {
            arrays: self.arrays(math, &second, folder.path())?,
            variations: varying,
            may_vary: has_atomics || !self.reference.record.is_repeatable,
        }))
    }

    fn run(&self, math: Math, runner: &Runner, spool: &Path) -> Result<Made, Error> {
        let Self { case, port, device, reference, .. } = *self;
        let mut expected: RecordedRun = reference.record.runs[&math].clone();
        match (port, device) {
            (Some(Port { name, kind: PortKind::Program { build, command, params }, .. }), _) => {
                let program = ProgramPort { name, build: build.as_ref(), command, params, dirtied: &[] };
                let (observations, timing) = program.run(case, math, &mut expected, spool, runner)?;
                Ok(Made { observations, expected, timing, outcome: None })
            }
            (_, Some(device)) => {
                let instruments = Instruments {
                    inputs: Inputs::Guard(reference.record.inputs.clone()),
                    unobserved: named(&shared_unobserved(case, port, reference, math)),
                    ..runner.instruments.clone()
                };
                let runner = Runner { instruments, ..runner.clone() };
                let outcome = runner.run(case, port.map(|port| port.name.as_str()), device, math, spool)?;
                // A golden may not say which of its f32s are bfloat16s.
                for (recorded, made) in expected.observations.iter_mut().zip(&outcome.observations) {
                    recorded.observation.is_bfloat |=
                        made.is_bfloat && made.name == recorded.observation.name;
                }
                let (observations, timing) = (outcome.observations.clone(), outcome.timing);
                Ok(Made { observations, expected, timing, outcome: Some(outcome) })
            }
            (_, None) => unreachable!("only a program has no device"),
        }
    }

    /// What a reader should know about the limits that the run was judged by.
    fn add_circumstances(&self, math: Math, judgement: &mut Judgement) {
        if let Some(lacking) = self.ieee_shortfall
            && math == Math::Strict
        {
            judgement.notes.push(format!("the device lacks {lacking}, so it is judged by noise alone"));
        }
        let by_user =
            judgement.observations.iter().filter(|c| c.finding.limit_source == Some(LimitSource::User));
        let used = by_user.filter_map(|compared| self.case.tolerance(&compared.name));
        judgement.tolerances = used.map(|(name, tolerance)| (name.clone(), tolerance)).collect();
        let notes = judgement
            .tolerances
            .iter()
            .map(|(name, tolerance)| format!("`{name}` is judged by the case's own tolerance: {tolerance}"));
        judgement.notes.extend(notes);
    }
}
