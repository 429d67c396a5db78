//! Names that a script can use, as near as can be to those in the source.

use std::collections::HashSet;

use crate::base::element::Field;
use crate::base::element::{ElementType, Struct};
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

pub(super) struct ScriptNames {
    taken: HashSet<String>,
    /// Each after those that it holds.
    pub structs: Vec<(Struct, Struct)>,
}

/// `wanted`, or the like of it that is not a reserved word.
pub(super) fn usable(wanted: &str) -> String {
    let plain = plain_name(wanted);
    let choices = [plain.clone(), format!("{plain}_"), format!("x{plain}")];
    choices.into_iter().find(|name| check_name(name).is_ok()).unwrap_or_else(|| "x".into())
}

impl ScriptNames {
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

    /// The type with names that a case file can have. That declares the structs in it.
    pub fn of_type(&mut self, element: &ElementType) -> ElementType {
        match element {
            ElementType::Pointer { to: Some(to), is_const } if !to.holds_links() => {
                ElementType::Pointer { to: Some(self.of_type(to).into()), is_const: *is_const }
            }
            ElementType::Struct(declared) => {
                if let Some((_, renamed)) = self.structs.iter().find(|(known, _)| known == declared) {
                    return ElementType::Struct(renamed.clone());
                }
                let field = |field: &Field| Field {
                    name: usable(&field.name),
                    element: self.of_type(&field.element),
                    ..*field
                };
                let fields = declared.fields.iter().map(field).collect();
                let suffix = if FUNCTIONS.contains(&declared.name.as_str()) { "_" } else { "" };
                let name = self.fresh(&format!("{}{suffix}", declared.name));
                let renamed = Struct { name, fields, bytes: declared.bytes };
                self.structs.push((declared.clone(), renamed.clone()));
                ElementType::Struct(renamed)
            }
            other => other.clone(),
        }
    }
}
