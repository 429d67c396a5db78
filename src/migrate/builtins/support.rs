//! The OpenCL C support functions, which are kept in `support/*.cl`.
//!
//! Blank lines divide a file into items, after a first paragraph that describes the file. An item is
//! named by the first `cuda_` word outside its comments, and needs every other item that it names.
//! A line `//: T,f in float,f double,` repeats its item for each row, replacing `${T}` and `${f}`.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

/// An item comes after all that it needs.
const FILES: [&str; 8] = [
    include_str!("support/conversions.cl"),
    include_str!("support/integers.cl"),
    include_str!("support/maths.cl"),
    include_str!("support/special.cl"),
    include_str!("support/rounding.cl"),
    include_str!("support/half.cl"),
    include_str!("support/memory.cl"),
    include_str!("support/messages.cl"),
];

struct SupportItems {
    items: Vec<String>,
    positions: HashMap<String, usize>,
}

static LIBRARY: LazyLock<SupportItems> = LazyLock::new(|| {
    let items: Vec<String> =
        FILES.iter().flat_map(|file| file.split("\n\n").skip(1)).flat_map(expand).collect();
    let name = |item: &String| mentions(item).next().expect("each item has a name").to_owned();
    SupportItems { positions: items.iter().map(name).zip(0..).collect(), items }
});

fn expand(item: &str) -> Vec<String> {
    let Some((directive, rest)) = item.strip_prefix("//: ").and_then(|item| item.split_once('\n')) else {
        return vec![item.trim_end().to_owned()];
    };
    let (variables, rows) = directive.split_once(" in ").expect("a directive has rows");
    let instance = |row: &str| {
        let values = variables.split(',').zip(row.split(','));
        values
            .fold(rest.to_owned(), |text, (variable, value)| text.replace(&format!("${{{variable}}}"), value))
    };
    rows.split(' ').flat_map(|row| expand(&instance(row))).collect()
}

fn mentions(item: &str) -> impl Iterator<Item = &str> {
    let code = item.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
        .filter(|word| word.starts_with("cuda_"))
}

pub(super) fn exists(name: &str) -> bool {
    LIBRARY.positions.contains_key(name)
}

#[cfg(test)]
pub(super) fn names() -> BTreeSet<String> {
    LIBRARY.positions.keys().cloned().collect()
}

/// The extensions that support functions and OpenCL's built-ins need, and the calls that need each.
const EXTENSIONS: [(&str, &str); 2] = [
    ("cl_khr_int64_base_atomics", "atom_add atom_xchg atom_cmpxchg"),
    ("cl_khr_int64_extended_atomics", "atom_min atom_max atom_and atom_or atom_xor"),
];

/// The text of the named functions and of all that they need, in a fixed order. For one of
/// OpenCL's own functions, that is the pragma of its extension.
pub(crate) fn support(names: &BTreeSet<String>) -> String {
    let mut needed = BTreeSet::new();
    let mut pending: Vec<&str> = names.iter().map(String::as_str).collect();
    while let Some(name) = pending.pop() {
        if let Some(&position) = LIBRARY.positions.get(name)
            && needed.insert(position)
        {
            pending.extend(mentions(&LIBRARY.items[position]));
        }
    }
    let text: String = needed.into_iter().map(|position| LIBRARY.items[position].clone() + "\n\n").collect();
    let is_called = |call: &str| names.contains(call) || text.contains(call);
    let extensions = EXTENSIONS.iter().filter(|(_, calls)| calls.split(' ').any(is_called));
    extensions.map(|(name, _)| format!("#pragma OPENCL EXTENSION {name} : enable\n\n")).collect::<String>()
        + text.as_str()
}
