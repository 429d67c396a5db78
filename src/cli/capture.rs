//! `portproof capture`. Its report goes to standard error, since standard output is the application's.

use std::ffi::OsString;
use std::fmt::Write;
use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::options;
use super::progress::Display;
use crate::base::error::{Error, ErrorKind};
use crate::base::files::{self, FileError};
use crate::capture::{
    self, Agreement, AppBuild, AppEnding, Application, CaptureRecording, Captured, LaunchSelection,
};
use crate::device::backend::{Api, Device, Selector};
use crate::prove::check::result::Status;
use crate::report::stored;

/// Run a CUDA program as it is, and write a case with its inputs and golden
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  portproof capture -o wave --source src -- ./app --steps 500
  portproof capture -o step --source src --kernel 'step*' --launches 100..199 -- ./app

The program is built by nvcc, or by `portproof cc`, which needs no GPU.

The exit code is the application's if that is not 0. Otherwise it is 2 for bad input, and 3 if nvcc's build has no
NVIDIA driver or CUPTI, if nothing was captured, or if the replay does not give the application's results.")]
pub(super) struct Arguments {
    /// The program and its arguments
    #[arg(value_name = "COMMAND", trailing_var_arg = true, required_unless_present = "from_trace")]
    command: Vec<OsString>,
    /// The folder for the case
    #[arg(long, short, value_name = "DIR", default_value = "captured")]
    out: PathBuf,
    /// A CUDA file of the program, or a folder to search for those and their headers
    #[arg(long = "source", value_name = "PATH", default_value = ".")]
    sources: Vec<PathBuf>,
    /// Capture only this kernel or template instance; `*` stands for any text [default: all that have source]
    #[arg(long = "kernel", value_name = "NAME")]
    kernels: Vec<String>,
    /// Capture these launches of those kernels, counted from 1: FIRST..LAST, FIRST.., ..LAST or one number
    /// [default: a sample of each kernel and shape]
    #[arg(long, value_name = "RANGE", value_parser = range)]
    launches: Option<RangeInclusive<u64>>,
    /// Keep the inputs and golden within this size, such as 500MB or 2GiB
    #[arg(long, value_name = "SIZE", value_parser = size, default_value = "1GiB")]
    max_size: u64,
    /// Search this folder for headers
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// The nvcc flags that the program was built with
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    flags: Vec<String>,
    /// Take each file's flags from here [default: one that lies with the sources or the program]
    #[arg(long, short = 'p', value_name = "FILE")]
    compile_commands: Option<PathBuf>,
    /// Look at memory around every launch, for a program whose memory other processes or a network write
    #[arg(long)]
    reread: bool,
    /// The CUPTI library [default: the toolkit's]
    #[arg(long, value_name = "FILE")]
    cupti: Option<PathBuf>,
    /// Also keep the trace, in this new folder
    #[arg(long, value_name = "DIR")]
    keep_trace: Option<PathBuf>,
    /// Run no program, and make the case from a trace that was kept
    #[arg(long, value_name = "DIR", conflicts_with_all = ["command", "sources", "kernels", "launches", "max_size",
        "include_dirs", "defines", "flags", "compile_commands", "reread", "cupti", "keep_trace"])]
    from_trace: Option<PathBuf>,
    /// Where to replay: cuda[:NUMBER], or host for a golden whose strict mode is labelled as emulated [default: cuda if there is a GPU]
    #[arg(long, value_name = "DEVICE")]
    on: Option<Selector>,
    /// Fail a replay that shows no progress for this long [default: 60]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU32>,
    /// Replace a case that exists
    #[arg(long)]
    force: bool,
}

fn range(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let (first, last) = text.split_once("..").or(text.split_once('-')).unwrap_or((text, text));
    let bound = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
    let both = bound(first, 1).zip(bound(last.trim_start_matches('='), i64::MAX as u64));
    let both = both.filter(|&(first, last)| 1 <= first && first <= last && last <= i64::MAX as u64);
    both.map(|(first, last)| first..=last).ok_or("expected FIRST..LAST, where the first launch is 1")
}

