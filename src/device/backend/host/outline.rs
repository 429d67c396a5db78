//! Where the function definitions are, as far as brackets tell.

use std::ops::Range;

use super::tokens::Preprocessed;

/// Words whose parentheses are not a parameter list.
const SPECIFIERS: &[&str] =
    &["__attribute__", "alignas", "decltype", "__launch_bounds__", "__cluster_dims__"];

pub(super) struct FunctionOutline {
    /// Everything before the opening brace.
    pub head: Range<usize>,
    /// The parenthesis that opens its parameters. Its name comes just before.
    pub parameters: usize,
    /// From brace to brace.
    pub body: Range<usize>,
}

impl FunctionOutline {
    pub fn name<'a>(&self, tokens: &Preprocessed<'a>) -> &'a str {
        tokens.before(self.parameters)
    }

    pub fn is_kernel(&self, tokens: &Preprocessed) -> bool {
        tokens.find(self.head.clone(), "__global__").is_some()
    }
}

/// The functions at namespace and class scope, in order. Lambdas and local classes are part of them.
pub(super) fn functions(tokens: &Preprocessed) -> Vec<FunctionOutline> {
    let mut found = Vec::new();
    let (mut start, mut at) = (0, 0);
    let (mut parameters, mut is_initialiser, mut angles) = (None, false, 0_usize);
    while at < tokens.len() {
        let previous = tokens.before(at);
        let mut is_end = false;
        match tokens.at(at) {
            ";" | "}" => is_end = true,
            "<" if previous == "template" || angles > 0 => angles += 1,
            ">" => angles = angles.saturating_sub(1),
            "=" if angles == 0 && tokens.find(start..at, "operator").is_none() => is_initialiser = true,
            "(" | "[" => {
                if tokens.at(at) == "(" && angles == 0 && !SPECIFIERS.contains(&previous) {
                    parameters = parameters.or(Some(at));
                }
                at = tokens.end(at);
            }
            "{" => {
                let close = tokens.end(at);
                // A constructor's member initialisers may have braces too.
                let is_value = is_initialiser || matches!(tokens.at(close + 1), "," | "{");
                match parameters {
                    Some(parameters) if !is_value => {
                        found.push(FunctionOutline { head: start..at, parameters, body: at..close + 1 });
                        (at, is_end) = (close, true);
                    }
                    None if !is_initialiser => is_end = true,
                    _ => at = close,
                }
            }
            _ => {}
        }
        at += 1;
        if is_end {
            (start, parameters, is_initialiser, angles) = (at, None, false, 0);
        }
    }
    found
}

/// The function that holds the token at `index`.
pub(super) fn enclosing(functions: &[FunctionOutline], index: usize) -> Option<&FunctionOutline> {
    let after = functions.partition_point(|function| function.body.end <= index);
    functions.get(after).filter(|function| function.head.start <= index)
}
