//! Gives every float in a source another precision. Constants keep the values that they had.

use serde::{Deserialize, Serialize};

use super::text::is_lanes;
use crate::source::editor::Editor;
use crate::source::lexer::is_float_literal;

use super::{casts, library, port};
use crate::base::array::Scalar;
use crate::device::api::Api;
use crate::source::manifest::PTX_BRANCH;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ProbePrecision {
    /// f32 as f64.
    Double,
    /// f32 as f64, and f64 as x86's `long double`, so that the two stay apart. Only the host reference has it.
    Extended,
    /// f64 as f32, which shows the rounding of an OpenCL port at 2^29 times its size.
    Single,
}

/// CUDA's functions that are exact, and whose f32 form ends in `f`.
const EXACT: &str = "sqrt fabs floor ceil trunc round rint nearbyint fmod remainder remquo fdim copysign fmin fmax \
    fma ldexp scalbn frexp modf logb lrint lround llrint llround";
const COMPLEX: &str = "cuCreal cuCimag cuConj cuCadd cuCsub cuCmul cuCdiv cuCfma cuCabs";

impl ProbePrecision {
    /// The size of a number in the edited program's memory.
    pub fn bytes(self, scalar: Scalar) -> usize {
        match (self, scalar) {
            (Self::Double | Self::Extended, Scalar::F32) => 8,
            (Self::Extended, Scalar::F64) => 16,
            (Self::Single, Scalar::F64) => 4,
            _ => scalar.bytes(),
        }
    }

    /// The type that takes the place of `float` or `double`.
    fn type_name(self, written: Scalar) -> &'static str {
        match self {
            Self::Extended if written == Scalar::F64 => "portproof_wide",
            Self::Double | Self::Extended => "double",
            Self::Single => "float",
        }
    }

    /// The error says what in the source would not keep its meaning.
    pub(super) fn edit(self, source: &str, api: Api) -> Result<String, String> {
        if api == Api::Opencl { self.edit_port(source) } else { self.edit_cuda(source, api) }
    }

    fn edit_cuda(self, source: &str, api: Api) -> Result<String, String> {
        let mut text = self.retyped(source, api);
        casts::refuse_overlays(&text, &[])?;
        let header = if self == Self::Extended {
            "#include <portproof_wide.h>\n#define PORTPROOF_HAS_WIDE_\n"
        } else {
            ""
        };
        let checks = casts::check(&mut text, self)?;
        Ok(format!("{header}#define PORTPROOF_DIVIDE_(x, y) ((double)(x) / (y))\n{checks}{}", text.render()))
    }

    fn edit_port(self, source: &str) -> Result<String, String> {
        const ATOMICS_PRAGMA: &str = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n";
        let is_widening = self == Self::Double;
        let mut source = without_ptx(source);
        if is_widening {
            source = port::with_larger_variables(&source);
        }
        let mut text = self.retyped(&source, Api::Opencl);
        let swaps = casts::resize_swaps(&mut text, is_widening);
        casts::refuse_overlays(&text, &swaps)?;
        let mut macros = String::new();
        if is_widening {
            port::widen_casts(&mut text, &swaps)?;
            macros = port::widen_functions(&mut text);
        }
        Ok(format!("{}{ATOMICS_PRAGMA}{macros}{}", library::FP64_PRAGMA, text.render()))
    }

    /// A kernel's name, a flag or the value of a define.
    pub fn edit_fragment(self, fragment: &str, api: Api) -> String {
        self.retyped(fragment, api).render()
    }

    fn retyped(self, source: &str, api: Api) -> Editor<'_> {
        let mut text = Editor::new(source);
        for at in 0..text.len() {
            let token = text.at(at);
            if text.before(at) == "<" && text.before(at - 1) == "include" {
                continue;
            }
            let is_named = matches!(text.before(at), "define" | "undef" | "ifdef" | "ifndef");
            let is_pasted = text.before(at) == "##" || text.at(at + 1) == "##";
            if (is_float_literal(token) || is_float_constant(token)) && !is_named && !is_pasted {
                let is_f32 = token.ends_with(['f', 'F']) || is_float_constant(token);
                text.set(
                    at,
                    format!("(({}){token})", self.type_name(if is_f32 { Scalar::F32 } else { Scalar::F64 })),
                );
            } else if let Some(name) = self.type_or_maker(token) {
                text.set(at, name);
            } else if api != Api::Opencl
                && let Some(name) = self.function(token)
            {
                text.set(at, name);
            }
        }
        text
    }

    fn type_or_maker(self, token: &str) -> Option<String> {
        let prefix = ["make_", "convert_"].into_iter().find(|prefix| token.starts_with(prefix)).unwrap_or("");
        let rest = &token[prefix.len()..];
        let lanes_of = |name: &str| rest.strip_prefix(name).filter(|lanes| is_lanes(lanes));
        let name = match (rest, lanes_of("float"), lanes_of("double")) {
            (_, Some(lanes), _) => format!("{}{lanes}", self.type_name(Scalar::F32)),
            (_, _, Some(lanes)) => format!("{}{lanes}", self.type_name(Scalar::F64)),
            ("cuComplex" | "cuFloatComplex", ..) => "cuDoubleComplex".into(),
            ("cuDoubleComplex", ..) if self == Self::Extended => "portproof_complex".into(),
            _ => return None,
        };
        Some(format!("{prefix}{name}"))
    }

    /// The form of a CUDA function that takes the new type. One that has none rounds as it did.
    fn function(self, token: &str) -> Option<String> {
        let among = |names: &'static str| {
            names.split_whitespace().find(|name| matches!(token.strip_prefix(name), Some("" | "f")))
        };
        if let Some(name) = among(COMPLEX) {
            return Some(format!(
                "{name}{}",
                if self == Self::Extended && name == token { "_wide" } else { "" }
            ));
        }
        let rounded = token.strip_prefix("__f").and_then(|rest| rest.strip_suffix("_rn"));
        match rounded {
            _ if matches!(token, "__fdividef" | "fdividef") => Some("PORTPROOF_DIVIDE_".into()),
            Some("maf") => Some("__fma_rn".into()),
            Some(name @ ("add" | "sub" | "mul" | "div" | "rcp" | "sqrt")) => Some(format!("__d{name}_rn")),
            // In CUDA source these are functions of the user's, which `inexact` would take for OpenCL's.
            _ if token.starts_with("half_") || token.starts_with("native_") => None,
            _ => among(EXACT).or(library::inexact(token).map(|(base, _)| base)).map(str::to_owned),
        }
    }
}

