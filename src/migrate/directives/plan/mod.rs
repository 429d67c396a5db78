//! Decides what each directive does: which statements become kernels, and where each variable lives.
//!
//! [`constructs`] finds the statement of each directive, and [`marks`] writes those inside a region into its tree.
//! [`region`] says how the host's variables reach it, and [`steps`] parts it into kernels and the code that launches them.

mod atomics;
pub(super) mod constructs;
pub(super) mod kernel;
pub(super) mod loops;
mod marks;
mod members;
mod privates;
pub(super) mod region;
pub(super) mod steps;
pub(super) mod supported;
