//! Device code as an owned, typed tree. Spans count the tokens of a [`super::source::Source`].

use std::ops::Range;
use std::rc::Rc;

use super::remark::Problem;
use crate::base::array::Scalar;

pub(super) type Span = Range<usize>;
pub(super) type FunctionId = usize;
pub(super) type VariableId = usize;
pub(super) type RecordId = usize;

/// Everything that the kernels reach. A template is here only as its instances.
#[derive(Default)]
pub(super) struct Program {
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    pub records: Vec<Record>,
    pub enumerations: Vec<Enumeration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value {
    Integer(i128),
    Float(f64),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Type {
    pub shape: Shape,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// The author's name for it.
    pub alias: Option<Rc<Alias>>,
}

/// Types are equal if they hold the same values, whatever their qualifiers and names.
impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Shape {
    #[default]
    Void,
    Bool,
    Number(Scalar),
    /// One of CUDA's vector types whose layout OpenCL's shares. The others are records.
    Vector(Scalar, usize),
    Pointer(Box<Type>),
    Reference(Box<Type>),
    Array(Box<Type>, Option<u64>),
    Record(RecordId),
    /// Its spelling.
    Unsupported(String),
}

#[derive(Debug)]
pub(super) struct Alias {
    pub name: String,
    pub span: Span,
}

impl From<Shape> for Type {
    fn from(shape: Shape) -> Self {
        Self { shape, ..Default::default() }
    }
}

impl Type {
    pub fn pointer(&self) -> Self {
        Shape::Pointer(Box::new(self.clone())).into()
    }

    pub fn unqualified(&self) -> Self {
        Self { alias: self.alias.clone(), ..self.shape.clone().into() }
    }

    pub fn referent(&self) -> Option<&Self> {
        if let Shape::Reference(referent) = &self.shape { Some(referent) } else { None }
    }

    pub fn pointee(&self) -> Option<&Self> {
        if let Shape::Pointer(pointee) = &self.shape { Some(pointee) } else { None }
    }

    pub fn record(&self) -> Option<RecordId> {
        if let Shape::Record(record) = self.shape { Some(record) } else { None }
    }

    pub fn scalar(&self) -> Option<Scalar> {
        if let Shape::Number(scalar) = self.shape { Some(scalar) } else { None }
    }

    /// What is left when all array dimensions are taken away.
    pub fn element(&self) -> &Self {
        if let Shape::Array(element, _) = &self.shape { element.element() } else { self }
    }

    /// What is left when all pointers and dimensions are taken away.
    pub fn innermost(&self) -> &Self {
        match &self.shape {
            Shape::Pointer(inner) | Shape::Reference(inner) | Shape::Array(inner, _) => inner.innermost(),
            _ => self,
        }
    }

    /// Of each dimension of an array.
    pub fn lengths(&self) -> impl Iterator<Item = u64> {
        let mut ty = self;
        std::iter::from_fn(move || {
            let Shape::Array(element, length) = &ty.shape else { return None };
            ty = element;
            *length
        })
    }

    pub fn is_array(&self) -> bool {
        matches!(self.shape, Shape::Array(..))
    }

    pub fn is_float(&self) -> bool {
        self.scalar().is_some_and(Scalar::is_float)
    }

    pub fn is_arithmetic(&self) -> bool {
        matches!(self.shape, Shape::Bool | Shape::Number(_))
    }

    /// How many pointers can be followed from it.
    pub fn depth(&self) -> usize {
        match &self.element().shape {
            Shape::Pointer(inner) | Shape::Reference(inner) => 1 + inner.depth(),
            _ => 0,
        }
    }
}

#[derive(Default)]
pub(super) struct Record {
    pub name: String,
    /// With its namespaces and template arguments.
    pub full_name: String,
    pub span: Span,
    pub is_union: bool,
    pub is_instance: bool,
    /// Base classes that take room come first.
    pub fields: Vec<Field>,
    pub bytes: u64,
    pub alignment: u64,
    /// Making one with no arguments, or copying one, runs code of the author's.
    pub has_default_constructor: bool,
    pub has_own_copy: bool,
    /// It has a constructor of the author's, so a list does not give its members.
    pub has_constructor: bool,
    /// It is or holds a lambda, which keeps fewer members than in CUDA.
    pub has_own_layout: bool,
    pub problem: Option<Problem>,
}

#[derive(Default)]
pub(super) struct Field {
    pub name: String,
    pub ty: Type,
    pub span: Span,
    pub name_token: usize,
    pub offset: u64,
    pub alignment: u64,
    /// A base class or an anonymous member, whose own members are named as the record's.
    pub is_transparent: bool,
    /// CUDA has a reference where this is a pointer.
    pub is_reference: bool,
    pub initialiser: Option<Node>,
}

pub(super) struct Enumeration {
    pub span: Span,
    pub enumerators: Vec<(String, i64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Storage {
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

pub(super) struct Variable {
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
pub(super) struct Function {
    pub name: String,
    /// With its namespaces and class.
    pub full_name: String,
    pub template_arguments: Vec<String>,
    pub span: Span,
    pub name_token: usize,
    /// The class of a constructor, or of a method that is not static.
    pub this: Option<Type>,
    pub is_constructor: bool,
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

/// What holds for a function and everything that it calls.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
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

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub kind: Kind,
    /// A statement's includes its semicolon.
    pub span: Span,
    pub ty: Type,
    pub children: Vec<Node>,
    /// Known only where the translation may need it.
    pub value: Option<Value>,
    /// Whether anything in it needs barriers.
    pub is_collective: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Literal,
    Text,
    /// Stands for its `value`: a template parameter, `sizeof`, or one of the toolkit's constants.
    Constant,
    Null,
    Variable(VariableId),
    Enumerator(usize, usize),
    /// `threadIdx` and its kin, and the OpenCL function that gives it.
    Index(&'static str),
    This,
    Parentheses,
    /// A conversion that the author did not write, or none at all.
    Implicit,
    Cast,
    ReferenceCast,
    Unary(String),
    Binary(String),
    /// `=` and the compound assignments, with the operator that they apply.
    Assign(String),
    Conditional,
    Subscript,
    /// A field of this type, by number. The child is an object or a pointer to one.
    Member(Type, usize),
    /// A method's object comes first among the children.
    Call(FunctionId),
    /// An argument that was left out. Its child is written elsewhere.
    DefaultArgument,
    /// A memberwise copy.
    Copy,
    /// An object made by a constructor that the compiler supplies.
    Fresh {
        is_zeroed: bool,
    },
    /// Values that were not written in it have empty spans.
    List,
    /// The children are the values of its members.
    Lambda,

    Block,
    Expression,
    Declare,
    Define(VariableId),
    /// Condition, then one or two branches.
    If,
    /// Start, condition, step and body. `while` has the same children.
    For,
    While,
    /// Body and condition.
    Do,
    Switch,
    Case,
    /// A label, or `default`.
    Label,
    Goto,
    Break,
    Continue,
    Return,
    /// Only its child, if any, is left of it: `if constexpr`, a local type or a `static_assert`.
    Discarded,
    /// A part of a loop that was left out, or an empty statement.
    Empty,
    Refused(Problem),
}

impl Node {
    pub fn new(kind: Kind, span: Span, ty: Type, children: Vec<Node>) -> Self {
        let is_collective = children.iter().any(|child| child.is_collective);
        Self { kind, span, ty, children, value: None, is_collective }
    }

    /// Stands at the token `at`, though it is written elsewhere or nowhere.
    pub fn implied(self, at: usize) -> Self {
        Self::new(Kind::DefaultArgument, at..at, self.ty.clone(), vec![self])
    }

    /// With a `&` or `*` that the author did not write.
    pub fn under(self, operator: &str, ty: Type) -> Self {
        Self::new(Kind::Unary(operator.into()), self.span.clone(), ty, vec![self])
    }

    /// Without the parentheses and implicit nodes around it that change nothing.
    pub fn bare(&self) -> &Self {
        match (&self.kind, &self.children[..]) {
            (Kind::Parentheses | Kind::Implicit | Kind::DefaultArgument, [child]) if child.ty == self.ty => {
                child.bare()
            }
            _ => self,
        }
    }

    /// Without any parentheses or implicit conversions.
    pub fn unconverted(&self) -> &Self {
        match self.kind {
            Kind::Parentheses | Kind::Implicit | Kind::DefaultArgument => self.children[0].unconverted(),
            _ => self,
        }
    }

    /// Itself and everything in it, in the order of the source.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.children.iter().rev())))
    }

    /// What it assigns to, increments or decrements.
    pub fn target(&self) -> Option<&Self> {
        match &self.kind {
            Kind::Assign(_) => Some(&self.children[0]),
            Kind::Unary(operator) if operator == "++" || operator == "--" => Some(&self.children[0]),
            _ => None,
        }
    }

    /// The pointer and the index of a subscript.
    pub fn subscript(&self) -> (&Self, &Self) {
        let (left, right) = (&self.children[0], &self.children[1]);
        if right.ty.pointee().is_some() { (right, left) } else { (left, right) }
    }

    /// The variable that this is, or is a field or element of.
    pub fn root(&self) -> Option<VariableId> {
        let node = self.bare();
        match &node.kind {
            Kind::Variable(variable) => Some(*variable),
            Kind::Member(..) | Kind::Implicit if node.children[0].ty.pointee().is_none() => {
                node.children[0].root()
            }
            Kind::ReferenceCast => node.children[0].root(),
            Kind::Subscript => {
                Some(node.subscript().0.unconverted()).filter(|array| array.ty.is_array())?.root()
            }
            _ => None,
        }
    }
}
