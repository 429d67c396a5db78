//! Finds the other things that hold up a kernel, once the first has refused it.

use std::collections::HashSet;

use super::Emitter;
use super::spaces::Shared;
use crate::migrate::remark::{Problem, Reason};
use crate::migrate::source::Source;
use crate::migrate::tree::*;
use crate::migrate::warps;

/// `first`, and then each different refusal that shows without translating the code around it.
pub(in crate::migrate) fn refusals(
    program: &Program,
    source: &Source,
    kernel: FunctionId,
    first: Problem,
) -> Vec<Problem> {
    let shared = Shared::new(program, false);
    let mut emitter = Emitter::new(source, &shared);
    emitter.site = program.functions[kernel].name_token;
    let mut found = Vec::new();
    for parameter in program.functions[kernel].parameters.iter().map(|&number| &program.variables[number]) {
        let is_buffer = parameter.ty.pointee().is_some_and(|pointee| pointee.depth() == 0);
        if !is_buffer && emitter.holds_pointer(&parameter.ty) {
            found.extend(emitter.require_holder(parameter).err());
        }
    }
    let (mut pending, mut seen) = (vec![(kernel, emitter.site)], HashSet::from([kernel]));
    while let Some((number, site)) = pending.pop() {
        let function = &program.functions[number];
        let faults = function.problem.iter().chain(source.faults_in(function.span.clone())).cloned();
        let code = function.initialisers.iter().map(|initialiser| &initialiser.1).chain(&function.body);
        let mut own: Vec<Problem> = faults.collect();
        for node in code.flat_map(Node::all) {
            let at = if source.is_users(node.span.start) { node.span.start } else { site };
            if let Kind::Call(callee) = node.kind
                && program.functions[callee].body.is_some()
                && seen.insert(callee)
            {
                pending.push((callee, at));
            }
            // What Clang makes of code that does not compile says nothing about the author's.
            let is_real = |problem: &Problem| {
                function.problem.is_none()
                    || matches!(
                        problem.reason,
                        Reason::Assembly | Reason::Library | Reason::Texture | Reason::Launch
                    )
            };
            own.extend(emitter.obstacle(node).filter(is_real));
        }
        emitter.site = site;
        found.extend(own.into_iter().map(|problem| emitter.in_users_code(problem)));
    }
    found.sort();
    found.insert(0, first);
    let (mut messages, mut places) = (HashSet::new(), HashSet::new());
    let line = |problem: &Problem| source.remark(problem).line;
    found.retain(|problem| {
        places.insert((problem.reason, line(problem))) && messages.insert(problem.message.clone())
    });
    found
}

impl<'a> Emitter<'a> {
    fn obstacle(&mut self, node: &'a Node) -> Option<Problem> {
        match &node.kind {
            Kind::Refused(problem) => Some(problem.clone()),
            Kind::Variable(number) | Kind::Define(number) => {
                let Variable { problem, ty, name_token, .. } = &self.program.variables[*number];
                problem.clone().or_else(|| self.type_name(ty.innermost(), *name_token).err())
            }
            Kind::Call(callee) => {
                let callee = &self.program.functions[*callee];
                let name = callee.full_name.as_str();
                let is_supplied = warps::operation(name).is_some()
                    || matches!(name, "printf" | "assert")
                    || name.starts_with("make_");
                if callee.body.is_some() || is_supplied {
                    return None;
                }
                let builtin = self.lookup(node, callee);
                builtin.and_then(|builtin| self.builtin_name(builtin, node.span.start)).err()
            }
            _ => None,
        }
    }
}
