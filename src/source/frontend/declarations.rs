//! Splits expanded tokens into declarations, and finds what each one declares.
//!
//! No name is looked up, so host code splits the same way whether or not its headers were read.
//! Function bodies are passed over by their brackets.

use std::ops::Range;
use std::rc::Rc;

use super::error::{Refusal, RefusalCause};
use super::limits::MAX_NESTING;
use crate::source::cursor::TokenCursor;
use crate::source::lexer::{Token, TokenKind, listed};

/// Words whose brackets hold no parameters.
const ATTRIBUTES: &str = "__attribute__ __attribute __declspec alignas __align__ __builtin_align__ \
    __launch_bounds__ __maxnreg__ __cluster_dims__ decltype typeof __typeof__ noexcept throw asm __asm__ _Pragma";

/// Words that never name what is declared.
const KEYWORDS: &str = "void bool char short int long float double signed unsigned auto const volatile \
    constexpr static extern inline register mutable typedef typename struct class union enum template using \
    friend virtual explicit final public private protected sizeof alignof true false static_assert \
    __restrict__ __restrict __device__ __host__ __global__ __constant__ __shared__ __managed__ \
    __forceinline__ __noinline__ __inline__ __grid_constant__";

pub(super) fn is_keyword(word: &str) -> bool {
    listed(KEYWORDS, word) || listed(ATTRIBUTES, word)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum DeclarationKind {
    Function,
    #[default]
    Variable,
    /// A class, an enumeration, an alias of any kind or a using-declaration.
    Type,
    UsingNamespace,
    Assertion,
    Pragma,
}

/// Indices and ranges are those of the tokens.
#[derive(Debug, Default)]
pub(super) struct Declaration {
    pub form: DeclarationKind,
    pub range: Range<usize>,
    /// The namespaces around it, as in `a::b::`.
    pub scope: Rc<str>,
    /// The words outside brackets and initialisers.
    pub specifiers: Vec<usize>,
    /// Functions, variables or aliases. An operator's name is the word `operator`.
    pub declarators: Vec<usize>,
    /// The name of the class or enumeration that it declares, and its enumerators.
    pub tag: Option<usize>,
    pub enumerators: Vec<usize>,
    /// `A` in `A::name`.
    pub qualifier: Option<usize>,
    /// What is inside `template <...>`.
    pub template: Option<Range<usize>>,
    /// What is inside a function's brackets.
    pub parameters: Range<usize>,
    /// The body of a function, class or enumeration, with its braces.
    pub body: Option<Range<usize>>,
    pub members: Vec<Declaration>,
    /// The declarators that have an initialiser.
    pub initialised: Vec<usize>,
    /// Its template brackets do not seem to match, so the rest of this may be wrong.
    pub is_garbled: bool,
}

impl Declaration {
    pub fn names(&self) -> impl Iterator<Item = usize> {
        self.declarators.iter().chain(&self.tag).chain(&self.enumerators).copied()
    }
}

/// Tokens whose brackets match.
pub(super) struct Syntax<'a> {
    pub tokens: &'a [Token],
    cursor: TokenCursor<&'a str>,
}

impl<'a> std::ops::Deref for Syntax<'a> {
    type Target = TokenCursor<&'a str>;

    fn deref(&self) -> &Self::Target {
        &self.cursor
    }
}

/// The declarations of all namespaces, in order.
#[derive(Default)]
pub(super) struct Declarations {
    pub all: Vec<Declaration>,
    /// The tokens that open and close namespaces and `extern "C"` blocks.
    pub frames: Vec<Range<usize>>,
}

impl<'a> Syntax<'a> {
    pub fn new(tokens: &'a [Token]) -> Result<Self, Refusal> {
        let cursor: TokenCursor<&str> = tokens.iter().map(|token| &*token.text).collect();
        let mut innermost = None;
        for (i, token) in tokens.iter().enumerate().filter(|(i, _)| cursor.partner(*i).is_none()) {
            if token.is_any(&["(", "[", "{"]) {
                innermost = Some(i);
            } else if token.is_any(&[")", "]", "}"]) {
                let is_open = |&opener: &usize| {
                    tokens[opener].is_any(&["(", "[", "{"])
                        && cursor.closer(opener).is_none_or(|closer| closer > i)
                };
                innermost = Some(
                    (0..i)
                        .rfind(is_open)
                        .ok_or_else(|| RefusalCause::Unopened(format!("`{}`", token.text)).at(token))?,
                );
                break;
            }
        }
        match innermost {
            Some(i) => Err(RefusalCause::Unclosed(format!("`{}`", tokens[i].text)).at(&tokens[i])),
            None => Ok(Self { tokens, cursor }),
        }
    }

