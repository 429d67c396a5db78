//! Preprocesses the user's files as nvcc would for one GPU architecture.
//!
//! The result holds each token both as it was written and as it expands, and records every `#if`
//! whose outcome a header that was not read could change.

mod conditions;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub(super) use conditions::UncertainBranch;
use conditions::{IfChain, Uncertain, holds, is_guard, only_undefines};

use super::error::{FrontendError, Refusal, RefusalCause};
use super::headers;
use super::limits::MAX_NESTING;
use super::macros::{Macro, Macros};
use crate::base::files::FileError;
use crate::source::lexer::{Token, TokenKind, lines, listed, spell, tokenize, words};
use crate::source::sources::{Include, Sources};

/// What most OpenCL devices define.
const OPENCL_MACROS: [(&str, &str); 5] = [
    ("__OPENCL_VERSION__", "120"),
    ("__OPENCL_C_VERSION__", "120"),
    ("CL_VERSION_1_2", "120"),
    ("__ENDIAN_LITTLE__", "1"),
    ("cl_khr_fp64", "1"),
];

/// In the place of an architecture: the pass for the host compiler, which has no `__CUDA_ARCH__`.
pub(super) const HOST: i64 = 0;

/// One translation unit.
#[derive(Default)]
pub(super) struct Unit {
    pub files: Vec<PathBuf>,
    /// The tokens of the branches that were taken, with the directives that still matter.
    pub written: Vec<Token>,
    /// The same with macros expanded and no directives.
    pub tokens: Vec<Token>,
    pub pieces: Vec<Stretch>,
    /// The index in `tokens` at which each of the listed files starts.
    pub file_starts: Vec<usize>,
    /// The headers that were included but are not the user's.
    pub unread_headers: BTreeSet<String>,
    pub doubts: Vec<UncertainBranch>,
    /// The words in every definition that a macro has had.
    pub macro_words: HashMap<Rc<str>, HashSet<Rc<str>>>,
    /// The macros that a condition took to be undefined, though a compiler flag could define them.
    pub assumed_undefined: BTreeSet<Rc<str>>,
    /// Each `#define` line, from its `#`.
    pub definitions: Vec<Vec<Token>>,
    /// The name and value of each of the sources' defines.
    pub options: Vec<Vec<Token>>,
    /// The words in the conditions that were decided.
    pub tested: BTreeSet<Rc<str>>,
    /// The conditions that use the value of `__CUDA_ARCH__`, and their outcomes.
    architecture_tests: Vec<(Vec<Token>, Option<bool>)>,
}

/// A token, a directive or an outermost macro call, as ranges of `written` and of `tokens`.
pub(super) struct Stretch {
    pub written: Range<usize>,
    pub expanded: Range<usize>,
}

impl Unit {
    /// Preprocesses `sources`. The unit is left as far as it got, whether that worked or not.
    pub fn read(&mut self, sources: &Sources, architecture: i64) -> Result<(), FrontendError> {
        let mut reader =
            Preprocessor { sources, architecture, unit: self, state: PreprocessorState::default() };
        reader.predefine();
        for path in &sources.files {
            let (file, tokens) = reader.load(path)?;
            reader.unit.file_starts.push(reader.unit.tokens.len());
            if !reader.state.entered.contains(&file) {
                reader.file(file, &tokens, 0).map_err(|refusal| refusal.located(&reader.unit.files))?;
                reader.state.once.insert(file);
            }
        }
        Ok(())
    }

    /// Preprocesses a text that includes nothing, with no macro predefined.
    pub fn read_text(&mut self, text: &str) -> Result<(), Refusal> {
        self.files.push(PathBuf::new());
        let (sources, architecture) = (&Sources::default(), super::MAIN_ARCHITECTURE);
        Preprocessor { sources, architecture, unit: self, state: PreprocessorState::default() }.file(
            0,
            &tokenize(text, 0),
            0,
        )
    }

