//! What nvcc accepts, and other compilers do not.

use std::collections::HashSet;

use super::cursor::TokenCursor;
use super::lexer::is_name;

/// Each `.` or `->` that needs the word `template` after it, as in `row.sum<3>(x)` where the type of `row` is a parameter.
/// The word is allowed before any member template, so no type has to be known.
pub(crate) fn missing_template_keywords(tokens: &TokenCursor<&str>) -> Vec<usize> {
    let declared = tokens.all().filter(|&at| tokens.at(at) == "template" && tokens.at(at + 1) == "<");
    let brackets = declared.filter_map(|at| {
        let head = at..tokens.find_outside_brackets(at, &["{", ";"]);
        tokens.outermost(head).find(|&open| {
            tokens.at(open) == "(" && is_name(tokens.before(open)) && !tokens.before(open).starts_with("__")
        })
    });
    let templates: HashSet<&str> = brackets.map(|open| tokens.before(open)).collect();
    // `a.size < n` compares a member that only shares a template's name.
    let is_called = |angle: usize| {
        let end = tokens.find_outside_brackets(angle, &[";", "&&", "||", "?"]);
        tokens.outermost(angle..end).any(|at| tokens.at(at) == "(" && tokens.before(at).ends_with('>'))
    };
    let is_missing = |&at: &usize| {
        matches!(tokens.at(at), "." | "->")
            && templates.contains(tokens.at(at + 1))
            && tokens.at(at + 2) == "<"
            && is_called(at + 2)
    };
    tokens.all().filter(is_missing).collect()
}
