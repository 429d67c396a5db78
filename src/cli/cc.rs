//! `portproof cc` and `portproof toolkit`.

use std::path::PathBuf;

use serde_json::json;

use super::Output;
use crate::base::error::{Error, ErrorKind};
use crate::migrate::program::command::{Goal, Invocation};
use crate::migrate::program::driver;
use crate::migrate::program::{toolkit, write_toolkit};
use crate::prove::check::result::Status;

/// Build a CUDA program for OpenCL, with nvcc's command line
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  portproof cc -O2 main.cu util.cpp -o app
  portproof cc -dc -I include -D REAL=double solver.cu
  portproof cc -acc -O2 jacobi.c -o jacobi      (or -mint: C with directive loops)

Exit codes: 0 built, 1 a kernel was refused or the code does not compile, 2 bad input, 3 no libclang or compiler")]
pub(super) struct Arguments {
    /// Files and options, as nvcc takes them
    #[arg(value_name = "NVCC_ARGUMENT", trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

/// Write a stand-in for the CUDA toolkit, with which a project's own build files build for OpenCL
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  portproof toolkit ~/opencl-cuda
  make CUDA_HOME=~/opencl-cuda
  cmake -B build -DCMAKE_CUDA_COMPILER=$HOME/opencl-cuda/bin/nvcc")]
pub(super) struct ToolkitArguments {
    /// A new folder, for bin/nvcc, include and lib64
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub(super) fn run(arguments: &Arguments) -> Result<Output, Error> {
    let [before, after] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"].map(|name| {
        let words = shlex::split(&std::env::var(name).unwrap_or_default());
        words.ok_or_else(|| Error::bad_input(format!("{name} has a quote that is not closed")))
    });
    let invocation = Invocation::parse(&[before?, arguments.words.clone(), after?].concat())?;
    if invocation.goal == Goal::Version {
        return Ok(Output::new(
            "cc",
            Status::Passed,
            toolkit::VERSION.into(),
            json!({ "version": toolkit::VERSION }),
        ));
    }
    match driver::build(&invocation, &|text| eprint!("{text}")) {
        Ok(()) => Ok(Output::new("cc", Status::Passed, String::new(), json!({}))),
        Err(error) => failed_build("cc", error),
    }
}

/// The lines of a compiler's message are not folded, since editors read them.
pub(super) fn failed_build(command: &str, error: Error) -> Result<Output, Error> {
    if error.kind != ErrorKind::Build {
        return Err(error);
    }
    eprintln!("error: {error}");
    Ok(Output::new(command, Status::Wrong, String::new(), json!({ "error": error })))
}

pub(super) fn toolkit(arguments: &ToolkitArguments) -> Result<Output, Error> {
    let top = write_toolkit(&arguments.folder)?.top.display().to_string();
    let text = format!(
        "wrote {top}\nPut {top}/bin first on PATH, or name {top} where the build looks for CUDA, as in CUDA_HOME.\n"
    );
    Ok(Output::new("toolkit", Status::Passed, text, json!({ "toolkit": top })))
}
