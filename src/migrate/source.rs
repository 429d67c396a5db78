//! The tokens that libclang reads: the prelude, then the user's device code with its macros expanded.
//!
//! Every node therefore covers whole tokens. The printer puts the macros back.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::rc::Rc;

use super::builtins::{ON_DEMAND, PRELUDE, STUB_HEADERS};
use super::clang::Diagnostic;
use super::remark::{Problem, Reason, Remark};
use super::tree::Span;
use crate::source::cursor::TokenCursor;
use crate::source::frontend::MAIN_ARCHITECTURE;
use crate::source::frontend::tokens::{self, DeviceTokens, Extent, Word};
use crate::source::lexer::{is_word, listed};
use crate::source::library;
use crate::source::library::bundled::Libraries;
use crate::source::sources::{Include, Sources};

/// Headers that bring in another, which declares device code.
const IMPLIED_HEADERS: [(&str, &str); 8] = [
    ("cuda_fp8", "cuda_bf16.h"),
    ("cuda_fp8", "cuda_fp16.h"),
    ("cublas", "cuda_bf16.h"),
    ("cublas", "cuda_fp16.h"),
    ("cublas", "cuComplex.h"),
    ("cufft", "cuComplex.h"),
    ("cusparse", "cuComplex.h"),
    ("cuda_bf16", "cuda_fp16.h"),
];

const FFT_TYPES: &str = "typedef float cufftReal; typedef double cufftDoubleReal;
typedef cuComplex cufftComplex; typedef cuDoubleComplex cufftDoubleComplex;\n";

/// Its tokens stand for the constructors that the compiler supplies. It ends the prelude.
const EMPTY_FUNCTION: &str = "void portproof_implied()\n{\n}\n";

/// Words that show which library a line that does not compile was using.
const LIBRARY_WORDS: [&str; 12] = [
    "cub",
    "thrust",
    "cuda",
    "nvcuda",
    "wmma",
    "curand",
    "__nv_",
    "__pipeline",
    "cooperative_groups",
    "cg",
    "CU",
    "nv",
];

/// What shows that a message is about a launch from the device, or about the runtime that goes with one.
const LAUNCH_WORDS: [&str; 4] = ["'cudaStream", "'cudaMalloc'", "'cudaFree'", "'cudaGraph"];

pub(super) struct Source {
    /// Its `words` are the user's, followed by the prelude's.
    pub device: DeviceTokens,
    cursor: TokenCursor<Rc<str>>,
    pub user_words: usize,
    /// The flag for the language's standard.
    pub standard: &'static str,
    pub libraries: Libraries,
    pub prelude: String,
    pub unexpanded_prelude: String,
    pub text: String,
    /// The toolkit's macros, which libclang expands itself.
    pub toolkit_macros: HashSet<String>,
    pub spelt: HashSet<Rc<str>>,
    /// The fold expressions, with their brackets.
    pub folds: Vec<Span>,
    /// Where each token starts in `text`, in order.
    starts: Vec<(usize, usize)>,
    faults: Vec<Problem>,
    /// Names whose declarations do not compile. Clang takes them for `int`, and says nothing more.
    invalid_names: HashMap<Rc<str>, Problem>,
}

impl std::ops::Deref for Source {
    type Target = TokenCursor<Rc<str>>;

    fn deref(&self) -> &Self::Target {
        &self.cursor
    }
}

