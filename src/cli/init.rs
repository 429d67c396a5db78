//! `portproof init`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::progress::Display;
use super::{Output, options};
use crate::base::error::Error;
use crate::base::files::{self, FileError};
use crate::base::text::words::quoted;
use crate::base::text::wrap::wrapped;
use crate::case;
use crate::prove::application;
use crate::prove::check::result::Status;
use crate::source::sources::Sources;

const CASE_FILE: &str = "case.toml";

/// Write a case file from the kernels in CUDA source, or from what an application writes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  portproof init heat.cu
  portproof init solver.cu -I include -D REAL=double --kernel 'reduce<double, 256>' --port solver.cl
  portproof init . --application --build make -- ./rtm input.dat")]
pub(super) struct Arguments {
    /// CUDA source, host code and all; with --application, the program's folder [default: .]
    #[arg(required_unless_present = "application", value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The case file to write [default: the first source, with .toml; or case.toml in the folder]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The OpenCL port [default: the first source with .cl, if there is one]
    #[arg(long, value_name = "FILE")]
    port: Option<PathBuf>,
    /// Launch only this kernel or template instance [default: all]
    #[arg(long = "kernel", value_name = "NAME")]
    kernels: Vec<String>,
    /// Search this folder for headers
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Replace a case file that exists
    #[arg(long)]
    force: bool,
    /// Draft an application case: run the command after `--` in a copy of the folder, and see what it writes
    #[arg(long, requires = "command", conflicts_with_all = ["port", "kernels", "include_dirs", "defines"])]
    application: bool,
    /// A shell line that builds the application
    #[arg(long, value_name = "COMMAND", requires = "application")]
    build: Option<String>,
    /// The application and its arguments
    #[arg(last = true, value_name = "COMMAND", requires = "application")]
    command: Vec<String>,
}

fn refuse_to_replace(path: &Path, arguments: &Arguments) -> Result<(), Error> {
    if path.exists() && !arguments.force {
        return Err(Error::bad_input(format!("{} exists; `--force` replaces it", path.display())));
    }
    Ok(())
}

fn draft_application(arguments: &Arguments) -> Result<Output, Error> {
    let folder = match &arguments.sources[..] {
        [] => Path::new("."),
        [folder] if folder.is_dir() => folder,
        _ => return Err(Error::bad_input("`--application` takes one folder, and then `--` and the command")),
    };
    let path = match &arguments.out {
        Some(out) if out.is_dir() => out.join(CASE_FILE),
        Some(out) => out.clone(),
        None if folder == Path::new(".") => CASE_FILE.into(),
        None => folder.join(CASE_FILE),
    };
    refuse_to_replace(&path, arguments)?;
    let canonical = |path: &Path| path.canonicalize().map_err(FileError::reading(path));
    let (home, top) = (canonical(&files::writable(files::folder_of(&path).into())?)?, canonical(folder)?);
    // `relative` gives the way to a file, and the way to a folder is that to a file in it.
    let to_folder = files::relative(&top.join(CASE_FILE), &home)?;
    let to_folder = (home != top).then(|| files::folder_of(&to_folder));

    let display = Display::new();
    let runner = options::runner(&display, None)?;
    let draft =
        application::draft(folder, to_folder, arguments.build.as_deref(), &arguments.command, &runner)?;
    drop(display);
    files::write(&path, draft.text.as_bytes())?;

    let shown = path.display().to_string();
    let mut text = wrapped(&format!("wrote {shown}, with the outputs {}", quoted(&draft.outputs)));
    text.extend(draft.notes.iter().map(|note| wrapped(&format!("note: {note}"))));
    text.extend(draft.guesses.iter().map(|guess| wrapped(&format!("to confirm: {guess}"))));
    if !draft.guesses.is_empty() {
        text += "No port passes until you have looked at those, and deleted the line `unproven`.\n";
    }
    text += &format!("Add a port under [ports.NAME], then run: portproof check {shown}\n");
    let result =
        json!({ "file": shown, "outputs": draft.outputs, "notes": draft.notes, "guesses": draft.guesses });
    Ok(Output::new("init", Status::Passed, text, result))
}

pub(super) fn run(arguments: &Arguments) -> Result<Output, Error> {
    if arguments.application {
        return draft_application(arguments);
    }
    let first = &arguments.sources[0];
    let path = match &arguments.out {
        Some(folder) if folder.is_dir() => {
            folder.join(first.with_extension("toml").file_name().unwrap_or_default())
        }
        given => given.clone().unwrap_or_else(|| first.with_extension("toml")),
    };
    refuse_to_replace(&path, arguments)?;
    let mut sources = Sources {
        files: arguments.sources.clone(),
        include_dirs: arguments.include_dirs.clone(),
        ..Sources::default()
    };
    arguments.defines.iter().for_each(|define| sources.define(define));
    let port =
        arguments.port.clone().or_else(|| Some(first.with_extension("cl")).filter(|port| port.is_file()));
    let draft = case::draft(&sources, &arguments.kernels, port.as_deref(), files::folder_of(&path))?;
    files::write(&path, draft.text.as_bytes())?;

    let shown = path.display().to_string();
    let mut text = format!("wrote {shown}, which launches {}\n", draft.kernels.join(", "));
    text.extend(draft.notes.iter().map(|note| wrapped(&format!("note: {note}"))));
    text += "Its sizes, launches and inputs are guesses, so no port passes yet.\n";
    text += &format!("Correct them and delete the line `unproven`, then run: portproof check {shown}\n");
    Ok(Output::new(
        "init",
        Status::Passed,
        text,
        json!({ "file": shown, "kernels": draft.kernels, "notes": draft.notes }),
    ))
}
