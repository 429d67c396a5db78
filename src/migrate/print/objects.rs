//! Objects: their members, addresses and lists of initial values.

use super::bit_fields;
use super::text::{Piece, Pieces, code};
use super::{Printer, Refusable};
use crate::base::array::Scalar;
use crate::migrate::analysis::effects::require_repeatable;
use crate::migrate::read::MOST_ELEMENTS;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;
use crate::source::frontend::MOST_MEMBERS;

const LANES: [&str; 4] = ["x", "y", "z", "w"];

/// Whether it names the same object before and after an assignment to it.
fn is_fixed_place(node: &Node) -> bool {
    let node = node.bare();
    match &node.kind {
        Kind::Variable(_) => true,
        Kind::Unary { operand, .. } => operand.is_this(),
        Kind::Member { object, .. } => {
            object.is_this() || object.ty.pointee().is_none() && is_fixed_place(object)
        }
        _ => false,
    }
}

impl<'a> Printer<'a> {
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
    fn index(&mut self, node: &Node, function: &str, axis: usize) -> Pieces {
        let name = self.source.word(node.span.start);
        if node.span.len() != 3 || self.names.is_authors(name) {
            return Pieces::swap(node.span.clone(), format!("(uint){function}({axis})"));
        }
        let axes = [0, 1, 2].map(|axis| format!("(uint){function}({axis})")).join(", ");
        self.definitions.insert(format!("#define {name} ((uint3)({axes}))\n"));
        code![node.span.clone()]
    }

    pub(super) fn member(
        &mut self,
        node: &Node,
        mut object: &Node,
        owner: &Type,
        number: usize,
    ) -> Refusable<Pieces> {
        if let Kind::Index(variable) = object.bare().kind {
            return Ok(self.index(node, super::expressions::work_item_function(variable), number));
        }
        while let Kind::Implicit(inner) = &object.kind
            && !inner.ty.is_array()
        {
            object = inner;
        }
        self.type_name(owner, node.span.start)?;
        let fields = self.program.fields(owner);
        let name = match (fields.get(number), bit_fields::run_of(fields, number)) {
            (_, Some(run)) => run.name,
            (Some(field), _) => self.names.field(&field.name),
            (None, _) => LANES[number % 4].into(),
        };
        let path = self.path(object.ty.pointee().unwrap_or(&object.ty), owner);
        let path = path.ok_or_else(|| {
            Reason::Type.at(node.span.start, format!("the class that has `{name}` could not be found"))
        })?;

        let (code, is_pointer) = match object.kind {
            Kind::This => {
                (Pieces::swap(object.span.clone(), self.frame.this.clone()), !self.is_in_constructor())
            }
            Kind::Variable(variable) if object.ty.pointee().is_none() => {
                let (name, is_pointer) = self.variable(variable)?;
                (self.renamed(object, name), is_pointer)
            }
            _ if object.ty.pointee().is_none() && self.is_choice_of_places(object) => {
                (code![Piece::Lead(object.span.start), self.address(object)?.plain(self.source)], true)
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
            code![code, Pieces::respell(self.source, object.span.end..node.span.end, &words)]
        })
    }

    /// Whether it is `c ? a : b`, for two objects in one address space.
    fn is_choice_of_places(&self, node: &Node) -> bool {
        let Kind::Conditional { then, otherwise, .. } = &node.bare().kind else { return false };
        self.spaces.is_place(node) && self.spaces.place(then).first() == self.spaces.place(otherwise).first()
    }

    /// What is stored in. In C, a choice or an assignment is no place.
    pub(super) fn target(&mut self, target: &Node) -> Refusable<Pieces> {
        if matches!(target.bare().kind, Kind::Conditional { .. }) || target.bare().target().is_some() {
            return Ok(code![
                Piece::Lead(target.span.start),
                "(*",
                self.address(target)?.plain(self.source),
                ")"
            ]);
        }
        self.expression(target)
    }

    /// A cast to a pointer to `ty`, in the space of the object `node`.
    pub(super) fn cast_in_place(&mut self, ty: &Type, node: &Node) -> Refusable<String> {
        let chain = self.spaces.place(node);
        Ok(format!("({})", self.type_text(&ty.pointer(), chain, "", node.span.start)?))
    }

