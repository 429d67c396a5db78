//! Who has used each word from which instruction, so that both sides of a race can be named.
//!
//! [`super::races`] decides whether a word races. From then on, each access to the word is paired here with every
//! earlier instruction whose accesses are not ordered before it. In `q[0] += a`, run by two threads, the second
//! thread's read is paired with the first's write, and its write with the first's read and write.

use std::collections::BTreeMap;

use super::races::{AccessMark, Conflict, Fences, ShadowCell, Touch, VectorClock};
use crate::device::backend::{AccessKind, RaceKind, RaceScope};

/// Beyond this many entries in a launch, a word gets only one for each kind of access.
const MOST_ENTRIES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct ThreadId {
    /// Both are ranks.
    pub block: u32,
    pub thread: u32,
}

impl ThreadId {
    fn scope_with(self, other: Self) -> RaceScope {
        if self.block != other.block {
            RaceScope::Grid
        } else if self.thread / 32 != other.thread / 32 {
            RaceScope::Block
        } else {
            RaceScope::Warp
        }
    }

    /// `None` for the thread itself, which is the nearest.
    fn distance(self, other: Self) -> Option<RaceScope> {
        (self != other).then(|| self.scope_with(other))
    }
}

/// One side of a conflict.
#[derive(Clone, Copy)]
pub(super) struct Party {
    /// Just past the instruction.
    pub caller: usize,
    pub kind: AccessKind,
    pub id: ThreadId,
}

#[derive(Clone, Copy)]
pub(super) enum Spot {
    Global {
        address: usize,
    },
    /// From the start of the worker's variables.
    Shared {
        offset: usize,
    },
}

/// The conflicts of one kind and scope between two instructions, with the first as their example.
#[derive(Clone, Copy)]
pub(super) struct Clash {
    pub kind: RaceKind,
    pub scope: RaceScope,
    pub parties: [Party; 2],
    pub spot: Spot,
    /// The size of the later access.
    pub bytes: usize,
    pub count: u64,
}

/// An access, as the ledger takes it.
pub(super) struct Entered {
    pub touch: Touch,
    pub caller: usize,
    pub spot: Spot,
    pub bytes: usize,
    /// Whether an earlier word of the same access has been paired, so that this one would only repeat it.
    pub is_paired: bool,
}

/// What one instruction has done to one word.
#[derive(Clone, Copy)]
struct Entry {
    /// The word's next entry, counted from 1.
    next: u32,
    caller: usize,
    kind: AccessKind,
    mark: AccessMark,
    /// The first thread of the mark, and the one furthest from it. No other is further from any thread than both.
    ends: [ThreadId; 2],
    latest: ThreadId,
    /// What a write stored.
    value: u32,
}

#[derive(Default)]
pub(super) struct Ledger {
    global: Vec<Entry>,
    shared: Vec<Entry>,
    block: u32,
    clashes: BTreeMap<([usize; 2], RaceKind, RaceScope), Clash>,
    /// Those of a [`Conflict::RaceUnlessSwapped`].
    suspected: Vec<Clash>,
    /// The first instruction that read shared memory which no thread had written.
    pub unset_read: Option<usize>,
}

impl Ledger {
    pub fn begin_block(&mut self, rank: u64) {
        self.block = rank as u32;
        self.shared.clear();
    }

    pub fn clashes(&self) -> impl Iterator<Item = &Clash> {
        self.clashes.values()
    }

    pub fn acquit_suspects(&mut self) {
        self.suspected.clear();
    }

    pub fn convict_suspects(&mut self) {
        std::mem::take(&mut self.suspected).into_iter().for_each(|clash| self.add(clash));
    }

    fn add(&mut self, clash: Clash) {
        let key = (clash.parties.map(|party| party.caller), clash.kind, clash.scope);
        self.clashes.entry(key).and_modify(|known| known.count += 1).or_insert(clash);
    }

    /// Takes an access that `clock` has just judged to be this `conflict`.
    pub fn enter(
        &mut self,
        cell: &mut ShadowCell,
        access: &mut Entered,
        conflict: Option<Conflict>,
        clock: &VectorClock,
        fences: &Fences,
    ) {
        let (kind, value) = match access.touch {
            Touch::Read => (AccessKind::Read, 0),
            Touch::Write { new, .. } => (AccessKind::Write, new),
            Touch::Atomic { .. } => (AccessKind::Atomic, 0),
        };
        let id = ThreadId { block: self.block, thread: clock.thread as u32 };
        let party = Party { caller: access.caller, kind, id };
        cell.has_raced |= conflict == Some(Conflict::Race);
        if conflict == Some(Conflict::Unset) {
            self.unset_read.get_or_insert(access.caller);
        }
        let is_suspect = conflict == Some(Conflict::RaceUnlessSwapped);
        if (cell.has_raced || is_suspect) && !access.is_paired {
            let mut clashes = self.pair(cell, access, party, value, clock, fences);
            if clashes.is_empty() && conflict == Some(Conflict::Race) {
                clashes.push(self.nearest_pair(cell, access, party));
            }
            access.is_paired = !clashes.is_empty();
            if cell.has_raced {
                clashes.into_iter().for_each(|clash| self.add(clash));
            } else {
                self.suspected.extend(clashes);
            }
        }
        self.remember(cell, access.spot, party, value, clock);
    }

