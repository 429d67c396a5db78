//! One port on one device in one mode: runs it, judges it, and tries the guards.

use std::path::Path;

use super::appeal::Appeal;
use super::judge::Judge;
use super::program::Program;
use super::{Runner, guards};
use crate::backend::{Device, Math};
use crate::case::{Case, Expect, Port, PortKind};
use crate::error::Error;
use crate::files;
use crate::golden::{RecordedRun, Reference};
use crate::report::{Judgement, Row};
use crate::run::{Inputs, Instruments, Observation};
use crate::verdict::Verdict;

/// A port whose launches take less than this gets every guard in every mode.
const CHEAP_SECONDS: f64 = 0.5;

pub(super) struct Trial<'a> {
    pub case: &'a Case,
    /// `None` for the CUDA source.
    pub port: Option<&'a Port>,
    /// `None` for a port that is a program.
    pub device: Option<&'a Device>,
    pub reference: &'a Reference,
    pub runner: &'a Runner,
    /// Whether to try the guards that do not depend on the mode.
    pub is_first_mode: bool,
}

impl Trial<'_> {
    /// The run's observations stay in `spool`.
    pub fn hold(&self, row: &mut Row, spool: &Path) -> Result<(), Error> {
        let made = self.run_and_judge(row, self.runner, spool)?;
        let (Some(port), Some(device), true) = (self.port, self.device, row.judgement.verdict.passes())
        else {
            return Ok(());
        };
        let (mut breach, is_cheap) = (None, row.speed.seconds < Some(CHEAP_SECONDS));
        if self.is_first_mode || is_cheap {
            breach = guards::unwritten(self.case, &port.name, device, self.reference, self.runner)?;
        }
        let is_doubtful = self.is_first_mode && row.judgement.verdict != Verdict::Identical;
        if breach.is_none() && (is_doubtful || is_cheap) {
            let (mut again, folder) = (row.clone(), files::scratch_folder()?);
            let runner = self.runner.aside(self.case, Some(&port.name), self.runner.instruments.clone());
            self.run_and_judge(&mut again, &runner, folder.path())?;
            if !again.judgement.verdict.passes() {
                again
                    .judgement
                    .notes
                    .push("that was its second run; the first passed, so it may have a race".into());
                *row = again;
                return Ok(());
            }
            let expected = &self.reference.record.runs[&row.math].observations;
            let must_repeat = |made: &&Observation| {
                self.reference.record.is_repeatable
                    && self.case.tolerance(&made.name).is_none()
                    && expected.iter().any(|recorded| recorded.observation.key() == made.key())
            };
            let why = "; the reference's do not, so look for a race, or give a limit under [tolerances] if it is meant";
            breach = guards::variation(made.iter().filter(must_repeat), [spool, folder.path()])?
                .map(|what| what + why);
        }
        if breach.is_some() {
            (row.judgement.verdict, row.judgement.reason) = (Verdict::Failed, breach);
        }
        Ok(())
    }

    fn run_and_judge(&self, row: &mut Row, runner: &Runner, spool: &Path) -> Result<Vec<Observation>, Error> {
        let Self { case, port, device, reference, .. } = *self;
        let mut expected: RecordedRun = reference.record.runs[&row.math].clone();
        let mut notes = Vec::new();
        let made = match (port, device) {
            (Some(Port { name, kind: PortKind::Program { build, command, params }, .. }), _) => {
                let program = Program { name, build: build.as_ref(), command, params };
                let (made, timing) = program.run(case, row.math, &mut expected, spool, runner)?;
                row.set_timing(timing);
                made
            }
            (_, Some(device)) => {
                let inputs = Inputs::Guard(reference.record.inputs.clone());
                let runner = Runner {
                    instruments: Instruments { inputs, ..runner.instruments.clone() },
                    ..runner.clone()
                };
                let outcome =
                    runner.run(case, port.map(|port| port.name.as_str()), device, row.math, spool)?;
                row.set_timing(outcome.timing);
                (row.compiler, notes) = (Some(outcome.compiler), outcome.notes);
                outcome.observations
            }
            (_, None) => unreachable!("only a program has no device"),
        };
        row.judgement =
            self.judge(&expected, row.math, row.speed.seconds.unwrap_or_default(), &made, spool)?;
        row.judgement.notes.extend(notes);
        Ok(made)
    }

    fn judge(
        &self,
        expected: &RecordedRun,
        math: Math,
        seconds: f64,
        made: &[Observation],
        spool: &Path,
    ) -> Result<Judgement, Error> {
        let Self { case, port, device, reference, runner, .. } = *self;
        let appeal = Appeal::new(
            case,
            reference,
            runner,
            port.zip(device).map(|(port, device)| (port, device, seconds)),
        );
        let expect = port.map_or(Expect::Equivalent, |port| port.expect);
        let mut judgement =
            Judge { case, reference, expected, math, expect, device }.judge(made, spool, &appeal)?;
        judgement.notes.extend(appeal.notes.into_inner());
        Ok(judgement)
    }
}
