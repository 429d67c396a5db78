//! Statements.

use clang_sys::*;

use super::{MAX_DEPTH, Reader, types};
use crate::migrate::clang::Cursor;
use crate::migrate::remark::{Reason, Refusable};
use crate::migrate::tree::*;

impl<'a> Reader<'a> {
    pub(super) fn refused(reason: Reason, span: Span, message: impl Into<String>) -> Node {
        Node::statement(Kind::Refused(reason.at(span.start, message)), span)
    }

    pub(super) fn opaque(construct: Construct, span: Span) -> Node {
        Node::statement(Kind::Opaque(construct), span)
    }

    /// Refuses what has no name of its own here, by quoting its start.
    pub(super) fn unknown(&self, span: Span) -> Node {
        let quote = self.source.quote(span.start..span.end.clamp(span.start + 1, span.start + 8));
        let rest = if span.len() > 8 { " ..." } else { "" };
        Self::refused(Reason::Construct, span, format!("`{quote}{rest}` is not translated"))
    }

    pub(super) fn nested(&mut self, span: Span, read: impl FnOnce(&mut Self) -> Node) -> Node {
        if self.depth == MAX_DEPTH {
            return Self::refused(
                Reason::Construct,
                span,
                format!("code is nested more than {MAX_DEPTH} deep"),
            );
        }
        self.depth += 1;
        let node = read(self);
        self.depth -= 1;
        node
    }

    /// `near` stands for its place if it has none.
    pub(super) fn statement(&mut self, cursor: Cursor<'a>, near: usize) -> Node {
        let span = self.span(cursor).unwrap_or(near..near);
        self.nested(span.clone(), |reader| reader.statement_at(cursor, span))
    }

    fn statement_at(&mut self, cursor: Cursor<'a>, span: Span) -> Node {
        let (source, at) = (self.source, span.start);
        let kind = if cursor.is_expression() {
            Kind::Expression(self.expression(cursor, at).into())
        } else {
            match self.statement_kind(cursor, &span) {
                Ok(kind) => kind,
                Err(problem) => Kind::Refused(problem),
            }
        };
        let mut node = Node::statement(kind, span);
        if let Some(last) = node.children().last() {
            node.span.end = last.span.end.max(node.span.end);
        }
        let lacks_semicolon = match &node.kind {
            Kind::Expression(value) => {
                node.span.start = value.span.start.min(at);
                true
            }
            Kind::Discarded(_) if cursor.kind() == CXCursor_IfStmt => {
                // An instance has nothing of the branch that is discarded.
                node.span.end = source.end_of_statement(at);
                node.value = cursor.children()[0].value();
                false
            }
            Kind::Loop(parts) => parts.form == LoopForm::Do,
            other => matches!(other, Kind::Return(_) | Kind::Break | Kind::Continue | Kind::Goto { .. }),
        };
        node.span.end += usize::from(lacks_semicolon && source.word(node.span.end) == ";");
        node
    }

    fn statement_kind(&mut self, cursor: Cursor<'a>, span: &Span) -> Refusable<Kind> {
        let (source, at, children) = (self.source, span.start, cursor.children());
        let has_header = matches!(
            cursor.kind(),
            CXCursor_IfStmt | CXCursor_ForStmt | CXCursor_WhileStmt | CXCursor_SwitchStmt
        );
        let is_constexpr = source.word(at + 1) == "constexpr";
        let open = at + 1 + usize::from(is_constexpr);
        let has_start = has_header && source.word(source.find_outside_brackets(open + 1, &[";"])) == ";";
        if has_header && children.iter().any(|child| child.kind() == CXCursor_VarDecl)
            || has_start && cursor.kind() != CXCursor_ForStmt
        {
            return Err(Reason::Construct.at(at, "a declaration in a condition is not translated"));
        }
        let plain_loop = |form, condition, body| {
            Kind::Loop(Loop { form, start: None, condition: Some(condition), step: None, body }.into())
        };
        Ok(match (cursor.kind(), &children[..]) {
            (CXCursor_CompoundStmt, _) => {
                Kind::Block(children.iter().map(|&child| self.statement(child, at)).collect())
            }
            (CXCursor_DeclStmt, _) => self.declaration(&children, at)?,
            (CXCursor_IfStmt, [condition, branches @ ..]) if is_constexpr => {
                let value = condition
                    .value()
                    .ok_or_else(|| Reason::Construct.at(at, "this condition could not be evaluated"))?;
                let taken = branches.get(usize::from(value == Constant::Integer(0)));
                Kind::Discarded(taken.map(|&taken| self.statement(taken, at).into()))
            }
            (CXCursor_IfStmt, [condition, then, otherwise @ ..]) => Kind::If {
                condition: self.expression(*condition, at).into(),
                then: self.statement(*then, at).into(),
                otherwise: otherwise.first().map(|&branch| self.statement(branch, at).into()),
            },
            (CXCursor_SwitchStmt, &[value, body]) => Kind::Switch {
                value: self.expression(value, at).into(),
                body: self.statement(body, at).into(),
            },
            (CXCursor_ForStmt, [header @ .., body]) => {
                let first = source.find_outside_brackets(open + 1, &[";"]);
                let second = source.find_outside_brackets(first + 1, &[";"]);
                let body = self.statement(*body, at);
                let mut parts = Loop { form: LoopForm::For, start: None, condition: None, step: None, body };
                for &part in header {
                    match self.span(part).map_or(at, |span| span.start) {
                        start if start < first => parts.start = Some(self.statement(part, at)),
                        start if start < second => parts.condition = Some(self.expression(part, at)),
                        _ => parts.step = Some(self.expression(part, at)),
                    }
                }
                Kind::Loop(parts.into())
            }
            (CXCursor_WhileStmt, &[condition, body]) => {
                plain_loop(LoopForm::While, self.expression(condition, at), self.statement(body, at))
            }
            (CXCursor_DoStmt, &[body, condition]) => {
                let body = self.statement(body, at);
                plain_loop(LoopForm::Do, self.expression(condition, at), body)
            }
            (CXCursor_CaseStmt, &[value, body]) => {
                Kind::Case { value: self.folded(value, at).into(), body: self.statement(body, at).into() }
            }
            (CXCursor_DefaultStmt | CXCursor_LabelStmt, &[body]) => {
                Kind::Label(self.statement(body, at).into())
            }
            (CXCursor_GotoStmt, _) => {
                Kind::Goto { label: cursor.referenced().map_or(at, |label| self.name_token(label)) }
            }
            (CXCursor_BreakStmt, []) => Kind::Break,
            (CXCursor_ContinueStmt, []) => Kind::Continue,
            (CXCursor_ReturnStmt, _) => {
                Kind::Return(children.first().map(|&value| self.expression(value, at).into()))
            }
            (CXCursor_NullStmt, []) => Kind::Empty,
            (CXCursor_AsmStmt, _) => Kind::Opaque(Construct::Assembly),
            _ => self.unknown(span.clone()).kind,
        })
    }

