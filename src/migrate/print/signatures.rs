//! What a function's definition has before its body.

use super::declarations::passed;
use super::text::{Piece, Pieces, code};
use super::types::Declaring;
use super::{Need, Printer, Refusable};
use crate::migrate::analysis::spaces::within;
use crate::migrate::builtins::Space;
use crate::migrate::tree::*;

impl Printer<'_> {
    /// One of the author's parameters. A kernel's `bool` is a `uchar`.
    pub(super) fn parameter(&mut self, function: &Function, number: VariableId) -> Refusable<Pieces> {
        let (variable, name) = (&self.program.variables[number], self.local_name(number));
        let (start, mut chain) = (variable.span.start, self.chain_of(number));
        let ty = match variable.ty.referent() {
            Some(referent) if function.facts.takes_copies => {
                chain = within(Space::Private, chain.into_iter().skip(2).collect());
                referent
            }
            _ => &variable.ty,
        };
        let is_in_memory = self.frame.is_kernel || self.frame.addressed.contains(&number);
        let form = Declaring {
            name: &name,
            written: start..variable.name_token.min(variable.span.end),
            bounds: None,
            is_in_memory,
        };
        let end = if variable.name.is_empty() {
            variable.name_token
        } else {
            self.end_of_declarator(start, variable.name_token)
        }
        .clamp(start, variable.span.end);
        let words = self.spell(ty, &chain, &form)?.words();
        Ok(code![Pieces::respell(self.source, start..end, &words), Pieces::swap(end..variable.span.end, "")])
    }

    /// The parameter through which something is given to a function.
    pub(super) fn added_parameter(&mut self, need: Need) -> Refusable<(String, String)> {
        let name = self.need(need);
        let ty = match need {
            Need::DynamicShared => "__local uint4*",
            Need::Messages => "__global ulong*",
            Need::Lanes => "__local uint*",
            Need::Variable(number) if self.is_given_by_value(number) => {
                let Variable { ty, name_token, .. } = &self.program.variables[number];
                return Ok((name.clone(), self.type_text(ty, Vec::new(), &name, *name_token)?));
            }
            Need::Variable(number) => {
                let variable = &self.program.variables[number];
                let chain = if variable.ty.referent().is_some() {
                    self.spaces.variable(number)
                } else {
                    self.chain_of(number)
                };
                let declaration = self.type_text(&passed(&variable.ty), chain, &name, variable.name_token)?;
                return Ok((name, declaration));
            }
        };
        Ok((name.clone(), format!("{ty} {name}")))
    }

    /// From the bracket before the parameters to the one after them.
    pub(super) fn parameter_list(
        &self,
        function: &Function,
        body: &Node,
        first: Option<String>,
        own: Vec<Pieces>,
        added: Vec<String>,
    ) -> Pieces {
        let source = self.source;
        let spans: Vec<&Span> =
            function.parameters.iter().map(|&parameter| &self.program.variables[parameter].span).collect();
        let open = spans.first().map_or(function.name_token + 1, |first| first.start - 1);
        let close = spans.last().map_or(open + 1, |last| last.end);
        let punctuation = |token: usize, text: &str| {
            if source.word(token) == text { Piece::Token(token) } else { Piece::After(text.into()) }
        };
        let mut code = code![punctuation(open, "(")];
        let mut is_first = first.is_none();
        code.push(first.unwrap_or_default());
        for (number, parameter) in own.into_iter().enumerate() {
            match number {
                0 => code.push(if is_first { "" } else { ", " }),
                _ => code.push(punctuation(spans[number - 1].end, ",")),
            }
            code.push(parameter);
            is_first = false;
        }
        let added = if is_first && added.is_empty() { "void".into() } else { added.join(", ") };
        code.push(if is_first || added.is_empty() { added } else { format!(", {added}") });
        code.push(punctuation(close, ")"));
        if !function.is_constructor && source.word(close) == ")" {
            code.push(Pieces::swap(close + 1..body.span.start.max(close + 1), ""));
        }
        code
    }

    /// What comes before the parameters.
    pub(super) fn heading(&self, function: &Function, result: Vec<String>, name: &str) -> Pieces {
        let (source, at) = (self.source, function.name_token);
        let (start, words) = (self.opening(&function.span), [result, vec![name.to_owned()]].concat());
        if source.word(at) != function.name
            || function.this.is_some()
            || source.words(start..at).any(|word| word == "template")
        {
            let comment = if source.word(start) == "[" || source.word(at) == "[" {
                Pieces::default()
            } else {
                code![Piece::Lead(start)]
            };
            return code![comment, Pieces::respell(source, at..at, &words)];
        }
        Pieces::respell(source, start..at + 1, &words)
    }
}
