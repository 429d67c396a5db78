//! What `capture` needs of types: structs from the members that a compiler shows, and how they are stored.

use crate::base::array::Scalar;
use crate::base::element::{ElementType, Field, Struct};

/// A field whose name starts so stands for bytes that no member is known to hold.
pub(super) const UNNAMED: &str = "bytes_at_";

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
            let (element, count) = (ElementType::Numbers(scalar, 1), (end - offset) / scalar.bytes());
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

impl ElementType {
    /// The type and number of the values in a file that holds one of these.
    pub fn stored_as(&self) -> (Scalar, usize) {
        self.lanes().unwrap_or((Scalar::U8, self.bytes()))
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
            Self::BfloatVector(_) | Self::PortTexture => false,
            _ => true,
        }
    }
}
