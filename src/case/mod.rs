//! A case: CUDA source, a workload that drives its kernels, and the ports to compare with it.

pub(crate) mod application;
mod buffers;
pub(crate) mod builtin;
mod file;
mod foreign;
pub(crate) mod golden;
mod init;
mod interpreter;
mod load;
mod params;
pub(crate) mod rtm;
mod script;
mod speed;
mod syntax;
mod text;
pub(crate) mod tuning;
mod types;
pub(crate) mod write;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

pub(crate) use file::{Limits, Unchecked, schema};
pub(crate) use init::draft;
pub(crate) use interpreter::check_name;
pub(crate) use params::{Param, Params, escaped, interpolate};
use serde::{Deserialize, Serialize};
pub(crate) use speed::{Bench, Setting, Tunables, Work};
pub(crate) use types::from_c;

use crate::base::array::Array;
use crate::base::element::ElementType;
use crate::base::error::{Error, suggest};
use crate::base::verdict::Tolerance;
use crate::device::backend::{Api, Device, DeviceKind, Math, Program};
use crate::device::run::{Outcome, Run};
use crate::source::sources::Sources;

pub(crate) const DEFAULT_SET: &str = "default";

/// All that it takes to load a case again, in another process.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    pub path: PathBuf,
    /// The parameter set; the default one if `None`.
    pub set: Option<String>,
    pub overrides: Vec<(String, String)>,
    /// Ports from the command line: a name, and a file that is its source from now on.
    pub port_files: Vec<(String, PathBuf)>,
    /// Where `tune` keeps its settings for the case, unless they are to be ignored.
    pub tuning: Option<PathBuf>,
    /// A port, and tuned values for its own parameters. Overrides outrank them.
    pub tuned: Option<(String, Params)>,
}

/// A case with one set of parameters.
pub(crate) struct Case {
    pub request: Request,
    pub name: String,
    /// The parameter set and any overrides: `default`, `odd`, `default+nx=100`.
    pub variant: String,
    /// Every parameter set of the file.
    pub sets: Vec<String>,
    pub params: Params,
    /// Where the case's relative paths start.
    pub folder: PathBuf,
    /// Empty in an application case.
    pub reference: Code,
    pub application: Option<application::Application>,
    pub ports: Vec<Port>,
    pub workload: Box<dyn Workload>,
    pub tolerances: BTreeMap<String, Tolerance>,
    /// The observation that is the run's result.
    pub result: Option<String>,
    /// The record of this variant's golden, whether or not it exists.
    pub golden: Option<PathBuf>,
    pub limits: Limits,
    pub bench: Bench,
    /// Why the case may not be what the application does.
    pub unproven: Option<String>,
    /// What it does not cover.
    pub gaps: Vec<String>,
    pub uncaptured: BTreeMap<String, String>,
    pub unchecked: Unchecked,
    /// The source as OpenCL, and the warnings about it, once a port has needed them.
    pub migration: OnceCell<Result<(String, Vec<String>), Error>>,
}

/// Source files, and how to compile them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Code {
    pub sources: Sources,
    pub flags: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Port {
    pub name: String,
    pub expect: Expect,
    /// The launch sequence that it follows, if that is not the reference's.
    pub sequence: Option<String>,
    pub has_own_script: bool,
    /// The buffers that it declares, beside or in place of the case's.
    pub declared_buffers: Vec<String>,
    /// The one kind of device that it is meant for.
    pub only_on: Option<DeviceKind>,
    pub tunables: Tunables,
    pub work: BTreeMap<String, Work>,
    /// The same algorithm as CUDA source.
    pub in_cuda: Option<Code>,
    pub kind: PortKind,
}

#[derive(Clone, Debug)]
pub(crate) enum PortKind {
    OpenCl(Code),
    /// The reference's source, migrated for each run. A case with no ports has this one.
    Migrated,
    Program {
        build: Option<CommandLine>,
        command: CommandLine,
        params: Params,
    },
}

#[derive(Clone, Debug)]
pub(crate) enum CommandLine {
    /// Given to `sh` as it is.
    Shell(String),
    /// A program and its arguments, in which `${name}` is still to be replaced.
    Words(Vec<String>),
}