fn size(text: &str) -> Result<u64, &'static str> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let unit = unit.strip_suffix('b').unwrap_or(&unit);
    let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1e3), |prefix| (prefix, 1024f64));
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix);
    let bytes =
        number.trim().parse::<f64>().ok().zip(power).map(|(number, power)| number * base.powi(power as i32));
    bytes
        .filter(|bytes| (1.0..1e18).contains(bytes))
        .map(|bytes| bytes as u64)
        .ok_or("expected a size such as 500MB or 2GiB")
}

pub(super) fn main(arguments: &Arguments, is_json: bool) -> ExitCode {
    let mut ending = None;
    let result = run(arguments, is_json, &mut ending);
    let (status, mut report) = match &result {
        Ok(captured) => {
            if !is_json {
                eprint!("{}", text(captured));
            }
            let is_usable = match captured.replay {
                Agreement::Differs { .. } => false,
                Agreement::Races { .. } => true,
                Agreement::Identical | Agreement::Rounding { .. } => captured.golden.is_some(),
            };
            (if is_usable { Status::Passed } else { Status::NoVerdict }, json!(captured))
        }
        Err(error) => {
            eprintln!("error: {error}");
            (
                if error.is_the_users() { Status::BadInput } else { Status::NoVerdict },
                json!({ "error": error }),
            )
        }
    };
    let own = ending.map(AppEnding::code);
    let code = own.filter(|&code| code != 0).unwrap_or(status as u8);
    if is_json {
        let head =
            [("format", json!(stored::FORMAT)), ("command", json!("capture")), ("exit_code", json!(code))];
        head.into_iter()
            .chain([("application_exit_code", json!(own))])
            .for_each(|(key, value)| report[key] = value);
        let _ = std::io::Write::write_all(&mut std::io::stdout(), format!("{report:#}\n").as_bytes());
    }
    ExitCode::from(code)
}

fn run(arguments: &Arguments, is_json: bool, ending: &mut Option<AppEnding>) -> Result<Captured, Error> {
    if arguments.on.as_ref().is_some_and(|on| on.api == Api::Opencl) {
        return Err(Error::bad_input(
            "a capture is replayed from the CUDA source, so use `--on cuda` or `--on host`",
        ));
    } else if !arguments.force {
        capture::refuse_used(&arguments.out)?;
    }
    let scratch = files::scratch_folder()?;
    let recording = match &arguments.from_trace {
        Some(folder) => CaptureRecording::load(folder)?,
        None => record(arguments, is_json, scratch.path().to_owned(), ending)?,
    };
    let display = Display::new();
    let runner = options::runner(&display, arguments.timeout)?;
    recording.make_case(&arguments.out, arguments.max_size, &replay_device(arguments)?, &runner)
}

fn replay_device(arguments: &Arguments) -> Result<Device, Error> {
    Ok(match &arguments.on {
        Some(on) => on.first()?,
        None => Selector::any(Api::Cuda).first().or_else(|_| Selector::any(Api::Host).first())?,
    })
}

/// `None` if it is lacking, and the program may not need it.
fn cupti(arguments: &Arguments) -> Result<Option<PathBuf>, Error> {
    let needed = |error| {
        let what = "a program that nvcc has built needs an NVIDIA GPU, its driver and the toolkit's CUPTI";
        Error::new(
            ErrorKind::Unavailable,
            format!("{what}: {error}\nwith no GPU, build it with `portproof cc`"),
        )
    };
    let gpu = Selector::any(Api::Cuda).first().map_err(needed);
    match gpu.and_then(|gpu| capture::find_cupti(arguments.cupti.as_deref(), cuda_major(&gpu))) {
        Err(_) if arguments.cupti.is_none() && !capture::is_built_by_nvcc(arguments.command[0].as_ref()) => {
            Ok(None)
        }
        found => found.map(Some),
    }
}

