//! One run of a program on one device: the few verbs that every workload is written in.
//!
//! Every address and launch is validated here, once, so the back ends can trust what they get.
//! Launches queue up, and a read waits for them, so a workload can steer by results.

mod activity;
mod arguments;
mod geometry;
mod guard;
mod inputs;
mod instruments;
mod links;
mod observation;
mod outputs;
mod queue;
mod replay;
mod room;
mod step;
mod storage;
#[cfg(test)]
mod tests;
mod turn;

use std::collections::HashMap;
use std::time::{Duration, Instant};

pub(crate) use activity::Activity;
pub use arguments::Arg;
pub(crate) use arguments::Value;
pub(crate) use geometry::Geometry;
pub(crate) use instruments::{Inputs, Instruments, Pairing, TraceMode, Unobserved};
pub(crate) use links::{Link, Linked};
pub(crate) use observation::{Collector, Listener, Observation, Outcome, Progress, Timing};
pub(crate) use outputs::{Purpose, UnobservedArray, mark, marks};
pub(crate) use replay::{Replay, SampledBuffer, SampledLaunch};
pub(crate) use room::{refuse_buffers, refuse_buffers_without_gpu};
pub(crate) use step::{Moment, Step, Tracer};
pub use storage::Buffer;
pub(crate) use storage::{BufferType, SlotRole};
pub(crate) use turn::Turn;

use self::queue::Queue;
use self::replay::Replayer;
use self::storage::Slot;
use crate::base::array::{Array, Element};
use crate::base::error::{Error, ErrorKind, suggest};
use crate::device::backend::{Backend, Built, Device, Launch, Program};

/// How often the listener hears of work that comes in very small steps.
const WORD_INTERVAL: Duration = Duration::from_millis(200);

/// A program loaded on a device, with its buffers.
///
/// The same Rust code drives the CUDA original and the OpenCL port: see [`crate::Check::kernels`].
pub struct Run {
    backend: Box<dyn Backend>,
    built: Built,
    listener: Box<dyn Listener>,
    slots: Vec<Slot>,
    held_links: Vec<links::HeldLink>,
    guards: Vec<guard::Guard>,
    inputs: Vec<inputs::Input>,
    instruments: Instruments,
    tracer: Option<Box<dyn Tracer>>,
    replayer: Option<Replayer>,
    clock: step::Clock,
    started: Instant,
    last_word: Instant,
    has_read: bool,
    /// Whether a launch has followed a read.
    may_have_steered: bool,
    queue: Queue,
    observations: Vec<Observation>,
    unobserved: Vec<UnobservedArray>,
    /// For each kernel.
    watches: Vec<activity::Watch>,
    observed_times: HashMap<String, usize>,
    fraction_done: Option<f64>,
    /// CUDA allows a launch with no dynamic shared memory, but OpenCL no empty `__local` argument.
    /// With 0, a launch that leaves one out is an error.
    pub(crate) least_local_bytes: usize,
}

impl Run {
    pub(crate) fn start(
        mut backend: Box<dyn Backend>,
        program: &Program,
        mut listener: Box<dyn Listener>,
    ) -> Result<Self, Error> {
        listener.progress(Progress { doing: "building".into(), fraction: None });
        let built = backend.build(program)?;
        listener.progress(Progress { doing: "preparing inputs".into(), fraction: None });
        Ok(Self {
            backend,
            watches: vec![activity::Watch::default(); built.kernels.len()],
            built,
            listener,
            slots: Vec::new(),
            held_links: Vec::new(),
            guards: Vec::new(),
            inputs: Vec::new(),
            instruments: Instruments::default(),
            tracer: None,
            replayer: None,
            clock: step::Clock::default(),
            started: Instant::now(),
            last_word: Instant::now(),
            has_read: false,
            may_have_steered: false,
            queue: Queue::default(),
            observations: Vec::new(),
            unobserved: Vec::new(),
            observed_times: HashMap::new(),
            fraction_done: None,
            least_local_bytes: 16,
        })
    }

    /// Call before any buffer is made.
    pub(crate) fn with(self, instruments: &Instruments, tracer: Option<Box<dyn Tracer>>) -> Self {
        let mut run = Self { instruments: instruments.clone(), tracer, ..self };
        if let Some(replay) = run.instruments.replay.take() {
            // A replay observes each launch's results, and what it writes before one is no input of the case.
            (run.replayer, run.has_read) = (Some(Replayer::new(&replay)), true);
            run.instruments.unobserved = Unobserved::Ignore;
        }
        run
    }

    /// Gives the run to a workload. One that [replays](Instruments::replay) must be started so, as it ends early.
    pub(crate) fn driven_by(
        self,
        workload: impl FnOnce(Self) -> Result<Outcome, Error>,
    ) -> Result<Outcome, Error> {
        let replayed = self.replayer.as_ref().map(|replayer| replayer.outcome.clone());
        let outcome = workload(self);
        replayed.and_then(|replayed| replayed.take()).map_or(outcome, Ok)
    }

    pub(crate) fn device(&self) -> &Device {
        self.backend.device()
    }

