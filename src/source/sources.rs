//! Kernel source files and the headers that they include.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::library::bundled::{self, Libraries};
use crate::base::files::{self, FileError};

const MOST_INLINED_BYTES: usize = 64 << 20;
const MOST_NESTING: usize = 200;
/// `#if` is not evaluated, so a guarded header is inlined at each inclusion, but only this often:
/// where headers include one another, the number of inclusions is exponential.
const MOST_COPIES: usize = 16;
/// Of a header with no guard. More come only from a chain in which each includes the next several times.
const MOST_UNGUARDED_COPIES: usize = 4096;

/// Source files that are compiled together, in order, as one translation unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sources {
    pub files: Vec<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    pub defines: Vec<(String, String)>,
    /// The macros that the compiler's options make it define, such as `__CUDA_ARCH__`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub predefined: Vec<(String, String)>,
    /// Texts that are read in the place of these files.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub replaced: BTreeMap<PathBuf, String>,
    #[serde(default, skip_serializing_if = "Libraries::is_none")]
    pub libraries: Libraries,
}

impl Sources {
    /// The one that is compiled. Any before it are included by an option.
    pub fn main_file(&self) -> &Path {
        self.files.last().map_or(Path::new(""), PathBuf::as_path)
    }

    pub fn text_of(&self, path: &Path) -> Result<String, FileError> {
        let bundled = || self.libraries.header(bundled::name_of(path)?);
        let own = self.replaced.get(path).map(String::as_str).or_else(bundled);
        own.map_or_else(|| files::read_text(path), |text| Ok(text.into()))
    }

    /// The same, with at least the libraries that kernels use.
    pub fn with_device_libraries(&self) -> Self {
        let libraries = if self.libraries.is_none() { Libraries::Device } else { self.libraries };
        Self { libraries, ..self.clone() }
    }

    /// As `-D` does, with `NAME` or `NAME=VALUE`.
    pub fn define(&mut self, text: &str) {
        let (name, value) = text.split_once('=').unwrap_or((text, "1"));
        self.defines.retain(|(earlier, _)| earlier != name);
        self.defines.push((name.into(), value.into()));
    }

    /// Adds the folders and macros of `weaker`. A define of its own stays.
    pub fn inherit(&mut self, weaker: &Self) {
        self.include_dirs.extend_from_slice(&weaker.include_dirs);
        if self.libraries.is_none() {
            self.libraries = weaker.libraries;
        }
        for (own, others) in
            [(&mut self.defines, &weaker.defines), (&mut self.predefined, &weaker.predefined)]
        {
            let new: Vec<_> =
                others.iter().filter(|other| own.iter().all(|own| own.0 != other.0)).cloned().collect();
            own.splice(..0, new);
        }
    }

