//! The calls into CUDA and its libraries that host code makes, and that the runtime does not have.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::toolkit::runtime_files;
use crate::source::lexer::{listed, tokenize, words};

/// What the names of NVIDIA's calls start with, before a capital.
const PREFIXES: &str =
    "cuda cu cublas cublasLt cufft curand cusparse cusolver cudnn nvrtc nvtx nvml nccl nppi npps";

#[derive(Serialize)]
pub(crate) struct MissingCall {
    pub name: String,
    pub uses: usize,
    /// The place of the first.
    #[serde(serialize_with = "crate::migrate::as_text")]
    pub file: PathBuf,
    pub line: u32,
}

/// The most used first. `#if` is not evaluated.
pub(crate) fn missing_calls<'a>(files: impl Iterator<Item = (&'a Path, &'a str)>) -> Vec<MissingCall> {
    let headers = runtime_files().into_iter().filter(|(path, _)| path.starts_with("include"));
    let mut known: HashSet<String> = HashSet::new();
    headers.for_each(|(_, text)| known.extend(words(&tokenize(&text, 0)).map(|word| word.to_string())));
    let mut found: BTreeMap<String, MissingCall> = BTreeMap::new();
    let mut note = |name: String, file: &Path, line| {
        found.entry(name.clone()).or_insert(MissingCall { name, uses: 0, file: file.into(), line }).uses += 1;
    };
    let in_libraries = known.clone();
    for (path, text) in files {
        let tokens = tokenize(text, 0);
        for (number, [before, name, after]) in tokens.array_windows().enumerate() {
            let prefix = name.text.split(|c: char| c.is_ascii_uppercase()).next().unwrap_or_default();
            if let [.., library, colons] = &tokens[..number + 1]
                && library.is_any(&["thrust", "cub", "wmma"])
                && colons.is("::")
                && name.is_word()
                && !in_libraries.contains(&*name.text)
            {
                note(format!("{}::{}", library.text, name.text), path, name.at.line);
            }
            if !after.is("(") || prefix.len() == name.text.len() || !listed(PREFIXES, prefix) {
                continue;
            } else if before.is_word() && !before.is_any(&["return", "else", "do"]) {
                // The user declares it.
                known.insert(name.text.to_string());
            }
            note(name.text.to_string(), path, name.at.line);
        }
    }
    let mut missing: Vec<MissingCall> =
        found.into_values().filter(|call| !known.contains(&call.name)).collect();
    missing.sort_by_key(|call| std::cmp::Reverse(call.uses));
    missing
}
