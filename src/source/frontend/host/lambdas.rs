//! Makes a struct of each extended lambda, so that host code and the port can both name it.
//!
//! ```text
//! void f(float* x) { each<<<1, 8>>>([=] __device__ (int i) { x[i] = 0; }); }
//!
//! template <class portproof_x> struct portproof_lambda_1 { portproof_x x; __device__ auto operator()(int i) const { x[i] = 0; } };
//! void f(float* x) { each<<<1, 8>>>((portproof_lambda_1<decltype(portproof_copy_of(x))>{x})); }
//! ```
//!
//! A name is captured if the function declares it before the lambda, in a block that is still open.
//! One that is missed is undeclared in the struct, and the compiler says so.

use std::collections::HashSet;
use std::ops::Range;

use super::super::declarations::{Declaration, DeclarationKind, Syntax};
use super::super::error::{FrontendError, Refusal, RefusalCause};
use super::super::preprocess::Unit;
use super::super::select::DEVICE_FUNCTION;
use super::edits::{Edit, EditedFile, Lines, Spellings};
use super::stubs;
use crate::source::lexer::{listed, spell};
use crate::source::sources::Sources;

/// The type of a captured copy. Declaring it again does no harm.
const COPY: &str = "template <class T> T portproof_copy_of(T); ";

/// The same sources, with new texts for the files that have extended lambdas. Every line keeps its number.
pub(crate) fn with_named_lambdas(sources: &Sources) -> Result<Sources, FrontendError> {
    let mut named = sources.clone();
    if sources.predefined("__CUDACC_EXTENDED_LAMBDA__").is_some() {
        let (unit, mut files) = super::read(sources)?;
        name_all(&unit, &mut files).map_err(|refusal| refusal.located(&unit.files))?;
        let changed = files.iter().filter(|file| !file.edits.is_empty());
        named.replaced.extend(changed.map(|file| (file.path.clone(), file.render(Lines::Kept))));
    }
    Ok(named)
}

fn name_all(unit: &Unit, files: &mut [EditedFile]) -> Result<(), Refusal> {
    let (syntax, spellings) = (&Syntax::new(&unit.tokens)?, Spellings::of(unit));
    let mut count = 0;
    for outermost in &syntax.declarations()?.all {
        let (mut structs, mut pending) = (String::new(), vec![outermost]);
        while let Some(function) = pending.pop() {
            pending.extend(&function.members);
            let is_host =
                function.form == DeclarationKind::Function && !syntax.has(function, DEVICE_FUNCTION);
            let (Some(body), true) = (&function.body, is_host) else { continue };
            let mut done = 0;
            for start in body.clone() {
                let Some(lambda) = Lambda::at(syntax, start).filter(|_| start >= done) else { continue };
                (done, count) = (lambda.body.end, count + 1);
                let name = format!("portproof_lambda_{count}");
                let (definition, value) = lambda.as_struct(syntax, [outermost, function], &name)?;
                let (file, bytes) = spellings.brackets(unit, start..done)?;
                files[file].edits.push(Edit::new(bytes, value));
                structs += &definition;
            }
        }
        if !structs.is_empty() {
            let (file, byte) = spellings.written_start(unit, outermost.range.start)?;
            files[file].edits.push(Edit::new(byte..byte, format!("{COPY}{structs}")));
        }
    }
    Ok(())
}

struct Lambda {
    /// Each with its brackets.
    captures: Range<usize>,
    parameters: Range<usize>,
    body: Range<usize>,
    is_for_host: bool,
}

impl Lambda {
    fn at(syntax: &Syntax, start: usize) -> Option<Self> {
        if syntax.at(start) != "[" {
            return None;
        }
        let marks = syntax.after(start);
        let open = (marks..).find(|&i| !matches!(syntax.at(i), "__host__" | "__device__"))?;
        syntax.find(marks..open, "__device__")?;
        let brace = syntax.find_outside_brackets(open, &["{"]);
        Some(Self {
            captures: start..marks,
            parameters: open..if syntax.at(open) == "(" { syntax.after(open) } else { open },
            body: brace..syntax.after(brace),
            is_for_host: syntax.find(marks..open, "__host__").is_some(),
        })
    }

