//! A folder of src/ may name only itself and those before it in this list. docs/architecture.md says what each is for.

use std::path::{Path, PathBuf};

use crate::support::checkout;

const LAYERS: [&str; 11] =
    ["base", "source", "migrate", "device", "case", "job", "prove", "capture", "speed", "report", "cli"];

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// The later layers that code in `layer` names. Comments may point anywhere, and unit tests may use anything.
fn wrong_way(layer: &str, text: &str) -> Vec<&'static str> {
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = product.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let paths: Vec<&str> = code.split("crate::").skip(1).collect();
    let names = |other: &str, path: &str| {
        let is_other =
            |item: &str| item.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next() == Some(other);
        match path.strip_prefix('{') {
            Some(list) => list.split(';').next().unwrap().split(',').any(is_other),
            None => is_other(path),
        }
    };
    let later = LAYERS.into_iter().skip_while(|&name| name != layer).skip(1);
    later.filter(|other| paths.iter().any(|path| names(other, path))).collect()
}

#[test]
fn no_import_runs_the_wrong_way() {
    let mut faults = Vec::new();
    for layer in LAYERS {
        let files = rust_files(&checkout("src").join(layer));
        let is_test =
            |path: &PathBuf| path.strip_prefix(checkout("src")).unwrap().to_str().unwrap().contains("tests");
        for path in files.into_iter().filter(|path| !is_test(path)) {
            let named = wrong_way(layer, &std::fs::read_to_string(&path).unwrap());
            faults.extend(named.into_iter().map(|other| format!("{} names `{other}`", path.display())));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_folder_is_a_layer() {
    let entries = std::fs::read_dir(checkout("src")).unwrap().map(|entry| entry.unwrap().file_name());
    let mut others: Vec<_> = entries.filter(|name| LAYERS.iter().all(|layer| name != layer)).collect();
    others.sort();
    assert_eq!(others, ["api.rs", "fuzz", "lib.rs", "main.rs"]);
}

#[test]
fn a_wrong_way_import_is_seen_in_each_form() {
    assert_eq!(wrong_way("job", "use crate::prove::check::Row;"), ["prove"]);
    assert_eq!(
        wrong_way("job", "use crate::{case, report};\nfn f() { crate::cli::main() }"),
        ["report", "cli"]
    );
    assert_eq!(wrong_way("job", "// crate::cli\nuse crate::{base::files, job::spool};"), [""; 0]);
}
