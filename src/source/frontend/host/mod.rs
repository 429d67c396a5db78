//! The host side of a CUDA file, as edits that make the user's own files plain C++.
//!
//! ```text
//! __global__ void k(int* x) { *x = 1; }     __global__ void k(int* x) { portproof::launch(::k, x); }
//! __device__ int f() { return 2; }          __device__ int f() { portproof::moved_to_port(); }
//! k<<<grid, block>>>(x);                    CUDA_LAUNCH(grid, block) k(x);
//! ```
//!
//! Declarations are found in the expanded tokens, and edited where they were spelt, which may be in a macro.

mod edits;
mod lambdas;
mod launches;
mod private;
mod scopes;
mod stubs;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use self::edits::{Edit, Spellings};
pub(crate) use self::edits::{EditedFile, Lines};
pub(crate) use self::lambdas::{LAMBDA_DIGITS, with_named_lambdas};
pub(crate) use self::private::PrivateNames;
use super::declarations::{Declaration, DeclarationKind, Syntax};
use super::error::{FrontendError, Place, Refusal, RefusalCause};
use super::preprocess::{HOST, Unit};
use super::select::{self, DEVICE_FUNCTION, DEVICE_MEMORY};
use crate::source::lexer::{TokenKind, spell};
use crate::source::sources::Sources;
use std::path::Path;

#[derive(Clone)]
pub(crate) struct HostCode {
    /// Every file of the user's that is read, the main one among them.
    pub files: Vec<EditedFile>,
    pub kernels: Vec<HostKernel>,
    /// The device variables that it defines.
    pub symbols: Vec<HostSymbol>,
    /// The plain names of the device functions and variables that it declares and does not define.
    pub imports: BTreeSet<String>,
    /// Of those that it defines for other files.
    pub exports: BTreeSet<String>,
    pub private: PrivateNames,
    /// Its expanded tokens, one a line.
    pub whole: String,
    /// The headers that it includes and that are not the user's.
    pub headers: BTreeSet<String>,
}

#[derive(Clone)]
pub(crate) struct HostKernel {
    pub name: String,
    pub place: Place,
    /// The types of its parameters, which tell it from its overloads.
    pub parameters: String,
    pub is_template: bool,
    /// Whether anything but its own declarations names it.
    pub is_mentioned: bool,
    /// Whether a function that is no kernel has its name too.
    pub has_host_namesake: bool,
    /// The file and the edit that make its stub.
    stub: (usize, usize),
}

#[derive(Clone)]
pub(crate) struct HostSymbol {
    pub name: String,
    pub is_managed: bool,
}

impl HostCode {
    /// Leaves only a kernel's declaration, so that a launch from another file does not link.
    pub fn withdraw(&mut self, kernel: usize) {
        let (file, edit) = self.kernels[kernel].stub;
        self.files[file].edits[edit].text = ";".into();
    }
}

pub(crate) fn host_code(sources: &Sources) -> Result<HostCode, FrontendError> {
    let (unit, files) = read(sources)?;
    let is_relocatable = sources.predefined("__CUDACC_RDC__").is_some();
    collect(&unit, files, sources.main_file(), is_relocatable).map_err(|refusal| refusal.located(&unit.files))
}

/// The unit as the host compiler sees it, and its files with no edits.
fn read(sources: &Sources) -> Result<(Unit, Vec<EditedFile>), FrontendError> {
    let mut unit = Unit::default();
    unit.read(sources, HOST)?;
    let files = unit.files.iter().map(|path| Ok(EditedFile::new(path, sources.text_of(path)?)));
    let files = files.collect::<Result<_, FrontendError>>()?;
    Ok((unit, files))
}

fn collect(
    unit: &Unit,
    mut files: Vec<EditedFile>,
    main: &Path,
    is_relocatable: bool,
) -> Result<HostCode, Refusal> {
    let is_lossy = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
    if let Some(token) =
        unit.tokens.iter().find(|token| token.kind == TokenKind::Quoted && is_lossy(&token.text))
    {
        return Err(RefusalCause::HostCode("this string is not UTF-8; save the file as UTF-8").at(token));
    }
    let syntax = &Syntax::new(&unit.tokens)?;
    let declarations = syntax.declarations()?;
    files.iter_mut().for_each(launches::rewrite);
    let mut pass = HostPass {
        unit,
        syntax,
        spellings: Spellings::of(unit),
        is_relocatable,
        on_device: HashMap::new(),
        announced: HashSet::new(),
        code: HostCode {
            files,
            kernels: Vec::new(),
            symbols: Vec::new(),
            imports: BTreeSet::new(),
            exports: BTreeSet::new(),
            private: PrivateNames::default(),
            headers: unit.unread_headers.clone(),
            whole: unit.tokens.iter().flat_map(|token| [&*token.text, "\n"]).collect(),
        },
    };
    declarations.all.iter().try_for_each(|declaration| pass.declaration(declaration, ""))?;

    if !is_relocatable {
        pass.make_templates_static(&declarations.all);
    }

    let own_names: HashSet<usize> = declarations
        .all
        .iter()
        .filter(|declaration| syntax.has(declaration, &["__global__"]))
        .flat_map(|declaration| declaration.declarators.first().copied())
        .collect();
    let mentioned: HashSet<&str> =
        syntax.all().filter(|i| !own_names.contains(i)).map(|i| syntax.at(i)).collect();
    let others = declarations.all.iter().filter(|declaration| !syntax.has(declaration, &["__global__"]));
    let others: HashSet<&str> =
        others.flat_map(|other| other.declarators.first()).map(|&name| syntax.at(name)).collect();
    let mut code = pass.code;
    for kernel in &mut code.kernels {
        let name = kernel.name.rsplit("::").next().unwrap_or_default();
        (kernel.is_mentioned, kernel.has_host_namesake) = (mentioned.contains(name), others.contains(name));
    }
    code.private = PrivateNames::of(unit, syntax, &declarations.all, main);
    code.imports.retain(|name| !code.exports.contains(name));
    Ok(code)
}

