//! How objects get their first values: constructors, member initialisers and lists.
//!
//! Code that C++ runs without its being written is made explicit here, so that every later stage sees it.

use std::collections::VecDeque;

use clang_sys::*;

use super::{FunctionScope, Reader, operands};
use crate::migrate::clang::Cursor;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

/// Each is written out.
pub(in crate::migrate) const MOST_ELEMENTS: u64 = 1024;

/// What becomes of the members that no initialiser gives a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Blanks {
    Zeroed,
    Unset,
}

/// Whether a constructor or destructor takes nothing and does nothing, as if the compiler had supplied it.
pub(super) fn is_empty(function: Cursor) -> bool {
    let does_something =
        |child: &Cursor| child.is_expression() || child.is_statement() && !child.children().is_empty();
    let is_empty = |body: Cursor| body.arguments().is_empty() && !body.children().iter().any(does_something);
    function.is_defaulted() || function.definition().is_some_and(is_empty)
}

impl<'a> Reader<'a> {
    /// Reads the default member initialisers of a type and of its members, if that is still to do.
    /// Returns whether making one runs code, as opposed to storing constants.
    fn prepare(&mut self, ty: &Type) -> bool {
        let Some(number) = ty.element().record() else { return false };
        let Some(values) = self.member_initialisers.remove(&number) else {
            return self.program.records[number].has_default_constructor;
        };
        let outer = std::mem::replace(
            &mut self.scope,
            FunctionScope { this: Some(ty.element().unqualified()), ..Default::default() },
        );
        for (field, value) in values {
            let RecordField { span, name_token, .. } = &self.program.records[number].fields[field];
            let (span, at) = (span.clone(), *name_token);
            let value = match value {
                Some(value) => self.expression(value, at),
                None => Self::refused(Reason::Construct, span, "this member's initialiser could not be read"),
            };
            let value = self.for_member(number, field, value);
            let runs_code = value.all().any(|node| match node.kind {
                Kind::Call { function, .. } => {
                    let callee = &self.program.functions[function];
                    callee.body.is_some() || !callee.name.starts_with("make_")
                }
                Kind::Variable(variable) => {
                    self.program.variables[variable].storage != Storage::Constant || !node.ty.is_arithmetic()
                }
                Kind::This | Kind::Index(_) | Kind::Text | Kind::Opaque(_) | Kind::Refused(_) => true,
                _ => false,
            });
            let record = &mut self.program.records[number];
            record.has_default_constructor |= runs_code;
            record.fields[field].initialiser = Some(value);
        }
        self.scope = outer;
        let members: Vec<Type> =
            self.program.records[number].fields.iter().map(|field| field.ty.clone()).collect();
        for member in members {
            self.program.records[number].has_default_constructor |= self.prepare(&member);
        }
        self.program.records[number].has_default_constructor
    }

    fn for_member(&self, record: RecordId, field: usize, value: Node) -> Node {
        match self.program.records[record].fields.get(field).filter(|field| field.is_reference) {
            Some(field) => match value.kind {
                Kind::List(mut values) if values.len() == 1 => values.remove(0),
                _ => value,
            }
            .under(Unary::Address, field.ty.clone()),
            None => value,
        }
    }

    /// An array with this value in each element.
    pub(super) fn repeated(element: Node, ty: &Type, span: Span) -> Node {
        let count = |ty: &Type| ty.lengths().fold(1, u64::saturating_mul);
        match &ty.shape {
            Shape::Array(..) if count(ty) > MOST_ELEMENTS => Self::refused(
                Reason::Construct,
                span,
                format!("more than {MOST_ELEMENTS} objects are constructed at once"),
            ),
            Shape::Array(inner, length) => {
                let row = Self::repeated(element, inner, span.start..span.start).implied(span.start);
                Node::new(Kind::List(vec![row; length.unwrap_or(0) as usize]), span, ty.clone())
            }
            _ => element,
        }
    }

