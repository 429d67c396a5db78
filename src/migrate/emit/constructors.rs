//! A constructor makes its object in a variable of its own and returns a copy, so no address in that may outlive it.

use super::{Emitter, Outcome};
use crate::migrate::builtins::Space;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

/// Whether it may be `this`, its object or a part of that.
fn is_own(node: &Node) -> bool {
    let node = node.unconverted();
    match &node.kind {
        Kind::This => true,
        Kind::Member(..) | Kind::Unary(_) | Kind::Assign(_) | Kind::ReferenceCast => {
            is_own(&node.children[0])
        }
        Kind::Subscript | Kind::Conditional => node.children.iter().any(is_own),
        Kind::Binary(operator) => operator == "," && is_own(&node.children[1]),
        _ => false,
    }
}

impl Emitter<'_> {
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
    pub(super) fn require_movable(&mut self, function: &Function) -> Outcome<()> {
        let program = self.program;
        let first_values = || function.initialisers.iter().map(|initialiser| &initialiser.1);
        let nodes = || first_values().chain(&function.body).flat_map(Node::all);
        let is_local = |root: VariableId| {
            self.frame.own.contains(&root) && program.variables[root].ty.referent().is_none()
        };
        let assigned = nodes()
            .filter(|node| node.kind == Kind::Assign(String::new()))
            .filter(|node| !node.children[0].root().is_some_and(is_local))
            .map(|node| &node.children[1]);
        let keeps_address = first_values().chain(assigned).any(|value| {
            self.frame.spaces.value(value).contains(&Space::Private) || self.has_private_member(&value.ty)
        });
        self.frame.keeps_address |= keeps_address;
        let is_reference = |variable: &VariableId| program.variables[*variable].ty.referent().is_some();
        let takes_own_address = |node: &&Node| {
            let binds = match &node.kind {
                Kind::Unary(operator) => operator == "&",
                Kind::Define(variable) => is_reference(variable),
                Kind::Call(callee) => {
                    let callee = &program.functions[*callee];
                    callee.this.is_some() && !callee.is_constructor
                        || callee.parameters.iter().any(is_reference)
                }
                _ => false,
            };
            binds && node.children.iter().any(is_own) || node.ty.is_array() && is_own(node)
        };
        match nodes().find(takes_own_address).filter(|_| function.is_constructor && self.frame.keeps_address) {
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
