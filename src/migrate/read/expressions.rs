//! Expressions.

use clang_sys::*;

use super::{Reader, facts, types};
use crate::migrate::clang::Cursor;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

const INDEX_VARIABLES: [(&str, &str); 4] = [
    ("threadIdx", "get_local_id"),
    ("blockIdx", "get_group_id"),
    ("blockDim", "get_local_size"),
    ("gridDim", "get_num_groups"),
];

pub(super) fn operands(cursor: Cursor) -> Vec<Cursor> {
    cursor.children().into_iter().filter(|child| child.is_expression()).collect()
}

impl<'a> Reader<'a> {
    /// `near` stands for its place if it has none.
    pub(super) fn expression(&mut self, cursor: Cursor<'a>, near: usize) -> Node {
        let span = self.span(cursor).unwrap_or(near..near);
        let is_around = |fold: &&Span| fold.start < span.start && span.end < fold.end && !span.is_empty();
        let is_new = |fold: &&Span| self.scope.fold.is_empty() || self.scope.fold.start < fold.start;
        if let Some(fold) =
            self.source.folds.iter().filter(is_around).filter(is_new).min_by_key(|fold| fold.start)
        {
            let outer = std::mem::replace(&mut self.scope.fold, fold.clone());
            let inner = self.expression(cursor, near);
            self.scope.fold = outer;
            return Node::new(Kind::Parentheses, fold.clone(), inner.ty.clone(), vec![inner]);
        }
        let mut node = self.nested(span.clone(), |reader| reader.expression_at(cursor, span));
        if node.children.iter().any(|child| child.ty.pointee().is_some())
            && !matches!(
                &node.kind,
                Kind::Subscript | Kind::Member(..) | Kind::List | Kind::Call(_) | Kind::ReferenceCast
            )
            && node.kind != Kind::Unary("*".into())
            && node.kind != Kind::Lambda
        {
            node.ty = types::decayed(node.ty);
        }
        node.is_collective |= facts::is_lockstep_store(&self.program, &node);
        node
    }

    /// For a place that needs a constant: its value stands for it, unless it is written in literals alone.
    pub(super) fn folded(&mut self, cursor: Cursor<'a>, near: usize) -> Node {
        let node = self.expression(cursor, near);
        if node.kind == Kind::List && operands(cursor).len() == node.children.len() {
            let children = operands(cursor).into_iter().map(|child| self.folded(child, near)).collect();
            return Node { children, ..node };
        }
        let is_plain = |part: &Node| match &part.kind {
            Kind::Literal
            | Kind::Constant
            | Kind::Enumerator(..)
            | Kind::Parentheses
            | Kind::Unary(_)
            | Kind::Binary(_) => true,
            Kind::Implicit | Kind::Cast => !part.children[0].ty.is_float() || part.ty.is_float(),
            _ => false,
        };
        match cursor.value().filter(|_| node.ty.is_arithmetic() && !node.all().all(is_plain)) {
            Some(value) => Node { kind: Kind::Constant, children: Vec::new(), value: Some(value), ..node },
            None => node,
        }
    }

    pub(super) fn constant(&mut self, cursor: Cursor<'a>, span: Span) -> Node {
        let ty = self.ty(cursor.ty());
        match cursor.value().filter(|_| ty.is_arithmetic()) {
            Some(value) => Node { value: Some(value), ..Node::new(Kind::Constant, span, ty, Vec::new()) },
            None => self.unknown(span),
        }
    }

