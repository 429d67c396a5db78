//! Goes through a kernel in the order in which one thread runs it, and into each call.

use std::collections::HashSet;
use std::rc::Rc;

use super::conflicts::Role;
use super::loops::Breakable;
use super::state::{Choice, Place, Root, Slot, State, Step, Value, either};
use super::sums::{Atom, Atoms, Cause, Dependence, Form, Sum};
use super::{Axes, Findings, Walk, XYZ};
use crate::migrate::remark::Reason;
use crate::migrate::source::Source;
use crate::migrate::tree::*;
use crate::migrate::warps::{self, Operation};

/// Of a kernel with all its calls written out.
const MOST_NODES: usize = 4_000_000;

fn zero() -> Value {
    Value::Number(Sum::default())
}

impl<'a> Walk<'a> {
    pub(super) fn new(program: &'a DeviceProgram, source: &'a Source, used_axes: Axes) -> Self {
        Self {
            program,
            source,
            used_axes,
            atoms: Atoms::default(),
            state: State::default(),
            accesses: Vec::new(),
            loops: Vec::new(),
            breakables: Vec::new(),
            returns: Vec::new(),
            this: None,
            meetings: HashSet::new(),
            is_rehearsal: false,
            site: 0,
            nodes: 0,
            findings: Findings::default(),
        }
    }

    pub(super) fn kernel(mut self, kernel: FunctionId) -> Findings {
        let function = &self.program.functions[kernel];
        function.code().for_each(|body| self.statement(body));
        if self.nodes > MOST_NODES {
            let why = "with its calls written out, this kernel is too large to follow its threads";
            self.findings.problem = Some(Reason::Construct.at(function.name_token, why));
        }
        self.findings
    }

    pub(super) fn refuse(&mut self, reason: Reason, at: usize, why: &str) {
        if !self.is_rehearsal && self.findings.problem.is_none() {
            self.findings.problem = Some(reason.at(at, why));
        }
    }

    /// Whether a node is to be gone through.
    fn enters(&mut self, node: &Node) -> bool {
        self.nodes += 1;
        if self.source.is_users(node.span.start) {
            self.site = node.span.start;
        }
        self.nodes <= MOST_NODES
    }

    pub(super) fn assume(&mut self, condition: &Sum, holds: bool) {
        match condition.constant() {
            Some(value) => self.state.is_dead |= (value != 0) != holds,
            None => self.state.choices.push(Rc::new(Choice::new(condition, holds, &self.atoms))),
        }
    }

    /// Takes both ways, and gives the value of one or the other.
    fn branch(&mut self, condition: &Sum, mut arm: impl FnMut(&mut Self, bool) -> Value) -> Value {
        if let Some(value) = condition.constant() {
            return arm(self, value != 0);
        }
        let before = self.state.clone();
        self.assume(condition, true);
        let first = arm(self, true);
        let after_first = std::mem::replace(&mut self.state, before);
        self.assume(condition, false);
        let second = arm(self, false);
        self.state.join(after_first, &mut self.atoms);
        either(&first, &second, &self.atoms.dependence([condition]), &mut self.atoms)
    }

    pub(super) fn statement(&mut self, node: &'a Node) {
        self.value(node);
    }

    pub(super) fn number(&mut self, node: &'a Node) -> Sum {
        self.value(node).summary(&mut self.atoms)
    }

