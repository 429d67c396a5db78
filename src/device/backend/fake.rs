//! A back end for tests, with plain memory and kernels that only leave a note.

use std::cell::RefCell;
use std::rc::Rc;

use super::*;

pub(crate) fn device() -> Device {
    Device {
        id: "opencl:0".into(),
        api: Api::Opencl,
        kind: DeviceKind::Other,
        name: "fake".into(),
        platform: "fake".into(),
        driver: "1".into(),
        compute_units: 1,
        vector_floats: 1,
        fp64: true,
        denormals: true,
        exact_divide_sqrt: true,
        limits: DeviceLimits { block_threads: 256, ..DeviceLimits::cuda(1 << 20, 1 << 10) },
    }
}

#[derive(Default)]
pub(crate) struct Journal {
    pub launches: Vec<Launch>,
    /// How many launches had been made at each read.
    pub reads_after: Vec<usize>,
}

/// It has one kernel, `k`.
pub(crate) struct Fake {
    device: Device,
    parameters: Vec<ParameterKind>,
    memories: Vec<Vec<u8>>,
    pub journal: Rc<RefCell<Journal>>,
}

impl Fake {
    pub fn new(parameters: &[ParameterKind]) -> Self {
        Self {
            device: device(),
            parameters: parameters.to_vec(),
            memories: Vec::new(),
            journal: Rc::default(),
        }
    }
}

impl Backend for Fake {
    fn device(&self) -> &Device {
        &self.device
    }

    fn build(&mut self, _: &Program) -> Result<Built, BackendError> {
        let parameters =
            self.parameters.iter().map(|&kind| Parameter { name: None, kind, only_reads: false }).collect();
        let kernel = Kernel {
            name: "k".into(),
            parameters,
            embedded: Vec::new(),
            flat_axes: String::new(),
            block_threads: 256,
            required_block: None,
            static_shared_bytes: 0,
        };
        let compiler = Compiler { name: "fake".into(), flags: Vec::new() };
        Ok(Built { kernels: vec![kernel], symbols: Vec::new(), known_kernels: vec!["k".into()], compiler })
    }

    fn allocate(&mut self, bytes: usize) -> Result<Memory, BackendError> {
        self.memories.push(vec![0; bytes]);
        Ok(Memory(self.memories.len() - 1))
    }

    fn write(&mut self, to: Address, bytes: &[u8]) -> Result<(), BackendError> {
        self.memories[to.memory.0][to.offset_bytes..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn read(&mut self, from: Address, bytes: &mut [u8]) -> Result<(), BackendError> {
        let mut journal = self.journal.borrow_mut();
        let launched = journal.launches.len();
        journal.reads_after.push(launched);
        bytes.copy_from_slice(&self.memories[from.memory.0][from.offset_bytes..][..bytes.len()]);
        Ok(())
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), BackendError> {
        self.journal.borrow_mut().launches.push(launch.clone());
        Ok(())
    }

    fn finish(&mut self) -> Result<(), BackendError> {
        Ok(())
    }
}
