//! What evaluating an expression may do.

use crate::migrate::remark::{Reason, Refusable};
use crate::migrate::tree::*;

/// Whether a work-item that CUDA would not run here can evaluate it all the same: it reads only
/// private variables, changes nothing and cannot fault.
pub(crate) fn is_harmless(program: &DeviceProgram, expression: &Node) -> bool {
    expression.all().all(|node| match &node.kind {
        Kind::Literal
        | Kind::Constant
        | Kind::Null
        | Kind::Enumerator { .. }
        | Kind::Index(_)
        | Kind::Lambda(_)
        | Kind::Parentheses(_)
        | Kind::Implicit(_)
        | Kind::Cast(_)
        | Kind::Conditional { .. }
        | Kind::Elsewhere(_)
        | Kind::Copy(_)
        | Kind::List(_)
        | Kind::This
        | Kind::Substitute { .. }
        | Kind::Support { .. } => true,
        Kind::Fresh { .. } => {
            program.fields(node.ty.element()).iter().all(|field| field.initialiser.is_none())
        }
        Kind::Variable(variable) => {
            let Variable { storage, ty, .. } = &program.variables[*variable];
            let is_empty = |ty: &Type| ty.record().is_some() && program.fields(ty).is_empty();
            let is_readable = matches!(storage, Storage::Private | Storage::Constant | Storage::Symbol);
            ty.referent().is_none_or(is_empty) && (ty.is_array() || is_readable)
        }
        Kind::Member { object, .. } => object.ty.pointee().is_none(),
        Kind::Unary { operator, .. } => *operator != Unary::Dereference && operator.step().is_none(),
        Kind::Binary { operator, right, .. } => {
            !operator.divides() || node.ty.is_float() || is_positive(right)
        }
        Kind::Call { function, .. } => program.functions[*function].facts.is_harmless,
        _ => false,
    })
}

/// Whether it is a positive number, or a size of the block or the grid.
fn is_positive(divisor: &Node) -> bool {
    let divisor = divisor.unconverted();
    match &divisor.kind {
        Kind::Member { object, .. } => {
            matches!(object.kind, Kind::Index(IndexVariable::BlockDim | IndexVariable::GridDim))
        }
        _ => matches!(divisor.value, Some(Constant::Integer(1..))),
    }
}

/// A store or an atomic that counts on a warp running in step. Any store of the author's to volatile memory may.
pub(crate) fn is_lockstep_store(program: &DeviceProgram, node: &Node) -> bool {
    let is_elsewhere = |root: VariableId| {
        let variable = &program.variables[root];
        matches!(variable.storage, Storage::Private | Storage::Device) && variable.ty.referent().is_none()
    };
    let is_volatile = |target: &Node| target.ty.is_volatile && !target.root().is_some_and(is_elsewhere);
    program.in_step.contains(&node.id)
        || node.span.start < program.user_words && node.target().is_some_and(is_volatile)
}

/// Refuses a target that could not be written out twice.
pub(crate) fn require_repeatable(program: &DeviceProgram, target: &Node) -> Refusable<()> {
    let acts = |part: &&Node| {
        part.target().is_some()
            || part.callee().is_some_and(|callee| !program.functions[callee].facts.is_pure)
    };
    let why = "the target of this assignment has to be evaluated twice, and has side effects";
    target.all().find(acts).map_or(Ok(()), |part| Err(Reason::Construct.at(part.span.start, why)))
}
