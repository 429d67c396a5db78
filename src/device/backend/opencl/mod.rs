//! The OpenCL back end: a port on any device of any platform, through opencl3.

mod devices;
mod drivers;
mod memory;
mod program;
mod refusals;
mod resources;
mod signature;
mod sub_groups;
mod twins;

use self::twins::TwinLaunch;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, ClMem};
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::c_void;
use std::time::Instant;

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::Device as Handle;
use opencl3::error_codes::{
    CL_INVALID_OPERATION, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_SUCCESS, ClError,
};
use opencl3::event::Event;
use opencl3::kernel::Kernel as ClKernel;
use opencl3::types::{cl_event, cl_mem};

use crate::base::text::words::counted;
use crate::device::probe::Probe;
use crate::migrate::cpu_form;
use crate::source::manifest::{INITIALISER, LARGE_IN_BUFFERS, Manifest, Note};
pub(super) use devices::devices;
pub(crate) use devices::{loader_environment, pocl_problem, unusable_platforms};
pub(crate) use program::Source;

use self::memory::ClAllocation;
use self::signature::TypeNames;
use super::{
    Address, Argument, Backend, BackendError, Built, Compiler, Device, Kernel, Launch, Memory, ParameterKind,
    Program, Resources, Symbol, Target, ValueType,
};

/// The fields drop in order, and the context must outlive the rest.
pub(super) struct OpenClBackend {
    device: Device,
    handle: Handle,
    kernels: Vec<ClKernel>,
    /// For each kernel, its CPU form.
    twins: Vec<Option<ClKernel>>,
    /// For each kernel, its build that takes sub-groups for warps, and the largest block of that.
    with_sub_groups: Vec<Option<(ClKernel, usize)>>,
    /// The kernels and parameters that take a struct in a buffer.
    large_parameters: HashSet<(usize, u32)>,
    /// For each kernel, the parameters that a launch supplies. The others are variables.
    argument_indices: Vec<Vec<u32>>,
    /// For each kernel, its parameters that are variables, and their allocations.
    variable_indices: Vec<Vec<(u32, usize)>>,
    /// The kernels and parameters that have been given shared virtual memory. They get nothing else from
    /// then on, because NVIDIA's driver has refused a launch that gave such a parameter a buffer.
    shared_parameters: HashSet<(usize, u32)>,
    allocations: Vec<ClAllocation>,
    /// The allocations that pointers in memory lead to. A kernel has to be told of those.
    pointed_to: BTreeSet<*mut c_void>,
    /// The sizes of the first allocations, which are the program's variables.
    variable_bytes: Vec<usize>,
    /// For each kernel, that of its program.
    build_logs: Vec<String>,
    queue: CommandQueue,
    context: Context,
}

fn new_queue(context: &Context, properties: u64) -> Result<CommandQueue, ClError> {
    // Its successor is missing from OpenCL 1.2 drivers.
    #[allow(deprecated)]
    CommandQueue::create_default(context, properties)
}

impl OpenClBackend {
    pub fn open(device: Device) -> Result<Self, BackendError> {
        let unusable =
            |cause: String| BackendError::Unavailable(format!("cannot use {}: {cause}", device.name));
        let same = |(found, _): &(Device, Handle)| found.id == device.id && found.name == device.name;
        let (_, handle) =
            devices::handles()?.into_iter().find(same).ok_or_else(|| unusable("it is gone".into()))?;
        let context = Context::from_device(&handle).map_err(|error| unusable(error.to_string()))?;
        let queue = new_queue(&context, 0).map_err(|error| unusable(error.to_string()))?;
        Ok(Self {
            device,
            handle,
            kernels: Vec::new(),
            twins: Vec::new(),
            with_sub_groups: Vec::new(),
            large_parameters: HashSet::new(),
            argument_indices: Vec::new(),
            variable_indices: Vec::new(),
            shared_parameters: HashSet::new(),
            allocations: Vec::new(),
            pointed_to: BTreeSet::new(),
            variable_bytes: Vec::new(),
            build_logs: Vec::new(),
            queue,
            context,
        })
    }

