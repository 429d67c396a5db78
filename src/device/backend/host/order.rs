//! Finds calls whose result depends on the order in which their arguments are evaluated.
//!
//! C++ leaves that order open. nvcc goes from left to right and GCC from right to left, so
//! `make_float2(next(&seed), next(&seed))` would come out swapped. GCC also breaks the order that C++17 gives the sides
//! of an assignment or a shift, as in `items[count] = next(&count)`. Names are matched without types.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::outline::FunctionOutline;
use super::tokens::Preprocessed;

const ASSIGNMENTS: &[&str] = &["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"];
const STATEMENTS: &[&str] = &["if", "for", "while", "switch", "return"];
/// Calls nested deeper than this are not looked into, which keeps the search linear.
const MAX_NESTING: usize = 64;
const MAX_OPERAND_TOKENS: usize = 256;

/// What a function changes: the arguments at some positions, or the object that it is called on.
#[derive(Clone, Default, PartialEq)]
struct Effects {
    arguments: HashSet<usize>,
    object: bool,
    /// The same, for a call with no arguments: a getter often has the name of a setter.
    object_without_arguments: bool,
}

/// Each such call's opening parenthesis, with the reason to decline it.
pub(super) fn hazards(tokens: &Preprocessed, functions: &[FunctionOutline]) -> Vec<(usize, String)> {
    let mut known: HashMap<&str, Effects> = HashMap::new();
    for name in (0..tokens.len()).map(|at| tokens.at(at)).filter(|name| name.starts_with("atomic")) {
        known.insert(name, Effects { arguments: [0].into(), ..Effects::default() });
    }
    // A constructor changes only what it makes.
    let types = (0..tokens.len()).filter(|&at| matches!(tokens.before(at), "struct" | "class" | "union"));
    let types: HashSet<&str> = types.map(|at| tokens.at(at)).collect();
    let lambdas = named_lambdas(tokens);
    let named = functions.iter().map(|function| (function.name(tokens), function));
    let named = named.chain(lambdas.iter().map(|lambda| (tokens.at(lambda.head.start), lambda)));
    // The second pass sees functions that are called before they are defined.
    for (name, function) in named.clone().chain(named) {
        let mut effects = effects(tokens, function, &known);
        effects.object &= !types.contains(name);
        let overloads = known.entry(name).or_default();
        overloads.arguments.extend(effects.arguments);
        overloads.object |= effects.object;
        let first = tokens.items(function.parameters).into_iter().next().unwrap_or_default();
        let is_optional = first.len() < 2 && tokens.at(first.start) == "void"
            || first.is_empty()
            || first.clone().any(|i| matches!(tokens.at(i), "=" | "..." | "."));
        overloads.object_without_arguments |= effects.object && (is_optional || name == "operator");
    }
    let mut found = Vec::new();
    let mut open_calls: Vec<usize> = Vec::new();
    for open in functions.iter().flat_map(|function| function.body.clone()).filter(|&i| is_call(tokens, i)) {
        open_calls.retain(|&close| close > open);
        if open_calls.len() == MAX_NESTING {
            continue;
        }
        open_calls.push(tokens.end(open));
        let arguments = tokens.items(open);
        let mut users: HashMap<&str, HashSet<usize>> = HashMap::new();
        for (position, argument) in arguments.iter().enumerate() {
            for at in argument.clone().filter(|&i| is_variable(tokens, i)) {
                users.entry(tokens.at(at)).or_default().insert(position);
            }
        }
        // A lambda's body does not run while the arguments are evaluated.
        let plain = arguments.into_iter().filter(|argument| tokens.at(argument.start) != "[");
        let mut written = plain.flat_map(|argument| changed(tokens, argument, &known));
        if let Some(at) = written.find(|&at| users.get(tokens.at(at)).is_some_and(|users| users.len() > 1)) {
            let name = tokens.at(at);
            found.push((
                open,
                format!("one argument changes `{name}` and another uses it, in an order that each compiler chooses; compute them in statements of their own"),
            ));
        }
    }
    for function in functions {
        for at in changed(tokens, function.body.clone(), &known)
            .into_iter()
            .filter(|&at| is_earlier_operand(tokens, at))
        {
            let why = format!(
                "an expression reads `{}` and also changes it, in an order that each compiler chooses; split it",
                tokens.at(at)
            );
            found.push((at, why));
        }
        found.extend(function.body.clone().filter_map(|at| between_sides(tokens, at, &known)));
    }
    found
}