    /// An object that is given no arguments.
    pub(super) fn made(&mut self, ty: &Type, blanks: Blanks, span: Span) -> Node {
        let (Some(record), true) = (ty.element().record(), self.prepare(ty)) else {
            return Node::new(Kind::Fresh { is_zeroed: blanks == Blanks::Zeroed }, span, ty.clone());
        };
        let (class, at) = (ty.element().unqualified(), span.start);
        let place = if ty.is_array() { at..at } else { span.clone() };
        let element = match self.default_constructors.get(&record).copied() {
            None => {
                let function = self.implied_constructor(record, blanks);
                Self::call_of(function, place, class, Vec::new())
            }
            Some(Some(constructor)) => {
                let function = self.function(constructor);
                Self::call_of(function, place, class, Vec::new())
            }
            Some(None) => {
                let name = &self.program.records[record].full_name;
                let why = format!("the constructor of `{name}` that is implied here could not be found");
                match self.declare_afresh(format!("{name} made;")).and_then(Cursor::initialiser) {
                    Some(call) => self.expression(call, at),
                    None => Self::refused(Reason::Construct, place, why),
                }
            }
        };
        Self::repeated(element, ty, span)
    }

    fn implied_constructor(&mut self, record: RecordId, blanks: Blanks) -> FunctionId {
        if let Some(&number) = self.implied_constructors.get(&(record, blanks)) {
            return number;
        }
        let (class, span): (Type, _) = (Shape::Record(record).into(), self.source.empty_function());
        let mut function = Function {
            name: self.program.records[record].name.clone(),
            full_name: self.program.records[record].full_name.clone(),
            name_token: span.start,
            this: Some(class.clone()),
            is_constructor: true,
            result: class,
            body: Some(Node::statement(Kind::Block(Vec::new()), span.end - 2..span.end)),
            span,
            ..Default::default()
        };
        self.add_implied_initialisers(record, blanks, &mut function);
        self.program.callees_first.push(self.program.functions.len());
        self.implied_constructors.insert((record, blanks), self.program.functions.len());
        self.program.functions.push(function);
        self.program.functions.len() - 1
    }

    fn add_implied_initialisers(&mut self, record: RecordId, blanks: Blanks, function: &mut Function) {
        let at = function.name_token;
        self.prepare(&function.result);
        if self.program.records[record].is_union && !function.initialisers.is_empty() {
            return;
        }
        for number in 0..self.program.records[record].fields.len() {
            if function.initialisers.iter().all(|written| written.0 != number) {
                let RecordField { initialiser, ty, .. } = &self.program.records[record].fields[number];
                let (initialiser, ty) = (initialiser.clone(), ty.clone());
                if initialiser.is_some() || !self.program.records[record].is_union {
                    function
                        .initialisers
                        .push((number, initialiser.unwrap_or_else(|| self.made(&ty, blanks, at..at))));
                }
            }
        }
        function.initialisers.sort_by_key(|initialiser| initialiser.0);
    }