    /// The types in the kernels' signatures. One that the compiler will not describe counts as a
    /// struct of unknown size, so that no number is ever converted to it.
    fn types(&self, source: &Source) -> Result<TypeNames, BackendError> {
        let mut types = TypeNames::built_in();
        let unknown = types.unknown_in(&self.kernels)?;
        if unknown.is_empty() {
            return Ok(types);
        }
        if let Ok(program) = source.build(&self.context, &TypeNames::probe(&unknown)) {
            let probe = ClKernel::create(&program, signature::PROBE_KERNEL)?;
            let mut answers = vec![0u64; 2 * unknown.len()];
            let out = ClAllocation::zeroed(&self.context, &self.queue, size_of_val(&answers[..]))?;
            out.bind(&probe, 0, 0)?;
            self.enqueue(&probe, [1; 3], [1; 3], None)?;
            out.read(&self.queue, 0, bytemuck::cast_slice_mut(&mut answers))?;
            types.learn(unknown, &answers);
        }
        Ok(types)
    }

    /// An event slows a launch down, and opencl3 asks for one every time, so this calls the loader itself.
    fn enqueue(
        &self,
        kernel: &ClKernel,
        grid: [u32; 3],
        block: [u32; 3],
        event: Option<&mut cl_event>,
    ) -> Result<(), ClError> {
        let local = block.map(|threads| threads as usize);
        let global = [0, 1, 2].map(|axis| grid[axis] as usize * local[axis]);
        let (global, local, no_offset) = (global.as_ptr(), local.as_ptr(), std::ptr::null());
        let event = event.map_or(std::ptr::null_mut(), std::ptr::from_mut);
        let loader = cl3::load_library().as_ref().ok();
        let status = loader.and_then(|loader| {
            loader.clEnqueueNDRangeKernel(
                self.queue.get(),
                kernel.get(),
                3,
                no_offset,
                global,
                local,
                0,
                std::ptr::null(),
                event,
            )
        });
        match status.unwrap_or(CL_INVALID_OPERATION) {
            CL_SUCCESS => Ok(()),
            status => Err(ClError(status)),
        }
    }

