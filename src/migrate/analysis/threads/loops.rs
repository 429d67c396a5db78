//! Loops and jumps, and the loops that only wait for another thread.
//!
//! A loop is rehearsed twice: to see which variables change, and then to see how. One that moves by a fixed step,
//! as in `for (i = t; i < n; i += blockDim.x)`, becomes `t + pass * blockDim.x`. Any other becomes an unknown.

use std::collections::{BTreeMap, BTreeSet};

use super::Walk;
use super::XYZ;
use super::conflicts::Role;
use super::state::{Place, Slot, State, Value};
use super::sums::{Atoms, Cause, Dependence, Form, LoopId, Sum};
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

pub(super) struct OpenLoop {
    pub id: LoopId,
    /// The accesses that a pass may make before its first barrier.
    pub leading: Vec<usize>,
}

/// A function, loop or switch that a jump may leave.
pub(super) struct Breakable {
    purpose: Purpose,
    breaks: Vec<State>,
    continues: Vec<State>,
}

enum Purpose {
    Function { result: Type },
    Loop,
    Switch { value: Sum, before: State },
}

impl Breakable {
    fn new(purpose: Purpose) -> Self {
        Self { purpose, breaks: Vec::new(), continues: Vec::new() }
    }

    pub fn function(result: &Type) -> Self {
        Self::new(Purpose::Function { result: result.clone() })
    }
}

type Variables = BTreeMap<Slot, Value>;

impl<'a> Walk<'a> {
    /// Ends this path, and gives its state.
    fn leave(&mut self) -> State {
        let state = self.state.clone();
        self.state.is_dead = true;
        state
    }

    pub fn jump(&mut self, node: &'a Node) {
        match &node.kind {
            Kind::Return(value) => {
                let result = self.breakables.iter().rev().find_map(|around| match &around.purpose {
                    Purpose::Function { result } => Some(result.clone()),
                    _ => None,
                });
                let value = value.as_ref().map(|value| self.passed(value, &result.unwrap_or_default()));
                let state = self.leave();
                self.returns.extend(
                    (!state.is_dead).then(|| (state, value.unwrap_or(Value::Number(Sum::default())))),
                );
            }
            Kind::Break => {
                let state = self.leave();
                self.breakables.last_mut().into_iter().for_each(|around| around.breaks.push(state.clone()));
            }
            Kind::Continue => {
                let state = self.leave();
                let around =
                    self.breakables.iter_mut().rfind(|around| matches!(around.purpose, Purpose::Loop));
                around.into_iter().for_each(|around| around.continues.push(state.clone()));
            }
            Kind::Switch { value, body } => {
                let value = self.number(value);
                let before = self.leave();
                self.breakables.push(Breakable::new(Purpose::Switch { value, before: before.clone() }));
                self.statement(body);
                let ways_out = self.breakables.pop().map_or(Vec::new(), |switch| switch.breaks);
                ways_out
                    .into_iter()
                    .chain([before])
                    .for_each(|state| self.state.join(state, &mut self.atoms));
            }
            Kind::Case { body, .. } | Kind::Label(body) => {
                if let Some(Purpose::Switch { value, before }) =
                    self.breakables.last().map(|around| &around.purpose)
                {
                    let (value, before) = (value.clone(), before.clone());
                    let falling = std::mem::replace(&mut self.state, before);
                    if let Kind::Case { value: own, .. } = &node.kind {
                        let difference = value.minus(&self.number(own));
                        self.assume(&difference, false);
                    }
                    self.state.join(falling, &mut self.atoms);
                }
                self.statement(body);
            }
            // Loops that are made of `goto` are not followed, so one that may poll is not let through.
            Kind::Goto { label } if *label < node.span.start => {
                let polls =
                    |role: &Role| matches!(role, Role::Read { is_volatile: true } | Role::Atomic { .. });
                if self.accesses.iter().any(|access| access.at > *label && polls(&access.role)) {
                    self.refuse(
                        Reason::Waiting,
                        self.site,
                        "this `goto` goes back to an atomic or a volatile read",
                    );
                }
            }
            Kind::Loop(parts) => self.repeat(parts),
            _ => {}
        }
    }

