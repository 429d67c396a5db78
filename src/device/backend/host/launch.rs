//! One launch: its blocks are handed out to the workers in order.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};

use super::block;
use super::ledger::Clash;
use super::library::Library;
use super::library::ThreadTask;
use super::pool::{self, Pool, PoolWork};
use super::problem::{ThreadProblem, unrank};
use super::schedule::{self, Turns};
use super::views;
use super::watch::{self, AccessSurvey};
use crate::device::backend::Launch;
use crate::device::probe::Schedule;

/// A waiting thread has a stack of two mappings, and Linux allows a process 65,530.
const MAX_THREADS: usize = 16_384;

#[derive(Default)]
pub(super) struct GridOutcome {
    /// That of the lowest block that had one.
    pub problem: Option<Box<ThreadProblem>>,
    pub accesses: u64,
    /// Whether an address inside the build was written to device memory.
    pub stored_own_address: bool,
    /// Of a launch that lists its races, as is `unset_read`.
    pub clashes: Vec<Clash>,
    pub unset_read: Option<usize>,
}

pub(super) struct GridJob {
    library: Arc<Library>,
    launch: Launch,
    /// The addresses of the vectors in `_values`.
    arguments: Vec<usize>,
    _values: Vec<Vec<u8>>,
    survey: Option<Arc<AccessSurvey>>,
    schedule: Schedule,
    turns: Option<Turns>,
    workers: usize,
    blocks: u64,
    next_block: AtomicU64,
    /// Blocks that have run or been given up, by workers that have left.
    settled: AtomicU64,
    has_failed: AtomicBool,
    outcome: Mutex<GridOutcome>,
    launcher: Thread,
}

impl GridJob {
    /// Runs a launch to its end. With a `survey`, it is watched. With a `schedule`, it has one worker.
    pub fn run(
        pool: &Pool,
        launch: &Launch,
        library: Arc<Library>,
        values: Vec<Vec<u8>>,
        survey: Option<AccessSurvey>,
        schedule: Option<Schedule>,
    ) -> GridOutcome {
        let blocks = launch.grid.iter().map(|&count| u64::from(count)).product();
        let threads = launch.block.iter().product::<u32>() as usize;
        let workers = if schedule.is_some() { 1 } else { pool.workers() };
        let schedule = schedule.unwrap_or(Schedule::Forward);
        let job = Arc::new(Self {
            library,
            launch: Launch { arguments: Vec::new(), textures: Vec::new(), ..*launch },
            arguments: values.iter().map(|value| value.as_ptr() as usize).collect(),
            _values: values,
            survey: survey.map(Arc::new),
            schedule,
            turns: Turns::new(schedule, threads),
            workers: workers.min(MAX_THREADS / threads).min(blocks as usize),
            blocks,
            next_block: AtomicU64::new(0),
            settled: AtomicU64::new(0),
            has_failed: AtomicBool::new(false),
            outcome: Mutex::default(),
            launcher: thread::current(),
        });
        if job.workers > 1 {
            pool.offer(Arc::<Self>::downgrade(&job), job.workers);
        }
        job.join(0);
        pool::wait_until(|| job.settled.load(Ordering::Acquire) == blocks);
        std::mem::take(&mut job.outcome.lock().expect("no holder panics"))
    }

    /// The next blocks: fewer as the end nears, so that the workers finish together.
    fn claim(&self) -> Option<std::ops::Range<u64>> {
        let end = |start: u64| start + (self.blocks - start).div_ceil(4 * self.workers as u64);
        let update = |start| (start < self.blocks).then(|| end(start));
        self.next_block
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, update)
            .ok()
            .map(|start| start..end(start))
    }

    fn run_block(&self, position: u64) -> Result<(), Box<ThreadProblem>> {
        let rank = schedule::rank_at(self.schedule, position, self.blocks);
        let Launch { kernel, grid, block, .. } = self.launch;
        let task = ThreadTask {
            grid,
            block,
            block_index: unrank(rank, grid),
            first_turn: 0,
            threads: self.turns.as_ref().map_or(std::ptr::null(), |turns| turns.threads.as_ptr()),
            arguments: self.arguments.as_ptr(),
        };
        watch::with(|watcher| watcher.begin_block(rank));
        block::run(self.library.kernels[kernel].run, task, self.turns.as_ref())
            .map_err(|problem| Box::new(ThreadProblem { block: rank, ..*problem }))
    }
}

impl PoolWork for GridJob {
    fn join(&self, worker: usize) {
        let Some(first) = (worker < self.workers).then(|| self.claim()).flatten() else { return };
        watch::enter(&self.library, self.survey.as_ref(), self.launch.shared_bytes);
        let (mut settled, mut problem) = (0, None);
        for blocks in [first].into_iter().chain(std::iter::from_fn(|| self.claim())) {
            settled += blocks.end - blocks.start;
            let mut live = blocks.take_while(|_| !self.has_failed.load(Ordering::Relaxed));
            if let Err(found) = live.try_for_each(|position| self.run_block(position)) {
                self.has_failed.store(true, Ordering::Relaxed);
                problem = Some(found);
            }
        }
        views::end_launch();
        let (accesses, stored_own_address, ledger) = watch::leave();
        let mut outcome = self.outcome.lock().expect("no holder panics");
        outcome.problem =
            outcome.problem.take().into_iter().chain(problem).min_by_key(|problem| problem.block);
        outcome.accesses += accesses;
        outcome.stored_own_address |= stored_own_address;
        if let Some(ledger) = ledger {
            outcome.clashes.extend(ledger.clashes());
            outcome.unset_read = ledger.unset_read;
        }
        drop(outcome);
        self.settled.fetch_add(settled, Ordering::Release);
        self.launcher.unpark();
    }
}
