//! The types in kernel signatures, in the words of a case file.
//!
//! A compiler is asked where one can build the source, so that typedefs and templates resolve.
//! Otherwise the types are read as they are spelt.

use std::collections::HashMap;
use std::fmt::Write;

use crate::base::error::Error;
use crate::base::files;
use crate::case::types::from_c;
use crate::device::backend::{self, Api, Built, Math, ParameterKind, Program, Selector, ValueType};
use crate::source::frontend::{KernelOutline, Outline, plain_name};
use crate::source::sources::Sources;

/// A kernel parameter that a case can supply.
pub(super) struct Slot {
    pub name: String,
    /// A type name of the case format.
    pub element: String,
    pub is_pointer: bool,
}

pub(super) struct Signatures<'a> {
    outline: &'a Outline,
    built: Option<Built>,
    /// Why no compiler could be asked.
    pub problem: Option<String>,
}

pub(super) fn is_link(element: &str) -> bool {
    element.ends_with('*') || matches!(element, "texture" | "surface")
}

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
    fn element(&self, compiled: Option<ValueType>, spelling: &str) -> Option<String> {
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
            _ if from_c(&bare).is_some_and(|ours| is_link(&ours)) => from_c(&bare),
            Some(ValueType::Struct { .. }) | None => {
                let is_it = |name: &&String| **name == bare || name.ends_with(&format!("::{bare}"));
                let declared = self.outline.structs.iter().map(|known| &known.name).find(is_it);
                declared.map(|name| plain_name(name)).or_else(|| from_c(&bare))
            }
            Some(number) => Some(number.to_string()),
        }
    }

    /// The parameters of a kernel, or the one that a case cannot supply.
    pub fn parameters(&self, kernel: &KernelOutline, instance: &str) -> Result<Vec<Slot>, String> {
        let each = kernel.parameters.iter().enumerate().map(|(position, parameter)| {
            let name = parameter.name.clone().unwrap_or_else(|| format!("argument{}", position + 1));
            let stars = parameter.spelling.matches(['*', '[']).count();
            let (is_pointer, element) = match self.compiled(instance, position) {
                Some(ParameterKind::Pointer { to: None, .. }) => (true, Some("u8".into())),
                Some(ParameterKind::Pointer { to, .. }) => (true, self.element(to, &parameter.spelling)),
                Some(ParameterKind::Value(value)) => (false, self.element(Some(value), &parameter.spelling)),
                _ => (stars > 0, self.element(None, &parameter.spelling).filter(|_| stars < 2)),
            };
            let element = element
                .filter(|element| self.can_declare(element, 0) && !(is_pointer && self.holds_links(element)));
            let refuse = || format!("no type could be written for `{} {name}`", parameter.spelling);
            Ok(Slot { element: element.ok_or_else(refuse)?, name, is_pointer })
        });
        each.collect()
    }

    /// The type of a variable that is declared so, if it is or holds a pointer or a texture.
    pub fn link_variable(&self, declared: &str) -> Option<String> {
        let element = match declared.split_once('<') {
            Some((kind, _)) => Some(kind.trim().to_owned()),
            None => self.with_star(None, declared),
        };
        element.filter(|element| self.can_declare(element, 0) && self.holds_links(element))
    }

    /// The type of a field or variable, which may be a pointer.
    fn with_star(&self, compiled: Option<ValueType>, spelling: &str) -> Option<String> {
        match spelling.matches('*').count() {
            _ if spelling.contains('&') => None,
            0 => self.element(compiled, spelling),
            1 => self
                .element(None, spelling)
                .or(spelling.contains("void").then(|| "u8".into()))
                .map(|to| to + "*"),
            _ => None,
        }
    }

    /// For a type that can be declared.
    fn holds_links(&self, element: &str) -> bool {
        is_link(element)
            || self
                .fields(element)
                .is_some_and(|fields| fields.iter().any(|field| self.holds_links(&field.1)))
    }

    fn can_declare(&self, element: &str, depth: usize) -> bool {
        if let Some(to) = element.strip_suffix('*') {
            return self.can_declare(to, depth + 1) && !self.holds_links(to);
        }
        let is_struct = self.outline.structs.iter().any(|known| plain_name(&known.name) == element);
        !is_struct
            || depth < 16
                && self
                    .fields(element)
                    .is_some_and(|fields| fields.iter().all(|f| self.can_declare(&f.1, depth + 1)))
    }

    /// A struct's fields as name, type and count; `None` if it is no struct, or a field has no type here.
    pub fn fields(&self, element: &str) -> Option<Vec<(String, String, usize)>> {
        let (at, structure) =
            self.outline.structs.iter().enumerate().find(|(_, known)| plain_name(&known.name) == element)?;
        let each = structure.fields.iter().enumerate().map(|(index, field)| {
            let compiled = match self.compiled(&probe_name(at, index), 0) {
                Some(ParameterKind::Pointer { to, .. }) => to,
                _ => None,
            };
            let element = self.with_star(compiled, &field.spelling)?;
            let count = field
                .extents
                .iter()
                .try_fold(1usize, |count, extent| count.checked_mul(extent.parse().ok()?))?;
            Some((field.name.clone(), element, count))
        });
        each.collect::<Option<Vec<_>>>().filter(|fields| !fields.is_empty())
    }

    /// The type and length of each variable.
    pub fn symbols(&self) -> HashMap<&str, (String, usize)> {
        let symbols = self.built.iter().flat_map(|built| &built.symbols);
        // One that holds structs is taken for words.
        let describe = |symbol: &backend::Symbol| {
            let scalar = symbol.scalar.unwrap_or(if symbol.bytes.is_multiple_of(4) {
                crate::base::array::Scalar::F32
            } else {
                crate::base::array::Scalar::U8
            });
            (scalar.to_string(), symbol.bytes / scalar.bytes())
        };
        symbols.map(|symbol| (symbol.name.as_str(), describe(symbol))).collect()
    }
}
