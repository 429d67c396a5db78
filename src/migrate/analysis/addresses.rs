//! The variables of a function whose addresses are taken.

use std::collections::HashSet;

use crate::migrate::tree::*;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Escape {
    pub variable: VariableId,
    /// The variable may be written through the address.
    pub is_writable: bool,
}

/// One for each place that takes an address, and one for each variable that a lambda uses by reference.
pub(crate) fn escapes(program: &DeviceProgram, body: &Node) -> Vec<Escape> {
    let named = body.all().filter_map(|node| node.variable().or(node.defined()));
    let called =
        body.all().filter_map(Node::callee).flat_map(|callee| program.functions[callee].captures.clone());
    let captures = named.filter(|variable| program.captured.contains(variable)).chain(called);
    let captures = captures.map(|variable| Escape { variable, is_writable: true });
    taken(program, body).into_iter().chain(captures).collect()
}

/// The variables of a function that may change where no assignment of its own shows it.
pub(super) fn changed_unseen(program: &DeviceProgram, body: &Node) -> HashSet<VariableId> {
    let writable = |body| {
        taken(program, body).into_iter().filter(|escape| escape.is_writable).map(|escape| escape.variable)
    };
    let named: HashSet<_> = body.all().filter_map(Node::variable).collect();
    let mut changed: HashSet<_> = writable(body).collect();
    if named.is_disjoint(&program.captured) {
        return changed;
    }
    for lambda in
        program.functions.iter().filter(|other| other.captures.iter().any(|one| named.contains(one)))
    {
        match &lambda.body {
            Some(inner) if inner.id != body.id => {
                let assigned = inner.all().filter_map(Node::target).flat_map(places).filter_map(Node::root);
                changed.extend(assigned.chain(writable(inner)).filter(|one| lambda.captures.contains(one)));
            }
            // A lambda knows nothing of what its callers keep in them.
            _ => changed.extend(&lambda.captures),
        }
    }
    changed
}

fn taken(program: &DeviceProgram, body: &Node) -> Vec<Escape> {
    let escape = |(ty, place): (&Type, &Node)| {
        Some(Escape { variable: place.root()?, is_writable: !ty.element().is_const })
    };
    bound_places(program, body).into_iter().filter_map(escape).collect()
}

/// Each object whose address is taken or that a reference is bound to, with the type that it is then seen as.
pub(super) fn bound_places<'n>(program: &'n DeviceProgram, body: &'n Node) -> Vec<(&'n Type, &'n Node)> {
    let mut found = Vec::new();
    let mut bind = |ty: Option<&'n Type>, place: &'n Node| found.extend(ty.map(|ty| (ty, place)));
    for node in body.all() {
        match &node.kind {
            Kind::Unary { operator: Unary::Address, operand } | Kind::ReferenceCast(operand) => {
                bind(Some(&operand.ty), operand)
            }
            Kind::Implicit(array) if array.ty.is_array() => bind(Some(&array.ty), array),
            Kind::List(values) => {
                for array in values.iter().filter(|value| value.ty.is_array()) {
                    bind(Some(&array.ty), array);
                }
            }
            Kind::Define { variable, value: Some(value), .. } => {
                places(value).for_each(|place| bind(program.variables[*variable].ty.referent(), place))
            }
            Kind::Call { function, arguments, .. } if !program.functions[*function].facts.takes_copies => {
                let callee = &program.functions[*function];
                let object = callee.takes_object().then_some(callee.this.as_ref());
                let parameters =
                    callee.parameters.iter().map(|&parameter| program.variables[parameter].ty.referent());
                for (ty, argument) in object.into_iter().chain(parameters).zip(arguments) {
                    places(argument).for_each(|place| bind(ty, place));
                }
            }
            _ => {}
        }
    }
    found
}

/// The objects that an expression may stand for.
pub(super) fn places(node: &Node) -> impl Iterator<Item = &Node> {
    let is_choice = matches!(node.bare().kind, Kind::Conditional { .. });
    node.all().take(if is_choice { usize::MAX } else { 1 })
}
