//! What the probes look for in text that is not preprocessed.

use std::ops::Range;

use crate::source::editor::Editor;
use crate::source::lexer::split;

/// The outermost pairs of braces, besides those of namespaces and of `extern "C"`.
pub(super) fn bodies(text: &Editor) -> Vec<Range<usize>> {
    let is_scope = |open: usize| {
        let before = [text.before(open), text.at(open.wrapping_sub(2))];
        before.contains(&"namespace") || before[1] == "extern"
    };
    let (mut bodies, mut at) = (Vec::new(), 0);
    while let Some(open) = (at..text.len()).find(|&at| text.at(at) == "{" && !is_scope(at)) {
        at = text.closer(open).unwrap_or(text.len());
        bodies.push(open..at);
    }
    bodies
}

/// The `>` that ends the template arguments which start at `open`.
pub(super) fn angle_closer(text: &Editor, open: usize) -> Option<usize> {
    let mut depth = 0;
    text.outermost(open..text.len()).find(|&at| {
        depth += match text.at(at) {
            "<" => 1,
            closer @ (">" | ">>" | ">>>") => -(closer.len() as i32),
            _ => 0,
        };
        depth <= 0
    })
}

/// Whether a token outside comments is `word`, or `word` with a number of lanes.
pub(crate) fn has_word(source: &str, word: &str) -> bool {
    split(source).into_iter().filter_map(|token| token.strip_prefix(word)).any(is_lanes)
}

pub(super) fn is_lanes(suffix: &str) -> bool {
    ["", "1", "2", "3", "4", "8", "16"].contains(&suffix)
}