    /// Goes through one pass. Gives the states that leave the loop, and its condition.
    fn pass(&mut self, parts: &'a Loop) -> (Vec<State>, Sum) {
        self.breakables.push(Breakable::new(Purpose::Loop));
        let (mut exits, mut condition) = (Vec::new(), Sum::number(1));
        let mut test = |walk: &mut Self| {
            condition = parts.condition.as_ref().map_or(Sum::number(1), |test| walk.number(test));
            let staying = walk.state.clone();
            walk.assume(&condition, false);
            exits.push(std::mem::replace(&mut walk.state, staying));
            walk.assume(&condition, true);
        };
        if parts.form != LoopForm::Do {
            test(self);
        }
        self.statement(&parts.body);
        let Breakable { breaks, continues, .. } = self.breakables.pop().expect("it was pushed above");
        continues.into_iter().for_each(|state| self.state.join(state, &mut self.atoms));
        parts.step.iter().for_each(|step| self.statement(step));
        if parts.form == LoopForm::Do {
            test(self);
        }
        exits.extend(breaks);
        exits.retain(|exit| !exit.is_dead);
        (exits, condition)
    }

    /// The variables after one pass from `start`, if it can end, and the loop's condition.
    fn rehearse(&mut self, parts: &'a Loop, start: &Variables) -> (Variables, Sum) {
        let (state, returns) = (self.state.clone(), self.returns.len());
        (self.is_rehearsal, self.state.variables) = (true, start.clone());
        let (_, condition) = self.pass(parts);
        self.is_rehearsal = false;
        self.returns.truncate(returns);
        let after = std::mem::replace(&mut self.state, state);
        (if after.is_dead { start.clone() } else { after.variables }, condition)
    }

    fn repeat(&mut self, parts: &'a Loop) {
        let at = self.site;
        parts.start.iter().for_each(|start| self.statement(start));
        let (choices, first_return) = (self.state.choices.clone(), self.returns.len());
        if self.is_rehearsal {
            let (exits, _) = self.pass(parts);
            exits.into_iter().for_each(|state| self.state.join(state, &mut self.atoms));
            return;
        }
        let id = self.enter_loop(parts);
        let (before, first_access) = (self.state.variables.clone(), self.accesses.len());
        self.state.exposed.insert(id);
        self.loops.push(OpenLoop { id, leading: Vec::new() });
        let (exits, _) = self.pass(parts);
        let OpenLoop { leading, .. } = self.loops.pop().expect("it was pushed above");
        let ways_out = exits.iter().chain(self.returns[first_return..].iter().map(|(state, _)| state));
        let deciders = ways_out.flat_map(|state| state.choices.iter().skip(choices.len()));
        let control = self.atoms.dependence(deciders.map(|choice| &choice.condition));
        if !self.state.is_dead {
            self.compare_passes(id, first_access, &leading);
            if !control.causes.contains(&Cause::Progress(id)) && self.is_wait(&control, first_access) {
                self.refuse(Reason::Waiting, at, "this loop ends only when another thread changes memory");
            }
        }
        let last_pass = self.leave();
        exits.into_iter().for_each(|state| self.state.join(state, &mut self.atoms));
        self.state.pending.extend(last_pass.pending);
        self.state.choices = choices;
        // Threads may leave after different numbers of passes.
        let blurred = merged(&before, &last_pass.variables, &mut self.atoms, &mut |old, new, atoms| {
            let mut dependence = atoms.dependence([old, new]);
            dependence.add(&control);
            dependence.causes.retain(|cause| ![Cause::Pass(id), Cause::Progress(id)].contains(cause));
            atoms.fresh(Form::Unknown, dependence)
        });
        for (slot, value) in blurred.into_iter().filter(|(slot, value)| before.get(slot) != Some(value)) {
            let exiting =
                self.state.variables.get(&slot).filter(|exiting| before.get(&slot) != Some(exiting));
            let value = match exiting {
                Some(exiting) => {
                    super::state::either(&value, exiting, &Dependence::default(), &mut self.atoms)
                }
                None => value,
            };
            self.state.variables.insert(slot, value);
        }
    }

