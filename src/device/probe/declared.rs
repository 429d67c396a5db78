//! The types of the names in OpenCL C, as far as its tokens show them.

use super::text::is_lanes;
use crate::source::editor::Editor;
use crate::source::lexer::is_name;

/// What a number, or each lane of a vector, is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DeclaredNumber {
    Byte,
    /// Any wider integer, or a `half`, which no probe changes either.
    Integer,
    F32,
    F64,
}

pub(super) struct PortDeclaration {
    /// Where it has the name.
    pub at: usize,
    /// `None` for a struct, or a type that was not followed.
    pub number: Option<DeclaredNumber>,
    pub is_pointer_or_array: bool,
}

pub(super) fn is_qualifier(token: &str) -> bool {
    let word = token.trim_matches('_');
    matches!(word, "const" | "volatile" | "restrict" | "global" | "local" | "constant" | "private")
}

pub(super) fn built_in(name: &str) -> Option<DeclaredNumber> {
    let is_among = |stems: &[&str]| stems.iter().any(|stem| name.strip_prefix(stem).is_some_and(is_lanes));
    let kinds: [(&[&str], DeclaredNumber); 4] = [
        (&["char", "uchar"], DeclaredNumber::Byte),
        (&["short", "ushort", "int", "uint", "long", "ulong", "unsigned", "half"], DeclaredNumber::Integer),
        (&["float"], DeclaredNumber::F32),
        (&["double"], DeclaredNumber::F64),
    ];
    kinds.into_iter().find(|(stems, _)| is_among(stems)).map(|(_, number)| number)
}

/// The number that the type's name at `at` stands for, directly or through a typedef or macro.
pub(super) fn number(text: &Editor<'_>, mut at: usize) -> Option<DeclaredNumber> {
    while built_in(text.at(at)).is_none() {
        let name = text.at(at);
        let is_typedef = |at: usize| {
            text.at(at + 1) == ";" && [2, 3].iter().any(|&back| text.at(at.wrapping_sub(back)) == "typedef")
        };
        let is_macro = |at: usize| text.before(at) == "define" && text.starts_line(at + 2);
        let definition = (0..at).rev().find(|&at| text.at(at) == name && (is_typedef(at) || is_macro(at)))?;
        let next = if is_typedef(definition) { definition - 1 } else { definition + 1 };
        if next >= at {
            return None;
        }
        at = next;
    }
    built_in(text.at(at))
}

/// The nearest declaration, before `used`, of the name that is there.
pub(super) fn declaration(text: &Editor<'_>, used: usize) -> Option<PortDeclaration> {
    (0..used).rev().filter(|&at| text.at(at) == text.at(used)).find_map(|at| declared_at(text, at))
}

pub(super) fn declared_at(text: &Editor<'_>, at: usize) -> Option<PortDeclaration> {
    let before = (0..at).rev().find(|&at| text.at(at) != "*" && !is_qualifier(text.at(at)))?;
    let has_star = (before..at).any(|at| text.at(at) == "*");
    let named = if text.at(before) == "," { first_of_statement(text, before)? } else { before };
    let number = number(text, named);
    // `a * b` and `f(a, b)` declare nothing.
    let is_other_type = named == before
        && is_name(text.at(named))
        && !matches!(text.at(named), "return" | "else" | "do" | "define")
        && (!has_star
            || is_qualifier(text.before(named))
            || matches!(text.before(named), ";" | "{" | "struct"));
    let is_pointer_or_array = has_star || text.at(at + 1) == "[";
    (number.is_some() || is_other_type).then_some(PortDeclaration { at, number, is_pointer_or_array })
}

/// The first token after the qualifiers of the statement that holds `comma`, unless that is in brackets.
fn first_of_statement(text: &Editor<'_>, comma: usize) -> Option<usize> {
    let start = (0..comma).rev().find(|&at| matches!(text.at(at), ";" | "{" | "}"))? + 1;
    let count = |bracket: &str| (start..comma).filter(|&at| text.at(at) == bracket).count();
    if count("(") != count(")") {
        return None;
    }
    (start..comma).find(|&at| !is_qualifier(text.at(at)))
}
