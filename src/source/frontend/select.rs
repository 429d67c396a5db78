//! Chooses the tokens that device code needs.
//!
//! Selection goes by name, not by meaning: when device code mentions a name, every declaration of it
//! that a device could use stays, so no overload or specialisation is lost. What is wrongly dropped
//! is therefore undeclared, and the compiler says so. [`super::hazards`] covers the exceptions.
//!
//! From `const int N = 4; int size(); __global__ void k(int* x) { *x = N; }` the kernel stays, and `N` because the
//! kernel mentions it. Whatever a kept declaration mentions is looked for in turn. `size` is dropped.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::declarations::{Declaration, DeclarationKind, Declarations, Syntax, is_keyword};
use super::headers;
use crate::source::lexer::{TokenKind, listed};

pub(super) const DEVICE_FUNCTION: &[&str] = &["__device__", "__global__"];
pub(super) const DEVICE_MEMORY: &[&str] = &["__device__", "__constant__", "__managed__"];

/// Types that need no declaration of the user's.
const BUILT_IN_TYPES: &str = "std size_t ptrdiff_t dim3 char* uchar* short* ushort* int* uint* long* ulong* \
    float* double*";

/// What the language calls without naming it.
const IMPLICIT_NAMES: [&str; 5] = ["begin", "end", "get", "tuple_size", "tuple_element"];

pub(super) struct Selection<'a> {
    /// For each token, whether it stays.
    pub keeps: Vec<bool>,
    /// The declarations that stay, in order.
    pub kept: Vec<&'a Declaration>,
    /// The words in them, other than names of members.
    pub used: BTreeSet<&'a str>,
}

impl Selection<'_> {
    pub fn uses_any(&self, list: &str) -> bool {
        list.split_ascii_whitespace().any(|entry| {
            let next = self.used.range(entry.trim_end_matches('*')..).next();
            next.is_some_and(|word| listed(entry, word))
        })
    }

    pub fn drop(&mut self, declaration: &Declaration) {
        self.keeps[declaration.range.clone()].fill(false);
    }
}

pub(super) fn is_kernel(syntax: &Syntax, declaration: &Declaration) -> bool {
    declaration.form == DeclarationKind::Function
        && declaration.body.is_some()
        && syntax.has(declaration, &["__global__"])
}

pub(super) fn is_symbol(syntax: &Syntax, declaration: &Declaration) -> bool {
    declaration.form == DeclarationKind::Variable
        && syntax.has(declaration, DEVICE_MEMORY)
        && !syntax.has(declaration, &["__shared__"])
        || is_texture_reference(syntax, declaration)
}

/// The references of CUDA 11 and older, which are device variables though they are not marked so.
pub(super) fn is_texture_reference(syntax: &Syntax, declaration: &Declaration) -> bool {
    let is_toolkits = |i: usize| syntax.at(i + 1) == "<" && syntax.before(i) != "::";
    declaration.form == DeclarationKind::Variable
        && ["texture", "surface"]
            .iter()
            .any(|word| syntax.specifier(declaration, word).is_some_and(is_toolkits))
}

/// A function's name and parameter types, to tell its overloads apart.
pub(super) fn signature(syntax: &Syntax, function: &Declaration) -> String {
    let mut words: Vec<&str> =
        function.names().flat_map(|name| name..function.parameters.start).map(|i| syntax.at(i)).collect();
    for parameter in syntax.items(function.parameters.clone()) {
        let (range, name) = syntax.parameter(parameter);
        words.extend(range.filter(|&i| Some(i) != name && syntax.at(i) != "void").map(|i| syntax.at(i)));
        words.push(",");
    }
    words.join(" ").trim_end_matches([' ', ',']).to_owned()
}

