//! The lines of an OpenCL port that never ran.
//!
//! The port is run once more, with a flag that is set at the start of each region: a function's body,
//! an arm of `if` or `?:`, a loop's body, and what follows a label or an early exit.
//!
//! ```text
//! float f(float v) { if (v < 0) return 0; return v; }
//! float f(FLAGS, float v) { MARK(0); if (v < 0) { MARK(1); return 0; } MARK(2); return v; }
//! ```
//!
//! The device's own compiler decides each `#if`, and macros are expanded before regions are looked for,
//! so a macro hides none. A region is named only if no token of it ran. The run is in strict mode, where
//! the flags cannot change how the port rounds, and so which way it branches.

mod code;
mod instrument;
mod places;
mod regions;
mod result;
#[cfg(test)]
mod tests;
mod watch;

pub(crate) use result::Lines;
pub(crate) use watch::watch;

use super::worker::ChildOutput;
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::case::{Case, Port};
use crate::device::backend::{Api, Device, Math};
use crate::device::run::Instruments;
use crate::job::{Runner, trace};

/// What the run leaves in its spool.
const RESULT: &str = "lines.json";
const MOST_CAUSE_CHARACTERS: usize = 100;

/// Runs the port once, within the budget of the runner's instruments. Any error but
/// [`ErrorKind::NoVerdict`] says in one short line why the lines could not be measured.
pub(crate) fn unreached(case: &Case, port: &Port, device: &Device, runner: &Runner) -> Result<Lines, Error> {
    if !port.runs_on_opencl() || device.api != Api::Opencl {
        return Err(unmeasurable("only an OpenCL port is watched"));
    }
    let spool = files::scratch_folder()?;
    let budget = runner.instruments.budget;
    let instruments = Instruments { watches_lines: true, unguarded: true, budget, ..Instruments::default() };
    let name = Some(port.name.as_str());
    let runner = Runner { output: ChildOutput::Logged, ..runner.aside(case, name, instruments) };
    match runner.run(case, name, device, Math::Strict, spool.path()) {
        Ok(_) => Ok(trace::read_json(&spool.path().join(RESULT))?),
        Err(error) if error.kind == ErrorKind::NoVerdict => Err(error),
        Err(error) => {
            let cause = error.message.lines().next().unwrap_or_default();
            Err(Error::new(error.kind, shortened(cause, MOST_CAUSE_CHARACTERS)))
        }
    }
}

fn unmeasurable(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, cause)
}

/// As one line of at most `most` characters.
fn shortened(text: &str, most: usize) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    if line.chars().count() <= most { line } else { line.chars().take(most - 3).collect::<String>() + "..." }
}
