//! The sizes past which a source is refused.

/// Of one type, at all levels.
pub(crate) const MOST_MEMBERS: u64 = 250_000;

/// The deepest nesting of includes, macro calls, namespaces, classes and `#if` expressions.
pub(super) const MAX_NESTING: usize = 100;

/// The most tokens that are read and made, counting a header each time that it is included.
pub(super) const MAX_TOKENS: usize = 4_000_000;
