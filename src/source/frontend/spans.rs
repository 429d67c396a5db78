//! The tokens of a text as places in it, for changing the text without preprocessing it.

use std::ops::Range;

use super::lexer::tokenize;

#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub bytes: Range<usize>,
    /// Whether it is the first of a logical line, as the `#` of a directive is.
    pub starts_line: bool,
}

pub(crate) fn spans(text: &str) -> Vec<Span> {
    let line_starts: Vec<usize> =
        [0].into_iter().chain(text.match_indices('\n').map(|(i, _)| i + 1)).collect();
    let span = |token: super::lexer::Token| {
        let start = line_starts[token.at.line as usize - 1] + token.at.column as usize - 1;
        // A line continuation may split a token.
        let mut end = start;
        for character in token.text.chars() {
            end += text[end..].find(character).map_or(0, |skipped| skipped + character.len_utf8());
        }
        Span { bytes: start..end, starts_line: token.starts_line }
    };
    tokenize(text, 0).into_iter().map(span).collect()
}