    pub fn is_name(&self, i: usize) -> bool {
        self.tokens.get(i).is_some_and(|token| token.is_word() && !is_keyword(&token.text))
    }

    /// The index after the template arguments that open at `i`, if that is what they are.
    pub fn after_angles(&self, i: usize) -> Option<usize> {
        // Only a name's declaration tells `N < 3` from `A<3`. If the brackets do not match, go by the spaces.
        let is_spaced = |i: usize| self.tokens[i..].iter().take(2).all(|token| token.follows_space);
        self.close_angles(i, |_| false).or_else(|| self.close_angles(i, is_spaced))
    }

    fn close_angles(&self, mut i: usize, compares: impl Fn(usize) -> bool) -> Option<usize> {
        /// Bounds the search from each `<` in a long list of comparisons.
        const LONGEST: usize = 1000;
        let is_header = self.before(i) == "template";
        let mut depth = 0;
        if self.at(i) != "<" {
            return None;
        }
        for _ in 0..LONGEST {
            match self.at(i) {
                "<" if depth == 0 || self.tokens[i - 1].is_word() && !compares(i) => depth += 1,
                closer @ (">" | ">>" | ">>>") if depth <= closer.len() => return Some(i + 1),
                closer @ (">" | ">>" | ">>>") => depth -= closer.len(),
                "=" if !is_header => return None,
                "" | ";" | ")" | "]" | "}" => return None,
                _ => {}
            }
            i = self.after(i);
        }
        None
    }

    /// The names in `range` that are followed by what may be template arguments.
    pub fn template_names(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        range.filter(|&i| self.at(i + 1) == "<" && self.is_name(i))
    }

    /// The parts of a list that commas separate.
    pub fn items(&self, list: Range<usize>) -> Vec<Range<usize>> {
        let (mut items, mut start, mut i) = (Vec::new(), list.start, list.start);
        while i < list.end {
            if self.at(i) == "," {
                items.push(start..i);
                start = i + 1;
            }
            i = self.after_angles(i).filter(|&end| end <= list.end).unwrap_or(self.after(i));
        }
        items.extend((start < list.end).then_some(start..list.end));
        items
    }

    /// A parameter without its default, and its name if it has one.
    pub fn parameter(&self, range: Range<usize>) -> (Range<usize>, Option<usize>) {
        let (mut i, mut name, mut has_type) = (range.start, None, false);
        while i < range.end && self.at(i) != "=" {
            if self.is_name(i) && has_type && self.before(i) != "::" && self.at(i + 1) != "::" {
                name = Some(i);
            }
            has_type |= self.is_name(i)
                || listed("bool char short int long float double signed unsigned void auto", self.at(i));
            let is_group = self.at(i) == "(" && matches!(self.at(i + 1), "*" | "&");
            i = if is_group { i + 1 } else { self.after_angles(i).unwrap_or(self.after(i)) };
        }
        (range.start..i.min(range.end), name)
    }

    pub fn has(&self, declaration: &Declaration, specifiers: &[&str]) -> bool {
        declaration.specifiers.iter().any(|&i| self.tokens[i].is_any(specifiers))
    }

    pub fn specifier(&self, declaration: &Declaration, word: &str) -> Option<usize> {
        declaration.specifiers.iter().copied().find(|&i| self.at(i) == word)
    }

    /// The name at `name`, with the namespaces around it and those written before it.
    pub fn qualified(&self, declaration: &Declaration, name: usize) -> String {
        let mut start = name;
        while self.before(start) == "::" && self.is_name(start.wrapping_sub(2)) {
            start -= 2;
        }
        format!("{}{}", declaration.scope, (start..=name).map(|i| self.at(i)).collect::<String>())
    }

    pub fn declarations(&self) -> Result<Declarations, Refusal> {
        let mut found = Declarations::default();
        self.split(0..self.tokens.len(), &"".into(), 0, &mut found)?;
        Ok(found)
    }

