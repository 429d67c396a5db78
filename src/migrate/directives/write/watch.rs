//! What the watched form of the loops has beyond their C++: a note of each access, iteration and private variable.

use std::collections::BTreeSet;

use super::code::{Code, Side};
use crate::migrate::directives::analysis::accesses::{Access, Mode};
use crate::migrate::directives::analysis::flow::{fate, fate_after};
use crate::migrate::directives::directive::Schedule;
use crate::migrate::directives::plan::kernel::Kernel;
use crate::migrate::directives::plan::loops::is_copied_for_threads;
use crate::migrate::directives::plan::region::{Owner, Region};
use crate::migrate::directives::tree::{Id, Kind, Node, Program};
use crate::source::lexer::string_literal;

/// The variables of a kernel that only one iteration has, and that the watch follows: arrays, and the others where a read
/// may come before they are set.
pub(super) fn followed_privates(kernel: &Kernel<'_>, region: &Region, program: &Program) -> BTreeSet<Id> {
    let is_array = |id: Id| program.variables[id].ty.is_array();
    let mut all = BTreeSet::from_iter(kernel.variables.scratch.iter().copied());
    all.extend(kernel.variables.values.iter().filter(|id| region.unset_scalars.contains(id)));
    for node in kernel.node.all() {
        if let Some(marks) = node.marks() {
            all.extend(marks.privates.iter().filter(|&&id| is_array(id) || fate(node, id).read().is_some()));
        }
        if node.kind != Kind::Block {
            continue;
        }
        // C++ lets no `case` jump past the object that stands for a variable.
        let last_case = node.parts.iter().rposition(|part| part.kind == Kind::Case).unwrap_or(0);
        for statement in node.parts[last_case..].iter().filter(|part| part.kind == Kind::Declarations) {
            for declaration in &statement.parts {
                let Kind::Declare(id) = declaration.kind else { continue };
                let is_set_here = statement.parts.iter().any(|part| part.mentions(id));
                let may_be_unset = declaration.parts.is_empty()
                    && !is_set_here
                    && fate_after(node, &statement.span, id).read().is_some();
                if may_be_unset || is_array(id) && !is_set_here {
                    all.insert(id);
                }
            }
        }
    }
    all
}

impl<'a> Code<'a> {
    /// The access that a node makes, if the watch has to know of it.
    pub fn followed_access(&self, node: &Node) -> Option<&Access<'a>> {
        let is_private = |access: &&Access<'_>| {
            let is_itself = !access.location.follows_pointer;
            is_itself && access.root().is_some_and(|id| self.followed.contains(&id))
        };
        self.shared_access(node).or(self.access(node).filter(is_private))
    }

    /// The place that `text` names, with a note of an access to it.
    pub fn watched(&self, text: &str, access: &Access<'_>) -> String {
        let is_constant =
            |value: &Node| value.all().all(|it| !matches!(it.kind, Kind::Name(_) | Kind::Call(_)));
        let touch = match (access.mode, access.is_atomic) {
            (Mode::Write, false) if access.value.is_some_and(is_constant) => "kStoresConstant",
            (Mode::Write, false) => "kWrites",
            (Mode::Write, true) => "kWritesAtomically",
            (Mode::Update, false) => "kUpdates",
            (Mode::Update, true) => "kUpdatesAtomically",
            (_, false) => "kReads",
            (_, true) => "kReadsAtomically",
        };
        let is_one_array = |&id: &Id| {
            let ty = self.names.ty(id);
            let is_regions = self
                .steps
                .is_some_and(|steps| steps.region.roles.get(&id).is_some_and(|role| role.is_array()));
            let is_private = self.followed.contains(&id) && ty.is_array();
            (is_regions || is_private) && (self.is_flattened(id) || !ty.is_table())
        };
        let array = access.root().filter(is_one_array).map_or("nullptr".into(), |id| self.names.of(id));
        format!("loops::watched({}, {array}, &{text})", self.site(access.node, touch))
    }

    /// A pointer through which a maths function stores, as `frexp` does.
    pub fn watched_output(&self, pointer: &Node) -> String {
        format!("&loops::watched({}, nullptr, {})", self.site(pointer, "kWrites"), self.expression(pointer))
    }

    fn site(&self, node: &Node, touch: &str) -> String {
        let (Side::Watch(tables), text) = (self.side, &self.names.program.text) else { return String::new() };
        let (place, quoted) = (text.place(node.span.start), text.quote(&node.span));
        let sites = &mut tables.borrow_mut().sites;
        sites.push(format!("{{{}, {}, loops::{touch}}}", string_literal(&place), string_literal(&quoted)));
        format!("sites[{}]", sites.len() - 1)
    }

    /// For a parallel loop, what stands before it and what starts each iteration.
    pub fn watch_of(&self, node: &Node) -> (String, &'static str) {
        let (Side::Watch(tables), Some(kernel)) = (self.side, self.kernel) else { return Default::default() };
        let is_marked = node.marks().is_some_and(|marks| marks.schedule == Some(Schedule::Independent));
        let is_proven = kernel.proven.contains(&node.span.start);
        let proof = match (is_marked, is_proven) {
            // Threads may race on a cell, which no proof looks at.
            (true, true) if kernel.variables.cells.is_empty() => "kConditional",
            (true, _) => "kNone",
            (false, true) => "kEnforced",
            (false, false) => return Default::default(),
        };
        let loops = &mut tables.borrow_mut().loops;
        loops.push(self.names.program.text.place(node.span.start));
        let number = loops.len() - 1;
        (
            format!("loops::Iterations iterations(parallel_loops[{number}], loops::Proof::{proof});\n"),
            "iterations.next();\n",
        )
    }

    /// Begins the life of a variable for the watch, if that follows it.
    pub fn follow(&self, id: Id, start: &str) -> String {
        if !self.followed.contains(&id) {
            return String::new();
        }
        let (names, name) = (self.names, self.names.of(id));
        let arguments = match self.steps.and_then(|steps| steps.region.section(id)) {
            None => format!("{name}, loops::Start::{start}"),
            Some(section) => {
                let original = if section.owner == Owner::Loop {
                    "nullptr".into()
                } else {
                    names.beside(id, "original")
                };
                format!("{name}, {} * sizeof *{name}, {original}", names.beside(id, "end"))
            }
        };
        let path = string_literal(&names.program.variables[id].path);
        format!("const loops::Private {}({path}, {arguments});\n", names.beside(id, "watch"))
    }

    /// The variables of which each iteration of this loop has its own. Collapsed loops count as their innermost.
    pub fn privates_of_iteration(&self, node: &Node) -> Vec<Id> {
        let (Some(marks), Some(kernel), Some(steps)) = (node.marks(), self.kernel, self.steps) else {
            return Vec::new();
        };
        let inner = node.inner_loop().and_then(Node::marks);
        let mut all = [&marks.privates[..], &marks.collapsed_privates].concat();
        all.retain(|id| inner.is_none_or(|inner| !inner.collapsed_privates.contains(id)));
        // Of a gang's arrays, each thread of the last loop that gangs share has a copy.
        for &id in &kernel.variables.scratch {
            let last = kernel.nest.iter().rfind(|it| is_copied_for_threads(id, it.node, steps.region));
            if last.is_some_and(|last| std::ptr::eq(last.node, node)) {
                all.push(id);
            }
        }
        all.retain(|&id| kernel.node.mentions(id));
        all
    }
}
