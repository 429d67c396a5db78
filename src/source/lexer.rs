//! Splits C++ text into preprocessing tokens, each of which knows where it was written.
//!
//! Any text can be split: a stray quote or byte, as `#if 0` blocks hold, is a token of its own.

use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TokenKind {
    Word,
    Number,
    /// A string or a character.
    Quoted,
    Punctuation,
    /// A comment or raw string that the file ends in.
    Unclosed,
    /// A whole directive that the preprocessor passes on.
    Directive,
}

/// Lines and columns count from 1, and columns count bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Position {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    /// Without line continuations.
    pub text: Rc<str>,
    pub at: Position,
    /// In the text that it was spelt in. A line continuation may lie inside.
    pub bytes: Range<usize>,
    pub starts_line: bool,
    pub follows_space: bool,
    /// It named a macro inside that macro's own expansion, so it is never expanded.
    pub painted: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.contains(&&*self.text)
    }

    pub fn is_word(&self) -> bool {
        self.kind == TokenKind::Word
    }

    /// Another token in the same place.
    pub fn replaced(&self, kind: TokenKind, text: &str) -> Self {
        Self { kind, text: text.into(), ..self.clone() }
    }
}

/// Tokens as one line of text, spaced as they were written.
pub(crate) fn spell<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text += &token.text;
    }
    text
}

