//! Whether an access depends on the order in which threads happen to run.
//!
//! Each word of memory remembers its last writer and its readers. Two accesses are ordered by a barrier,
//! by `__syncwarp`, or by a fence after the first and an atomic before the second. A write that changes
//! nothing, such as many threads raising one flag, is no race.
//!
//! In `tile[t] = x[t]; y[t] = tile[t ^ 1];` thread 0 writes `tile[0]` at time 0, and thread 1 reads it. The block's
//! last barrier is not later than that time, so this is a race. With `__syncthreads()` between, it would be at time 1.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::mapping::Mapping;

/// Races are looked for in this much of the start of each buffer. The record is ten times as large.
const SHADOWED_BYTES: usize = 32 << 20;
const MANY_WARPS: u32 = 63;
const MANY_BLOCKS: u32 = u32::MAX;

/// Who made one or more accesses, and when the last was.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct AccessMark {
    /// The block's rank times 64, plus the warp.
    place: u32,
    /// 0 for nobody.
    lanes: u32,
    time: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(u8)]
enum Writing {
    #[default]
    Plain,
    /// Several threads wrote the same value.
    Agreed,
    Accumulate,
    /// Likewise, and the cell's readers stand for a plain write that came before, which other threads must follow too.
    AccumulateAfterStore,
    Exchange,
}

/// All zeros is a valid cell that nobody has touched.
#[derive(Clone, Copy, Default)]
pub(super) struct ShadowCell {
    /// The launch, or for shared memory the block, that the rest belongs to.
    generation: u32,
    value: u32,
    writer: AccessMark,
    readers: AccessMark,
    writing: Writing,
    /// Whether a write has found `value` already there, and nothing has changed it since.
    is_confirmed: bool,
    /// Whether the word's bytes have cells of their own.
    is_split: bool,
    /// For [`super::ledger`]: whether it has been in a race, and its newest entry there, counted from 1.
    pub has_raced: bool,
    pub history: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Conflict {
    Race,
    Unset,
    /// A race, unless this thread's next step is an atomic here, as in a compare-and-swap loop.
    RaceUnlessSwapped,
    /// Many blocks have read this and none has written it, so further reads need not be recorded.
    ReadOnly,
}

#[derive(Clone, Copy)]
pub(super) enum Touch {
    Read,
    Write { old: u32, new: u32 },
    Atomic { accumulates: bool },
}

/// When each block of a launch last fenced, plus one. Blocks far apart share an entry.
pub(super) struct Fences {
    times: Vec<AtomicU32>,
    any: AtomicBool,
}

impl Fences {
    pub fn new() -> Self {
        Self { times: (0..1024).map(|_| AtomicU32::new(0)).collect(), any: AtomicBool::new(false) }
    }

    fn of(&self, place: u32) -> &AtomicU32 {
        &self.times[(place >> 6) as usize % self.times.len()]
    }
}

/// What the running thread knows to have happened before.
#[derive(Default)]
pub(super) struct VectorClock {
    block: u32,
    pub thread: usize,
    now: u32,
    last_barrier: u32,
    /// One more than the time of the block's last fence.
    last_fence: u32,
    has_used_atomic: bool,
    /// For each thread, the time before which it has seen all that each lane of its warp did.
    seen: Vec<[u32; 32]>,
}

impl VectorClock {
    pub fn begin_block(&mut self, rank: u64) {
        let mut seen = std::mem::take(&mut self.seen);
        seen.clear();
        *self = Self { block: (rank as u32) << 6, seen, ..Self::default() };
    }

    pub fn barrier(&mut self) {
        self.now = self.now.saturating_add(1);
        self.last_barrier = self.now;
    }

    pub fn sync_warp(&mut self, warp: usize, lanes: u32) {
        self.now = self.now.saturating_add(1);
        self.seen.resize(self.seen.len().max(32 * warp + 32), [0; 32]);
        let members = || (0..32).filter(|lane| lanes >> lane & 1 == 1);
        let seen = &mut self.seen[32 * warp..][..32];
        let joined = std::array::from_fn(|of| match lanes >> of & 1 {
            1 => self.now,
            _ => members().map(|lane| seen[lane][of]).max().unwrap_or(0),
        });
        members().for_each(|lane| seen[lane] = joined);
    }

