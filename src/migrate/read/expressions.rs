//! Expressions.

use clang_sys::*;

use super::addresses::is_member_pointer;
use super::{Reader, operands, types};
use crate::base::array::Scalar;
use crate::migrate::clang::Cursor;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

const INDEX_VARIABLES: [(&str, IndexVariable); 4] = [
    ("threadIdx", IndexVariable::ThreadIdx),
    ("blockIdx", IndexVariable::BlockIdx),
    ("blockDim", IndexVariable::BlockDim),
    ("gridDim", IndexVariable::GridDim),
];

const CASTS: [CXCursorKind; 6] = [
    CXCursor_CStyleCastExpr,
    CXCursor_CXXStaticCastExpr,
    CXCursor_CXXReinterpretCastExpr,
    CXCursor_CXXConstCastExpr,
    CXCursor_CXXFunctionalCastExpr,
    CXCursor_CompoundLiteralExpr,
];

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
            let ty = inner.ty.clone();
            return Node::new(Kind::Parentheses(inner.into()), fold.clone(), ty);
        }
        let mut node = self.nested(span.clone(), |reader| reader.expression_at(cursor, span));
        let has_own_type = matches!(
            node.kind,
            Kind::Subscript { .. }
                | Kind::Member { .. }
                | Kind::List(_)
                | Kind::Call { .. }
                | Kind::ReferenceCast(_)
                | Kind::Lambda(_)
                | Kind::Unary { operator: Unary::Dereference, .. }
        );
        if !has_own_type && node.children().iter().any(|child| child.ty.pointee().is_some()) {
            node.ty = types::decayed(node.ty);
        }
        node
    }

    /// For a place that needs a constant: its value stands for it, unless it is written in literals alone.
    pub(super) fn folded(&mut self, cursor: Cursor<'a>, near: usize) -> Node {
        let node = self.expression(cursor, near);
        if matches!(&node.kind, Kind::List(values) if values.len() == operands(cursor).len()) {
            let values = operands(cursor).into_iter().map(|value| self.folded(value, near)).collect();
            return Node { kind: Kind::List(values), ..node };
        }
        let is_plain = |part: &Node| match &part.kind {
            Kind::Literal
            | Kind::Constant
            | Kind::Enumerator { .. }
            | Kind::Parentheses(_)
            | Kind::Unary { .. }
            | Kind::Binary { .. } => true,
            Kind::Implicit(operand) | Kind::Cast(operand) => !operand.ty.is_float() || part.ty.is_float(),
            _ => false,
        };
        match cursor.value() {
            Some(value) if node.ty.is_arithmetic() && !node.all().all(is_plain) => {
                Node { kind: Kind::Constant, value: Some(value), ..node }
            }
            _ => node,
        }
    }

    pub(super) fn constant(&mut self, cursor: Cursor<'a>, span: Span) -> Node {
        let ty = self.ty(cursor.ty());
        match cursor.value() {
            Some(value) if ty.is_arithmetic() => {
                Node { value: Some(value), ..Node::new(Kind::Constant, span, ty) }
            }
            _ => self.unknown(span),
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
        let class_of =
            |side: Cursor| is_member_pointer(side).then(|| side.ty().canonical().member_class().spelling());
        let converts = is_wrapper || CASTS.contains(&cursor.kind());
        let kind = match cursor.kind() {
            _ if converts
                && children.last().is_some_and(|&operand| class_of(operand) != class_of(cursor))
                && cursor.kind() != CXCursor_UnaryOperator
                && cursor.kind() != CXCursor_CallExpr =>
            {
                return Self::refused(
                    Reason::Construct,
                    span,
                    "a null or converted pointer to a member is not translated",
                );
            }
            CXCursor_UnaryOperator
                if is_member_pointer(cursor) && cursor.unary_operator() == Ok(Unary::Address) =>
            {
                return self.member_offset(cursor, span);
            }
            CXCursor_BinaryOperator
                if cursor.binary_operator().ends_with('*') && cursor.binary_operator() != "*" =>
            {
                return self.member_at_offset(cursor, span);
            }
            CXCursor_StmtExpr => return self.statement_expression(cursor, span),
            CXCursor_UnexposedExpr if is_wrapper && !cursor.has_child(CXCursor_MemberRef) => {
                Kind::Implicit(self.expression(children[0], at).into())
            }
            CXCursor_GNUNullExpr | CXCursor_CXXNullPtrLiteralExpr => Kind::Null,
            CXCursor_CallExpr => return self.call(cursor, span),
            CXCursor_StringLiteral if source.word(at) == "NAN" => Kind::Text,
            _ if is_toolkit_macro && cursor.ty().kind() == CXType_Void => {
                return Node::new(Kind::Fresh { is_zeroed: true }, span, Type::default());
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
                let is_user_literal = !source.word(at).starts_with('\'') && source.word(at).contains('_');
                return if constant.value.is_some() && !is_user_literal {
                    Node { kind: Kind::Literal, ..constant }
                } else {
                    constant
                };
            }
            CXCursor_StringLiteral => Kind::Text,
            CXCursor_DeclRefExpr | CXCursor_MemberRefExpr => return self.name(cursor, span),
            CXCursor_CXXThisExpr if self.scope.closure.is_some() => return self.this(span),
            CXCursor_CXXThisExpr if self.scope.this.is_some() => Kind::This,
            CXCursor_ParenExpr
            | CXCursor_UnaryOperator
            | CXCursor_BinaryOperator
            | CXCursor_CompoundAssignOperator
            | CXCursor_ConditionalOperator
            | CXCursor_ArraySubscriptExpr => match self.operation(cursor, &children, &span) {
                Ok(kind) => kind,
                Err(refused) => return *refused,
            },
            CXCursor_InitListExpr => return self.list(cursor, span),
            CXCursor_LambdaExpr => return self.lambda(cursor, span),
            kind if CASTS.contains(&kind) && !children.is_empty() => {
                let operand = self.expression(children[children.len() - 1], at);
                let written = (at..operand.span.start).rev().map(|token| source.word(token));
                let is_reference = written
                    .clone()
                    .find(|word| !matches!(*word, "(" | ")" | ">" | "const"))
                    .is_some_and(|word| word.starts_with('&'));
                if is_reference { Kind::ReferenceCast(operand.into()) } else { Kind::Cast(operand.into()) }
            }
            CXCursor_CXXNewExpr => return self.placement(cursor, span),
            CXCursor_CXXDeleteExpr => return Self::opaque(Construct::Heap, span),
            _ => return self.unknown(span),
        };
        let mut node = Node::new(kind, span, self.ty(cursor.ty()));
        if self.narrows_constant(&node) {
            node.value = cursor.value();
        }
        node
    }

    /// Whether it converts to a float a double that is written in constants alone.
    fn narrows_constant(&self, node: &Node) -> bool {
        let is_constant = |part: &Node| match part.kind {
            Kind::Variable(number) => self.program.variables[number].storage == Storage::Constant,
            Kind::Literal
            | Kind::Constant
            | Kind::Enumerator { .. }
            | Kind::Parentheses(_)
            | Kind::Implicit(_)
            | Kind::Cast(_) => true,
            Kind::Unary { .. } | Kind::Binary { .. } => part.ty.is_arithmetic(),
            _ => false,
        };
        let (Kind::Implicit(operand) | Kind::Cast(operand)) = &node.kind else { return false };
        node.ty.scalar() == Some(Scalar::F32)
            && (operand.ty.scalar() == Some(Scalar::F64)
                || matches!(node.kind, Kind::Cast(_)) && operand.is_folded_double())
            && operand.all().all(is_constant)
    }

    fn statement_expression(&mut self, cursor: Cursor<'a>, span: Span) -> Node {
        let Some(&block) = cursor.children().first() else { return self.unknown(span) };
        let block = self.statement(block, span.start);
        let inner_loops = block.all().filter(|part| matches!(part.kind, Kind::Loop(_)));
        let looping: Vec<Span> = inner_loops.map(|part| part.span.clone()).collect();
        let leaves = |part: &Node| match part.kind {
            Kind::Break | Kind::Continue => !looping.iter().any(|inside| inside.contains(&part.span.start)),
            Kind::Define { variable, .. } => self.needs_destruction(&self.program.variables[variable].ty),
            _ => matches!(part.kind, Kind::Return(_) | Kind::Goto { .. }),
        };
        if block.all().any(leaves) {
            return Self::refused(
                Reason::Construct,
                span,
                "a statement expression with a jump or a destructor is not translated",
            );
        }
        Node::new(Kind::Statements(block.into()), span, self.ty(cursor.ty()))
    }

    /// An operator with its operands, or the refusal that stands for it.
    fn operation(
        &mut self,
        cursor: Cursor<'a>,
        operands: &[Cursor<'a>],
        span: &Span,
    ) -> Result<Kind, Box<Node>> {
        let foreign = |symbol: &str, at: usize| {
            let problem = Reason::Construct.at(at, format!("`{symbol}` is not translated"));
            Box::new(Node::statement(Kind::Refused(problem), span.clone()))
        };
        let mut read = |operand: Cursor<'a>| Box::new(self.expression(operand, span.start));
        Ok(match (cursor.kind(), operands) {
            (CXCursor_ParenExpr, &[inner]) => Kind::Parentheses(read(inner)),
            (CXCursor_UnaryOperator, &[operand]) => Kind::Unary {
                operator: cursor.unary_operator().map_err(|symbol| foreign(&symbol, span.start))?,
                operand: read(operand),
            },
            (CXCursor_ArraySubscriptExpr, &[left, right]) => {
                Kind::Subscript { left: read(left), right: read(right) }
            }
            (CXCursor_ConditionalOperator, &[condition, then, otherwise]) => {
                Kind::Conditional { condition: read(condition), then: read(then), otherwise: read(otherwise) }
            }
            (CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator, &[first, second]) => {
                let (left, mut right, symbol) = (read(first), read(second), cursor.binary_operator());
                let assigns = symbol == "=" || cursor.kind() == CXCursor_CompoundAssignOperator;
                let operator =
                    Binary::from_symbol(if assigns { &symbol[..symbol.len() - 1] } else { &symbol });
                if operator.is_some_and(Binary::is_shift) {
                    right.value = second.value();
                }
                match operator {
                    _ if assigns => Kind::Assign { operator, target: left, value: right },
                    Some(operator) => Kind::Binary { operator, left, right },
                    None => return Err(foreign(&symbol, left.span.end)),
                }
            }
            _ => return Err(self.unknown(span.clone()).into()),
        })
    }

    /// What comes before the dot or arrow, if anything does.
    pub(super) fn object(&mut self, member: Cursor<'a>, at: usize) -> Node {
        let Some(object) = super::written_object(member) else { return self.this(at..at) };
        let field = if object.kind() == CXCursor_MemberRefExpr { object.referenced() } else { None };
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
        let node = |ty| {
            Node::new(Kind::Member { object: object.into(), owner: owner.clone(), field: number }, span, ty)
        };
        match field.filter(|field| field.is_reference) {
            Some(field) => node(field.ty.clone()).under(Unary::Dereference, ty),
            None => node(ty),
        }
    }

    fn name(&mut self, cursor: Cursor<'a>, span: Span) -> Node {
        let ty = self.ty(cursor.ty());
        let is_parameter = cursor.kind() == CXCursor_DeclRefExpr && cursor.name().is_empty();
        let (Some(declaration), false) = (cursor.referenced(), is_parameter) else {
            return self.constant(cursor, span);
        };
        let is_users = self.source.is_users(self.name_token(declaration));
        let scope = declaration.parent();
        match declaration.kind() {
            CXCursor_FieldDecl => {
                let Some(owner) = scope.map(Cursor::ty) else { return self.constant(cursor, span) };
                let is_base = |field: &RecordField| field.span.is_empty();
                let number = super::records::members_of(owner)
                    .iter()
                    .position(|field| field.identity() == declaration.identity());
                let owner = self.ty(owner);
                let bases = owner.record().map_or(0, |record| {
                    self.program.records[record].fields.iter().filter(|field| is_base(field)).count()
                });
                let object = self.object(cursor, span.start);
                self.member(object, owner, number.unwrap_or(0) + bases, span, ty)
            }
            CXCursor_EnumConstantDecl => match self.enumerator(declaration) {
                Some(kind) => Node::new(kind, span, ty),
                None => self.constant(cursor, span),
            },
            // libclang has no kind for an instance of a variable template.
            kind if matches!(kind, CXCursor_VarDecl | CXCursor_ParmDecl)
                || kind == CXCursor_UnexposedDecl && declaration.has_global_storage() && span.len() > 1 =>
            {
                let index = INDEX_VARIABLES.iter().find(|(name, _)| {
                    !is_users && declaration.has_global_storage() && *name == declaration.name()
                });
                if let Some(&(_, variable)) = index {
                    return Node::new(Kind::Index(variable), span, ty);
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
                // An address in global memory is no constant in OpenCL, so it is taken where it is used.
                let is_address = |part: &Node| {
                    part.variable().is_some_and(|of| self.program.variables[of].storage != Storage::Constant)
                };
                if let Variable {
                    storage: Storage::Constant, initialiser: Some(value), problem: None, ..
                } = &self.program.variables[number]
                    && value.all().any(is_address)
                {
                    return value.clone().written_at(span);
                }
                let declared = &self.program.variables[number].ty;
                let ty = if declared.pointee().is_some() { types::decayed(ty) } else { ty };
                self.use_of(number, span, ty)
            }
            CXCursor_UnexposedDecl => match self.bindings.get(&declaration.identity()) {
                Some(&(whole, ref path)) => {
                    let path = path.clone();
                    let declared = &self.program.variables[whole].ty;
                    let mut owner = declared.referent().unwrap_or(declared).clone();
                    let mut object = self.use_of(whole, span.start..span.start, owner.clone());
                    for &field in &path[..path.len() - 1] {
                        let Some(record) = owner.record() else { return self.unknown(span) };
                        let inner = Type {
                            is_const: owner.is_const,
                            ..self.program.records[record].fields[field].ty.clone()
                        };
                        object = self.member(object, owner, field, span.start..span.start, inner.clone());
                        owner = inner;
                    }
                    self.member(object, owner, path[path.len() - 1], span, ty)
                }
                None => self.constant(cursor, span),
            },
            CXCursor_FunctionDecl | CXCursor_CXXMethod => Self::opaque(Construct::FunctionPointer, span),
            _ => self.constant(cursor, span),
        }
    }
}
