//! Parts a region into kernels, and the code around them that the launcher runs on the host.
//!
//! A nest of parallel loops is a kernel. A block, branch or loop around such a nest stays on the host, with the region's
//! scalars. Any other statement that writes memory or calls a routine is a kernel of one thread.

use std::collections::BTreeMap;

use super::kernel::Kernel;
use super::loops::{Finding, examine};
use super::region::Region;
use crate::migrate::directives::analysis::accesses::{Effects, Mode};
use crate::migrate::directives::analysis::assumptions::{self, Assumption, assumptions};
use crate::migrate::directives::analysis::counted::Counted;
use crate::migrate::directives::analysis::dependence::may_race_for_one_element;
use crate::migrate::directives::directive::{Construct, Schedule};
use crate::migrate::directives::text::{Problem, Refusable, refuse};
use crate::migrate::directives::tree::{Kind, Node, Program};

const MOST_AXES: usize = 3;

pub(crate) struct Steps<'a> {
    pub region: &'a Region,
    pub kernels: Vec<Kernel<'a>>,
    pub notes: Vec<Problem>,
}

struct Planner<'a> {
    region: &'a Region,
    program: &'a Program,
    /// Why a loop cannot run in parallel, by its offset.
    obstacles: BTreeMap<usize, String>,
    /// The offsets of the loops whose subscripts show them to be independent.
    proven: Vec<usize>,
}

fn schedule(node: &Node) -> Option<Schedule> {
    node.marks()?.schedule.filter(|&schedule| schedule != Schedule::Seq)
}

impl<'a> Steps<'a> {
    pub fn plan(region: &'a Region, program: &'a Program) -> Refusable<Self> {
        let mut planner = Planner { region, program, obstacles: BTreeMap::new(), proven: Vec::new() };
        let candidates = || region.body.all().filter(|node| schedule(node).is_some());
        for node in candidates() {
            let (at, is_marked) = (node.span.start, schedule(node) == Some(Schedule::Independent));
            match examine(node, region, program) {
                Finding::Independent => planner.proven.push(at),
                Finding::Dependent { cause, help } if is_marked => {
                    return refuse(at, format!("this loop is marked parallel, but {cause}\n  help: {help}"));
                }
                Finding::Unproven(_) if is_marked => {}
                Finding::Unproven(cause) | Finding::Dependent { cause, .. } => {
                    _ = planner.obstacles.insert(at, cause)
                }
            }
        }
        let Some(kernels) = planner.kernels(&region.body)? else {
            return refuse(region.body.span.start, "this statement cannot run on the device");
        };

        let mut notes = region.notes.clone();
        for node in candidates() {
            let around = kernels
                .iter()
                .find(|kernel| !kernel.nest.is_empty() && kernel.node.span.contains(&node.span.start));
            let is_shared_out =
                around.is_some_and(|kernel| kernel.nest.iter().any(|it| std::ptr::eq(it.node, node)));
            let message = match (planner.obstacles.get(&node.span.start), around) {
                _ if is_shared_out => continue,
                (_, Some(_))
                    if region.construct != Construct::Kernels
                        && schedule(node) == Some(Schedule::Independent) =>
                {
                    continue;
                }
                (Some(cause), Some(_)) => format!("this loop runs in order in each thread, since {cause}"),
                (Some(cause), None) => format!("this loop runs in order, since {cause}"),
                (None, Some(_)) => {
                    "this loop runs in order in each thread of the parallel loop around it".into()
                }
                (None, None) => {
                    "this loop runs in order, since one thread must run the statement around it".into()
                }
            };
            notes.push(Problem { at: node.span.start, message });
        }
        notes.sort_by_key(|note| note.at);
        Ok(Self { region, kernels, notes })
    }
}