    /// `beyond_block` is given for a fence that other blocks can rely on.
    pub fn fence(&mut self, beyond_block: Option<&Fences>) {
        self.last_fence = self.now.saturating_add(1);
        if let Some(fences) = beyond_block {
            fences.of(self.block).fetch_max(self.last_fence, Ordering::SeqCst);
            fences.any.store(true, Ordering::SeqCst);
        }
    }

    pub fn mark(&self) -> AccessMark {
        AccessMark {
            place: self.block | (self.thread / 32) as u32,
            lanes: 1 << (self.thread % 32),
            time: self.now,
        }
    }

    fn is_own_block(&self, mark: AccessMark) -> bool {
        mark.place & !63 == self.block
    }

    /// Whether barriers alone put `mark` before now.
    pub fn follows(&self, mark: AccessMark) -> bool {
        let me = self.mark();
        let others = mark.lanes & !me.lanes;
        let has_seen =
            |seen: &[u32; 32]| (0..32).all(|lane| others >> lane & 1 == 0 || seen[lane] > mark.time);
        mark.lanes == 0
            || (self.is_own_block(mark) && mark.time < self.last_barrier)
            || (mark.place == me.place && (others == 0 || self.seen.get(self.thread).is_some_and(has_seen)))
    }

    pub fn is_ordered_after(&self, mark: AccessMark, fences: &Fences) -> bool {
        let is_fenced = || match mark.place {
            MANY_BLOCKS => fences.any.load(Ordering::SeqCst),
            _ if self.is_own_block(mark) => self.last_fence > mark.time,
            place => fences.of(place).load(Ordering::SeqCst) > mark.time,
        };
        self.follows(mark) || (self.has_used_atomic && is_fenced())
    }

    /// A mark for both `earlier` and `mark`.
    pub fn merged(&self, earlier: AccessMark, mark: AccessMark) -> AccessMark {
        if self.follows(earlier) {
            return mark;
        }
        let place = match earlier.place ^ mark.place {
            0 => mark.place,
            _ if earlier.place != MANY_BLOCKS && earlier.place >> 6 == mark.place >> 6 => {
                mark.place | MANY_WARPS
            }
            _ => MANY_BLOCKS,
        };
        AccessMark { place, lanes: earlier.lanes | mark.lanes, time: earlier.time.max(mark.time) }
    }