    /// A statement has the value of its last expression.
    pub(super) fn value(&mut self, node: &'a Node) -> Value {
        if !self.enters(node) {
            return zero();
        }
        match &node.kind {
            Kind::Literal | Kind::Constant => Value::Number(match node.value {
                Some(Constant::Float(real)) => {
                    self.known("real", real.to_bits() as usize, Dependence::default())
                }
                Some(Constant::Integer(whole)) => Sum::number(whole as i64),
                None => Sum::default(),
            }),
            Kind::Integer(value) => Value::Number(Sum::number((*value).into())),
            Kind::Enumerator { enumeration, number } => {
                Value::Number(Sum::number(self.program.enumerations[*enumeration].enumerators[*number].1))
            }
            Kind::Index(variable) => self.index(*variable, node.ty.record()),
            Kind::This => self.this.clone().map_or(zero(), Value::Pointer),
            Kind::Variable(number) if self.is_named_constant(*number) => {
                self.program.variables[*number].initialiser.as_ref().map_or(zero(), |value| self.value(value))
            }
            Kind::Member { object, owner, field } if matches!(object.bare().kind, Kind::Index(_)) => {
                self.value(object).part(&Step::Field((owner.record(), *field)), &mut self.atoms)
            }
            Kind::Variable(_)
            | Kind::Subscript { .. }
            | Kind::Member { .. }
            | Kind::ReferenceCast(_)
            | Kind::Unary { operator: Unary::Dereference, .. } => {
                let place = self.place(node);
                if node.ty.is_array() {
                    Value::Pointer(place.then(Step::Index(Sum::default())))
                } else {
                    self.load(&place, node)
                }
            }
            Kind::Implicit(operand) | Kind::Cast(operand) => self.conversion(operand, &node.ty),
            Kind::Unary { operator: Unary::Address, operand } => Value::Pointer(self.place(operand)),
            Kind::Unary { operator, operand } => match operator.step() {
                Some(step) => {
                    let (old, new) = self.update(node, operand, Some(step), Value::Number(Sum::number(1)));
                    if matches!(operator, Unary::PostIncrement | Unary::PostDecrement) { old } else { new }
                }
                None => {
                    let operand = self.number(operand);
                    Value::Number(match operator {
                        Unary::Minus => Sum::default().minus(&operand),
                        Unary::Complement => operand.complement(),
                        Unary::Not => self.atoms.not(&operand),
                        _ => operand,
                    })
                }
            },
            Kind::Binary { operator: operator @ (Binary::And | Binary::Or), left, right } => {
                let (left, mut second) = (self.number(left), None);
                self.branch(&left, |walk, holds| {
                    if holds == (*operator == Binary::And) {
                        second = Some(walk.number(right));
                    }
                    zero()
                });
                Value::Number(self.atoms.apply(*operator, &left, second.as_ref().unwrap_or(&left)))
            }
            Kind::Binary { operator, left, right } => {
                let (left, right) = (self.value(left), self.value(right));
                self.binary(*operator, left, right, &node.ty)
            }
            Kind::Assign { operator, target, value } => {
                let value = self.value(value);
                self.update(node, target, *operator, value).1
            }
            Kind::Conditional { condition, then, otherwise } => {
                let condition = self.number(condition);
                self.branch(&condition, |walk, holds| walk.value(if holds { then } else { otherwise }))
            }
            Kind::If { condition, then, otherwise } => {
                let condition = self.number(condition);
                self.branch(&condition, |walk, holds| {
                    if holds { Some(then) } else { otherwise.as_ref() }.inspect(|arm| walk.statement(arm));
                    zero()
                })
            }
            Kind::Call { function, .. } => match self.call(node) {
                reference if self.program.functions[*function].result.referent().is_some() => {
                    let place = self.pointee(reference);
                    self.load(&place, node)
                }
                value => value,
            },
            Kind::List(values) | Kind::Lambda(values) => self.list(&node.ty, values),
            Kind::Define { variable, value, .. } => {
                let ty = &self.program.variables[*variable].ty;
                let value = value.as_ref().map(|value| self.passed(value, ty));
                let value =
                    value.unwrap_or_else(|| Value::Number(self.known("unset", 0, Dependence::runtime())));
                let value = self.carved(value);
                self.state.variables.insert(Slot::Variable(*variable), value);
                zero()
            }
            Kind::Block(statements) => {
                let value = statements.iter().fold(zero(), |_, statement| self.value(statement));
                for defined in statements.iter().flat_map(Node::children).filter_map(Node::defined) {
                    self.state.variables.remove(&Slot::Variable(defined));
                }
                value
            }
            Kind::Return(_)
            | Kind::Break
            | Kind::Continue
            | Kind::Switch { .. }
            | Kind::Case { .. }
            | Kind::Label(_)
            | Kind::Goto { .. }
            | Kind::Loop(_) => {
                self.jump(node);
                zero()
            }
            // The value that it saves is also the original of what reads it.
            Kind::Save { .. } => zero(),
            _ => node.children().into_iter().fold(zero(), |_, child| self.value(child)),
        }
    }

