//! From a [`Program`] to loaded code.
//!
//! A program has two builds. The watched one reports every memory access; the plain one is made when
//! a launch first goes unwatched. The program's variables live in whichever ran last.

use std::fmt::Write;
use std::sync::Arc;

use tempfile::NamedTempFile;

use super::compiler::Accesses;
use super::compiler::Toolchain;
use super::errors;
use super::flags::BuildOptions;
use super::hooks::HOOKS;
use super::launch::GridOutcome;
use super::library::Library;
use super::rewrite::{self, INCLUDE_MARK, Rewritten};
use super::sampling::Sampler;
use crate::device::backend::{
    Api, BackendError, Built, Compiler, Kernel, Launch, Memory, Program, Symbol, cxx, texture,
};
use crate::device::probe::Schedule;
use crate::source::frontend::{self, DeviceCode};
use crate::source::kernel_names;
use crate::source::sources::{Include, Sources};
use crate::source::{lexer, library};

/// The texts of files in a folder, each under a `#line` that sets it apart from the user's code.
macro_rules! headers {
    ($($name:literal),*) => {
        concat!($("#line 1 \"<portproof>/", $name, "\"\n", include_str!(concat!("prelude/", $name))),*)
    };
}

const PRELUDE: [&str; 5] = [
    "#define PORTPROOF_DEVICE\n",
    library::C_LIMITS,
    library::BUILT_IN_LIMITS,
    library::TYPE_TRAITS,
    headers!(
        "std.h",
        "vectors.h",
        "threads.h",
        "sanitizers.h",
        "library.h",
        "math.h",
        "intrinsics.h",
        "atomics.h",
        "warps.h",
        "textures.h"
    ),
];
/// The toolkit's headers that are played. Each is compiled only if it is included, so that its names stay free.
const TOOLKIT: &[(&[&str], &str)] = &[
    (&["cuda_fp16.h", BFLOAT16, FP8], headers!("half.h", "narrow.h")),
    (&[FP8], library::FP8),
    (&["cooperative_groups.h", "cooperative_groups/reduce.h"], headers!("groups.h")),
    (&["cuComplex.h"], headers!("complex.h")),
    (&["math_constants.h"], ""),
    (&["portproof_wide.h"], headers!("wide.h")),
    (&[VIEWS], headers!("views.h")),
];
/// A widened source that includes this must report its accesses, to [`super::views`].
const VIEWS: &str = "portproof_views.h";
const BFLOAT16: &str = "cuda_bf16.h";
const FP8: &str = "cuda_fp8.h";
/// Comes between the user's code and the names that are asked of it, which may use the user's macros.
const NAME_MARK: &str = "portproof_asks_for";
const MAX_ATTEMPTS: usize = 6;

pub(super) struct Module {
    options: BuildOptions,
    source: String,
    kernels: Vec<(String, Sampler)>,
    symbols: Vec<String>,
    watched: Arc<Library>,
    plain: Option<Arc<Library>>,
    current: Arc<Library>,
    /// Whether memory may hold an address inside the watched build, which then runs every launch.
    is_pinned: bool,
}

impl Module {
    pub fn build(toolchain: &Toolchain, program: &Program) -> Result<(Self, Built), BackendError> {
        let options = BuildOptions::of(program)?;
        let flags = toolchain.meaning(&options)?;
        let mut code = frontend::device_code(&options.sources.with_device_libraries())?;
        code.text = program.probed(code.text, Api::Host)?;
        let asked: Vec<&String> = program.kernels.iter().chain(&program.symbols).collect();
        let preprocessed = toolchain.preprocess(&options, &marked(&code.text, &options.sources, &asked))?;
        let mut parts = preprocessed.split(NAME_MARK);
        let users_part = parts.next().unwrap_or_default();
        let mut expanded =
            parts.map(|part| part.lines().filter(|line| !line.starts_with('#')).collect::<String>());
        let mut existing = |names: &[String], listed: &[String]| -> (Vec<String>, Vec<String>) {
            let both = names.iter().cloned().zip(&mut expanded);
            both.filter(|(_, expanded)| may_exist(expanded, listed, &code)).unzip()
        };
        let (kernel_names, kernels) = existing(&program.kernels, &code.kernels);
        let (symbol_names, symbols) = existing(&program.symbols, &code.symbols);

        let (source, file) = compile(toolchain, &options, users_part, &kernels, &symbols)?;
        let watched = Arc::new(Library::load(&HOOKS, file, kernels.len(), symbols.len())?);
        let kernel = |(index, name): (usize, &String)| Kernel {
            name: name.clone(),
            parameters: cxx::parameters(&watched.kernels[index].table),
            embedded: Vec::new(),
            flat_axes: String::new(),
            block_threads: 1024,
            required_block: None,
            static_shared_bytes: watched.kernels[index].shared_bytes,
        };
        let symbol = |(index, name): (usize, &String)| Symbol {
            name: name.clone(),
            memory: Memory(index),
            bytes: watched.symbols[index].span.len(),
            scalar: cxx::symbol_scalar(&watched.symbols[index].table),
        };
        let built = Built {
            kernels: kernel_names.iter().enumerate().map(kernel).collect(),
            symbols: symbol_names.iter().enumerate().map(symbol).collect(),
            known_kernels: code.kernels,
            compiler: Compiler { name: toolchain.name.clone(), flags },
        };
        let kernels = kernel_names.into_iter().map(|name| (name, Sampler::default())).collect();
        let current = watched.clone();
        Ok((
            Self {
                options,
                source,
                kernels,
                symbols: symbol_names,
                watched,
                plain: None,
                current,
                is_pinned: false,
            },
            built,
        ))
    }

