//! Names. The author's are kept, unless OpenCL has them or the loss of C++'s scopes would make two clash.

use std::collections::HashSet;

use super::{Need, Printer};
use crate::migrate::HostVariable;
use crate::migrate::builtins::is_reserved;
use crate::migrate::source::Source;
use crate::migrate::tree::*;
use crate::source::frontend::plain_name;
use crate::source::manifest::Note;

const OPERATORS: [(&str, &str); 24] = [
    ("+", "add"),
    ("-", "subtract"),
    ("*", "multiply"),
    ("/", "divide"),
    ("%", "remainder"),
    ("&", "and"),
    ("|", "or"),
    ("^", "xor"),
    ("~", "invert"),
    ("!", "not"),
    ("<<", "shift_left"),
    (">>", "shift_right"),
    ("==", "equal"),
    ("!=", "unequal"),
    ("<", "less"),
    (">", "greater"),
    ("<=", "at_most"),
    (">=", "at_least"),
    ("++", "increment"),
    ("--", "decrement"),
    ("[]", "at"),
    ("()", "call"),
    ("=", "assign"),
    ("->", "arrow"),
];

/// OpenCL takes all names that start in some ways, such as `CLK_`, so no ending would free this one.
fn outside_families(name: String) -> String {
    if is_reserved(&name) && is_reserved(&format!("{name}_")) { format!("own_{name}") } else { name }
}

/// Of a name that is made up. Those of templates' instances have no bound, and PoCL makes a file of a kernel's.
const LONGEST: usize = 64;

fn shortened(name: &str) -> String {
    if name.len() <= LONGEST {
        return name.into();
    }
    let start = &name[..name.floor_char_boundary(LONGEST - 16)];
    start.rsplit_once('_').map_or(start, |(words, _)| words).into()
}

pub(super) struct Names<'a> {
    authors: &'a AuthorNames<'a>,
    /// Those given out at file scope.
    claimed: HashSet<String>,
}

pub(super) struct AuthorNames<'a> {
    source: &'a Source,
    /// The author's names that may end up at file scope.
    outermost: HashSet<&'a str>,
    variables: Vec<&'a str>,
    /// Of members and macros.
    others: HashSet<&'a str>,
}

impl<'a> AuthorNames<'a> {
    pub fn new(program: &'a DeviceProgram, source: &'a Source) -> Self {
        let functions = program
            .functions
            .iter()
            .filter(|function| function.this.is_none() && source.is_users(function.name_token));
        let is_outermost = |variable: &&Variable| {
            matches!(variable.storage, Storage::Device | Storage::Symbol | Storage::Constant)
        };
        let outermost = functions
            .map(|function| &function.name)
            .chain(
                program
                    .records
                    .iter()
                    .filter(|record| source.is_users(record.span.start))
                    .map(|record| &record.name),
            )
            .chain(program.variables.iter().filter(is_outermost).map(|variable| &variable.name))
            .chain(
                program
                    .enumerations
                    .iter()
                    .flat_map(|enumeration| &enumeration.enumerators)
                    .map(|enumerator| &enumerator.0),
            );
        let mut variables: Vec<&str> = program.variables.iter().map(|variable| &*variable.name).collect();
        variables.sort_unstable();
        let members = program.records.iter().flat_map(|record| &record.fields).map(|field| &*field.name);
        let macros = source.device.definitions.iter().map(|definition| &*definition.words[0].text);
        Self {
            source,
            others: members.chain(macros).collect(),

            outermost: outermost.map(String::as_str).collect(),
            variables,
        }
    }
}

impl<'a> Names<'a> {
    pub fn new(authors: &'a AuthorNames<'a>) -> Self {
        Self { authors, claimed: HashSet::new() }
    }

    /// Whether the author has declared something of this name.
    pub fn is_authors(&self, name: &str) -> bool {
        self.authors.outermost.contains(name)
            || self.authors.variables.binary_search(&name).is_ok()
            || self.authors.others.contains(name)
    }

    fn is_free(&self, name: &str) -> bool {
        !name.is_empty() && !is_reserved(name) && !self.claimed.contains(name)
    }

    /// Whether it is free, and no part of the program has it either.
    fn is_new(&self, name: &str) -> bool {
        self.is_free(name)
            && !self.authors.source.spelt.contains(name)
            && self.authors.variables.binary_search(&name).is_err()
    }

