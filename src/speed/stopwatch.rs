//! A worker's task: runs a job once as a warm-up, and then times replays of it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::digests::Digests;
use super::energy::EnergyMeter;
use super::result::{Count, CountSource, KernelTime, Samples, Timed, median};
use super::tape::{Tape, TapeRecorder};
use crate::base::array::{Array, Scalar};
use crate::base::error::Error;
use crate::case::Case;
use crate::device::backend::{self, Argument, BackendError, Launch, ParameterKind, ValueType};
use crate::device::run::{Listener, Observation, Progress, Run, Turn};
use crate::job::Job;
use crate::job::worker::Task;

/// A short run is repeated for this long, to let clocks rise before it is timed.
const WARM_UP: Duration = Duration::from_millis(100);
/// The energy counter is too coarse for less.
const METERED: Duration = Duration::from_secs(1);
const MOST_SAMPLES: usize = 101;
/// Launches that are timed by the device in one go. CUDA's queue must hold them and their events.
const PROFILED_TOGETHER: usize = 128;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct TimingPlan {
    /// With 0 the job only runs, for its digests.
    pub repeats: usize,
    /// A short run is repeated more often, until this much time has passed.
    pub fill: Duration,
    /// Whether energy and registers are wanted too, which takes seconds more.
    pub is_thorough: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Stopwatch {
    pub(super) job: Job,
    pub(super) plan: TimingPlan,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Reading {
    pub(super) timed: Timed,
    pub(super) digests: Digests,
}

#[derive(Clone)]
struct Digester {
    digests: Rc<RefCell<Digests>>,
    on_progress: Rc<RefCell<dyn FnMut(Progress)>>,
    last_word: Instant,
}

impl Digester {
    fn sign_of_life(&mut self) {
        if self.last_word.elapsed() > Duration::from_millis(200) {
            self.progress(Progress { doing: "timing".into(), fraction: None });
        }
    }
}

impl Listener for Digester {
    fn observe(&mut self, observation: &Observation, array: &Array) -> Result<(), Error> {
        self.digests.borrow_mut().add(observation, array);
        self.sign_of_life();
        Ok(())
    }

    fn progress(&mut self, progress: Progress) {
        self.last_word = Instant::now();
        self.on_progress.borrow_mut()(progress);
    }
}

impl Task for Stopwatch {
    const NAME: &'static str = "time";
    type Answer = Reading;

    fn perform(self, on_progress: Box<dyn FnMut(Progress)>) -> Result<Reading, Error> {
        let (job, case) = (&self.job, Case::load(self.job.request.clone())?);
        let (program, sequence) = job.program(&case)?;
        let recorder = TapeRecorder::new(backend::open(job.device.clone())?);
        let (tape, start) = (Rc::clone(&recorder.tape), Instant::now());
        let on_progress = Rc::new(RefCell::new(on_progress));
        let mut digester = Digester { digests: Rc::default(), on_progress, last_word: start };
        let run = Run::start(Box::new(recorder), &program, Box::new(digester.clone()))?;
        let outcome = case.workload.drive(sequence, run.with(&job.instruments, None))?;

        for array in &outcome.unobserved {
            digester.digests.borrow_mut().mark_unobserved(&array.observation);
        }

        let tape = &mut *tape.borrow_mut();
        let (first, mut apart) = (outcome.timing, tape.apart);
        let known =
            first.seconds + first.waited.as_secs_f64() + apart.compile_seconds + apart.transfer_seconds;
        apart.host_seconds = (start.elapsed().as_secs_f64() - known).max(0.0);
        let mut timed = Timed {
            compiler: Some(outcome.compiler),
            launches: first.launches,
            points: first.points,
            apart: Some(apart),
            ..Timed::default()
        };
        let mut kernels = survey(tape);
        if self.plan.repeats > 0 {
            let _turn = Turn::alone(&job.device, &mut |progress| digester.progress(progress));
            (timed.wall, timed.energy_joules) = self.sample(tape, first.seconds, &mut digester)?;
            let passes = if timed.wall.median < 0.2 { 3 } else { 1 };
            let passes = (0..passes).map(|_| profile(tape, &mut digester)).collect::<Result<Vec<_>, _>>()?;
            for (index, kernel) in kernels.iter_mut().enumerate() {
                kernel.seconds = median(passes.iter().map(|pass| pass[index]));
            }
            timed.device_seconds = Some(kernels.iter().map(|kernel| kernel.seconds).sum());
        }
        kernels.retain(|kernel| kernel.launches > 0);
        kernels.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        Ok(Reading { timed: Timed { kernels, ..timed }, digests: digester.digests.take() })
    }
}

impl Stopwatch {
    /// Wall times, and the energy of one replay.
    fn sample(
        &self,
        tape: &mut Tape,
        warm_seconds: f64,
        digester: &mut Digester,
    ) -> Result<(Samples, Option<f64>), BackendError> {
        let meter = if self.plan.is_thorough { tape.backend.uuid().and_then(EnergyMeter::of) } else { None };
        let mut replay = || {
            let mut seconds = 0.0;
            tape.play(|backend, batch| {
                let start = Instant::now();
                batch.iter().try_for_each(|launch| backend.launch(launch))?;
                backend.finish()?;
                seconds += start.elapsed().as_secs_f64();
                digester.sign_of_life();
                Ok(())
            })?;
            Ok::<f64, BackendError>(seconds)
        };
        let start = Instant::now();
        while start.elapsed().as_secs_f64() + warm_seconds < WARM_UP.as_secs_f64() {
            replay()?;
        }
        let before = meter.as_ref().and_then(EnergyMeter::next_joules);
        let (start, mut samples) = (Instant::now(), Vec::new());
        while samples.len() < self.plan.repeats
            || samples.len() < MOST_SAMPLES && start.elapsed() < self.plan.fill
        {
            samples.push(replay()?);
        }
        let mut replays = samples.len() as f64;
        while before.is_some() && start.elapsed() < METERED {
            replay()?;
            replays += 1.0;
        }
        let after = meter.as_ref().and_then(EnergyMeter::next_joules);
        Ok((Samples::of(samples), before.zip(after).map(|(before, after)| (after - before) / replays)))
    }
}

/// Each kernel's time in one replay, by the device's clock.
fn profile(tape: &mut Tape, digester: &mut Digester) -> Result<Vec<f64>, BackendError> {
    let mut totals = vec![0.0; tape.kernels.len()];
    tape.play(|backend, batch| {
        for launches in batch.chunks(PROFILED_TOGETHER) {
            let times = backend.time(launches)?;
            launches.iter().zip(times).for_each(|(launch, seconds)| totals[launch.kernel] += seconds);
            digester.sign_of_life();
        }
        Ok(())
    })?;
    Ok(totals)
}

/// All that is known of each kernel before it is timed.
fn survey(tape: &Tape) -> Vec<KernelTime> {
    let mut kernels = Vec::new();
    for (index, kernel) in tape.kernels.iter().enumerate() {
        let launches: Vec<&Launch> = tape.launches().filter(|launch| launch.kernel == index).collect();
        let Some(largest) = launches.iter().max_by(|a, b| a.threads().total_cmp(&b.threads())) else {
            kernels.push(KernelTime::default());
            continue;
        };
        let mean = |of: &dyn Fn(&Launch) -> f64| {
            launches.iter().map(|launch| of(launch)).sum::<f64>() / launches.len() as f64
        };
        let local = largest
            .arguments
            .iter()
            .map(|argument| if let Argument::Local(bytes) = argument { *bytes } else { 0 });
        let is_f64 = |kind| {
            matches!(
                kind,
                ParameterKind::Pointer { to: Some(ValueType::Number { scalar: Scalar::F64, .. }), .. }
            )
        };
        kernels.push(KernelTime {
            name: kernel.name.clone(),
            launches: launches.len() as u64,
            grid: largest.grid,
            block: largest.block,
            threads: mean(&Launch::threads),
            // NVIDIA's OpenCL gives 1 for a kernel that has none.
            local_bytes: (kernel.static_shared_bytes & !1)
                + local.sum::<usize>().max(largest.shared_bytes) as u64,
            has_fixed_block: kernel.required_block.is_some(),
            is_f64: kernel.parameters.iter().any(|parameter| is_f64(parameter.kind)),
            resources: tape.backend.resources(index),
            bytes: Some(mean(&|launch| footprint(tape, launch)))
                .filter(|&value| value > 0.0)
                .map(|value| Count { value, source: CountSource::Buffers }),
            ..KernelTime::default()
        });
    }
    kernels
}

fn footprint(tape: &Tape, launch: &Launch) -> f64 {
    let pointers = launch
        .arguments
        .iter()
        .filter_map(|argument| if let Argument::Pointer(at) = argument { Some(*at) } else { None });
    let reached: BTreeSet<usize> =
        pointers.chain(launch.textures.iter().map(|target| target.start)).map(|at| at.memory.0).collect();
    reached.into_iter().map(|memory| tape.bytes_of(backend::Memory(memory)) as f64).sum()
}
