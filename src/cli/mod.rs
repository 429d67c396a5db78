//! The command line: the only code that prints or picks an exit code.

mod bench;
mod capture;
mod cc;
mod check;
mod compare;
mod cpu_form;
mod devices;
mod explain;
mod gather;
mod init;
mod migrate;
mod mutate;
mod options;
mod part;
mod program;
mod progress;
mod record;
mod remarks;
mod report;
mod rtm;
mod run;
mod supervisor;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use serde::Serialize;

use self::supervisor::ProcessRole;
use crate::base::error::{Error, ErrorKind};
use crate::job::Job;
use crate::job::worker::{self, Handler};
use crate::prove::check::result::Status;
use crate::prove::mutate::PortBuild;
use crate::prove::sanitize::RecordTask;
use crate::report::run::Machine;
use crate::report::stored;
use crate::speed::Stopwatch;
use crate::speed::ceilings::MeasureCeilings;

/// Move CUDA programs to OpenCL, and prove that the port computes the same thing.
#[derive(Parser)]
#[command(
    name = "portproof",
    version,
    after_help = "\
Exit codes:
  0  everything asked for passed
  1  a port is wrong: it differs, does not build, crashes or hangs
  2  bad input
  3  no verdict: no device, no reference, a stale golden, or inconclusive"
)]
struct CommandLine {
    #[command(subcommand)]
    command: Action,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// List the devices that can run kernels
    #[command(after_help = "Example:\n  portproof devices --json")]
    Devices,
    Cc(cc::Arguments),
    Toolkit(cc::ToolkitArguments),
    Migrate(migrate::Arguments),
    CpuForm(cpu_form::Arguments),
    Init(init::Arguments),
    Capture(capture::Arguments),
    Record(record::Arguments),
    Check(check::Command),
    Explain(explain::Arguments),
    Run(run::Arguments),
    Mutate(mutate::Arguments),
    Bench(bench::BenchArguments),
    Tune(bench::TuneArguments),
    Report(report::Arguments),
    Compare(compare::Arguments),
    Rtm(rtm::Arguments),
    /// Print the JSON Schema of case files
    #[command(after_help = "Example:\n  portproof schema > case.schema.json")]
    Schema,
    /// Print a script that completes portproof's commands and options in a shell
    #[command(
        after_help = "Example:\n  portproof completions bash > ~/.local/share/bash-completion/completions/portproof"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
    #[command(name = worker::COMMAND, hide = true)]
    Worker,
}

/// What a command has to say, in both forms.
struct Output {
    status: Status,
    text: String,
    json: String,
}

impl Output {
    fn new(command: &str, status: Status, text: String, result: impl Serialize) -> Self {
        #[derive(Serialize)]
        struct Envelope<'a, T> {
            format: u64,
            command: &'a str,
            exit_code: u8,
            #[serde(skip_serializing_if = "Option::is_none")]
            machine: Option<Machine>,
            #[serde(flatten)]
            result: T,
        }
        let machine = stored::MEASURING.contains(&command).then(Machine::this);
        let envelope = Envelope { format: stored::FORMAT, command, exit_code: status as u8, machine, result };
        let json = serde_json::to_string_pretty(&envelope).expect("results are plain data with string keys");
        Self { status, text, json: json + "\n" }
    }

    fn of_error(command: &str, status: Status, error: &Error) -> Self {
        eprintln!("error: {}", crate::base::text::wrap::folded(&error.message));
        Self::new(command, status, String::new(), serde_json::json!({ "error": error }))
    }

    /// For an error from running a port, which is then the port's failure.
    fn of_port_error(command: &str, error: Error) -> Result<Self, Error> {
        match error.kind {
            ErrorKind::Mismatch | ErrorKind::Build | ErrorKind::Fault | ErrorKind::Timeout => {
                Ok(Self::of_error(command, Status::Wrong, &error))
            }
            _ => Err(error),
        }
    }
}

/// The command line. A link to portproof that is named `nvcc` is `portproof cc`.
fn all_words() -> Vec<std::ffi::OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    if words.first().is_some_and(|name| std::path::Path::new(name).ends_with("nvcc")) {
        words.splice(..1, ["portproof".into(), "cc".into()]);
    }
    words
}

/// The arguments, without those of an application to capture.
fn own_words() -> impl Iterator<Item = std::ffi::OsString> {
    all_words().into_iter().skip(1).take_while(|word| word != "--")
}

