//! Objects: their members, addresses and lists of initial values.

use super::{Emitter, Outcome};
use crate::base::array::Scalar;
use crate::migrate::read::MOST_ELEMENTS;
use crate::migrate::remark::Reason;
use crate::migrate::text::{Bit, Code, code};
use crate::migrate::tree::*;
use crate::source::frontend::MOST_MEMBERS;

const LANES: [&str; 4] = ["x", "y", "z", "w"];

/// Whether it names the same object before and after an assignment to it.
fn is_fixed_place(node: &Node) -> bool {
    let node = node.bare();
    match &node.kind {
        Kind::Variable(_) => true,
        Kind::Unary(_) | Kind::Member(..) if node.children[0].kind == Kind::This => true,
        Kind::Member(..) => node.children[0].ty.pointee().is_none() && is_fixed_place(&node.children[0]),
        _ => false,
    }
}

impl<'a> Emitter<'a> {
    /// The base classes and anonymous members that lead from one type to another inside it.
    fn path(&self, from: &Type, to: &Type) -> Option<Vec<String>> {
        if from == to {
            return Some(Vec::new());
        }
        let mut inner =
            self.program.records[from.record()?].fields.iter().filter(|field| field.is_transparent);
        inner.find_map(|field| {
            Some([vec![field.name.clone(), ".".into()], self.path(&field.ty, to)?].concat())
        })
    }

    /// `threadIdx.x` stays as it is, unless a macro of that name would also replace something of the author's.
    fn index(&mut self, node: &Node, function: &str, axis: usize) -> Code {
        let name = self.source.word(node.span.start);
        if node.span.len() != 3 || self.names.is_authors(name) {
            return Code::swap(node.span.clone(), format!("(uint){function}({axis})"));
        }
        let axes = [0, 1, 2].map(|axis| format!("(uint){function}({axis})")).join(", ");
        self.index_macros.insert(format!("#define {name} ((uint3)({axes}))\n"));
        code![node.span.clone()]
    }

    pub(super) fn member(&mut self, node: &'a Node, owner: &Type, number: usize) -> Outcome<Code> {
        let mut object = &node.children[0];
        if let Kind::Index(function) = object.bare().kind {
            return Ok(self.index(node, function, number));
        }
        while object.kind == Kind::Implicit && !object.children[0].ty.is_array() && !self.is_hoisted(object) {
            object = &object.children[0];
        }
        self.type_name(owner, node.span.start)?;
        let name = owner.record().map_or_else(
            || LANES[number % 4].into(),
            |record| self.names.field(&self.program.records[record].fields[number].name),
        );
        let path = self.path(object.ty.pointee().unwrap_or(&object.ty), owner);
        let path = path.ok_or_else(|| {
            Reason::Type.at(node.span.start, format!("the class that has `{name}` could not be found"))
        })?;
        let is_constructor = self.frame.function.is_some_and(|function| function.is_constructor);
        let (code, is_pointer) = match object.kind {
            Kind::This => (Code::swap(object.span.clone(), self.frame.this.clone()), !is_constructor),
            Kind::Variable(variable) if object.ty.pointee().is_none() => {
                let (name, is_pointer) = self.variable(variable)?;
                (self.renamed(object, name), is_pointer)
            }
            _ => (self.expression(object)?, object.ty.pointee().is_some()),
        };
        let words = [vec![if is_pointer { "->" } else { "." }.into()], path, vec![name]].concat();
        Ok(if object.span.is_empty() {
            code![
                code.plain(self.source) + words[..words.len() - 1].concat().as_str(),
                self.renamed(node, words[words.len() - 1].clone())
            ]
        } else {
            code![code, Code::respell(self.source, object.span.end..node.span.end, &words)]
        })
    }

    /// A cast to a pointer to `ty`, in the space of the object `node`.
    pub(super) fn cast_in_place(&mut self, ty: &Type, node: &Node) -> Outcome<String> {
        let chain = self.frame.spaces.place(node);
        Ok(format!("({})", self.type_text(&ty.pointer(), chain, "", node.span.start)?))
    }

