//! What a name means at one place in a host function, going by tokens alone.

use std::collections::HashSet;
use std::ops::Range;

use super::super::declarations::{Declaration, DeclarationKind, Syntax};
use super::stubs;
use crate::source::lexer::listed;

/// What a function or a lambda has declared at one place in it, in blocks that are still open.
#[derive(Default)]
pub(super) struct Locals<'a> {
    pub variables: HashSet<&'a str>,
    /// Those that are declared with `[`.
    pub arrays: HashSet<&'a str>,
    /// The statements that declare aliases and constants, which a struct can repeat, each with its names.
    definitions: Vec<(Range<usize>, Vec<&'a str>)>,
}

impl<'a> Locals<'a> {
    /// `parameters` are without their brackets, and `body` is the opening brace.
    pub fn at(syntax: &Syntax<'a>, parameters: Range<usize>, body: usize, place: usize) -> Self {
        Self::default().with(syntax, parameters, body, place)
    }

    /// The aliases and constants of a class, which its methods see as they do their own.
    pub fn of_class(syntax: &Syntax<'a>, class: &Declaration) -> Self {
        let mut found = Self::default();
        for member in class.members.iter().filter(|member| member.form != DeclarationKind::Function) {
            let is_alias = syntax.has(member, &["typedef"]) || syntax.at(member.range.start + 2) == "=";
            let is_constant = syntax.has(member, &["static"]) && syntax.has(member, &["const", "constexpr"]);
            if member.form == DeclarationKind::Type && is_alias
                || is_constant && !member.initialised.is_empty()
            {
                found.definitions.push((
                    member.range.clone(),
                    member.declarators.iter().map(|&name| syntax.at(name)).collect(),
                ));
            }
        }
        found
    }

    pub fn with(self, syntax: &Syntax<'a>, parameters: Range<usize>, body: usize, place: usize) -> Self {
        let mut found = self;
        found.add_parameters(syntax, parameters);
        let mut i = body;
        while i < place {
            let is_header =
                syntax.at(i) == "(" && listed("for if while switch catch constexpr ]", syntax.before(i));
            let statement = if syntax.before(i) == "if" { i - 1 } else { syntax.after(i) };
            let is_open = syntax.after(i) > place || is_header && syntax.end_of_statement(statement) > place;
            let next = if is_open { i + 1 } else { syntax.after(i) };
            if is_open && is_header && syntax.before(i) == "]" {
                found.add_parameters(syntax, syntax.inside(i));
            } else if matches!(syntax.at(i), ";" | "{") || is_open && is_header {
                found.add_statement(syntax, next, place);
            }
            i = next;
        }
        found
    }

    pub fn has(&self, name: &str) -> bool {
        self.variables.contains(name) || self.is_defined(name)
    }

    fn is_defined(&self, name: &str) -> bool {
        self.definitions.iter().any(|(_, names)| names.contains(&name))
    }

    fn add_parameters(&mut self, syntax: &Syntax<'a>, list: Range<usize>) {
        for name in stubs::parameters(syntax, list).filter_map(|parameter| parameter.name) {
            self.variables.insert(syntax.at(name));
            self.arrays.remove(syntax.at(name));
        }
    }

    /// Adds what the statement at `start` declares up to `place`, if it starts as `Type name` does.
    fn add_statement(&mut self, syntax: &Syntax<'a>, start: usize, place: usize) {
        let start = after_labels(syntax, start);
        let end = syntax.find_outside_brackets(start, &[";"]);
        let declared =
            Vec::from_iter(declarators(syntax, start..end).into_iter().filter(|&name| name <= place));
        let names = Vec::from_iter(declared.iter().map(|&name| syntax.at(name)));
        let value = syntax.find_outermost(start..end, &["="]).map_or(0..0, |equals| equals + 1..end);
        let is_fixed = |i: usize| {
            !syntax.is_name(i) || self.is_defined(syntax.at(i)) && !self.variables.contains(syntax.at(i))
        };
        let is_constant = syntax.find_outermost(start..end, &["constexpr"]).is_some()
            || syntax.at(start) == "const"
                && listed("int unsigned size_t long", syntax.at(start + 1))
                && !value.is_empty()
                && value.clone().all(is_fixed);
        // A struct can hold no array that is read at run time, but as a copy.
        let is_array = |name: usize| {
            syntax.at(name + 1) == "[" || syntax.before(name) == "&" && syntax.at(name + 2) == "["
        };
        if is_constant && !declared.iter().copied().any(is_array)
            || matches!(syntax.at(start), "using" | "typedef")
        {
            self.variables.retain(|name| !names.contains(name));
            self.definitions.push((start..end + 1, names));
            return;
        }
        self.variables.extend(&names);
        self.arrays.retain(|name| !names.contains(name));
        self.arrays.extend(declared.into_iter().filter(|&name| is_array(name)).map(|name| syntax.at(name)));
    }