    /// How many of the first [`Memory`] handles are symbols.
    pub fn symbols(&self) -> usize {
        self.symbols.len()
    }

    pub fn truncates(&self) -> bool {
        self.options.truncates
    }

    pub fn lists_races(&self) -> bool {
        self.options.lists_races
    }

    pub fn kernel_name(&self, kernel: usize) -> &str {
        &self.kernels[kernel].0
    }

    pub fn symbol_address(&self, index: usize) -> usize {
        self.current.symbols[index].span.start
    }

    pub fn require_writable(&self, memory: usize) -> Result<(), BackendError> {
        match self.watched.symbols.get(memory) {
            Some(symbol) if !symbol.is_writable => Err(BackendError::Unsupported(format!(
                "`{}` is const, so a compiler may have copied its value into the code; drop `const` to set it",
                self.symbols[memory]
            ))),
            _ => Ok(()),
        }
    }

    /// The build that is to run `launch`, and whether that is the watched one.
    pub fn prepare(
        &mut self,
        toolchain: &Toolchain,
        launch: &Launch,
    ) -> Result<(Arc<Library>, bool), BackendError> {
        if !self.options.is_watched {
            return Ok((self.current.clone(), false));
        }
        let is_due = self.kernels[launch.kernel].1.is_due(launch.grid, launch.block);
        if !is_due && self.plain.is_none() {
            self.is_pinned |= self.watched.points_at_itself();
        }
        let is_watched = is_due || self.is_pinned;
        if !is_watched && self.plain.is_none() {
            let file = toolchain.compile(&self.options, &self.source, Accesses::Unseen)?;
            self.plain = Some(Arc::new(Library::load(&HOOKS, file, self.kernels.len(), self.symbols())?));
        }
        let next = if is_watched { &self.watched } else { self.plain.as_ref().unwrap_or(&self.watched) };
        if !Arc::ptr_eq(next, &self.current) {
            next.take_variables_of(&self.current);
            self.current = next.clone();
        }
        Ok((self.current.clone(), is_watched))
    }

    /// The order in which one worker runs the kernel, or `None` if its blocks may run in parallel.
    /// Atomics always have an order, so that every run gives the same bits.
    pub fn schedule(&self, kernel: usize) -> Option<Schedule> {
        self.options.schedule.or(self.watched.kernels[kernel].has_atomics.then_some(Schedule::Forward))
    }

    pub fn conclude(&mut self, launch: &Launch, outcome: &GridOutcome) {
        self.kernels[launch.kernel].1.spend(outcome.accesses);
        self.is_pinned |= outcome.stored_own_address;
    }
}

#[cfg(test)]
impl Module {
    pub fn sampler(&mut self, kernel: usize) -> &mut Sampler {
        &mut self.kernels[kernel].1
    }

    pub fn is_watching(&self) -> bool {
        Arc::ptr_eq(&self.current, &self.watched)
    }
}

/// The text to preprocess: CUDA's macros, the code with its includes marked, and the names asked for.
fn marked(code: &str, sources: &Sources, names: &[&String]) -> String {
    let mut text =
        [headers!("macros.h"), library::C_LIMITS, library::BUILT_IN_LIMITS, &sources.architecture_lines()]
            .concat();
    if code.lines().filter_map(Include::parse).any(|include| include.name == "math_constants.h") {
        text += library::MATH_CONSTANTS;
    }
    for line in code.lines() {
        let _ = match Include::parse(line) {
            Some(include) => writeln!(text, "{INCLUDE_MARK} {:?};", include.name),
            None => writeln!(text, "{line}"),
        };
    }
    names.iter().fold(text, |text, name| format!("{text}\n{NAME_MARK} {}", name.replace('\n', " ")))
}

