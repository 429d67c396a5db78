//! A worker's task: runs a port on a real device, and lists its launches or saves some of them.
//!
//! Each is on disk before it starts, so one that crashes the worker is not lost.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::array::{Array, Scalar};
use crate::backend::{
    self, Address, Argument, Backend, BackendError, Built, Device, Kernel, Launch, Memory, ParameterKind,
    Program, ValueType,
};
use crate::case::{Case, Request};
use crate::error::{Error, ErrorKind};
use crate::run::{Instruments, Listener, Observation, Progress, Run};

const LIST: &str = "launches.jsonl";
/// Room after each buffer, so that a small overrun does not end the run.
const SLACK_BYTES: usize = 16 << 10;

#[derive(Serialize, Deserialize)]
pub(crate) struct Trace {
    pub(super) request: Request,
    pub(super) port: String,
    pub(super) device: Device,
    pub(super) folder: PathBuf,
    /// The launches of each kernel to save. With `None`, all are listed.
    pub(super) wanted: Option<BTreeMap<String, BTreeSet<u64>>>,
    /// A launch that can reach more is saved without its memory.
    pub(super) most_bytes: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Listed {
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub integers: Vec<i64>,
}

/// A launch. The memory that it starts from is in files beside it.
#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub arguments: Vec<SavedArgument>,
    /// The allocation of each of the port's variables.
    pub variables: BTreeMap<String, usize>,
    /// The size of each allocation that it can reach.
    pub allocations: BTreeMap<usize, usize>,
    most_bytes: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) enum SavedArgument {
    Pointer { allocation: usize, offset_bytes: usize },
    Null,
    Value(Vec<u8>),
    Local(usize),
}

/// `kernel` is its position among the wanted ones, since a name may be too long for a file.
pub(super) fn saved_path(folder: &Path, kernel: usize, number: u64) -> PathBuf {
    folder.join(format!("{kernel}-{number}.json"))
}

pub(super) fn contents_path(saved: &Path, allocation: usize) -> PathBuf {
    saved.with_extension(allocation.to_string())
}

/// There is no list if the port crashed before its first launch.
pub(super) fn listed(folder: &Path) -> impl Iterator<Item = Listed> {
    let lines = File::open(folder.join(LIST)).into_iter().flat_map(|file| BufReader::new(file).lines());
    lines.map_while(|line| serde_json::from_str(&line.ok()?).ok())
}

impl Saved {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let saved: Option<Self> = fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        match saved {
            None => Err(Error::new(ErrorKind::NoVerdict, "a second run of the port did not come to it")),
            Some(saved) if saved.bytes() > saved.most_bytes => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "its buffers have {} bytes, and the sanitizer takes {} MiB",
                    saved.bytes(),
                    saved.most_bytes >> 20
                ),
            )),
            Some(saved) => Ok(saved),
        }
    }

    fn bytes(&self) -> usize {
        self.allocations.values().sum()
    }

    pub fn offsets(&self) -> impl Iterator<Item = (usize, usize)> {
        self.arguments.iter().filter_map(|argument| match *argument {
            SavedArgument::Pointer { allocation, offset_bytes } => Some((allocation, offset_bytes)),
            _ => None,
        })
    }
}

/// The variables that a migrated port describes. A launch can depend on one that the case never names.
fn variables(program: &Program) -> Vec<String> {
    let text = program.sources.with_headers().unwrap_or_default();
    let described = text.lines().filter_map(|line| line.trim().strip_prefix("// portproof: variable "));
    described.filter_map(|rest| Some(rest.split_once(" has ")?.0.to_owned())).collect()
}

impl Trace {
    pub fn execute(self, mut program: Program, on_progress: Box<dyn FnMut(Progress)>) -> Result<(), Error> {
        let case = Case::load(self.request.clone())?;
        let (_, sequence) = case.code(Some(&self.port))?;
        program.symbols.extend(variables(&program));
        let (kernels, variables, sizes, launches) = Default::default();
        let inner = backend::open(self.device.clone())?;
        let list = File::options().append(true).create(true).open(self.folder.join(LIST)).map_err(no_room)?;
        let tracer = Tracer { inner, trace: self, list, kernels, variables, sizes, launches };
        let run = Run::start(Box::new(tracer), &program, Box::new(Unobserved(on_progress)))?;
        #[allow(clippy::needless_update, reason = "every other instrument is off")]
        let instruments = Instruments { unguarded: true, ..Instruments::default() };
        case.workload.drive(sequence, run.with(&instruments, None)).map(drop)
    }
}

fn no_room(error: io::Error) -> BackendError {
    BackendError::Unavailable(format!("cannot save a launch: {error}; set TMPDIR to a folder with room"))
}

struct Unobserved(Box<dyn FnMut(Progress)>);

impl Listener for Unobserved {
    fn observe(&mut self, _: &Observation, _: &Array) -> Result<(), Error> {
        Ok(())
    }

