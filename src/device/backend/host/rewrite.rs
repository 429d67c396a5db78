//! Turns preprocessed CUDA into C++ where a macro cannot, and finds what must be declined.
//!
//! A function that cannot be played gets a body that declines. The other kernels of its file still run.

use std::collections::{BTreeMap, BTreeSet};

use super::errors::Objection;
use super::order;
use super::outline::{self, Function};
use super::tokens::Tokens;
use crate::device::backend::BackendError;

/// Stands for an `#include` line, so that only those in live `#if` branches count.
pub(super) const INCLUDE_MARK: &str = "portproof_include";

/// The namespaces and name prefixes of libraries that are not played, after their headers' prefixes.
const LIBRARIES: &[(&str, &[&str])] = &[
    ("cub/", &["cub"]),
    ("thrust/", &["thrust"]),
    ("cuda/", &["cuda"]),
    ("mma.h", &["nvcuda", "wmma"]),
    ("curand", &["curand*"]),
    ("cuda_fp8", &["__nv_fp8*"]),
    ("cuda_pipeline", &["__pipeline_*"]),
    (
        "cooperative_groups",
        &[
            "coalesced_threads",
            "coalesced_group",
            "labeled_partition",
            "binary_partition",
            "this_cluster",
            "cluster_group",
            "memcpy_async",
            "inclusive_scan",
            "exclusive_scan",
            "invoke_one*",
        ],
    ),
];
const UNPLAYED_TEXTURE_CALLS: &[&str] = &[
    "tex1DLod",
    "tex2DLod",
    "tex3DLod",
    "tex1DGrad",
    "tex2DGrad",
    "tex3DGrad",
    "tex2Dgather",
    "texCubemap*",
    "surfCubemap*",
];
const INTEGER_NAMES: &[&str] = &["int*", "uint*", "ulong"];

pub(super) struct Rewritten {
    pub text: String,
    /// The headers that it includes, each with the place that does.
    pub includes: BTreeMap<String, String>,
}

pub(super) fn rewrite(source: &str, objections: &[Objection]) -> Result<Rewritten, BackendError> {
    let mut tokens = Tokens::new(source);
    let functions = outline::functions(&tokens);
    let mut includes = BTreeMap::new();
    let mut declined = order::hazards(&tokens, &functions);
    declined.extend(
        objections.iter().filter_map(|found| Some((tokens.last_at(&found.place)?, found.why.clone()))),
    );
    keep_own_integer_names(&mut tokens);
    for at in 0..tokens.len() {
        let function = outline::enclosing(&functions, at);
        match tokens.text(at) {
            INCLUDE_MARK => {
                includes.entry(tokens.text(at + 1).trim_matches('"').to_owned()).or_insert(tokens.place(at));
                tokens.replace(at..at + 3, "");
            }
            "__shared__" => shared(&mut tokens, at, function.is_some()),
            "__launch_bounds__" => launch_bounds(&mut tokens, at, function),
            "__cluster_dims__" => {
                tokens.replace(at..tokens.close(at + 1) + 1, "");
                declined.push((at, "thread block clusters are not played".into()));
            }
            "register" => tokens.set(at, ""),
            "using"
                if tokens.text(at + 1) == "namespace"
                    && library(tokens.text(at + 2), &includes).is_some() =>
            {
                tokens.replace(at..tokens.statement(at).end, "");
            }
            _ => declined.extend(why_not(&tokens, at, function, &includes).map(|why| (at, why))),
        }
    }
    // Backwards, so that the first objection to a function is the one that stays.
    declined.sort();
    let mut emptied = BTreeMap::new();
    for (at, why) in declined.into_iter().rev() {
        let message = format!("{}: {why}", tokens.place(at));
        match outline::enclosing(&functions, at) {
            Some(function) => drop(emptied.insert(function.body.start, (function, message))),
            // Only a type or a constant can reach a kernel without a call, and only these would compile.
            None if is_long_double(&tokens, at) => return Err(BackendError::Unsupported(message)),
            None => {}
        }
    }
    for (function, message) in emptied.into_values() {
        let message = message.replace('\\', "\\\\").replace('"', "\\\"");
        tokens.replace(function.body.clone(), format!("{{ portproof::decline(\"@{message}\"); }}"));
    }
    Ok(Rewritten { text: tokens.render(), includes })
}

