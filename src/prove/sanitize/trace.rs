//! Runs a port on a real device, lists its launches, and saves the memory that some of them start from.
//!
//! Each is on disk before it starts, so one that crashes the worker is not lost.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::base::array::Array;
use crate::base::element::ElementType;
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::case::{Case, Request};
use crate::device::backend::{
    self, Address, Argument, Backend, BackendError, Built, Device, Kernel, Launch, Memory, ParameterKind,
    Program, ValueType,
};
use crate::device::run::{Instruments, Listener, Observation, Progress, Replay, Run};
use crate::job::Runner;
use crate::job::saved::{MemoryFile, PAGE_BYTES, SavedAllocation, SavedArgument, SavedLaunch};
use crate::job::worker::Task;

/// One [`RecordedEvent`] a line.
const EVENTS: &str = "events.jsonl";

/// Room after each buffer, so that a small overrun does not end the run.
const SLACK_BYTES: usize = 16 << 10;
/// What [`WantedLaunches::Earliest`] saves, counting each launch as a page at least. More would take longer than
/// another run.
const EARLIEST_BYTES: usize = 64 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RecordingPlan {
    request: Request,
    pub(super) port: String,
    device: Device,
    /// As [`Instruments::blocks`].
    blocks: BTreeMap<String, [u32; 3]>,
    /// As [`Instruments::replay`].
    pub(super) replay: Option<Replay>,
    wanted: WantedLaunches,
    folder: PathBuf,
}

/// The launches to save.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum WantedLaunches {
    /// Each kernel's first, and the earliest of the others. All launches are listed.
    Earliest,
    /// By kernel and number. Only these are listed.
    These(BTreeSet<(String, u64)>),
}

#[derive(Serialize, Deserialize)]
enum RecordedEvent {
    Launch(SavedLaunch),
    /// This allocation is compared with the reference.
    Compared(usize),
}

/// What one run left.
pub(super) struct RecordedRun {
    folder: TempDir,
    pub device: Device,
    pub launches: Vec<SavedLaunch>,
    /// The allocations that are compared with the reference. The others are scratch.
    pub compared: BTreeSet<usize>,
    /// Why the run did not come to its end.
    pub cut_short: Option<String>,
}

impl RecordedRun {
    pub fn memory_path(&self) -> PathBuf {
        self.folder.path().join(MemoryFile::NAME)
    }
}

impl RecordingPlan {
    pub(super) fn new(case: &Case, port: &str, device: &Device) -> Self {
        Self {
            request: case.request.clone(),
            port: port.to_owned(),
            device: device.clone(),
            blocks: BTreeMap::new(),
            replay: None,
            wanted: WantedLaunches::Earliest,
            folder: PathBuf::new(),
        }
    }

    pub(super) fn with_blocks(self, blocks: BTreeMap<String, [u32; 3]>) -> Self {
        Self { blocks, ..self }
    }

    pub(super) fn saving(self, wanted: WantedLaunches) -> Self {
        Self { wanted, ..self }
    }

    /// Runs the port in a worker, or here if `runner` has none.
    pub(super) fn record(
        &self,
        case: &Case,
        program: &Program,
        runner: &Runner,
    ) -> Result<RecordedRun, Error> {
        let folder = files::scratch_folder()?;
        let trace = Self { folder: folder.path().to_owned(), ..self.clone() };
        let title = format!("{} {}, recording for Oclgrind", case.title(), self.port);
        let ran = if runner.worker.is_some() {
            runner.perform(case, &title, &RecordTask { trace, program: program.clone() })
        } else {
            let watcher = Rc::clone(&runner.watcher);
            trace.run(case, program, Box::new(move |progress| watcher(&title, progress)))
        };
        let cut_short = match ran {
            Ok(()) => None,
            // The launch that crashed is the last in the list, and is well worth replaying.
            Err(error) if [ErrorKind::Fault, ErrorKind::Timeout].contains(&error.kind) => Some(error.message),
            Err(error) => return Err(error),
        };
        let (mut launches, mut compared) = (Vec::new(), BTreeSet::new());
        // There is no list if the device crashed as it was opened.
        let lines =
            File::open(folder.path().join(EVENTS)).into_iter().flat_map(|file| BufReader::new(file).lines());
        for event in lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
            match event {
                RecordedEvent::Launch(launch) => launches.push(launch),
                RecordedEvent::Compared(allocation) => _ = compared.insert(allocation),
            }
        }
        Ok(RecordedRun { folder, device: self.device.clone(), launches, compared, cut_short })
    }

    fn run(
        &self,
        case: &Case,
        program: &Program,
        on_progress: Box<dyn FnMut(Progress)>,
    ) -> Result<(), Error> {
        let (_, sequence) = case.code(Some(&self.port))?;
        let events = Rc::new(File::create(self.folder.join(EVENTS)).map_err(no_room)?);
        let latest_read = Rc::new(Cell::new(0));
        let observer = Observer {
            events: Rc::clone(&events),
            latest_read: Rc::clone(&latest_read),
            own_buffers: case.workload.own_buffers(sequence),
            on_progress,
        };
        let tracer = SavingBackend {
            inner: backend::open(self.device.clone())?,
            wanted: self.wanted.clone(),
            events,
            memory: MemoryFile::create(&self.folder).map_err(no_room)?,
            kernels: Vec::new(),
            variables: Vec::new(),
            sizes: BTreeMap::new(),
            launches: BTreeMap::new(),
            latest_read,

            saved_bytes: 0,
        };
        let run = Run::start(Box::new(tracer), program, Box::new(observer))?;
        let instruments = Instruments {
            unguarded: true,
            blocks: self.blocks.clone(),
            replay: self.replay.clone(),
            ..Instruments::default()
        };
        run.with(&instruments, None).driven_by(|run| case.workload.drive(sequence, run)).map(drop)
    }
}

