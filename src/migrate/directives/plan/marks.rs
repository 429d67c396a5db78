//! Writes the `loop` and `atomic` directives of a region or routine into its tree.
//!
//! Each private variable becomes a new one, so that nothing later has to know of `private`.

use std::collections::BTreeMap;

use super::atomics;
use crate::migrate::directives::directive::{
    Construct, Depth, Directive, DirectiveKind, Item, Operator, Schedule,
};
use crate::migrate::directives::text::{Problem, Refusable, refuse};
use crate::migrate::directives::tree::{Id, Kind, Marks, Node, Program, Storage, Variable};
use crate::migrate::directives::types::{Class, Type};

/// A larger private array is kept in the device's memory.
const MOST_LOCAL_ELEMENTS: u64 = 256;

/// The directives that have not found their statement, by the offset of the token that follows them.
pub(super) type Pending = BTreeMap<usize, Vec<Directive>>;

/// A private array whose copies the launcher allocates.
#[derive(Clone)]
pub(crate) struct PrivateSection {
    pub variable: Id,
    pub at: usize,
    /// Expressions for the host.
    pub start: String,
    pub length: String,
    pub owner: Owner,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Owner {
    Loop,
    Region,
    /// `firstprivate`.
    RegionWithValues,
}

#[derive(Default)]
pub(super) struct Marked {
    pub sections: Vec<PrivateSection>,
    /// The scalars of every `reduction`, and of the construct's own.
    pub reduced: Vec<Id>,
    pub own_reductions: Vec<(Operator, Id)>,
    /// The arrays, sections and elements of every `reduction`, each with its variable and place.
    pub reduced_arrays: Vec<(Id, Item, usize)>,
    pub private_scalars: Vec<Id>,
    pub notes: Vec<Problem>,
}

/// What the directives around a statement say of it.
#[derive(Clone, Default)]
struct Around {
    renamed: Vec<(Id, Id)>,
    reductions: Vec<(Operator, Id)>,
    reduced_arrays: Vec<Id>,
}

pub(super) struct Marker<'a> {
    program: &'a mut Program,
    pending: Pending,
    /// `None` in a routine.
    construct: Option<Construct>,
    marked: Marked,
}

impl<'a> Marker<'a> {
    pub fn new(program: &'a mut Program, pending: Pending, construct: Option<Construct>) -> Self {
        Self { program, pending, construct, marked: Marked::default() }
    }

    /// Marks the statement of a compute construct.
    pub fn mark_region(mut self, directive: &Directive, statement: &mut Node) -> Refusable<Marked> {
        let (clauses, at, mut around) = (&directive.clauses, directive.span.start, Around::default());
        for item in &clauses.firstprivate {
            let id = self.variable(item, at, &around)?;
            if self.program.variables[id].ty.is_array() || !item.ranges.is_empty() {
                self.privatise(item, at, Owner::RegionWithValues, statement, &mut around)?;
            }
        }
        if matches!(directive.kind, DirectiveKind::Combined(_)) {
            let as_loop = Directive { kind: DirectiveKind::Loop, ..directive.clone() };
            self.pending.entry(statement.span.start).or_default().insert(0, as_loop);
        } else {
            for item in &clauses.private {
                let id = self.privatise(item, at, Owner::Region, statement, &mut around)?;
                self.marked.private_scalars.push(id);
            }
            self.reduce(directive, &mut around)?;
            self.marked.own_reductions.clone_from(&around.reductions);
        }
        self.statement(statement, around)?;
        self.finish()
    }

    /// Marks the body of a routine.
    pub fn mark(mut self, body: &mut Node) -> Refusable<Marked> {
        self.statement(body, Around::default())?;
        match self.marked.sections.first() {
            Some(section) => {
                refuse(section.at, "a large or variable private array is not supported in a routine")
            }
            None => self.finish(),
        }
    }

    fn finish(self) -> Refusable<Marked> {
        match self.pending.values().flatten().next() {
            Some(directive) => refuse(
                directive.span.start,
                "this directive cannot stand here, inside a region that runs on the device",
            ),
            None => Ok(self.marked),
        }
    }

