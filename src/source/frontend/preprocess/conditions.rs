//! Decides `#if`, and notes where a header that was not read could decide it otherwise.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use super::Preprocessor;
use crate::source::frontend::error::{Refusal, RefusalCause};
use crate::source::frontend::expression::evaluate;
use crate::source::frontend::headers;
use crate::source::lexer::{Token, TokenKind, lines, listed, spell, tokenize, words};
use crate::source::sources::Include;

/// A chain from `#if` to `#endif` that might take another branch if every header were read.
pub(in crate::source::frontend) struct UncertainBranch {
    pub about: Rc<Uncertain>,
    pub written: Range<usize>,
    /// The words in the branches that were not taken.
    pub skipped: HashSet<Rc<str>>,
    /// The macros that any branch defines or undefines.
    pub macros: HashSet<Rc<str>>,
}

/// A macro that was tested, and what might define it.
pub(in crate::source::frontend) struct Uncertain {
    pub name: Token,
    pub origin: String,
}

/// An open `#if`.
pub(super) struct IfChain<'t> {
    pub opener: &'t Token,
    pub live: bool,
    /// No later branch can be taken.
    pub done: bool,
    pub doubtful: bool,
}

impl Preprocessor<'_> {
    pub(super) fn skip(&mut self, line: &[Token]) {
        let includes_own_header = !self.state.doubts.is_empty()
            && Include::parse(&spell(line)).is_some_and(|include| self.resolve(&include, &line[0]).is_some());
        if let Some(doubt) = self.state.doubts.last_mut() {
            doubt.skipped.extend(words(line).cloned());
            // It is not read, so it has to count as device code.
            doubt.skipped.extend(includes_own_header.then(|| "__device__".into()));
        }
    }

    pub(super) fn close_doubt(&mut self) {
        let Some(mut doubt) = self.state.doubts.pop() else { return };
        doubt.written.end = self.unit.written.len();
        self.state.uncertain.extend(doubt.macros.iter().map(|name| (name.clone(), doubt.about.clone())));
        self.unit.doubts.push(doubt);
    }

    /// Moves `chain` on to the branch that `line` opens.
    pub(super) fn branch(
        &mut self,
        chain: &mut IfChain,
        line: &[Token],
        is_guard: bool,
    ) -> Result<(), Refusal> {
        chain.live = !chain.done && line[1].is("else");
        if !chain.done && !chain.live {
            let mut condition = line[2..].to_vec();
            if line[1].text.ends_with("def") {
                condition.truncate(1);
                let operator = if line[1].text.ends_with("ndef") { "!defined" } else { "defined" };
                condition.splice(..0, tokenize(operator, line[0].at.file));
            }
            let guard = if is_guard { words(&condition).last().cloned() } else { None };
            let (condition, uncertain) = self.resolve_condition(&condition)?;
            if let Some(name) = guard {
                self.unit.assumed_undefined.remove(&name);
            }
            if !is_guard
                && !chain.doubtful
                && let Some(about) = uncertain
            {
                let here = self.unit.written.len();
                self.state.doubts.push(UncertainBranch {
                    about,
                    written: here..here,
                    skipped: Default::default(),
                    macros: Default::default(),
                });
                chain.doubtful = true;
            }
            let outcome = holds(&condition, self.architecture);
            if condition.iter().any(|token| token.is("__CUDA_ARCH__")) {
                self.unit.architecture_tests.push((condition, outcome));
            }
            // A call of a macro from a header that was not read cannot be parsed.
            let outcome = outcome.or(chain.doubtful.then_some(false));
            chain.live = outcome.ok_or_else(|| RefusalCause::BadDirective(spell(line)).at(&line[0]))?;
        }
        chain.done |= chain.live;
        Ok(())
    }

    /// A condition with macros, `defined` and `__has_include` replaced, and any doubt about it.
    fn resolve_condition(
        &mut self,
        written: &[Token],
    ) -> Result<(Vec<Token>, Option<Rc<Uncertain>>), Refusal> {
        let names = self.unit.through_macros(words(written));
        let mut uncertain = names.iter().find_map(|name| self.state.uncertain.get(name)).cloned();
        if let Some(first) = written.first() {
            self.state.macros.spend(names.len(), first)?;
        }
        let expanded = self.state.macros.expand_directive(written)?;
        let (mut rest, mut resolved) = (&expanded[..], Vec::new());
        while let Some(token) = rest.split_off_first() {
            let truth = |holds: bool| token.replaced(TokenKind::Number, if holds { "1" } else { "0" });
            let mut operand = || {
                let bracketed = rest.first().is_some_and(|next| next.is("("));
                let end = if bracketed { rest.iter().position(|token| token.is(")"))? } else { 0 };
                let taken = rest.split_off(..=end)?;
                Some(if bracketed { &taken[1..end] } else { taken })
            };
            if token.is("defined") {
                let Some([name]) = operand() else { return Ok((Vec::new(), None)) };
                let is_defined = self.state.macros.defined.contains_key(&name.text);
                uncertain =
                    uncertain.or(if is_defined { None } else { self.undefined(name, Asked::Existence) });
                resolved.push(truth(is_defined));
            } else if token.is("__has_include") {
                let line = format!("#include {}", spell(operand().unwrap_or_default()));
                let Some(include) = Include::parse(&line) else { return Ok((Vec::new(), None)) };
                let exists = self.resolve(&include, token).is_some() || headers::is_known(include.name);
                let origin = format!("{}, if it is installed,", include.name);
                uncertain =
                    uncertain.or((!exists).then(|| Rc::new(Uncertain { name: token.clone(), origin })));
                resolved.push(truth(exists));
            } else {
                if token.is_word() && !token.is_any(&["__CUDA_ARCH__", "true", "false", "and", "or", "not"]) {
                    uncertain = uncertain.or(self.undefined(token, Asked::Value));
                }
                resolved.push(token.clone());
            }
        }
        Ok((resolved, uncertain))
    }

    /// Notes that a condition found `name` undefined, and says whether nvcc might not.
    fn undefined(&mut self, name: &Token, asked: Asked) -> Option<Rc<Uncertain>> {
        if listed(headers::NEVER_DEFINED, &name.text) || self.state.touched.contains(&name.text) {
            return None;
        }
        if !self.state.built_in.contains_key(&name.text) {
            self.unit.assumed_undefined.insert(name.text.clone());
        }
        let header = self.unit.unread_headers.iter().find(|header| headers::might_define(header, &name.text));
        let is_the_compilers =
            asked == Asked::Value && name.text.starts_with("__") || name.text.starts_with("__cpp_");
        let origin = match header {
            Some(header) => format!("{header}, which was not read,"),
            None if is_the_compilers => "the compiler or a system header".into(),
            None => return None,
        };
        Some(Rc::new(Uncertain { name: name.clone(), origin }))
    }
}

