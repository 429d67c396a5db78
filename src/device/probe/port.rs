//! What widening an OpenCL port takes, besides new types.
//!
//! OpenCL C has no templates with which to check a cast, so types are read from declarations, and a cast whose
//! types they do not show is let through. A widened port must therefore be held against its own plain run.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use super::declared::{self, DeclaredNumber, PortDeclaration, is_qualifier};
use super::text::is_lanes;
use crate::source::editor::Editor;
use crate::source::lexer::is_name;
use crate::source::manifest::Note;

/// Doubles the room for each variable that a `// portproof: variable` line describes.
pub(super) fn with_larger_variables(source: &str) -> String {
    let larger = |line: &str| match Note::parse(line)? {
        Note::Size { variable, bytes } => {
            Some(Note::Size { variable, bytes: bytes.checked_mul(2)? }.to_string())
        }
        _ => None,
    };
    source.lines().map(|line| larger(line).unwrap_or_else(|| line.into()) + "\n").collect()
}

/// Replaces the built-in functions that exist for f32 alone, and gives the macros that this needs.
pub(super) fn widen_functions(text: &mut Editor<'_>) -> String {
    let mut macros = BTreeSet::new();
    for at in 0..text.len() {
        let name = text.at(at);
        let operation = name.strip_prefix("native_").or(name.strip_prefix("half_")).unwrap_or_default();
        let lanes = name.strip_prefix("vload_half").or(name.strip_prefix("vloada_half"));
        let definition = match (operation, lanes) {
            ("divide", _) => "(x, y) ((x) / (y))".into(),
            ("recip", _) => "(x) (1.0 / (x))".into(),
            ("powr", _) => "(x, y) powr(x, y)".into(),
            (
                "sin" | "cos" | "tan" | "exp" | "exp2" | "exp10" | "log" | "log2" | "log10" | "sqrt"
                | "rsqrt",
                _,
            ) => {
                format!("(x) {operation}(x)")
            }
            (_, Some(lanes)) if is_lanes(lanes) => {
                format!("(at, from) convert_double{lanes}({name}(at, from))")
            }
            _ => continue,
        };
        // A variable may have such a name.
        if text.at(at + 1) == "(" || text.at(at.wrapping_sub(2)) == "define" {
            text.set(at, format!("portproof_{name}"));
            macros.insert((name, definition));
        }
    }
    macros.into_iter().fold(String::new(), |mut all, (name, definition)| {
        let _ = writeln!(all, "#define portproof_{name}{definition}");
        all
    })
}

#[derive(Clone, Copy, PartialEq)]
enum PortSpace {
    Private,
    Local,
    GlobalOrConstant,
}

/// A pointer cast between two kinds of number.
struct Cast {
    at: usize,
    space: PortSpace,
    from: DeclaredNumber,
    to: DeclaredNumber,
    /// The name that its operand starts with, unless another cast comes first.
    root: Option<PointerRoot>,
}

struct PointerRoot {
    declaration: PortDeclaration,
    /// The `k` of `(name + k)` or `&name[k]`.
    offset: Option<Range<usize>>,
}

impl Cast {
    fn changes_width(&self) -> bool {
        (self.from == DeclaredNumber::F32) != (self.to == DeclaredNumber::F32)
    }
}

/// Keeps the arrays that are carved from `__local` memory apart, and refuses other casts that read a float's
/// bits. The bodies in `kept_in_step` have integers as wide as their floats.
pub(super) fn widen_casts(text: &mut Editor<'_>, kept_in_step: &[Range<usize>]) -> Result<(), String> {
    let casts: Vec<Cast> = (0..text.len()).filter_map(|at| cast(text, at)).collect();
    let reads_bits = |cast: &Cast| match cast.space {
        PortSpace::Private => true,
        PortSpace::Local => false,
        // Rows are found, and variables copied, by their bytes.
        PortSpace::GlobalOrConstant => cast.from != DeclaredNumber::Byte && cast.to != DeclaredNumber::Byte,
    };
    let is_in_step = |cast: &Cast| kept_in_step.iter().any(|body| body.contains(&cast.at));
    if casts.iter().any(|cast| cast.changes_width() && reads_bits(cast) && !is_in_step(cast)) {
        return Err("a pointer is cast between a float and another type".into());
    }
    let local: Vec<Cast> = casts.into_iter().filter(|cast| cast.space == PortSpace::Local).collect();
    if local.iter().any(Cast::changes_width) && !takes_size_of_struct(text) {
        spread(text, &local);
    }
    Ok(())
}

/// Offsets that are computed from a struct's size grow with it, and must not be doubled again.
fn takes_size_of_struct(text: &Editor<'_>) -> bool {
    let is_struct = |at: usize| {
        declared::number(text, at).is_none()
            && is_name(text.at(at))
            && declared::declaration(text, at).is_none_or(|found| found.number.is_none())
    };
    (0..text.len()).any(|at| text.at(at) == "sizeof" && is_struct(at + 2))
}