    /// A pointer to it, as a unary expression. A value is put in a variable first.
    pub(super) fn address(&mut self, whole: &Node) -> Refusable<Pieces> {
        let (node, at) = (whole.bare(), whole.span.start);
        if !self.spaces.is_place(whole) {
            let name = self.temporary("held");
            let ty = if whole.ty.shape == Shape::Bool {
                Shape::Number(Scalar::U8).into()
            } else {
                whole.ty.unqualified()
            };
            let declaration = self.type_text(&ty, self.spaces.value(whole), &name, at)?;
            self.frame.spills.push(declaration);
            return Ok(code![format!("({name} = "), self.operand(whole)?, format!(", &{name})")]);
        }
        Ok(match &node.kind {
            Kind::Variable(variable) => match self.variable(*variable)? {
                (name, true) => self.renamed(node, name),
                (name, false) if node.ty.is_array() => {
                    code![self.cast_in_place(&node.ty, node)?, self.renamed(node, name)]
                }
                (name, false) => code!["&", self.renamed(node, name)],
            },
            Kind::Unary { operator: Unary::Dereference, operand: pointer } if pointer.span == node.span => {
                self.operand(pointer)?
            }
            Kind::Substitute { by, .. } if self.spaces.is_place(by) => {
                code![Piece::Lead(at), self.address(by)?]
            }
            Kind::Ordered { saves, then } => code![self.saves(saves, at)?, self.address(then)?, ")"],
            Kind::Unary { operator: Unary::Dereference, operand: pointer } => {
                code![Piece::Swap(node.span.start, String::new()), self.expression(pointer)?]
            }
            Kind::Call { .. } => self.call(node)?,
            Kind::Conditional { condition, then, otherwise } => {
                code![
                    "(",
                    self.choice(condition)?,
                    " ? ",
                    self.address(then)?,
                    " : ",
                    self.address(otherwise)?,
                    ")"
                ]
            }
            Kind::ReferenceCast(object) | Kind::Implicit(object) => {
                self.require_same_variant(object, node)?;
                code![self.cast_in_place(&node.ty, node)?, self.address(object)?]
            }
            // A lane of an OpenCL vector has no address.
            Kind::Member { object: vector, owner: Type { shape: Shape::Vector(..), .. }, field: lane } => {
                let whole =
                    if vector.ty.pointee().is_some() { self.operand(vector)? } else { self.address(vector)? };
                code![format!("({}", self.cast_in_place(&node.ty, node)?), whole, format!(" + {lane})")]
            }
            Kind::Member { .. } | Kind::Subscript { .. } => code!["&", self.expression(node)?],
            _ => {
                let why = "a reference to the result of this operator is not translated";
                let target = node.target().filter(|target| is_fixed_place(target));
                let target = target.ok_or_else(|| Reason::Construct.at(at, why))?;
                code!["(", self.expression(node)?, format!(", {})", self.address(target)?.plain(self.source))]
            }
        })
    }

    /// Whether it or a member has a default member initialiser.
    pub(super) fn has_initialisers(&self, ty: &Type) -> bool {
        let fields = self.program.fields(ty.element());
        fields.iter().any(|field| field.initialiser.is_some() || self.has_initialisers(&field.ty))
    }

    /// How many values are written out for it, if each member has a default.
    fn count_values(&self, ty: &Type) -> u64 {
        if !self.has_initialisers(ty) {
            return 1;
        }
        let members = self.program.fields(ty.element()).iter().map(|field| self.count_values(&field.ty));
        ty.lengths().fold(members.fold(0, u64::saturating_add), u64::saturating_mul)
    }

    /// Refuses a type that cannot be made without running a constructor that the tree does not show.
    pub(super) fn require_plain(&self, ty: &Type, at: usize) -> Refusable<()> {
        match ty.element().record().map(|record| &self.program.records[record]) {
            Some(record) if record.has_default_constructor => Err(Reason::Construct.at(
                at,
                format!("`{}` is made by a constructor that is only implied here", record.full_name),
            )),
            _ => Ok(()),
        }
    }

