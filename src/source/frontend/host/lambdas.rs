//! Makes a struct of each extended lambda, so that host code and the port can both name it.
//!
//! ```text
//! void f(float* x) { each<<<1, 8>>>([=] __device__ (int i) { x[i] = 0; }); }
//!
//! template <class portproof_x> struct lambda_9f3a { portproof_x x; ... __device__ auto operator()(int i) const { x[i] = 0; } };
//! void f(float* x) { each<<<1, 8>>>((lambda_9f3a<typename portproof_copy<decltype(x)>::type>(x))); }
//! ```
//!
//! What is captured is decided by tokens. A local that is missed is undeclared in the struct, and the compiler says so.
//! Where it would mean a global variable instead, the compiler is made to confirm that no local hides that one.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use super::super::declarations::{Declaration, DeclarationKind, Syntax};
use super::super::error::{FrontendError, Refusal, RefusalCause};
use super::super::preprocess::Unit;
use super::super::select::DEVICE_FUNCTION;
use super::edits::{Edit, EditedFile, Lines, Spellings, replacements};
use super::scopes::{self, Locals, Member};
use super::stubs;
use crate::base::digest;
use crate::source::lexer::spell;
use crate::source::sources::Sources;
use std::path::PathBuf;

/// The same sources, with new texts for the files that have extended lambdas. Every line keeps its number.
pub(crate) fn with_named_lambdas(sources: &Sources) -> Result<Sources, FrontendError> {
    let mut named = sources.clone();
    if sources.predefined("__CUDACC_EXTENDED_LAMBDA__").is_some() {
        let (unit, mut files) = super::read(sources)?;
        let mut on_device = Unit::default();
        on_device.read(sources, super::super::MAIN_ARCHITECTURE)?;
        let twins = structs_of(&on_device).map_err(|refusal| refusal.located(&on_device.files))?;
        name_all(&unit, &twins, &mut files).map_err(|refusal| refusal.located(&unit.files))?;
        let changed = files.iter().filter(|file| !file.edits.is_empty());
        named.replaced.extend(changed.map(|file| (file.path.clone(), file.render(Lines::Kept))));
    }
    Ok(named)
}

/// A struct's name is `lambda_` and this many digits of a hash.
pub(crate) const LAMBDA_DIGITS: usize = 10;
/// Stands for a struct's name until that is known.
const NAME: &str = "__lambda_name__";

/// The struct for a lambda.
struct Named {
    tokens: Range<usize>,
    /// Its file and line, and how many come before it there. This is the same for host and device.
    place: (PathBuf, u32, usize),
    definition: String,
    /// The token that the definition goes before, and the namespace that it opens there.
    before: usize,
    namespace: String,
    /// The expression that makes one, and what has to compile beside that.
    value: String,
    checks: String,
}

/// In their order.
fn structs_of(unit: &Unit) -> Result<Vec<Named>, Refusal> {
    let syntax = &Syntax::new(&unit.tokens)?;
    let all = &syntax.declarations()?.all;
    let mut found: Vec<Named> = Vec::new();
    // Each declaration, after the classes that it is in.
    let mut pending: Vec<Vec<&Declaration>> = all.iter().rev().map(|one| vec![one]).collect();
    while let Some(nest) = pending.pop() {
        let function = nest[nest.len() - 1];
        pending.extend(function.members.iter().rev().map(|member| [&nest[..], &[member]].concat()));
        let is_host = function.form == DeclarationKind::Function && !syntax.has(function, DEVICE_FUNCTION);
        let (Some(body), true) = (&function.body, is_host) else { continue };
        for start in body.clone() {
            let is_outermost = found.last().is_none_or(|last| start >= last.tokens.end);
            let Some(lambda) = Lambda::at(syntax, start).filter(|_| is_outermost) else { continue };
            let (file, line) =
                (&unit.files[syntax.tokens[start].at.file as usize], syntax.tokens[start].at.line);
            let earlier =
                found.iter().filter(|other| (&other.place.0, other.place.1) == (file, line)).count();
            found.push(Site::new(syntax, all, &nest).name(&lambda, (file.clone(), line, earlier))?);
        }
    }
    Ok(found)
}

