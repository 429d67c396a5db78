//! The types in kernel signatures, in the words of a case file.
//!
//! A compiler is asked where one can build the source, so that typedefs and templates resolve.
//! Otherwise the types are read as they are spelt.

use std::collections::HashMap;
use std::fmt::Write;

use crate::base::array::Scalar;
use crate::base::element::{ElementType, Struct};
use crate::base::error::Error;
use crate::base::files;
use crate::case::types::from_c;
use crate::device::backend::{self, Api, Built, Math, ParameterKind, Program, Selector, ValueType};
use crate::source::frontend::{KernelOutline, Outline, plain_name};
use crate::source::sources::Sources;

/// A kernel parameter that a case can supply.
#[derive(Clone)]
pub(super) struct KernelInput {
    pub name: String,
    pub element: ElementType,
    pub is_pointer: bool,
}

pub(super) struct Signatures<'a> {
    outline: &'a Outline,
    built: Option<Built>,
    /// Why no compiler could be asked.
    pub problem: Option<String>,
}

/// Of structs in structs, and of pointers to them.
const MOST_NESTING: usize = 16;

fn probe_name(structure: usize, field: usize) -> String {
    format!("portproof_field_{structure}_{field}")
}

impl<'a> Signatures<'a> {
    pub fn find(outline: &'a Outline, sources: &Sources, instances: &[String]) -> Result<Self, Error> {
        // A field is described as the one parameter of a kernel made for the purpose.
        let (mut probes, mut kernels) = (String::new(), instances.to_vec());
        for (at, structure) in outline.structs.iter().enumerate() {
            for (index, field) in structure.fields.iter().enumerate() {
                let _ = writeln!(
                    probes,
                    "__global__ void {}(decltype({}::{})*) {{}}",
                    probe_name(at, index),
                    structure.name,
                    field.name
                );
                kernels.push(probe_name(at, index));
            }
        }
        let scratch = files::scratch_folder()?;
        let mut with_probes = sources.clone();
        with_probes.files.push(scratch.path().join("probes.cu"));
        files::write(&with_probes.files[sources.files.len()], probes.as_bytes())?;
        let symbols: Vec<String> = outline.symbols.iter().map(|symbol| symbol.name.clone()).collect();
        let build = |api: Api, sources: &Sources| {
            let program = Program {
                sources: sources.clone(),
                flags: vec![],
                math: Math::Strict,
                kernels: kernels.clone(),
                symbols: symbols.clone(),
                probe: None,
            };
            backend::open(Selector::any(api).first()?)?.build(&program)
        };
        // A private field does not let itself be probed.
        let build = |api: Api| {
            build(api, &with_probes)
                .or_else(|error| if probes.is_empty() { Err(error) } else { build(api, sources) })
        };
        let built = build(Api::Cuda).or_else(|_| build(Api::Host));
        Ok(Self { outline, problem: built.as_ref().err().map(ToString::to_string), built: built.ok() })
    }

    fn compiled(&self, kernel: &str, position: usize) -> Option<ParameterKind> {
        let found = self.built.as_ref()?.kernels.iter().find(|known| known.name == kernel)?;
        Some(found.parameters.get(position)?.kind)
    }

    /// A type by what the compiler says of it, or else by its spelling.
    fn element(&self, compiled: Option<ValueType>, spelling: &str, depth: usize) -> Option<ElementType> {
        let words = spelling.split(|c: char| c.is_whitespace() || "*&[]".contains(c));
        let qualifiers = [
            "",
            "const",
            "volatile",
            "struct",
            "__restrict__",
            "__restrict",
            "__grid_constant__",
            "__device__",
            "__constant__",
        ];
        let bare = words.filter(|word| !qualifiers.contains(word)).collect::<Vec<_>>().join(" ");
        match compiled {
            Some(ValueType::Pointer) => None,
            _ if from_c(&bare).is_some_and(|ours| ours.is_link()) => from_c(&bare),
            Some(ValueType::Struct { .. }) | None => {
                let is_it = |name: &str| name == bare || name.ends_with(&format!("::{bare}"));
                match self.outline.structs.iter().position(|known| is_it(&known.name)) {
                    Some(number) => self.structure(number, depth),
                    None => from_c(&bare),
                }
            }
            Some(ValueType::Bool) => Some(ElementType::Bool),
            Some(ValueType::Number { scalar, lanes, .. }) => Some(ElementType::Numbers(scalar, lanes)),
        }
    }

