//! Which address space each pointer of a function points into, given those of its arguments.
//!
//! In `float* p = tile + i; p = p + 1;` with `__shared__ float tile[64]`, `p` learns the chain `[Local]` from its
//! first value, and the second agrees. The body is gone through until no variable learns more.
//!
//! A wrong guess here cannot change the meaning: OpenCL C does not convert between address spaces,
//! so the output would not build, and the kernel would be refused.
//!
//! A member of a struct normally points into one space throughout the file. If that does not build, such a struct
//! *varies*: it is written once for each space, and a chain that leads to one ends in that space.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use crate::migrate::builtins::Space;
use crate::migrate::remark::{Problem, Reason};
use crate::migrate::tree::*;

/// The spaces met by following pointers one after another. It stops where nothing is known.
pub(crate) type Chain = Vec<Space>;

/// The most `__constant` parameters that every device takes.
const MOST_CONSTANT_PARAMETERS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum StructCopies {
    One,
    /// One for each space that a struct's pointers lead into.
    PerSpace,
}

/// What holds for all functions.
pub(crate) struct ProgramSpaces<'a> {
    pub(crate) program: &'a DeviceProgram,
    /// The members that point anywhere but into global memory.
    pub(crate) fields: RefCell<BTreeMap<(RecordId, usize), Chain>>,
    copies: StructCopies,
    pub(crate) symbols: Space,
    /// The variables that each work-item has a copy of, with the pointers or the number that the host set.
    pub(crate) copied: &'a HashSet<VariableId>,
}

impl<'a> ProgramSpaces<'a> {
    pub(in crate::migrate) fn new(
        program: &'a DeviceProgram,
        analysis: &'a super::Analysis,
        copies: StructCopies,
    ) -> Self {
        let fits = analysis.symbols <= MOST_CONSTANT_PARAMETERS;
        Self {
            program,
            fields: RefCell::default(),
            copies,
            copied: &analysis.copied,
            symbols: if fits { Space::Constant } else { Space::Global },
        }
    }

    pub(crate) fn home(&self, variable: VariableId) -> Space {
        match self.program.variables[variable].storage {
            _ if self.copied.contains(&variable) => Space::Private,
            Storage::Private => Space::Private,
            Storage::Shared | Storage::DynamicShared => Space::Local,
            Storage::Device => Space::Global,
            Storage::Symbol => self.symbols,
            Storage::Constant => Space::Constant,
        }
    }

    /// Whether it is, or leads to, a struct that varies.
    pub(crate) fn varies(&self, ty: &Type) -> bool {
        let has_varying = |record: RecordId| {
            (0..self.program.records[record].fields.len()).any(|field| self.field_varies(record, field))
        };
        self.copies == StructCopies::PerSpace && ty.innermost().record().is_some_and(has_varying)
    }

    fn field_varies(&self, record: RecordId, field: usize) -> bool {
        let Some(RecordField { ty, .. }) = self.program.records[record].fields.get(field) else {
            return false;
        };
        self.copies == StructCopies::PerSpace && self.fields.borrow().contains_key(&(record, field))
            || ty.depth() == 0 && self.varies(ty)
    }

    /// The length of its chain.
    pub(crate) fn depth(&self, ty: &Type) -> usize {
        ty.depth() + usize::from(self.varies(ty))
    }

    /// `variant` is the space that this copy of the struct is for, if it varies and that is known.
    pub(crate) fn field(&self, record: RecordId, field: usize, variant: Option<Space>) -> Chain {
        let known = self.fields.borrow().get(&(record, field)).cloned().unwrap_or_default();
        // A struct that is refused may lack its members.
        let depth = self.program.records[record].fields.get(field).map_or(0, |field| self.depth(&field.ty));
        let mut chain = complete(known, depth);
        match variant {
            _ if !self.field_varies(record, field) => {}
            Some(variant) => chain[0] = variant,
            None => chain.clear(),
        }
        chain
    }
}

/// A pointer of which nothing is known, such as a null one, is taken to be global.
pub(crate) fn complete(mut chain: Chain, depth: usize) -> Chain {
    chain.resize(depth, Space::Global);
    chain
}

pub(crate) fn within(space: Space, chain: Chain) -> Chain {
    [vec![space], chain].concat()
}

/// The spaces that one copy of a function is made for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Binding {
    pub this: Chain,
    /// Its parameters, and whatever lambdas capture.
    pub variables: BTreeMap<VariableId, Chain>,
}

