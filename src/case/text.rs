//! A case file's text, and errors that point into it.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Deserialize;

use super::file::{CaseFile, FORMAT};
use super::syntax::At;
use crate::base::error::{Error, suggest};
use crate::base::files;

pub(super) struct CaseText {
    pub path: PathBuf,
    pub text: String,
}

impl CaseText {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Ok(Self { path: path.to_owned(), text: files::read_text(path)? })
    }

    /// The folder that the file's paths start from.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn parse(&self) -> Result<CaseFile, Error> {
        // The version comes first: a newer file may have keys that are unknown here.
        #[derive(Deserialize)]
        struct Version {
            format: Option<At<i64>>,
        }
        match self.deserialize::<Version>()?.format {
            Some(format) if *format == FORMAT => self.deserialize(),
            Some(format) => {
                let message =
                    format!("this portproof reads case format {FORMAT}, not {}; update portproof", *format);
                Err(self.error(&format.span, message))
            }
            None => Err(self.error(&(0..0), format!("a case file starts with `format = {FORMAT}`"))),
        }
    }

    fn deserialize<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        toml::from_str(&self.text).map_err(|error| {
            // serde words it as: unknown field `a`, expected one of `b`, `c`
            let mut quoted = error.message().split('`').skip(1).step_by(2);
            let message = match (error.message().starts_with("unknown field"), quoted.next()) {
                (true, Some(key)) => format!("`{key}` is not a key here{}", suggest(key, quoted)),
                _ => error.message().to_owned(),
            };
            self.error(&error.span().unwrap_or(0..0), message)
        })
    }

    pub fn error(&self, span: &Range<usize>, message: impl Display) -> Error {
        self.locate(span, Error::bad_input(message.to_string()))
    }

    /// The same error, with the line that `span` is on under it.
    pub fn locate(&self, span: &Range<usize>, error: Error) -> Error {
        let start = self.text.floor_char_boundary(span.start);
        let line_end = self.text[start..].find('\n').map_or(self.text.len(), |length| start + length);
        let end = self.text.floor_char_boundary(span.end).clamp(start, line_end);
        let path = self.path.display().to_string();
        let snippet =
            Snippet::source(&self.text).path(&path).annotation(AnnotationKind::Primary.span(start..end));
        let report = [Level::ERROR.no_name().primary_title(&error.message).element(snippet)];
        Error::new(error.kind, Renderer::plain().render(&report))
    }

    /// Where the word at a line and column of a script stands in the file. Both count from 1.
    pub fn span_in(&self, script: &At<String>, line: usize, column: usize) -> Range<usize> {
        let line_start: usize = script.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let at = script[line_start..]
            .char_indices()
            .nth(column.saturating_sub(1))
            .map_or(script.len(), |(at, _)| line_start + at);
        let word = script[at..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(script.len() - at);
        // Walk the string as written beside its value, since escapes make the two differ in length.
        let written = &self.text[script.span.clone()];
        let quotes = if written.starts_with("'''") || written.starts_with("\"\"\"") { 3 } else { 1 };
        let mut rest = written[quotes..].strip_prefix('\n').unwrap_or(&written[quotes..]);
        for character in script[..at].chars() {
            let escape =
                if written.starts_with('"') && rest.starts_with('\\') { rest.chars().nth(1) } else { None };
            let length = match escape {
                Some('x') => 4,
                Some('u') => 6,
                Some('U') => 10,
                Some(_) => 2,
                None => character.len_utf8(),
            };
            rest = rest.get(length..).unwrap_or(rest);
        }
        let start = script.span.end - rest.len();
        start..start + word.max(1)
    }
}
