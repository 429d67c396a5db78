//! Makes a case, with its inputs and its golden, from a run of a CUDA program that was not built for it.
//!
//! A small library inside the application reports driver calls, or portproof's own runtime reports its work, and
//! `recorder` turns that into a trace. `draft` writes the trace as a case, and `replay` compares the case with the
//! application's results. A GPU's results then become the golden. A port's never do.

mod case;
mod channel;
mod draft;
mod epilogue;
mod place;
mod process;
mod project;
mod recorder;
mod replay;
#[cfg(test)]
mod tests;
mod trace;
mod types;

use std::path::{Path, PathBuf};

pub(crate) use case::Captured;
pub(crate) use process::{AppEnding, Application, find_cupti, is_built_by_nvcc};
pub(crate) use project::AppBuild;
pub(crate) use recorder::LaunchSelection;
pub(crate) use replay::Agreement;

use self::draft::INPUT_FOLDER;
use self::project::AppProject;
use self::recorder::Recorder;
use self::trace::{ContentStore, SOURCE_FOLDER, Trace};
use crate::base::error::Error;
use crate::base::files::{self, FileError};
use crate::device::backend::Device;

const CASE_FILE: &str = "case.toml";
const GOLDEN_FOLDER: &str = "golden";
/// The program's own OpenCL, among the copies of its sources.
const PORT_FILE: &str = "source/program.cl";

/// A trace with its contents, and the folder that holds those and its sources.
pub(crate) struct CaptureRecording {
    trace: Trace,
    contents: ContentStore,
    folder: PathBuf,
}

/// Refuses a folder in which a capture would replace something.
pub(crate) fn refuse_used(out: &Path) -> Result<(), Error> {
    let own = [CASE_FILE, GOLDEN_FOLDER, INPUT_FOLDER, SOURCE_FOLDER].map(|name| out.join(name));
    match own.iter().find(|path| path.symlink_metadata().is_ok()) {
        Some(path) => Err(Error::bad_input(format!("{} exists; `--force` replaces it", path.display()))),
        None => Ok(()),
    }
}

/// Runs the application, and keeps its trace in `folder`. The inner error comes after it has run.
/// `device` is asked for the types in the source, and `out` is where the case is to go.
pub(crate) fn record(
    application: &Application,
    build: &AppBuild,
    selection: &LaunchSelection,
    device: &Device,
    [folder, out]: [&Path; 2],
) -> Result<(AppEnding, Result<CaptureRecording, Error>), Error> {
    let mut project = AppProject::read(build, Path::new(&application.command[0]), device)?;
    let copies = out.join(SOURCE_FOLDER).canonicalize().ok();
    let is_a_copy =
        |file: &&PathBuf| file.canonicalize().is_ok_and(|file| copies.iter().any(|c| file.starts_with(c)));
    if let Some(file) = project.files().find(is_a_copy) {
        return Err(Error::bad_input(format!(
            "{} lies where the case keeps its copies; write the case somewhere else",
            file.display()
        )));
    }
    project.prepare(&selection.kernels)?;
    let words: Vec<_> = application.command.iter().map(|word| word.to_string_lossy()).collect();
    let command = shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_default();
    let trace = Trace { format: trace::FORMAT, command, ..Trace::default() };
    let mut recorder = Recorder::new(project, selection.clone(), trace, ContentStore::create(folder)?);
    let (ending, obstacles) = process::run(application, &mut recorder, files::scratch_folder()?.path())?;
    let finish = || {
        let (mut trace, contents) = recorder.finish()?;
        trace.notes.splice(0..0, ending.note().into_iter().chain(obstacles));
        trace.sources = project::files::copy(&trace.sources, folder)?;
        Ok(CaptureRecording { trace, contents, folder: folder.to_owned() })
    };
    Ok((ending, finish()))
}

impl CaptureRecording {
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let (trace, contents) = Trace::load(folder)?;
        for source in
            trace.sources.files.iter().chain(&trace.sources.include_dirs).map(|path| folder.join(path))
        {
            source.metadata().map_err(FileError::reading(&source))?;
        }
        Ok(Self { trace, contents, folder: folder.to_owned() })
    }

    pub fn save(&self) -> Result<(), Error> {
        Ok(self.trace.save(&self.folder)?)
    }
}