    fn start(&mut self, launch: &Launch, event: Option<&mut cl_event>) -> Result<(), BackendError> {
        let given = || self.argument_indices[launch.kernel].iter().zip(&launch.arguments);
        for (&index, argument) in given() {
            if let Argument::Pointer(at) = argument {
                let must_share = self.shared_parameters.contains(&(launch.kernel, index));
                self.allocations[at.memory.0].prepare(
                    &self.context,
                    &self.queue,
                    at.offset_bytes,
                    must_share,
                )?;
            }
        }
        let twin = self.twins[launch.kernel].as_ref().zip(TwinLaunch::of(launch, &self.device));
        let threads = launch.block.iter().product::<u32>() as usize;
        let kernel = match (&twin, &self.with_sub_groups[launch.kernel]) {
            (Some((twin, _)), _) => twin,
            (None, Some((kernel, most))) if sub_groups::suit(launch) && threads <= *most => kernel,
            _ => &self.kernels[launch.kernel],
        };
        let is_large = |index: u32| self.large_parameters.contains(&(launch.kernel, index));
        let refusal = |error| {
            let bytes =
                refusals::parameter_bytes(launch, |at| is_large(self.argument_indices[launch.kernel][at]));
            refusals::of_launch(error, launch, bytes, self.handle)
        };
        // OpenCL keeps these for as long as the launch needs them.
        let mut structs: Vec<Buffer<u8>> = Vec::new();
        // A variable may have moved since the last launch.
        for &(index, at) in &self.variable_indices[launch.kernel] {
            self.allocations[at].bind(kernel, index, 0)?;
        }
        for (&index, argument) in given() {
            match argument {
                Argument::Pointer(at) => {
                    let allocation = &self.allocations[at.memory.0];
                    self.shared_parameters.extend(allocation.is_shared().then_some((launch.kernel, index)));
                    allocation.bind(kernel, index, at.offset_bytes)?
                }
                Argument::Null if self.shared_parameters.contains(&(launch.kernel, index)) => {
                    // SAFETY: the parameter is a pointer, and the device has shared virtual memory.
                    unsafe { kernel.set_arg_svm_pointer(index, std::ptr::null()) }?
                }
                // SAFETY: `Run` checked that the parameter is a pointer.
                Argument::Null => unsafe { kernel.set_arg::<cl_mem>(index, &std::ptr::null_mut()) }?,
                Argument::Value(bytes) if is_large(index) => {
                    let (flags, value) =
                        (CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes.as_ptr().cast_mut().cast());
                    // SAFETY: the size is that of the slice, which is only read.
                    let buffer = unsafe { Buffer::create(&self.context, flags, bytes.len(), value) }?;
                    // SAFETY: the parameter is a pointer.
                    unsafe { kernel.set_arg(index, &buffer.get()) }?;
                    structs.push(buffer);
                }
                Argument::Value(bytes) => {
                    let value = bytes.as_ptr().cast();
                    // SAFETY: the size is that of the slice.
                    unsafe { cl3::kernel::set_kernel_arg(kernel.get(), index, bytes.len(), value) }
                        .map_err(|status| refusal(ClError(status)))?;
                }
                // SAFETY: `Run` checked that the parameter is a `__local` pointer.
                Argument::Local(bytes) => unsafe { kernel.set_arg_local_buffer(index, *bytes) }?,
            }
        }
        if !self.pointed_to.is_empty() {
            let starts = Vec::from_iter(self.pointed_to.iter().copied());
            let (name, bytes) = (cl3::kernel::CL_KERNEL_EXEC_INFO_SVM_PTRS, size_of_val(&starts[..]));
            // SAFETY: the size is that of the slice, and each is the start of shared memory that is alive.
            unsafe { cl3::kernel::set_kernel_exec_info(kernel.get(), name, bytes, starts.as_ptr().cast()) }
                .map_err(ClError)?;
        }
        let Some((_, TwinLaunch { groups, shape })) = twin else {
            return self.enqueue(kernel, launch.grid, launch.block, event).map_err(refusal);
        };
        // SAFETY: a twin's last parameter is a `uint4`.
        unsafe { kernel.set_arg(kernel.num_args()? - 1, &shape) }?;
        self.enqueue(kernel, groups, [1; 3], event).map_err(refusal)
    }
}

impl Backend for OpenClBackend {
    fn device(&self) -> &Device {
        &self.device
    }

