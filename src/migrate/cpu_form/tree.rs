//! OpenCL C with names resolved. Types stay words, and brackets stay where they were written.

use crate::source::lexer::{is_float_literal, is_number, listed};

pub(super) type VariableId = usize;

const WIDE_INTEGERS: &str = "int uint long ulong unsigned signed size_t ptrdiff_t const";
const SCALARS: &str = "char uchar short ushort int uint long ulong float double half";
const OTHER_TYPES: &str = "void bool signed unsigned size_t ptrdiff_t intptr_t uintptr_t";

pub(super) fn is_built_in_type(word: &str) -> bool {
    let scalar = word.trim_end_matches(|c: char| c.is_ascii_digit());
    listed(OTHER_TYPES, word)
        || listed(SCALARS, scalar) && ["", "2", "3", "4", "8", "16"].contains(&&word[scalar.len()..])
}

/// Whether these words name an integer of 32 bits or more.
pub(super) fn is_wide_integer<'a>(mut words: impl Iterator<Item = &'a str>) -> bool {
    words.all(|word| listed(WIDE_INTEGERS, word))
}

#[derive(Clone, Default)]
pub(super) struct Variable {
    /// No other name in the port is the same.
    pub name: String,
    /// The words of its declaration before and after the name.
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// The number of its dimensions, if it is an array.
    pub rank: usize,
    pub constant: Option<i64>,
    /// It is a parameter of a function that is not inlined.
    pub is_parameter: bool,
}

impl Variable {
    /// The words that say something of the variable itself, and not of what it points to.
    fn own_words(&self) -> &[String] {
        self.before.rsplit(|word| word == "*").next().unwrap_or_default()
    }

    pub fn has(&self, qualifiers: &str) -> bool {
        self.own_words().iter().any(|word| listed(qualifiers, word))
    }

    pub fn is_pointer(&self) -> bool {
        self.rank == 0 && self.before.iter().any(|word| word == "*")
    }

    pub fn is_wide_integer(&self) -> bool {
        self.rank == 0 && is_wide_integer(self.before.iter().map(String::as_str))
    }

    pub fn declaration(&self) -> String {
        format!("{} {}{}", self.before.join(" "), self.name, self.after.join(" "))
    }

    /// Its declaration as a member called `value`, which can be assigned to.
    pub fn as_member(&self) -> String {
        let (others, own) = self.before.split_at(self.before.len() - self.own_words().len());
        let own = own.iter().filter(|word| !listed("const __private private", word));
        let before: Vec<&str> = others.iter().chain(own).map(String::as_str).collect();
        format!("{} value{}", before.join(" "), self.after.join(" "))
    }
}

/// What a work-item function gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Index {
    LocalId,
    GroupId,
    LocalSize,
    GroupCount,
}

#[derive(Clone, Debug)]
pub(super) enum Expr {
    /// A literal, a constant at file scope, or the size of a type.
    Word(String),
    Variable(VariableId),
    /// A variable of the kernel in local or constant memory.
    Shared(VariableId),
    Index {
        index: Index,
        axis: usize,
    },
    /// An operator, or the designator of an initialiser.
    Prefix {
        operator: String,
        operand: Box<Expr>,
    },
    Postfix {
        operand: Box<Expr>,
        operator: String,
    },
    Cast {
        ty: String,
        operand: Box<Expr>,
    },
    Member {
        object: Box<Expr>,
        is_arrow: bool,
        field: String,
    },
    Element {
        array: Box<Expr>,
        subscript: Box<Expr>,
    },
    /// Also assignments and commas.
    Binary {
        left: Box<Expr>,
        operator: String,
        right: Box<Expr>,
    },
    Choice {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Call {
        function: String,
        arguments: Vec<Expr>,
    },
    Parentheses(Box<Expr>),
    Braces(Vec<Expr>),
}

/// The operands of an [`Expr`], from `&` and `&mut` alike.
macro_rules! operands {
    ($expression:expr) => {
        match $expression {
            Expr::Word(_) | Expr::Variable(_) | Expr::Shared(_) | Expr::Index { .. } => Vec::new(),
            Expr::Prefix { operand: only, .. }
            | Expr::Postfix { operand: only, .. }
            | Expr::Cast { operand: only, .. }
            | Expr::Member { object: only, .. }
            | Expr::Parentheses(only) => vec![only],
            Expr::Element { array: first, subscript: second }
            | Expr::Binary { left: first, right: second, .. } => vec![first, second],
            Expr::Choice { condition, then, otherwise } => vec![condition, then, otherwise],
            Expr::Call { arguments: all, .. } | Expr::Braces(all) => all.into_iter().collect(),
        }
    };
}

impl Expr {
    pub fn word(text: &str) -> Self {
        Self::Word(text.into())
    }

    pub fn binary(self, operator: &str, right: Self) -> Self {
        Self::Binary { left: self.into(), operator: operator.into(), right: right.into() }
    }

