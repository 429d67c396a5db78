//! The functions, variables and records that a set of kernels reach.

use std::collections::HashSet;

use super::{Kind, Node, NodeId, Shape, Span, Type};
use crate::migrate::remark::Problem;

pub(crate) type FunctionId = usize;
pub(crate) type VariableId = usize;
pub(crate) type RecordId = usize;

/// What launches the kernels of a port.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Launcher {
    /// Any OpenCL host code, with buffers.
    #[default]
    Any,
    /// The runtime of whole programs. Its pointers are real addresses, and it prints what kernels say.
    Runtime,
}

/// Everything that the kernels reach. A template is here only as its instances.
#[derive(Default)]
pub(crate) struct DeviceProgram {
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    pub records: Vec<Class>,
    pub enumerations: Vec<Enumeration>,
    /// The functions, each after all that it calls.
    pub callees_first: Vec<FunctionId>,
    /// The variables that a lambda uses by reference.
    pub captured: HashSet<VariableId>,
    /// The tokens from this one on are the toolkit's.
    pub user_words: usize,
    /// The stores and atomics that a warp has to do in step. The analysis of the program sets these.
    pub in_step: HashSet<NodeId>,
    pub launcher: Launcher,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Constant {
    Integer(i128),
    Float(f64),
}

impl DeviceProgram {
    /// Those of a record. Any other type has none.
    pub fn fields(&self, ty: &Type) -> &[RecordField] {
        ty.record().map_or(&[], |record| &self.records[record].fields)
    }

    /// A function, and all that it calls.
    pub fn reached_from(&self, first: FunctionId) -> HashSet<FunctionId> {
        let (mut found, mut pending) = (HashSet::new(), vec![first]);
        while let Some(number) = pending.pop() {
            if found.insert(number) {
                pending.extend(self.functions[number].nodes().filter_map(Node::callee));
            }
        }
        found
    }

    pub fn bytes(&self, ty: &Type) -> u64 {
        match &ty.shape {
            Shape::Bool => 1,
            Shape::Number(scalar) => scalar.bytes() as u64,
            Shape::Vector(scalar, lanes) => (scalar.bytes() * lanes) as u64,
            Shape::Pointer(_) | Shape::Reference(_) => 8,
            Shape::Array(element, length) => length.unwrap_or(0).saturating_mul(self.bytes(element)),
            Shape::Record(record) => self.records[*record].bytes,
            Shape::Void | Shape::Unsupported(_) => 0,
        }
    }

    pub fn is_bit_field(&self, node: &Node) -> bool {
        matches!(&node.bare().kind, Kind::Member { owner, field, .. }
            if self.fields(owner).get(*field).is_some_and(|field| field.bits.is_some()))
    }

    /// Whether a node is a call of a function that needs barriers.
    pub fn calls_collective(&self, node: &Node) -> bool {
        node.callee().is_some_and(|callee| self.functions[callee].facts.is_collective)
    }
}

#[derive(Default)]
pub(crate) struct Class {
    pub name: String,
    /// With its namespaces and template arguments.
    pub full_name: String,
    pub span: Span,
    pub is_union: bool,
    pub is_instance: bool,
    /// Base classes that take room come first.
    pub fields: Vec<RecordField>,
    pub bytes: u64,
    pub alignment: u64,
    /// Making one with no arguments, or copying one, runs code of the author's.
    pub has_default_constructor: bool,
    pub has_own_copy: bool,
    /// It or a member has a destructor that does something.
    pub has_destructor: bool,
    /// It has a constructor of the author's, so a list does not give its members.
    pub has_constructor: bool,
    /// It is or holds a lambda, which keeps fewer members than in CUDA.
    pub has_own_layout: bool,
    pub problem: Option<Problem>,
}

#[derive(Default)]
pub(crate) struct RecordField {
    pub name: String,
    pub ty: Type,
    pub span: Span,
    pub name_token: usize,
    pub offset: u64,
    /// Those of a bit-field, counted from the start of the record.
    pub bits: Option<std::ops::Range<u64>>,
    pub alignment: u64,
    /// A base class or an anonymous member, whose own members are named as the record's.
    pub is_transparent: bool,
    /// CUDA has a reference where this is a pointer.
    pub is_reference: bool,
    pub initialiser: Option<Node>,
}

pub(crate) struct Enumeration {
    pub span: Span,
    pub enumerators: Vec<(String, i64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Storage {
    Private,
    Shared,
    DynamicShared,
    /// `__device__`, which kernels and the host may write.
    Device,
    /// `__constant__`, which the host may write.
    Symbol,
    /// Outside any function, and never written.
    Constant,
}

pub(crate) struct Variable {
    pub name: String,
    pub full_name: String,
    pub ty: Type,
    pub bytes: u64,
    pub alignment: u64,
    pub storage: Storage,
    pub span: Span,
    pub name_token: usize,
    /// Only for one that outlives a call. A local variable's is in its [`Kind::Define`].
    pub initialiser: Option<Node>,
    pub problem: Option<Problem>,
}

#[derive(Default)]
pub(crate) struct Function {
    pub name: String,
    /// With its namespaces and class.
    pub full_name: String,
    pub template_arguments: Vec<String>,
    pub span: Span,
    pub name_token: usize,
    /// The class of a constructor, or of a method that is not static.
    pub this: Option<Type>,
    pub is_constructor: bool,
    /// It is defined with `...`.
    pub is_variadic: bool,
    pub parameters: Vec<VariableId>,
    /// The variables of another function that a lambda uses by reference.
    pub captures: Vec<VariableId>,
    pub result: Type,
    /// A constructor's initialisers, by the number of the field. A number past the last stands for the whole object.
    pub initialisers: Vec<(usize, Node)>,
    /// `None` for a built-in.
    pub body: Option<Node>,
    pub facts: Facts,
    pub problem: Option<Problem>,
}

impl Function {
    /// Its initialisers, and then its body.
    pub fn code(&self) -> impl Iterator<Item = &Node> {
        self.initialisers.iter().map(|(_, value)| value).chain(&self.body)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.code().flat_map(Node::all)
    }

    /// Whether the first argument of a call is its object.
    pub fn takes_object(&self) -> bool {
        self.this.is_some() && !self.is_constructor
    }
}

/// What holds for a function and everything that it calls. The analysis of the program sets these.
#[derive(Clone, Copy, Default)]
pub(crate) struct Facts {
    /// It needs barriers, so all work-items have to call it together.
    pub is_collective: bool,
    /// It writes only its own variables.
    pub is_pure: bool,
    /// It is pure, and gives all threads of a block the same result for the same arguments.
    pub is_uniform: bool,
    /// It is pure, and cannot fault or loop whatever its arguments.
    pub is_harmless: bool,
    /// Its constant references can be copies.
    pub takes_copies: bool,
}
