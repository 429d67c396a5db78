//! Types as OpenCL spells them, and the definitions of aliases and enumerations.

use super::text::{Piece, Pieces, code};
use super::{Printer, Refusable};
use crate::migrate::analysis::obstacles::NO_FUNCTION_POINTERS;
use crate::migrate::analysis::spaces::{complete, within};
pub(super) use crate::migrate::builtins::type_name as scalar_name;
use crate::migrate::builtins::{Space, is_reserved};
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;

const TYPE_KEYWORDS: [&str; 8] = ["unsigned", "signed", "char", "short", "int", "long", "float", "double"];
/// What may stand among them without changing which type they name.
const OTHER_SPECIFIERS: [&str; 16] = [
    "static",
    "extern",
    "register",
    "constexpr",
    "inline",
    "mutable",
    "__shared__",
    "__device__",
    "__host__",
    "__constant__",
    "__managed__",
    "__forceinline__",
    "__noinline__",
    "__inline__",
    "__grid_constant__",
    "__global__",
];

fn qualifiers(ty: &Type, space: Space) -> Vec<String> {
    let space = match space {
        Space::Private => None,
        Space::Global => Some("__global"),
        Space::Local => Some("__local"),
        Space::Constant => Some("__constant"),
    };
    let others = [
        (ty.is_const, "const"),
        (ty.is_volatile, "volatile"),
        (ty.is_restrict && ty.pointee().is_some(), "restrict"),
    ];
    space
        .into_iter()
        .chain(others.iter().filter(|entry| entry.0).map(|entry| entry.1))
        .map(String::from)
        .collect()
}

/// A declaration in words: `__global const float` and `* p [ 4 ]`.
#[derive(Default)]
pub(super) struct Spelling {
    pub specifier: Vec<String>,
    pub declarator: Vec<String>,
}

impl Spelling {
    pub fn words(&self) -> Vec<String> {
        [&self.specifier[..], &self.declarator].concat()
    }
}

/// How something is to be declared.
#[derive(Clone, Default)]
pub(super) struct Declaring<'n> {
    pub name: &'n str,
    /// Where the author's words for its type start.
    pub written: Span,
    /// The token after its name, if the author's array bounds can stay.
    pub bounds: Option<usize>,
    /// OpenCL leaves the size of `bool` open, so one with an address is a `uchar`.
    pub is_in_memory: bool,
}

