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

fn operands(cursor: Cursor) -> Vec<Cursor> {
    cursor.children().into_iter().filter(|child| child.is_expression()).collect()
}

impl Reader<'_> {
    /// `near` stands for its place if it has none.
    pub(super) fn expression(&mut self, cursor: Cursor, near: usize) -> Node {
        let span = self.span(cursor).unwrap_or(near..near);
        let mut node = self.nested(span.clone(), |reader| reader.expression_at(cursor, span));
        if node.children.iter().any(|child| child.ty.pointee().is_some())
            && !matches!(
                &node.kind,
                Kind::Subscript | Kind::Member(..) | Kind::List | Kind::Call(_) | Kind::ReferenceCast
            )
            && node.kind != Kind::Unary("*".into())
        {
            node.ty = types::decayed(node.ty);
        }
        node.is_collective |= facts::is_lockstep_store(&self.program, &node);
        node
    }

    /// For a place that needs a constant: its value stands for it, unless it is written in literals alone.
    pub(super) fn folded(&mut self, cursor: Cursor, near: usize) -> Node {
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

    fn constant(&mut self, cursor: Cursor, span: Span) -> Node {
        let ty = self.ty(cursor.ty());
        match cursor.value().filter(|_| ty.is_arithmetic()) {
            Some(value) => Node { value: Some(value), ..Node::new(Kind::Constant, span, ty, Vec::new()) },
            None => Self::refused(Reason::Construct, span, "this expression is not translated"),
        }
    }

    fn expression_at(&mut self, cursor: Cursor, span: Span) -> Node {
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
            CXCursor_CXXThisExpr if self.this.is_some() => Kind::This,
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
            CXCursor_InitListExpr => Kind::List,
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
            _ => {
                return Self::refused(
                    Reason::Construct,
                    span,
                    format!("this expression ({}) is not translated", cursor.kind_name()),
                );
            }
        };
        let mut nodes: Vec<Node> = children.iter().map(|&child| self.expression(child, at)).collect();
        if matches!(&kind, Kind::Binary(operator) | Kind::Assign(operator) if operator == "<<" || operator == ">>")
        {
            nodes[1].value = children[1].value();
        }
        Node::new(kind, span, self.ty(cursor.ty()), nodes)
    }

    /// Its body is read where it is called. The children are the variables that it copies.
    fn lambda(&mut self, cursor: Cursor, span: Span) -> Node {
        let list = span.start + 1..self.source.find_outside_brackets(span.start + 1, &["]"]);
        let body = self
            .source
            .find_outside_brackets(list.end, &["{"])
            .max(self.source.find_outside_brackets(list.end + 1, &["{"]));
        let source = self.source;
        if source
            .words(list.start + 1..list.end.max(list.start + 1))
            .any(|word| matches!(word, "=" | "(" | "{"))
            || source.words(list.end..body).any(|word| word == "mutable")
        {
            return Self::refused(
                Reason::Construct,
                span,
                "a mutable lambda, or one with variables of its own, is not translated",
            );
        }
        let copies = list.clone().any(|i| {
            source.word(i) == "=" || !matches!(source.word(i), "&" | ",") && source.word(i - 1) != "&"
        });
        let captured =
            cursor.children().into_iter().filter(|child| copies && child.kind() != CXCursor_ParmDecl);
        let mut pending: Vec<Cursor> = captured.collect();
        let mut variables = Vec::new();
        while let Some(part) = pending.pop() {
            pending.extend(part.children());
            let used = part.referenced().filter(|used| {
                part.kind() == CXCursor_DeclRefExpr
                    && matches!(used.kind(), CXCursor_VarDecl | CXCursor_ParmDecl)
            });
            if let Some(used) =
                used.filter(|&used| !span.contains(&self.name_token(used)) && !used.has_global_storage())
            {
                variables.push(Node::new(
                    Kind::Variable(self.variable(used)),
                    span.clone(),
                    Type::default(),
                    Vec::new(),
                ));
            }
        }
        Node::new(Kind::Lambda, span, self.ty(cursor.ty()), variables)
    }

    fn this(&self, at: usize) -> Node {
        match &self.this {
            Some(class) => Node::new(Kind::This, at..at, class.pointer(), Vec::new()),
            None => Self::refused(
                Reason::Construct,
                at..at,
                "a lambda or initialiser that uses `this` is not translated",
            ),
        }
    }

    /// What comes before the dot or arrow, if anything does.
    fn object(&mut self, member: Cursor, at: usize) -> Node {
        let Some(&object) = operands(member).first() else { return self.this(at) };
        let field = object.referenced().filter(|_| object.kind() == CXCursor_MemberRefExpr);
        if field.and_then(|field| field.ty().declaration()).is_some_and(Cursor::is_anonymous_member) {
            return self.object(object, at);
        }
        let mut node = self.expression(object, at);
        if node.unconverted().kind == Kind::This && self.source.word(node.span.start) != "this" {
            node = self.this(at);
        }
        node
    }

    fn name(&mut self, cursor: Cursor, span: Span) -> Node {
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
                Node::new(Kind::Member(owner, number.unwrap_or(0) + bases), span, ty, vec![object])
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
                Node::new(Kind::Variable(number), span, ty, Vec::new())
            }
            CXCursor_FunctionDecl | CXCursor_CXXMethod => {
                Self::refused(Reason::Indirect, span, "OpenCL has no function pointers")
            }
            _ => self.constant(cursor, span),
        }
    }

    fn arguments(&mut self, call: Cursor, callee: Cursor, at: usize) -> Vec<Node> {
        let (given, parameters) = (call.arguments(), callee.arguments());
        let skipped = given.len().saturating_sub(parameters.len());
        let read = |(number, &argument): (usize, &Cursor)| {
            if argument.extent().is_some() || argument.kind() != CXCursor_UnexposedExpr {
                return self.expression(argument, at);
            }
            match parameters.get(number.wrapping_sub(skipped)).and_then(|parameter| parameter.initialiser()) {
                Some(value) => {
                    let value = self.expression(value, at);
                    Node::new(Kind::DefaultArgument, at..at, value.ty.clone(), vec![value])
                }
                None => self.constant(argument, at..at),
            }
        };
        given.iter().enumerate().map(read).collect()
    }

    fn call(&mut self, cursor: Cursor, span: Span) -> Node {
        let (at, ty) = (span.start, self.ty(cursor.ty()));
        let is_function = |callee: &Cursor| {
            matches!(
                callee.kind(),
                CXCursor_FunctionDecl
                    | CXCursor_CXXMethod
                    | CXCursor_Constructor
                    | CXCursor_ConversionFunction
            )
        };
        let Some(callee) = cursor.referenced().filter(is_function) else {
            return match cursor.arguments()[..] {
                [original]
                    if cursor.referenced().is_none()
                        && ty.record().is_some()
                        && self.ty(original.ty()) == ty =>
                {
                    self.expression(original, at)
                }
                _ => Self::refused(Reason::Indirect, span, "OpenCL has no function pointers"),
            };
        };
        if callee.has_child(CXCursor_CUDAGlobalAttr) {
            return Self::refused(Reason::Launch, span, "an OpenCL 1.2 kernel cannot launch another");
        }
        let mut children = self.arguments(cursor, callee, at);
        let is_constructor = callee.kind() == CXCursor_Constructor;
        let record = ty.element().record().map(|record| &self.program.records[record]);
        if is_constructor && children.is_empty() && types::is_empty_constructor(callee) {
            let is_zeroed = matches!(self.source.word(span.end.saturating_sub(1)), ")" | "}");
            return Node::new(Kind::Fresh { is_zeroed }, span, ty, children);
        }
        let is_method = !is_constructor && callee.kind() != CXCursor_FunctionDecl;
        if is_method && children.len() == callee.arguments().len() {
            let member = std::iter::successors(operands(cursor).first().copied(), |&inner| {
                operands(inner).first().copied()
            })
            .find(|inner| inner.kind() != CXCursor_UnexposedExpr && inner.kind() != CXCursor_ParenExpr);
            let object = member.filter(|member| member.kind() == CXCursor_MemberRefExpr);
            if !callee.is_static_method() {
                let refused = || {
                    Self::refused(Reason::Indirect, span.clone(), "this call of a method is not translated")
                };
                children.insert(0, object.map_or_else(refused, |member| self.object(member, at)));
            } else if object.is_some_and(|member| {
                !operands(member).is_empty()
                    && self
                        .object(member, at)
                        .all()
                        .any(|part| matches!(part.kind, Kind::Call(_)) || part.target().is_some())
            }) {
                return Self::refused(
                    Reason::Construct,
                    span,
                    "a static method is called on the result of a call",
                );
            }
        } else if callee.is_defaulted() && (is_constructor || callee.name() == "operator=") {
            if record.is_some_and(|record| record.has_own_copy) {
                return Self::refused(
                    Reason::Construct,
                    span,
                    "copying a class whose members have their own copy functions is not translated",
                );
            }
            return Node::new(
                if is_constructor { Kind::Copy } else { Kind::Assign(String::new()) },
                span,
                ty,
                children,
            );
        }
        if is_constructor && ty.is_array() {
            return Self::refused(
                Reason::Construct,
                span,
                "an array of objects with a constructor is not translated",
            );
        }
        let number = self.function(callee);
        if self.unfinished.contains(&number) {
            return Self::refused(
                Reason::Recursion,
                span,
                format!("`{}` calls itself, which OpenCL does not allow", callee.name()),
            );
        }
        let function = &self.program.functions[number];
        if is_method
            && function.this.is_none()
            && children.len() > function.parameters.len()
            && !facts::is_harmless(&self.program, children.remove(0).unconverted())
        {
            return Self::refused(Reason::Construct, span, "only a lambda that has a name can be called");
        }
        let mut node = Node::new(Kind::Call(number), span, ty, children);
        node.is_collective |= function.facts.is_collective;
        node
    }
}
