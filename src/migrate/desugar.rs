//! Rewrites the statements that C lacks as the simpler C++ that the standard defines them by.
//!
//! This works on tokens, before any type is known: a range `for` becomes a plain one, and a declaration in
//! the header of an `if` or `switch` moves in front of it. One in a `while` moves into the loop.
//!
//! ```text
//! for (float w : weights) sum += w;
//! for (int w_index = 0; w_index < 4; w_index++) { float w = weights[w_index]; sum += w; }
//! ```

use std::collections::HashSet;
use std::rc::Rc;

use super::tree::Span;
use crate::source::cursor::TokenCursor;
use crate::source::frontend::tokens::{DeviceTokens, Word};
use crate::source::lexer::{is_name, is_word, string_literal, tokenize};
use crate::source::{leniency, ptx};

/// What the rewritten code calls.
pub(super) const PRELUDE: &str = "
template <class T, int n> __device__ char (&portproof_extent(T (&)[n]))[n];
template <int n> constexpr int portproof_length = n;
template <class T, int n> __device__ T* range_begin_(T (&array)[n]) { return array; }
template <class T, int n> __device__ T* range_end_(T (&array)[n]) { return array + n; }
template <class T> __device__ auto range_begin_(T& range) -> decltype(range.begin()) { return range.begin(); }
template <class T> __device__ auto range_end_(T& range) -> decltype(range.end()) { return range.end(); }
";

impl DeviceTokens {
    fn word(&self, token: usize) -> &str {
        self.words.get(token).map_or("", |word| &word.text)
    }

    /// A line break, and the indentation of the line that this token is on.
    fn new_line(&self, token: usize) -> String {
        let mut gaps = self.words[..=token].iter().rev().filter_map(|word| word.before.rsplit_once('\n'));
        let line = gaps.next().map_or("", |(_, line)| line);
        format!("\n{}", &line[..line.len() - line.trim_start().len()])
    }
}

/// New words in the place of some tokens, or of none.
struct Edit {
    tokens: Span,
    words: Vec<Word>,
    /// Among edits at one place, inner statements close first and open last.
    order: isize,
}

struct Desugaring<'d> {
    device: &'d DeviceTokens,
    tokens: &'d TokenCursor<&'d str>,
    names: HashSet<Rc<str>>,
    /// Without such a function, only an array can be a range.
    has_begin: bool,
    edits: Vec<Edit>,
}

/// Attributes that only advise the compiler.
const HINTS: [&str; 5] = ["fallthrough", "likely", "unlikely", "maybe_unused", "nodiscard"];

fn drop_hints(device: &mut DeviceTokens) {
    let mut edits = Vec::new();
    for at in 0..device.words.len() {
        let (name, ending) = match [0, 1, 2, 3].map(|ahead| device.word(at + ahead)) {
            ["[", "[", _, "::"] => (at + 4, "]"),
            ["[", "[", ..] => (at + 2, "]"),
            ["__attribute__", "(", "(", "fallthrough"] => (at + 3, ")"),
            _ => continue,
        };
        let is_alone = device.word(name + 1) == ending && device.word(name + 2) == ending;
        if HINTS.contains(&device.word(name)) && is_alone && name + 3 < device.words.len() {
            if !device.words[name + 3].before.contains('\n') {
                device.words[name + 3].before = device.words[at].before.clone();
            }
            edits.push(Edit { tokens: at..name + 3, words: Vec::new(), order: 0 });
        }
    }
    if !edits.is_empty() {
        apply(device, edits);
    }
}

