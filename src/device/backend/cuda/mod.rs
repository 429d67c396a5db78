//! The CUDA back end: the original source on a real NVIDIA GPU, through cudarc, and nvcc or NVRTC.

mod clock;
mod devices;
mod nvcc;
mod program;
mod textures;

use std::ffi::{CString, c_void};
use std::sync::Arc;

use cudarc::driver::sys::{CUdeviceptr, CUfunction, CUfunction_attribute, CUmodule, CUresult};
use cudarc::driver::{CudaContext, DriverError, result};
use object::{Object, ObjectSymbol};

pub(super) use devices::devices;

use super::{
    Address, Argument, Backend, BackendError, Built, Device, Kernel, Launch, Memory, Program, Resources,
    Symbol, Target, cxx,
};

/// Every call runs on the thread that opened it, where its context is current, and on the null stream.
pub(super) struct CudaBackend {
    device: Device,
    /// It comes before the context, which must outlive it.
    textures: textures::Textures,
    context: Arc<CudaContext>,
    module: Option<CUmodule>,
    cubin: Vec<u8>,
    functions: Vec<CUfunction>,
    memories: Vec<CUdeviceptr>,
    /// The memories that are ours to free; symbols belong to the module.
    allocations: Vec<CUdeviceptr>,
}

impl CudaBackend {
    pub fn open(device: Device) -> Result<Self, BackendError> {
        let context = CudaContext::new(device.ordinal()).map_err(|error| {
            BackendError::Unavailable(format!("cannot use {}: {}", device.name, describe_error(error)))
        })?;
        Ok(Self {
            device,
            textures: Default::default(),
            context,
            module: None,
            cubin: vec![],
            functions: vec![],
            memories: vec![],
            allocations: vec![],
        })
    }

    fn pointer(&self, address: Address) -> CUdeviceptr {
        self.memories[address.memory.0] + address.offset_bytes as CUdeviceptr
    }

