//! Runs one block's threads, one at a time, and plays its barriers and warp operations.
//!
//! Threads run as a plain loop until one has to wait. That one keeps the stack, and the loop goes on
//! with a new one, so a kernel that never waits costs one switch for each block. A block never hangs
//! here: if no thread can go on, it is declined.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult};

use super::hooks::{self, ThreadEvent, Wait};
use super::library::ThreadTask;
use super::problem::ThreadProblem;
use super::schedule::Turns;
use super::watch;
use super::watch::STACK_BYTES;

/// How long all of a block's threads may wait for memory to change.
const SPIN_LIMIT: Duration = Duration::from_secs(5);
/// The first two of `portproof::Operation`.
const SYNC_WARP: u32 = 0;
const ACTIVE_MASK: u32 = 1;

/// A thread that has started. One that is dropped is abandoned where it stands.
struct Fiber {
    coroutine: Option<Coroutine<u64, ThreadEvent, (), DefaultStack>>,
    stack_top: usize,
}

impl Drop for Fiber {
    fn drop(&mut self) {
        if let Some(coroutine) = &mut self.coroutine {
            // SAFETY: its stack holds the kernel's frames and a hook's, none of which owns anything.
            unsafe { coroutine.force_reset() };
        }
    }
}

struct Waiter {
    fiber: Fiber,
    wait: Wait,
    caller: usize,
}

#[derive(Default)]
struct Scheduler {
    spare_stacks: Vec<DefaultStack>,
    /// By rank. Once all have started, `None` is a thread that has exited.
    waiters: Vec<Option<Waiter>>,
    waiting: usize,
    /// Threads to resume, each with its answer.
    ready: Vec<(usize, u64)>,
    /// For each warp, what its lanes brought to a meeting, then which lanes came.
    meetings: Vec<[u64; 33]>,
}

thread_local! {
    static SCHEDULER: RefCell<Scheduler> = RefCell::default();
}

pub(super) fn run(
    entry: unsafe extern "C" fn(&ThreadTask),
    task: ThreadTask,
    turns: Option<&Turns>,
) -> Result<(), Box<ThreadProblem>> {
    SCHEDULER.with_borrow_mut(|scheduler| {
        let result = scheduler.start(entry, task, turns).and_then(|()| scheduler.finish(turns));
        if result.is_err() {
            *scheduler = Scheduler::default();
        }
        result
    })
}

impl Scheduler {
    fn start(
        &mut self,
        entry: unsafe extern "C" fn(&ThreadTask),
        mut task: ThreadTask,
        turns: Option<&Turns>,
    ) -> Result<(), Box<ThreadProblem>> {
        let threads: u32 = task.block.iter().product();
        self.waiters.resize_with(threads.next_multiple_of(32) as usize, || None);
        self.meetings.resize(self.waiters.len() / 32, [0; 33]);
        while task.first_turn < threads {
            let stack = self.spare_stacks.pop().map_or_else(|| DefaultStack::new(STACK_BYTES), Ok);
            let stack = stack.map_err(|cause| {
                ThreadProblem::declined(format!("no memory is left for a thread's stack: {cause}"), 0)
            })?;
            let stack_top = stack.base().get();
            let coroutine =
                Coroutine::with_stack(stack, move |yielder, _| hooks::run_threads(yielder, entry, &task));
            match self.resume(Fiber { coroutine: Some(coroutine), stack_top }, None, 0)? {
                Some(thread) => task.first_turn = turn_of(thread, turns) + 1,
                None => break,
            }
        }
        Ok(())
    }

    /// Runs a fiber until it ends, or until the thread that is answered waits.
    fn resume(
        &mut self,
        mut fiber: Fiber,
        thread: Option<usize>,
        answer: u64,
    ) -> Result<Option<usize>, Box<ThreadProblem>> {
        watch::with(|watcher| watcher.resume(thread, fiber.stack_top));
        let waiting = match fiber.coroutine.as_mut().expect("a fiber keeps its coroutine").resume(answer) {
            CoroutineResult::Yield(ThreadEvent::Wait { thread, wait, caller }) => {
                self.waiters[thread] = Some(Waiter { fiber, wait, caller });
                self.waiting += 1;
                Some(thread)
            }
            CoroutineResult::Yield(ThreadEvent::Stop(problem)) => return Err(problem),
            // Compilers count this as signed overflow, which is left to wrap, so no check comes first.
            CoroutineResult::Yield(ThreadEvent::Crash { in_division: true, caller }) => {
                return Err(ThreadProblem::declined("the smallest integer is divided by -1", caller));
            }
            CoroutineResult::Yield(ThreadEvent::Crash { caller, .. }) => {
                return Err(ThreadProblem::fault(
                    "an access is out of bounds or misaligned, or the stack has overflowed",
                    caller,
                ));
            }
            CoroutineResult::Return(()) => {
                self.spare_stacks.extend(fiber.coroutine.take().map(Coroutine::into_stack));
                None
            }
        };
        watch::with(|watcher| watcher.switch_to(None)).transpose()?;
        Ok(waiting)
    }

