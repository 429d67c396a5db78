//! Writes case files, for `init`, `capture` and `explain`. Whatever text it is given stays text.

use std::path::Path;

use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, Value};

use super::params::escaped;
use crate::base::element::ElementType;
use crate::base::error::Error;
use crate::source::sources::Sources;

/// The tables, in the order in which a file has them.
const TABLES: [&str; 10] = [
    "application",
    "params",
    "structs",
    "buffers",
    "symbols",
    "limits",
    "outputs",
    "tolerances",
    "unchecked",
    "ports",
];

#[derive(Clone)]
pub(crate) struct CaseWriter {
    document: DocumentMut,
}

/// Each line as a comment.
fn comment<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    lines.into_iter().map(|line| format!("# {}\n", line.replace(char::is_control, " "))).collect()
}

pub(crate) fn array(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    Value::Array(items.into_iter().collect())
}

pub(crate) fn one_to_a_line(items: impl IntoIterator<Item = String>) -> Array {
    let mut list: Array = items.into_iter().collect();
    list.iter_mut().for_each(|item| item.decor_mut().set_prefix("\n    "));
    list.set_trailing_comma(true);
    list.set_trailing("\n");
    list
}

/// A script as a multi-line string, if it can be one.
pub(crate) fn script(text: &str) -> Value {
    format!("'''\n{text}'''").parse().unwrap_or_else(|_| text.into())
}

/// The keys that say what to compile. `shown` gives the path that the case has for a file or folder.
pub(crate) fn code(
    sources: &Sources,
    flags: &[String],
    shown: impl Fn(&Path) -> Result<String, Error>,
) -> Result<Table, Error> {
    let paths = |paths: &[std::path::PathBuf]| {
        paths.iter().map(|path| Ok(escaped(&shown(path)?))).collect::<Result<Array, Error>>()
    };
    let defines: InlineTable = sources.defines.iter().map(|(name, value)| (name, escaped(value))).collect();
    let files = paths(&sources.files)?;
    let mut keys = Table::new();
    keys["source"] = match files.get(0) {
        Some(only) if files.len() == 1 => only.clone().into(),
        _ => files.into(),
    };
    if !sources.include_dirs.is_empty() {
        keys["include_dirs"] = paths(&sources.include_dirs)?.into();
    }
    if !defines.is_empty() {
        keys["defines"] = defines.into();
    }
    if !flags.is_empty() {
        keys["flags"] = array(flags).into();
    }
    Ok(keys)
}

impl CaseWriter {
    pub fn new() -> Self {
        let mut document = DocumentMut::new();
        document["format"] = 1.into();
        for (name, position) in TABLES.into_iter().zip(1..) {
            let mut table = Table::new();
            table.set_position(Some(position));
            // An empty one is then left out.
            table.set_implicit(true);
            document[name] = table.into();
        }
        Self { document }
    }

    /// Sets a key at the top of the file, after those that are there.
    pub fn set(&mut self, key: &str, value: impl Into<Item>) {
        self.document[key] = value.into();
    }

    pub fn extend(&mut self, keys: Table) {
        self.document.extend(keys);
    }

    /// Puts a comment above a key at the top of the file. With no lines, that is an empty line.
    pub fn describe<'a>(&mut self, key: &str, lines: impl IntoIterator<Item = &'a str>) {
        if let Some(mut found) = self.document.key_mut(key) {
            let gap = if key == "format" { "" } else { "\n" };
            found.leaf_decor_mut().set_prefix(format!("{gap}{}", comment(lines)));
        }
    }

    pub fn table(&mut self, name: &str) -> &mut Table {
        self.document[name].as_table_mut().expect("it is one of the tables")
    }

    /// Puts a comment beside a table's name.
    pub fn describe_table(&mut self, name: &str, words: &str) {
        self.table(name).decor_mut().set_suffix(format!("   # {words}"));
    }

    /// Declares the structs in a type, each after those that it holds.
    pub fn declare(&mut self, element: &ElementType) {
        match element {
            ElementType::Pointer { to: Some(to), .. } if !to.holds_links() => self.declare(to),
            ElementType::Struct(declared) if !self.table("structs").contains_key(&declared.name) => {
                let mut fields = InlineTable::new();
                for field in &declared.fields {
                    self.declare(&field.element);
                    let count = if field.count > 1 { format!("[{}]", field.count) } else { String::new() };
                    fields.insert(&field.name, format!("{}{count}", field.element).into());
                }
                self.table("structs")[&declared.name] = fields.into();
            }
            _ => {}
        }
    }

    /// The entry of a buffer or symbol: its type, and then `keys`.
    pub fn buffer<'k>(
        &mut self,
        element: &ElementType,
        keys: impl IntoIterator<Item = (&'k str, Value)>,
    ) -> Item {
        self.declare(element);
        InlineTable::from_iter([("type", element.to_string().into())].into_iter().chain(keys)).into()
    }

    /// Ends the file with `[ports]`, and an example of one.
    pub fn suggest_port(&mut self, name: &str) {
        self.table("ports").set_implicit(false);
        self.document.set_trailing(format!(
            "# {name} = \"port.cl\"   # with no port, the source is migrated on the fly\n"
        ));
    }

    pub fn text(&self) -> String {
        self.document.to_string()
    }
}
