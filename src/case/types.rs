//! Element types, laid out as CUDA lays them out: numbers, vectors, pointers, textures, and structs of those.

use super::Param;
use super::file::{Table, in_order};
use super::script::Formulas;
use super::syntax::At;
use super::text::CaseText;
use crate::base::array::{DoesNotFit, Number, Scalar};
use crate::base::error::{Error, suggest};
use crate::device::backend::PORT_TEXTURE_BYTES;
use crate::device::probe::Shape;

/// The most that CUDA passes to a kernel by value.
const MOST_STRUCT_BYTES: usize = 32764;

pub(super) const NO_LINKS_IN_BUFFERS: &str = "a buffer cannot hold pointers or textures, which OpenCL 1.2 does not keep valid in memory; a symbol or a struct argument can";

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
    /// `None` is for `void*`.
    Pointer(Option<Box<ElementType>>),
    /// A texture or surface: an object, or a reference.
    Texture,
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

    /// Appends the stored number that `bytes` start with, as its [`Self::value_type`].
    pub fn widen(&self, bytes: &[u8], out: &mut Vec<u8>) {
        if self.is_bfloat {
            out.extend([0, 0]);
        }
        out.extend(&bytes[..self.scalar.bytes()]);
    }
}

impl ElementType {
    fn numbers(name: &str) -> Option<Self> {
        let (scalar, lanes) = name.split_once('x').unwrap_or((name, "1"));
        let scalar = match scalar {
            "bool" => Scalar::U8,
            "bf16" => Scalar::U16,
            _ => scalar.parse().ok()?,
        };
        let lanes = lanes.parse().ok().filter(|lanes| [1, 2, 3, 4, 8, 16].contains(lanes))?;
        let bytes = lanes * scalar.bytes();
        let alignment = if lanes == 3 { scalar.bytes() } else { bytes.min(16) };
        Some(Self { name: name.to_owned(), bytes, alignment, form: Form::Numbers(scalar, lanes) })
    }

    pub fn is_bfloat(&self) -> bool {
        matches!(self.form, Form::Numbers(..)) && self.name.starts_with("bf16")
    }

    fn link(name: &str, form: Form) -> Self {
        Self { name: name.to_owned(), bytes: 8, alignment: 8, form }
    }

    /// Whether it is or holds a pointer or a texture.
    pub fn holds_links(&self) -> bool {
        match &self.form {
            Form::Numbers(..) => false,
            Form::Struct(fields) => fields.iter().any(|field| field.element.holds_links()),
            Form::Pointer(_) | Form::Texture => true,
        }
    }

    /// Its fields that are or hold pointers or textures.
    pub fn links(&self) -> impl Iterator<Item = &Field> {
        let fields = if let Form::Struct(fields) = &self.form { &fields[..] } else { &[] };
        fields.iter().filter(|field| field.element.holds_links())
    }

    /// The type as a port has it, with room for each texture's description. That room is a multiple of
    /// every alignment, so padding stays as it is.
    pub fn in_port(&self) -> Self {
        let mut wide = self.clone();
        match &mut wide.form {
            Form::Texture => wide.bytes = PORT_TEXTURE_BYTES,
            Form::Struct(fields) => {
                for field in fields {
                    let element = field.element.in_port();
                    field.offset += wide.bytes - self.bytes;
                    wide.bytes += (element.bytes - field.element.bytes) * field.count.unwrap_or(1);
                    field.element = element;
                }
            }
            Form::Numbers(..) | Form::Pointer(_) => {}
        }
        wide
    }

    pub fn shape(&self) -> Shape {
        match &self.form {
            &Form::Numbers(scalar, lanes) => Shape::Numbers(scalar, lanes),
            Form::Struct(fields) => Shape::Struct(
                fields.iter().map(|field| (field.element.shape(), field.count.unwrap_or(1))).collect(),
            ),
            Form::Pointer(_) | Form::Texture => {
                Shape::Struct(vec![(Shape::Numbers(Scalar::U64, 1), self.bytes / 8)])
            }
        }
    }

