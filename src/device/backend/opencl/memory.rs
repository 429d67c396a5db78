//! OpenCL allocations, and pointers into the middle of them.
//!
//! A kernel argument cannot point into a buffer as it can in CUDA. An allocation that is first passed
//! with an offset therefore moves to shared virtual memory, where any pointer is allowed. A device
//! with none gets a sub-buffer, which must start at an address that the device finds aligned.

use std::ffi::c_void;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::Device as Handle;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_context};

use crate::device::backend::BackendError;

pub(super) struct ClAllocation {
    bytes: usize,
    storage: ClStorage,
}

enum ClStorage {
    /// The sub-buffers come first so that they are released first.
    Buffer {
        tails: Vec<(usize, Buffer<u8>)>,
        whole: Buffer<u8>,
    },
    Shared(SharedMemory),
}

struct SharedMemory {
    context: cl_context,
    start: *mut c_void,
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: the back end waits for its queue, and drops allocations before the context.
        let _ = unsafe { cl3::memory::svm_free(self.context, self.start) };
    }
}

impl ClAllocation {
    pub fn zeroed(context: &Context, queue: &CommandQueue, bytes: usize) -> Result<Self, BackendError> {
        // SAFETY: no host pointer is given.
        let whole = unsafe { Buffer::create(context, CL_MEM_READ_WRITE, bytes, std::ptr::null_mut()) }?;
        let mut allocation = Self { bytes, storage: ClStorage::Buffer { tails: Vec::new(), whole } };
        allocation.clear(queue, 0, bytes)?;
        Ok(allocation)
    }

    pub fn clear(&mut self, queue: &CommandQueue, offset: usize, bytes: usize) -> Result<(), BackendError> {
        let ClStorage::Buffer { whole, .. } = &mut self.storage else {
            return self.write(queue, offset, &vec![0; bytes]);
        };
        // SAFETY: callers give a range inside the allocation.
        Ok(unsafe { queue.enqueue_fill_buffer(whole, &[0u8], offset, bytes, &[]) }?.wait()?)
    }

    pub fn write(&mut self, queue: &CommandQueue, offset: usize, bytes: &[u8]) -> Result<(), BackendError> {
        let event = match &mut self.storage {
            // SAFETY: `Run` checked that the range lies inside the allocation, and the call blocks.
            ClStorage::Buffer { whole, .. } => unsafe {
                queue.enqueue_write_buffer(whole, CL_BLOCKING, offset, bytes, &[])
            },
            ClStorage::Shared(shared) => {
                let to = shared.start.wrapping_byte_add(offset);
                // SAFETY: as above.
                unsafe { queue.enqueue_svm_mem_cpy(CL_BLOCKING, to, bytes.as_ptr().cast(), bytes.len(), &[]) }
            }
        };
        Ok(event?.wait()?)
    }

    pub fn read(&self, queue: &CommandQueue, offset: usize, bytes: &mut [u8]) -> Result<(), BackendError> {
        let event = match &self.storage {
            // SAFETY: `Run` checked that the range lies inside the allocation, and the call blocks.
            ClStorage::Buffer { whole, .. } => unsafe {
                queue.enqueue_read_buffer(whole, CL_BLOCKING, offset, bytes, &[])
            },
            ClStorage::Shared(shared) => {
                let from = shared.start.wrapping_byte_add(offset);
                // SAFETY: as above.
                unsafe {
                    queue.enqueue_svm_mem_cpy(CL_BLOCKING, bytes.as_mut_ptr().cast(), from, bytes.len(), &[])
                }
            }
        };
        Ok(event?.wait()?)
    }

    /// Its address, once it is in shared virtual memory.
    pub fn address(&self) -> Option<*mut c_void> {
        if let ClStorage::Shared(shared) = &self.storage { Some(shared.start) } else { None }
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.storage, ClStorage::Shared(_))
    }

    /// Gets ready for [`Self::bind`] with this offset, and with `must_share`, to be bound as shared memory.
    /// It may move the allocation, so it comes before any argument of a launch is bound.
    pub fn prepare(
        &mut self,
        context: &Context,
        queue: &CommandQueue,
        offset: usize,
        must_share: bool,
    ) -> Result<(), BackendError> {
        let ClStorage::Buffer { tails, .. } = &self.storage else { return Ok(()) };
        let is_ready = offset == 0 || tails.iter().any(|(start, _)| *start == offset);
        if is_ready && !must_share {
            return Ok(());
        }
        let handle = Handle::new(context.default_device());
        if handle.svm_mem_capability() != 0 {
            let mut contents = vec![0; self.bytes];
            self.read(queue, 0, &mut contents)?;
            // SAFETY: the context is valid, and an alignment of 0 asks for the widest type's.
            let start = unsafe { cl3::memory::svm_alloc(context.get(), CL_MEM_READ_WRITE, self.bytes, 0) }
                .map_err(|_| {
                    BackendError::Unsupported("the device is out of shared virtual memory".into())
                })?;
            self.storage = ClStorage::Shared(SharedMemory { context: context.get(), start });
            return self.write(queue, 0, &contents);
        } else if is_ready {
            return Ok(());
        }
        let alignment = handle.mem_base_addr_align()? as usize / 8;
        if !offset.is_multiple_of(alignment) {
            return Err(BackendError::Unsupported(format!(
                "the device takes only buffer offsets that are multiples of {alignment} bytes, not {offset}"
            )));
        }
        self.start_at(offset)
    }

    /// Makes a sub-buffer for kernels to be given. The offset must be aligned as the device asks.
    pub fn start_at(&mut self, offset: usize) -> Result<(), BackendError> {
        if let (ClStorage::Buffer { tails, whole }, 1..) = (&mut self.storage, offset) {
            // SAFETY: `Run` checked that the offset lies inside the allocation.
            tails.push((offset, unsafe {
                whole.create_sub_buffer(CL_MEM_READ_WRITE, offset, self.bytes - offset)
            }?));
        }
        Ok(())
    }

    pub fn bind(&self, kernel: &Kernel, index: u32, offset: usize) -> Result<(), BackendError> {
        match &self.storage {
            ClStorage::Buffer { tails, whole } => {
                let buffer = tails.iter().find(|(start, _)| *start == offset).map_or(whole, |(_, tail)| tail);
                // SAFETY: `Run` checked that the parameter is a pointer.
                Ok(unsafe { kernel.set_arg(index, &buffer.get()) }?)
            }
            ClStorage::Shared(shared) => {
                // SAFETY: as above.
                Ok(unsafe { kernel.set_arg_svm_pointer(index, shared.start.wrapping_byte_add(offset)) }?)
            }
        }
    }
}
