//! The maths functions that neither CUDA nor OpenCL rounds correctly, and the probes that replace them.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::text::Text;
use crate::backend::Api;

/// Each function with the error in ULP that OpenCL C 1.2 allows it (section 7.4). One that OpenCL
/// lacks, or leaves unbounded, has that of `erf`.
const ALLOWED_ULPS: [(u32, &str); 6] = [
    (2, "cbrt log1p rsqrt"),
    (3, "exp exp2 exp10 expm1 log log2 log10"),
    (4, "sin cos sincos sinpi cospi sincospi asin acos sinh cosh asinh acosh hypot rcbrt rhypot norm3d"),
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
fn uses<'a>(text: &'a Text<'_>) -> impl Iterator<Item = (usize, &'static str, u32)> + 'a {
    let is_use = |&at: &usize| {
        let is_macro_body = text.at(at.wrapping_sub(2)) == "define" && text.at(at.wrapping_sub(3)) == "#";
        (text.at(at + 1) == "(" || is_macro_body) && !matches!(text.before(at), "." | "->")
    };
    (0..text.len()).filter(is_use).filter_map(|at| inexact(text.at(at)).map(|(base, ulps)| (at, base, ulps)))
}

pub(crate) fn calls(source: &str) -> Vec<String> {
    let text = Text::new(source);
    let names: BTreeSet<&str> = uses(&text).map(|(at, ..)| text.at(at)).collect();
    names.into_iter().map(str::to_owned).collect()
}

/// Renames every use to `portproof_NAME`, and puts `define(NAME, base, ulps)` for each name in front.
fn replace(source: &str, mut header: String, define: impl Fn(&str, &str, u32) -> String) -> String {
    let mut text = Text::new(source);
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
        let salt = base.bytes().fold(0u32, |salt, byte| salt.wrapping_mul(31).wrapping_add(byte.into()));
        format!("PORTPROOF_MOVE_{form}({name}, {ulps}, {salt}u)")
    })
}

/// Source in which each call on scalars is made in f64.
pub(super) fn rounded(source: &str, api: Api) -> String {
    let header = if api == Api::Opencl { FP64_PRAGMA } else { "" };
    replace(source, header.into(), |name, base, _| match (api, base) {
        (_, "sincos" | "sincospi") => format!("#define portproof_{name} {name}"),
        (Api::Opencl, "pow" | "atan2" | "hypot") => {
            format!(
                "#define portproof_{name}(x, y) ((__typeof__({name}(x, y))){base}((double)(x), (double)(y)))"
            )
        }
        (Api::Opencl, _) => {
            format!("#define portproof_{name}(x) ((__typeof__({name}(x))){base}((double)(x)))")
        }
        _ => format!(
            "template <class... A_> __device__ inline auto portproof_{name}(A_... a_) -> decltype({name}(a_...)) \
             {{ return {base}((double)a_...); }}"
        ),
    })
}

pub(super) const FP64_PRAGMA: &str = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