    /// Records an access by the running thread.
    pub fn touch(
        &mut self,
        cell: &mut ShadowCell,
        touch: Touch,
        is_shared: bool,
        fences: &Fences,
    ) -> Option<Conflict> {
        let me = self.mark();
        let is_unset = is_shared && cell.writer.lanes == 0;
        let is_contested = !self.is_ordered_after(cell.writer, fences);
        let was_atomic = !matches!(cell.writing, Writing::Plain | Writing::Agreed);
        match touch {
            Touch::Read | Touch::Atomic { .. } if is_unset => {
                // If the run goes on, the write that it should have waited for shows the race.
                cell.readers = self.merged(cell.readers, me);
                Some(Conflict::Unset)
            }
            Touch::Read => {
                cell.readers = self.merged(cell.readers, me);
                if cell.writing == Writing::AccumulateAfterStore {
                    cell.writing = Writing::Accumulate;
                }
                match cell.writing {
                    _ if cell.writer.lanes == 0 && cell.readers.place == MANY_BLOCKS => {
                        Some(Conflict::ReadOnly)
                    }
                    _ if !is_contested => None,
                    Writing::Agreed if !self.is_own_block(cell.writer) => None,
                    Writing::Exchange => is_shared.then_some(Conflict::RaceUnlessSwapped),
                    _ => Some(Conflict::Race),
                }
            }
            Touch::Write { new, .. } if is_contested => {
                if was_atomic || cell.value != new {
                    return Some(Conflict::Race);
                }
                cell.readers = self.merged(cell.readers, cell.writer);
                (cell.writer, cell.writing) = (me, Writing::Agreed);
                None
            }
            // Writes are judged late, so another worker may have repeated this one in the meantime.
            Touch::Write { old, new }
                if (old == new && !is_unset) || (cell.is_confirmed && cell.value == new) =>
            {
                (cell.value, cell.is_confirmed) = (new, true);
                cell.readers = self.merged(cell.readers, me);
                None
            }
            Touch::Write { new, .. } => {
                (cell.writer, cell.writing, cell.value, cell.is_confirmed) = (me, Writing::Plain, new, false);
                (!self.is_ordered_after(std::mem::take(&mut cell.readers), fences)).then_some(Conflict::Race)
            }
            Touch::Atomic { accumulates } => {
                // A look before atomicMax or a swap is the usual way to write them, and harmless.
                let is_read_too = (accumulates || is_shared) && !self.is_ordered_after(cell.readers, fences);
                // In `if (t == 0) sum = 0; atomicAdd(&sum, x);` thread 0's own atomic must not hide its write.
                let is_stored = !was_atomic && cell.writer.lanes != 0 && self.is_own_block(cell.writer);
                let keeps_store = accumulates
                    && (is_stored || cell.is_confirmed || cell.writing == Writing::AccumulateAfterStore);
                if keeps_store && is_stored && !cell.is_confirmed {
                    cell.readers = self.merged(cell.readers, cell.writer);
                } else if !keeps_store && self.follows(cell.readers) {
                    cell.readers = AccessMark::default();
                }
                cell.writer = if was_atomic { self.merged(cell.writer, me) } else { me };
                cell.writing = match (keeps_store, accumulates) {
                    (true, _) => Writing::AccumulateAfterStore,
                    (false, true) => Writing::Accumulate,
                    (false, false) => Writing::Exchange,
                };
                (cell.is_confirmed, self.has_used_atomic) = (false, true);
                (is_read_too || (is_contested && !was_atomic)).then_some(Conflict::Race)
            }
        }
    }
}

/// A cell for each word of some memory, and one for each byte of the words that need them.
pub(super) struct Shadow {
    words: usize,
    word_cells: Mapping,
    byte_cells: Mapping,
}

impl Shadow {
    pub fn new(bytes: usize) -> Option<Self> {
        let words = bytes.min(SHADOWED_BYTES).div_ceil(4);
        let cells = |count: usize| Mapping::zeros(count * size_of::<ShadowCell>()).ok();
        Some(Self { words, word_cells: cells(words)?, byte_cells: cells(4 * words)? })
    }

    /// Calls `visit` on the cells for `bytes` of a word, each with the bytes that it stands for.
    ///
    /// # Safety
    /// No other thread may be visiting the same word.
    pub unsafe fn visit(
        &self,
        word: usize,
        bytes: std::ops::Range<usize>,
        generation: u32,
        mut visit: impl FnMut(&mut ShadowCell, std::ops::Range<usize>) -> Option<Conflict>,
    ) -> Option<Conflict> {
        if word >= self.words {
            return None;
        }
        // SAFETY: the word is in range, zeros are a valid cell, and the caller has it alone.
        let cell = unsafe { &mut *(self.word_cells.start() as *mut ShadowCell).wrapping_add(word) };
        if cell.generation != generation {
            *cell = ShadowCell { generation, ..ShadowCell::default() };
        }
        if !cell.is_split && bytes.len() == 4 {
            return visit(cell, bytes);
        }
        // SAFETY: likewise.
        let parts = unsafe { &mut *(self.byte_cells.start() as *mut [ShadowCell; 4]).wrapping_add(word) };
        if !std::mem::replace(&mut cell.is_split, true) {
            *parts = cell.value.to_le_bytes().map(|byte| ShadowCell { value: byte.into(), ..*cell });
        }
        let findings = bytes.filter_map(|byte| visit(&mut parts[byte], byte..byte + 1));
        findings.filter(|&finding| finding != Conflict::ReadOnly).last()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_that_raise_one_flag_do_not_race_in_whatever_order_they_are_judged() {
        let (mut clock, mut cell, fences) = (VectorClock::default(), ShadowCell::default(), Fences::new());
        let mut write = |block, old, new| {
            clock.begin_block(block);
            clock.touch(&mut cell, Touch::Write { old, new }, false, &fences)
        };
        assert!(write(1, 1, 1).is_none());
        assert!(write(0, 0, 1).is_none());
        assert!(write(2, 1, 2) == Some(Conflict::Race));
    }
}
