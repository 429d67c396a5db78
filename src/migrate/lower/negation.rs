//! Keeps floating-point negation out of sight of Intel's CPU runtime, in kernels that have barriers.
//!
//! That runtime (2026.2) takes the result of LLVM's `fneg` to be the same in every work-item, so it keeps one
//! copy of it across a barrier. Its optimiser moves values across barriers, so any negation in such a kernel
//! is at risk, as is the one that contraction makes of `a - b * c`. Other devices compile the plain operator.
//!
//! ```text
//! -x        becomes  cuda_negatef(x)
//! x * -1.f  becomes  x * cuda_negatef(1)
//! ```

use super::{Lowered, PassContext};
use crate::base::array::Scalar;
use crate::migrate::remark::Refusable;
use crate::migrate::tree::*;
use crate::migrate::warps::NO_CONTRACTION;

pub(super) fn run(context: &PassContext, lowered: &mut Lowered) -> Refusable<()> {
    if !context.is_near_barriers {
        return Ok(());
    }
    let Lowered { initialisers, body, support, evaluated, .. } = lowered;
    let mut pending: Vec<&mut Node> = initialisers.iter_mut().map(|(_, value)| value).chain([body]).collect();
    while let Some(node) = pending.pop() {
        let is_product = |part: &Node| part.unconverted().binary_operator() == Some(Binary::Multiply);
        match &mut node.kind {
            _ if !node.ty.is_float() => {}
            Kind::Unary { operator: Unary::Minus, operand }
                if context.flow.varies(context.program, operand) =>
            {
                node.kind = Kind::Support { function: negate(&node.ty), argument: operand.take().into() };
            }
            Kind::Binary { operator, left, right }
            | Kind::Assign { operator: Some(operator), target: left, value: right } => {
                if *operator == Binary::Subtract && (is_product(left) || is_product(right)) {
                    support.push(NO_CONTRACTION);
                }
                for factor in [left, right] {
                    if matches!(operator, Binary::Multiply | Binary::Divide) && constant(factor) == Some(-1.0)
                    {
                        evaluated.push(factor.span.clone());
                        let (ty, at) =
                            (if factor.ty.is_float() { &factor.ty } else { &node.ty }, factor.span.start);
                        let argument = Node::new(Kind::Integer(1), at..at, ty.clone()).into();
                        let by =
                            Node::new(Kind::Support { function: negate(ty), argument }, at..at, ty.clone());
                        factor.substitute(by);
                    }
                }
            }
            _ => {}
        }
        pending.extend(node.children_mut());
    }
    Ok(())
}

fn negate(ty: &Type) -> &'static str {
    if ty.scalar() == Some(Scalar::F64) { "cuda_negate" } else { "cuda_negatef" }
}

/// The value of a literal or a named constant, with any signs and casts.
fn constant(node: &Node) -> Option<f64> {
    let node = node.unconverted();
    match (&node.kind, node.value) {
        (_, Some(Constant::Integer(value))) => Some(value as f64),
        (_, Some(Constant::Float(value))) => Some(value),
        (Kind::Unary { operator: Unary::Minus, operand }, _) => Some(-constant(operand)?),
        (Kind::Cast(operand), _) if node.ty.is_float() => constant(operand),
        _ => None,
    }
}
