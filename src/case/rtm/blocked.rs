//! The launch sequence of the port for GPUs: one kernel for several time steps.
//! ports/rtm2d/blocked.cl says how, and why it gives the reference's bits.

use std::ops::Range;

use super::Settings;
use super::fields::{FieldStorage, Fields};
use super::propagator::{Propagator, ShotPurpose};
use crate::base::error::{Error, ErrorKind};
use crate::device::run::{Arg, Buffer, Run};

/// What the port was built with.
struct Tiling {
    width: usize,
    steps: usize,
    back_steps: usize,
    units: usize,
}

impl Tiling {
    fn of_port(run: &mut Run) -> Result<Self, Error> {
        let buffer = run.zeros::<i32>("tiling", &[4])?;
        run.launch("tiling", &[1], &[1], &[buffer.into()])?;
        let sizes: Vec<i32> = run.read(buffer)?;
        let [width, steps, back_steps, units] = std::array::from_fn(|at| sizes[at].max(0) as usize);
        if steps.min(back_steps) == 0 || width < 8 * steps.max(back_steps) {
            let message = format!("the kernel `tiling` gives {sizes:?}, which cannot tile a field");
            return Err(Error::new(ErrorKind::Mismatch, message));
        }
        let units = if units == 0 { run.device().compute_units as usize } else { units };
        Ok(Self { width, steps, back_steps, units })
    }

    /// The strips along z and the columns in a chunk, where a work-item holds `lanes` rows.
    fn split(&self, s: &Settings, steps: usize, lanes: usize) -> (usize, usize) {
        let overlap = 2 * (s.order / 2 * steps).next_multiple_of(lanes);
        let strips = s.nze().saturating_sub(overlap).div_ceil(self.width * lanes - overlap).max(1);
        let chunk = |groups_per_unit: usize| s.nxe().div_ceil((groups_per_unit * self.units / strips).max(1));
        // More groups hide more latency, but each spends `order * steps` columns on filling its stages.
        let is_long = |&chunk: &usize| chunk >= 4 * s.order * steps;
        (strips, [4, 2].map(chunk).into_iter().find(is_long).unwrap_or(chunk(1)))
    }
}

/// What differs between launches in the kernels' `Pass`.
struct BlockPass {
    kernel: &'static str,
    steps: usize,
    lanes: usize,
    tapered_rows: usize,
    feed_columns: Range<usize>,
    feed_row: usize,
    sample: usize,
    recorded_row: Option<usize>,
    rebuilds: bool,
}

pub(super) struct Blocked {
    f: Fields,
    tiling: Tiling,
    /// Where a pass writes: the current and previous source field, and then the receiver field.
    out: [Buffer; 4],
    wavelet: Buffer,
    image: Buffer,
}

impl Blocked {
    pub fn new(run: &mut Run, s: &Settings) -> Result<Self, Error> {
        let f = Fields::new(run, s, FieldStorage::in_blocks(s))?;
        let mut field = |name: &str| run.zeros::<f32>(name, &f.shape());
        Ok(Self {
            out: [field("p_out")?, field("q_out")?, field("pr_out")?, field("qr_out")?],
            image: field("shot_image")?,
            wavelet: run.buffer("wavelet", &[s.nt], &f.c.wavelet)?,
            tiling: Tiling::of_port(run)?,
            f,
        })
    }

    fn launch(&self, run: &mut Run, pass: &BlockPass, buffers: &[Buffer]) -> Result<(), Error> {
        let (f, s) = (&self.f, &self.f.s);
        let (strips, chunk) = self.tiling.split(s, pass.steps, pass.lanes);
        let sizes = [s.nxe(), s.nze(), s.nxb, f.pitch, s.nt, chunk, pass.tapered_rows];
        let feed = [pass.feed_columns.start, pass.feed_columns.len(), pass.feed_row, pass.sample];
        let numbers = (sizes.into_iter().chain(feed).map(|number| number as i32))
            .chain([pass.recorded_row.map_or(-1, |row| row as i32), pass.rebuilds.into()]);
        let buffers = buffers.iter().copied().chain([f.medium, f.gain_z, f.gain_x, f.traces]);
        let arguments: Vec<Arg> = buffers.map(Arg::from).chain([f.weights_and(numbers)]).collect();
        run.launch(pass.kernel, &[strips, s.nxe().div_ceil(chunk)], &[self.tiling.width], &arguments)
    }

    /// Puts what a pass wrote in the place of what it read.
    fn take_output(&self, run: &mut Run, fields: &[Buffer]) -> Result<(), Error> {
        fields.iter().zip(self.out).try_for_each(|(&field, out)| run.swap(field, out))
    }
}

impl Propagator for Blocked {
    fn fields(&self) -> &Fields {
        &self.f
    }

    fn start(&self, run: &mut Run, velocity: &[f32]) -> Result<(), Error> {
        run.clear(self.image)?;
        self.f.start_rimless(run, velocity)
    }

    fn forward(
        &mut self,
        run: &mut Run,
        column: usize,
        mut steps: Range<usize>,
        purpose: ShotPurpose,
    ) -> Result<(), Error> {
        // A forward step of the reference leaves the newest field second.
        let (s, (q, p), [p_out, q_out, ..]) = (&self.f.s, self.f.source, self.out);
        let is_modelling = purpose == ShotPurpose::Modelling;
        while !steps.is_empty() {
            let is_whole = steps.len() >= self.tiling.steps;
            let pass = BlockPass {
                kernel: if is_whole { "forward" } else { "forward_once" },
                steps: if is_whole { self.tiling.steps } else { 1 },
                lanes: 4,
                tapered_rows: if is_modelling { s.nze() } else { s.nzb },
                feed_columns: s.nxb + column..s.nxb + column + 1,
                feed_row: s.nzb + s.sz,
                sample: steps.start,
                recorded_row: is_modelling.then_some(s.nzb + s.gz),
                rebuilds: false,
            };
            run.set_step(steps.start);
            self.launch(run, &pass, &[p, q, p_out, q_out, self.wavelet])?;
            self.take_output(run, &[p, q])?;
            steps.start += pass.steps;
        }
        Ok(())
    }

    fn backward(&mut self, run: &mut Run, mut steps: Range<usize>) -> Result<(), Error> {
        let (s, (p, q), (pr, qr)) = (&self.f.s, self.f.source, self.f.receiver);
        let [p_out, q_out, pr_out, qr_out] = self.out;
        while !steps.is_empty() {
            // The forward pass left the first two source fields.
            let rebuilds = steps.start >= 2;
            let is_whole = rebuilds && steps.len() >= self.tiling.back_steps;
            let pass = BlockPass {
                kernel: if is_whole { "backward" } else { "backward_once" },
                steps: if is_whole { self.tiling.back_steps } else { 1 },
                lanes: 2,
                tapered_rows: s.nzb,
                feed_columns: s.nxb..s.nxb + s.nx,
                feed_row: s.nzb + s.gz,
                sample: s.nt - 1 - steps.start,
                recorded_row: None,
                rebuilds,
            };
            run.set_step(steps.start);
            self.launch(run, &pass, &[p, q, p_out, q_out, pr, qr, pr_out, qr_out, self.image])?;
            self.take_output(run, &[p, q, pr, qr])?;
            steps.start += pass.steps;
        }
        Ok(())
    }

    fn image(&self, run: &mut Run) -> Result<Vec<f32>, Error> {
        self.f.model_window(run, self.image)
    }
}