impl<'a> Planner<'a> {
    /// `None` if the statement can run neither on the host nor as a kernel of its own.
    fn kernels(&mut self, node: &'a Node) -> Refusable<Option<Vec<Kernel<'a>>>> {
        if let Some(kernel) = self.parallel(node)? {
            return Ok(Some(vec![kernel]));
        }
        let has_candidate = node.all().skip(1).any(|inner| schedule(inner).is_some());
        if has_candidate && let Some(kernels) = self.split(node)? {
            return Ok(Some(kernels));
        } else if node.all().all(|inner| !inner.is_loop()) && self.is_for_host(node) {
            return Ok(Some(Vec::new()));
        } else if node.kind == Kind::Declarations || !node.jumps_out().is_empty() || node.kind == Kind::Case {
            return Ok(None);
        }
        let kernel = Kernel::new(node, Vec::new(), self.region, self.program);
        // A statement around this one may hold all uses of the pointer.
        Ok(kernel.ok().map(|kernel| vec![kernel]))
    }

    /// Leaves the statement's own parts to the host, if that lets a loop in it run in parallel.
    fn split(&mut self, node: &'a Node) -> Refusable<Option<Vec<Kernel<'a>>>> {
        let statements = node.statements();
        let own_parts = || {
            node.parts
                .iter()
                .enumerate()
                .filter(|(number, _)| !statements.contains(number))
                .map(|(_, part)| part)
        };
        let has_private_array = node.marks().is_some_and(|it| {
            it.privates.iter().any(|&id| self.program.variables[id].ty.element().is_some())
        });
        if has_private_array || node.kind == Kind::Switch || !own_parts().all(|part| self.is_for_host(part)) {
            return Ok(None);
        }
        let mut all = Vec::new();
        for statement in &node.parts[statements] {
            let Some(kernels) = self.kernels(statement)? else { return Ok(None) };
            all.extend(kernels);
        }
        Ok(all.iter().any(|kernel| !kernel.nest.is_empty()).then_some(all))
    }

    fn parallel(&mut self, node: &'a Node) -> Refusable<Option<Kernel<'a>>> {
        let Some(outer) = self.shareable(node) else { return Ok(None) };
        let (effects, mut nest) = (Effects::of(node, self.program), vec![outer]);
        if !self.may_share_last(&nest) {
            return Ok(None);
        }
        let reductions = |counted: &Counted<'a>| counted.node.marks().map(|marks| marks.reductions.len());
        let name = |counted: &Counted<'a>| &self.program.variables[counted.counter].name;
        while nest.len() < MOST_AXES
            && let Some(inner) =
                nest.last().and_then(|last| last.node.inner_loop()).and_then(|inner| self.shareable(inner))
        {
            let is_rectangular = header(&inner).all(|part| effects.leaves_alone(part, self.program));
            if !is_rectangular
                || reductions(&inner) != reductions(&outer)
                || nest.iter().any(|it| name(it) == name(&inner))
                || may_race_for_one_element(inner.node, self.program)
            {
                break;
            }
            nest.push(inner);
            if !self.may_share_last(&nest) {
                nest.pop();
                break;
            }
        }
        match Kernel::new(node, nest, self.region, self.program) {
            Ok(mut kernel) => {
                for count in 1..=kernel.nest.len() {
                    let Some(assumed) = self.proof_of_last(&kernel.nest[..count]) else { continue };
                    kernel.proven.push(kernel.nest[count - 1].node.span.start);
                    assumed.into_iter().for_each(|it| assumptions::add(&mut kernel.assumptions, it));
                }
                Ok(Some(kernel))
            }
            Err(cause) if schedule(node) == Some(Schedule::Independent) => refuse(
                node.span.start,
                format!(
                    "this loop is marked parallel, but {cause}\n  help: declare that variable inside the loop"
                ),
            ),
            Err(cause) => {
                self.obstacles.insert(node.span.start, cause);
                Ok(None)
            }
        }
    }

    /// What the proof of the last loop of a nest assumes, if there is one that the launcher can test.
    fn proof_of_last(&self, nest: &[Counted<'a>]) -> Option<Vec<Assumption>> {
        if !self.proven.contains(&nest.last()?.node.span.start) {
            return None;
        }
        assumptions(nest, &|id| self.region.flattened.contains(&id), self.program)
    }

    /// A loop that is not marked needs such a proof.
    fn may_share_last(&mut self, nest: &[Counted<'a>]) -> bool {
        let last = nest[nest.len() - 1].node;
        let may = schedule(last) == Some(Schedule::Independent) || self.proof_of_last(nest).is_some();
        if !may {
            let cause = "a subscript of an array that it writes may wrap, or leave its axis";
            self.obstacles.insert(last.span.start, cause.into());
        }
        may
    }

    /// A loop that may run in parallel, and whose iterations the host can count.
    fn shareable(&mut self, node: &'a Node) -> Option<Counted<'a>> {
        if schedule(node).is_none() || self.obstacles.contains_key(&node.span.start) {
            return None;
        }
        let (counted, privates) = (Counted::of(node, self.program).ok()?, &node.marks()?.privates);
        let is_known = |part: &Node| {
            self.is_for_host(part)
                && Effects::of(part, self.program).is_pure()
                && part.names().all(|id| !privates.contains(&id))
        };
        if !header(&counted).all(is_known) {
            self.obstacles.insert(node.span.start, "the host cannot compute its bounds".into());
            return None;
        }
        Some(counted)
    }

    /// Whether it changes only scalars, and reads only elements that the host can fetch.
    fn is_for_host(&self, node: &Node) -> bool {
        let is_plain = |inner: &Node| match &inner.kind {
            Kind::Call(name) => !self.program.functions.contains_key(name),
            Kind::Declare(_) | Kind::Assign(_) => inner.ty.element().is_none(),
            _ => true,
        };
        let can_fetch = |id| {
            self.region.flattened.contains(&id)
                || self.region.roles.get(&id).is_some_and(|it| it.is_array())
                    && !self.program.variables[id].ty.is_table()
        };
        node.all().all(is_plain)
            && Effects::of(node, self.program).accesses.iter().all(|access| match access.location.is_memory {
                true => {
                    access.mode == Mode::Read && !access.is_atomic && access.root().is_some_and(can_fetch)
                }
                false => !access.is_by_address() && access.root().is_some(),
            })
    }
}

fn header<'a>(counted: &Counted<'a>) -> impl Iterator<Item = &'a Node> {
    [Some(counted.first), Some(counted.bound), counted.step].into_iter().flatten()
}
