//! Finds the other things that hold up a kernel, once the first has refused it.

use std::collections::HashSet;

use super::calls::Supplied;
use super::{Printer, PrinterInput};
use crate::migrate::analysis::spaces::{ProgramSpaces, StructCopies};
use crate::migrate::analysis::{host_pointers, obstacles};
use crate::migrate::remark::{Problem, Reason};

use crate::migrate::tree::*;

/// `first`, and then each different refusal that shows without translating the code around it.
pub(in crate::migrate) fn refusals(input: &PrinterInput, kernel: FunctionId, first: Problem) -> Vec<Problem> {
    let &PrinterInput { program, source, analysis, .. } = input;
    let shared = ProgramSpaces::new(program, analysis, StructCopies::One);
    let mut printer = Printer::new(input, &shared);
    printer.site = program.functions[kernel].name_token;
    let mut found = Vec::new();
    for parameter in program.functions[kernel].parameters.iter().map(|&number| &program.variables[number]) {
        let is_buffer = parameter.ty.pointee().is_some_and(|pointee| pointee.depth() == 0);
        if !is_buffer && printer.holds_pointer(&parameter.ty) {
            found.extend(host_pointers::require_separable(program, parameter).err());
        }
    }
    let (mut pending, mut seen) = (vec![(kernel, printer.site)], HashSet::from([kernel]));
    while let Some((number, site)) = pending.pop() {
        let function = &program.functions[number];
        let unusable = obstacles::of_function(function);
        let mut own: Vec<Problem> =
            unusable.iter().chain(source.faults_in(function.span.clone())).cloned().collect();
        for node in function.nodes() {
            let at = if source.is_users(node.span.start) { node.span.start } else { site };
            if let Some(callee) = node.callee()
                && program.functions[callee].body.is_some()
                && seen.insert(callee)
            {
                pending.push((callee, at));
            }
            // What Clang makes of code that does not compile says nothing about the author's.
            let is_real = |problem: &Problem| {
                unusable.is_none()
                    || matches!(
                        problem.reason,
                        Reason::Assembly | Reason::Library | Reason::Texture | Reason::Launch
                    )
            };
            own.extend(printer.obstacle(node).filter(is_real));
        }
        printer.site = site;
        found.extend(own.into_iter().map(|problem| printer.in_users_code(problem)));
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

impl<'a> Printer<'a> {
    fn obstacle(&mut self, node: &Node) -> Option<Problem> {
        match &node.kind {
            Kind::Variable(number) | Kind::Define { variable: number, .. } => {
                let Variable { problem, ty, name_token, .. } = &self.program.variables[*number];
                problem.clone().or_else(|| self.type_name(ty.innermost(), *name_token).err())
            }
            Kind::Call { function, .. } => {
                let callee = &self.program.functions[*function];
                if callee.body.is_some()
                    || !matches!(Supplied::of(self.program, self.source, callee), Supplied::Table)
                {
                    return None;
                }
                let builtin = self.lookup(node, callee);
                builtin.and_then(|builtin| self.builtin_name(builtin, node.span.start)).err()
            }
            _ => obstacles::of_node(node),
        }
    }
}