    /// The definition of the struct, and the expression that makes one. `around` are the declarations that it is in.
    fn as_struct(
        &self,
        syntax: &Syntax,
        around: [&Declaration; 2],
        name: &str,
    ) -> Result<(String, String), Refusal> {
        let text = |range: Range<usize>| Vec::from_iter(syntax.texts(range)).join(" ");
        let scope = Scope::before(syntax, around[1], self.captures.start);
        // Each member's name and value.
        let mut members: Vec<(&str, String)> = Vec::new();
        for capture in syntax.items(syntax.inside(self.captures.start)) {
            match (syntax.at(capture.start), syntax.at(capture.start + 1)) {
                ("&" | "*" | "this", _) => {
                    let why = "a device lambda can capture only variables, by value; copy what it needs into local variables";
                    return Err(RefusalCause::HostCode(why).at(&syntax.tokens[capture.start]));
                }
                (name, "=") if name != "=" => members.push((name, text(capture.start + 2..capture.end))),
                _ => {}
            }
        }
        let used =
            (self.parameters.end..self.body.end).filter(|&i| !matches!(syntax.before(i), "." | "->" | "::"));
        let own: Vec<&str> = parameter_names(
            syntax,
            self.parameters.start + 1..self.parameters.end.max(self.parameters.start + 2) - 1,
        );
        for word in
            used.map(|i| syntax.at(i)).filter(|word| scope.variables.contains(word) && !own.contains(word))
        {
            if members.iter().all(|member| member.0 != word) {
                members.push((word, word.into()));
            }
        }

        let (mut header, mut arguments) = (Vec::new(), Vec::new());
        let mut templates: Vec<_> =
            around.iter().filter_map(|declaration| declaration.template.clone()).collect();
        templates.dedup();
        for template in templates {
            let names = stubs::template_arguments(syntax, template.clone());
            header.extend(
                syntax
                    .items(template)
                    .into_iter()
                    .take(names.len())
                    .map(|item| text(syntax.parameter(item).0)),
            );
            arguments.extend(names);
        }
        header.splice(..0, members.iter().map(|(member, _)| format!("class portproof_{member}")));
        arguments
            .splice(..0, members.iter().map(|(_, value)| format!("decltype(portproof_copy_of({value}))")));
        let (header, arguments) = match header.is_empty() {
            true => Default::default(),
            false => (format!("template <{}> ", header.join(", ")), format!("<{} >", arguments.join(", "))),
        };

        let words: HashSet<&str> = syntax.texts(self.parameters.start..self.body.end).collect();
        let fields: String =
            members.iter().map(|(member, _)| format!("portproof_{member} {member}; ")).collect();
        let definitions: String = scope
            .definitions_for(syntax, words)
            .into_iter()
            .map(|range| {
                let is_constant = !matches!(syntax.at(range.start), "using" | "typedef" | "static");
                format!("{}{} ", if is_constant { "static " } else { "" }, text(range))
            })
            .collect();
        let is_mutable = syntax.at(self.parameters.end) == "mutable";
        let definition = format!(
            "{header}struct {name} {{ {definitions}{fields}{}__device__ auto operator(){}{} {} }}; ",
            if self.is_for_host { "__host__ " } else { "" },
            if self.parameters.is_empty() { "()".into() } else { text(self.parameters.clone()) },
            if is_mutable { "" } else { " const" },
            spell(&syntax.tokens[self.parameters.end + usize::from(is_mutable)..self.body.end]),
        );
        let values: Vec<String> = members.into_iter().map(|(_, value)| value).collect();
        Ok((definition, format!("({name}{arguments}{{{}}})", values.join(", "))))
    }
}

fn parameter_names<'a>(syntax: &Syntax<'a>, list: Range<usize>) -> Vec<&'a str> {
    stubs::parameters(syntax, list)
        .filter_map(|parameter| parameter.name)
        .map(|name| syntax.at(name))
        .collect()
}

