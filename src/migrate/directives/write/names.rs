//! Names and types in the generated C++. The author's names stay, unless C++ or the generated code has another use for them.

use std::collections::BTreeSet;

use crate::migrate::directives::directive::Operator;
use crate::migrate::directives::tree::{Id, Program};
use crate::migrate::directives::types::{Class, Number, Type};
use crate::migrate::tree::Constant;
use crate::source::lexer::{is_word, listed};

const RESERVED: &str = "alignas alignof and and_eq bitand bitor bool catch char8_t char16_t char32_t class compl concept const_cast \
    consteval constexpr constinit decltype delete dynamic_cast explicit export false friend mutable namespace new noexcept not not_eq \
    nullptr operator or or_eq private protected public reinterpret_cast requires static_assert static_cast template this thread_local \
    throw true try typeid typename using virtual wchar_t xor xor_eq \
    threadIdx blockIdx blockDim gridDim warpSize min isnan isinf isfinite signbit INFINITY NAN NULL EOF errno stdin stdout stderr \
    linux unix M_* atomicAdd atomic_exchange atomic_replace signed_infinity \
    std loops region launch nest work sites parallel_loops iterations routine_* struct_* \
    ix iy iz ix_* iy_* iz_* thread atomic_* partial partials element tiles is_inside tile_row tile_column";

const NAN: &str = "__builtin_nanf(\"\")";

pub(super) struct Names<'a> {
    pub program: &'a Program,
    taken: BTreeSet<&'a str>,
}

impl<'a> Names<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, taken: program.variables.iter().map(|variable| variable.name.as_str()).collect() }
    }

    fn unused(&self, mut name: String) -> String {
        while self.taken.contains(name.as_str()) {
            name.push('_');
        }
        name
    }

    pub fn of(&self, id: Id) -> String {
        let name = &self.program.variables[id].name;
        if listed(RESERVED, name) { self.unused(format!("{name}_")) } else { name.clone() }
    }

    /// That of something that serves a variable, as in `u_host`.
    pub fn beside(&self, id: Id, role: &str) -> String {
        self.unused(format!("{}_{role}", self.of(id)))
    }

    /// The parameter with a flattened array's stride along an axis, counted from the slowest.
    pub fn stride(&self, id: Id, axis: usize) -> String {
        self.beside(id, &format!("stride{axis}"))
    }

    pub fn member(name: &str) -> String {
        if listed(RESERVED, name.trim_end_matches('_')) { format!("{name}_") } else { name.into() }
    }

    pub fn ty(&self, id: Id) -> &'a Type {
        &self.program.variables[id].ty
    }

    pub fn record(&self, number: usize) -> String {
        let tag = &self.program.records[number].tag;
        let is_own = tag.chars().all(is_word)
            && self.program.records.iter().filter(|other| other.tag == *tag).count() == 1;
        if is_own && !tag.is_empty() { format!("struct_{tag}") } else { format!("struct_{number}") }
    }

    /// As in `double (*name)[8]`. With an empty name it is the type.
    pub fn declare(&self, ty: &Type, name: &str) -> String {
        let base = match ty {
            Type::Pointer(element) if element.is_array() => {
                return self.declare(element, &format!("(*{name})"));
            }
            Type::Pointer(element) => return self.declare(element, &format!("*{name}")),
            Type::Array(element, length) => {
                return self.declare(element, &format!("{name}[{}]", length.unwrap_or_default()));
            }
            Type::Void => "void".into(),
            Type::Number(number) => number.name.into(),
            Type::Record(number) => self.record(*number),
            Type::Other(spelling) => spelling.clone(),
        };
        format!("{base} {name}").trim_end().into()
    }

    pub fn spell(&self, ty: &Type) -> String {
        self.declare(ty, "")
    }

    /// A variable whose value must not be used. If it is, the result shows it.
    pub fn poisoned(&self, id: Id) -> String {
        let value = match self.ty(id).number() {
            Some(number) if number.class == Class::Real => format!(" = {NAN}"),
            Some(number) => format!(" = ({})-1", number.name),
            None => String::new(),
        };
        format!("{}{value};\n", self.declare(self.ty(id), &self.of(id)))
    }

    /// The same in a launcher, with a value by which the watch knows it.
    pub fn unset(&self, id: Id) -> String {
        if self.ty(id).is_array() {
            return self.poisoned(id);
        }
        format!(
            "{} = loops::unset<{}>();\n",
            self.declare(self.ty(id), &self.of(id)),
            self.spell(self.ty(id))
        )
    }

    /// The declarations of the constants among `variables`.
    pub fn constants(&self, variables: impl IntoIterator<Item = Id>) -> String {
        let declared = |id: Id| {
            let value = literal(self.program.variables[id].constant?, self.ty(id));
            Some(format!("const {} = {value};\n", self.declare(self.ty(id), &self.of(id))))
        };
        BTreeSet::from_iter(variables).into_iter().filter_map(declared).collect()
    }
}