    fn known(&mut self, name: &'static str, number: usize, dependence: Dependence) -> Sum {
        Sum::of(self.atoms.named(name, vec![Sum::number(number as i64)], dependence))
    }

    fn is_named_constant(&self, number: VariableId) -> bool {
        let Variable { storage, ty, .. } = &self.program.variables[number];
        *storage == Storage::Constant && ty.is_arithmetic()
    }

    fn index(&mut self, variable: IndexVariable, class: Option<RecordId>) -> Value {
        let lane = |axis: usize| {
            let sum = match variable {
                IndexVariable::ThreadIdx => {
                    Sum::of(self.atoms.atom(Form::Thread(axis), Dependence::on_threads(1 << axis)))
                }
                IndexVariable::BlockDim => {
                    Sum::of(self.atoms.atom(Form::BlockSize(axis), Dependence::runtime()))
                }
                IndexVariable::BlockIdx => self.known("blockIdx", axis, Dependence::runtime()),
                IndexVariable::GridDim => self.known("gridDim", axis, Dependence::runtime()),
            };
            ((class, axis), Value::Number(sum))
        };
        Value::Object(Rc::new((0..3).map(lane).collect()), Sum::default())
    }

    fn conversion(&mut self, operand: &'a Node, to: &Type) -> Value {
        let value = self.value(operand);
        match (operand.ty.pointee(), to.pointee()) {
            (Some(from), Some(to)) if from != to && from.record().and(to.record()).is_none() => {
                Value::Pointer(self.pointee(value).then(Step::Cast).then(Step::Index(Sum::default())))
            }
            _ => value,
        }
    }

    fn binary(&mut self, operator: Binary, left: Value, right: Value, ty: &Type) -> Value {
        if operator == Binary::Comma {
            return right;
        }
        let [a, b] = [&left, &right].map(|side| side.summary(&mut self.atoms));
        match (left, right) {
            (_, Value::Pointer(place)) if ty.pointee().is_some() => Value::Pointer(place.moved(&a)),
            (pointer, _) if ty.pointee().is_some() => {
                let by = self.atoms.apply(operator, &Sum::default(), &b);
                Value::Pointer(self.pointee(pointer).moved(&by))
            }
            _ => Value::Number(self.atoms.apply(operator, &a, &b)),
        }
    }

    /// A pointer to a fixed place inside shared memory starts an array of its own.
    fn carved(&mut self, value: Value) -> Value {
        let Value::Pointer(place @ Place { root: Root::Shared(_), path }) = &value else { return value };
        let is_inside =
            path.iter().any(|step| matches!(step, Step::Index(index) if index.constant() != Some(0)));
        if !is_inside || self.atoms.dependence(&place.parts()).axes != 0 {
            return value;
        }
        let array = Root::Shared(self.atoms.named("carved", place.parts(), Dependence::default()));
        Value::Pointer(array.whole().then(Step::Index(Sum::default())))
    }

    fn list(&mut self, ty: &Type, values: &'a [Node]) -> Value {
        let mut whole = zero();
        for (number, item) in values.iter().enumerate() {
            let value = self.value(item);
            whole = if item.ty == *ty { value } else { self.with_member(&whole, ty, number, value) };
        }
        whole
    }