    /// The classes and aliases that are declared in the body of a function.
    pub fn local_types(&self, function: &Declaration) -> Vec<Declaration> {
        let mut found = Declarations::default();
        if let (DeclarationKind::Function, Some(body)) = (function.form, &function.body) {
            let Range { start: mut i, end } = self.inside(body.start);
            while i < end {
                let starts_statement = matches!(self.before(i), ";" | "{" | "}");
                if starts_statement && listed("struct class union typedef using", self.at(i)) {
                    let range = self.declaration(i..end).range;
                    i = range.end;
                    // Classes that nest too deeply are the compiler's to refuse.
                    let _ = self.split(range, &function.scope, 1, &mut found);
                } else {
                    i += 1;
                }
            }
        }
        found.all
    }

    fn split(
        &self,
        range: Range<usize>,
        scope: &Rc<str>,
        depth: usize,
        found: &mut Declarations,
    ) -> Result<(), Refusal> {
        if depth > MAX_NESTING {
            return Err(RefusalCause::TooDeep("namespaces and classes").at(&self.tokens[range.start - 1]));
        }
        let mut i = range.start;
        while i < range.end {
            if self.at(i) == ";" {
                i += 1;
            } else if matches!(self.at(i), "public" | "protected" | "private") && self.at(i + 1) == ":" {
                i += 2;
            } else if let Some(brace) = self.frame(i) {
                let names =
                    (i..brace).filter(|&i| self.is_name(i) && matches!(self.before(i), "namespace" | "::"));
                let inner: String = names.map(|i| format!("{}::", self.at(i))).collect();
                self.split(self.inside(brace), &format!("{scope}{inner}").into(), depth + 1, found)?;
                found.frames.extend([i..brace + 1, self.after(brace) - 1..self.after(brace)]);
                i = self.after(brace);
            } else {
                let mut declaration = self.declaration(i..range.end);
                declaration.scope = scope.clone();
                if let Some(body) = &declaration.body
                    && declaration.form != DeclarationKind::Function
                    && !self.has(&declaration, &["enum"])
                {
                    let mut members = Declarations::default();
                    self.split(self.inside(body.start), scope, depth + 1, &mut members)?;
                    declaration.members = members.all;
                }
                i = declaration.range.end;
                found.all.push(declaration);
            }
        }
        Ok(())
    }

    /// The brace of the namespace or `extern "C"` block that starts at `i`.
    fn frame(&self, mut i: usize) -> Option<usize> {
        match (self.at(i), self.at(i + 1)) {
            ("namespace", _) | ("inline", "namespace") => {}
            ("extern", "\"C\"" | "\"C++\"") if self.at(i + 2) == "{" => {}
            _ => return None,
        }
        while !matches!(self.at(i), "{" | "=" | ";" | "}" | "") {
            i = self.after(i);
        }
        (self.at(i) == "{").then_some(i)
    }