/// Where the front end's lists are not complete, the compiler decides about any name that the text holds.
fn may_exist(name: &str, listed: &[String], code: &DeviceCode) -> bool {
    let qualified: String = kernel_names::base(name).split_whitespace().collect();
    let last = qualified.rsplit("::").next().unwrap_or_default();
    listed.iter().any(|other| other == qualified.trim_start_matches("::"))
        || (!code.lists_are_complete && code.text.contains(last))
}

/// cuda_bf16.h has all that cuda_fp16.h has, under other names.
fn bfloat16() -> String {
    const CHANGES: [(&str, &str); 7] = [
        ("half", "bfloat16"),
        ("HALF", "BFLOAT16"),
        ("0x7c00", "0x7f80"),
        ("0xfc00", "0xff80"),
        (" bfloat16, __nv_bfloat16,", ""),
        (" bfloat162, __nv_bfloat162,", ""),
        (
            "__bfloat16() = default;",
            "__bfloat16() = default; explicit __bfloat16(__half x) : __bfloat16(float(x)) {}",
        ),
    ];
    let renamed =
        CHANGES.iter().fold(headers!("narrow.h").to_owned(), |text, (from, to)| text.replace(from, to));
    let types = ["16", "162", "16_raw", "162_raw"];
    let begin = types.map(|name| format!("#define __bfloat{name} __nv_bfloat{name}\n")).concat();
    let end = types.map(|name| format!("#undef __bfloat{name}\n")).concat();
    format!("{}{begin}{renamed}{end}", headers!("bfloat16.h"))
}

fn assemble(code: &Rewritten, kernels: &[String], symbols: &[String]) -> String {
    let is_included = |names: &[&str]| names.iter().any(|&name| code.includes.contains_key(name));
    let mut text = PRELUDE.concat();
    if lexer::split(&code.text).iter().any(|word| lexer::listed(library::INTRINSIC_WORDS, word)) {
        text += library::INTRINSICS;
    }
    text.extend(TOOLKIT.iter().filter(|(names, _)| is_included(names)).map(|(_, header)| *header));
    if is_included(&[BFLOAT16, FP8]) {
        text += &bfloat16();
    }
    text += texture::references(&code.text);
    text += &code.text;
    text += &cxx::tables(kernels, symbols);
    for (index, name) in kernels.iter().enumerate() {
        let _ = writeln!(text, "PORTPROOF_KERNEL(portproof_kernel_{index}, {})", kernel_names::address(name));
        let _ =
            writeln!(text, "PORTPROOF_SYMBOL(portproof_kernel_{index}_table, {})", cxx::kernel_table(index));
    }
    for (index, name) in symbols.iter().enumerate() {
        let _ = writeln!(text, "PORTPROOF_SYMBOL(portproof_symbol_{index}, {name})");
        let _ =
            writeln!(text, "PORTPROOF_SYMBOL(portproof_symbol_{index}_table, {})", cxx::symbol_table(index));
    }
    text
}

/// The source that builds, and its watched build. A function that the compiler objects to is declined
/// in the next attempt, so that the other kernels still run.
fn compile(
    toolchain: &Toolchain,
    options: &BuildOptions,
    code: &str,
    kernels: &[String],
    symbols: &[String],
) -> Result<(String, NamedTempFile), BackendError> {
    let (mut objections, mut attempts) = (Vec::new(), 0);
    loop {
        let rewritten = rewrite::rewrite(code, &objections)?;
        let source = assemble(&rewritten, kernels, symbols);
        let reports_accesses = options.is_watched || rewritten.includes.contains_key(VIEWS);
        let log = match toolchain.compile(
            options,
            &source,
            if reports_accesses { Accesses::Reported } else { Accesses::Unseen },
        ) {
            Err(BackendError::Build { log }) => log,
            other => return other.map(|file| (source, file)),
        };
        let is_played = |header: &str| TOOLKIT.iter().any(|(names, _)| names.contains(&header));
        let library = rewritten.includes.iter().find(|(header, _)| !is_played(header));
        let found = errors::objections(&log);
        attempts += 1;
        let why = match (found.first(), library) {
            (Some(first), _) if attempts < MAX_ATTEMPTS && !objections.contains(first) => {
                objections.extend(found);
                continue;
            }
            (_, Some((header, place))) => {
                format!("{place}: <{header}> is not played, and the source does not build without it:\n{log}")
            }
            (Some(first), None) => format!("{}: {}", first.place, first.why),
            (None, None) => return Err(BackendError::Build { log }),
        };
        return Err(BackendError::Unsupported(why));
    }
}