impl CommandLine {
    /// As far as they are known without a shell, and before `${name}` is replaced.
    pub fn words(&self) -> Vec<String> {
        match self {
            Self::Shell(line) => shlex::split(line).unwrap_or_default(),
            Self::Words(words) => words.clone(),
        }
    }
}

impl std::fmt::Display for CommandLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Shell(line) => f.write_str(line),
            Self::Words(words) => {
                let shown = |word: &String| {
                    if word.is_empty() || word.contains([' ', '"']) {
                        format!("{word:?}")
                    } else {
                        word.clone()
                    }
                };
                f.write_str(&words.iter().map(shown).collect::<Vec<_>>().join(" "))
            }
        }
    }
}

/// What a port must be in strict mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Expect {
    /// Any changed bit fails.
    Identical,
    /// Differences inside the limit pass.
    #[default]
    Equivalent,
}

/// What a workload asks of the program that it drives.
pub(crate) struct Needs {
    pub kernels: Vec<String>,
    pub symbols: Vec<String>,
    pub defines: Vec<(String, String)>,
}

pub(crate) type InputSink<'a> = dyn FnMut(&str, Array) -> Result<(), Error> + 'a;

/// Drives a run. `sequence` is a port's [`Port::sequence`], and `None` for the reference.
pub(crate) trait Workload {
    fn needs(&self, sequence: Option<&str>, device: &Device) -> Needs;
    /// The most threads in a block of any launch, as far as that is known before it runs.
    fn largest_block(&self, _sequence: Option<&str>) -> u64 {
        0
    }
    fn drive(&self, sequence: Option<&str>, run: Run) -> Result<Outcome, Error>;
    /// Gives each array that the reference starts from.
    fn inputs(&self, take: &mut InputSink<'_>) -> Result<(), Error>;
    /// The structs that its launches and buffers use, as a device of `api` has them.
    fn structs(&self, _api: Api) -> Vec<ElementType> {
        Vec::new()
    }
    /// What runs across and what runs down, if an observation is a seismic section, stored trace by trace.
    fn section_axes(&self, _observation: &str) -> Option<[&'static str; 2]> {
        None
    }
    /// The buffers that a port's own script has and the reference lacks.
    fn own_buffers(&self, _sequence: Option<&str>) -> Vec<String> {
        Vec::new()
    }
    /// The files that the inputs come from.
    fn input_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }
    /// Whether a parameter has the value that is taken when a case leaves it out. Goldens leave it out too.
    fn implies(&self, _parameter: &str) -> bool {
        false
    }
    /// The run's result, if these parameters end the run before the one that the case names.
    fn early_result(&self) -> Option<String> {
        None
    }
    /// Whatever else decides the results. A golden is stale once any of it changes.
    fn settings(&self) -> BTreeMap<String, String>;
}

/// Flags of either API that trade accuracy for speed. Strict mode leaves them out.
const LOOSENING_FLAGS: [&str; 12] = [
    "use_fast_math",
    "fmad",
    "ftz",
    "prec-div",
    "prec-sqrt",
    "cl-fast-relaxed-math",
    "cl-mad-enable",
    "cl-unsafe-math-optimizations",
    "cl-finite-math-only",
    "cl-no-signed-zeros",
    "cl-denorms-are-zero",
    "ffp-contract",
];

pub(crate) fn loosens(flag: &str) -> bool {
    LOOSENING_FLAGS.iter().any(|known| flag.trim_start_matches('-').starts_with(known))
}

impl Port {
    /// One that follows the reference's launches, and declares nothing of its own.
    pub fn plain(name: String, expect: Expect, kind: PortKind) -> Self {
        Self {
            name,
            expect,
            sequence: None,
            has_own_script: false,
            declared_buffers: Vec::new(),
            only_on: None,
            tunables: Tunables::default(),
            work: BTreeMap::new(),
            in_cuda: None,
            kind,
        }
    }

    pub fn runs_on_opencl(&self) -> bool {
        !matches!(self.kind, PortKind::Program { .. })
    }

    /// Whether it runs on a device without being asked for by name.
    pub fn is_meant_for(&self, device: &Device) -> bool {
        self.only_on.is_none_or(|kind| kind == device.kind)
    }
}

