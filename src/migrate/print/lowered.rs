//! The nodes that only passes make. They have no text of the author's, so their layout is chosen here.

use super::text::{Piece, Pieces, code};
use super::{Need, Printer, Refusable};
use crate::migrate::analysis::effects::is_harmless;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;
use crate::migrate::warps::BARRIER;

/// Statements on lines of their own, the first of them where the token `at` was.
fn lines(at: usize, lines: Vec<Pieces>) -> Pieces {
    let mut code = code![Piece::Lead(at)];
    for (number, line) in lines.into_iter().enumerate() {
        code.push(if number == 0 { line } else { code![Piece::Line(at), line] });
    }
    code
}

fn braced(at: usize, inner: Pieces) -> Pieces {
    code!["{", Piece::Indent, Piece::Line(at), inner, Piece::Outdent, Piece::Line(at), "}"]
}

/// Whether it can follow `if (flag)` with no braces.
fn is_simple(statement: &Node) -> bool {
    matches!(
        statement.kind,
        Kind::Expression(_)
            | Kind::Return(_)
            | Kind::Block(_)
            | Kind::Break
            | Kind::Continue
            | Kind::Set { .. }
            | Kind::Evaluate(_)
            | Kind::Group { layout: Arrangement::Inline, .. }
    )
}

impl Printer<'_> {
    pub(super) fn lowered_statement(&mut self, node: &Node) -> Refusable<Pieces> {
        let at = node.span.start;
        Ok(match &node.kind {
            Kind::Save { temporary, value } => {
                let (code, name) = (self.expression(value)?, self.name_of(*temporary));
                code![self.declare_like(value, &name)?, " = ", code, ";"]
            }
            Kind::Set { target, value } if self.program.is_bit_field(target) => {
                let value = self.expression(value)?;
                code![self.bit_field(target.bare(), Some(value))?, ";"]
            }
            Kind::Set { target, value } => {
                code![self.target(target)?, " = ", self.expression(value)?, ";"]
            }
            Kind::Evaluate(value) => code![self.expression(value)?, ";"],
            Kind::Declarator { define, specifier, start } => {
                code![self.declarator(define, specifier.clone(), *start)?.whole(), ";"]
            }
            Kind::Guarded { flag, statements } => {
                let test = format!("if ({}) ", self.name_of(*flag));
                let code = Pieces::join(self.statements(statements)?, "");
                match &statements[..] {
                    [only] if is_simple(only) => code![test, code],
                    _ => code![Piece::Lead(at), test, braced(at, code)],
                }
            }
            Kind::FlagLoop { flag, form, test, pass } => {
                let mut test = self.statements(test)?;
                self.warp_support.insert("cuda_any_left".into());
                let (flag, lanes) = (self.name_of(*flag), self.need(Need::Lanes));
                test.push(code![format!("if (!cuda_any_left({flag}, {lanes})) break;")]);
                let pass = self.statements(pass)?;
                let inner = if *form == LoopForm::Do { [pass, test] } else { [test, pass] }.concat();
                code!["while (true) ", braced(at, lines(at, inner))]
            }
            Kind::ClearFlags(flags) => {
                code![flags.iter().map(|flag| self.name_of(*flag) + " = ").collect::<String>(), "false;"]
            }
            Kind::SkipTo(label) => code![format!("goto {};", self.name_of(*label))],
            Kind::Target(label) => code![format!("{}:;", self.name_of(*label))],
            Kind::Barrier => code![BARRIER, ";"],
            Kind::Mark(function) => {
                self.warp_support.insert(function.to_string());
                code![format!("{function}();")]
            }
            Kind::Group { layout, statements } => {
                let parts = self.statements(statements)?;
                match layout {
                    Arrangement::AsWritten => Pieces::join(parts, ""),
                    Arrangement::Inserted => code![Piece::Line(at), Pieces::join(parts, "")],
                    Arrangement::Lines => lines(at, parts),
                    Arrangement::Scope => code![Piece::Lead(at), braced(at, lines(at, parts))],
                    Arrangement::Inline if parts.len() == 1 => lines(at, parts),
                    Arrangement::Inline => code![Piece::Lead(at), "{ ", Pieces::join(parts, " "), " }"],
                }
            }
            _ => return Err(Reason::Construct.at(at, "this statement is not translated")),
        })
    }

    pub(super) fn lowered_expression(&mut self, node: &Node) -> Refusable<Pieces> {
        let at = node.span.start;
        Ok(match &node.kind {
            Kind::Temporary(temporary) => code![self.name_of(*temporary)],
            Kind::Integer(value) => code![value.to_string()],
            Kind::Substitute { by, .. } => code![Piece::Lead(at), self.expression(by)?.plain(self.source)],
            Kind::Support { function, argument } => {
                self.warp_support.insert(function.to_string());
                self.as_call(function, at..argument.span.start, argument, 0..0)?
            }
            Kind::Flag { within: None, condition: None } => code!["true"],
            Kind::Flag { within: Some(within), condition: None } => code![self.name_of(*within)],
            Kind::Flag { within, condition: Some(condition) } => {
                let is_loose = match condition.unconverted().kind {
                    Kind::Binary { operator, .. } => {
                        !operator.is_ordering()
                            && !matches!(operator, Binary::Equal | Binary::Unequal | Binary::And)
                    }
                    ref other => matches!(other, Kind::Conditional { .. } | Kind::Assign { .. }),
                };
                let within = within.map_or(String::new(), |within| self.name_of(within) + " && ");
                let test = self.condition(condition)?;
                code![within, if is_loose { code!["(", test, ")"] } else { test }]
            }
            Kind::NewValue { store, flag } => {
                let value = self.assigned_value(store)?;
                match flag {
                    Some(flag) => code![self.name_of(*flag) + " ? ", value, " : ", self.zero(&node.ty, at)?],
                    None => value,
                }
            }
            _ => return Err(Reason::Construct.at(at, "this expression is not translated")),
        })
    }

    /// `value`, which is the code of `node`, or zero in a work-item that must not evaluate it.
    pub(super) fn masked_value(
        &mut self,
        value: Pieces,
        node: &Node,
        ty: &Type,
        flag: Option<Temporary>,
    ) -> Refusable<Pieces> {
        match flag {
            Some(flag) if !is_harmless(self.program, node) && !node.bare().is_substitute() => {
                let (flag, zero) = (self.name_of(flag), self.zero(ty, node.span.start)?);
                Ok(code![flag + " ? ", self.parenthesised_if_loose(node, value), " : ", zero])
            }
            _ => Ok(value),
        }
    }
}
