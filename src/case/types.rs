//! Element types, laid out as CUDA lays them out: numbers, vectors, and structs of those.

use super::file::{Table, in_order};
use super::syntax::At;
use super::text::CaseText;
use crate::array::Scalar;
use crate::error::{Error, suggest};

/// The most that CUDA passes to a kernel by value.
const MOST_STRUCT_BYTES: usize = 32764;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct ElementType {
    pub name: String,
    pub bytes: usize,
    alignment: usize,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Form {
    /// A number, or a vector of this many.
    Numbers(Scalar, usize),
    Struct(Vec<Field>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Field {
    pub name: String,
    pub offset: usize,
    pub element: ElementType,
    /// The length, if the field is an array.
    pub count: Option<usize>,
}

/// The numbers of one type that an element holds under one name.
pub(super) struct Leaf {
    /// Empty for a plain element, else like `.position.x`.
    pub path: String,
    pub scalar: Scalar,
    pub offsets: Vec<usize>,
}

impl ElementType {
    fn numbers(name: &str) -> Option<Self> {
        let (scalar, lanes) = name.split_once('x').unwrap_or((name, "1"));
        let scalar = if scalar == "bool" { Scalar::U8 } else { scalar.parse().ok()? };
        let lanes = lanes.parse().ok().filter(|lanes| [1, 2, 3, 4, 8, 16].contains(lanes))?;
        let bytes = lanes * scalar.bytes();
        let alignment = if lanes == 3 { scalar.bytes() } else { bytes.min(16) };
        Some(Self { name: name.to_owned(), bytes, alignment, form: Form::Numbers(scalar, lanes) })
    }

    pub fn leaves(&self) -> Vec<Leaf> {
        match &self.form {
            Form::Numbers(scalar, lanes) => {
                let offsets = (0..*lanes).map(|lane| lane * scalar.bytes()).collect();
                vec![Leaf { path: String::new(), scalar: *scalar, offsets }]
            }
            Form::Struct(fields) => fields.iter().flat_map(Field::leaves).collect(),
        }
    }
}

impl Field {
    fn leaves(&self) -> impl Iterator<Item = Leaf> {
        self.element.leaves().into_iter().map(|leaf| {
            let starts = (0..self.count.unwrap_or(1)).map(|item| self.offset + item * self.element.bytes);
            let offsets =
                starts.flat_map(|start| leaf.offsets.iter().map(move |offset| start + offset)).collect();
            Leaf { path: format!(".{}{}", self.name, leaf.path), scalar: leaf.scalar, offsets }
        })
    }
}

/// The structs of a case.
#[derive(Clone, Debug, Default)]
pub(super) struct Types(pub Vec<ElementType>);

impl Types {
    /// A struct may use those that are declared above it.
    pub fn declare(text: &CaseText, structs: &Table<Table<At<String>>>) -> Result<Self, Error> {
        let mut types = Self::default();
        for (name, entries) in in_order(structs) {
            let (mut fields, mut bytes, mut alignment) = (Vec::new(), 0usize, 1);
            for (field, spelling) in in_order(entries) {
                super::script::check_identifier(field).map_err(|why| text.error(&field.span, why))?;
                let (element, count) =
                    types.field_type(spelling).map_err(|why| text.error(&spelling.span, why))?;
                let offset = bytes.next_multiple_of(element.alignment);
                bytes = offset.saturating_add(element.bytes.saturating_mul(count.unwrap_or(1)));
                if bytes > MOST_STRUCT_BYTES {
                    return Err(text.error(
                        &spelling.span,
                        format!("a struct may have at most {MOST_STRUCT_BYTES} bytes"),
                    ));
                }
                alignment = alignment.max(element.alignment);
                fields.push(Field { name: field.value.clone(), offset, element, count });
            }
            if fields.is_empty() {
                return Err(text.error(&name.span, "a struct needs at least one field"));
            }
            let bytes = bytes.next_multiple_of(alignment);
            types.0.push(ElementType {
                name: name.value.clone(),
                bytes,
                alignment,
                form: Form::Struct(fields),
            });
        }
        Ok(types)
    }

    fn field_type(&self, spelling: &str) -> Result<(ElementType, Option<usize>), String> {
        let Some((name, count)) = spelling.split_once('[') else { return Ok((self.find(spelling)?, None)) };
        let count =
            count.strip_suffix(']').and_then(|count| count.trim().parse().ok()).filter(|&count| count > 0);
        Ok((self.find(name.trim())?, Some(count.ok_or("an array field is written like `f32[5]`")?)))
    }

    pub fn find(&self, name: &str) -> Result<ElementType, String> {
        let declared = || self.0.iter().find(|known| known.name == name).cloned();
        ElementType::numbers(name).or_else(declared).ok_or_else(|| match from_c(name) {
            Some(ours) => format!("`{name}` is written `{ours}` here"),
            None if name.ends_with('*') => {
                "a struct cannot hold a pointer: OpenCL has no way to pass one".into()
            }
            None => {
                let known = Scalar::ALL
                    .map(Scalar::name)
                    .into_iter()
                    .chain(self.0.iter().map(|known| known.name.as_str()));
                format!("there is no type `{name}`{}", suggest(name, known))
            }
        })
    }
}

/// Our name for a number or vector type as CUDA or NumPy spells it.
pub(super) fn from_c(spelling: &str) -> Option<String> {
    let scalar = |name: &str| {
        Some(match name.trim_start_matches("std::").trim_end_matches("_t") {
            "float" | "float32" => "f32",
            "double" | "float64" => "f64",
            "half" | "__half" | "float16" => "f16",
            "bool" => "bool",
            "char" | "signed char" | "int8" => "i8",
            "unsigned char" | "uchar" | "uint8" => "u8",
            "short" | "short int" | "int16" => "i16",
            "unsigned short" | "ushort" | "uint16" => "u16",
            "int" | "int32" => "i32",
            "unsigned" | "unsigned int" | "uint" | "uint32" => "u32",
            "long" | "long int" | "long long" | "longlong" | "int64" | "ptrdiff" => "i64",
            "unsigned long" | "ulong" | "unsigned long long" | "ulonglong" | "uint64" | "size" => "u64",
            _ => return None,
        })
    };
    scalar(spelling).map(str::to_owned).or_else(|| {
        let lane = spelling.strip_suffix(['2', '3', '4'])?;
        Some(format!("{}x{}", scalar(lane)?, &spelling[lane.len()..]))
    })
}
