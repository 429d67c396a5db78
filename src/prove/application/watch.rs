//! The watched runs of a program with directive loops.
//!
//! The watch ends a run at a fault on the device. What the host reads it cannot follow, so it poisons the host's memory
//! where that is out of date. If the outputs then fail, and pass with no poison, the host has used such memory. Further
//! runs with the first n sources of poison find the one that shows.

use std::time::Instant;

use super::loops::{LoopLog, POISON, WATCH, Watched};
use super::outputs::Written;
use super::program::{CHEAP_SECONDS, Program};
use super::{Defendant, Trial};
use crate::base::error::{Error, ErrorKind};

/// How many more times the case's limit a watched run may take.
const MORE_TIME: u32 = 9;

struct WatchedRun {
    log: LoopLog,
    /// With whether they pass.
    outputs: Result<(Written, bool), Error>,
    seconds: f64,
}

impl WatchedRun {
    fn passes(&self) -> bool {
        matches!(self.outputs, Ok((_, true)))
    }

    fn outcome(self) -> Watched {
        self.log.obstacle().unwrap_or_else(|| match self.outputs {
            Ok((_, passes)) => Watched::Clean { passes, coverage: self.log.coverage() },
            Err(error) => Watched::Unfinished(error.message),
        })
    }
}

impl Trial<'_> {
    pub(super) fn watch(&self, program: &mut Program<'_>, defendant: Defendant) -> Watched {
        let poisoned = self.watched_run(program, None, defendant);
        // A run that is out of time would be so again.
        let is_cut_short = poisoned.outputs.as_ref().is_err_and(|error| error.kind != ErrorKind::Fault);
        if poisoned.passes()
            || is_cut_short
            || poisoned.log.obstacle().is_some()
            || poisoned.log.poisons().is_empty()
        {
            return poisoned.outcome();
        }
        let plain = self.watched_run(program, Some(0), defendant);
        if plain.passes() && plain.seconds <= CHEAP_SECONDS {
            return Watched::Fault(self.first_poison_that_shows(program, poisoned.log.poisons(), defendant));
        } else if plain.passes() {
            return Watched::Fault(format!(
                "the host uses data that the device has changed, so an `update`, a copy or a `wait` is missing\n\
                 a case that runs in under {CHEAP_SECONDS} s names the place"
            ));
        }
        match (&poisoned.outputs, &plain.outputs) {
            (Ok((first, _)), Ok((second, _))) if first.hashes == second.hashes => plain.outcome(),
            (_, Ok(_)) => Watched::Unfinished("its outputs do not pass when the host runs its loops, and change with what the host leaves out of date".into()),
            (_, Err(_)) => plain.outcome(),
        }
    }

    /// The outputs pass with no source of poison, and fail with all of `sources`.
    fn first_poison_that_shows(
        &self,
        program: &mut Program<'_>,
        mut sources: Vec<String>,
        defendant: Defendant,
    ) -> String {
        let mut passing = 0;
        while passing + 1 < sources.len() {
            let middle = usize::midpoint(passing, sources.len());
            if self.watched_run(program, Some(middle), defendant).passes() {
                passing = middle;
            } else {
                sources.truncate(middle);
            }
        }
        sources.swap_remove(passing)
    }

    /// With only the first `sources` of poison, if that is given.
    fn watched_run(
        &self,
        program: &mut Program<'_>,
        sources: Option<usize>,
        defendant: Defendant,
    ) -> WatchedRun {
        let mut variables = vec![(WATCH, "1".to_owned())];
        variables.extend(sources.map(|count| (POISON, count.to_string())));
        let start = Instant::now();
        let outputs =
            program.run_with(&variables, MORE_TIME * self.runner.timeout(self.case)).and_then(|()| {
                let written = program.written()?;
                let passes = self.judge.judge(&written, defendant)?.verdict.passes();
                Ok((written, passes))
            });
        WatchedRun { log: program.loop_log(), outputs, seconds: start.elapsed().as_secs_f64() }
    }
}
