//! Shared memory that a widened source carves into arrays of several types.
//!
//! The source's byte offsets assume floats of the old size, so its arrays would overlap. Here each variable
//! has a copy for each kind of element, and a cast goes to the same place in the other copy. With
//! `char raw[]`, `(float*)(raw + 256)` is at byte 512 of the copy for floats, and a cast of that pointer plus
//! 64 to `int*` is at byte 512 of `raw` itself. That keeps the meaning unless bytes are written as one kind and
//! read as another, so every access is checked for that.

use std::cell::RefCell;
use std::ops::Range;

use super::mapping::Mapping;
use super::problem::ThreadProblem;
use super::watch::{self, Access};

/// What an element was before it was widened: `portproof_Width_` of probe/carved.cuh.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub(super) enum ViewKind {
    Unchanged,
    F32,
    F64,
}

const KINDS: [ViewKind; 3] = [ViewKind::Unchanged, ViewKind::F32, ViewKind::F64];
/// One for each kind that a variable may be declared with, and each that it may be cast to.
const COPIES: usize = KINDS.len() * KINDS.len();

/// The offset among elements of one kind that matches `offset` among those of another.
fn scaled(offset: usize, from: ViewKind, to: ViewKind) -> usize {
    let growth = |kind| if kind == ViewKind::Unchanged { 1 } else { 2 };
    offset * growth(to) / growth(from)
}

/// One worker's copies of its shared variables.
struct Views {
    variables: Range<usize>,
    copies: Mapping,
    copy_bytes: usize,
    /// For each byte of the variables, the kind in whose copy it was last written, if not in the variable itself.
    written_as: Vec<Option<ViewKind>>,
}

thread_local! {
    /// Made by the first cast of a launch.
    static VIEWS: RefCell<Option<Views>> = const { RefCell::new(None) };
}

pub(super) fn end_launch() {
    VIEWS.set(None);
}

/// Where a cast of `address` points. `None` if it is not in shared memory.
pub(super) fn cast(address: usize, from: ViewKind, to: ViewKind) -> Option<usize> {
    VIEWS.with_borrow_mut(|views| {
        if views.is_none() {
            *views = Views::new(watch::locals());
        }
        views.as_ref()?.cast(address, from, to)
    })
}

pub(super) fn holds(address: usize) -> bool {
    VIEWS.with_borrow(|views| views.as_ref().is_some_and(|views| views.in_copy(address).is_some()))
}

/// `None` if the launch has cast nothing.
pub(super) fn access(
    address: usize,
    bytes: usize,
    kind: Access,
    caller: usize,
) -> Option<Result<(), Box<ThreadProblem>>> {
    VIEWS.with_borrow_mut(|views| views.as_mut().map(|views| views.access(address, bytes, kind, caller)))
}

impl Views {
    fn new(variables: Range<usize>) -> Option<Self> {
        let copy_bytes = (2 * variables.len()).next_multiple_of(4096);
        let copies = Mapping::zeros(COPIES * copy_bytes).ok()?;
        Some(Self { written_as: vec![None; variables.len()], variables, copies, copy_bytes })
    }

    /// For an address in a copy: the kind that the variable is declared with, the copy's, and the offset in it.
    fn in_copy(&self, address: usize) -> Option<(ViewKind, ViewKind, usize)> {
        let offset = address.checked_sub(self.copies.start())?;
        let copy = offset / self.copy_bytes;
        Some((*KINDS.get(copy / KINDS.len())?, KINDS[copy % KINDS.len()], offset % self.copy_bytes))
    }

    fn cast(&self, address: usize, from: ViewKind, to: ViewKind) -> Option<usize> {
        let (declared, viewed, offset) = if self.variables.contains(&address) {
            (from, from, address - self.variables.start)
        } else {
            self.in_copy(address)?
        };
        let start = if to == declared {
            self.variables.start
        } else {
            self.copies.start() + (declared as usize * KINDS.len() + to as usize) * self.copy_bytes
        };
        Some(start + scaled(offset, viewed, to))
    }

    fn access(
        &mut self,
        address: usize,
        bytes: usize,
        kind: Access,
        caller: usize,
    ) -> Result<(), Box<ThreadProblem>> {
        let (view, span) = if self.variables.contains(&address) {
            let offset = address - self.variables.start;
            (None, offset..offset + bytes)
        } else if let Some((declared, viewed, offset)) = self.in_copy(address) {
            (Some(viewed), scaled(offset, viewed, declared)..scaled(offset + bytes, viewed, declared))
        } else {
            return Ok(());
        };
        let Some(written_as) = self.written_as.get_mut(span) else {
            return Err(ThreadProblem::fault("an access is outside every shared variable", caller));
        };
        if kind == Access::Write {
            written_as.fill(view);
        } else if written_as.iter().any(|&written| written != view) {
            return Err(ThreadProblem::declined(
                "shared memory is written as one type and read as another",
                caller,
            ));
        }
        Ok(())
    }
}