/// NVRTC has no <stdint.h>, so source written for it declares such types, not always as the prelude does.
fn keep_own_integer_names(tokens: &mut Tokens) {
    let declared = tokens.outermost(0..tokens.len()).filter_map(|at| match tokens.text(at) {
        "typedef" => Some(tokens.previous(tokens.statement(at).end)),
        "using" if tokens.text(at + 2) == "=" => Some(tokens.text(at + 1)),
        _ => None,
    });
    let own: BTreeSet<&str> = declared.filter(|name| name.ends_with("_t") || *name == "ulong").collect();
    for at in 0..tokens.len() {
        if own.contains(tokens.text(at))
            && matches_any(tokens.text(at), INTEGER_NAMES)
            && tokens.previous(at) != "::"
        {
            tokens.set(at, format!("{}_", tokens.text(at)));
        }
    }
}

fn matches_any(name: &str, patterns: &[&str]) -> bool {
    patterns
        .iter()
        .any(|pattern| pattern.strip_suffix('*').map_or(name == *pattern, |start| name.starts_with(start)))
}

/// The included header that `name` comes from, if it is of a library that is not played.
fn library<'a>(name: &str, includes: &'a BTreeMap<String, String>) -> Option<&'a String> {
    let (prefix, _) = LIBRARIES.iter().find(|(_, names)| matches_any(name, names))?;
    includes.keys().find(|header| header.starts_with(prefix))
}

/// Why the token at `at` cannot be played.
fn why_not(
    tokens: &Tokens,
    at: usize,
    function: Option<&Function>,
    includes: &BTreeMap<String, String>,
) -> Option<String> {
    let (text, next) = (tokens.text(at), tokens.text(at + 1));
    let is_call = matches!(next, "(" | "<") && !matches!(tokens.previous(at), "." | "->");
    let why = match text {
        "asm" | "__asm" | "__asm__" if !is_empty_asm(tokens, at) => "inline PTX cannot run on a CPU",
        "<<<" if tokens.previous(at) != "operator" => "a launch from device code is not played",
        _ if is_long_double(tokens, at) => "long double is wider on a CPU than on a GPU; use double",
        "clock" | "clock64" if next == "(" && is_call => "the GPU's clock cannot be played",
        "__activemask" if !function.is_some_and(|function| is_unconditional(tokens, at, function)) => {
            "__activemask depends on how the GPU schedules a branch, loop or call; use __ballot_sync"
        }
        "__shfl" | "__shfl_up" | "__shfl_down" | "__shfl_xor" | "__ballot" | "__any" | "__all" if is_call => {
            "a warp operation without a mask relies on lockstep; use its _sync form"
        }
        _ if is_call && matches_any(text, UNPLAYED_TEXTURE_CALLS) => {
            "mipmaps, cubemaps and texture gathers are not played"
        }
        _ => return library(text, includes).map(|header| format!("`{text}` of <{header}> is not played")),
    };
    Some(why.into())
}

fn is_long_double(tokens: &Tokens, at: usize) -> bool {
    let is_beside_long = tokens.text(at + 1) == "long" || tokens.previous(at) == "long";
    tokens.text(at) == "double" && is_beside_long || is_long_double_literal(tokens.text(at))
}

fn is_long_double_literal(text: &str) -> bool {
    let is_hex = text.starts_with("0x") || text.starts_with("0X");
    text.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        && text.ends_with(['l', 'L'])
        && text.contains(if is_hex { ['.', 'p', 'P'] } else { ['.', 'e', 'E'] })
}

