//! A race in a CUDA source, as the emulator finds it, results store it, and messages tell it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Address;
use crate::base::text::words::counted;

/// All conflicts between two places of one kernel. The accesses and the element are those of the widest one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Race {
    pub kernel: String,
    pub kind: RaceKind,
    pub scope: RaceScope,
    /// In the order in which the emulator made them.
    pub accesses: [RaceAccess; 2],
    /// A buffer of the case, or a variable of the source.
    pub buffer: String,
    pub is_shared: bool,
    pub index: Vec<usize>,
    /// The launch of these accesses, counted from 1 over all kernels.
    pub launch: u64,
    /// How many conflicts the watched launches had, and how many of those launches had any.
    pub conflicts: u64,
    pub launches: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RaceAccess {
    /// `file:line`, unless `addr2line` is missing.
    pub place: Option<String>,
    pub kind: AccessKind,
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AccessKind {
    Read,
    Write,
    Atomic,
}

/// From the least telling to the most. A colliding `+=` is also a read beside a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RaceKind {
    /// One thread reads shared memory that another writes.
    MissingBarrier,
    /// One thread reads global memory that another writes.
    InPlace,
    /// A plain access and an atomic.
    BesideAtomic,
    /// Two threads write different values.
    Overwrite,
    /// Two threads each read an element and write it back.
    Update,
}

/// The least that holds both threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RaceScope {
    Warp,
    Block,
    Grid,
}

/// What the emulator has met in a launch, and gone on from.
pub(crate) enum Sighting {
    /// With an `address`, the race does not name its buffer and index yet. It never has its launch yet.
    Race { race: Box<Race>, address: Option<Address> },
    /// Why it cannot vouch for the kernel, apart from races.
    Declined(String),
}

impl Race {
    /// Whether both are of one kernel and one pair of places.
    pub fn is_same(&self, other: &Self) -> bool {
        let [a, b] = self.accesses.each_ref().map(|access| &access.place);
        let theirs = other.accesses.each_ref().map(|access| &access.place);
        self.kernel == other.kernel && (theirs == [a, b] || theirs == [b, a])
    }

    pub fn says_more_than(&self, other: &Self) -> bool {
        (self.scope, self.kind) > (other.scope, other.kind)
    }

    /// Adds the counts of the same race, and takes its example if that says more.
    pub fn absorb(&mut self, other: Self) {
        let (conflicts, launches) = (self.conflicts + other.conflicts, self.launches + other.launches);
        if other.says_more_than(self) {
            *self = other;
        }
        (self.conflicts, self.launches) = (conflicts, launches);
    }

    /// Whether the program's order decides it, as long as a warp runs in lockstep. Not so if lanes store at once.
    pub fn counts_on_lockstep(&self) -> bool {
        self.scope == RaceScope::Warp && !self.is_one_store()
    }

    fn is_one_store(&self) -> bool {
        let [first, second] = &self.accesses;
        matches!(self.kind, RaceKind::Overwrite | RaceKind::Update) && first.place == second.place
    }

    /// What goes wrong.
    pub fn summary(&self) -> String {
        let what = match self.kind {
            RaceKind::MissingBarrier => "one thread reads shared memory that another writes",
            RaceKind::InPlace => "one thread reads an element that another updates in place",
            RaceKind::BesideAtomic => "one thread uses an atomic on an element, and another a plain access",
            RaceKind::Overwrite => "two threads write different values to one element",
            RaceKind::Update => "two threads update one element, so an update can be lost",
        };
        if self.counts_on_lockstep() {
            format!("it counts on a warp running in lockstep: {what}")
        } else {
            what.into()
        }
    }

    /// The usual way to mend it.
    pub fn fix(&self) -> &'static str {
        use RaceKind::{BesideAtomic, InPlace, MissingBarrier, Overwrite, Update};
        if self.counts_on_lockstep() {
            return "put __syncwarp() between the two accesses; in one statement, read into a variable first";
        }
        match (self.kind, self.scope) {
            (Update, _) => {
                "use atomicAdd if each thread is to add its share, or else let only one update the element"
            }
            (Overwrite, scope) if scope == RaceScope::Grid || self.is_one_store() => {
                "let only one thread write the element, or choose with an atomic such as atomicMax"
            }
            (InPlace, RaceScope::Grid) => "write to a second buffer, or split the kernel into two launches",
            (InPlace, _) => "write to a second buffer, or put __syncthreads() between the two accesses",
            (BesideAtomic, RaceScope::Grid) => {
                "make both accesses atomic, or move the plain one to another launch"
            }
            (MissingBarrier | Overwrite | BesideAtomic, _) => "put __syncthreads() between the two accesses",
        }
    }

    /// As in `` `q`[12, 3] ``.
    pub fn element(&self) -> String {
        let space = if self.is_shared { "shared " } else { "" };
        format!("{space}`{}`{:?}", self.buffer, self.index)
    }
}

impl fmt::Display for RaceAccess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            AccessKind::Read => "read",
            AccessKind::Write => "write",
            AccessKind::Atomic => "atomic",
        };
        let [thread, block] = [self.thread, self.block].map(|[x, y, z]| format!("({x}, {y}, {z})"));
        let place = self.place.as_deref().unwrap_or("a line that addr2line did not find");
        write!(f, "{place}: {kind} by thread {thread} of block {block}")
    }
}

/// A paragraph, with no line end after it.
impl fmt::Display for Race {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, accesses: [first, second], launch, launches, .. } = self;
        let conflicts = counted(self.conflicts as usize, "conflict");
        let launches =
            if *launches == 1 { "1 watched launch".into() } else { format!("{launches} watched launches") };
        writeln!(f, "race in `{kernel}`: {}\n  {first}\n  {second}", self.summary())?;
        writeln!(f, "  at {} in launch {launch}; {conflicts} in {launches}", self.element())?;
        write!(f, "  fix: {}", self.fix())
    }
}
