//! The include folders and defines of each file in a `compile_commands.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::error::Error;
use crate::base::files;
use crate::source::sources::Sources;

#[derive(Deserialize)]
struct CompileCommand {
    directory: PathBuf,
    file: PathBuf,
    #[serde(default)]
    arguments: Vec<String>,
    #[serde(default)]
    command: String,
}

/// By the canonical path of the file.
pub(super) fn read(path: &Path) -> Result<BTreeMap<PathBuf, Sources>, Error> {
    let each = commands(path)?.into_iter();
    Ok(each.map(|(file, (directory, words))| (file, options(&directory, &words))).collect())
}

/// The folder and the words of each file's command, by the canonical path of the file.
pub(crate) fn commands(path: &Path) -> Result<BTreeMap<PathBuf, (PathBuf, Vec<String>)>, Error> {
    let bad = |cause: &dyn std::fmt::Display| {
        Error::bad_input(format!("{} is no compilation database: {cause}", path.display()))
    };
    let entries: Vec<CompileCommand> =
        serde_json::from_str(&files::read_text(path)?).map_err(|error| bad(&error))?;
    let split =
        |line: &str| shlex::split(line).ok_or_else(|| bad(&"a command has a quote that is not closed"));
    let mut found = BTreeMap::new();
    for entry in entries {
        let directory = files::folder_of(path).join(&entry.directory);
        let mut words = if entry.arguments.is_empty() { split(&entry.command)? } else { entry.arguments };
        // CMake gives nvcc its include folders in a file.
        let lists: Vec<PathBuf> =
            values(&words, &["--options-file", "-optf"]).map(|list| directory.join(list)).collect();
        for list in lists.iter().filter(|list| has_cuda_source(&entry.file) && list.is_file()) {
            words.extend(split(&files::read_text(list)?)?);
        }
        found.entry(super::identity(&directory.join(&entry.file))).or_insert((directory, words));
    }
    Ok(found)
}

/// The include folders and defines of a command that runs in `directory`.
pub(crate) fn options(directory: &Path, words: &[String]) -> Sources {
    let include_dirs =
        values(words, &["-I", "-isystem", "--include-path"]).map(|folder| directory.join(folder)).collect();
    let mut defines: Vec<(String, String)> = Vec::new();
    for (name, value) in
        values(words, &["-D", "--define-macro"]).map(|define| define.split_once('=').unwrap_or((define, "1")))
    {
        defines.retain(|other| other.0 != name);
        defines.push((name.into(), value.into()));
    }
    defines.retain(|(name, _)| !values(words, &["-U", "--undefine-macro"]).any(|removed| removed == name));
    Sources { files: Vec::new(), include_dirs, defines }
}

fn has_cuda_source(file: &Path) -> bool {
    super::has_extension(file, &["cu"])
}

/// The values of options that are written `-Ix`, `-I x` or `-I=x`.
fn values<'a>(words: &'a [String], options: &'a [&str]) -> impl Iterator<Item = &'a str> {
    words.iter().enumerate().filter_map(|(i, word)| {
        match options.iter().find_map(|option| word.strip_prefix(option))? {
            "" => words.get(i + 1).map(String::as_str),
            joined => Some(joined.trim_start_matches('=')),
        }
    })
}