struct HostPass<'a> {
    unit: &'a Unit,
    syntax: &'a Syntax<'a>,
    spellings: Spellings,
    is_relocatable: bool,
    /// Whether each prototype so far is for the device alone, by its class and signature.
    on_device: HashMap<(&'a str, String), bool>,
    /// The variables that have been declared `extern`.
    announced: HashSet<&'a str>,
    code: HostCode,
}

impl<'a> HostPass<'a> {
    fn declaration(&mut self, declaration: &Declaration, class: &'a str) -> Result<(), Refusal> {
        let tag = declaration.tag.map_or("", |tag| self.syntax.at(tag));
        declaration.members.iter().try_for_each(|member| self.declaration(member, tag))?;
        match declaration.form {
            DeclarationKind::Function => self.function(declaration, class),
            DeclarationKind::Variable if class.is_empty() => self.variable(declaration),
            _ => Ok(()),
        }
    }

    fn function(&mut self, function: &Declaration, class: &'a str) -> Result<(), Refusal> {
        let syntax = self.syntax;
        let Some(&name) = function.declarators.first() else { return Ok(()) };
        let key = (function.qualifier.map_or(class, |i| syntax.at(i)), select::signature(syntax, function));
        let is_marked = syntax.has(function, DEVICE_FUNCTION);
        let is_device_only = match self.on_device.get(&key) {
            Some(&earlier) if !is_marked => earlier,
            _ => is_marked && !syntax.has(function, &["__host__"]),
        };
        let is_kernel = syntax.has(function, &["__global__"]);
        let Some(body) = function.body.clone() else {
            self.on_device.insert(key, is_device_only && !is_kernel);
            if is_marked && !is_kernel && !syntax.has(function, &["default", "delete"]) {
                self.code.imports.insert(syntax.at(name).into());
            }
            return Ok(());
        };
        if is_marked && !is_kernel && !syntax.has(function, &["static"]) {
            self.code.exports.insert(syntax.at(name).into());
        }
        let is_partial =
            function.template.as_ref().is_some_and(|header| !header.is_empty()) && syntax.at(name + 1) == "<";
        if is_partial && is_device_only && syntax.at(name) != "operator" {
            // C++ has no partial specialisation of a function, but nvcc lets one pass that is never called.
            self.remove(function.range.clone())?;
        } else if is_kernel {
            self.kernel(function, name, body)?;
        } else if is_device_only && !syntax.has(function, &["constexpr"]) {
            self.replace_body(body, "portproof::moved_to_port();")?;
        }
        Ok(())
    }

    fn remove(&mut self, tokens: Range<usize>) -> Result<(), Refusal> {
        let (file, start) = self.spellings.written_start(self.unit, tokens.start)?;
        let (_, end) = self.spellings.written_end(self.unit, tokens.end - 1)?;
        let edited = &mut self.code.files[file];
        let text =
            edited.text.get(start..end).ok_or_else(|| edits::in_macro(&self.unit.tokens[tokens.start]))?;
        let text = edits::lasting_directives(text);
        edited.edits.push(Edit::new(start..end, text));
        Ok(())
    }

    fn kernel(&mut self, kernel: &Declaration, name: usize, body: Range<usize>) -> Result<(), Refusal> {
        let syntax = self.syntax;
        let (mut arguments, mut types) = (vec![stubs::own_name(syntax, kernel, name)], Vec::new());
        for (number, parameter) in stubs::parameters(syntax, kernel.parameters.clone()).enumerate() {
            types.push(spell(
                parameter.range.clone().filter(|&i| Some(i) != parameter.name).map(|i| &syntax.tokens[i]),
            ));
            let name = match parameter.name {
                Some(name) => syntax.at(name).to_owned(),
                None => {
                    let (file, bytes) = self.spellings.written_end(self.unit, parameter.range.end - 1)?;
                    let name = format!("unnamed_{number}");
                    self.code.files[file].edits.push(Edit::new(bytes..bytes, format!(" {name}")));
                    name
                }
            };
            arguments.push(name + if parameter.is_pack { "..." } else { "" });
        }
        let (file, edit) =
            self.replace_body(body, &format!("portproof::launch({});", arguments.join(", ")))?;
        self.code.files[file].edits[edit].is_stub = true;
        self.code.kernels.push(HostKernel {
            name: syntax.qualified(kernel, name),
            place: Place::of(syntax.tokens[name].at, &self.unit.files),
            parameters: types.join(", "),
            is_template: kernel.template.is_some(),
            is_mentioned: false,
            has_host_namesake: false,
            stub: (file, edit),
        });
        Ok(())
    }