    /// The author's name if it is free, or else the first of `others` that is new, or else a numbered one.
    pub fn claim(&mut self, own: Option<&str>, others: &[String]) -> String {
        let others = Vec::from_iter(others.iter().map(|name| shortened(name)));
        let own = own.filter(|own| own.len() <= LONGEST || self.authors.source.spelt.contains(*own));
        let stem = others.first().map_or(own.unwrap_or_default(), |first| first).trim_end_matches('_');
        let renamed = own.filter(|own| is_reserved(own)).map(|own| format!("{own}_"));
        let mut made = renamed
            .into_iter()
            .chain(others.iter().cloned())
            .chain((2..).map(|number| format!("{stem}_{number}")))
            .map(outside_families);
        let name = own
            .filter(|own| self.is_free(own))
            .map(String::from)
            .or_else(|| made.find(|name| self.is_new(name)));
        let name = name.unwrap_or_default();
        self.claimed.insert(name.clone());
        name
    }

    /// For a variable that is moved out of its scope.
    pub fn claim_unshadowed(&mut self, name: &str) -> String {
        let AuthorNames { variables, outermost, .. } = self.authors;
        let namesakes = variables.partition_point(|&other| other <= name)
            - variables.partition_point(|&other| other < name);
        let is_unique = namesakes == 1 && !outermost.contains(name);
        self.claim(is_unique.then_some(name), &[format!("{name}_shared")])
    }

    pub fn field(&self, name: &str) -> String {
        let mut candidates = (1..).map(|count| format!("{name}{}", "_".repeat(count))).map(outside_families);
        if is_reserved(name) {
            candidates.find(|name| !self.authors.source.spelt.contains(name.as_str())).unwrap_or_default()
        } else {
            name.into()
        }
    }
}

/// Words of the toolkit's or the author's, as part of a name.
pub(super) fn word(text: &str) -> String {
    let name = plain_name(&text.replace("cooperative_groups", "cg").replace("unsigned ", "u"));
    name.split('_').filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_")
}

/// What a function is called, with no class: operators are spelt out.
pub(super) fn verb(function: &Function) -> String {
    let spell =
        |symbol: &str| OPERATORS.iter().find(|entry| entry.0 == symbol).map(|entry| entry.1.to_owned());
    match function
        .name
        .strip_prefix("operator")
        .filter(|rest| !rest.starts_with(crate::source::lexer::is_word))
    {
        _ if function.is_constructor => "make".into(),
        _ if function.name.starts_with('~') => "destroy".into(),
        Some(suffix) if suffix.starts_with('"') => format!("literal_{}", word(suffix)),
        Some(symbol @ ("*" | "-"))
            if function.parameters.len() + usize::from(function.this.is_some()) == 1 =>
        {
            if symbol == "*" { "dereference" } else { "negate" }.into()
        }
        Some(target) if target.starts_with(' ') => format!("to_{}", word(target)),
        Some(symbol) => {
            let assigning = || Some(spell(symbol.strip_suffix('=')?)? + "_assign");
            spell(symbol).or_else(assigning).unwrap_or("operator".into())
        }
        None => word(&function.name),
    }
}

