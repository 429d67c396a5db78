//! Tokens that lie in a text, and can be replaced while everything between them is kept.

use std::collections::BTreeMap;
use std::ops::{Deref, Range};

use super::cursor::TokenCursor;
use super::lexer::tokenize;

/// It reads as the cursor of the tokens as they were written, whatever has been replaced.
pub(crate) struct Editor<'a> {
    pub text: &'a str,
    cursor: TokenCursor<&'a str>,
    bytes: Vec<Range<usize>>,
    edits: BTreeMap<usize, String>,
}

impl<'a> Deref for Editor<'a> {
    type Target = TokenCursor<&'a str>;

    fn deref(&self) -> &Self::Target {
        &self.cursor
    }
}

impl<'a> Editor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::with_bytes(text, tokenize(text, 0).into_iter().map(|token| token.bytes).collect())
    }

    pub fn with_bytes(text: &'a str, bytes: Vec<Range<usize>>) -> Self {
        let cursor = bytes.iter().map(|range| &text[range.clone()]).collect();
        Self { text, cursor, bytes, edits: BTreeMap::new() }
    }

    /// `tokens` must not be empty.
    pub fn bytes(&self, tokens: &Range<usize>) -> Range<usize> {
        self.bytes[tokens.start].start..self.bytes[tokens.end - 1].end
    }

    /// The text between a token and the one before it.
    pub fn gap(&self, token: usize) -> &'a str {
        let start = token
            .checked_sub(1)
            .map_or(0, |before| self.bytes.get(before).map_or(self.text.len(), |bytes| bytes.end));
        &self.text[start..self.bytes.get(token).map_or(self.text.len(), |bytes| bytes.start)]
    }

    /// Whether a token is the first of a logical line. The end of the text counts as one.
    pub fn starts_line(&self, token: usize) -> bool {
        token >= self.len() || self.gap(token).replace("\\\n", "").contains('\n')
    }

    /// The token as it stands now.
    pub fn edited(&self, token: usize) -> &str {
        self.edits.get(&token).map_or(self.at(token), String::as_str)
    }

    pub fn set(&mut self, token: usize, text: impl Into<String>) {
        self.edits.insert(token, text.into());
    }

    /// Puts `text` in the place of the tokens. Every later token stays on its line.
    pub fn replace(&mut self, tokens: Range<usize>, text: impl Into<String>) {
        let mut text = text.into();
        tokens.for_each(|token| self.set(token, std::mem::take(&mut text)));
    }

    /// Gives a name another, which lies in no namespace.
    pub fn rename(&mut self, token: usize, name: impl Into<String>) {
        if self.before(token) == "::" && self.before(token - 1) == "std" {
            self.replace(token - 2..token, "");
        }
        self.set(token, name);
    }

    pub fn render(&self) -> String {
        (0..=self.len()).flat_map(|token| [self.gap(token), self.edited(token)]).collect()
    }
}
