//! What the first run of a build shows about its side: what it is made from, what built it, and where it ran.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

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
    /// Equal for two sides that run the same programs, by the same command, in the same place.
    pub identity: String,
}

impl Facts {
    pub(super) fn new(workspace: &Workspace<'_>, trace: &Trace) -> Result<Self, Error> {
        let copy = &workspace.copy;
        let (mut sources, mut compiled_sources) = (BTreeMap::new(), BTreeSet::new());
        for inner in &trace.read {
            let path = copy.original.join(inner);
            let hash = digest::of_file(&path).ok();
            let is_unchanged = copy.files.get(inner).is_none_or(|&stamp| Some(stamp) == Stamp::of(&path));
            let Some(hash) = hash.filter(|_| is_unchanged) else {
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
        let hashes: BTreeSet<String> = files.filter_map(|path| digest::of_file(path).ok()).collect();
        let identity = format!("{:?}", (words(workspace), &workspace.side.params, hashes, &ran_on));
        Ok(Self {
            sources,
            compiled_sources,
            compiler: Compiler { name: marks.name(), flags },
            ran_on,
            identity: digest::of_bytes(workspace.without_own_paths(&identity).as_bytes()),
        })
    }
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
