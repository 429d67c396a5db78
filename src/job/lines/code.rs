//! A port as its device's compiler sees it: conditions decided, and macros expanded.

use std::ops::Range;

use crate::device::backend::BackendError;
use crate::source::frontend::FrontendError;
use crate::source::frontend::expansion::{Expanded, Expansion, expand};

use crate::source::editor::Editor;
use crate::source::syntax::text::PortText;

pub(super) struct ExpandedPort {
    pub source: PortText,
    pub expanded: Vec<Expanded>,
    /// The tokens with a space after each, and where each lies in that.
    text: String,
    spans: Vec<Range<usize>>,
    /// The first byte of each directive at which the file or the `#if` branch changes.
    boundaries: Vec<usize>,
}

/// A program that builds quickly, and whose kernels tell which `#if` branches of `source` are taken.
pub(super) fn branch_query(source: &PortText) -> Option<String> {
    let lines = source.directives().map(|(name, bytes)| (name, &source.text[bytes]));
    let deciding = lines.filter(|(name, line)| *name != "pragma" || !is_loop_hint(line));
    let directives = PortText::new(deciding.flat_map(|(_, line)| [line, "\n"]).collect());
    // Some runtimes refuse a program with no kernel.
    Some(directives.with_branch_markers()? + "__kernel void portproof_any(int a) {}\n")
}

/// Hints are dropped: they change no result, may name a macro, and let nothing stand before their loop.
fn is_loop_hint(pragma: &str) -> bool {
    let words = pragma.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.into_iter().any(|word| ["unroll", "nounroll", "loop", "ivdep"].contains(&word))
}

impl ExpandedPort {
    /// `kernels` are those of the program that [`branch_query`] gave.
    pub fn new(source: PortText, kernels: &[String]) -> Result<Self, BackendError> {
        let Expansion { tokens, headers } = expand(&source.compiled_text(kernels)).map_err(|error| {
            BackendError::Unsupported(match error {
                FrontendError::Refused { cause, .. } => format!("its macros cannot be expanded: {cause}"),
                other => other.to_string(),
            })
        })?;
        if let Some(header) = headers.first() {
            let cause = format!("it includes {header} through a macro, or from outside its include folders");
            return Err(BackendError::Unsupported(cause));
        }
        let expanded = with_directives_to_compile(tokens);
        let (mut text, mut spans) = (String::new(), Vec::new());
        for token in &expanded {
            spans.push(text.len()..text.len() + token.text.len());
            text.extend([&*token.text, " "]);
        }
        let is_boundary = |name: &str| !["pragma", "define", "undef"].contains(&name);
        let boundaries =
            source.directives().filter(|(name, _)| is_boundary(name)).map(|(_, bytes)| bytes.start).collect();
        Ok(Self { source, expanded, text, spans, boundaries })
    }

    pub fn tokens(&self) -> Editor<'_> {
        Editor::with_bytes(&self.text, self.spans.clone())
    }

    /// Whether the file or the `#if` branch changes just before a token, which must not be the first.
    pub fn follows_boundary(&self, token: usize) -> bool {
        let passed =
            |token: usize| self.boundaries.partition_point(|&byte| byte < self.expanded[token].written.start);
        passed(token) != passed(token - 1)
    }

    /// Whether the same macro call made this token and the one before it.
    pub fn continues_macro(&self, token: usize) -> bool {
        let written = |token: usize| self.expanded.get(token).map(|token| &token.written);
        written(token) == written(token.wrapping_sub(1))
    }

    /// The bytes of the source that `tokens` came from.
    pub fn written(&self, tokens: &Range<usize>) -> Range<usize> {
        self.expanded[tokens.start].written.start..self.expanded[tokens.end - 1].written.end
    }
}

/// Makes `_Pragma("...")` a directive, and each `#define` an `#undef`: the macro has been expanded,
/// and must still hide one of the compiler's.
fn with_directives_to_compile(tokens: Vec<Expanded>) -> Vec<Expanded> {
    let (mut kept, mut directives) = (Vec::new(), Vec::new());
    let mut tokens = tokens.into_iter();
    while let Some(token) = tokens.next() {
        for line in &token.directives {
            if let Some(definition) = line.strip_prefix('#').and_then(|l| l.trim().strip_prefix("define")) {
                let name = definition.trim_start().split([' ', '(']).next().unwrap_or_default();
                directives.push(format!("#undef {name}").into());
            } else if !is_loop_hint(line) {
                directives.push(line.clone());
            }
        }
        if let ("_Pragma", [_, quoted, _, ..]) = (&*token.text, tokens.as_slice()) {
            let pragma: String = serde_json::from_str(&quoted.text).unwrap_or_default();
            if !is_loop_hint(&pragma) {
                directives.push(format!("#pragma {pragma}").into());
            }
            tokens.nth(2);
        } else {
            kept.push(Expanded { directives: std::mem::take(&mut directives), ..token });
        }
    }
    kept
}
