//! Turns preprocessed CUDA into C++ where a macro cannot, and finds what must be declined.
//!
//! A function that cannot be played gets a body that declines. The other kernels of its file still run.

use std::collections::{BTreeMap, BTreeSet};

use super::errors::Objection;
use super::order;
use super::outline::{self, FunctionOutline};
use super::tokens::Preprocessed;
use crate::device::backend::BackendError;
use crate::source::lexer::{is_float_literal, listed};
use crate::source::{leniency, ptx};

/// Stands for an `#include` line, so that only those in live `#if` branches count.
pub(super) const INCLUDE_MARK: &str = "portproof_include";

/// The namespaces and name prefixes of libraries that are not played, after their headers' prefixes.
const LIBRARIES: &[(&str, &str)] = &[
    ("cub/", "cub"),
    ("thrust/", "thrust"),
    ("cuda/", "cuda"),
    ("mma.h", "nvcuda wmma"),
    ("curand", "curand*"),
    ("cuda_pipeline", "__pipeline_*"),
    (
        "cooperative_groups",
        "coalesced_threads coalesced_group labeled_partition binary_partition this_cluster cluster_group \
         memcpy_async inclusive_scan exclusive_scan invoke_one*",
    ),
];
const UNPLAYED_TEXTURE_CALLS: &str =
    "tex1DLod tex2DLod tex3DLod tex1DGrad tex2DGrad tex3DGrad tex2Dgather texCubemap* surfCubemap*";
const INTEGER_NAMES: &str = "int* uint* ulong";

pub(super) struct Rewritten {
    pub text: String,
    /// The headers that it includes, each with the place that does.
    pub includes: BTreeMap<String, String>,
}

pub(super) fn rewrite(source: &str, objections: &[Objection]) -> Result<Rewritten, BackendError> {
    let mut tokens = Preprocessed::new(source);
    let functions = outline::functions(&tokens);
    let (mut includes, mut dynamic_names) = (BTreeMap::new(), Vec::new());
    let mut declined = order::hazards(&tokens, &functions);
    declined.extend(
        objections.iter().filter_map(|found| Some((tokens.last_at(&found.place)?, found.why.clone()))),
    );
    keep_own_integer_names(&mut tokens);
    for at in leniency::missing_template_keywords(&tokens) {
        let text = format!("{} template ", tokens.at(at));
        tokens.set(at, text);
    }
    let spelt = |range| tokens.joined(range);
    let ptx = Vec::from_iter(
        functions.iter().flat_map(|function| ptx::replacements(&tokens, function.body.clone(), &spelt)),
    );
    let played: BTreeSet<usize> = ptx.iter().map(|(range, _)| range.start).collect();
    ptx.into_iter().for_each(|(range, text)| tokens.replace(range, text));
    for at in (0..tokens.len()).filter(|at| !played.contains(at)) {
        let function = outline::enclosing(&functions, at);
        match tokens.at(at) {
            INCLUDE_MARK => {
                includes.entry(tokens.at(at + 1).trim_matches('"').to_owned()).or_insert(tokens.place(at));
                tokens.replace(at..at + 3, "");
            }
            "__shared__" => dynamic_names.extend(shared(&mut tokens, at, function.is_some())),
            "__launch_bounds__" => launch_bounds(&mut tokens, at, function),
            "__cluster_dims__" => {
                let end = tokens.end(at + 1) + 1;
                tokens.replace(at..end, "");
                declined.push((at, "thread block clusters are not played".into()));
            }
            "register" => tokens.set(at, ""),
            "using"
                if tokens.at(at + 1) == "namespace" && library(tokens.at(at + 2), &includes).is_some() =>
            {
                let end = tokens.statement(at).end;
                tokens.replace(at..end, "");
            }
            _ => declined.extend(why_not(&tokens, at, function, &includes).map(|why| (at, why))),
        }
    }
    hide_dynamic_arrays(&mut tokens, &functions, &dynamic_names);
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
fn keep_own_integer_names(tokens: &mut Preprocessed) {
    let declared = tokens.outermost(0..tokens.len()).filter_map(|at| match tokens.at(at) {
        "typedef" => Some(tokens.before(tokens.statement(at).end)),
        "using" if tokens.at(at + 2) == "=" => Some(tokens.at(at + 1)),
        _ => None,
    });
    let own: BTreeSet<&str> = declared.filter(|name| name.ends_with("_t") || *name == "ulong").collect();
    for at in 0..tokens.len() {
        if own.contains(tokens.at(at)) && listed(INTEGER_NAMES, tokens.at(at)) && tokens.before(at) != "::" {
            let own = format!("{}_", tokens.at(at));
            tokens.set(at, own);
        }
    }
}

/// The included header that `name` comes from, if it is of a library that is not played.
fn library<'a>(name: &str, includes: &'a BTreeMap<String, String>) -> Option<&'a String> {
    let (prefix, _) = LIBRARIES.iter().find(|(_, names)| listed(names, name))?;
    includes.keys().find(|header| header.starts_with(prefix))
}

