//! Kernel source files and the headers that they include.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files::{self, FileError};

/// Source files that are compiled together, in order, as one translation unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sources {
    pub files: Vec<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    pub defines: Vec<(String, String)>,
}

impl Sources {
    /// The file that `#include` names from `includer`, if it is one of the user's.
    pub fn resolve(&self, includer: &Path, include: &Include) -> Option<PathBuf> {
        let beside = includer.parent().filter(|_| include.quoted);
        let folders = beside.into_iter().chain(self.include_dirs.iter().map(PathBuf::as_path));
        folders.map(|folder| folder.join(include.name)).find(|path| path.is_file())
    }

    /// The files and every header of the user's that they could include, each once, with its text.
    /// `#if` is not evaluated, so this errs on the side of too many.
    pub fn closure(&self) -> Result<Vec<(PathBuf, String)>, FileError> {
        let mut seen = BTreeSet::new();
        let mut found = Vec::new();
        let mut pending: Vec<PathBuf> = self.files.iter().rev().cloned().collect();
        while let Some(path) = pending.pop() {
            let text = files::read_text(&path)?;
            if seen.insert(path.canonicalize().map_err(FileError::reading(&path))?) {
                let includes = text.lines().rev().filter_map(Include::parse);
                pending.extend(includes.filter_map(|include| self.resolve(&path, &include)));
                found.push((path, text));
            }
        }
        Ok(found)
    }
}

/// The target of an `#include` line.
#[derive(Debug, PartialEq)]
pub(crate) struct Include<'a> {
    pub name: &'a str,
    pub quoted: bool,
}

impl<'a> Include<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let target = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?.trim_start();
        let quoted = target.starts_with('"');
        let (name, _) = target.strip_prefix(['"', '<'])?.split_once(if quoted { '"' } else { '>' })?;
        Some(Self { name, quoted })
    }
}

/// A `#line` directive that makes a compiler's messages point at `line` of `path`.
pub(crate) fn line_directive(line: usize, path: &Path) -> String {
    let name = path.display().to_string().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("#line {line} \"{name}\"\n")
}