/// Empty if the arguments name no command.
fn command_name() -> String {
    let (known, first) =
        (CommandLine::command(), own_words().find(|word| !word.as_encoded_bytes().starts_with(b"-")));
    first.and_then(|word| known.find_subcommand(word)).map_or("", clap::Command::get_name).to_owned()
}

/// All that a worker process can be asked to do.
fn tasks() -> [Handler; 5] {
    [
        Handler::of::<Job>(),
        Handler::of::<PortBuild>(),
        Handler::of::<RecordTask>(),
        Handler::of::<Stopwatch>(),
        Handler::of::<MeasureCeilings>(),
    ]
}

/// Ends as clap does, but a caller that asked for JSON gets the mistake in that form too.
fn refuse_usage(error: &clap::Error) -> ! {
    if error.use_stderr() && own_words().any(|word| word == "--json") {
        let error = Error::bad_input(error.to_string().trim_start_matches("error: ").trim_end());
        let output = Output::new(
            &command_name(),
            Status::BadInput,
            String::new(),
            serde_json::json!({ "error": error }),
        );
        let _ = std::io::stdout().write_all(output.json.as_bytes());
    }
    error.exit()
}

/// Runs the `portproof` command. It is public only for the binary's sake.
pub fn main() -> ExitCode {
    crate::prove::sanitize::adopt_preloaded_oclgrind();
    // SAFETY: no thread has been started.
    unsafe { crate::migrate::nesting::lend_stack_to_libclang() };
    // A write past `ulimit -f` then fails as one to a full disk does, and is cleaned up and reported.
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    let line = CommandLine::try_parse_from(all_words()).unwrap_or_else(|error| refuse_usage(&error));
    if !matches!(line.command, Action::Worker) {
        // SAFETY: no thread has been started.
        match unsafe { supervisor::start() } {
            Ok(ProcessRole::Command) => {}
            Ok(ProcessRole::Supervisor(code)) => return code,
            Err(error) => return conclude(&command_name(), Err(error), line.json),
        }
    }
    let (name, result) = match line.command {
        Action::Devices => ("devices", Ok(devices::run())),
        Action::Cc(arguments) => ("cc", cc::run(&arguments)),
        Action::Toolkit(arguments) => ("toolkit", cc::toolkit(&arguments)),
        Action::Migrate(arguments) => ("migrate", migrate::run(&arguments)),
        Action::CpuForm(arguments) => ("cpu-form", cpu_form::run(&arguments)),
        Action::Init(arguments) => ("init", init::run(&arguments)),
        Action::Capture(arguments) => return capture::main(&arguments, line.json),
        Action::Record(arguments) => ("record", record::run(&arguments)),
        Action::Check(arguments) => ("check", check::run(&arguments)),
        Action::Explain(arguments) => ("explain", explain::run(&arguments)),
        Action::Run(arguments) => ("run", run::run(&arguments)),
        Action::Mutate(arguments) => ("mutate", mutate::run(&arguments)),
        Action::Bench(arguments) => ("bench", bench::bench(&arguments)),
        Action::Tune(arguments) => ("tune", bench::tune(&arguments)),
        Action::Report(arguments) => ("report", report::run(&arguments, line.json)),
        Action::Compare(arguments) => ("compare", compare::run(&arguments)),
        Action::Rtm(arguments) => ("rtm", rtm::run(&arguments)),
        Action::Schema => {
            let schema = format!("{:#}\n", crate::case::schema().as_value());
            ("schema", Ok(Output { status: Status::Passed, text: schema.clone(), json: schema }))
        }
        Action::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "portproof", &mut script);
            let script = String::from_utf8_lossy(&script).into_owned();
            (
                "completions",
                Ok(Output::new(
                    "completions",
                    Status::Passed,
                    script.clone(),
                    serde_json::json!({ "script": script }),
                )),
            )
        }
        Action::Worker => {
            return if worker::serve(&tasks()).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        }
    };
    conclude(name, result, line.json)
}

/// Prints what a command has to say, and gives its exit code.
fn conclude(name: &str, result: Result<Output, Error>, is_json: bool) -> ExitCode {
    let output = result.unwrap_or_else(|error| {
        Output::of_error(
            name,
            if error.is_the_users() { Status::BadInput } else { Status::NoVerdict },
            &error,
        )
    });
    match std::io::stdout().write_all(if is_json { &output.json } else { &output.text }.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe && output.status == Status::Passed => {
            eprintln!("error: cannot print the result: {error}");
            ExitCode::from(Status::NoVerdict as u8)
        }
        _ => ExitCode::from(output.status as u8),
    }
}
