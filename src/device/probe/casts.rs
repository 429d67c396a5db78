//! Finds the places where a source depends on the size of its floats.

use std::ops::Range;

use super::text::is_lanes;
use crate::source::editor::Editor;
use crate::source::lexer::is_name;

use super::{ProbePrecision, shared};

/// OpenCL 1.2 adds floats atomically by swapping their bits. In each body that does, this makes the
/// integers as wide as the floats are to be, and gives those bodies.
pub(super) fn resize_swaps(text: &mut Editor<'_>, is_widening: bool) -> Vec<Range<usize>> {
    const SIZES: [[&str; 2]; 9] = [
        ["int", "long"],
        ["uint", "ulong"],
        ["as_int", "as_long"],
        ["as_uint", "as_ulong"],
        ["as_float", "as_double"],
        ["atomic_cmpxchg", "atom_cmpxchg"],
        ["atom_cmpxchg", "atom_cmpxchg"],
        ["atomic_xchg", "atom_xchg"],
        ["atom_xchg", "atom_xchg"],
    ];
    let mut bodies = super::text::bodies(text);
    bodies.retain(|body| body.clone().any(|at| text.at(at).ends_with("xchg")));
    let (from, to) = if is_widening { (0, 1) } else { (1, 0) };
    for at in bodies.iter().cloned().flatten() {
        let is_bare =
            text.at(at) == "unsigned" && !["int", "long", "short", "char"].contains(&text.at(at + 1));
        match SIZES.iter().find(|names| names[from] == text.at(at)) {
            Some(names) => text.set(at, names[to]),
            None if is_bare && is_widening => text.set(at, "ulong"),
            None => {}
        }
    }
    bodies
}

