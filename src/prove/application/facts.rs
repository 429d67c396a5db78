//! What the first run of a build shows about its side: what it is made from, what built it, and where it ran.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection, SectionKind};

use super::folder::{Stamp, is_compiled};
use super::provenance::{LoaderLog, Marks};
use super::workspace::{Trace, Workspace};
use crate::base::digest;
use crate::base::error::{Error, ErrorKind};
use crate::base::text::words::distinct;
use crate::case::{CommandLine, interpolate};
use crate::device::backend::Compiler;

#[derive(Clone, Debug)]
pub(crate) struct Facts {
    /// The SHA-256 of each file of the folder that the build or the run read.
    pub sources: BTreeMap<String, String>,
    pub compiled_sources: BTreeSet<String>,
    pub compiler: Compiler,
    pub ran_on: String,
    /// One is equal for two sides that run the same code, and one for two that are built alike from the same files.
    /// Both also need the same command and place.
    pub identities: [String; 2],
}

impl Facts {
    pub(super) fn new(workspace: &Workspace<'_>, trace: &Trace) -> Result<Self, Error> {
        let copy = &workspace.copy;
        refuse_strays(workspace, &trace.loaded)?;
        let (mut sources, mut compiled_sources) = (BTreeMap::new(), BTreeSet::new());
        for inner in &trace.read {
            let path = copy.original.join(inner);
            let hash = digest::of_file(&path).ok();
            let is_unchanged = copy.files.get(inner).is_none_or(|&stamp| Some(stamp) == Stamp::of(&path));
            let (Some(hash), true) = (hash, is_unchanged) else {
                let message = format!("{} changed while `{}` ran", path.display(), workspace.side.name);
                return Err(Error::new(ErrorKind::NoVerdict, message));
            };
            if is_compiled(&path) {
                compiled_sources.insert(inner.display().to_string());
            }
            sources.insert(inner.display().to_string(), hash);
        }

        let named = named_files(workspace);
        let programs = programs(workspace, &named, &trace.loaded);
        let marks = Marks::of(&programs);
        let mut flags = Vec::new();
        if let Some(supply) = &workspace.supply {
            flags.extend(marks.families.iter().map(|family| family.flags(workspace.math)));
            flags.extend(supply.used());
        }
        let flags = distinct(flags.iter().flat_map(|words| words.split_whitespace()).map(String::from));

        let ran_on = trace.loaded.place();
        let files = named.iter().chain(&programs);
        let code: BTreeSet<String> = files.filter_map(|path| hash_of_code(path, &workspace.work)).collect();
        let recipe = (workspace.side.build.as_ref().map(ToString::to_string), &sources, marks.name(), &flags);
        let how = workspace
            .without_own_paths(&format!("{:?}", (words(workspace), &workspace.side.params, &ran_on)));
        let identities =
            [format!("{how}{code:?}"), format!("{how}{recipe:?}")].map(|it| digest::of_bytes(it.as_bytes()));
        Ok(Self {
            sources,
            compiled_sources,
            compiler: Compiler { name: marks.name(), flags },
            ran_on,
            identities,
        })
    }
}

/// An absolute path, or `LD_LIBRARY_PATH`, can lead back to the old build that the copy leaves out.
fn refuse_strays(workspace: &Workspace<'_>, loaded: &LoaderLog) -> Result<(), Error> {
    let copy = &workspace.copy;
    let ourselves = std::env::current_exe().ok();
    for called in loaded.programs.iter().chain(&loaded.libraries).filter(|path| path.is_absolute()) {
        let Ok(path) = called.canonicalize() else { continue };
        let is_left_out =
            path.strip_prefix(&copy.original).is_ok_and(|inner| copy.left_out.iter().any(|it| it == inner));
        if is_left_out && Some(&path) != ourselves.as_ref() {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "it uses {}, which its build did not make, and which may be old\n\
                     name it by a relative path, also in LD_LIBRARY_PATH; or list it as `keep` under [application]",
                    path.display()
                ),
            ));
        }
    }
    Ok(())
}

/// Two builds of one program differ in the folder that they were made in, and so in their notes and debugging data.
fn hash_of_code(path: &Path, folder: &Path) -> Option<String> {
    if !is_compiled(path) {
        return digest::of_file(path).ok();
    }
    let bytes = std::fs::read(path).ok()?;
    let Ok(file) = object::File::parse(&*bytes) else { return Some(digest::of_bytes(&bytes)) };
    let folder = regex::bytes::Regex::new(&regex::escape(&folder.to_string_lossy())).ok()?;
    let loaded =
        file.sections().filter(|section| section.address() != 0 && section.kind() != SectionKind::Note);
    let hashes =
        loaded.map(|section| digest::of_bytes(&folder.replace_all(section.data().unwrap_or_default(), b"")));
    Some(hashes.collect())
}

fn words(workspace: &Workspace<'_>) -> Vec<String> {
    let (line, values) = (&workspace.side.command, workspace.values());
    match line {
        CommandLine::Shell(_) => line.words(),
        CommandLine::Words(words) => {
            words.iter().filter_map(|word| interpolate(word, &values).ok()).collect()
        }
    }
}

/// The files that the command names, and that were there before it ran.
fn named_files(workspace: &Workspace<'_>) -> Vec<PathBuf> {
    let paths =
        words(workspace).into_iter().filter_map(|word| workspace.copy.path.join(word).canonicalize().ok());
    let was_there = |path: &PathBuf| !path.starts_with(&workspace.work) || workspace.built.contains_key(path);
    paths.filter(|path| path.is_file()).filter(was_there).collect()
}

/// The side's own compiled code that ran. A build may make more, such as the other side's program.
fn programs(workspace: &Workspace<'_>, named: &[PathBuf], loaded: &LoaderLog) -> Vec<PathBuf> {
    let own = |called: &Path| {
        let from_top = workspace.copy.path.join(called).canonicalize().ok();
        if called.is_absolute() || !called.to_string_lossy().contains('/') {
            return from_top.filter(|path| path.starts_with(&workspace.work));
        }
        // A script may have changed its folder, so a relative path is trusted only where it fits one file.
        let tail: PathBuf = called.iter().filter(|step| *step != "." && *step != "..").collect();
        let fitting: Vec<&PathBuf> = workspace.built.keys().filter(|path| path.ends_with(&tail)).collect();
        match fitting[..] {
            [only] => Some(only.clone()),
            _ => None,
        }
    };
    let ran = loaded.programs.iter().chain(&loaded.libraries).filter_map(|called| own(called));
    // After a `cd`, the words of a command may not mean what they seem to.
    let stays = words(workspace).iter().all(|word| word != "cd");
    let named = if stays { named } else { &[] };
    distinct(named.iter().cloned().chain(ran).filter(|path| is_compiled(path)))
}
