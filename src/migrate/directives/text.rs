//! A C file after the host compiler's preprocessor, with its directives and the place that each line came from.

use std::ops::Range;
use std::sync::Arc;

use crate::source::lexer::split;

/// Parts the directives in the text that [`Text::unexpanded_directives`] gives.
const SEPARATOR: &str = "\"portproof directive\"";

/// Why a file is refused, or what its author should know.
#[derive(Clone, Debug)]
pub(super) struct Problem {
    pub at: usize,
    pub message: String,
}

pub(super) type Refusable<T> = Result<T, Problem>;

pub(super) fn refuse<T>(at: usize, message: impl Into<String>) -> Refusable<T> {
    Err(Problem { at, message: message.into() })
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Family {
    OpenAcc,
    Mint,
}

#[derive(Clone)]
pub(super) struct Pragma {
    pub family: Family,
    pub span: Range<usize>,
    /// What follows `#pragma acc`.
    pub written: String,
    /// The same, with its macros expanded.
    pub expanded: String,
}

#[derive(Clone)]
pub(super) struct Line {
    pub start: usize,
    pub file: Arc<str>,
    pub number: usize,
    pub is_system: bool,
}

#[derive(Clone)]
pub(super) struct Text {
    /// For the host compiler. Definitions of macros, and our directives, are blanks.
    pub host: String,
    /// For libclang, with each token at the same offset. Line markers are blanks too.
    pub code: String,
    pub pragmas: Vec<Pragma>,
    /// Where each file starts in `code`. Those after the first are there only for their routines.
    pub starts: Vec<usize>,
    lines: Vec<Line>,
    /// The definitions of macros, with each directive among them as a line of code.
    unexpanded: String,
}

impl Family {
    pub fn word(self) -> &'static str {
        match self {
            Self::OpenAcc => "acc",
            Self::Mint => "mint",
        }
    }
}

impl Text {
    /// `output` is that of `-E -dD`.
    pub fn new(output: &str) -> Self {
        let (mut host, mut code, mut unexpanded) = (String::new(), String::new(), String::new());
        let (mut pragmas, mut lines) = (Vec::new(), Vec::new());
        let (mut file, mut number, mut is_system) = (Arc::from(""), 1, false);
        for whole in output.split_inclusive('\n') {
            let (start, line) = (code.len(), whole.trim_end_matches('\n'));
            lines.push(Line { start, file: Arc::clone(&file), number, is_system });
            number += 1;
            let blanks = " ".repeat(line.len()) + &whole[line.len()..];
            let words = if line.trim_start().starts_with('#') { split(line) } else { Vec::new() };
            let (for_host, for_clang) = match words[..] {
                ["#", "define" | "undef", ..] => {
                    unexpanded += whole;
                    (&*blanks, &*blanks)
                }
                ["#", "pragma", word @ ("acc" | "mint"), ..] => {
                    let written = line.split_once(word).map_or("", |(_, rest)| rest).trim().to_owned();
                    unexpanded += &format!("{SEPARATOR} {written}\n");
                    let family = if word == "acc" { Family::OpenAcc } else { Family::Mint };
                    pragmas.push(Pragma {
                        family,
                        span: start..start + line.len(),
                        expanded: written.clone(),
                        written,
                    });
                    (&*blanks, &*blanks)
                }
                ["#", "pragma", "pack", ..] | [] => (whole, whole),
                ["#", first, name, ref flags @ ..] if first.parse::<usize>().is_ok() => {
                    number = first.parse().unwrap_or_default();
                    file = unquoted(name).into();
                    is_system = flags.contains(&"3");
                    (whole, &*blanks)
                }
                _ => (whole, &*blanks),
            };
            host += for_host;
            code += for_clang;
        }
        Self { host, code, pragmas, starts: vec![0], lines, unexpanded }
    }

    /// A file whose preprocessing expands the macros in the directives, as a compiler that knows them would.
    pub fn unexpanded_directives(&self) -> Refusable<&str> {
        for pragma in &self.pragmas {
            let count =
                |bracket: &str| split(&pragma.written).iter().filter(|word| **word == bracket).count();
            if count("(") != count(")") || count("[") != count("]") {
                return refuse(pragma.span.start, "the brackets of this directive do not pair");
            }
        }
        Ok(&self.unexpanded)
    }

    pub fn set_expanded_directives(&mut self, output: &str) {
        for (pragma, text) in self.pragmas.iter_mut().zip(output.split(SEPARATOR).skip(1)) {
            pragma.expanded = text.trim().replace('\n', " ");
        }
    }

    pub fn append(&mut self, other: Self) {
        self.code.push('\n');
        let start = self.code.len();
        self.starts.push(start);
        self.code += &other.code;
        self.lines.extend(other.lines.into_iter().map(|line| Line { start: start + line.start, ..line }));
        self.pragmas.extend(
            other
                .pragmas
                .into_iter()
                .map(|it| Pragma { span: start + it.span.start..start + it.span.end, ..it }),
        );
    }

    /// Whether an offset is in the file that is translated.
    pub fn is_own(&self, at: usize) -> bool {
        self.starts.get(1).is_none_or(|&other| at < other)
    }

    pub fn line(&self, at: usize) -> &Line {
        &self.lines[self.lines.partition_point(|line| line.start <= at).saturating_sub(1)]
    }

    /// As in `main.c:12`.
    pub fn place(&self, at: usize) -> String {
        let line = self.line(at);
        format!("{}:{}", line.file, line.number)
    }

    /// The offset of the first token from `at` on.
    pub fn next_token(&self, at: usize) -> usize {
        self.code.len() - self.code[at..].trim_start().len()
    }

    /// On one line.
    pub fn quote(&self, span: &Range<usize>) -> String {
        self.code.get(span.clone()).unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

fn unquoted(literal: &str) -> String {
    let inside = literal.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(literal);
    inside.replace("\\\"", "\"").replace("\\\\", "\\")
}
