//! Why a block stopped, and how that is told.

use super::library::Library;
use crate::device::backend::{BackendError, Launch};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ProblemKind {
    /// A GPU would fail too.
    Fault,
    /// A GPU would give an answer that the CPU cannot vouch for.
    Declined,
    /// Likewise, and the order of threads is or may be why.
    Race,
}

#[derive(Debug)]
pub(super) struct ThreadProblem {
    pub kind: ProblemKind,
    /// After a leading `@` comes a message that already names its place.
    pub why: String,
    /// Just past the instruction at fault, or 0.
    pub caller: usize,
    /// The block's rank in the grid.
    pub block: u64,
}

impl ThreadProblem {
    pub fn declined(why: impl Into<String>, caller: usize) -> Box<Self> {
        Box::new(Self { kind: ProblemKind::Declined, why: why.into(), caller, block: 0 })
    }

    pub fn fault(why: impl Into<String>, caller: usize) -> Box<Self> {
        Box::new(Self { kind: ProblemKind::Fault, why: why.into(), caller, block: 0 })
    }

    pub fn race(why: impl Into<String>, caller: usize) -> Box<Self> {
        Box::new(Self { kind: ProblemKind::Race, why: why.into(), caller, block: 0 })
    }

    pub fn report(&self, kernel: &str, launch: &Launch, library: &Library) -> BackendError {
        let [x, y, z] = unrank(self.block, launch.grid);
        let placed = match self.why.strip_prefix('@') {
            Some(placed) => placed.into(),
            None => {
                library.place(self.caller).map_or(self.why.clone(), |place| format!("{place}: {}", self.why))
            }
        };
        let what = format!("{placed} (kernel `{kernel}`, block ({x}, {y}, {z}))");
        let declined = format!("{what}. The host reference cannot vouch for what a GPU would compute");
        match self.kind {
            ProblemKind::Fault => BackendError::Fault(what),
            ProblemKind::Declined => BackendError::Unsupported(declined),
            ProblemKind::Race => BackendError::Race(declined),
        }
    }
}

/// The index whose rank is `rank`, with x fastest.
pub(super) fn unrank(rank: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    [rank % x, rank / x % y, rank / x / y].map(|index| index as u32)
}