    fn declaration(&mut self, declared: &[Cursor<'a>], at: usize) -> Refusable<Kind> {
        let is_decomposed =
            |child: &&Cursor| child.kind() == CXCursor_UnexposedDecl && self.source.word(at) != "using";
        if let Some(&whole) = declared.iter().find(is_decomposed) {
            return Ok(Kind::Declare(vec![self.decomposition(whole)?]));
        }
        if declared.iter().any(|child| child.is_anonymous_member()) {
            return Err(Reason::Construct.at(at, "a union in a function needs a name for its variable"));
        }
        let variables = declared.iter().filter(|child| child.kind() == CXCursor_VarDecl);
        let defines: Vec<Node> = variables.map(|&variable| self.define(variable)).collect();
        Ok(if defines.is_empty() { Kind::Discarded(None) } else { Kind::Declare(defines) })
    }

    /// `auto [a, b] = pair;` declares one variable, and `a` and `b` name its members.
    fn decomposition(&mut self, cursor: Cursor<'a>) -> Refusable<Node> {
        let (define, number) = (self.define(cursor), self.variable(cursor));
        let names: Vec<Cursor> =
            cursor.children().into_iter().filter(|child| child.kind() == CXCursor_UnexposedDecl).collect();
        let variable = &mut self.program.variables[number];
        variable.name = names.iter().map(|name| name.name()).collect::<Vec<_>>().join("_") + "_of";
        let members = match variable.ty.referent().unwrap_or(&variable.ty).shape {
            Shape::Vector(_, lanes) => lanes,
            Shape::Record(record) => {
                self.program.records[record].fields.iter().filter(|field| !field.is_transparent).count()
            }
            _ => 0,
        };
        let class = variable
            .ty
            .referent()
            .unwrap_or(&variable.ty)
            .record()
            .map(|record| &self.program.records[record]);
        let standard =
            class.filter(|class| !self.source.is_users(class.span.start)).map(|class| class.name.as_str());
        let is_thrusts =
            class.is_some_and(|class| class.name == "tuple" && self.source.is_bundled(class.span.start));
        // With this trait, the user's `get` says what the names mean.
        let is_trait =
            |token: usize| self.source.word(token) == "tuple_size" && !self.source.is_bundled(token);
        let has_own_meaning = standard.is_none() && (0..self.source.user_words).any(is_trait);
        if !is_thrusts && (members != names.len() || standard == Some("array") || has_own_meaning) {
            let why = "only the members of a plain struct can be bound to names";
            return Err(Reason::Construct.at(define.span.start, why));
        }
        let path = |position: usize| match standard {
            // `cells.rest.rest.head` is the third.
            _ if is_thrusts => [vec![0], vec![1; position], vec![0]].concat(),
            // It has its last element first.
            Some("tuple") => vec![members - 1 - position],
            _ => vec![position],
        };
        self.bindings.extend(
            names.iter().zip(0..).map(|(name, position)| (name.identity(), (number, path(position)))),
        );
        Ok(define)
    }

    fn define(&mut self, cursor: Cursor<'a>) -> Node {
        let number = self.variable(cursor);
        let Variable { span, name_token, storage, .. } = &self.program.variables[number];
        let (span, at, is_private) = (span.clone(), *name_token, *storage == Storage::Private);
        let is_constexpr = self.source.words(span.start..at).any(|word| word == "constexpr");
        let value = if is_private { cursor.initialiser() } else { None };
        let value =
            value.map(|value| if is_constexpr { self.folded(value, at) } else { self.expression(value, at) });
        let ty = &mut self.program.variables[number].ty;
        if value.as_ref().is_some_and(|value| value.ty.pointee().is_some()) {
            *ty = types::decayed(ty.clone());
        }
        Node::statement(Kind::Define { variable: number, value: value.map(Box::new), flag: None }, span)
    }
}
