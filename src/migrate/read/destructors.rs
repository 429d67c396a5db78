//! Makes the calls of destructors explicit, on each way out of a scope.
//!
//! ```text
//! Guard g(p);                     Guard g(p);
//! if (n < 0) return g.sum;        if (n < 0) { int result = g.sum; g.~Guard(); return result; }
//! }                               g.~Guard(); }
//! ```
//!
//! Only variables are destroyed. An object with a destructor that has no name is refused.

use clang_sys::*;

use super::{MOST_ELEMENTS, Reader};
use crate::migrate::clang::Cursor;
use crate::migrate::remark::{Reason, Refusable};
use crate::migrate::tree::*;

/// The variables that are yet to be destroyed, and how many of them `break` and `continue` leave alive.
#[derive(Clone, Default)]
struct Alive {
    variables: Vec<VariableId>,
    after_break: usize,
    after_continue: usize,
    /// Where the last of them is alive.
    scope: Span,
}

/// What a new object is made for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    FirstValue,
    Temporary,
}

fn destructor_in(cursor: Cursor) -> Option<Cursor> {
    let named = cursor.referenced().filter(|named| named.kind() == CXCursor_Destructor);
    named.or_else(|| cursor.children().into_iter().find_map(destructor_in))
}

impl Reader<'_> {
    pub(super) fn needs_destruction(&self, ty: &Type) -> bool {
        ty.element().record().is_some_and(|record| self.program.records[record].has_destructor)
    }

    pub(super) fn add_destructions(&mut self, function: &mut Function) -> Refusable<()> {
        if !function.nodes().any(|node| self.needs_destruction(&node.ty) || self.destroys(node).is_some()) {
            return Ok(());
        }
        for (_, value) in &function.initialisers {
            self.require_named(value, Purpose::FirstValue)?;
        }
        let Some(body) = &mut function.body else { return Ok(()) };
        self.require_named(body, Purpose::Temporary)?;
        self.destroy_in(body, &Alive::default(), &function.result)
    }

    /// The variable that a node defines, if its destructor runs at the end of its scope.
    fn destroys(&self, node: &Node) -> Option<VariableId> {
        node.defined().filter(|&number| {
            let Variable { storage, ty, .. } = &self.program.variables[number];
            *storage == Storage::Private && self.needs_destruction(ty)
        })
    }

    /// Refuses a new object that needs destruction, unless it is the first value of something that will get it.
    fn require_named(&self, node: &Node, purpose: Purpose) -> Refusable<()> {
        let is_first_value = purpose == Purpose::FirstValue;
        let is_new = match node.kind {
            Kind::Call { function, .. } => self.program.functions[function].result.referent().is_none(),
            Kind::List(_) | Kind::Lambda(_) | Kind::Fresh { .. } | Kind::Copy(_) => true,
            _ => false,
        };
        if is_new && !is_first_value && self.needs_destruction(&node.ty) {
            return Err(Reason::Construct.at(
                node.span.start,
                "a temporary object with a destructor is not translated; give it a name",
            ));
        }
        let gives_first_value = match &node.kind {
            Kind::Define { variable, .. } => self.program.variables[*variable].ty.referent().is_none(),
            // Compilers make a returned variable in the place of the result, and then do not destroy it.
            Kind::Return(Some(value)) => {
                !value.all().any(|part| part.variable().is_some() && part.ty == value.ty)
            }
            // The store of a placement `new`.
            Kind::Assign { .. } => node.span.is_empty(),
            Kind::Parentheses(_) | Kind::Implicit(_) | Kind::Elsewhere(_) | Kind::Cast(_) | Kind::List(_) => {
                is_first_value
            }
            _ => false,
        };
        let purpose = if gives_first_value { Purpose::FirstValue } else { Purpose::Temporary };
        node.children().into_iter().try_for_each(|child| self.require_named(child, purpose))
    }

    fn destroy_in(&mut self, node: &mut Node, around: &Alive, result: &Type) -> Refusable<()> {
        let (span, mut alive) = (node.span.clone(), around.clone());
        let declares = self.destroys(node).is_some();
        let kept = match &mut node.kind {
            Kind::Block(statements) => {
                for statement in statements.iter_mut() {
                    match &statement.kind {
                        Kind::Declare(defines) => {
                            for variable in defines.iter().filter_map(|define| self.destroys(define)) {
                                alive.variables.push(variable);
                                alive.scope = statement.span.end..span.end;
                            }
                        }
                        _ => self.destroy_in(statement, &alive, result)?,
                    }
                }
                let last = statements.last().filter(|last| !matches!(last.kind, Kind::Group { .. }));
                if let Some(at) = last.map(|last| last.span.start) {
                    for call in self.destructions(&alive.variables[around.variables.len()..], at)? {
                        statements.push(Node::statement(
                            Kind::Group { layout: Arrangement::Inserted, statements: vec![call] },
                            at..at,
                        ));
                    }
                }
                return Ok(());
            }
            Kind::Return(_) => 0,
            Kind::Break => alive.after_break,
            Kind::Continue => alive.after_continue,
            Kind::Goto { label } if !alive.variables.is_empty() && !alive.scope.contains(label) => {
                return Err(Reason::Construct
                    .at(span.start, "`goto` out of the scope of a destructor is not translated"));
            }
            _ if declares => {
                return Err(Reason::Construct
                    .at(span.start, "an object with a destructor needs a statement of its own in a block"));
            }
            kind => {
                if matches!(kind, Kind::Loop(_) | Kind::Switch { .. }) {
                    alive.after_break = alive.variables.len();
                }
                if matches!(kind, Kind::Loop(_)) {
                    alive.after_continue = alive.variables.len();
                }
                return node
                    .children_mut()
                    .into_iter()
                    .try_for_each(|child| self.destroy_in(child, &alive, result));
            }
        };
        let mut statements = self.destructions(&alive.variables[kept..], span.start)?;
        if statements.is_empty() {
            return Ok(());
        }
        if let Kind::Return(Some(value)) = &mut node.kind {
            if result.referent().is_some() || result.shape == Shape::Void {
                return Err(Reason::Construct
                    .at(span.start, "this `return` from the scope of a destructor is not translated"));
            }
            let (temporary, value) = value.save();
            statements.insert(
                0,
                Node::statement(Kind::Save { temporary, value: value.into() }, span.start..span.start),
            );
        }
        statements.push(node.take());
        *node = Node::statement(Kind::Group { layout: Arrangement::Inline, statements }, span);
        Ok(())
    }

    fn destructions(&mut self, variables: &[VariableId], at: usize) -> Refusable<Vec<Node>> {
        let mut calls = Vec::new();
        for &number in variables.iter().rev() {
            let ty = self.program.variables[number].ty.clone();
            self.destroy(Node::new(Kind::Variable(number), at..at, ty), &mut calls)?;
        }
        Ok(calls.into_iter().map(|call| Node::statement(Kind::Evaluate(call.into()), at..at)).collect())
    }

    /// An object's own destructor runs first, and then those of its parts from the last to the first.
    pub(super) fn destroy(&mut self, object: Node, calls: &mut Vec<Node>) -> Refusable<()> {
        let (ty, span) = (object.ty.clone(), object.span.clone());
        if calls.len() as u64 > MOST_ELEMENTS {
            return Err(Reason::Construct
                .at(span.start, format!("more than {MOST_ELEMENTS} objects are destroyed at once")));
        }
        match &ty.shape {
            _ if !self.needs_destruction(&ty) => {}
            Shape::Array(element, length) => {
                for index in (0..length.unwrap_or(0) as i32).rev() {
                    let left =
                        Node::new(Kind::Implicit(object.clone().into()), span.clone(), element.pointer())
                            .into();
                    let right = Node::new(Kind::Integer(index), span.clone(), Type::default()).into();
                    let address = Node::new(
                        Kind::Binary { operator: Binary::Add, left, right },
                        span.clone(),
                        element.pointer(),
                    );
                    self.destroy(address.under(Unary::Dereference, (**element).clone()), calls)?;
                }
            }
            Shape::Record(record) => {
                if let Some(&own) = self.destructors.get(record) {
                    let Class { name, full_name, .. } = &self.program.records[*record];
                    let why = format!("the destructor of `{full_name}` could not be found");
                    let question = format!("int made = (static_cast<{full_name}*>(nullptr)->~{name}(), 0);");
                    let own = own.or_else(|| self.declare_afresh(question).and_then(destructor_in));
                    let function = self.function(own.ok_or(Reason::Construct.at(span.start, why))?);
                    calls.push(Self::call_of(function, span.clone(), Type::default(), vec![object.clone()]));
                }
                let Class { fields, is_union, .. } = &self.program.records[*record];
                let members: Vec<Type> = if *is_union {
                    Vec::new()
                } else {
                    fields.iter().map(|field| field.ty.clone()).collect()
                };
                for (field, member) in members.into_iter().enumerate().rev() {
                    let kind = Kind::Member { object: object.clone().into(), owner: ty.clone(), field };
                    self.destroy(Node::new(kind, span.clone(), member), calls)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