    pub fn bracketed(self) -> Self {
        Self::Parentheses(self.into())
    }

    pub fn negated(self) -> Self {
        Self::Prefix { operator: "!".into(), operand: self.bracketed().into() }
    }

    pub fn operands(&self) -> Vec<&Self> {
        operands!(self)
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Self> {
        operands!(self)
    }

    /// Itself and everything in it.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|next| pending.extend(next.operands())))
    }

    pub fn bare(&self) -> &Self {
        if let Self::Parentheses(inner) = self { inner.bare() } else { self }
    }

    pub fn variable(&self) -> Option<VariableId> {
        if let Self::Variable(variable) = self.bare() { Some(*variable) } else { None }
    }

    pub fn variables(&self) -> impl Iterator<Item = VariableId> {
        self.all().filter_map(|part| if let Self::Variable(variable) = part { Some(*variable) } else { None })
    }

    pub fn operand_of(&self, wanted: &str) -> Option<&Self> {
        match self.bare() {
            Self::Prefix { operator, operand } if operator == wanted => Some(operand),
            _ => None,
        }
    }

    pub fn sides_of(&self, wanted: &str) -> Option<(&Self, &Self)> {
        match self.bare() {
            Self::Binary { left, operator, right } if operator == wanted => Some((left, right)),
            _ => None,
        }
    }

    /// What it assigns to, increments or decrements.
    pub fn target(&self) -> Option<&Self> {
        match self {
            Self::Binary { left, operator, .. } if crate::source::syntax::level(operator) == Some(1) => {
                Some(left)
            }
            Self::Prefix { operator, operand } | Self::Postfix { operand, operator }
                if operator == "++" || operator == "--" =>
            {
                Some(operand)
            }
            _ => None,
        }
    }

    /// Whether its words show that it is computed in integers of 32 bits or more.
    pub fn is_wide_integer(&self, variables: &[Variable]) -> bool {
        match self {
            Self::Word(text) => is_number(text) && !is_float_literal(text),
            Self::Variable(variable) => variables[*variable].is_wide_integer(),
            Self::Index { .. } => true,
            Self::Cast { ty, .. } => is_wide_integer(ty.split(' ')),
            Self::Parentheses(_) | Self::Binary { .. } => {
                self.operands().iter().all(|operand| operand.is_wide_integer(variables))
            }
            _ => false,
        }
    }

