//! Finds whether a port may divide floats or take a square root, which some devices cannot round correctly.

use crate::source::editor::Editor;
use crate::source::frontend::tokens;
use crate::source::syntax::types::{NumberKind, TypeGuesses};
use crate::source::syntax::{Expression, ExpressionKind, Parser};

/// True also of whatever it cannot read.
pub(crate) fn may_divide_floats(port: &str) -> bool {
    let Some((words, _)) = tokens::expand(&format!("#define cl_khr_fp64 1\n{port}")) else { return true };
    let text = Vec::from_iter(words.iter().map(|word| &*word.text)).join(" ");
    let (tokens, mut types) = (Editor::new(&text), TypeGuesses::default());
    let mut harmless = 0;
    for item in tokens.items() {
        types.declare(
            &tokens,
            item.tokens.start..item.body.as_ref().and(item.name).map_or(item.tokens.end, |name| name + 1),
        );
        let Some(body) = item.body else { continue };
        types.enter(&tokens, item.tokens);
        let statements = Parser { tokens: &tokens, types: &types }.statements(body);
        harmless +=
            statements.iter().map(|(_, expression)| of_integers(expression, &tokens, &types)).sum::<usize>();
    }
    let count = |words: &[&str]| tokens.texts(tokens.all()).filter(|word| words.contains(word)).count();
    count(&["/", "/=", "sqrt"]) > harmless
}

/// How many divisions in an expression have only integers on both sides.
fn of_integers(expression: &Expression, tokens: &Editor, types: &TypeGuesses) -> usize {
    let inner: Vec<&Expression> = match &expression.form {
        ExpressionKind::Chain(parts) | ExpressionKind::Call(parts) | ExpressionKind::Group(parts) => {
            parts.iter().collect()
        }
        ExpressionKind::Choice(parts) => parts.iter().collect(),
        ExpressionKind::Element(parts) => parts.iter().collect(),
        ExpressionKind::Prefixed(part) | ExpressionKind::Suffixed(part) => vec![part],
        ExpressionKind::Word | ExpressionKind::Number | ExpressionKind::Other => Vec::new(),
    };
    let mut count = inner.iter().map(|part| of_integers(part, tokens, types)).sum();
    if matches!(expression.form, ExpressionKind::Chain(_))
        && inner.iter().all(|part| types.of(tokens, part).number == NumberKind::Integer)
    {
        count +=
            inner[1..].iter().filter(|part| ["/", "/="].contains(&tokens.before(part.tokens.start))).count();
    }
    count
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_divisions_of_floats_and_roots_count() {
        let divides = |code| {
            super::may_divide_floats(&format!("__kernel void k(__global float* x, int n) {{ {code} }}"))
        };
        assert!(!divides("int i = get_global_id(0) / n; x[i / 2] = 2.0f * x[(i + 1) / n];"));
        for code in ["x[0] /= n;", "x[0] = x[1] * n / 2;", "x[0] = sqrt(x[1]);", "x[0] = unknown / n;"] {
            assert!(divides(code), "{code}");
        }
    }
}
