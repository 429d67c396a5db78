//! The `oclgrind` command.

use std::process::Command;

use crate::base::error::{Error, ErrorKind};

const COMMAND: &str = "oclgrind";
const LARGE: &str = "1073741824";

pub(crate) fn require_oclgrind() -> Result<(), Error> {
    let cause = match Command::new(COMMAND).arg("--version").output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => format!("it ended with {}", output.status),
        Err(error) => error.to_string(),
    };
    let message = format!(
        "cannot run `{COMMAND}`: {cause}\n\
        `apt-get install oclgrind` installs it; `check --no-sanitize` goes without the search for races"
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

/// The command that runs a program on Oclgrind, once the program is added to it.
pub(super) fn command() -> Command {
    let mut command = Command::new(COMMAND);
    // The user's own settings must not change what is covered.
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("OCLGRIND_") && name != "OCLGRIND_PCH_DIR" {
            command.env_remove(name);
        }
    }
    let options = [
        // The replayer hears of every report, so none need be printed.
        ["--max-errors", "0"],
        ["--log", "/dev/null"],
        // The optimiser blurs lines, hides stray reads, and makes instructions that Oclgrind lacks.
        // Clang cuts from a file's path what that has in common with the folder that it compiles in.
        ["--build-options", "-cl-opt-disable -fdebug-compilation-dir /"],
        // Whether a launch fits was settled on the real device.
        ["--local-mem-size", LARGE],
        ["--constant-mem-size", LARGE],
        ["--global-mem-size", LARGE],
        ["--max-wgsize", "65536"],
    ];
    command.args(options.as_flattened());
    command
}
