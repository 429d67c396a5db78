//! A worker's task: measures a device's copy bandwidth and peak arithmetic. Each is the best of several launches.

use super::result::Ceilings;
use crate::base::error::Error;
use crate::base::files;
use crate::device::backend::{self, Address, Argument, Backend, Device, DeviceKind, Launch, Math, Program};
use crate::device::run::{Progress, Turn};
use crate::job::worker::Task;
use crate::source::sources::Sources;

const ROUNDS: u32 = 2048;
const FLOPS_A_LANE: f64 = (2 * 6 * ROUNDS) as f64;
const TRIES: usize = 8;

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct MeasureCeilings(pub Device);

impl Task for MeasureCeilings {
    const NAME: &'static str = "ceilings";
    type Answer = Ceilings;

    fn perform(self, mut on_progress: Box<dyn FnMut(Progress)>) -> Result<Ceilings, Error> {
        let _turn = Turn::alone(&self.0, &mut on_progress);
        measure(self.0)
    }
}

fn measure(device: Device) -> Result<Ceilings, Error> {
    let is_gpu = device.kind == DeviceKind::Gpu;
    let (types, lanes) =
        if is_gpu { (["float", "double"], [1, 1]) } else { (["float16", "double8"], [16, 8]) };
    let folder = files::scratch_folder()?;
    let path = folder.path().join("ceilings.cl");
    files::write(&path, include_bytes!("ceilings.cl"))?;
    let defines = [("ROUNDS", ROUNDS.to_string()), ("F32", types[0].into()), ("F64", types[1].into())];
    let defines = defines.into_iter().filter(|(name, _)| device.fp64 || *name != "F64");
    let defines = defines.map(|(name, value)| (name.to_owned(), value)).collect();
    let sources = Sources { files: vec![path], defines, ..Sources::default() };
    let kernels = ["copy", "chains_f32", "chains_f64"].map(str::to_owned).into();
    let mut backend = backend::open(device.clone())?;
    backend.build(&Program {
        sources,
        flags: Vec::new(),
        math: Math::Default,
        kernels,
        symbols: Vec::new(),
        probe: None,
    })?;

    // Far more than any cache holds.
    let bytes =
        (if is_gpu { 1 << 30 } else { 1 << 28 }).min(device.limits.allocation_bytes >> 21 << 20) as usize;
    let mut buffer =
        || backend.allocate(bytes).map(|memory| Argument::Pointer(Address { memory, offset_bytes: 0 }));
    let (to, from) = (buffer()?, buffer()?);
    let block = device.limits.block_threads.min(256) as u32;
    let best = |backend: &mut dyn Backend, kernel: usize, threads: u32, arguments: Vec<Argument>| {
        let (grid, block) = ([threads / block, 1, 1], [block, 1, 1]);
        let launch = Launch { kernel, grid, block, shared_bytes: 0, arguments, textures: Vec::new() };
        let threads = launch.threads();
        let times = backend.time(&vec![launch; TRIES])?;
        Ok::<f64, Error>(threads / times.into_iter().fold(f64::INFINITY, f64::min) / 1e9)
    };
    let gb_per_second = 32.0 * best(backend.as_mut(), 0, (bytes / 16) as u32, vec![to.clone(), from])?;
    let threads = (device.compute_units * block * if is_gpu { 64 } else { 8 }).min((bytes / 64) as u32);
    let mut gflops = |wide: usize, constants: [Vec<u8>; 2]| {
        let arguments = [to.clone()].into_iter().chain(constants.map(Argument::Value)).collect();
        best(backend.as_mut(), 1 + wide, threads, arguments)
            .map(|rate| rate * FLOPS_A_LANE * f64::from(lanes[wide]))
    };
    let f32_gflops = gflops(0, [0.999f32, 0.5].map(|value| value.to_ne_bytes().into()))?;
    let f64_gflops = device
        .fp64
        .then(|| gflops(1, [0.999f64, 0.5].map(|value| value.to_ne_bytes().into())))
        .transpose()?;
    Ok(Ceilings { device, gb_per_second, f32_gflops, f64_gflops })
}
