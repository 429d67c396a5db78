//! One statement that runs on the device, with what it takes and gives back.

use super::loops::is_copied_for_threads;
use super::region::{Owner, Region};
use crate::migrate::directives::analysis::accesses::{Effects, Mode};
use crate::migrate::directives::analysis::assumptions::Assumption;
use crate::migrate::directives::analysis::counted::Counted;
use crate::migrate::directives::analysis::dependence::{Dependence, dependence};
use crate::migrate::directives::analysis::flow::fate;
use crate::migrate::directives::analysis::stencil::{Stencil, stencils};
use crate::migrate::directives::directive::{Operator, Schedule};
use crate::migrate::directives::tree::{Id, Kind, Node, Program};

#[derive(Default)]
pub(crate) struct Variables {
    pub arrays: Vec<Id>,
    pub written_arrays: Vec<Id>,
    /// Each thread gets a copy of these.
    pub values: Vec<Id>,
    /// Each iteration sets these before it reads them.
    pub locals: Vec<Id>,
    /// Of the values and locals, those that the last iteration hands back.
    pub lasts: Vec<Id>,
    /// Scalars that all threads share.
    pub cells: Vec<Id>,
    pub reductions: Vec<(Operator, Id)>,
    /// Private arrays in the device's memory, with a part for each thread.
    pub scratch: Vec<Id>,
    /// The counters whose last values the host sets.
    pub final_counters: Vec<Id>,
}

pub(crate) struct Kernel<'a> {
    pub node: &'a Node,
    /// The loops that threads share, outermost first. With none, one thread runs the statement.
    pub nest: Vec<Counted<'a>>,
    pub variables: Variables,
    pub stencils: Vec<Stencil>,
    /// Whether its loops are independent only if its arrays do not overlap.
    pub needs_apart: bool,
    /// The loops of its nest that are proven independent, by their offsets, and what those proofs assume.
    pub proven: Vec<usize>,
    pub assumptions: Vec<Assumption>,
}

impl<'a> Kernel<'a> {
    /// An error says why the statement cannot be a kernel with these loops in parallel.
    pub(super) fn new(
        node: &'a Node,
        nest: Vec<Counted<'a>>,
        region: &Region,
        program: &Program,
    ) -> Result<Self, String> {
        let effects = Effects::of(node, program);
        let mut kernel = Self {
            node,
            nest,
            variables: Variables::default(),
            stencils: Vec::new(),
            needs_apart: false,
            proven: Vec::new(),
            assumptions: Vec::new(),
        };
        for id in effects.outer_variables() {
            let variable = &program.variables[id];
            if variable.ty.is_array() || variable.ty.is_pointer() && !effects.writes_variable(id) {
                kernel.add_array(id, &effects, region, program);
            } else if variable.constant.is_none() {
                kernel.add_scalar(id, &effects, region, program)?;
            }
        }
        let own_sections = region
            .sections
            .iter()
            .filter(|it| it.owner == Owner::Loop && effects.declared.contains(&it.variable));
        kernel.variables.scratch.extend(own_sections.map(|section| section.variable));

        let Variables { arrays, written_arrays, .. } = &kernel.variables;
        let may_alias = |id: &Id| {
            program.variables[*id].ty.is_table() || program.variables[*id].ty.is_pointer() && arrays.len() > 1
        };
        kernel.needs_apart =
            kernel.is_automatic() && !written_arrays.is_empty() && arrays.iter().any(may_alias);
        if kernel.nest.len() > 1
            && kernel.has_thread_for_each_point()
            && kernel.nest.iter().all(Counted::has_unit_step)
        {
            // The rows of an OpenACC table may lie anywhere.
            let is_one_block =
                |id: &&Id| region.flattened.contains(id) || !program.variables[**id].ty.is_table();
            let candidates: Vec<Id> = arrays.iter().filter(is_one_block).copied().collect();
            kernel.stencils = stencils(&kernel.nest, &candidates, program);
        }
        Ok(kernel)
    }

