//! C's expressions as C++ that means the same.
//!
//! The two differ in little that device code may have. C converts the arguments of `sqrt` and `abs` where C++ picks an
//! overload, and converts pointers and the elements of a list where C++ refuses, so those conversions are written out.
//! Enumerators, characters and `sizeof` become numbers.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::names::{Names, literal};

use crate::migrate::directives::analysis::accesses::{Access, Effects};
use crate::migrate::directives::plan::kernel::Kernel;
use crate::migrate::directives::plan::steps::Steps;
use crate::migrate::directives::plan::supported::{LibraryFunction, library_function};
use crate::migrate::directives::tree::{Id, Kind, Node};
use crate::migrate::directives::types::Type;
use crate::migrate::tree::Unary;
use crate::source::editor::Editor;
use crate::source::lexer::string_literal;

/// The descriptions that a file's watched loops refer to by number.
#[derive(Default)]
pub(super) struct Tables {
    pub sites: Vec<String>,
    /// The place of each parallel loop.
    pub loops: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) enum Side<'a> {
    Device,
    /// It fetches each element that it reads.
    Launcher,
    /// It tells the watch of each access.
    Watch(&'a RefCell<Tables>),
}

pub(super) struct Code<'a> {
    pub names: &'a Names<'a>,
    pub side: Side<'a>,
    /// `None` in a routine.
    pub steps: Option<&'a Steps<'a>>,
    /// `None` in a routine or a launcher.
    pub kernel: Option<&'a Kernel<'a>>,
    /// The private variables that the watch follows.
    pub followed: BTreeSet<Id>,
    /// Scalars that are reached through a pointer.
    pub cells: &'a [Id],
    /// Arrays that only this thread has.
    pub own: BTreeSet<Id>,
    /// Texts that stand for expressions or statements.
    pub replaced: HashMap<Range<usize>, String>,
    effects: Effects<'a>,
}

impl<'a> Code<'a> {
    /// For the parts of `root`.
    pub fn new(root: &'a Node, names: &'a Names<'a>, side: Side<'a>, steps: Option<&'a Steps<'a>>) -> Self {
        let effects = Effects::of(root, names.program);
        Self {
            names,
            side,
            steps,
            kernel: None,
            followed: BTreeSet::new(),
            cells: &[],
            own: effects.declared.clone(),
            replaced: HashMap::new(),
            effects,
        }
    }

