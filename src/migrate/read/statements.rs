//! Statements.

use clang_sys::*;

use super::{MAX_DEPTH, Reader, types};
use crate::migrate::clang::Cursor;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

impl<'a> Reader<'a> {
    pub(super) fn refused(reason: Reason, span: Span, message: impl Into<String>) -> Node {
        Node::new(Kind::Refused(reason.at(span.start, message)), span, Type::default(), Vec::new())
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
        let node = |kind, children: Vec<Node>| {
            let end = children.last().map_or(span.end, |last| last.span.end.max(span.end));
            let is_open = matches!(
                kind,
                Kind::Expression | Kind::Return | Kind::Break | Kind::Continue | Kind::Goto | Kind::Do
            );
            Node::new(
                kind,
                at..end + usize::from(is_open && source.word(end) == ";"),
                Type::default(),
                children,
            )
        };
        if cursor.is_expression() {
            let value = self.expression(cursor, at);
            let start = value.span.start.min(at);
            let mut statement = node(Kind::Expression, vec![value]);
            statement.span.start = start;
            return statement;
        }
        let children = cursor.children();
        let has_header = matches!(
            cursor.kind(),
            CXCursor_IfStmt | CXCursor_ForStmt | CXCursor_WhileStmt | CXCursor_SwitchStmt
        );
        let open = at + 1 + usize::from(source.word(at + 1) == "constexpr");
        let has_start = has_header && source.word(source.find_outside_brackets(open + 1, &[";"])) == ";";
        if has_header && children.iter().any(|child| child.kind() == CXCursor_VarDecl)
            || has_start && cursor.kind() != CXCursor_ForStmt
        {
            return Self::refused(Reason::Construct, span, "a declaration in a condition is not translated");
        }
        match (cursor.kind(), &children[..]) {
            (CXCursor_CompoundStmt, _) => {
                node(Kind::Block, children.iter().map(|&child| self.statement(child, at)).collect())
            }
            (CXCursor_DeclStmt, _) => {
                let is_decomposed =
                    |child: &&Cursor| child.kind() == CXCursor_UnexposedDecl && source.word(at) != "using";
                if let Some(&whole) = children.iter().find(is_decomposed) {
                    let define = self.decomposition(whole);
                    return if matches!(define.kind, Kind::Refused(_)) {
                        Node { span, ..define }
                    } else {
                        node(Kind::Declare, vec![define])
                    };
                }
                if children.iter().any(|child| child.is_anonymous_member()) {
                    let why = "a union in a function needs a name for its variable";
                    return Self::refused(Reason::Construct, span, why);
                }
                let variables = children.iter().filter(|child| child.kind() == CXCursor_VarDecl);
                let defines: Vec<Node> = variables.map(|&variable| self.define(variable)).collect();
                node(if defines.is_empty() { Kind::Discarded } else { Kind::Declare }, defines)
            }
            (CXCursor_IfStmt, [condition, branches @ ..]) if open > at + 1 => match condition.value() {
                Some(value) => {
                    let taken = branches.get(usize::from(value == Value::Integer(0)));
                    let mut node = node(
                        Kind::Discarded,
                        taken.map(|&taken| self.statement(taken, at)).into_iter().collect(),
                    );
                    // An instance has nothing of the branch that is discarded.
                    node.span.end = source.device.end_of_statement(at);
                    Node { value: Some(value), ..node }
                }
                None => Self::refused(Reason::Construct, span, "this condition could not be evaluated"),
            },
            (CXCursor_IfStmt | CXCursor_SwitchStmt, [condition, branches @ ..]) => {
                let mut parts = vec![self.expression(*condition, at)];
                parts.extend(branches.iter().map(|&branch| self.statement(branch, at)));
                node(if cursor.kind() == CXCursor_IfStmt { Kind::If } else { Kind::Switch }, parts)
            }
            (CXCursor_ForStmt, [header @ .., body]) => {
                let first = source.find_outside_brackets(open + 1, &[";"]);
                let second = source.find_outside_brackets(first + 1, &[";"]);
                let mut parts =
                    vec![absent(first), absent(second), absent(second + 1), self.statement(*body, at)];
                for &part in header {
                    match self.span(part).map_or(at, |span| span.start) {
                        start if start < first => parts[0] = self.statement(part, at),
                        start => parts[if start < second { 1 } else { 2 }] = self.expression(part, at),
                    }
                }
                node(Kind::For, parts)
            }
            (CXCursor_WhileStmt, [condition, body]) => {
                let condition = self.expression(*condition, at);
                let step = absent(condition.span.end);
                node(Kind::While, vec![absent(at + 1), condition, step, self.statement(*body, at)])
            }
            (CXCursor_DoStmt, [body, condition]) => {
                node(Kind::Do, vec![self.statement(*body, at), self.expression(*condition, at)])
            }
            (CXCursor_CaseStmt, [value, body]) => {
                node(Kind::Case, vec![self.folded(*value, at), self.statement(*body, at)])
            }
            (CXCursor_DefaultStmt | CXCursor_LabelStmt, [body]) => {
                node(Kind::Label, vec![self.statement(*body, at)])
            }
            (CXCursor_GotoStmt, _) => node(Kind::Goto, Vec::new()),
            (CXCursor_BreakStmt, []) => node(Kind::Break, Vec::new()),
            (CXCursor_ContinueStmt, []) => node(Kind::Continue, Vec::new()),
            (CXCursor_ReturnStmt, _) => {
                node(Kind::Return, children.iter().map(|&value| self.expression(value, at)).collect())
            }
            (CXCursor_NullStmt, []) => node(Kind::Empty, Vec::new()),
            (CXCursor_AsmStmt, _) => {
                Self::refused(Reason::Assembly, span, "inline PTX has no OpenCL equivalent")
            }
            _ => self.unknown(span),
        }
    }

    /// `auto [a, b] = pair;` declares one variable, and `a` and `b` name its members.
    fn decomposition(&mut self, cursor: Cursor<'a>) -> Node {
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
        if members != names.len() || self.source.spelt.contains("tuple_size") {
            return Self::refused(
                Reason::Construct,
                define.span,
                "only the members of a plain struct can be bound to names",
            );
        }
        self.bindings
            .extend(names.iter().enumerate().map(|(field, name)| (name.identity(), (number, field))));
        define
    }

    fn define(&mut self, cursor: Cursor<'a>) -> Node {
        let number = self.variable(cursor);
        let Variable { span, name_token, storage, .. } = &self.program.variables[number];
        let (span, at, is_private) = (span.clone(), *name_token, *storage == Storage::Private);
        let is_constexpr = self.source.words(span.start..at).any(|word| word == "constexpr");
        let value = cursor.initialiser().filter(|_| is_private);
        let value =
            value.map(|value| if is_constexpr { self.folded(value, at) } else { self.expression(value, at) });
        let ty = &mut self.program.variables[number].ty;
        if value.as_ref().is_some_and(|value| value.ty.pointee().is_some()) {
            *ty = types::decayed(ty.clone());
        }
        Node::new(Kind::Define(number), span, Type::default(), value.into_iter().collect())
    }
}

fn absent(at: usize) -> Node {
    Node::new(Kind::Empty, at..at, Type::default(), Vec::new())
}
