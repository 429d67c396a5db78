//! The types of what kernels are given, and the one rule by which CUDA lays them out.
//!
//! A vector is aligned to its size, up to 16 bytes, but one of three lanes only to its lane. A struct's fields follow
//! one another, each at the next multiple of its alignment, and the struct is padded to the largest of those:
//!
//! ```text
//! { i8 tag; f32x2 at; f32 mass }      tag at 0, at at 8, mass at 16; 24 bytes, aligned to 8
//! ```
//!
//! Traces store these types, so their serialised form is part of format 1.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::array::{DoesNotFit, Number, Scalar};

/// What a port has in the place of a texture object: a description of it, with a hole for its pointer.
pub(crate) const PORT_TEXTURE_BYTES: usize = 40;
const POINTER_BYTES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ElementType {
    /// A number, or a vector of this many.
    Numbers(Scalar, usize),
    Bool,
    /// It is stored as its bits.
    Bfloat,
    BfloatVector(usize),
    /// `to` is `None` for `void`.
    Pointer {
        to: Option<Box<ElementType>>,
        is_const: bool,
    },
    /// An object, or a reference.
    Texture {
        is_surface: bool,
    },
    /// A texture or surface as a port has it.
    PortTexture,
    Struct(Struct),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Struct {
    pub name: String,
    pub bytes: usize,
    /// Each lies where the rule puts it.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Field {
    pub name: String,
    pub offset: usize,
    pub element: ElementType,
    /// More than 1 for an array.
    pub count: usize,
}

impl Field {
    pub fn end(&self) -> usize {
        self.offset + self.count * self.element.bytes()
    }
}

/// Where a pointer or texture lies.
#[derive(Clone, Copy)]
pub(crate) struct LinkPlace<'a> {
    pub at: usize,
    /// The struct that it is a field of, or nothing.
    pub owner: &'a str,
    pub name: &'a str,
    pub element: &'a ElementType,
}

impl LinkPlace<'_> {
    pub fn moved_by(self, bytes: usize) -> Self {
        Self { at: self.at + bytes, ..self }
    }

    pub fn bytes(&self) -> std::ops::Range<usize> {
        self.at..self.at + self.element.bytes()
    }
}

/// The room that something takes.
#[derive(Clone, Copy)]
struct Room {
    bytes: usize,
    alignment: usize,
}

impl Room {
    const EMPTY: Self = Self { bytes: 0, alignment: 1 };

    fn vector(lane_bytes: usize, lanes: usize) -> Self {
        let bytes = lane_bytes * lanes;
        Self { bytes, alignment: if lanes == 3 { lane_bytes } else { bytes.min(16) } }
    }

    /// Adds a field of `count` items to a struct, and returns its offset.
    fn append(&mut self, item: Self, count: usize) -> usize {
        let offset = self.bytes.next_multiple_of(item.alignment);
        *self = Self { bytes: offset + item.bytes * count, alignment: self.alignment.max(item.alignment) };
        offset
    }

    fn padded(self) -> Self {
        Self { bytes: self.bytes.next_multiple_of(self.alignment), ..self }
    }
}

impl Struct {
    /// Lays out fields that are given by their name, type and count.
    pub fn new(name: &str, fields: impl IntoIterator<Item = (String, ElementType, usize)>) -> Self {
        let mut room = Room::EMPTY;
        let place = |(name, element, count): (String, ElementType, usize)| {
            let offset = room.append(Room { bytes: element.bytes(), alignment: element.alignment() }, count);
            Field { name, offset, element, count }
        };
        let fields = fields.into_iter().map(place).collect();
        Self { name: name.into(), bytes: room.padded().bytes, fields }
    }
}

/// An element in a program whose numbers may have other sizes than their own.
pub(crate) struct Placed {
    pub bytes: usize,
    alignment: usize,
    /// Each number's declared type and its offset. Pointers and textures count as `u64`s.
    pub numbers: Vec<(Scalar, usize)>,
}

/// The numbers of one type that an element holds under one name.
pub(crate) struct Leaf {
    /// Empty for a plain element, else like `.position.x`.
    pub path: String,
    pub scalar: Scalar,
    /// Whether they are bfloat16s, which are stored as their bits.
    pub is_bfloat: bool,
    pub offsets: Vec<usize>,
}

