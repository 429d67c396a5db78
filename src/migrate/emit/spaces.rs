//! Which address space each pointer of a function points into, given those of its arguments.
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
pub(super) type Chain = Vec<Space>;

/// The most `__constant` parameters that every device takes.
const MOST_CONSTANT_PARAMETERS: usize = 8;

/// What holds for all functions.
pub(in crate::migrate) struct Shared<'a> {
    pub(super) program: &'a Program,
    /// The members that point anywhere but into global memory.
    pub(super) fields: RefCell<BTreeMap<(RecordId, usize), Chain>>,
    structs_vary: bool,
    pub(super) symbols: Space,
    /// The variables that each work-item has a copy of, with the pointers that the host set.
    pub(super) holders: HashSet<VariableId>,
}

impl<'a> Shared<'a> {
    pub(super) fn new(program: &'a Program, structs_vary: bool) -> Self {
        let symbols = || program.variables.iter().filter(|variable| variable.storage == Storage::Symbol);
        let fits = symbols().count() <= MOST_CONSTANT_PARAMETERS;
        Self {
            program,
            fields: RefCell::default(),
            structs_vary,
            holders: super::holders::variables(program),
            symbols: if fits { Space::Constant } else { Space::Global },
        }
    }

    pub(super) fn home(&self, variable: VariableId) -> Space {
        match self.program.variables[variable].storage {
            _ if self.holders.contains(&variable) => Space::Private,
            Storage::Private => Space::Private,
            Storage::Shared | Storage::DynamicShared => Space::Local,
            Storage::Device => Space::Global,
            Storage::Symbol => self.symbols,
            Storage::Constant => Space::Constant,
        }
    }

    /// Whether it is, or leads to, a struct that varies.
    pub(super) fn varies(&self, ty: &Type) -> bool {
        let has_varying = |record: RecordId| {
            (0..self.program.records[record].fields.len()).any(|field| self.field_varies(record, field))
        };
        self.structs_vary && ty.innermost().record().is_some_and(has_varying)
    }

    fn field_varies(&self, record: RecordId, field: usize) -> bool {
        let Some(Field { ty, .. }) = self.program.records[record].fields.get(field) else { return false };
        self.structs_vary && self.fields.borrow().contains_key(&(record, field))
            || ty.depth() == 0 && self.varies(ty)
    }

    /// The length of its chain.
    pub(super) fn depth(&self, ty: &Type) -> usize {
        ty.depth() + usize::from(self.varies(ty))
    }

    /// `variant` is the space that this copy of the struct is for, if it varies and that is known.
    pub(super) fn field(&self, record: RecordId, field: usize, variant: Option<Space>) -> Chain {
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
pub(super) fn complete(mut chain: Chain, depth: usize) -> Chain {
    chain.resize(depth, Space::Global);
    chain
}

pub(super) fn within(space: Space, chain: Chain) -> Chain {
    [vec![space], chain].concat()
}

/// The spaces that one copy of a function is made for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Binding {
    pub this: Chain,
    /// Its parameters, and whatever lambdas capture.
    pub variables: BTreeMap<VariableId, Chain>,
}

pub(super) struct Spaces<'a> {
    shared: &'a Shared<'a>,
    this: Chain,
    variables: HashMap<VariableId, Chain>,
    pub result: Chain,
}

impl<'a> Spaces<'a> {
    pub fn none(shared: &'a Shared<'a>) -> Self {
        Self { shared, this: Chain::new(), variables: HashMap::new(), result: Chain::new() }
    }