    /// The definitions that `words` lead to, in their order.
    pub fn definitions_for(&self, syntax: &Syntax<'a>, mut words: HashSet<&'a str>) -> Vec<Range<usize>> {
        let (mut needed, mut hidden) = (Vec::new(), self.variables.clone());
        for (range, names) in self.definitions.iter().rev() {
            let opens_namespace = syntax.at(range.start + 1) == "namespace";
            if opens_namespace || names.iter().any(|name| words.contains(name) && !hidden.contains(name)) {
                words.extend(syntax.texts(range.clone()));
                needed.insert(0, range.clone());
            }
            hidden.extend(names);
        }
        needed
    }
}

/// Passes over `case 1:`, `done:` and `[[attributes]]`.
fn after_labels(syntax: &Syntax, mut i: usize) -> usize {
    loop {
        i = match (syntax.at(i), syntax.at(i + 1)) {
            ("case", _) => syntax.find_outside_brackets(i, &[":"]) + 1,
            (_, ":") => i + 2,
            ("[", "[") => syntax.after(i),
            ("alignas" | "__align__" | "__attribute__", "(") => syntax.after(i + 1),
            _ => return i,
        };
    }
}

/// The names that a statement declares.
fn declarators(syntax: &Syntax, statement: Range<usize>) -> Vec<usize> {
    let is_word = |i: usize| syntax.tokens.get(i).is_some_and(|token| token.is_word());
    let mut names = Vec::new();
    if !is_word(statement.start) && syntax.at(statement.start) != "::"
        || listed("return delete else do goto throw new", syntax.at(statement.start))
    {
        return names;
    }
    for item in syntax.items(statement) {
        let mut i = item.start;
        while is_word(i) || matches!(syntax.at(i), "::" | "*" | "&" | "&&") {
            let has_brackets = listed("decltype alignas __align__ __attribute__", syntax.at(i));
            i = syntax.after_angles(i + 1).unwrap_or(if has_brackets { syntax.after(i + 1) } else { i + 1 });
        }
        if syntax.at(i) == "[" && listed("auto & &&", syntax.before(i)) {
            names.extend(syntax.inside(i).filter(|&name| syntax.is_name(name)));
        } else if matches!((syntax.at(i), syntax.at(i + 1), syntax.at(i + 4)), ("(", "*" | "&", "[")) {
            names.push(i + 2);
        } else if i > item.start
            && syntax.is_name(i - 1)
            && (i > item.start + 1 && syntax.before(i - 1) != "::" || !names.is_empty())
        {
            names.push(i - 1);
        } else {
            break;
        }
    }
    names
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Member {
    Type,
    /// A static variable or function, or an enumerator.
    OfClass,
    OfObject,
}

/// What `name` is in a class or its bases. `all` are the unit's declarations.
pub(super) fn member(
    syntax: &Syntax,
    all: &[Declaration],
    class: &Declaration,
    name: &str,
) -> Option<Member> {
    let is_named = |i: &usize| syntax.at(*i) == name;
    for member in &class.members {
        if member.enumerators.iter().any(is_named) {
            return Some(Member::OfClass);
        } else if member.tag.iter().any(is_named) {
            return Some(Member::Type);
        } else if member.declarators.iter().any(is_named) && !class.tag.iter().any(is_named) {
            return Some(match member.form {
                DeclarationKind::Type
                    if syntax.has(member, &["typedef"]) || syntax.at(member.range.start + 2) == "=" =>
                {
                    Member::Type
                }
                _ if syntax.has(member, &["static"]) => Member::OfClass,
                _ => Member::OfObject,
            });
        }
    }
    let bases = class.tag? + 1..class.body.as_ref()?.start;
    let earlier = all.iter().take_while(|other| other.range.start < class.range.start);
    let mut bases = earlier
        .filter(|other| other.tag.is_some_and(|tag| syntax.find(bases.clone(), syntax.at(tag)).is_some()));
    bases.find_map(|base| member(syntax, all, base, name))
}
