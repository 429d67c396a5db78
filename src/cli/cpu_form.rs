//! `portproof cpu-form`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Output;
use crate::base::error::Error;
use crate::base::files;
use crate::migrate::cpu_form;
use crate::prove::check::result::Status;

/// Write the CPU form of a migrated port, as a project from `migrate --program` needs after an edit
#[derive(clap::Args)]
#[command(after_help = "Example:\n  portproof cpu-form ported/solver.cl    # writes ported/solver.cpu.cl")]
pub(super) struct Arguments {
    /// The port
    #[arg(value_name = "FILE.cl")]
    port: PathBuf,
}

pub(super) fn run(Arguments { port }: &Arguments) -> Result<Output, Error> {
    let form = cpu_form::of_program(&files::read_text(port)?)
        .map_err(|cause| Error::bad_input(format!("{} has no CPU form, since {cause}", port.display())))?;
    let path = port.with_extension(cpu_form::EXTENSION);
    let bytes = std::fs::read(port).map_err(files::FileError::reading(port))?;
    files::write(&path, form.as_file(&bytes).as_bytes())?;
    let mut text = format!("wrote {}\n", path.display());
    text.extend(
        form.declined
            .iter()
            .map(|(kernel, cause)| format!("  `{kernel}` runs as it is written, since {cause}\n")),
    );
    let result =
        serde_json::json!({ "file": path.to_string_lossy(), "declined": BTreeMap::from_iter(form.declined) });
    Ok(Output::new("cpu-form", Status::Passed, text, result))
}
