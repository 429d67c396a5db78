//! What the sources say about their kernels, variables and structs, to seed a case file.
//!
//! This is a best effort: types are spellings, and launches are found by their look.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::declarations::{Declaration, DeclarationKind, Syntax};
use super::error::{FrontendError, Place, Refusal};
use super::expression::evaluate;
use super::preprocess::Unit;
use super::select::{self, Selection};
use crate::source::lexer::spell;
use crate::source::sources::Sources;

#[derive(Debug)]
pub(crate) struct Outline {
    pub kernels: Vec<KernelOutline>,
    pub symbols: Vec<SymbolOutline>,
    /// The structs that device code uses and that have no base, template parameters or bit-fields.
    pub structs: Vec<StructOutline>,
    /// The name of every data member of every class that device code uses, with each of its declarations.
    pub members: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug)]
pub(crate) struct KernelOutline {
    pub name: String,
    pub place: Place,
    pub parameters: Vec<ParameterOutline>,
    pub template_parameters: Vec<TemplateParameter>,
    /// Whole names, such as `ns::reduce<float, 256>`, where a launch gives them concretely.
    pub instances: Vec<String>,
    /// The block shapes of the launches where they are constant.
    pub blocks: Vec<[u32; 3]>,
    /// Whether it, or anything that it calls, reads `x`, `y` and `z` of a thread or block index.
    pub axes: [bool; 3],
    pub uses_dynamic_shared: bool,
    /// The variables that it, or anything that it may call, names.
    pub symbols: Vec<String>,
    /// Each `T` of a cast to `T*`, in it or in anything that it may call.
    pub pointer_casts: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ParameterOutline {
    pub name: Option<String>,
    pub spelling: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TemplateParameter {
    pub kind: TemplateKind,
    pub name: Option<String>,
    pub default: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TemplateKind {
    Type,
    /// A value of the type with this spelling.
    Value(String),
}

#[derive(Debug, PartialEq)]
pub(crate) struct SymbolOutline {
    pub name: String,
    pub initialised: bool,
    /// Its declaration, up to the first name that it declares.
    pub spelling: String,
}

#[derive(Debug, PartialEq)]
pub(crate) struct StructOutline {
    pub name: String,
    pub fields: Vec<FieldOutline>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct FieldOutline {
    pub name: String,
    pub spelling: String,
    /// An array's extents, outermost first: a number if it is plain to see, or else as written.
    pub extents: Vec<String>,
}

pub(crate) fn outline(sources: &Sources) -> Result<Outline, FrontendError> {
    let mut unit = Unit::default();
    unit.read(sources, super::MAIN_ARCHITECTURE)?;
    describe(&unit).map_err(|refusal| refusal.located(&unit.files))
}

fn describe(unit: &Unit) -> Result<Outline, Refusal> {
    let syntax = &Syntax::new(&unit.tokens)?;
    let declarations = syntax.declarations()?;
    let Selection { kept, .. } = select::select(syntax, &declarations, &unit.unread_headers);
    super::members::check(syntax, &kept)?;
    let mut reader =
        Outliner { unit, syntax, all: &declarations.all, by_name: HashMap::new(), places: HashMap::new() };
    for &declaration in &kept {
        for name in declaration.names().chain(declaration.qualifier) {
            reader.by_name.entry(syntax.at(name)).or_default().push(declaration);
        }
    }
    for i in (0..unit.tokens.len()).filter(|&i| unit.tokens[i].is_word()) {
        reader.places.entry(syntax.at(i)).or_default().push(i);
    }
    let is_specialisation = |d: &Declaration| d.template.as_ref().is_some_and(Range::is_empty);
    let kernels = kept.iter().filter(|d| select::is_kernel(syntax, d) && !is_specialisation(d));
    let is_announced = |d: &Declaration| syntax.has(d, &["extern"]) && d.initialised.is_empty();
    let symbols = kept.iter().filter(|d| select::is_symbol(syntax, d) && !is_announced(d)).flat_map(|d| {
        let symbol = |&name| SymbolOutline {
            name: syntax.qualified(d, name),
            initialised: d.initialised.binary_search(&name).is_ok(),
            spelling: reader.spelling(d.range.start..d.declarators[0], None),
        };
        d.declarators.iter().map(symbol)
    });
    let (mut members, mut classes) = (BTreeMap::<String, Vec<String>>::new(), kept.clone());
    while let Some(class) = classes.pop() {
        classes.extend(&class.members);
        for member in class.members.iter().filter(|member| member.form == DeclarationKind::Variable) {
            for &name in &member.declarators {
                let spelling = reader.spelling(member.range.start..member.declarators[0], None);
                members.entry(syntax.at(name).into()).or_default().push(spelling);
            }
        }
    }
    Ok(Outline {
        members,
        kernels: kernels.filter_map(|kernel| reader.kernel(kernel)).collect(),
        symbols: symbols.collect(),
        structs: kept.iter().filter_map(|class| reader.plain_struct(class)).collect(),
    })
}

struct Outliner<'a> {
    unit: &'a Unit,
    syntax: &'a Syntax<'a>,
    all: &'a [Declaration],
    /// Device code alone.
    by_name: HashMap<&'a str, Vec<&'a Declaration>>,
    /// Where each word occurs, in order.
    places: HashMap<&'a str, Vec<usize>>,
}

/// How many constants a value is followed through.
const MAX_LOOK_UPS: usize = 4;
/// Longer expressions are not evaluated.
const MAX_EXPRESSION_TOKENS: usize = 32;

impl Outliner<'_> {
    /// The tokens in `range` but `except`, with a macro's name where all of its expansion is there.
    fn spelling(&self, range: Range<usize>, except: Option<usize>) -> String {
        let Unit { pieces, written, tokens, .. } = self.unit;
        let later = &pieces[pieces.partition_point(|piece| piece.expanded.end <= range.start)..];
        let mut found = Vec::new();
        for piece in later.iter().take_while(|piece| piece.expanded.start < range.end) {
            let wanted = piece.expanded.start.max(range.start)..piece.expanded.end.min(range.end);
            if wanted == piece.expanded && !wanted.is_empty() && except.is_none_or(|i| !wanted.contains(&i)) {
                found.extend(&written[piece.written.clone()]);
            } else {
                found.extend(wanted.filter(|&i| Some(i) != except).map(|i| &tokens[i]));
            }
        }
        spell(found)
    }

    fn kernel(&self, kernel: &Declaration) -> Option<KernelOutline> {
        let syntax = self.syntax;
        let name = *kernel.declarators.first()?;
        let owned = |name: Option<usize>| name.map(|i| syntax.at(i).to_owned());
        let parameters = syntax.items(kernel.parameters.clone()).into_iter().map(|range| {
            let (range, name) = syntax.parameter(range);
            ParameterOutline { name: owned(name), spelling: self.spelling(range, name) }
        });
        let template_parameters =
            syntax.items(kernel.template.clone().unwrap_or_default()).into_iter().map(|whole| {
                let (range, name) = syntax.parameter(whole.clone());
                let default = (range.end < whole.end).then(|| self.spelling(range.end + 1..whole.end, None));
                if range.len() <= 3 && matches!(syntax.at(range.start), "class" | "typename") {
                    let name = range.last().filter(|&i| syntax.is_name(i));
                    TemplateParameter { kind: TemplateKind::Type, name: owned(name), default }
                } else {
                    TemplateParameter {
                        kind: TemplateKind::Value(self.spelling(range, name)),
                        name: owned(name),
                        default,
                    }
                }
            });
        let mut outline = KernelOutline {
            name: syntax.qualified(kernel, name),
            place: Place::of(syntax.tokens[name].at, &self.unit.files),
            parameters: parameters.filter(|parameter| parameter.spelling != "void").collect(),
            template_parameters: template_parameters.collect(),
            instances: Vec::new(),
            blocks: Vec::new(),
            axes: [false; 3],
            uses_dynamic_shared: false,
            symbols: self.symbols_reached(kernel),
            pointer_casts: BTreeSet::new(),
        };
        self.add_launches(name, &mut outline);
        self.add_uses(kernel, &mut outline);
        Some(outline)
    }

    fn symbols_reached(&self, kernel: &Declaration) -> Vec<String> {
        let syntax = self.syntax;
        let words = |declaration: &Declaration| declaration.range.clone().map(|i| syntax.at(i));
        // Operators are called without being named.
        let mut pending: Vec<&str> = words(kernel).chain(["operator"]).collect();
        let (mut seen, mut symbols) = (HashSet::new(), Vec::new());
        while let Some(word) = pending.pop() {
            let found = if seen.insert(word) { self.by_name.get(word) } else { None }.into_iter().flatten();
            for declaration in found.filter(|found| !select::is_kernel(syntax, found)) {
                if !select::is_symbol(syntax, declaration) {
                    pending.extend(words(declaration));
                    continue;
                }
                let named = declaration.declarators.iter().filter(|&&name| syntax.at(name) == word);

                symbols.extend(named.map(|&name| syntax.qualified(declaration, name)));
            }
        }
        symbols.sort();
        symbols.dedup();
        symbols
    }

    fn add_uses(&self, kernel: &Declaration, outline: &mut KernelOutline) {
        let syntax = self.syntax;
        let (mut pending, mut seen) = (vec![kernel], HashSet::new());
        while let Some(declaration) = pending.pop() {
            for i in declaration.range.clone() {
                if syntax.at(i + 1) == "*" && matches!(syntax.at(i + 2), ")" | ">") {
                    let sign = if syntax.before(i) == "unsigned" { "unsigned " } else { "" };
                    outline.pointer_casts.insert(format!("{sign}{}", syntax.at(i)));
                }
                match (syntax.at(i), syntax.at(i + 1), syntax.at(i + 2)) {
                    ("threadIdx" | "blockIdx", ".", axis) => {
                        outline
                            .axes
                            .iter_mut()
                            .zip(["x", "y", "z"])
                            .for_each(|(used, name)| *used |= name == axis);
                    }
                    ("__shared__", ..) => {
                        let mut nearby = i.saturating_sub(2)..i + 2;
                        outline.uses_dynamic_shared |= nearby.any(|i| syntax.at(i) == "extern");
                    }
                    (word, ..) if seen.insert(word) => {
                        let found = self.by_name.get(word).into_iter().flatten();
                        pending.extend(found.filter(|found| !select::is_kernel(syntax, found)));
                    }
                    _ => {}
                }
            }
        }
    }

    fn add_launches(&self, name: usize, outline: &mut KernelOutline) {
        let syntax = self.syntax;
        for &i in &self.places[syntax.at(name)] {
            let open = syntax.after_angles(i + 1).unwrap_or(i + 1);
            if syntax.at(open) != "<<<" {
                continue;
            }
            if open > i + 1 {
                let arguments = syntax
                    .items(i + 2..open - 1)
                    .into_iter()
                    .map(|argument| self.template_argument(argument));
                // `>>` also closes the last argument.
                let closers = &syntax.at(open - 1)[1..];
                let instance = arguments
                    .collect::<Option<Vec<_>>>()
                    .map(|all| format!("{}<{}{closers}>", outline.name, all.join(", ")));
                outline.instances.extend(instance.filter(|instance| !outline.instances.contains(instance)));
            }
            let close = (open..).find(|&i| matches!(syntax.at(i), ">>>" | ";" | "")).unwrap_or(open);
            let block = syntax
                .items(open + 1..close)
                .get(1)
                .and_then(|block| self.shape(block.clone(), MAX_LOOK_UPS));
            outline.blocks.extend(block.filter(|block| !outline.blocks.contains(block)));
        }
    }

    /// `None` if it depends on the host function that launches.
    fn template_argument(&self, argument: Range<usize>) -> Option<String> {
        let syntax = self.syntax;
        let around = &self.all[self.all.partition_point(|d| d.range.end <= argument.start)..].first()?.range;
        let is_local = |i: usize| {
            let is_declared = |&j: &usize| {
                around.contains(&j)
                    && j < i
                    && matches!(syntax.at(j + 1), "=" | ";" | "," | ">" | ")")
                    && syntax.tokens[j.saturating_sub(1)].is_word()
            };
            syntax.is_name(i) && self.places[syntax.at(i)].iter().any(is_declared)
        };
        let is_truth = matches!(syntax.at(argument.start), "true" | "false");
        let number = if is_truth { None } else { self.number(argument.clone(), MAX_LOOK_UPS) };
        number
            .map(|number| number.to_string())
            .or((!argument.clone().any(is_local)).then(|| spell(&syntax.tokens[argument])))
    }

    /// The initialiser or assignment of `name` that is the last before `before`.
    fn value_of(&self, name: &str, before: usize) -> Option<Range<usize>> {
        let syntax = self.syntax;
        let places = self.places.get(name)?;
        let is_declared =
            |i: usize| syntax.tokens[i.saturating_sub(1)].is_word() && syntax.before(i) != "return";
        let is_set = |&&i: &&usize| {
            is_declared(i)
                || syntax.at(i + 1) == "="
                || (syntax.at(i + 1), syntax.at(i + 3)) == (".", "=")
                || syntax.before(i) == "," && syntax.at(i + 1) == "("
        };
        let i = *places[..places.partition_point(|&i| i < before)].iter().rfind(is_set)?;
        match syntax.at(i + 1) {
            "(" | "{" => Some(syntax.inside(i + 1)),
            "=" => {
                let mut end = i + 2;
                while !matches!(syntax.at(end), "," | ";" | ")" | "}" | "") {
                    end = syntax.after(end);
                }
                // A default argument is only one of the values.
                (syntax.at(end) != ")").then_some(i + 2..end)
            }
            _ => None,
        }
    }

    fn number(&self, range: Range<usize>, look_ups: usize) -> Option<i64> {
        let constant = |name: &str| self.number(self.value_of(name, range.start)?, look_ups.checked_sub(1)?);
        evaluate(
            self.syntax.tokens.get(range.clone()).filter(|all| all.len() <= MAX_EXPRESSION_TOKENS)?,
            &constant,
        )
    }

    /// `range` is a number, a list of them, `dim3(...)`, or a variable that is one of those.
    fn shape(&self, range: Range<usize>, look_ups: usize) -> Option<[u32; 3]> {
        let syntax = self.syntax;
        let inner = match syntax.at(range.start) {
            "dim3" => syntax.inside(range.start + 1),
            "{" => syntax.inside(range.start),
            name if range.len() == 1 && syntax.is_name(range.start) => self.value_of(name, range.start)?,
            _ => {
                let mut shape = [1; 3];
                for (size, item) in shape.iter_mut().zip(syntax.items(range)) {
                    *size = u32::try_from(self.number(item, MAX_LOOK_UPS)?).ok().filter(|&size| size > 0)?;
                }
                return Some(shape);
            }
        };
        self.shape(inner, look_ups.checked_sub(1)?)
    }

    fn plain_struct(&self, class: &Declaration) -> Option<StructOutline> {
        let syntax = self.syntax;
        if class.template.is_some() || !syntax.has(class, &["struct", "class"]) {
            return None;
        }
        let body = class.body.as_ref()?;
        let alias = if class.form == DeclarationKind::Type { class.declarators.first() } else { None };
        let name = syntax.qualified(class, alias.copied().or(class.tag)?);
        if syntax.has(class, &["enum"]) || (class.range.start..body.start).any(|i| syntax.at(i) == ":") {
            return None;
        }
        let mut fields = Vec::new();
        for member in class.members.iter().filter(|member| !syntax.has(member, &["static"])) {
            if member.form != DeclarationKind::Function
                && member.body.is_some()
                && member.tag.is_none()
                && !syntax.has(member, &["enum"])
            {
                return None;
            }
            let (Some(&first), DeclarationKind::Variable) = (member.declarators.first(), member.form) else {
                continue;
            };
            let is_pointer_part = |&i: &usize| matches!(syntax.at(i), "*" | "__restrict__");
            let stars = |name: usize| (member.range.start..name).rev().take_while(is_pointer_part).count();
            let base = self.spelling(member.range.start..first - stars(first), None);
            for &name in &member.declarators {
                let (mut extents, mut i) = (Vec::new(), name + 1);
                while syntax.at(i) == "[" {
                    let number = self.number(syntax.inside(i), MAX_LOOK_UPS);
                    extents.push(
                        number.map_or_else(|| self.spelling(syntax.inside(i), None), |n| n.to_string()),
                    );
                    i = syntax.after(i);
                }
                if syntax.at(i) == ":" {
                    return None;
                }
                let spelling = format!("{base}{}", self.spelling(name - stars(name)..name, None));
                fields.push(FieldOutline { name: syntax.at(name).into(), spelling, extents });
            }
        }
        Some(StructOutline { name, fields })
    }
}