/// Writes what OpenCL C has no token for in other words: inline PTX, raw strings and `__int128`.
fn respell(device: &mut DeviceTokens) {
    let tokens: TokenCursor<&str> = device.words.iter().map(|word| &*word.text).collect();
    let spelt = |range: Span| spell_words(&device.words[range]);
    let bodies = device.extents.iter().flat_map(|extent| &extent.bodies);
    let mut changes: Vec<_> =
        bodies.flat_map(|body| ptx::replacements(&tokens, body.clone(), &spelt)).collect();
    let keywords = leniency::missing_template_keywords(&tokens).into_iter();
    changes.extend(keywords.map(|at| (at..at + 1, format!("{}template ", tokens.at(at)))));
    for at in tokens.all() {
        changes.extend(match (tokens.at(at), tokens.at(at + 1)) {
            ("unsigned", "__int128") | ("__int128", "unsigned") => {
                Some((at..at + 2, "portproof_uint128".into()))
            }
            ("signed", "__int128") => Some((at..at + 2, "portproof_int128".into())),
            ("__int128" | "__int128_t", _) => Some((at..at + 1, "portproof_int128".into())),
            ("__uint128_t", _) => Some((at..at + 1, "portproof_uint128".into())),
            ("__func__" | "__FUNCTION__", _) => {
                function_name(device, at).map(|name| (at..at + 1, format!("\"{name}\"")))
            }
            ("__FILE__", _) => {
                Some((at..at + 1, string_literal(&device.place(&device.words[at]).file.to_string_lossy())))
            }
            (text, _) => plain_string(text).map(|plain| (at..at + 1, plain)),
        });
    }
    let edit = |(tokens, text): ptx::Replacement| {
        let first = &device.words[tokens.start];
        let mut words: Vec<Word> = tokenize(&text, 0)
            .iter()
            .map(|token| {
                let mut word = first.respelt(&token.text);
                word.before = if token.follows_space { " " } else { "" }.into();
                word
            })
            .collect();
        words[0].before.clone_from(&first.before);
        Edit { tokens, words, order: 0 }
    };
    let edits: Vec<Edit> = changes.into_iter().map(edit).collect();
    if !edits.is_empty() {
        apply(device, edits);
    }
}

/// That of the function whose body has this token, unless it is an operator.
fn function_name(device: &DeviceTokens, at: usize) -> Option<&str> {
    let extent = device.extents.iter().find(|extent| extent.bodies.iter().any(|body| body.contains(&at)))?;
    let is_in_lambda =
        (extent.range.start..at).any(|token| device.word(token) == "]" && device.word(token + 1) == "(");
    extent.names.first().map(|name| &**name).filter(|name| *name != "operator" && !is_in_lambda)
}

fn spell_words(words: &[Word]) -> String {
    let each =
        words.iter().map(|word| format!("{}{}", if word.before.is_empty() { "" } else { " " }, word.text));
    each.collect::<String>().trim_start().into()
}