    fn finish(&mut self, turns: Option<&Turns>) -> Result<(), Box<ThreadProblem>> {
        let mut stalled: Option<(usize, Instant)> = None;
        let mut first_spin: Option<Instant> = None;
        while self.waiting > 0 {
            for warp in 0..self.meetings.len() {
                self.release_meetings(warp)?;
            }
            let met = self.ready.len();
            let spinning = waits(&self.waiters).filter(|(_, waiter)| matches!(waiter.wait, Wait::Spin));
            self.ready.extend(spinning.map(|(thread, _)| (thread, 0)));
            // Out of order, a block may wait for one that has yet to run, and meet in every round of its loop.
            if turns.is_some()
                && let Some(&(thread, _)) = self.ready.get(met)
                && first_spin.get_or_insert_with(Instant::now).elapsed() > SPIN_LIMIT
            {
                return Err(self.endless_wait(thread));
            }
            if self.ready.is_empty() {
                self.release_barrier()?;
                stalled = None;
            } else if met == 0 {
                let (_, since) = *stalled.insert(
                    stalled
                        .filter(|(count, _)| *count == self.waiting)
                        .unwrap_or((self.waiting, Instant::now())),
                );
                if since.elapsed() > SPIN_LIMIT {
                    return Err(self.endless_wait(self.ready[0].0));
                }
            }
            self.ready.sort_unstable_by_key(|&(thread, _)| turn_of(thread, turns));
            for index in 0..self.ready.len() {
                let (thread, answer) = self.ready[index];
                let waiter = self.waiters[thread].take().expect("only a waiting thread is made ready");
                self.waiting -= 1;
                self.resume(waiter.fiber, Some(thread), answer)?;
            }
            self.ready.clear();
        }
        Ok(())
    }

    fn endless_wait(&self, thread: usize) -> Box<ThreadProblem> {
        let why = "a thread keeps waiting for memory to change; blocks do not all run at once on a CPU";
        ThreadProblem::declined(why, self.waiters[thread].as_ref().map_or(0, |waiter| waiter.caller))
    }

    /// Readies each group of lanes that has all come to the same warp operation.
    fn release_meetings(&mut self, warp: usize) -> Result<(), Box<ThreadProblem>> {
        let lanes = &self.waiters[32 * warp..][..32];
        let alive = waits(lanes).fold(0_u32, |mask, (lane, _)| mask | 1 << lane);
        let meeting = &mut self.meetings[warp];
        meeting[32] = alive.into();
        let mut seen = 0_u32;
        for (lane, waiter) in waits(lanes) {
            let Wait::Warp { operation, mask, .. } = waiter.wait else { continue };
            if mask >> lane & 1 == 0 {
                return Err(ThreadProblem::declined(
                    "a lane calls a warp operation whose mask leaves it out",
                    waiter.caller,
                ));
            }
            if seen >> lane & 1 == 1 {
                continue;
            }
            let mut come = 0_u32;
            for (lane, other) in waits(lanes).filter(|(lane, _)| mask >> lane & 1 == 1) {
                if let Wait::Warp { operation: theirs, mask: their_mask, value } = other.wait
                    && (theirs, their_mask) == (operation, mask)
                    && (operation != ACTIVE_MASK || other.caller == waiter.caller)
                {
                    meeting[lane] = value;
                    come |= 1 << lane;
                }
            }
            seen |= come;
            if come == mask & alive {
                let answer = meeting.as_ptr() as u64;
                self.ready.extend(
                    (0..32).filter(|lane| come >> lane & 1 == 1).map(|lane| (32 * warp + lane, answer)),
                );
                if operation == SYNC_WARP {
                    watch::with(|watcher| watcher.clock.sync_warp(warp, come));
                }
            }
        }
        Ok(())
    }

    /// Nothing else can happen, so every thread that has not exited must be at one barrier.
    fn release_barrier(&mut self) -> Result<(), Box<ThreadProblem>> {
        let (mut first_site, mut yes) = (None, 0);
        for (_, waiter) in waits(&self.waiters) {
            let why = match waiter.wait {
                Wait::Barrier { site, vote } if *first_site.get_or_insert(site) == site => {
                    yes += u64::from(vote);
                    continue;
                }
                Wait::Barrier { .. } => {
                    "a barrier is divergent: other threads of the block wait at another one"
                }
                _ => "a warp operation is divergent: a lane in its mask waits somewhere else",
            };
            return Err(ThreadProblem::declined(why, waiter.caller));
        }
        // `portproof::Votes`.
        let votes = yes | (self.waiting as u64 - yes) << 32;
        self.ready.extend(waits(&self.waiters).map(|(thread, _)| (thread, votes)));
        watch::with(|watcher| watcher.clock.barrier());
        Ok(())
    }
}

fn turn_of(thread: usize, turns: Option<&Turns>) -> u32 {
    turns.map_or(thread as u32, |turns| turns.of_thread[thread])
}

fn waits(waiters: &[Option<Waiter>]) -> impl Iterator<Item = (usize, &Waiter)> {
    waiters.iter().enumerate().filter_map(|(index, waiter)| Some((index, waiter.as_ref()?)))
}