/// Refuses what lays a float over other bytes, where no type tells that it does, outside some bodies.
pub(super) fn refuse_overlays(text: &Editor<'_>, kept_in_step: &[Range<usize>]) -> Result<(), String> {
    let is_plain = |at: usize| {
        !is_name(text.at(at))
            || matches!(text.at(at + 1), ";" | "," | "[")
            || [
                "int", "uint", "char", "uchar", "short", "ushort", "long", "ulong", "unsigned", "signed",
                "struct",
            ]
            .iter()
            .any(|name| text.at(at).starts_with(name))
    };
    for at in (0..text.len()).filter(|at| !kept_in_step.iter().any(|body| body.contains(at))) {
        match text.at(at) {
            "union" => {
                let open = (at..at + 3).find(|&at| text.at(at) == "{");
                let stays_in_step = |body: &Range<usize>| {
                    body.clone().all(is_plain)
                        || ["float", "double"].iter().any(|float| holds_only(text, body.clone(), float))
                };
                if open
                    .and_then(|open| Some(open..text.closer(open)?))
                    .is_some_and(|body| !stays_in_step(&body))
                {
                    return Err("a union may lay a float over other bytes".into());
                }
            }
            name @ ("memcpy" | "__builtin_memcpy" | "memset" | "bit_cast" | "__builtin_bit_cast" | "asm"
            | "__asm__") => {
                return Err(format!("`{name}` may depend on the size of a float"));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Whether every member of a union is made of floats of one width, which stay in step when they grow.
fn holds_only(text: &Editor<'_>, body: Range<usize>, float: &str) -> bool {
    let is_float = |token: &str| token.strip_prefix(float).is_some_and(is_lanes);
    let is_type = |at: usize| {
        let starts_pointer = text.at(at + 1) == "*" && text.before(at) != "[";
        is_name(text.at(at)) && (is_name(text.at(at + 1)) || starts_pointer || text.at(at + 1) == "<")
    };
    let mut types = body.filter(|&at| is_type(at) && !matches!(text.at(at), "const" | "volatile"));
    types.all(|at| is_float(text.at(at)) && text.at(at + 1) != "*")
}

/// Makes each pointer cast of a C++ source trap if it runs between a float and another type, unless it only
/// carves shared memory. Gives the declarations that the checks need.
pub(super) fn check(text: &mut Editor<'_>, precision: ProbePrecision) -> Result<String, String> {
    let is_carved = precision == ProbePrecision::Extended && shared::can_be_carved(text);
    let has_aliases = shared::has_aliases(text);
    if has_aliases && (!is_carved || shared::separate_aliases(text).is_none()) {
        return Err("it declares dynamic shared memory as two types".into());
    }
    let pointer_types = pointer_types(text);
    let (mut has_casts, mut casts_to_double) = (false, false);
    for at in 0..text.len() {
        let is_named = matches!(text.at(at), "reinterpret_cast" | "static_cast");
        let open = at + usize::from(is_named);
        let Some(close) =
            (if is_named { super::text::angle_closer(text, open) } else { type_in_parentheses(text, open) })
        else {
            continue;
        };
        let target: Vec<&str> = (open + 1..close).map(|at| text.at(at)).collect();
        let is_qualifier = |token: &&str| token.starts_with("__restrict") || *token == "const";
        let last = target.iter().copied().rfind(|token| !is_qualifier(token)).unwrap_or_default();
        let is_pointer = matches!(last, "*" | "]") || pointer_types.contains(&last);
        let has_operand = is_name(text.at(close + 1)) || matches!(text.at(close + 1), "(" | "&" | "*");
        if last == "&" && has_operand && text.at(at) != "static_cast" {
            return Err("it casts a reference to another type".into());
        }
        let operand = close + 1 + usize::from(is_named);
        if !is_pointer || !has_operand || !has_aliases && is_only_view(text, operand) {
            continue;
        }
        has_casts = true;
        casts_to_double |= target.contains(&"double");
        if is_named {
            text.set(at, "portproof_cast_");
        } else {
            let target: Vec<&str> = (open + 1..close).map(|at| text.edited(at)).collect();
            text.set(close, format!(")(portproof_Cast_<{}>)", target.join(" ")));
        }
    }
    if !has_casts && !has_aliases {
        return Ok(String::new());
    }
    // Once both are f64, no check can tell a cast between them.
    let has_f32 = text.texts(text.all()).any(|token| token.strip_prefix("float").is_some_and(is_lanes));
    if precision == ProbePrecision::Double && has_f32 && (casts_to_double || shared::holds_doubles(text)) {
        return Err("a pointer may be cast between f32 and f64".into());
    }
    let between = if is_carved { include_str!("carved.cuh") } else { include_str!("uncarved.cuh") };
    Ok([include_str!("casts.cuh"), between].concat())
}

/// Where the parenthesis at `open` closes, if it may be that of a cast such as `(const T*)` or `(T (*)[8])`.
fn type_in_parentheses(text: &Editor<'_>, open: usize) -> Option<usize> {
    let follows_name =
        is_name(text.before(open)) && text.before(open) != "return" && text.before(open - 1) != "define";
    if text.at(open) != "(" || follows_name || !is_name(text.at(open + 1)) {
        return None;
    }
    let is_part = |token| is_name(token) || matches!(token, "*" | "&" | "::" | "<" | ">" | ",");
    let end = (open + 1..text.len()).find(|&at| !is_part(text.at(at)))?;
    let points_to_array = (0..4).map(|step| text.at(end + step)).eq(["(", "*", ")", "["]);
    text.closer(open).filter(|&close| close == end || points_to_array)
}

/// The names that a typedef or an alias gives to pointers.
fn pointer_types<'a>(text: &Editor<'a>) -> Vec<&'a str> {
    let name = |at: usize| {
        let end = || (at..text.len()).find(|&at| text.at(at) == ";");
        match text.at(at) {
            "typedef" => end().filter(|&end| text.before(end - 1) == "*").map(|end| text.before(end)),
            "using" => end().filter(|&end| text.before(end) == "*").map(|_| text.at(at + 1)),
            _ => None,
        }
    };
    (0..text.len()).filter_map(name).collect()
}

/// Whether the token names dynamic shared memory that is used in no other way than through one cast.
fn is_only_view(text: &Editor<'_>, operand: usize) -> bool {
    let name = text.at(operand);
    let is_declaration = |at: usize| {
        let statement =
            (0..at).rev().map(|at| text.at(at)).take_while(|token| !matches!(*token, ";" | "{" | "}"));
        (text.at(at + 1), text.at(at + 2)) == ("[", "]")
            && statement.take(16).any(|token| token == "__shared__")
    };
    if !is_name(name) || !matches!(text.at(operand + 1), ";" | ")") {
        return false;
    }
    let mut same = (0..text.len()).filter(|&at| text.at(at) == name);
    let previous = same.by_ref().take_while(|&at| at < operand).last();
    previous.is_some_and(is_declaration) && same.next().is_none_or(is_declaration)
}
