//! Macro definitions and their expansion, by the rules of C++ and GCC's `, ## __VA_ARGS__`.
//!
//! Expansion is bounded in depth and in total work, so a macro that explodes is refused quickly.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::error::{Refusal, RefusalCause};
use super::limits::{MAX_NESTING, MAX_TOKENS};
use crate::source::lexer::{Token, TokenKind, spell, tokenize, words};

#[derive(Debug)]
pub(super) struct Macro {
    /// `None` for a macro that takes no brackets. A variadic macro's last one takes the rest.
    parameters: Option<Vec<Rc<str>>>,
    variadic: bool,
    pub body: Vec<Token>,
    /// It is the compiler's or a system header's. Only `#if` expands it; code keeps the name.
    pub built_in: bool,
}

impl Macro {
    pub fn into_built_in(self) -> Self {
        Self { built_in: true, ..self }
    }
    /// Reads what follows `#define NAME`.
    pub fn parse(rest: &[Token]) -> Option<Self> {
        if !rest.first().is_some_and(|first| first.is("(") && !first.follows_space) {
            return Some(Self { parameters: None, variadic: false, body: rest.to_vec(), built_in: false });
        }
        let close = rest.iter().position(|token| token.is(")"))?;
        let mut parameters: Vec<_> = words(&rest[..close]).cloned().collect();
        let variadic = rest[close - 1].is("...");
        if variadic && !rest[close - 2].is_word() {
            parameters.push("__VA_ARGS__".into());
        }
        Some(Self {
            parameters: Some(parameters),
            variadic,
            body: rest[close + 1..].to_vec(),
            built_in: false,
        })
    }

    fn parameter(&self, token: &Token) -> Option<usize> {
        self.parameters.as_ref()?.iter().position(|name| *name == token.text)
    }
}

#[derive(Default)]
pub(super) struct Macros {
    pub defined: HashMap<Rc<str>, Rc<Macro>>,
    /// Those whose expansion is being read.
    open: HashSet<Rc<str>>,
    tokens_spent: usize,
}

enum Pending {
    Token(Token),
    EndOf(Rc<str>),
}

/// What is left to read: expansions, last first, and then source.
struct MacroInput<'a> {
    pending: Vec<Pending>,
    source: &'a [Token],
    in_condition: bool,
    depth: usize,
}

impl MacroInput<'_> {
    fn nested<'a>(&self, source: &'a [Token]) -> MacroInput<'a> {
        MacroInput { pending: Vec::new(), source, in_condition: self.in_condition, depth: self.depth + 1 }
    }
    fn peek(&self) -> Option<&Token> {
        let pending = self.pending.iter().rev().find_map(|entry| match entry {
            Pending::Token(token) => Some(token),
            Pending::EndOf(_) => None,
        });
        pending.or(self.source.first())
    }
}

impl Macros {
    pub fn spend(&mut self, tokens: usize, at: &Token) -> Result<(), Refusal> {
        self.tokens_spent += tokens;
        if self.tokens_spent > MAX_TOKENS { Err(RefusalCause::TooLarge.at(at)) } else { Ok(()) }
    }

    /// Expands the first token of `source`, with any arguments that it takes, onto `out`.
    /// Returns how many tokens of `source` that used.
    pub fn expand_first(&mut self, source: &[Token], out: &mut Vec<Token>) -> Result<usize, Refusal> {
        let mut input = MacroInput { pending: Vec::new(), source, in_condition: false, depth: 0 };
        self.step(&mut input, out)?;
        while input.pending.iter().rev().any(|entry| matches!(entry, Pending::Token(_))) {
            self.step(&mut input, out)?;
        }
        self.open.clear();
        Ok(source.len() - input.source.len())
    }

    /// Expands the rest of an `#if` or `#include` line. Operands of `defined` are left alone.
    pub fn expand_directive(&mut self, source: &[Token]) -> Result<Vec<Token>, Refusal> {
        self.expand_all(MacroInput { pending: Vec::new(), source, in_condition: true, depth: 0 })
    }

    fn expand_all(&mut self, mut input: MacroInput) -> Result<Vec<Token>, Refusal> {
        let mut out = Vec::new();
        while self.step(&mut input, &mut out)? {}
        Ok(out)
    }

    fn take(&mut self, input: &mut MacroInput) -> Option<Token> {
        let mut token = loop {
            match input.pending.pop() {
                Some(Pending::EndOf(name)) => self.open.remove(&name),
                Some(Pending::Token(token)) => break token,
                None => break input.source.split_off_first()?.clone(),
            };
        };
        token.painted |= self.open.contains(&token.text);
        Some(token)
    }

