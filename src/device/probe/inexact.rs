//! Moves the constants of a CUDA source that their type cannot hold, each by one ULP.
//!
//! `0.1f` and `M_PI` move, while `0.5f` and `2.0` stay. Equal values move alike, however they are written.

use std::f64::consts;

use crate::source::editor::Editor;
use crate::source::lexer::is_float_literal;
use crate::source::lexer::is_name;

/// The inexact constants of math.h and math_constants.h. An f32 form ends in `f` or `_F`.
const NAMED: [(&str, f64); 21] = [
    ("M_E", consts::E),
    ("M_LOG2E CUDART_L2E", consts::LOG2_E),
    ("M_LOG10E CUDART_LGE", consts::LOG10_E),
    ("M_LN2 CUDART_LN2", consts::LN_2),
    ("M_LN10 CUDART_LNT", consts::LN_10),
    ("M_PI CUDART_PI", consts::PI),
    ("M_PI_2 CUDART_PIO2", consts::FRAC_PI_2),
    ("M_PI_4 CUDART_PIO4", consts::FRAC_PI_4),
    ("M_1_PI", consts::FRAC_1_PI),
    ("M_2_PI CUDART_2_OVER_PI", consts::FRAC_2_PI),
    ("M_2_SQRTPI", consts::FRAC_2_SQRT_PI),
    ("M_SQRT2 CUDART_SQRT_TWO", consts::SQRT_2),
    ("M_SQRT1_2 CUDART_SQRT_HALF", consts::FRAC_1_SQRT_2),
    ("CUDART_L2T", consts::LOG2_10),
    ("CUDART_LG2", consts::LOG10_2),
    ("CUDART_THIRD", 1.0 / 3.0),
    ("CUDART_TWOTHIRD", 2.0 / 3.0),
    ("CUDART_3PIO4", 3.0 * consts::FRAC_PI_4),
    ("CUDART_SQRT_2OPI CUDART_SQRT_2_OVER_PI", 0.797_884_560_802_865_4),
    ("CUDART_SQRT_2PI", 2.506_628_274_631_000_7),
    ("CUDART_LNPI", 1.144_729_885_849_400_2),
];

pub(crate) fn has_inexact_constants(source: &str) -> bool {
    let text = Editor::new(source);
    (0..text.len()).any(|at| moved(&text, at).is_some())
}

pub(super) fn nudged(source: &str) -> String {
    let mut text = Editor::new(source);
    for at in 0..text.len() {
        if let Some(literal) = moved(&text, at) {
            text.set(at, literal);
        }
    }
    text.render()
}

/// The literal that takes the place of a token, if that is an inexact constant.
fn moved(text: &Editor<'_>, at: usize) -> Option<String> {
    let token = text.at(at);
    if text.before(at) == "##" || text.at(at + 1) == "##" {
        return None;
    }
    let without_suffix = token.strip_suffix("_F").or(token.strip_suffix(['f', 'F']));
    let written = without_suffix.unwrap_or(token);
    let value = if is_float_literal(token) { written.parse().ok()? } else { named(text, token, written)? };
    let is_f32 = without_suffix.is_some() || is_made_f32(text, at);
    let held = if is_f32 { f64::from(value as f32) } else { value };
    // No f64 has more than 767 significant digits.
    if is_float_literal(token) && digits(written) == digits(&format!("{held:.767e}")) {
        return None;
    }
    // Neighbours such as 1e-6f and 1e-5f should not all move one way, or their errors could cancel.
    let goes_up = (value as f32).to_bits().count_ones().is_multiple_of(2);
    if is_f32 {
        let next = if goes_up { (value as f32).next_up() } else { (value as f32).next_down() };
        // The largest and smallest numbers stand for limits, and are not rounded values.
        let is_limit = !((value as f32).next_up().is_normal() && (value as f32).next_down().is_normal());
        (!is_limit).then(|| format!("{next:e}f"))
    } else {
        let next = if goes_up { value.next_up() } else { value.next_down() };
        let is_limit = !(value.next_up().is_normal() && value.next_down().is_normal());
        (!is_limit).then(|| format!("{next:e}"))
    }
}

/// The value of a header's constant. One that the source defines itself moves where it is defined.
fn named(text: &Editor<'_>, token: &str, stem: &str) -> Option<f64> {
    let (_, value) = NAMED.iter().find(|(names, _)| names.split(' ').any(|name| name == stem))?;
    let is_own = |at: usize| {
        let is_directive = matches!(text.before(at), "define" | "undef" | "ifdef" | "ifndef" | "defined");
        text.at(at) == token && (is_directive || text.at(at + 1) == "=")
    };
    (!(0..text.len()).any(is_own)).then_some(*value)
}

/// Whether an f64 constant is rounded to f32 at once, as in `(float)M_PI` or `float pi = M_PI;`.
fn is_made_f32(text: &Editor<'_>, at: usize) -> bool {
    let before = [3, 2, 1].map(|back| text.at(at.wrapping_sub(back)));
    match (before, text.at(at + 1)) {
        (["(", "float", ")"], _) | ([_, "float", "("] | ["float", ">", "("], ")") => true,
        (["float", name, "="], ";" | ",") => is_name(name),
        _ => false,
    }
}

/// The significant digits of a decimal number.
fn digits(number: &str) -> String {
    number.split(['e', 'E']).next().unwrap_or_default().replace('.', "").trim_matches('0').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_constants_and_limits_stay() {
        let source = "2.0f * .5f + 0. - 1e3f * 0.375 / 16777217.0 + 0x1.8p1f + 3.402823466e38f + 10 + M_PIE";
        assert!(!has_inexact_constants(source));
        assert_eq!(nudged(source), source);
    }

    #[test]
    fn equal_values_move_alike_by_one_ulp_of_their_type() {
        let moved = nudged("3.14159265f");
        let value: f32 = moved.trim_end_matches('f').parse().unwrap();
        assert_eq!(value.to_bits().abs_diff(std::f32::consts::PI.to_bits()), 1);
        assert_eq!(nudged("CUDART_PI_F M_PIf (float)M_PI"), format!("{moved} {moved} (float){moved}"));
        assert_eq!(nudged("M_PI"), nudged("3.14159265358979323846"));
        assert_eq!(nudged("M_PI").parse::<f64>().unwrap().to_bits().abs_diff(consts::PI.to_bits()), 1);
        assert!(["0.1", "16777217.0f", "1e-3F"].into_iter().all(has_inexact_constants));
    }

    #[test]
    fn a_constant_that_the_source_defines_keeps_the_sources_value() {
        assert_eq!(nudged("#define M_PI 3.0\nx = M_PI;"), "#define M_PI 3.0\nx = M_PI;");
    }
}
