//! One port on one device in one mode: runs it, judges it, and tries the guards.

use std::cell::RefCell;
use std::path::Path;

use super::appeal::Appeal;
use super::judge::Judge;
use super::port_probes::PortProbes;
use super::program::Program;
use super::{Runner, guards};
use crate::backend::{Api, Device};
use crate::case::{Case, Expect, Port, PortKind};
use crate::error::Error;
use crate::files;
use crate::golden::{RecordedRun, Reference};
use crate::report::{Judgement, Row};
use crate::run::{Inputs, Observation};
use crate::verdict::{Finding, LimitSource, Verdict};

pub(super) struct Trial<'a> {
    pub case: &'a Case,
    /// `None` for the CUDA source.
    pub port: Option<&'a Port>,
    /// `None` for a port that is a program.
    pub device: Option<&'a Device>,
    pub reference: &'a Reference,
    pub runner: &'a Runner,
    /// Whether to try the guards even if that is not cheap.
    pub is_first_mode: bool,
}

/// What a run made, and what it is to be compared with.
struct Made {
    observations: Vec<Observation>,
    expected: RecordedRun,
    notes: Vec<String>,
}

impl Trial<'_> {
    /// The run's observations stay in `spool`.
    pub fn hold(&self, row: &mut Row, spool: &Path) -> Result<(), Error> {
        let made = self.run(row, self.runner, spool)?;
        self.judge(row, &made, spool)?;
        if matches!(row.judgement.verdict, Verdict::Equivalent | Verdict::Inconclusive) {
            self.look_for_a_changed_constant(row)?;
        }
        let (Some(port), Some(device), true) = (self.port, self.device, row.judgement.verdict.passes())
        else {
            return Ok(());
        };
        let (mut breach, is_cheap) = (None, row.speed.is_cheap);
        if self.is_first_mode || is_cheap {
            breach = guards::unwritten(self.case, &port.name, device, self.reference, self.runner)?;
        }
        if breach.is_none() && (is_cheap || self.is_first_mode && row.judgement.verdict != Verdict::Identical)
        {
            breach = self.repeat(row, port, &made, spool)?;
        }
        if breach.is_some() {
            (row.judgement.verdict, row.judgement.reason) = (Verdict::Failed, breach);
        }
        Ok(())
    }

    fn port_probes(&self, row: &Row) -> Option<PortProbes<'_>> {
        let has_source =
            |port: &&Port| matches!(port.kind, PortKind::OpenCl(_)) || self.runner.substitute.is_some();
        let (port, device) =
            self.port.filter(has_source).zip(self.device.filter(|device| device.api == Api::Opencl))?;
        Some(PortProbes::new(self.case, port, device, self.runner, row.speed.seconds.unwrap_or_default()))
    }

    /// A constant that has lost digits can do less than the limit allows. It shows when putting it right halves an error.
    fn look_for_a_changed_constant(&self, row: &mut Row) -> Result<(), Error> {
        let restored = self.port_probes(row).map(|probes| probes.restored()).transpose()?;
        let (Some((text, [changed, original])), Some(port)) = (restored.flatten(), self.port) else {
            return Ok(());
        };
        let (mut again, folder) = (row.clone(), files::scratch_folder()?);
        let mut runner = self.runner.aside(self.case, Some(&port.name), self.runner.instruments.clone());
        files::write(runner.substitute.insert(folder.path().join("restored.cl")), text.as_bytes())?;
        let Ok(made) = self.run(&mut again, &runner, folder.path()) else { return Ok(()) };
        Trial { runner: &runner, ..*self }.judge(&mut again, &made, folder.path())?;

        let mut observations = std::mem::take(&mut row.judgement.observations);
        for (compared, better) in observations.iter_mut().zip(&again.judgement.observations) {
            let finding = &mut compared.finding;
            let errors = finding.relative_l2.zip(better.finding.relative_l2);
            let is_measured = finding.limit_source == Some(LimitSource::Measured);
            // The order of atomics can halve an error by chance, but not one that is well above their noise.
            let floor = if self.reference.record.is_repeatable {
                0.0
            } else {
                2.0 * finding.noise.unwrap_or_default()
            };
            if let Some((before, after)) =
                errors.filter(|&(before, after)| is_measured && before > floor.max(2.0 * after))
            {
                let reason = format!(
                    "the port has the constant {changed} where the reference has {original}; with that put right, \
                     the relative L2 error falls from {before:.1e} to {after:.1e}"
                );
                *finding = Finding {
                    first: finding.largest.clone(),
                    ..finding.clone().because(Verdict::Diverged, reason)
                };
            }
        }
        if observations.iter().any(|compared| compared.finding.verdict == Verdict::Diverged) {
            row.judgement = Judgement::of(observations, self.case.result.as_deref());
        } else {
            row.judgement.observations = observations;
        }
        Ok(())
    }

    /// Runs the port again. If that run does not pass it takes the row; else this says what may not vary and does.
    fn repeat(
        &self,
        row: &mut Row,
        port: &Port,
        first: &Made,
        spool: &Path,
    ) -> Result<Option<String>, Error> {
        let (mut again, folder) = (row.clone(), files::scratch_folder()?);
        let runner = self.runner.aside(self.case, Some(&port.name), self.runner.instruments.clone());
        let (second, spools) = (self.run(&mut again, &runner, folder.path())?, [spool, folder.path()]);
        let compared = || first.expected.observations.iter().map(|recorded| &recorded.observation);
        if second.observations == first.observations && guards::variation(compared(), spools)?.is_none() {
            return Ok(None);
        }
        self.judge(&mut again, &second, folder.path())?;
        if !again.judgement.verdict.passes() {
            again
                .judgement
                .notes
                .push("that was its second run; the first passed, so it may have a race".into());
            *row = again;
            return Ok(None);
        }
        let must_repeat = |made: &&Observation| {
            self.reference.record.is_repeatable && self.case.tolerance(&made.name).is_none()
        };
        let why =
            "; the reference's do not, so look for a race, or give a limit under [tolerances] if it is meant";
        Ok(guards::variation(compared().filter(must_repeat), spools)?.map(|what| what + why))
    }

    fn run(&self, row: &mut Row, runner: &Runner, spool: &Path) -> Result<Made, Error> {
        let Self { case, port, device, reference, .. } = *self;
        let mut expected: RecordedRun = reference.record.runs[&row.math].clone();
        match (port, device) {
            (Some(Port { name, kind: PortKind::Program { build, command, params }, .. }), _) => {
                let program = Program { name, build: build.as_ref(), command, params };
                let (observations, timing) = program.run(case, row.math, &mut expected, spool, runner)?;
                row.set_timing(timing);
                Ok(Made { observations, expected, notes: Vec::new() })
            }
            (_, Some(device)) => {
                let mut runner = runner.clone();
                runner.instruments.inputs = Inputs::Guard(reference.record.inputs.clone());
                let outcome =
                    runner.run(case, port.map(|port| port.name.as_str()), device, row.math, spool)?;
                row.set_timing(outcome.timing);
                row.compiler = Some(outcome.compiler);
                Ok(Made { observations: outcome.observations, expected, notes: outcome.notes })
            }
            (_, None) => unreachable!("only a program has no device"),
        }
    }

    fn judge(&self, row: &mut Row, made: &Made, spool: &Path) -> Result<(), Error> {
        let Self { case, port, device, reference, runner, .. } = *self;
        let appeal =
            Appeal { case, reference, runner, port: self.port_probes(row), notes: RefCell::default() };
        let expect = port.map_or(Expect::Equivalent, |port| port.expect);
        let judge = Judge { case, reference, expected: &made.expected, math: row.math, expect, device };
        row.judgement = judge.judge(&made.observations, spool, &appeal)?;
        row.judgement.notes.extend(appeal.notes.into_inner().into_iter().chain(made.notes.iter().cloned()));
        Ok(())
    }
}