    /// Preprocesses an OpenCL port much as a driver would. A file that cannot be read is passed over.
    pub fn read_port(&mut self, sources: &Sources) -> Result<(), Refusal> {
        let mut reader =
            Preprocessor { sources, architecture: 0, unit: self, state: PreprocessorState::default() };
        let given = sources.defines.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        OPENCL_MACROS.into_iter().chain(given).for_each(|(name, value)| reader.define_option(name, value));
        for path in &sources.files {
            if let Ok((file, tokens)) = reader.load(path) {
                reader.file(file, &tokens, 0)?;
            }
        }
        Ok(())
    }

    /// Whether every condition has the same outcome on another architecture.
    pub fn holds_for(&self, architecture: i64) -> bool {
        self.architecture_tests.iter().all(|(test, outcome)| holds(test, architecture) == *outcome)
    }

    /// `names` and the words of all the macros that they lead to.
    pub fn through_macros<'a>(&self, names: impl Iterator<Item = &'a Rc<str>>) -> BTreeSet<Rc<str>> {
        let mut found = BTreeSet::new();
        let mut pending: Vec<&Rc<str>> = names.collect();
        while let Some(name) = pending.pop() {
            if found.insert(name.clone()) {
                pending.extend(self.macro_words.get(name).into_iter().flatten());
            }
        }
        found
    }
}

struct Preprocessor<'a> {
    sources: &'a Sources,
    architecture: i64,
    unit: &'a mut Unit,
    state: PreprocessorState,
}

#[derive(Default)]
struct PreprocessorState {
    macros: Macros,
    /// Built-in macros, including those that wait for their header.
    built_in: HashMap<Rc<str>, Rc<Macro>>,
    pushed: HashMap<Rc<str>, Vec<Option<Rc<Macro>>>>,
    /// Macros that the user has defined or undefined at some point.
    touched: HashSet<Rc<str>>,
    /// Macros that a doubtful branch defines or undefines.
    uncertain: HashMap<Rc<str>, Rc<Uncertain>>,
    /// The open doubtful chains, outermost first.
    doubts: Vec<UncertainBranch>,
    loaded: HashMap<PathBuf, (u32, Rc<[Token]>)>,
    entered: HashSet<u32>,
    once: HashSet<u32>,
}

