//! What the shared memory of a CUDA source means for widening it.

use std::collections::HashMap;

use super::text::{Text, is_lanes, is_name};

/// The tokens of each `__shared__` declaration, up to its first `[` or its end.
fn declarations<'a>(text: &Text<'a>) -> Vec<Vec<&'a str>> {
    let is_boundary = |at: &usize| matches!(text.at(*at), ";" | "{" | "}" | "");
    let declaration = |at: usize| {
        let start = (0..at).rev().find(is_boundary).map_or(0, |boundary| boundary + 1);
        let all = (start..).take_while(|at| !is_boundary(at)).map(|at| text.at(at));
        all.take_while(|token| *token != "[").collect()
    };
    (0..text.len()).filter(|&at| text.at(at) == "__shared__").map(declaration).collect()
}

/// Whether an array of doubles is shared, whose elements may then be the units of an offset.
pub(super) fn holds_doubles(text: &Text<'_>) -> bool {
    declarations(text).iter().flatten().any(|token| token.strip_prefix("double").is_some_and(is_lanes))
}

/// Whether it has shared memory, and carved.cuh can give each size that it takes the value that it had.
pub(super) fn can_be_carved(text: &Text<'_>) -> bool {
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
    text.all().any(|token| token == "__shared__") && !(0..text.len()).any(is_obstacle)
}

/// Refuses a function that sees dynamic shared memory as two types with no cast between them: through two
/// `extern` arrays, or two instances of a helper such as the CUDA samples' `SharedMemory<T>`.
pub(super) fn refuse_aliases(text: &Text<'_>) -> Result<(), String> {
    let is_dynamic =
        |at: usize| text.at(at) == "__shared__" && [text.before(at), text.at(at + 1)].contains(&"extern");
    let array_at = |at: usize| (at..text.len()).find(|&at| text.at(at + 1) == "[");
    let bodies = text.bodies();
    let (mut outside, mut helpers) = (HashMap::new(), Vec::new());
    for at in (0..text.len()).filter(|&at| is_dynamic(at)) {
        if let Some(array) = array_at(at).filter(|_| !bodies.iter().any(|body| body.contains(&at))) {
            outside.insert(text.at(array), text.before(array));
        }
    }
    for at in
        (0..text.len()).filter(|&at| matches!(text.at(at), "struct" | "class") && text.at(at + 2) == "{")
    {
        if (at..text.close(at + 2).unwrap_or(at)).any(is_dynamic) {
            helpers.push(text.at(at + 1));
        }
    }
    for body in bodies {
        let mut elements: Vec<&str> = Vec::new();
        for at in body {
            if is_dynamic(at) {
                elements.extend(array_at(at).map(|array| text.before(array)));
            } else if helpers.contains(&text.at(at)) && text.at(at + 1) == "<" {
                elements.push(text.at(at + 2));
            } else {
                elements.extend(outside.get(text.at(at)));
            }
        }
        let is_integer = |name: &&str| matches!(*name, "char" | "short" | "int" | "long" | "unsigned");
        let is_f32 = |name: &&str| name.strip_prefix("float").is_some_and(is_lanes);
        let grow_alike = elements.iter().all(is_integer) || elements.iter().all(is_f32);
        if !grow_alike && elements.iter().any(|element| *element != elements[0]) {
            return Err("it declares dynamic shared memory as two types".into());
        }
    }
    Ok(())
}