impl Source {
    pub fn new(mut device: DeviceTokens, sources: &Sources) -> Self {
        super::desugar::desugar(&mut device);
        let mut prelude = String::new();
        if sources.defines.iter().any(|(name, _)| name == "NDEBUG") {
            prelude += "#define NDEBUG\n";
        }
        prelude += &PRELUDE;
        let _ = writeln!(
            prelude,
            "#define __CUDA_ARCH__ {}",
            sources.architecture().unwrap_or(MAIN_ARCHITECTURE)
        );
        let used: HashSet<&str> = device.words.iter().map(|word| &*word.text).collect();
        let uses = |list: &str| used.iter().any(|word| listed(list, word));
        prelude.extend(ON_DEMAND.iter().filter(|(words, _)| uses(words)).map(|(_, text)| *text));
        prelude += "#ifndef PORTPROOF_SYSTEM_HEADERS\n";
        prelude.extend(device.headers.iter().flat_map(|header| library::standard_parts(header, &uses)));
        prelude += "#endif\n";
        let mut seen = HashSet::new();
        for header in &device.headers {
            let implied = IMPLIED_HEADERS.iter().filter(|(start, _)| header.starts_with(start));
            implied.for_each(|(_, other)| add_header(other, &mut seen, &mut prelude));
            add_header(header, &mut seen, &mut prelude);
        }
        if device.headers.iter().any(|header| header.starts_with("cufft")) {
            prelude += FFT_TYPES;
        }
        prelude += super::desugar::PRELUDE;
        prelude += EMPTY_FUNCTION;
        let (words, definitions) = tokens::expand(&prelude).expect("the prelude is well formed");
        let user_words = device.words.len();
        let (mut text, mut starts) = (String::new(), Vec::new());
        write_words(&words, user_words, &|_| 0, &mut text, &mut starts);
        // The user's own macros are expanded already, and may have been removed again.
        let own: HashSet<&str> = device.definitions.iter().map(|found| &*found.words[0].text).collect();
        let mut toolkit_macros = HashSet::new();
        for line in &definitions {
            let name = line.split([' ', '(']).nth(1).unwrap_or_default();
            if !own.contains(name) || name.starts_with("__") {
                let _ = write!(text, "\n{line}\n");
                toolkit_macros.insert(name.to_owned());
            }
        }
        let (unexpanded_prelude, prelude) = (prelude, text.clone());
        write_words(&device.words, 0, &|word| device.place(word).line, &mut text, &mut starts);
        let macro_words = device.definitions.iter().map(|found| &found.words[0]);
        let spelt = device.words.iter().chain(macro_words).map(|word| word.text.clone()).collect();
        device.words.extend(words);
        let cursor = device.words.iter().map(|word| word.text.clone()).collect();
        let folds = folds(&cursor);
        let (faults, invalid_names) = (Vec::new(), HashMap::new());
        Self {
            device,
            cursor,
            user_words,
            standard: if sources.predefined("__cplusplus") == Some("202002L") {
                "-std=c++20"
            } else {
                "-std=c++17"
            },
            libraries: sources.libraries,
            prelude,
            unexpanded_prelude,
            text,
            toolkit_macros,
            spelt,
            folds,
            starts,
            faults,
            invalid_names,
        }
    }

    pub fn words(&self, span: Span) -> impl Iterator<Item = &str> + Clone {
        span.map(|token| self.word(token))
    }

    /// On one line, with a space only between words.
    pub fn quote(&self, span: Span) -> String {
        self.words(span).fold(String::new(), |text, word| {
            let is_apart = text.ends_with(is_word) && word.starts_with(is_word);
            text + if is_apart { " " } else { "" } + word
        })
    }

    pub fn is_users(&self, token: usize) -> bool {
        token < self.user_words
    }

    /// Whether it is in one of our CUDA libraries, which count as the user's otherwise.
    pub fn is_bundled(&self, token: usize) -> bool {
        self.is_users(token)
            && library::bundled::name_of(&self.device.place(&self.device.words[token]).file).is_some()
    }

    /// The declaration at file scope that a token of the user's is in.
    pub fn extent_of(&self, token: usize) -> Option<&Extent> {
        let extents = &self.device.extents;
        extents
            .get(extents.partition_point(|extent| extent.range.end <= token))
            .filter(|extent| extent.range.contains(&token))
    }

    /// nvcc runs no constructor for a shared variable, and Clang refuses one that has any. Each such variable is
    /// given to Clang as a plain one with a mark, in a word of the same length. Returns whether there was one.
    pub fn leave_shared_unconstructed(&mut self, faults: &[Diagnostic]) -> bool {
        let refused = faults
            .iter()
            .filter(|fault| fault.message.starts_with("initialization is not supported for __shared__"));
        let names: Vec<usize> = refused.filter_map(|fault| self.token_at(*fault.offsets.first()?)).collect();
        let mut is_changed = false;
        for name in names.into_iter().filter(|&name| !matches!(self.cursor.word(name + 1), "=" | "{" | "(")) {
            let statement =
                (0..name).rev().take_while(|&token| !matches!(self.cursor.word(token), ";" | "{" | "}"));
            for token in statement.filter(|&token| token < self.user_words) {
                let mark = match self.cursor.word(token) {
                    "__shared__" => "__pooled__",
                    "static" => "      ",
                    _ => continue,
                };
                let start = self.starts[self.starts.len() - self.user_words + token].0;
                is_changed |= !self.text[start..].starts_with(mark);
                self.text.replace_range(start..start + mark.len(), mark);
            }
        }
        is_changed
    }

    /// From its name to its closing brace.
    pub fn empty_function(&self) -> Span {
        self.device.words.len() - 5..self.device.words.len()
    }

    pub fn token_at(&self, offset: usize) -> Option<usize> {
        if offset >= self.text.len() {
            return None;
        }
        let after = self.starts.partition_point(|&(start, _)| start <= offset);
        self.starts[..after].last().map(|&(_, token)| token)
    }

    pub fn remark(&self, problem: &Problem) -> Remark {
        let word = &self.device.words[problem.at.min(self.user_words.saturating_sub(1))];
        problem.reason.remark(self.device.place(word), problem.message.clone())
    }