/// A literal of C that holds any text, and no trigraph.
pub(crate) fn string_literal(text: &str) -> String {
    let escaped = |character: char| match character {
        '"' | '\\' | '?' => format!("\\{character}"),
        '\n' => "\\n".into(),
        _ if character.is_ascii_control() => format!("\\{:03o}", u32::from(character)),
        _ => character.into(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

pub(crate) fn words(tokens: &[Token]) -> impl Iterator<Item = &Rc<str>> {
    tokens.iter().filter(|token| token.is_word()).map(|token| &token.text)
}

/// Whether `word` is in a list that is separated by white space. An entry `abc*` is a prefix.
pub(crate) fn listed(list: &str, word: &str) -> bool {
    let matches =
        |entry: &str| entry.strip_suffix('*').map_or(entry == word, |start| word.starts_with(start));
    list.split_ascii_whitespace().any(matches)
}

/// Longest first. `<<<` and `>>>` are CUDA's.
const OPERATORS: [&str; 28] = [
    "<<<", ">>>", "<<=", ">>=", "...", "->*", "::", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=",
    "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##", ".*",
];

pub(crate) fn tokenize(source: &str, file: u32) -> Vec<Token> {
    let (text, line_starts) = join_lines(source);
    let line_of = |byte: usize| line_starts.partition_point(|start| start.joined <= byte);
    let in_source = |byte: usize| {
        let start = &line_starts[line_of(byte) - 1];
        start.written + byte - start.joined
    };
    let mut tokens = Vec::new();
    let (mut start, mut starts_line, mut follows_space) = (0, true, true);
    while start < text.len() {
        let rest = &text[start..];
        let (kind, length) = next(rest);
        if let Some(kind) = kind {
            let line = line_of(start);
            let at = Position {
                file,
                line: line as u32,
                column: (start - line_starts[line - 1].joined + 1) as u32,
            };
            let (text, bytes) = (rest[..length].into(), in_source(start)..in_source(start + length - 1) + 1);
            tokens.push(Token { kind, text, at, bytes, starts_line, follows_space, painted: false });
        }
        starts_line = kind.is_none() && (starts_line || rest.starts_with('\n'));
        follows_space = kind.is_none();
        start += length;
    }
    tokens
}

/// Each token as it is written.
pub(crate) fn split(source: &str) -> Vec<&str> {
    tokenize(source, 0).into_iter().map(|token| &source[token.bytes]).collect()
}

/// Where each `/* */` comment lies. One that is not closed reaches past the end.
pub(crate) fn block_comments(source: &str) -> Vec<Range<usize>> {
    let (mut comments, mut start) = (Vec::new(), 0);
    while start < source.len() {
        let (kind, length) = next(&source[start..]);
        if source[start..].starts_with("/*") {
            comments.push(start..start + length + usize::from(kind.is_some()));
        }
        start += length;
    }
    comments
}

/// Whether a token is an identifier or a keyword.
pub(crate) fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_') && !token.ends_with(['"', '\''])
}

pub(crate) fn is_number(token: &str) -> bool {
    token.strip_prefix('.').unwrap_or(token).starts_with(|c: char| c.is_ascii_digit())
}

pub(crate) fn is_float_literal(token: &str) -> bool {
    let is_hex = token.starts_with("0x") || token.starts_with("0X");
    is_number(token) && token.contains(if is_hex { ['.', 'p', 'P'] } else { ['.', 'e', 'E'] })
}

/// Whether a character can be in a name or a number.
pub(crate) fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Where a line starts, in the source and once its lines are joined.
struct LineStart {
    written: usize,
    joined: usize,
}

/// The text without line continuations, and where each of the original lines starts in it.
fn join_lines(source: &str) -> (String, Vec<LineStart>) {
    let mut text = String::with_capacity(source.len());
    let (mut line_starts, mut written) = (Vec::new(), 0);
    for line in source.split_inclusive('\n') {
        line_starts.push(LineStart { written, joined: text.len() });
        written += line.len();
        // GCC, which preprocesses for nvcc, allows blanks after the backslash.
        text += line.trim_ascii_end().strip_suffix('\\').unwrap_or(line);
    }
    (text, line_starts)
}

/// The kind and length of what `rest` starts with. White space and comments have no kind.
fn next(rest: &str) -> (Option<TokenKind>, usize) {
    let bytes = rest.as_bytes();
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    let word_end = |from: usize| from + bytes[from..].iter().take_while(|byte| in_word(byte)).count();
    let unclosed = (Some(TokenKind::Unclosed), rest.len());
    match bytes {
        [b' ' | b'\t'..=b'\r' | 0x1a, ..] => (None, 1),
        [b'/', b'/', ..] => (None, rest.find('\n').unwrap_or(rest.len())),
        [b'/', b'*', ..] => rest[2..].find("*/").map_or(unclosed, |end| (None, end + 4)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let continues = |&i: &usize| match bytes[i] {
                b'+' | b'-' => b"eEpP".contains(&bytes[i - 1]),
                b'\'' => bytes.get(i + 1).is_some_and(in_word),
                byte => byte == b'.' || in_word(&byte),
            };
            (Some(TokenKind::Number), 1 + (1..bytes.len()).take_while(continues).count())
        }
        [b'"' | b'\'', ..] => (Some(TokenKind::Quoted), quoted_length(bytes)),
        [first, ..] if in_word(first) => {
            let end = word_end(0);
            match (&rest[..end], bytes.get(end)) {
                ("R" | "LR" | "uR" | "UR" | "u8R", Some(b'"')) => raw_length(&rest[end..])
                    .map_or(unclosed, |length| (Some(TokenKind::Quoted), end + length)),
                ("L" | "u" | "U" | "u8", Some(b'"' | b'\'')) => {
                    (Some(TokenKind::Quoted), end + quoted_length(&bytes[end..]))
                }
                _ => (Some(TokenKind::Word), end),
            }
        }
        _ => {
            let operator = OPERATORS.iter().find(|operator| rest.starts_with(**operator));
            (Some(TokenKind::Punctuation), operator.map_or(1, |operator| operator.len()))
        }
    }
}

/// As in GCC, a quote that is not closed takes the rest of its line.
fn quoted_length(bytes: &[u8]) -> usize {
    let mut i = 1;
    while i < bytes.len() && bytes[i] != b'\n' {
        if bytes[i] == bytes[0] {
            return i + 1;
        }
        i += if bytes[i] == b'\\' { 2 } else { 1 };
    }
    i.min(bytes.len())
}

fn raw_length(rest: &str) -> Option<usize> {
    let open = rest.bytes().take(18).position(|byte| byte == b'(')?;
    let closer = format!("){}\"", &rest[1..open]);
    Some(open + rest[open..].find(&closer)? + closer.len())
}

/// The logical lines of a file.
pub(crate) fn lines(tokens: &[Token]) -> impl Iterator<Item = Range<usize>> {
    tokens.chunk_by(|_, next| !next.starts_line).scan(0, |start, line| {
        *start += line.len();
        Some(*start - line.len()..*start)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_token_has_the_bytes_that_it_was_written_in() {
        assert_eq!(
            super::split("é /* a */ fl\\\noat x\\ \r\n>>=1.e+3f;"),
            ["é", "fl\\\noat", "x", ">>=", "1.e+3f", ";"]
        );
    }
}
