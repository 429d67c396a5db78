//! Makes a case, with its inputs and its golden, from a run of a CUDA program that was not built for it.
//!
//! A small library inside the application reports driver calls, and `recorder` turns those into a trace.
//! `draft` writes the trace as a case, and `replay` proves that the case gives the application's results.
//! No golden is written without that proof.

mod channel;
mod draft;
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

pub(crate) use process::{AppEnding, Application, find_cupti};
pub(crate) use project::AppBuild;
pub(crate) use recorder::LaunchSelection;
pub(crate) use replay::Agreement;

use self::draft::{CapturedCase, INPUT_FOLDER};
use self::place::Staging;
use self::project::AppProject;
use self::recorder::Recorder;
use self::replay::Results;
use self::trace::{ContentStore, Event, SOURCE_FOLDER, Trace};
use crate::base::error::{Error, ErrorKind};
use crate::base::files::{self, FileError};
use crate::case::golden::{self, Reference};
use crate::case::{Case, Request};
use crate::device::backend::{Device, Math};
use crate::job::Runner;
use crate::prove::check::{self, Keep};

const CASE_FILE: &str = "case.toml";
const GOLDEN_FOLDER: &str = "golden";

/// A trace with its contents, and the folder that holds those and its sources.
pub(crate) struct CaptureRecording {
    trace: Trace,
    contents: ContentStore,
    folder: PathBuf,
}

#[derive(serde::Serialize)]
pub(crate) struct Captured {
    pub case: PathBuf,
    pub launches: usize,
    pub kernels: Vec<String>,
    pub observations: usize,
    pub replay: Agreement,
    /// `None` if the replay does not give the application's results.
    pub golden: Option<PathBuf>,
    /// Of the inputs and the golden.
    pub bytes: u64,
    pub notes: Vec<String>,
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

    /// Writes the case, replays it on `device`, and stores its golden if that proves it. Only then does it touch `out`.
    pub fn make_case(&self, out: &Path, device: &Device, runner: &Runner) -> Result<Captured, Error> {
        let Self { trace, contents, folder } = self;
        let gaps: String = trace.notes.iter().map(|note| format!("\nnote: {note}")).collect();
        if !trace.events.iter().any(|event| matches!(event, Event::Result { .. })) {
            let what = if trace.launches() == 0 {
                "no launch was captured"
            } else {
                "the captured launches changed no memory"
            };
            return Err(Error::new(ErrorKind::NoVerdict, format!("{what}{gaps}")));
        }
        let stage = Staging::new(out)?;
        stage.copy_in(folder, SOURCE_FOLDER)?;
        let (draft, path) = (CapturedCase::new(trace, contents, stage.path())?, stage.path().join(CASE_FILE));
        let write = |flags: &[String], notes: &[String], unproven: Option<&str>| {
            Ok::<_, Error>(files::write(&path, draft.text(trace, flags, notes, unproven)?.as_bytes())?)
        };
        let results = Results { observed: &draft.results, contents };
        let replay = |flags: &[String]| -> Result<(Case, Reference, Agreement), Error> {
            write(flags, &[], Some("its replay did not finish"))?;
            let case = Case::load(Request { path: path.clone(), ..Request::default() })?;
            let reference = check::measure(&case, device, &[], Keep::Marked, runner)?;
            let agreement = results.agreement(&reference)?;
            if matches!(agreement, Agreement::Differs { .. }) && !reference.record.races.is_empty() {
                return Err(check::race_refusal(&reference.record.races));
            }
            Ok((case, reference, agreement))
        };
        let (mut flags, mut notes) = (trace.flags.clone().unwrap_or_default(), Vec::new());
        let replayed = replay(&flags).and_then(|(case, reference, agreement)| {
            if agreement != Agreement::Identical
                && trace.flags.is_none()
                && let Some(flag) = results.likely_flag(&case, &reference, device, runner)?
            {
                flags.push(flag.into());
                notes.push(format!(
                    "the source gives the application's bits with {flag}, so the case has that flag"
                ));
                return replay(&flags);
            }
            Ok((case, reference, agreement))
        });
        let (case, mut reference, agreement) = match replayed {
            Ok(replayed) => replayed,
            Err(error) if error.kind == ErrorKind::Race => {
                notes.push(
                    "the source races, so the case was not held against the application's results".into(),
                );
                write(&flags, &notes, None)?;
                stage.place(out)?;
                let CapturedCase { launches, kernels, results, .. } = draft;
                return Ok(Captured {
                    case: out.join(CASE_FILE),
                    launches,
                    kernels,
                    observations: results.len(),
                    replay: Agreement::Races { reason: error.message },
                    golden: None,
                    bytes: input_bytes(out)?,
                    notes: trace.notes.iter().cloned().chain(notes).collect(),
                });
            }
            Err(error) => {
                let (home, aside) = place::for_unproven(out);
                stage.place(&home)?;
                let (error, path) = (stage.as_if_in(&home, &error.message), home.join(CASE_FILE));
                let aside = aside.map(|note| format!("\nnote: {note}")).unwrap_or_default();
                let message = format!(
                    "{} was written as unproven, since its replay failed: {error}{aside}{gaps}",
                    path.display()
                );
                return Err(Error::new(ErrorKind::NoVerdict, message));
            }
        };

        let (mut golden, mut bytes) = (case.golden.clone(), 0);
        match &agreement {
            Agreement::Identical => {}
            Agreement::Rounding { relative_l2 } => notes.push(format!(
                "the replay differs from the application by rounding or by the order of its threads: {relative_l2:.1e} in relative L2"
            )),
            Agreement::Differs { .. } | Agreement::Races { .. } => golden = None,
        }
        if let Some(golden) = &golden {
            results.adopt(&mut reference)?;
            notes.extend(
                reference.record.runs[&Math::Default]
                    .doubt(None)
                    .map(|doubt| format!("`check` will be inconclusive: {doubt}")),
            );
            let label = format!(
                "default mode is compared with the results of the application itself: {}",
                trace.command
            );
            reference.record.notes.splice(0..0, [label].into_iter().chain(notes.iter().cloned()));
            bytes = golden::save(&reference, golden)?;
        }
        write(
            &flags,
            &notes,
            golden.is_none().then_some("its replay does not give the application's results"),
        )?;
        let inputs: std::collections::BTreeSet<PathBuf> = case.workload.input_files().into_iter().collect();
        bytes += inputs.iter().filter_map(|file| file.metadata().ok()).map(|found| found.len()).sum::<u64>();
        let (home, aside) = if golden.is_some() { (out.to_owned(), None) } else { place::for_unproven(out) };
        stage.place(&home)?;
        let golden = golden.map(|path| home.join(GOLDEN_FOLDER).join(path.file_name().unwrap_or_default()));
        let notes = aside.into_iter().chain(trace.notes.iter().cloned()).chain(notes).collect();
        let CapturedCase { launches, kernels, results, .. } = draft;
        Ok(Captured {
            case: home.join(CASE_FILE),
            launches,
            kernels,
            observations: results.len(),
            replay: agreement,
            golden,
            bytes,
            notes,
        })
    }
}

/// The size of the inputs of the case in `folder`.
fn input_bytes(folder: &Path) -> Result<u64, Error> {
    let case = Case::load(Request { path: folder.join(CASE_FILE), ..Request::default() })?;
    let inputs: std::collections::BTreeSet<PathBuf> = case.workload.input_files().into_iter().collect();
    Ok(inputs.iter().filter_map(|file| file.metadata().ok()).map(|found| found.len()).sum())
}
