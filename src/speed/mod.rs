//! Timings, rooflines and tuning.

mod portability;
pub(crate) mod result;

pub(crate) use portability::portability;
