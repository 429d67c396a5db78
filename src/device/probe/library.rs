//! The maths functions that neither CUDA nor OpenCL rounds correctly, and the probes that replace them.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::source::editor::Editor;

use crate::device::api::Api;

/// Each function with the error in ULP that OpenCL C 1.2 allows it (section 7.4). One that OpenCL
/// lacks, or leaves unbounded, has that of `erf`.
const ALLOWED_ULPS: [(u32, &str); 6] = [
    (2, "cbrt log1p rsqrt"),
    (3, "exp exp2 exp10 expm1 log log2 log10"),
    (
        4,
        "sin cos sincos sinpi cospi sincospi asin acos sinh cosh asinh acosh hypot rcbrt rhypot norm3d rnorm3d norm4d rnorm4d normf rnorm",
    ),
    (5, "tan atan tanh atanh"),
    (6, "atan2"),
    (16, "pow erf erfc erfinv erfcinv erfcx normcdf normcdfinv tgamma lgamma"),
];

/// The f64 function that `name` is a form of, such as `exp` for `__expf`, and its allowed error.
pub(super) fn inexact(name: &str) -> Option<(&'static str, u32)> {
    let name = ["__", "native_", "half_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let mut known =
        ALLOWED_ULPS.iter().flat_map(|&(ulps, names)| names.split(' ').map(move |name| (name, ulps)));
    known.find(|(base, _)| matches!(name.strip_prefix(base), Some("" | "f")))
}

/// The places where such a function is named: in a call, or as the whole body of a macro.
fn uses<'a>(text: &'a Editor<'_>) -> impl Iterator<Item = (usize, &'static str, u32)> + 'a {
    let is_use = |&at: &usize| {
        let is_macro_body = text.at(at.wrapping_sub(2)) == "define" && text.at(at.wrapping_sub(3)) == "#";
        (text.at(at + 1) == "(" || is_macro_body) && !matches!(text.before(at), "." | "->")
    };
    (0..text.len()).filter(is_use).filter_map(|at| inexact(text.at(at)).map(|(base, ulps)| (at, base, ulps)))
}

pub(crate) fn calls(source: &str) -> Vec<String> {
    let text = Editor::new(source);
    let names: BTreeSet<&str> = uses(&text).map(|(at, ..)| text.at(at)).collect();
    names.into_iter().map(str::to_owned).collect()
}

/// As [`calls`], but `expf` and `native_exp` are both `exp`.
pub(crate) fn functions(source: &str) -> BTreeSet<&'static str> {
    uses(&Editor::new(source)).map(|(_, base, _)| base).collect()
}

/// Renames every use to `portproof_NAME`, and puts `define(NAME, base, ulps)` for each name in front.
fn replace(source: &str, mut header: String, define: impl Fn(&str, &str, u32) -> String) -> String {
    let mut text = Editor::new(source);
    let mut defined = BTreeSet::new();
    for (at, base, ulps) in uses(&text).collect::<Vec<_>>() {
        let name = text.at(at);
        text.rename(at, format!("portproof_{name}"));
        if defined.insert(name) {
            let _ = writeln!(header, "{}", define(name, base, ulps));
        }
    }
    header + text.render().as_str()
}

/// CUDA source in which each result is moved by half of its allowed error or more.
pub(super) fn moved(source: &str) -> String {
    replace(source, include_str!("moved.cuh").into(), |name, base, ulps| {
        let form = if base.starts_with("sincos") { "PAIR" } else { "RESULT" };
        format!("PORTPROOF_MOVE_{form}(portproof_{name}, {name}, {ulps}, {}u)", salt(base))
    })
}

/// What takes the place of a function of the maths library.
#[derive(Clone, Copy)]
pub(super) enum Replacement {
    /// The same function in f64.
    Wider,
    /// A square root that differs from function to function, and that every device rounds alike.
    StandIn,
}

/// Source in which each call on scalars is replaced.
pub(super) fn replaced(source: &str, api: Api, replacement: Replacement) -> String {
    let call = |base: &str, arguments: &[&str]| {
        let wide: Vec<String> = arguments.iter().map(|argument| format!("(double)({argument})")).collect();
        match replacement {
            Replacement::StandIn => {
                format!("sqrt(fabs({}) + {} / 65536.0)", wide.join(" + 2 * "), salt(base) % 65536)
            }
            Replacement::Wider => format!("{base}({})", wide.join(", ")),
        }
    };
    let header = if api == Api::Opencl { FP64_PRAGMA } else { "" };
    replace(source, header.into(), |name, base, _| {
        let typed = |of: &str, value: String| match api {
            Api::Opencl => format!("((__typeof__({of})){value})"),
            _ => format!("((decltype({of})){value})"),
        };
        let arguments = match base {
            "pow" | "atan2" | "hypot" | "rhypot" => &["x", "y"][..],
            "norm3d" | "rnorm3d" => &["x", "y", "z"],
            "norm4d" | "rnorm4d" => &["x", "y", "z", "w"],
            _ => &["x"],
        };
        let list = arguments.join(", ");
        let body = match base
            .strip_prefix("sincos")
            .map(|pi| ["sin", "cos"].map(|name| call(&format!("{name}{pi}"), arguments)))
        {
            Some([sin, cos]) if api == Api::Opencl => format!("(x, c) (*(c) = {cos}, {})", typed("x", sin)),
            Some([sin, cos]) => format!("(x, s, c) (*(s) = {sin}, *(c) = {cos})"),
            None => format!("({list}) {}", typed(&format!("{name}({list})"), call(base, arguments))),
        };
        format!("#define portproof_{name}{body}")
    })
}

fn salt(name: &str) -> u32 {
    name.bytes().fold(0, |salt: u32, byte| salt.wrapping_mul(31).wrapping_add(byte.into()))
}

pub(super) const FP64_PRAGMA: &str = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
