//! Moves about in tokens by their numbers, with brackets paired.
//!
//! Every method takes any number: past either end there is only the empty token. A bracket that has no partner is
//! a token like any other, since macros and `#if` branches leave some in text that is not preprocessed.

use std::ops::{Deref, Range};

pub(crate) struct TokenCursor<T> {
    texts: Vec<T>,
    /// The other half of each pair of brackets. Any other token is its own partner.
    partners: Vec<usize>,
}

impl<T: Deref<Target = str>> FromIterator<T> for TokenCursor<T> {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let texts: Vec<T> = texts.into_iter().collect();
        let (mut partners, mut open): (Vec<usize>, Vec<usize>) = ((0..texts.len()).collect(), Vec::new());
        for (at, text) in texts.iter().enumerate() {
            let opening = match &**text {
                ")" => "(",
                "]" => "[",
                "}" => "{",
                "(" | "[" | "{" => {
                    open.push(at);
                    continue;
                }
                _ => continue,
            };
            if let Some(opener) = open.pop_if(|opener| &*texts[*opener] == opening) {
                partners.swap(opener, at);
            }
        }
        Self { texts, partners }
    }
}

impl<'a> TokenCursor<&'a str> {
    /// As [`Self::word`], for as long as the text lasts.
    pub fn at(&self, token: usize) -> &'a str {
        self.texts.get(token).copied().unwrap_or_default()
    }

    pub fn before(&self, token: usize) -> &'a str {
        self.at(token.wrapping_sub(1))
    }

    pub fn texts(&self, tokens: Range<usize>) -> impl Iterator<Item = &'a str> {
        tokens.map(|token| self.at(token))
    }
}

impl<T: Deref<Target = str>> TokenCursor<T> {
    pub fn word(&self, token: usize) -> &str {
        self.texts.get(token).map_or("", |text| text)
    }

    pub fn len(&self) -> usize {
        self.texts.len()
    }

    pub fn all(&self) -> Range<usize> {
        0..self.len()
    }

    /// The other bracket of a pair.
    pub fn partner(&self, token: usize) -> Option<usize> {
        self.partners.get(token).copied().filter(|&partner| partner != token)
    }

    /// The bracket that closes the one at `token`.
    pub fn closer(&self, token: usize) -> Option<usize> {
        self.partner(token).filter(|&partner| partner > token)
    }

    /// The last token of the brackets that `token` opens, or else itself.
    pub fn end(&self, token: usize) -> usize {
        self.closer(token).unwrap_or(token)
    }

    /// The token after this one, or after the brackets that it opens.
    pub fn after(&self, token: usize) -> usize {
        self.end(token) + 1
    }

    pub fn inside(&self, opener: usize) -> Range<usize> {
        opener + 1..self.end(opener).max(opener + 1)
    }

    /// The tokens of a range, without the insides and the ends of the brackets that open in it.
    pub fn outermost(&self, tokens: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(tokens.start), |&at| Some(self.after(at)))
            .take_while(move |&at| at < tokens.end)
    }

    /// The first `wanted` at any depth.
    pub fn find(&self, mut tokens: Range<usize>, wanted: &str) -> Option<usize> {
        tokens.find(|&at| self.word(at) == wanted)
    }

    pub fn find_outermost(&self, tokens: Range<usize>, wanted: &[&str]) -> Option<usize> {
        self.outermost(tokens).find(|&at| wanted.contains(&self.word(at)))
    }

    /// The first of `wanted` from `start` on that is in no further brackets, or else the end of those around `start`.
    pub fn find_outside_brackets(&self, start: usize, wanted: &[&str]) -> usize {
        let ends = |&at: &usize| wanted.contains(&self.word(at)) || matches!(self.word(at), ")" | "]" | "}");
        self.outermost(start..self.len()).find(ends).unwrap_or(self.len())
    }

    /// The stretches between the outermost `separator`s.
    pub fn split(&self, tokens: Range<usize>, separator: &str) -> Vec<Range<usize>> {
        between(tokens.clone(), self.outermost(tokens).filter(|&at| self.word(at) == separator))
    }

    /// The token after the statement that starts at `at`.
    pub fn end_of_statement(&self, at: usize) -> usize {
        let after_header = || self.after(self.find_outside_brackets(at, &["("]));
        match self.word(at) {
            "{" => self.after(at),
            "for" | "while" | "switch" => self.end_of_statement(after_header()),
            "do" => self.find_outside_brackets(self.end_of_statement(at + 1), &[";"]) + 1,
            "if" => {
                let end = self.end_of_statement(after_header());
                if self.word(end) == "else" { self.end_of_statement(end + 1) } else { end }
            }
            _ => self.find_outside_brackets(at, &[";"]) + 1,
        }
    }
}

/// The stretches of `tokens` between `separators`.
pub(super) fn between(tokens: Range<usize>, separators: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut start = tokens.start;
    separators.chain([tokens.end]).map(|end| std::mem::replace(&mut start, end + 1)..end).collect()
}

#[cfg(test)]
mod tests {
    use super::TokenCursor;

    #[test]
    fn brackets_pair_by_kind_and_a_stray_one_is_a_plain_token() {
        let cursor: TokenCursor<&str> = "f ( a , g [ 1 , 2 ) ] , b ) ; }".split(' ').collect();
        assert_eq!((cursor.closer(1), cursor.closer(5), cursor.partner(9)), (Some(13), Some(10), None));
        assert_eq!(cursor.split(cursor.inside(1), ","), [2..3, 4..11, 12..13]);
        assert_eq!((cursor.end_of_statement(0), cursor.find_outside_brackets(2, &[";"])), (15, 13));
        assert_eq!((cursor.before(0), cursor.at(99), cursor.after(99)), ("", "", 100));
    }
}
