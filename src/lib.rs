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
mod base;
mod capture;
mod case;
mod cli;
mod device;
#[cfg(test)]
mod fuzz;
mod job;
mod migrate;
mod prove;
mod report;
mod source;
mod speed;

pub use api::Check;
pub use base::array::Element;
pub use base::error::Error;
pub use base::verdict::Verdict;
#[doc(hidden)]
pub use cli::main as run_command_line;
pub use device::backend::Math;
pub use device::run::{Arg, Buffer, Run};
pub use prove::check::ReferenceKind;
pub use prove::check::result::Report;