    /// A pointer to it, as a unary expression. A value is put in a variable first.
    pub(super) fn address(&mut self, whole: &'a Node) -> Outcome<Code> {
        let (node, at) = (whole.bare(), whole.span.start);
        if !self.frame.spaces.is_place(whole) {
            let name = self.temporary("held");
            let ty = if whole.ty.shape == Shape::Bool {
                Shape::Number(Scalar::U8).into()
            } else {
                whole.ty.unqualified()
            };
            let declaration = self.type_text(&ty, self.frame.spaces.value(whole), &name, at)?;
            self.frame.spills.push(declaration);
            return Ok(code![format!("({name} = "), self.operand(whole)?, format!(", &{name})")]);
        }
        let operand = node.children.first();
        Ok(match (&node.kind, operand) {
            (Kind::Variable(variable), _) => match self.variable(*variable)? {
                (name, true) => self.renamed(node, name),
                (name, false) if node.ty.is_array() => {
                    code![self.cast_in_place(&node.ty, node)?, self.renamed(node, name)]
                }
                (name, false) => code!["&", self.renamed(node, name)],
            },
            (Kind::Unary(operator), Some(pointer)) if operator == "*" && pointer.span == node.span => {
                self.expression(pointer)?
            }
            (Kind::Unary(operator), Some(pointer)) if operator == "*" => {
                code![Bit::Swap(node.span.start, String::new()), self.expression(pointer)?]
            }
            (Kind::Call(_), _) if !self.is_hoisted(node) => self.call(node, None)?,
            (Kind::Conditional, Some(test)) => {
                code![
                    "(",
                    self.choice(test)?,
                    " ? ",
                    self.address(&node.children[1])?,
                    " : ",
                    self.address(&node.children[2])?,
                    ")"
                ]
            }
            (Kind::ReferenceCast | Kind::Implicit, Some(object)) => {
                self.require_same_variant(object, node)?;
                code![self.cast_in_place(&node.ty, node)?, self.address(object)?]
            }
            // A lane of an OpenCL vector has no address.
            (Kind::Member(Type { shape: Shape::Vector(..), .. }, lane), Some(vector)) => {
                let whole =
                    if vector.ty.pointee().is_some() { self.operand(vector)? } else { self.address(vector)? };
                code![format!("({}", self.cast_in_place(&node.ty, node)?), whole, format!(" + {lane})")]
            }
            (Kind::Assign(_) | Kind::Unary(_), Some(target)) if is_fixed_place(target) => {
                code!["(", self.expression(node)?, format!(", {})", self.address(target)?.plain(self.source))]
            }
            (Kind::Member(..) | Kind::Subscript, _) => code!["&", self.expression(node)?],
            _ => {
                return Err(
                    Reason::Construct.at(at, "a reference to the result of this operator is not translated")
                );
            }
        })
    }

    /// Whether it or a member has a default member initialiser.
    pub(super) fn has_initialisers(&self, ty: &Type) -> bool {
        let fields = ty.element().record().map_or(&[][..], |record| &self.program.records[record].fields);
        fields.iter().any(|field| field.initialiser.is_some() || self.has_initialisers(&field.ty))
    }

    /// How many values are written out for it, if each member has a default.
    fn count_values(&self, ty: &Type) -> u64 {
        let Some(record) = ty.element().record().filter(|_| self.has_initialisers(ty)) else { return 1 };
        let members = self.program.records[record].fields.iter().map(|field| self.count_values(&field.ty));
        ty.lengths().fold(members.fold(0, u64::saturating_add), u64::saturating_mul)
    }

    /// Refuses a type that cannot be made without running a constructor that the tree does not show.
    pub(super) fn require_plain(&self, ty: &Type, at: usize) -> Outcome<()> {
        match ty.element().record().map(|record| &self.program.records[record]) {
            Some(record) if record.has_default_constructor => Err(Reason::Construct.at(
                at,
                format!("`{}` is made by a constructor that is only implied here", record.full_name),
            )),
            _ => Ok(()),
        }
    }

    /// The value of a member that nothing is given for, as an initialiser.
    pub(super) fn blank(&mut self, ty: &Type, at: usize) -> Outcome<Code> {
        self.require_plain(ty, at)?;
        self.zeros(ty, true, at)
    }

