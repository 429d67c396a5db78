//! The types of expressions and variables.

use std::rc::Rc;

use super::{RecordId, Span};
use crate::base::array::Scalar;

#[derive(Clone, Debug, Default)]
pub(crate) struct Type {
    pub shape: Shape,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// The author's name for it.
    pub alias: Option<Rc<Alias>>,
}

/// Types are equal if they hold the same values, whatever their qualifiers and names.
impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Shape {
    #[default]
    Void,
    Bool,
    Number(Scalar),
    /// One of CUDA's vector types that is aligned to its whole size. The others are records.
    Vector(Scalar, usize),
    Pointer(Box<Type>),
    Reference(Box<Type>),
    Array(Box<Type>, Option<u64>),
    Record(RecordId),
    /// Its spelling.
    Unsupported(String),
}

#[derive(Debug)]
pub(crate) struct Alias {
    pub name: String,
    pub span: Span,
}

impl From<Shape> for Type {
    fn from(shape: Shape) -> Self {
        Self { shape, ..Default::default() }
    }
}

impl Type {
    pub fn pointer(&self) -> Self {
        Shape::Pointer(Box::new(self.clone())).into()
    }

    pub fn unqualified(&self) -> Self {
        Self { alias: self.alias.clone(), ..self.shape.clone().into() }
    }

    pub fn referent(&self) -> Option<&Self> {
        if let Shape::Reference(referent) = &self.shape { Some(referent) } else { None }
    }

    pub fn pointee(&self) -> Option<&Self> {
        if let Shape::Pointer(pointee) = &self.shape { Some(pointee) } else { None }
    }

    pub fn record(&self) -> Option<RecordId> {
        if let Shape::Record(record) = self.shape { Some(record) } else { None }
    }

    pub fn scalar(&self) -> Option<Scalar> {
        if let Shape::Number(scalar) = self.shape { Some(scalar) } else { None }
    }

    /// What is left when all array dimensions are taken away.
    pub fn element(&self) -> &Self {
        if let Shape::Array(element, _) = &self.shape { element.element() } else { self }
    }

    /// What is left when all pointers and dimensions are taken away.
    pub fn innermost(&self) -> &Self {
        match &self.shape {
            Shape::Pointer(inner) | Shape::Reference(inner) | Shape::Array(inner, _) => inner.innermost(),
            _ => self,
        }
    }

    /// Of each dimension of an array.
    pub fn lengths(&self) -> impl Iterator<Item = u64> {
        let mut ty = self;
        std::iter::from_fn(move || {
            let Shape::Array(element, length) = &ty.shape else { return None };
            ty = element;
            *length
        })
    }

    pub fn is_array(&self) -> bool {
        matches!(self.shape, Shape::Array(..))
    }

    pub fn is_float(&self) -> bool {
        self.scalar().is_some_and(Scalar::is_float)
    }

    pub fn is_arithmetic(&self) -> bool {
        matches!(self.shape, Shape::Bool | Shape::Number(_))
    }

    /// How many pointers can be followed from it.
    pub fn depth(&self) -> usize {
        match &self.element().shape {
            Shape::Pointer(inner) | Shape::Reference(inner) => 1 + inner.depth(),
            _ => 0,
        }
    }
}