pub(crate) struct Spaces<'a> {
    shared: &'a ProgramSpaces<'a>,
    this: Chain,
    variables: HashMap<VariableId, Chain>,
    /// Where the integers point that start as an address.
    addresses: HashMap<VariableId, Chain>,
    pub result: Chain,
}

impl<'a> Spaces<'a> {
    pub fn none(shared: &'a ProgramSpaces<'a>) -> Self {
        Self {
            shared,
            this: Chain::new(),
            variables: HashMap::new(),
            addresses: HashMap::new(),
            result: Chain::new(),
        }
    }

    pub fn infer(
        shared: &'a ProgramSpaces<'a>,
        function: &Function,
        binding: &Binding,
    ) -> Result<Self, Problem> {
        let variables = binding.variables.clone().into_iter().collect();
        let mut spaces = Self { this: binding.this.clone(), variables, ..Self::none(shared) };
        loop {
            let before = (spaces.variables.clone(), spaces.result.clone());
            for (field, value) in &function.initialisers {
                spaces.note_field(&function.result, *field, value);
                let is_whole = value.ty == function.result;
                let variant = if is_whole {
                    spaces.value(value)
                } else {
                    spaces.variant(&function.result, *field, value)
                };
                spaces.merge(None, variant, value)?;
            }
            if function.is_constructor {
                spaces.this = within(Space::Private, spaces.result.clone());
            }
            function.nodes().try_for_each(|node| spaces.learn(function, node))?;
            if before.0 == spaces.variables && before.1 == spaces.result {
                return Ok(spaces);
            }
        }
    }

    fn learn(&mut self, function: &Function, node: &Node) -> Result<(), Problem> {
        let (variable, ty, mut chain) = match &node.kind {
            Kind::Define { variable, value: Some(value), .. }
                if value.ty.is_arithmetic() && self.is_address(function, *variable, value) =>
            {
                self.addresses.insert(*variable, self.origin(value));
                return Ok(());
            }
            Kind::Define { variable, value: Some(value), .. } => {
                let ty = &self.shared.program.variables[*variable].ty;
                (
                    Some(*variable),
                    ty,
                    if ty.referent().is_some() { self.place(value) } else { self.value(value) },
                )
            }
            Kind::Return(Some(value)) => {
                (None, &function.result, self.passed(function, &function.result, value))
            }
            Kind::Assign { operator: None, target, value } if self.shared.depth(&target.ty) > 0 => {
                return self.learn_from_store(function, node, target, value);
            }
            Kind::List(values) | Kind::Lambda(values) => {
                values.iter().enumerate().for_each(|(field, value)| self.note_field(&node.ty, field, value));
                return Ok(());
            }
            _ => return Ok(()),
        };
        chain.truncate(self.shared.depth(ty));
        self.merge(variable, chain, node)
    }

    /// Whether an integer is made from a pointer, and is never set again.
    fn is_address(&self, function: &Function, variable: VariableId, value: &Node) -> bool {
        let is_set = |node: &Node| matches!(&node.kind, Kind::Assign { operator: None, target, .. } if target.root() == Some(variable));
        self.shared.program.variables[variable].ty.is_arithmetic()
            && matches!(&value.unconverted().kind, Kind::Cast(pointer) if pointer.ty.pointee().is_some())
            && !function.nodes().any(is_set)
    }

    /// Where the pointer leads that a number was computed from.
    fn origin(&self, number: &Node) -> Chain {
        let of_part = |part: &Node| match part.ty.pointee() {
            Some(_) => Some(self.value(part)),
            None => self.addresses.get(&part.variable()?).cloned(),
        };
        number.all().find_map(of_part).unwrap_or_default()
    }

    fn learn_from_store(
        &mut self,
        function: &Function,
        store: &Node,
        target: &Node,
        value: &Node,
    ) -> Result<(), Problem> {
        let root = target.root().filter(|&root| {
            let ty = &self.shared.program.variables[root].ty;
            ty.referent().is_none() && self.shared.depth(ty) > 0
        });
        let mut member = target.bare();
        while let Some(array) = member.array() {
            member = array;
        }
        let Kind::Member { object, owner, field } = &member.kind else {
            return if root.is_some() { self.merge(root, self.value(value), store) } else { Ok(()) };
        };
        self.note_field(owner, *field, value);
        if root.is_some() || function.is_constructor && object.is_this() {
            self.merge(root, self.variant(owner, *field, value), store)?;
        }
        Ok(())
    }