    /// The value of a member that nothing is given for, as an initialiser.
    pub(super) fn blank(&mut self, ty: &Type, at: usize) -> Refusable<Pieces> {
        self.require_plain(ty, at)?;
        self.defaults(ty, at)
    }

    /// With the initialisers of its members, where they have any.
    fn defaults(&mut self, ty: &Type, at: usize) -> Refusable<Pieces> {
        let too_many =
            |what: String| Err(Reason::Construct.at(at, format!("more than {what} are initialised at once")));
        let parts = match &ty.shape {
            _ if !self.has_initialisers(ty) => return self.zeros(ty, at),
            Shape::Array(..) if ty.lengths().fold(1, u64::saturating_mul) > MOST_ELEMENTS => {
                return too_many(format!("{MOST_ELEMENTS} objects"));
            }
            Shape::Array(..) if self.count_values(ty) > MOST_MEMBERS => {
                return too_many(format!("{MOST_MEMBERS} members"));
            }
            Shape::Array(element, length) => {
                vec![code![self.defaults(element, at)?.plain(self.source)]; length.unwrap_or(0) as usize]
            }
            Shape::Record(record) => {
                let parts = self.remaining_members(*record, 0, at)?;
                self.as_stored(ty, parts)
            }
            _ => Vec::new(),
        };
        Ok(code!["{", Pieces::join(parts, ", "), "}"])
    }

    fn zeros(&mut self, ty: &Type, at: usize) -> Refusable<Pieces> {
        let first = match &ty.shape {
            Shape::Record(record) if self.has_filler(*record) => code!["0"],
            Shape::Vector(..) => return Ok(code![format!("({})(0)", self.type_name(ty, at)?)]),
            Shape::Array(element, _) => self.zeros(element, at)?,
            Shape::Record(_) => match self.program.fields(ty).first() {
                Some(first) => self.zeros(&first.ty, at)?,
                None => code!["0"],
            },
            _ => return Ok(code!["0"]),
        };
        Ok(code!["{", first, "}"])
    }

