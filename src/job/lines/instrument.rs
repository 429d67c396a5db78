//! Writes a port with a mark at the start of each region.
//!
//! OpenCL 1.2 has no writable variable at program scope, so each watched function takes the flags as its
//! first parameter. One that is not watched has none to pass on, so nothing that it calls is watched either.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use super::code::ExpandedPort;
use super::regions::{self, RegionKind, Regions};
use crate::source::editor::Editor;
use crate::source::lexer::is_name;
use crate::source::manifest::{Manifest, Note};

/// The variable that holds a `uint` for each region.
pub(super) const FLAGS: &str = "portproof_reached";
/// With a function's number, the file that the compiler's messages name for it.
const FILE: &str = "portproof_function_";

/// How much of a function is watched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Watched {
    All,
    /// All but the arms of `?:`.
    Statements,
    Nothing,
}

pub(super) struct WatchedFunction<'a> {
    pub name: &'a str,
    /// From its return type to its closing brace.
    pub tokens: Range<usize>,
    pub is_kernel: bool,
    is_overloadable: bool,
    /// Whether the migrator wrote it, so that its lines are not the user's.
    pub is_support: bool,
    pub watch: Watched,
    pub regions: Regions,
    /// The flag of its first region. The others follow.
    pub first_flag: usize,
}

impl WatchedFunction<'_> {
    /// Each watched region, with its flag.
    pub fn watched(&self) -> impl Iterator<Item = (usize, &Range<usize>, RegionKind)> {
        let all =
            (self.first_flag..).zip(&self.regions.all).map(|(flag, (tokens, kind))| (flag, tokens, *kind));
        all.filter(|&(_, _, kind)| match self.watch {
            Watched::All => true,
            Watched::Statements => kind == RegionKind::Statements,
            Watched::Nothing => false,
        })
    }

    fn has_watched_arms(&self) -> bool {
        self.watched().any(|(_, _, kind)| kind == RegionKind::Arm)
    }
}

pub(super) struct WatchPlan<'a> {
    pub code: &'a ExpandedPort,
    tokens: Editor<'a>,
    pub functions: Vec<WatchedFunction<'a>>,
}

impl<'a> WatchPlan<'a> {
    pub fn new(code: &'a ExpandedPort, is_support: &dyn Fn(&str) -> bool) -> Self {
        let tokens = code.tokens();
        let (mut functions, mut first_flag) = (Vec::new(), 0);
        for item in tokens.items() {
            let (Some(name), Some(body)) = (item.name, item.body) else { continue };
            let is_kernel = tokens.texts(item.tokens.start..name).any(|w| w == "__kernel" || w == "kernel");
            let is_overloadable = tokens.texts(item.tokens.start..body.start).any(|w| w == "overloadable");
            let name = tokens.at(name);
            let is_support = !is_kernel && is_support(name);
            let regions = if is_support { None } else { regions::find(code, &tokens, body) };
            let watch = if regions.is_some() { Watched::All } else { Watched::Nothing };
            let regions = regions.unwrap_or_default();
            let flags = regions.all.len();
            functions.push(WatchedFunction {
                name,
                tokens: item.tokens,
                is_kernel,
                is_overloadable,
                is_support,
                watch,
                regions,
                first_flag,
            });
            first_flag += flags;
        }
        let mut plan = Self { code, tokens, functions };
        plan.unwatch_callees();
        plan
    }

    pub fn flags(&self) -> usize {
        self.functions.iter().map(|function| function.regions.all.len()).sum()
    }

