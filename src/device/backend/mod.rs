//! The devices that run kernels, behind one small trait. Only this module names cudarc or opencl3.
//!
//! A back end trusts its caller: [`crate::device::run::Run`] validates every address and launch first.

mod cuda;
mod cxx;
mod device;
#[cfg(test)]
pub(crate) mod fake;
mod host;
mod opencl;
mod race;
mod sealed;
mod selector;
mod signature;
mod texture;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use super::api::Api;
pub(crate) use device::{Device, DeviceKind, DeviceLimits};
pub(crate) use host::cache::folder as host_cache;
pub(crate) use opencl::{Source as OpenClSource, loader_environment, pocl_problem, unusable_platforms};
pub(crate) use race::{AccessKind, Race, RaceAccess, RaceKind, RaceScope, Sighting};
pub(crate) use selector::Selector;
pub(crate) use signature::{EmbeddedPointer, Kernel, Parameter, ParameterKind, ValueType};
pub(crate) use texture::{AddressMode, Target, Texture, TextureForm};

use crate::base::error::{Error, ErrorKind};
use crate::device::probe::Probe;
use crate::source::frontend::FrontendError;
use crate::source::sources::Sources;

/// How floating-point code is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Math {
    /// No contraction, IEEE divide and square root: the same operations give the same bits.
    Strict,
    /// The compiler's defaults, which is what users ship.
    Default,
    /// The compiler's fast-math build.
    Fast,
}

impl fmt::Display for Math {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Strict => "strict",
            Self::Default => "default",
            Self::Fast => "fast",
        })
    }
}

/// What to compile, and the names that will be asked of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Program {
    pub sources: Sources,
    /// The user's own flags: NVRTC's for CUDA source, `clBuildProgram`'s for OpenCL.
    pub flags: Vec<String>,
    pub math: Math,
    /// Kernels as the source would name them: `step`, `ns::step`, `reduce<float, 256>`.
    pub kernels: Vec<String>,
    /// `__constant__` and `__device__` variables, likewise.
    pub symbols: Vec<String>,
    pub probe: Option<Probe>,
}

impl Program {
    /// Its text as it is to be compiled.
    fn probed(&self, text: String, api: Api) -> Result<String, BackendError> {
        match self.probe {
            Some(probe) => probe.edit(&text, api).map_err(BackendError::Unsupported),
            None => Ok(text),
        }
    }
}

/// A compiled program.
#[derive(Clone, Debug)]
pub(crate) struct Built {
    /// Those of [`Program::kernels`] that exist. [`Launch::kernel`] is an index into this.
    pub kernels: Vec<Kernel>,
    /// Those of [`Program::symbols`] that exist. A port has only the ones that it describes.
    pub symbols: Vec<Symbol>,
    /// Every kernel that the source is known to hold, to suggest in place of a misspelt one.
    pub known_kernels: Vec<String>,
    pub compiler: Compiler,
}

/// What compiled a program, for the record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Compiler {
    /// Its name and version.
    pub name: String,
    /// The flags that bear on results. No paths.
    pub flags: Vec<String>,
}

/// What a runtime tells of a compiled kernel. Sizes are for one thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Resources {
    pub registers: Option<u64>,
    /// Private memory that is not in registers: arrays, calls and spills.
    pub stack_bytes: Option<u64>,
    pub spill_bytes: Option<u64>,
    /// Work-groups should have a multiple of this many threads.
    pub lockstep_threads: Option<u64>,
}

/// A program-scope variable, which is read and written like any other memory.
#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    pub name: String,
    pub memory: Memory,
    pub bytes: usize,
    /// The type of its innermost elements, if they are numbers or vectors of numbers.
    pub scalar: Option<crate::base::array::Scalar>,
}

/// One allocation. It lives as long as its back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Memory(pub usize);

/// A place in an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub memory: Memory,
    pub offset_bytes: usize,
}

/// One kernel argument, in the form that its parameter takes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Argument {
    Pointer(Address),
    Null,
    /// Exactly as many bytes as the parameter has.
    Value(Vec<u8>),
    /// An OpenCL `__local` pointer to this many bytes.
    Local(usize),
}

/// One validated launch.
#[derive(Clone, Debug)]
pub(crate) struct Launch {
    pub kernel: usize,
    /// Blocks along each axis, as CUDA counts them.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// CUDA's dynamic shared memory. OpenCL gets it as an [`Argument::Local`] instead.
    pub shared_bytes: usize,
    pub arguments: Vec<Argument>,
    /// The textures and surfaces that it can reach.
    pub textures: Vec<Target>,
}

