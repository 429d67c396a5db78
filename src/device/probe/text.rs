//! C or C++ text as tokens that can be replaced, with everything between them kept.

use std::ops::Range;

use crate::source::frontend::split_text;

pub(super) struct Text<'a> {
    /// Each token, after the white space and comments that come before it.
    tokens: Vec<(&'a str, &'a str)>,
    edits: Vec<Option<String>>,
}

impl<'a> Text<'a> {
    pub fn new(source: &'a str) -> Self {
        let (mut tokens, mut end) = (Vec::new(), 0);
        for range in split_text(source) {
            tokens.push((&source[end..range.start], &source[range.clone()]));
            end = range.end;
        }
        tokens.push((&source[end..], ""));
        Self { edits: vec![None; tokens.len()], tokens }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// The token as it was written, which is empty outside the text.
    pub fn at(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.1)
    }

    pub fn before(&self, index: usize) -> &'a str {
        self.at(index.wrapping_sub(1))
    }

    pub fn starts_line(&self, index: usize) -> bool {
        self.tokens.get(index).is_none_or(|token| token.0.replace("\\\n", "").contains('\n'))
    }

    pub fn all(&self) -> impl Iterator<Item = &'a str> + '_ {
        self.tokens.iter().map(|token| token.1)
    }

    /// The token as it stands now.
    pub fn edited(&self, index: usize) -> &str {
        self.edits[index].as_deref().unwrap_or(self.at(index))
    }

    pub fn set(&mut self, index: usize, text: impl Into<String>) {
        self.edits[index] = Some(text.into());
    }

    /// Gives a name another, which lies in no namespace.
    pub fn rename(&mut self, index: usize, name: impl Into<String>) {
        if self.before(index) == "::" && self.before(index - 1) == "std" {
            self.set(index - 2, "");
            self.set(index - 1, "");
        }
        self.set(index, name);
    }

    /// Where the bracket that opens at `index` closes.
    pub fn close(&self, index: usize) -> Option<usize> {
        let pair = [("(", ")"), ("{", "}"), ("[", "]"), ("<", ">")]
            .into_iter()
            .find(|pair| pair.0 == self.at(index))?;
        let mut depth = 0;
        (index..self.len()).find(|&at| {
            let token = self.at(at);
            let closed = if token.ends_with(['"', '\'']) { 0 } else { token.matches(pair.1).count() };
            depth += i32::from(token == pair.0) - closed as i32;
            depth <= 0
        })
    }

    /// The outermost pairs of braces, besides those of namespaces and of `extern "C"`.
    pub fn bodies(&self) -> Vec<Range<usize>> {
        let is_scope = |open: usize| {
            let before = [self.before(open), self.at(open.wrapping_sub(2))];
            before.contains(&"namespace") || before[1] == "extern"
        };
        let (mut bodies, mut at) = (Vec::new(), 0);
        while let Some(open) = (at..self.len()).find(|&at| self.at(at) == "{" && !is_scope(at)) {
            at = self.close(open).unwrap_or(self.len());
            bodies.push(open..at);
        }
        bodies
    }

    pub fn render(&self) -> String {
        (0..self.len()).flat_map(|index| [self.tokens[index].0, self.edited(index)]).collect()
    }
}

pub(super) fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_') && !token.ends_with(['"', '\''])
}

pub(super) fn is_float_literal(token: &str) -> bool {
    let digits = token.strip_prefix('.').unwrap_or(token);
    let marks: &[char] = if token.to_lowercase().starts_with("0x") { &['p', 'P'] } else { &['.', 'e', 'E'] };
    digits.starts_with(|c: char| c.is_ascii_digit()) && token.contains(marks)
}

/// Whether a token outside comments is `word`, or `word` with a number of lanes.
pub(crate) fn has_word(source: &str, word: &str) -> bool {
    Text::new(source).all().filter_map(|token| token.strip_prefix(word)).any(is_lanes)
}

pub(super) fn is_lanes(suffix: &str) -> bool {
    ["", "1", "2", "3", "4", "8", "16"].contains(&suffix)
}
