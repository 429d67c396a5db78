//! Names that a script can use, as near as can be to those in the source.

use std::collections::HashSet;

use crate::capture::types::{Struct, Type};
use crate::case::check_name;
use crate::source::frontend::plain_name;

/// A struct is made by a function of its name, which must not hide one of these.
const FUNCTIONS: [&str; 19] = [
    "launch",
    "observe",
    "swap",
    "write",
    "fill",
    "copy",
    "read",
    "offset",
    "len",
    "local",
    "texture",
    "surface",
    "linear_texture",
    "points",
    "bool",
    "f32",
    "u64",
    "bf16",
    "contains",
];

pub(super) struct Names {
    taken: HashSet<String>,
    /// Each after those that it holds.
    pub structs: Vec<(Struct, String)>,
}

/// `wanted`, or the like of it that is not a reserved word.
pub(super) fn usable(wanted: &str) -> String {
    let plain = plain_name(wanted);
    let choices = [plain.clone(), format!("{plain}_"), format!("x{plain}")];
    choices.into_iter().find(|name| check_name(name).is_ok()).unwrap_or_else(|| "x".into())
}

impl Names {
    /// Symbols must keep the names that they have.
    pub fn new(symbols: impl Iterator<Item = String>) -> Self {
        Self { taken: symbols.collect(), structs: Vec::new() }
    }

    pub fn fresh(&mut self, wanted: &str) -> String {
        let stem = usable(wanted);
        let mut names = [stem.clone()]
            .into_iter()
            .chain((2..).map(|number| format!("{}_{number}", stem.trim_end_matches('_'))));
        names.find(|name| self.taken.insert(name.clone())).unwrap_or(stem)
    }

    /// A type as a case file spells it. That declares the structs in it.
    pub fn of_type(&mut self, element: &Type) -> String {
        match element {
            Type::Numbers(scalar, 1) => scalar.to_string(),
            Type::Numbers(scalar, lanes) => format!("{scalar}x{lanes}"),
            Type::Bool => "bool".into(),
            Type::Bfloat => "bf16".into(),
            Type::Texture { is_surface } => if *is_surface { "surface" } else { "texture" }.into(),
            Type::Pointer { to: Some(to), .. } if !to.holds_links() => self.of_type(to) + "*",
            Type::Pointer { .. } => "void*".into(),
            Type::Struct(declared) => {
                if let Some((_, name)) = self.structs.iter().find(|(known, _)| known == declared) {
                    return name.clone();
                }
                declared.fields.iter().for_each(|field| drop(self.of_type(&field.element)));
                let suffix = if FUNCTIONS.contains(&declared.name.as_str()) { "_" } else { "" };
                let name = self.fresh(&format!("{}{suffix}", declared.name));
                self.structs.push((declared.clone(), name.clone()));
                name
            }
        }
    }
}
