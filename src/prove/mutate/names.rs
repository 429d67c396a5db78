//! What a porter might write in place of a name, an operator or a number.

use std::f64::consts;

use crate::source::syntax::types::{NumberKind, of_literal};
use serde::{Deserialize, Serialize};

/// The significant digits that a shortened constant keeps.
const KEPT_DIGITS: usize = 4;

pub(super) fn synchronises(function: &str) -> bool {
    ["barrier", "work_group_barrier", "sub_group_barrier"].contains(&function)
}

/// The names that `name` could have on another axis, the likeliest first.
pub(super) fn on_other_axes(name: &str) -> impl Iterator<Item = String> {
    const WORDS: [(&str, &str); 8] = [
        ("x", "y"),
        ("x", "z"),
        ("y", "z"),
        ("X", "Y"),
        ("X", "Z"),
        ("row", "col"),
        ("width", "height"),
        ("WIDTH", "HEIGHT"),
    ];
    const LETTERS: [(&str, &str); 4] = [("i", "j"), ("w", "h"), ("m", "n"), ("M", "N")];
    let both_ways = |&(a, b): &(&'static str, &'static str)| [(a, b), (b, a)];
    let parts = WORDS.iter().flat_map(both_ways).flat_map(move |(from, to)| {
        name.match_indices(from).map(move |(at, _)| [&name[..at], to, &name[at + from.len()..]].concat())
    });
    parts.chain(
        LETTERS.iter().flat_map(both_ways).filter(move |pair| pair.0 == name).map(|pair| pair.1.into()),
    )
}

pub(super) fn other_operator(operator: &str, is_real: bool) -> Option<(FaultKind, &'static str)> {
    Some(match operator {
        // Two real numbers are too seldom equal for that to be worth a run.
        "<" | "<=" if is_real => (FaultKind::Operator, ">"),
        ">" | ">=" if is_real => (FaultKind::Operator, "<"),
        "<" => (FaultKind::Bound, "<="),
        "<=" => (FaultKind::Bound, "<"),
        ">" => (FaultKind::Bound, ">="),
        ">=" => (FaultKind::Bound, ">"),
        "+" => (FaultKind::Sign, "-"),
        "-" => (FaultKind::Sign, "+"),
        "+=" => (FaultKind::Sign, "-="),
        "-=" => (FaultKind::Sign, "+="),
        "*" => (FaultKind::Operator, if is_real { "/" } else { "+" }),
        "/" => (FaultKind::Operator, if is_real { "*" } else { "%" }),
        "%" => (FaultKind::Operator, "/"),
        "==" => (FaultKind::Operator, "!="),
        "!=" => (FaultKind::Operator, "=="),
        "&&" => (FaultKind::Operator, "||"),
        "||" => (FaultKind::Operator, "&&"),
        "<<" => (FaultKind::Operator, ">>"),
        ">>" => (FaultKind::Operator, "<<"),
        "&" | "^" => (FaultKind::Operator, "|"),
        "|" => (FaultKind::Operator, "&"),
        _ => return None,
    })
}

/// `is_float` is false for doubles, which have no `native_` functions.
pub(super) fn other_functions(name: &str, is_float: bool) -> Vec<(FaultKind, String)> {
    const NATIVE: [&str; 12] =
        ["sin", "cos", "tan", "exp", "exp2", "exp10", "log", "log2", "log10", "sqrt", "rsqrt", "powr"];
    const SIBLINGS: [(&str, &str); 10] = [
        ("min", "max"),
        ("fmin", "fmax"),
        ("sin", "cos"),
        ("exp", "exp2"),
        ("log", "log2"),
        ("sqrt", "rsqrt"),
        ("floor", "trunc"),
        ("round", "rint"),
        ("fmod", "remainder"),
        ("atomic_min", "atomic_max"),
    ];
    let other = match name {
        // CUDA's `gridDim` counts blocks and its `threadIdx` is local, which OpenCL's names do not suggest.
        "get_global_id" => Some((FaultKind::WorkItem, "get_local_id")),
        "get_local_id" | "get_group_id" => Some((FaultKind::WorkItem, "get_global_id")),
        "get_num_groups" | "get_local_size" => Some((FaultKind::WorkItem, "get_global_size")),
        "get_global_size" => Some((FaultKind::WorkItem, "get_num_groups")),
        "fabs" | "abs" => Some((FaultKind::Function, "")),
        "ceil" => Some((FaultKind::Function, "floor")),
        _ => SIBLINGS
            .iter()
            .flat_map(|&(a, b)| [(a, b), (b, a)])
            .find(|pair| pair.0 == name)
            .map(|pair| (FaultKind::Function, pair.1)),
    };
    let positive = if name == "pow" { "powr" } else { name };
    let native =
        (is_float && NATIVE.contains(&positive)).then(|| (FaultKind::Native, format!("native_{positive}")));
    other.map(|(fault, other)| (fault, other.to_owned())).into_iter().chain(native).collect()
}