    /// The members of a base class count as the object's own.
    fn with_member(&mut self, whole: &Value, ty: &Type, number: usize, value: Value) -> Value {
        let is_base = self.program.fields(ty).get(number).is_none_or(|field| field.is_transparent);
        match value {
            Value::Object(fields, _) if is_base && ty.record().is_some() => {
                fields.iter().fold(whole.clone(), |whole, (id, field)| {
                    whole.with(&[Step::Field(*id)], field.clone(), &mut self.atoms)
                })
            }
            value => whole.with(&[self.step(ty, number)], value, &mut self.atoms),
        }
    }

    fn step(&self, owner: &Type, number: usize) -> Step {
        let is_union = owner.record().is_some_and(|record| self.program.records[record].is_union);
        if is_union || owner.is_array() { Step::Cast } else { Step::Field((owner.record(), number)) }
    }

    pub(super) fn pointee(&mut self, pointer: Value) -> Place {
        match pointer {
            Value::Pointer(place) => place,
            other => {
                let address = other.summary(&mut self.atoms);
                let memory: Atom = self.atoms.named("memory", vec![address], Dependence::runtime());
                Root::Global(memory).whole().then(Step::Index(Sum::default()))
            }
        }
    }

    /// The place that an expression names. A value is given one.
    fn place(&mut self, node: &'a Node) -> Place {
        match &node.kind {
            Kind::Variable(number) => {
                let Variable { storage, ty, .. } = &self.program.variables[*number];
                let own = Root::Private(Slot::Variable(*number)).whole();
                let mut memory = |name, number: usize| {
                    self.atoms.named(name, vec![Sum::number(number as i64)], Dependence::runtime())
                };
                match storage {
                    Storage::Private if ty.referent().is_some() => {
                        let address = self.load(&own, node);
                        self.pointee(address)
                    }
                    Storage::Private => own,
                    Storage::Shared => Root::Shared(memory("variable", *number)).whole(),
                    Storage::DynamicShared => Root::Shared(memory("dynamic", 0)).whole(),
                    _ => Root::Global(memory("variable", *number)).whole(),
                }
            }
            Kind::Subscript { left, right } => {
                let (pointer, index) =
                    if right.ty.pointee().is_some() { (right, left) } else { (left, right) };
                let (pointer, index) = (self.value(pointer), self.number(index));
                self.pointee(pointer).moved(&index)
            }
            Kind::Unary { operator: Unary::Dereference, operand } => {
                let pointer = self.value(operand);
                self.pointee(pointer)
            }
            Kind::Member { object, owner, field } => match self.program.fields(owner).get(*field) {
                Some(base) if base.is_transparent => self.object(object),
                _ => self.object(object).then(self.step(owner, *field)),
            },
            Kind::ReferenceCast(object) if object.ty != node.ty => self.place(object).then(Step::Cast),
            Kind::ReferenceCast(inner) | Kind::Parentheses(inner) | Kind::Elsewhere(inner) => {
                self.place(inner)
            }
            Kind::Implicit(inner) if inner.ty == node.ty || inner.ty.record().is_some() => self.place(inner),
            Kind::Conditional { condition, then, otherwise } => {
                let condition = self.number(condition);
                let arm =
                    |walk: &mut Self, holds| Value::Pointer(walk.place(if holds { then } else { otherwise }));
                let chosen = self.branch(&condition, arm);
                self.pointee(chosen)
            }
            Kind::Call { function, .. } if self.program.functions[*function].result.referent().is_some() => {
                let reference = self.call(node);
                self.pointee(reference)
            }
            _ => {
                let value = self.value(node);
                self.state.variables.insert(Slot::Temporary(node.id), value);
                Root::Private(Slot::Temporary(node.id)).whole()
            }
        }
    }

    /// What stands before a dot or an arrow.
    fn object(&mut self, object: &'a Node) -> Place {
        if object.ty.pointee().is_none() {
            return self.place(object);
        }
        let pointer = self.value(object);
        self.pointee(pointer)
    }

    /// What a variable, parameter or result of this type is given.
    pub(super) fn passed(&mut self, value: &'a Node, ty: &Type) -> Value {
        if ty.referent().is_some() { Value::Pointer(self.place(value)) } else { self.value(value) }
    }

