//! What the shared memory of a CUDA source means for widening it.

use std::collections::HashMap;
use std::ops::Range;

use super::text::is_lanes;
use crate::source::editor::Editor;
use crate::source::lexer::is_name;

/// The tokens of each `__shared__` declaration, up to its first `[` or its end.
fn declarations<'a>(text: &Editor<'a>) -> Vec<Vec<&'a str>> {
    let is_boundary = |at: &usize| matches!(text.at(*at), ";" | "{" | "}" | "");
    let declaration = |at: usize| {
        let start = (0..at).rev().find(is_boundary).map_or(0, |boundary| boundary + 1);
        let all = (start..).take_while(|at| !is_boundary(at)).map(|at| text.at(at));
        all.take_while(|token| *token != "[").collect()
    };
    (0..text.len()).filter(|&at| text.at(at) == "__shared__").map(declaration).collect()
}

/// Whether an array of doubles is shared, whose elements may then be the units of an offset.
pub(super) fn holds_doubles(text: &Editor<'_>) -> bool {
    declarations(text).iter().flatten().any(|token| token.strip_prefix("double").is_some_and(is_lanes))
}

/// Whether it has shared memory, and carved.cuh can give each size that it takes the value that it had.
pub(super) fn can_be_carved(text: &Editor<'_>) -> bool {
    let is_struct = |name: &str| {
        let is_named = |at: usize| matches!(text.before(at), "struct" | "class" | "}") && text.at(at) == name;
        name == "struct"
            || is_name(name)
                && (0..text.len()).any(|at| is_named(at) && matches!(text.at(at + 1), "{" | ";" | ":"))
    };
    let is_obstacle = |at: usize| match text.at(at) {
        "sizeof" => !matches!(text.at(at + 1), "(" | "...") || is_struct(text.at(at + 2)),
        token => matches!(token, "alignof" | "__alignof" | "__alignof__" | "packed" | "__packed__" | "pack"),
    };
    text.texts(text.all()).any(|token| token == "__shared__") && !(0..text.len()).any(is_obstacle)
}

/// Where each `extern __shared__` array is named.
fn dynamic_arrays(text: &Editor<'_>) -> Vec<usize> {
    let is_dynamic =
        |&at: &usize| text.at(at) == "__shared__" && [text.before(at), text.at(at + 1)].contains(&"extern");
    let name = |at: usize| (at..text.len()).find(|&at| text.at(at + 1) == "[");
    (0..text.len()).filter(is_dynamic).filter_map(name).collect()
}

/// Whether a function sees dynamic shared memory as two types with no cast between them: through two
/// `extern` arrays, or two instances of a helper such as the CUDA samples' `SharedMemory<T>`.
pub(super) fn has_aliases(text: &Editor<'_>) -> bool {
    let (arrays, bodies) = (dynamic_arrays(text), super::text::bodies(text));
    let is_outside = |at: &&usize| !bodies.iter().any(|body| body.contains(at));
    let outside: HashMap<&str, &str> =
        arrays.iter().filter(is_outside).map(|&at| (text.at(at), text.before(at))).collect();
    let is_helper = |body: &&Range<usize>| {
        matches!(text.at(body.start.wrapping_sub(2)), "struct" | "class")
            && arrays.iter().any(|at| body.contains(at))
    };
    let helpers: Vec<&str> = bodies.iter().filter(is_helper).map(|body| text.before(body.start)).collect();
    let element = |at: usize| {
        if arrays.contains(&at) {
            Some(text.before(at))
        } else if helpers.contains(&text.at(at)) && text.at(at + 1) == "<" {
            Some(text.at(at + 2))
        } else {
            outside.get(text.at(at)).copied()
        }
    };
    bodies.iter().any(|body| !grow_alike(&body.clone().filter_map(element).collect::<Vec<_>>()))
}

fn grow_alike(types: &[&str]) -> bool {
    let is_integer = |name: &&str| matches!(*name, "char" | "short" | "int" | "long" | "unsigned");
    let is_f32 = |name: &&str| name.strip_prefix("float").is_some_and(is_lanes);
    types.iter().all(is_integer) || types.iter().all(is_f32) || types.iter().all(|name| *name == types[0])
}

/// Makes each dynamic array a cast from bytes, which carved.cuh then keeps apart from those of other types.
/// That takes a statement, so it fails for an array outside a function.
pub(super) fn separate_aliases(text: &mut Editor<'_>) -> Option<()> {
    let bodies = super::text::bodies(text);
    for at in dynamic_arrays(text) {
        let end = (at..text.len()).find(|&at| matches!(text.at(at), ";" | ","))?;
        if text.at(end) == "," || !bodies.iter().any(|body| body.contains(&at)) {
            return None;
        }
        let name = text.at(at);
        text.set(at, format!("portproof_{name}_"));
        text.set(end, format!("; auto* const {name} = portproof_from_bytes_(portproof_{name}_);"));
    }
    Some(())
}