impl Launch {
    pub fn threads(&self) -> f64 {
        self.grid.iter().chain(&self.block).map(|&extent| f64::from(extent)).product()
    }
}

/// Why a device did not do what was asked.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BackendError {
    /// A driver, library, compiler or device is missing. The text names the fix.
    #[error("{0}")]
    Unavailable(String),
    /// The device lacks something that the program needs, or the emulator cannot vouch for it.
    #[error("{0}")]
    Unsupported(String),
    /// The emulator has met a race, or a read of shared memory that a race may explain.
    #[error("{0}")]
    Race(String),
    #[error("the source does not build:\n{}", log.trim_end())]
    Build { log: String },
    /// A kernel or the driver failed while running.
    #[error("{0}")]
    Fault(String),
}

impl From<FrontendError> for BackendError {
    fn from(error: FrontendError) -> Self {
        Self::Build { log: error.to_string() }
    }
}

/// One device with one program and one in-order queue.
pub(crate) trait Backend {
    fn device(&self) -> &Device;
    /// Compiles the program. Called once, before anything else.
    fn build(&mut self, program: &Program) -> Result<Built, BackendError>;
    /// Allocates `bytes` (at least 1) of zeros.
    fn allocate(&mut self, bytes: usize) -> Result<Memory, BackendError>;
    /// Tells where a buffer or symbol starts, and what it holds, before anything else is done with it.
    fn declare(&mut self, _start: Address, _element: ValueType) -> Result<(), BackendError> {
        Ok(())
    }
    /// Writes after all earlier launches, and returns when it is done.
    fn write(&mut self, to: Address, bytes: &[u8]) -> Result<(), BackendError>;
    /// Reads after all earlier launches, and returns when it is done.
    fn read(&mut self, from: Address, bytes: &mut [u8]) -> Result<(), BackendError>;
    /// The pointer, texture object or surface object that CUDA code would hold. It lasts as long as the back end.
    fn handle(&mut self, _target: Target) -> Result<u64, BackendError> {
        Err(BackendError::Unsupported("this device takes pointers only as kernel parameters".into()))
    }
    /// Starts a kernel; it may still be running on return.
    fn launch(&mut self, launch: &Launch) -> Result<(), BackendError>;
    /// Waits for every launch so far.
    fn finish(&mut self) -> Result<(), BackendError>;
    /// What the launches since the last call have shown, under [`Probe::Races`].
    fn take_sightings(&mut self) -> Vec<Sighting> {
        Vec::new()
    }

    // The rest serves timing.

    /// Runs launches to their end, and gives the seconds of each, by the device's own clock if it has one.
    fn time(&mut self, launches: &[Launch]) -> Result<Vec<f64>, BackendError> {
        let alone = |launch| {
            let start = std::time::Instant::now();
            self.launch(launch).and_then(|()| self.finish()).map(|()| start.elapsed().as_secs_f64())
        };
        launches.iter().map(alone).collect()
    }
    /// As a write of zeros.
    fn clear(&mut self, at: Address, bytes: usize) -> Result<(), BackendError> {
        self.write(at, &vec![0; bytes])
    }
    /// The program's variables with their sizes, also those that were not asked for.
    fn variables(&mut self) -> Vec<(Memory, usize)> {
        Vec::new()
    }
    fn resources(&self, _kernel: usize) -> Resources {
        Resources::default()
    }
    fn uuid(&self) -> Option<[u8; 16]> {
        None
    }
}

/// The devices of one API, or why there are none.
pub(crate) fn devices(api: Api) -> Result<Vec<Device>, BackendError> {
    match api {
        Api::Cuda => cuda::devices(),
        Api::Host => Ok(vec![host::device()?]),
        Api::Opencl => opencl::devices(),
    }
}

pub(crate) fn open(device: Device) -> Result<Box<dyn Backend>, BackendError> {
    Ok(match device.api {
        Api::Cuda => Box::new(cuda::CudaBackend::open(device)?),
        Api::Host => Box::new(host::HostBackend::open(device)?),
        Api::Opencl => Box::new(opencl::OpenClBackend::open(device)?),
    })
}

impl From<BackendError> for Error {
    fn from(error: BackendError) -> Self {
        let kind = match error {
            BackendError::Unavailable(_) => ErrorKind::Unavailable,
            BackendError::Unsupported(_) => ErrorKind::Unsupported,
            BackendError::Race(_) => ErrorKind::Race,
            BackendError::Build { .. } => ErrorKind::Build,
            BackendError::Fault(_) => ErrorKind::Fault,
        };
        Self::new(kind, error.to_string())
    }
}