    pub fn infer(shared: &'a Shared<'a>, function: &Function, binding: &Binding) -> Result<Self, Problem> {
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
            let code = function.initialisers.iter().map(|initialiser| &initialiser.1).chain(&function.body);
            code.flat_map(Node::all).try_for_each(|node| spaces.learn(function, node))?;
            if before.0 == spaces.variables && before.1 == spaces.result {
                return Ok(spaces);
            }
        }
    }

    fn learn(&mut self, function: &Function, node: &Node) -> Result<(), Problem> {
        let program = self.shared.program;
        let (variable, ty, value) = match (&node.kind, &node.children[..]) {
            (Kind::Define(variable), [value]) => (Some(*variable), &program.variables[*variable].ty, value),
            (Kind::Return, [value]) => (None, &function.result, value),
            (Kind::Assign(operator), [target, value])
                if operator.is_empty() && self.shared.depth(&target.ty) > 0 =>
            {
                let is_held = |root: &VariableId| program.variables[*root].ty.referent().is_none();
                let root = target
                    .root()
                    .filter(is_held)
                    .filter(|&root| self.shared.depth(&program.variables[root].ty) > 0);
                let mut member = target.bare();
                while member.kind == Kind::Subscript && member.subscript().0.unconverted().ty.is_array() {
                    member = member.subscript().0.unconverted();
                }
                let Kind::Member(owner, field) = &member.kind else {
                    return if root.is_some() { self.merge(root, self.value(value), node) } else { Ok(()) };
                };
                self.note_field(owner, *field, value);
                let is_made = function.is_constructor && member.children[0].kind == Kind::This;
                return if root.is_some() || is_made {
                    self.merge(root, self.variant(owner, *field, value), node)
                } else {
                    Ok(())
                };
            }
            (Kind::List | Kind::Lambda, values) => {
                values.iter().enumerate().for_each(|(field, value)| self.note_field(&node.ty, field, value));
                return Ok(());
            }
            _ => return Ok(()),
        };
        let mut chain = self.bound(ty, value, variable.is_none() && function.facts.takes_copies);
        chain.truncate(self.shared.depth(ty));
        self.merge(variable, chain, node)
    }

    fn note_field(&self, owner: &Type, field: usize, value: &Node) {
        let chain = self.listed(value);
        let is_pointer = |&record: &RecordId| {
            self.shared.program.records[record].fields.get(field).is_some_and(|field| field.ty.depth() > 0)
        };
        if let Some(record) =
            owner.record().filter(is_pointer).filter(|_| chain.iter().any(|&space| space != Space::Global))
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
        if value.ty.is_array() && value.ty.depth() == 0 && self.is_place(value) && value.kind != Kind::Text {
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

    /// The chain of something of type `ty` that is initialised with `value`.
    fn bound(&self, ty: &Type, value: &Node, is_copy: bool) -> Chain {
        match ty.referent() {
            Some(_) if is_copy => within(Space::Private, self.value(value)),
            Some(_) => self.place(value),
            None => self.value(value),
        }
    }

    pub fn variable(&self, variable: VariableId) -> Chain {
        self.variables.get(&variable).cloned().unwrap_or_default()
    }

    pub fn binding(&self, callee: &Function, arguments: &[Node]) -> Binding {
        let program = self.shared.program;
        let (object, arguments) =
            arguments.split_at(usize::from(callee.this.is_some() && !callee.is_constructor));
        let mut this = object.first().map_or(vec![Space::Private], |object| self.object(object));
        this.truncate(1 + usize::from(callee.this.as_ref().is_some_and(|class| self.shared.varies(class))));
        let captures = program.functions.iter().flat_map(|function| &function.captures);
        let mut variables: BTreeMap<_, _> =
            captures.filter_map(|capture| Some((*capture, self.variables.get(capture)?.clone()))).collect();
        for (&parameter, argument) in callee.parameters.iter().zip(arguments) {
            let ty = &program.variables[parameter].ty;
            let mut chain = self.bound(ty, argument, callee.facts.takes_copies);
            chain.truncate(self.shared.depth(ty));
            variables.insert(parameter, chain);
        }
        Binding { this, variables }
    }

    /// Where the object before a dot or an arrow is.
    fn object(&self, object: &Node) -> Chain {
        if object.ty.pointee().is_some() { self.value(object) } else { self.place(object) }
    }

    fn returned(&self, callee: &Function, arguments: &[Node]) -> Chain {
        if self.shared.depth(&callee.result) == 0 || callee.body.is_none() {
            return arguments
                .first()
                .filter(|_| callee.result.depth() > 0)
                .map_or(Chain::new(), |first| self.value(first));
        }
        Self::infer(self.shared, callee, &self.binding(callee, arguments))
            .map_or(Chain::new(), |spaces| spaces.result)
    }

    /// Whether it names an object, as opposed to giving a value.
    pub fn is_place(&self, node: &Node) -> bool {
        match &node.kind {
            Kind::Variable(_) | Kind::Subscript | Kind::ReferenceCast | Kind::Text | Kind::Assign(_) => true,
            Kind::Unary(operator) => {
                operator == "*" || node.target().is_some_and(|target| target.span.start > node.span.start)
            }
            Kind::Member(..) => node.children[0].ty.pointee().is_some() || self.is_place(&node.children[0]),
            Kind::Parentheses | Kind::Implicit | Kind::DefaultArgument => {
                let inner = &node.children[0];
                (inner.ty == node.ty || inner.ty.record().is_some()) && self.is_place(inner)
            }
            Kind::Binary(operator) => operator == "," && self.is_place(&node.children[1]),
            Kind::Conditional => node.children[1..].iter().all(|arm| self.is_place(arm)),
            Kind::Call(callee) => {
                let callee = &self.shared.program.functions[*callee];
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
            Kind::Subscript => self.value(node.subscript().0),
            Kind::Unary(operator) if operator == "*" => self.value(&node.children[0]),
            Kind::Member(owner, field) => {
                let members = self.member(owner, *field, &node.children[0]);
                self.object(&node.children[0]).first().map_or(Chain::new(), |&space| within(space, members))
            }
            Kind::Call(callee) => self.returned(&self.shared.program.functions[*callee], &node.children),
            Kind::Conditional => longest(node.children[1..].iter().map(|arm| self.place(arm))),
            Kind::Binary(_) => self.place(&node.children[1]),
            _ => self.place(&node.children[0]),
        }
    }

    /// Where it points.
    pub fn value(&self, node: &Node) -> Chain {
        if self.shared.depth(&node.ty) == 0 {
            return Chain::new();
        }
        let mut pointers = node.children.iter().filter(|child| self.shared.depth(&child.ty) > 0);
        match &node.kind {
            Kind::This => self.this.clone(),
            Kind::Implicit if node.children[0].ty.is_array() && !node.ty.is_array() => {
                self.place(&node.children[0])
            }
            Kind::Unary(operator) if operator == "&" => self.place(&node.children[0]),
            Kind::Cast if node.children[0].ty.is_arithmetic() => node.children[0]
                .all()
                .find(|part| part.ty.pointee().is_some())
                .map_or(Chain::new(), |pointer| self.value(pointer)),
            Kind::Cast => {
                self.value(&node.children[0]).into_iter().take(self.shared.depth(&node.ty)).collect()
            }
            Kind::Conditional => longest(node.children[1..].iter().map(|arm| self.value(arm))),
            Kind::List | Kind::Lambda
                if node.ty.record().is_some() && node.children.iter().all(|child| child.ty != node.ty) =>
            {
                longest(
                    node.children
                        .iter()
                        .enumerate()
                        .map(|(field, value)| self.variant(&node.ty, field, value)),
                )
            }
            Kind::List | Kind::Assign(_) => longest(node.children.iter().map(|child| self.listed(child))),
            Kind::Member(owner, field) => self.member(owner, *field, &node.children[0]),
            _ if self.is_place(node) => self.place(node).into_iter().skip(1).collect(),
            Kind::Call(callee) => {
                let callee = &self.shared.program.functions[*callee];
                self.returned(callee, &node.children)
                    .into_iter()
                    .skip(usize::from(callee.result.referent().is_some()))
                    .collect()
            }
            _ => pointers.next_back().map_or(Chain::new(), |pointer| self.value(pointer)),
        }
    }
}

fn longest(chains: impl Iterator<Item = Chain>) -> Chain {
    chains.max_by_key(Vec::len).unwrap_or_default()
}
