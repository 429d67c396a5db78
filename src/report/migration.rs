//! What `migrate` made of some sources, as it prints it, and each kernel's text on both sides.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::base::error::Error;
use crate::base::files;
use crate::case::Case;
use crate::migrate;
use crate::migrate::project::{MigratedFile, Project};
use crate::source::cursor::TokenCursor;
use crate::source::lexer::tokenize;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Migration {
    /// The case whose source this is. Its ports are then what is judged, and a refusal is no failure.
    pub case: Option<String>,
    /// Whether a case's assessment has all kernels of its source, and not only those that it launches.
    #[serde(default)]
    pub has_all_kernels: bool,
    pub assessment: StoredAssessment,
    pub files: Vec<File>,
    pub unreached: Vec<StoredKernel>,
    #[serde(default)]
    pub listings: Vec<Listing>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredAssessment {
    pub kernels: usize,
    pub migrated: usize,
    pub migrated_with_warnings: usize,
    pub refused: usize,
    pub blockers: Vec<StoredBlocker>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredBlocker {
    pub code: String,
    pub feature: String,
    pub kernels: usize,
    pub alone: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct File {
    pub source: String,
    pub kernels: Vec<StoredKernel>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredKernel {
    pub cuda_name: String,
    pub opencl_name: Option<String>,
    pub file: String,
    pub line: u32,
    pub warnings: Vec<StoredRemark>,
    pub refusals: Vec<StoredRemark>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredRemark {
    pub code: String,
    pub file: String,
    pub line: u32,
    pub message: String,
    pub help: String,
}

/// A kernel's definition, without the functions that it calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub kernel: String,
    pub file: String,
    pub cuda: String,
    /// `None` if it was refused.
    pub opencl: Option<String>,
}

impl Migration {
    /// Migrates the `kernels` of a case's source, or all of them if none is named. Nothing is written.
    pub fn of_case(case: &Case, kernels: &[String]) -> Result<Self, Error> {
        let sources = &case.reference.sources;
        let file = sources.files.first().cloned().unwrap_or_default();
        let unit =
            MigratedFile { port: file.clone(), file, translation: migrate::translate(sources, kernels)? };
        let project = Project { units: vec![unit], unreached: Vec::new(), left_out: Vec::new() };
        let files =
            [serde_json::json!({ "source": case.name, "kernels": project.units[0].translation.kernels })];
        let printed = serde_json::json!({
            "case": case.name, "assessment": project.assess(), "files": files, "unreached": [], "listings": listings(&project),
            "has_all_kernels": kernels.is_empty(),
        });
        Ok(serde_json::from_value(printed).expect("these are the keys that `migrate` prints"))
    }

    pub fn kernels(&self) -> impl Iterator<Item = &StoredKernel> {
        self.files.iter().flat_map(|file| &file.kernels).chain(&self.unreached)
    }

    pub fn title(&self) -> String {
        match (&self.case, &self.files[..]) {
            (Some(case), _) => case.clone(),
            (None, []) => "the sources".into(),
            (None, [only]) => only.source.clone(),
            (None, [first, others @ ..]) => format!("{} and {} more", first.source, others.len()),
        }
    }
}

pub(crate) fn listings(project: &Project) -> Vec<Listing> {
    let mut sources: HashMap<_, Option<Definitions>> = HashMap::new();
    let mut listings = Vec::new();
    for unit in &project.units {
        let port = Definitions::new(unit.translation.text.clone());
        for kernel in &unit.translation.kernels {
            let source = sources
                .entry(&kernel.file)
                .or_insert_with(|| files::read_text(&kernel.file).ok().map(Definitions::new));
            listings.extend(source.as_ref().and_then(|source| source.at_line(kernel.line)).map(|cuda| {
                Listing {
                    kernel: kernel.cuda_name.clone(),
                    file: kernel.file.display().to_string(),
                    cuda: cuda.to_owned(),
                    opencl: kernel
                        .opencl_name
                        .as_ref()
                        .and_then(|name| port.of_kernel(name))
                        .map(str::to_owned),
                }
            }));
        }
    }
    listings
}

/// Finds functions by their brackets. Nothing is judged by it, so it needs no preprocessor.
struct Definitions {
    text: String,
    tokens: Vec<std::ops::Range<usize>>,
    cursor: TokenCursor<std::rc::Rc<str>>,
    line_starts: Vec<usize>,
}

impl Definitions {
    fn new(text: String) -> Self {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let (tokens, texts): (_, Vec<_>) =
            tokenize(&text, 0).into_iter().map(|token| (token.bytes, token.text)).unzip();
        Self { tokens, cursor: texts.into_iter().collect(), line_starts, text }
    }

    fn word(&self, token: usize) -> &str {
        self.cursor.word(token)
    }

    fn line_start(&self, token: usize) -> usize {
        self.line_starts[self.line_starts.partition_point(|&start| start <= self.tokens[token].start) - 1]
    }

    fn at_line(&self, line: u32) -> Option<&str> {
        let start = *self.line_starts.get(line.checked_sub(1)? as usize)?;
        self.around(self.tokens.partition_point(|token| token.start < start))
    }

    fn of_kernel(&self, name: &str) -> Option<&str> {
        let is_name =
            |&at: &usize| self.word(at) == name && self.word(at - 1) == "void" && self.word(at + 1) == "(";
        self.around((1..self.tokens.len().saturating_sub(1)).find(is_name)?)
    }

    /// From the line that starts the declaration that `token` is in, to the brace that closes its body.
    fn around(&self, token: usize) -> Option<&str> {
        let last = self.cursor.end(self.cursor.find_outermost(token..self.tokens.len(), &["{", "}", ";"])?);
        let is_earlier = |&at: &usize| {
            matches!(self.word(at), ";" | "{" | "}")
                || self.text[self.line_start(at)..].trim_start().starts_with('#')
        };
        let first = (0..token).rev().find(is_earlier).map_or(0, |before| before + 1);
        Some(&self.text[self.line_start(first)..self.tokens[last].end])
    }
}

#[cfg(test)]
mod tests {
    use super::Definitions;

    #[test]
    fn a_definition_runs_from_its_template_head_to_its_own_closing_brace() {
        let kernel = "template <int N>\n__global__ void\nk(S s = {}) { // }\n  if (N) { puts(\"}\"); }\n}";
        let source = Definitions::new(format!("int a;\n#define B 1\n{kernel}\nvoid after() {{}}\n"));
        assert_eq!((source.at_line(5), source.of_kernel("k")), (Some(kernel), Some(kernel)));
        assert_eq!((source.at_line(99), source.of_kernel("none")), (None, None));
    }
}