impl Code {
    pub fn program(&self, math: Math, needs: Needs) -> Program {
        let flags =
            self.flags.iter().filter(|flag| math == Math::Default || !loosens(flag)).cloned().collect();
        let mut sources = self.sources.clone();
        sources.defines.extend(needs.defines);
        Program { sources, flags, math, kernels: needs.kernels, symbols: needs.symbols, probe: None }
    }
}

impl Case {
    /// Refuses a case that is marked `unproven`, for a command that could otherwise pass a port of it.
    pub fn require_proven(&self) -> Result<(), Error> {
        let Some(why) = &self.unproven else { return Ok(()) };
        let message = format!(
            "the case is not proven, so no port of it can pass: {why}\n\
             remove `unproven` from {} once the case does what your program does",
            self.request.path.display()
        );
        Err(Error::new(crate::base::error::ErrorKind::NoVerdict, message))
    }

    /// Refuses an application case, for a command that works on kernels.
    pub fn require_kernels(&self, command: &str) -> Result<(), Error> {
        if self.application.is_none() {
            return Ok(());
        }
        Err(Error::bad_input(format!(
            "`{command}` works on kernels, and `{}` is an application case, which knows only what programs write\n\
             `portproof capture` makes a case of the application's kernels",
            self.name
        )))
    }

    pub fn port(&self, name: &str) -> Result<&Port, Error> {
        self.ports.iter().find(|port| port.name == name).ok_or_else(|| {
            let known = self.ports.iter().map(|port| &port.name);
            Error::bad_input(format!("`{}` has no port `{name}`{}", self.name, suggest(name, known)))
        })
    }

    /// The source and launch sequence of a port, or of the reference. A port that is still to be migrated has the reference's.
    pub fn code(&self, port: Option<&str>) -> Result<(&Code, Option<&str>), Error> {
        match port.map(|name| self.port(name)).transpose()? {
            None => Ok((&self.reference, None)),
            Some(Port { kind: PortKind::OpenCl(code), sequence, .. }) => Ok((code, sequence.as_deref())),
            Some(Port { kind: PortKind::Migrated, .. }) => Ok((&self.reference, None)),
            Some(Port { name, .. }) => {
                Err(Error::bad_input(format!("the port `{name}` is a program, which only `check` runs")))
            }
        }
    }

    /// As [`Case::code`], but with a port's CUDA form on any device other than OpenCL's.
    pub fn code_on(&self, port: Option<&str>, api: Api) -> Result<(&Code, Option<&str>), Error> {
        let (code, sequence) = self.code(port)?;
        let (Some(name), Api::Cuda | Api::Host) = (port, api) else { return Ok((code, sequence)) };
        let lacking = || Error::bad_input(format!("the port `{name}` runs on OpenCL, not on {}", api.name()));
        Ok((self.port(name)?.in_cuda.as_ref().ok_or_else(lacking)?, sequence))
    }

    /// The user's limit for an observation, and its key. A struct's field has its buffer's, unless it has its own.
    pub fn tolerance(&self, observed: &str) -> Option<(&String, Tolerance)> {
        let entry =
            |name: &str| self.tolerances.get_key_value(name).map(|(name, tolerance)| (name, *tolerance));
        entry(observed).or_else(|| entry(observed.split('.').next()?))
    }

    /// The case and its variant, as messages name them.
    pub fn title(&self) -> String {
        title(&self.name, &self.variant)
    }
}

pub(crate) fn title(name: &str, variant: &str) -> String {
    if variant == DEFAULT_SET { name.to_owned() } else { format!("{name} [{variant}]") }
}

/// What a command can name beside the parameters.
pub(crate) const PLACEHOLDERS: [&str; 4] = ["inputs", "outputs", "scratch", "math"];

/// The environment variable that gives a command a placeholder or a parameter.
pub(crate) fn variable_for(name: &str) -> String {
    if PLACEHOLDERS.contains(&name) {
        format!("PORTPROOF_{}", name.to_uppercase())
    } else {
        format!("PORTPROOF_PARAM_{name}")
    }
}
