//! Refuses device code whose meaning could depend, with no compiler error, on what is not kept.

use std::collections::{HashMap, HashSet};

use super::declarations::{Declaration, DeclarationKind, Declarations, Syntax};
use super::error::{Place, Refusal, RefusalCause};
use super::headers;
use super::preprocess::{UncertainBranch, Unit};
use super::select::{Selection, signature};
use crate::source::lexer::{listed, words};
use crate::source::library::bundled;

pub(super) struct Review<'a> {
    pub unit: &'a Unit,
    pub syntax: &'a Syntax<'a>,
    pub declarations: &'a Declarations,
    pub selection: &'a Selection<'a>,
}

impl Review<'_> {
    pub fn check(&self) -> Result<(), Refusal> {
        self.uncertain_macros()?;
        self.dropped_names()?;
        self.counter()?;
        super::members::check(self.syntax, &self.selection.kept)?;
        let bases = self.selection.kept.iter().flat_map(|class| self.bases(class)).collect();
        self.selection.kept.iter().try_for_each(|class| self.layout(class, &bases))
    }

    fn uncertain_macros(&self) -> Result<(), Refusal> {
        let Self { unit, selection, .. } = self;
        let kept = unit.pieces.iter().filter(|piece| {
            // A macro that expands to nothing belongs to the token after it.
            let end = piece.expanded.end.max(piece.expanded.start + 1);
            let is_directive = unit.written[piece.written.start].text.starts_with('#');
            !is_directive && selection.keeps.get(piece.expanded.start..end).is_some_and(|k| k.contains(&true))
        });
        let mentioned =
            unit.through_macros(kept.flat_map(|piece| words(&unit.written[piece.written.clone()])));
        let names = selection.kept.iter().flat_map(|kept| kept.names());
        let declared: HashSet<&str> = names.map(|i| self.syntax.at(i)).collect();
        let matters = |doubt: &&UncertainBranch| {
            let skips = |list| doubt.skipped.iter().any(|word| listed(list, word));
            let skips_used = || doubt.skipped.iter().any(|word| declared.contains(&**word));
            let directives = &unit.written[doubt.written.clone()];
            doubt.macros.iter().any(|name| mentioned.contains(name) || selection.used.contains(&**name))
                || skips("__device__ __global__ __constant__ __managed__ pack")
                || skips("template typedef using constexpr") && skips_used()
                || directives.iter().any(|token| token.text.contains("pragma pack"))
                || self.touches_device_code(doubt)
        };
        unit.doubts.iter().find(matters).map_or(Ok(()), |UncertainBranch { about, .. }| {
            let cause = RefusalCause::UncertainMacro {
                name: about.name.text.to_string(),
                origin: about.origin.clone(),
            };
            Err(cause.at(&about.name))
        })
    }

    fn touches_device_code(&self, doubt: &UncertainBranch) -> bool {
        let pieces = &self.unit.pieces;
        let first = pieces.get(pieces.partition_point(|piece| piece.written.end <= doubt.written.start));
        let last = pieces[..pieces.partition_point(|piece| piece.written.start < doubt.written.end)].last();
        let start = first.map_or(self.unit.tokens.len(), |piece| piece.expanded.start);
        let end = last.map_or(0, |piece| piece.expanded.end);
        let is_in_host_member = |member: &Declaration| {
            !self.selection.keeps[member.range.start] && member.range.start < start && end < member.range.end
        };
        let kept = &self.selection.kept;
        let later = &kept[kept.partition_point(|kept| kept.range.end <= start)..];
        let mut overlapping = later.iter().take_while(|kept| kept.range.start < end);
        overlapping.any(|kept| !kept.members.iter().any(is_in_host_member))
    }

    fn dropped_names(&self) -> Result<(), Refusal> {
        let Self { syntax, selection, .. } = self;
        let all = &self.declarations.all;
        let declared_types: HashSet<&str> = all
            .iter()
            .filter(|d| d.form == DeclarationKind::Type || d.tag.is_some())
            .flat_map(Declaration::names)
            .map(|i| syntax.at(i))
            .collect();
        let lacks_headers = !self.unit.unread_headers.iter().all(|header| headers::is_known(header));
        let members = selection.kept.iter().flat_map(|class| &class.members);
        let mut host_functions = HashSet::new();
        for dropped in all.iter().chain(members).filter(|d| !selection.keeps[d.range.end - 1]) {
            let Some(name) = dropped.declarators.first().copied() else { continue };
            let is_used = selection.used.contains(syntax.at(name));
            // `NAME(...)` with no type before it and no body after it can only call a macro.
            let is_call = name == dropped.range.start
                && syntax.at(name + 1) == "("
                && syntax.is_name(name)
                && !declared_types.contains(syntax.at(name));
            if is_call && !matches!(syntax.at(syntax.after(name + 1)), "{" | "->") {
                return Err(RefusalCause::UnknownMacro(syntax.at(name).into()).at(&syntax.tokens[name]));
            }
            if dropped.form != DeclarationKind::Function
                || syntax.has(dropped, &["__device__", "__global__", "constexpr"])
            {
                continue;
            }
            host_functions.insert(syntax.at(name));
            // As in `HOST_DEVICE float f()`: a word that nothing declares, before a whole return type.
            let is_stray = |&&i: &&usize| {
                i + 1 < name
                    && syntax.is_name(i)
                    && syntax.tokens[i + 1].is_word()
                    && syntax.at(i + 1) != "const"
                    && !declared_types.contains(syntax.at(i))
                    && Some(i + 1) != dropped.qualifier
            };
            if is_used
                && lacks_headers
                && let Some(&word) = dropped.specifiers.iter().find(is_stray)
            {
                let (function, word_text) = (syntax.at(name).into(), syntax.at(word).into());
                return Err(
                    RefusalCause::UncertainFunction { function, word: word_text }.at(&syntax.tokens[word])
                );
            }
        }
        // Device code cannot call a host function, but it can look at one, and would now see another.
        let mut i = 0;
        while i < syntax.tokens.len() {
            let operand = match syntax.at(i) {
                _ if !selection.keeps[i] => i..i,
                _ if bundled::name_of(&self.unit.files[syntax.tokens[i].at.file as usize]).is_some() => i..i,
                "decltype" | "sizeof" | "noexcept" => syntax.inside(i + 1),
                "&" if syntax.at(i + 2) == "::"
                    && syntax.at(i + 4) != "("
                    && syntax.at(i + 3) != "operator" =>
                {
                    i + 3..i + 4
                }
                _ => i..i,
            };
            let is_call = |&i: &usize| syntax.at(i + 1) == "(" || syntax.before(i) == "::";
            let mut calls = operand.clone().filter(is_call);
            if let Some(call) = calls.find(|&i| host_functions.contains(syntax.at(i))) {
                return Err(RefusalCause::InspectsHostCode(syntax.at(call).into()).at(&syntax.tokens[call]));
            }
            i = operand.end.max(i + 1);
        }
        Ok(())
    }

    /// `__COUNTER__` counts its uses in host code too.
    fn counter(&self) -> Result<(), Refusal> {
        let uses =
            self.syntax.tokens.iter().zip(&self.selection.keeps).filter(|(token, _)| token.is("__COUNTER__"));
        let shifted = uses.skip_while(|(_, stays)| **stays).find(|(_, stays)| **stays);
        shifted
            .map_or(Ok(()), |(token, _)| Err(RefusalCause::InseparableMacro("__COUNTER__".into()).at(token)))
    }

    fn bases(&self, class: &Declaration) -> Vec<&str> {
        let head = class.tag.zip(class.body.as_ref()).map_or(0..0, |(tag, body)| tag..body.start);
        let own = head.skip_while(|&i| self.syntax.at(i) != ":").map(|i| self.syntax.at(i));
        own.chain(class.members.iter().flat_map(|member| self.bases(member))).collect()
    }

    /// A virtual function adds a pointer. A constructor, destructor or assignment lets a derived
    /// class put its fields in the padding at the end of its base (Itanium C++ ABI, 2.2).
    fn layout(&self, class: &Declaration, bases: &HashSet<&str>) -> Result<(), Refusal> {
        let Self { syntax, selection, .. } = self;
        let name = class.tag.map_or("", |tag| syntax.at(tag));
        let is_virtual = |member: &Declaration| syntax.has(member, &["virtual"]);
        let is_special = |member: &Declaration| {
            let is_named = |i| syntax.at(i) == name || (syntax.at(i), syntax.at(i + 1)) == ("operator", "=");
            member.form == DeclarationKind::Function
                && member.names().any(is_named)
                && !syntax.has(member, &["default", "delete"])
        };
        let fields = class.members.iter().filter(|member| member.form == DeclarationKind::Variable);
        let type_of = |field: &Declaration| {
            let name = field.declarators.first().copied().unwrap_or(field.range.end);
            (field.range.start..name).map(|i| syntax.at(i)).collect()
        };
        let types: HashSet<Vec<&str>> = fields.map(type_of).collect();
        let could_be_padded = bases.contains(name) && types.len() > 1;
        let tests: [&dyn Fn(&Declaration) -> bool; 2] = [&is_virtual, &|m| could_be_padded && is_special(m)];
        for test in tests {
            let mut found = class.members.iter().filter(|member| test(member));
            if found.clone().all(|member| !selection.keeps[member.range.start])
                && let Some(member) = found.next()
            {
                let cause = RefusalCause::LayoutNeedsHostCode { class: name.into() };
                return Err(cause.at(&syntax.tokens[member.range.start]));
            }
        }
        let mut nested = class.members.iter().filter(|member| selection.keeps[member.range.start]);
        nested.try_for_each(|member| self.layout(member, bases))
    }
}

