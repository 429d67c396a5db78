//! Keeps floating-point negation out of sight of Intel's CPU runtime, in kernels that have barriers.
//!
//! That runtime (2026.2) takes the result of LLVM's `fneg` to be the same in every work-item, so it keeps one
//! copy of it across a barrier. Its optimiser moves values across barriers, so any negation in such a kernel
//! is at risk, as is the one that contraction makes of `a - b * c`. Other devices compile the plain operator.

use super::flow::Nodes;
use super::{Emitter, Outcome};
use crate::migrate::text::{Bit, Code, code};
use crate::migrate::tree::*;
use crate::migrate::warps::NO_CONTRACTION;

/// The bodies of the functions that have barriers, and of all that these call.
pub(super) fn near_barriers(program: &Program) -> Nodes {
    let mut pending: Vec<_> =
        program.functions.iter().filter(|function| function.facts.is_collective).collect();
    let mut found = Nodes::default();
    while let Some(function) = pending.pop() {
        let Some(body) = function.body.as_ref().filter(|body| !found.has(body)) else { continue };
        found.add(body);
        for node in function.initialisers.iter().flat_map(|(_, value)| value.all()).chain(body.all()) {
            if let Kind::Call(callee) = node.kind {
                pending.push(&program.functions[callee]);
            }
        }
    }
    found
}

/// The value of a literal or a named constant, with any signs and casts.
fn constant(node: &Node) -> Option<f64> {
    let node = node.unconverted();
    match (&node.kind, node.value) {
        (_, Some(Value::Integer(value))) => Some(value as f64),
        (_, Some(Value::Float(value))) => Some(value),
        (Kind::Unary(operator), _) if operator == "-" => Some(-constant(&node.children[0])?),
        (Kind::Cast, _) if node.ty.is_float() => constant(&node.children[0]),
        _ => None,
    }
}

impl<'a> Emitter<'a> {
    /// The code for `node` if it is a negation to hide. One that the compiler would make of it is forestalled.
    pub(super) fn negation(&mut self, node: &'a Node) -> Outcome<Option<Code>> {
        let body = self.frame.function.and_then(|function| function.body.as_ref());
        let (Kind::Unary(operator) | Kind::Binary(operator) | Kind::Assign(operator)) = &node.kind else {
            return Ok(None);
        };
        if !node.ty.is_float() || !body.is_some_and(|body| self.near_barriers.has(body)) {
            return Ok(None);
        }
        let is_product = |part: &Node| part.unconverted().kind == Kind::Binary("*".into());
        match (operator.as_str(), &node.children[..]) {
            ("-", [operand]) if self.frame.flow.varies(self.program, operand) => {
                let is_bracketed =
                    operand.kind == Kind::Parentheses && operand.children[0].kind != Kind::Binary(",".into());
                let (open, close) = if is_bracketed { ("", "") } else { ("(", ")") };
                let call = Bit::Swap(node.span.start, self.negate(&node.ty, node)? + open);
                return Ok(Some(code![call, self.expression(operand)?, close]));
            }
            ("-", [left, right]) if is_product(left) || is_product(right) => {
                self.warp_support.insert(NO_CONTRACTION.into());
            }
            ("*" | "/", [left, right]) => {
                for factor in [left, right].into_iter().filter(|factor| constant(factor) == Some(-1.0)) {
                    let function =
                        self.negate(if factor.ty.is_float() { &factor.ty } else { &node.ty }, node)?;
                    self.evaluates(factor.span.clone());
                    self.frame.hoisted.insert(factor, function + "(1)");
                }
            }
            _ => {}
        }
        Ok(None)
    }

    fn negate(&mut self, ty: &Type, node: &Node) -> Outcome<String> {
        let is_double = self.type_name(&ty.shape.clone().into(), node.span.start)? == "double";
        let function = if is_double { "cuda_negate" } else { "cuda_negatef" };
        self.warp_support.insert(function.into());
        Ok(function.into())
    }
}