pub(super) fn select<'a>(
    syntax: &'a Syntax,
    declarations: &'a Declarations,
    unread_headers: &BTreeSet<String>,
) -> Selection<'a> {
    let mut index = Index::new(syntax, declarations);
    index
        .unread_libraries
        .retain(|library| unread_headers.iter().any(|header| header.split('/').next() == Some(library)));
    let all = &declarations.all;
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut pending = Vec::new();
    // A case can name any type, constant or functor as a kernel's template argument.
    let has_template = all.iter().any(|d| is_kernel(syntax, d) && d.template.is_some());
    let mut plain = HashSet::new();
    for (number, declaration) in all.iter().enumerate().filter(|(_, d)| index.suits_device(d)) {
        if index.is_root(declaration) || has_template && index.could_be_argument(declaration, &mut plain) {
            pending.push(number);
        }
        for name in index.reached_by(declaration) {
            by_name.entry(name).or_default().push(number);
        }
    }
    pending.extend(IMPLICIT_NAMES.iter().filter_map(|name| by_name.remove(name)).flatten());

    let keeps = vec![false; syntax.tokens.len()];
    let mut selection = Selection { keeps, kept: Vec::new(), used: BTreeSet::new() };
    let mut is_kept = vec![false; all.len()];
    while let Some(number) = pending.pop() {
        if !std::mem::replace(&mut is_kept[number], true) {
            index.keep(&all[number], &mut selection);
            for i in all[number].range.clone().filter(|&i| selection.keeps[i]) {
                let is_member = matches!(syntax.before(i), "." | "->");
                if syntax.tokens[i].is_word() && !is_member && selection.used.insert(syntax.at(i)) {
                    pending.extend(by_name.remove(syntax.at(i)).into_iter().flatten());
                }
            }
        }
    }
    // An assertion about what stays still guards it, as when a tile size comes from a define.
    for (number, assertion) in all.iter().enumerate().filter(|(_, d)| d.form == DeclarationKind::Assertion) {
        let mut names = assertion.range.clone().filter(|&i| syntax.is_name(i)).map(|i| syntax.at(i));
        is_kept[number] = names.all(|name| selection.used.contains(name));
        selection.keeps[assertion.range.clone()].fill(is_kept[number]);
    }
    for frame in &declarations.frames {
        selection.keeps[frame.clone()].fill(true);
    }
    selection.kept = all.iter().zip(is_kept).filter_map(|(d, is_kept)| is_kept.then_some(d)).collect();
    selection
}

/// What the declarations of a unit say about each other.
struct Index<'a> {
    syntax: &'a Syntax<'a>,
    classes: HashSet<&'a str>,
    defined_classes: HashSet<&'a str>,
    namespaces: HashSet<&'a str>,
    /// The names of functions that are marked for the device anywhere.
    device_functions: HashSet<&'a str>,
    /// The class or namespace, and the signature, of each of their prototypes.
    device_signatures: HashSet<(String, String)>,
    /// Names that only host functions and host variables have.
    host_names: HashSet<&'a str>,
    /// The namespaces of the device libraries whose headers are left to the compiler.
    unread_libraries: Vec<&'static str>,
}

impl<'a> Index<'a> {
    fn new(syntax: &'a Syntax, declarations: &'a Declarations) -> Self {
        let mut index = Self {
            syntax,
            classes: Default::default(),
            defined_classes: Default::default(),
            namespaces: Default::default(),
            device_functions: Default::default(),
            device_signatures: Default::default(),
            host_names: Default::default(),
            unread_libraries: headers::NAMESPACES.map(|entry| entry.0).into(),
        };
        let frames = declarations.frames.iter().flat_map(Clone::clone);
        index.namespaces.extend(frames.map(|i| syntax.at(i)).chain(["std", "cooperative_groups"]));
        declarations.all.iter().for_each(|declaration| index.add(declaration, ""));
        let mut device_names = HashSet::new();
        for declaration in &declarations.all {
            let names = declaration.names().map(|i| syntax.at(i));
            if index.suits_device(declaration) {
                for name in names {
                    index.host_names.remove(name);
                    device_names.insert(name);
                }
            } else if declaration.qualifier.is_none() {
                index.host_names.extend(names.filter(|name| !device_names.contains(name)));
            }
        }
        index
    }

