//! Puts the author's macros back into code that was translated with them expanded.
//!
//! A change to an expanded token is carried back to where that token was spelt: the call's arguments,
//! or a macro's body. The first call to change a body decides how, and calls that disagree stay expanded.
//!
//! With `#define ROOT(x) sqrtf(x)`, the translation of `ROOT(a)` is `sqrt(a)`. The changed token was spelt in the
//! body, so the port has `#define ROOT(x) sqrt(x)`, and the call stays as it was.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;

use super::{Piece, Pieces, TextBuffer, own_lines};
use crate::migrate::builtins::is_reserved;
use crate::migrate::source::Source;
use crate::migrate::tree::Span;
use crate::source::frontend::tokens::{Definition, MacroCall, Word};

/// Where a token was spelt.
type SpeltAt = *const u8;
type Edits = HashMap<SpeltAt, String>;

fn spelling(word: &Word) -> SpeltAt {
    word.text.as_ptr()
}

/// Its words, and whether a space follows its name.
fn spelt(definition: &Definition) -> Vec<(&str, bool)> {
    definition
        .words
        .iter()
        .enumerate()
        .map(|(i, word)| (&*word.text, i == 1 && !word.before.is_empty()))
        .collect()
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::migrate) enum MacroCalls {
    /// Wherever a call still expands to what was translated.
    Restored,
    Expanded,
}

pub(in crate::migrate) struct MacroRestorer<'a> {
    source: &'a Source,
    /// By the first token that they expand to.
    calls: HashMap<usize, &'a MacroCall>,
    definitions: HashMap<&'a str, Vec<&'a Definition>>,
    /// Those whose names the output needs for something else.
    unusable: HashSet<&'a str>,
    edits: Edits,
    used: HashSet<&'a str>,
    /// For each call that the output has, whether it is folded everywhere.
    outcomes: HashMap<usize, bool>,
}

impl<'a> MacroRestorer<'a> {
    /// Decides which calls in `items` are written as calls.
    pub fn new(source: &'a Source, items: &[Pieces], calls: MacroCalls) -> Self {
        let mut definitions: HashMap<&str, Vec<&Definition>> = HashMap::new();
        for definition in &source.device.definitions {
            definitions.entry(&definition.words[0].text).or_default().push(definition);
        }
        let mut written = HashSet::new();
        for piece in items.iter().flat_map(|item| &item.pieces) {
            match piece {
                Piece::Token(token) => written.extend([source.word(*token)]),
                Piece::Swap(_, text) | Piece::Before(text) | Piece::After(text) => {
                    written.extend(text.split(|c| !crate::source::lexer::is_word(c)))
                }
                _ => {}
            }
        }
        let is_variadic = |definition: &Definition| definition.words.iter().any(|word| &*word.text == "...");
        let is_unusable = |name: &str, all: &[&Definition]| {
            let is_repeated = |other: &&Definition| spelt(other) == spelt(all[0]);
            calls == MacroCalls::Expanded
                || !all.iter().all(is_repeated)
                || is_variadic(all[0])
                || is_reserved(name)
                || written.contains(name)
        };
        let unusable =
            definitions.iter().filter(|(name, all)| is_unusable(name, all)).map(|(&name, _)| name).collect();
        let calls = source.device.calls.iter().map(|call| (call.expanded.start, call)).collect();
        let mut macros = Self {
            source,
            calls,
            definitions,
            unusable,
            edits: Edits::new(),
            used: HashSet::new(),
            outcomes: HashMap::new(),
        };
        // Calls that need no change go first, so that a macro keeps its meaning if any use does.
        let all = items.iter().flat_map(|item| (0..item.pieces.len()).map(|start| &item.pieces[start..]));
        let is_unchanged = |pieces: &&[Piece], call: &MacroCall| {
            pieces.iter().take(call.expanded.len()).all(|piece| matches!(piece, Piece::Token(_)))
        };
        let mut uses: Vec<_> = all
            .filter_map(|pieces| Some((!is_unchanged(&pieces, macros.call_at(pieces)?), pieces)))
            .collect();
        uses.sort_by_key(|found| found.0);
        uses.into_iter().for_each(|(_, pieces)| macros.learn(pieces));
        macros
    }