    /// Launches `grid` blocks of `block` threads, as CUDA counts them; each has one to three axes.
    /// Numbers convert to the kernel's parameter types, and one that does not fit is an error.
    pub fn launch(
        &mut self,
        kernel: &str,
        grid: &[usize],
        block: &[usize],
        arguments: &[Arg],
    ) -> Result<(), Error> {
        self.launch_with_shared(kernel, grid, block, arguments, 0)
    }

    /// As [`Run::launch`], with dynamic shared memory. A port takes it as one more `__local` parameter.
    pub fn launch_with_shared(
        &mut self,
        kernel: &str,
        grid: &[usize],
        block: &[usize],
        arguments: &[Arg],
        shared_bytes: usize,
    ) -> Result<(), Error> {
        let geometry = Geometry::new(grid, block, shared_bytes)?;
        let Some(mut replayer) = self.replayer.take() else {
            return self.launch_now(kernel, geometry, arguments);
        };
        let launched = replayer.launch(self, kernel, |run| run.launch_now(kernel, geometry, arguments));
        self.replayer = Some(replayer);
        launched
    }

    fn launch_now(&mut self, kernel: &str, geometry: Geometry, arguments: &[Arg]) -> Result<(), Error> {
        let shared_bytes = geometry.shared_bytes;
        let geometry = self
            .instruments
            .blocks
            .get(kernel)
            .and_then(|&block| geometry.retiled(block))
            .unwrap_or(geometry);
        let index = self
            .built
            .kernels
            .iter()
            .position(|known| known.name == kernel)
            .ok_or_else(|| self.no_kernel(kernel))?;
        let bound = self.bind(index, arguments, shared_bytes.max(self.least_local_bytes))?;
        let signature = &self.built.kernels[index];
        geometry.check(signature, &bound.arguments, self.backend.device())?;
        let times = |slots: &[usize], slot: usize| slots.iter().filter(|&&other| other == slot).count();
        let reached: Vec<Buffer> = (0..self.slots.len())
            .filter(|slot| bound.slots.contains(slot))
            .map(|slot| Buffer { slot, offset: 0 })
            .collect();
        let mut writable = reached.clone();
        writable.retain(|buffer| times(&bound.slots, buffer.slot) > times(&bound.read_only, buffer.slot));
        for buffer in &reached {
            self.note_first_use(buffer.slot)?;
            self.note_use(buffer.slot, index, &writable);
        }
        if self.instruments.most_launches.is_some_and(|most| self.clock.launches >= most) {
            return Err(Error::new(ErrorKind::OverBudget, "it needs far more launches than the plain run"));
        }
        self.may_have_steered |= self.has_read;
        let Geometry { grid, block, .. } = geometry;
        let step = self.clock.tick(index);
        let launch = Launch {
            kernel: index,
            grid,
            block,
            shared_bytes,
            arguments: bound.arguments,
            textures: bound.textures,
        };
        let watched = self.before_launch(index, &writable)?;
        if let Some(mut tracer) = self.tracer.take() {
            let moment = self.clock.moment(kernel, step, block);
            let step = Step { moment, geometry, arguments, reached, writable: writable.clone() };
            tracer.before(self, &step)?;
            if tracer.skips() {
                self.pass_time()?;
            } else {
                self.enqueue(launch)?;
                tracer.after(self, &step)?;
            }
            self.tracer = Some(tracer);
        } else {
            self.enqueue(launch)?;
        }
        watched.map_or(Ok(()), |before| self.after_watched_launch(index, &writable, before))
    }

    fn enqueue(&mut self, launch: Launch) -> Result<(), Error> {
        if self.queue.push(launch) { self.wait() } else { Ok(()) }
    }

    fn no_kernel(&self, name: &str) -> Error {
        let plain = crate::source::frontend::plain_name(name);
        let wanted = if plain != name && self.device().api == crate::device::backend::Api::Opencl {
            &plain
        } else {
            name
        };
        let message = if self.built.known_kernels.iter().any(|known| known == wanted) {
            format!("the kernel `{name}` was not known when the program was built; list it under `kernels`")
        } else {
            format!("there is no kernel `{wanted}`{}", suggest(wanted, &self.built.known_kernels))
        };
        Error::new(ErrorKind::Mismatch, message)
    }

    fn check_budget(&self) -> Result<(), Error> {
        match self.instruments.budget {
            Some(budget) if self.started.elapsed() > budget => {
                Err(Error::new(ErrorKind::OverBudget, format!("it takes more than {} s", budget.as_secs())))
            }
            _ => Ok(()),
        }
    }

    /// Stands for a launch that is left out, so that a long row of them is not taken for a hang.
    fn pass_time(&mut self) -> Result<(), Error> {
        if self.last_word.elapsed() < WORD_INTERVAL {
            return Ok(());
        }
        self.last_word = Instant::now();
        self.listener
            .progress(Progress { doing: "leaving launches out".into(), fraction: self.fraction_done });
        self.check_budget()
    }

