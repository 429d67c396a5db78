//! What loops read and write, and whether their iterations depend on one another.

pub(super) mod accesses;
pub(super) mod assumptions;
pub(super) mod counted;
pub(super) mod dependence;
mod extremes;
pub(super) mod flow;
pub(super) mod polynomial;
pub(super) mod reach;
pub(super) mod stencil;
mod subscripts;
