//! The names that a .cu file keeps to itself, which may clash when its device code is read together with another's.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::super::declarations::{Declaration, DeclarationKind, Syntax};
use super::super::preprocess::Unit;
use super::super::select::DEVICE_MEMORY;
use crate::source::lexer::tokenize;

#[derive(Clone, Default)]
pub(crate) struct PrivateNames {
    /// Of the constants, types and static functions that no header mentions.
    declared: BTreeSet<String>,
    macros: BTreeSet<String>,
}

impl PrivateNames {
    pub(super) fn of(unit: &Unit, syntax: &Syntax, all: &[Declaration], main: &Path) -> Self {
        let is_in_main = |file: u32| unit.files[file as usize] == main;
        let in_headers: HashSet<&str> =
            unit.tokens.iter().filter(|token| !is_in_main(token.at.file)).map(|token| &*token.text).collect();
        let is_private = |one: &&Declaration| match one.form {
            DeclarationKind::Function => {
                syntax.has(one, &["static", "inline", "constexpr", "__forceinline__"])
                    && one.qualifier.is_none()
            }
            DeclarationKind::Variable => !syntax.has(one, DEVICE_MEMORY) && !syntax.has(one, &["extern"]),
            DeclarationKind::Type => {
                !syntax.has(one, &["namespace"]) && one.range.clone().all(|i| syntax.at(i) != "::")
            }
            _ => false,
        };
        let names = all.iter().filter(is_private).flat_map(Declaration::names).map(|i| syntax.at(i));
        let definitions = unit.definitions.iter().filter(|line| is_in_main(line[0].at.file));
        Self {
            declared: names
                .filter(|name| *name != "operator" && !in_headers.contains(name))
                .map(String::from)
                .collect(),
            macros: definitions.map(|line| line[2].text.to_string()).collect(),
        }
    }

    /// The file's `text`, with `suffix` on each of its names that another file has too, and with its macros ended.
    pub fn apart_from(&self, others: &[&Self], text: &str, suffix: &str) -> String {
        let (tokens, mut changed) = (tokenize(text, 0), text.to_owned());
        for (number, token) in tokens.iter().enumerate().rev() {
            let clashes =
                [self].iter().chain(others).filter(|names| names.declared.contains(&*token.text)).count() > 1;
            let is_member = number > 0 && tokens[number - 1].is_any(&[".", "->"]);
            if clashes && self.declared.contains(&*token.text) && !is_member {
                changed.insert_str(token.bytes.end, suffix);
            }
        }
        self.macros.iter().fold(changed + "\n", |text, name| format!("{text}#undef {name}\n"))
    }
}
