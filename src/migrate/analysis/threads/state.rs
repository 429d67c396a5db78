//! What is known at one point of a kernel: its variables, the conditions that hold, and the accesses since the last barrier.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::XYZ;
use super::sums::{Atom, Atoms, Cause, Dependence, Form, LoopId, Sum};
use crate::migrate::tree::{Binary, NodeId, RecordId, VariableId};

/// A member, by its class and its number. A vector has no class.
pub(super) type FieldId = (Option<RecordId>, usize);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    /// Also any pointer or object of which no more is known.
    Number(Sum),
    Pointer(Place),
    /// The members that are known, and what stands for the others.
    Object(Rc<BTreeMap<FieldId, Value>>, Sum),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Slot {
    Variable(VariableId),
    Temporary(NodeId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Root {
    Private(Slot),
    Shared(Atom),
    /// Also memory of an unknown kind.
    Global(Atom),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Field(FieldId),
    Index(Sum),
    /// The memory is seen as another type from here on.
    Cast,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place {
    pub root: Root,
    pub path: Vec<Step>,
}

impl Root {
    pub fn memory(self) -> Option<Atom> {
        match self {
            Self::Private(_) => None,
            Self::Shared(atom) | Self::Global(atom) => Some(atom),
        }
    }

    pub fn whole(self) -> Place {
        Place { root: self, path: Vec::new() }
    }
}

impl Place {
    pub fn then(mut self, step: Step) -> Self {
        self.path.push(step);
        self
    }

    /// So many elements further on.
    pub fn moved(mut self, by: &Sum) -> Self {
        match self.path.last_mut() {
            Some(Step::Index(index)) => *index = index.plus(by),
            _ if by.constant() == Some(0) => {}
            _ => self.path.push(Step::Index(by.clone())),
        }
        self
    }

    /// Equal for equal places.
    pub fn parts(&self) -> Vec<Sum> {
        let step = |step: &Step| match step {
            Step::Field((_, number)) => Sum::number(*number as i64),
            Step::Index(index) => index.clone(),
            Step::Cast => Sum::number(-1),
        };
        self.root.memory().map(Sum::of).into_iter().chain(self.path.iter().map(step)).collect()
    }
}

impl Value {
    /// One sum that stands for all of it.
    pub fn summary(&self, atoms: &mut Atoms) -> Sum {
        let parts = match self {
            Self::Number(sum) => return sum.clone(),
            // Each thread has its own.
            Self::Pointer(Place { root: Root::Private(_), .. }) => {
                return Sum::of(atoms.named("private", Vec::new(), Dependence::on_threads(XYZ)));
            }
            Self::Pointer(place) => place.parts(),
            Self::Object(fields, rest) => {
                fields.values().map(|field| field.summary(atoms)).chain([rest.clone()]).collect()
            }
        };
        Sum::of(atoms.named("whole", parts, Dependence::runtime()))
    }

    pub fn part(&self, step: &Step, atoms: &mut Atoms) -> Self {
        let whole = match (self, step) {
            (Self::Object(fields, _), Step::Field(id)) if fields.contains_key(id) => {
                return fields[id].clone();
            }
            (Self::Object(_, rest), Step::Field(_)) => rest.clone(),
            _ => self.summary(atoms),
        };
        let parts =
            Root::Global(atoms.named("part", vec![whole], Dependence::default())).whole().then(step.clone());
        Self::Number(Sum::of(atoms.named("part", parts.parts(), Dependence::default())))
    }

    /// With `value` stored at `path` inside it. Only members are told apart.
    pub fn with(&self, path: &[Step], value: Self, atoms: &mut Atoms) -> Self {
        match path {
            [] => value,
            [step @ Step::Field(id), rest @ ..] => {
                let inner = self.part(step, atoms).with(rest, value, atoms);
                let (mut fields, others) = match self {
                    Self::Object(fields, others) => (fields.clone(), others.clone()),
                    other => (Rc::default(), other.summary(atoms)),
                };
                Rc::make_mut(&mut fields).insert(*id, inner);
                Self::Object(fields, others)
            }
            _ => {
                let parts = vec![self.summary(atoms), value.summary(atoms)];
                Self::Number(Sum::of(atoms.named("either", parts, Dependence::runtime())))
            }
        }
    }

    /// Keeps what is the same in both, and has `differing` give each number that is not.
    pub fn merged(
        &self,
        other: &Self,
        atoms: &mut Atoms,
        differing: &mut dyn FnMut(&Sum, &Sum, &mut Atoms) -> Sum,
    ) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Pointer(a), Self::Pointer(b)) if a.root == b.root && a.path.len() == b.path.len() => {
                let steps = a.path.iter().zip(&b.path).map(|steps| match steps {
                    (Step::Index(a), Step::Index(b)) if a != b => Step::Index(differing(a, b, atoms)),
                    (step, _) => step.clone(),
                });
                Self::Pointer(Place { root: a.root, path: steps.collect() })
            }
            (Self::Object(fields, rest), whole) | (whole, Self::Object(fields, rest)) => {
                let mut ids: BTreeSet<FieldId> = fields.keys().copied().collect();
                if let Self::Object(more, _) = whole {
                    ids.extend(more.keys());
                }
                let field = |id| {
                    let [a, b] = [self, other].map(|side| side.part(&Step::Field(id), atoms));
                    (id, a.merged(&b, atoms, differing))
                };
                Self::Object(Rc::new(ids.into_iter().map(field).collect()), rest.clone())
            }
            _ => {
                let [a, b] = [self, other].map(|side| side.summary(atoms));
                Self::Number(differing(&a, &b, atoms))
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Fact {
    Negative(Sum),
    Zero(Sum),
}

/// A branch that was taken.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Choice {
    pub condition: Sum,
    pub holds: bool,
}

impl Choice {
    /// `!c` that holds is `c` that does not.
    pub fn new(condition: &Sum, holds: bool, atoms: &Atoms) -> Self {
        match condition.atom().map(|atom| atoms.form(atom)) {
            Some(Form::Operation(Binary::Equal, tested, _)) => Self::new(tested, !holds, atoms),
            _ => Self { condition: condition.clone(), holds },
        }
    }

    pub fn add_facts(&self, atoms: &Atoms, facts: &mut Vec<Fact>) {
        match (self.condition.atom().map(|atom| atoms.form(atom)), self.holds) {
            (Some(Form::Operation(Binary::Less, sum, _)), true) => facts.push(Fact::Negative(sum.clone())),
            (Some(Form::Operation(Binary::Less, sum, _)), false) => {
                facts.push(Fact::Negative(sum.complement()))
            }
            (Some(Form::Operation(Binary::And, left, right)), true)
            | (Some(Form::Operation(Binary::Or, left, right)), false) => {
                // Both sides can be one large condition, which must not be gone through twice.
                let sides = if left == right { vec![left] } else { vec![left, right] };
                sides.into_iter().for_each(|side| Self::new(side, self.holds, atoms).add_facts(atoms, facts))
            }
            (Some(Form::Operation(Binary::And | Binary::Or, ..)), _) | (_, true) => {}
            (_, false) => facts.push(Fact::Zero(self.condition.clone())),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct State {
    pub variables: BTreeMap<Slot, Value>,
    pub choices: Vec<Rc<Choice>>,
    /// The numbers of the accesses that no barrier has followed.
    pub pending: BTreeSet<usize>,
    /// The loops since whose start no barrier has come.
    pub exposed: BTreeSet<LoopId>,
    /// No thread gets here.
    pub is_dead: bool,
}

impl State {
    /// What decides whether a thread is on this path or on the other.
    pub fn parting(&self, other: &Self, atoms: &Atoms) -> (usize, Dependence) {
        let common = self.choices.iter().zip(&other.choices).take_while(|(a, b)| a == b).count();
        let later = self.choices[common..].iter().chain(&other.choices[common..]);
        (common, atoms.dependence(later.map(|choice| &choice.condition)))
    }

    /// Two paths meet.
    pub fn join(&mut self, other: Self, atoms: &mut Atoms) {
        if self.is_dead {
            *self = other;
        } else if !other.is_dead {
            let (common, control) = self.parting(&other, atoms);
            for (slot, theirs) in other.variables {
                let joined = match self.variables.get(&slot) {
                    Some(ours) => either(ours, &theirs, &control, atoms),
                    None => theirs,
                };
                self.variables.insert(slot, joined);
            }
            self.choices.truncate(common);
            self.pending.extend(other.pending);
            self.exposed.extend(other.exposed);
        }
    }
}

/// One value or the other, as `control` decides.
pub(super) fn either(a: &Value, b: &Value, control: &Dependence, atoms: &mut Atoms) -> Value {
    a.merged(b, atoms, &mut |a, b, atoms| {
        let mut dependence = control.clone();
        for side in [a, b] {
            let mut own = atoms.dependence([side]);
            // A variable that a pass leaves as it was has not been moved on.
            if side.atom().is_some_and(|atom| matches!(atoms.form(atom), Form::Carried(_))) {
                own.causes.retain(|cause| !matches!(cause, Cause::Progress(_)));
            }
            dependence.add(&own);
        }
        atoms.fresh(Form::Unknown, dependence)
    })
}
