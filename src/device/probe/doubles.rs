//! Finds f64 arithmetic in a kernel, and in the functions and macros that it uses.

use std::collections::HashMap;
use std::ops::Range;

use crate::source::editor::Editor;
use crate::source::lexer::is_float_literal;
use crate::source::lexer::is_name;

/// The first `double`, or literal with no `f` that takes part in arithmetic.
pub(crate) fn first_double(source: &str, kernel: &str) -> Option<String> {
    let text = Editor::new(source);
    let mut bodies = bodies(&text);
    let is_operator = |token: &str| ["+", "-", "*", "/", "+=", "-=", "*=", "/="].contains(&token);
    let mut pending: Vec<(Range<usize>, bool)> = bodies.remove(kernel)?;
    while let Some((body, is_macro)) = pending.pop() {
        for at in body {
            let token = text.at(at);
            let is_cast = text.before(at) == ")" && text.before(at - 1) == "float";
            let is_used = is_macro || is_operator(text.before(at)) || is_operator(text.at(at + 1));
            if token == "double"
                || is_float_literal(token) && !token.ends_with(['f', 'F', 'h']) && is_used && !is_cast
            {
                return Some(token.to_owned());
            }
            pending.extend(bodies.remove(token).unwrap_or_default());
        }
    }
    None
}

/// The tokens of each function and macro by its name, and whether it is a macro.
fn bodies<'a>(text: &Editor<'a>) -> HashMap<&'a str, Vec<(Range<usize>, bool)>> {
    let (mut bodies, mut at): (HashMap<_, Vec<_>>, usize) = (HashMap::new(), 0);
    while at < text.len() {
        let is_macro = text.before(at) == "define";
        let end = if is_macro {
            (at + 1..=text.len()).find(|&next| text.starts_line(next))
        } else {
            let parameters =
                (is_name(text.at(at)) && text.at(at + 1) == "(").then(|| text.closer(at + 1)).flatten();
            parameters.filter(|&close| text.at(close + 1) == "{").and_then(|close| text.closer(close + 1))
        };
        if let Some(end) = end {
            bodies.entry(text.at(at)).or_default().push((at + 1..end, is_macro));
        }
        at = end.unwrap_or(at) + 1;
    }
    bodies
}

#[cfg(test)]
mod tests {
    use super::first_double;

    #[test]
    fn f64_is_found_through_functions_and_macros_but_only_in_arithmetic() {
        let source = "#define HALF 0.5\nfloat twice(float x) { return 2. * x; }\n\
            kernel void a(global float* p) { *p = twice(*p); }\n\
            kernel void b(global float* p) { *p *= HALF; }\n\
            kernel void c(global float* p) { float s = 0.0; *p = s + 2.f * (float)0.1 * *p; }";
        let found = ["a", "b", "c"].map(|kernel| first_double(source, kernel));
        assert_eq!(found, [Some("2.".into()), Some("0.5".into()), None]);
    }
}