/// A raw string as an ordinary one.
fn plain_string(token: &str) -> Option<String> {
    let (delimiter, rest) = token.strip_prefix("R\"")?.split_once('(')?;
    let text = rest.get(..rest.len().checked_sub(delimiter.len() + 2)?)?;
    Some(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")))
}

pub(super) fn desugar(device: &mut DeviceTokens) {
    drop_hints(device);
    respell(device);
    let macros = device.definitions.iter().map(|definition| &definition.words[0]);
    let names = device.words.iter().chain(macros).map(|word| word.text.clone()).collect();
    let has_begin = (0..device.words.len())
        .any(|at| matches!([device.word(at), device.word(at + 1)], ["begin", "("] | ["array", "<"]));
    let tokens = device.words.iter().map(|word| &*word.text).collect();
    let mut desugaring = Desugaring { device, tokens: &tokens, names, has_begin, edits: Vec::new() };
    for at in 0..device.words.len() {
        match (device.word(at), device.word(at + 1)) {
            ("for", "(") => desugaring.range_for(at),
            ("if" | "switch" | "while", "(") => desugaring.header(at),
            _ => {}
        }
    }
    let edits = desugaring.edits;
    if !edits.is_empty() {
        apply(device, edits);
    }
}

impl Desugaring<'_> {
    /// The words of `text`, placed at the token `at`. A `~` joins two with no space, and `$0` copies `parts[0]`.
    fn write(&self, at: usize, before: &str, text: &str, parts: &[Span]) -> Vec<Word> {
        let mut words: Vec<Word> = Vec::new();
        for group in text.split(' ') {
            for (number, piece) in group.split('~').enumerate() {
                let first = words.len();
                match piece.strip_prefix('$').and_then(|part| parts.get(part.parse::<usize>().ok()?)) {
                    Some(part) => words.extend_from_slice(&self.device.words[part.clone()]),
                    None => words.push(self.device.words[at].respelt(piece)),
                }
                if let Some(word) = words.get_mut(first) {
                    word.before = if first == 0 {
                        before
                    } else if number == 0 {
                        " "
                    } else {
                        ""
                    }
                    .into();
                }
            }
        }
        words
    }

    fn name(&mut self, stem: &str) -> String {
        let mut candidates =
            [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
        candidates.find(|name| self.names.insert(name.as_str().into())).unwrap_or_default()
    }

    fn edit(&mut self, tokens: Span, words: Vec<Word>) {
        self.edits.push(Edit { tokens, words, order: self.edits.len() as isize });
    }

    /// Ends a block that was opened in or before the statement at `at`.
    fn close(&mut self, at: usize, gap: &str) {
        let end = self.tokens.end_of_statement(at).min(self.device.words.len());
        let words = self.write(at, gap, "}", &[]);
        self.edits.push(Edit { tokens: end..end, words, order: -1 - self.edits.len() as isize });
    }

    /// The statement's keyword, on a new line.
    fn keyword(&self, at: usize) -> Word {
        let mut word = self.device.words[at].clone();
        word.before = self.device.new_line(at);
        word
    }

    fn header(&mut self, at: usize) {
        let device = self.device;
        let (end, equals) = (
            self.tokens.find_outside_brackets(at + 2, &[";"]),
            self.tokens.find_outside_brackets(at + 2, &["="]),
        );
        let opening = self.write(at, &device.words[at].before, "{", &[]);
        let is_name = |token: usize| is_name(device.word(token));
        let is_type =
            |token: usize| is_name(token) || matches!(device.word(token), "*" | "&" | "::" | "<" | ">");
        // `a * b = c` is no expression, unless an operator returns a reference; it then fails to compile.
        let is_declaration = device.word(equals) == "="
            && equals > at + 3
            && is_name(at + 2)
            && is_name(equals - 1)
            && device.word(equals - 2) != "::"
            && (at + 2..equals).all(is_type);
        if device.word(at) == "while" {
            if is_declaration && device.word(end) == ")" {
                let test = format!("; if (~!~(~bool~)~{}~) break~;", device.word(equals - 1));
                self.edit(at + 1..at + 2, self.write(at, " ", "(~true~) {", &[]));
                self.edit(end..end + 1, self.write(end, "", &test, &[]));
                self.close(at, &device.new_line(at));
            }
            return;
        }
        let (tokens, mut words) = match device.word(end) {
            ";" => (end..end + 1, self.write(end, "", ";", &[])),
            ")" if is_declaration => (end..end, self.write(end, "", ";", &[])),
            _ => return,
        };
        words.extend([self.keyword(at), device.words[at + 1].clone()]);
        if tokens.is_empty() {
            words.extend(self.write(equals - 1, "", device.word(equals - 1), &[]));
        }
        self.edit(at..at + 2, opening);
        self.edit(tokens, words);
        self.close(at, &device.new_line(at));
    }

    fn range_for(&mut self, at: usize) {
        let device = self.device;
        let (colon, close) = (
            self.tokens.find_outside_brackets(at + 2, &[":", ";", "?"]),
            self.tokens.find_outside_brackets(at + 2, &[";"]),
        );
        if device.word(colon) != ":"
            || device.word(close) != ")"
            || colon + 1 == close
            || close + 2 >= device.words.len()
        {
            return;
        }
        let (declaration, range) = (at + 2..colon, colon + 1..close);
        let first = colon + 2..self.tokens.find_outside_brackets(colon + 2, &[","]).min(close);
        let parts = [declaration.clone(), range.clone(), first];
        let variable =
            declaration.clone().map(|token| device.word(token)).rfind(|word| word.starts_with(is_word));
        let variable = variable.unwrap_or("item");
        let is_list = device.word(range.start) == "{";
        let is_array = is_list || !self.has_begin;
        // It names the same array on every pass.
        let is_fixed = range.clone().map(|token| device.word(token)).all(|word| {
            (word == "." || word.starts_with(is_word))
                && declaration.clone().all(|token| device.word(token) != word)
        });
        let held = if is_array && is_fixed { "$1".into() } else { self.name(&format!("{variable}_range")) };
        let cursor = self.name(&format!("{variable}_{}", if is_array { "index" } else { "position" }));
        let mut preface = if is_list {
            format!("{{ const std~::~decay_t~<~decltype~(~$2~)~> {held}~[~] = $1~;")
        } else if is_array && is_fixed {
            String::new()
        } else {
            format!("{{ auto~&& {held} = $1~;")
        };
        let (header, element) = if is_array {
            let length = format!("portproof_length~<~sizeof~(~portproof_extent~(~{held}~)~)~>");
            (format!("int {cursor} = 0~; {cursor} < {length}~; {cursor}~++"), format!("{held}~[~{cursor}~]"))
        } else {
            let end = self.name(&format!("{variable}_end"));
            preface +=
                &format!(" auto {cursor} = range_begin_~(~{held}~)~; auto {end} = range_end_~(~{held}~)~;");
            (format!("; {cursor} != {end}~; ++~{cursor}"), format!("*~{cursor}"))
        };
        if !preface.is_empty() {
            let mut words = self.write(at, &device.words[at].before, &preface, &parts);
            words.push(self.keyword(at));
            self.edit(at..at + 1, words);
            self.close(at, &device.new_line(at));
        }
        self.edit(at + 2..close, self.write(at, "", &header, &parts));
        let is_block = device.word(close + 1) == "{";
        let inside = close + 1 + usize::from(is_block);
        let is_on_own_line = device.words[inside].before.contains('\n');
        let gap = if is_on_own_line { device.new_line(inside) } else { " ".into() };
        let mut words = if is_block { Vec::new() } else { self.write(at, " ", "{", &[]) };
        words.extend(self.write(at, &gap, &format!("$0 = {element}~;"), &parts));
        self.edit(inside..inside, words);
        if !is_block {
            self.close(at, &if is_on_own_line { device.new_line(at) } else { " ".into() });
        }
    }
}

fn apply(device: &mut DeviceTokens, mut edits: Vec<Edit>) {
    edits.sort_by_key(|edit| (edit.tokens.start, edit.order));
    let old = std::mem::take(&mut device.words);
    // Where each token now starts, and where the one before it ends.
    let (mut starts, mut ends) = (Vec::new(), vec![0]);
    let (mut edits, mut replaced_until, mut touched) = (edits.into_iter().peekable(), 0, Vec::new());
    for (token, word) in old.into_iter().enumerate() {
        while let Some(edit) = edits.next_if(|edit| edit.tokens.start == token) {
            // One inside a range that was copied is lost, and its statement is refused as it stands.
            if token >= replaced_until {
                replaced_until = edit.tokens.end;
                touched.push(edit.tokens);
                device.words.extend(edit.words);
            }
        }
        starts.push(device.words.len());
        device.words.extend((token >= replaced_until).then_some(word));
        ends.push(device.words.len());
    }
    starts.push(device.words.len());
    let renumber = |span: &mut Span| *span = starts[span.start]..ends[span.end].max(starts[span.start]);
    let is_cut = |call: &Span| {
        let later = &touched[touched.partition_point(|edit| edit.end <= call.start)..];
        later.first().is_some_and(|edit| edit.start < call.end)
    };
    // A macro that is cut stays expanded, so the defines are built in.
    if device.calls.iter().any(|call| is_cut(&call.expanded)) {
        let options = device.definitions.iter().filter(|definition| definition.comment.is_none());
        device.tested.extend(options.map(|option| option.words[0].text.clone()));
    }
    device.calls.retain(|call| !is_cut(&call.expanded));
    device.calls.iter_mut().for_each(|call| renumber(&mut call.expanded));
    for extent in &mut device.extents {
        renumber(&mut extent.range);
        extent.bodies.iter_mut().for_each(renumber);
    }
    device.kernels.iter_mut().for_each(|kernel| kernel.name_token = starts[kernel.name_token]);
}