    fn zeros(&mut self, ty: &Type, uses_defaults: bool, at: usize) -> Outcome<Code> {
        let has_defaults = uses_defaults && self.has_initialisers(ty);
        let parts = match &ty.shape {
            Shape::Vector(..) => return Ok(code![format!("({})(0)", self.type_name(ty, at)?)]),
            Shape::Array(..) if has_defaults && ty.lengths().fold(1, u64::saturating_mul) > MOST_ELEMENTS => {
                return Err(Reason::Construct
                    .at(at, format!("more than {MOST_ELEMENTS} objects are initialised at once")));
            }
            Shape::Array(..) if has_defaults && self.count_values(ty) > MOST_MEMBERS => {
                return Err(Reason::Construct
                    .at(at, format!("more than {MOST_MEMBERS} members are initialised at once")));
            }
            Shape::Array(element, length) if has_defaults => {
                vec![code![self.zeros(element, true, at)?.plain(self.source)]; length.unwrap_or(0) as usize]
            }
            Shape::Array(element, _) => vec![self.zeros(element, false, at)?],
            Shape::Record(record) if has_defaults => self.remaining_members(*record, 0, at)?,
            Shape::Record(record) => match self.program.records[*record].fields.first() {
                Some(first) => vec![self.zeros(&first.ty, false, at)?],
                None => vec![code!["0"]],
            },
            _ => return Ok(code!["0"]),
        };
        Ok(code!["{", Code::join(parts, ", "), "}"])
    }