/// Whether this is `asm volatile("" ::: "memory")`, which means the same everywhere.
fn is_empty_asm(tokens: &Tokens, at: usize) -> bool {
    tokens.find(at..at + 3, "(").is_some_and(|open| {
        (open + 1..tokens.close(open)).all(|i| matches!(tokens.text(i), "\"\"" | ":" | "::" | "\"memory\""))
    })
}

/// Whether every thread that has not returned reaches `at` exactly once.
fn is_unconditional(tokens: &Tokens, at: usize, function: &Function) -> bool {
    let enclosing_braces =
        (function.body.start..at).filter(|&i| tokens.text(i) == "{" && tokens.close(i) > at);
    let start =
        tokens.outermost(function.body.start + 1..at).filter(|&i| matches!(tokens.text(i), ";" | "{")).last();
    let start = start.map_or(function.body.start, |i| tokens.close(i));
    function.is_kernel(tokens)
        && enclosing_braces.count() == 1
        && tokens.find(function.body.clone(), "goto").is_none()
        && !(start..at)
            .any(|i| matches!(tokens.text(i), "if" | "else" | "for" | "while" | "do" | "?" | "&&" | "||"))
}

/// The names that the declaration around `at` declares.
fn declarators(tokens: &Tokens, at: usize) -> Vec<usize> {
    let (mut names, mut angles, mut is_initialiser) = (Vec::new(), 0_usize, false);
    for i in tokens.outermost(at + 1..tokens.statement(at).end) {
        match tokens.text(i) {
            "<" if !is_initialiser => angles += 1,
            ">" => angles = angles.saturating_sub(1),
            "=" => is_initialiser = true,
            "," => is_initialiser = false,
            _ if tokens.is_name(i) && angles == 0 && !is_initialiser => {
                names.extend(matches!(tokens.text(i + 1), "[" | "," | ";" | "=" | "{").then_some(i));
            }
            _ => {}
        }
    }
    names
}

fn shared(tokens: &mut Tokens, at: usize, is_in_function: bool) {
    let statement = tokens.statement(at);
    let is_dynamic = tokens.find(statement.start..statement.end, "extern").is_some();
    for i in tokens.outermost(statement).collect::<Vec<_>>() {
        match tokens.text(i) {
            "static" => tokens.set(i, ""),
            "extern" if is_in_function => tokens.set(i, ""),
            // Its own alignment is already as wide as any that a GPU asks for.
            "alignas" => tokens.replace(i..tokens.close(i + 1) + 1, ""),
            "__attribute__" if is_dynamic => tokens.replace(i..tokens.close(i + 1) + 1, ""),
            _ => {}
        }
    }
    if !is_dynamic {
        return tokens.set(at, "PORTPROOF_SHARED");
    }
    tokens.set(at, if is_in_function { "" } else { "__thread" });
    let end = tokens.statement(at).end;
    for declarator in declarators(tokens, at) {
        let name = tokens.text(declarator);
        let Some(after) =
            tokens.outermost(declarator..end + 1).find(|&i| matches!(tokens.text(i), "," | ";"))
        else {
            continue;
        };
        // GCC drops an assembler name inside a template, so there it is a reference.
        let binding = if is_in_function {
            tokens.set(declarator, format!("(&{name})"));
            format!("= reinterpret_cast<decltype({name})>(portproof_dynamic_shared)")
        } else {
            "asm(\"portproof_dynamic_shared\")".into()
        };
        tokens.set(after, format!(" {binding}{}", tokens.text(after)));
    }
}

fn launch_bounds(tokens: &mut Tokens, at: usize, function: Option<&Function>) {
    let bounds = at + 1..(tokens.close(at + 1) + 1).min(tokens.len());
    if let Some(function) = function {
        tokens.set(
            function.body.start,
            format!("{{ portproof::launch_bounds{};", tokens.joined(bounds.clone())),
        );
    }
    tokens.replace(at..bounds.end, "");
}