    /// The declaration that `within` starts with. It has at least one token.
    fn declaration(&self, within: Range<usize>) -> Declaration {
        let start = within.start;
        let mut found = Declaration::default();
        if self.at(start) == "_Pragma" {
            return Declaration {
                form: DeclarationKind::Pragma,
                range: start..self.after(start + 1).min(within.end),
                ..found
            };
        }
        // The last word that could be the name of the declarator that is being read.
        let mut name = None;
        let (mut i, mut is_typedef) = (start, false);
        while i < within.end && self.at(i) != ";" {
            let mut next = self.after(i);
            match self.at(i) {
                "template" if let Some(end) = self.after_angles(i + 1) => {
                    found.template = Some(i + 2..end - 1);
                    next = end;
                }
                "template" if self.at(i + 1) == "<" => found.is_garbled = true,
                word if listed(ATTRIBUTES, word) && self.at(i + 1) == "(" => next = self.after(i + 1),
                "struct" | "class" | "union" | "enum" if let Some(end) = self.class(i, &mut found) => {
                    next = end
                }
                "operator" if self.at(start) != "using" => {
                    if self.before(i) != "::" {
                        found.qualifier = None;
                    }
                    // The search starts late to pass over the first brackets of `operator()()`.
                    let open = (i + 2..within.end).find(|&i| matches!(self.at(i), "(" | ";"));
                    (name, next) = (Some(i), open.unwrap_or(within.end));
                }
                "(" => {
                    let inside = self.inside(i);
                    let is_group = name.is_none() || matches!(self.at(i + 1), "*" | "&");
                    if is_group && self.before(i) != ")" {
                        name = inside
                            .take_while(|&i| !matches!(self.at(i), "(" | "["))
                            .filter(|&i| self.is_name(i))
                            .last();
                        next = if self.at(next) == "(" { self.after(next) } else { next };
                    } else if self.tokens[i + 1].kind == TokenKind::Number || self.at(i + 1) == "-" {
                        found.initialised.extend(name);
                    } else if !is_typedef && found.declarators.is_empty() {
                        (found.form, found.parameters) = (DeclarationKind::Function, inside);
                        i = self.function_end(next..within.end, &mut found);
                        break;
                    }
                    // What looked like an initialiser was the call of a macro that was not read.
                    if self.at(next) == "{" {
                        i = self.after(next) - 1;
                        break;
                    }
                }
                "=" | "{" | ":" => {
                    if self.at(i) != ":" {
                        found.initialised.extend(name);
                    }
                    while next < within.end && !matches!(self.at(next), "," | ";") && self.at(i) != "{" {
                        next = self.after_angles(next).unwrap_or(self.after(next));
                    }
                }
                "," => found.declarators.extend(name.take()),
                "<" => {
                    found.is_garbled |= self.after_angles(i).is_none();
                    next = self.after_angles(i).unwrap_or(next);
                }
                "::" => found.qualifier = name,
                _ if self.tokens[i].is_word() => {
                    found.specifiers.push(i);
                    is_typedef |= self.at(i) == "typedef";
                    if self.is_name(i) && !matches!(self.before(i), "::" | "~") {
                        found.qualifier = None;
                    }
                    name = self.is_name(i).then_some(i);
                }
                _ => {}
            }
            i = next;
        }
        found.declarators.extend(name);
        found.range = start..(i + 1).min(within.end);
        found.form = match (self.at(start), self.at(start + 1)) {
            ("using", "namespace") => DeclarationKind::UsingNamespace,
            ("static_assert", _) => DeclarationKind::Assertion,
            _ if found.form == DeclarationKind::Function => DeclarationKind::Function,
            _ if self.has(&found, &["typedef", "using", "namespace"]) || found.declarators.is_empty() => {
                DeclarationKind::Type
            }
            _ => DeclarationKind::Variable,
        };
        found
    }

    /// Reads the class or enumeration that is declared at `keyword`, and returns the index after it.
    /// `None` if it is only mentioned, as in `struct A a;`.
    fn class(&self, keyword: usize, found: &mut Declaration) -> Option<usize> {
        let (mut i, mut tag, mut qualifier) = (keyword + 1, None, None);
        let mut names = 0;
        while !matches!(self.at(i), "{" | ":" | ";") {
            match self.at(i) {
                word if listed(ATTRIBUTES, word) && self.at(i + 1) == "(" => i += 1,
                "::" => (qualifier, names) = (tag, 0),
                "[" if self.at(i + 1) == "[" => {}
                "class" | "struct" if i == keyword + 1 => {}
                "final" => {}
                "<" if self.after_angles(i).is_some() => {}
                "<" => {
                    found.is_garbled = true;
                    return None;
                }
                _ if self.is_name(i) && names == 0 => (tag, names) = (Some(i), 1),
                _ => return None,
            }
            i = self.after_angles(i).unwrap_or(self.after(i));
        }
        while !matches!(self.at(i), "{" | ";" | "}" | "") {
            i = self.after_angles(i).unwrap_or(self.after(i));
        }
        found.specifiers.push(keyword);
        (found.tag, found.qualifier) = (tag, qualifier);
        if self.at(i) != "{" {
            return Some(i);
        }
        if self.at(keyword) == "enum" {
            found.enumerators = self.items(self.inside(i)).iter().map(|item| item.start).collect();
        }
        found.body = Some(i..self.after(i));
        Some(self.after(i))
    }

    /// The last token of a function, given what follows its parameters.
    fn function_end(&self, rest: Range<usize>, found: &mut Declaration) -> usize {
        let (mut i, mut in_initialisers) = (rest.start, false);
        while i < rest.end && self.at(i) != ";" {
            match self.at(i) {
                ":" => in_initialisers = true,
                "{" if !in_initialisers || matches!(self.before(i), ")" | "}" | "...") => {
                    found.body = Some(i..self.after(i));
                    while self.at(self.after(i)) == "catch" {
                        i = self.after(self.after(i) + 1);
                    }
                    return self.after(i) - 1;
                }
                "default" | "delete" | "override" | "__device__" | "__global__" => found.specifiers.push(i),
                _ => {}
            }
            i = self.after_angles(i).unwrap_or(self.after(i));
        }
        i
    }
}
