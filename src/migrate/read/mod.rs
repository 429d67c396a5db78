//! Copies what the kernels reach out of libclang, into a [`DeviceProgram`].
//!
//! The reader records what the CUDA means, and knows nothing of the language that it is written out in.
//! Anything that is not recognised becomes a refusal in the tree, which stops only the kernels that reach it.
#![allow(non_upper_case_globals, reason = "libclang's constants are matched by name")]

mod addresses;
mod calls;
mod constructors;
mod destructors;
mod expressions;

mod guesses;
mod kernels;
mod lambdas;
mod launches;
mod records;
mod statements;
mod types;

use std::collections::{HashMap, HashSet};

use clang_sys::*;
pub(super) use constructors::MOST_ELEMENTS;

pub(super) use kernels::{Instances, KernelEntry, read};

use super::clang::{Cursor, TemplateArgument};
use super::remark::{Problem, Reason};
use super::source::Source;
use super::tree::*;

const FLAGS: [&str; 12] = [
    "-x",
    "cuda",
    "-nocudainc",
    "-nocudalib",
    "--cuda-gpu-arch=sm_70",
    "-Wno-everything",
    "-ferror-limit=0",
    "-Wno-c++11-narrowing",
    "-Wno-register",
    "-fno-spell-checking",
    // As built-ins, these would have no bodies.
    "-fno-builtin-std-move",
    "-fno-builtin-std-forward",
];

/// Of statements, expressions and calls together.
const MAX_DEPTH: usize = 2000;

struct Reader<'a> {
    source: &'a Source,
    program: DeviceProgram,
    /// The number in `program` of each declaration that has been met.
    numbers: HashMap<usize, usize>,
    /// Of each class, at all levels.
    member_counts: HashMap<usize, u64>,
    /// That of each function, with the functions that it is given as arguments.
    functions: HashMap<Vec<usize>, FunctionId>,
    unfinished: HashSet<FunctionId>,
    scope: FunctionScope<'a>,
    depth: usize,
    /// The variable that each member of a closure stands for. `None` is `this`.
    captured: HashMap<RecordId, Vec<Option<VariableId>>>,
    /// The variable and the member that each structured binding names.
    bindings: HashMap<usize, (VariableId, Vec<usize>)>,
    /// Those that are yet to be read, by the number of the field.
    member_initialisers: HashMap<RecordId, Vec<(usize, Option<Cursor<'a>>)>>,
    /// The author's. `None` if it has to be asked for.
    default_constructors: HashMap<RecordId, Option<Cursor<'a>>>,

    /// Likewise.
    destructors: HashMap<RecordId, Option<Cursor<'a>>>,
    implied_constructors: HashMap<(RecordId, constructors::Blanks), FunctionId>,
    /// See [`Reader::declare_afresh`].
    answers: HashMap<String, Option<Cursor<'a>>>,
    questions: Vec<String>,
}

/// The function that is being read.
#[derive(Default)]
struct FunctionScope<'a> {
    /// Its class, or its closure if that has members.
    this: Option<Type>,
    closure: Option<RecordId>,
    /// The fold expression that is being read.
    fold: Span,
    /// The functions that its caller gave for parameters.
    functions: Vec<(usize, Cursor<'a>)>,
}

fn operands(cursor: Cursor) -> Vec<Cursor> {
    cursor.children().into_iter().filter(|child| child.is_expression()).collect()
}