    /// The parameters of a kernel, or the one that a case cannot supply.
    pub fn parameters(&self, kernel: &KernelOutline, instance: &str) -> Result<Vec<KernelInput>, String> {
        let each = kernel.parameters.iter().enumerate().map(|(position, parameter)| {
            let name = parameter.name.clone().unwrap_or_else(|| format!("argument{}", position + 1));
            let stars = parameter.spelling.matches(['*', '[']).count();
            let (is_pointer, element) = match self.compiled(instance, position) {
                Some(ParameterKind::Pointer { to: None, .. }) => (true, Some(ElementType::BYTE)),
                Some(ParameterKind::Pointer { to, .. }) => (true, self.element(to, &parameter.spelling, 0)),
                Some(ParameterKind::Value(value)) => {
                    (false, self.element(Some(value), &parameter.spelling, 0))
                }
                _ if stars > 1 => (true, None),
                _ => (stars > 0, self.element(None, &parameter.spelling, 0)),
            };
            let element = element.filter(|element| !(is_pointer && element.holds_links()));
            let refuse = || format!("no type could be written for `{} {name}`", parameter.spelling);
            Ok(KernelInput { element: element.ok_or_else(refuse)?, name, is_pointer })
        });
        each.collect()
    }

    /// The type of a variable that is declared so, if it is or holds a pointer or a texture.
    pub fn link_variable(&self, declared: &str) -> Option<ElementType> {
        match declared.split_once('<') {
            Some((kind, _)) => Some(ElementType::Texture { is_surface: kind.trim() == "surface" }),
            None => self.with_star(None, declared, 0).filter(ElementType::holds_links),
        }
    }

    /// The type of a field or variable, which may be a pointer.
    fn with_star(&self, compiled: Option<ValueType>, spelling: &str, depth: usize) -> Option<ElementType> {
        match spelling.matches('*').count() {
            _ if spelling.contains('&') => None,
            0 => self.element(compiled, spelling, depth),
            1 => {
                let to = self
                    .element(None, spelling, depth)
                    .or(spelling.contains("void").then_some(ElementType::BYTE))?;
                (!to.holds_links()).then(|| ElementType::Pointer { to: Some(to.into()), is_const: false })
            }
            _ => None,
        }
    }

    /// One of the outline's structs, if each of its fields has a type here.
    fn structure(&self, number: usize, depth: usize) -> Option<ElementType> {
        let structure = &self.outline.structs[number];
        if depth == MOST_NESTING || structure.fields.is_empty() {
            return None;
        }
        let fields = structure.fields.iter().enumerate().map(|(index, field)| {
            let compiled = match self.compiled(&probe_name(number, index), 0) {
                Some(ParameterKind::Pointer { to, .. }) => to,
                _ => None,
            };
            let element = self.with_star(compiled, &field.spelling, depth + 1)?;
            let count = field
                .extents
                .iter()
                .try_fold(1u32, |count, extent| count.checked_mul(extent.parse().ok()?))?;
            (element.bytes() < 1 << 24).then(|| (field.name.clone(), element, count as usize))
        });
        Some(ElementType::Struct(Struct::new(
            &plain_name(&structure.name),
            fields.collect::<Option<Vec<_>>>()?,
        )))
    }

    /// The type and length of each variable.
    pub fn symbols(&self) -> HashMap<&str, (ElementType, usize)> {
        let symbols = self.built.iter().flat_map(|built| &built.symbols);
        // One that holds structs is taken for words.
        let describe = |symbol: &backend::Symbol| {
            let scalar = symbol.scalar.unwrap_or(if symbol.bytes.is_multiple_of(4) {
                Scalar::F32
            } else {
                Scalar::U8
            });
            (ElementType::Numbers(scalar, 1), symbol.bytes / scalar.bytes())
        };
        symbols.map(|symbol| (symbol.name.as_str(), describe(symbol))).collect()
    }
}
