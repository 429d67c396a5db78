//! Works around how PoCL compiles barriers that a whole group may skip.
//!
//! PoCL copies the code after such a barrier, once for each way out, and the first work-item chooses among the copies.
//! So each way into and out of that code passes `cuda_regroup`, which is a barrier there and nothing elsewhere:
//!
//! ```text
//! if (n > 1) {                if (n > 1) {
//!     tile[i] = 0;                cuda_regroup();
//!     __syncthreads();            tile[i] = 0;
//! }                               __syncthreads();
//!                                 cuda_regroup();
//!                             }
//! ```

use super::{Lowered, PassContext, added, group, inserted};
use crate::migrate::analysis::facts::is_barrier;
use crate::migrate::remark::Refusable;
use crate::migrate::tree::*;

const REGROUP: Kind = Kind::Mark("cuda_regroup");
/// Opens a kernel that has barriers.
const START: Kind = Kind::Mark("cuda_start");

pub(super) fn run(context: &PassContext, lowered: &mut Lowered) -> Refusable<()> {
    let body = &mut lowered.body;
    let (Kind::Block(statements), true) = (&mut body.kind, body.is_collective) else { return Ok(()) };
    let (first, last) = (statements[0].span.start, last_token(statements));
    if context.flow.returns_early {
        let returns = |statement: &Node| statement.all().any(|node| matches!(node.kind, Kind::Return(_)));
        let after = statements.iter().rposition(returns).map_or(statements.len(), |position| position + 1);
        if let Some(next) = statements.get(after).filter(|next| !starts_with_barrier(context.program, next)) {
            statements.insert(after, inserted(REGROUP, next.span.start));
        }
        statements.push(inserted(REGROUP, last));
    }
    if context.is_kernel {
        statements.insert(0, inserted(START, first));
    }
    statement(context, body);
    Ok(())
}

fn statement(context: &PassContext, node: &mut Node) {
    let (span, at) = (node.span.clone(), node.span.start);
    match &mut node.kind {
        Kind::If { condition, then, otherwise } if !is_constant(context.program, condition) => {
            for branch in [then].into_iter().chain(otherwise).filter(|branch| branch.is_collective) {
                let needs_opening = !starts_with_barrier(context.program, branch);
                close(context, branch);
                if needs_opening {
                    open(branch);
                }
            }
        }
        Kind::Switch { value, body } if body.is_collective && !is_constant(context.program, value) => {
            close(context, body)
        }
        Kind::Block(statements) if node.is_collective => {
            for i in (1..statements.len()).rev() {
                let falls_through = matches!(statements[i].kind, Kind::Case { .. })
                    && !ends_in_jump(context, &statements[i - 1]);
                if falls_through {
                    statements.insert(i, inserted(REGROUP, statements[i].span.start));
                }
            }
        }
        // Without a barrier here, PoCL 3.1 can lose a flag that was cleared after the pass's last barrier.
        Kind::FlagLoop { pass, .. } => pass.push(added(REGROUP, at)),
        _ => {}
    }
    node.children_mut().into_iter().for_each(|child| statement(context, child));
    if context.flow.group_jumps.has(node) {
        *node = group(Arrangement::Inline, span, vec![added(REGROUP, at), added(node.take().kind, at)]);
    } else if context.flow.reworked_loops.has(node) {
        *node = group(Arrangement::AsWritten, span, vec![node.take(), inserted(REGROUP, at)]);
    }
}

fn open(branch: &mut Node) {
    let span = branch.span.clone();
    match &mut branch.kind {
        Kind::Block(statements) => statements.insert(0, inserted(REGROUP, statements[0].span.start)),
        _ => {
            *branch = group(Arrangement::Lines, span.clone(), vec![added(REGROUP, span.start), branch.take()])
        }
    }
}

fn close(context: &PassContext, branch: &mut Node) {
    if ends_in_jump(context, branch) {
        return;
    }
    let span = branch.span.clone();
    match &mut branch.kind {
        Kind::Block(statements) => statements.push(inserted(REGROUP, last_token(statements))),
        _ => {
            *branch = group(
                Arrangement::AsWritten,
                span.clone(),
                vec![branch.take(), inserted(REGROUP, span.start)],
            )
        }
    }
}

/// Where the last of the author's statements starts.
fn last_token(statements: &[Node]) -> usize {
    let last = &statements[statements.len() - 1];
    if let Kind::Guarded { statements, .. } = &last.kind { last_token(statements) } else { last.span.start }
}

/// Whether the compiler is sure to know its value.
fn is_constant(program: &DeviceProgram, expression: &Node) -> bool {
    expression.all().all(|node| match node.kind {
        Kind::Variable(variable) => program.variables[variable].storage == Storage::Constant,
        Kind::Index(_) | Kind::Call { .. } | Kind::This => false,
        _ => true,
    })
}

fn starts_with_barrier(program: &DeviceProgram, node: &Node) -> bool {
    match &node.kind {
        Kind::Block(_)
        | Kind::Discarded(_)
        | Kind::Expression(_)
        | Kind::Group { layout: Arrangement::AsWritten, .. } => {
            node.children().first().is_some_and(|first| starts_with_barrier(program, first))
        }
        _ => node.callee().is_some_and(|callee| is_barrier(program, &program.functions[callee])),
    }
}

fn ends_in_jump(context: &PassContext, node: &Node) -> bool {
    match &node.kind {
        Kind::Block(_) | Kind::Discarded(_) | Kind::Case { .. } => {
            node.children().last().is_some_and(|last| ends_in_jump(context, last))
        }
        _ => context.flow.group_jumps.has(node),
    }
}
