//! What a directive says. Expressions in its clauses stay text, which the host compiler evaluates.

use std::ops::Range;

use super::types::{Class, Type};

#[derive(Clone, Debug)]
pub(super) struct Directive {
    pub span: Range<usize>,
    /// As in `acc parallel loop gang`.
    pub title: String,
    pub kind: DirectiveKind,
    pub clauses: Clauses,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DirectiveKind {
    Compute(Construct),
    /// A compute construct and its loop. The loop has the `private` and `reduction` clauses.
    Combined(Construct),
    Loop,
    Data,
    EnterData,
    ExitData,
    Update,
    Wait,
    Routine,
    Atomic(AtomicClause),
    MintParallel,
    MintSingle,
    MintCopy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Construct {
    Parallel,
    Kernels,
    MintFor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum AtomicClause {
    Read,
    Write,
    Update,
    Capture,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Schedule {
    Independent,
    /// In parallel if that is proven safe.
    Auto,
    Seq,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Depth {
    Loops(usize),
    All,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DefaultData {
    None,
    Present,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Transfer {
    Create,
    In,
    Out,
    Both,
    Present,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Operator {
    Sum,
    Product,
    Max,
    Min,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
}

#[derive(Clone, Debug)]
pub(super) enum Queue {
    Default,
    Numbered(String),
}

#[derive(Clone, Debug)]
pub(super) enum Awaited {
    All,
    Queue(String),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Clauses {
    pub data: Vec<(Transfer, Item)>,
    pub private: Vec<Item>,
    pub firstprivate: Vec<Item>,
    pub reductions: Vec<(Operator, Item)>,
    pub schedule: Option<Schedule>,
    pub has_gang: bool,
    /// `worker` or `vector`.
    pub has_lanes: bool,
    /// `collapse`, or Mint's `nest`.
    pub depth: Option<Depth>,
    pub default: Option<DefaultData>,
    /// That of `async`.
    pub queue: Option<Queue>,
    /// Of `wait`, as a clause or as a directive.
    pub awaited: Vec<Awaited>,
    pub finalizes: bool,
    pub if_present: bool,
    /// Whether `num_gangs` asks for other than one.
    pub has_several_gangs: bool,
    pub vector_length: Option<u32>,
    /// Those of the sizes. They are evaluated, and change no result.
    pub expressions: Vec<String>,
    pub tile: Vec<u32>,
    pub chunk: Vec<u32>,
    /// Of Mint's `copy`, fastest first.
    pub extents: Vec<String>,
}

/// A variable or a part of one, as in `grid->u[1:n]`.
#[derive(Clone, Debug)]
pub(super) struct Item {
    pub text: String,
    pub name: String,
    pub steps: Vec<Step>,
    pub ranges: Vec<Bounds>,
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Member(String),
    Arrow(String),
    Index(String),
}

#[derive(Clone, Debug)]
pub(super) struct Bounds {
    pub start: String,
    /// `None` reaches to the end of the array.
    pub length: Option<String>,
}

impl Operator {
    /// Whether the order of a reduction shows in its bits.
    pub fn rounds(self, ty: &Type) -> bool {
        matches!(self, Self::Sum | Self::Product) && ty.number().is_some_and(|it| it.class == Class::Real)
    }
}

impl Item {
    /// What the ranges apply to.
    pub fn base(&self) -> String {
        let step = |step: &Step| match step {
            Step::Member(name) => format!(".{name}"),
            Step::Arrow(name) => format!("->{name}"),
            Step::Index(index) => format!("[{index}]"),
        };
        self.name.clone() + self.steps.iter().map(step).collect::<String>().as_str()
    }
}

impl DirectiveKind {
    /// Whether it is a statement of its own, and applies to no other.
    pub fn stands_alone(self) -> bool {
        matches!(self, Self::EnterData | Self::ExitData | Self::Update | Self::Wait | Self::MintCopy)
    }
}
