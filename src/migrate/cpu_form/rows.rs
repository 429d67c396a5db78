//! Finds kernels that cannot tell where one block ends along x and the next begins.
//!
//! They have no shared memory, and use x only as `blockIdx.x * blockDim.x + threadIdx.x`. Their twin runs a whole row
//! of blocks as one, with `blockIdx.x` as 0 and `threadIdx.x` as that sum, so its loops are long.

use std::collections::HashSet;

use super::functions::Functions;
use super::tree::*;

pub(super) fn are_whole(kernel: &Function, functions: &Functions) -> bool {
    let has_local_parameter = kernel.parameters.iter().any(|&parameter| {
        functions.variables[parameter].before.iter().any(|word| word == "__local" || word == "local")
    });
    if has_local_parameter
        || !kernel.shared.is_empty()
        || all(&kernel.body).any(|it| matches!(it, Stmt::Barrier))
    {
        return false;
    }
    let (mut pending, mut seen) = (vec![kernel], HashSet::new());
    while let Some(function) = pending.pop() {
        if all(&function.body).flat_map(Stmt::expressions).any(|own| sees_blocks(own, &functions.variables)) {
            return false;
        }
        for part in parts(&function.body) {
            if let Expr::Call { function, .. } = part
                && seen.insert(function)
            {
                pending.extend(functions.helper(function).map(|helper| &helper.function));
            }
        }
    }
    true
}

fn sees_blocks(expression: &Expr, variables: &[Variable]) -> bool {
    let is_pair =
        |one, other| is_thread(one) && is_block_start(other) || is_thread(other) && is_block_start(one);
    if let Some((left, right)) = expression.sides_of("+") {
        if is_pair(left, right) {
            return false;
        }
        // A third term comes between the two, so they must wrap around at the same width.
        if let Expr::Binary { left: rest, operator, right: middle } = left
            && operator == "+"
            && is_pair(middle, right)
            && is_narrow(middle)
            && is_narrow(right)
            && rest.is_wide_integer(variables)
        {
            return sees_blocks(rest, variables);
        }
    }
    matches!(expression, Expr::Index { index: Index::LocalId | Index::GroupId, axis: 0 })
        || expression.operands().into_iter().any(|operand| sees_blocks(operand, variables))
}

/// Without the brackets and the casts that leave an index as it is.
fn plain(expression: &Expr) -> &Expr {
    match expression.bare() {
        Expr::Cast { ty, operand } if is_wide_integer(ty.split(' ')) => plain(operand),
        other => other,
    }
}

fn is(expression: &Expr, wanted: Index) -> bool {
    matches!(plain(expression), Expr::Index { index, axis: 0 } if *index == wanted)
}

fn is_thread(expression: &Expr) -> bool {
    is(expression, Index::LocalId)
}

fn is_block_start(expression: &Expr) -> bool {
    let is_product = |block, size| is(block, Index::GroupId) && is(size, Index::LocalSize);
    plain(expression)
        .sides_of("*")
        .is_some_and(|(left, right)| is_product(left, right) || is_product(right, left))
}

/// Whether it has 32 bits.
fn is_narrow(expression: &Expr) -> bool {
    match expression.bare() {
        Expr::Cast { ty, .. } => ty == "uint" || ty == "int",
        other => other.sides_of("*").is_some_and(|(left, right)| is_narrow(left) && is_narrow(right)),
    }
}