    /// Those that a constructor has, and those that it implies, in the order in which they run.
    pub(super) fn add_initialisers(&mut self, children: &[Cursor<'a>], function: &mut Function) {
        let Some(record) = function.result.record() else { return };
        for pair in children.windows(2).filter(|pair| pair[1].is_expression()) {
            // As in `values()`.
            let (ty, at) = (self.ty(pair[1].ty()), function.name_token);
            if pair[0].kind() != CXCursor_MemberRef && ty.record().is_none() {
                // The 3 in `Base<3>(x)`.
                continue;
            }
            let is_zeroed = pair[1].kind() == CXCursor_UnexposedExpr
                && pair[1].children().is_empty()
                && pair[1].extent().is_none();
            let value =
                if is_zeroed { self.made(&ty, Blanks::Zeroed, at..at) } else { self.expression(pair[1], at) };
            let fields = &self.program.records[record].fields;
            let field = match pair[0].kind() {
                CXCursor_MemberRef => fields.iter().position(|field| field.name == pair[0].name()),
                _ if value.ty == function.result => return function.initialisers.push((fields.len(), value)),
                _ => fields.iter().position(|field| field.is_transparent && field.ty == value.ty),
            };
            match field {
                Some(field) => function.initialisers.push((field, self.for_member(record, field, value))),
                None if pair[0].kind() != CXCursor_MemberRef && matches!(value.kind, Kind::Fresh { .. }) => {}
                None => {
                    function.problem = Some(
                        Reason::Construct.at(value.span.start, "this kind of initialiser is not translated"),
                    )
                }
            }
        }
        self.add_implied_initialisers(record, Blanks::Unset, function);
    }

    /// A list in braces, with the members that it leaves out if they need code.
    pub(super) fn list(&mut self, cursor: Cursor<'a>, span: Span) -> Node {
        let (ty, at, end) = (self.ty(cursor.ty()), span.start, span.end.saturating_sub(1));
        let needs_code = self.prepare(&ty);
        let mut values: Vec<Node> = Vec::new();
        for item in operands(cursor) {
            let (Some(record), [designator, value]) = (ty.record(), &item.children()[..]) else {
                values.push(self.expression(item, at));
                continue;
            };
            if designator.kind() != CXCursor_MemberRef || item.kind() != CXCursor_UnexposedExpr {
                values.push(self.expression(item, at));
                continue;
            }
            let Class { fields, is_union, .. } = &self.program.records[record];
            let position = fields.iter().position(|field| field.name == designator.name());
            match position.filter(|&position| position >= values.len() && (position == 0 || !is_union)) {
                Some(position) => self.add_defaults(record, position, end, &mut values),
                None => {
                    return Self::refused(
                        Reason::Construct,
                        span,
                        "these designators are not in the order of the members",
                    );
                }
            }
            values.push(self.expression(*value, at).implied(at));
        }
        let is_copy = matches!(&values[..], [only] if only.ty == ty);
        if !is_copy && !ty.element().is_arithmetic() {
            let mut rest = VecDeque::from(values);
            values = self.members_from(&ty, &mut rest, at);
            values.extend(rest);
        }
        // libclang does not show the constructors that a list calls.
        let is_copied = |value: &Node| {
            value.ty.record().is_some_and(|record| self.program.records[record].has_own_copy)
                && !matches!(value.unconverted().kind, Kind::List(_) | Kind::Cast(_) | Kind::Fresh { .. })
                && value
                    .unconverted()
                    .callee()
                    .is_none_or(|callee| self.program.functions[callee].result.referent().is_some())
        };
        if values.iter().any(is_copied) {
            return Self::refused(
                Reason::Construct,
                span,
                "this list copies an object that has its own copy constructor",
            );
        }
        match &ty.shape {
            _ if is_copy => {}
            Shape::Record(record) => {
                let numbered = values.into_iter().enumerate();
                values = numbered.map(|(field, value)| self.for_member(*record, field, value)).collect();
                let Class { fields, is_union, .. } = &self.program.records[*record];
                let count = if needs_code && !is_union { fields.len() } else { 0 };
                self.add_defaults(*record, count, end, &mut values);
            }
            Shape::Array(element, Some(length @ ..=MOST_ELEMENTS))
                if needs_code && *length > values.len() as u64 =>
            {
                let rest = self.made(element, Blanks::Zeroed, end..end).implied(end);
                values.resize(*length as usize, rest);
            }
            _ => {}
        }
        Node::new(Kind::List(values), span, ty)
    }

    /// Takes the values of an aggregate's members from `rest`, and puts back the braces that were left out.
    fn members_from(&self, ty: &Type, rest: &mut VecDeque<Node>, at: usize) -> Vec<Node> {
        let mut values = Vec::new();
        while let Some((member, value)) = self.member_type(ty, values.len()).zip(rest.front()) {
            let is_elided = value.ty != member
                && !value.is_list()
                && !(value.is_text() && member.is_array())
                && self.member_type(&member, 0).is_some();
            if is_elided {
                let inner = self.members_from(&member, rest, at);
                values.push(Node::new(Kind::List(inner), at..at, member));
            } else {
                values.extend(rest.pop_front());
            }
        }
        values
    }

    /// `None` past the last member, and for what is no aggregate.
    fn member_type(&self, ty: &Type, number: usize) -> Option<Type> {
        match &ty.shape {
            Shape::Array(element, length) => {
                length.is_some_and(|length| (number as u64) < length).then(|| (**element).clone())
            }
            Shape::Vector(lane, count) => (number < *count).then(|| Shape::Number(*lane).into()),
            Shape::Record(record) => {
                let Class { fields, has_constructor, is_union, .. } = &self.program.records[*record];
                if *has_constructor || *is_union && number > 0 {
                    return None;
                }
                Some(fields.get(number)?.ty.clone())
            }
            _ => None,
        }
    }

    /// Gives the members before `count` that have no value their default ones.
    fn add_defaults(&mut self, record: RecordId, count: usize, at: usize, values: &mut Vec<Node>) {
        for number in values.len()..count {
            let RecordField { initialiser, ty, .. } = &self.program.records[record].fields[number];
            let value = match (initialiser.clone(), ty.clone()) {
                (Some(value), _) if value.all().any(Node::is_this) => Self::refused(
                    Reason::Construct,
                    at..at,
                    "this list leaves out a member whose default uses another",
                ),
                (value, ty) => value.unwrap_or_else(|| self.made(&ty, Blanks::Zeroed, at..at)),
            };
            values.push(value.implied(at));
        }
    }
}
