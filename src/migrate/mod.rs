//! From CUDA source to OpenCL C 1.2 that people can read.
//!
//! A kernel that is reported as migrated has been type-checked as OpenCL, and means the same as the CUDA.
//! Whatever is not handled deliberately refuses the kernels that reach it, and no others.
//!
//! The stages share the [`tree`], and each knows only those before it:
//!
//! 1. [`source`] takes the device code from the front end, and [`read`] has libclang type it into a tree.
//! 2. [`analysis`] finds what needs barriers, where pointers lead and which work-items take which path.
//! 3. [`lower`] rewrites the tree, pass by pass, until OpenCL runs it as CUDA does.
//! 4. [`print`] writes it in the author's layout, and type-checks the file.

mod analysis;
mod builtins;
mod clang;
pub(crate) mod cpu_form;
mod desugar;
mod directives;
pub(crate) mod host_header;
mod lower;
pub(crate) mod nesting;
mod print;
pub(crate) mod program;
pub(crate) mod project;
mod read;
mod remark;
mod source;
mod tree;
mod warps;

use std::path::{Path, PathBuf};

use serde::Serialize;

use self::analysis::Analysis;
use self::analysis::spaces::StructCopies;
use self::clang::Clang;
use self::read::KernelEntry;
pub(crate) use self::remark::Remark;
use self::remark::{Problem, Reason, Refusable};
use self::source::Source;
use self::tree::{DeviceProgram, Launcher};
use crate::base::error::{Error, ErrorKind, suggest};
use crate::source::frontend::plain_name;
use crate::source::frontend::tokens::{self, DeviceTokens};
use crate::source::kernel_names;
use crate::source::manifest::Note;
use crate::source::sources::Sources;

/// The tree is walked by recursion, to a depth that the reader limits.
const STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Translation {
    /// OpenCL C with every kernel that was not refused. It is empty if there is none.
    pub text: String,
    pub kernels: Vec<MigratedKernel>,
    /// The `__device__` and `__constant__` variables that the port's kernels use.
    pub variables: Vec<HostVariable>,
}

#[derive(Clone, Debug)]
pub(crate) struct HostVariable {
    /// The port's name for its buffer.
    pub name: String,
    /// What the port's code calls it, which differs if it holds pointers.
    pub name_in_code: String,
    pub bytes: u64,
    pub is_texture: bool,
    /// `None` for a static variable of a function, which the host cannot name.
    pub cuda_name: Option<String>,
    /// Its place among the parameters of the kernel that gives variables their first values.
    pub initialiser_parameter: Option<usize>,
}

/// A kernel, or one instance of a template.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct MigratedKernel {
    pub cuda_name: String,
    /// As in `void (float *, int)`.
    #[serde(skip)]
    pub cuda_type: String,
    /// `None` if it was refused.
    pub opencl_name: Option<String>,
    #[serde(serialize_with = "as_text")]
    pub file: PathBuf,
    pub line: u32,
    pub parameters: Vec<PortParameter>,
    pub warnings: Vec<Remark>,
    pub refusals: Vec<Remark>,
    /// `None` if it was refused.
    pub needs: Option<Needs>,
}

