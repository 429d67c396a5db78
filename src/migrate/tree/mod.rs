//! Device code as an owned, typed tree: what the reader makes, the passes rewrite and the printer writes.
//!
//! A span counts the tokens of a [`super::source::Source`]. The printer copies the tokens that lie between a
//! node's children, which is how the author's text survives. A node that a pass adds has an empty span.

mod dump;
mod node;
mod operators;
mod program;
mod types;

pub(super) use dump::dump;
pub(super) use node::*;
pub(super) use operators::{Binary, Unary};
pub(super) use program::*;
pub(super) use types::*;

pub(super) type Span = std::ops::Range<usize>;