fn record(
    arguments: &Arguments,
    is_json: bool,
    scratch: PathBuf,
    ending: &mut Option<AppEnding>,
) -> Result<CaptureRecording, Error> {
    let mut flags = Vec::new();
    for line in &arguments.flags {
        flags.extend(
            shlex::split(line).ok_or_else(|| Error::bad_input("`--flags` has a quote that is not closed"))?,
        );
    }
    flags.extend(arguments.include_dirs.iter().map(|folder| format!("-I{}", folder.display())));
    flags.extend(arguments.defines.iter().map(|define| format!("-D{define}")));
    for path in arguments.sources.iter().chain(&arguments.include_dirs).chain(&arguments.compile_commands) {
        path.metadata().map_err(FileError::reading(path))?;
    }
    let (cupti, device) = (cupti(arguments)?, replay_device(arguments)?);
    // Better now than after a long run.
    std::fs::create_dir_all(files::folder_of(&arguments.out)).map_err(FileError::writing(&arguments.out))?;
    let nearest = if arguments.out.exists() { &arguments.out } else { files::folder_of(&arguments.out) };
    tempfile::tempfile_in(nearest).map_err(FileError::writing(&arguments.out))?;
    if let Some(folder) = &arguments.keep_trace {
        std::fs::create_dir_all(folder).map_err(FileError::writing(folder))?;
    }

    let build = AppBuild {
        inputs: arguments.sources.clone(),
        compile_commands: arguments.compile_commands.clone(),
        flags,
        has_flags: !arguments.flags.is_empty(),
    };
    let selection = LaunchSelection {
        kernels: arguments.kernels.clone(),
        launches: arguments.launches.clone(),
        most_bytes: arguments.max_size,
        trusts_nothing: arguments.reread,
    };
    let application = Application { command: arguments.command.clone(), cupti, is_diverted: is_json };
    let folder = arguments.keep_trace.clone().unwrap_or(scratch);
    let (ended, recording) =
        capture::record(&application, &build, &selection, &device, [&folder, &arguments.out])?;
    *ending = Some(ended);
    let recording = recording?;
    arguments.keep_trace.iter().try_for_each(|_| recording.save())?;
    Ok(recording)
}

/// The newest major version of CUDA that a GPU's driver runs.
fn cuda_major(gpu: &Device) -> u32 {
    let version =
        gpu.driver.rsplit("CUDA ").next().and_then(|version| version.split('.').next()?.parse().ok());
    version.unwrap_or(12)
}

fn text(captured: &Captured) -> String {
    let Captured {
        case,
        launches,
        kernels,
        observations,
        replay,
        golden,
        bytes,
        notes,
        ran_a_port,
        uncaptured,
    } = captured;
    let mut text = format!("captured {} ({} kB)\n", case.display(), bytes.div_ceil(1000));
    let _ = writeln!(
        text,
        "  launches: {launches}; observations: {observations}; kernels: {}",
        kernels.join(", ")
    );
    text += &match replay {
        Agreement::Identical if *ran_a_port => {
            "  the program's port gives the original kernels' results, bit for bit\n".into()
        }
        Agreement::Rounding { .. } if *ran_a_port => {
            "  the program's port gives the original kernels' results, but for rounding\n".into()
        }
        Agreement::Differs { reason } if *ran_a_port => format!(
            "error: the program's port does not give the original kernels' results, so the case passes no port\n  {}\n  \
             The port is wrong, unless the source, defines or flags are not those of the build.\n",
            reason.replace('\n', "\n  ")
        ),
        Agreement::Identical => "  its replay gives the application's results, bit for bit\n".into(),
        Agreement::Rounding { .. } => {
            "  its replay gives the application's results, but for rounding\n".into()
        }
        Agreement::Races { reason } => crate::base::text::indented(reason),
        Agreement::Differs { reason } => format!(
            "error: its replay does not give the application's results, so no golden was written, and the case is marked `unproven`\n  {}\n  \
             Check that the source, defines and flags are those of the build. If memory is written by other means than \
             CUDA's own calls, add `--reread`.\n",
            reason.replace('\n', "\n  ")
        ),
    };
    text.extend(notes.iter().map(|note| format!("  note: {note}\n")));
    if !uncaptured.is_empty() {
        let _ = writeln!(text, "  no port passes while these are uncaptured: {}", uncaptured.join(", "));
    }
    if golden.is_some() {
        let _ = writeln!(
            text,
            "Copy its folder to any machine, and run: portproof check {}",
            files::folder_of(case).display()
        );
    }
    text
}
