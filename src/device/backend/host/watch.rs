//! Checks each memory access of a watched launch: its bounds, and through [`super::races`] its order.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::ledger::{Entered, Ledger, Spot};
use super::library::{Library, SymbolRole};
use super::memory::HostAllocation;
use super::problem::ThreadProblem;
use super::races::{Conflict, Fences, Shadow, ShadowCell, Touch, VectorClock};

/// What the checks themselves may need of a kernel's stack.
const STACK_RESERVE: usize = 64 << 10;
const LOCKS: usize = 4096;
const READ_ONLY_SLOTS: usize = 4096;
pub(super) const UNSET_READ: &str =
    "shared memory is read before any thread has written it; is a barrier missing?";

type CheckedAccess = Result<(), Box<ThreadProblem>>;

/// `portproof::Access`.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
#[expect(dead_code, reason = "the prelude makes them")]
pub(super) enum Access {
    Read,
    Write,
    Accumulate,
    Exchange,
    Fence,
    BlockFence,
}

/// What the workers of one watched launch share.
pub(super) struct AccessSurvey {
    /// By address.
    regions: Vec<Arc<HostAllocation>>,
    generation: u32,
    fences: Fences,
    /// Each guards the cells of the cache lines that hash to it.
    locks: Vec<AtomicBool>,
    on_race: OnRace,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum OnRace {
    Stop,
    /// Enter it in a [`Ledger`], and go on. The launch must then have one worker.
    List,
}

impl AccessSurvey {
    pub fn new(regions: impl Iterator<Item = Arc<HostAllocation>>, on_race: OnRace) -> Self {
        static LAUNCHES: AtomicU32 = AtomicU32::new(1);
        let mut regions: Vec<_> = regions.collect();
        regions.sort_by_key(|region| region.span.start);
        let locks = (0..LOCKS).map(|_| AtomicBool::new(false)).collect();
        Self {
            regions,
            generation: LAUNCHES.fetch_add(1, Ordering::Relaxed),
            fences: Fences::new(),
            locks,
            on_race,
        }
    }

