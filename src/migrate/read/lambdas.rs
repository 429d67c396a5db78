//! Lambdas.
//!
//! What a lambda copies is a member of its closure. What it uses by reference is given to its function at each
//! call instead, which leaves each call free to have its own address spaces.

use clang_sys::*;

use super::Reader;
use crate::migrate::clang::Cursor;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

pub(super) fn is_closure(class: Cursor) -> bool {
    class.name().starts_with("(lambda")
}

/// The variable that is named at `offset`, somewhere in `scope`.
fn variable_at(scope: Cursor, offset: usize) -> Option<Cursor> {
    let mut pending = scope.children();
    while let Some(part) = pending.pop() {
        // An operator that is applied to the variable may have the same place.
        if matches!(part.kind(), CXCursor_DeclRefExpr | CXCursor_VariableRef)
            && part.offset() == Some(offset)
            && let Some(named) = part.referenced().filter(|&named| !super::calls::is_function(&named))
        {
            return Some(named);
        }
        if part.extent().is_none_or(|extent| extent.contains(&offset)) {
            pending.extend(part.children());
        }
    }
    None
}

fn make_const(ty: &mut Type) {
    match &mut ty.shape {
        Shape::Array(element, _) => make_const(element),
        _ => ty.is_const = true,
    }
}

impl<'a> Reader<'a> {
    pub(super) fn add_captured_members(
        &mut self,
        class: Cursor<'a>,
        number: RecordId,
        record: &mut Class,
    ) -> Result<(), &'static str> {
        // Inside a lambda with members, a reference may be to one of those, and not to the variable of that name.
        let mut around =
            std::iter::successors(class.parent(), |inner| inner.parent()).filter(|&outer| is_closure(outer));
        let keeps_references = around.any(|outer| {
            self.ty(outer.ty()).record().is_some_and(|outer| !self.program.records[outer].fields.is_empty())
        });
        let mut captured = Vec::new();
        for field in class.ty().fields() {
            let (name_token, mut ty) = (self.name_token(field), self.ty(field.ty()));
            let declaration =
                class.parent().zip(field.offset()).and_then(|(scope, offset)| variable_at(scope, offset));
            let variable = declaration.map(|declaration| self.variable(declaration));
            let declared = variable.map(|variable| &self.program.variables[variable]);
            let is_reference = ty.referent().is_some();
            match declared {
                None if ty.pointee().is_none() => return Err("copies `*this`"),
                Some(declared) if declared.storage == Storage::Shared => continue,
                Some(declared) if is_reference && !keeps_references && declared.name_token != name_token => {
                    continue;
                }
                Some(declared) if is_reference => {
                    let mut referent = declared.ty.referent().unwrap_or(&declared.ty).clone();
                    // It is const if it is the copy that a lambda around this one holds.
                    if ty.referent().is_some_and(|seen| seen.element().is_const) {
                        make_const(&mut referent);
                    }
                    ty = referent.pointer()
                }
                Some(declared) if declared.ty.pointee().is_some() => ty = declared.ty.clone(),
                _ => {}
            }
            let is_binding = declaration.is_some_and(|found| found.kind() == CXCursor_UnexposedDecl);
            if is_binding || self.source.word(name_token + 1) == "..." || captured.contains(&variable) {
                return Err("captures a parameter pack or a structured binding");
            } else if ty.element().record().is_some_and(|inner| self.program.records[inner].has_own_copy) {
                return Err("copies an object that has its own copy constructor");
            }
            let name = declared.map_or("this_".into(), |declared| declared.name.clone());
            let span = name_token..name_token;
            record.fields.push(RecordField {
                name,
                ty,
                span,
                name_token,
                is_reference,
                alignment: 1,
                ..Default::default()
            });
            captured.push(variable);
        }
        self.captured.insert(number, captured);
        Ok(())
    }

    /// Its body is read where it is called.
    pub(super) fn lambda(&mut self, cursor: Cursor<'a>, span: Span) -> Node {
        let (ty, at) = (self.ty(cursor.ty()), span.start);
        let Some(closure) = ty.record() else {
            return Self::refused(Reason::Construct, span, "this lambda is not translated");
        };
        let mut values = Vec::new();
        for (number, variable) in
            self.captured.get(&closure).cloned().unwrap_or_default().into_iter().enumerate()
        {
            let RecordField { ty, is_reference, name_token, .. } =
                &self.program.records[closure].fields[number];
            let (held, name_token) = (ty.clone(), *name_token);
            let referent = if *is_reference { ty.pointee().cloned() } else { None };
            let is_declared_here =
                variable.is_some_and(|variable| self.program.variables[variable].name_token == name_token);
            let mut list = cursor.children().into_iter().filter(|child| child.kind() == CXCursor_VariableRef);
            let written = list.find(|&child| is_declared_here && self.name_token(child) == name_token);
            let value = match (variable, written.and_then(|written| written.referenced()?.initialiser())) {
                (_, Some(written)) => self.expression(written, at),
                (Some(variable), _) => {
                    self.use_of(variable, at..at, referent.clone().unwrap_or(held.clone()))
                }
                (None, _) => self.this(at..at),
            };
            values
                .push(if referent.is_some() { value.under(Unary::Address, held) } else { value }.implied(at));
        }
        Node::new(Kind::Lambda(values), span, ty)
    }

    /// The member that stands for a variable, or for `this`, in the lambda that is being read.
    fn captured_member(&self, variable: Option<VariableId>, span: Span, ty: Option<Type>) -> Option<Node> {
        let (closure, class) = (self.scope.closure?, self.scope.this.clone()?);
        let number = self.captured.get(&closure)?.iter().position(|&captured| captured == variable)?;
        let this = Node::new(Kind::This, span.start..span.start, class.pointer());
        let ty = ty.unwrap_or_else(|| self.program.records[closure].fields[number].ty.clone());
        Some(self.member(this, class, number, span, ty))
    }

    pub(super) fn use_of(&self, variable: VariableId, span: Span, ty: Type) -> Node {
        self.captured_member(Some(variable), span.clone(), Some(ty.clone()))
            .unwrap_or_else(|| Node::new(Kind::Variable(variable), span, ty))
    }

    pub(super) fn this(&self, span: Span) -> Node {
        if let (Some(class), None) = (&self.scope.this, self.scope.closure) {
            return Node::new(Kind::This, span, class.pointer());
        }
        self.captured_member(None, span.clone(), None)
            .unwrap_or_else(|| Self::refused(Reason::Construct, span, "this use of `this` is not translated"))
    }

    /// A lambda becomes a function that is given the addresses of the variables that it uses.
    pub(super) fn add_captures(&mut self, function: &mut Function) {
        let DeviceProgram { functions, variables, .. } = &self.program;
        let Some(body) = &function.body else { return };
        for node in body.all() {
            let used = match &node.kind {
                Kind::Variable(variable) => std::slice::from_ref(variable),
                Kind::Call { function, .. } => &functions[*function].captures[..],
                _ => &[],
            };
            for &number in used {
                let variable = &variables[number];
                let is_own =
                    function.parameters.contains(&number) || body.span.contains(&variable.name_token);
                if variable.storage == Storage::Private && !is_own && !function.captures.contains(&number) {
                    function.captures.push(number);
                }
            }
        }
    }
}
