//! The `host` reference: CUDA source, compiled by the system's C++ compiler and run on the CPU.
//!
//! Where it cannot vouch for what a GPU would do, it answers [`BackendError::Unsupported`] with the
//! place and the reason. Launches finish before they return, so that is where their errors appear.

mod block;
pub(super) mod cache;
mod compiler;
mod devices;
mod errors;
mod flags;
mod hooks;
mod launch;
mod ledger;
mod library;
mod listing;
mod mapping;
mod memory;
mod order;
mod outline;
mod pool;
mod problem;
mod program;
mod races;
mod rewrite;
mod sampling;
mod schedule;
#[cfg(test)]
mod tests;
mod tokens;
mod views;
mod watch;

use std::sync::Arc;

pub(crate) use devices::device;

use super::{
    Address, Argument, Backend, BackendError, Built, Device, Launch, Memory, Program, Sighting, Target,
};
use crate::device::probe::Schedule;
use compiler::Toolchain;
use launch::GridJob;
use library::Library;
use listing::{Finished, Listing};
use mapping::Mapping;
use memory::HostAllocation;
use pool::Pool;
use program::Module;
use watch::{AccessSurvey, OnRace};

pub(crate) struct HostBackend {
    device: Device,
    toolchain: Toolchain,
    pool: Pool,
    module: Option<Module>,
    /// The [`Memory`] handles after those of the module's symbols.
    buffers: Vec<(Mapping, Arc<HostAllocation>)>,
    /// A texture object is the address of its description.
    textures: Vec<(Target, u64)>,
    /// Empty, unless the program is built to list its races.
    listing: Listing,
}

impl HostBackend {
    pub fn open(device: Device) -> Result<Self, BackendError> {
        hooks::catch_crashes();
        let (toolchain, pool) = (Toolchain::find()?, Pool::start());
        Ok(Self {
            device,
            toolchain,
            pool,
            module: None,
            buffers: Vec::new(),
            textures: Vec::new(),
            listing: Listing::default(),
        })
    }

    fn module(&self) -> &Module {
        self.module.as_ref().expect("a program is built first")
    }

    fn pointer(&self, address: Address) -> *mut u8 {
        let module = self.module();
        let start = match address.memory.0.checked_sub(module.symbols()) {
            Some(buffer) => self.buffers[buffer].1.span.start,
            None => module.symbol_address(address.memory.0),
        };
        (start + address.offset_bytes) as *mut u8
    }

    /// The buffer or symbol that holds a byte, and the place in it.
    fn address_of(&self, byte: usize, library: &Library) -> Option<Address> {
        let symbols = library.symbols.iter().map(|symbol| &symbol.span);
        let mut spans = symbols.chain(self.buffers.iter().map(|(_, region)| &region.span)).enumerate();
        let (memory, span) = spans.find(|(_, span)| span.contains(&byte))?;
        Some(Address { memory: Memory(memory), offset_bytes: byte - span.start })
    }

    fn argument_bytes(&self, argument: &Argument) -> Vec<u8> {
        match argument {
            Argument::Pointer(address) => (self.pointer(*address) as usize).to_ne_bytes().into(),
            Argument::Null => 0_usize.to_ne_bytes().into(),
            Argument::Value(bytes) => bytes.clone(),
            Argument::Local(_) => unreachable!("a CUDA kernel has no __local parameter"),
        }
    }
}

/// `run` must do no floating-point arithmetic in Rust, which assumes rounding to nearest.
fn rounding_towards_zero<T>(run: impl FnOnce() -> T) -> T {
    const FE_TONEAREST: i32 = 0;
    const FE_TOWARDZERO: i32 = if cfg!(target_arch = "aarch64") { 0xc0_0000 } else { 0xc00 };
    unsafe extern "C" {
        safe fn fesetround(mode: i32) -> i32;
    }
    fesetround(FE_TOWARDZERO);
    let result = run();
    fesetround(FE_TONEAREST);
    result
}

impl Backend for HostBackend {
    fn device(&self) -> &Device {
        &self.device
    }

    fn build(&mut self, program: &Program) -> Result<Built, BackendError> {
        let (module, built) = Module::build(&self.toolchain, program)?;
        self.module = Some(module);
        Ok(built)
    }

    fn allocate(&mut self, bytes: usize) -> Result<Memory, BackendError> {
        let mapping = Mapping::zeros(bytes)?;
        let region = Arc::new(HostAllocation::new(mapping.start()..mapping.start() + bytes));
        self.buffers.push((mapping, region));
        Ok(Memory(self.module().symbols() + self.buffers.len() - 1))
    }

    fn write(&mut self, to: Address, bytes: &[u8]) -> Result<(), BackendError> {
        self.module().require_writable(to.memory.0)?;
        // SAFETY: the caller has checked the range, it is writable, and no launch is running.
        unsafe { self.pointer(to).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    fn read(&mut self, from: Address, bytes: &mut [u8]) -> Result<(), BackendError> {
        // SAFETY: the caller has checked the range, and no launch is running.
        unsafe { self.pointer(from).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    fn handle(&mut self, target: Target) -> Result<u64, BackendError> {
        let texels = self.pointer(target.start) as u64;
        let Some(texture) = target.texture else { return Ok(texels) };
        if let Some((_, handle)) = self.textures.iter().find(|(known, _)| *known == target) {
            return Ok(*handle);
        }
        let description = [&texels.to_ne_bytes()[..], &texture.description()].concat();
        let at = Address { memory: self.allocate(description.len())?, offset_bytes: 0 };
        self.write(at, &description)?;
        let handle = self.pointer(at) as u64;
        self.textures.push((target, handle));
        Ok(handle)
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), BackendError> {
        if self.listing.stopped.contains(&launch.kernel) {
            return Ok(());
        }
        let module = self.module.as_mut().expect("a program is built first");
        let (library, is_watched) = module.prepare(&self.toolchain, launch)?;
        let (mut schedule, truncates) = (module.schedule(launch.kernel), module.truncates());
        let on_race = if module.lists_races() { OnRace::List } else { OnRace::Stop };
        if on_race == OnRace::List && (is_watched || self.listing.racing.contains(&launch.kernel)) {
            schedule = Some(Schedule::Forward);
        }
        let buffers = self.buffers.iter().map(|(_, region)| region);
        let survey =
            is_watched.then(|| AccessSurvey::new(buffers.chain(&library.variables).cloned(), on_race));
        let arguments = launch.arguments.iter().map(|argument| self.argument_bytes(argument)).collect();
        let run = || GridJob::run(&self.pool, launch, library.clone(), arguments, survey, schedule);
        let outcome = if truncates { rounding_towards_zero(run) } else { run() };
        self.module.as_mut().expect("a program is built first").conclude(launch, &outcome);
        if on_race == OnRace::Stop {
            let kernel = self.module().kernel_name(launch.kernel);
            return outcome.problem.map_or(Ok(()), |problem| Err(problem.report(kernel, launch, &library)));
        }
        let mut listing = std::mem::take(&mut self.listing);
        let (kernel, resolve) =
            (self.module().kernel_name(launch.kernel), |byte| self.address_of(byte, &library));
        listing.add(&Finished { kernel, launch, library: &library, resolve: &resolve }, outcome);
        self.listing = listing;
        Ok(())
    }

    fn take_sightings(&mut self) -> Vec<Sighting> {
        std::mem::take(&mut self.listing.sightings)
    }

    fn finish(&mut self) -> Result<(), BackendError> {
        Ok(())
    }
}
