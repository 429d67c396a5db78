//! Notes where the translation rests on a value. A `-D` that such a value may come from is built into the
//! port, which then refuses any other; the rest stay free.

use super::Printer;
use crate::migrate::tree::{Function, Span};
use crate::source::lexer::is_name;

const NUMBER_TYPES: [&str; 11] =
    ["bool", "true", "false", "char", "short", "int", "long", "signed", "unsigned", "float", "double"];

impl Printer<'_> {
    /// Notes that the output depends on the value of these tokens, so a define among them is built in.
    pub(super) fn evaluates(&mut self, span: Span) {
        match &mut self.output.evaluated {
            Some(spans) if !self.source.words(span.clone()).any(is_name) => spans.push(span),
            evaluated if self.source.is_users(span.start) => *evaluated = None,
            _ => {}
        }
    }

    /// A shift is left as it is because these tokens are below `bits`. One number may be any that is.
    pub(super) fn note_shift_count(&mut self, span: Span, bits: i128) {
        if span.len() == 1 && !is_name(self.source.word(span.start)) {
            self.output.shift_counts.push((span.start, bits));
        } else {
            self.evaluates(span);
        }
    }

    /// An instance of a template builds every define in, unless none can have had a say in choosing it.
    pub(super) fn note_instance(&mut self, function: &Function) {
        match self.choosers(function) {
            Some(numbers) => numbers.into_iter().for_each(|token| self.evaluates(token..token + 1)),
            None => self.output.evaluated = None,
        }
    }

    /// Whether a word is a number parameter of the present function's template, for which [`Self::note_instance`] answers.
    pub(super) fn is_template_parameter(&self, word: &str) -> bool {
        let Some(function) = self.frame.function.filter(|function| !function.template_arguments.is_empty())
        else {
            return false;
        };
        let source = self.source;
        let mut heading = (1..function.name_token)
            .rev()
            .take_while(|&token| !matches!(source.word(token), ";" | "{" | "}"));
        heading.any(|token| {
            source.word(token) == word
                && NUMBER_TYPES.contains(&source.word(token - 1))
                && matches!(source.word(token + 1), "," | ">" | "=")
        })
    }

    /// The numbers that choose among a template's instances, if nothing else does: it has no overload or
    /// specialisation, and each use spells out all its arguments. A kernel's are part of its name, so they are given.
    fn choosers(&self, function: &Function) -> Option<Vec<usize>> {
        let source = self.source;
        let tokens = (0..source.device.words.len()).filter(|&token| source.is_users(token));
        let specialises =
            |token: usize| (0..3).map(|step| source.word(token + step)).eq(["template", "<", ">"]);
        let is_plain = function.this.is_none() && source.word(function.name_token) == function.name;
        if !is_plain || function.is_constructor || tokens.clone().any(specialises) {
            return None;
        }
        let mut numbers = Vec::new();
        for name in
            tokens.filter(|&token| token != function.name_token && source.word(token) == function.name)
        {
            if source.word(name + 1) != "<" {
                return None;
            } else if self.frame.is_kernel {
                continue;
            }
            let is_number = |token: &usize| source.word(*token).starts_with(|c: char| c.is_ascii_digit());
            let is_spelt = |token: &usize| {
                is_number(token) || source.word(*token) == "," || NUMBER_TYPES.contains(&source.word(*token))
            };
            let list = name + 2..(name + 2..).find(|token| !is_spelt(token))?;
            let count = 1 + source.words(list.clone()).filter(|&word| word == ",").count();
            if list.is_empty() || source.word(list.end) != ">" || count != function.template_arguments.len() {
                return None;
            }
            numbers.extend(list.filter(is_number));
        }
        Some(numbers)
    }
}
