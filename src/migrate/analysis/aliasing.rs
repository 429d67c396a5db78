//! Finds the types through which memory of another type may be reached.
//!
//! nvcc lets any pointer lead to any object. OpenCL compilers take a `float*` and an `int*` never to meet, and drop or
//! reorder what is done through them. After `int* bits = (int*)&x;` the pointer can go anywhere, so every `int` in memory
//! is then declared `may_alias`. Bytes and vectors may alias anything as they are.

use std::collections::HashSet;

use super::addresses::bound_places;
use crate::base::array::Scalar;
use crate::migrate::tree::*;

#[derive(Default)]
pub(crate) struct Aliasing {
    /// The numbers that memory is cast from or to, and those that it is cast to.
    involved: HashSet<Scalar>,
    targets: HashSet<Scalar>,
    records: HashSet<RecordId>,
    /// Whether memory is cast to a wider type. That counts on where nvcc happens to put arrays.
    pub widens: bool,
}

impl Aliasing {
    pub fn of(program: &DeviceProgram) -> Self {
        let mut found = Self::default();
        for code in program.functions.iter().flat_map(Function::code) {
            for node in code.all() {
                found.note(program, node);
            }
            // The address of one member of a union is also that of the others.
            for (_, place) in bound_places(program, code) {
                for union in unions_around(program, place) {
                    found.cast(program, union, union);
                }
            }
        }
        let dynamic = program.variables.iter().filter(|variable| variable.storage == Storage::DynamicShared);
        let types: Vec<&Type> = dynamic.map(|variable| variable.ty.element()).collect();
        for ty in types.iter().filter(|ty| **ty != types[0]) {
            found.cast(program, types[0], ty);
        }
        found
    }

    pub fn has_number(&self, scalar: Scalar) -> bool {
        let sizes: HashSet<_> = self.involved.iter().map(|other| (other.is_float(), other.bytes())).collect();
        sizes.len() > 1 && self.targets.contains(&scalar)
    }

    pub fn has_record(&self, record: RecordId) -> bool {
        self.records.contains(&record)
    }

    fn note(&mut self, program: &DeviceProgram, node: &Node) {
        match &node.kind {
            Kind::ReferenceCast(object) if object.ty != node.ty => self.cast(program, &object.ty, &node.ty),
            Kind::Cast(operand) | Kind::Implicit(operand) => {
                let bytes = Type::default();
                let is_written = matches!(node.kind, Kind::Cast(_));
                match (operand.ty.pointee(), node.ty.pointee()) {
                    (Some(from), Some(to)) if from != to && (is_written || *to == bytes) => {
                        self.cast(program, from, to)
                    }
                    (Some(from), None) if is_written => self.cast(program, from, &bytes),
                    (None, Some(to)) if operand.ty.is_arithmetic() && is_written => {
                        self.cast(program, &bytes, to)
                    }
                    _ => {}
                }
            }
            // As in `(&v.x)[i]`, which reaches the other members.
            Kind::Subscript { left, right }
            | Kind::Binary { operator: Binary::Add | Binary::Subtract, left, right } => {
                for side in [left, right] {
                    if let Kind::Unary { operator: Unary::Address, operand } = &side.unconverted().kind {
                        let members = std::iter::successors(Some(operand.bare()), |inner| enclosing(inner));
                        self.records.extend(members.filter_map(|member| match &member.kind {
                            Kind::Member { owner, .. } => owner.record(),
                            _ => None,
                        }));
                    }
                }
            }
            _ => {}
        }
    }

    fn cast(&mut self, program: &DeviceProgram, from: &Type, to: &Type) {
        self.widens |= program.bytes(to.element()) > program.bytes(from.element());
        self.involved.extend(parts(program, from).filter_map(number));
        for part in parts(program, to) {
            self.records.extend(part.record());
            self.involved.extend(number(part));
            self.targets.extend(number(part));
        }
    }
}

/// The object that this is a member or an element of.
fn enclosing(node: &Node) -> Option<&Node> {
    match &node.kind {
        Kind::Member { object, .. } => Some(object.bare()),
        _ => node.array(),
    }
}

fn unions_around<'n>(program: &DeviceProgram, place: &'n Node) -> impl Iterator<Item = &'n Type> {
    let around = std::iter::successors(Some(place.bare()), |inner| enclosing(inner));
    around.filter_map(|node| match &node.kind {
        Kind::Member { owner, .. } if program.records[owner.record()?].is_union => Some(owner),
        _ => None,
    })
}

fn number(ty: &Type) -> Option<Scalar> {
    match ty.shape {
        Shape::Number(scalar) | Shape::Vector(scalar, _) if scalar.bytes() > 1 => Some(scalar),
        // The compilers tell pointers from all numbers, and none can be declared `may_alias` here.
        Shape::Pointer(_) => Some(Scalar::F16),
        _ => None,
    }
}

/// A type, and those of its members at all levels, each record once.
fn parts<'p>(program: &'p DeviceProgram, ty: &'p Type) -> impl Iterator<Item = &'p Type> {
    let (mut pending, mut seen) = (vec![ty], HashSet::new());
    std::iter::from_fn(move || {
        let next = pending.pop()?.element();
        if next.record().is_some_and(|record| seen.insert(record)) {
            pending.extend(program.fields(next).iter().map(|field| &field.ty));
        }
        Some(next)
    })
}
