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
    for (path, text) in files {
        let tokens = tokenize(text, 0);
        for [before, name, after] in tokens.array_windows() {
            let prefix = name.text.split(|c: char| c.is_ascii_uppercase()).next().unwrap_or_default();
            if !after.is("(") || prefix.len() == name.text.len() || !listed(PREFIXES, prefix) {
                continue;
            } else if before.is_word() && !before.is_any(&["return", "else", "do"]) {
                // The user declares it.
                known.insert(name.text.to_string());
            }
            let first = || MissingCall {
                name: name.text.to_string(),
                uses: 0,
                file: path.into(),
                line: name.at.line,
            };
            found.entry(name.text.to_string()).or_insert_with(first).uses += 1;
        }
    }
    let mut missing: Vec<MissingCall> =
        found.into_values().filter(|call| !known.contains(&call.name)).collect();
    missing.sort_by_key(|call| std::cmp::Reverse(call.uses));
    missing
}
