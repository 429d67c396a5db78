//! Finds the kernel parameters and variables that contain pointers which the host sets, and the numbers that it sets.

use std::collections::HashSet;

use super::addresses::{Escape, escapes};
use crate::migrate::remark::{Reason, Refusable};
use crate::migrate::tree::*;

/// Every device takes 1,024 bytes of parameters.
const MOST_POINTERS: u64 = 120;
/// Of a variable that each work-item copies.
const MOST_BYTES: u64 = 4096;

/// How many pointers it contains. `None` if one of them cannot be a kernel's parameter.
fn pointers(program: &DeviceProgram, ty: &Type) -> Option<u64> {
    match &ty.shape {
        Shape::Pointer(_) => Some(1),
        Shape::Reference(_) => None,
        Shape::Array(element, length) => {
            Some(pointers(program, element)?.saturating_mul(length.unwrap_or(0)))
        }
        Shape::Record(record) => {
            let Class { fields, is_union, .. } = &program.records[*record];
            if fields.iter().any(|field| field.is_reference) {
                return None;
            }
            let add = |sum: u64, field: &RecordField| Some(sum.saturating_add(pointers(program, &field.ty)?));
            fields.iter().try_fold(0, add).filter(|&count| count == 0 || !is_union)
        }
        _ => Some(0),
    }
}

/// Refuses a variable whose pointers cannot each be passed as a parameter.
pub(crate) fn require_separable(program: &DeviceProgram, variable: &Variable) -> Refusable<()> {
    let why = match pointers(program, &variable.ty) {
        Some(1..=MOST_POINTERS) => return Ok(()),
        None => "holds a reference, or a pointer in a union".into(),
        Some(_) => format!("holds more than {MOST_POINTERS} pointers"),
    };
    Err(Reason::Parameter.at(variable.name_token, format!("`{}` {why}", variable.name)))
}

pub(crate) fn has_address(value: &Node) -> bool {
    value.all().any(|node| match node.kind {
        Kind::Variable(_) | Kind::Call { .. } => !node.ty.is_arithmetic(),
        _ => node.is_text() || node.is_unary(Unary::Address),
    })
}

/// The variables that only the host can change, and that contain pointers or are single numbers.
pub(super) fn variables(program: &DeviceProgram) -> HashSet<VariableId> {
    let is_set_by_host = |&number: &VariableId| {
        let variable @ Variable { storage, bytes, initialiser, .. } = &program.variables[number];
        matches!(storage, Storage::Device | Storage::Symbol)
            && require_separable(program, variable).is_ok()
            && *bytes <= MOST_BYTES
            && !initialiser.as_ref().is_some_and(has_address)
            && (*storage == Storage::Symbol || !is_changed(program, number))
    };
    let code = program.functions.iter().flat_map(Function::code);
    let addressed: HashSet<_> =
        code.flat_map(|code| escapes(program, code)).map(|escape| escape.variable).collect();
    let is_number = |number: &VariableId| {
        let Variable { storage, ty, .. } = &program.variables[*number];
        *storage == Storage::Symbol && ty.is_arithmetic() && !ty.is_volatile && !addressed.contains(number)
    };
    (0..program.variables.len()).filter(|number| is_number(number) || is_set_by_host(number)).collect()
}

fn is_changed(program: &DeviceProgram, variable: VariableId) -> bool {
    let is_it = |node: &Node| node.root() == Some(variable);
    program.functions.iter().flat_map(Function::code).any(|code| {
        // A subscript takes an array's address too, and does no more with it.
        let is_subscript =
            |node: &&Node| node.subscripted().is_some() && is_it(node) && !node.ty.element().is_const;
        let is_writable = |escape: &Escape| *escape == Escape { variable, is_writable: true };
        code.all().filter_map(Node::target).any(is_it)
            || escapes(program, code).into_iter().filter(is_writable).count()
                > code.all().filter(is_subscript).count()
    })
}