    /// Runs the queued launches to their end.
    fn wait(&mut self) -> Result<(), Error> {
        if self.queue.is_empty() {
            return Ok(());
        }
        self.check_budget()?;
        self.last_word = Instant::now();
        let names: Vec<&str> =
            self.queue.kernels().map(|index| self.built.kernels[index].name.as_str()).collect();
        let doing = format!("running {}", names.join(", "));
        self.listener.progress(Progress { doing: doing.clone(), fraction: self.fraction_done });
        let turn = Turn::shared(self.backend.device(), &mut |progress| self.listener.progress(progress));
        self.queue.timing.waited += turn.waited;
        self.queue
            .flush(self.backend.as_mut())
            .map_err(|error| Error::from(error).within(format!("while {doing}")))
    }

    /// As [`Run::wait`], for a caller that does so after every launch, and would flood the listener.
    fn drain(&mut self) -> Result<(), Error> {
        if self.last_word.elapsed() > WORD_INTERVAL {
            return self.wait();
        }
        Ok(self.queue.flush(self.backend.as_mut())?)
    }

    /// Notes how much of the work has been queued, for the progress display.
    pub(crate) fn set_fraction_done(&mut self, fraction: f64) {
        self.fraction_done = Some(fraction);
    }

    /// Counts grid points that were updated, for Gpoints/s.
    pub(crate) fn count_points(&mut self, points: u64) {
        self.queue.timing.points = self.queue.timing.points.saturating_add(points);
    }

    /// Records the buffer's contents now, under its name, to be compared with the other side's.
    pub fn observe(&mut self, buffer: Buffer) -> Result<(), Error> {
        let (array, observation) = self.snapshot(buffer)?;
        self.record(observation, &array)
    }

    /// Records an array, as the next observation of its name. A replay makes its own, and drops the workload's.
    pub(crate) fn record(&mut self, observation: Observation, array: &Array) -> Result<(), Error> {
        if self.replayer.is_some() {
            return Ok(());
        }
        let observation = self.hand_over(observation, array)?;
        self.observations.push(observation);
        Ok(())
    }

    /// Numbers an observation, and gives its array to the listener.
    fn hand_over(&mut self, mut observation: Observation, array: &Array) -> Result<Observation, Error> {
        let times = self.observed_times.entry(observation.name.clone()).or_default();
        observation.index = *times;
        observation.launches = self.clock.launches;
        *times += 1;
        self.listener.observe(&observation, array)?;
        Ok(observation)
    }

    /// Observes every buffer, unless something has been observed already.
    pub(crate) fn observe_by_default(&mut self) -> Result<(), Error> {
        let slots = if self.observations.is_empty() { self.slots.len() } else { 0 };
        (0..slots).try_for_each(|slot| self.observe(Buffer { slot, offset: 0 }))
    }

    /// Makes a buffer that holds `values`. Its name may have letters, digits and underscores.
    pub fn buffer<T: Element>(&mut self, name: &str, shape: &[usize], values: &[T]) -> Result<Buffer, Error> {
        let buffer = self.zeros::<T>(name, shape)?;
        let elements = self.slot(buffer)?.kind.layout.elements();
        if values.len() != elements {
            let given = values.len();
            return Err(Error::bad_input(format!(
                "`{name}` has {elements} elements, but {given} values were given"
            )));
        }
        self.write(buffer, values)?;
        Ok(buffer)
    }

    /// Makes a buffer of zeros.
    pub fn zeros<T: Element>(&mut self, name: &str, shape: &[usize]) -> Result<Buffer, Error> {
        self.allocate(name, BufferType::numbers(T::SCALAR, shape.to_vec()))
    }

    /// Writes `values` from the buffer's start, or from its offset, after all launches so far.
    pub fn write<T: Element>(&mut self, buffer: Buffer, values: &[T]) -> Result<(), Error> {
        self.slot(buffer)?.expect_scalar(T::SCALAR)?;
        self.write_bytes(buffer, bytemuck::cast_slice(values))
    }

    /// Waits for all launches so far, and reads the buffer to its end.
    pub fn read<T: Element>(&mut self, buffer: Buffer) -> Result<Vec<T>, Error> {
        let slot = self.slot(buffer)?;
        slot.expect_scalar(T::SCALAR)?;
        let mut values = vec![T::zeroed(); slot.bytes_from(buffer)? / size_of::<T>()];
        self.read_bytes(buffer, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    pub(crate) fn finish(mut self) -> Result<Outcome, Error> {
        self.conclude()
    }

    fn conclude(&mut self) -> Result<Outcome, Error> {
        self.wait()?;
        self.check_guards(None)?;
        (0..self.slots.len()).try_for_each(|slot| self.check_pointers(slot))?;
        self.record_unobserved(&|_, array, observation| vec![(observation, array)])?;
        let [blank_outputs, blank_inputs] = self.blank_buffers();
        Ok(Outcome {
            inputs: self.unchanged_inputs()?,
            kernels: self.activity(),
            blank_outputs,
            blank_inputs,
            known_kernels: self.built.known_kernels.clone(),
            unobserved: std::mem::take(&mut self.unobserved),
            compiler: self.built.compiler.clone(),
            observations: std::mem::take(&mut self.observations),
            timing: self.queue.timing,
            notes: Vec::new(),
        })
    }
}
