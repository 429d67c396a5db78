//! How a kernel's body on the host names the kernel and its parameters.

use std::ops::Range;

use super::super::declarations::{Declaration, Syntax};
use crate::source::lexer::{spell, tokenize};

pub(super) struct Parameter {
    /// Without its default.
    pub range: Range<usize>,
    pub name: Option<usize>,
    pub is_pack: bool,
}

pub(super) fn parameters<'a>(syntax: &'a Syntax, list: Range<usize>) -> impl Iterator<Item = Parameter> + 'a {
    let is_void = list.len() == 1 && syntax.at(list.start) == "void";
    let items = if is_void { Vec::new() } else { syntax.items(list) };
    items.into_iter().map(|item| {
        let (range, name) = syntax.parameter(item);
        let is_pack = syntax.at(name.unwrap_or(range.end) - 1) == "...";
        Parameter { range, name, is_pack }
    })
}

/// The names of a template's parameters, up to the first that has none.
pub(super) fn template_arguments(syntax: &Syntax, header: Range<usize>) -> Vec<String> {
    let argument = |item: Range<usize>| {
        let (range, name) = syntax.parameter(item);
        let last = range.end - 1;
        let is_type = matches!(syntax.before(last), "class" | "typename" | "...") && syntax.is_name(last);
        let name = if is_type { last } else { name? };
        Some(format!("{}{}", syntax.at(name), if syntax.before(name) == "..." { "..." } else { "" }))
    };
    syntax.items(header).into_iter().map_while(argument).collect()
}

/// As in `::ns::k<T, N>`, which no parameter can hide.
pub(super) fn own_name(syntax: &Syntax, kernel: &Declaration, name: usize) -> String {
    let arguments = match kernel.template.clone() {
        Some(header) if !header.is_empty() => format!("<{}>", template_arguments(syntax, header).join(", ")),
        // Those of an explicit specialisation.
        _ => spell(&syntax.tokens[name + 1..kernel.parameters.start - 1]),
    };
    format!("::{}{arguments}", syntax.qualified(kernel, name))
}

/// The body for the kernel whose heading ends `before`, in the words of that heading. Its macros then make the names.
pub(super) fn as_spelt(before: &str) -> String {
    let tokens = tokenize(before, 0);
    let after_last = |words: &[&str], end: usize| {
        tokens[..end].iter().rposition(|token| token.is_any(words)).map_or(0, |i| i + 1)
    };
    let start = after_last(&["{", "}", ";", "define"], tokens.len());
    let heading = &tokens[start..];
    let stub = Syntax::new(heading).ok().and_then(|syntax| {
        let open = syntax.partner(heading.len().checked_sub(1)?)?;
        let mut name =
            (0..open).rfind(|&i| matches!(syntax.at(i), "void" | "__global__" | "__launch_bounds__"))?;
        name = if syntax.at(name) == "__launch_bounds__" { syntax.after(name + 1) } else { name + 1 };
        let mut arguments = vec![spell(&heading[name..open])];
        let header =
            syntax.find(0..name, "template").and_then(|i| Some(i + 2..syntax.after_angles(i + 1)? - 1));
        if let Some(header) = header.filter(|header| !header.is_empty()) {
            arguments[0] += &format!("<{}>", template_arguments(&syntax, header).join(", "));
        }
        for parameter in parameters(&syntax, syntax.inside(open)) {
            arguments.push(syntax.at(parameter.name?).into());
        }
        Some(format!("{{ portproof::launch({}); }}", arguments.join(", ")))
    });
    stub.unwrap_or(
        "{ static_assert(false, \"several kernels share this body but not its heading; write them out\"); }"
            .into(),
    )
}