    /// What one iteration of the innermost parallel loop runs.
    pub fn body(&self) -> &'a Node {
        self.nest.last().map_or(self.node, |innermost| innermost.body)
    }

    /// Otherwise a thread may have many iterations, and there is only the strided kernel.
    pub fn has_thread_for_each_point(&self) -> bool {
        let Variables { lasts, cells, reductions, scratch, .. } = &self.variables;
        !self.nest.is_empty()
            && lasts.is_empty()
            && cells.is_empty()
            && reductions.is_empty()
            && scratch.is_empty()
    }

    /// Whether every order of its threads gives the same bits, so that settings can be compared.
    pub fn is_tunable(&self, program: &Program) -> bool {
        self.has_thread_for_each_point() && !has_atomic(self.node, program)
    }

    /// Whether a right result may differ from the serial program's.
    pub fn reorders(&self, program: &Program) -> bool {
        let rounds = |&(operator, id): &(Operator, Id)| operator.rounds(&program.variables[id].ty);
        !self.nest.is_empty()
            && (self.variables.reductions.iter().any(rounds) || has_atomic(self.node, program))
    }

    /// Whether the launcher may find that it has to run in order.
    pub fn may_run_in_order(&self) -> bool {
        self.needs_apart || self.is_automatic() && !self.assumptions.is_empty()
    }

    /// Whether a loop of its nest is parallel only by a proof.
    pub fn is_automatic(&self) -> bool {
        self.nest.iter().any(|it| it.node.marks().is_some_and(|marks| marks.schedule == Some(Schedule::Auto)))
    }

    fn add_array(&mut self, id: Id, effects: &Effects<'_>, region: &Region, program: &Program) {
        let is_written = effects.writes_memory(id) && !program.variables[id].is_const;
        let clashes = |counted: &Counted<'_>| {
            is_copied_for_threads(id, counted.node, region)
                && !matches!(dependence(counted, program, &|other| other == id), Dependence::None)
        };
        if is_written && self.nest.iter().any(clashes) {
            return self.variables.scratch.push(id);
        }
        self.variables.arrays.push(id);
        self.variables.written_arrays.extend(is_written.then_some(id));
    }

    fn add_scalar(
        &mut self,
        id: Id,
        effects: &Effects<'_>,
        region: &Region,
        program: &Program,
    ) -> Result<(), String> {
        let (variable, body, is_automatic) = (&program.variables[id], self.body(), self.is_automatic());
        let (is_live, variables) = (region.is_live_after(self.node, id), &mut self.variables);
        let reduction = self
            .nest
            .first()
            .and_then(|outer| outer.node.marks()?.reductions.iter().find(|(_, own)| *own == id));
        if let Some(counted) = self.nest.iter().find(|counted| counted.counter == id) {
            let is_private = counted.node.marks().is_some_and(|marks| marks.has_private_counter);
            variables.final_counters.extend((is_live && !is_private).then_some(id));
        } else if !effects.writes_variable(id) || variable.is_const {
            variables.values.push(id);
        } else if variable.ty.is_pointer() && (is_live || fate(body, id).read().is_some()) {
            return Err(format!("the pointer `{}` carries a value into or out of it", variable.path));
        } else if self.nest.is_empty() {
            if variable.ty.is_pointer() { &mut variables.locals } else { &mut variables.values }.push(id);
            variables.lasts.extend(is_live.then_some(id));
        } else if let Some(reduction) = reduction {
            variables.reductions.push(*reduction);
        } else if fate(body, id).read().is_some() {
            // Its loops have been examined, so every store to it is atomic.
            variables.cells.push(id);
        } else if !is_live || fate(body, id).is_overwritten() {
            variables.locals.push(id);
            variables.lasts.extend(is_live.then_some(id));
        } else if !is_automatic && effects.of_variable(id).all(|access| access.mode == Mode::Write) {
            variables.cells.push(id);
        } else {
            return Err(format!(
                "only some iterations set `{}`, whose value may be used afterwards",
                variable.path
            ));
        }
        Ok(())
    }
}

fn has_atomic(node: &Node, program: &Program) -> bool {
    node.all().any(|inner| match &inner.kind {
        Kind::Call(name) => {
            program.functions.get(name).is_some_and(|routine| has_atomic(&routine.body, program))
        }
        kind => matches!(kind, Kind::Atomic(_)),
    })
}
