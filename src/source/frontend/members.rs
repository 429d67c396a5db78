//! Refuses types that double from level to level, before a compiler meets them.
//!
//! Compilers walk every member and base of a type at every level, and spell out its template arguments.
//! Forty short lines can make that take hours:
//! ```text
//! struct S0 { float a; };                        // counts 2: itself and `a`
//! struct S1 { S0 a, b; };                        // 1 + 2 × 2
//! template <int N> struct T { T<N - 1> a, b; };  // T<1> counts 1 + 2 × T<0>
//! ```
//! This counts from the tokens, once for each type and list of template arguments. An array counts as one
//! element, as it does for a compiler. It is an estimate: names are looked up without their namespaces,
//! and whatever cannot be followed counts as 1.

use std::collections::HashMap;
use std::ops::Range;

use super::declarations::{Declaration, DeclarationKind, Syntax};
use super::error::{Refusal, RefusalCause};
use super::expression::evaluate;
use super::limits::MOST_MEMBERS;

/// A recursion that goes deeper is taken to end in a way that is not understood here.
const MOST_DEPTH: usize = 400;
/// Likewise for one that goes wider.
const MOST_INSTANCES: usize = 500_000;

/// A template argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum MemberCount {
    Type { members: u64 },
    Number(i64),
}

/// The template parameters that are in scope.
type Bindings<'a> = Vec<(&'a str, MemberCount)>;

/// A class, an alias or a function template.
#[derive(Clone, Copy)]
struct TypeDefinition<'a> {
    name: usize,
    declaration: &'a Declaration,
    /// It sees the template parameters of what it is in.
    level: Level,
}

#[derive(Clone, Copy)]
enum Stop {
    TooDeep,
    /// With the token that names the type.
    TooMany(usize),
}

struct Counter<'a> {
    syntax: &'a Syntax<'a>,
    /// In the order of the source.
    definitions: HashMap<&'a str, Vec<TypeDefinition<'a>>>,
    constants: HashMap<&'a str, i64>,
    counted: HashMap<(usize, Bindings<'a>), Result<u64, Stop>>,
    depth: usize,
}