    fn note_field(&self, owner: &Type, field: usize, value: &Node) {
        let chain = self.listed(value);
        let is_pointer = |&record: &RecordId| {
            self.shared.program.records[record].fields.get(field).is_some_and(|field| field.ty.depth() > 0)
        };
        if let Some(record) = owner.record().filter(is_pointer)
            && chain.iter().any(|&space| space != Space::Global)
        {
            self.shared.fields.borrow_mut().entry((record, field)).or_insert(chain);
        }
    }

    /// The chain of a struct that has this value in this member.
    fn variant(&self, owner: &Type, field: usize, value: &Node) -> Chain {
        let decides = owner.record().is_some_and(|record| self.shared.field_varies(record, field));
        self.listed(value).into_iter().take(usize::from(decides)).collect()
    }

    /// Where a member points.
    fn member(&self, owner: &Type, field: usize, object: &Node) -> Chain {
        let variant = self.shared.varies(owner).then(|| self.object(object).get(1).copied()).flatten();
        owner.record().map_or(Chain::new(), |record| self.shared.field(record, field, variant))
    }

    /// In a list, libclang does not show that an array stands for its address.
    fn listed(&self, value: &Node) -> Chain {
        if value.ty.is_array() && value.ty.depth() == 0 && self.is_place(value) && !value.is_text() {
            self.place(value)
        } else {
            self.value(value)
        }
    }

    fn merge(&mut self, variable: Option<VariableId>, chain: Chain, node: &Node) -> Result<(), Problem> {
        let known = variable.map_or(&mut self.result, |variable| self.variables.entry(variable).or_default());
        if let Some((a, b)) = known.iter().zip(&chain).find(|(a, b)| a != b) {
            let message = format!("this pointer may point into {a:?} or {b:?} memory").to_lowercase();
            return Err(Reason::AddressSpace.at(node.span.start, message));
        }
        if chain.len() > known.len() {
            *known = chain;
        }
        Ok(())
    }

    /// The chain of a parameter or result of `function`, of type `ty`, that is given `value`.
    fn passed(&self, function: &Function, ty: &Type, value: &Node) -> Chain {
        match ty.referent() {
            Some(_) if function.facts.takes_copies => within(Space::Private, self.value(value)),
            Some(_) => self.place(value),
            None => self.value(value),
        }
    }

    pub fn variable(&self, variable: VariableId) -> Chain {
        self.variables.get(&variable).cloned().unwrap_or_default()
    }

    pub fn binding(&self, callee: &Function, arguments: &[Node]) -> Binding {
        let program = self.shared.program;
        let (object, arguments) = arguments.split_at(usize::from(callee.takes_object()));
        let mut this = object.first().map_or(vec![Space::Private], |object| self.object(object));
        this.truncate(1 + usize::from(callee.this.as_ref().is_some_and(|class| self.shared.varies(class))));
        let captures = self.variables.iter().filter(|(variable, _)| program.captured.contains(variable));
        let mut variables: BTreeMap<_, _> =
            captures.map(|(variable, chain)| (*variable, chain.clone())).collect();
        for (&parameter, argument) in callee.parameters.iter().zip(arguments) {
            let ty = &program.variables[parameter].ty;
            let mut chain = self.passed(callee, ty, argument);
            chain.truncate(self.shared.depth(ty));
            variables.insert(parameter, chain);
        }
        Binding { this, variables }
    }

    /// Where the object before a dot or an arrow is.
    pub fn object(&self, object: &Node) -> Chain {
        if object.ty.pointee().is_some() { self.value(object) } else { self.place(object) }
    }

    fn returned(&self, callee: &Function, arguments: &[Node]) -> Chain {
        if self.shared.depth(&callee.result) == 0 || callee.body.is_none() {
            return match arguments.first() {
                Some(first) if callee.result.depth() > 0 => self.value(first),
                _ => Chain::new(),
            };
        }
        Self::infer(self.shared, callee, &self.binding(callee, arguments))
            .map_or(Chain::new(), |spaces| spaces.result)
    }