/// The reason to decline the assignment or shift at `at`, if one side changes a variable that the other uses.
fn between_sides(
    tokens: &Preprocessed,
    at: usize,
    known: &HashMap<&str, Effects>,
) -> Option<(usize, String)> {
    let is_right_shift = tokens.at(at) == ">" && tokens.at(at + 1) == ">" && tokens.gap(at + 1).is_empty();
    let assigns = tokens.at(at).ends_with('=') && ASSIGNMENTS.contains(&tokens.at(at));
    if !(assigns || is_right_shift || tokens.at(at) == "<<") {
        return None;
    }
    let ends = |text: &str| {
        matches!(text, ";" | "{" | "}" | "," | "&&" | "||" | "?" | ":" | "else" | "do" | "return")
            || text.ends_with('=') && ASSIGNMENTS.contains(&text)
    };
    let mut start = at;
    while let Some(before) = start.checked_sub(1).filter(|&before| at - before < MAX_OPERAND_TOKENS) {
        let opener = tokens.partner(before).unwrap_or(before);
        if ends(tokens.at(before))
            || opener > before
            || opener < before && STATEMENTS.contains(&tokens.before(opener))
        {
            break;
        }
        start = opener;
    }
    let limit = (at + MAX_OPERAND_TOKENS).min(tokens.len());
    let is_end = |&i: &usize| matches!(tokens.at(i), ";" | "," | ")" | "]" | "}" | "&&" | "||" | "?");
    let (left, right) = (start..at, at + 1..tokens.outermost(at + 1..limit).find(is_end).unwrap_or(limit));
    let uses =
        |mut side: Range<usize>, name: &str| side.any(|i| tokens.at(i) == name && is_variable(tokens, i));
    // The target itself is only stored in, and that comes last.
    let target = left.clone().find(|&i| assigns && is_variable(tokens, i) && tokens.before(i) != "*");
    let is_target = |i: &usize| Some(*i) == target && !matches!(tokens.at(i + 1), "++" | "--");
    let subscripts = target.map_or(left.clone(), |target| target + 1..at);
    let is_declaration = assigns
        && tokens.is_name(at - 1)
        && (tokens.is_name(at - 2) || matches!(tokens.before(at - 1), "&" | ">"));
    let stepped = changed(tokens, left, known)
        .into_iter()
        .filter(|i| !(is_target(i) || assigns && end_of_place(tokens, *i) == at));
    let mut on_left = stepped.filter(|&i| uses(right.clone(), tokens.at(i)));
    let mut on_right =
        changed(tokens, right.clone(), known).into_iter().filter(|&i| uses(subscripts.clone(), tokens.at(i)));
    let name = tokens.at(on_left.next().or(on_right.next()).filter(|_| !is_declaration)?);
    Some((
        at,
        format!(
            "one side of this operator changes `{name}` and the other uses it, in an order that compilers get wrong; split it"
        ),
    ))
}

/// Whether the variable at `at` is also a bare operand to its left, as in `n + advance(&n)`.
fn is_earlier_operand(tokens: &Preprocessed, at: usize) -> bool {
    let is_in_expression = |&i: &usize| {
        let text = tokens.at(i);
        let ends_condition =
            text == ")" && (tokens.is_name(i + 1) || matches!(tokens.at(i + 1), "++" | "--"));
        !(ASSIGNMENTS.contains(&text)
            || ends_condition
            || matches!(text, ";" | "{" | "}" | "," | "&&" | "||" | "?" | ":"))
    };
    let is_passed = matches!(tokens.before(at), "(" | "&") && matches!(tokens.at(at + 1), ")" | ",");
    let mut earlier = (at.saturating_sub(MAX_OPERAND_TOKENS)..at).rev().take_while(is_in_expression);
    is_passed
        && earlier.any(|i| {
            tokens.at(i) == tokens.at(at)
                && is_variable(tokens, i)
                && matches!(
                    tokens.at(i + 1),
                    "+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "<" | ">" | "==" | "!="
                )
        })
}

