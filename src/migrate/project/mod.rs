//! Migrating many files: which they are, where their ports go, and what became of every kernel.

mod assessment;
pub(crate) mod database;
mod port;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

pub(crate) use assessment::Assessment;
pub(crate) use port::{is_edited, sealed};

use super::remark::Reason;
use super::{MigratedKernel, Remark, Translation, WantedKernels, on_large_stack, translate_tokens};
use crate::base::error::Error;
use crate::base::files::{self, FileError};
use crate::source::frontend::{FrontendError, Place, tokens};
use crate::source::kernel_names;
use crate::source::sources::Sources;
use serde::Serialize;

const EXTENSIONS: [&str; 6] = ["cu", "cuh", "h", "hpp", "inl", "hh"];

#[derive(Default)]
pub(crate) struct MigrateRequest {
    /// Files and folders.
    pub inputs: Vec<PathBuf>,
    /// The include folders and defines for every file.
    pub options: Sources,
    pub compile_commands: Option<PathBuf>,
    pub instances: Vec<String>,
}

/// One file that is compiled, with all that it includes.
pub(crate) struct MigratedFile {
    pub file: PathBuf,
    /// Where its port goes, inside the output folder.
    pub port: PathBuf,
    pub translation: Translation,
}

pub(crate) struct Project {
    pub units: Vec<MigratedFile>,
    /// The kernels in a unit that cannot be read.
    pub unreached: Vec<MigratedKernel>,
    /// The kernels for which nvcc makes no code either.
    pub left_out: Vec<LeftOut>,
}

#[derive(Serialize)]
pub(crate) struct LeftOut {
    pub cuda_name: String,
    #[serde(serialize_with = "super::as_text")]
    pub file: PathBuf,
    pub line: u32,
    pub cause: Omission,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Omission {
    BranchNotTaken,
    /// A template of which a file with other launches uses no instance.
    NeverLaunched,
}

/// A file, and its path inside the folder that it was found in.
pub(super) type FoundFile = (PathBuf, PathBuf);

pub(super) fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|wanted| extension == *wanted))
}

/// Links to folders are not followed, and hidden files are left out.
pub(super) fn add_files(
    root: &Path,
    inside: &Path,
    extensions: &[&str],
    found: &mut Vec<FoundFile>,
) -> Result<(), FileError> {
    let folder = root.join(inside);
    let entries = std::fs::read_dir(&folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(FileError::reading(&folder))?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let inside = inside.join(entry.file_name());
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            add_files(root, &inside, extensions, found)?;
        } else if entry.path().is_file() && has_extension(&inside, extensions) {
            found.push((root.join(&inside), inside));
        }
    }
    Ok(())
}