    fn load_kernel(
        &mut self,
        module: CUmodule,
        name: String,
        lowered: CString,
    ) -> Result<Kernel, BackendError> {
        let table = read_global(module, &cxx::kernel_table(self.functions.len()))?;
        // SAFETY: the module is loaded.
        let function = unsafe { result::module::get_function(module, lowered) }?;
        // SAFETY: the function is of the loaded module.
        let attribute = |which| unsafe { result::function::get_function_attribute(function, which) };
        let block_threads = attribute(CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u64;
        let static_shared_bytes =
            attribute(CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as u64;
        // A kernel must opt in to more than 48 KiB of shared memory.
        let which = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let dynamic_bytes = self.device.limits.shared_bytes - static_shared_bytes;
        // SAFETY: the function is of the loaded module.
        unsafe { result::function::set_function_attribute(function, which, dynamic_bytes as i32) }?;
        self.functions.push(function);
        Ok(Kernel {
            name,
            parameters: cxx::parameters(&table),
            embedded: Vec::new(),
            flat_axes: String::new(),
            block_threads,
            required_block: None,
            static_shared_bytes,
        })
    }
}

fn read_global(module: CUmodule, name: &str) -> Result<Vec<u8>, BackendError> {
    // SAFETY: callers pass a loaded module.
    let (pointer, bytes) = unsafe { result::module::get_global(module, program::c_string(name)?) }?;
    let mut contents = vec![0u8; bytes];
    // SAFETY: the variable has the size that the driver just gave.
    unsafe { result::memcpy_dtoh_sync(&mut contents, pointer) }?;
    Ok(contents)
}

impl Backend for CudaBackend {
    fn device(&self) -> &Device {
        &self.device
    }

    fn build(&mut self, program: &Program) -> Result<Built, BackendError> {
        let architecture = devices::architecture(self.context.cu_device())?;
        let compiled = program::compile(program, &architecture, devices::api_version()?.0)?;
        // SAFETY: the image is a whole CUBIN from the compiler.
        let module = unsafe { result::module::load_data(compiled.cubin.as_ptr().cast()) }?;
        (self.module, self.cubin) = (Some(module), compiled.cubin);
        let mut kernels = Vec::new();
        for (name, lowered) in compiled.kernels {
            kernels.push(self.load_kernel(module, name, lowered)?);
        }
        let mut symbols = Vec::new();
        for (index, (name, lowered)) in compiled.symbols.into_iter().enumerate() {
            let scalar = cxx::symbol_scalar(&read_global(module, &cxx::symbol_table(index))?);
            // SAFETY: the module is loaded.
            let (pointer, bytes) = unsafe { result::module::get_global(module, lowered) }?;
            symbols.push(Symbol { name, memory: Memory(self.memories.len()), bytes, scalar });
            self.memories.push(pointer);
        }
        Ok(Built { kernels, symbols, known_kernels: compiled.known_kernels, compiler: compiled.compiler })
    }

    fn allocate(&mut self, bytes: usize) -> Result<Memory, BackendError> {
        // SAFETY: the memory is zeroed before anything reads it.
        let pointer = unsafe { result::malloc_sync(bytes) }?;
        self.allocations.push(pointer);
        // SAFETY: the allocation has this size.
        unsafe { result::memset_d8_sync(pointer, 0, bytes) }?;
        self.memories.push(pointer);
        self.finish()?;
        Ok(Memory(self.memories.len() - 1))
    }

    fn write(&mut self, to: Address, bytes: &[u8]) -> Result<(), BackendError> {
        self.textures.note_write(to.memory);
        // SAFETY: `Run` checked that the range lies inside the allocation.
        unsafe { result::memcpy_htod_sync(self.pointer(to), bytes) }?;
        self.finish()
    }

    fn read(&mut self, from: Address, bytes: &mut [u8]) -> Result<(), BackendError> {
        // SAFETY: `Run` checked that the range lies inside the allocation.
        Ok(unsafe { result::memcpy_dtoh_sync(bytes, self.pointer(from)) }?)
    }

    fn handle(&mut self, target: Target) -> Result<u64, BackendError> {
        self.textures.handle(target, self.pointer(target.start))
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), BackendError> {
        let function = self.functions[launch.kernel];
        let pointers: Vec<CUdeviceptr> = (launch.arguments.iter())
            .map(
                |argument| if let Argument::Pointer(address) = argument { self.pointer(*address) } else { 0 },
            )
            .collect();
        let mut arguments: Vec<*mut c_void> = (launch.arguments.iter().zip(&pointers))
            .map(|(argument, pointer)| match argument {
                Argument::Value(bytes) => bytes.as_ptr().cast_mut().cast(),
                _ => std::ptr::from_ref(pointer).cast_mut().cast(),
            })
            .collect();
        let (grid, block, shared) = (launch.grid.into(), launch.block.into(), launch.shared_bytes as u32);
        self.textures.before_launch(&launch.textures)?;
        // SAFETY: `Run` matched the number and sizes of the arguments with the kernel's signature.
        unsafe {
            result::launch_kernel(function, grid, block, shared, result::stream::null(), &mut arguments)
        }?;
        for argument in &launch.arguments {
            if let Argument::Pointer(address) = argument {
                self.textures.note_write(address.memory);
            }
        }
        self.textures.after_launch(&launch.textures)
    }

    fn finish(&mut self) -> Result<(), BackendError> {
        Ok(result::ctx::synchronize()?)
    }

    fn time(&mut self, launches: &[Launch]) -> Result<Vec<f64>, BackendError> {
        let marks = clock::Marks::start(launches.len())?;
        for (queued, launch) in (1..).zip(launches) {
            self.launch(launch)?;
            marks.pass(queued)?;
        }
        self.finish()?;
        marks.seconds()
    }

    fn clear(&mut self, at: Address, bytes: usize) -> Result<(), BackendError> {
        self.textures.note_write(at.memory);
        // SAFETY: the range has been allocated or written before.
        unsafe { result::memset_d8_sync(self.pointer(at), 0, bytes) }?;
        self.finish()
    }

    fn variables(&mut self) -> Vec<(Memory, usize)> {
        let (Some(module), Ok(image)) = (self.module, object::File::parse(&self.cubin[..])) else {
            return Vec::new();
        };
        let names = image.symbols().filter_map(|symbol| CString::new(symbol.name().ok()?).ok());
        // SAFETY: the module is loaded.
        let found = names.filter_map(|name| unsafe { result::module::get_global(module, name) }.ok());
        let keep = |(pointer, bytes)| {
            self.memories.push(pointer);
            (Memory(self.memories.len() - 1), bytes)
        };
        found.filter(|&(_, bytes)| bytes > 0).map(keep).collect()
    }

    fn resources(&self, kernel: usize) -> Resources {
        let attribute = |which| {
            // SAFETY: the function is of the loaded module.
            let value = unsafe { result::function::get_function_attribute(self.functions[kernel], which) };
            value.ok().map(|value| value as u64)
        };
        Resources {
            registers: attribute(CUfunction_attribute::CU_FUNC_ATTRIBUTE_NUM_REGS),
            stack_bytes: attribute(CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
            spill_bytes: None,
            lockstep_threads: Some(32),
        }
    }

    fn uuid(&self) -> Option<[u8; 16]> {
        self.context.uuid().ok().map(|uuid| uuid.bytes.map(|byte| byte as u8))
    }
}

impl Drop for CudaBackend {
    fn drop(&mut self) {
        for &pointer in &self.allocations {
            // SAFETY: it came from `malloc_sync`, and nothing uses it again.
            let _ = unsafe { result::free_sync(pointer) };
        }
        if let Some(module) = self.module {
            // SAFETY: nothing uses the module again.
            let _ = unsafe { result::module::unload(module) };
        }
    }
}

fn describe_error(error: DriverError) -> String {
    error.error_string().map_or_else(|_| format!("{:?}", error.0), |text| text.to_string_lossy().into_owned())
}

impl From<DriverError> for BackendError {
    fn from(error: DriverError) -> Self {
        let text = format!("CUDA reports: {}", describe_error(error));
        if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            Self::Unsupported(text)
        } else {
            Self::Fault(text)
        }
    }
}