/// What a function has declared at one place in it.
#[derive(Default)]
struct Scope<'a> {
    variables: HashSet<&'a str>,
    /// The statements that declare aliases and constants, which a struct can repeat, each with its names.
    definitions: Vec<(Range<usize>, Vec<&'a str>)>,
}

impl<'a> Scope<'a> {
    fn before(syntax: &Syntax<'a>, function: &Declaration, place: usize) -> Self {
        let mut scope = Self {
            variables: parameter_names(syntax, function.parameters.clone()).into_iter().collect(),
            ..Self::default()
        };
        let mut i = function.body.as_ref().map_or(place, |body| body.start);
        while i < place {
            let is_header = syntax.at(i) == "(" && listed("for if while switch ]", syntax.before(i));
            let is_open =
                syntax.after(i) > place || is_header && syntax.end_of_statement(syntax.after(i)) > place;
            if is_open && syntax.before(i) == "]" && is_header {
                scope.variables.extend(parameter_names(syntax, syntax.inside(i)));
            } else if matches!(syntax.at(i), ";" | "{") || is_open && is_header {
                scope.add_statement(
                    syntax,
                    if is_open || syntax.at(i) == ";" { i + 1 } else { syntax.after(i) },
                    place,
                );
            }
            i = if is_open { i + 1 } else { syntax.after(i) };
        }
        scope
    }

    /// Adds what the statement at `start` declares before `place`, if it starts as `Type name` does.
    fn add_statement(&mut self, syntax: &Syntax<'a>, start: usize, place: usize) {
        let end = syntax.find_outside_brackets(start, &[";", ":"]);
        if !syntax.tokens.get(start).is_some_and(|first| first.is_word())
            || listed("return delete else do goto throw case new", syntax.at(start))
        {
            return;
        }
        let mut names = Vec::new();
        for item in syntax.items(start..end).into_iter().filter(|item| item.end <= place) {
            let mut i = item.start;
            while syntax.tokens[i].is_word() || matches!(syntax.at(i), "::" | "*" | "&" | "&&") {
                i = syntax.after_angles(i + 1).unwrap_or(if syntax.at(i) == "decltype" {
                    syntax.after(i + 1)
                } else {
                    i + 1
                });
            }
            if syntax.at(i) == "[" && listed("auto & &&", syntax.before(i)) {
                names.extend(syntax.texts(syntax.inside(i)).filter(|word| *word != ","));
            } else if (syntax.at(i), syntax.at(i + 1), syntax.at(i + 4)) == ("(", "*", "[") {
                names.push(syntax.at(i + 2));
                continue;
            }
            let has_type = i > item.start + 1 && syntax.before(i - 1) != "::" || !names.is_empty();
            if !has_type || !syntax.is_name(i - 1) {
                break;
            }
            names.push(syntax.at(i - 1));
        }
        let value = syntax.find(start..end, "=").map_or(0..0, |equals| equals + 1..end);
        let is_constant = syntax.find(start..end, "constexpr").is_some()
            || syntax.at(start) == "const"
                && listed("int unsigned size_t long", syntax.at(start + 1))
                && !value.is_empty()
                && value.clone().all(|i| !syntax.is_name(i));
        if is_constant || matches!(syntax.at(start), "using" | "typedef") {
            names.iter().for_each(|name| _ = self.variables.remove(name));
            self.definitions.push((start..end + 1, names));
        } else {
            self.variables.extend(names);
        }
    }

    /// The definitions that `words` lead to, in their order.
    fn definitions_for(&self, syntax: &Syntax<'a>, mut words: HashSet<&'a str>) -> Vec<Range<usize>> {
        let mut needed = Vec::new();
        for (range, names) in self.definitions.iter().rev() {
            if names.iter().any(|name| words.contains(name) && !self.variables.contains(name)) {
                words.extend(syntax.texts(range.clone()));
                needed.insert(0, range.clone());
            }
        }
        needed
    }
}
