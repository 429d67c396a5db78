//! Rewrites the words of a file that no C++ compiler takes, in all its branches and macros.

use std::collections::HashSet;
use std::ops::Range;

use super::edits::{Edit, EditedFile};
use crate::source::cursor::TokenCursor;
use crate::source::lexer::{Token, listed, tokenize};

/// Of the tokens between `<<<` and `>>>`, and of those of a kernel's template arguments.
const LONGEST: usize = 1000;

pub(super) fn rewrite(file: &mut EditedFile) {
    let tokens = tokenize(&file.text, 0);
    let cursor: TokenCursor<&str> = tokens.iter().map(|token| &*token.text).collect();
    let bytes = |range: Range<usize>| tokens[range.start].bytes.start..tokens[range.end - 1].bytes.end;
    // Those like `#define SHAPE(a, b) <<<a, b>>>`, whose calls move as a whole.
    let mut configuring = HashSet::new();
    for i in cursor.all() {
        let (whole, text) = if let Some((whole, inside)) = configuration(&cursor, i) {
            let inside = tokens[inside.start - 1].bytes.end..tokens[inside.end].bytes.start;
            (whole, format!("CUDA_LAUNCH({})", file.text[inside].trim_matches(' ')))
        } else if configuring.contains(cursor.at(i))
            && cursor.at(i + 1) == "("
            && cursor.before(i) != "define"
        {
            let whole = i..cursor.after(i + 1);
            (whole.clone(), file.text[bytes(whole)].into())
        } else {
            // The C++ library has this word in its attributes, so it cannot be a macro.
            if cursor.at(i) == "__noinline__"
                && !matches!(cursor.before(i), "(" | "define" | "ifdef" | "ifndef")
            {
                file.edits.push(Edit::new(bytes(i..i + 1), "__attribute__((noinline))".into()));
            }
            continue;
        };
        let Some(callee) = callee(&tokens, &cursor, i) else { continue };
        if cursor.before(callee) == "define" {
            configuring.insert(cursor.at(callee));
            file.edits.push(Edit::new(bytes(whole), text));
        } else {
            let (start, whole) = (tokens[callee].bytes.start, bytes(whole));
            file.edits.extend([Edit::new(start..start, text + " "), Edit::new(whole, String::new())]);
        }
    }
}

/// The tokens of the `<<<...>>>` that starts at `start`, and those inside. Editors put spaces in the brackets.
fn configuration(cursor: &TokenCursor<&str>, start: usize) -> Option<(Range<usize>, Range<usize>)> {
    let after_three = |from: usize, bracket: &str| {
        (from + 1..from + 4).find(|&end| cursor.texts(from..end).collect::<String>() == bracket.repeat(3))
    };
    if !cursor.at(start).starts_with('<') || matches!(cursor.before(start), "operator" | "<") {
        return None;
    }
    let first = after_three(start, "<")?;
    let inside = cursor.outermost(first..cursor.len()).take(LONGEST);
    inside
        .take_while(|&i| !matches!(cursor.at(i), ";" | ")" | "}"))
        .find_map(|i| Some((start..after_three(i, ">")?, first..i)))
}

/// The first token of the expression that ends before `end`, such as `ns::k<T>` or `(*table[i])`.
fn callee(tokens: &[Token], cursor: &TokenCursor<&str>, end: usize) -> Option<usize> {
    let is_name = |i: usize| {
        tokens.get(i).is_some_and(Token::is_word) && !listed("if else do for while return", cursor.at(i))
    };
    let mut start = end;
    loop {
        let last = start.checked_sub(1)?;
        start = match cursor.at(last) {
            ")" | "]" => cursor.partner(last)?,
            ">" | ">>" | ">>>" => opening_angle(cursor, last)?,
            _ => last,
        };
        let before = start.wrapping_sub(1);
        // What stands before the body of a macro is no part of it.
        let is_body = cursor.before(before) == "define" && tokens[start].follows_space;
        let is_suffix =
            start != last && (cursor.at(start) != "(" || is_name(before) || cursor.at(before) == ">");
        if is_body || tokens[start].starts_line && cursor.at(start) == "(" {
            return Some(start);
        } else if matches!(cursor.at(before), "::" | "##" | "." | "->") {
            start = before;
            if cursor.at(start) == "::" && !is_name(start.wrapping_sub(1)) && cursor.before(start) != ">" {
                return Some(start);
            }
        } else if !is_suffix {
            return Some(start);
        }
    }
}

fn opening_angle(cursor: &TokenCursor<&str>, closer: usize) -> Option<usize> {
    let (mut i, mut depth) = (closer, 0);
    for _ in 0..LONGEST {
        match cursor.at(i) {
            word @ (">" | ">>" | ">>>") => depth += word.len(),
            "<" if depth == 1 => return Some(i),
            "<" => depth -= 1,
            ")" | "]" => i = cursor.partner(i)?,
            _ => {}
        }
        i = i.checked_sub(1)?;
    }
    None
}
