//! Reads expressions.

use super::Declined;
use super::parse::Parser;
use super::tree::*;
use crate::source::lexer::{is_name, is_number, listed};
use crate::source::syntax::level;

/// The levels of [`level`] that bind to the right.
const ASSIGNMENT: usize = 1;
const CHOICE: usize = 2;

/// Built-ins that need the real group of work-items.
const OF_THE_GROUP: &str = "get_global_* get_local_* get_group_* get_num_* get_work_dim get_enqueued_* get_sub_group_* \
    get_max_sub_group_size sub_group_* intel_sub_group_* work_group_* async_work_group_* wait_group_events";

impl Parser<'_> {
    pub fn expression(&mut self) -> Declined<Expr> {
        self.operators_from(0)
    }

    /// An expression with no outermost comma.
    pub fn assignment(&mut self) -> Declined<Expr> {
        self.operators_from(ASSIGNMENT)
    }

    fn operators_from(&mut self, loosest: usize) -> Declined<Expr> {
        let mut left = self.nested(Self::unary)?;
        while let Some(own) = level(self.ahead(0)).filter(|&own| own >= loosest) {
            let operator = self.next();
            left = if own == CHOICE {
                let then = self.nested(Self::expression)?.into();
                self.expect(":")?;
                let otherwise = self.nested(|parser| parser.operators_from(CHOICE))?.into();
                Expr::Choice { condition: left.into(), then, otherwise }
            } else {
                let tighter = if own == ASSIGNMENT { own } else { own + 1 };
                left.binary(operator, self.nested(|parser| parser.operators_from(tighter))?)
            };
        }
        Ok(left)
    }

    /// A type in brackets, if one comes next.
    fn bracketed_type(&mut self) -> Declined<Option<String>> {
        if self.ahead(0) != "(" || !self.starts_type(self.ahead(1)) {
            return Ok(None);
        }
        let words = self.type_words(self.outline.tokens.inside(self.at))?;
        self.at = self.outline.tokens.after(self.at);
        Ok(Some(words.join(" ")))
    }

    fn unary(&mut self) -> Declined<Expr> {
        if let Some(ty) = self.bracketed_type()? {
            // The address of an object with no name must not outlive the loop that makes it.
            if ty.contains('[') && self.ahead(0) == "{" {
                return Err(self.not_understood());
            }
            return Ok(Expr::Cast { ty, operand: self.nested(Self::unary)?.into() });
        } else if !listed("- + ! ~ & ++ -- sizeof", self.ahead(0)) && self.ahead(0) != "*" {
            return self.postfix();
        }
        let operator = self.next().to_owned();
        if operator == "sizeof"
            && let Some(ty) = self.bracketed_type()?
        {
            return Ok(Expr::Word(format!("sizeof({ty})")));
        }
        let operand = self.nested(Self::unary)?;
        if operator == "&" && matches!(operand.bare(), Expr::Cast { .. }) {
            return Err(self.not_understood());
        }
        Ok(Expr::Prefix { operator, operand: operand.into() })
    }

    fn postfix(&mut self) -> Declined<Expr> {
        let mut operand = self.primary()?;
        while listed("[ . -> ++ --", self.ahead(0)) {
            operand = match self.next() {
                "[" => {
                    let subscript = self.expression()?.into();
                    self.expect("]")?;
                    Expr::Element { array: operand.into(), subscript }
                }
                operator @ ("." | "->") => {
                    let field = self.next().to_owned();
                    match component(&operand, &field) {
                        Some(index) => index.clone().bracketed(),
                        None => Expr::Member { object: operand.into(), is_arrow: operator == "->", field },
                    }
                }
                operator => Expr::Postfix { operand: operand.into(), operator: operator.to_owned() },
            };
        }
        Ok(operand)
    }

    fn list(&mut self, end: &str) -> Declined<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.takes(end) {
            if self.ahead(0) == "." && self.ahead(2) == "=" {
                let operator = [self.next(), self.next(), self.next()].concat();
                items.push(Expr::Prefix { operator, operand: self.assignment()?.into() });
            } else {
                items.push(self.assignment()?);
            }
            if self.ahead(0) != end {
                self.expect(",")?;
            }
        }
        Ok(items)
    }

    fn primary(&mut self) -> Declined<Expr> {
        match self.next() {
            "(" => {
                let inner = self.expression()?;
                self.expect(")").map(|()| inner.bracketed())
            }
            "{" => self.list("}").map(Expr::Braces),
            name if is_name(name) && self.takes("(") => {
                let arguments = self.list(")")?;
                call(name, arguments)
            }
            name if is_name(name) && !self.starts_type(name) => {
                Ok(self.resolve(name).unwrap_or(Expr::word(name)))
            }
            text if is_number(text) || text.ends_with(['"', '\'']) => {
                let mut text = text.to_owned();
                while self.ahead(0).ends_with('"') {
                    text += self.next();
                }
                Ok(Expr::Word(text))
            }
            _ => Err(self.not_understood()),
        }
    }
}

fn call(function: &str, arguments: Vec<Expr>) -> Declined<Expr> {
    if !listed(OF_THE_GROUP, function) {
        return Ok(Expr::Call { function: function.to_owned(), arguments });
    }
    let unknown = || format!("it calls `{function}`");
    let Some(axis @ 0..=2) = arguments.first().and_then(|axis| axis.value(&|_| None)) else {
        return Err(unknown());
    };
    let of = |index| Expr::Index { index, axis: axis as usize };
    Ok(match function {
        "get_local_id" => of(Index::LocalId),
        "get_group_id" => of(Index::GroupId),
        "get_local_size" => of(Index::LocalSize),
        "get_num_groups" => of(Index::GroupCount),
        "get_global_size" => of(Index::GroupCount).binary("*", of(Index::LocalSize)).bracketed(),
        "get_global_id" => {
            of(Index::GroupId).binary("*", of(Index::LocalSize)).binary("+", of(Index::LocalId)).bracketed()
        }
        _ => return Err(unknown()),
    })
}

/// The one index that is meant by the like of `threadIdx.x`, whose macro gives a vector of all three.
fn component<'e>(vector: &'e Expr, field: &str) -> Option<&'e Expr> {
    let Expr::Cast { ty, operand } = vector.bare() else { return None };
    let (first_two, z) = operand.sides_of(",")?;
    let (x, y) = first_two.sides_of(",")?;
    let is_index = |part: &Expr| matches!(part, Expr::Cast { ty, operand } if ty == "uint" && matches!(**operand, Expr::Index { .. }));
    if ty != "uint3" || ![x, y, z].into_iter().all(is_index) {
        return None;
    }
    [("x", x), ("y", y), ("z", z)].into_iter().find(|(name, _)| *name == field).map(|(_, index)| index)
}