/// What stands before the dot or arrow of a member's name. With neither, the first operand is a template's argument.
fn written_object(member: Cursor) -> Option<Cursor> {
    let start = |cursor: Cursor| cursor.extent().map(|extent| extent.start);
    operands(member)
        .first()
        .copied()
        .filter(|&object| start(member).is_none() || start(object) <= start(member))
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

/// See [`Source::leave_shared_unconstructed`].
fn is_unconstructed(variable: Cursor) -> bool {
    variable.children().iter().any(|child| child.kind() == CXCursor_AnnotateAttr && child.name() == "shared")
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

impl<'a> Reader<'a> {
    fn new(source: &'a Source, answers: HashMap<String, Option<Cursor<'a>>>) -> Self {
        Self {
            source,
            program: DeviceProgram { user_words: source.user_words, ..Default::default() },
            numbers: HashMap::new(),
            member_counts: HashMap::new(),
            functions: HashMap::new(),
            unfinished: HashSet::new(),
            scope: FunctionScope::default(),
            depth: 0,
            captured: HashMap::new(),
            bindings: HashMap::new(),
            member_initialisers: HashMap::new(),
            default_constructors: HashMap::new(),
            destructors: HashMap::new(),
            implied_constructors: HashMap::new(),
            answers,
            questions: Vec::new(),
        }
    }

    /// The variable that this declaration would declare. libclang shows neither the bases nor the constructors of
    /// a template's instance, so the unit is read again with code that names them.
    fn declare_afresh(&mut self, declaration: String) -> Option<Cursor<'a>> {
        let declaration = declaration.replace("(anonymous namespace)::", "");
        if !self.answers.contains_key(&declaration) {
            self.questions.push(declaration.clone());
        }
        *self.answers.entry(declaration).or_default()
    }

    fn span(&self, cursor: Cursor<'a>) -> Option<Span> {
        let extent = cursor.extent()?;
        let start = self.source.token_at(extent.start)?;
        let span = start..(self.source.token_at(extent.end.saturating_sub(1))? + 1).max(start + 1);
        // An instance of a fold expression has lost its brackets.
        let cut = self
            .source
            .folds
            .iter()
            .filter(|fold| fold.contains(&span.start) != fold.contains(&(span.end - 1)));
        Some(cut.fold(span.clone(), |span, fold| span.start.min(fold.start)..span.end.max(fold.end)))
    }

    fn name_token(&self, cursor: Cursor<'a>) -> usize {
        cursor.offset().and_then(|offset| self.source.token_at(offset)).unwrap_or(self.source.user_words)
    }

    fn fault_of(&self, declaration: Cursor<'a>, span: &Span) -> Option<Problem> {
        let invalid = || Reason::Invalid.at(span.start, format!("`{}` does not compile", declaration.name()));
        self.source.fault_in(span.clone()).or_else(|| declaration.is_invalid().then(invalid))
    }

    fn function(&mut self, declaration: Cursor<'a>) -> FunctionId {
        self.function_with(declaration, Vec::new())
    }

    fn function_with(&mut self, declaration: Cursor<'a>, given: Vec<(usize, Cursor<'a>)>) -> FunctionId {
        let cursor = declaration.definition().unwrap_or(declaration);
        let choices = given.iter().flat_map(|(parameter, function)| [*parameter, function.identity()]);
        let key: Vec<usize> = [cursor.identity()].into_iter().chain(choices).collect();
        if let Some(&number) = self.functions.get(&key) {
            return number;
        }
        let number = self.program.functions.len();
        self.functions.insert(key, number);
        self.program.functions.push(Function::default());
        self.unfinished.insert(number);

        let name_token = self.name_token(cursor);
        let is_constructor = cursor.kind() == CXCursor_Constructor;
        let is_method = cursor.kind() != CXCursor_FunctionDecl && !cursor.is_static_method();
        let class = if is_method { cursor.parent() } else { None };
        let is_lambda = class.is_some_and(lambdas::is_closure);
        let class = class.map(|class| Type { is_const: cursor.is_const_method(), ..self.ty(class.ty()) });
        let closure = if is_lambda { class.as_ref().and_then(Type::record) } else { None };
        let is_empty_closure = closure.is_some_and(|closure| self.program.records[closure].fields.is_empty());
        let this = if is_empty_closure { None } else { class };
        let mut parameters = cursor.arguments();
        parameters.retain(|parameter| given.iter().all(|given| given.0 != parameter.identity()));
        let parameters = parameters.into_iter().map(|parameter| self.variable(parameter)).collect();
        let outer = std::mem::replace(
            &mut self.scope,
            FunctionScope { this: this.clone(), closure, fold: 0..0, functions: given },
        );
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
            result: match &this {
                Some(class) if is_constructor => class.clone(),
                _ => self.ty(cursor.result()),
            },
            is_variadic: cursor.is_variadic() && body.is_some(),
            span,
            name_token,
            this,
            is_constructor,
            parameters,
            body,
            ..Default::default()
        };

        if is_constructor
            && function.body.as_ref().is_some_and(|body| self.source.word(body.span.start) != "{")
        {
            let inherited = Reason::Construct.at(name_token, "an inherited constructor is not translated");
            function.problem = function.problem.or(Some(inherited));
        } else if is_constructor {
            self.add_initialisers(&children, &mut function);
        }
        let destroyed = self.add_destructions(&mut function);
        function.problem = function.problem.or(destroyed.err());
        if is_lambda {
            self.add_captures(&mut function);
            self.program.captured.extend(&function.captures);
            function.problem = function
                .problem
                .or(closure.and_then(|closure| self.program.records[closure].problem.clone()));
        }
        self.scope = outer;
        self.program.callees_first.push(number);
        self.program.functions[number] = function;
        self.unfinished.remove(&number);
        number
    }

    /// `None` for a variable of the host.
    fn storage(&self, variable: Cursor<'a>, ty: &Type, span: &Span) -> Option<Storage> {
        if variable.has_child(CXCursor_CUDASharedAttr) || is_unconstructed(variable) {
            return Some(if variable.is_external() { Storage::DynamicShared } else { Storage::Shared });
        }
        if !variable.has_global_storage() {
            return Some(Storage::Private);
        }
        let is_symbol = variable.has_child(CXCursor_CUDAConstantAttr);
        let is_fixed = ty.element().is_const && !ty.element().is_volatile && variable.initialiser().is_some();
        if is_fixed && (is_symbol || self.source.words(span.clone()).all(|word| word != "__constant__")) {
            return Some(Storage::Constant);
        }
        if is_symbol {
            return Some(Storage::Symbol);
        }
        let is_reference_to_texels =
            ty.record().map(|record| &self.program.records[record]).is_some_and(|record| {
                !self.source.is_users(record.span.start)
                    && matches!(record.name.as_str(), "texture" | "surface")
            });
        let is_in_function = variable
            .parent()
            .is_some_and(|scope| matches!(scope.kind(), CXCursor_FunctionDecl | CXCursor_CXXMethod));
        (variable.has_child(CXCursor_CUDADeviceAttr) || is_reference_to_texels || is_in_function)
            .then_some(Storage::Device)
    }

    fn variable(&mut self, declaration: Cursor<'a>) -> VariableId {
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
        let initialiser = if cursor.has_global_storage() { cursor.initialiser() } else { None };
        let storage = self.storage(cursor, &ty, &span);
        let host_variable =
            || Reason::Construct.at(name_token, format!("`{}` is a host variable", cursor.name()));
        let mut problem = storage.is_none().then(host_variable);
        let storage = storage.unwrap_or(Storage::Device);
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
