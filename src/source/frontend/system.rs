//! Which macros an installed header could define. It is searched as text, with all that it includes, whatever its conditions.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use crate::source::lexer::is_word;
use crate::source::sources::Include;

type Macros = Arc<HashSet<String>>;

/// The folders that GCC searches by itself.
static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let (root, triple) = (Path::new("/usr/include"), format!("{}-linux-gnu", std::env::consts::ARCH));
    let versions = [root.join("c++"), root.join(&triple).join("c++")].map(std::fs::read_dir);
    let of_cxx = versions.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
    ["/usr/local/include".into(), root.join(&triple), root.into()].into_iter().chain(of_cxx).collect()
});

/// `None` if the header is not installed.
pub(super) fn macros(header: &str) -> Option<Macros> {
    static KNOWN: LazyLock<Mutex<HashMap<String, Option<Macros>>>> = LazyLock::new(Mutex::default);
    KNOWN.lock().ok()?.entry(header.to_owned()).or_insert_with(|| search(header)).clone()
}

fn search(header: &str) -> Option<Macros> {
    let everywhere = |name: &str| -> Vec<PathBuf> {
        FOLDERS.iter().map(|folder| folder.join(name)).filter(|path| path.is_file()).collect()
    };
    let (mut pending, mut seen, mut names) = (everywhere(header), HashSet::new(), HashSet::new());
    pending.first()?;
    while let Some(path) = pending.pop() {
        if !seen.insert(path.canonicalize().ok()?) {
            continue;
        }
        for line in crate::base::files::read_text(&path).ok()?.lines() {
            let Some(directive) = line.trim_start().strip_prefix('#').map(str::trim_start) else { continue };
            if let Some(rest) = directive.strip_prefix("define") {
                names.insert(rest.trim_start().chars().take_while(|&c| is_word(c)).collect());
            } else if directive.starts_with("include") {
                // A header whose name comes from a macro could define anything.
                let line = line.replacen("include_next", "include", 1);
                let name = Include::parse(&line)?.name;
                pending.extend(everywhere(name));
                pending.extend(Some(path.with_file_name(name)).filter(|beside| beside.is_file()));
            }
        }
    }
    Some(Arc::new(names))
}
