//! Calls, of functions, methods, operators and constructors.

use clang_sys::*;

use super::constructors::Blanks;
use super::{Reader, constructors, operands};
use crate::migrate::clang::Cursor;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

pub(super) fn is_function(cursor: &Cursor) -> bool {
    matches!(
        cursor.kind(),
        CXCursor_FunctionDecl
            | CXCursor_CXXMethod
            | CXCursor_Constructor
            | CXCursor_Destructor
            | CXCursor_ConversionFunction
    )
}

impl<'a> Reader<'a> {
    /// The function that an expression is sure to stand for: one that it names, perhaps by way of a template
    /// parameter, or one that the caller gave for a parameter.
    fn named_function(&self, cursor: Cursor<'a>) -> Option<Cursor<'a>> {
        let is_wrapper = match cursor.kind() {
            CXCursor_UnexposedExpr | CXCursor_ParenExpr => true,
            CXCursor_UnaryOperator => {
                matches!(cursor.unary_operator(), Ok(Unary::Address | Unary::Dereference))
            }
            CXCursor_DeclRefExpr => !operands(cursor).is_empty() && cursor.name().is_empty(),
            _ => false,
        };
        if is_wrapper {
            let [inner] = operands(cursor)[..] else { return None };
            return self.named_function(inner);
        }
        if cursor.kind() != CXCursor_DeclRefExpr {
            return None;
        }
        let named = cursor.referenced()?;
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
                Some(value) => self.expression(value, at).implied(at),
                None => self.constant(argument, at..at),
            }
        };
        given.iter().enumerate().map(read).collect()
    }

    /// The function that a call names, or that its pointer is sure to stand for.
    fn callee(&self, call: Cursor<'a>) -> Option<Cursor<'a>> {
        call.referenced().filter(is_function).or_else(|| {
            let operands = operands(call);
            if operands.len() > call.arguments().len() { self.named_function(operands[0]) } else { None }
        })
    }

    pub(super) fn call(&mut self, cursor: Cursor<'a>, span: Span) -> Node {
        let (at, ty) = (span.start, self.ty(cursor.ty()));
        let Some(callee) = self.callee(cursor) else {
            return match cursor.arguments()[..] {
                [original]
                    if cursor.referenced().is_none()
                        && ty.record().is_some()
                        && self.ty(original.ty()) == ty =>
                {
                    self.expression(original, at)
                }
                _ => Self::opaque(Construct::FunctionPointer, span),
            };
        };
        if callee.has_child(CXCursor_CUDAGlobalAttr) {
            return Self::opaque(Construct::Launch, span);
        }
        let mut arguments = self.arguments(cursor, callee, at);
        // Hints to the optimiser, whose other arguments are constants or are not evaluated.
        match callee.name().as_str() {
            "__builtin_assume_aligned" | "__builtin_expect" if !arguments.is_empty() => {
                return Node::new(Kind::Cast(arguments.remove(0).into()), span, ty);
            }
            "__builtin_assume" | "__builtin_unreachable" => {
                return Node::new(Kind::Fresh { is_zeroed: true }, span, ty);
            }
            _ => {}
        }
        if callee.kind() == CXCursor_Destructor {
            return self.explicit_destruction(cursor, callee, span);
        }
        let is_constructor = callee.kind() == CXCursor_Constructor;
        if is_constructor && arguments.is_empty() && constructors::is_empty(callee) {
            let is_zeroed = matches!(self.source.word(span.end.saturating_sub(1)), ")" | "}");
            return self.made(&ty, if is_zeroed { Blanks::Zeroed } else { Blanks::Unset }, span);
        }
        let is_method = !is_constructor && callee.kind() != CXCursor_FunctionDecl;
        if is_method && arguments.len() == callee.arguments().len() {
            match self.object_of_call(cursor, callee, &span) {
                Ok(object) => _ = arguments.splice(..0, object),
                Err(why) => return Self::refused(Reason::Construct, span, why),
            }
        } else if callee.is_defaulted() && (is_constructor || callee.name() == "operator=") {
            return self.memberwise_copy(arguments, span, ty);
        }
        let given = self.take_functions(cursor, callee, &mut arguments);
        let number = self.function_with(callee, given);
        if self.unfinished.contains(&number) {
            return Self::opaque(Construct::Recursion { function: callee.name() }, span);
        }
        let function = &self.program.functions[number];
        let recurs = |node: &Node| matches!(node.kind, Kind::Opaque(Construct::Recursion { .. }));
        if function.body.iter().flat_map(Node::all).any(recurs)
            && arguments.iter().flat_map(Node::all).all(|node| node.target().is_none())
            && ty.is_arithmetic()
            && cursor.value().is_some()
        {
            return self.constant(cursor, span);
        }
        if is_constructor && ty.is_array() {
            let element = Self::call_of(number, at..at, ty.element().clone(), arguments);
            return Self::repeated(element, &ty, span);
        }
        let has_unused_object =
            is_method && function.this.is_none() && arguments.len() > function.parameters.len();
        let unused_object = has_unused_object.then(|| arguments.remove(0).into());
        Node::new(Kind::Call { function: number, arguments, unused_object, flag: None }, span, ty)
    }

    /// The object before the dot or arrow of a method's call. A static method has none.
    fn object_of_call(
        &mut self,
        call: Cursor<'a>,
        method: Cursor<'a>,
        span: &Span,
    ) -> Result<Option<Node>, &'static str> {
        let first_operand = |outer: &Cursor<'a>| operands(*outer).first().copied();
        let member = std::iter::successors(first_operand(&call), first_operand)
            .find(|inner| inner.kind() != CXCursor_UnexposedExpr && inner.kind() != CXCursor_ParenExpr)
            .filter(|member| member.kind() == CXCursor_MemberRefExpr);
        if !method.is_static_method() {
            return Ok(Some(match member {
                Some(member) => self.object(member, span.start),
                None => {
                    Self::refused(Reason::Indirect, span.clone(), "this call of a method is not translated")
                }
            }));
        }
        if let Some(member) = member.filter(|&member| super::written_object(member).is_some())
            && self
                .object(member, span.start)
                .all()
                .any(|part| part.callee().is_some() || part.target().is_some())
        {
            return Err("a static method is called on the result of a call");
        }
        Ok(None)
    }

    /// `p->~T()`.
    fn explicit_destruction(&mut self, call: Cursor<'a>, destructor: Cursor<'a>, span: Span) -> Node {
        let object = self.object_of_call(call, destructor, &span).ok().flatten();
        let calls =
            object.filter(|object| object.all().all(|part| part.target().is_none())).and_then(|object| {
                let object = if object.ty.pointee().is_some() {
                    super::addresses::dereferenced(object)
                } else {
                    object.implied(span.start)
                };
                let mut calls = Vec::new();
                self.destroy(object, &mut calls).ok().map(|()| calls)
            });
        let Some(calls) = calls else { return self.unknown(span) };
        let nothing = Node::statement(Kind::Fresh { is_zeroed: true }, span.start..span.start);
        let then = |left: Node, right: Node| {
            Node::statement(
                Kind::Binary { operator: Binary::Comma, left: left.into(), right: right.into() },
                span.start..span.start,
            )
        };
        calls.into_iter().fold(nothing, then).written_at(span)
    }

    /// A copy constructor or an assignment that the compiler supplies.
    fn memberwise_copy(&self, arguments: Vec<Node>, span: Span, ty: Type) -> Node {
        if ty.element().record().is_some_and(|record| self.program.records[record].has_own_copy) {
            let why = "copying a class whose members have their own copy functions is not translated";
            return Self::refused(Reason::Construct, span, why);
        }
        let mut arguments = arguments.into_iter().map(Box::new);
        match (arguments.next(), arguments.next()) {
            (Some(target), Some(value)) => {
                Node::new(Kind::Assign { operator: None, target, value }, span, ty)
            }
            (Some(original), None) => Node::new(Kind::Copy(original), span, ty),
            _ => self.unknown(span),
        }
    }

    /// Takes the arguments that are functions, each with its parameter. The callee is read once for each choice of them.
    fn take_functions(
        &self,
        call: Cursor<'a>,
        callee: Cursor<'a>,
        arguments: &mut Vec<Node>,
    ) -> Vec<(usize, Cursor<'a>)> {
        let parameters =
            callee.definition().filter(|found| !found.is_variadic()).map_or(Vec::new(), Cursor::arguments);
        let (mut given, mut position) = (Vec::new(), arguments.len());
        for (parameter, &argument) in parameters.iter().rev().zip(call.arguments().iter().rev()) {
            position -= 1;
            if let Some(function) = self.named_function(argument) {
                given.push((parameter.identity(), function));
                arguments.remove(position);
            }
        }
        given
    }

    pub(super) fn call_of(function: FunctionId, span: Span, ty: Type, arguments: Vec<Node>) -> Node {
        Node::new(Kind::Call { function, arguments, unused_object: None, flag: None }, span, ty)
    }
}
