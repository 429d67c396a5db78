//! Batches launches, so that a workload's own time stays out of the timings, and so that a run
//! shows progress often enough to be told from a hang.

use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

use super::Timing;
use crate::device::backend::{Backend, BackendError, Launch};

const BATCH_LAUNCHES: usize = 2048;
const BATCH_SECONDS: f64 = 0.5;
/// A kernel's first launches run alone, to learn its cost. The very first may include compiling.
const TRIAL_LAUNCHES: u32 = 2;

#[derive(Default)]
pub(super) struct Queue {
    pending: Vec<Launch>,
    estimated_seconds: f64,
    costs: HashMap<usize, Cost>,
    pub timing: Timing,
}

#[derive(Default)]
struct Cost {
    trials: u32,
    seconds: f64,
    threads: f64,
}

impl Queue {
    /// Adds a launch, and says whether the batch should run now.
    pub fn push(&mut self, launch: Launch) -> bool {
        self.estimated_seconds += match self.costs.get(&launch.kernel) {
            Some(cost) if cost.trials >= TRIAL_LAUNCHES => {
                cost.seconds * (launch.threads() / cost.threads).max(1.0)
            }
            _ => f64::INFINITY,
        };
        self.pending.push(launch);
        self.pending.len() >= BATCH_LAUNCHES || self.estimated_seconds >= BATCH_SECONDS
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// The kernels in the batch, each once.
    pub fn kernels(&self) -> impl Iterator<Item = usize> {
        self.pending.iter().map(|launch| launch.kernel).collect::<BTreeSet<_>>().into_iter()
    }

    pub fn flush(&mut self, backend: &mut dyn Backend) -> Result<(), BackendError> {
        let mut batch = std::mem::take(&mut self.pending);
        let trial = if self.estimated_seconds.is_infinite() { batch.pop() } else { None };
        self.estimated_seconds = 0.0;
        self.run(&batch, backend)?;
        if let Some(launch) = trial {
            let seconds = self.run(std::slice::from_ref(&launch), backend)?;
            let cost = self.costs.entry(launch.kernel).or_default();
            *cost = Cost { trials: cost.trials + 1, seconds, threads: launch.threads() };
        }
        Ok(())
    }

    fn run(&mut self, batch: &[Launch], backend: &mut dyn Backend) -> Result<f64, BackendError> {
        let start = Instant::now();
        batch.iter().try_for_each(|launch| backend.launch(launch))?;
        backend.finish()?;
        let seconds = start.elapsed().as_secs_f64();
        self.timing.launches += batch.len() as u64;
        self.timing.seconds += seconds;
        self.timing.threads += batch.iter().map(Launch::threads).sum::<f64>();
        Ok(seconds)
    }
}
