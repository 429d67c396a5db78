//! The types that a case file names: numbers, vectors, pointers, textures, and the structs that it declares.

use std::collections::BTreeMap;

use super::Param;
use super::file::{Table, in_order};
use super::interpreter::{Formulas, check_identifier};
use super::syntax::At;
use super::text::CaseText;
use crate::base::array::{Number, Scalar};
use crate::base::element::{ElementType, Struct};
use crate::base::error::{Error, suggest};

/// The most that CUDA passes to a kernel by value.
const MOST_STRUCT_BYTES: usize = 32764;
const MOST_STARS: usize = 8;

/// The structs of a case.
#[derive(Clone, Debug, Default)]
pub(super) struct Types {
    pub structs: Vec<ElementType>,
    /// Each struct's layout in words, for a golden to be recognised by.
    pub settings: BTreeMap<String, String>,
}

impl Types {
    /// A struct may use those that are declared above it.
    pub fn declare(
        text: &CaseText,
        structs: &Table<Table<At<String>>>,
        formulas: &Formulas,
    ) -> Result<Self, Error> {
        let mut types = Self::default();
        let too_large = format!("a struct may have at most {MOST_STRUCT_BYTES} bytes");
        for (name, entries) in in_order(structs) {
            let (mut fields, mut spellings) = (Vec::new(), Vec::new());
            for (field, spelling) in in_order(entries) {
                check_identifier(field).map_err(|why| text.error(&field.span, why))?;
                if spelling.split_once('*').is_some_and(|(to, _)| to.trim() == name.value) {
                    return Err(text.error(&spelling.span, "a struct points to its own kind with `void*`"));
                }
                let (element, count) =
                    types.field_type(spelling, formulas).map_err(|why| text.error(&spelling.span, why))?;
                fields.push((field.value.clone(), element, count.min(MOST_STRUCT_BYTES + 1)));
                spellings.push(spelling);
            }
            if fields.is_empty() {
                return Err(text.error(&name.span, "a struct needs at least one field"));
            }
            let declared = ElementType::Struct(Struct::new(name, fields));
            let fields = || declared.fields().iter().zip(&spellings);
            if let Some((_, spelling)) = fields().find(|(field, _)| field.end() > MOST_STRUCT_BYTES) {
                return Err(text.error(&spelling.span, too_large));
            }
            let numbers = declared.leaves().into_iter().map(|leaf| {
                format!("{}: {} x {} at {}", leaf.path, leaf.offsets.len(), leaf.scalar, leaf.offsets[0])
            });
            let links = fields().filter(|(field, _)| field.element.holds_links()).map(|(field, spelling)| {
                format!(
                    ".{}: {} at {}",
                    field.name,
                    spelling.split('[').next().unwrap_or_default().trim(),
                    field.offset
                )
            });
            types
                .settings
                .insert(format!("struct {declared}"), numbers.chain(links).collect::<Vec<_>>().join(", "));
            types.structs.push(declared);
        }
        Ok(types)
    }

    /// The type of a field's items, and their number.
    fn field_type(&self, spelling: &str, formulas: &Formulas) -> Result<(ElementType, usize), String> {
        let Some((name, count)) = spelling.split_once('[') else { return Ok((self.find(spelling)?, 1)) };
        let formula = count.strip_suffix(']').filter(|formula| !formula.contains(['[', '$']));
        let formula = formula.ok_or("an array field is written like `f32[5]` or `f32[order + 1]`")?;
        match formulas.number(&Param::Text(formula.into())).map_err(|error| error.message)? {
            Number::Integer(count @ 1..) => {
                Ok((self.find(name.trim())?, usize::try_from(count).unwrap_or(usize::MAX)))
            }
            other => Err(format!("an array's length must be a whole number of at least 1, not {other}")),
        }
    }

    pub fn find(&self, name: &str) -> Result<ElementType, String> {
        if name.matches('*').count() > MOST_STARS {
            return Err(format!("a type may have at most {MOST_STARS} `*`"));
        }
        let Some(to) = name.strip_suffix('*').map(str::trim) else { return self.find_plain(name) };
        let to = if to == "void" { None } else { Some(Box::new(self.find(to)?)) };
        Ok(ElementType::Pointer { to, is_const: false })
    }

    fn find_plain(&self, name: &str) -> Result<ElementType, String> {
        let declared = self.structs.iter().find(|known| known.to_string() == name).cloned();
        declared.or_else(|| built_in(name)).ok_or_else(|| match from_c(name) {
            Some(ours) => format!("`{name}` is written `{ours}` here"),

            None => {
                let known = Scalar::ALL
                    .map(|scalar| scalar.to_string())
                    .into_iter()
                    .chain(self.structs.iter().map(ToString::to_string));
                format!("there is no type `{name}`{}", suggest(name, known))
            }
        })
    }
}

fn built_in(name: &str) -> Option<ElementType> {
    match name {
        "texture" | "surface" => Some(ElementType::Texture { is_surface: name == "surface" }),
        _ => ElementType::named(name),
    }
}

/// A number, vector or texture as CUDA or NumPy spells it.
pub(crate) fn from_c(spelling: &str) -> Option<ElementType> {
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
    scalar(spelling).and_then(built_in).or_else(|| {
        let lane = spelling.strip_suffix(['2', '3', '4'])?;
        built_in(&format!("{}x{}", scalar(lane)?, &spelling[lane.len()..]))
    })
}