/// Starts each carved array at twice its old offset. Offsets among floats double by themselves; `__local`
/// bytes become shorts, and `(__local float*)(ints + n)` becomes `(__local double*)(ints + 2 * (n))`.
fn spread(text: &mut Editor<'_>, casts: &[Cast]) {
    const ALIGNED: &str = "] __attribute__((aligned(128)))";
    let has_bytes =
        casts.iter().any(|cast| cast.from == DeclaredNumber::Byte || cast.to == DeclaredNumber::Byte);
    for at in 0..text.len() {
        let is_f32_size = text.at(at) == "sizeof"
            && text.at(at + 3) == ")"
            && declared::number(text, at + 2) == Some(DeclaredNumber::F32);
        if is_f32_size {
            text.set(at, "(sizeof");
            text.set(at + 3, ") / 2)");
        } else if has_bytes
            && declared::built_in(text.at(at)) == Some(DeclaredNumber::Byte)
            && space(text, at) == PortSpace::Local
        {
            text.set(at, text.at(at).replace("char", "short"));
        }
    }
    for cast in casts.iter().filter(|cast| cast.from != DeclaredNumber::F32) {
        let Some(PointerRoot { declaration, offset }) = &cast.root else { continue };
        // A cast such as `(__local int4*)&counts[k]` is another view of the same elements.
        if cast.to != DeclaredNumber::F32 && is_indexed(text, declaration) {
            continue;
        }
        let is_counted_in_shorts = cast.from == DeclaredNumber::Byte;
        if let Some(offset) = offset
            && !is_counted_in_shorts
        {
            text.set(offset.start - 1, format!("{} 2 * (", text.at(offset.start - 1)));
            text.set(offset.end, format!("){}", text.at(offset.end)));
        }
        let open = declaration.at + 1;
        if text.at(open) == "["
            && let Some(close) = text.closer(open)
        {
            let (first, last) = if is_counted_in_shorts { ("[", "") } else { ("[2 * (", ")") };
            let end = if text.at(close + 1) == "[" { "]" } else { ALIGNED };
            text.set(open, first);
            text.set(close, format!("{last}{end}"));
        }
    }
}

/// Whether elements are read or written through the name itself.
fn is_indexed(text: &Editor<'_>, declaration: &PortDeclaration) -> bool {
    let uses = (declaration.at + 1..text.len()).filter(|&at| text.at(at) == text.at(declaration.at));
    let mut uses = uses.take_while(|&at| declared::declared_at(text, at).is_none());
    uses.any(|at| text.at(at + 1) == "[" && text.before(at) != "&")
}

fn is_type_word(token: &str) -> bool {
    is_qualifier(token) || matches!(token, "signed" | "unsigned")
}

/// The address space of the type whose name is at `at`.
fn space(text: &Editor<'_>, at: usize) -> PortSpace {
    let before = (0..at).rev().take_while(|&at| is_type_word(text.at(at)));
    let after = (at + 1..).take_while(|&at| is_qualifier(text.at(at)));
    let named = before.chain(after).find_map(|at| match text.at(at).trim_matches('_') {
        "local" => Some(PortSpace::Local),
        "global" | "constant" => Some(PortSpace::GlobalOrConstant),
        _ => None,
    });
    named.unwrap_or(PortSpace::Private)
}

/// If `(T*)` opens at `open`: where it names `T`, and where it closes.
fn pointer_type(text: &Editor<'_>, open: usize) -> Option<(usize, usize)> {
    if text.at(open) != "(" || is_name(text.before(open)) && text.before(open) != "return" {
        return None;
    }
    let star = (open + 1..).find(|&at| !is_name(text.at(at)))?;
    let close = (star + 1..).find(|&at| !is_qualifier(text.at(at)))?;
    let named = (open + 1..star).rev().find(|&at| !is_qualifier(text.at(at)))?;
    (text.at(star) == "*" && text.at(close) == ")").then_some((named, close))
}

fn cast(text: &Editor<'_>, open: usize) -> Option<Cast> {
    let (named, close) = pointer_type(text, open)?;
    let (to, space) = (declared::number(text, named)?, space(text, named));
    let mut start = close + 1;
    while matches!(text.at(start), "(" | "&") {
        if let Some((inner, _)) = pointer_type(text, start) {
            return Some(Cast { at: open, space, from: declared::number(text, inner)?, to, root: None });
        }
        start += 1;
    }
    let is_address = text.before(start) == "&";
    let declaration = operand(text, start)?;
    if !is_address && !declaration.is_pointer_or_array {
        return None;
    }
    let offset = match (text.before(start), text.at(start + 1)) {
        ("&", "[") => text.closer(start + 1).map(|end| start + 2..end),
        ("(", "+") => text.closer(start - 1).map(|end| start + 2..end),
        _ => None,
    };
    Some(Cast {
        at: open,
        space,
        from: declaration.number?,
        to,
        root: Some(PointerRoot { declaration, offset }),
    })
}

/// The declaration of the name at `at`, or of the member that is taken from it.
fn operand(text: &Editor<'_>, mut at: usize) -> Option<PortDeclaration> {
    loop {
        let declaration = declared::declaration(text, at)?;
        let mut next = at + 1;
        while text.at(next) == "[" {
            next = text.closer(next)? + 1;
        }
        if declaration.number.is_some() || !matches!(text.at(next), "." | "->") {
            return Some(declaration);
        }
        at = next + 1;
    }
}
