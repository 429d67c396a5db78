//! Kernel source files and the headers that they include.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files::{self, FileError};

const MOST_INLINED_BYTES: usize = 64 << 20;
const MOST_NESTING: usize = 200;

/// Source files that are compiled together, in order, as one translation unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sources {
    pub files: Vec<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    pub defines: Vec<(String, String)>,
}

impl Sources {
    pub fn define_lines(&self) -> String {
        self.defines.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect()
    }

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

    /// The files as one text, with each of the user's headers in place of the line that includes it.
    /// The compiler's own preprocessor then sees what it would have seen with the files.
    pub fn with_headers(&self) -> Result<String, FileError> {
        let mut whole = String::new();
        self.files.iter().try_for_each(|path| self.inline(path, &mut Vec::new(), &mut whole))?;
        Ok(whole)
    }

    fn inline(&self, path: &Path, open: &mut Vec<PathBuf>, whole: &mut String) -> Result<(), FileError> {
        let text = files::read_text(path)?;
        let identity = path.canonicalize().map_err(FileError::reading(path))?;
        // A header that comes back to itself can only be meant to stop at its guard.
        if open.contains(&identity) {
            return Ok(());
        }
        if whole.len() > MOST_INLINED_BYTES || open.len() > MOST_NESTING {
            let cause = format!("the headers pass {} MiB or {MOST_NESTING} levels", MOST_INLINED_BYTES >> 20);
            return Err(FileError::reading(path)(std::io::Error::other(cause)));
        }
        let is_once =
            |line: &str| line.replace('#', "# ").split_whitespace().take(3).eq(["#", "pragma", "once"]);
        let has_once = text.lines().any(is_once);
        if has_once {
            let guard = format!("PORTPROOF_ONCE_{}", &crate::digest::of_bytes(text.as_bytes())[..16]);
            *whole += &format!("#ifndef {guard}\n#define {guard}\n");
        }
        open.push(identity);
        *whole += &line_directive(1, path);
        let mut in_comment = false;
        for (number, line) in (1..).zip(text.lines()) {
            let header =
                Include::parse(line).filter(|_| !in_comment).and_then(|include| self.resolve(path, &include));
            in_comment = ends_in_comment(line, in_comment);
            if let Some(header) = header {
                self.inline(&header, open, whole)?;
                *whole += &line_directive(number + 1, path);
                *whole += if in_comment { "/*" } else { "" };
            } else {
                *whole += if is_once(line) { "" } else { line };
                whole.push('\n');
            }
        }
        open.pop();
        *whole += if has_once { "#endif\n" } else { "" };
        Ok(())
    }
}

/// Whether a block comment is open at the end of `line`.
fn ends_in_comment(line: &str, mut in_comment: bool) -> bool {
    let mut quote = None;
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '*' if in_comment => in_comment = characters.next_if_eq(&'/').is_none(),
            _ if in_comment => {}
            '\\' => drop(characters.next()),
            _ if quote.is_some() => quote = quote.filter(|&open| open != character),
            '"' | '\'' => quote = Some(character),
            '/' if characters.peek() == Some(&'/') => break,
            '/' => in_comment = characters.next_if_eq(&'*').is_some(),
            _ => {}
        }
    }
    in_comment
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