    /// Moves one token to `out`, or replaces one macro call. False at the end of the input.
    fn step(&mut self, input: &mut MacroInput, out: &mut Vec<Token>) -> Result<bool, Refusal> {
        let Some(name) = self.take(input) else { return Ok(false) };
        let is_operand = matches!(&out[..], [.., last] if last.is("defined"))
            || matches!(&out[..], [.., before, last] if before.is("defined") && last.is("("));
        let applies = |found: &&Rc<Macro>| {
            (if input.in_condition { !is_operand } else { !found.built_in })
                && (found.parameters.is_none() || input.peek().is_some_and(|next| next.is("(")))
        };
        let defined = if name.painted { None } else { self.defined.get(&name.text) };
        let Some(found) = defined.filter(applies).cloned() else {
            out.extend((name.kind != TokenKind::Directive).then_some(name));
            return Ok(true);
        };
        if input.depth > MAX_NESTING {
            return Err(RefusalCause::TooDeep("macro calls").at(&name));
        }
        let arguments = self.arguments(&name, &found, input)?;
        let mut body = self.substitute(&name, &found, &arguments, input)?;
        if let Some(first) = body.first_mut() {
            first.follows_space = name.follows_space;
        }
        input.pending.push(Pending::EndOf(name.text.clone()));
        input
            .pending
            .extend(body.into_iter().rev().map(|token| Pending::Token(Token { at: name.at, ..token })));
        self.open.insert(name.text);
        Ok(true)
    }

    fn arguments(
        &mut self,
        name: &Token,
        found: &Macro,
        input: &mut MacroInput,
    ) -> Result<Vec<Vec<Token>>, Refusal> {
        let Some(parameters) = &found.parameters else { return Ok(Vec::new()) };
        self.take(input);
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let token = self
                .take(input)
                .ok_or_else(|| RefusalCause::Unclosed(format!("call of {}", name.text)).at(name))?;
            self.spend(1, name)?;
            let takes_the_rest = found.variadic && arguments.len() + 1 == parameters.len();
            match &*token.text {
                ")" if depth == 0 => break,
                "," if depth == 0 && !takes_the_rest => arguments.push(std::mem::take(&mut current)),
                text => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    current.push(token);
                }
            }
        }
        if !(parameters.is_empty() && current.is_empty()) {
            arguments.push(current);
        }
        if found.variadic && arguments.len() + 1 == parameters.len() {
            arguments.push(Vec::new());
        }
        if arguments.len() != parameters.len() {
            let (takes, given) = (parameters.len(), arguments.len());
            return Err(RefusalCause::MacroArguments { name: name.text.to_string(), takes, given }.at(name));
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        name: &Token,
        found: &Macro,
        arguments: &[Vec<Token>],
        input: &MacroInput,
    ) -> Result<Vec<Token>, Refusal> {
        let body = with_optional_parts(&found.body, arguments.last().is_some_and(|rest| !rest.is_empty()));
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut out: Vec<Token> = Vec::new();
        let (mut pastes, mut left_is_empty) = (false, true);
        let mut body = body.into_iter().peekable();
        while let Some(token) = body.next() {
            if token.is("##") {
                pastes = true;
                continue;
            }
            let quoted =
                if token.is("#") { body.peek().and_then(|next| found.parameter(next)) } else { None };
            let mut part = match (quoted, found.parameter(token)) {
                (Some(index), _) => {
                    body.next();
                    vec![token.replaced(TokenKind::Quoted, &format!("{:?}", spell(&arguments[index])))]
                }
                (_, Some(index)) if pastes || body.peek().is_some_and(|next| next.is("##")) => {
                    let is_rest = found.variadic && index + 1 == arguments.len();
                    if pastes && is_rest && out.last().is_some_and(|last| last.is(",")) {
                        out.pop_if(|_| arguments[index].is_empty());
                        pastes = false;
                    }
                    arguments[index].clone()
                }
                (_, Some(index)) => match &mut expanded[index] {
                    Some(done) => done.clone(),
                    slot => slot.insert(self.expand_all(input.nested(&arguments[index]))?).clone(),
                },
                _ => vec![token.clone()],
            };
            // Pasting and quoting make long tokens, which cost as much as several.
            self.spend(part.iter().map(|token| 1 + token.text.len() / 32).sum(), name)?;
            let is_empty = part.is_empty();
            if let Some(first) = part.first_mut() {
                first.follows_space = token.follows_space;
                if let Some(left) = out.pop_if(|_| pastes && !left_is_empty) {
                    let text = format!("{}{}", left.text, first.text);
                    let kind = tokenize(&text, 0).first().map_or(TokenKind::Punctuation, |token| token.kind);
                    *first = Token { painted: false, ..left.replaced(kind, &text) };
                }
            }
            out.append(&mut part);
            left_is_empty = is_empty && (left_is_empty || !pastes);
            pastes = false;
        }
        Ok(out)
    }
}

/// A macro's body with each `__VA_OPT__(...)` replaced by its contents, or by nothing.
fn with_optional_parts(body: &[Token], present: bool) -> Vec<&Token> {
    let mut depth = None;
    let is_kept = |token: &&Token| match (depth, &*token.text) {
        (None, "__VA_OPT__") | (Some(0), "(") | (Some(1), ")") => {
            depth = if token.is(")") { None } else { Some(i32::from(token.is("("))) };
            false
        }
        (None, _) => true,
        (Some(open), text) => {
            depth = Some(open + i32::from(text == "(") - i32::from(text == ")"));
            present
        }
    };
    body.iter().filter(is_kept).collect()
}