impl Preprocessor<'_> {
    fn predefine(&mut self) {
        let by_options: String =
            self.sources.predefined.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect();
        let built_in = tokenize(&[&super::NVRTC_PRELUDE, headers::NVCC_MACROS, &by_options].concat(), 0);
        for line in lines(&built_in) {
            if let [hash, define, name, rest @ ..] = &built_in[line]
                && hash.is("#")
                && define.is("define")
                && let Some(found) = Macro::parse(rest).map(Macro::into_built_in)
            {
                self.state.built_in.insert(name.text.clone(), Rc::new(found));
            }
        }
        self.state.macros.defined.clone_from(&self.state.built_in);
        let redirects =
            |found: &Macro| found.body.first().is_some_and(|to| to.text.starts_with("portproof_"));
        self.state.macros.defined.retain(|name, found| !headers::is_from_float_h(name) && !redirects(found));
        if self.architecture == HOST {
            self.state.macros.defined.remove("__CUDA_ARCH__");
        }
        if !self.sources.replaced.is_empty() {
            let sides = ["PORTPROOF_ON_DEVICE(...)", "PORTPROOF_ON_HOST(...)"];
            let own = usize::from(self.architecture == HOST);
            for (side, name) in sides.into_iter().enumerate() {
                let tokens = tokenize(&format!("{name} {}", if side == own { "__VA_ARGS__" } else { "" }), 0);
                self.set(&tokens[0].text, Macro::parse(&tokens[1..]).map(Rc::new));
            }
        }
        for (name, value) in &self.sources.defines {
            self.define_option(name, value);
        }
    }

    fn define_option(&mut self, name: &str, value: &str) {
        if let option @ [name, rest @ ..] = &tokenize(&format!("{name} {value}"), 0)[..] {
            self.unit.options.push(option.to_vec());
            self.set(&name.text, Macro::parse(rest).map(Rc::new));
        }
    }

    fn load(&mut self, path: &Path) -> Result<(u32, Rc<[Token]>), FileError> {
        let identity = crate::source::sources::identity(path)?;
        if !self.state.loaded.contains_key(&identity) {
            let file = self.unit.files.len() as u32;
            self.state
                .loaded
                .insert(identity.clone(), (file, tokenize(&self.sources.text_of(path)?, file).into()));
            self.unit.files.push(path.to_owned());
        }
        Ok(self.state.loaded[&identity].clone())
    }

    fn file(&mut self, file: u32, tokens: &[Token], depth: usize) -> Result<(), Refusal> {
        self.state.entered.insert(file);
        if let Some(last) = tokens.last().filter(|last| last.kind == TokenKind::Unclosed) {
            return Err(RefusalCause::Unclosed("comment or string".into()).at(last));
        }
        let mut chains: Vec<IfChain> = Vec::new();
        for range in lines(tokens) {
            let line = &tokens[range.clone()];
            let keyword = if line[0].is("#") { line.get(1).map(|keyword| &*keyword.text) } else { None };
            let live = chains.last().is_none_or(|chain| chain.live);
            // Passing over the contents of a guarded header costs little.
            self.state.macros.spend(if live { line.len() } else { 1 }, &line[0])?;
            if let (Some("define" | "undef"), Some(name), Some(doubt)) =
                (keyword, line.get(2), self.state.doubts.last_mut())
            {
                doubt.macros.insert(name.text.clone());
            }
            // `#ifndef`, as around a macro's default, comes out alike for every value.
            if keyword.is_some_and(|keyword| keyword != "ifndef" && listed("if* elif*", keyword)) {
                self.unit.tested.extend(words(line).cloned());
            }
            match keyword {
                Some("if" | "ifdef" | "ifndef") => {
                    let mut chain = IfChain { opener: &line[0], live: false, done: !live, doubtful: false };
                    let after = &tokens[range.end..];
                    self.branch(
                        &mut chain,
                        line,
                        is_guard(line, after, range.start == 0) || only_undefines(line, after),
                    )?;
                    chains.push(chain);
                }
                Some(keyword @ ("elif" | "elifdef" | "elifndef" | "else" | "endif")) => {
                    let unopened = || RefusalCause::Unopened(format!("#{keyword}")).at(&line[0]);
                    let mut chain = chains.pop().ok_or_else(unopened)?;
                    if keyword != "endif" {
                        self.branch(&mut chain, line, false)?;
                        chains.push(chain);
                    } else if chain.doubtful {
                        self.close_doubt();
                    }
                }
                _ if !live => self.skip(line),
                Some(keyword) => self.directive(keyword, line, depth)?,
                None if line[0].is("#") => {}
                None => self.unit.written.extend_from_slice(line),
            }
        }
        match chains.pop() {
            Some(chain) => Err(RefusalCause::Unclosed("#if".into()).at(chain.opener)),
            None => self.expand(),
        }
    }

    fn directive(&mut self, keyword: &str, line: &[Token], depth: usize) -> Result<(), Refusal> {
        let bad = || RefusalCause::BadDirective(spell(line)).at(&line[0]);
        match (keyword, &line[2..]) {
            ("define" | "undef", [name, rest @ ..]) if name.is_word() => {
                self.expand()?;
                let found = (keyword == "define").then(|| Macro::parse(rest).ok_or_else(bad)).transpose()?;
                if found.is_some()
                    && (self.state.built_in.contains_key(&name.text)
                        || self.state.touched.contains(&name.text))
                {
                    self.pass_on(&line[0], &format!("#undef {}", name.text));
                }
                self.unit.definitions.extend(found.is_some().then(|| line.to_vec()));
                self.set(&name.text, found.map(Rc::new));
                self.pass_on(&line[0], &spell(line));
            }
            ("include" | "include_next", target) => {
                self.expand()?;
                let is_literal = Include::parse(&format!("#include {}", spell(target))).is_some();
                let target = if is_literal { target } else { &self.state.macros.expand_directive(target)? };
                let text = format!("#include {}", spell(target));
                self.include(&Include::parse(&text).ok_or_else(bad)?, &line[0], depth)?;
            }
            ("pragma", [once]) if once.is("once") => self.state.once.extend([once.at.file]),
            ("pragma", [verb, _, name, _]) if verb.is_any(&["push_macro", "pop_macro"]) => {
                self.expand()?;
                let name: Rc<str> = name.text.trim_matches('"').into();
                let stack = self.state.pushed.entry(name.clone()).or_default();
                if verb.is("push_macro") {
                    stack.push(self.state.macros.defined.get(&name).cloned());
                } else if let Some(saved) = stack.pop() {
                    self.set(&name, saved);
                }
                self.pass_on(&line[0], &spell(line));
            }
            ("pragma", _) => self.pass_on(&line[0], &spell(line)),
            // In a doubtful branch it may only be checking the version of a host library.
            ("error", _) if self.state.doubts.is_empty() => {
                return Err(RefusalCause::ErrorDirective(spell(line)).at(&line[0]));
            }
            ("error" | "warning" | "line" | "ident", _) => {}
            _ if line[1].kind == TokenKind::Number => {}
            _ => return Err(bad()),
        }
        Ok(())
    }

    fn set(&mut self, name: &Rc<str>, found: Option<Rc<Macro>>) {
        self.state.touched.insert(name.clone());
        self.state.uncertain.remove(name);
        self.state.macros.defined.remove(name);
        if let Some(found) = found {
            self.unit.macro_words.entry(name.clone()).or_default().extend(words(&found.body).cloned());
            self.state.macros.defined.insert(name.clone(), found);
        }
    }

    fn resolve(&self, include: &Include, at: &Token) -> Option<PathBuf> {
        let path = self.sources.resolve(&self.unit.files[at.at.file as usize], include)?;
        // The toolkit's or the system's folder is often among the include folders, but is not the user's.
        let name = Path::new(include.name);
        let root = path.ancestors().nth(if name.is_absolute() { 1 } else { name.components().count() })?;
        let is_toolkit = |root: &Path| {
            root.join("cuda_runtime_api.h").is_file()
                && ["crt", "portproof"].iter().any(|folder| root.join(folder).is_dir())
        };
        (root != Path::new("/usr/include") && !root.ancestors().take(2).any(is_toolkit)).then_some(path)
    }

    fn include(&mut self, include: &Include, at: &Token, depth: usize) -> Result<(), Refusal> {
        let Some(path) = self.resolve(include, at) else {
            if headers::is_named_as_device_code(include.name) && !headers::is_known(include.name) {
                return Err(RefusalCause::MissingDeviceHeader(include.name.into()).at(at));
            }
            let provided =
                self.state.built_in.iter().filter(|(name, _)| headers::provides(include.name, name));
            for (name, found) in provided {
                self.state.macros.defined.entry(name.clone()).or_insert_with(|| found.clone());
            }
            self.unit.unread_headers.insert(include.name.into());
            self.pass_on(at, &format!("#include <{}>", include.name));
            return Ok(());
        };
        if depth == MAX_NESTING {
            return Err(
                RefusalCause::TooDeep("includes, as when headers with no guard include each other,").at(at)
            );
        }
        // Looking a file up takes as long as reading many tokens.
        self.state.macros.spend(100, at)?;
        let (file, tokens) = self.load(&path).map_err(|error| RefusalCause::Unreadable(error).at(at))?;
        if self.state.once.contains(&file) { Ok(()) } else { self.file(file, &tokens, depth + 1) }
    }

    fn pass_on(&mut self, at: &Token, directive: &str) {
        self.unit.written.push(at.replaced(TokenKind::Directive, directive));
    }

    /// Expands what has been written since the last time. Macros must not change in between.
    fn expand(&mut self) -> Result<(), Refusal> {
        let Unit { written, tokens, pieces, .. } = self.unit;
        let mut start = pieces.last().map_or(0, |piece| piece.written.end);
        while start < written.len() {
            let first = tokens.len();
            let end = start + self.state.macros.expand_first(&written[start..], tokens)?;
            pieces.push(Stretch { written: start..end, expanded: first..tokens.len() });
            start = end;
        }
        Ok(())
    }
}