/// What a migrated kernel asks of a device, and of its launches.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Needs {
    pub fp64: bool,
    pub int64_atomics: bool,
    /// The block that `__launch_bounds__` says it is meant for.
    pub block_threads: Option<u64>,
    /// The axes along which a block may have only one thread, as in `yz`.
    pub flat_axes: String,
    /// Besides what a launch adds.
    pub local_bytes: u64,
    /// The part of that which is the author's.
    #[serde(skip)]
    pub shared_bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct PortParameter {
    pub name: String,
    /// As the kernel declares it, so it may be one of the author's types.
    pub opencl_type: String,
    /// Of the parameter itself: 8 for a pointer.
    pub bytes: u64,
    pub is_pointer: bool,
    #[serde(skip)]
    pub is_texture: bool,
    /// It comes in a buffer where the device takes few bytes of parameters.
    #[serde(skip)]
    pub is_large: bool,
    /// `None` for one of the author's.
    pub added: Option<Added>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub(crate) enum Added {
    /// A buffer that stands for a `__device__` or `__constant__` variable.
    Variable {
        cuda_name: String,
        bytes: u64,
    },
    DynamicShared,
    /// The buffer for what a kernel of a whole program prints.
    Messages,
    /// A pointer that CUDA has inside a struct parameter, or inside a variable.
    Pointer {
        /// The port's name of that parameter or variable.
        #[serde(rename = "holder")]
        container: String,
        offset: u64,
        /// As in `.rows[2]`. It is empty if the variable is the pointer.
        member: String,
    },
}

fn as_text<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// Translates the kernels and template instances with these names, or all that can be found if there are none.
pub(crate) fn translate(sources: &Sources, kernels: &[String]) -> Result<Translation, Error> {
    let translation = on_large_stack(|| {
        let device = shallow_tokens(sources)?;
        let is_known =
            |name: &&String| device.kernels.iter().any(|kernel| kernel.name == kernel_names::base(name));
        if let Some(name) = kernels.iter().find(|name| !is_known(name)) {
            let known = suggest(kernel_names::base(name), device.kernels.iter().map(|kernel| &kernel.name));
            return Err(Error::bad_input(format!("the sources have no kernel `{name}`{known}")));
        }
        let wanted = if kernels.is_empty() { WantedKernels::All } else { WantedKernels::OnlyNamed };
        translate_tokens(device, sources, kernels, wanted, Launcher::Any)
    });
    translation?
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread
            .map_err(|error| Error::new(ErrorKind::NoVerdict, format!("cannot start a thread: {error}")))?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

#[derive(Clone, Copy, PartialEq)]
enum WantedKernels {
    /// The named kernels, and every other that can be found.
    All,
    OnlyNamed,
}

fn translate_tokens(
    device: DeviceTokens,
    sources: &Sources,
    named: &[String],
    wanted: WantedKernels,
    launcher: Launcher,
) -> Result<Translation, Error> {
    if device.kernels.is_empty() {
        return Ok(Translation::default());
    }
    let clang = Clang::load()?;
    let mut source = Source::new(device, sources);
    let (program, entries, analysis) = read_and_analyse(&clang, &mut source, named, wanted, launcher);
    let input = print::PrinterInput::new(&program, &source, &analysis);
    Ok(Translator { clang: &clang, source: &source, input: &input }.run(&entries))
}

fn read_and_analyse(
    clang: &Clang,
    source: &mut Source,
    named: &[String],
    wanted: WantedKernels,
    launcher: Launcher,
) -> (DeviceProgram, Vec<KernelEntry>, Analysis) {
    let instances: Vec<String> = named.iter().filter(|name| name.contains(['<', '('])).cloned().collect();
    let search = if wanted == WantedKernels::All || instances.len() < named.len() {
        read::Instances::AlsoLaunched
    } else {
        read::Instances::OnlyGiven
    };
    let (mut program, mut entries) = read::read(clang, source, &instances, search);
    program.launcher = launcher;

    if wanted == WantedKernels::OnlyNamed {
        entries.retain(|entry| {
            named.iter().any(|name| *name == entry.name || name == kernel_names::base(&entry.name))
        });
    }
    let mut seen = std::collections::HashSet::new();
    entries.retain(|entry| seen.insert((plain_name(&entry.name), entry.name.replace(' ', ""), entry.at)));
    let kernels: Vec<_> = entries.iter().filter_map(|entry| entry.function.clone().ok()).collect();
    let analysis = Analysis::of(&mut program, source, &kernels);
    (program, entries, analysis)
}

/// The tree of each of the author's functions as it was read, and after each pass that changes it.
pub(crate) fn dump_passes(sources: &Sources, instances: &[String]) -> Result<String, Error> {
    on_large_stack(|| {
        let clang = Clang::load()?;
        let mut source = Source::new(shallow_tokens(sources)?, sources);
        let (program, entries, _) =
            read_and_analyse(&clang, &mut source, instances, WantedKernels::All, Launcher::Any);
        let kernels: Vec<_> = entries.iter().filter_map(|entry| entry.function.clone().ok()).collect();
        Ok(lower::dump_passes(&program, &source, &kernels))
    })?
}

/// The device code, if it is not nested too deeply to be read.
fn shallow_tokens(sources: &Sources) -> Result<DeviceTokens, Error> {
    let device = tokens::device_tokens(sources)?;
    match nesting::excess(&device) {
        Some(place) => Err(Error::new(ErrorKind::Build, format!("{place}: {}", nesting::TOO_DEEP))),
        None => Ok(device),
    }
}

/// Tries one copy of each struct, and then one for each kind of memory that its pointers lead into.
fn with_any_structs<T>(attempt: impl Fn(StructCopies) -> Refusable<T>) -> Refusable<T> {
    attempt(StructCopies::One).or_else(|problem| match problem.reason {
        Reason::AddressSpace => attempt(StructCopies::PerSpace).map_err(|_| problem),
        _ => Err(problem),
    })
}

/// The warnings and the needs of a kernel, or the first thing that refuses it.
type Acceptance = Refusable<(std::collections::BTreeSet<Problem>, Needs)>;

fn accepted<'e>(entries: &'e [KernelEntry], outcomes: &[Acceptance]) -> Vec<&'e KernelEntry> {
    entries.iter().zip(outcomes).filter(|(_, outcome)| outcome.is_ok()).map(|(entry, _)| entry).collect()
}

