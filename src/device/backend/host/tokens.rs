//! Preprocessed C++ as tokens that know their place in the user's files.

use std::ops::{Deref, DerefMut, Range};

use crate::source::editor::Editor;
use crate::source::lexer::{self, is_name};

/// Directives count as space between tokens.
pub(super) struct Preprocessed<'a> {
    editor: Editor<'a>,
    /// The file and line of each token.
    places: Vec<(&'a str, usize)>,
}

impl<'a> Deref for Preprocessed<'a> {
    type Target = Editor<'a>;

    fn deref(&self) -> &Self::Target {
        &self.editor
    }
}

impl DerefMut for Preprocessed<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.editor
    }
}

impl<'a> Preprocessed<'a> {
    pub fn new(source: &'a str) -> Self {
        let tokens = lexer::tokenize(source, 0);
        let (mut bytes, mut places) = (Vec::new(), Vec::new());
        // The last line marker, as in `# 12 "file.cu" 2`: its file, its number, and the line that it is on.
        let (mut file, mut number, mut marked) = ("", 1, 0);
        for line in lexer::lines(&tokens).map(|line| &tokens[line]) {
            if line[0].is("#") {
                if let [_, first, name, ..] = line
                    && let Ok(first) = first.text.parse()
                {
                    (file, number, marked) =
                        (source[name.bytes.clone()].trim_matches('"'), first, name.at.line);
                }
                continue;
            }
            for token in line {
                // Each `>` stands alone, since it may close template arguments.
                let step = if token.is_any(&[">>", ">>>"]) { 1 } else { token.bytes.len() };
                for start in token.bytes.clone().step_by(step) {
                    bytes.push(start..start + step);
                    places.push((file, number + (token.at.line - marked - 1) as usize));
                }
            }
        }
        Self { editor: Editor::with_bytes(source, bytes), places }
    }

    pub fn is_name(&self, index: usize) -> bool {
        is_name(self.at(index))
    }

    /// `file:line`.
    pub fn place(&self, index: usize) -> String {
        let (file, line) = self.places[index];
        format!("{file}:{line}")
    }

    /// The last token on a line that is given as `file:line`.
    pub fn last_at(&self, place: &str) -> Option<usize> {
        let (file, line) = place.rsplit_once(':')?;
        let place = (file, line.parse().ok()?);
        self.places.iter().rposition(|other| *other == place)
    }

    /// The comma-separated parts between the bracket at `open` and its partner.
    pub fn items(&self, open: usize) -> Vec<Range<usize>> {
        self.split(self.inside(open), ",")
    }

    /// The declaration or simple statement around `index`, without its semicolon.
    pub fn statement(&self, index: usize) -> Range<usize> {
        let start = (0..index).rfind(|&i| matches!(self.at(i), ";" | "{" | "}")).map_or(0, |i| i + 1);
        start..self.find_outermost(index..self.len(), &[";", "}"]).unwrap_or(self.len())
    }

    pub fn joined(&self, range: Range<usize>) -> String {
        range.flat_map(|token| [if self.gap(token).is_empty() { "" } else { " " }, self.at(token)]).collect()
    }

    pub fn render(&self) -> String {
        // Of the pragmas only `pack` changes a result, and the host compiler may reject the others.
        let is_hint = |line: &str| line.trim_start().starts_with("#pragma") && !line.contains("pack");
        let gap =
            |token| self.gap(token).split_inclusive('\n').map(|line| if is_hint(line) { "\n" } else { line });
        self.all().flat_map(|token| gap(token).chain([self.edited(token)])).collect()
    }
}
