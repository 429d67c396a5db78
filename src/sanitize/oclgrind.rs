//! How a worker comes to run on Oclgrind.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::check::Runner;
use crate::error::{Error, ErrorKind};

const COMMAND: &str = "oclgrind";
/// For each launch.
const MOST_REPORTS: &str = "10000";
const LARGE: &str = "1073741824";

pub(crate) fn require_oclgrind() -> Result<(), Error> {
    let cause = match Command::new(COMMAND).arg("--version").output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => format!("it ended with {}", output.status),
        Err(error) => error.to_string(),
    };
    let message = format!(
        "cannot run `{COMMAND}`: {cause}; on Debian or Ubuntu, `apt-get install oclgrind` installs it"
    );
    Err(Error::new(ErrorKind::Unavailable, message))
}

/// The `oclgrind` command preloads its library in place of the OpenCL loader. We open the loader by name,
/// which would bypass that and load other drivers beside Oclgrind's LLVM, and they crash.
///
/// It must be called while the process has one thread.
pub(crate) fn adopt_preloaded_oclgrind() {
    let preloaded = std::env::var("LD_PRELOAD").unwrap_or_default();
    if let Some(library) = preloaded.split([':', ' ']).find(|library| library.contains("liboclgrind-rt.so")) {
        // SAFETY: there is no other thread to read the environment.
        unsafe { std::env::set_var("OPENCL_DYLIB_PATH", library) };
    }
}

/// A runner whose workers have Oclgrind as their only device, and log what it finds.
pub(super) fn runner(runner: &Runner, log: &Path, tracks_uninitialised: bool) -> Runner {
    let command = [COMMAND.into(), "--data-races".into(), "--log".into(), log.into()];
    under(command.into(), runner, tracks_uninitialised)
}

/// Likewise, but they list the instructions that ran. Oclgrind prints those on standard output.
pub(super) fn counting_runner(runner: &Runner, listing: &Path) -> Runner {
    let redirected = ["sh".into(), "-c".into(), r#"exec "$@" > "$0""#.into(), listing.into()];
    under([&redirected[..], &[COMMAND.into(), "--inst-counts".into()]].concat(), runner, false)
}

fn under(mut launcher: Vec<OsString>, runner: &Runner, tracks_uninitialised: bool) -> Runner {
    let options = [
        ["--max-errors", MOST_REPORTS],
        // The optimiser blurs lines, hides stray reads, and makes instructions that Oclgrind lacks.
        ["--build-options", "-cl-opt-disable"],
        // Whether a launch fits was settled on the real device.
        ["--local-mem-size", LARGE],
        ["--constant-mem-size", LARGE],
        ["--global-mem-size", LARGE],
        ["--max-wgsize", "65536"],
    ];
    launcher.extend(options.into_iter().flatten().map(OsString::from));
    // The user's own settings must not change what is covered, or what counts as a race.
    let switches = [
        ("OCLGRIND_UNINITIALIZED", tracks_uninitialised),
        ("OCLGRIND_QUICK", false),
        ("OCLGRIND_UNIFORM_WRITES", false),
        ("OCLGRIND_INTERACTIVE", false),
        ("OCLGRIND_CHECK_API", false),
    ];
    let environment = switches.map(|(name, is_on)| (name, u8::from(is_on).to_string().into())).into();
    Runner { launcher, environment, show_output: false, ..runner.clone() }
}