struct Translator<'a> {
    clang: &'a Clang,
    source: &'a Source,
    input: &'a print::PrinterInput<'a>,
}

impl Translator<'_> {
    fn print(&self, entries: &[&KernelEntry], copies: StructCopies) -> Result<print::Printed, Problem> {
        let kernels = entries.iter().map(|entry| Ok((entry.name.as_str(), entry.function.clone()?)));
        let mut printed = print::print(self.input, &kernels.collect::<Result<Vec<_>, Problem>>()?, copies)?;
        // A case tells overloads apart by their parameters.
        for (entry, (own, _)) in entries.iter().zip(&printed.kernels) {
            if self.source.device.kernels.iter().filter(|kernel| kernel.name == entry.name).count() > 1 {
                let cuda = kernel_names::of_overload(&entry.name, &entry.cuda_type);
                printed.notes.push(Note::Kernel { cuda, own: own.clone() });
            }
        }
        Ok(printed)
    }

    fn build(&self, entries: &[&KernelEntry]) -> Result<(String, print::Printed), Problem> {
        with_any_structs(|copies| self.assemble(entries, self.print(entries, copies)?))
    }

    /// A fault is laid to the last kernel.
    fn assemble(
        &self,
        entries: &[&KernelEntry],
        output: print::Printed,
    ) -> Result<(String, print::Printed), Problem> {
        let text = print::assemble(self.clang, self.source, &output).map_err(|fault| {
            let reason =
                if fault.contains("address space") { Reason::AddressSpace } else { Reason::Rejected };
            reason.at(
                entries.last().map_or(0, |last| last.at),
                format!("the translation does not build: {fault}"),
            )
        })?;
        Ok((text, output))
    }

    fn refusals(&self, entry: &KernelEntry, first: Problem) -> Vec<Remark> {
        let all = match entry.function {
            Ok(kernel) => print::refusals(self.input, kernel, first),
            Err(_) => vec![first],
        };
        all.iter().map(|problem| self.source.remark(problem)).collect()
    }

    /// Builds the accepted kernels together. If that fails, refuses those that are to blame, and builds the rest.
    fn build_accepted(
        &self,
        entries: &[KernelEntry],
        outcomes: &mut [Acceptance],
    ) -> Refusable<(String, print::Printed)> {
        // Most files build at once.
        if let Ok(built) = self.build(&accepted(entries, outcomes)) {
            return Ok(built);
        }
        for (entry, outcome) in entries.iter().zip(outcomes.iter_mut()).filter(|(_, outcome)| outcome.is_ok())
        {
            if let Err(problem) = self.build(&[entry]) {
                *outcome = Err(problem);
            }
        }
        if let Ok(built) = self.build(&accepted(entries, outcomes)) {
            return Ok(built);
        }
        // Each builds alone, so one clashes with those before it.
        for last in 0..entries.len() {
            if outcomes[last].is_ok()
                && let Err(problem) = self.build(&accepted(entries, &outcomes[..=last]))
            {
                outcomes[last] = Err(problem);
            }
        }
        self.build(&accepted(entries, outcomes))
    }

    fn run(&self, entries: &[KernelEntry]) -> Translation {
        let mut outcomes: Vec<_> = entries
            .iter()
            .map(|entry| {
                let output = with_any_structs(|copies| self.print(&[entry], copies))?;
                let needs = output.needs(self.source);
                Ok((output.warnings, needs))
            })
            .collect();
        let built = self.build_accepted(entries, &mut outcomes);
        let (text, output) = built.ok().filter(|(_, output)| !output.kernels.is_empty()).unwrap_or_default();
        let mut written = output.kernels.into_iter();
        let describe = |(entry, outcome): (&KernelEntry, Acceptance)| {
            let place = self.source.device.place(&self.source.device.words[entry.at]);
            let (opencl_name, parameters) = outcome.as_ref().ok().and_then(|_| written.next()).unzip();
            MigratedKernel {
                cuda_name: entry.name.clone(),
                cuda_type: entry
                    .cuda_type
                    .replace("(anonymous namespace)::", "")
                    .replace("__texture", "cudaTextureObject_t"),
                opencl_name,
                file: place.file,
                line: place.line,
                parameters: parameters.unwrap_or_default(),
                warnings: outcome
                    .iter()
                    .flat_map(|(warnings, _)| warnings)
                    .map(|warning| self.source.remark(warning))
                    .collect(),
                needs: outcome.as_ref().ok().map(|(_, needs)| needs.clone()),
                refusals: outcome.err().map_or(Vec::new(), |first| self.refusals(entry, first)),
            }
        };
        Translation {
            text,
            kernels: entries.iter().zip(outcomes).map(describe).collect(),
            variables: output.variables,
        }
    }
}
