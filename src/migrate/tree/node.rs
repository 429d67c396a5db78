//! Expressions and statements.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Binary, Constant, FunctionId, Span, Type, Unary, VariableId};
use crate::migrate::remark::Problem;

/// Names a node in the tables of an analysis. A node keeps its id when a pass moves or copies it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct NodeId(usize);

impl NodeId {
    fn fresh() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A variable or label that a pass adds. The printer names it after its stem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Temporary {
    id: NodeId,
    pub stem: &'static str,
}

impl Temporary {
    pub fn new(stem: &'static str) -> Self {
        Self { id: NodeId::fresh(), stem }
    }

    /// An expression that reads it.
    pub fn read(self, ty: Type, at: usize) -> Node {
        Node::new(Kind::Temporary(self), at..at, ty)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub id: NodeId,
    pub kind: Kind,
    /// A statement's includes its semicolon.
    pub span: Span,
    pub ty: Type,
    /// Known only where the translation may need it.
    pub value: Option<Constant>,
    /// Whether anything in it needs barriers. The analysis of the program sets it.
    pub is_collective: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum IndexVariable {
    ThreadIdx,
    BlockIdx,
    BlockDim,
    GridDim,
}

/// Valid CUDA of which the tree holds no more than this.
#[derive(Clone, Debug)]
pub(crate) enum Construct {
    FunctionPointer,
    Launch,
    Recursion { function: String },
    Heap,
    Assembly,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LoopForm {
    For,
    While,
    Do,
}

#[derive(Clone, Debug)]
pub(crate) struct Loop {
    pub form: LoopForm,
    /// A statement.
    pub start: Option<Node>,
    pub condition: Option<Node>,
    pub step: Option<Node>,
    pub body: Node,
}

#[derive(Clone, Debug, strum::IntoStaticStr)]
pub(crate) enum Kind {
    // Expressions.
    Literal,
    Text,
    /// Stands for its `value`: a template parameter, `sizeof`, or one of the toolkit's constants.
    Constant,
    Null,
    Variable(VariableId),
    Enumerator {
        enumeration: usize,
        number: usize,
    },
    Index(IndexVariable),
    This,
    Parentheses(Box<Node>),
    /// A conversion that the author did not write, or none at all.
    Implicit(Box<Node>),
    Cast(Box<Node>),
    ReferenceCast(Box<Node>),
    Unary {
        operator: Unary,
        operand: Box<Node>,
    },
    Binary {
        operator: Binary,
        left: Box<Node>,
        right: Box<Node>,
    },
    /// `=`, or a compound assignment with the operator that it applies.
    Assign {
        operator: Option<Binary>,
        target: Box<Node>,
        value: Box<Node>,
    },
    Conditional {
        condition: Box<Node>,
        then: Box<Node>,
        otherwise: Box<Node>,
    },
    /// Either side may be the pointer; see [`Node::subscripted`].
    Subscript {
        left: Box<Node>,
        right: Box<Node>,
    },
    /// `object` may be a pointer. `field` counts the fields of `owner`.
    Member {
        object: Box<Node>,
        owner: Type,
        field: usize,
    },
    Call {
        function: FunctionId,
        /// A method's object comes first.
        arguments: Vec<Node>,
        /// The object of a function that needs none, such as a lambda that copies nothing. It is no child.
        unused_object: Option<Box<Node>>,
        /// All work-items make the call, and only those with this flag evaluate its arguments.
        flag: Option<Temporary>,
    },
    /// A value that is written elsewhere, such as an argument that was left out.
    Elsewhere(Box<Node>),
    /// A memberwise copy.
    Copy(Box<Node>),
    /// An object made by a constructor that the compiler supplies.
    Fresh {
        is_zeroed: bool,
    },
    /// Values that were not written in it have empty spans.
    List(Vec<Node>),
    /// The values of its members.
    Lambda(Vec<Node>),
    /// GNU's `({ ... })`, with its block.
    Statements(Box<Node>),
    /// Each value is saved in turn, for `then` to read. It is also the original of what reads it, and so is no child.
    Ordered {
        saves: Vec<(Temporary, Node)>,
        then: Box<Node>,
    },

    // Statements.
    Block(Vec<Node>),
    Expression(Box<Node>),
    /// Its [`Kind::Define`]s.
    Declare(Vec<Node>),
    /// With a flag, only the work-items that have it evaluate the value.
    Define {
        variable: VariableId,
        value: Option<Box<Node>>,
        flag: Option<Temporary>,
    },
    If {
        condition: Box<Node>,
        then: Box<Node>,
        otherwise: Option<Box<Node>>,
    },
    Loop(Box<Loop>),
    Switch {
        value: Box<Node>,
        body: Box<Node>,
    },
    Case {
        value: Box<Node>,
        body: Box<Node>,
    },
    /// A label, or `default`.
    Label(Box<Node>),
    /// With the token of its label.
    Goto {
        label: usize,
    },
    Break,
    Continue,
    Return(Option<Box<Node>>),
    /// What is left, if anything, of `if constexpr`, a local type or a `static_assert`.
    Discarded(Option<Box<Node>>),
    Empty,

    // Either, where the reader could go no further.
    Opaque(Construct),
    Refused(Problem),

    // Expressions that only passes make.
    Temporary(Temporary),
    Integer(i32),
    /// `by` is printed, and has the value of `original`. Analyses see only `original`, which is the child.
    Substitute {
        original: Box<Node>,
        by: Box<Node>,
    },
    /// A call of one of the port's support functions, which has no side effect.
    Support {
        function: &'static str,
        argument: Box<Node>,
    },
    /// `within && condition`, or `true` with neither.
    Flag {
        within: Option<Temporary>,
        condition: Option<Box<Node>>,
    },
    /// What an assignment or increment would store, or the value of anything else. It is zero without the flag.
    NewValue {
        store: Box<Node>,
        flag: Option<Temporary>,
    },

    // Statements that only passes make.
    /// Declares a temporary.
    Save {
        temporary: Temporary,
        value: Box<Node>,
    },
    Set {
        target: Box<Node>,
        value: Box<Node>,
    },
    Evaluate(Box<Node>),
    /// One variable of a declaration, by itself. Its type is written at `specifier`, and the rest from `start` on.
    Declarator {
        define: Box<Node>,
        specifier: Span,
        start: usize,
    },
    /// Statements for the work-items that have the flag.
    Guarded {
        flag: Temporary,
        statements: Vec<Node>,
    },
    /// A loop that the whole group runs while any work-item has the flag, which `test` sets.
    FlagLoop {
        flag: Temporary,
        form: LoopForm,
        test: Vec<Node>,
        pass: Vec<Node>,
    },
    ClearFlags(Vec<Temporary>),
    SkipTo(Temporary),
    Target(Temporary),
    Barrier,
    /// A call of a support function that takes and returns nothing.
    Mark(&'static str),
    Group {
        layout: Arrangement,
        statements: Vec<Node>,
    },
}

/// How a group of statements is set on the page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Arrangement {
    /// Each where the author had it.
    AsWritten,
    /// On a new line, between the author's statements.
    Inserted,
    /// One to a line, in the place of a statement.
    Lines,
    /// As [`Self::Lines`], in braces.
    Scope,
    /// On one line, in braces if there are several.
    Inline,
}

/// Calls `$visit` with each child of a [`Kind`], in the order of the source. It serves `&` and `&mut` alike.
macro_rules! visit_children {
    ($kind:expr, $visit:ident, $($borrow:tt)+) => {{
        macro_rules! each {
            ($nodes:expr) => { for node in IntoIterator::into_iter($nodes) { $visit(node) } };
        }
        match $kind {
            Kind::Literal | Kind::Text | Kind::Constant | Kind::Null | Kind::Variable(_) | Kind::Enumerator { .. }
            | Kind::Index(_) | Kind::This | Kind::Fresh { .. } | Kind::Goto { .. } | Kind::Break | Kind::Continue
            | Kind::Empty | Kind::Opaque(_) | Kind::Refused(_) | Kind::Temporary(_) | Kind::Integer(_)
            | Kind::ClearFlags(_) | Kind::SkipTo(_) | Kind::Target(_) | Kind::Barrier | Kind::Mark(_) => {}
            Kind::Parentheses(only) | Kind::Implicit(only) | Kind::Cast(only) | Kind::ReferenceCast(only)
            | Kind::Unary { operand: only, .. } | Kind::Member { object: only, .. } | Kind::Elsewhere(only)
            | Kind::Copy(only) | Kind::Expression(only) | Kind::Label(only) | Kind::Evaluate(only)
            | Kind::Substitute { original: only, .. } | Kind::Support { argument: only, .. }
            | Kind::NewValue { store: only, .. } | Kind::Save { value: only, .. }
            | Kind::Declarator { define: only, .. } | Kind::Statements(only)
            | Kind::Ordered { then: only, .. } => $visit(only),
            Kind::Binary { left: first, right: second, .. } | Kind::Subscript { left: first, right: second }
            | Kind::Assign { target: first, value: second, .. } | Kind::Set { target: first, value: second }
            | Kind::Switch { value: first, body: second } | Kind::Case { value: first, body: second } => {
                each!([first, second])
            }
            Kind::Define { value: optional, .. } | Kind::Return(optional) | Kind::Discarded(optional)
            | Kind::Flag { condition: optional, .. } => each!(optional),
            Kind::Call { arguments: nodes, .. } | Kind::List(nodes) | Kind::Lambda(nodes) | Kind::Block(nodes)
            | Kind::Declare(nodes) | Kind::Guarded { statements: nodes, .. }
            | Kind::Group { statements: nodes, .. } => each!(nodes),
            Kind::Conditional { condition, then, otherwise } => each!([condition, then, otherwise]),
            Kind::If { condition, then, otherwise } => {
                each!([condition, then]);
                each!(otherwise);
            }
            Kind::FlagLoop { test, pass, .. } => {
                each!(test);
                each!(pass);
            }
            Kind::Loop(parts) => match $($borrow)+ **parts {
                Loop { form: LoopForm::Do, body, condition, .. } => {
                    $visit(body);
                    each!(condition);
                }
                Loop { start, condition, step, body, .. } => {
                    each!([start, condition, step].into_iter().flatten());
                    $visit(body);
                }
            },
        }
    }};
}

impl Node {
    pub fn new(kind: Kind, span: Span, ty: Type) -> Self {
        let mut node = Self { id: NodeId::fresh(), kind, span, ty, value: None, is_collective: false };
        node.is_collective = node.children().iter().any(|child| child.is_collective);
        node
    }

    pub fn statement(kind: Kind, span: Span) -> Self {
        Self::new(kind, span, Type::default())
    }

    /// Stands at the token `at`, though it is written elsewhere or nowhere.
    pub fn implied(self, at: usize) -> Self {
        self.written_at(at..at)
    }

    /// Stands in the place of these tokens, though it is not made of them.
    pub fn written_at(self, span: Span) -> Self {
        let ty = self.ty.clone();
        Self::new(Kind::Elsewhere(self.into()), span, ty)
    }

    /// Has a temporary printed in its place, and gives what that must hold.
    pub fn save(&mut self) -> (Temporary, Self) {
        let (temporary, value) = (Temporary::new("saved"), self.clone());
        self.substitute(temporary.read(self.ty.clone(), self.span.start));
        (temporary, value)
    }

    /// As [`Self::save`], for an object that is not to be copied.
    pub fn save_address(&mut self) -> (Temporary, Self) {
        let (temporary, ty) = (Temporary::new("saved"), self.ty.clone());
        let address = self.clone().under(Unary::Address, ty.pointer());
        self.substitute(temporary.read(ty.pointer(), self.span.start).under(Unary::Dereference, ty));
        (temporary, address)
    }

    /// Whether it converts a constant double to a float, whose value is known.
    pub fn is_folded_double(&self) -> bool {
        matches!((&self.kind, self.value), (Kind::Implicit(_) | Kind::Cast(_), Some(Constant::Float(_))))
    }

    /// With an operator that the author did not write.
    pub fn under(self, operator: Unary, ty: Type) -> Self {
        let span = self.span.clone();
        Self::new(Kind::Unary { operator, operand: self.into() }, span, ty)
    }

    /// Leaves an empty statement in its place.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::statement(Kind::Empty, 0..0))
    }

    /// Has `by` printed in the place of this expression.
    pub fn substitute(&mut self, by: Self) {
        let original = self.take();
        *self = Self {
            id: original.id,
            span: original.span.clone(),
            ty: original.ty.clone(),
            value: original.value,
            is_collective: original.is_collective,
            kind: Kind::Substitute { original: original.into(), by: by.into() },
        };
    }

    fn visit_children<'n>(&'n self, mut visit: impl FnMut(&'n Self)) {
        visit_children!(&self.kind, visit, &);
    }

    pub fn children(&self) -> Vec<&Self> {
        let mut children = Vec::new();
        self.visit_children(|child| children.push(child));
        children
    }

    pub fn children_mut<'n>(&'n mut self) -> Vec<&'n mut Self> {
        let mut children = Vec::new();
        let mut add = |child: &'n mut Self| children.push(child);
        visit_children!(&mut self.kind, add, &mut);
        children
    }

