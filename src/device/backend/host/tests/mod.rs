//! The back end, driven through its trait.

mod conformance;
mod features;
mod refusals;
mod schedules;
mod traps;

use std::path::{Path, PathBuf};

use super::{HostBackend, device};
use crate::base::array::Array;
use crate::base::formats::{self, OpenOptions};
use crate::device::backend::{
    Address, Argument, Backend, BackendError, Built, Launch, Math, Memory, Program,
};
use crate::source::sources::Sources;

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

fn read_array(path: &str, member: Option<&str>) -> Array {
    formats::read(&fixture(path), &OpenOptions { member: member.map(String::from), ..Default::default() })
        .unwrap()
}

fn program(file: &Path, kernels: &[&str]) -> Program {
    Program {
        sources: Sources { files: vec![file.into()], ..Default::default() },
        flags: Vec::new(),
        math: Math::Strict,
        kernels: kernels.iter().map(|&name| name.into()).collect(),
        symbols: Vec::new(),
        probe: None,
    }
}

fn start(memory: Memory) -> Address {
    Address { memory, offset_bytes: 0 }
}

struct Rig {
    backend: HostBackend,
    built: Built,
}

impl Rig {
    fn new(program: &Program) -> Result<Self, BackendError> {
        let mut backend = HostBackend::open(device()?)?;
        backend.build(program).map(|built| Self { backend, built })
    }

    fn upload(&mut self, bytes: &[u8]) -> Memory {
        let memory = self.backend.allocate(bytes.len()).unwrap();
        self.backend.write(start(memory), bytes).unwrap();
        memory
    }

    fn download<T: bytemuck::Pod>(&mut self, memory: Memory, count: usize) -> Vec<T> {
        let mut values = vec![T::zeroed(); count];
        self.backend.read(start(memory), bytemuck::cast_slice_mut(&mut values)).unwrap();
        values
    }

    fn launch(
        &mut self,
        name: &str,
        grid: [u32; 3],
        block: [u32; 3],
        buffers: &[Memory],
    ) -> Result<(), BackendError> {
        let kernel = self.built.kernels.iter().position(|kernel| kernel.name == name).expect(name);
        let arguments = buffers.iter().map(|&memory| Argument::Pointer(start(memory))).collect();
        self.backend.launch(&Launch {
            kernel,
            grid,
            block,
            shared_bytes: 1024,
            arguments,
            textures: Vec::new(),
        })?;
        self.backend.finish()
    }
}