    /// The macros that these words lead to.
    fn reached(&self, words: &'a [Word]) -> BTreeSet<&'a str> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![words]);
        while let Some(words) = pending.pop() {
            for (&name, all) in words.iter().filter_map(|word| self.definitions.get_key_value(&*word.text)) {
                if found.insert(name) {
                    pending.extend(all.iter().map(|definition| &definition.words[1..]));
                }
            }
        }
        found
    }

    fn call_at(&self, pieces: &[Piece]) -> Option<&'a MacroCall> {
        let (Piece::Token(token) | Piece::Swap(token, _)) = pieces.first()? else { return None };
        self.calls.get(token).copied()
    }

    /// What each token of a call has become, and how many pieces that takes.
    fn changes(&self, call: &MacroCall, pieces: &[Piece]) -> Option<(Edits, usize)> {
        let (mut texts, mut before) = (Vec::<TextBuffer>::new(), TextBuffer::default());
        let mut length = 0;
        while texts.len() < call.expanded.len() {
            match pieces.get(length)? {
                Piece::Before(text) => before.write(text),
                Piece::After(text) => texts.last_mut()?.write(text),
                piece @ (Piece::Token(token) | Piece::Swap(token, _))
                    if *token == call.expanded.start + texts.len() =>
                {
                    before.write(if let Piece::Swap(_, text) = piece {
                        text
                    } else {
                        self.source.word(*token)
                    });
                    texts.push(std::mem::take(&mut before));
                }
                _ => return None,
            }
            length += 1;
        }
        // A number that also stands for the tokens after the call is not the macro's value.
        let is_number = |piece: &Piece| matches!(piece, Piece::Swap(_, text) if text.trim_start_matches(['(', '-']).starts_with(|c: char| c.is_ascii_digit()));
        let goes_on = matches!(pieces.get(length), Some(Piece::Swap(_, text)) if text.is_empty());
        if texts.iter().all(|page| page.text.is_empty()) || goes_on && pieces[..length].iter().any(is_number)
        {
            return None;
        }
        // What the first of a list of parameters gains would be left outside the macro.
        let (start, end) = (call.expanded.start, call.expanded.end);
        let is_list = self.source.find_outside_brackets(start, &[",", ";"]) < end
            && self.source.word(start.saturating_sub(1)) == "(";
        if is_list && texts.iter().any(|page| page.text.starts_with("__global")) {
            return None;
        }
        let mut edits = Edits::new();
        for (word, page) in self.source.device.words[call.expanded.clone()].iter().zip(texts) {
            if *edits.entry(spelling(word)).or_insert_with(|| page.text.clone()) != page.text {
                return None;
            }
        }
        Some((edits, length))
    }

    /// The changes to macro bodies that a call needs, if it can be written as a call at all.
    fn body_edits(&self, call: &'a MacroCall, pieces: &[Piece]) -> Option<(Edits, usize)> {
        let (mut edits, length) = self.changes(call, pieces)?;
        let names = self.reached(&call.written);
        let arguments: Vec<String> = call
            .written
            .iter()
            .map(|word| edits.remove(&spelling(word)).unwrap_or(word.text.to_string()))
            .collect();
        let original: Vec<&str> = call.written.iter().map(|word| &*word.text).collect();
        let mut is_sound = outline(&arguments.concat()) == outline(&original.concat());
        let mut known = HashSet::new();
        for definition in names.iter().map(|name| self.definitions[name][0]) {
            let edited = |word: &Word| edits.get(&spelling(word)).cloned().unwrap_or(word.text.to_string());
            let (new, old): (String, String) =
                definition.words.iter().map(|word| (edited(word), &*word.text)).unzip();
            is_sound &=
                if definition.comment.is_some() { outline(&new).0 == outline(&old).0 } else { new == old };
            known.extend(definition.words.iter().map(spelling));
        }
        // A token that was pasted together was spelt nowhere.
        let is_kept = |word: &Word| {
            known.contains(&spelling(word))
                || edits.get(&spelling(word)).is_none_or(|text| *text == *word.text)
        };
        is_sound &= self.source.device.words[call.expanded.clone()].iter().all(is_kept);
        // Only the first of a macro's definitions is written, so one that is repeated cannot change.
        let repeated = names.iter().map(|name| &self.definitions[name]).filter(|all| all.len() > 1);
        let mut words = repeated.flat_map(|all| &all[0].words);
        is_sound &= words.all(|word| edits.get(&spelling(word)).is_none_or(|text| *text == *word.text));
        is_sound &= edits
            .iter()
            .all(|(spelling, text)| self.edits.get(spelling).is_none_or(|decided| decided == text));
        (is_sound && !names.iter().any(|name| self.unusable.contains(name))).then_some((edits, length))
    }

    fn learn(&mut self, pieces: &[Piece]) {
        let Some(call) = self.call_at(pieces) else { return };
        let edits = self.body_edits(call, pieces);
        *self.outcomes.entry(call.expanded.start).or_insert(true) &= edits.is_some();
        if let Some((edits, _)) = edits {
            self.edits.extend(edits);
            self.used.extend(self.reached(&call.written));
        }
    }

    /// The call that `pieces` start with, and how many of them it stands for.
    pub(super) fn folded(&self, pieces: &[Piece]) -> Option<(&'a MacroCall, usize)> {
        let call = self.call_at(pieces)?;
        self.body_edits(call, pieces).map(|(_, length)| (call, length))
    }

    pub(super) fn write_call(&self, page: &mut TextBuffer, call: &MacroCall, pieces: &[Piece]) {
        let (edits, _) = self.changes(call, pieces).unwrap_or_default();
        page.words(&call.written, |word| {
            edits.get(&spelling(word)).cloned().unwrap_or(word.text.to_string())
        });
    }

    /// The `#define` lines that the calls need, after guards for the defines that were built in.
    /// `evaluated` holds the tokens whose values the translation used; `None` stands for all.
    pub fn preamble(&self, evaluated: Option<&[Span]>, shift_counts: &[(usize, i128)]) -> String {
        let device = &self.source.device;
        let mut text = String::new();
        let undefined: Vec<String> = device
            .undefined
            .iter()
            .filter(|name| !is_reserved(name) && !name.starts_with("__"))
            .map(|name| format!("defined({name})"))
            .collect();
        if !undefined.is_empty() {
            let _ = writeln!(text, "#if {}", undefined.join(" || \\\n    "));
            text += "#error \"this port was migrated without these macros; migrate again with -D\"\n#endif\n";
        }
        for definition in &device.definitions {
            let name = &definition.words[0].text;
            let mut page = TextBuffer::default();
            page.words(&definition.words, |word| {
                self.edits.get(&spelling(word)).cloned().unwrap_or(word.text.to_string())
            });
            let is_used =
                self.used.contains(&**name) && std::ptr::eq(self.definitions[&**name][0], definition);
            match &definition.comment {
                Some(comment) if is_used => {
                    let after = &definition.words[definition.words.len() - 1].after;
                    let _ = writeln!(text, "{}#define {}{after}", own_lines(comment), page.text);
                }
                Some(_) => {}
                None => {
                    text += &self.guard(definition, page.text[name.len()..].trim(), evaluated, shift_counts);
                    text += &if is_used {
                        format!("#ifndef {name}\n#define {}\n#endif\n", page.text)
                    } else {
                        String::new()
                    };
                }
            }
        }
        text
    }

    /// Nothing if the port is right for any whole number as this define's value.
    fn guard(
        &self,
        define: &Definition,
        value: &str,
        evaluated: Option<&[Span]>,
        shift_counts: &[(usize, i128)],
    ) -> String {
        let (device, name) = (&self.source.device, &define.words[0].text);
        let is_own = |token: usize| matches!(&define.words[1..], [word] if spelling(word) == spelling(&device.words[token]));
        let is_pasted = |token: usize| {
            let written = device.calls.iter().flat_map(|call| &call.written);
            let mut spelt = device.definitions.iter().flat_map(|definition| &definition.words).chain(written);
            !spelt.any(|word| spelling(word) == spelling(&device.words[token]))
        };
        let mut calls =
            device.calls.iter().filter(|call| self.reached(&call.written).contains(&**name)).peekable();
        let is_integer = value.parse::<i32>().is_ok();
        let is_free = |call: &MacroCall| {
            let overlaps = |span: &Span| span.start < call.expanded.end && call.expanded.start < span.end;
            is_integer
                && self.outcomes.get(&call.expanded.start) == Some(&true)
                && evaluated.is_some_and(|spans| !spans.iter().any(overlaps))
                && !shift_counts.iter().any(|&(token, _)| call.expanded.contains(&token) && is_pasted(token))
        };
        if !device.tested.contains(name) && calls.all(is_free) {
            let width = shift_counts.iter().filter(|count| is_own(count.0)).map(|count| count.1).min();
            return width.map_or(String::new(), |width| {
                let error = format!("{name} counts a shift of {width} bits; migrate again for this value");
                format!(
                    "#if defined({name}) && ({name} < 0 || {name} >= {width})\n#error {error:?}\n#endif\n"
                )
            });
        }
        let error = format!(
            "#error {:?}\n#endif\n",
            format!("this port was migrated with -D{name}={value}; migrate again for another value")
        );
        if is_integer {
            format!("#if defined({name}) && {name} + 0 != {value}\n{error}")
        } else if !value.is_empty() && value.chars().all(crate::source::lexer::is_word) {
            let paste =
                "#define PORTPROOF_PASTE(a, b) a##b\n#define PORTPROOF_JOIN(a, b) PORTPROOF_PASTE(a, b)";
            format!(
                "{paste}\n#define PORTPROOF_{name}_IS_{value} 1\n#if defined({name}) && !PORTPROOF_JOIN(PORTPROOF_{name}_IS_, {name})\n{error}"
            )
        } else {
            // The preprocessor cannot compare other values, but the compiler can.
            let quote = "#define PORTPROOF_QUOTE(a) #a\n#define PORTPROOF_TEXT(a) PORTPROOF_QUOTE(a)";
            format!(
                "{quote}\n#ifdef {name}\ntypedef char migrate_again_to_change_{name}[__builtin_strcmp(PORTPROOF_TEXT({name}), {value:?}) ? -1 : 1];\n#endif\n"
            )
        }
    }
}

/// How many round brackets are left open, and how many commas are directly inside the outermost.
fn outline(text: &str) -> (i32, usize) {
    text.chars().fold((0, 0), |(depth, commas), c| {
        (depth + i32::from(c == '(') - i32::from(c == ')'), commas + usize::from(c == ',' && depth == 1))
    })
}
