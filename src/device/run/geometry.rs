//! The shape of a launch, checked against what any device allows and then against this one.

use crate::base::error::{Error, ErrorKind};
use crate::device::backend::{Api, Argument, Device, DeviceLimits, Kernel};

/// No device has blocks, shared memory or the timeout for launches beyond these.
const MOST_BLOCK_THREADS: u128 = 1 << 14;
const MOST_THREADS: u128 = 1 << 36;
const MOST_SHARED_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
}

impl Geometry {
    pub fn new(grid: &[usize], block: &[usize], shared_bytes: usize) -> Result<Self, Error> {
        let geometry = Self { grid: axes("grid", grid)?, block: axes("block", block)?, shared_bytes };
        let block_threads = product(geometry.block);
        if block_threads > MOST_BLOCK_THREADS {
            return Err(Error::bad_input(format!("no device runs a block of {block_threads} threads")));
        }
        let threads = product(geometry.grid) * block_threads;
        if threads > MOST_THREADS {
            return Err(Error::bad_input(format!(
                "a launch may have at most {MOST_THREADS} threads, not {threads}; the grid counts blocks, not threads"
            )));
        }
        Ok(geometry)
    }

    /// The very same threads in blocks of another shape, if that tiles them.
    pub fn retiled(self, block: [u32; 3]) -> Option<Self> {
        let mut grid = self.grid;
        for (axis, blocks) in grid.iter_mut().enumerate() {
            let threads = blocks.checked_mul(self.block[axis])?;
            *blocks = threads.is_multiple_of(block[axis]).then(|| threads / block[axis])?;
        }
        Some(Self { grid, block, ..self })
    }

    /// Refuses a launch that no CUDA device would accept.
    pub fn check_cuda(&self) -> Result<(), Error> {
        // 227 KiB is the most shared memory that a block can have on any of them.
        let limits = DeviceLimits::cuda(0, 227 << 10);
        self.excess(&limits, limits.block_threads, self.shared_bytes as u64)
            .map_or(Ok(()), |excess| Err(Error::bad_input(format!("{excess} in CUDA"))))
    }

    pub(super) fn check(
        &self,
        kernel: &Kernel,
        arguments: &[Argument],
        device: &Device,
    ) -> Result<(), Error> {
        let name = &kernel.name;
        if let Some(required) = kernel.required_block.filter(|&required| required != self.block) {
            let message =
                format!("`{name}` requires a block of {required:?}, but is launched with {:?}", self.block);
            return Err(Error::new(ErrorKind::Mismatch, message));
        }
        if let Some((axis, _)) = "xyz"
            .chars()
            .zip(self.block)
            .find(|&(axis, threads)| threads > 1 && kernel.flat_axes.contains(axis))
        {
            return Err(Error::bad_input(format!(
                "`{name}` never reads threadIdx.{axis}, so in a block of {:?} several threads make the same update, which is a race; \
                 launch it with one thread along {axis}",
                self.block
            )));
        }
        let dynamic = if device.api == Api::Opencl {
            let local = arguments
                .iter()
                .map(|argument| if let Argument::Local(bytes) = argument { *bytes } else { 0 });
            local.fold(0, usize::saturating_add)
        } else {
            self.check_cuda()?;
            self.shared_bytes
        };
        let shared = kernel.static_shared_bytes.saturating_add(dynamic as u64);
        if shared > MOST_SHARED_BYTES {
            return Err(Error::bad_input(format!("no device has {shared} bytes of local memory")));
        }
        // The kernel's limit counts, and not the device's, which on AMD's cards is lower.
        let Some(excess) = self.excess(&device.limits, kernel.block_threads, shared) else { return Ok(()) };
        // A port is skipped on a device that is too small. The original must fit its own kernel.
        let kind = if device.api == Api::Opencl { ErrorKind::Unsupported } else { ErrorKind::BadInput };
        Err(Error::new(kind, format!("{excess} for `{name}` on this device")))
    }

    fn excess(&self, limits: &DeviceLimits, most_threads: u64, shared_bytes: u64) -> Option<String> {
        let over = |what: &str, asked: [u32; 3], most: [u64; 3]| {
            let axis = (0..3).find(|&axis| u64::from(asked[axis]) > most[axis])?;
            Some(format!(
                "the {what} is {} along {}, but {} is the most",
                asked[axis],
                ["x", "y", "z"][axis],
                most[axis]
            ))
        };
        let threads = product(self.block);
        if threads > most_threads.into() {
            Some(format!("the block has {threads} threads, but {most_threads} is the most"))
        } else if shared_bytes > limits.shared_bytes {
            Some(format!(
                "a block needs {shared_bytes} bytes of shared memory, but {} is the most",
                limits.shared_bytes
            ))
        } else {
            over("block", self.block, limits.block).or_else(|| over("grid", self.grid, limits.grid))
        }
    }
}

fn product(extents: [u32; 3]) -> u128 {
    extents.into_iter().map(u128::from).product()
}

fn axes(what: &str, given: &[usize]) -> Result<[u32; 3], Error> {
    if !(1..=3).contains(&given.len()) {
        return Err(Error::bad_input(format!("a {what} has one to three axes, not {}", given.len())));
    }
    let mut extents = [1; 3];
    for (extent, &asked) in extents.iter_mut().zip(given) {
        *extent = u32::try_from(asked).ok().filter(|&extent| extent > 0).ok_or_else(|| {
            Error::bad_input(format!("the {what} is {given:?}, but each axis must be from 1 to {}", u32::MAX))
        })?;
    }
    Ok(extents)
}
