//! Breaks messages into lines that fit a terminal.

use textwrap::{Options, WordSplitter};

const COLUMNS: usize = 100;
const LONGEST_WHOLE_LINE: usize = 140;

/// `text` with each long line broken between words, and indented where it goes on. Every line ends in a newline.
pub(crate) fn wrapped(text: &str) -> String {
    let mut lines = String::new();
    for line in text.lines() {
        let indent = " ".repeat(line.len() - line.trim_start().len() + 2);
        let options = Options::new(COLUMNS)
            .subsequent_indent(&indent)
            .word_splitter(WordSplitter::NoHyphenation)
            .break_words(false);
        lines += &textwrap::fill(line, options);
        lines.push('\n');
    }
    lines
}

/// As [`wrapped`], but a line that is only a little long stays whole, and a longer one is first broken after
/// each clause. So a cause can be searched for. Quoted source is indented, and stays whole too.
pub(crate) fn folded(text: &str) -> String {
    let fold = |line: &str| {
        if line.len() <= LONGEST_WHOLE_LINE || line.starts_with(' ') {
            return line.to_owned();
        }
        let options =
            Options::new(LONGEST_WHOLE_LINE).word_splitter(WordSplitter::NoHyphenation).break_words(false);
        textwrap::fill(&by_clause(line), options)
    };
    Vec::from_iter(text.lines().map(fold)).join("\n")
}

/// With a line break after each `;` that is not in brackets.
fn by_clause(line: &str) -> String {
    let mut text = String::new();
    for clause in line.split_inclusive("; ") {
        if !text.is_empty() && text.matches('(').count() == text.matches(')').count() {
            text.replace_range(text.len() - 1.., "\n");
        }
        text += clause;
    }
    text
}
