//! Variables: their declarations, their initialisers and their uses.

use super::text::{Piece, Pieces, code};
use super::types::{Declaring, Spelling, is_alignment};
use super::{Need, Printer, Refusable};
use crate::migrate::analysis::spaces::within;
use crate::migrate::builtins::Space;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

/// One variable of a declaration.
#[derive(Default)]
pub(super) struct Declarator {
    specifier: Vec<String>,
    /// With the specifier, and without it. Both are empty if the variable is declared elsewhere.
    first: Pieces,
    later: Pieces,
}

impl Declarator {
    pub fn whole(self) -> Pieces {
        self.first
    }
}

/// What a helper is given for a variable: its address, or that of its first element.
pub(super) fn passed(ty: &Type) -> Type {
    match &ty.shape {
        Shape::Array(inner, _) | Shape::Reference(inner) => inner.pointer(),
        _ => ty.pointer(),
    }
}

impl<'a> Printer<'a> {
    /// The token after a name and the brackets that belong with it.
    pub(super) fn end_of_declarator(&self, start: usize, name: usize) -> usize {
        let count = |bracket| self.source.words(start..name).filter(|word| *word == bracket).count();
        let (mut open, mut end) = (count("(").saturating_sub(count(")")), name + 1);
        if self.source.word(name) == "[" {
            // The names of a structured binding.
            return self.source.find_outside_brackets(end, &["]"]) + 1;
        }
        loop {
            match self.source.word(end) {
                "[" => end = self.source.find_outside_brackets(end + 1, &["]"]) + 1,
                ")" if open > 0 => (open, end) = (open - 1, end + 1),
                _ => return end,
            }
        }
    }

    /// Where a variable is, and then where it points.
    pub(super) fn chain_of(&self, number: VariableId) -> Vec<Space> {
        within(self.shared.home(number), self.spaces.variable(number))
    }

    pub(super) fn spell_variable(
        &mut self,
        number: VariableId,
        name: &str,
        written: Span,
    ) -> Refusable<Spelling> {
        let variable = &self.program.variables[number];
        variable.problem.clone().map_or(Ok(()), Err)?;
        let is_in_memory = variable.storage != Storage::Private || self.frame.addressed.contains(&number);
        let form = Declaring { name, written, bounds: Some(variable.name_token + 1), is_in_memory };
        let mut spelling = self.spell(&variable.ty, &self.chain_of(number), &form)?;
        let line = self.opening(&variable.span).max(variable.span.start.saturating_sub(5))
            ..self.source.find_outside_brackets(variable.name_token, &[";", ",", "="]);
        let is_widened = variable.storage == Storage::Shared && self.analysis.aliasing.widens;
        if variable.ty.is_array() && (is_widened || self.source.words(line).any(is_alignment)) {
            spelling.declarator.push(format!(" __attribute__((aligned({})))", variable.alignment.max(16)));
        }
        Ok(spelling)
    }

    /// A statement that declares variables.
    pub(super) fn declaration(&mut self, node: &Node, defines: &[Node]) -> Refusable<Pieces> {
        let at = node.span.start;
        let first_name = defines[0].defined().map_or(at, |first| self.program.variables[first].name_token);
        let (mut code, mut specifier, mut start) = (Pieces::default(), None, at);
        for define in defines {
            let declarator = self.declarator(define, at..first_name, start)?;
            if !declarator.first.is_empty() {
                code.push(match specifier {
                    None => declarator.first,
                    Some(before) if before == declarator.specifier => {
                        code![Piece::Token(start - 1), declarator.later]
                    }
                    Some(_) => code![Piece::After(";".into()), Piece::Line(at), declarator.first],
                });
                specifier = Some(declarator.specifier);
            }
            start = define.span.end + 1;
        }
        Ok(if code.is_empty() {
            Pieces::swap(node.span.clone(), "")
        } else {
            code![code, Piece::Token(node.span.end - 1)]
        })
    }

    /// The variable's type is `written` at the front of its statement, and its own words begin at `start`.
    pub(super) fn declarator(&mut self, define: &Node, written: Span, start: usize) -> Refusable<Declarator> {
        let Kind::Define { variable: number, ref value, flag } = define.kind else {
            return Ok(Declarator::default());
        };
        if !self.frame.own.contains(&number) {
            return Ok(Declarator::default());
        }
        let (source, variable, is_first) =
            (self.source, &self.program.variables[number], start == written.start);
        let end = self.end_of_declarator(start, variable.name_token);
        let name = self.local_name(number);
        let (spelling, value) = if variable.storage == Storage::DynamicShared {
            let form = Declaring { name: &name, written, ..Default::default() };
            (
                self.spell(&passed(&variable.ty), &[Space::Private, Space::Local], &form)?,
                Some(code![self.dynamic_shared(number)?]),
            )
        } else {
            let value =
                value.as_ref().map(|value| self.initial_value(value, &variable.ty, flag)).transpose()?;
            (self.spell_variable(number, &name, written)?, value.flatten())
        };
        let equals = if source.word(end) == "=" { Piece::Token(end) } else { Piece::After(" = ".into()) };
        let value = value.map_or(Pieces::default(), |value| code![equals, value]);
        Ok(Declarator {
            first: if is_first {
                code![Pieces::respell(source, start..end, &spelling.words()), value.clone()]
            } else {
                let specifier = spelling.specifier.join(" ") + " ";
                code![specifier, Pieces::respell(source, start..end, &spelling.declarator), value.clone()]
            },
            later: code![Pieces::respell(source, start..end, &spelling.declarator), value],
            specifier: spelling.specifier,
        })
    }