/// An atomic call as a plain load and store. The helpers for floats go by their names.
pub(super) fn without_atomic(name: &str, arguments: &[&str]) -> Option<String> {
    let name = name.to_lowercase().replace('_', "");
    let (_, operation) = name.split_once("atomic").or(name.strip_prefix("atom").map(|rest| ("", rest)))?;
    let operation = operation.trim_start_matches("fetch");
    let is = |verb: &str| operation.starts_with(verb);
    Some(match arguments {
        [to] if is("inc") => format!("(*({to}))++"),
        [to] if is("dec") => format!("(*({to}))--"),
        [to, value] if is("add") => format!("((*({to}) += ({value})) - ({value}))"),
        [to, value] if is("sub") => format!("((*({to}) -= ({value})) + ({value}))"),
        [to, value] if is("xor") => format!("((*({to}) ^= ({value})) ^ ({value}))"),
        [to, value] if is("or") => format!("(*({to}) |= ({value}))"),
        [to, value] if is("and") => format!("(*({to}) &= ({value}))"),
        [to, value] if is("min") => format!("(*({to}) > ({value}) ? (*({to}) = ({value})) : *({to}))"),
        [to, value] if is("max") => format!("(*({to}) < ({value}) ? (*({to}) = ({value})) : *({to}))"),
        [to, value] if is("xchg") => format!("(*({to}) = ({value}))"),
        [to, old, new] if is("cmpxchg") => {
            format!("(*({to}) == ({old}) ? (*({to}) = ({new}), ({old})) : *({to}))")
        }
        _ => return None,
    })
}

fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// One of CUDA's coordinates for another, or a named constant written out with too few digits.
pub(super) fn other_constant(name: &str) -> Option<(FaultKind, String)> {
    let coordinate = |other: &str| Some((FaultKind::WorkItem, other.to_owned()));
    let value = match name.trim_end_matches("_F") {
        "threadIdx" => return coordinate("blockIdx"),
        "blockIdx" => return coordinate("threadIdx"),
        "blockDim" => return coordinate("gridDim"),
        "gridDim" => return coordinate("blockDim"),
        "M_PI" => consts::PI,
        "M_PI_2" => consts::FRAC_PI_2,
        "M_PI_4" => consts::FRAC_PI_4,
        "M_1_PI" => consts::FRAC_1_PI,
        "M_E" => consts::E,
        "M_LN2" => consts::LN_2,
        "M_SQRT2" => consts::SQRT_2,
        "M_SQRT1_2" => consts::FRAC_1_SQRT_2,
        _ => return None,
    };
    let suffix = if name.ends_with("_F") { "f" } else { "" };
    Some((FaultKind::Constant, format!("{:?}{suffix}", rounded(value, KEPT_DIGITS))))
}

/// A whole number is one more. A fraction is shortened, or else is wrong in its fifth digit.
pub(super) fn literals(text: &str) -> Vec<(FaultKind, String)> {
    let number = of_literal(text);
    if number == NumberKind::Integer {
        let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
        let changed = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
            Some(hex) => u64::from_str_radix(hex, 16).ok().map(|value| format!("{:#x}", value ^ 1)),
            None => digits.parse::<u64>().ok().and_then(|value| Some(value.checked_add(1)?.to_string())),
        };
        return Vec::from_iter(changed.map(|changed| (FaultKind::Constant, changed + &text[digits.len()..])));
    }
    let digits = text.trim_end_matches(['f', 'F', 'h', 'H']);
    let Some(value) = digits.parse::<f64>().ok().filter(|value| value.is_finite()) else { return Vec::new() };
    let changed = match rounded(value, KEPT_DIGITS) {
        0.0 => 1.0,
        short if short as f32 != value as f32 => short,
        _ => rounded(value * 1.0001, KEPT_DIGITS + 1),
    };
    let mut found = vec![(FaultKind::Constant, format!("{changed:?}{}", &text[digits.len()..]))];
    if number == NumberKind::Double && f64::from(value as f32) != value {
        found.push((FaultKind::Precision, format!("{text}f")));
    }
    found
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FaultKind {
    Bound,
    Guard,
    Axis,
    WorkItem,
    Index,
    Barrier,
    Atomic,
    Statement,
    Term,
    Sign,
    Operator,
    Accumulation,
    Constant,
    Function,
    Native,
    Precision,
}

impl std::fmt::Display for FaultKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Bound => "bound off by one",
            Self::Guard => "dropped condition",
            Self::Axis => "swapped axes",
            Self::WorkItem => "wrong work-item function",
            Self::Index => "index off by one",
            Self::Barrier => "dropped barrier",
            Self::Atomic => "atomic made plain",
            Self::Statement => "dropped statement",
            Self::Term => "dropped term",
            Self::Sign => "flipped sign",
            Self::Operator => "swapped operator",
            Self::Accumulation => "plain assignment",
            Self::Constant => "changed constant",
            Self::Function => "wrong function",
            Self::Native => "native maths",
            Self::Precision => "lowered precision",
        })
    }
}