    fn remaining_members(&mut self, record: RecordId, first: usize, at: usize) -> Refusable<Vec<Pieces>> {
        let record = &self.program.records[record];
        if record.is_union {
            return Err(Reason::Construct.at(at, "a union with a member initialiser is not translated"));
        }
        let value = |field: &'a RecordField| match &field.initialiser {
            Some(value) => Ok(code![self.initialiser(value, &field.ty, None)?.plain(self.source)]),
            None => self.blank(&field.ty, at),
        };
        record.fields[first..].iter().map(value).collect()
    }

    /// As an expression.
    pub(super) fn zero(&mut self, ty: &Type, at: usize) -> Refusable<Pieces> {
        let prefix =
            if ty.record().is_some() { format!("({})", self.type_name(ty, at)?) } else { String::new() };
        Ok(code![prefix, self.zeros(ty, at)?])
    }

    /// What may follow `=` in a declaration.
    pub(super) fn initialiser(
        &mut self,
        value: &Node,
        ty: &Type,
        flag: Option<Temporary>,
    ) -> Refusable<Pieces> {
        let (node, at) = (value.bare(), value.span.start);
        match &node.kind {
            Kind::Fresh { .. } => self.blank(ty, at),
            Kind::List(_) | Kind::Lambda(_) => self.list(node, ty, flag),
            Kind::Cast(list) if list.is_list() => self.list(list, ty, flag),
            Kind::Text => self.expression(value),
            _ if value.ty != *ty && value.ty.is_arithmetic() && ty.is_arithmetic() => {
                let converted = self.converted(value, ty)?;
                self.masked_value(converted, value, ty, flag)
            }
            _ => {
                let code = self.expression(value)?;
                self.masked_value(code, value, ty, flag)
            }
        }
    }

    fn list(&mut self, node: &Node, ty: &Type, flag: Option<Temporary>) -> Refusable<Pieces> {
        let (values, at) = (&node.children()[..], node.span.start);
        if ty.record().is_some() {
            self.type_name(ty, at)?;
        }
        let members: Vec<Type> = match (&ty.shape, values) {
            (_, []) => return Ok(code![Piece::Lead(at), self.blank(ty, at)?]),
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
        let is_flat = values.iter().all(|value| value.ty.is_arithmetic() && !value.is_list());
        let fits = |(value, member): (&&Node, &Type)| {
            value.ty == *member
                || !value.is_list() && is_scalar(member) && (member.depth() > 0 || !value.ty.is_array())
                || value.is_text()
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
            .collect::<Refusable<Vec<_>>>()?;
        let joined = |parts| code![Piece::Swap(at, "{".into()), Pieces::join(parts, ", "), "}"];
        let has_bits = self.program.fields(ty).iter().any(|field| field.bits.is_some());
        if has_bits {
            values.iter().try_for_each(|value| require_repeatable(self.program, value))?;
        }
        let is_short = members.len() > values.len()
            || matches!(ty.shape, Shape::Array(_, Some(length)) if length > values.len() as u64);
        match ty.shape {
            Shape::Vector(_, count) => {
                parts.resize(count, code!["0"]);
                return Ok(code![
                    Piece::Swap(at, format!("({})(", self.type_name(ty, at)?)),
                    Pieces::join(parts, ", "),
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
                return Ok(joined(self.as_stored(ty, parts)));
            }
            Shape::Record(record) if has_bits || self.has_filler(record) => {
                return Ok(joined(self.as_stored(ty, parts)));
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

    /// The values of a record's first members, for the members that the port has in their places.
    fn as_stored(&self, ty: &Type, mut values: Vec<Pieces>) -> Vec<Pieces> {
        let fields = self.program.fields(ty);
        if fields.iter().any(|field| field.bits.is_some()) {
            let texts = values.iter().map(|value| value.plain(self.source)).collect();
            values = bit_fields::packed(fields, texts).into_iter().map(|text| code![text]).collect();
        } else if ty.record().is_some_and(|record| self.has_filler(record)) {
            values[0] =
                code![format!(".{} = ", self.names.field(&fields[0].name)), values[0].plain(self.source)];
        }
        values
    }

    /// One value of a list. One that is written elsewhere leaves its layout there.
    fn item(&mut self, value: &Node, ty: &Type, flag: Option<Temporary>) -> Refusable<Pieces> {
        let is_copied_array =
            ty.is_array() && value.ty == *ty && self.spaces.is_place(value) && !value.bare().is_text();
        if is_copied_array {
            let array = self.initialiser(value, ty, None)?.plain(self.source);
            return self.elements(ty, &array, value.span.start);
        }
        let code = self.initialiser(value, ty, flag)?;
        Ok(if value.span.is_empty() { code![code.plain(self.source)] } else { code })
    }

    /// The list that copies an array.
    fn elements(&self, ty: &Type, array: &str, at: usize) -> Refusable<Pieces> {
        let Shape::Array(element, length) = &ty.shape else { return Ok(code![array]) };
        if ty.lengths().fold(1, u64::saturating_mul) > MOST_ELEMENTS {
            return Err(
                Reason::Construct.at(at, format!("more than {MOST_ELEMENTS} elements are copied at once"))
            );
        }
        let parts = (0..length.unwrap_or(0)).map(|i| self.elements(element, &format!("{array}[{i}]"), at));
        Ok(code!["{", Pieces::join(parts.collect::<Refusable<Vec<_>>>()?, ", "), "}"])
    }

    /// The statements that give a member its first value in a constructor.
    pub(super) fn initialisation(&mut self, target: &str, ty: &Type, value: &Node) -> Refusable<Vec<Pieces>> {
        let at = value.span.start;
        if matches!(value.kind, Kind::Fresh { is_zeroed: false }) && !self.has_initialisers(ty) {
            return self.require_plain(ty, at).map(|()| Vec::new());
        }
        if ty.is_array() {
            let held = self.temporary("first");
            let declaration = self.type_text(ty, self.spaces.value(value), &held, at)?;
            let list = self.initialiser(value, ty, None)?.plain(self.source);
            return Ok(vec![code![format!("{declaration} = {list};")], self.copy(ty, target, &held)]);
        }
        let is_whole = value.ty == *ty && !matches!(value.kind, Kind::Fresh { .. }) || ty.record().is_some();
        let value = if is_whole { self.expression(value)? } else { self.initialiser(value, ty, None)? };
        Ok(vec![code![format!("{target} = {};", value.plain(self.source))]])
    }
}