    /// The name that a token calls or declares as a function, if it does.
    fn function_at(&self, token: usize) -> Option<&'a str> {
        let is_function = self.tokens.at(token + 1) == "(" && is_name(self.tokens.at(token));
        is_function.then(|| self.tokens.at(token))
    }

    /// The names of the chosen functions, and of all that they can come to call.
    pub fn with_callees(&self, is_chosen: impl Fn(&WatchedFunction<'_>) -> bool) -> BTreeSet<&'a str> {
        let chosen = self.functions.iter().filter(|function| is_chosen(function));
        let (mut names, mut pending) =
            (BTreeSet::new(), Vec::from_iter(chosen.map(|function| function.name)));
        while let Some(name) = pending.pop() {
            if names.insert(name) {
                let overloads = self.functions.iter().filter(|function| function.name == name);
                let tokens = overloads.flat_map(|function| function.tokens.clone());
                pending.extend(tokens.filter_map(|token| self.function_at(token)));
            }
        }
        names
    }

    fn unwatch_callees(&mut self) {
        let unwatched = self.with_callees(|function| function.watch == Watched::Nothing);
        for function in self.functions.iter_mut().filter(|function| unwatched.contains(function.name)) {
            function.watch = Watched::Nothing;
        }
    }

    /// Gives up the least that may let the text build, in the functions that the compiler's log names,
    /// or else in all. False if there is nothing left to give up.
    pub fn watch_less(&mut self, log: &str) -> bool {
        let watched = || (0..self.functions.len()).filter(|&at| self.functions[at].watch != Watched::Nothing);
        let mut suspects: Vec<usize> =
            watched().filter(|at| log.contains(&format!("{FILE}{at}.cl"))).collect();
        if suspects.is_empty() {
            suspects = watched().collect();
        }
        // An overload may share its name with a built-in function, whose calls take no flags.
        // The log then names only the caller.
        let called = self.with_callees(|f| suspects.iter().any(|&at| self.functions[at].name == f.name));
        let is_overload =
            |function: &WatchedFunction<'_>| function.is_overloadable && called.contains(function.name);
        let overloads: Vec<usize> = watched().filter(|&at| is_overload(&self.functions[at])).collect();
        let among_suspects = |applies: fn(&WatchedFunction<'_>) -> bool| {
            Vec::from_iter(suspects.iter().copied().filter(|&at| applies(&self.functions[at])))
        };
        let steps = [
            (overloads, Watched::Nothing),
            (among_suspects(|function| function.has_watched_arms()), Watched::Statements),
            (among_suspects(|function| !function.is_kernel), Watched::Nothing),
            (suspects.clone(), Watched::Nothing),
        ];
        let Some((chosen, watch)) = steps.into_iter().find(|(chosen, _)| !chosen.is_empty()) else {
            return false;
        };
        for at in chosen {
            self.functions[at].watch = watch;
        }
        self.unwatch_callees();
        true
    }

    /// The whole program. It needs no defines or headers.
    pub fn text(&self) -> String {
        let flags = Note::Size { variable: FLAGS.into(), bytes: 4 * self.flags() };
        let notes = [flags].into_iter().chain(Manifest::read(&self.code.source.text).notes);
        let mut text: String = notes.map(|note| format!("{note}\n")).collect();
        // A flag that is only read after the first time stays in every core's cache.
        let _ = writeln!(text, "#define PORTPROOF_MARK(k) ((void)({FLAGS}[k] || ({FLAGS}[k] = 1)))");

        let edits = self.edits();
        for (token, edit) in self.code.expanded.iter().zip(&edits) {
            text.extend(token.directives.iter().flat_map(|line| ["\n", line, "\n"]));
            text += &edit.before;
            match &*token.text {
                _ if edit.is_dropped => {}
                "__LINE__" => text += &self.code.source.place(token.written.start).line.to_string(),
                own => text += own,
            }
            text += &edit.after;
            text += if [";", "{", "}"].contains(&&*token.text) { "\n" } else { " " };
        }
        text
    }

    fn edits(&self) -> Vec<Insertion> {
        let mut edits = vec![Insertion::default(); self.code.expanded.len()];
        let mut watched_names = BTreeSet::new();
        for (number, function) in self.functions.iter().enumerate() {
            edits[function.tokens.start].before += &format!("\n#line 1 \"{FILE}{number}.cl\"\n");
            edits[function.tokens.end - 1].after += "\n#line 1 \"portproof_other.cl\"";
            if function.watch == Watched::Nothing {
                continue;
            }
            watched_names.insert(function.name);
            for body in function.regions.unbraced.iter().filter(|body| !body.is_empty()) {
                edits[body.start].before += "{ ";
                edits[body.end - 1].after += " }";
            }
            for (flag, tokens, kind) in function.watched() {
                match kind {
                    RegionKind::Statements => {
                        edits[tokens.start].before += &format!("PORTPROOF_MARK({flag}); ")
                    }
                    RegionKind::Arm => {
                        edits[tokens.start].before += &format!("( PORTPROOF_MARK({flag}), ");
                        edits[tokens.end - 1].after += " )";
                    }
                }
            }
        }
        let outside_bodies: BTreeSet<usize> = self.tokens.outermost(self.tokens.all()).collect();
        for token in self.tokens.all() {
            if self.function_at(token).is_some_and(|name| watched_names.contains(name)) {
                let is_declaration = outside_bodies.contains(&token) || self.follows_type(token);
                let own = self.tokens.inside(token + 1);
                let is_void = self.tokens.texts(own.clone()).eq(["void"]);
                let kind = if is_declaration { "__global uint* restrict " } else { "" };
                let comma = if own.is_empty() || is_void { "" } else { "," };
                edits[token + 1].after += &format!(" {kind}{FLAGS}{comma}");
                if is_void {
                    edits[own.start].is_dropped = true;
                }
            }
        }
        edits
    }

    /// As the name does in a prototype inside a function.
    fn follows_type(&self, token: usize) -> bool {
        let before = self.tokens.before(token);
        is_name(before) && !["return", "else", "do", "__extension__"].contains(&before)
    }
}

/// What happens at one token.
#[derive(Clone, Default)]
struct Insertion {
    before: String,
    is_dropped: bool,
    after: String,
}
