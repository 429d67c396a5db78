//! Reads one function's statements. Each reading makes new variables, so a function can be inlined many times.

use std::ops::Range;

use super::Declined;
use super::functions::add_variable;
use super::outline::Outline;
use super::tree::*;
use crate::source::lexer::{is_name, listed};

const MOST_NESTING: usize = 200;
const QUALIFIERS: &str = "const volatile restrict __restrict __global global __local local __constant constant \
    __private private";
/// The migrator's guards against faults of PoCL's own loops, which a twin does not use.
pub(super) const GUARDS: &str = "cuda_start cuda_regroup";
const GUARDED_FLAG: &str = "cuda_flag";

pub(super) fn function(outline: &Outline, name: &str, variables: &mut Vec<Variable>) -> Declined<Function> {
    let (definition, tokens) = (&outline.functions[name], &outline.tokens);
    let mut parser = Parser { outline, variables, at: 0, depth: 0, in_scope: Vec::new(), shared: Vec::new() };
    let list = tokens.inside(definition.heading.end + 1);
    let mut parameters = Vec::new();
    if list.len() > 1 {
        for parameter in tokens.split(list, ",") {
            parameters.push(parser.parameter(parameter)?);
        }
    }
    parser.at = definition.body;
    let body = parser.body()?;
    let heading = definition.heading.clone().map(|at| tokens.word(at).to_owned()).collect();
    let pragma = outline.contractions.get(&definition.body).cloned().unwrap_or_default();
    Ok(Function { name: name.to_owned(), heading, parameters, pragma, shared: parser.shared, body })
}

pub(super) struct Parser<'a> {
    pub outline: &'a Outline,
    variables: &'a mut Vec<Variable>,
    pub at: usize,
    depth: usize,
    /// The author's names, innermost last.
    in_scope: Vec<(&'a str, Expr)>,
    shared: Vec<Stmt>,
}