/// `twins` are the lambdas as the device sees them.
fn name_all(unit: &Unit, twins: &[Named], files: &mut [EditedFile]) -> Result<(), Refusal> {
    let (mut structs, mut values) = (BTreeMap::<usize, String>::new(), Vec::new());
    for own in structs_of(unit)? {
        let twin = twins.iter().find(|twin| twin.place == own.place).unwrap_or(&own);
        if twin.value != own.value {
            let why =
                "what this lambda captures depends on `__CUDA_ARCH__`; use the same variables on both sides";
            return Err(RefusalCause::HostCode(why).at(&unit.tokens[own.tokens.start]));
        }
        let mut definition = own.definition.clone();
        if twin.definition != definition {
            definition = format!("PORTPROOF_ON_DEVICE({}) PORTPROOF_ON_HOST({definition}) ", twin.definition);
        }
        if !own.namespace.is_empty() {
            definition = format!("namespace {} {{ {definition}}} ", own.namespace);
        }
        // The linker takes two structs of one name, from two files, for one.
        let (file, line, number) = &own.place;
        let sum = digest::of_bytes(format!("{:?} {line} {number} {definition}", file.file_name()).as_bytes());
        let name = format!("lambda_{}", &sum[..LAMBDA_DIGITS]);
        *structs.entry(own.before).or_default() += &definition.replace(NAME, &name);
        values.push((own.tokens.clone(), format!("({}{})", own.checks, own.value.replace(NAME, &name))));
    }
    replacements(unit, &values).into_iter().for_each(|(file, edit)| files[file].edits.push(edit));
    let spellings = Spellings::of(unit);
    for (token, text) in structs {
        let (file, byte) = spellings.written_start(unit, token)?;
        files[file].edits.push(Edit::new(byte..byte, text));
    }
    Ok(())
}

struct Lambda {
    /// Without their brackets.
    captures: Range<usize>,
    parameters: Range<usize>,
    /// From the end of the parameters to the brace.
    qualifiers: Range<usize>,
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
        let (has_parameters, brace) = (syntax.at(open) == "(", syntax.find_outside_brackets(open, &["{"]));
        Some(Self {
            captures: syntax.inside(start),
            parameters: if has_parameters { syntax.inside(open) } else { open..open },
            qualifiers: if has_parameters { syntax.after(open) } else { open }..brace,
            body: brace..syntax.after(brace),
            is_for_host: syntax.find(marks..open, "__host__").is_some(),
        })
    }
}

struct Capture {
    name: String,
    value: String,
    is_array: bool,
}

/// What a lambda takes from around it.
#[derive(Default)]
struct Closure<'a> {
    captures: Vec<Capture>,
    /// The types that it uses of the class, which it then knows as `portproof_class`.
    class_types: BTreeSet<&'a str>,
    needs_class: bool,
    has_object: bool,
    globals: BTreeSet<&'a str>,
    /// Its qualifiers and body, with the class's members named through the struct.
    code: String,
}

impl Closure<'_> {
    fn capture(&mut self, name: &str, value: &str, is_array: bool) {
        if self.captures.iter().all(|capture| capture.name != name) {
            self.captures.push(Capture { name: name.into(), value: value.into(), is_array });
        }
    }
}

/// The function that a lambda is in.
struct Site<'a> {
    syntax: &'a Syntax<'a>,
    all: &'a [Declaration],
    /// The classes around the function, and then itself.
    nest: &'a [&'a Declaration],
    function: &'a Declaration,
    class: Option<&'a Declaration>,
}