    fn expression_at(&mut self, cursor: Cursor<'a>, span: Span) -> Node {
        let (source, at) = (self.source, span.start);
        let children = operands(cursor);
        let is_toolkit_macro = source.is_users(at)
            && source.toolkit_macros.contains(source.word(at))
            && (span.len() == 1
                || source.word(at + 1) == "("
                    && source.find_outside_brackets(at + 2, &[")"]) + 1 == span.end);
        let is_wrapper =
            matches!(children[..], [child] if self.span(child).is_none_or(|inner| inner == span));
        let kind = match cursor.kind() {
            CXCursor_UnexposedExpr if is_wrapper && !cursor.has_child(CXCursor_MemberRef) => Kind::Implicit,
            CXCursor_GNUNullExpr | CXCursor_CXXNullPtrLiteralExpr => Kind::Null,
            CXCursor_CallExpr => return self.call(cursor, span),
            _ if is_toolkit_macro && cursor.ty().kind() == CXType_Void => {
                return Node::new(Kind::Fresh { is_zeroed: true }, span, Type::default(), Vec::new());
            }
            _ if is_toolkit_macro => return self.constant(cursor, span),
            CXCursor_UnexposedExpr
                if children.is_empty()
                    && cursor.ty().canonical().kind() == CXType_Pointer
                    && span.len() > 2 =>
            {
                Kind::Null
            }
            CXCursor_UnexposedExpr if children.is_empty() => return self.constant(cursor, span),
            CXCursor_UnaryExpr | CXCursor_SizeOfPackExpr => return self.constant(cursor, span),
            CXCursor_IntegerLiteral
            | CXCursor_FloatingLiteral
            | CXCursor_CharacterLiteral
            | CXCursor_CXXBoolLiteralExpr => {
                let constant = self.constant(cursor, span);
                return if constant.value.is_some() {
                    Node { kind: Kind::Literal, ..constant }
                } else {
                    constant
                };
            }
            CXCursor_StringLiteral => Kind::Text,
            CXCursor_DeclRefExpr | CXCursor_MemberRefExpr => return self.name(cursor, span),
            CXCursor_CXXThisExpr if self.scope.closure.is_some() => return self.this(span),
            CXCursor_CXXThisExpr if self.scope.this.is_some() => Kind::This,
            CXCursor_ParenExpr => Kind::Parentheses,
            CXCursor_UnaryOperator => Kind::Unary(cursor.unary_operator()),
            CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator => match cursor.binary_operator() {
                operator if operator == "=" || cursor.kind() == CXCursor_CompoundAssignOperator => {
                    Kind::Assign(operator[..operator.len() - 1].into())
                }
                operator => Kind::Binary(operator),
            },
            CXCursor_ConditionalOperator => Kind::Conditional,
            CXCursor_ArraySubscriptExpr => Kind::Subscript,
            CXCursor_InitListExpr => return self.list(cursor, span),
            CXCursor_LambdaExpr => return self.lambda(cursor, span),
            CXCursor_CStyleCastExpr
            | CXCursor_CXXStaticCastExpr
            | CXCursor_CXXReinterpretCastExpr
            | CXCursor_CXXConstCastExpr
            | CXCursor_CXXFunctionalCastExpr
            | CXCursor_CompoundLiteralExpr
                if !children.is_empty() =>
            {
                let operand = self.expression(children[children.len() - 1], at);
                let written = (at..operand.span.start).rev().map(|token| source.word(token));
                let is_reference = written
                    .clone()
                    .find(|word| !matches!(*word, "(" | ")" | ">" | "const"))
                    .is_some_and(|word| word.starts_with('&'));
                let kind = if is_reference { Kind::ReferenceCast } else { Kind::Cast };
                return Node::new(kind, span, self.ty(cursor.ty()), vec![operand]);
            }
            CXCursor_CXXNewExpr | CXCursor_CXXDeleteExpr => {
                return Self::refused(Reason::Library, span, "OpenCL has no device heap");
            }
            _ => return self.unknown(span),
        };
        let mut nodes: Vec<Node> = children.iter().map(|&child| self.expression(child, at)).collect();
        if matches!(&kind, Kind::Binary(operator) | Kind::Assign(operator) if operator == "<<" || operator == ">>")
        {
            nodes[1].value = children[1].value();
        }
        Node::new(kind, span, self.ty(cursor.ty()), nodes)
    }