impl Leaf {
    /// The type of the values that go in and come out.
    pub fn value_type(&self) -> Scalar {
        if self.is_bfloat { Scalar::F32 } else { self.scalar }
    }

    pub fn encode(&self, number: Number, out: &mut Vec<u8>) -> Result<(), DoesNotFit> {
        self.value_type().encode(number, out)?;
        if self.is_bfloat {
            out.truncate(out.len() - 4);
            out.extend(half::bf16::from_f32(number.as_f64() as f32).to_le_bytes());
        }
        Ok(())
    }

    /// Its numbers in each of some elements, as its [`Self::value_type`].
    pub fn gather(&self, elements: &[u8], element_bytes: usize) -> Vec<u8> {
        let mut values = Vec::new();
        for element in elements.chunks_exact(element_bytes) {
            for &offset in &self.offsets {
                if self.is_bfloat {
                    values.extend([0, 0]);
                }
                values.extend(&element[offset..][..self.scalar.bytes()]);
            }
        }
        values
    }
}

impl ElementType {
    pub const BYTE: Self = Self::Numbers(Scalar::U8, 1);

    /// A number or vector, by its name in a case file.
    pub fn named(name: &str) -> Option<Self> {
        let (scalar, lanes) = name.split_once('x').unwrap_or((name, "1"));
        Some(match (scalar, lanes.parse().ok().filter(|lanes| [1, 2, 3, 4, 8, 16].contains(lanes))?) {
            ("bool", 1) => Self::Bool,
            ("bool", lanes) => Self::Numbers(Scalar::U8, lanes),
            ("bf16", 1) => Self::Bfloat,
            ("bf16", lanes) => Self::BfloatVector(lanes),
            (_, lanes) => Self::Numbers(scalar.parse().ok()?, lanes),
        })
    }

    /// How a number or vector is stored, and its lanes.
    pub fn lanes(&self) -> Option<(Scalar, usize)> {
        match *self {
            Self::Numbers(scalar, lanes) => Some((scalar, lanes)),
            Self::Bool => Some((Scalar::U8, 1)),
            Self::Bfloat => Some((Scalar::U16, 1)),
            Self::BfloatVector(lanes) => Some((Scalar::U16, lanes)),
            _ => None,
        }
    }