    fn locked<T>(&self, address: usize, work: impl FnOnce() -> T) -> T {
        let lock = &self.locks[address / 64 * 67 % LOCKS];
        while lock.swap(true, Ordering::Acquire) {
            std::thread::yield_now();
        }
        let result = work();
        lock.store(false, Ordering::Release);
        result
    }
}

#[derive(Clone, Copy)]
enum MemorySpace {
    /// The index of its region.
    Global(usize),
    Shared,
}

/// The compiler reports a write before making it, so it is judged later, when its value can be seen.
struct PendingWrite {
    span: Range<usize>,
    space: MemorySpace,
    caller: usize,
}

/// One worker's part in a watched launch.
pub(super) struct AccessWatcher {
    pub clock: VectorClock,
    library: Arc<Library>,
    survey: Arc<AccessSurvey>,
    locals: Range<usize>,
    dynamic_bytes: usize,
    shared: Option<Shadow>,
    blocks: u32,
    /// False while the prelude sets a thread up.
    is_in_thread: bool,
    stack_top: usize,
    pending: Option<PendingWrite>,
    /// What the pending write replaces.
    old_bytes: Vec<u8>,
    /// The address and caller of a [`Conflict::RaceUnlessSwapped`].
    suspect: Option<(usize, usize)>,
    read_only: Vec<usize>,
    accesses: u64,
    stored_own_address: bool,
    ledger: Option<Ledger>,
}

thread_local! {
    static WATCHER: RefCell<Option<AccessWatcher>> = const { RefCell::new(None) };
    static LOCALS: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

/// Begins this worker's part in a launch, which is watched if it has a `survey`.
pub(super) fn enter(library: &Arc<Library>, survey: Option<&Arc<AccessSurvey>>, dynamic_bytes: usize) {
    let locals = library.local_span();
    LOCALS.set((locals.start, locals.end));
    let Some(survey) = survey else { return };
    WATCHER.set(Some(AccessWatcher {
        clock: VectorClock::default(),
        library: library.clone(),
        survey: survey.clone(),
        locals,
        dynamic_bytes,
        shared: None,
        blocks: 0,
        is_in_thread: false,
        stack_top: 0,
        pending: None,
        old_bytes: Vec::new(),
        suspect: None,
        read_only: vec![0; READ_ONLY_SLOTS],
        accesses: 0,
        stored_own_address: false,
        ledger: (survey.on_race == OnRace::List).then(Ledger::default),
    }));
}

/// Ends it, with the number of accesses, whether one stored an address inside the build, and the ledger if it kept one.
pub(super) fn leave() -> (u64, bool, Option<Ledger>) {
    WATCHER
        .take()
        .map_or((0, false, None), |watcher| (watcher.accesses, watcher.stored_own_address, watcher.ledger))
}

/// `None` if the launch is not watched.
pub(super) fn with<T>(work: impl FnOnce(&mut AccessWatcher) -> T) -> Option<T> {
    WATCHER.with_borrow_mut(|watcher| watcher.as_mut().map(work))
}

/// Where this worker's shared variables lie.
pub(super) fn locals() -> Range<usize> {
    let (start, end) = LOCALS.get();
    start..end
}

impl AccessWatcher {
    pub fn begin_block(&mut self, rank: u64) {
        self.blocks += 1;
        self.clock.begin_block(rank);
        if let Some(ledger) = &mut self.ledger {
            ledger.begin_block(rank);
        }
    }

    pub fn resume(&mut self, thread: Option<usize>, stack_top: usize) {
        self.stack_top = stack_top;
        self.is_in_thread = thread.is_some();
        self.clock.thread = thread.unwrap_or(0);
    }

    /// Judges what the running thread has left open.
    pub fn switch_to(&mut self, thread: Option<usize>) -> CheckedAccess {
        self.judge_write()?;
        if let Some((_, caller)) = self.suspect.take() {
            self.ledger.as_mut().ok_or_else(|| race(MemorySpace::Shared, caller))?.convict_suspects();
        }
        self.resume(thread, self.stack_top);
        Ok(())
    }

    pub fn access(&mut self, address: usize, bytes: usize, kind: Access, caller: usize) -> CheckedAccess {
        if self.stack_top.wrapping_sub(&raw const address as usize) > STACK_BYTES - STACK_RESERVE {
            return Err(ThreadProblem::fault("the stack has overflowed", caller));
        }
        if matches!(kind, Access::Fence | Access::BlockFence) {
            self.judge_write()?;
            self.clock.fence((kind == Access::Fence).then_some(&self.survey.fences));
            return Ok(());
        }
        if !self.is_in_thread || bytes == 0 || self.stack_top.wrapping_sub(address) <= STACK_BYTES {
            return Ok(());
        }
        let span = address..address.saturating_add(bytes);
        let Some(space) = self.locate(&span, kind, caller)? else { return Ok(()) };
        self.accesses += 1;
        // A struct is copied after both its write and its read are reported, so a read alone settles nothing.
        let overlaps = |write: &PendingWrite| write.span.start < span.end && span.start < write.span.end;
        if kind != Access::Read || self.pending.as_ref().is_some_and(overlaps) {
            self.judge_write()?;
        }
        match kind {
            Access::Read if bytes <= 4 && self.read_only[address / 4 % READ_ONLY_SLOTS] == address => Ok(()),
            Access::Read => self.record(span, space, caller, |_| Touch::Read),
            Access::Write => {
                self.old_bytes.clear();
                self.old_bytes.extend(span.clone().map(load));
                self.pending = Some(PendingWrite { span, space, caller });
                Ok(())
            }
            _ => {
                let swapped = self.suspect.take_if(|(suspect, _)| span.contains(suspect));
                if let (Some(_), Some(ledger)) = (swapped, &mut self.ledger) {
                    ledger.acquit_suspects();
                }
                self.record(span, space, caller, |_| Touch::Atomic {
                    accumulates: kind == Access::Accumulate,
                })
            }
        }
    }

    /// `None` for memory that only the prelude or the compiler writes.
    fn locate(
        &self,
        span: &Range<usize>,
        kind: Access,
        caller: usize,
    ) -> Result<Option<MemorySpace>, Box<ThreadProblem>> {
        let outside = |what: String| {
            let verb = if kind == Access::Read { "read" } else { "write" };
            Err(ThreadProblem::fault(
                format!("a {verb} of {} bytes is out of bounds: {what}", span.len()),
                caller,
            ))
        };
        if self.locals.contains(&span.start) {
            let (offset, locals) = (span.start - self.locals.start, &self.library.locals);
            let local = &locals[locals.partition_point(|local| local.span.start <= offset).saturating_sub(1)];
            let bytes =
                if local.role == SymbolRole::DynamicShared { self.dynamic_bytes } else { local.span.len() };
            return match local.role {
                _ if offset >= local.span.start && offset + span.len() <= local.span.start + bytes => {
                    Ok((local.role != SymbolRole::Bookkeeping).then_some(MemorySpace::Shared))
                }
                SymbolRole::DynamicShared => {
                    outside(format!("the launch has {bytes} bytes of dynamic shared memory"))
                }
                _ => outside("it is outside every shared variable".into()),
            };
        }
        let regions = &self.survey.regions;
        let below = regions.partition_point(|region| region.span.start <= span.start).checked_sub(1);
        if let Some(index) = below.filter(|&index| span.end <= regions[index].span.end) {
            return Ok(Some(MemorySpace::Global(index)));
        }
        let is_constant = self.library.image.contains(&span.start)
            && !self.library.data.iter().any(|section| section.contains(&span.start));
        if is_constant && kind == Access::Read {
            return Ok(None);
        }
        let nearest = regions
            .iter()
            .map(|region| &region.span)
            .min_by_key(|near| near.start.abs_diff(span.start).min(near.end.abs_diff(span.start)));
        outside(match nearest {
            _ if span.start < 1 << 16 => "the pointer is null".into(),
            Some(near) => {
                let offset = span.start.wrapping_sub(near.start) as isize;
                format!("it is at byte {offset} of the nearest buffer or variable, which has {}", near.len())
            }
            None => "there is no buffer".into(),
        })
    }

    fn judge_write(&mut self) -> CheckedAccess {
        let Some(PendingWrite { span, space, caller }) = self.pending.take() else { return Ok(()) };
        let (start, old_bytes) = (span.start, std::mem::take(&mut self.old_bytes));
        if let MemorySpace::Global(_) = space {
            let mut words = (start.next_multiple_of(8)..span.end.saturating_sub(7)).step_by(8);
            let value = |word: usize| usize::from_ne_bytes(std::array::from_fn(|byte| load(word + byte)));
            self.stored_own_address |= words.any(|word| self.library.image.contains(&value(word)));
        }
        let checked = self.record(span, space, caller, |bytes| {
            let value = |byte: &dyn Fn(usize) -> u8| {
                bytes.clone().rev().fold(0, |value, at| value << 8 | u32::from(byte(at)))
            };
            Touch::Write { old: value(&|at| old_bytes[at - start]), new: value(&load) }
        });
        self.old_bytes = old_bytes;
        checked
    }

    /// `touch` says what is done to the bytes at some addresses.
    fn record(
        &mut self,
        span: Range<usize>,
        space: MemorySpace,
        caller: usize,
        touch: impl Fn(Range<usize>) -> Touch,
    ) -> CheckedAccess {
        let survey = &*self.survey;
        let (shadow, start, generation) = match space {
            MemorySpace::Global(index) => {
                (survey.regions[index].shadow(), survey.regions[index].span.start, survey.generation)
            }
            MemorySpace::Shared => {
                if self.shared.is_none() {
                    self.shared = Shadow::new(self.locals.len());
                }
                (self.shared.as_ref(), self.locals.start, self.blocks)
            }
        };
        let shadow =
            shadow.ok_or_else(|| ThreadProblem::declined("no memory is left to look for races", caller))?;
        let is_shared = matches!(space, MemorySpace::Shared);
        let spot = match space {
            MemorySpace::Global(_) => Spot::Global { address: span.start },
            MemorySpace::Shared => Spot::Shared { offset: span.start - start },
        };
        let mut entered = Entered { touch: Touch::Read, caller, spot, bytes: span.len(), is_paired: false };
        for word in span.start / 4..span.end.div_ceil(4) {
            let address = 4 * word;
            let bytes = span.start.saturating_sub(address)..(span.end - address).min(4);
            let mut visit = || {
                let visitor = |cell: &mut ShadowCell, bytes: Range<usize>| {
                    entered.touch = touch(address + bytes.start..address + bytes.end);
                    let conflict = self.clock.touch(cell, entered.touch, is_shared, &survey.fences);
                    let Some(ledger) = &mut self.ledger else { return conflict };
                    ledger.enter(cell, &mut entered, conflict, &self.clock, &survey.fences);
                    // The ledger has dealt with all others, and wants to hear of every read.
                    conflict.filter(|&conflict| conflict == Conflict::RaceUnlessSwapped)
                };
                // SAFETY: a shared word is this worker's own, and a global one is locked below.
                unsafe { shadow.visit(word - start / 4, bytes.clone(), generation, visitor) }
            };
            match if is_shared { visit() } else { survey.locked(address, visit) } {
                None => {}
                Some(Conflict::ReadOnly) => self.read_only[word % READ_ONLY_SLOTS] = address,
                Some(Conflict::RaceUnlessSwapped) => {
                    self.suspect = self.suspect.or(Some((span.start, caller)))
                }
                Some(Conflict::Race) => return Err(race(space, caller)),
                Some(Conflict::Unset) => return Err(ThreadProblem::race(UNSET_READ, caller)),
            }
        }
        Ok(())
    }
}

fn race(space: MemorySpace, caller: usize) -> Box<ThreadProblem> {
    let space = if matches!(space, MemorySpace::Shared) { "shared" } else { "global" };
    let why = format!(
        "two threads use the same {space} memory, one of them to write, with no barrier or __syncwarp between; \
         this is a race, or relies on a warp running in lockstep"
    );
    ThreadProblem::race(why, caller)
}

fn load(address: usize) -> u8 {
    // SAFETY: `locate` has found the address inside live memory. Another worker may be writing it.
    unsafe { (address as *const u8).read_volatile() }
}

/// CUDA allows a thread 512 KiB of local memory.
pub(super) const STACK_BYTES: usize = 1 << 20;