/// Drops a definition that repeats one from an earlier listed file, as a header with no guard
/// makes them, and refuses one that differs. Repeats within one file are the compiler's to judge.
pub(super) fn merge_files(unit: &Unit, syntax: &Syntax, selection: &mut Selection) -> Result<(), Refusal> {
    let file = |d: &Declaration| unit.file_starts.partition_point(|&start| start <= d.range.start);
    let spelling = |d: &Declaration| d.range.clone().map(|i| syntax.at(i));
    let mut defined: HashMap<(&str, String), &Declaration> = HashMap::new();
    for declaration in selection.kept.clone() {
        let is_announced = syntax.has(declaration, &["extern"]) && declaration.initialised.is_empty();
        let keys: Vec<(usize, String)> = match (declaration.form, &declaration.body) {
            (DeclarationKind::Function, Some(body)) => {
                let head = declaration.template.clone().unwrap_or_default().chain(declaration.qualifier);
                let tail = (declaration.parameters.end..body.start).take_while(|&i| syntax.at(i) != ":");
                let rest: String = head.chain(tail).map(|i| syntax.at(i)).collect();
                declaration
                    .names()
                    .map(|name| (name, signature(syntax, declaration) + rest.as_str()))
                    .collect()
            }
            (DeclarationKind::Type | DeclarationKind::Variable, Some(body)) => {
                let head = |name| {
                    (name..body.start.max(name + 1)).map(|i| syntax.at(i)).take_while(|&text| text != ":")
                };
                declaration.names().map(|name| (name, head(name).collect())).collect()
            }
            (DeclarationKind::Variable, _) if !is_announced && declaration.template.is_none() => {
                let owner = declaration.qualifier.map_or("", |i| syntax.at(i));
                declaration
                    .names()
                    .map(|name| (name, format!("{owner} {}", syntax.at(name)).trim().into()))
                    .collect()
            }
            _ => continue,
        };
        for (name, key) in keys {
            let first = *defined.entry((&declaration.scope, key)).or_insert(declaration);
            if file(first) == file(declaration) {
                continue;
            }
            // Each file would have a `static` variable of its own, which one unit cannot hold.
            let is_storage = declaration.form == DeclarationKind::Variable
                && !syntax.has(declaration, &["const", "constexpr"]);
            if is_storage || !spelling(first).eq(spelling(declaration)) {
                let first = Place::of(syntax.tokens[first.range.start].at, &unit.files);
                return Err(
                    RefusalCause::Clash { name: syntax.at(name).into(), first }.at(&syntax.tokens[name])
                );
            }
            selection.drop(declaration);
        }
    }
    Ok(())
}