    /// Gives each variable that the loop changes the value that it has at the start of any pass.
    fn enter_loop(&mut self, parts: &'a Loop) -> LoopId {
        let id = self.atoms.fresh(Form::Unknown, Dependence::default()).atom().unwrap_or(0);
        let first = self.state.variables.clone();
        let (second, condition) = self.rehearse(parts, &first);
        // A compiler unrolls a loop whose count it knows.
        let is_runtime = parts.condition.is_none() || self.atoms.dependence([&condition]).is_runtime;
        let moving = Dependence {
            is_runtime,
            causes: [Cause::Pass(id), Cause::Progress(id)].into(),
            ..Default::default()
        };
        let mut starts: BTreeMap<usize, Sum> = BTreeMap::new();
        let any = merged(&first, &second, &mut self.atoms, &mut |old, new, atoms| {
            let mut dependence = atoms.dependence([old, new]);
            dependence.add(&moving);
            let carried = atoms.fresh(Form::Carried, dependence);
            starts.extend(carried.atom().map(|atom| (atom, old.clone())));
            carried
        });
        let (next, _) = self.rehearse(parts, &any);
        let count = self.atoms.fresh(Form::Unknown, moving.clone());
        self.state.variables = merged(&any, &next, &mut self.atoms, &mut |old, new, atoms| {
            let start = old.atom().and_then(|atom| starts.get(&atom)).unwrap_or(old);
            let step = new.minus(old);
            if !atoms.dependence([&step]).causes.contains(&Cause::Pass(id)) {
                return start.plus(&step.times(&count));
            }
            let mut dependence = atoms.dependence([start, new]);
            dependence.causes.insert(Cause::Pass(id));
            dependence.is_runtime |= is_runtime;
            dependence.is_tree_step |= is_scaled(old, new, atoms);
            atoms.fresh(Form::Carried, dependence)
        });
        id
    }

    /// Whether the memory that decides the end of a loop is polled in it, and changed only by others.
    fn is_wait(&self, control: &Dependence, first_access: usize) -> bool {
        let is_polled = |place: &Place| {
            place.root.memory().is_some_and(|memory| control.causes.contains(&Cause::Memory(memory)))
        };
        let inside = || self.accesses[first_access..].iter().filter(|access| is_polled(&access.place));
        let changes =
            |role: &Role| matches!(role, Role::Store(_) | Role::Other | Role::Atomic { advances: true, .. });
        // A lock that is taken and given back in one pass keeps nobody waiting.
        let locks: BTreeSet<NodeId> = inside()
            .filter(|access| matches!(access.role, Role::Atomic { .. }))
            .map(|access| access.node)
            .collect();
        let is_lock_of_block = |access: &super::conflicts::Access| {
            matches!(access.role, Role::Atomic { acquires: true, .. }) && self.is_one_of_block(access)
        };
        inside().next().is_some()
            && !inside().any(|access| changes(&access.role) || is_lock_of_block(access))
            && locks.len() < 2
    }

    /// Gives the value that it returns.
    pub fn atomic(&mut self, place: &Place, node: &Node, name: &str, operands: &[Sum]) -> Sum {
        let constants: Vec<Option<i64>> = operands.iter().map(Sum::constant).collect();
        let given = self.atoms.dependence(operands);
        let is_any = |names: &[&str]| names.iter().any(|part| name.contains(part));
        let only_reads = is_any(&["Add", "Sub", "Or", "Xor"]) && constants == [Some(0)];
        let counts = is_any(&["Add", "add", "Sub", "Xor", "Inc", "Dec"]) && !only_reads;
        let memory = place.root.memory().map(Cause::Memory);
        let role = Role::Atomic {
            counts,
            advances: counts || memory.is_some_and(|memory| given.causes.contains(&memory)),
            acquires: matches!(constants[..], [Some(free), Some(held)] if free != held)
                || name.contains("Exch") && constants[0].is_some(),
        };
        self.access(place, node, if only_reads { Role::Read { is_volatile: true } } else { role });
        let mut result = self.atoms.dependence(&place.parts());
        result.add(&given);
        result.add(&Dependence::on_threads(XYZ));
        result.causes.extend(memory.into_iter().chain(self.loops.iter().map(|open| Cause::Pass(open.id))));
        self.atoms.fresh(Form::Unknown, result)
    }
}

/// The variables of `old`, with `differing` for each number that is another in `new`.
fn merged(
    old: &Variables,
    new: &Variables,
    atoms: &mut Atoms,
    differing: &mut dyn FnMut(&Sum, &Sum, &mut Atoms) -> Sum,
) -> Variables {
    old.iter()
        .map(|(slot, value)| (*slot, value.merged(new.get(slot).unwrap_or(value), atoms, differing)))
        .collect()
}

/// Whether `new` is `old` doubled or halved.
fn is_scaled(old: &Sum, new: &Sum, atoms: &Atoms) -> bool {
    match new.atom().map(|atom| atoms.form(atom)) {
        Some(Form::Operation(Binary::Divide, whole, by)) => {
            by.constant().and(whole.minus(old).constant()).is_some()
        }
        _ => [2, 4].iter().any(|&factor| old.times(&Sum::number(factor)) == *new),
    }
}