    fn slot(&mut self, slot: Slot) -> Value {
        match (self.state.variables.get(&slot), slot) {
            (Some(value), _) => value.clone(),
            (None, Slot::Variable(number)) => {
                Value::Number(self.known("parameter", number, Dependence::runtime()))
            }
            (None, Slot::Temporary(_)) => zero(),
        }
    }

    fn load(&mut self, place: &Place, node: &Node) -> Value {
        if let Root::Private(slot) = place.root {
            let whole = self.slot(slot);
            return place.path.iter().fold(whole, |whole, step| whole.part(step, &mut self.atoms));
        }
        self.access(place, node, Role::Read { is_volatile: node.ty.is_volatile });
        let causes = place.root.memory().map(Cause::Memory).into_iter().collect();
        Value::Number(Sum::of(self.atoms.named(
            "load",
            place.parts(),
            Dependence { causes, ..Dependence::runtime() },
        )))
    }

    fn store(&mut self, place: &Place, node: &Node, value: Value) {
        if let Root::Private(slot) = place.root {
            let whole = self.slot(slot).with(&place.path, value, &mut self.atoms);
            self.state.variables.insert(slot, whole);
        } else {
            let stored = value.summary(&mut self.atoms);
            self.access(place, node, Role::Store(stored));
        }
    }

    /// Gives the old value and the new one.
    fn update(
        &mut self,
        node: &Node,
        target: &'a Node,
        operator: Option<Binary>,
        value: Value,
    ) -> (Value, Value) {
        let place = self.place(target);
        let (old, new) = match operator {
            Some(operator) => {
                let old = self.load(&place, target);
                (old.clone(), self.binary(operator, old, value, &target.ty))
            }
            None => (zero(), value),
        };
        // A volatile store has barriers on both sides in any case.
        let has_barriers = node.is_collective && target.ty.is_volatile;
        if has_barriers {
            self.barrier();
        }
        self.store(&place, node, new.clone());
        if has_barriers {
            self.barrier();
        }
        (old, new)
    }

    fn barrier(&mut self) {
        self.state.pending.clear();
        self.state.exposed.clear();
    }

    /// A function that returns a reference gives a pointer.
    fn call(&mut self, node: &'a Node) -> Value {
        let Kind::Call { function, arguments, .. } = &node.kind else { return zero() };
        let callee = &self.program.functions[*function];
        let (object, arguments) = arguments.split_at(usize::from(callee.takes_object()).min(arguments.len()));
        let made = Root::Private(Slot::Temporary(node.id)).whole();
        let this = object.first().map_or(made.clone(), |object| self.object(object));
        let types = callee.parameters.iter().map(|&parameter| &self.program.variables[parameter].ty);
        let values: Vec<Value> =
            arguments.iter().zip(types).map(|(value, ty)| self.passed(value, ty)).collect();
        let Some(body) = &callee.body else {
            arguments[values.len()..].iter().for_each(|extra| self.statement(extra));
            return self.built_in(node, callee, values);
        };
        self.state
            .variables
            .extend(callee.parameters.iter().map(|&number| Slot::Variable(number)).zip(values));
        let outer = (self.this.replace(this), std::mem::take(&mut self.returns));
        self.breakables.push(Breakable::function(&callee.result));
        for (number, value) in &callee.initialisers {
            let (value, whole) = (self.value(value), self.slot(Slot::Temporary(node.id)));
            let whole = self.with_member(&whole, &callee.result, *number, value);
            self.state.variables.insert(Slot::Temporary(node.id), whole);
        }
        self.statement(body);
        self.breakables.pop();
        let mut result = zero();
        for (state, value) in std::mem::replace(&mut self.returns, outer.1) {
            let (_, control) = self.state.parting(&state, &self.atoms);
            result =
                if self.state.is_dead { value } else { either(&result, &value, &control, &mut self.atoms) };
            self.state.join(state, &mut self.atoms);
        }
        self.this = outer.0;
        for parameter in &callee.parameters {
            self.state.variables.remove(&Slot::Variable(*parameter));
        }
        let object = self.state.variables.remove(&Slot::Temporary(node.id));
        if callee.is_constructor { object.unwrap_or(result) } else { result }
    }

