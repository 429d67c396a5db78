//! Every mutation of a port's own code, and a sample of them that is even over faults and lines.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::faults::{Mutation, Mutator};
use super::names::FaultKind;
use crate::base::random::Random;
use crate::source::editor::Editor;
use crate::source::lexer::is_name;
use crate::source::syntax::text::Active;
use crate::source::syntax::types::TypeGuesses;
use crate::source::syntax::{Parser, TopLevelItem};

pub(super) struct Planned {
    pub mutation: Mutation,
    /// The function, macro or constant that it is in.
    pub owner: String,
    pub is_in_kernel: bool,
    /// The launched kernels that can come to it. There are none for a kernel that is never launched.
    pub kernels: Vec<String>,
}

pub(super) struct Scope<'a> {
    /// Each kernel that the case launches, as the case and as the port name it.
    pub launched: &'a [(String, String)],
    pub defines: &'a [(String, String)],
    pub is_support: &'a dyn Fn(&str) -> bool,
}

/// A kernel that is never launched gets one mutation, which stands for all. Other unused code gets none.
pub(super) fn mutations(active: &Active<'_>, scope: &Scope<'_>) -> Vec<Planned> {
    let (code, items) = (&active.code, active.code.items());
    let mut types = TypeGuesses::default();
    scope.defines.iter().for_each(|(name, value)| types.define(name, &[value]));
    for definition in &active.macros {
        types.define(definition.name, &Vec::from_iter(definition.body.texts(definition.body.all())));
    }
    for item in &items {
        let end = match (item.name, &item.body) {
            (Some(name), Some(_)) => name + 1,
            _ => item.tokens.end,
        };
        types.declare(code, item.tokens.start..end);
    }
    let reach = Reachable::new(active, &items, scope);
    let mut planned = Vec::new();
    let mut plant = |types: &TypeGuesses<'_>, tokens: &Editor<'_>, body, owner: &str, is_kernel: bool| {
        let kernels = reach.kernels(owner, is_kernel);
        let mut mutator = Mutator { tokens, types, found: Vec::new() };
        for (role, expression) in (Parser { tokens, types }).statements(body) {
            mutator.statement(role, &expression);
        }
        if kernels.is_empty() {
            mutator.found.truncate(usize::from(is_kernel));
        }
        let each = |mutation| Planned {
            mutation,
            owner: owner.to_owned(),
            is_in_kernel: is_kernel,
            kernels: kernels.clone(),
        };
        planned.extend(mutator.found.into_iter().map(each));
    };
    for definition in active.macros.iter().filter(|definition| !(scope.is_support)(definition.name)) {
        plant(&types, &definition.body, definition.body.all(), definition.name, false);
    }
    for item in items.iter().filter(|item| item.name.is_some() || item.body.is_some()) {
        let name = item.name.map_or("", |name| code.at(name));
        let head = item.tokens.start..item.name.unwrap_or(item.tokens.start);
        let is_kernel = code.texts(head).any(|word| word == "__kernel" || word == "kernel");
        if is_kernel || !(scope.is_support)(name) {
            types.enter(code, item.tokens.clone());
            plant(&types, code, item.body.clone().unwrap_or(item.tokens.clone()), name, is_kernel);
        }
    }
    planned
}

/// Which names each launched kernel can come to, through calls and macros.
struct Reachable<'a> {
    by_kernel: Vec<(&'a str, BTreeSet<&'a str>)>,
    /// False if macros make names, so that code which nothing seems to name may still run.
    is_complete: bool,
    has_every_kernel: bool,
}

impl<'a> Reachable<'a> {
    fn new(active: &Active<'a>, items: &[TopLevelItem], scope: &Scope<'a>) -> Self {
        let code = &active.code;
        // What belongs to no name, such as a type, counts as used by every kernel.
        let mut mentions: HashMap<&str, Vec<&str>> = HashMap::new();
        for item in items {
            let name = item.name.map_or("", |name| code.at(name));
            mentions.entry(name).or_default().extend(code.texts(item.tokens.clone()));
        }
        for definition in &active.macros {
            mentions.entry(definition.name).or_default().extend(definition.body.texts(definition.body.all()));
        }
        for (name, value) in scope.defines {
            mentions.entry(name).or_default().extend(value.split(|c: char| !c.is_alphanumeric() && c != '_'));
        }
        let from = |kernel: &'a str| {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![kernel, "", "portproof_initialise"]);
            while let Some(name) = pending.pop() {
                if seen.insert(name) {
                    pending.extend(mentions.get(name).into_iter().flatten().filter(|text| is_name(text)));
                }
            }
            seen
        };
        let functions: BTreeSet<&str> = items.iter().filter_map(|item| Some(code.at(item.name?))).collect();
        let has_every_kernel = scope.launched.iter().all(|(_, own)| functions.contains(own.as_str()));
        Self {
            by_kernel: scope.launched.iter().map(|(name, own)| (name.as_str(), from(own))).collect(),
            is_complete: has_every_kernel && !mentions.values().flatten().any(|&text| text == "##"),
            has_every_kernel,
        }
    }

    fn kernels(&self, owner: &str, is_kernel: bool) -> Vec<String> {
        let is_known = self.is_complete || is_kernel && self.has_every_kernel;
        let reaching = self.by_kernel.iter().filter(|(_, names)| !is_known || names.contains(owner));
        reaching.map(|(kernel, _)| (*kernel).to_owned()).collect()
    }
}

/// The positions of at most `most` of `faults`, in order. Each fault gets an equal share as far as it has
/// places, and those are evenly spaced from a seeded start.
pub(super) fn sample(faults: &[FaultKind], most: usize, seed: u64) -> Vec<usize> {
    let mut by_fault: BTreeMap<FaultKind, Vec<usize>> = BTreeMap::new();
    faults.iter().enumerate().for_each(|(at, &fault)| by_fault.entry(fault).or_default().push(at));
    let mut groups = Vec::from_iter(by_fault);
    groups.sort_by_key(|(_, places)| places.len());
    let mut chosen = Vec::new();
    for (done, (fault, places)) in groups.iter().enumerate() {
        let share = places.len().min((most - chosen.len()) / (groups.len() - done));
        let mut random = Random::new(seed, *fault as u64);
        // One from each of `share` equal stretches. A fixed stride could keep step with the code's own pattern.
        let edge = |part: usize| (part * places.len() / share) as i128;
        chosen.extend((0..share).map(|part| places[random.integer(edge(part), edge(part + 1) - 1) as usize]));
    }
    chosen.sort_unstable();
    chosen
}
