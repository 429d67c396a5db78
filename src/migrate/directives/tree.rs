//! The functions of a C file, typed. Each node has its parts in the order in which they are written.

use std::collections::BTreeMap;
use std::ops::Range;

use super::directive::{Operator, Schedule};
use super::text::Text;
use super::types::{Record, Type};
use crate::migrate::tree::{Constant, Unary};

/// A variable, by its number in the program.
pub(super) type Id = usize;

pub(super) struct Program {
    pub text: Text,
    pub variables: Vec<Variable>,
    pub records: Vec<Record>,
    /// Those that the user's own files define.
    pub functions: BTreeMap<String, Function>,
}

#[derive(Clone)]
pub(super) struct Variable {
    pub name: String,
    /// How the host reaches it. That is its name, unless it stands for a member such as `grid->u`.
    pub path: String,
    pub ty: Type,
    /// Where its name can be used.
    pub scope: Range<usize>,
    pub storage: Storage,
    pub is_const: bool,
    /// The value of a `const` number.
    pub constant: Option<Constant>,
    /// That of a `const` array at file scope.
    pub initialiser: Option<Node>,
    /// The declared length of a parameter that is written as an array.
    pub declared_length: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storage {
    Automatic,
    Static,
    Member,
}

#[derive(Clone)]
pub(super) struct Function {
    pub result: Type,
    pub parameters: Vec<Id>,
    pub body: Node,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub kind: Kind,
    pub ty: Type,
    /// That of a statement has its semicolon.
    pub span: Range<usize>,
    pub parts: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Name(Id),
    /// A literal as it is written, with its value if it is a whole number.
    Literal(String, Option<i128>),
    /// An enumerator, a `sizeof`, or the like.
    Folded(Constant),
    Paren,
    /// An implicit conversion.
    Convert,
    Cast,
    Unary(Unary),
    Binary(String),
    /// With the operator of a compound assignment, or none.
    Assign(String),
    Choice,
    /// The array, and the subscript.
    Index,
    Member(String),
    Arrow(String),
    Call(String),
    List,
    CompoundLiteral,
    /// In the new value of an atomic update, the old one.
    Old,

    Empty,
    Expression,
    Block,
    Declarations,
    /// With its initialiser, if it has one.
    Declare(Id),
    /// The condition, and one or two branches.
    If,
    /// The start, condition, step and body. Any may be empty.
    For(Box<Marks>),
    While,
    Do,
    Switch,
    /// The value and the statement; for `default`, only the statement.
    Case,
    Break,
    Continue,
    Return,
    Goto,
    Label,
    /// The place, its new value, and what captures it. Either of the last two may be empty.
    Atomic(Captured),
    /// What device code may not have.
    Unsupported(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Captured {
    Old,
    New,
}

/// What the directives say of one loop.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Marks {
    /// `None` for a loop that runs as C says.
    pub schedule: Option<Schedule>,
    /// Whether an OpenACC directive makes its counter private.
    pub has_private_counter: bool,
    /// Whether it is only `worker` or `vector`, so that its iterations share a gang's private arrays.
    pub stays_in_gang: bool,
    /// Variables that exist only in the loop.
    pub privates: Vec<Id>,
    /// Those of the loops that it is collapsed with.
    pub collapsed_privates: Vec<Id>,
    /// Its own, and those of the loops and the construct around it.
    pub reductions: Vec<(Operator, Id)>,
    pub vector_length: Option<u32>,
}

impl Program {
    /// The variable that a name means at an offset.
    pub fn lookup(&self, name: &str, at: usize) -> Option<Id> {
        let visible =
            self.variables.iter().enumerate().filter(|(_, it)| it.path == name && it.scope.contains(&at));
        visible.max_by_key(|(_, variable)| variable.scope.start).map(|(id, _)| id)
    }

    pub fn field(&self, ty: &Type, name: &str) -> Option<&Type> {
        let Type::Record(record) = ty else { return None };
        self.records[*record].fields.iter().find(|(own, _)| own == name).map(|(_, ty)| ty)
    }