    pub fn note_faults(&mut self, faults: &[Diagnostic]) {
        self.faults.clear();
        self.invalid_names.clear();
        for fault in faults {
            let tokens: Vec<usize> =
                fault.offsets.iter().filter_map(|&offset| self.token_at(offset)).collect();
            let reason =
                tokens.first().map_or(Reason::Invalid, |&token| self.reason_for(token, &fault.message));
            self.faults.extend(tokens.iter().map(|&token| reason.at(token, &fault.message)));
        }
        self.faults.sort();
        // Clang takes a function whose first parameter has an unknown type for a variable.
        for next in 1..self.faults.len() {
            let (effect, cause) = (&self.faults[next - 1], &self.faults[next]);
            if effect.message == "variable has incomplete type 'void'"
                && cause.at < self.find_outside_brackets(effect.at + 2, &[",", ";"])
            {
                self.faults[next - 1] = Problem { at: effect.at, ..cause.clone() };
            }
        }
        // A name is declared before it is used, so one pass follows every chain.
        for extent in &self.device.extents {
            let outside = extent.range.clone().filter(|i| !extent.bodies.iter().any(|body| body.contains(i)));
            if let Some(problem) = outside.filter_map(|token| self.fault_in(token..token + 1)).next() {
                let names = extent.names.iter().filter(|name| &***name != "operator");
                self.invalid_names.extend(names.map(|name| (name.clone(), problem.clone())));
            }
        }
    }

    fn reason_for(&self, token: usize, message: &str) -> Reason {
        let mut nearby = self.words(token.saturating_sub(2)..token + 1);
        let is_library = |word: &str| {
            LIBRARY_WORDS.iter().any(|&start| word == start || start.len() > 4 && word.starts_with(start))
        };
        if message.contains("__global__ function") || LAUNCH_WORDS.iter().any(|word| message.contains(word)) {
            Reason::Launch
        } else if message.contains("asm") || message.contains("inline assembly") {
            Reason::Assembly
        } else if nearby.any(is_library) || message.contains("cooperative_groups") {
            Reason::Library
        } else {
            Reason::Invalid
        }
    }

    /// Every error in these tokens.
    pub fn faults_in(&self, span: Span) -> impl Iterator<Item = &Problem> {
        let first = self.faults.partition_point(|fault| fault.at < span.start);
        self.faults[first..].iter().take_while(move |fault| fault.at < span.end)
    }

    /// An error in these tokens, or in the declaration of a name that they use.
    pub fn fault_in(&self, span: Span) -> Option<Problem> {
        let next = self.faults.get(self.faults.partition_point(|fault| fault.at < span.start));
        let mut names = span.clone().filter(|&i| self.is_users(i) && (i == 0 || self.word(i - 1) != "."));
        next.filter(|fault| fault.at < span.end)
            .or_else(|| names.find_map(|i| self.invalid_names.get(self.word(i))))
            .cloned()
    }
}

/// The fold expressions, with their brackets.
fn folds(tokens: &TokenCursor<Rc<str>>) -> Vec<Span> {
    let is_operator = |token: usize| tokens.word(token).starts_with(|c| "+-*/%^&|<>,".contains(c));
    let fold = |dots: usize| {
        let (before, after) = (tokens.word(dots - 1), tokens.word(dots + 1));
        let is_fold = is_operator(dots - 1) && (after == ")" || after == before)
            || before == "(" && is_operator(dots + 1);
        let end = tokens.find_outside_brackets(dots, &[]);
        let start = tokens.partner(end)?;
        // After a name, the brackets are those of a function's parameters.
        let leading = tokens.word(start.wrapping_sub(1));
        (is_fold && tokens.word(start) == "(" && (!leading.starts_with(is_word) || leading == "return"))
            .then_some(start..end + 1)
    };
    (1..tokens.len()).filter(|&token| tokens.word(token) == "...").filter_map(fold).collect()
}

fn add_header(name: &str, seen: &mut HashSet<&'static str>, prelude: &mut String) {
    let Some(&(name, text)) = STUB_HEADERS.iter().find(|header| header.0 == name) else { return };
    if seen.insert(name) {
        text.lines().filter_map(Include::parse).for_each(|include| add_header(include.name, seen, prelude));
        prelude.extend(text.split_inclusive('\n').filter(|line| Include::parse(line).is_none()));
    }
}

fn write_words(
    words: &[Word],
    first: usize,
    line_of: &dyn Fn(&Word) -> u32,
    text: &mut String,
    starts: &mut Vec<(usize, usize)>,
) {
    for (word, token) in words.iter().zip(first..) {
        for pragma in word.pragmas.iter().filter(|pragma| pragma.contains("pack") || pragma.contains("clang"))
        {
            let _ = write!(text, "\n{pragma}\n");
        }
        starts.push((text.len(), token));
        // This text has other lines than the user's.
        match &*word.text {
            "__LINE__" => *text += &line_of(word).to_string(),
            other => *text += other,
        }
        text.push(if &*word.text == ";" { '\n' } else { ' ' });
    }
}