    fn statement(&mut self, node: &mut Node, mut around: Around) -> Refusable<()> {
        if let Kind::For(marks) = &mut node.kind {
            marks.reductions.clone_from(&around.reductions);
            if self.construct == Some(Construct::Kernels) {
                marks.schedule.get_or_insert(Schedule::Auto);
            }
        }
        let is_openacc = self.construct != Some(Construct::MintFor);
        let directives = self.pending.remove(&node.span.start).unwrap_or_default();
        match &directives[..] {
            [] => {}
            [only] if only.kind == DirectiveKind::Loop => self.mark_loop(only, node, &mut around)?,
            [Directive { kind: DirectiveKind::Atomic(clause), span, .. }] if is_openacc => {
                *node = atomics::atomic(*clause, node, span.start)?;
                return Ok(());
            }
            [.., last] => {
                return refuse(
                    last.span.start,
                    "this directive cannot stand here, inside a region that runs on the device",
                );
            }
        }
        self.keep_in_order(node, &around);
        let inner = node.statements();
        node.parts[inner].iter_mut().try_for_each(|part| self.statement(part, around.clone()))
    }

    /// Updates in order are one of the ways to reduce an array.
    fn keep_in_order(&mut self, node: &mut Node, around: &Around) {
        let array = around.reduced_arrays.iter().find(|&&id| node.mentions(id));
        if let (Some(&array), Kind::For(marks)) = (array, &mut node.kind)
            && matches!(marks.schedule, Some(Schedule::Independent | Schedule::Auto))
        {
            marks.schedule = Some(Schedule::Seq);
            let message = format!(
                "this loop runs in order, since it reduces into the array `{}`",
                self.program.variables[array].name
            );
            self.marked.notes.push(Problem { at: node.span.start, message });
        }
    }

    fn mark_loop(&mut self, directive: &Directive, node: &mut Node, around: &mut Around) -> Refusable<()> {
        let (clauses, at) = (&directive.clauses, directive.span.start);
        let Some(earlier) = node.marks().cloned() else {
            return refuse(at, "a `for` loop must follow this directive");
        };
        let schedule = match (self.construct, clauses.schedule) {
            (None, _) if clauses.has_gang || clauses.has_lanes => {
                return refuse(
                    at,
                    "this loop is in no `parallel` or `kernels` region, and only `routine seq` is supported",
                );
            }
            (None, _) => Schedule::Seq,
            (_, Some(schedule)) => schedule,
            (Some(Construct::Kernels), None) => Schedule::Auto,
            (Some(_), None) => Schedule::Independent,
        };
        let mut privates = Vec::new();
        for item in &clauses.private {
            privates.push(self.privatise(item, at, Owner::Loop, node, around)?);
        }
        self.reduce(directive, around)?;
        let marks = Marks {
            schedule: Some(schedule),
            has_private_counter: self.construct != Some(Construct::MintFor),
            stays_in_gang: clauses.has_lanes && !clauses.has_gang,
            privates,
            reductions: around.reductions.clone(),
            vector_length: clauses.vector_length,
            ..earlier
        };
        let inner_marks =
            Marks { privates: Vec::new(), collapsed_privates: marks.privates.clone(), ..marks.clone() };
        node.kind = Kind::For(Box::new(marks));

        let (depth, mut outer, mut count) = (clauses.depth.unwrap_or(Depth::Loops(1)), node, 1);
        while depth != Depth::Loops(count) {
            let Some(inner) = outer.inner_loop_mut() else {
                let Depth::Loops(wanted) = depth else { break };
                return refuse(
                    at,
                    format!(
                        "this directive asks for {wanted} loops, each the whole body of the one before, and there are {count}"
                    ),
                );
            };
            inner.kind = Kind::For(Box::new(inner_marks.clone()));
            (outer, count) = (inner, count + 1);
        }
        Ok(())
    }

