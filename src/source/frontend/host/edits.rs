//! Replacements in the text of a user's file, and the way from an expanded token back to that text.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::super::error::{Refusal, RefusalCause};
use super::super::preprocess::{Stretch, Unit};
use super::stubs;
use crate::source::lexer::{Token, lines, listed, spell, tokenize};

#[derive(Clone, PartialEq)]
pub(super) struct Edit {
    pub bytes: Range<usize>,
    pub text: String,
    /// It is the body of a kernel.
    pub is_stub: bool,
}

impl Edit {
    pub fn new(bytes: Range<usize>, text: String) -> Self {
        Self { bytes, text, is_stub: false }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lines {
    /// Every line keeps its number, so that a compiler's messages fit the user's file.
    Kept,
    Free,
}

#[derive(Clone)]
pub(crate) struct EditedFile {
    pub path: PathBuf,
    pub(super) text: String,
    pub(super) edits: Vec<Edit>,
}

impl EditedFile {
    pub(super) fn new(path: &Path, text: String) -> Self {
        Self { path: path.into(), text, edits: Vec::new() }
    }

    /// Adds the edits that another unit makes in the same file. Returns whether both saw the same text.
    pub fn merge(&mut self, other: &Self) -> bool {
        self.edits.extend_from_slice(&other.edits);
        self.text == other.text
    }

    /// Makes each `#include "/an/absolute/path"` name the copy of its header, if `copy_of` gives one.
    pub fn with_copied_headers(mut self, copy_of: impl Fn(&Path) -> Option<PathBuf>) -> Self {
        for pair in tokenize(&self.text, 0).windows(2).filter(|pair| pair[0].is("include")) {
            let header = Path::new(pair[1].text.trim_matches('"'));
            if let Some(copy) = Some(header).filter(|header| header.is_absolute()).and_then(&copy_of) {
                self.edits.push(Edit::new(pair[1].bytes.clone(), format!("\"{}\"", copy.display())));
            }
        }
        self
    }

    /// An edit inside another is dropped with the text around it.
    pub fn render(&self, numbering: Lines) -> String {
        let mut edits: Vec<&Edit> = self.edits.iter().collect();
        edits.sort_by_key(|edit| (edit.bytes.start, edit.bytes.end));
        let (mut text, mut done) = (String::new(), 0);
        // The lines that the text so far has less than the original. A launch moves some forward.
        let mut lacking = 0;
        for alike in edits.chunk_by(|a, b| a.bytes == b.bytes) {
            let Edit { bytes, text: first, .. } = alike[0];
            if bytes.start < done {
                continue;
            }
            // One body makes several kernels, in a macro or in a header that is included again.
            let is_shared = alike.iter().any(|edit| edit.is_stub && edit.text != *first);
            let new = if is_shared { stubs::as_spelt(&self.text[..bytes.start]) } else { first.clone() };
            let old = &self.text[bytes.clone()];
            text += &self.text[done..bytes.start];
            text += &new;
            lacking += old.matches('\n').count() as isize - new.matches('\n').count() as isize;
            if numbering == Lines::Kept && lacking > 0 {
                // These join up again, in a macro and outside one.
                text += &" \\\n".repeat(std::mem::take(&mut lacking) as usize);
            }
            done = bytes.end;
        }
        text + &self.text[done..]
    }
}

/// The directives in a body that is removed, if they matter to the rest of the file.
pub(super) fn lasting_directives(body: &str) -> String {
    let tokens = tokenize(body, 0);
    let is_directive = |line: &&[Token]| matches!(line, [hash, keyword, ..] if hash.is("#") && listed("if* el* endif define undef", &keyword.text));
    let directives: Vec<&[Token]> = lines(&tokens).map(|line| &tokens[line]).filter(is_directive).collect();
    let mut depth = 0;
    let is_contained = directives.iter().all(|line| match &*line[1].text {
        "define" | "undef" => false,
        keyword => {
            let was_inside = depth > 0;
            depth += i32::from(keyword.starts_with("if")) - i32::from(keyword == "endif");
            was_inside || depth > 0
        }
    });
    if is_contained && depth == 0 {
        return String::new();
    }
    let text = |line: &&[Token]| format!("\n{}", &body[line[0].bytes.start..line[line.len() - 1].bytes.end]);
    directives.iter().map(text).collect::<String>() + "\n"
}

/// Where tokens were spelt. Copies of a token share the allocation of its text.
pub(super) struct Spellings(HashMap<*const u8, Spelling>);

struct Spelling {
    file: usize,
    bytes: Range<usize>,
    /// The number of the `#define` that it is in.
    definition: Option<usize>,
}

pub(super) fn in_macro(at: &Token) -> Refusal {
    RefusalCause::HostCode("a macro makes only a part of this device code; write this use of the macro out")
        .at(at)
}

impl Spellings {
    pub fn of(unit: &Unit) -> Self {
        let defined = unit
            .definitions
            .iter()
            .zip(0..)
            .flat_map(|(line, number)| line.iter().map(move |token| (token, Some(number))));
        let spelling = |(token, definition): (&Token, Option<usize>)| {
            (
                token.text.as_ptr(),
                Spelling { file: token.at.file as usize, bytes: token.bytes.clone(), definition },
            )
        };
        Self(unit.written.iter().map(|token| (token, None)).chain(defined).map(spelling).collect())
    }

    /// The file and the bytes from the first of these tokens to the last, which must have been spelt together.
    pub fn brackets(&self, unit: &Unit, tokens: Range<usize>) -> Result<(usize, Range<usize>), Refusal> {
        let spelling = |i: usize| self.0.get(&unit.tokens[i].text.as_ptr());
        match (spelling(tokens.start), spelling(tokens.end - 1)) {
            (Some(first), Some(last))
                if (first.file, first.definition) == (last.file, last.definition)
                    && first.bytes.start <= last.bytes.start =>
            {
                Ok((first.file, first.bytes.start..last.bytes.end))
            }
            _ => Err(in_macro(&unit.tokens[tokens.start])),
        }
    }

    /// The file and the byte before a token, or before the macro call whose expansion it starts.
    pub fn written_start(&self, unit: &Unit, token: usize) -> Result<(usize, usize), Refusal> {
        let piece = piece_of(unit, token);
        let first = &unit.written[piece.written.start];
        if piece.expanded.start == token {
            return Ok((first.at.file as usize, first.bytes.start));
        }
        self.brackets(unit, token..token + 1).map(|(file, bytes)| (file, bytes.start))
    }

    /// Likewise after it.
    pub fn written_end(&self, unit: &Unit, token: usize) -> Result<(usize, usize), Refusal> {
        let piece = piece_of(unit, token);
        let last = &unit.written[piece.written.end - 1];
        if piece.expanded.end == token + 1 {
            return Ok((last.at.file as usize, last.bytes.end));
        }
        self.brackets(unit, token..token + 1).map(|(file, bytes)| (file, bytes.end))
    }
}

/// The edits, each with its file, that put new text in the place of ranges of tokens, which are in order.
/// A macro call that makes an end of one is written out.
pub(super) fn replacements(unit: &Unit, new: &[(Range<usize>, String)]) -> Vec<(usize, Edit)> {
    let share_a_call = |a: &(Range<usize>, String), b: &(Range<usize>, String)| {
        b.0.start < piece_of(unit, a.0.end - 1).expanded.end
    };
    let edit = |group: &[(Range<usize>, String)]| {
        let (first, last) =
            (piece_of(unit, group[0].0.start), piece_of(unit, group[group.len() - 1].0.end - 1));
        let (mut text, mut done) = (String::new(), first.expanded.start);
        for (range, value) in group {
            text += &format!("{} {value} ", spell(&unit.tokens[done..range.start]));
            done = range.end;
        }
        text += &spell(&unit.tokens[done..last.expanded.end]);
        let (start, end) = (&unit.written[first.written.start], &unit.written[last.written.end - 1]);
        (start.at.file as usize, Edit::new(start.bytes.start..end.bytes.end, text.trim().into()))
    };
    new.chunk_by(share_a_call).map(edit).collect()
}

fn piece_of(unit: &Unit, token: usize) -> &Stretch {
    &unit.pieces[unit.pieces.partition_point(|piece| piece.expanded.end <= token)]
}
