//! Finds the places where a source depends on the size of its floats.

use std::ops::Range;

use super::text::{Text, is_name};

/// OpenCL 1.2 adds floats atomically by swapping their bits. In each body that does, this makes the
/// integers as wide as the floats are to be, and gives those bodies.
pub(super) fn resize_swaps(text: &mut Text<'_>, is_widening: bool) -> Vec<Range<usize>> {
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
    let (mut bodies, mut at) = (Vec::new(), 0);
    while let Some(open) = (at..text.len()).find(|&at| text.at(at) == "{") {
        at = text.close(open).unwrap_or(text.len());
        bodies.extend(Some(open..at).filter(|body| body.clone().any(|at| text.at(at).ends_with("xchg"))));
    }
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
pub(super) fn refuse_overlays(text: &Text<'_>, kept_in_step: &[Range<usize>]) -> Result<(), String> {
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
                if open
                    .and_then(|open| Some(open..text.close(open)?))
                    .is_some_and(|mut body| !body.all(is_plain))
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

/// Makes each pointer cast of a C++ source trap if it runs between a float and another type.
/// Gives the declarations that the checks need.
pub(super) fn check(text: &mut Text<'_>) -> Result<&'static str, String> {
    let mut header = "";
    for at in 0..text.len() {
        let is_named = matches!(text.at(at), "reinterpret_cast" | "static_cast");
        let open = at + usize::from(is_named);
        let starts_cast = text.at(at) == "(" && (!is_name(text.before(at)) || text.before(at) == "return");
        let is_type = |close: &usize| {
            let is_part = |token| is_name(token) || matches!(token, "*" | "&" | "::" | "<" | ">" | ",");
            is_named || is_name(text.at(open + 1)) && (open + 1..*close).all(|at| is_part(text.at(at)))
        };
        if (0..4).map(|step| text.at(at + step)).eq(["(", "*", ")", "["]) {
            return Err("it casts a pointer to an array type".into());
        }
        let Some(close) = (is_named || starts_cast).then(|| text.close(open)).flatten().filter(is_type)
        else {
            continue;
        };
        let last = (open..close)
            .rev()
            .map(|at| text.at(at))
            .find(|token| !token.starts_with("__restrict") && *token != "const");
        let has_operand = is_name(text.at(close + 1)) || matches!(text.at(close + 1), "(" | "&" | "*");
        if last == Some("&") && has_operand && text.at(at) != "static_cast" {
            return Err("it casts a reference to another type".into());
        } else if last != Some("*") || !has_operand || is_only_view(text, close + 1 + usize::from(is_named)) {
            continue;
        }
        header = include_str!("casts.cuh");
        if is_named {
            text.set(at, "portproof_cast_");
        } else {
            let target: Vec<&str> = (open + 1..close).map(|at| text.edited(at)).collect();
            text.set(close, format!(")(portproof_Cast_<{}>)", target.join(" ")));
        }
    }
    Ok(header)
}

/// Whether the token names dynamic shared memory that is used in no other way than through one cast.
fn is_only_view(text: &Text<'_>, operand: usize) -> bool {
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