/// An expression with exactly this value and type.
pub(super) fn literal(value: Constant, ty: &Type) -> String {
    let name = ty.number().map_or("int", |number| number.name);
    let text = match (value, name) {
        (Constant::Integer(0..=0x7fff_ffff), "int") => return value_text(value),
        (Constant::Integer(whole), "int") if (-0x7fff_ffff..0).contains(&whole) => {
            return format!("({whole})");
        }
        (Constant::Integer(whole), _) if whole.abs() <= 0x7fff_ffff => value_text(value),
        (Constant::Integer(whole), _) => format!("{}ull", whole as u64),
        (Constant::Float(real), "double") if real.is_finite() && real.is_sign_positive() => {
            return value_text(value);
        }
        (Constant::Float(real), "float") if real.is_finite() && real.is_sign_positive() => {
            return format!("{:?}f", real as f32);
        }
        (Constant::Float(real), _) if real.is_nan() => NAN.into(),
        (Constant::Float(_), _) => value_text(value).replace("inf", "INFINITY"),
    };
    format!("(({name}){text})")
}

fn value_text(value: Constant) -> String {
    match value {
        Constant::Integer(whole) => whole.to_string(),
        Constant::Float(real) => format!("{real:?}"),
    }
}

/// The value that a reduction's copies start from.
pub(super) fn identity(operator: Operator, ty: &Type) -> String {
    let Some(Number { bytes, class, .. }) = ty.number() else { return "0".into() };
    let half = 1_i128 << (8 * bytes - 1);
    let (least, greatest) = match class {
        Class::Real => (Constant::Float(f64::NEG_INFINITY), Constant::Float(f64::INFINITY)),
        Class::Signed => (Constant::Integer(-half), Constant::Integer(half - 1)),
        Class::Unsigned => (Constant::Integer(0), Constant::Integer(2 * half - 1)),
        Class::Bool => (Constant::Integer(0), Constant::Integer(1)),
    };
    match operator {
        Operator::Sum | Operator::BitOr | Operator::BitXor | Operator::Or => "0".into(),
        Operator::Product | Operator::And => "1".into(),
        Operator::BitAnd => literal(Constant::Integer(-1), ty),
        Operator::Max => literal(least, ty),
        Operator::Min => literal(greatest, ty),
    }
}

/// The statement that takes `part` into `total`.
pub(super) fn combine(operator: Operator, total: &str, part: &str) -> String {
    let sign = match operator {
        Operator::Max => return format!("if ({part} > {total}) {total} = {part};\n"),
        Operator::Min => return format!("if ({part} < {total}) {total} = {part};\n"),
        Operator::Sum => "+",
        Operator::Product => "*",
        Operator::BitAnd => "&",
        Operator::BitOr => "|",
        Operator::BitXor => "^",
        Operator::And => "&&",
        Operator::Or => "||",
    };
    format!("{total} = {total} {sign} {part};\n")
}