    fn built_in(&mut self, node: &'a Node, callee: &'a Function, values: Vec<Value>) -> Value {
        let name = callee.full_name.as_str();
        let mut sums: Vec<Sum> = values.iter().map(|value| value.summary(&mut self.atoms)).collect();
        if let Some(operation) = warps::operation(name) {
            return Value::Number(self.meet(name, operation, &sums));
        } else if name.contains("atomic") && !values.is_empty() {
            self.findings.repeats_count = true;
            let place = self.pointee(values[0].clone());
            return Value::Number(self.atomic(&place, node, name, &sums[1..]));
        }
        self.findings.repeats_count |= name == "printf";
        let mut outputs = Vec::new();
        for (value, &parameter) in values.into_iter().zip(&callee.parameters) {
            if let Some(pointee) = self.program.variables[parameter].ty.pointee() {
                let place = self.pointee(value).then(Step::Cast);
                if pointee.is_const || matches!(place.root, Root::Private(_)) {
                    let held = self.load(&place, node);
                    sums.push(held.summary(&mut self.atoms));
                }
                outputs.extend((!pointee.is_const).then_some(place));
            }
        }
        sums.push(Sum::number(node.callee().unwrap_or(0) as i64));
        let result = Value::Number(Sum::of(self.atoms.named("call", sums, Dependence::default())));
        for place in outputs {
            match place.root {
                Root::Private(_) => self.store(&place, node, result.clone()),
                _ => self.access(&place, node, Role::Other),
            }
        }
        result
    }

    /// A barrier or a warp operation. The port runs one branch after the other, so threads from two cannot meet in it.
    fn meet(&mut self, name: &'a str, operation: Operation, arguments: &[Sum]) -> Sum {
        let is_of_block = name.starts_with("__syncthreads");
        let has_mask = name.ends_with("_sync") || name == "__syncwarp";
        let mask = if has_mask { arguments[0].clone() } else { Sum::default() };
        let kind = if is_of_block { "__syncthreads" } else { name };
        for choice in self.state.choices.clone() {
            let decided = self.atoms.dependence([&choice.condition]);
            let diverges = if is_of_block { decided.axes != 0 } else { has_mask && decided.varies_in_warp };
            if diverges && !self.is_rehearsal && !self.state.is_dead {
                let opposite = Choice { holds: !choice.holds, ..(*choice).clone() };
                if self.meetings.contains(&(kind, mask.clone(), opposite)) {
                    let why = format!(
                        "threads come to `{name}` from both sides of a branch, and would have to meet in it"
                    );
                    self.refuse(Reason::Meeting, self.site, &why);
                }
                self.meetings.insert((kind, mask.clone(), (*choice).clone()));
            }
        }
        self.barrier();
        let mut result = self.atoms.dependence(arguments);
        let lane = self.atoms.dependence(arguments.iter().skip(usize::from(has_mask) + 1));
        let agrees_in_warp = match operation {
            Operation::Shuffle("shfl") => !lane.varies_in_warp && arguments.last() == Some(&Sum::number(32)),
            Operation::Shuffle(_) => !result.varies_in_warp,
            _ => has_mask && !self.atoms.dependence([&mask]).varies_in_warp,
        };
        if is_of_block {
            result = Dependence { causes: result.causes, ..Dependence::runtime() };
        } else {
            result.add(&Dependence { is_shuffled: true, ..Dependence::on_threads(XYZ) });
            result.varies_in_warp = !agrees_in_warp;
            if agrees_in_warp {
                (result.distinct, result.remainders) = (0, 0);
            }
        }
        self.atoms.fresh(Form::Unknown, result)
    }
}