    /// Each file has its own instances of a kernel template, as with nvcc: they may use its own variables and macros.
    /// One that is instantiated explicitly is meant for other files.
    fn make_templates_static(&mut self, all: &[Declaration]) {
        let syntax = self.syntax;
        let name_of = |one: &Declaration| one.declarators.first().map_or("", |&name| syntax.at(name));
        let members = all.iter().flat_map(|one| &one.members);
        let mut by_name: HashMap<&str, Vec<&Declaration>> = HashMap::new();
        for kernel in all.iter().chain(members).filter(|one| syntax.has(one, &["__global__"])) {
            by_name.entry(name_of(kernel)).or_default().push(kernel);
        }
        for namesakes in by_name.into_values().filter(|all| all.iter().any(|one| one.body.is_some())) {
            let place = |one: &&Declaration| {
                let is_plain = !syntax.has(one, &["static", "extern", "friend"]) && one.qualifier.is_none();
                self.spellings
                    .written_start(self.unit, one.template.as_ref()?.end + 1)
                    .ok()
                    .filter(|_| is_plain)
            };
            let primaries =
                namesakes.iter().filter(|one| !one.template.as_ref().is_some_and(Range::is_empty));
            for (file, byte) in primaries.map(place).collect::<Option<Vec<_>>>().unwrap_or_default() {
                self.code.files[file].edits.push(Edit::new(byte..byte, "static ".into()));
            }
        }
    }

    /// Returns the numbers of the file and of its new edit.
    fn replace_body(&mut self, body: Range<usize>, statement: &str) -> Result<(usize, usize), Refusal> {
        let (file, bytes) = self.spellings.brackets(self.unit, body)?;
        let edited = &mut self.code.files[file];
        let directives = edits::lasting_directives(&edited.text[bytes.clone()]);
        edited.edits.push(Edit::new(bytes, format!("{{ {statement} {directives}}}")));
        Ok((file, edited.edits.len() - 1))
    }

    fn variable(&mut self, variable: &Declaration) -> Result<(), Refusal> {
        let syntax = self.syntax;
        let is_shared = syntax.has(variable, &["__shared__"]);
        if !is_shared && !syntax.has(variable, DEVICE_MEMORY) {
            return Ok(());
        } else if variable.template.is_some() && syntax.has(variable, &["const", "constexpr"]) {
            // The port has its value built in.
            return Ok(());
        } else if variable.template.is_some() {
            let why =
                "a template of device variables cannot be tied to a port; declare each variable on its own";
            return Err(RefusalCause::HostCode(why).at(&syntax.tokens[variable.range.start]));
        }
        let names = || variable.declarators.iter().map(|&name| syntax.at(name));
        if syntax.has(variable, &["extern"]) && variable.initialised.is_empty() {
            self.announced.extend(names());
            self.code.imports.extend(names().filter(|_| !is_shared).map(String::from));
            return Ok(());
        }
        // Without `-rdc`, each file has its own, whatever it says.
        let has_linkage = syntax.has(variable, &["static", "extern", "inline"])
            || names().any(|name| self.announced.contains(name));
        if !has_linkage
            && (is_shared || !self.is_relocatable)
            && let Ok((file, byte)) = self.spellings.written_start(self.unit, variable.range.start)
        {
            self.code.files[file].edits.push(Edit::new(byte..byte, "static ".into()));
        }
        if !is_shared {
            if !syntax.has(variable, &["static"]) {
                self.code.exports.extend(names().map(String::from));
            }
            let is_managed = syntax.has(variable, &["__managed__"]);
            let symbol = |&name: &usize| HostSymbol { name: syntax.qualified(variable, name), is_managed };
            self.code.symbols.extend(variable.declarators.iter().map(symbol));
        }
        Ok(())
    }
}

/// Each declaration that is marked for the device, or that declares no function, with its macros expanded.
pub(crate) fn declarations(sources: &Sources) -> Result<BTreeSet<String>, FrontendError> {
    let mut unit = Unit::default();
    unit.read(sources, super::MAIN_ARCHITECTURE)?;
    let texts = Syntax::new(&unit.tokens).and_then(|syntax| {
        let all = syntax.declarations()?.all.into_iter();
        let kept = all.filter(|one| {
            one.form != DeclarationKind::Function
                || syntax.has(one, &["__device__", "__global__", "constexpr"])
        });
        Ok(kept.map(|one| Vec::from_iter(syntax.texts(one.range)).join(" ")).collect())
    });
    texts.map_err(|refusal| refusal.located(&unit.files))
}