/// Each `name = [...](...) {...}`, with a head that starts at the name.
fn named_lambdas(tokens: &Preprocessed) -> Vec<FunctionOutline> {
    let captures = (2..tokens.len()).filter(|&at| tokens.at(at) == "[" && tokens.before(at) == "=");
    let lambda = |at: usize| {
        let open = tokens.outermost(at..tokens.len()).find(|&i| matches!(tokens.at(i), "{" | ";"))?;
        let parameters = tokens.find(tokens.end(at)..open, "(").unwrap_or(at - 1);
        Some(FunctionOutline { head: at - 2..open, parameters, body: open..tokens.end(open) + 1 })
    };
    captures.filter_map(lambda).collect()
}

fn is_call(tokens: &Preprocessed, at: usize) -> bool {
    let callee = tokens.before(at);
    tokens.at(at) == "("
        && (tokens.is_name(at.wrapping_sub(1)) || callee == ">")
        && !STATEMENTS.contains(&callee)
}

fn is_variable(tokens: &Preprocessed, at: usize) -> bool {
    tokens.is_name(at) && !matches!(tokens.before(at), "." | "->" | "::")
}

fn effects<'a>(
    tokens: &Preprocessed<'a>,
    function: &FunctionOutline,
    known: &HashMap<&str, Effects>,
) -> Effects {
    let written = changed(tokens, function.body.clone(), known);
    let mut effects = Effects::default();
    let mut locals: HashSet<&str> =
        (function.parameters..tokens.end(function.parameters)).map(|i| tokens.at(i)).collect();
    for (position, parameter) in tokens.items(function.parameters).into_iter().enumerate() {
        let has = |text| tokens.find(parameter.clone(), text).is_some();
        let Some(name) = tokens.outermost(parameter.clone()).filter(|&i| tokens.is_name(i)).last() else {
            continue;
        };
        let is_indirect = has("&") || has("*") || has("[");
        if is_indirect && !has("const") && written.iter().any(|&at| tokens.at(at) == tokens.at(name)) {
            effects.arguments.insert(position);
        }
    }
    // A name that follows a type or a comma is being declared.
    let declared = function.body.clone().filter(|&i| {
        let previous = tokens.before(i);
        (tokens.is_name(i - 1) && !matches!(previous, "return" | "else" | "do"))
            || matches!(previous, "," | "&" | ">")
            || (previous == "*" && tokens.is_name(i - 2))
    });
    locals.extend(
        declared
            .filter(|&i| matches!(tokens.at(i + 1), "=" | "[" | "{" | "(" | "," | ";" | ":"))
            .map(|i| tokens.at(i)),
    );
    effects.object = written.iter().any(|&at| !locals.contains(tokens.at(at)));
    effects
}

/// The token after the variable at `at` and the members and subscripts that follow it.
fn end_of_place(tokens: &Preprocessed, at: usize) -> usize {
    let mut after = at + 1;
    loop {
        after = match tokens.at(after) {
            "." | "->" => after + 2,
            "[" => tokens.end(after) + 1,
            ")" if tokens.before(at) == "*" && after == at + 1 => after + 1,
            _ => return after,
        };
    }
}

/// The variables in `range` that it assigns to or through, itself or by a call.
fn changed(tokens: &Preprocessed, range: Range<usize>, known: &HashMap<&str, Effects>) -> Vec<usize> {
    let mut found = Vec::new();
    for at in range.filter(|&i| tokens.is_name(i)) {
        let name = tokens.at(at);
        // `random()` on something that is no function calls its `operator()`.
        let may_be_functor = tokens.at(at + 2) == ")" && is_variable(tokens, at);
        let callee = if may_be_functor && !known.contains_key(name) { "operator" } else { name };
        if tokens.at(at + 1) == "("
            && let Some(effects) = known.get(callee)
        {
            let arguments = tokens.items(at + 1).into_iter().enumerate();
            let passed = arguments.filter(|(position, _)| effects.arguments.contains(position));
            found.extend(passed.filter_map(|(_, mut argument)| argument.find(|&i| is_variable(tokens, i))));
            if if tokens.at(at + 2) == ")" { effects.object_without_arguments } else { effects.object } {
                // With no object named, two calls meet in the state that the function keeps.
                found.push(if is_variable(tokens, at) { at } else { at.saturating_sub(2) });
            }
        } else if is_variable(tokens, at) {
            let after = end_of_place(tokens, at);
            // The step in `++*count` comes before the star.
            let before = if tokens.before(at) == "*" { at - 1 } else { at };
            if ASSIGNMENTS.contains(&tokens.at(after)) || matches!(tokens.before(before), "++" | "--") {
                found.push(at);
            }
        }
    }
    found
}