impl<'a> Parser<'a> {
    pub fn ahead(&self, count: usize) -> &'a str {
        self.outline.tokens.word(self.at + count)
    }

    pub fn next(&mut self) -> &'a str {
        self.at += 1;
        self.outline.tokens.word(self.at - 1)
    }

    pub fn takes(&mut self, word: &str) -> bool {
        let is_there = self.ahead(0) == word;
        self.at += usize::from(is_there);
        is_there
    }

    pub fn expect(&mut self, word: &str) -> Declined<()> {
        if self.takes(word) { Ok(()) } else { Err(self.not_understood()) }
    }

    pub fn not_understood(&self) -> String {
        let around = self.at.saturating_sub(4)..self.at + 3;
        let words: Vec<&str> = around.map(|at| self.outline.tokens.word(at)).collect();
        format!("`{}` is not understood", words.join(" "))
    }

    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Declined<T>) -> Declined<T> {
        if self.depth == MOST_NESTING {
            return Err(format!("its code is nested more than {MOST_NESTING} deep"));
        }
        self.depth += 1;
        let read = read(self);
        self.depth -= 1;
        read
    }

    pub fn resolve(&self, name: &str) -> Option<Expr> {
        self.in_scope.iter().rev().find(|(known, _)| *known == name).map(|(_, variable)| variable.clone())
    }

    pub fn starts_type(&self, word: &str) -> bool {
        let is_keyword = listed(QUALIFIERS, word) || listed("struct union enum __attribute__", word);
        is_keyword
            || is_built_in_type(word)
            || self.outline.type_names.contains(word) && self.resolve(word).is_none()
    }

    /// The words of a type. They may be written in another scope, so they must not depend on this one.
    pub fn type_words(&self, tokens: Range<usize>) -> Declined<Vec<String>> {
        let word = |at| match self.outline.tokens.word(at) {
            word if word == "{" || self.resolve(word).is_some() => Err(self.not_understood()),
            GUARDED_FLAG => Ok("bool".to_owned()),
            word => Ok(word.to_owned()),
        };
        tokens.map(word).collect()
    }

    fn specifier(&mut self) -> Declined<Vec<String>> {
        let (start, mut has_type) = (self.at, false);
        while self.starts_type(self.ahead(0))
            && !(has_type && self.outline.type_names.contains(self.ahead(0)))
        {
            match self.next() {
                "__attribute__" => self.at = self.outline.tokens.after(self.at),
                "struct" | "union" | "enum" => (self.at, has_type) = (self.at + 1, true),
                word => has_type |= !listed(QUALIFIERS, word),
            }
        }
        if has_type { self.type_words(start..self.at) } else { Err(self.not_understood()) }
    }

    /// A variable with the author's name, which is not yet in scope.
    fn declarator(&mut self, specifier: &[String], end: usize) -> Declined<(&'a str, Variable)> {
        let (start, tokens) = (self.at, &self.outline.tokens);
        while matches!(self.ahead(0), "*" | "(") || listed(QUALIFIERS, self.ahead(0)) {
            self.at += 1;
        }
        let name = self.ahead(0);
        if self.at >= end || !is_name(name) || name == "__attribute__" || self.ahead(1) == "(" {
            return Err(self.not_understood());
        }
        let variable = Variable {
            name: name.to_owned(),
            before: [specifier, &self.type_words(start..self.at)?].concat(),
            after: self.type_words(self.at + 1..end)?,
            rank: tokens.outermost(self.at + 1..end).take_while(|&at| tokens.word(at) == "[").count(),
            ..Variable::default()
        };
        self.at = end;
        Ok((name, variable))
    }

    fn parameter(&mut self, tokens: Range<usize>) -> Declined<VariableId> {
        self.at = tokens.start;
        let specifier = self.specifier()?;
        let (name, mut variable) = self.declarator(&specifier, tokens.end)?;
        if variable.rank > 0 {
            let first_end = variable.after.iter().position(|word| word == "]").unwrap_or_default();
            variable.before.extend(["(".into(), "*".into()]);
            variable.after.splice(..=first_end, [")".into()]);
            variable.rank = 0;
        }
        let id = add_variable(self.variables, self.outline, variable);
        self.in_scope.push((name, Expr::Variable(id)));
        Ok(id)
    }

    fn declaration(&mut self) -> Declined<Vec<Stmt>> {
        let (specifier, mut statements) = (self.specifier()?, Vec::new());
        loop {
            let end = self.outline.tokens.find_outside_brackets(self.at, &["=", ",", ";"]);
            let (name, declared) = self.declarator(&specifier, end)?;
            let is_shared = declared.has("__local local __constant constant");
            let variable = add_variable(self.variables, self.outline, declared);
            self.in_scope
                .push((name, if is_shared { Expr::Shared(variable) } else { Expr::Variable(variable) }));
            let value = if self.takes("=") { Some(self.assignment()?) } else { None };
            if self.variables[variable].has("const") {
                let known = |other: VariableId| self.variables[other].constant;
                self.variables[variable].constant = value.as_ref().and_then(|value| value.value(&known));
            }
            if is_shared { &mut self.shared } else { &mut statements }
                .push(Stmt::Declare { variable, value });
            if !self.takes(",") {
                return self.expect(";").map(|()| statements);
            }
        }
    }

    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Declined<T>) -> Declined<T> {
        let outer = self.in_scope.len();
        let read = self.nested(read);
        self.in_scope.truncate(outer);
        read
    }

    /// A statement, or those of a block.
    fn body(&mut self) -> Declined<Vec<Stmt>> {
        self.scoped(|parser| {
            if !parser.takes("{") {
                return parser.statement();
            }
            let mut statements = Vec::new();
            while !parser.takes("}") {
                statements.extend(parser.statement()?);
            }
            Ok(statements)
        })
    }

    fn bracketed(&mut self) -> Declined<Expr> {
        self.expect("(")?;
        let expression = self.expression()?;
        self.expect(")").map(|()| expression)
    }

    fn optional(&mut self, end: &str) -> Declined<Option<Expr>> {
        let expression = if self.ahead(0) == end { None } else { Some(self.expression()?) };
        self.expect(end).map(|()| expression)
    }

    fn statement(&mut self) -> Declined<Vec<Stmt>> {
        let unroll = self.outline.unrolls.get(&self.at).cloned();
        if self.ahead(0) == "{" {
            return Ok(vec![Stmt::Block(self.body()?)]);
        } else if self.starts_type(self.ahead(0)) {
            return self.declaration();
        }
        let statement = match self.next() {
            ";" => return Ok(Vec::new()),
            "_Pragma" if self.ahead(1).contains("unroll") => {
                self.at = self.outline.tokens.after(self.at);
                return self.nested(Self::statement);
            }
            "if" => {
                let (condition, then) = (self.bracketed()?, self.body()?);
                let otherwise = if self.takes("else") { self.body()? } else { Vec::new() };
                Stmt::If { condition, then, otherwise, is_split: false }
            }
            "for" => self.scoped(|parser| {
                parser.expect("(")?;
                let (start, condition, step) =
                    (parser.statement()?, parser.optional(";")?, parser.optional(")")?);
                Ok(Stmt::Loop(Loop { unroll, start, condition, step, is_do: false, body: parser.body()? }))
            })?,
            "while" => Stmt::Loop(Loop {
                unroll,
                condition: Some(self.bracketed()?),
                body: self.body()?,
                ..Loop::default()
            }),
            "do" => {
                let body = self.body()?;
                self.expect("while")?;
                let condition = Some(self.bracketed()?);
                self.expect(";")?;
                Stmt::Loop(Loop { unroll, condition, is_do: true, body, ..Loop::default() })
            }
            "switch" => Stmt::Switch { value: self.bracketed()?, body: self.body()? },
            "case" | "default" => {
                return self.optional(":").and_then(|value| self.labelled(Stmt::Case(value)));
            }
            "goto" => Stmt::Goto(self.next().to_owned()),
            "break" => Stmt::Jump(Jump::Break),
            "continue" => Stmt::Jump(Jump::Continue),
            "return" => self.optional(";")?.map_or(Stmt::Jump(Jump::Return), Stmt::Result),
            label if is_name(label) && self.takes(":") => {
                return self.labelled(Stmt::Label(label.to_owned()));
            }
            _ => {
                self.at -= 1;
                return self.effects();
            }
        };
        if matches!(statement, Stmt::Goto(_) | Stmt::Jump(Jump::Break | Jump::Continue)) {
            self.expect(";")?;
        }
        Ok(vec![statement])
    }

    fn labelled(&mut self, label: Stmt) -> Declined<Vec<Stmt>> {
        Ok([vec![label], self.nested(Self::statement)?].concat())
    }

    fn effects(&mut self) -> Declined<Vec<Stmt>> {
        let expression = self.expression()?;
        // This may declare a pointer to a type that only the device knows.
        if expression.target().unwrap_or(&expression).sides_of("*").is_some() {
            return Err(self.not_understood());
        }
        self.expect(";")?;
        Ok(match &expression {
            Expr::Call { function, .. } if function == "barrier" => vec![Stmt::Barrier],
            Expr::Call { function, .. } if listed(GUARDS, function) => Vec::new(),
            _ => Stmt::sequence(expression),
        })
    }
}