    fn remaining_members(&mut self, record: RecordId, first: usize, at: usize) -> Outcome<Vec<Code>> {
        let record = &self.program.records[record];
        if record.is_union {
            return Err(Reason::Construct.at(at, "a union with a member initialiser is not translated"));
        }
        let value = |field: &'a Field| match &field.initialiser {
            Some(value) => Ok(code![self.initialiser(value, &field.ty, None)?.plain(self.source)]),
            None => self.blank(&field.ty, at),
        };
        record.fields[first..].iter().map(value).collect()
    }

    /// As an expression.
    pub(super) fn zero(&mut self, ty: &Type, at: usize) -> Outcome<Code> {
        let prefix =
            if ty.record().is_some() { format!("({})", self.type_name(ty, at)?) } else { String::new() };
        Ok(code![prefix, self.zeros(ty, false, at)?])
    }

    /// What may follow `=` in a declaration.
    pub(super) fn initialiser(&mut self, value: &'a Node, ty: &Type, flag: Option<&str>) -> Outcome<Code> {
        let (node, at) = (value.bare(), value.span.start);
        match node.kind {
            Kind::Fresh { .. } => self.blank(ty, at),
            Kind::List | Kind::Lambda => self.list(node, ty, flag),
            Kind::Cast if node.children[0].kind == Kind::List => self.list(&node.children[0], ty, flag),
            _ if value.ty != *ty && value.ty.is_arithmetic() && ty.is_arithmetic() => {
                let converted = self.converted(value, ty)?;
                self.masked_value(converted, value, ty, flag)
            }
            _ => {
                let code = self.expression(value)?;
                self.masked_value(code, value, ty, flag.filter(|_| node.kind != Kind::Text))
            }
        }
    }

    fn list(&mut self, node: &'a Node, ty: &Type, flag: Option<&str>) -> Outcome<Code> {
        let (values, at) = (&node.children[..], node.span.start);
        if ty.record().is_some() {
            self.type_name(ty, at)?;
        }
        let members: Vec<Type> = match (&ty.shape, values) {
            (_, []) => return Ok(code![Bit::Lead(at), self.blank(ty, at)?]),
            (_, [only]) if only.ty == *ty || ty.is_arithmetic() || ty.pointee().is_some() => {
                return self.initialiser(only, ty, flag);
            }
            (Shape::Vector(lane, count), _) => vec![Shape::Number(*lane).into(); *count],
            (Shape::Array(element, _), _) => vec![(**element).clone(); values.len()],
            (Shape::Record(record), _) => {
                self.program.records[*record].fields.iter().map(|field| field.ty.clone()).collect()
            }
            _ => Vec::new(),
        };
        let is_scalar = |ty: &Type| ty.is_arithmetic() || ty.pointee().is_some();
        let is_flat = values.iter().all(|value| value.ty.is_arithmetic() && value.kind != Kind::List);
        let fits = |(value, member): (&Node, &Type)| {
            value.ty == *member
                || value.kind != Kind::List
                    && is_scalar(member)
                    && (member.depth() > 0 || !value.ty.is_array())
                || value.kind == Kind::Text
        };
        let members = match members.first() {
            _ if values.len() <= members.len() && values.iter().zip(&members).all(fits) => members,
            // Braces that are left out mean the same in C, for numbers alone.
            Some(first)
                if is_flat
                    && first.is_array()
                    && members.iter().all(|member| {
                        member.element() == first.element() && first.element().is_arithmetic()
                    }) =>
            {
                vec![first.element().clone(); values.len()]
            }
            _ => {
                return Err(Reason::Construct
                    .at(at, "this list needs braces around each member, in the order of the members"));
            }
        };
        let mut parts = values
            .iter()
            .zip(&members)
            .map(|(value, member)| self.item(value, member, flag))
            .collect::<Outcome<Vec<_>>>()?;
        let joined = |parts| code![Bit::Swap(at, "{".into()), Code::join(parts, ", "), "}"];
        let is_short = members.len() > values.len()
            || matches!(ty.shape, Shape::Array(_, Some(length)) if length > values.len() as u64);
        match ty.shape {
            Shape::Vector(_, count) => {
                parts.resize(count, code!["0"]);
                return Ok(code![
                    Bit::Swap(at, format!("({})(", self.type_name(ty, at)?)),
                    Code::join(parts, ", "),
                    ")"
                ]);
            }
            Shape::Record(record)
                if is_short
                    && !self.program.records[record].is_union
                    && (self.has_initialisers(ty)
                        || self.program.records[record].has_default_constructor) =>
            {
                self.require_plain(ty, at)?;
                parts.extend(self.remaining_members(record, values.len(), at)?);
                return Ok(joined(parts));
            }
            Shape::Array(ref element, Some(length)) if is_short && self.has_initialisers(ty) => {
                self.blank(ty, at)?;
                parts.resize(length as usize, self.blank(element, at)?);
                return Ok(joined(parts));
            }
            Shape::Array(..) if is_short => drop(self.blank(ty, at)?),
            _ => {}
        }
        if node.span.is_empty() || values.iter().any(|value| value.span.is_empty()) {
            return Ok(joined(parts));
        }
        self.splice(node, parts)
    }

    /// One value of a list. One that is written elsewhere leaves its layout there.
    fn item(&mut self, value: &'a Node, ty: &Type, flag: Option<&str>) -> Outcome<Code> {
        let is_copied_array = ty.is_array()
            && value.ty == *ty
            && self.frame.spaces.is_place(value)
            && value.bare().kind != Kind::Text;
        let code = self.initialiser(value, ty, flag.filter(|_| !is_copied_array))?;
        match () {
            () if is_copied_array => self.elements(ty, &code.plain(self.source), value.span.start),
            () if value.span.is_empty() => Ok(code![code.plain(self.source)]),
            () => Ok(code),
        }
    }

    /// The list that copies an array.
    fn elements(&self, ty: &Type, array: &str, at: usize) -> Outcome<Code> {
        let Shape::Array(element, length) = &ty.shape else { return Ok(code![array]) };
        if ty.lengths().fold(1, u64::saturating_mul) > MOST_ELEMENTS {
            return Err(
                Reason::Construct.at(at, format!("more than {MOST_ELEMENTS} elements are copied at once"))
            );
        }
        let parts = (0..length.unwrap_or(0)).map(|i| self.elements(element, &format!("{array}[{i}]"), at));
        Ok(code!["{", Code::join(parts.collect::<Outcome<Vec<_>>>()?, ", "), "}"])
    }

    /// The statements that give a member its first value in a constructor.
    pub(super) fn initialisation(&mut self, target: &str, ty: &Type, value: &'a Node) -> Outcome<Vec<Code>> {
        let at = value.span.start;
        if value.kind == (Kind::Fresh { is_zeroed: false }) && !self.has_initialisers(ty) {
            return self.require_plain(ty, at).map(|()| Vec::new());
        }
        if ty.is_array() {
            let held = self.temporary("first");
            let declaration = self.type_text(ty, self.frame.spaces.value(value), &held, at)?;
            let list = self.initialiser(value, ty, None)?.plain(self.source);
            return Ok(vec![code![format!("{declaration} = {list};")], self.copy(ty, target, &held)]);
        }
        let is_whole = value.ty == *ty && !matches!(value.kind, Kind::Fresh { .. }) || ty.record().is_some();
        let value = if is_whole { self.expression(value)? } else { self.initialiser(value, ty, None)? };
        Ok(vec![code![format!("{target} = {};", value.plain(self.source))]])
    }
}
