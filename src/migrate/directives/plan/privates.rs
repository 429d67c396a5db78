//! What a `parallel` construct's own private variables need, since its one gang is many threads.

use super::marks::{Marked, Owner};
use crate::migrate::directives::analysis::accesses::{Effects, Mode};
use crate::migrate::directives::analysis::counted::Counted;
use crate::migrate::directives::analysis::dependence::{Dependence, dependence};
use crate::migrate::directives::analysis::flow::fate_after;
use crate::migrate::directives::directive::Schedule;
use crate::migrate::directives::text::{Problem, Refusable, refuse};
use crate::migrate::directives::tree::{Id, Kind, Node, Program};

/// Refuses a private scalar whose first use is surely a read.
pub(super) fn require_set(id: Id, effects: &Effects<'_>, program: &Program) -> Refusable<()> {
    match effects.of_variable(id).next() {
        Some(first) if first.is_certain && matches!(first.mode, Mode::Read | Mode::Update) => refuse(
            first.node.span.start,
            format!(
                "`{}` is private, and is read here before it is set\n  help: `firstprivate` would give it the host's value",
                program.variables[id].path
            ),
        ),
        _ => Ok(()),
    }
}

/// Where the iterations of a gang loop meet in a gang's array, each thread gets a copy that ends with the loop. If the
/// region goes on to use the array, as it would a gang's partial sums, the loop has to run in order instead.
pub(super) fn keep_gang_arrays(body: &mut Node, marked: &mut Marked, program: &Program) {
    let mut in_order = Vec::new();
    for node in body.all() {
        let is_for_gangs = node.marks().is_some_and(|marks| {
            marks.schedule.is_some_and(|schedule| schedule != Schedule::Seq) && !marks.stays_in_gang
        });
        let (true, Ok(counted)) = (is_for_gangs, Counted::of(node, program)) else { continue };
        let arrays = marked.sections.iter().filter(|section| section.owner != Owner::Loop);
        let kept = arrays.map(|section| section.variable).find(|&id| {
            is_used_after(body, node, id)
                && !matches!(dependence(&counted, program, &|other| other == id), Dependence::None)
        });
        if let Some(id) = kept {
            let (at, path) = (node.span.start, &program.variables[id].path);
            let message =
                format!("this loop runs in order, since the region goes on to use its gang's `{path}`");
            marked.notes.push(Problem { at, message });
            in_order.push(at);
        }
    }
    run_in_order(body, &in_order);
}

/// A loop inside a gang loop stays in its thread, and so keeps that thread's copy.
fn is_used_after(body: &Node, gang_loop: &Node, id: Id) -> bool {
    let is_around = |outer: &Node| {
        outer.span.start < gang_loop.span.start
            && outer.span.contains(&gang_loop.span.start)
            && outer.marks().is_some_and(|marks| marks.schedule == Some(Schedule::Independent))
    };
    !body.all().any(is_around) && fate_after(body, &gang_loop.span, id).read().is_some()
}

/// The loops that are collapsed with one, or that gangs share inside it, follow it.
fn run_in_order(node: &mut Node, offsets: &[usize]) {
    if node.marks().is_some() && offsets.contains(&node.span.start) {
        return leave_to_one_gang(node);
    }
    node.parts.iter_mut().for_each(|part| run_in_order(part, offsets));
}

fn leave_to_one_gang(node: &mut Node) {
    if let Kind::For(marks) = &mut node.kind
        && marks.schedule.is_some()
        && !marks.stays_in_gang
    {
        marks.schedule = Some(Schedule::Seq);
    }
    node.parts.iter_mut().for_each(leave_to_one_gang);
}