impl Printer<'_> {
    /// `chain` starts with the space of the object itself.
    pub(super) fn spell(&mut self, whole: &Type, chain: &[Space], form: &Declaring) -> Refusable<Spelling> {
        let chain = complete(chain.to_vec(), self.shared.depth(whole) + 1);
        let (mut ty, mut level, mut bounds) = (whole, 0, form.bounds);
        let mut declarator: Vec<String> =
            Some(form.name.to_owned()).into_iter().filter(|name| !name.is_empty()).collect();
        loop {
            ty = match &ty.shape {
                Shape::Pointer(inner) | Shape::Reference(inner) => {
                    declarator = [vec!["*".into()], qualifiers(ty, chain[level]), declarator].concat();
                    if inner.is_array() {
                        declarator = [vec!["(".into()], declarator, vec![")".into()]].concat();
                    }
                    (level, bounds) = (level + 1, None);
                    inner
                }
                Shape::Array(element, length) => {
                    declarator.extend(self.bound(*length, &mut bounds));
                    element
                }
                _ => break,
            };
        }
        let mut specifier = qualifiers(ty, chain[level]);
        let is_in_memory = form.is_in_memory || whole.shape != ty.shape;
        let aliasing =
            ty.scalar().filter(|&scalar| is_in_memory && self.analysis.aliasing.has_number(scalar));
        if let Some(number) = aliasing.map(scalar_name) {
            self.output.aliasing.insert(number);
            specifier.push(format!("aliasing_{number}"));
            return Ok(Spelling { specifier, declarator });
        }
        match self.written_keywords(ty, form.written.clone()) {
            Some(written) => {
                specifier.retain(|qualifier| !written.contains(qualifier));
                specifier.extend(written);
            }
            None if ty.shape == Shape::Bool && is_in_memory => specifier.push("uchar".into()),
            None => specifier.push(
                match ty.record().zip(chain.get(level + 1).filter(|&&variant| variant != Space::Global)) {
                    Some((record, &variant)) => self.outside(|printer| printer.record(record, variant))?,
                    None => self.type_name(ty, form.written.start)?,
                },
            ),
        }
        Ok(Spelling { specifier, declarator })
    }

    /// The author's bound if it is made of numbers alone, so that its macros stay.
    fn bound(&mut self, length: Option<u64>, next: &mut Option<usize>) -> Vec<String> {
        let source = self.source;
        let written = next
            .filter(|&open| source.word(open) == "[")
            .map(|open| open..source.find_outside_brackets(open + 1, &["]"]) + 1);
        *next = written.as_ref().map(|written| written.end);
        let is_plain = |word: &str| {
            !word.contains(|c: char| c.is_alphabetic() || matches!(c, '_' | '.' | '\'') || word == "<<")
        };
        match written.filter(|written| source.words(written.clone()).all(is_plain)) {
            Some(written) => source.words(written).map(String::from).collect(),
            None => {
                self.output.evaluated = None;
                vec!["[".into(), length.map_or(String::new(), |length| length.to_string()), "]".into()]
            }
        }
    }

    /// The author's own words for a number type, if OpenCL has them too.
    fn written_keywords(&self, ty: &Type, written: Span) -> Option<Vec<String>> {
        let words =
            self.source.words(written).take_while(|word| !matches!(*word, "*" | "&" | "&&" | "(" | ")"));
        let is_kept = |word: &&str| {
            !OTHER_SPECIFIERS.contains(word)
                && (*word != "const" || ty.is_const)
                && (*word != "volatile" || ty.is_volatile)
        };
        let mut words: Vec<&str> = words.filter(is_kept).collect();
        words.dedup();
        let is_keyword = |word: &&str| TYPE_KEYWORDS.contains(word);
        let is_plain = words.iter().any(is_keyword)
            && words.iter().all(|word| is_keyword(word) || matches!(*word, "const" | "volatile"));
        (is_plain && ty.scalar().is_some() && ty.alias.is_none())
            .then(|| words.into_iter().map(String::from).collect())
    }

    /// As in a cast. `chain` says where it points.
    pub(super) fn type_text(
        &mut self,
        ty: &Type,
        chain: Vec<Space>,
        name: &str,
        at: usize,
    ) -> Refusable<String> {
        let form = Declaring { name, written: at..at, ..Default::default() };
        let words = self.spell(ty, &within(Space::Private, chain), &form)?.words();
        Ok(Pieces::respell(self.source, at..at, &words).plain(self.source))
    }

    /// The declaration of a variable that can hold this expression's value.
    pub(super) fn declare_like(&mut self, node: &Node, name: &str) -> Refusable<String> {
        self.type_text(&node.ty.unqualified(), self.spaces.value(node), name, node.span.start)
    }

    /// For a type that is no pointer or array.
    pub(super) fn type_name(&mut self, ty: &Type, at: usize) -> Refusable<String> {
        let plain = match &ty.shape {
            Shape::Void => "void".into(),
            Shape::Bool => "bool".into(),
            Shape::Number(scalar) => scalar_name(*scalar).into(),
            Shape::Vector(scalar, lanes) => format!("{}{lanes}", scalar_name(*scalar)),
            Shape::Record(record) => self.outside(|printer| printer.record(*record, Space::Global))?,
            Shape::Unsupported(name) if name.contains('(') => {
                return Err(Reason::Indirect.at(at, NO_FUNCTION_POINTERS));
            }
            Shape::Unsupported(name) => {
                return Err(Reason::Type.at(at, format!("OpenCL has no type like `{name}`")));
            }
            _ => return Err(Reason::Type.at(at, "an array or pointer cannot be used in this way")),
        };
        let is_wanted = |alias: &&std::rc::Rc<Alias>| {
            alias.name != plain
                && !is_reserved(&alias.name)
                && !plain.starts_with("struct ")
                && !alias.name.starts_with("__")
        };
        let Some(alias) = ty.alias.as_ref().filter(is_wanted) else { return Ok(plain) };
        if !self.aliases.contains_key(&alias.span.end) {
            let name = self.names.claim(Some(&alias.name), &[]);
            let written =
                self.written_keywords(&ty.shape.clone().into(), alias.span.start + 1..alias.span.end - 1);
            let words =
                [vec!["typedef".into()], written.unwrap_or(vec![plain]), vec![name.clone(), ";".into()]]
                    .concat();
            let is_simple = self.source.word(alias.span.start) == "typedef"
                && self.source.word(alias.span.end) == ";"
                && alias.span.len() < 8;
            let span = if is_simple { alias.span.start..alias.span.end + 1 } else { 0..0 };
            self.output.items.push(Pieces::respell(self.source, span, &words));
            self.aliases.insert(alias.span.end, name);
        }
        Ok(self.aliases[&alias.span.end].clone())
    }

    pub(super) fn enumerator(&mut self, enumeration: usize, number: usize) -> String {
        if !self.enumerations.contains_key(&enumeration) {
            let Enumeration { span, enumerators } = &self.program.enumerations[enumeration];
            let names: Vec<String> =
                enumerators.iter().map(|(name, _)| self.names.claim(Some(name), &[])).collect();
            let lines: String = names
                .iter()
                .zip(enumerators)
                .map(|(name, (_, value))| format!("    {name} = {value},\n"))
                .collect();
            self.output.items.push(code![Piece::Lead(span.start), format!("enum {{\n{lines}}};")]);
            self.evaluates(span.clone());
            self.enumerations.insert(enumeration, names);
        }
        self.enumerations[&enumeration][number].clone()
    }

    /// Where the comments of a declaration are, which may be before a `typedef` or `template`.
    pub(super) fn opening(&self, span: &Span) -> usize {
        let extent = self.source.extent_of(span.start);
        let is_outermost = |start: &usize| !self.source.words(*start..span.start).any(|word| word == "{");
        extent.map(|extent| extent.range.start).filter(is_outermost).unwrap_or(span.start)
    }
}

pub(super) fn is_alignment(word: &str) -> bool {
    matches!(word, "__align__" | "alignas" | "aligned" | "__aligned__" | "__builtin_align__")
}

/// Constructors and copies assign to members, so none of them is const.
pub(super) fn writable(ty: &Type) -> Type {
    match &ty.shape {
        Shape::Array(element, length) => Shape::Array(Box::new(writable(element)), *length).into(),
        _ => Type { is_const: false, ..ty.clone() },
    }
}