    /// Its numbers. Pointers and textures are not compared.
    pub fn leaves(&self) -> Vec<Leaf> {
        match &self.form {
            Form::Numbers(scalar, lanes) => {
                let offsets = (0..*lanes).map(|lane| lane * scalar.bytes()).collect();
                vec![Leaf { path: String::new(), scalar: *scalar, is_bfloat: self.is_bfloat(), offsets }]
            }
            Form::Struct(fields) => fields.iter().flat_map(Field::leaves).collect(),
            Form::Pointer(_) | Form::Texture => Vec::new(),
        }
    }
}

impl Field {
    fn leaves(&self) -> impl Iterator<Item = Leaf> {
        self.element.leaves().into_iter().map(|leaf| {
            let starts = (0..self.count.unwrap_or(1)).map(|item| self.offset + item * self.element.bytes);
            let offsets =
                starts.flat_map(|start| leaf.offsets.iter().map(move |offset| start + offset)).collect();
            Leaf { path: format!(".{}{}", self.name, leaf.path), offsets, ..leaf }
        })
    }
}

/// The structs of a case.
#[derive(Clone, Debug, Default)]
pub(super) struct Types(pub Vec<ElementType>);

impl Types {
    /// A struct may use those that are declared above it.
    pub fn declare(
        text: &CaseText,
        structs: &Table<Table<At<String>>>,
        formulas: &Formulas,
    ) -> Result<Self, Error> {
        let mut types = Self::default();
        for (name, entries) in in_order(structs) {
            let (mut fields, mut bytes, mut alignment) = (Vec::new(), 0usize, 1);
            for (field, spelling) in in_order(entries) {
                super::script::check_identifier(field).map_err(|why| text.error(&field.span, why))?;
                let (element, count) =
                    types.field_type(spelling, formulas).map_err(|why| text.error(&spelling.span, why))?;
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

    fn field_type(
        &self,
        spelling: &str,
        formulas: &Formulas,
    ) -> Result<(ElementType, Option<usize>), String> {
        let Some((name, count)) = spelling.split_once('[') else { return Ok((self.find(spelling)?, None)) };
        let formula = count.strip_suffix(']').filter(|formula| !formula.contains(['[', '$']));
        let formula = formula.ok_or("an array field is written like `f32[5]` or `f32[order + 1]`")?;
        match formulas.number(&Param::Text(formula.into())).map_err(|error| error.message)? {
            Number::Integer(count @ 1..) => {
                Ok((self.find(name.trim())?, Some(usize::try_from(count).unwrap_or(usize::MAX))))
            }
            other => Err(format!("an array's length must be a whole number of at least 1, not {other}")),
        }
    }

    pub fn find(&self, name: &str) -> Result<ElementType, String> {
        if let Some(to) = name.strip_suffix('*').map(str::trim) {
            let to = if to == "void" { None } else { Some(Box::new(self.find_plain(to)?)) };
            if to.as_ref().is_some_and(|to| to.holds_links()) {
                return Err(NO_LINKS_IN_BUFFERS.into());
            }
            return Ok(ElementType::link(name, Form::Pointer(to)));
        }
        self.find_plain(name)
    }

    fn find_plain(&self, name: &str) -> Result<ElementType, String> {
        let texture =
            || matches!(name, "texture" | "surface").then(|| ElementType::link(name, Form::Texture));
        let declared = self.0.iter().find(|known| known.name == name).cloned();
        declared.or_else(|| ElementType::numbers(name)).or_else(texture).ok_or_else(|| match from_c(name) {
            Some(ours) => format!("`{name}` is written `{ours}` here"),
            None if name.ends_with('*') => NO_LINKS_IN_BUFFERS.into(),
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
            "__nv_bfloat16" | "nv_bfloat16" | "bfloat16" => "bf16",
            "bool" => "bool",
            "cudaTextureObject" => "texture",
            "cudaSurfaceObject" => "surface",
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