/// What a condition wants to know of a macro.
#[derive(PartialEq)]
enum Asked {
    Existence,
    Value,
}

pub(super) fn holds(condition: &[Token], architecture: i64) -> Option<bool> {
    let value = |name: &str| Some(if name == "__CUDA_ARCH__" { architecture } else { 0 });
    evaluate(condition, &value).map(|value| value != 0)
}

/// Whether `line` opens a chain that only undefines the macro that it tests, and so ends the same either way.
pub(super) fn only_undefines(line: &[Token], after: &[Token]) -> bool {
    let texts = |line: &'_ [Token]| -> Vec<Rc<str>> {
        line[1..].iter().filter(|token| !token.is_any(&["(", ")"])).map(|token| token.text.clone()).collect()
    };
    let chain: Vec<Rc<str>> =
        [line].into_iter().chain(lines(after).take(2).map(|next| &after[next])).flat_map(texts).collect();
    let chain: Vec<&str> = chain.iter().map(|text| &**text).collect();
    matches!(chain[..], ["ifdef", tested, "undef", name, "endif"] | ["if", "defined", tested, "undef", name, "endif"] if tested == name)
}

/// Whether `line` opens an include guard, whose macro no other header has reason to define.
pub(super) fn is_guard(line: &[Token], after: &[Token], opens_file: bool) -> bool {
    let tested: Vec<&str> =
        line[1..].iter().map(|token| &*token.text).filter(|text| !"()".contains(text)).collect();
    let (["ifndef", tested] | ["if", "!", "defined", tested]) = tested[..] else { return false };
    let next = lines(after).next().map_or(after, |next| &after[next]);
    let [_, define, name, value @ ..] = next else { return false };
    let names_a_header = opens_file
        && tested
            .trim_end_matches('_')
            .rsplit('_')
            .next()
            .is_some_and(|end| listed("H HPP CUH INCLUDED", end));
    define.is("define") && name.is(tested) && (value.is_empty() || names_a_header)
}
