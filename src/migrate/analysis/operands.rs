//! Whether two operands act on one another, so that it matters which is evaluated first.

use std::collections::HashSet;

use super::addresses::bound_places;
use crate::migrate::tree::*;
use crate::migrate::warps;

/// How much of an operand is evaluated before its operator acts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    Value,
    /// Only where it is, as for the target of an assignment or an argument that a reference takes.
    Place,
}

#[derive(Default)]
pub(crate) struct Effects {
    reads: HashSet<VariableId>,
    writes: HashSet<VariableId>,
    /// Memory is whatever a pointer may lead to.
    reads_memory: bool,
    writes_memory: bool,
}

/// The function whose operands are compared.
pub(crate) struct Operands<'a> {
    pub program: &'a DeviceProgram,
    /// Its variables that a pointer may lead to.
    pub escaped: &'a HashSet<VariableId>,
}

impl Effects {
    /// Whether one changes a variable that both name.
    pub fn share_variable(&self, other: &Self) -> bool {
        let disturbs =
            |a: &Self, b: &Self| !a.writes.is_disjoint(&b.reads) || !a.writes.is_disjoint(&b.writes);
        disturbs(self, other) || disturbs(other, self)
    }

    /// Whether one may change anything that the other uses.
    pub fn may_conflict(&self, other: &Self) -> bool {
        let disturbs = |a: &Self, b: &Self| a.writes_memory && (b.reads_memory || b.writes_memory);
        self.share_variable(other) || disturbs(self, other) || disturbs(other, self)
    }
}

impl Operands<'_> {
    pub fn effects(&self, operand: &Node, how: Use) -> Effects {
        let mut effects = Effects::default();
        self.add(operand, how, &mut effects);
        effects
    }

    fn is_memory(&self, root: VariableId) -> bool {
        let Variable { storage, ty, .. } = &self.program.variables[root];
        !matches!(storage, Storage::Private | Storage::Constant | Storage::Symbol)
            || ty.referent().is_some()
            || self.escaped.contains(&root)
    }

    fn add(&self, node: &Node, how: Use, effects: &mut Effects) {
        let is_read = how == Use::Value && !node.ty.is_array();
        match &node.kind {
            // It has been evaluated already.
            Kind::Substitute { .. } => return,
            Kind::Variable(variable) if is_read => {
                effects.reads.insert(*variable);
                effects.reads_memory |= self.is_memory(*variable);
            }
            Kind::Parentheses(inner) | Kind::Implicit(inner) | Kind::ReferenceCast(inner)
                if inner.ty == node.ty =>
            {
                return self.add(inner, how, effects);
            }
            Kind::Member { object, .. } if object.ty.pointee().is_none() => {
                return self.add(object, if is_read { Use::Value } else { Use::Place }, effects);
            }
            Kind::Unary { operator: Unary::Address, operand } => {
                return self.add(operand, Use::Place, effects);
            }
            Kind::Member { .. }
            | Kind::Subscript { .. }
            | Kind::Unary { operator: Unary::Dereference, .. }
                if is_read =>
            {
                effects.reads.extend(node.root());
                effects.reads_memory |= node.root().is_none_or(|root| self.is_memory(root));
            }
            Kind::Call { function, .. } => {
                let callee = &self.program.functions[*function];
                effects.reads_memory |= !callee.facts.is_harmless;
                if !callee.facts.is_pure && warps::operation(&callee.full_name).is_none() {
                    effects.writes_memory = true;
                    let bound =
                        bound_places(self.program, node).into_iter().filter(|(ty, _)| !ty.element().is_const);
                    effects.writes.extend(
                        bound.filter(|(_, place)| !place.ty.is_array()).filter_map(|(_, place)| place.root()),
                    );
                    effects.writes.extend(&callee.captures);
                }
            }
            _ => {}
        }
        if let Some(target) = node.target() {
            effects.writes.extend(target.root());
            effects.writes_memory |= target.root().is_none_or(|root| self.is_memory(root));
        }
        for child in node.children() {
            self.add(child, Use::Value, effects);
        }
    }
}

#[derive(PartialEq)]
pub(crate) enum Direction {
    LeftFirst,
    RightFirst,
}

/// How each child is used, and which is evaluated first. `None` if C has an order too, or there are no operands.
pub(crate) fn uses(program: &DeviceProgram, node: &Node) -> Option<(Vec<Use>, Direction)> {
    let of_type = |ty: &Type| if ty.referent().is_some() { Use::Place } else { Use::Value };
    Some(match &node.kind {
        Kind::Assign { .. } => (vec![Use::Place, Use::Value], Direction::RightFirst),
        Kind::Binary { operator: Binary::And | Binary::Or | Binary::Comma, .. } => return None,
        Kind::Binary { .. } | Kind::Subscript { .. } => (vec![Use::Value; 2], Direction::LeftFirst),
        Kind::List(values) => (vec![Use::Value; values.len()], Direction::LeftFirst),
        Kind::Call { function, arguments, .. } => {
            let callee = &program.functions[*function];
            let object =
                arguments.first().filter(|first| callee.takes_object() && first.ty.pointee().is_none());
            let mut uses =
                Vec::from_iter(callee.takes_object().then_some(object.map_or(Use::Value, |_| Use::Place)));
            uses.extend(callee.parameters.iter().map(|&parameter| of_type(&program.variables[parameter].ty)));
            uses.resize(arguments.len(), Use::Value);
            let symbol = callee.name.strip_prefix("operator").unwrap_or_default();
            let assigns = symbol.ends_with('=') && !matches!(symbol, "==" | "!=" | "<=" | ">=");
            (uses, if assigns { Direction::RightFirst } else { Direction::LeftFirst })
        }
        _ => return None,
    })
}
