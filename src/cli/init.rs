//! `portproof init`.

use std::path::PathBuf;

use serde_json::json;

use super::Output;
use crate::base::error::Error;
use crate::base::files;
use crate::base::text::wrap::wrapped;
use crate::case;
use crate::prove::check::result::Status;
use crate::source::sources::Sources;

/// Write a case file from the signatures of the kernels in CUDA source
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  portproof init heat.cu
  portproof init solver.cu -I include -D REAL=double --kernel 'reduce<double, 256>' --port solver.cl")]
pub(super) struct Arguments {
    /// CUDA source, host code and all
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The case file to write [default: the first source, with .toml]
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
}

pub(super) fn run(arguments: &Arguments) -> Result<Output, Error> {
    let first = &arguments.sources[0];
    let path = match &arguments.out {
        Some(folder) if folder.is_dir() => {
            folder.join(first.with_extension("toml").file_name().unwrap_or_default())
        }
        given => given.clone().unwrap_or_else(|| first.with_extension("toml")),
    };
    if path.exists() && !arguments.force {
        return Err(Error::bad_input(format!("{} exists; `--force` replaces it", path.display())));
    }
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
