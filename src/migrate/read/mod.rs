//! Copies what the kernels reach out of libclang, into a [`Program`].
//!
//! Anything that is not recognised becomes a refusal in the tree, which stops only the kernels that reach it.
#![allow(non_upper_case_globals, reason = "libclang's constants are matched by name")]

mod expressions;
mod facts;
mod guesses;
mod kernels;
mod statements;
mod types;

use std::collections::{HashMap, HashSet};

use clang_sys::*;
pub(super) use facts::{is_harmless, is_lockstep_store};
pub(super) use kernels::{Entry, read};

use super::clang::{Cursor, TemplateArgument};
use super::remark::{Problem, Reason};
use super::source::Source;
use super::tree::*;

/// Of statements, expressions and calls together.
const MAX_DEPTH: usize = 2000;

struct Reader<'a> {
    source: &'a Source,
    program: Program,
    /// The number in `program` of each declaration that has been met.
    numbers: HashMap<usize, usize>,
    unfinished: HashSet<FunctionId>,
    /// The class of the method that is being read.
    this: Option<Type>,
    depth: usize,
}

/// The namespaces and classes around a declaration, and its name.
fn full_name(declaration: Cursor) -> String {
    let scopes = std::iter::successors(Some(declaration), |inner| inner.parent());
    let named =
        scopes.filter(|scope| !matches!(scope.kind(), CXCursor_TranslationUnit | CXCursor_LinkageSpec));
    let mut names: Vec<String> = named.map(Cursor::name).filter(|name| !name.is_empty()).collect();
    names.reverse();
    names.join("::")
}

fn template_arguments(function: Cursor) -> Option<Vec<String>> {
    let is_parameter = |child: &Cursor| {
        matches!(
            child.kind(),
            CXCursor_TemplateTypeParameter
                | CXCursor_NonTypeTemplateParameter
                | CXCursor_TemplateTemplateParameter
        )
    };
    let parameters: Vec<Cursor> =
        function.pattern().map_or(Vec::new(), Cursor::children).into_iter().filter(is_parameter).collect();
    let spell = |(i, argument)| match (
        argument,
        parameters.get(i).map(|parameter: &Cursor| parameter.ty().canonical()),
    ) {
        (TemplateArgument::Type(ty), _) => Some(ty.canonical().spelling()),
        (TemplateArgument::Integer(value), Some(ty)) => Some(match ty.kind() {
            CXType_Bool => (value != 0).to_string(),
            CXType_Enum => {
                let enumerators = ty.declaration()?.children();
                full_name(enumerators.into_iter().find(|enumerator| enumerator.enumerator_value() == value)?)
            }
            _ => value.to_string(),
        }),
        _ => None,
    };
    function.template_arguments().into_iter().enumerate().map(spell).collect()
}

