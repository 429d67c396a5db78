//! The types of arguments, buffers and variables, laid out so that a case file can declare them.

use serde::{Deserialize, Serialize};

use crate::base::array::Scalar;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Type {
    /// A number, or a vector of this many.
    Numbers(Scalar, usize),
    Bool,
    Bfloat,
    /// `to` is `None` for `void`.
    Pointer {
        to: Option<Box<Type>>,
        is_const: bool,
    },
    Texture {
        is_surface: bool,
    },
    Struct(Struct),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Struct {
    pub name: String,
    pub bytes: usize,
    /// Each lies where it would if it simply followed the one before.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Field {
    pub name: String,
    pub offset: usize,
    pub element: Type,
    pub count: usize,
}

/// A field whose name starts so stands for bytes that no member is known to hold.
pub(super) const UNNAMED: &str = "bytes_at_";

impl Field {
    pub fn end(&self) -> usize {
        self.offset + self.count * self.element.bytes()
    }
}

impl Struct {
    /// The members that a case can place, with plain bytes for everything else: unions, bit-fields, packed
    /// and hidden members, and the padding that `alignas` adds.
    pub fn of_members(name: String, bytes: usize, mut members: Vec<Field>) -> Self {
        let all = members.clone();
        members.retain(|member| {
            let overlaps =
                |other: &Field| other != member && other.offset < member.end() && member.offset < other.end();
            let alignment = member.element.alignment();
            member.count > 0
                && member.end() <= bytes
                && member.offset.is_multiple_of(alignment)
                && bytes.is_multiple_of(alignment)
                && !all.iter().any(overlaps)
        });
        members.sort_by_key(|member| member.offset);
        let unnamed = |offset: usize, end: usize| {
            let scalar = if (offset | end | bytes).is_multiple_of(4) { Scalar::U32 } else { Scalar::U8 };
            let (element, count) = (Type::Numbers(scalar, 1), (end - offset) / scalar.bytes());
            Field { name: format!("{UNNAMED}{offset}"), offset, element, count }
        };
        let is_padding = |from: usize, to: usize, alignment: usize| {
            from.next_multiple_of(alignment) == to
                && !all.iter().any(|member| (from..to).contains(&member.offset))
        };
        let (mut fields, mut end) = (Vec::new(), 0);
        for member in members {
            if !is_padding(end, member.offset, member.element.alignment()) {
                fields.push(unnamed(end, member.offset));
            }
            end = member.end();
            fields.push(member);
        }
        if !is_padding(end, bytes, fields.iter().map(|field| field.element.alignment()).max().unwrap_or(1)) {
            fields.push(unnamed(end, bytes));
        }
        Self { name, bytes, fields }
    }
}

impl Type {
    pub const BYTE: Self = Self::Numbers(Scalar::U8, 1);

    pub fn bytes(&self) -> usize {
        match self {
            Self::Numbers(scalar, lanes) => scalar.bytes() * lanes,
            Self::Bool => 1,
            Self::Bfloat => 2,
            Self::Pointer { .. } | Self::Texture { .. } => 8,
            Self::Struct(declared) => declared.bytes,
        }
    }

    fn alignment(&self) -> usize {
        match self {
            Self::Numbers(scalar, 3) => scalar.bytes(),
            Self::Struct(declared) => {
                declared.fields.iter().map(|f| f.element.alignment()).max().unwrap_or(1)
            }
            _ => self.bytes().min(16),
        }
    }

    pub fn fields(&self) -> &[Field] {
        if let Self::Struct(declared) = self { &declared.fields } else { &[] }
    }

    /// Whether it is or holds a pointer or a texture.
    pub fn holds_links(&self) -> bool {
        matches!(self, Self::Pointer { .. } | Self::Texture { .. })
            || self.fields().iter().any(|field| field.element.holds_links())
    }

    /// Adds each pointer and texture in `count` of these at `offset`, with its offset and its name.
    pub fn find_links<'a>(
        &'a self,
        name: &'a str,
        offset: usize,
        count: usize,
        found: &mut Vec<(usize, &'a str, &'a Self)>,
    ) {
        for start in (0..if self.holds_links() { count } else { 0 }).map(|item| offset + item * self.bytes())
        {
            found.extend(self.fields().is_empty().then_some((start, name, self)));
            for field in self.fields() {
                field.element.find_links(&field.name, start + field.offset, field.count, found);
            }
        }
    }

    /// The type and number of the values in a file that holds one of these.
    pub fn stored_as(&self) -> (Scalar, usize) {
        match *self {
            Self::Numbers(scalar, lanes) => (scalar, lanes),
            Self::Bfloat => (Scalar::U16, 1),
            _ => (Scalar::U8, self.bytes()),
        }
    }

    /// What an observation of these is split into, in order: the type and the offsets of each array's numbers.
    pub fn leaves(&self) -> Vec<(&Self, Vec<usize>)> {
        let of_field = |field: &'_ Field, offsets: Vec<usize>| {
            let starts = (0..field.count).map(|item| field.offset + item * field.element.bytes());
            starts.flat_map(|start| offsets.iter().map(move |offset| start + offset)).collect()
        };
        match self {
            Self::Pointer { .. } | Self::Texture { .. } => Vec::new(),
            Self::Struct(declared) => (declared.fields.iter())
                .flat_map(|f| f.element.leaves().into_iter().map(move |(leaf, at)| (leaf, of_field(f, at))))
                .collect(),
            _ => vec![(self, vec![0])],
        }
    }

    /// Whether its sizes agree with each other, as they do in any type that `capture` made.
    pub fn is_sound(&self) -> bool {
        match self {
            Self::Numbers(_, lanes) => (1..=4).contains(lanes),
            Self::Pointer { to, .. } => to.as_ref().is_none_or(|to| to.is_sound()),
            Self::Struct(Struct { bytes, fields, .. }) => {
                let is_placed = |f: &Field| {
                    f.element.is_sound()
                        && f.offset < *bytes
                        && (1..=*bytes).contains(&f.count)
                        && f.end() <= *bytes
                };
                (1..1 << 24).contains(bytes)
                    && !fields.is_empty()
                    && fields.iter().all(is_placed)
                    && fields.windows(2).all(|pair| pair[0].end() <= pair[1].offset)
            }
            _ => true,
        }
    }
}
