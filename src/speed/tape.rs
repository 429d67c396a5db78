//! Records what a run asks of its device, to play it again with no workload in between.
//!
//! A replay starts from the same memory as the run did, so it does the same work.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use super::result::Apart;
use crate::base::memory::refuse_oversized;
use crate::device::backend::{
    Address, Backend, BackendError, Built, Device, Kernel, Launch, Memory, Program, Target, ValueType,
};

/// Launches are waited for about this often, so that a long replay shows signs of life.
const BATCH_SECONDS: f64 = 2.0;

enum Action {
    Clear(Address, usize),
    Write(Address, Vec<u8>),
    /// The run waited for the device after the last of them.
    Launches(Vec<Launch>),
}

pub(super) struct Tape {
    pub backend: Box<dyn Backend>,
    pub kernels: Vec<Kernel>,
    /// Its `host_seconds` is not known here.
    pub apart: Apart,
    /// The size of each allocation, by its number.
    sizes: Vec<usize>,
    actions: Vec<Action>,
    held_bytes: usize,
    /// When the last batch began, if more launches may join it.
    batch_start: Option<Instant>,
}

impl Tape {
    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.actions
            .iter()
            .flat_map(|action| if let Action::Launches(batch) = action { &batch[..] } else { &[] })
    }

    pub fn bytes_of(&self, memory: Memory) -> usize {
        self.sizes.get(memory.0).copied().unwrap_or_default()
    }

    /// Plays it once. `run` gets each batch of launches when the device is idle, and must wait for it.
    pub fn play(
        &mut self,
        mut run: impl FnMut(&mut dyn Backend, &[Launch]) -> Result<(), BackendError>,
    ) -> Result<(), BackendError> {
        self.actions.iter().try_for_each(|action| match action {
            Action::Clear(at, bytes) => self.backend.clear(*at, *bytes),
            Action::Write(at, bytes) => self.backend.write(*at, bytes),
            Action::Launches(batch) => run(self.backend.as_mut(), batch),
        })
    }

    fn keep(&mut self, at: Address, bytes: &[u8]) -> Result<(), BackendError> {
        self.batch_start = None;
        if crate::base::array::is_zero(bytes) {
            self.actions.push(Action::Clear(at, bytes.len()));
            return Ok(());
        }
        self.held_bytes += bytes.len();
        refuse_oversized("what the run writes to the device", Some(self.held_bytes))
            .map_err(|error| BackendError::Unsupported(error.message))?;
        self.actions.push(Action::Write(at, bytes.to_vec()));
        Ok(())
    }

    fn transfer(
        &mut self,
        bytes: usize,
        move_them: impl FnOnce(&mut dyn Backend) -> Result<(), BackendError>,
    ) -> Result<(), BackendError> {
        let start = Instant::now();
        move_them(self.backend.as_mut())?;
        self.apart.transfer_seconds += start.elapsed().as_secs_f64();
        self.apart.transfer_bytes += bytes as u64;
        self.batch_start = None;
        Ok(())
    }
}

/// A back end that passes everything on, and records it.
pub(super) struct TapeRecorder {
    device: Device,
    pub tape: Rc<RefCell<Tape>>,
}

impl TapeRecorder {
    pub fn new(backend: Box<dyn Backend>) -> Self {
        let (device, (kernels, apart, sizes, actions)) = (backend.device().clone(), Default::default());
        let tape = Tape { backend, kernels, apart, sizes, actions, held_bytes: 0, batch_start: None };
        Self { device, tape: Rc::new(RefCell::new(tape)) }
    }
}

impl Backend for TapeRecorder {
    fn device(&self) -> &Device {
        &self.device
    }

    fn build(&mut self, program: &Program) -> Result<Built, BackendError> {
        let (mut tape, start) = (self.tape.borrow_mut(), Instant::now());
        let built = tape.backend.build(program)?;
        tape.apart.compile_seconds = start.elapsed().as_secs_f64();
        tape.kernels.clone_from(&built.kernels);
        for (memory, bytes) in tape.backend.variables() {
            let (at, mut contents) = (Address { memory, offset_bytes: 0 }, vec![0; bytes]);
            tape.backend.read(at, &mut contents)?;
            tape.keep(at, &contents)?;
        }
        Ok(built)
    }

    fn allocate(&mut self, bytes: usize) -> Result<Memory, BackendError> {
        let tape = &mut *self.tape.borrow_mut();
        let memory = tape.backend.allocate(bytes)?;
        tape.sizes.resize(tape.sizes.len().max(memory.0 + 1), 0);
        tape.sizes[memory.0] = bytes;
        tape.actions.push(Action::Clear(Address { memory, offset_bytes: 0 }, bytes));
        tape.batch_start = None;
        Ok(memory)
    }

    fn declare(&mut self, start: Address, element: ValueType) -> Result<(), BackendError> {
        self.tape.borrow_mut().backend.declare(start, element)
    }

    fn write(&mut self, to: Address, bytes: &[u8]) -> Result<(), BackendError> {
        let mut tape = self.tape.borrow_mut();
        tape.keep(to, bytes)?;
        tape.transfer(bytes.len(), |backend| backend.write(to, bytes))
    }

    fn clear(&mut self, at: Address, bytes: usize) -> Result<(), BackendError> {
        let mut tape = self.tape.borrow_mut();
        tape.actions.push(Action::Clear(at, bytes));
        tape.transfer(0, |backend| backend.clear(at, bytes))
    }

    fn read(&mut self, from: Address, bytes: &mut [u8]) -> Result<(), BackendError> {
        self.tape.borrow_mut().transfer(bytes.len(), |backend| backend.read(from, bytes))
    }

    fn handle(&mut self, target: Target) -> Result<u64, BackendError> {
        self.tape.borrow_mut().backend.handle(target)
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), BackendError> {
        let tape = &mut *self.tape.borrow_mut();
        match (tape.batch_start, tape.actions.last_mut()) {
            (Some(_), Some(Action::Launches(batch))) => batch.push(launch.clone()),
            _ => {
                tape.actions.push(Action::Launches(vec![launch.clone()]));
                tape.batch_start = Some(Instant::now());
            }
        }
        tape.backend.launch(launch)
    }

    fn finish(&mut self) -> Result<(), BackendError> {
        let mut tape = self.tape.borrow_mut();
        tape.backend.finish()?;
        tape.batch_start.take_if(|start| start.elapsed().as_secs_f64() > BATCH_SECONDS);
        Ok(())
    }
}