fn no_room(error: io::Error) -> BackendError {
    BackendError::Unavailable(format!("cannot save a launch: {error}; set TMPDIR to a folder with room"))
}

fn note(mut events: &File, event: &RecordedEvent) -> Result<(), BackendError> {
    let line = serde_json::to_string(event).expect("it is plain data") + "\n";
    events.write_all(line.as_bytes()).map_err(no_room)
}

/// Keeps no observation, but notes which allocation it was read from.
struct Observer {
    events: Rc<File>,
    latest_read: Rc<Cell<usize>>,
    own_buffers: Vec<String>,
    on_progress: Box<dyn FnMut(Progress)>,
}

impl Listener for Observer {
    fn observe(&mut self, observation: &Observation, _: &Array) -> Result<(), Error> {
        if !self.own_buffers.contains(&observation.name) {
            note(&self.events, &RecordedEvent::Compared(self.latest_read.get()))?;
        }
        Ok(())
    }

    fn progress(&mut self, progress: Progress) {
        (self.on_progress)(progress);
    }
}

struct SavingBackend {
    inner: Box<dyn Backend>,
    wanted: WantedLaunches,
    events: Rc<File>,
    memory: MemoryFile,
    kernels: Vec<Kernel>,
    /// The allocations of the port's variables, which any launch can reach.
    variables: Vec<usize>,
    sizes: BTreeMap<usize, usize>,
    /// How many each kernel has had.
    launches: BTreeMap<usize, u64>,
    /// The allocation that the run has last read.
    latest_read: Rc<Cell<usize>>,

    saved_bytes: usize,
}

impl SavingBackend {
    /// `number` counts the kernel's launches from 1.
    fn describe(&self, launch: &Launch, number: u64) -> SavedLaunch {
        let kernel = &self.kernels[launch.kernel];
        let (mut reached, mut arguments) = (self.variables.clone(), Vec::new());
        for (argument, parameter) in launch.arguments.iter().zip(&kernel.parameters) {
            arguments.push(match (argument, parameter.kind) {
                (Argument::Pointer(at), _) => {
                    reached.push(at.memory.0);
                    SavedArgument::Pointer { allocation: at.memory.0, offset_bytes: at.offset_bytes }
                }
                (Argument::Null, _) => SavedArgument::Null,
                (Argument::Value(bytes), ParameterKind::Value(ValueType::Number { scalar, lanes, .. })) => {
                    SavedArgument::Value {
                        bytes: bytes.clone(),
                        element: Some(ElementType::Numbers(scalar, lanes)),
                    }
                }
                (Argument::Value(bytes), _) => SavedArgument::Value { bytes: bytes.clone(), element: None },
                (Argument::Local(bytes), _) => SavedArgument::Local(*bytes),
            });
        }
        let unsaved =
            |id: usize| (id, SavedAllocation { bytes: self.sizes[&id], saved_at: None, buffer: None });
        let Launch { grid, block, shared_bytes, .. } = *launch;
        let allocations = reached.into_iter().map(unsaved).collect();
        SavedLaunch { kernel: kernel.name.clone(), number, grid, block, shared_bytes, arguments, allocations }
    }

    fn save(&mut self, launch: &mut SavedLaunch) -> Result<(), BackendError> {
        for (&id, allocation) in &mut launch.allocations {
            let mut contents = vec![0; allocation.bytes];
            self.inner.read(Address { memory: Memory(id), offset_bytes: 0 }, &mut contents)?;
            allocation.saved_at = Some(self.memory.save(id, &contents).map_err(no_room)?);
        }
        self.saved_bytes += launch.bytes().max(PAGE_BYTES as usize);
        Ok(())
    }
}

impl Backend for SavingBackend {
    fn device(&self) -> &Device {
        self.inner.device()
    }

    fn build(&mut self, program: &Program) -> Result<Built, BackendError> {
        let built = self.inner.build(program)?;
        self.kernels.clone_from(&built.kernels);
        for (memory, bytes) in self.inner.variables() {
            self.variables.push(memory.0);
            self.sizes.insert(memory.0, bytes);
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
        self.latest_read.set(from.memory.0);
        self.inner.read(from, bytes)
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), BackendError> {
        let number = *self.launches.entry(launch.kernel).and_modify(|count| *count += 1).or_insert(1);
        let mut listed = self.describe(launch, number);
        let is_saved = match &self.wanted {
            WantedLaunches::Earliest => number == 1 || self.saved_bytes + listed.bytes() <= EARLIEST_BYTES,
            WantedLaunches::These(wanted) if wanted.contains(&(listed.kernel.clone(), number)) => true,
            WantedLaunches::These(_) => return self.inner.launch(launch),
        };
        self.inner.finish()?;
        if is_saved {
            self.save(&mut listed)?;
        }
        note(&self.events, &RecordedEvent::Launch(listed))?;
        self.inner.launch(launch)
    }

    fn finish(&mut self) -> Result<(), BackendError> {
        self.inner.finish()
    }
}

/// A worker's task: leaves a trace's launches in its folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct RecordTask {
    trace: RecordingPlan,
    program: Program,
}

impl Task for RecordTask {
    const NAME: &'static str = "record";
    type Answer = ();

    fn perform(self, on_progress: Box<dyn FnMut(Progress)>) -> Result<(), Error> {
        self.trace.run(&Case::load(self.trace.request.clone())?, &self.program, on_progress)
    }
}
