//! Finds where a kernel counts on the way that a GPU runs its threads.
//!
//! The lanes of a warp run in step, and each can wait for another. OpenCL promises neither, and a CPU runs one
//! work-item after the other from barrier to barrier. So each kernel is gone through once, with its helpers, and every
//! address is kept as a sum over `threadIdx` and unknowns ([`sums`], [`walk`]). Then:
//!
//! ```text
//! if (t < step) s[t] += s[t + step];   in a loop with no barrier: lanes read each other's cells, so the store gets barriers
//! s[t] += s[t + 2]; s[t] += s[t + 1];  refused: nvcc reorders these, so the source does not say what the GPU gives
//! out[blockIdx.x] += 1;                all lanes read before any writes, so 1 is added once
//! while (atomicCAS(lock, 0, 1)) {}     refused: the work-item that holds the lock may not run
//! ```
//!
//! Barriers that a store does not need cost only speed, so a doubt about shared memory gives it some.

mod conflicts;
mod loops;
mod state;
mod sums;
mod walk;

use std::collections::HashSet;

use self::conflicts::Access;
use self::loops::{Breakable, OpenLoop};
use self::state::{Choice, Place, State, Value};
use self::sums::{Atoms, Sum};
use crate::migrate::remark::Problem;
use crate::migrate::source::Source;
use crate::migrate::tree::*;

/// A set of the axes of `threadIdx`, with x as the lowest bit.
pub(crate) type Axes = u8;
const X: Axes = 1;
const XYZ: Axes = 7;

#[derive(Default)]
pub(crate) struct Findings {
    /// The stores and atomics that have to be done in step.
    pub in_step: HashSet<NodeId>,
    /// The axes that the kernel ignores, though it updates memory. Threads along them would repeat the update.
    pub repeating: Axes,
    /// Whether such threads also do something that counts each time, as an atomic does.
    pub repeats_count: bool,
    pub problem: Option<Problem>,
}

/// One way through a kernel. [`walk`], [`loops`] and [`conflicts`] have its methods.
struct Walk<'a> {
    program: &'a DeviceProgram,
    source: &'a Source,
    used_axes: Axes,
    atoms: Atoms,
    state: State,
    accesses: Vec<Access>,
    loops: Vec<OpenLoop>,
    breakables: Vec<Breakable>,
    /// The ways out of the function that is being gone through.
    returns: Vec<(State, Value)>,
    this: Option<Place>,
    /// Each barrier and warp operation so far: its kind, its mask, and a branch that only some threads take to it.
    meetings: HashSet<(&'a str, Sum, Choice)>,
    /// A loop is being gone through only to see what it changes, so nothing is reported.
    is_rehearsal: bool,
    /// The last place in the author's code.
    site: usize,
    nodes: usize,
    findings: Findings,
}

pub(crate) fn examine(program: &DeviceProgram, source: &Source, kernel: FunctionId) -> Findings {
    let (own, toolkit): (Vec<_>, Vec<_>) = (program.reached_from(kernel).into_iter())
        .map(|number| &program.functions[number])
        .partition(|function| source.is_users(function.name_token));
    // The toolkit's ranks run over all three axes, so they say nothing of the block's shape.
    let (own, toolkit) = (axes_read(&own), axes_read(&toolkit));
    let mut findings = Walk::new(program, source, own | toolkit & X).kernel(kernel);
    findings.repeats_count |= findings.repeating & toolkit != 0;
    findings
}

/// A block is taken to have several threads along the axes that its kernel reads.
fn axes_read(functions: &[&Function]) -> Axes {
    let is_thread = |node: &Node| matches!(node.kind, Kind::Index(IndexVariable::ThreadIdx));
    let nodes = || functions.iter().flat_map(|function| function.nodes());
    let lanes = nodes().filter_map(|node| match &node.kind {
        Kind::Member { object, field, .. } if is_thread(object.bare()) => Some(1 << field),
        _ => None,
    });
    let (axes, count) = lanes.fold((0, 0), |(axes, count), lane| (axes | lane, count + 1));
    if nodes().filter(|node| is_thread(node)).count() > count { XYZ } else { axes }
}
