//! Timings, rooflines and tuning. Nothing is timed for show, or stored, unless it has passed its checks.

mod advice;
mod baseline;
mod bench;
pub(crate) mod ceilings;
mod confirm;
mod digests;
mod energy;
mod portability;
pub(crate) mod result;
mod roofline;
mod search;
mod stopwatch;
mod tape;
#[cfg(test)]
mod tests;
mod text;
mod timer;
mod tune;
mod tune_loops;

pub(crate) use baseline::{Baseline, change};
pub(crate) use bench::{BenchOptions, SizeChoice, bench};
pub(crate) use confirm::TO_CHECK_THE_SIZE;
pub(crate) use portability::portability;
pub(crate) use stopwatch::Stopwatch;
pub(crate) use tune::tune;
pub(crate) use tune_loops::tune_loops;