    /// As in "`a[i]` at main.c:12".
    pub fn cite(&self, node: &Node) -> String {
        format!("`{}` at {}", self.text.quote(&node.span), self.text.place(node.span.start))
    }
}

impl Node {
    pub fn empty(at: usize) -> Self {
        Self { kind: Kind::Empty, ty: Type::Void, span: at..at, parts: Vec::new() }
    }

    /// Without its parentheses and implicit conversions.
    pub fn bare(&self) -> &Self {
        match (&self.kind, &self.parts[..]) {
            (Kind::Paren | Kind::Convert, [inner]) => inner.bare(),
            _ => self,
        }
    }

    pub fn variable(&self) -> Option<Id> {
        if let Kind::Name(id) = self.bare().kind { Some(id) } else { None }
    }

    /// For `a[i][j]`, the variable and its subscripts. A name alone has none.
    pub fn subscripted(&self) -> Option<(Id, Vec<&Self>)> {
        match (&self.kind, &self.parts[..]) {
            (Kind::Name(id), _) => Some((*id, Vec::new())),
            (Kind::Index, [array, subscript]) => {
                let (id, mut subscripts) = array.bare().subscripted()?;
                subscripts.push(subscript);
                Some((id, subscripts))
            }
            _ => None,
        }
    }

    /// Itself and all nodes in it, each before its parts.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.parts.iter().rev());
            Some(node)
        })
    }

    pub fn names(&self) -> impl Iterator<Item = Id> {
        self.all().filter_map(|node| if let Kind::Name(id) = node.kind { Some(id) } else { None })
    }

    pub fn mentions(&self, variable: Id) -> bool {
        self.names().any(|id| id == variable)
    }

    pub fn marks(&self) -> Option<&Marks> {
        if let Kind::For(marks) = &self.kind { Some(marks) } else { None }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind, Kind::For(_) | Kind::While | Kind::Do)
    }

    /// Which of its parts are statements that a directive could stand before.
    pub fn statements(&self) -> Range<usize> {
        let count = self.parts.len();
        match self.kind {
            Kind::Block => 0..count,
            Kind::If => 1..count,
            Kind::Do => 0..1,
            Kind::For(_) | Kind::While | Kind::Switch | Kind::Case | Kind::Label => {
                count.saturating_sub(1)..count
            }
            _ => 0..0,
        }
    }

    /// The loop that is the whole body of this one.
    pub fn inner_loop(&self) -> Option<&Self> {
        let mut inner = self.parts.last()?;
        while let (Kind::Block, [only]) = (&inner.kind, &inner.parts[..]) {
            inner = only;
        }
        inner.marks().map(|_| inner)
    }

    pub fn inner_loop_mut(&mut self) -> Option<&mut Self> {
        let mut inner = self.parts.last_mut()?;
        while inner.kind == Kind::Block && inner.parts.len() == 1 {
            inner = &mut inner.parts[0];
        }
        inner.marks().is_some().then_some(inner)
    }

    /// Each `break`, `continue`, `return` and `goto` that may leave it.
    pub fn jumps_out(&self) -> Vec<&Self> {
        let mut jumps: Vec<&Self> = self.parts.iter().flat_map(Self::jumps_out).collect();
        match self.kind {
            Kind::Break | Kind::Continue | Kind::Return | Kind::Goto => jumps.push(self),
            Kind::Switch => jumps.retain(|jump| jump.kind != Kind::Break),
            _ if self.is_loop() => jumps.retain(|jump| !matches!(jump.kind, Kind::Break | Kind::Continue)),
            _ => {}
        }
        jumps
    }

    /// Whether two expressions are written alike.
    pub fn is_like(&self, other: &Self) -> bool {
        let (a, b) = (self.bare(), other.bare());
        a.kind == b.kind
            && a.parts.len() == b.parts.len()
            && a.parts.iter().zip(&b.parts).all(|(a, b)| a.is_like(b))
    }

    pub fn rename(&mut self, old: Id, new: Id, ty: &Type) {
        if self.kind == Kind::Name(old) {
            (self.kind, self.ty) = (Kind::Name(new), ty.clone());
        }
        if self.kind == Kind::Declare(old) {
            self.kind = Kind::Declare(new);
        }
        self.parts.iter_mut().for_each(|part| part.rename(old, new, ty));
    }
}