    pub fn access(&self, node: &Node) -> Option<&Access<'a>> {
        self.effects.accesses.iter().find(|it| std::ptr::eq(it.node, node) && !it.is_by_address())
    }

    /// The access that a node makes, if other threads can reach that memory.
    pub fn shared_access(&self, node: &Node) -> Option<&Access<'a>> {
        let access = self.access(node)?;
        let is_shared = match access.root() {
            Some(id) if access.location.is_memory => {
                !self.own.contains(&id) && (self.steps.is_some() || access.location.follows_pointer)
            }
            Some(id) => self.cells.contains(&id),
            None => access.location.is_memory,
        };
        is_shared.then_some(access)
    }

    pub fn expression(&self, node: &Node) -> String {
        let is_place = matches!(
            node.kind,
            Kind::Name(_) | Kind::Index | Kind::Member(_) | Kind::Arrow(_) | Kind::Unary(Unary::Dereference)
        );
        if !is_place {
            return self.plain(node);
        } else if let Some(text) = self.replaced.get(&node.span) {
            return text.clone();
        }
        let text = self.plain(node);
        match (self.side, self.followed_access(node)) {
            (Side::Launcher, Some(_)) => format!(
                "region.fetch({}, &{text})",
                string_literal(&self.names.program.text.quote(&node.span))
            ),
            (Side::Watch(_), Some(access)) => self.watched(&text, access),
            _ => text,
        }
    }

    pub fn is_flattened(&self, id: Id) -> bool {
        self.steps.is_some_and(|steps| steps.region.flattened.contains(&id))
    }

    /// An element of an array. With one subscript too few, that of a flattened array is a row.
    pub fn element(&self, array: Id, subscripts: &[String]) -> String {
        let (name, rank) = (self.names.of(array), self.names.ty(array).rank());
        if !self.is_flattened(array) {
            return name
                + subscripts.iter().map(|subscript| format!("[{subscript}]")).collect::<String>().as_str();
        }
        let term = |(axis, subscript): (usize, &String)| {
            let factor = operand(subscript);
            if axis + 1 < rank { format!("{factor} * {}", self.names.stride(array, axis)) } else { factor }
        };
        let offset = subscripts.iter().enumerate().map(term).collect::<Vec<_>>().join(" + ");
        if subscripts.len() == rank { format!("{name}[{offset}]") } else { format!("({name} + {offset})") }
    }

    fn plain(&self, node: &Node) -> String {
        let of = |part| self.expression(part);
        if let Some((array, subscripts)) = node.subscripted().filter(|(array, _)| self.is_flattened(*array)) {
            return self.element(array, &Vec::from_iter(subscripts.into_iter().map(of)));
        }
        match (&node.kind, &node.parts[..]) {
            (Kind::Name(id), _) if self.cells.contains(id) => {
                format!("(*{})", self.names.beside(*id, "cell"))
            }
            (Kind::Name(id), _) => self.names.of(*id),
            (Kind::Literal(text, _), _) => text.clone(),
            (Kind::Folded(value), _) => literal(*value, &node.ty),
            (Kind::Old, _) => "atomic_old".into(),
            (Kind::Paren, [inner]) => format!("({})", of(inner)),
            (Kind::Convert, [inner]) if node.ty.is_pointer() => self.converted(inner, &node.ty),
            (Kind::Convert, [inner]) => of(inner),
            (Kind::Cast, [inner]) => format!("({}){}", self.names.spell(&node.ty), of(inner)),
            (Kind::Unary(operator), [operand]) => unary(*operator, &of(operand)),
            (Kind::Binary(operator), [left, right]) if operator == "," => {
                format!("{}, {}", of(left), of(right))
            }
            (Kind::Binary(operator), [left, right]) => {
                format!("{} {operator}{}{}", of(left), self.gap(left, right), of(right))
            }
            (Kind::Assign(operator), [target, value]) => {
                format!("{} {operator}={}{}", of(target), self.gap(target, value), of(value))
            }
            (Kind::Choice, [condition, then, otherwise]) => {
                format!("{} ? {} : {}", of(condition), of(then), of(otherwise))
            }
            (Kind::Index, [array, subscript]) if array.span.start > subscript.span.start => {
                format!("({})[{}]", of(array), of(subscript))
            }
            (Kind::Index, [array, subscript]) => format!("{}[{}]", of(array), of(subscript)),
            (Kind::Member(name), [base]) => format!("{}.{}", of(base), Names::member(name)),
            (Kind::Arrow(name), [base]) => format!("{}->{}", of(base), Names::member(name)),
            (Kind::Call(name), arguments) => self.call(name, arguments),
            (Kind::List, elements) => format!("{{{}}}", self.with_conversions(elements)),
            (Kind::CompoundLiteral, [list]) => format!("{}{}", self.names.spell(&node.ty), of(list)),
            (Kind::Empty, _) => String::new(),
            // What is refused has no text. Should anything else come here, the C++ does not compile.
            _ => "portproof_cannot_translate_this".into(),
        }
    }

    /// A line break, if the author has one between two operands.
    fn gap(&self, left: &Node, right: &Node) -> &'static str {
        let between = self.names.program.text.code.get(left.span.end..right.span.start);
        if between.is_some_and(|text| text.contains('\n')) { "\n        " } else { " " }
    }

    pub fn converted(&self, node: &Node, ty: &Type) -> String {
        let mut inner = node;
        while let (Kind::Convert, [operand]) = (&inner.kind, &inner.parts[..]) {
            inner = operand;
        }
        let text = self.expression(node);
        if inner.ty.decayed() == *ty { text } else { format!("(({})({text}))", self.names.spell(ty)) }
    }

    fn with_conversions(&self, nodes: &[Node]) -> String {
        let explicit = |node: &Node| {
            if node.ty.number().is_some() { self.converted(node, &node.ty) } else { self.expression(node) }
        };
        nodes.iter().map(explicit).collect::<Vec<_>>().join(", ")
    }

    fn call(&self, name: &str, arguments: &[Node]) -> String {
        let as_written =
            || arguments.iter().map(|argument| self.expression(argument)).collect::<Vec<_>>().join(", ");
        match library_function(name).filter(|_| !self.names.program.functions.contains_key(name)) {
            Some(LibraryFunction::Typed(name))
                if matches!(self.side, Side::Watch(_))
                    && arguments.len() == 2
                    && arguments[1].ty.is_pointer() =>
            {
                format!(
                    "{name}({}, {})",
                    self.with_conversions(&arguments[..1]),
                    self.watched_output(&arguments[1])
                )
            }
            Some(LibraryFunction::Typed(name)) => format!("{name}({})", self.with_conversions(arguments)),
            Some(LibraryFunction::Test("isinf_sign")) => format!("signed_infinity({})", as_written()),
            Some(LibraryFunction::Test(name)) => format!("{name}({})", as_written()),
            None => format!("routine_{name}({})", as_written()),
        }
    }
}

/// An expression in parentheses, unless it needs none beside any operator.
pub(super) fn operand(text: &str) -> String {
    let words = Editor::new(text);
    if words.after(0) == words.len() { text.into() } else { format!("({text})") }
}

fn unary(operator: Unary, operand: &str) -> String {
    let sign = match operator {
        Unary::PostIncrement => return format!("{operand}++"),
        Unary::PostDecrement => return format!("{operand}--"),
        Unary::PreIncrement => "++",
        Unary::PreDecrement => "--",
        Unary::Plus => "+",
        Unary::Minus => "-",
        Unary::Not => "!",
        Unary::Complement => "~",
        Unary::Address => "&",
        Unary::Dereference => "*",
    };
    // `- -x` is no decrement.
    format!("{sign}{}{operand}", if operand.starts_with(['+', '-', '&']) { " " } else { "" })
}