    /// Whether it names an object, as opposed to giving a value.
    pub fn is_place(&self, node: &Node) -> bool {
        match &node.kind {
            Kind::Variable(_)
            | Kind::Subscript { .. }
            | Kind::ReferenceCast(_)
            | Kind::Text
            | Kind::Assign { .. } => true,
            Kind::Unary { operator, .. } => {
                matches!(operator, Unary::Dereference | Unary::PreIncrement | Unary::PreDecrement)
            }
            Kind::Member { .. } if self.shared.program.is_bit_field(node) => false,
            Kind::Member { object, .. } => object.ty.pointee().is_some() || self.is_place(object),
            Kind::Ordered { then, .. } => then.target().is_none() && self.is_place(then),
            Kind::Parentheses(inner) | Kind::Implicit(inner) | Kind::Elsewhere(inner) => {
                (inner.ty == node.ty || inner.ty.record().is_some()) && self.is_place(inner)
            }
            Kind::Binary { operator: Binary::Comma, right: last, .. }
            | Kind::Substitute { original: last, .. } => self.is_place(last),
            Kind::Conditional { then, otherwise, .. } => self.is_place(then) && self.is_place(otherwise),
            Kind::Call { function, .. } => {
                let callee = &self.shared.program.functions[*function];
                callee.result.referent().is_some() && !callee.facts.takes_copies
            }
            _ => false,
        }
    }

    /// Where it is, and then where it points. A value is put in private memory.
    pub fn place(&self, node: &Node) -> Chain {
        if !self.is_place(node) {
            return within(Space::Private, self.value(node));
        }
        match &node.kind {
            Kind::Variable(variable) if self.shared.program.variables[*variable].ty.referent().is_some() => {
                self.variable(*variable)
            }
            Kind::Variable(variable) => within(self.shared.home(*variable), self.variable(*variable)),
            Kind::Text => vec![Space::Constant],
            Kind::Subscript { .. } => node.subscripted().map_or(Chain::new(), |pointer| self.value(pointer)),
            Kind::Unary { operator: Unary::Dereference, operand } => self.value(operand),
            Kind::Member { object, owner, field } => {
                let members = self.member(owner, *field, object);
                self.object(object).first().map_or(Chain::new(), |&space| within(space, members))
            }
            Kind::Call { function, arguments, .. } => {
                self.returned(&self.shared.program.functions[*function], arguments)
            }
            Kind::Conditional { then, otherwise, .. } => longest([self.place(then), self.place(otherwise)]),
            Kind::Binary { right, .. } => self.place(right),
            // A wrapper, or a store, is where its first operand is.
            _ => node.children().first().map_or(Chain::new(), |first| self.place(first)),
        }
    }

    /// Where it points.
    pub fn value(&self, node: &Node) -> Chain {
        if self.shared.depth(&node.ty) == 0 {
            return Chain::new();
        }
        let value_of = |found: Option<&Node>| found.map_or(Chain::new(), |found| self.value(found));
        match &node.kind {
            Kind::This => self.this.clone(),
            Kind::Implicit(array) if array.ty.is_array() && !node.ty.is_array() => self.place(array),
            Kind::Unary { operator: Unary::Address, operand } => self.place(operand),
            Kind::Cast(number) if number.ty.is_arithmetic() => self.origin(number),
            Kind::Cast(operand) => {
                self.value(operand).into_iter().take(self.shared.depth(&node.ty)).collect()
            }
            Kind::Conditional { then, otherwise, .. } => longest([self.value(then), self.value(otherwise)]),
            Kind::List(values) | Kind::Lambda(values)
                if node.ty.record().is_some() && values.iter().all(|value| value.ty != node.ty) =>
            {
                longest(values.iter().enumerate().map(|(field, value)| self.variant(&node.ty, field, value)))
            }
            Kind::List(_) | Kind::Assign { .. } => {
                longest(node.children().into_iter().map(|child| self.listed(child)))
            }
            Kind::Member { object, owner, field } => self.member(owner, *field, object),
            Kind::Substitute { original, .. } => self.value(original),
            Kind::NewValue { store, .. } => self.value(store.target().unwrap_or(store)),
            Kind::Statements(block) => {
                value_of(block.children().last().and_then(|last| last.children().pop()))
            }
            _ if self.is_place(node) => self.place(node).into_iter().skip(1).collect(),
            Kind::Call { function, arguments, .. } => {
                let callee = &self.shared.program.functions[*function];
                self.returned(callee, arguments)
                    .into_iter()
                    .skip(usize::from(callee.result.referent().is_some()))
                    .collect()
            }
            _ => value_of(node.children().into_iter().rfind(|child| self.shared.depth(&child.ty) > 0)),
        }
    }
}

fn longest(chains: impl IntoIterator<Item = Chain>) -> Chain {
    chains.into_iter().max_by_key(Vec::len).unwrap_or_default()
}