/// Counts each type that these declarations define or name.
pub(super) fn check(syntax: &Syntax, declarations: &[&Declaration]) -> Result<(), Refusal> {
    let local: Vec<Vec<Declaration>> = declarations.iter().map(|outer| syntax.local_types(outer)).collect();
    let mut counter = Counter {
        syntax,
        definitions: Default::default(),
        constants: Default::default(),
        counted: Default::default(),
        depth: 0,
    };
    let mut all = Vec::new();
    for (outer, local) in declarations.iter().zip(&local) {
        counter.define(outer, Level::Outermost, &mut all);
        local.iter().for_each(|inner| counter.define(inner, Level::Inner, &mut all));
    }
    let refuse = |count| match count {
        Err(Stop::TooMany(name)) => {
            Err(RefusalCause::TooManyMembers(syntax.at(name).into()).at(&syntax.tokens[name]))
        }
        _ => Ok(()),
    };
    for definition in all {
        refuse(counter.instance(definition, Vec::new()))?;
    }
    for Declaration { range, .. } in declarations {
        for i in syntax.template_names(range.clone()) {
            refuse(counter.named(i..range.end, &Vec::new()))?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Outermost,
    /// In a class or a function.
    Inner,
}

impl<'a> Counter<'a> {
    fn define(&mut self, declaration: &'a Declaration, level: Level, all: &mut Vec<TypeDefinition<'a>>) {
        let syntax = self.syntax;
        declaration.members.iter().for_each(|member| self.define(member, Level::Inner, all));
        let mut names = Vec::from_iter(declaration.body.as_ref().and(declaration.tag));
        let is_function_template = declaration.form == DeclarationKind::Function
            && declaration.template.is_some()
            && declaration.body.is_some();
        if declaration.form == DeclarationKind::Type || is_function_template {
            names.extend(declaration.declarators.iter().filter(|&&name| !self.is_pointer(name)));
        }
        for name in names {
            let definition = TypeDefinition { name, declaration, level };
            self.definitions.entry(syntax.at(name)).or_default().push(definition);
            all.push(definition);
        }
        if let [name] = declaration.initialised[..]
            && let Some(value) = self.number(name + 2..declaration.range.end - 1, &Vec::new())
        {
            self.constants.insert(syntax.at(name), value);
        }
    }

    fn is_pointer(&self, declarator: usize) -> bool {
        matches!(self.syntax.before(declarator), "*" | "&" | "const" | "__restrict__")
    }

    fn number(&self, expression: Range<usize>, bindings: &Bindings) -> Option<i64> {
        let value = |name: &str| match (name, bindings.iter().rfind(|bound| bound.0 == name)) {
            ("true" | "false", _) => Some((name == "true").into()),
            (_, Some((_, MemberCount::Number(number)))) => Some(*number),
            (_, Some(_)) => None,
            (_, None) => self.constants.get(name).copied(),
        };
        evaluate(self.syntax.tokens.get(expression)?, &value)
    }

    fn value(&mut self, argument: Range<usize>, bindings: &Bindings<'a>) -> Result<MemberCount, Stop> {
        match self.number(argument.clone(), bindings) {
            Some(number) => Ok(MemberCount::Number(number)),
            None => Ok(MemberCount::Type { members: self.named(argument, bindings)? }),
        }
    }

    /// The template arguments after `name`, and the index after them. `>>` may also close the list around them.
    fn arguments(&self, name: usize) -> (Vec<Range<usize>>, usize) {
        let Some(end) = self.syntax.after_angles(name + 1) else { return (Vec::new(), name + 1) };
        let (mut arguments, mut start, mut i) = (Vec::new(), name + 2, name + 2);
        while i < end - 1 {
            if self.syntax.at(i) == "," {
                arguments.push(start..i);
                start = i + 1;
            }
            i = self.syntax.after_angles(i).unwrap_or(self.syntax.after(i));
        }
        arguments.extend((start < end - 1).then_some(start..end - 1));
        (arguments, end)
    }

    /// The count of the first type that `range` names.
    fn named(&mut self, range: Range<usize>, bindings: &Bindings<'a>) -> Result<u64, Stop> {
        if self.depth == MOST_DEPTH || self.counted.len() > MOST_INSTANCES {
            return Err(Stop::TooDeep);
        }
        self.depth += 1;
        let count = self.follow(range, bindings);
        self.depth -= 1;
        count
    }

    fn follow(&mut self, range: Range<usize>, bindings: &Bindings<'a>) -> Result<u64, Stop> {
        let syntax = self.syntax;
        let Some(name) = range.clone().find(|&i| syntax.is_name(i) && syntax.at(i + 1) != "::") else {
            return Ok(1);
        };
        if let Some((_, MemberCount::Type { members })) =
            bindings.iter().rfind(|bound| bound.0 == syntax.at(name))
        {
            return Ok(*members);
        }
        let (written, end) = self.arguments(name);
        let values = written.into_iter().map(|argument| self.value(argument, bindings));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let Some((definition, own)) = self.choose(name, values, bindings)? else { return Ok(1) };
        if syntax.at(end) != "::" || end >= range.end {
            return self.instance(definition, own);
        }
        let mut inner = self.definitions.get(syntax.at(end + 1)).into_iter().flatten();
        match inner.find(|inner| definition.declaration.range.contains(&inner.name)) {
            Some(&inner) => self.instance(inner, own),
            None => Ok(1),
        }
    }

    /// What `name` stands for with these template arguments, and the parameters that are in scope there.
    fn choose(
        &mut self,
        name: usize,
        mut values: Vec<MemberCount>,
        outer: &Bindings<'a>,
    ) -> Result<Option<(TypeDefinition<'a>, Bindings<'a>)>, Stop> {
        let syntax = self.syntax;
        let candidates = self.definitions.get(syntax.at(name)).cloned().unwrap_or_default();
        let (special, general): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|found| syntax.at(found.name + 1) == "<");
        let is_template = |found: &&TypeDefinition| found.declaration.template.is_some();
        let visible = if syntax.at(name + 1) == "<" {
            general
                .iter()
                .filter(is_template)
                .rfind(|found| found.name <= name)
                .or(general.iter().find(is_template))
        } else {
            general.iter().rfind(|found| found.declaration.range.end <= name)
        };
        let mut bindings = Vec::new();
        if let Some(found) = visible {
            if found.level == Level::Inner {
                bindings.clone_from(outer);
            }
            let parameters = syntax.items(found.declaration.template.clone().unwrap_or_default());
            for (position, parameter) in parameters.into_iter().enumerate() {
                let end = parameter.clone().find(|&i| syntax.at(i) == "=").unwrap_or(parameter.end);
                if position == values.len() {
                    values.push(self.value(end + 1..parameter.end, &bindings)?);
                }
                bindings.retain(|bound| bound.0 != syntax.before(end));
                bindings.push((syntax.before(end), values[position]));
            }
        }
        let matching = special.into_iter().find_map(|found| Some((found, self.matched(found, &values)?)));
        Ok(matching.or(visible.map(|&found| (found, bindings))))
    }

    /// The parameters of a specialisation, if the numbers in its arguments are those in `values`.
    fn matched(&self, special: TypeDefinition, values: &[MemberCount]) -> Option<Bindings<'a>> {
        let mut bindings = Vec::new();
        let header = special.declaration.template.clone()?;
        for (pattern, &value) in self.arguments(special.name).0.into_iter().zip(values) {
            let word = self.syntax.at(pattern.start);
            if pattern.len() == 1
                && header.clone().any(|i| self.syntax.is_name(i) && self.syntax.at(i) == word)
            {
                bindings.push((word, value));
            } else if MemberCount::Number(self.number(pattern, &Vec::new())?) != value {
                return None;
            }
        }
        Some(bindings)
    }

    fn instance(&mut self, definition: TypeDefinition<'a>, bindings: Bindings<'a>) -> Result<u64, Stop> {
        let key = (definition.name, bindings);
        if let Some(&count) = self.counted.get(&key) {
            return count;
        }
        let members_of = |(_, value): &(&str, MemberCount)| match value {
            MemberCount::Type { members } => *members,
            MemberCount::Number(_) => 0,
        };
        let in_its_name = 1 + key.1.iter().map(members_of).sum::<u64>();
        let count = self.declared(definition.declaration, &key.1).and_then(|members| {
            let count = if definition.declaration.tag.is_some() { members.max(in_its_name) } else { members };
            if count > MOST_MEMBERS { Err(Stop::TooMany(definition.name)) } else { Ok(count) }
        });
        self.counted.insert(key, count);
        count
    }

    /// The count of the class that a declaration defines, or of the type that it gives its names.
    /// A function counts as 1, once the types in it have been counted.
    fn declared(&mut self, declaration: &'a Declaration, bindings: &Bindings<'a>) -> Result<u64, Stop> {
        let (syntax, range) = (self.syntax, &declaration.range);
        let Some(body) = &declaration.body else {
            let Some(&name) = declaration.declarators.first() else { return Ok(1) };
            if syntax.before(name) == "using" {
                return if syntax.before(range.end - 1) == "*" {
                    Ok(1)
                } else {
                    self.named(name + 1..range.end, bindings)
                };
            }
            let start = declaration.specifiers.iter().find(|&&i| syntax.is_name(i)).unwrap_or(&name);
            return self.named(*start..name, bindings);
        };
        if declaration.form == DeclarationKind::Function {
            for i in syntax.template_names(declaration.parameters.start..body.end) {
                self.named(i..body.end, bindings)?;
            }
            return Ok(1);
        }
        let mut count = 1_u64;
        if let Some(colon) = (range.start..body.start).rfind(|&i| syntax.at(i) == ":") {
            for base in syntax.items(colon + 1..body.start) {
                count = count.saturating_add(self.named(base, bindings)?);
            }
        }
        for member in &declaration.members {
            let is_anonymous = member.body.is_some() && member.names().next().is_none();
            let is_data =
                member.form == DeclarationKind::Variable && !syntax.has(member, &["static", "friend"]);
            let values = member.declarators.iter().filter(|&&name| !self.is_pointer(name)).count();
            let copies = if is_data { values } else { usize::from(is_anonymous) };
            if copies > 0 {
                count = count.saturating_add(self.declared(member, bindings)?.saturating_mul(copies as u64));
            }
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::lexer::tokenize;

    /// `first`, and then `next` for each level, in which `@` is the level and `$` the one before.
    fn chain(first: &str, next: &str, levels: usize) -> String {
        let level = |n: usize| next.replace('@', &n.to_string()).replace('$', &(n - 1).to_string());
        format!("{first}{}", (1..=levels).map(level).collect::<String>())
    }

    fn is_refused(text: &str) -> bool {
        let tokens = tokenize(text, 0);
        let Ok(syntax) = Syntax::new(&tokens) else { panic!("brackets do not match in {text}") };
        let Ok(declarations) = syntax.declarations() else { panic!("cannot split {text}") };
        check(&syntax, &Vec::from_iter(&declarations.all)).is_err()
    }

    #[test]
    fn each_way_to_double_is_refused_at_forty_levels_and_not_at_ten() {
        let pair = "template <class A, class B> struct P { A a; B b; };";
        let down = "template <int N> struct S { S<N - 1> a, b; }; template <> struct S<0> {};";
        for levels in [10, 40] {
            let plain = chain("struct S0 { float a; };", "struct S@ { S$ a, b; };", levels);
            for text in [
                format!("void f() {{ {plain} }}"),
                plain,
                chain("struct S0 {};", "struct S@ { S$ a[3]; S$ b[1]; };", levels),
                chain(
                    "struct S0 {};",
                    "struct A@ : S$ {}; struct B@ : S$ {}; struct S@ : A@, B@ {};",
                    levels,
                ),
                chain("typedef struct { int a; } S0;", "typedef union { S$ a, b; } S@;", levels),
                chain(&format!("{pair} using S0 = int;"), "using S@ = P<S$, S$>;", levels),
                format!(
                    "template <class T> struct D {{ T a, b; }}; {}int{} x;",
                    "D<".repeat(levels),
                    ">".repeat(levels)
                ),
                format!("{down} constexpr int D = {levels}; S<D> x;"),
                format!("{down} template <int N> void f() {{ S<N> x; }} void g() {{ f<{levels}>(); }}"),
            ] {
                assert_eq!(is_refused(&text), levels == 40, "{text}");
            }
        }
    }

    #[test]
    fn what_does_not_double_is_left_alone() {
        for text in [
            chain("struct S0 {};", "struct S@ { S$ *a, *b; };", 40),
            chain("struct S0 {};", "struct S@ { S$ a[2]; static S$ b; S$ f(S$, S$); };", 40),
            "template <int N> struct F { static const int v = F<N - 1>::v + F<N - 2>::v; }; F<80> f;".into(),
            "template <int N> struct S { typename If<N, S<N - 1>, int>::type a, b; }; S<3> s;".into(),
            "struct Node { Node *left, *right; other::Node a, b; };".into(),
        ] {
            assert!(!is_refused(&text), "{text}");
        }
    }
}