    fn progress(&mut self, progress: Progress) {
        (self.0)(progress);
    }
}

struct Tracer {
    inner: Box<dyn Backend>,
    trace: Trace,
    list: File,
    kernels: Vec<Kernel>,
    variables: BTreeMap<String, usize>,
    sizes: BTreeMap<usize, usize>,
    launches: BTreeMap<usize, u64>,
}

impl Tracer {
    fn list(&mut self, launch: &Launch) -> io::Result<()> {
        let kernel = &self.kernels[launch.kernel];
        let integers = kernel.parameters.iter().zip(&launch.arguments).filter_map(|(parameter, argument)| {
            let (ParameterKind::Value(ValueType::Number { scalar, lanes: 1, .. }), Argument::Value(bytes)) =
                (parameter.kind, argument)
            else {
                return None;
            };
            match scalar {
                Scalar::I32 | Scalar::U32 => Some(i32::from_ne_bytes(bytes[..].try_into().ok()?).into()),
                Scalar::I64 | Scalar::U64 => Some(i64::from_ne_bytes(bytes[..].try_into().ok()?)),
                _ => None,
            }
        });
        let Launch { grid, block, .. } = *launch;
        let listed = Listed { kernel: kernel.name.clone(), grid, block, integers: integers.collect() };
        self.list.write_all((serde_json::to_string(&listed)? + "\n").as_bytes())
    }

    fn save(&mut self, launch: &Launch, path: &Path) -> Result<(), BackendError> {
        let arguments = launch.arguments.iter().map(|argument| match argument {
            Argument::Pointer(at) => {
                SavedArgument::Pointer { allocation: at.memory.0, offset_bytes: at.offset_bytes }
            }
            Argument::Null => SavedArgument::Null,
            Argument::Value(bytes) => SavedArgument::Value(bytes.clone()),
            Argument::Local(bytes) => SavedArgument::Local(*bytes),
        });
        let mut saved = Saved {
            kernel: self.kernels[launch.kernel].name.clone(),
            grid: launch.grid,
            block: launch.block,
            arguments: arguments.collect(),
            variables: self.variables.clone(),
            allocations: BTreeMap::new(),
            most_bytes: self.trace.most_bytes,
        };
        let reached =
            saved.offsets().map(|(allocation, _)| allocation).chain(self.variables.values().copied());
        saved.allocations = reached.map(|allocation| (allocation, self.sizes[&allocation])).collect();
        for (&allocation, &bytes) in saved.allocations.iter().filter(|_| saved.bytes() <= saved.most_bytes) {
            let mut contents = vec![0; bytes];
            self.inner.read(Address { memory: Memory(allocation), offset_bytes: 0 }, &mut contents)?;
            fs::write(contents_path(path, allocation), contents).map_err(no_room)?;
        }
        fs::write(path, serde_json::to_vec(&saved).expect("it is plain data")).map_err(no_room)
    }
}

impl Backend for Tracer {
    fn device(&self) -> &Device {
        self.inner.device()
    }

    fn build(&mut self, program: &Program) -> Result<Built, BackendError> {
        let built = self.inner.build(program)?;
        self.kernels.clone_from(&built.kernels);
        for symbol in &built.symbols {
            self.variables.insert(symbol.name.clone(), symbol.memory.0);
            self.sizes.insert(symbol.memory.0, symbol.bytes);
        }
        Ok(built)
    }

    fn allocate(&mut self, bytes: usize) -> Result<Memory, BackendError> {
        // A buffer must not outgrow a limit that it is within.
        let limits = &self.device().limits;
        let rooms =
            [limits.constant_bytes, limits.allocation_bytes].map(|most| (most as usize).checked_sub(bytes));
        let memory =
            self.inner.allocate(bytes + rooms.into_iter().flatten().fold(SLACK_BYTES, usize::min))?;
        self.sizes.insert(memory.0, bytes);
        Ok(memory)
    }

    fn write(&mut self, to: Address, bytes: &[u8]) -> Result<(), BackendError> {
        self.inner.write(to, bytes)
    }

    fn read(&mut self, from: Address, bytes: &mut [u8]) -> Result<(), BackendError> {
        self.inner.read(from, bytes)
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), BackendError> {
        let number = *self.launches.entry(launch.kernel).and_modify(|count| *count += 1).or_insert(1);
        let Some(wanted) = &self.trace.wanted else {
            self.inner.finish()?;
            self.list(launch).map_err(no_room)?;
            return self.inner.launch(launch);
        };
        let name = &self.kernels[launch.kernel].name;
        if let Some(kernel) =
            wanted.iter().position(|(known, numbers)| known == name && numbers.contains(&number))
        {
            self.save(launch, &saved_path(&self.trace.folder, kernel, number))?;
        }
        self.inner.launch(launch)
    }

    fn finish(&mut self) -> Result<(), BackendError> {
        self.inner.finish()
    }
}
