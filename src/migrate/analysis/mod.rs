//! What the passes and the printer have to know of the tree. An analysis writes no text.
//!
//! [`facts::annotate`] runs once for the program. [`spaces`] and [`flow`] run for each copy of a function, since
//! they depend on what its caller passes.

pub(super) mod addresses;
pub(super) mod effects;
pub(super) mod facts;
pub(super) mod flow;
pub(super) mod host_pointers;
pub(super) mod obstacles;
pub(super) mod spaces;
