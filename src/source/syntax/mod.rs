//! Just enough of C's grammar to find the functions, statements and operands of unexpanded text.
//!
//! Nothing is refused: what a macro has made unreadable is [`ExpressionKind::Other`], and is left alone.

pub(crate) mod text;
pub(crate) mod types;

use std::ops::Range;

use self::types::TypeGuesses;
use super::cursor::between;
use super::editor::Editor;
use super::lexer::{is_name, is_number};

/// Deeper operands are [`ExpressionKind::Other`].
const MOST_NESTING: usize = 100;

/// Loosest first. `?` stands for the conditional operator.
const LEVELS: [&[&str]; 13] = [
    &[","],
    &["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="],
    &["?"],
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

pub(crate) fn level(operator: &str) -> Option<usize> {
    LEVELS.iter().position(|level| level.contains(&operator))
}

pub(crate) struct Expression {
    pub tokens: Range<usize>,
    pub form: ExpressionKind,
}

pub(crate) enum ExpressionKind {
    /// Operands of one precedence. Each after the first has its operator just before it.
    Chain(Vec<Expression>),
    Choice(Box<[Expression; 3]>),
    /// A unary operator or a cast, and its operand.
    Prefixed(Box<Expression>),
    /// A member, `++` or `--` after an operand.
    Suffixed(Box<Expression>),
    /// A call of the name that it starts with.
    Call(Vec<Expression>),
    Element(Box<[Expression; 2]>),
    /// What round brackets or braces hold.
    Group(Vec<Expression>),
    Word,
    Number,
    Other,
}

/// What a statement does with its expression.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ExpressionRole {
    /// The expression is the whole statement.
    Effect,
    /// It is the first value of the variable that this token names.
    Initial(usize),
    LoopStart,
    LoopTest,
    /// The condition of an `if`, whose body may do no more than leave.
    Test {
        leaves: bool,
    },
    Value,
}

/// A function, or a declaration outside any.
pub(crate) struct TopLevelItem {
    pub tokens: Range<usize>,
    pub name: Option<usize>,
    /// A function's statements.
    pub body: Option<Range<usize>>,
}

impl Editor<'_> {
    pub fn items(&self) -> Vec<TopLevelItem> {
        let (mut items, mut start, mut callee, mut assigned) = (Vec::new(), 0, None, None);
        for at in self.outermost(self.all()) {
            let (name, body) = match self.at(at) {
                "{" if self.before(at) == ")" && assigned.is_none() => (callee, Some(self.inside(at))),
                ";" => (assigned, None),
                "(" if is_name(self.before(at)) && self.before(at) != "__attribute__" => {
                    callee = Some(at - 1);
                    continue;
                }
                "=" if assigned.is_none() => {
                    assigned = self.declared_name(start..at);
                    continue;
                }
                _ => continue,
            };
            items.push(TopLevelItem { tokens: start..self.after(at), name, body });
            (start, callee, assigned) = (self.after(at), None, None);
        }
        items.push(TopLevelItem { tokens: start..self.len(), name: None, body: None });
        items
    }

    fn declared_name(&self, declarator: Range<usize>) -> Option<usize> {
        self.outermost(declarator).filter(|&at| is_name(self.at(at)) && self.at(at) != "__attribute__").last()
    }
}

pub(crate) struct Parser<'a> {
    pub tokens: &'a Editor<'a>,
    pub types: &'a TypeGuesses<'a>,
}

