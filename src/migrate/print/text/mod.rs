//! Output as a series of the author's tokens and new text, and its printing in the author's layout.

mod macros;

use std::collections::HashSet;

pub(super) use macros::{MacroCalls, MacroRestorer};

use crate::migrate::source::Source;
use crate::migrate::tree::Span;
use crate::source::frontend::tokens::Word;
use crate::source::lexer::is_word;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::migrate) enum Piece {
    Token(usize),
    /// Text in the place of a token.
    Swap(usize, String),
    /// Text that belongs with the next token, and so follows that token's white space.
    Before(String),
    After(String),
    /// The white space and comments of a token that may come later.
    Lead(usize),
    /// A new line, indented like the one that this token is on.
    Line(usize),
    Indent,
    Outdent,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::migrate) struct Pieces {
    pieces: Vec<Piece>,
    has_token: bool,
}

/// Joins text, pieces and other code.
macro_rules! code {
    ($($part:expr),* $(,)?) => {{
        let mut code = $crate::migrate::print::text::Pieces::default();
        $(code.push($part);)*
        code
    }};
}
pub(super) use code;

pub(in crate::migrate) trait IntoPieces {
    fn add_to(self, code: &mut Pieces);
}

impl IntoPieces for Piece {
    fn add_to(self, code: &mut Pieces) {
        code.has_token |= !matches!(self, Piece::Before(_) | Piece::After(_));
        code.pieces.push(self);
    }
}

impl IntoPieces for String {
    fn add_to(self, code: &mut Pieces) {
        if !self.is_empty() {
            code.pieces.push(if code.has_token { Piece::After(self) } else { Piece::Before(self) });
        }
    }
}

impl IntoPieces for &str {
    fn add_to(self, code: &mut Pieces) {
        code.push(self.to_owned());
    }
}

impl IntoPieces for Pieces {
    fn add_to(self, code: &mut Pieces) {
        for piece in self.pieces {
            match piece {
                Piece::Before(text) if !self.has_token => code.push(text),
                piece => code.push(piece),
            }
        }
    }
}

/// The author's tokens, unchanged.
impl IntoPieces for Span {
    fn add_to(self, code: &mut Pieces) {
        self.for_each(|token| code.push(Piece::Token(token)));
    }
}

impl Pieces {
    pub fn push(&mut self, part: impl IntoPieces) {
        part.add_to(self);
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn has_lines(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Line(_)))
    }

    /// `text` in the place of all these tokens.
    pub fn swap(span: Span, text: impl Into<String>) -> Self {
        let (mut code, mut text) = (Self::default(), text.into());
        span.for_each(|token| code.push(Piece::Swap(token, std::mem::take(&mut text))));
        code.push(text);
        code
    }

    pub fn join(parts: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        let mut code = Self::default();
        for (number, part) in parts.into_iter().enumerate() {
            code.push(if number > 0 { separator } else { "" });
            code.push(part);
        }
        code
    }

    /// `words` in the place of these tokens, of which those that are the same stay.
    pub fn respell(source: &Source, span: Span, words: &[String]) -> Self {
        let (mut code, mut next, mut pending) = (Self::default(), span.start, Vec::new());
        let flush = |code: &mut Self, skipped: Span, pending: &mut Vec<&str>, is_last: bool| {
            let text = pending.iter().fold(String::new(), |text, word| {
                let is_spaced = text
                    .ends_with(|c: char| is_word(c) || c == '*' && !text.ends_with("(*") || c == ')')
                    && word.starts_with(is_word);
                text + if is_spaced { " " } else { "" } + *word
            });
            pending.clear();
            if !skipped.is_empty() || is_last || text.is_empty() {
                code.push(Self::swap(skipped, text));
            } else if text.starts_with(is_word) {
                code.push(Piece::Before(text));
            } else {
                code.push(Piece::After(text));
            }
        };
        for word in words {
            match (next..span.end).find(|&token| source.word(token) == word) {
                Some(token) => {
                    flush(&mut code, next..token, &mut pending, false);
                    code.push(Piece::Token(token));
                    next = token + 1;
                }
                None => pending.push(word),
            }
        }
        flush(&mut code, next..span.end, &mut pending, true);
        code
    }

    /// Its text on one line, with no comments or macros.
    pub fn plain(&self, source: &Source) -> String {
        let mut page = TextBuffer::default();
        for piece in &self.pieces {
            match piece {
                Piece::Token(token) => {
                    page.space(if source.device.words[*token].before.is_empty() || page.text.is_empty() {
                        ""
                    } else {
                        " "
                    });
                    page.write(source.word(*token));
                }
                Piece::Swap(_, text) | Piece::Before(text) | Piece::After(text) => page.write(text),
                _ => {}
            }
        }
        page.text
    }
}

#[derive(Default)]
struct TextBuffer {
    text: String,
    depth: usize,
    /// The next white space is left out, unless it starts a line.
    is_tight: bool,
}

impl TextBuffer {
    /// Writes text, apart from what is before it if the two would read as one token.
    fn write(&mut self, text: &str) {
        const JOINED: [&str; 9] = ["++", "--", "&&", "||", "/*", "//", "==", "<<", ">>"];
        let (Some(last), Some(first)) = (self.text.chars().next_back(), text.chars().next()) else {
            return self.text.push_str(text);
        };
        let pair = String::from_iter([last, first]);
        if is_word(last) && is_word(first) || JOINED.contains(&pair.as_str()) {
            self.text.push(' ');
        }
        self.text += if last == ' ' { text.trim_start_matches(' ') } else { text };
        self.is_tight = false;
    }

    fn line(&self) -> &str {
        self.text.rsplit('\n').next().unwrap_or_default()
    }

