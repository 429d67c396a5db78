//! A folder of src/ may name only itself and those before it in [`LAYERS`], and no modules that lie side by side
//! import one another in a circle. docs/architecture.md says what each layer is for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::support::checkout;

const LAYERS: [&str; 11] =
    ["base", "source", "migrate", "device", "case", "job", "prove", "capture", "speed", "report", "cli"];

/// As in `case::rtm::plain`.
type Module = Vec<String>;
/// For each module, those beside it that it names.
type Imports = BTreeMap<Module, BTreeSet<Module>>;

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// Adds the paths of the `use` tree that `tokens` start with.
fn add_paths<'a>(
    mut path: Module,
    tokens: &mut std::iter::Peekable<impl Iterator<Item = &'a str>>,
    found: &mut Vec<Module>,
) {
    loop {
        match tokens.next() {
            Some("{") => {
                while tokens.next_if_eq(&"}").is_none() {
                    add_paths(path.clone(), tokens, found);
                    while tokens.next_if(|token| *token != "," && *token != "}").is_some() {}
                    tokens.next_if_eq(&",");
                }
                return;
            }
            Some("crate") => path.clear(),
            Some("super") => _ = path.pop(),
            name => path.extend(name.map(String::from)),
        }
        if tokens.next_if_eq(&"::").is_none() {
            return found.push(path);
        }
    }
}

/// The paths that a module's code names. Comments may point anywhere, and unit tests may use anything.
fn named(module: &Module, text: &str) -> Vec<Module> {
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String =
        product.lines().map(|line| line.split("//").next().unwrap().to_owned() + " ").collect();
    let apart =
        |c: char| if c.is_alphanumeric() || "_:".contains(c) { c.to_string() } else { format!(" {c} ") };
    let spaced =
        code.replace("pub(in crate", "").chars().map(apart).collect::<String>().replace("::", " :: ");
    let (mut tokens, mut found) = (spaced.split_whitespace().peekable(), Vec::new());
    while let Some(&token) = tokens.peek() {
        if ["crate", "super"].contains(&token) && tokens.clone().nth(1) == Some("::") {
            add_paths(module.clone(), &mut tokens, &mut found);
        } else {
            tokens.next();
        }
    }
    found
}

/// An import counts between the two modules, of those around its ends, that lie side by side.
fn imports(files: &BTreeMap<Module, String>) -> Imports {
    let mut imports = Imports::new();
    for (module, text) in files {
        for path in named(module, text) {
            let Some(depth) = module.iter().zip(&path).position(|(own, other)| own != other) else {
                continue;
            };
            if files.contains_key(&path[..=depth]) {
                imports.entry(module[..=depth].to_vec()).or_default().insert(path[..=depth].to_vec());
            }
        }
    }
    imports
}

fn faults(files: &BTreeMap<Module, String>) -> Vec<String> {
    let imports = imports(files);
    let leads_to = |from: &Module, to: &Module| {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
        while let Some(module) = pending.pop() {
            pending.extend(imports.get(module).into_iter().flatten().filter(|next| seen.insert(*next)));
        }
        seen.contains(to)
    };
    let rank = |module: &Module| LAYERS.iter().position(|layer| module == &[*layer]);
    let pairs = imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)));
    let faulty =
        pairs.filter(|&(from, to)| rank(from).is_some_and(|own| Some(own) < rank(to)) || leads_to(to, from));
    faulty.map(|(from, to)| format!("{} names {}", from.join("::"), to.join("::"))).collect()
}

fn module(path: &str) -> Module {
    path.trim_end_matches(".rs").trim_end_matches("/mod").split('/').map(String::from).collect()
}

#[test]
fn no_import_runs_the_wrong_way_or_in_a_circle() {
    let files = rust_files(&checkout("src")).into_iter().filter_map(|path| {
        let inside = path.strip_prefix(checkout("src")).unwrap().to_str().unwrap();
        (!inside.contains("tests") && !inside.starts_with("fuzz"))
            .then(|| (module(inside), std::fs::read_to_string(&path).unwrap()))
    });
    assert_eq!(faults(&files.collect()), [""; 0]);
}

#[test]
fn every_folder_is_a_layer() {
    let entries = std::fs::read_dir(checkout("src")).unwrap().map(|entry| entry.unwrap().file_name());
    let mut others: Vec<_> = entries.filter(|name| LAYERS.iter().all(|layer| name != layer)).collect();
    others.sort();
    assert_eq!(others, ["api.rs", "fuzz", "lib.rs", "main.rs"]);
}

#[test]
fn a_faulty_import_is_seen_in_each_form() {
    let with = |text: &str| {
        let files = [
            ("base", ""),
            ("job", ""),
            ("job/a", text),
            ("job/b", "use super::a::A;"),
            ("report", ""),
            ("cli", ""),
        ];
        faults(&files.map(|(path, text)| (module(path), text.to_owned())).into())
    };
    assert_eq!(
        with("use crate::{base::{self, X}, report as r};\nfn f() { crate::cli::main() }"),
        ["job names cli", "job names report"]
    );
    assert_eq!(with("use super::{Job, b::B};"), ["job::a names job::b", "job::b names job::a"]);
    assert_eq!(with("// crate::cli\nuse crate::{base::files, job::spool};"), [""; 0]);
}