    fn build(&mut self, program: &Program) -> Result<Built, BackendError> {
        let mut source = Source::assemble(program, &self.device)?;
        let manifest = Manifest::read(&source.text);
        let has_large_parameters = manifest.notes.iter().any(|note| matches!(note, Note::Large { .. }));
        if has_large_parameters && !resources::is_nvidia(self.handle) {
            source.text.insert_str(0, &format!("#define {LARGE_IN_BUFFERS}\n"));
        }
        let own_names = Vec::from_iter(program.kernels.iter().map(|name| manifest.name_of(name)));
        let may_have_twins = program.probe != Some(Probe::AsWritten);
        let with_twins =
            may_have_twins.then(|| twins::build(&source, &own_names, &self.device, &self.context));
        let built = match with_twins.flatten() {
            Some(built) => built,
            None => {
                source.build(&self.context, "").map_err(|log| source.blame(log, &self.device, self.handle))?
            }
        };
        let is_the_ports = |name: &&str| !name.is_empty() && !name.starts_with(cpu_form::TWIN);
        let known_kernels: Vec<String> =
            built.kernel_names().split(';').filter(is_the_ports).map(str::to_owned).collect();
        let variables = manifest.variables();
        let asked = program.kernels.iter().map(String::as_str).chain([INITIALISER]);
        let found: Vec<&str> = asked.filter(|name| known_kernels.contains(&manifest.name_of(name))).collect();
        // A limit on registers holds for a whole program, so there is a program for each limit.
        let mut programs = HashMap::from([(None, built)]);
        let with_sub_groups = sub_groups::build(&source, &self.device, self.handle, &self.context);
        let has_own_limit = source.flags.iter().any(|flag| flag.starts_with("-cl-nv-maxrregcount"));
        for name in found.iter().map(|name| manifest.name_of(name)) {
            let limit = if has_own_limit { None } else { manifest.registers(&name) };
            let built =
                match programs.entry(limit.and_then(|most| resources::limiting_option(self.handle, most))) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        let flags = source.flags.iter().chain(new.key()).cloned().collect();
                        let limited = Source { text: source.text.clone(), flags }.build(&self.context, "");
                        new.insert(limited.map_err(|log| BackendError::Build { log })?)
                    }
                };
            self.kernels.push(ClKernel::create(built, &name)?);
            self.twins.push(twins::of(built, &name, self.handle));
            self.with_sub_groups.push(with_sub_groups.as_ref().and_then(|program| {
                let kernel = ClKernel::create(program, &name).ok()?;
                kernel.get_work_group_size(self.handle.id()).ok().map(|most| (kernel, most))
            }));
            self.build_logs.push(built.get_build_log(self.handle.id()).unwrap_or_default());
        }
        let types = self.types(&source)?;
        let mut kernels: Vec<Kernel> = (found.iter().zip(&self.kernels))
            .map(|(name, kernel)| types.describe(name, kernel, self.handle.id()))
            .collect::<Result<_, _>>()?;

        // The variables are the first allocations, in order.
        for (_, bytes) in &variables {
            self.allocate(*bytes)?;
            self.variable_bytes.push(*bytes);
        }
        let variable = |name: &str| variables.iter().position(|(known, _)| known == name);
        for ((kernel, handle), log) in kernels.iter_mut().zip(&self.kernels).zip(&self.build_logs) {
            kernel.block_threads =
                resources::block_threads(handle, self.handle, log).unwrap_or(kernel.block_threads);
            kernel.flat_axes = manifest.flat_axes(&manifest.name_of(&kernel.name));
            kernel.embedded = signature::inner_pointers(&manifest, &kernel.name, &program.symbols);
            let (mut indices, mut variables) = (Vec::new(), Vec::new());
            for (index, mut parameter) in (0..).zip(std::mem::take(&mut kernel.parameters)) {
                if signature::unwrap_large(&mut parameter, &manifest, &manifest.name_of(&kernel.name)) {
                    self.large_parameters.insert((self.argument_indices.len(), index));
                }
                match (parameter.kind, parameter.name.as_deref().and_then(variable)) {
                    (ParameterKind::Pointer { .. }, Some(at)) => {
                        variables.push((index, at));
                        self.allocations[at].bind(handle, index, 0)?
                    }
                    _ => {
                        indices.push(index);
                        kernel.parameters.push(parameter);
                    }
                }
            }
            self.argument_indices.push(indices);
            self.variable_indices.push(variables);
        }
        if kernels.pop_if(|kernel| kernel.name == INITIALISER).is_some() {
            self.enqueue(&self.kernels[kernels.len()], [1; 3], [1; 3], None)?;
        }
        let symbols = program.symbols.iter().filter_map(|name| {
            let at = variable(&manifest.name_of(name))?;
            Some(Symbol { name: name.clone(), memory: Memory(at), bytes: variables[at].1, scalar: None })
        });
        let mut name = format!("{} {}", self.device.platform, self.device.driver);
        if let twins @ 1.. = self.twins.iter().flatten().count() {
            name += &format!(", CPU form of {twins} of {}", counted(kernels.len(), "kernel"));
        }
        if with_sub_groups.is_some() {
            name += ", with sub-groups";
        }
        Ok(Built {
            kernels,
            symbols: symbols.collect(),
            known_kernels,
            compiler: Compiler { name, flags: source.flags },
        })
    }

    fn allocate(&mut self, bytes: usize) -> Result<Memory, BackendError> {
        self.allocations.push(ClAllocation::zeroed(&self.context, &self.queue, bytes)?);
        Ok(Memory(self.allocations.len() - 1))
    }

    fn declare(&mut self, start: Address, _: ValueType) -> Result<(), BackendError> {
        self.allocations[start.memory.0].start_at(start.offset_bytes)
    }

    fn write(&mut self, to: Address, bytes: &[u8]) -> Result<(), BackendError> {
        self.allocations[to.memory.0].write(&self.queue, to.offset_bytes, bytes)
    }

    fn read(&mut self, from: Address, bytes: &mut [u8]) -> Result<(), BackendError> {
        self.allocations[from.memory.0].read(&self.queue, from.offset_bytes, bytes)
    }

    fn handle(&mut self, Target { start, .. }: Target) -> Result<u64, BackendError> {
        let allocation = &mut self.allocations[start.memory.0];
        allocation.prepare(&self.context, &self.queue, 0, true)?;
        let lacking = "a buffer holds pointers, and the device has no shared virtual memory";
        let address = allocation.address().ok_or_else(|| BackendError::Unsupported(lacking.into()))?;
        self.pointed_to.insert(address);
        Ok(address as u64 + start.offset_bytes as u64)
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), BackendError> {
        self.start(launch, None)
    }

    fn finish(&mut self) -> Result<(), BackendError> {
        let start = Instant::now();
        self.queue.finish().map_err(|error| refusals::of_wait(error, start.elapsed(), self.handle))
    }

    fn time(&mut self, launches: &[Launch]) -> Result<Vec<f64>, BackendError> {
        // A queue that takes times is slower, so only these launches use one.
        self.finish()?;
        let plain = std::mem::replace(&mut self.queue, new_queue(&self.context, CL_QUEUE_PROFILING_ENABLE)?);
        let start = |launch| {
            let mut event = std::ptr::null_mut();
            self.start(launch, Some(&mut event)).map(|()| Event::new(event))
        };
        let events: Result<Vec<Event>, BackendError> = launches.iter().map(start).collect();
        self.finish()?;
        let seconds = |event: Event| {
            Ok(event.profiling_command_end()?.saturating_sub(event.profiling_command_start()?) as f64 / 1e9)
        };
        let times = events.and_then(|events| events.into_iter().map(seconds).collect());
        self.queue = plain;
        times
    }

    fn clear(&mut self, at: Address, bytes: usize) -> Result<(), BackendError> {
        self.allocations[at.memory.0].clear(&self.queue, at.offset_bytes, bytes)
    }

    fn variables(&mut self) -> Vec<(Memory, usize)> {
        (0..).map(Memory).zip(self.variable_bytes.iter().copied()).collect()
    }

    fn resources(&self, kernel: usize) -> Resources {
        resources::of(&self.kernels[kernel], self.handle, &self.build_logs[kernel])
    }

    fn uuid(&self) -> Option<[u8; 16]> {
        self.handle.uuid_khr().ok()
    }
}

impl Drop for OpenClBackend {
    fn drop(&mut self) {
        let _ = self.queue.finish();
    }
}

impl From<ClError> for BackendError {
    fn from(error: ClError) -> Self {
        match error.0 {
            CL_MEM_OBJECT_ALLOCATION_FAILURE => Self::Unsupported("the device is out of memory".into()),
            CL_OUT_OF_HOST_MEMORY => Self::Unsupported("the OpenCL runtime is out of memory".into()),
            _ => Self::Fault(format!("OpenCL reports {error}")),
        }
    }
}
