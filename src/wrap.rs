//! Breaks messages into lines that fit a terminal.

use textwrap::{Options, WordSplitter};

const COLUMNS: usize = 100;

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
