//! Calls, of functions, methods, operators and constructors.

use clang_sys::*;

use super::expressions::operands;
use super::{Reader, constructors, facts};
use crate::migrate::clang::Cursor;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

pub(super) fn is_function(cursor: &Cursor) -> bool {
    matches!(
        cursor.kind(),
        CXCursor_FunctionDecl | CXCursor_CXXMethod | CXCursor_Constructor | CXCursor_ConversionFunction
    )
}

impl<'a> Reader<'a> {
    /// The function that an expression is sure to stand for: one that it names, perhaps by way of a template
    /// parameter, or one that the caller gave for a parameter.
    fn named_function(&self, cursor: Cursor<'a>) -> Option<Cursor<'a>> {
        let is_wrapper = match cursor.kind() {
            CXCursor_UnexposedExpr | CXCursor_ParenExpr => true,
            CXCursor_UnaryOperator => matches!(cursor.unary_operator().as_str(), "&" | "*"),
            CXCursor_DeclRefExpr => !operands(cursor).is_empty() && cursor.name().is_empty(),
            _ => false,
        };
        if is_wrapper {
            let [inner] = operands(cursor)[..] else { return None };
            return self.named_function(inner);
        }
        let named = cursor.referenced().filter(|_| cursor.kind() == CXCursor_DeclRefExpr)?;
        let given = self.scope.functions.iter().find(|given| given.0 == named.identity());
        given
            .map(|given| given.1)
            .or((named.kind() == CXCursor_FunctionDecl || named.is_static_method()).then_some(named))
    }

    fn arguments(&mut self, call: Cursor<'a>, callee: Cursor<'a>, at: usize) -> Vec<Node> {
        let (given, parameters) = (call.arguments(), callee.arguments());
        let skipped = given.len().saturating_sub(parameters.len());
        let read = |(number, &argument): (usize, &Cursor<'a>)| {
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

    pub(super) fn call(&mut self, cursor: Cursor<'a>, span: Span) -> Node {
        let (at, ty) = (span.start, self.ty(cursor.ty()));
        let pointer = || {
            operands(cursor).first().filter(|_| operands(cursor).len() > cursor.arguments().len()).copied()
        };
        let Some(callee) =
            cursor.referenced().filter(is_function).or_else(|| self.named_function(pointer()?))
        else {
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
        // Hints to the optimiser, whose other arguments are constants or are not evaluated.
        match callee.name().as_str() {
            "__builtin_assume_aligned" | "__builtin_expect" if !children.is_empty() => {
                children.truncate(1);
                return Node::new(Kind::Cast, span, ty, children);
            }
            "__builtin_assume" | "__builtin_unreachable" => {
                return Node::new(Kind::Fresh { is_zeroed: true }, span, ty, Vec::new());
            }
            _ => {}
        }
        let is_constructor = callee.kind() == CXCursor_Constructor;
        let has_own_copy =
            ty.element().record().is_some_and(|record| self.program.records[record].has_own_copy);
        if is_constructor && children.is_empty() && constructors::is_empty(callee) {
            let is_zeroed = matches!(self.source.word(span.end.saturating_sub(1)), ")" | "}");
            return self.made(&ty, is_zeroed, span);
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
            if has_own_copy {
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
        // A function that is given others is read once for each choice of them, and loses those parameters.
        let (mut given, arguments) = (Vec::new(), cursor.arguments());
        let parameters =
            callee.definition().filter(|found| !found.is_variadic()).map_or(Vec::new(), Cursor::arguments);
        let mut position = children.len();
        for (parameter, &argument) in parameters.iter().rev().zip(arguments.iter().rev()) {
            position -= 1;
            if let Some(function) = self.named_function(argument) {
                given.push((parameter.identity(), function));
                children.remove(position);
            }
        }
        let number = self.function_with(callee, given);
        if self.unfinished.contains(&number) {
            return Self::refused(
                Reason::Recursion,
                span,
                format!("`{}` calls itself, which OpenCL does not allow", callee.name()),
            );
        }
        let function = &self.program.functions[number];
        let recurs =
            |node: &Node| matches!(&node.kind, Kind::Refused(problem) if problem.reason == Reason::Recursion);
        if function.body.iter().flat_map(Node::all).any(recurs)
            && children.iter().flat_map(Node::all).all(|node| node.target().is_none())
            && ty.is_arithmetic()
            && cursor.value().is_some()
        {
            return self.constant(cursor, span);
        }
        let is_idle = |object: Node| {
            facts::is_harmless(&self.program, object.unconverted())
                || object.all().all(|part| {
                    part.target().is_none() && !matches!(part.kind, Kind::Call(_) | Kind::Refused(_))
                })
        };
        if is_method
            && function.this.is_none()
            && children.len() > function.parameters.len()
            && !is_idle(children.remove(0))
        {
            return Self::refused(Reason::Construct, span, "only a lambda that has a name can be called");
        }
        if is_constructor && ty.is_array() {
            let element = self.call_of(number, span.start..span.start, ty.element().clone(), children);
            return Self::repeated(element, &ty, span);
        }
        self.call_of(number, span, ty, children)
    }

    pub(super) fn call_of(&self, function: FunctionId, span: Span, ty: Type, arguments: Vec<Node>) -> Node {
        let mut node = Node::new(Kind::Call(function), span, ty, arguments);
        node.is_collective |= self.program.functions[function].facts.is_collective;
        node
    }
}