/// Why the token at `at` cannot be played.
fn why_not(
    tokens: &Preprocessed,
    at: usize,
    function: Option<&FunctionOutline>,
    includes: &BTreeMap<String, String>,
) -> Option<String> {
    let (text, next) = (tokens.at(at), tokens.at(at + 1));
    let is_call = matches!(next, "(" | "<") && !matches!(tokens.before(at), "." | "->");
    let why = match text {
        "asm" | "__asm" | "__asm__" => "this inline PTX is not played",
        "<<<" if tokens.before(at) != "operator" => "a launch from device code is not played",
        _ if is_long_double(tokens, at) => "long double is wider on a CPU than on a GPU; use double",
        "clock" | "clock64" if next == "(" && is_call => "the GPU's clock cannot be played",
        "__activemask" if !function.is_some_and(|function| is_unconditional(tokens, at, function)) => {
            "__activemask depends on how the GPU schedules a branch, loop or call; use __ballot_sync"
        }
        "__shfl" | "__shfl_up" | "__shfl_down" | "__shfl_xor" | "__ballot" | "__any" | "__all" if is_call => {
            "a warp operation without a mask relies on lockstep; use its _sync form"
        }
        _ if is_call && listed(UNPLAYED_TEXTURE_CALLS, text) => {
            "mipmaps, cubemaps and texture gathers are not played"
        }
        _ => return library(text, includes).map(|header| format!("`{text}` of <{header}> is not played")),
    };
    Some(why.into())
}

fn is_long_double(tokens: &Preprocessed, at: usize) -> bool {
    let is_beside_long = tokens.at(at + 1) == "long" || tokens.before(at) == "long";
    tokens.at(at) == "double" && is_beside_long
        || is_float_literal(tokens.at(at)) && tokens.at(at).ends_with(['l', 'L'])
}

/// Whether every thread that has not returned reaches `at` exactly once.
fn is_unconditional(tokens: &Preprocessed, at: usize, function: &FunctionOutline) -> bool {
    let enclosing_braces = (function.body.start..at).filter(|&i| tokens.at(i) == "{" && tokens.end(i) > at);
    let start =
        tokens.outermost(function.body.start + 1..at).filter(|&i| matches!(tokens.at(i), ";" | "{")).last();
    let start = start.map_or(function.body.start, |i| tokens.end(i));
    function.is_kernel(tokens)
        && enclosing_braces.count() == 1
        && tokens.find(function.body.clone(), "goto").is_none()
        && !(start..at)
            .any(|i| matches!(tokens.at(i), "if" | "else" | "for" | "while" | "do" | "?" | "&&" | "||"))
}

/// The names that the declaration around `at` declares.
fn declarators(tokens: &Preprocessed, at: usize) -> Vec<usize> {
    let (mut names, mut angles, mut is_initialiser) = (Vec::new(), 0_usize, false);
    for i in tokens.outermost(at + 1..tokens.statement(at).end) {
        match tokens.at(i) {
            "<" if !is_initialiser => angles += 1,
            ">" => angles = angles.saturating_sub(1),
            "=" => is_initialiser = true,
            "," => is_initialiser = false,
            _ if tokens.is_name(i) && angles == 0 && !is_initialiser => {
                names.extend(matches!(tokens.at(i + 1), "[" | "," | ";" | "=" | "{").then_some(i));
            }
            _ => {}
        }
    }
    names
}

/// The compiler takes arrays of two names for different memory. So where dynamic shared memory has several,
/// it is not shown where a name at file scope leads.
fn hide_dynamic_arrays(tokens: &mut Preprocessed, functions: &[FunctionOutline], declared: &[usize]) {
    let names: BTreeSet<&str> = declared.iter().map(|&at| tokens.at(at)).collect();
    if names.len() < 2 {
        return;
    }
    let at_file_scope = declared.iter().filter(|&&at| outline::enclosing(functions, at).is_none());
    let hidden: BTreeSet<&str> = at_file_scope.map(|&at| tokens.at(at)).collect();
    for at in functions.iter().flat_map(|function| function.body.clone()) {
        let is_declared_or_member = matches!(tokens.before(at), "." | "->" | "::")
            || tokens.is_name(at.saturating_sub(1)) && !matches!(tokens.before(at), "return" | "else");
        if hidden.contains(tokens.at(at)) && !is_declared_or_member {
            let text = format!("portproof::hidden({})", tokens.at(at));
            tokens.set(at, text);
        }
    }
}

/// Gives the names that it declares for dynamic shared memory.
fn shared(tokens: &mut Preprocessed, at: usize, is_in_function: bool) -> Vec<usize> {
    let statement = tokens.statement(at);
    let is_dynamic = tokens.find(statement.start..statement.end, "extern").is_some();
    for i in tokens.outermost(statement).collect::<Vec<_>>() {
        let with_brackets = i..tokens.after(i + 1);
        match tokens.at(i) {
            "static" => tokens.set(i, ""),
            "extern" if is_in_function => tokens.set(i, ""),
            // Its own alignment is already as wide as any that a GPU asks for.
            "alignas" => tokens.replace(with_brackets, ""),
            "__attribute__" if is_dynamic => tokens.replace(with_brackets, ""),
            _ => {}
        }
    }
    if !is_dynamic {
        tokens.set(at, "PORTPROOF_SHARED");
        return Vec::new();
    }
    tokens.set(at, if is_in_function { "" } else { "__thread" });
    let end = tokens.statement(at).end;
    let names = declarators(tokens, at);
    for &declarator in &names {
        let name = tokens.at(declarator);
        let Some(after) = tokens.outermost(declarator..end + 1).find(|&i| matches!(tokens.at(i), "," | ";"))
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
        let ending = format!(" {binding}{}", tokens.at(after));
        tokens.set(after, ending);
    }
    names
}

fn launch_bounds(tokens: &mut Preprocessed, at: usize, function: Option<&FunctionOutline>) {
    let bounds = at + 1..(tokens.end(at + 1) + 1).min(tokens.len());
    if let Some(function) = function {
        let opening = format!(
            "{} portproof::launch_bounds{};",
            tokens.edited(function.body.start),
            tokens.joined(bounds.clone())
        );
        tokens.set(function.body.start, opening);
    }
    tokens.replace(at..bounds.end, "");
}