impl Parser<'_> {
    /// Every expression of the statements in `body`, however deep, with what it is for.
    pub fn statements(&self, body: Range<usize>) -> Vec<(ExpressionRole, Expression)> {
        let (tokens, mut found, mut at) = (self.tokens, Vec::new(), body.start);
        while at < body.end {
            let (head, after_head) = (tokens.inside(at + 1), tokens.after(at + 1));
            let end_at = |ends| tokens.find_outermost(at..body.end, ends).unwrap_or(body.end);
            let mut add = |role, range| found.push((role, self.expression(range, 0)));
            at = match (tokens.at(at), tokens.at(at + 1)) {
                ("{" | "}" | ";" | "else" | "do", _) => at + 1,
                ("_Pragma" | "__attribute__", "(") => after_head,
                ("if", "(") => {
                    let first = tokens.at(after_head + usize::from(tokens.at(after_head) == "{"));
                    add(
                        ExpressionRole::Test { leaves: ["return", "break", "continue"].contains(&first) },
                        head,
                    );
                    after_head
                }
                ("while", "(") | ("switch", "(") => {
                    add(
                        if tokens.at(at) == "while" {
                            ExpressionRole::LoopTest
                        } else {
                            ExpressionRole::Value
                        },
                        head,
                    );
                    after_head
                }
                ("for", "(") => {
                    if let [start, test, step] = &tokens.split(head, ";")[..] {
                        self.initial_values(start.clone())
                            .for_each(|(_, value)| add(ExpressionRole::LoopStart, value));
                        add(ExpressionRole::LoopTest, test.clone());
                        add(ExpressionRole::Value, step.clone());
                    }
                    after_head
                }
                ("case", _) | (_, ":") => end_at(&[":"]) + 1,
                ("break" | "continue" | "goto" | "typedef", _) => end_at(&[";"]),
                ("return", _) => {
                    add(ExpressionRole::Value, at + 1..end_at(&[";"]));
                    end_at(&[";"])
                }
                _ => {
                    // A macro may stand for the head of a loop.
                    let is_head = tokens
                        .find_outermost(at..body.end, &[";", "=", "{"])
                        .filter(|&i| tokens.at(i) == "{");
                    let end = is_head.unwrap_or_else(|| end_at(&[";", "}"]));
                    if self.is_declaration(at) {
                        self.initial_values(at..end)
                            .for_each(|(name, value)| add(ExpressionRole::Initial(name), value));
                    } else {
                        add(
                            if tokens.at(end) == ";" {
                                ExpressionRole::Effect
                            } else {
                                ExpressionRole::Value
                            },
                            at..end,
                        );
                    }
                    end.max(at + 1)
                }
            };
        }
        found.retain(|(_, expression)| !expression.tokens.is_empty());
        found
    }

    fn is_declaration(&self, start: usize) -> bool {
        let [first, second] = [start, start + 1].map(|at| self.tokens.at(at));
        self.types.is_type_word(first) || is_name(first) && is_name(second)
    }

    /// The name and the value of each `name = value` in a list.
    fn initial_values(&self, list: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.tokens.split(list, ",").into_iter().filter_map(|part| {
            let equals = self.tokens.find_outermost(part.clone(), &["="])?;
            Some((self.tokens.declared_name(part.start..equals)?, equals + 1..part.end))
        })
    }

    fn is_cast(&self, opener: usize) -> bool {
        let tokens = self.tokens;
        tokens.at(opener) == "("
            && !is_name(tokens.before(opener).trim_start_matches("return"))
            && self.types.is_type_word(tokens.at(opener + 1))
    }

    fn ends_operand(&self, token: usize) -> bool {
        match self.tokens.at(token) {
            ")" => !self.tokens.partner(token).is_some_and(|opener| self.is_cast(opener)),
            "]" | "}" | "++" | "--" => true,
            text => {
                is_number(text) || text.ends_with('\'') || is_name(text) && !self.types.is_type_word(text)
            }
        }
    }

    fn expression(&self, range: Range<usize>, depth: usize) -> Expression {
        let form =
            if range.is_empty() || depth > MOST_NESTING { None } else { self.form(range.clone(), depth) };
        Expression { tokens: range, form: form.unwrap_or(ExpressionKind::Other) }
    }

    fn form(&self, range: Range<usize>, depth: usize) -> Option<ExpressionKind> {
        let tokens = self.tokens;
        let part = |range: Range<usize>| (!range.is_empty()).then(|| self.expression(range, depth + 1));
        let list = |ranges: Vec<Range<usize>>| ranges.into_iter().filter_map(part).collect::<Vec<_>>();
        let outer: Vec<usize> = tokens.outermost(range.clone()).collect();
        // What stands between `?` and its `:` is as if in brackets.
        let (mut operators, mut colon, mut open_choices) = (Vec::new(), None, 0);
        for &at in &outer[1..] {
            if open_choices == 0 && self.ends_operand(at - 1) {
                operators.extend(level(tokens.at(at)).map(|level| (level, at)));
            }
            open_choices += i32::from(tokens.at(at) == "?") - i32::from(tokens.at(at) == ":");
            colon = colon.or((tokens.at(at) == ":" && open_choices == 0).then_some(at));
        }
        if let Some(&(loosest, first)) = operators.iter().min() {
            if tokens.at(first) == "?" {
                let colon = colon?;
                let arms = [part(range.start..first)?, part(first + 1..colon)?, part(colon + 1..range.end)?];
                return Some(ExpressionKind::Choice(Box::new(arms)));
            }
            let separators =
                operators.iter().filter(|operator| operator.0 == loosest).map(|operator| operator.1);
            return between(range, separators)
                .into_iter()
                .map(part)
                .collect::<Option<_>>()
                .map(ExpressionKind::Chain);
        }
        let (first, last) = (range.start, outer[outer.len() - 1]);
        let operand_before = |end: usize| part(first..end).map(Box::new);
        Some(match (tokens.at(first), tokens.at(last)) {
            ("sizeof" | "vec_step" | "#", _) => return None,
            _ if outer.iter().any(|&at| tokens.at(at) == "##") => return None,
            ("(" | "{", _) if first == last => {
                ExpressionKind::Group(list(tokens.split(tokens.inside(first), ",")))
            }
            (text, _) if first == last && is_number(text) => ExpressionKind::Number,
            (text, _) if first == last && is_name(text) => ExpressionKind::Word,
            (text, _)
                if self.is_cast(first) || ["-", "+", "!", "~", "*", "&", "++", "--"].contains(&text) =>
            {
                ExpressionKind::Prefixed(Box::new(part(tokens.after(first)..range.end)?))
            }
            (name, "(") if last == first + 1 && is_name(name) => {
                ExpressionKind::Call(list(tokens.split(tokens.inside(last), ",")))
            }
            (_, "[") => ExpressionKind::Element(Box::new([part(first..last)?, part(tokens.inside(last))?])),
            (_, "++" | "--") => ExpressionKind::Suffixed(operand_before(last)?),
            _ if [".", "->"].contains(&tokens.before(last)) => {
                ExpressionKind::Suffixed(operand_before(last - 1)?)
            }
            _ => return None,
        })
    }
}