    pub fn predefined(&self, name: &str) -> Option<&str> {
        self.predefined.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// The value of `__CUDA_ARCH__`, if an option sets it.
    pub fn architecture(&self) -> Option<i64> {
        self.predefined("__CUDA_ARCH__")?.parse().ok()
    }

    /// The directives that give a compiler that value.
    pub fn architecture_lines(&self) -> String {
        self.architecture()
            .map_or(String::new(), |number| format!("#undef __CUDA_ARCH__\n#define __CUDA_ARCH__ {number}\n"))
    }
    pub fn define_lines(&self) -> String {
        self.defines.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect()
    }

    /// The file that `#include` names from `includer`, if it is one of the user's or of our libraries.
    pub fn resolve(&self, includer: &Path, include: &Include) -> Option<PathBuf> {
        let beside = if include.quoted { includer.parent() } else { None };
        let folders = beside.into_iter().chain(self.include_dirs.iter().map(PathBuf::as_path));
        let users = folders.map(|folder| folder.join(include.name)).find(|path| path.is_file());
        let is_own = |path: &PathBuf| files::read_text(path).is_ok_and(|text| !bundled::is_nvidias(&text));
        if self.libraries.header(include.name).is_some() && !users.as_ref().is_some_and(is_own) {
            return Some(Path::new(bundled::FOLDER).join(include.name));
        }
        users
    }

    /// The files and every header of the user's that they could include, each once, with its text.
    /// `#if` is not evaluated, so this errs on the side of too many.
    pub fn closure(&self) -> Result<Vec<(PathBuf, String)>, FileError> {
        let mut seen = BTreeSet::new();
        let mut found = Vec::new();
        let mut pending: Vec<PathBuf> = self.files.iter().rev().cloned().collect();
        while let Some(path) = pending.pop() {
            if seen.insert(identity(&path)?) {
                let text = self.text_of(&path)?;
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
        let mut inlined = Inlined::default();
        self.files.iter().try_for_each(|path| self.inline(path, &mut inlined))?;
        Ok(inlined.text)
    }

    fn inline(&self, path: &Path, whole: &mut Inlined) -> Result<(), FileError> {
        let text = files::read_text(path)?;
        let identity = path.canonicalize().map_err(FileError::reading(path))?;
        if whole.text.len() > MOST_INLINED_BYTES || whole.open.len() > MOST_NESTING {
            let cause = format!("the headers pass {} MiB or {MOST_NESTING} levels", MOST_INLINED_BYTES >> 20);
            return Err(FileError::reading(path)(std::io::Error::other(cause)));
        }
        let is_once =
            |line: &str| line.replace('#', "# ").split_whitespace().take(3).eq(["#", "pragma", "once"]);
        let once = lines(&text)
            .any(|line| !line.starts_in_comment && is_once(line.text))
            .then(|| format!("PORTPROOF_ONCE_{}", &crate::base::digest::of_bytes(text.as_bytes())[..16]));
        let copies = whole.copies.entry(identity.clone()).or_default();
        *copies += 1;
        let (is_frequent, is_excessive) = (*copies > MOST_COPIES, *copies > MOST_UNGUARDED_COPIES);
        let entered = whole.open.iter().filter(|open| **open == identity).count();
        if is_frequent || entered > 0 {
            match once.as_deref().or_else(|| guard_of(&text)) {
                Some(guard) => {
                    let why = format!(
                        "this header is wanted after {MOST_COPIES} inclusions, or inside itself; include it earlier"
                    );
                    whole.text +=
                        &format!("#ifndef {guard}\n{}#error {why}\n#endif\n", line_directive(1, path));
                    return Ok(());
                }
                // One that includes itself for each type goes one level deep. Any other cycle must be meant to stop.
                None if entered > usize::from(whole.open.last() == Some(&identity)) => return Ok(()),
                None if is_excessive => {
                    let cause = format!(
                        "it is included more than {MOST_UNGUARDED_COPIES} times; give it an include guard"
                    );
                    return Err(FileError::reading(path)(std::io::Error::other(cause)));
                }
                None => {}
            }
        }
        whole.text.extend(once.as_ref().map(|guard| format!("#ifndef {guard}\n#define {guard}\n")));
        whole.open.push(identity);
        whole.text += &line_directive(1, path);
        for (number, line) in (1..).zip(lines(&text)) {
            let code = if line.starts_in_comment { "" } else { line.text };
            let reopened = if line.ends_in_comment { "/*" } else { "" };
            if let Some(header) = Include::parse(code).and_then(|include| self.resolve(path, &include)) {
                self.inline(&header, whole)?;
                whole.text += &line_directive(number + 1, path);
                whole.text += reopened;
            } else {
                whole.text += if is_once(code) { reopened } else { line.text };
                whole.text.push('\n');
            }
        }
        whole.open.pop();
        whole.text += if once.is_some() { "#endif\n" } else { "" };
        Ok(())
    }
}

/// What is the same for all paths to one source file.
pub(crate) fn identity(path: &Path) -> Result<PathBuf, FileError> {
    match bundled::name_of(path) {
        Some(_) => Ok(path.into()),
        // Its text may be among the `replaced`. If it is not, to read it fails.
        None if !path.exists() => Ok(path.into()),
        None => path.canonicalize().map_err(FileError::reading(path)),
    }
}

#[derive(Default)]
struct Inlined {
    text: String,
    /// The files that are being inlined, outermost first.
    open: Vec<PathBuf>,
    copies: BTreeMap<PathBuf, usize>,
}

struct Line<'a> {
    text: &'a str,
    starts_in_comment: bool,
    ends_in_comment: bool,
}

/// The lines of a text, each with whether a block comment is open at its ends.
fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let comments = super::lexer::block_comments(text);
    let is_in_comment = move |byte: usize| {
        let last = comments.partition_point(|comment| comment.start < byte);
        comments[..last].last().is_some_and(|comment| byte < comment.end)
    };
    text.split_inclusive('\n').scan(0, move |next, line| {
        let start = std::mem::replace(next, *next + line.len());
        let text = line.lines().next().unwrap_or_default();
        Some(Line {
            text,
            starts_in_comment: is_in_comment(start),
            ends_in_comment: is_in_comment(start + text.len()),
        })
    })
}

/// The macro that makes all of `text` empty once it is defined, if the text then defines it.
fn guard_of(text: &str) -> Option<&str> {
    let tokens = super::lexer::split(text);
    let (guard, inside) = match tokens[..] {
        ["#", "ifndef", guard, ref inside @ .., "#", "endif"]
        | ["#", "if", "!", "defined", "(", guard, ")", ref inside @ .., "#", "endif"] => (guard, inside),
        _ => return None,
    };
    let mut depth = 0_usize;
    for pair in inside.strip_prefix(&["#", "define", guard])?.windows(2) {
        match pair {
            ["#", "if" | "ifdef" | "ifndef"] => depth += 1,
            ["#", "endif"] => depth = depth.checked_sub(1)?,
            ["#", "else" | "elif"] if depth == 0 => return None,
            ["undef", name] if *name == guard => return None,
            _ => {}
        }
    }
    Some(guard)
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
    format!("#line {line} {}\n", super::lexer::string_literal(&path.display().to_string()))
}