    /// What comes before the dot or arrow, if anything does.
    pub(super) fn object(&mut self, member: Cursor<'a>, at: usize) -> Node {
        let Some(&object) = operands(member).first() else { return self.this(at..at) };
        let field = object.referenced().filter(|_| object.kind() == CXCursor_MemberRefExpr);
        if field.and_then(|field| field.ty().declaration()).is_some_and(Cursor::is_anonymous_member) {
            return self.object(object, at);
        }
        let mut inner = object;
        while let (CXCursor_UnexposedExpr, [operand]) = (inner.kind(), &operands(inner)[..]) {
            inner = *operand;
        }
        let is_written = self.source.word(self.name_token(inner)) == "this";
        if inner.kind() == CXCursor_CXXThisExpr && !is_written {
            self.this(at..at)
        } else {
            self.expression(object, at)
        }
    }

    /// A member that is a reference is held as a pointer.
    pub(super) fn member(&self, object: Node, owner: Type, number: usize, span: Span, ty: Type) -> Node {
        let field = owner.record().and_then(|record| self.program.records[record].fields.get(number));
        let node = |ty| Node::new(Kind::Member(owner.clone(), number), span, ty, vec![object]);
        match field.filter(|field| field.is_reference) {
            Some(field) => node(field.ty.clone()).under("*", ty),
            None => node(ty),
        }
    }

    fn name(&mut self, cursor: Cursor<'a>, span: Span) -> Node {
        let ty = self.ty(cursor.ty());
        let is_parameter = cursor.kind() == CXCursor_DeclRefExpr && cursor.name().is_empty();
        let Some(declaration) = cursor.referenced().filter(|_| !is_parameter) else {
            return self.constant(cursor, span);
        };
        let is_users = self.source.is_users(self.name_token(declaration));
        let scope = declaration.parent();
        match declaration.kind() {
            CXCursor_FieldDecl => {
                let Some(owner) = scope.map(Cursor::ty) else { return self.constant(cursor, span) };
                let is_base = |field: &Field| field.span.is_empty();
                let number =
                    owner.fields().iter().position(|field| field.identity() == declaration.identity());
                let owner = self.ty(owner);
                let bases = owner.record().map_or(0, |record| {
                    self.program.records[record].fields.iter().filter(|field| is_base(field)).count()
                });
                let object = self.object(cursor, span.start);
                self.member(object, owner, number.unwrap_or(0) + bases, span, ty)
            }
            CXCursor_EnumConstantDecl => match self.enumerator(declaration) {
                Some(kind) => Node::new(kind, span, ty, Vec::new()),
                None => self.constant(cursor, span),
            },
            CXCursor_VarDecl | CXCursor_ParmDecl => {
                let index = INDEX_VARIABLES.iter().find(|(name, _)| {
                    !is_users && declaration.has_global_storage() && *name == declaration.name()
                });
                if let Some((_, function)) = index {
                    return Node::new(Kind::Index(function), span, ty, Vec::new());
                }
                let is_member = scope
                    .is_some_and(|scope| matches!(scope.kind(), CXCursor_StructDecl | CXCursor_ClassDecl));
                let is_nameless =
                    !is_users || is_member || span.len() > 1 && self.source.word(span.end - 1).ends_with('>');
                if is_nameless && ty.is_const && declaration.has_global_storage() && cursor.value().is_some()
                {
                    return self.constant(cursor, span);
                }
                let number = self.variable(declaration);
                let declared = &self.program.variables[number].ty;
                let ty = if declared.pointee().is_some() { types::decayed(ty) } else { ty };
                self.use_of(number, span, ty)
            }
            CXCursor_UnexposedDecl => match self.bindings.get(&declaration.identity()) {
                Some(&(whole, field)) => {
                    let declared = &self.program.variables[whole].ty;
                    let owner = declared.referent().unwrap_or(declared).clone();
                    let object = self.use_of(whole, span.start..span.start, owner.clone());
                    self.member(object, owner, field, span, ty)
                }
                None => self.constant(cursor, span),
            },
            CXCursor_FunctionDecl | CXCursor_CXXMethod => {
                Self::refused(Reason::Indirect, span, "OpenCL has no function pointers")
            }
            _ => self.constant(cursor, span),
        }
    }
}
