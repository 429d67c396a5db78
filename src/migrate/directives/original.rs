//! Makes the host's edits in the author's own file, for a project that is kept.

use std::ops::Range;

use super::text::Text;
use super::write::host::Edit;
use crate::source::lexer::{Token, lines, split, tokenize};

struct Original<'a> {
    source: &'a str,
    file: &'a str,
    tokens: Vec<Token>,
    /// The tokens of each preprocessor directive.
    directives: Vec<Range<usize>>,
}

/// `None` if an edit has no sure place there, as when a header or a macro holds the directive or the end of its statement.
pub(super) fn edited(source: &str, file: &str, edits: &[Edit], text: &Text) -> Option<String> {
    let tokens = tokenize(source, 0);
    let directives: Vec<Range<usize>> = lines(&tokens).filter(|line| tokens[line.start].is("#")).collect();
    if directives.iter().any(|line| tokens.get(line.start + 1).is_some_and(|word| word.is("line"))) {
        return None;
    }
    let original = Original { source, file, tokens, directives };
    let (mut edited, mut done) = (String::from("#include <portproof/loops.h>\n"), 0);
    for edit in edits {
        let bytes = original.bytes(&edit.span, text)?;
        let before = source.get(done..bytes.start)?;
        let margin = original.margin(if edit.span.is_empty() {
            bytes.start.saturating_sub(1)
        } else {
            original.code_after(bytes.start)
        });
        edited += if edit.span.is_empty() { before } else { before.trim_end_matches([' ', '\t']) };
        edited += if edit.span.is_empty() { "\n" } else { "" };
        edited += &edit.text.lines().map(|line| format!("{margin}{line}")).collect::<Vec<_>>().join("\n");
        edited += &original.other_directives(&bytes);
        done = bytes.end;
    }
    Some(edited + &source[done..])
}

impl Original<'_> {
    fn is_ours(&self, directive: &Range<usize>) -> bool {
        matches!(&self.tokens[directive.clone()], [_, pragma, family, ..] if pragma.is("pragma") && family.is_any(&["acc", "mint"]))
    }

    fn bytes_of(&self, tokens: &Range<usize>) -> Range<usize> {
        self.tokens[tokens.start].bytes.start..self.tokens[tokens.end - 1].bytes.end
    }

    fn is_code(&self, token: usize) -> bool {
        !self.directives.iter().any(|directive| directive.contains(&token))
    }

    fn bytes(&self, span: &Range<usize>, text: &Text) -> Option<Range<usize>> {
        if span.is_empty() {
            return self.statement_end(span.end, text).map(|end| end..end);
        }
        let line = text.line(span.start);
        if &*line.file != self.file {
            return None;
        }
        let is_there = |directive: &&Range<usize>| {
            self.tokens[directive.start].at.line as usize == line.number && self.is_ours(directive)
        };
        let directive = self.bytes_of(self.directives.iter().find(is_there)?);
        let is_alone = text.code[span.clone()].trim().is_empty();
        Some(directive.start..if is_alone { directive.end } else { self.statement_end(span.end, text)? })
    }

    /// The last token of a statement is known by its line, and by the tokens after it there.
    fn statement_end(&self, end: usize, text: &Text) -> Option<usize> {
        let line = text.line(end - 1);
        let wanted = split(text.code[end - 1..].lines().next()?);
        let own: Vec<usize> = (0..self.tokens.len())
            .filter(|&at| self.tokens[at].at.line as usize == line.number && self.is_code(at))
            .collect();
        let last = own.get(own.len().checked_sub(wanted.len())?..)?;
        let is_same =
            &*line.file == self.file && last.iter().zip(&wanted).all(|(&at, word)| self.tokens[at].is(word));
        is_same.then_some(self.tokens[*last.first()?].bytes.end)
    }

    /// An `#if` or a `#define` in a statement that goes may matter to the rest.
    fn other_directives(&self, bytes: &Range<usize>) -> String {
        let inside = self.directives.iter().filter(|it| {
            !self.is_ours(it)
                && !self.tokens.get(it.start + 1).is_some_and(|word| word.is("pragma") || word.is("include"))
        });
        let inside =
            inside.map(|directive| self.bytes_of(directive)).filter(|own| bytes.contains(&own.start));
        let text: String = inside.map(|own| format!("\n{}", &self.source[own])).collect();
        if text.is_empty() { text } else { text + "\n" }
    }

    fn code_after(&self, byte: usize) -> usize {
        let next = (0..self.tokens.len()).find(|&at| self.tokens[at].bytes.start >= byte && self.is_code(at));
        next.map_or(byte, |at| self.tokens[at].bytes.start)
    }

    /// The white space that starts the line of a byte.
    fn margin(&self, byte: usize) -> &str {
        let line = &self.source
            [self.source.as_bytes()[..byte].iter().rposition(|&it| it == b'\n').map_or(0, |at| at + 1)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }
}
