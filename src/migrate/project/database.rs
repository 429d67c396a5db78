//! The command of each file in a `compile_commands.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::error::Error;
use crate::base::files;
use crate::source::options::{self, Dialect, Flag};
use crate::source::sources::Sources;

#[derive(Clone, Default, Deserialize)]
pub(crate) struct CompileCommand {
    directory: PathBuf,
    file: PathBuf,
    #[serde(default)]
    pub arguments: Vec<String>,
    #[serde(default)]
    command: String,
}

/// By the canonical path of the file.
pub(crate) fn read(path: &Path) -> Result<BTreeMap<PathBuf, CompileCommand>, Error> {
    let bad = |cause: &dyn std::fmt::Display| {
        Error::bad_input(format!("{} is no compilation database: {cause}", path.display()))
    };
    let entries: Vec<CompileCommand> =
        serde_json::from_str(&files::read_text(path)?).map_err(|error| bad(&error))?;
    let mut found = BTreeMap::new();
    for mut entry in entries {
        entry.directory = files::folder_of(path).join(&entry.directory);
        if entry.arguments.is_empty() {
            entry.arguments = shlex::split(&entry.command)
                .ok_or_else(|| bad(&"a command has a quote that is not closed"))?;
        }
        found.entry(super::identity(&entry.directory.join(&entry.file))).or_insert(entry);
    }
    Ok(found)
}

impl CompileCommand {
    /// What its options give a file: the files that come before it, and its folders and macros. The other flags come second.
    pub fn options(&self) -> Result<(Sources, Vec<Flag>), Error> {
        let mut sources = Sources::default();
        options::apply(&self.arguments, Dialect::of_command(&self.arguments), &self.directory, &mut sources)
            .and_then(|flags| options::require_known(&flags).map(|()| (sources, flags)))
            .map_err(|why| Error::bad_input(format!("in the command for {}, {why}", self.file.display())))
    }
}
