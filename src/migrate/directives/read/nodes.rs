//! Statements and expressions.

use clang_sys::*;

use super::Reader;
use crate::migrate::clang::Cursor;
use crate::migrate::directives::tree::{Kind, Node};
use crate::migrate::directives::types::Type;
use crate::migrate::tree::Constant;
use crate::source::editor::Editor;
use crate::source::lexer::listed;

/// What `INFINITY`, `NAN` and `HUGE_VAL` stand for.
const CONSTANT_CALLS: &str =
    "__builtin_inf __builtin_inff __builtin_huge_val __builtin_huge_valf __builtin_nan __builtin_nanf";

impl Reader<'_> {
    pub(super) fn statement(&mut self, cursor: Cursor<'_>) -> Node {
        let (mut span, children) = (cursor.extent().unwrap_or_default(), cursor.children());
        let outer_end = self.scope_end;
        if matches!(cursor.kind(), CXCursor_CompoundStmt | CXCursor_ForStmt) {
            self.scope_end = span.end;
        }
        let kind = match cursor.kind() {
            _ if cursor.is_expression() => Kind::Expression,
            CXCursor_CompoundStmt => Kind::Block,
            CXCursor_DeclStmt => Kind::Declarations,
            CXCursor_NullStmt => Kind::Empty,
            CXCursor_IfStmt => Kind::If,
            CXCursor_ForStmt => Kind::For(Box::default()),
            CXCursor_WhileStmt => Kind::While,
            CXCursor_DoStmt => Kind::Do,
            CXCursor_SwitchStmt => Kind::Switch,
            CXCursor_CaseStmt | CXCursor_DefaultStmt if children.len() <= 2 => Kind::Case,
            CXCursor_BreakStmt => Kind::Break,
            CXCursor_ContinueStmt => Kind::Continue,
            CXCursor_ReturnStmt => Kind::Return,
            CXCursor_GotoStmt | CXCursor_IndirectGotoStmt => Kind::Goto,
            CXCursor_LabelStmt => Kind::Label,
            _ => Kind::Unsupported("this kind of statement"),
        };
        let parts = match kind {
            Kind::Expression => vec![self.expression(cursor)],
            Kind::Declarations => children
                .iter()
                .filter(|it| it.kind() == CXCursor_VarDecl)
                .map(|&it| self.declaration(it))
                .collect(),
            Kind::For(_) => self.loop_parts(span.start, &children),
            Kind::Goto => Vec::new(),
            _ => {
                let shape = Node {
                    kind: kind.clone(),
                    parts: vec![Node::empty(0); children.len()],
                    ..Node::empty(0)
                };
                let part = |(number, &child): (usize, &Cursor<'_>)| {
                    if shape.statements().contains(&number) { self.statement(child) } else { self.any(child) }
                };
                children.iter().enumerate().map(part).collect()
            }
        };
        self.scope_end = outer_end;
        if matches!(
            kind,
            Kind::Expression | Kind::Do | Kind::Break | Kind::Continue | Kind::Return | Kind::Goto
        ) {
            let next = self.text.next_token(span.end);
            span.end = if self.text.code[next..].starts_with(';') { next + 1 } else { span.end };
        }
        span.end = span.end.max(parts.last().map_or(0, |last| last.span.end));
        Node { kind, ty: Type::Void, span, parts }
    }

    fn any(&mut self, cursor: Cursor<'_>) -> Node {
        if cursor.is_statement() { self.statement(cursor) } else { self.expression(cursor) }
    }

    /// libclang leaves out the parts of a `for` that are empty, so the semicolons tell which is which.
    fn loop_parts(&mut self, start: usize, children: &[Cursor<'_>]) -> Vec<Node> {
        let mut parts = vec![Node::empty(start); 3];
        let Some((&body, header)) = children.split_last() else { return vec![Node::empty(start); 4] };
        let start_of = |cursor: &Cursor<'_>| cursor.extent().map_or(start, |span| span.start.max(start));
        for child in header {
            let before = Editor::new(&self.text.code[start..start_of(child)]);
            let position = before.outermost(2..before.len()).filter(|&at| before.at(at) == ";").count();
            parts[position.min(2)] = self.any(*child);
        }
        parts.push(self.statement(body));
        parts
    }

    fn declaration(&mut self, cursor: Cursor<'_>) -> Node {
        let id = self.declare(cursor);
        let mut parts = Vec::from_iter(cursor.initialiser().map(|value| self.expression(value)));
        let ty = self.variables[id].ty.clone();
        if ty.has_variable_rows() || matches!(ty, Type::Array(_, None)) {
            // The lengths read variables.
            parts = cursor
                .children()
                .into_iter()
                .filter(|it| it.is_expression())
                .map(|it| self.expression(it))
                .collect();
        }
        Node { kind: Kind::Declare(id), ty, span: cursor.extent().unwrap_or_default(), parts }
    }

    pub(super) fn expression(&mut self, cursor: Cursor<'_>) -> Node {
        let (span, mut ty) = (cursor.extent().unwrap_or_default(), self.ty(cursor.ty()));
        let mut children = cursor.children();
        children.retain(|child| child.is_expression() || child.is_statement());
        let folded = |what| cursor.value().map_or(Kind::Unsupported(what), Kind::Folded);
        let is_long_literal = |child: &Cursor<'_>| {
            child.ty().kind() == CXType_LongDouble && child.kind() == CXCursor_FloatingLiteral
        };
        let is_conversion = matches!(&children[..], [only] if only.extent() == Some(span.clone()));
        let kind = match cursor.kind() {
            CXCursor_IntegerLiteral | CXCursor_FloatingLiteral => {
                let whole =
                    if let Some(Constant::Integer(value)) = cursor.value() { Some(value) } else { None };
                Kind::Literal(self.text.quote(&span), whole)
            }
            CXCursor_CharacterLiteral => folded("this character"),
            CXCursor_UnaryExpr => folded("`sizeof` of an array of variable length"),
            // As in DBL_MAX.
            CXCursor_CStyleCastExpr | CXCursor_UnexposedExpr
                if children.last().is_some_and(is_long_literal) =>
            {
                folded("`long double`")
            }
            CXCursor_DeclRefExpr => match cursor.referenced().map(|it| (it.kind(), it)) {
                Some((CXCursor_VarDecl | CXCursor_ParmDecl, declaration)) => Kind::Name(self.id(declaration)),
                Some((CXCursor_EnumConstantDecl, _)) => folded("this enumerator"),
                _ => Kind::Unsupported("a pointer to a function"),
            },
            CXCursor_ParenExpr => Kind::Paren,
            CXCursor_UnexposedExpr if is_conversion => Kind::Convert,
            CXCursor_CStyleCastExpr => Kind::Cast,
            CXCursor_UnaryOperator => {
                cursor.unary_operator().map_or(Kind::Unsupported("this operator"), Kind::Unary)
            }
            CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator => match cursor.binary_operator() {
                operator if listed("== != <= >=", &operator) => Kind::Binary(operator),
                operator => operator
                    .strip_suffix('=')
                    .map_or(Kind::Binary(operator.clone()), |it| Kind::Assign(it.into())),
            },
            CXCursor_ConditionalOperator => Kind::Choice,
            CXCursor_ArraySubscriptExpr => Kind::Index,
            CXCursor_MemberRefExpr if cursor.referenced().is_some_and(Cursor::is_bit_field) => {
                Kind::Unsupported("a bit-field")
            }
            CXCursor_MemberRefExpr if children.len() == 1 => Kind::Member(cursor.name()),
            CXCursor_CallExpr => match cursor.referenced().filter(|it| it.kind() == CXCursor_FunctionDecl) {
                Some(function) if listed(CONSTANT_CALLS, &function.name()) => folded("this constant"),
                Some(function) if callee_is_named(&children) => Kind::Call(self.function_name(function)),
                _ => Kind::Unsupported("a call through a pointer"),
            },
            CXCursor_InitListExpr => Kind::List,
            CXCursor_CompoundLiteralExpr => Kind::CompoundLiteral,
            CXCursor_StringLiteral => Kind::Unsupported("a string"),
            _ => Kind::Unsupported("this kind of expression"),
        };
        match kind {
            Kind::Folded(_) | Kind::Literal(..) => children.clear(),
            Kind::Call(_) => children = cursor.arguments(),
            // The others are lengths in its type.
            Kind::Cast | Kind::CompoundLiteral => children = Vec::from_iter(children.pop()),
            _ => {}
        }
        let mut parts: Vec<Node> = children.into_iter().map(|child| self.any(child)).collect();
        // libclang gives the type that a parameter was written with, which may be an array.
        match (&kind, &parts[..]) {
            (Kind::Name(id), _) => ty = self.variables[*id].ty.clone(),
            (Kind::Paren, [inner]) => ty = inner.ty.clone(),
            (Kind::Index, [first, _]) if first.ty.element().is_none() => parts.reverse(),
            (Kind::Convert | Kind::Binary(_) | Kind::Assign(_) | Kind::Choice | Kind::Cast, _) => {
                ty = ty.decayed()
            }
            _ => {}
        }
        let kind = match (kind, &parts[..]) {
            (Kind::Member(name), [base]) if base.ty.element().is_some() => Kind::Arrow(name),
            (kind, _) => kind,
        };
        Node { kind, ty, span, parts }
    }
}

/// Whether a call's first child is the function's name, and not a call that returns one.
fn callee_is_named(children: &[Cursor<'_>]) -> bool {
    let mut callee = children.first().copied();
    while let Some(wrapper) =
        callee.filter(|it| matches!(it.kind(), CXCursor_UnexposedExpr | CXCursor_ParenExpr))
    {
        callee = wrapper.children().first().copied();
    }
    callee.is_some_and(|it| it.kind() == CXCursor_DeclRefExpr)
}