impl Printer<'_> {
    /// A name for something of the function's that the author did not write.
    pub(super) fn temporary(&mut self, stem: &str) -> String {
        let mut candidates = [stem.to_owned()]
            .into_iter()
            .chain((2..).map(|number| format!("{}_{number}", stem.trim_end_matches('_'))))
            .map(outside_families);
        let name = candidates
            .find(|name| self.names.is_new(name) && !self.frame.temporaries.contains(name))
            .unwrap_or_default();
        self.frame.temporaries.insert(name.clone());
        name
    }

    pub(super) fn name_of(&mut self, temporary: Temporary) -> String {
        if !self.frame.added_names.contains_key(&temporary) {
            let name = self.temporary(temporary.stem);
            self.frame.added_names.insert(temporary, name);
        }
        self.frame.added_names[&temporary].clone()
    }

    pub(super) fn local_name(&mut self, number: VariableId) -> String {
        if let Some(name) = self.frame.names.get(&number) {
            return name.clone();
        }
        let (variables, variable) = (&self.program.variables, &self.program.variables[number]);
        let name = variable.name.as_str();
        // A parameter pack repeats its name, and a captured variable may meet another.
        // What a lambda uses is named again at each call, where a later variable may hide it.
        let is_passed = || variable.storage == Storage::Shared || self.program.captured.contains(&number);
        let is_rival = |&other: &VariableId| {
            other != number
                && (variables[other].span == variable.span
                    || variables[other].name_token > variable.name_token && is_passed()
                    || !self.frame.own.contains(&number))
        };
        let is_taken = is_reserved(name)
            || self.names.authors.outermost.contains(name)
            || self.frame.namesakes.get(name).is_some_and(|others| others.iter().any(is_rival));
        let name = match name {
            "" => self.temporary("unused"),
            _ if is_taken => self.temporary(&format!("{}_", name.trim_start_matches("__"))),
            _ => name.to_owned(),
        };
        self.frame.names.insert(number, name.clone());
        self.frame.namesakes.entry(variable.name.clone()).or_default().insert(number);
        name
    }

    fn unique_name(&mut self, cuda_name: &str) -> String {
        let expected = plain_name(cuda_name);
        let is_own = expected == cuda_name || !self.source.spelt.contains(expected.as_str());
        self.names.claim(is_own.then_some(expected.as_str()), &[format!("{expected}_")])
    }

    /// The name of a kernel or variable that the host uses, with a note if it is not the expected one.
    pub(super) fn public_name(&mut self, cuda_name: &str, note: fn(String, String) -> Note) -> String {
        let (expected, name) = (plain_name(cuda_name), self.unique_name(cuda_name));
        self.output.notes.extend((name != expected).then(|| note(cuda_name.into(), name.clone())));
        name
    }

    /// Names and describes a variable that the host can reach.
    fn host_variable(&mut self, number: VariableId) -> String {
        let Variable { full_name, bytes, ty, name_token, .. } = &self.program.variables[number];
        let mut bodies = self.source.extent_of(*name_token).into_iter().flat_map(|extent| &extent.bodies);
        let is_named = !bodies.any(|body| body.contains(name_token));
        let (name, name_in_code);
        if self.shared.copied.contains(&number) {
            name_in_code = self.unique_name(full_name);
            let ending = if ty.is_arithmetic() { "buffer" } else { "plain" };
            name = self.names.claim(None, &[format!("{name_in_code}_{ending}")]);
            self.output.notes.push(Note::Variable { cuda: full_name.clone(), own: name.clone() });
            self.containers.insert(number, name.clone());
        } else if self.program.variables.iter().filter(|other| other.full_name == *full_name).count() > 1 {
            // A static variable of a template or of an overloaded function, which the host cannot name.
            name = self.unique_name(full_name);
            name_in_code = name.clone();
        } else {
            name = self.public_name(full_name, |cuda, own| Note::Variable { cuda, own });
            name_in_code = name.clone();
        }
        self.output.notes.push(Note::Size { variable: name.clone(), bytes: *bytes as usize });
        let is_texture = self.is_texture(ty);
        self.output.variables.push(HostVariable {
            name,
            name_in_code: name_in_code.clone(),
            bytes: *bytes,
            is_texture,
            cuda_name: is_named.then(|| full_name.replace("(anonymous namespace)::", "")),
            initialiser_parameter: None,
        });
        name_in_code
    }

    /// Notes that the function has to be given this, and names it.
    pub(super) fn need(&mut self, need: Need) -> String {
        let number = match need {
            Need::Variable(number) if self.frame.own.contains(&number) => return self.local_name(number),
            Need::Variable(number) => number,
            Need::DynamicShared | Need::Lanes | Need::Messages => {
                self.frame.needs.insert(need);
                let stem = match need {
                    Need::Lanes => "cuda_lanes",
                    Need::Messages => "cuda_messages",
                    _ => "cuda_shared",
                };
                let mut candidates = (0..).map(|count| format!("{stem}{}", "_".repeat(count)));
                return candidates.find(|name| self.names.is_new(name)).unwrap_or_default();
            }
        };
        self.frame.needs.insert(need);
        let variable = &self.program.variables[number];
        if variable.storage == Storage::Private {
            return self.local_name(number);
        }
        if !self.globals.contains_key(&number) {
            let name = if variable.storage == Storage::Shared {
                self.names.claim_unshadowed(&variable.name)
            } else {
                self.host_variable(number)
            };
            self.globals.insert(number, name);
        }
        self.globals[&number].clone()
    }
}
