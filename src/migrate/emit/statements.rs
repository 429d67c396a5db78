//! Statements that keep their form.

use super::{Emitter, Outcome};
use crate::migrate::remark::Reason;
use crate::migrate::text::{Bit, Code, code};
use crate::migrate::tree::*;

impl<'a> Emitter<'a> {
    /// What is between the braces of a block.
    pub(super) fn contents(&mut self, block: &'a Node) -> Outcome<Code> {
        // Clang leaves out a statement that it cannot compile, and does not always say so.
        let mut next = block.span.start + 1;
        for span in block
            .children
            .iter()
            .map(|child| child.span.clone())
            .chain(Some(block.span.end - 1..block.span.end))
        {
            if span.start != next {
                return Err(
                    Reason::Invalid.at(next.min(span.start), "libclang could not read this statement")
                );
            }
            next = span.end;
        }
        if block.is_collective {
            return self.sequence(&block.children);
        }
        Ok(Code::join(
            block.children.iter().map(|child| self.statement(child)).collect::<Outcome<Vec<_>>>()?,
            "",
        ))
    }

    pub(super) fn statement(&mut self, node: &'a Node) -> Outcome<Code> {
        let (span, at) = (node.span.clone(), node.span.start);
        let parts = match (&node.kind, &node.children[..]) {
            (Kind::Refused(problem), _) => return Err(problem.clone()),
            _ if self.frame.flow.flagged.has(node) => return self.flagged_jump(node),
            (Kind::Block, children) => {
                children.iter().try_for_each(|child| {
                    if let Kind::Refused(problem) = &child.kind { Err(problem.clone()) } else { Ok(()) }
                })?;
                return Ok(code![Bit::Token(at), self.contents(node)?, Bit::Token(span.end - 1)]);
            }
            (Kind::Declare, _) => return self.declaration(node, None),
            (Kind::Discarded, taken) => {
                if node.value.is_some() {
                    self.output.evaluated = None;
                }
                return match taken.first() {
                    Some(taken) => Ok(code![Bit::Lead(at), self.substatement(taken, node)?]),
                    None if node.value.is_some() => Ok(code![Bit::Lead(at), ";"]),
                    None => Ok(code![Bit::Swap(at, String::new())]),
                };
            }
            (Kind::Goto, _) => {
                return Ok(code![Bit::Token(at), self.label(at + 1), Bit::Token(span.end - 1)]);
            }
            (Kind::Label, [body]) => {
                return Ok(code![self.label(at), Bit::Token(at + 1), self.labelled(body, node)?]);
            }
            (Kind::Case, [value, body]) => vec![self.expression(value)?, self.labelled(body, node)?],
            (Kind::Expression, [value]) => {
                let is_reference =
                    matches!(value.bare().kind, Kind::Call(_)) && !self.is_hoisted(value.bare());
                vec![if is_reference { self.call(value.bare(), None)? } else { self.expression(value)? }]
            }
            (Kind::If, [test, branches @ ..]) => {
                let mut parts = vec![self.condition(test)?];
                for branch in branches {
                    parts.push(self.body(branch, node)?);
                }
                parts
            }
            (Kind::Switch, [value, body]) => vec![self.expression(value)?, self.body(body, node)?],
            (Kind::For | Kind::While, [start, test, step, body]) => {
                let test = if test.kind == Kind::Empty { Code::default() } else { self.condition(test)? };
                let step = if step.kind == Kind::Empty { Code::default() } else { self.expression(step)? };
                vec![self.statement(start)?, test, step, self.body(body, node)?]
            }
            (Kind::Do, [body, test]) => vec![self.body(body, node)?, self.condition(test)?],
            (Kind::Return, values) => return self.return_statement(node, values.first()),
            (Kind::Break | Kind::Continue | Kind::Empty, _) => Vec::new(),
            _ => return Err(Reason::Construct.at(at, "this statement is not translated")),
        };
        self.splice(node, parts)
    }

    fn label(&self, token: usize) -> Bit {
        match self.source.word(token) {
            "default" => Bit::Token(token),
            name => Bit::Swap(token, self.names.field(name)),
        }
    }

    /// In C a label is followed by a statement, which a declaration is not.
    fn labelled(&mut self, body: &'a Node, parent: &Node) -> Outcome<Code> {
        let code = if parent.is_collective {
            self.sequence(std::slice::from_ref(body))?
        } else {
            self.statement(body)?
        };
        let is_statement = !matches!(body.kind, Kind::Declare | Kind::Discarded) && !code.has_lines();
        Ok(if is_statement { code } else { code![Bit::After(";".into()), code] })
    }

    fn body(&mut self, body: &'a Node, parent: &Node) -> Outcome<Code> {
        let code = self.substatement(body, parent)?;
        let is_statement = !matches!(body.kind, Kind::Declare | Kind::Discarded)
            || body.children.first().is_some_and(|taken| taken.kind == Kind::Block);
        Ok(if is_statement { code } else { code![Bit::After(" {".into()), code, Bit::After(" }".into())] })
    }

    fn return_statement(&mut self, node: &'a Node, value: Option<&'a Node>) -> Outcome<Code> {
        let Some(function) = self.frame.function else { return self.splice(node, Vec::new()) };
        let value = match value {
            None if function.is_constructor => {
                return Ok(code![Bit::Token(node.span.start), format!(" {};", self.frame.this)]);
            }
            None => return self.splice(node, Vec::new()),
            Some(value) if function.result.shape == Shape::Void => {
                return Ok(code![
                    Bit::Swap(node.span.start, "{".into()),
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