/// A migrated port with only the portable form of each support function, since PTX has no other precision.
/// Lines keep their numbers. PTX in any other function stays, as nothing says that its two forms agree.
fn without_ptx(source: &str) -> String {
    let (mut is_support, mut is_ptx) = (false, false);
    let lines = source.lines().map(|line| {
        if line.starts_with(|c: char| c.is_alphabetic() || matches!(c, '_' | '}')) {
            is_support = line.split(' ').nth(1).is_some_and(|name| name.starts_with("cuda_"));
        }
        is_ptx &= !line.starts_with('#');
        if is_support && line == PTX_BRANCH {
            is_ptx = true;
            "#if 0"
        } else if is_ptx {
            ""
        } else {
            line
        }
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// Whether a standard header defines it as an f32.
fn is_float_constant(token: &str) -> bool {
    matches!(token, "FLT_MAX" | "FLT_MIN" | "FLT_EPSILON" | "MAXFLOAT" | "INFINITY" | "HUGE_VALF" | "NAN")
        || token.ends_with("_F") && (token.starts_with("M_") || token.starts_with("CUDART_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ptx_is_set_aside_only_in_the_migrators_support_functions() {
        let port = |name: &str| {
            format!(
                "float {name}(float x)\n{{\n{PTX_BRANCH}\n    asm(\"abs.f32 %0, %0;\" : \"+f\"(x));\n\
                 #else\n    x = fabs(x);\n#endif\n    return x;\n}}\n"
            )
        };
        let widened = ProbePrecision::Double.edit(&port("cuda_size"), Api::Opencl).unwrap();
        assert!(widened.contains("#if 0\n\n#else\n    x = fabs(x);"), "{widened}");
        assert!(ProbePrecision::Double.edit(&port("size"), Api::Opencl).unwrap_err().contains("`asm`"));
    }
}
