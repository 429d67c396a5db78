//! `atomic` as CUDA's own addition, or as a loop that compares and swaps.

use super::braced;
use super::code::{Code, Side};
use crate::migrate::directives::tree::{Captured, Kind, Node};
use crate::migrate::directives::types::{Class, Number};

/// The definition of `atomic_replace` for one type. It stores `next` if the place holds `seen`, and else updates `seen`.
pub(super) fn replace_function(number: Number) -> String {
    let (name, word) = (number.name, if number.bytes == 4 { "unsigned" } else { "unsigned long long" });
    let (to_bits, from_bits) = match name {
        "float" => ("__float_as_uint", "__uint_as_float".into()),
        "double" => ("(unsigned long long)__double_as_longlong", "__longlong_as_double".into()),
        _ => ("", format!("({name})")),
    };
    format!(
        "static __device__ bool atomic_replace({name} *place, {name} &seen, {name} next)\n{{\n    \
         const {word} expected = {to_bits}(seen), found = atomicCAS(({word} *)place, expected, ({word}){to_bits}(next));\n    \
         seen = {from_bits}(found);\n    return found == expected;\n}}\n\n"
    )
}

impl Code<'_> {
    pub fn atomic(&self, place: &Node, value: &Node, capture: &Node, captured: Captured) -> String {
        let ty = self.names.spell(&place.ty);
        let mut text = format!("{ty} *const atomic_place = &{};\n", self.expression(place));
        // An operand is evaluated once, however often the exchange is tried.
        let operand = |node: &Node| {
            format!("const {} atomic_operand = {};\n", self.names.spell(&node.ty), self.expression(node))
        };
        let is_old = |node: &Node| node.bare().kind == Kind::Old;
        let (mut addend, is_update) = (None, value.all().any(is_old));
        let new_value = match (&value.kind, &value.parts[..]) {
            (Kind::Empty, _) => None,
            (Kind::Binary(operator), [left, right]) if is_old(left) => {
                text += &operand(right);
                addend = adds_natively(place, right)
                    .then_some(operator.as_str())
                    .filter(|sign| ["+", "-"].contains(sign));
                Some(format!("atomic_old {operator} atomic_operand"))
            }
            (Kind::Binary(operator), [left, right]) if is_old(right) => {
                text += &operand(left);
                addend = adds_natively(place, left).then_some(operator.as_str()).filter(|sign| *sign == "+");
                Some(format!("atomic_operand {operator} atomic_old"))
            }
            _ if is_update => Some(self.expression(value)),
            _ => {
                text += &operand(value);
                Some("atomic_operand".into())
            }
        };

        let is_shared = matches!(self.side, Side::Device) && self.shared_access(place.bare()).is_some();
        let first_read =
            format!("{ty} atomic_old = *({}{ty} *)atomic_place;\n", if is_shared { "volatile " } else { "" });
        text += &match (new_value, addend) {
            (None, _) => first_read,
            (Some(new), _) if !is_shared => {
                format!("{first_read}const {ty} atomic_new = {new};\n*atomic_place = atomic_new;\n")
            }
            (Some(new), Some(sign)) => {
                let sign = sign.trim_start_matches('+');
                let new = if captured == Captured::New {
                    format!("const {ty} atomic_new = {new};\n")
                } else {
                    String::new()
                };
                let old = if capture.kind == Kind::Empty {
                    String::new()
                } else {
                    format!("const {ty} atomic_old = ")
                };
                format!("{old}atomicAdd(atomic_place, {sign}({ty})atomic_operand);\n{new}")
            }
            (Some(new), None) => format!(
                "{first_read}{ty} atomic_new;\ndo {{\n    atomic_new = {new};\n}} while (!atomic_replace(atomic_place, atomic_old, atomic_new));\n"
            ),
        };
        if capture.kind != Kind::Empty {
            text += &format!(
                "{} = atomic_{};\n",
                self.expression(capture),
                if captured == Captured::New { "new" } else { "old" }
            );
        }
        braced("", &text)
    }
}

/// Whether `atomicAdd` gives the bits of C's addition. That for floats flushes denormals, so it does not.
fn adds_natively(place: &Node, operand: &Node) -> bool {
    let (Some(place), Some(operand)) = (place.ty.number(), operand.ty.number()) else { return false };
    match place.name {
        "int" | "unsigned" | "unsigned long long" => operand.class != Class::Real,
        "double" => true,
        _ => false,
    }
}