    /// `None` if the variable starts with no value.
    fn initial_value(
        &mut self,
        value: &Node,
        ty: &Type,
        flag: Option<Temporary>,
    ) -> Refusable<Option<Pieces>> {
        if matches!(value.bare().kind, Kind::Fresh { is_zeroed: false })
            && !self.has_initialisers(ty)
            && !ty.element().is_const
        {
            self.require_plain(ty, value.span.start)?;
            return Ok(None);
        }
        if ty.referent().is_some() {
            if value
                .bare()
                .callee()
                .is_some_and(|callee| self.program.functions[callee].result.referent().is_some())
                && !self.spaces.is_place(value)
            {
                return Err(Reason::Construct
                    .at(value.span.start, "a reference to the result of this call is not translated"));
            }
            let address = self.address(value)?;
            return self.masked_value(address, value, &ty.pointer(), flag).map(Some);
        }
        self.initialiser(value, ty, flag).map(Some)
    }

    fn dynamic_shared(&mut self, number: VariableId) -> Refusable<String> {
        let variable = &self.program.variables[number];
        variable.problem.clone().map_or(Ok(()), Err)?;
        if !variable.ty.is_array() {
            return Err(Reason::Construct.at(variable.name_token, "dynamic shared memory has to be an array"));
        }
        let pointer = self.type_text(&passed(&variable.ty), vec![Space::Local], "", variable.name_token)?;
        Ok(format!("({pointer}){}", self.need(Need::DynamicShared)))
    }

    /// A pointer or a number that only the host sets goes to helpers as it is.
    pub(super) fn is_given_by_value(&self, number: VariableId) -> bool {
        let ty = &self.program.variables[number].ty;
        self.shared.copied.contains(&number) && (ty.pointee().is_some() || ty.is_arithmetic())
    }

    /// A variable's name here, and whether that is a pointer to it.
    pub(super) fn variable(&mut self, number: VariableId) -> Refusable<(String, bool)> {
        let variable = &self.program.variables[number];
        variable.problem.clone().map_or(Ok(()), Err)?;
        let is_copy = self
            .frame
            .function
            .is_some_and(|function| function.facts.takes_copies && function.parameters.contains(&number));
        Ok(match variable.storage {
            _ if self.frame.own.contains(&number) => {
                (self.local_name(number), variable.ty.referent().is_some() && !is_copy)
            }
            Storage::Constant => (self.outside(|printer| printer.constant_variable(number))?, false),
            _ if self.frame.function.is_none() => {
                return Err(Reason::Construct.at(variable.name_token, "a constant depends on this variable"));
            }
            Storage::DynamicShared => {
                if !self.frame.names.contains_key(&number) {
                    let (value, name) = (self.dynamic_shared(number)?, self.local_name(number));
                    let declaration = self.type_text(
                        &passed(&variable.ty),
                        vec![Space::Local],
                        &name,
                        variable.name_token,
                    )?;
                    self.frame.spills.push(format!("{declaration} = {value}"));
                }
                (self.local_name(number), false)
            }
            Storage::Shared if self.frame.is_kernel => (self.need(Need::Variable(number)), false),
            _ if self.is_given_by_value(number)
                || self.frame.is_kernel && self.shared.copied.contains(&number) =>
            {
                (self.need(Need::Variable(number)), false)
            }
            _ => (self.need(Need::Variable(number)), !variable.ty.is_array()),
        })
    }

    fn constant_variable(&mut self, number: VariableId) -> Refusable<String> {
        if !self.globals.contains_key(&number) {
            let variable = &self.program.variables[number];
            let name = self.names.claim(Some(&variable.name), &[super::names::word(&variable.full_name)]);
            self.globals.insert(number, name.clone());
            let definition = self.value_definition(number, &name, Space::Constant)?;
            self.output.items.extend(definition);
        }
        Ok(self.globals[&number].clone())
    }

    /// The definition of `name` with a variable's initial value, if it has one.
    pub(super) fn value_definition(
        &mut self,
        number: VariableId,
        name: &str,
        space: Space,
    ) -> Refusable<Option<Pieces>> {
        let (source, variable) = (self.source, &self.program.variables[number]);
        let Some(value) = &variable.initialiser else { return Ok(None) };
        let is_alone =
            !source.words(variable.span.start..variable.name_token).any(|word| matches!(word, "," | "{"));
        let start = if is_alone { variable.span.start } else { variable.name_token };
        let end = self.end_of_declarator(start, variable.name_token);
        let form = Declaring {
            name,
            written: start..variable.name_token,
            bounds: Some(variable.name_token + 1),
            is_in_memory: true,
        };
        let words = self.spell(&variable.ty, &within(space, self.spaces.value(value)), &form)?.words();
        let equals = if source.word(end) == "=" { Piece::Token(end) } else { Piece::After(" = ".into()) };
        let comment = source.device.words.get(variable.span.end).map_or("", |end| &end.after);
        let item = code![
            Pieces::respell(source, start..end, &words),
            equals,
            self.initialiser(value, &variable.ty, None)?,
            ";",
            comment
        ];
        Ok(Some(item))
    }
}
