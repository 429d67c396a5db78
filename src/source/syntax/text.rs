//! A port as one text with its headers in place: which of it is compiled, and where each part was written.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use crate::source::editor::Editor;
use crate::source::lexer::tokenize;

const BRANCH: &str = "portproof_branch_";

pub(crate) struct PortText {
    pub text: String,
    /// The bytes of each token of each logical line.
    lines: Vec<Vec<Range<usize>>>,
    line_starts: Vec<usize>,
    /// For each `#line` directive: the index of the line after it, and that line's file and number.
    origins: Vec<(usize, String, usize)>,
}

/// A place in the user's files. The column counts bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PortPlace {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

/// What is left of a source once its conditions are decided.
pub(crate) struct Active<'a> {
    pub code: Editor<'a>,
    pub macros: Vec<MacroText<'a>>,
}

pub(crate) struct MacroText<'a> {
    pub name: &'a str,
    pub body: Editor<'a>,
}

impl PortText {
    /// `text` is what [`crate::source::sources::Sources::with_headers`] gives.
    pub fn new(text: String) -> Self {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(i, _)| i + 1)).collect();
        let tokens = tokenize(&text, 0);
        let bytes = |line: Range<usize>| tokens[line].iter().map(|token| token.bytes.clone()).collect();
        let mut source = Self {
            lines: crate::source::lexer::lines(&tokens).map(bytes).collect(),
            text,
            line_starts,
            origins: Vec::new(),
        };
        let mut origins = vec![(0, String::new(), 1)];
        for line in source.lines().filter(|line| source.keyword(line) == Some("line")) {
            let Some(number) = line.get(2).and_then(|token| source.spelt(token).parse::<u32>().ok()) else {
                continue;
            };
            // Of the escapes in a file's name, JSON lacks only that of a question mark.
            let literal = line.get(3).map(|token| source.spelt(token).replace("\\?", "?"));
            let named = literal.and_then(|literal| serde_json::from_str(&literal).ok());
            let file = named.unwrap_or_else(|| origins[origins.len() - 1].1.clone());
            origins.push((source.line_index(line[0].start) + 1, file, number as usize));
        }
        source.origins = origins;
        source
    }

    fn spelt(&self, token: &Range<usize>) -> &str {
        &self.text[token.clone()]
    }

    fn lines(&self) -> impl Iterator<Item = &[Range<usize>]> {
        self.lines.iter().map(Vec::as_slice)
    }

    /// The name of a directive.
    fn keyword(&self, line: &[Range<usize>]) -> Option<&str> {
        (self.spelt(&line[0]) == "#").then(|| line.get(1).map_or("", |token| self.spelt(token)))
    }

    fn opens_branch(&self, line: &[Range<usize>]) -> bool {
        self.keyword(line).is_some_and(|word| word.starts_with("if") || word.starts_with("el"))
    }

    fn line_index(&self, byte: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= byte) - 1
    }

    pub fn place(&self, byte: usize) -> PortPlace {
        let index = self.line_index(byte);
        let (first, file, number) = &self.origins[self.origins.partition_point(|o| o.0 <= index) - 1];
        PortPlace {
            file: file.clone(),
            line: number + index - first,
            column: byte - self.line_starts[index] + 1,
        }
    }

    /// The whole lines that `bytes` lies in.
    pub fn lines_around(&self, bytes: &Range<usize>) -> Range<usize> {
        let end = self.text[bytes.end..].find('\n').map_or(self.text.len(), |rest| bytes.end + rest);
        self.line_starts[self.line_index(bytes.start)]..end
    }

    /// The text with one more kernel for each `#if` branch that is taken, or `None` if it has no branches.
    /// Conditions may test the device's own macros, so only its compiler can decide them.
    pub fn with_branch_markers(&self) -> Option<String> {
        let (mut marked, mut markers, mut done) = (String::new(), String::new(), 0);
        for (number, line) in self.lines().filter(|line| self.opens_branch(line)).enumerate() {
            let end = line[line.len() - 1].end;
            let _ = write!(marked, "{}\n#define {BRANCH}{number}_taken\n", &self.text[done..end]);
            let _ = write!(
                markers,
                "\n#ifdef {BRANCH}{number}_taken\n__kernel void {BRANCH}{number}(int a) {{}}\n#endif"
            );
            done = end;
        }
        (done > 0).then(|| format!("{marked}{}{markers}\n", &self.text[done..]))
    }

    /// Each logical line, and whether it is compiled. The directives of a condition are not.
    /// `kernels` are those of the program that [`Self::with_branch_markers`] gave.
    fn decided(&self, kernels: &[String]) -> impl Iterator<Item = (&[Range<usize>], bool)> {
        let taken: BTreeSet<usize> =
            kernels.iter().filter_map(|name| name.strip_prefix(BRANCH)?.parse().ok()).collect();
        let (mut open, mut branches) = (Vec::new(), 0);
        self.lines().map(move |line| {
            let closes = self.keyword(line).is_some_and(|word| word.starts_with("el") || word == "endif");
            let opens = self.opens_branch(line);
            if closes {
                open.pop();
            }
            if opens {
                open.push(taken.contains(&branches));
                branches += 1;
            }
            (line, !opens && !closes && open.last() != Some(&false))
        })
    }

    /// The text with spaces in place of all that is not compiled, so that every byte keeps its place.
    pub fn compiled_text(&self, kernels: &[String]) -> String {
        let mut text = self.text.clone().into_bytes();
        for (line, _) in self.decided(kernels).filter(|(_, is_compiled)| !is_compiled) {
            text[bytes_of(line)].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        String::from_utf8_lossy(&text).into_owned()
    }

    /// The name and the bytes of each directive.
    pub fn directives(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.lines().filter_map(|line| Some((self.keyword(line)?, bytes_of(line))))
    }

    /// `kernels` are those of the program that [`Self::with_branch_markers`] gave.
    pub(crate) fn active(&self, kernels: &[String]) -> Active<'_> {
        let (mut code, mut macros) = (Vec::new(), Vec::new());
        for (line, is_compiled) in self.decided(kernels) {
            match (self.keyword(line), line) {
                _ if !is_compiled => {}
                (None, _) => code.extend_from_slice(line),
                (Some("define"), [_, _, name, rest @ ..]) => {
                    let has_parameters =
                        rest.first().is_some_and(|s| s.start == name.end && self.spelt(s) == "(");
                    let close = rest.iter().position(|token| has_parameters && self.spelt(token) == ")");
                    let body =
                        Editor::with_bytes(&self.text, rest[close.map_or(0, |close| close + 1)..].to_vec());
                    macros.push(MacroText { name: self.spelt(name), body });
                }
                _ => {}
            }
        }
        Active { code: Editor::with_bytes(&self.text, code), macros }
    }
}

fn bytes_of(line: &[Range<usize>]) -> Range<usize> {
    line[0].start..line[line.len() - 1].end
}
