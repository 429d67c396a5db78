//! Preprocessed C++ as tokens that know their place in the user's files, and can be replaced.

use std::ops::Range;

const PUNCTUATION: &[&str] = &[
    "<<<", "<<=", ">>=", "::", "->", "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "==", "!=",
    "<=", "<<", "&&", "||",
];

struct Token<'a> {
    /// The space and directives since the previous token.
    before: &'a str,
    text: &'a str,
    file: &'a str,
    line: usize,
    /// For a bracket, the index of the other of its pair.
    partner: Option<usize>,
    replacement: Option<String>,
}

pub(super) struct Tokens<'a>(Vec<Token<'a>>);

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut tokens: Vec<Token> = Vec::new();
        let mut open = Vec::new();
        let (mut file, mut line, mut previous_end, mut at) = ("", 1, 0, 0);
        while let Some(first) = source[at..].chars().next() {
            let rest = &source[at..];
            if first.is_whitespace() {
                line += usize::from(first == '\n');
                at += first.len_utf8();
            } else if first == '#' {
                let directive = rest.lines().next().unwrap_or(rest);
                if let Some(marker) = line_marker(directive) {
                    (line, file) = (marker.0.saturating_sub(1), marker.1);
                }
                at += directive.len();
            } else {
                let text = &rest[..token_length(rest)];
                let partner = if matches!(text, ")" | "]" | "}") { open.pop() } else { None };
                if let Some(partner) = partner {
                    let index = tokens.len();
                    let opener: &mut Token = &mut tokens[partner];
                    opener.partner = Some(index);
                } else if matches!(text, "(" | "[" | "{") {
                    open.push(tokens.len());
                }
                tokens.push(Token {
                    before: &source[previous_end..at],
                    text,
                    file,
                    line,
                    partner,
                    replacement: None,
                });
                line += text.matches('\n').count();
                at += text.len();
                previous_end = at;
            }
        }
        Self(tokens)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The original text, which is empty outside the source.
    pub fn text(&self, index: usize) -> &'a str {
        self.0.get(index).map_or("", |token| token.text)
    }

    pub fn previous(&self, index: usize) -> &'a str {
        self.text(index.wrapping_sub(1))
    }

    pub fn is_name(&self, index: usize) -> bool {
        self.text(index).starts_with(|c: char| c.is_alphabetic() || c == '_')
    }

    pub fn find(&self, mut range: Range<usize>, text: &str) -> Option<usize> {
        range.find(|&index| self.text(index) == text)
    }

    /// `file:line`.
    pub fn place(&self, index: usize) -> String {
        format!("{}:{}", self.0[index].file, self.0[index].line)
    }

    /// The last token on a line that is given as `file:line`.
    pub fn last_at(&self, place: &str) -> Option<usize> {
        let (file, line) = place.rsplit_once(':')?;
        let line = line.parse().ok()?;
        self.0.iter().rposition(|token| (token.file, token.line) == (file, line))
    }

    /// The bracket that closes the one at `index`. Any other token closes itself.
    pub fn close(&self, index: usize) -> usize {
        self.0.get(index).and_then(|token| token.partner).map_or(index, |partner| partner.max(index))
    }

    /// The indices in `range`, without the insides and ends of bracketed groups.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(range.start), |&index| Some(self.close(index) + 1))
            .take_while(move |&index| index < range.end)
    }

    /// The comma-separated parts between the bracket at `open` and its partner.
    pub fn items(&self, open: usize) -> Vec<Range<usize>> {
        let close = self.close(open);
        let ends = self.outermost(open + 1..close).filter(|&index| self.text(index) == ",").chain([close]);
        ends.scan(open + 1, |start, end| Some(std::mem::replace(start, end + 1)..end)).collect()
    }

    /// The declaration or simple statement around `index`, without its semicolon.
    pub fn statement(&self, index: usize) -> Range<usize> {
        let start = (0..index).rfind(|&i| matches!(self.text(i), ";" | "{" | "}")).map_or(0, |i| i + 1);
        start
            ..self
                .outermost(index..self.len())
                .find(|&i| matches!(self.text(i), ";" | "}"))
                .unwrap_or(self.len())
    }

    pub fn joined(&self, range: Range<usize>) -> String {
        self.0[range]
            .iter()
            .flat_map(|token| [if token.before.is_empty() { "" } else { " " }, token.text])
            .collect()
    }

    /// Puts `text` in place of the tokens. Every later token stays on its line.
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        let mut text = text.into();
        for token in &mut self.0[range] {
            token.replacement = Some(std::mem::take(&mut text));
        }
    }

    pub fn set(&mut self, index: usize, text: impl Into<String>) {
        self.replace(index..index + 1, text);
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        for token in &self.0 {
            for line in token.before.split_inclusive('\n') {
                // Of the pragmas only `pack` changes a result, and the host compiler may reject the others.
                let is_hint = line.trim_start().starts_with("#pragma") && !line.contains("pack");
                text += if is_hint { "\n" } else { line };
            }
            text += token.replacement.as_deref().unwrap_or(token.text);
        }
        text
    }
}

/// The line and file of `# 12 "file.cu" 2`.
fn line_marker(directive: &str) -> Option<(usize, &str)> {
    let (line, rest) = directive.strip_prefix("# ")?.split_once(" \"")?;
    Some((line.parse().ok()?, rest.rsplit_once('"')?.0))
}

fn token_length(text: &str) -> usize {
    let first = text.chars().next().expect("the text is not empty");
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    if let Some((delimiter, _)) = text.strip_prefix("R\"").and_then(|rest| rest.split_once('(')) {
        let end = format!("){delimiter}\"");
        text.find(&end).map_or(text.len(), |at| at + end.len())
    } else if first == '"' || first == '\'' {
        let mut is_escaped = true;
        let end = text.find(|c: char| {
            let is_end = !is_escaped && (c == first || c == '\n');
            is_escaped = !is_escaped && c == '\\';
            is_end
        });
        end.map_or(text.len(), |at| at + 1)
    } else if text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit()) {
        let mut previous = first;
        let end = text.find(|c: char| {
            let follows_exponent = "eEpP".contains(std::mem::replace(&mut previous, c));
            !(is_word(c) || c == '.' || c == '\'' || (follows_exponent && (c == '+' || c == '-')))
        });
        end.unwrap_or(text.len())
    } else if is_word(first) {
        text.find(|c| !is_word(c)).unwrap_or(text.len())
    } else {
        PUNCTUATION.iter().find(|&mark| text.starts_with(mark)).map_or(first.len_utf8(), |mark| mark.len())
    }
}