impl<'a> Site<'a> {
    fn new(syntax: &'a Syntax<'a>, all: &'a [Declaration], nest: &'a [&'a Declaration]) -> Self {
        let function = nest[nest.len() - 1];
        let is_owner = |class: &&Declaration| {
            class.body.is_some()
                && class.tag.zip(function.qualifier).is_some_and(|(a, b)| syntax.at(a) == syntax.at(b))
        };
        let class = nest.iter().rev().nth(1).copied().or_else(|| all.iter().find(is_owner));
        Self { syntax, all, nest, function, class }
    }
    fn text(&self, range: Range<usize>) -> String {
        Vec::from_iter(self.syntax.texts(range)).join(" ")
    }

    fn is_global_variable(&self, name: &str) -> bool {
        let mut earlier = self.all.iter().take_while(|other| other.range.end <= self.function.range.start);
        earlier.any(|other| {
            other.form == DeclarationKind::Variable
                && other.template.is_none()
                && other.qualifier.is_none()
                && self.function.scope.starts_with(&*other.scope)
                && other
                    .declarators
                    .iter()
                    .any(|&i| self.syntax.at(i) == name && self.syntax.before(i) != "&")
        })
    }

    fn closure(&self, lambda: &Lambda, locals: &Locals<'a>) -> Result<Closure<'a>, Refusal> {
        let (syntax, mut closure) = (self.syntax, Closure::default());
        let (mut object, mut named) = (("portproof_this", "this"), Vec::new());
        for capture in syntax.items(lambda.captures.clone()) {
            match (syntax.at(capture.start), syntax.at(capture.start + 1)) {
                ("&", _) => {
                    let why = "a device lambda cannot capture by reference";
                    return Err(RefusalCause::HostCode(why).at(&syntax.tokens[capture.start]));
                }
                ("*", _) => object = ("(&portproof_self)", "*this"),
                (name, "=") if name != "=" => {
                    named.push(name);
                    closure.capture(name, &self.text(capture.start + 2..capture.end), false);
                }
                _ => {}
            }
        }
        let mut tokens = syntax.tokens[lambda.parameters.start..lambda.body.end].to_vec();
        for (i, token) in (lambda.parameters.start..).zip(&mut tokens) {
            let word = syntax.at(i);
            if word == "__LINE__" {
                token.text = token.at.line.to_string().into();
            }
            if !syntax.is_name(i) || matches!(syntax.before(i), "." | "->" | "::") || named.contains(&word) {
                continue;
            }
            let member = match word {
                "this" => Some(Member::OfObject),
                _ => self.class.and_then(|class| scopes::member(syntax, self.all, class, word)),
            };
            let is_outside = locals.has(word) || member.is_some() || self.is_global_variable(word);
            if !is_outside || Locals::at(syntax, lambda.parameters.clone(), lambda.body.start, i).has(word) {
                continue;
            }
            match member {
                _ if locals.variables.contains(word) => {
                    closure.capture(word, word, locals.arrays.contains(word))
                }
                _ if locals.has(word) => {}
                None => _ = closure.globals.insert(word),
                Some(Member::Type) => _ = closure.class_types.insert(word),
                Some(Member::OfClass) => token.text = format!("portproof_class::{word}").into(),
                Some(Member::OfObject) => {
                    closure.has_object = true;
                    closure.capture(object.0.trim_matches(['(', '&', ')']), object.1, false);
                    token.text =
                        if word == "this" { object.0.into() } else { format!("{}->{word}", object.0).into() };
                }
            }
            closure.needs_class |=
                !locals.has(word) && member.is_some_and(|member| member != Member::OfObject);
        }
        let is_mutable = syntax.at(lambda.qualifiers.start) == "mutable";
        closure.code =
            spell(&tokens[lambda.qualifiers.start + usize::from(is_mutable) - lambda.parameters.start..]);
        closure.code.insert_str(0, if is_mutable { " " } else { " const " });
        Ok(closure)
    }

    /// That of a function which is defined outside it, as in `void physics::step()`.
    fn inner_namespace(&self) -> String {
        let (function, name) =
            (self.function, self.function.declarators.first().copied().unwrap_or_default());
        let qualified = self.syntax.qualified(function, name);
        let home = match self.class {
            Some(class) => &*class.scope,
            None => qualified.rsplit_once("::").map_or("", |(home, _)| home),
        };
        let is_outside = self.nest.len() == 1 && function.qualifier.is_some();
        home.strip_prefix(&*function.scope)
            .filter(|_| is_outside)
            .unwrap_or_default()
            .trim_end_matches("::")
            .into()
    }

    fn name(&self, lambda: &Lambda, place: (PathBuf, u32, usize)) -> Result<Named, Refusal> {
        let (syntax, function) = (self.syntax, self.function);
        let body = function.body.clone().unwrap_or_default();
        let around = self.class.map(|class| Locals::of_class(syntax, class)).unwrap_or_default();
        let locals = around.with(syntax, function.parameters.clone(), body.start, lambda.captures.start - 1);
        let mut closure = self.closure(lambda, &locals)?;
        closure.captures.sort_by(|a, b| a.name.cmp(&b.name));
        // Beside its method it can use what is private. Elsewhere it does not make the class device code.
        let outside = if closure.needs_class || closure.has_object { &[function] } else { self.nest };

        // Each of the template's parameters, with its argument.
        let mut template: Vec<(String, String)> = Vec::new();
        let (mut members, mut taken, mut given, mut copies) =
            (String::new(), Vec::new(), Vec::new(), String::new());
        if let Some(tag) = self.class.and_then(|class| class.tag).filter(|_| closure.needs_class) {
            template.push(("class portproof_class".into(), syntax.at(tag).into()));
        }
        members.extend(
            closure
                .class_types
                .iter()
                .map(|name| format!("using {name} = typename portproof_class::{name}; ")),
        );
        let words: HashSet<&str> = syntax.texts(lambda.parameters.start..lambda.body.end).collect();
        for range in locals.definitions_for(syntax, words) {
            if syntax.at(range.start) == "using" && syntax.at(range.start + 2) != "=" {
                // A class can have no using-directive.
                closure.code = closure.code.replacen('{', &format!("{{ {} ", self.text(range)), 1);
                continue;
            }
            let is_constant = syntax.find_outermost(range.clone(), &["using", "typedef", "static"]).is_none();
            members += &format!("{}{} ", if is_constant { "static " } else { "" }, self.text(range));
        }
        for Capture { name, value, is_array } in &closure.captures {
            let kind = if *is_array { "portproof_array" } else { "portproof_copy" };
            template.push((
                format!("class portproof_{name}"),
                format!("typename {kind}<decltype({value})>::type"),
            ));
            members += &format!("portproof_{name} {name}; ");
            taken.push(format!(
                "const portproof_{name}{} portproof_given_{name}",
                if *is_array { "&" } else { "" }
            ));
            if *is_array {
                copies += &format!("__builtin_memcpy(&{name}, &portproof_given_{name}, sizeof {name}); ");
            } else {
                given.push(format!("{name}(portproof_given_{name})"));
            }
        }
        if !taken.is_empty() {
            let colon = if given.is_empty() { "" } else { ": " };
            members +=
                &format!("explicit {NAME}({}) {colon}{} {{ {copies}}} ", taken.join(", "), given.join(", "));
        }
        for own in outside.iter().filter_map(|declaration| declaration.template.clone()) {
            let arguments = stubs::template_arguments(syntax, own.clone());
            template.extend(
                syntax.items(own).into_iter().map(|item| self.text(syntax.parameter(item).0)).zip(arguments),
            );
        }
        let (parameters, arguments): (Vec<String>, Vec<String>) = template.into_iter().unzip();
        let arguments =
            if arguments.is_empty() { String::new() } else { format!("<{} >", arguments.join(", ")) };
        let definition = format!(
            "{}struct {NAME} {{ {members}{}{} }}; ",
            header(&parameters),
            self.heading(lambda),
            closure.code
        );
        let checks = closure
            .globals
            .iter()
            .map(|name| format!("(void)portproof_not_hidden<decltype(&{name}), &{name}>(), "));
        let values = Vec::from_iter(closure.captures.into_iter().map(|capture| capture.value)).join(", ");
        Ok(Named {
            tokens: lambda.captures.start - 1..lambda.body.end,
            place,
            definition,
            before: outside[0].range.start,
            namespace: self.inner_namespace(),
            value: format!("{NAME}{arguments}({values})"),
            checks: checks.collect(),
        })
    }

    /// That of the struct's `operator()`, which is a template if a parameter is `auto`.
    fn heading(&self, lambda: &Lambda) -> String {
        let (mut types, mut words) = (Vec::new(), Vec::new());
        for word in self.syntax.texts(lambda.parameters.clone()) {
            if word == "auto" {
                words.push(format!("portproof_auto_{}", types.len()));
                types.push(format!("class portproof_auto_{}", types.len()));
            } else {
                words.push(word.into());
            }
        }
        let host = if lambda.is_for_host { "__host__ " } else { "" };
        format!("{}{host}__device__ auto operator()({})", header(&types), words.join(" "))
    }
}

fn header(parameters: &[String]) -> String {
    if parameters.is_empty() { String::new() } else { format!("template <{}> ", parameters.join(", ")) }
}
