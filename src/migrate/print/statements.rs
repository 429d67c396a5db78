//! Statements that keep their form.

use super::text::{Piece, Pieces, code};
use super::{Printer, Refusable};
use crate::migrate::tree::*;

impl Printer<'_> {
    pub(super) fn statements<'n>(
        &mut self,
        nodes: impl IntoIterator<Item = &'n Node>,
    ) -> Refusable<Vec<Pieces>> {
        nodes.into_iter().map(|node| self.statement(node)).collect()
    }

    /// What is between the braces of a block.
    pub(super) fn contents(&mut self, block: &Node) -> Refusable<Pieces> {
        Ok(Pieces::join(self.statements(block.children())?, ""))
    }

    pub(super) fn statement(&mut self, node: &Node) -> Refusable<Pieces> {
        let (span, at) = (node.span.clone(), node.span.start);
        let parts = match &node.kind {
            Kind::Block(_) => {
                return Ok(code![Piece::Token(at), self.contents(node)?, Piece::Token(span.end - 1)]);
            }
            Kind::Declare(defines) => return self.declaration(node, defines),
            Kind::Discarded(taken) => {
                if node.value.is_some() {
                    self.output.evaluated = None;
                }
                return match taken {
                    Some(taken) => Ok(code![Piece::Lead(at), self.substatement(taken, node)?]),
                    None if node.value.is_some() => Ok(code![Piece::Lead(at), ";"]),
                    None => Ok(code![Piece::Swap(at, String::new())]),
                };
            }
            Kind::Goto { .. } => {
                return Ok(code![Piece::Token(at), self.label(at + 1), Piece::Token(span.end - 1)]);
            }
            Kind::Label(body) => {
                return Ok(code![self.label(at), Piece::Token(at + 1), self.labelled(body)?]);
            }
            Kind::Case { value, body } => vec![self.expression(value)?, self.labelled(body)?],
            // Nothing reads through the pointer that a function gives for a reference.
            Kind::Expression(value) if value.bare().callee().is_some() => vec![self.call(value.bare())?],
            Kind::Expression(value) => vec![self.expression(value)?],
            Kind::If { condition, then, otherwise } => {
                let mut parts = vec![self.condition(condition)?, self.body(then, node)?];
                if let Some(otherwise) = otherwise {
                    parts.push(self.body(otherwise, node)?);
                }
                parts
            }
            Kind::Switch { value, body } => vec![self.expression(value)?, self.body(body, node)?],
            Kind::Loop(parts) => self.loop_parts(node, parts)?,
            Kind::Return(value) => return self.return_statement(node, value.as_deref()),
            Kind::Break if span.is_empty() => return Ok(code!["break;"]),
            Kind::Continue if span.is_empty() => return Ok(code!["continue;"]),
            Kind::Break | Kind::Continue | Kind::Empty => Vec::new(),
            _ => return self.lowered_statement(node),
        };
        self.splice(node, parts)
    }

    /// The code of each child of a loop.
    fn loop_parts(&mut self, node: &Node, parts: &Loop) -> Refusable<Vec<Pieces>> {
        // Inlining may bring a sum into the loop.
        if node.all().any(|part| part.ty.is_float() && part.target().is_some() || part.callee().is_some()) {
            self.has_float_loops = true;
        }
        let mut before = Vec::new();
        if parts.form == LoopForm::Do {
            before.push(self.body(&parts.body, node)?);
        }
        let condition = parts.condition.as_ref().map(|condition| self.condition(condition)).transpose()?;
        let step = parts.step.as_ref().map(|step| self.expression(step)).transpose()?;
        before.extend(self.statements(&parts.start)?);
        let mut all: Vec<Pieces> = before.into_iter().chain(condition).chain(step).collect();
        if parts.form != LoopForm::Do {
            all.push(self.body(&parts.body, node)?);
        }
        Ok(all)
    }

    fn label(&self, token: usize) -> Piece {
        match self.source.word(token) {
            "default" => Piece::Token(token),
            name => Piece::Swap(token, self.names.field(name)),
        }
    }

    /// In C a label is followed by a statement, which a declaration is not.
    fn labelled(&mut self, body: &Node) -> Refusable<Pieces> {
        let code = self.statement(body)?;
        let is_statement = !matches!(body.kind, Kind::Declare(_) | Kind::Discarded(_)) && !code.has_lines();
        Ok(if is_statement { code } else { code![Piece::After(";".into()), code] })
    }

    /// The body of a branch or loop.
    fn body(&mut self, body: &Node, parent: &Node) -> Refusable<Pieces> {
        let code = self.substatement(body, parent)?;
        let is_statement = match &body.kind {
            Kind::Declare(_) => false,
            Kind::Discarded(taken) => {
                taken.as_ref().is_some_and(|taken| matches!(taken.kind, Kind::Block(_)))
            }
            _ => true,
        };
        Ok(if is_statement {
            code
        } else {
            code![Piece::After(" {".into()), code, Piece::After(" }".into())]
        })
    }

    /// A statement inside another, with braces if passes have made more of it.
    fn substatement(&mut self, node: &Node, parent: &Node) -> Refusable<Pieces> {
        let code = self.statement(node)?;
        let needs_braces = match node.kind {
            Kind::Group { layout: Arrangement::AsWritten, .. } => true,
            Kind::Block(_) if node.is_collective => false,
            _ => parent.is_collective && code.has_lines(),
        };
        if !needs_braces {
            return Ok(code);
        }
        let at = parent.span.start;
        let is_on_its_own_line = self.source.device.words[node.span.start].before.contains('\n');
        let inner = if is_on_its_own_line {
            code
        } else {
            code![Piece::Indent, Piece::Line(at), code, Piece::Outdent]
        };
        Ok(code![Piece::After(" {".into()), inner, Piece::Line(at), "}"])
    }

    fn return_statement(&mut self, node: &Node, value: Option<&Node>) -> Refusable<Pieces> {
        let Some(function) = self.frame.function else { return self.splice(node, Vec::new()) };
        let value = match value {
            None if function.is_constructor => {
                return Ok(code![Piece::Token(node.span.start), format!(" {};", self.frame.this)]);
            }
            None => return self.splice(node, Vec::new()),
            Some(value) if function.result.shape == Shape::Void => {
                return Ok(code![
                    Piece::Swap(node.span.start, "{".into()),
                    self.expression(value)?,
                    "; return; }"
                ]);
            }
            Some(value) if function.result.referent().is_some() && !function.facts.takes_copies => {
                self.address(value)?
            }
            Some(value) => self.expression(value)?,
        };
        self.splice(node, vec![value])
    }
}
