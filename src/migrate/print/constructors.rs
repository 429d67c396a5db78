//! A constructor makes its object in a variable of its own and returns a copy, so no address in that may outlive it.

use super::{Printer, Refusable};
use crate::migrate::builtins::Space;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

/// Whether it may be `this`, its object or a part of that.
fn is_own(node: &Node) -> bool {
    let node = node.unconverted();
    match &node.kind {
        Kind::This => true,
        Kind::Member { object: whole, .. }
        | Kind::Unary { operand: whole, .. }
        | Kind::Assign { target: whole, .. }
        | Kind::ReferenceCast(whole)
        | Kind::Binary { operator: Binary::Comma, right: whole, .. } => is_own(whole),
        Kind::Subscript { .. } | Kind::Conditional { .. } => node.children().into_iter().any(is_own),
        _ => false,
    }
}

impl Printer<'_> {
    fn has_private_member(&self, ty: &Type) -> bool {
        ty.element().record().is_some_and(|record| {
            self.program.records[record].fields.iter().enumerate().any(|(number, field)| {
                self.shared.field(record, number, Some(Space::Private)).contains(&Space::Private)
                    || self.has_private_member(&field.ty)
            })
        })
    }

    /// Notes whether the function stores a pointer to private memory anywhere but in a variable of its own,
    /// and refuses a constructor if that may be a pointer into its object. Its callees have been written.
    pub(super) fn require_movable(&mut self, function: &Function) -> Refusable<()> {
        let program = self.program;
        let first_values = || function.initialisers.iter().map(|initialiser| &initialiser.1);

        let is_local = |root: VariableId| {
            self.frame.own.contains(&root) && program.variables[root].ty.referent().is_none()
        };
        let assigned = function.nodes().filter_map(|node| match &node.kind {
            Kind::Assign { operator: None, target, value } if !target.root().is_some_and(is_local) => {
                Some(&**value)
            }
            _ => None,
        });
        let keeps_address = first_values().chain(assigned).any(|value| {
            self.spaces.value(value).contains(&Space::Private) || self.has_private_member(&value.ty)
        });
        self.frame.keeps_address |= keeps_address;
        let is_reference = |variable: &VariableId| program.variables[*variable].ty.referent().is_some();
        let takes_own_address = |node: &&Node| {
            let binds = match &node.kind {
                Kind::Unary { operator, .. } => *operator == Unary::Address,
                Kind::Define { variable, .. } => is_reference(variable),
                Kind::Call { function, .. } => {
                    let callee = &program.functions[*function];
                    callee.takes_object() || callee.parameters.iter().any(is_reference)
                }
                _ => false,
            };
            binds && node.children().into_iter().any(is_own) || node.ty.is_array() && is_own(node)
        };
        if !function.is_constructor || !self.frame.keeps_address {
            return Ok(());
        }
        match function.nodes().find(takes_own_address) {
            Some(node) => Err(Reason::Construct.at(
                node.span.start,
                format!(
                    "a constructor of `{}` may keep a pointer or reference into its own object; keep an index instead",
                    function.name
                ),
            )),
            None => Ok(()),
        }
    }
}