impl Reader<'_> {
    fn span(&self, cursor: Cursor) -> Option<Span> {
        let extent = cursor.extent()?;
        let start = self.source.token_at(extent.start)?;
        Some(start..(self.source.token_at(extent.end.saturating_sub(1))? + 1).max(start + 1))
    }

    fn name_token(&self, cursor: Cursor) -> usize {
        cursor.offset().and_then(|offset| self.source.token_at(offset)).unwrap_or(self.source.user_words)
    }

    fn fault_of(&self, declaration: Cursor, span: &Span) -> Option<Problem> {
        let invalid = || Reason::Invalid.at(span.start, format!("`{}` does not compile", declaration.name()));
        self.source.fault_in(span.clone()).or_else(|| declaration.is_invalid().then(invalid))
    }

    fn function(&mut self, declaration: Cursor) -> FunctionId {
        let cursor = declaration.definition().unwrap_or(declaration);
        if let Some(&number) = self.numbers.get(&cursor.identity()) {
            return number;
        }
        let number = self.program.functions.len();
        self.numbers.insert(cursor.identity(), number);
        self.program.functions.push(Function::default());
        self.unfinished.insert(number);

        let name_token = self.name_token(cursor);
        let is_constructor = cursor.kind() == CXCursor_Constructor;
        let is_method = cursor.kind() != CXCursor_FunctionDecl && !cursor.is_static_method();
        let class = cursor.parent().filter(|_| is_method);
        let is_lambda = class.is_some_and(types::is_closure);
        let this = class
            .filter(|_| !is_lambda)
            .map(|class| Type { is_const: cursor.is_const_method(), ..self.ty(class.ty()) });
        let outer = std::mem::replace(&mut self.this, this.clone());
        let parameters = cursor.arguments().into_iter().map(|parameter| self.variable(parameter)).collect();
        let children = cursor.children();
        let body =
            children.last().filter(|last| last.is_statement()).map(|&body| self.statement(body, name_token));
        let mut span = self.span(cursor).unwrap_or(name_token..name_token + 1);
        span.end = body.as_ref().map_or(span.end, |body| body.span.end);
        let mut function = Function {
            name: cursor.name(),
            full_name: full_name(cursor),
            template_arguments: template_arguments(cursor).unwrap_or_default(),
            problem: self.fault_of(cursor, &span),
            result: this.clone().filter(|_| is_constructor).unwrap_or_else(|| self.ty(cursor.result())),
            span,
            name_token,
            this,
            is_constructor,
            parameters,
            body,
            ..Default::default()
        };
        if cursor.is_variadic() && function.body.is_some() {
            function.problem =
                Some(Reason::Construct.at(name_token, "OpenCL has no functions that take `...`"));
        }
        if is_constructor {
            self.add_initialisers(&children, &mut function);
        }
        if is_lambda {
            self.add_captures(&mut function);
        }
        self.this = outer;
        function.facts = facts::of(&self.program, &function);
        self.program.functions[number] = function;
        self.unfinished.remove(&number);
        number
    }

    fn add_initialisers(&mut self, children: &[Cursor], function: &mut Function) {
        let Some(record) = function.result.record() else { return };
        for pair in children.windows(2).filter(|pair| pair[1].is_expression()) {
            let value = self.expression(pair[1], function.name_token);
            let fields = &self.program.records[record].fields;
            let field = match pair[0].kind() {
                CXCursor_MemberRef => fields.iter().position(|field| field.name == pair[0].name()),
                _ => fields.iter().position(|field| field.is_transparent && field.ty == value.ty),
            };
            match field {
                Some(field) => function.initialisers.push((field, value)),
                None if matches!(value.kind, Kind::Fresh { .. }) => {}
                None => {
                    function.problem = Some(
                        Reason::Construct.at(value.span.start, "this kind of initialiser is not translated"),
                    )
                }
            }
        }
    }

    /// A lambda becomes a function that is given the addresses of the variables that it uses.
    fn add_captures(&mut self, function: &mut Function) {
        let Program { functions, variables, .. } = &self.program;
        let Some(body) = &function.body else { return };
        for node in body.all() {
            let used = match &node.kind {
                Kind::Variable(variable) => std::slice::from_ref(variable),
                Kind::Call(callee) => &functions[*callee].captures[..],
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

    fn variable(&mut self, declaration: Cursor) -> VariableId {
        let cursor = declaration.definition().unwrap_or(declaration);
        if let Some(&number) = self.numbers.get(&cursor.identity()) {
            return number;
        }
        let name_token = self.name_token(cursor);
        let span = self.span(cursor).unwrap_or(name_token..name_token + 1);
        let mut ty = self.ty(cursor.ty());
        if cursor.kind() == CXCursor_ParmDecl {
            ty = types::decayed(ty);
        }
        let initialiser = cursor.initialiser().filter(|_| cursor.has_global_storage());
        let is_fixed = ty.element().is_const && !ty.element().is_volatile && initialiser.is_some();
        let is_written = |word| self.source.words(span.clone()).any(|written| written == word);
        let is_reference_to_texels =
            ty.record().map(|record| &self.program.records[record]).is_some_and(|record| {
                !self.source.is_users(record.span.start)
                    && matches!(record.name.as_str(), "texture" | "surface")
            });
        let mut problem = None;
        let storage = match () {
            () if cursor.has_child(CXCursor_CUDASharedAttr) && cursor.is_external() => Storage::DynamicShared,
            () if cursor.has_child(CXCursor_CUDASharedAttr) => Storage::Shared,
            () if !cursor.has_global_storage() => Storage::Private,
            () if is_fixed && !is_written("__constant__") => Storage::Constant,
            () if cursor.has_child(CXCursor_CUDAConstantAttr) => {
                if is_fixed {
                    Storage::Constant
                } else {
                    Storage::Symbol
                }
            }
            () if cursor.has_child(CXCursor_CUDADeviceAttr) || is_reference_to_texels => Storage::Device,
            () => {
                problem = Some(
                    Reason::Construct.at(name_token, format!("`{}` is static, and not const", cursor.name())),
                );
                Storage::Device
            }
        };
        if storage != Storage::Private {
            problem = self.fault_of(cursor, &span).or(problem);
        }
        if matches!(storage, Storage::Device | Storage::Symbol) && !cursor.is_definition() {
            problem = Some(Reason::Undefined.at(name_token, format!("`{}` is only declared", cursor.name())));
        }
        let number = self.program.variables.len();
        self.numbers.insert(cursor.identity(), number);
        let (bytes, alignment) = (cursor.ty().bytes().unwrap_or(0), cursor.ty().alignment().unwrap_or(1));
        let (name, full_name) = (cursor.name(), full_name(cursor));
        self.program.variables.push(Variable {
            name,
            full_name,
            ty,
            bytes,
            alignment,
            storage,
            span,
            name_token,
            initialiser: None,
            problem,
        });
        self.program.variables[number].initialiser = initialiser.map(|value| self.folded(value, name_token));
        number
    }
}
