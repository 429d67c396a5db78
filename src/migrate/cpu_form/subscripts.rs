//! Finds the subscripts that are sums of `int`s, so that they can be added in 64 bits.
//!
//! That gives the same element, since an `int` must not overflow. But compilers lose track of that, and would gather
//! `p[i + k - 4]` one element at a time.

use super::functions::Functions;
use super::tree::*;
use crate::source::lexer::listed;

/// The sum with each term widened, if it is one of `int`s.
pub(super) fn widened(subscript: &Expr, functions: &Functions) -> Option<Expr> {
    let is_sum = subscript.sides_of("+").or(subscript.sides_of("-")).is_some();
    (is_sum && is_int(subscript, functions)).then(|| with_wide_terms(subscript))
}

fn with_wide_terms(sum: &Expr) -> Expr {
    match sum.bare() {
        Expr::Binary { left, operator, right } if operator == "+" || operator == "-" => {
            with_wide_terms(left).binary(operator, with_wide_terms(right)).bracketed()
        }
        term => Expr::Cast { ty: "long".into(), operand: term.clone().bracketed().into() },
    }
}

/// Whether its words show that it has the type `int`.
fn is_int(expression: &Expr, functions: &Functions) -> bool {
    let says = |words: &[String], wanted: &[&str]| words.iter().filter(|word| *word != "const").eq(wanted);
    let are_operands = || expression.operands().iter().all(|operand| is_int(operand, functions));
    match expression {
        Expr::Word(text) => text.parse::<i32>().is_ok(),
        Expr::Variable(variable) => {
            let Variable { before, after, .. } = &functions.variables[*variable];
            says(before, &["int"]) && after.is_empty()
        }
        Expr::Prefix { operator, operand } if operator == "*" => operand.variable().is_some_and(|pointer| {
            let Variable { before, after, .. } = &functions.variables[pointer];
            says(before, &["int", "*"]) && after.is_empty()
        }),
        Expr::Prefix { operator, .. } => operator == "-" && are_operands(),
        Expr::Cast { ty, .. } => ty == "int",
        Expr::Member { field, .. } => {
            functions.outline.int_fields.get(field) == Some(&true) && !may_be_lanes(expression, functions)
        }
        Expr::Binary { operator, .. } => {
            ["+", "-", "*", "/", "%"].contains(&operator.as_str()) && are_operands()
        }
        Expr::Call { function, .. } => match functions.helper(function) {
            Some(helper) => says(&helper.function.heading, &["int"]),
            None => listed("min max", function) && are_operands(),
        },
        Expr::Parentheses(_) => are_operands(),
        _ => false,
    }
}

/// Whether a member may be one of a vector, whose type the structs do not tell.
fn may_be_lanes(member: &Expr, functions: &Functions) -> bool {
    let Expr::Member { object, field, .. } = member else { return false };
    let is_struct = |variable: VariableId| {
        functions.variables[variable].before.iter().any(|word| functions.outline.struct_names.contains(word))
    };
    listed("x y z w r g b a lo hi even odd s* S*", field) && !object.variable().is_some_and(is_struct)
}