    fn add(&mut self, declaration: &'a Declaration, class: &'a str) {
        let syntax = self.syntax;
        let names = declaration.declarators.iter().map(|&i| syntax.at(i));
        if declaration.form == DeclarationKind::Function && syntax.has(declaration, DEVICE_FUNCTION) {
            self.device_functions.extend(names);
            if declaration.body.is_none() {
                let home = if class.is_empty() { &declaration.scope } else { class };
                self.device_signatures.insert((home.into(), signature(syntax, declaration)));
            }
        } else if syntax.has(declaration, &["namespace"]) && declaration.form == DeclarationKind::Type {
            let is_known =
                |i| self.namespaces.contains(syntax.at(i)) || library_namespace(syntax.at(i)).is_some();
            if is_known(declaration.range.start + 3) {
                self.namespaces.extend(names);
            }
        }
        let tag = declaration.tag.map(|i| syntax.at(i));
        self.classes.extend(tag);
        self.defined_classes.extend(declaration.body.as_ref().and(tag));
        declaration.members.iter().for_each(|member| self.add(member, tag.unwrap_or_default()));
    }

    /// The class that an out-of-line definition belongs to.
    fn owner(&self, declaration: &Declaration) -> Option<&'a str> {
        declaration.qualifier.map(|i| self.syntax.at(i)).filter(|name| self.classes.contains(name))
    }

    /// Whether device code could use it, going by how it is declared.
    fn suits_device(&self, declaration: &Declaration) -> bool {
        let syntax = self.syntax;
        let has = |specifiers| syntax.has(declaration, specifiers);
        match declaration.form {
            _ if declaration.is_garbled => self.is_root(declaration),
            // A deduction guide.
            DeclarationKind::Function
                if syntax.at(declaration.parameters.end + 1) == "->" && !has(&["auto"]) =>
            {
                true
            }
            DeclarationKind::Function if has(DEVICE_FUNCTION) || has(&["constexpr", "default", "delete"]) => {
                true
            }
            // A definition or specialisation need not repeat what its declaration said.
            DeclarationKind::Function => {
                let is_instance =
                    has(&["template"]) || declaration.template.as_ref().is_some_and(|list| list.is_empty());
                let namespace =
                    declaration.qualifier.map(|i| format!("{}::", syntax.at(i))).unwrap_or_default();
                let home =
                    self.owner(declaration).map_or(format!("{}{namespace}", declaration.scope), Into::into);
                is_instance && declaration.names().any(|i| self.device_functions.contains(syntax.at(i)))
                    || self.device_signatures.contains(&(home, signature(syntax, declaration)))
            }
            DeclarationKind::Variable if declaration.body.is_some() => true,
            DeclarationKind::Variable => self.is_device_variable(declaration),
            DeclarationKind::Assertion => false,
            _ => true,
        }
    }

    fn is_device_variable(&self, variable: &Declaration) -> bool {
        let syntax = self.syntax;
        let is_for_host = |i: usize| {
            let text = syntax.at(i);
            self.host_names.contains(text)
                && !matches!(syntax.before(i), "." | "::")
                && variable.declarators.binary_search(&i).is_err()
                || syntax.tokens[i].kind == TokenKind::Quoted
                    && text.ends_with('"')
                    && syntax.before(i) != "extern"
                || listed("string vector map", text) && syntax.at(i + 1) != "="
        };
        let can_be_repointed = variable.declarators.iter().all(|&name| syntax.before(name) == "*");
        syntax.has(variable, DEVICE_MEMORY)
            || is_texture_reference(syntax, variable)
            || syntax.has(variable, &["__shared__", "constexpr"])
            || syntax.has(variable, &["const"])
                && !can_be_repointed
                && !variable.range.clone().any(is_for_host)
    }

    fn is_root(&self, declaration: &Declaration) -> bool {
        let syntax = self.syntax;
        match declaration.form {
            // What it declares is unknown, so the compiler has to see it if it could matter.
            _ if declaration.is_garbled => declaration
                .range
                .clone()
                .any(|i| listed("__device__ __global__ constexpr struct class union using", syntax.at(i))),
            DeclarationKind::Pragma => true,
            // Neither reference has the namespaces inside `std`.
            DeclarationKind::UsingNamespace if self.used_namespace(declaration) == "std" => {
                syntax.before(declaration.range.end - 1) == "std"
            }
            DeclarationKind::UsingNamespace => self.namespaces.contains(self.used_namespace(declaration)),
            DeclarationKind::Function if declaration.names().any(|i| syntax.at(i) == "operator") => {
                self.owner(declaration).is_none()
            }
            _ => is_kernel(syntax, declaration) || is_symbol(syntax, declaration),
        }
    }

    /// `a` in `using namespace a::b`.
    fn used_namespace(&self, directive: &Declaration) -> &'a str {
        directive
            .range
            .clone()
            .find(|&i| i > directive.range.start + 1 && self.syntax.is_name(i))
            .map_or("", |i| self.syntax.at(i))
    }

    /// The words that make device code need it.
    fn reached_by(&self, declaration: &Declaration) -> Vec<&'a str> {
        let syntax = self.syntax;
        if let Some(owner) = self.owner(declaration) {
            return vec![owner];
        }
        if declaration.form == DeclarationKind::UsingNamespace {
            return library_namespace(self.used_namespace(declaration))
                .map_or(Vec::new(), |words| words.split_ascii_whitespace().collect());
        }
        let mut names: Vec<&str> = declaration.names().map(|i| syntax.at(i)).collect();
        // A library looks its own traits up, so device code never names the user's specialisations.
        let qualifier = declaration.qualifier.map(|i| syntax.at(i));
        let homes = qualifier.into_iter().chain(declaration.scope.split("::").next());
        names.extend(
            self.unread_libraries.iter().filter(|&library| homes.clone().any(|home| home == *library)),
        );
        names
    }

    /// Whether it is device code, or made only of built-in types and such declarations before it.
    fn could_be_argument(&self, declaration: &Declaration, plain: &mut HashSet<&'a str>) -> bool {
        let syntax = self.syntax;
        // Such as `class Solver;` or `template class Solver<float>;`, for a class that has its own turn.
        if declaration.body.is_none()
            && declaration.tag.is_some_and(|tag| self.defined_classes.contains(syntax.at(tag)))
        {
            return false;
        }
        if declaration.range.clone().any(|i| syntax.at(i) == "__device__") {
            plain.extend(declaration.tag.map(|i| syntax.at(i)));
            return self.owner(declaration).is_none();
        }
        let members = declaration.members.iter().filter(|member| member.form != DeclarationKind::Function);
        let parameters = declaration.template.clone().unwrap_or_default();
        let own: HashSet<&str> = declaration
            .names()
            .chain(members.flat_map(Declaration::names))
            .chain(parameters)
            .map(|i| syntax.at(i))
            .collect();
        let is_known = |word: &str| {
            is_keyword(word) || own.contains(word) || plain.contains(word) || listed(BUILT_IN_TYPES, word)
        };
        let is_plain = matches!(declaration.form, DeclarationKind::Type | DeclarationKind::Variable)
            && declaration.qualifier.is_none()
            && !declaration.members.iter().any(|member| member.form == DeclarationKind::Function)
            && declaration.range.clone().all(|i| !syntax.tokens[i].is_word() || is_known(syntax.at(i)));
        // A name that is only announced says nothing about what it holds.
        if is_plain && (declaration.body.is_some() || !syntax.has(declaration, &["struct", "class", "union"]))
        {
            plain.extend(declaration.names().map(|i| syntax.at(i)));
        }
        is_plain
    }

    /// Marks the tokens of a declaration, less its host-only parts.
    fn keep(&self, declaration: &Declaration, selection: &mut Selection) {
        selection.keeps[declaration.range.clone()].fill(true);
        self.drop_host_members(declaration, selection);
        if let (DeclarationKind::Variable, Some(body)) = (declaration.form, &declaration.body)
            && !self.is_device_variable(declaration)
        {
            (body.end..declaration.range.end - 1).for_each(|i| selection.keeps[i] = false);
            for &i in declaration.specifiers.iter().filter(|&&i| listed("static extern", self.syntax.at(i))) {
                selection.keeps[i] = false;
            }
        }
    }

    fn drop_host_members(&self, class: &Declaration, selection: &mut Selection) {
        for member in &class.members {
            let has = |specifiers| self.syntax.has(member, specifiers);
            let stays = match member.form {
                DeclarationKind::Function => has(DEVICE_FUNCTION) || has(&["constexpr", "default", "delete"]),
                DeclarationKind::Variable => !has(&["static"]) || self.is_device_variable(member),
                _ => true,
            };
            if stays { self.drop_host_members(member, selection) } else { selection.drop(member) }
        }
    }
}

/// The words that show that device code needs `using namespace name`, if it is a device library's.
fn library_namespace(name: &str) -> Option<&'static str> {
    headers::NAMESPACES.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}