    fn variable(&self, item: &Item, at: usize, around: &Around) -> Refusable<Id> {
        let Some(id) = self.program.lookup(&item.name, at) else {
            return refuse(at, format!("there is no variable `{}` here", item.name));
        };
        Ok(around.renamed.iter().fold(id, |id, &(old, new)| if id == old { new } else { id }))
    }

    fn privatise(
        &mut self,
        item: &Item,
        at: usize,
        owner: Owner,
        node: &mut Node,
        around: &mut Around,
    ) -> Refusable<Id> {
        let old = self.variable(item, at, around)?;
        let original = self.program.variables[old].clone();
        let (name, id) = (&original.name, self.program.variables.len());
        let is_small = original.ty.is_array()
            && local_elements(&original.ty).is_some_and(|count| count <= MOST_LOCAL_ELEMENTS);
        let bounds = match (&item.ranges[..], &original.ty) {
            _ if !item.steps.is_empty() || item.ranges.len() > 1 => {
                return refuse(
                    at,
                    format!(
                        "`{}` cannot be private; name a variable, or a section along its first axis",
                        item.text
                    ),
                );
            }
            _ if is_small && owner == Owner::Loop => None,
            (_, Type::Array(..)) => Some(("0".into(), format!("sizeof({name}) / sizeof({name}[0])"))),
            ([], _) => None,
            ([range], Type::Pointer(_)) if range.length.is_some() => {
                Some((range.start.clone(), range.length.clone().unwrap_or_default()))
            }
            _ => return refuse(at, format!("`{}` needs an array, or a pointer and a length", item.text)),
        };
        let (mut ty, mut own_name) = (original.ty.clone(), name.clone());
        if let (Some((start, length)), Type::Pointer(element) | Type::Array(element, _)) =
            (bounds, &original.ty)
        {
            if ty.is_table() || ty.has_variable_rows() {
                return refuse(
                    at,
                    format!(
                        "`{}` cannot be private, since its rows are pointers or vary in length",
                        item.text
                    ),
                );
            }
            ty = Type::Array(element.clone(), None);
            // All of a region's sections are declared side by side.
            own_name += "_private";
            while self.program.variables.iter().any(|other| {
                other.name == own_name && (other.scope != (0..0) || !self.marked.sections.is_empty())
            }) {
                own_name.push('_');
            }
            self.marked.sections.push(PrivateSection { variable: id, at, start, length, owner });
        }
        node.rename(old, id, &ty);
        let storage = Storage::Automatic;
        self.program.variables.push(Variable {
            name: own_name,
            ty,
            scope: 0..0,
            storage,
            is_const: false,
            constant: None,
            initialiser: None,
            ..original
        });
        around.renamed.push((old, id));
        Ok(id)
    }

    fn reduce(&mut self, directive: &Directive, around: &mut Around) -> Refusable<()> {
        let at = directive.span.start;
        for (operator, item) in &directive.clauses.reductions {
            let id = self.variable(item, at, around)?;
            let ty = &self.program.variables[id].ty;
            let Some(number) = ty.innermost().number() else {
                return refuse(
                    at,
                    format!("`{}` cannot be reduced, since it is no number or array of numbers", item.text),
                );
            };
            if number.class == Class::Real
                && matches!(operator, Operator::BitAnd | Operator::BitOr | Operator::BitXor)
            {
                return refuse(at, format!("`{}` is no integer, so its bits cannot be reduced", item.text));
            } else if ty.element().is_some() {
                around.reduced_arrays.push(id);
                self.marked.reduced_arrays.push((id, item.clone(), at));
            } else if around.reductions.iter().any(|(other, same)| *same == id && other != operator) {
                return refuse(at, format!("`{}` is reduced with two operators", item.text));
            } else if !around.reductions.contains(&(*operator, id)) {
                around.reductions.push((*operator, id));
                self.marked.reduced.push(id);
            }
        }
        Ok(())
    }
}

fn local_elements(ty: &Type) -> Option<u64> {
    match ty {
        Type::Array(element, length) => local_elements(element)?.checked_mul((*length)?),
        _ => Some(1),
    }
}