    /// Its value, as far as simple integer arithmetic gives it. Widths and signs are ignored.
    pub fn value(&self, of_variable: &dyn Fn(VariableId) -> Option<i64>) -> Option<i64> {
        match self {
            Self::Word(text) => text.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok(),
            Self::Variable(variable) => of_variable(*variable),
            Self::Parentheses(inner) => inner.value(of_variable),
            Self::Cast { ty, operand } if is_wide_integer(ty.split(' ')) => operand.value(of_variable),
            Self::Prefix { operator, operand } if operator == "-" => {
                operand.value(of_variable)?.checked_neg()
            }
            Self::Binary { left, operator, right } => {
                apply(left.value(of_variable)?, operator, right.value(of_variable)?)
            }
            _ => None,
        }
    }
}

pub(super) fn apply(left: i64, operator: &str, right: i64) -> Option<i64> {
    match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div(right),
        "<<" => left.checked_shl(right.try_into().ok()?),
        ">>" => left.checked_shr(right.try_into().ok()?),
        "<" => Some((left < right).into()),
        "<=" => Some((left <= right).into()),
        ">" => Some((left > right).into()),
        ">=" => Some((left >= right).into()),
        "!=" => Some((left != right).into()),
        _ => None,
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Jump {
    Break,
    Continue,
    Return,
}

/// A loop that each thread runs by itself.
#[derive(Clone, Debug, Default)]
pub(super) struct Loop {
    /// What the author's `#pragma` says.
    pub unroll: Option<String>,
    pub start: Vec<Stmt>,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub is_do: bool,
    pub body: Vec<Stmt>,
}

/// A loop that the block runs as one, until it breaks.
#[derive(Clone, Debug, Default)]
pub(super) struct Repeat {
    /// If threads leave at different times, the flag of those that are still in. The loop ends with the last of them.
    pub going: Option<VariableId>,
    pub body: Vec<Stmt>,
    pub step: Vec<Stmt>,
    /// A step that the block takes once, whichever threads are left.
    pub advance: Option<Expr>,
}

#[derive(Clone, Debug)]
pub(super) enum Stmt {
    Block(Vec<Stmt>),
    Declare {
        variable: VariableId,
        value: Option<Expr>,
    },
    Evaluate(Expr),
    /// If it is split, the block decides it, and each arm has loops over its own threads.
    If {
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
        is_split: bool,
    },
    Loop(Loop),
    Repeat(Repeat),
    Switch {
        value: Expr,
        body: Vec<Stmt>,
    },
    /// `case`, or `default`.
    Case(Option<Expr>),
    Label(String),
    Goto(String),
    Jump(Jump),
    Result(Expr),
    Barrier,
}

/// The lists of statements in a [`Stmt`].
macro_rules! lists {
    ($statement:expr) => {
        match $statement {
            Stmt::Block(only) | Stmt::Switch { body: only, .. } => vec![only],
            Stmt::If { then: first, otherwise: second, .. }
            | Stmt::Loop(Loop { start: first, body: second, .. })
            | Stmt::Repeat(Repeat { body: first, step: second, .. }) => vec![first, second],
            _ => Vec::new(),
        }
    };
}

/// The expressions of a [`Stmt`] that are in no other statement.
macro_rules! expressions {
    ($statement:expr) => {
        match $statement {
            Stmt::Evaluate(only)
            | Stmt::Result(only)
            | Stmt::If { condition: only, .. }
            | Stmt::Switch { value: only, .. } => vec![only],
            Stmt::Declare { value: optional, .. }
            | Stmt::Case(optional)
            | Stmt::Repeat(Repeat { advance: optional, .. }) => optional.into_iter().collect(),
            Stmt::Loop(Loop { condition, step, .. }) => condition.into_iter().chain(step).collect(),
            _ => Vec::new(),
        }
    };
}

impl Stmt {
    pub fn declare(variable: VariableId, value: Expr) -> Self {
        Self::Declare { variable, value: Some(value) }
    }

    pub fn assign(variable: VariableId, value: Expr) -> Self {
        Self::Evaluate(Expr::Variable(variable).binary("=", value))
    }

    pub fn when(condition: Expr, then: Vec<Self>) -> Self {
        Self::If { condition, then, otherwise: Vec::new(), is_split: false }
    }

    /// A statement for each operand of its outermost commas.
    pub fn sequence(expression: Expr) -> Vec<Self> {
        match expression {
            Expr::Parentheses(inner) => Self::sequence(*inner),
            Expr::Binary { left, operator, right } if operator == "," => {
                Self::sequence(*left).into_iter().chain(Self::sequence(*right)).collect()
            }
            other => vec![Self::Evaluate(other)],
        }
    }

    pub fn lists(&self) -> Vec<&Vec<Self>> {
        lists!(self)
    }

    pub fn lists_mut(&mut self) -> Vec<&mut Vec<Self>> {
        lists!(self)
    }

    pub fn expressions(&self) -> Vec<&Expr> {
        expressions!(self)
    }

    pub fn expressions_mut(&mut self) -> Vec<&mut Expr> {
        expressions!(self)
    }

    /// Itself and every statement in it.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        all(std::slice::from_ref(self))
    }

    /// Every expression in it, however deep.
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        parts(std::slice::from_ref(self))
    }

    /// The variables that it declares or uses.
    pub fn variables(&self) -> impl Iterator<Item = VariableId> {
        self.all()
            .filter_map(Self::declared)
            .chain(self.all().flat_map(Self::expressions).flat_map(Expr::variables))
    }

    pub fn declared(&self) -> Option<VariableId> {
        if let Self::Declare { variable, .. } = self { Some(*variable) } else { None }
    }

    /// Whether it holds such a jump that leaves it.
    pub fn is_left_by(&self, jump: Jump) -> bool {
        match (self, jump) {
            (Self::Jump(own), _) => *own == jump,
            (Self::Loop(_) | Self::Repeat(_), Jump::Break | Jump::Continue)
            | (Self::Switch { .. }, Jump::Break) => false,
            _ => self.lists().into_iter().flatten().any(|inner| inner.is_left_by(jump)),
        }
    }

    /// Whether the block runs it as one.
    pub fn is_split(&self) -> bool {
        matches!(self, Self::Barrier | Self::Repeat(_) | Self::If { is_split: true, .. } | Self::Jump(_))
    }
}

pub(super) fn all(statements: &[Stmt]) -> impl Iterator<Item = &Stmt> {
    let mut pending: Vec<&Stmt> = statements.iter().collect();
    std::iter::from_fn(move || {
        pending.pop().inspect(|next| pending.extend(next.lists().into_iter().flatten()))
    })
}

pub(super) fn parts(statements: &[Stmt]) -> impl Iterator<Item = &Expr> {
    all(statements).flat_map(Stmt::expressions).flat_map(Expr::all)
}

pub(super) struct Function {
    pub name: String,
    /// The words before its name.
    pub heading: Vec<String>,
    pub parameters: Vec<VariableId>,
    /// The lines that open its body, and say whether operations may be fused.
    pub pragma: String,
    /// The declarations of its [`Expr::Shared`] variables.
    pub shared: Vec<Stmt>,
    pub body: Vec<Stmt>,
}
