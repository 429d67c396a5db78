//! A guess at the type of each name, from the declarations in sight, so that most mutants build.

use std::collections::HashMap;
use std::ops::Range;

use super::{Expression, ExpressionKind};
use crate::source::editor::Editor;
use crate::source::lexer::{is_float_literal, is_name, is_number};

const INTEGERS: [&str; 15] = [
    "char",
    "uchar",
    "short",
    "ushort",
    "int",
    "uint",
    "long",
    "ulong",
    "unsigned",
    "signed",
    "bool",
    "size_t",
    "ptrdiff_t",
    "intptr_t",
    "uintptr_t",
];
const QUALIFIERS: [&str; 13] = [
    "const", "volatile", "restrict", "static", "inline", "struct", "union", "enum", "void", "global",
    "local", "constant", "private",
];

/// In the order of C's conversions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NumberKind {
    #[default]
    Unknown,
    Integer,
    Float,
    Double,
}

/// That of an array or a pointer is that of its elements.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct GuessedType {
    pub number: NumberKind,
    pub is_vector: bool,
}

#[derive(Default)]
pub(crate) struct TypeGuesses<'a> {
    aliases: HashMap<&'a str, GuessedType>,
    /// Fields, functions and variables outside any function.
    outer: HashMap<&'a str, GuessedType>,
    /// The variables of the function in hand, and the token that first declares each.
    locals: HashMap<&'a str, (GuessedType, usize)>,
}

fn is_qualifier(word: &str) -> bool {
    QUALIFIERS.contains(&word.trim_start_matches("__"))
}

pub(crate) fn of_literal(text: &str) -> NumberKind {
    match is_float_literal(text) {
        false => NumberKind::Integer,
        true if text.ends_with(['f', 'F', 'h', 'H']) => NumberKind::Float,
        true => NumberKind::Double,
    }
}

impl<'a> TypeGuesses<'a> {
    fn named(&self, word: &str) -> Option<GuessedType> {
        let scalar = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = match scalar {
            _ if !["", "2", "3", "4", "8", "16"].contains(&&word[scalar.len()..]) => None,
            "float" | "half" => Some(NumberKind::Float),
            "double" => Some(NumberKind::Double),
            _ => INTEGERS.contains(&scalar).then_some(NumberKind::Integer),
        };
        number
            .map(|number| GuessedType { number, is_vector: scalar != word })
            .or(self.aliases.get(word).copied())
    }

    pub fn is_type_word(&self, word: &str) -> bool {
        is_qualifier(word) || self.named(word).is_some()
    }

    /// Takes in a macro, which may stand for a type or a number.
    pub fn define(&mut self, name: &'a str, body: &[&str]) {
        if !body.is_empty() && body.iter().all(|word| self.is_type_word(word)) {
            self.aliases.insert(name, body.iter().find_map(|word| self.named(word)).unwrap_or_default());
        } else if let Some(number) = body.iter().filter(|t| is_number(t)).map(|t| of_literal(t)).max() {
            let is_vector = body.iter().any(|word| self.named(word).is_some_and(|ty| ty.is_vector));
            self.outer.insert(name, GuessedType { number, is_vector });
        }
    }

    /// Takes in a declaration outside any function, or the head of a function up to its name.
    pub fn declare(&mut self, tokens: &Editor<'a>, range: Range<usize>) {
        let outer: Vec<&str> = tokens.outermost(range.clone()).map(|at| tokens.at(at)).collect();
        if let ["typedef", between @ .., name, ";"] = &outer[..] {
            let inner = tokens.texts(range.clone()).find_map(|word| self.named(word));
            let mut named =
                if between.contains(&"{") { GuessedType::default() } else { inner.unwrap_or_default() };
            // As in `typedef JOIN(float, LANES) Cells`.
            named.is_vector |= between.contains(&"(");
            self.aliases.insert(name, named);
        }
        let names = self.declared(tokens, range);
        self.outer.extend(names.into_iter().map(|(at, ty)| (tokens.at(at), ty)));
    }

