//! C's types, with no typedefs and no qualifiers.

use std::ops::RangeInclusive;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    Void,
    Number(Number),
    Pointer(Rc<Type>),
    /// With no length if that is not a constant.
    Array(Rc<Type>, Option<u64>),
    /// By its number in the program.
    Record(usize),
    /// One that devices lack, as it is spelt.
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    pub name: &'static str,
    pub bytes: u64,
    pub class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    Bool,
    Signed,
    Unsigned,
    Real,
}

#[derive(Default, PartialEq)]
pub(super) struct Record {
    pub tag: String,
    pub fields: Vec<(String, Type)>,
    pub bytes: u64,
    /// What keeps it from being declared again with the same layout.
    pub obstacle: Option<&'static str>,
}

pub(super) const INT: Type = Type::Number(Number { name: "int", bytes: 4, class: Class::Signed });

impl Type {
    /// What a subscript gives.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::Pointer(element) | Self::Array(element, _) => Some(element),
            _ => None,
        }
    }

    /// What each further subscript gives.
    pub fn levels(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(self.element(), |ty| ty.element())
    }

    pub fn rank(&self) -> usize {
        self.levels().count()
    }

    pub fn innermost(&self) -> &Self {
        self.levels().last().unwrap_or(self)
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Self::Array(..))
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self, Self::Pointer(_))
    }

    /// Whether its elements lead to others through pointers.
    pub fn is_table(&self) -> bool {
        self.levels().any(Self::is_pointer)
    }

    /// Whether the size of an element is known only when the program runs.
    pub fn has_variable_rows(&self) -> bool {
        self.levels().any(|level| matches!(level, Self::Array(_, None)))
    }

    pub fn number(&self) -> Option<Number> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    pub fn is_integer(&self) -> bool {
        self.number().is_some_and(|number| matches!(number.class, Class::Signed | Class::Unsigned))
    }

    pub fn integer_range(&self) -> Option<RangeInclusive<i128>> {
        let Number { bytes, class, .. } = self.number()?;
        let half = 1 << (8 * bytes - 1);
        match class {
            Class::Signed => Some(-half..=half - 1),
            Class::Unsigned => Some(0..=2 * half - 1),
            Class::Bool | Class::Real => None,
        }
    }

    /// Whether a counter of this type can wrap in a loop that ends, and that C gives a meaning.
    pub fn can_wrap(&self) -> bool {
        self.number().is_some_and(|it| it.bytes < 4 || it.bytes == 4 && it.class == Class::Unsigned)
    }

    /// An array as the pointer that stands for it.
    pub fn decayed(&self) -> Self {
        match self {
            Self::Array(element, _) => Self::Pointer(element.clone()),
            other => other.clone(),
        }
    }
}