    fn end_line(&mut self) {
        self.text.truncate(self.text.trim_end_matches([' ', '\t']).len());
    }

    fn space(&mut self, gap: &str) {
        if !gap.contains('\n') {
            let is_needless = self.is_tight || self.text.ends_with(' ') || self.line().is_empty();
            self.text += if is_needless { gap.trim_start() } else { gap };
            return;
        }
        // A line whose tokens have all gone is not left blank.
        if self.line().trim().is_empty() && gap.trim_start_matches([' ', '\t']).starts_with('\n') {
            self.end_line();
            self.text.pop();
        }
        let mut lines = gap.split('\n').peekable();
        self.text += lines.next().unwrap_or_default();
        while let Some(line) = lines.next() {
            self.end_line();
            let is_blank = line.is_empty() && lines.peek().is_some();
            self.text += &format!("\n{}{line}", "    ".repeat(if is_blank { 0 } else { self.depth }));
        }
    }

    /// The author's words, each as `edit` has it.
    fn words(&mut self, words: &[Word], edit: impl Fn(&Word) -> String) {
        for (number, word) in words.iter().enumerate() {
            self.text += if number > 0 { &word.before } else { "" };
            match edit(word) {
                text if *text == *word.text
                    && number > 0
                    && *edit(&words[number - 1]) == *words[number - 1].text =>
                {
                    self.text += &text
                }
                text if text.is_empty() && !word.before.contains('\n') => self.end_line(),
                text => self.write(&text),
            }
        }
    }
}

fn indentation(source: &Source, token: usize) -> &str {
    let gaps = source.device.words[..=token].iter().rev().map(|word| &word.before);
    let line = gaps.filter_map(|gap| gap.rsplit_once('\n')).next().map_or("", |(_, line)| line);
    &line[..line.len() - line.trim_start().len()]
}

/// A gap without its first line, which is the end of whatever came before.
fn own_lines(gap: &str) -> &str {
    match gap.split_once('\n') {
        Some((first, rest)) if !first.contains("/*") || first.contains("*/") => {
            if first.trim().is_empty() || gap.starts_with(' ') { rest } else { gap }
        }
        _ => gap,
    }
    .trim_start()
}

/// Prints one declaration, with the comments that lead up to it.
pub(super) fn print(source: &Source, macros: &MacroRestorer, code: &Pieces) -> String {
    let words = &source.device.words;
    let (mut page, mut led) = (TextBuffer::default(), HashSet::new());
    let mut lead = |page: &mut TextBuffer, token: usize| match &words[token].before {
        _ if !led.insert(token) => {}
        gap if page.text.is_empty() => page.text += if source.is_users(token) { own_lines(gap) } else { "" },
        gap => page.space(gap),
    };
    let mut rest = &code.pieces[..];
    while let [piece, later @ ..] = rest {
        if let Some((call, length)) = macros.folded(rest) {
            lead(&mut page, call.expanded.start);
            macros.write_call(&mut page, call, &rest[..length]);
            rest = &rest[length..];
            continue;
        }
        match piece {
            Piece::Token(token) => {
                lead(&mut page, *token);
                let is_loop = matches!(source.word(*token), "for" | "while" | "do");
                for pragma in words[*token].pragmas.iter().filter(|pragma| is_loop && is_plain_unroll(pragma))
                {
                    let line = page.line().to_owned();
                    page.end_line();
                    let indent = &line[..line.len() - line.trim_start().len()];
                    page.text +=
                        &format!("{}{pragma}\n{indent}", if line.trim().is_empty() { "" } else { "\n" });
                }
                page.write(source.word(*token));
            }
            Piece::Swap(token, text) if text.is_empty() => {
                if words[*token].before.contains(['\n', '/']) || page.text.is_empty() {
                    lead(&mut page, *token);
                }
                page.is_tight |= words[*token].before.is_empty() && page.text.ends_with('(');
            }
            Piece::Swap(token, text) => {
                lead(&mut page, *token);
                page.write(text);
            }
            Piece::Before(text) => {
                match later.iter().find(|piece| !matches!(piece, Piece::Before(_))) {
                    Some(Piece::Token(token) | Piece::Swap(token, _)) => lead(&mut page, *token),
                    Some(Piece::Lead(token))
                        if words[*token].before.contains('\n') && !page.text.is_empty() =>
                    {
                        lead(&mut page, *token)
                    }
                    _ => {}
                }
                page.write(text);
            }
            Piece::After(text) => {
                page.write(text);
                page.is_tight = text.ends_with(['(', '&', '{']);
            }
            Piece::Lead(token) if words[*token].before == " " => page.space(" "),
            Piece::Lead(token) => lead(&mut page, *token),
            Piece::Line(token) => page.space(&format!("\n{}", indentation(source, *token))),
            Piece::Indent => page.depth += 1,
            Piece::Outdent => page.depth -= 1,
        }
        rest = later;
    }
    // What was in a class or a namespace is no longer indented.
    let first = code.pieces.iter().find_map(|piece| {
        if let Piece::Token(token) | Piece::Swap(token, _) | Piece::Lead(token) = piece {
            Some(*token)
        } else {
            None
        }
    });
    let is_generated = matches!(code.pieces.first(), Some(Piece::Before(_)));
    let indent = if is_generated { "" } else { first.map_or("", |first| indentation(source, first)) };
    page.text.replace(&format!("\n{indent}"), "\n")
}

/// One whose count, if it has one, needs no macro or template parameter.
fn is_plain_unroll(pragma: &str) -> bool {
    pragma.split_once("unroll").is_some_and(|(start, count)| {
        start.trim_end().ends_with("pragma") && count.chars().all(|c| c.is_ascii_digit() || " ()".contains(c))
    })
}