    fn history(&self, cell: &ShadowCell, spot: Spot) -> impl Iterator<Item = &Entry> {
        let entries = if matches!(spot, Spot::Shared { .. }) { &self.shared } else { &self.global };
        let at = |number: u32| entries.get((number as usize).checked_sub(1)?);
        std::iter::successors(at(cell.history), move |entry| at(entry.next))
    }

    fn pair(
        &self,
        cell: &ShadowCell,
        access: &Entered,
        party: Party,
        value: u32,
        clock: &VectorClock,
        fences: &Fences,
    ) -> Vec<Clash> {
        use AccessKind::{Atomic, Read, Write};
        let history = || self.history(cell, access.spot);
        let has_read = history().any(|entry| entry.kind == Read && entry.latest == party.id);
        let mut clashes = Vec::new();
        for entry in history().filter(|entry| !clock.is_ordered_after(entry.mark, fences)) {
            let kind = match (entry.kind, party.kind) {
                (Read, Read) | (Atomic, Atomic) => continue,
                (Write, Write) if has_read => RaceKind::Update,
                (Write, Write) if entry.value == value => continue,
                (Write, Write) => RaceKind::Overwrite,
                (Atomic, _) | (_, Atomic) => RaceKind::BesideAtomic,
                (Read, Write) | (Write, Read) => read_beside_write(access.spot),
            };
            clashes.extend(entry.clash_with(party, kind, access));
        }
        clashes
    }

    /// A race must be listed even where the entries have lost its other side.
    fn nearest_pair(&self, cell: &ShadowCell, access: &Entered, party: Party) -> Clash {
        let kind_with = |other: AccessKind| match (other, party.kind) {
            (AccessKind::Write, AccessKind::Write) => RaceKind::Overwrite,
            _ => read_beside_write(access.spot),
        };
        let mut history = self.history(cell, access.spot);
        history.find_map(|entry| entry.clash_with(party, kind_with(entry.kind), access)).unwrap_or(Clash {
            kind: kind_with(party.kind),
            scope: RaceScope::Grid,
            parties: [party; 2],
            spot: access.spot,
            bytes: access.bytes,
            count: 1,
        })
    }

    fn remember(&mut self, cell: &mut ShadowCell, spot: Spot, party: Party, value: u32, clock: &VectorClock) {
        let entries = if matches!(spot, Spot::Shared { .. }) { &mut self.shared } else { &mut self.global };
        let Party { caller, kind, id } = party;
        let (mut number, mut has_kind) = (cell.history, false);
        while number != 0 {
            let entry = &mut entries[number as usize - 1];
            if (entry.caller, entry.kind) == (caller, kind) {
                if clock.follows(entry.mark) {
                    entry.ends = [id; 2];
                } else if entry.ends[0].distance(id) > entry.ends[0].distance(entry.ends[1]) {
                    entry.ends[1] = id;
                }
                (entry.mark, entry.latest, entry.value) = (clock.merged(entry.mark, clock.mark()), id, value);
                return;
            }
            has_kind |= entry.kind == kind;
            number = entry.next;
        }
        if entries.len() < MOST_ENTRIES || !has_kind {
            let (next, mark) = (cell.history, clock.mark());
            entries.push(Entry { next, caller, kind, mark, ends: [id; 2], latest: id, value });
            cell.history = entries.len() as u32;
        }
    }
}

impl Entry {
    /// With the furthest of its threads, unless `party` is the only one.
    fn clash_with(&self, party: Party, kind: RaceKind, access: &Entered) -> Option<Clash> {
        let id = self.ends.into_iter().rev().max_by_key(|end| end.distance(party.id))?;
        let parties = [Party { caller: self.caller, kind: self.kind, id }, party];
        Some(Clash {
            kind,
            scope: id.distance(party.id)?,
            parties,
            spot: access.spot,
            bytes: access.bytes,
            count: 1,
        })
    }
}

fn read_beside_write(spot: Spot) -> RaceKind {
    match spot {
        Spot::Shared { .. } => RaceKind::MissingBarrier,
        Spot::Global { .. } => RaceKind::InPlace,
    }
}
