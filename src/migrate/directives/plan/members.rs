//! Makes a variable of each member of a struct that a region uses, so that `grid->u` is an array like any other.
//!
//! The host then follows the pointers, and the device needs no copy of a struct that has some.

use std::collections::{BTreeMap, BTreeSet};

use crate::migrate::directives::tree::{Id, Kind, Marks, Node, Program, Storage, Variable};

/// The variables that are `whole` stay as they are, as do those that are used other than by a member.
pub(super) fn split_structs(body: &mut Node, program: &mut Program, whole: &[Id]) {
    let inner = body.all().flat_map(|node| match &node.kind {
        Kind::Declare(id) => vec![*id],
        Kind::For(marks) => Marks::clone(marks).privates,
        _ => Vec::new(),
    });
    let kept: BTreeSet<Id> = inner.chain(whole.iter().copied()).collect();
    loop {
        let bases: Vec<Id> = body.all().filter_map(base_of).collect();
        let is_only_base = |id: &Id| {
            bases.iter().filter(|base| *base == id).count() == body.names().filter(|name| name == id).count()
        };
        let Some(&base) = bases.iter().find(|id| !kept.contains(id) && is_only_base(id)) else { return };
        replace(body, base, program, &mut BTreeMap::new());
    }
}

fn base_of(node: &Node) -> Option<Id> {
    match (&node.kind, &node.parts[..]) {
        (Kind::Member(_), [base]) => base.variable(),
        (Kind::Arrow(_), [base]) if base.bare().ty.is_pointer() => base.variable(),
        _ => None,
    }
}

fn replace(node: &mut Node, base: Id, program: &mut Program, made: &mut BTreeMap<String, Id>) {
    let (true, Kind::Member(member) | Kind::Arrow(member)) = (base_of(node) == Some(base), &node.kind) else {
        return node.parts.iter_mut().for_each(|part| replace(part, base, program, made));
    };
    let is_arrow = matches!(node.kind, Kind::Arrow(_));
    let id = *made.entry(member.clone()).or_insert_with(|| {
        let owner = &program.variables[base];
        let (path, mut name) = (
            format!("{}{}{member}", owner.path, if is_arrow { "->" } else { "." }),
            format!("{}_{member}", owner.name),
        );
        while program.variables.iter().any(|other| other.name == name && other.path != path) {
            name.push('_');
        }
        program.variables.push(Variable {
            name,
            path,
            ty: node.ty.clone(),
            scope: 0..0,
            storage: Storage::Member,
            is_const: owner.is_const && !is_arrow,
            constant: None,
            initialiser: None,
            declared_length: None,
        });
        program.variables.len() - 1
    });
    (node.kind, node.parts) = (Kind::Name(id), Vec::new());
}