    /// Itself and everything in it, in the order of the source.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            let first = pending.len();
            node.visit_children(|child| pending.push(child));
            pending[first..].reverse();
            Some(node)
        })
    }

    /// What is inside parentheses, or inside a node that the author did not write.
    pub fn wrapped(&self) -> Option<&Self> {
        match &self.kind {
            Kind::Parentheses(inner) | Kind::Implicit(inner) | Kind::Elsewhere(inner) => Some(inner),
            _ => None,
        }
    }

    /// Without the parentheses and implicit nodes around it that change nothing.
    pub fn bare(&self) -> &Self {
        self.wrapped().filter(|inner| inner.ty == self.ty).map_or(self, Self::bare)
    }

    pub fn bare_mut(&mut self) -> &mut Self {
        if self.bare().id == self.id { self } else { self.children_mut().remove(0).bare_mut() }
    }

    /// Without any parentheses or implicit conversions.
    pub fn unconverted(&self) -> &Self {
        self.wrapped().map_or(self, Self::unconverted)
    }

    pub fn callee(&self) -> Option<FunctionId> {
        if let Kind::Call { function, .. } = self.kind { Some(function) } else { None }
    }

    pub fn variable(&self) -> Option<VariableId> {
        if let Kind::Variable(variable) = self.kind { Some(variable) } else { None }
    }

    pub fn defined(&self) -> Option<VariableId> {
        if let Kind::Define { variable, .. } = self.kind { Some(variable) } else { None }
    }

    pub fn is_this(&self) -> bool {
        matches!(self.kind, Kind::This)
    }

    pub fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Text)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, Kind::List(_))
    }

    pub fn is_substitute(&self) -> bool {
        matches!(self.kind, Kind::Substitute { .. })
    }

    pub fn is_unary(&self, wanted: Unary) -> bool {
        matches!(self.kind, Kind::Unary { operator, .. } if operator == wanted)
    }

    pub fn binary_operator(&self) -> Option<Binary> {
        if let Kind::Binary { operator, .. } = self.kind { Some(operator) } else { None }
    }

    /// What it assigns to, increments or decrements.
    pub fn target(&self) -> Option<&Self> {
        match &self.kind {
            Kind::Assign { target, .. } => Some(target),
            Kind::Unary { operator, operand } if operator.step().is_some() => Some(operand),
            Kind::Substitute { original, .. } => original.target(),
            _ => None,
        }
    }

    /// The pointer of a subscript.
    pub fn subscripted(&self) -> Option<&Self> {
        let Kind::Subscript { left, right } = &self.kind else { return None };
        Some(if right.ty.pointee().is_some() { right } else { left })
    }

    /// The array that this is an element of, if no pointer leads there.
    pub fn array(&self) -> Option<&Self> {
        Some(self.subscripted()?.unconverted()).filter(|array| array.ty.is_array())
    }

    /// The variable that this is, or is a field or element of.
    pub fn root(&self) -> Option<VariableId> {
        let node = self.bare();
        match &node.kind {
            Kind::Variable(variable) => Some(*variable),
            Kind::Member { object, .. } | Kind::Implicit(object) if object.ty.pointee().is_none() => {
                object.root()
            }
            Kind::ReferenceCast(object) => object.root(),
            _ => node.array()?.root(),
        }
    }
}
