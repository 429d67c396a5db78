//! Move CUDA kernels to OpenCL, and prove that the port computes the same thing.
//!
//! Most people use the `portproof` command. The library runs the same check from `cargo test`:
//!
//! ```
//! let report = portproof::Check::case("examples/heat/heat.toml").run()?;
//! report.assert_passed();
//! # Ok::<(), portproof::Error>(())
//! ```
//!
//! [`Check::kernels`] needs no case file: a closure drives both sides through a [`Run`].

mod api;
mod array;
mod backend;
mod builtin;
mod capture;
mod case;
mod check;
mod cli;
mod compare;
mod digest;
mod error;
mod explain;
mod files;
mod formats;
mod frontend;
#[cfg(test)]
mod fuzz;
mod golden;
mod lines;
mod memory;
mod migrate;
mod mutate;
mod probe;
mod processes;
mod random;
mod report;
mod rtm;
mod run;
mod sanitize;
mod scratch;
mod share;
mod signals;
mod sources;
mod speed;
mod trace;
mod verdict;
mod wrap;

pub use api::Check;
pub use array::Element;
pub use backend::Math;
pub use check::ReferenceKind;
#[doc(hidden)]
pub use cli::main as run_command_line;
pub use error::Error;
pub use report::Report;
pub use run::{Arg, Buffer, Run};
pub use verdict::Verdict;