    pub fn is_bfloat(&self) -> bool {
        matches!(self, Self::Bfloat | Self::BfloatVector(_))
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Struct(declared) => declared.bytes,
            Self::PortTexture => PORT_TEXTURE_BYTES,
            _ => self.lanes().map_or(POINTER_BYTES, |(scalar, lanes)| scalar.bytes() * lanes),
        }
    }

    pub fn alignment(&self) -> usize {
        match self {
            Self::Struct(declared) => {
                declared.fields.iter().map(|field| field.element.alignment()).max().unwrap_or(1)
            }
            _ => self
                .lanes()
                .map_or(POINTER_BYTES, |(scalar, lanes)| Room::vector(scalar.bytes(), lanes).alignment),
        }
    }

    /// Laid out again, with each number taking the bytes that `width` says.
    pub fn placed(&self, width: &dyn Fn(Scalar) -> usize) -> Placed {
        let (mut room, mut numbers) = (Room::EMPTY, Vec::new());
        if let Some((scalar, lanes)) = self.lanes() {
            room = Room::vector(width(scalar), lanes);
            numbers.extend((0..lanes).map(|lane| (scalar, lane * width(scalar))));
        } else if self.is_link() {
            room = Room { bytes: self.bytes(), alignment: POINTER_BYTES };
            numbers.extend((0..room.bytes).step_by(POINTER_BYTES).map(|offset| (Scalar::U64, offset)));
        }
        for field in self.fields() {
            let item = field.element.placed(width);
            for _ in 0..field.count {
                let start = room.append(Room { bytes: item.bytes, alignment: item.alignment }, 1);
                numbers.extend(item.numbers.iter().map(|&(scalar, offset)| (scalar, start + offset)));
            }
        }
        Placed { bytes: room.padded().bytes, alignment: room.alignment, numbers }
    }

    pub fn fields(&self) -> &[Field] {
        if let Self::Struct(declared) = self { &declared.fields } else { &[] }
    }

    /// Whether it is a pointer or a texture.
    pub fn is_link(&self) -> bool {
        matches!(self, Self::Pointer { .. } | Self::Texture { .. } | Self::PortTexture)
    }

    pub fn holds_links(&self) -> bool {
        self.is_link() || self.fields().iter().any(|field| field.element.holds_links())
    }

    pub fn holds_textures(&self) -> bool {
        matches!(self, Self::Texture { .. } | Self::PortTexture)
            || self.fields().iter().any(|field| field.element.holds_textures())
    }

    /// Each pointer and texture in an array of `count` of these, which is called `name`.
    pub fn links<'a>(&'a self, name: &'a str, count: usize) -> Vec<LinkPlace<'a>> {
        let mut in_one = Vec::new();
        if self.is_link() {
            in_one.push(LinkPlace { at: 0, owner: "", name, element: self });
        } else if let Self::Struct(declared) = self {
            for field in &declared.fields {
                for link in field.element.links(&field.name, field.count) {
                    let owner = if link.owner.is_empty() { &declared.name } else { link.owner };
                    in_one.push(LinkPlace { at: field.offset + link.at, owner, ..link });
                }
            }
        }
        if in_one.is_empty() {
            return in_one;
        }
        let of_item = |item: usize| in_one.iter().map(move |link| link.moved_by(item * self.bytes()));
        (0..count).flat_map(of_item).collect()
    }

    /// The type as a port has it, with room for each texture's description.
    pub fn in_port(&self) -> Self {
        match self {
            Self::Texture { .. } => Self::PortTexture,
            Self::Struct(Struct { name, fields, .. }) => Self::Struct(Struct::new(
                name,
                fields.iter().map(|field| (field.name.clone(), field.element.in_port(), field.count)),
            )),
            other => other.clone(),
        }
    }

    /// Its numbers, in the arrays that they are compared in. Pointers and textures are not compared.
    pub fn leaves(&self) -> Vec<Leaf> {
        if let Some((scalar, lanes)) = self.lanes() {
            let offsets = (0..lanes).map(|lane| lane * scalar.bytes()).collect();
            return vec![Leaf { path: String::new(), scalar, is_bfloat: self.is_bfloat(), offsets }];
        }
        let of_field = |field: &Field, leaf: Leaf| {
            let starts = (field.offset..field.end()).step_by(field.element.bytes());
            let offsets =
                starts.flat_map(|start| leaf.offsets.iter().map(move |offset| start + offset)).collect();
            Leaf { path: format!(".{}{}", field.name, leaf.path), offsets, ..leaf }
        };
        self.fields()
            .iter()
            .flat_map(|field| field.element.leaves().into_iter().map(move |leaf| of_field(field, leaf)))
            .collect()
    }
}

/// As a case file spells it.
impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Numbers(scalar, 1) => write!(f, "{scalar}"),
            Self::Numbers(scalar, lanes) => write!(f, "{scalar}x{lanes}"),
            Self::Bool => f.write_str("bool"),
            Self::Bfloat => f.write_str("bf16"),
            Self::BfloatVector(lanes) => write!(f, "bf16x{lanes}"),
            Self::Pointer { to: Some(to), .. } if !to.holds_links() => write!(f, "{to}*"),
            Self::Pointer { .. } => f.write_str("void*"),
            Self::Texture { is_surface: true } => f.write_str("surface"),
            Self::Texture { .. } | Self::PortTexture => f.write_str("texture"),
            Self::Struct(declared) => f.write_str(&declared.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_struct_is_laid_out_as_cuda_does_at_any_width() {
        let field =
            |(name, element): (&str, &str)| (name.to_owned(), ElementType::named(element).unwrap(), 1);
        let declared = Struct::new("S", [("tag", "i8"), ("at", "f32x2"), ("way", "f32x3")].map(field));
        assert_eq!(
            (declared.fields.iter().map(|field| field.offset).collect(), declared.bytes),
            (vec![0, 8, 16], 32)
        );
        let wide =
            ElementType::Struct(declared).placed(&|scalar| scalar.bytes() << usize::from(scalar.is_float()));
        assert_eq!(
            (wide.numbers.iter().map(|number| number.1).collect(), wide.bytes),
            (vec![0, 16, 24, 32, 40, 48], 64)
        );
    }
}