/// `progress` is told of each file before it is read.
pub(crate) fn migrate(request: &MigrateRequest, progress: impl Fn(&Path) + Sync) -> Result<Project, Error> {
    let database = request.compile_commands.as_deref().map(database::read).transpose()?.unwrap_or_default();
    let (mut named, mut found) = (Vec::new(), Vec::new());
    for input in &request.inputs {
        if input.is_dir() {
            add_files(input, Path::new(""), &EXTENSIONS, &mut found)?;
        } else {
            files::read_text(input)?;
            named.push((input.clone(), input.file_name().unwrap_or_default().into()));
        }
    }
    if request.inputs.is_empty() {
        named.extend(
            database
                .keys()
                .filter(|file| has_extension(file, &["cu"]))
                .map(|file| (file.clone(), file.file_name().unwrap_or_default().into())),
        );
    }
    let sources_of = |file: &Path| -> Result<Sources, Error> {
        let (own, _) = database.get(&identity(file)).cloned().unwrap_or_default().options()?;
        let mut sources =
            Sources { files: [own.files.clone(), vec![file.into()]].concat(), ..request.options.clone() };
        sources.inherit(&own);
        Ok(sources)
    };

    // A file that another includes is a fragment of that one. A header that nothing includes stands alone.
    let (mut included, mut apparent, mut candidates) = (HashSet::new(), Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    for (number, (file, inside)) in
        named.iter().chain(&found).enumerate().filter(|(_, found)| seen.insert(identity(&found.0)))
    {
        let closure =
            Sources { files: vec![file.clone()], ..sources_of(file)? }.closure().unwrap_or_default();
        let kernels = closure.first().map_or(Vec::new(), |(_, text)| tokens::apparent_kernels(file, text));
        let is_source = number < named.len() || has_extension(file, &["cu"]);
        if is_source && closure.iter().any(|(_, text)| text.contains("__global__")) || !kernels.is_empty() {
            included.extend(closure.iter().skip(1).map(|(path, _)| identity(path)));
            candidates.push((file, inside, number < named.len()));
        }
        apparent.extend(kernels);
    }
    candidates.retain(|(file, _, is_named)| *is_named || !included.contains(&identity(file)));

    let (mut units, mut failures, mut ports) = (Vec::new(), Vec::new(), BTreeSet::new());
    let mut left_out: Vec<LeftOut> = Vec::new();
    let mut unused: BTreeSet<&String> = request.instances.iter().collect();
    let lists_none = candidates.iter().all(|(file, ..)| !database.contains_key(&identity(file)));
    for (file, inside, is_named) in candidates {
        progress(file);
        let sources = sources_of(file)?;
        if let Some(path) = &request.compile_commands
            && !database.contains_key(&identity(file))
            && has_extension(file, &["cu"])
        {
            let why = format!(
                "{} has no command for {}, so its -D and -I are not known",
                path.display(),
                file.display()
            );
            if is_named || lists_none {
                let fix = "make the database in this folder, or migrate that file without it";
                return Err(Error::bad_input(format!("{why}; {fix}")));
            }
            let start = Place { file: file.clone(), line: 1, column: 1 };
            failures.push((sources.closure().unwrap_or_default(), Reason::Unreadable.remark(start, why)));
            continue;
        }
        match on_large_stack(|| translate_file(&sources, &request.instances))?? {
            Ok((translation, unlaunched)) => {
                left_out.extend(unlaunched);
                unused.retain(|instance| {
                    translation.kernels.iter().all(|kernel| kernel.cuda_name != **instance)
                });
                let stem = inside.with_extension("");
                let mut names = [inside.with_extension("cl")]
                    .into_iter()
                    .chain((2..).map(|number| format!("{}_{number}.cl", stem.display()).into()));
                let port = names.find(|port| ports.insert(port.clone())).unwrap_or_default();
                units.push(MigratedFile { file: file.clone(), port, translation });
            }
            Err(remark) => failures.push((sources.closure().unwrap_or_default(), remark)),
        }
    }
    if failures.is_empty()
        && let Some(instance) = unused.first()
    {
        return Err(Error::bad_input(format!(
            "--instance {instance}: no file has a kernel template `{}`",
            kernel_names::base(instance)
        )));
    }

    let mut reached: HashSet<_> = units
        .iter()
        .flat_map(|unit| &unit.translation.kernels)
        .map(|kernel| (identity(&kernel.file), kernel.line))
        .collect();
    left_out.retain(|kernel| reached.insert((identity(&kernel.file), kernel.line)));
    // An explicit specialisation is listed among the instances of its template.
    let kernels = || units.iter().flat_map(|unit| &unit.translation.kernels);
    apparent.retain(|(name, _)| {
        name.strip_suffix("<>").is_none_or(|name| {
            let mut instances = kernels().filter(|kernel| kernel.cuda_name.contains('<'));
            !instances.any(|kernel| kernel_names::base(&kernel.cuda_name).rsplit("::").next() == Some(name))
        })
    });
    let mut unreached = Vec::new();
    for (name, place) in
        apparent.into_iter().filter(|(_, place)| !reached.contains(&(identity(&place.file), place.line)))
    {
        let failure = failures
            .iter()
            .find(|(closure, _)| closure.iter().any(|(path, _)| identity(path) == identity(&place.file)));
        match failure {
            Some((_, refusal)) => {
                unreached.push(MigratedKernel::refused(name, refusal.clone(), place.file, place.line))
            }
            None => left_out.push(LeftOut {
                cuda_name: name,
                file: place.file,
                line: place.line,
                cause: Omission::BranchNotTaken,
            }),
        }
    }
    // A file that cannot be read may make its kernels with macros, and must not pass unmentioned.
    for (_, remark) in failures {
        if !unreached.iter().any(|kernel| kernel.refusals.contains(&remark)) {
            unreached.push(MigratedKernel::refused(
                "(unknown)".into(),
                remark.clone(),
                remark.file,
                remark.line,
            ));
        }
    }
    Ok(Project { units, unreached, left_out })
}

fn translate_file(
    sources: &Sources,
    instances: &[String],
) -> Result<Result<(Translation, Vec<LeftOut>), Remark>, Error> {
    let device = match tokens::device_tokens(sources) {
        Ok(device) => device,
        Err(FrontendError::Refused { place, cause }) => {
            return Ok(Err(Reason::Unreadable.remark(place, cause.to_string())));
        }
        Err(error) => return Err(error.into()),
    };
    if let Some(place) = super::nesting::excess(&device) {
        return Ok(Err(Reason::Unreadable.remark(place, super::nesting::TOO_DEEP.to_owned())));
    }
    let mut mentions: HashMap<String, usize> = HashMap::new();
    device.whole.lines().for_each(|word| *mentions.entry(word.into()).or_default() += 1);
    let mut translation =
        translate_tokens(device, sources, instances, WantedKernels::All, super::Launcher::Any)?;
    // A header offers more templates than any one file uses.
    let is_unlaunched = |kernel: &mut MigratedKernel| {
        let name = kernel.cuda_name.rsplit("::").next().unwrap_or_default();
        mentions.contains_key("<<<")
            && kernel.refusals.iter().any(|refusal| refusal.code == Reason::NoInstance.describe().0)
            && mentions.get(name).is_some_and(|&count| count == 1 || kernel.file != sources.main_file())
    };
    let unlaunched = translation.kernels.extract_if(.., is_unlaunched).map(|kernel| LeftOut {
        cuda_name: kernel.cuda_name,
        file: kernel.file,
        line: kernel.line,
        cause: Omission::NeverLaunched,
    });
    let unlaunched = unlaunched.collect();
    Ok(Ok((translation, unlaunched)))
}

impl MigratedKernel {
    fn refused(cuda_name: String, refusal: Remark, file: PathBuf, line: u32) -> Self {
        Self {
            cuda_name,
            cuda_type: String::new(),
            opencl_name: None,
            file,
            line,
            parameters: Vec::new(),
            warnings: Vec::new(),
            refusals: vec![refusal],
            needs: None,
        }
    }
}
