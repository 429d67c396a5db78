//! A side that has been built, and can be run any number of times.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::facts::Facts;
use super::loops::LoopLog;
use super::outputs::Written;
use super::workspace::{Site, Workspace};
use crate::base::error::Error;
use crate::base::files;
use crate::case::Case;
use crate::case::application::{Application, Output, Side};
use crate::case::golden::Reference;
use crate::device::backend::Math;
use crate::job::Runner;

/// A run that takes no longer is made a few more times.
pub(super) const CHEAP_SECONDS: f64 = 10.0;
static NO_LEFTOVERS: BTreeSet<String> = BTreeSet::new();

pub(crate) struct Program<'a> {
    workspace: Workspace<'a>,
    outputs: &'a [Output],
    facts: Option<Facts>,
}

pub(super) fn application(case: &Case) -> &Application {
    case.application.as_ref().expect("only application cases come here")
}

/// Lets a second pass since `start`, so that a date in a text, or a seed from the clock, shows in the next run.
pub(super) fn let_the_clock_tick(start: Instant) {
    std::thread::sleep(Duration::from_secs(1).saturating_sub(start.elapsed()));
}

impl<'a> Program<'a> {
    /// The files that `reference` writes on its way are taken out of the copy, so that a port cannot live on old ones.
    pub fn build(
        case: &'a Case,
        side: &'a Side,
        math: Math,
        reference: Option<&'a Reference>,
        runner: &'a Runner,
    ) -> Result<Self, Error> {
        let Application { folder, outputs, .. } = application(case);
        let goldens = case.golden.as_deref().map(files::folder_of);
        let tuning = case.request.tuning.as_deref();
        let site = Site {
            title: &case.name,
            folder,
            goldens,
            outputs,
            timeout: runner.timeout(case),
            tuning,
            runner,
        };
        let recorded = reference.and_then(|reference| reference.record.application.as_ref());
        let leftovers = recorded.map_or(&NO_LEFTOVERS, |recorded| &recorded.other_files);
        Ok(Self { workspace: Workspace::build(site, side, math, leftovers)?, outputs, facts: None })
    }

    pub fn run(&mut self) -> Result<Written, Error> {
        let (time, trace) = self.workspace.run()?;
        if let (None, Some(trace)) = (&self.facts, trace) {
            self.facts = Some(Facts::new(&self.workspace, &trace)?);
        }
        Written::collect(&self.workspace, self.outputs, time.as_secs_f64())
    }

    /// Runs it with more variables and more time, and does not read its outputs.
    pub fn run_with(&mut self, variables: &[(&str, String)], more_time: Duration) -> Result<(), Error> {
        self.workspace.run_with(variables, more_time).map(|_| ())
    }

    /// Of the last run.
    pub fn loop_log(&self) -> LoopLog {
        self.workspace.loop_log()
    }

    /// The outputs of the last run, with no time.
    pub(super) fn written(&self) -> Result<Written, Error> {
        Written::collect(&self.workspace, self.outputs, 0.0)
    }

    /// They are known once a run has ended well.
    pub fn facts(&self) -> Option<&Facts> {
        self.facts.as_ref()
    }

    /// The files that the last run wrote, and that are no outputs of the case.
    pub(super) fn other_files(&self) -> Vec<PathBuf> {
        let declared: Vec<PathBuf> =
            self.outputs.iter().filter_map(|it| self.workspace.find(&it.source).ok()).collect();
        let is_declared = |inner: &PathBuf| {
            self.workspace.copy.path.join(inner).canonicalize().is_ok_and(|path| declared.contains(&path))
        };
        self.workspace.written().into_iter().filter(|inner| !is_declared(inner)).collect()
    }
}
