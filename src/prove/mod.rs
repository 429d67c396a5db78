//! The commands that reach a verdict. Each owns the type of its result.

pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod explain;
pub(crate) mod mutate;
pub(crate) mod sanitize;