    /// Forgets the last function's variables, and takes in this one's.
    pub fn enter(&mut self, tokens: &Editor<'a>, function: Range<usize>) {
        let names = self.declared(tokens, function).into_iter().rev();
        self.locals = names.map(|(at, ty)| (tokens.at(at), (ty, at))).collect();
    }

    fn declared(&self, tokens: &Editor<'a>, range: Range<usize>) -> Vec<(usize, GuessedType)> {
        // For each open bracket, the type that a name after a comma would have.
        let (mut found, mut lists, mut pending) = (Vec::new(), vec![None], None);
        for at in range {
            let (text, innermost) = (tokens.at(at), lists.len() - 1);
            match text {
                "*" => {}
                _ if self.is_type_word(text) => {
                    pending = self.named(text).filter(|ty| ty.number != NumberKind::Unknown).or(pending);
                    pending.get_or_insert_default();
                }
                "," => pending = lists[innermost],
                _ => match (pending.take(), text) {
                    (Some(ty), _) if is_name(text) => {
                        found.push((at, ty));
                        lists[innermost] = Some(ty);
                    }
                    (_, "(" | "[" | "{") => lists.push(None),
                    (_, ")" | "]" | "}") if innermost > 0 => drop(lists.pop()),
                    (_, ";") => lists[innermost] = None,
                    _ => {}
                },
            }
        }
        found
    }

    /// The type of a name that can be used at `token`.
    pub fn variable(&self, name: &str, token: usize) -> Option<GuessedType> {
        let local = self.locals.get(name).filter(|local| local.1 <= token);
        local.map(|local| local.0).or(self.field(name))
    }

    pub fn field(&self, name: &str) -> Option<GuessedType> {
        self.outer.get(name).copied()
    }

    pub fn of(&self, tokens: &Editor<'_>, expression: &Expression) -> GuessedType {
        let Range { start, end } = expression.tokens;
        let widest = |operands: &[Expression]| {
            operands.iter().map(|operand| self.of(tokens, operand)).fold(GuessedType::default(), |a, b| {
                GuessedType { number: a.number.max(b.number), is_vector: a.is_vector || b.is_vector }
            })
        };
        let first = tokens.at(start);
        match &expression.form {
            ExpressionKind::Chain(operands) | ExpressionKind::Group(operands) => widest(operands),
            ExpressionKind::Choice(parts) => widest(&parts[1..]),
            ExpressionKind::Prefixed(operand) => {
                let cast = tokens.texts(start..operand.tokens.start).find_map(|word| self.named(word));
                cast.unwrap_or_else(|| self.of(tokens, operand))
            }
            ExpressionKind::Suffixed(operand) => match (self.of(tokens, operand), tokens.at(end - 1)) {
                (GuessedType { number, is_vector: true }, lanes) => {
                    GuessedType { number, is_vector: lanes.trim_start_matches('s').len() > 1 }
                }
                (whole, member) => self.field(member).unwrap_or(whole),
            },
            ExpressionKind::Call(_) if first.starts_with("get_") => {
                GuessedType { number: NumberKind::Integer, is_vector: false }
            }
            ExpressionKind::Call(arguments) => {
                let converted = first.strip_prefix("as_").or(first.strip_prefix("convert_"));
                let converted = converted.and_then(|rest| self.named(rest.split('_').next()?));
                converted.or(self.field(first)).unwrap_or_else(|| widest(arguments))
            }
            ExpressionKind::Element(parts) => self.of(tokens, &parts[0]),
            ExpressionKind::Word => self.variable(first, start).unwrap_or_default(),
            ExpressionKind::Number => GuessedType { number: of_literal(first), is_vector: false },
            ExpressionKind::Other => GuessedType::default(),
        }
    }
}
