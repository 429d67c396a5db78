//! A text with its macros expanded, as tokens that know the bytes that they came from.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::error::FrontendError;
use super::preprocess::Unit;
use crate::source::lexer::TokenKind;

pub(crate) struct Expanded {
    pub text: Rc<str>,
    pub follows_space: bool,
    /// The token itself, or the outermost macro call that made it.
    pub written: Range<usize>,
    /// The byte where it is spelt, which may be in a macro's definition. A pasted token has none.
    pub spelt: Option<usize>,
    /// The `#define`, `#undef` and `#pragma` lines since the token before.
    pub directives: Vec<Rc<str>>,
}

pub(crate) struct Expansion {
    pub tokens: Vec<Expanded>,
    /// What the text includes. None of it was read.
    pub headers: Vec<String>,
}

/// No macro is predefined, so the compiler's own stay as they are.
pub(crate) fn expand(text: &str) -> Result<Expansion, FrontendError> {
    let mut unit = Unit::default();
    unit.read_text(text).map_err(|refusal| refusal.located(&unit.files))?;
    // Copies of a token share its allocation.
    let originals = unit.written.iter().chain(unit.definitions.iter().flatten());
    let spellings: HashMap<*const u8, usize> =
        originals.map(|token| (token.text.as_ptr(), token.bytes.start)).collect();

    let (mut tokens, mut directives) = (Vec::new(), Vec::new());
    for piece in &unit.pieces {
        let (first, last) = (&unit.written[piece.written.start], &unit.written[piece.written.end - 1]);
        if first.kind == TokenKind::Directive {
            directives.push(first.text.clone());
        }
        tokens.extend(unit.tokens[piece.expanded.clone()].iter().map(|token| Expanded {
            text: token.text.clone(),
            follows_space: token.follows_space,
            written: first.bytes.start..last.bytes.end,
            spelt: spellings.get(&token.text.as_ptr()).copied(),
            directives: std::mem::take(&mut directives),
        }));
    }
    Ok(Expansion { tokens, headers: unit.unread_headers.into_iter().collect() })
}
