//! The tuned port's launch sequence: one kernel a time step.
//! ports/rtm2d/tuned.cl says why it gives the reference's bits.

use std::ops::Range;

use super::Settings;
use super::fields::{FieldStorage, Fields};
use super::propagator::{Propagator, ShotPurpose};
use crate::base::error::Error;
use crate::device::backend::DeviceKind;
use crate::device::run::{Arg, Buffer, Run};

/// As in tuned.cl: the runs of zeros at each end of a field.
const MARGIN: usize = 4;

pub(super) struct Fused {
    f: Fields,
    grid: [usize; 2],
    block: [usize; 2],
    /// The kernels' `Grid`.
    constants: Arg,
    image: Buffer,
}

impl Fused {
    pub fn new(run: &mut Run, s: &Settings, lanes: usize) -> Result<Self, Error> {
        let f = Fields::new(run, s, FieldStorage { margin: MARGIN, ..FieldStorage::in_blocks(s) })?;
        let along_z = s.nze().div_ceil(lanes);
        // A CPU runs a work-group's items one after another, so it is best given long runs along z.
        let is_cpu = run.device().kind == DeviceKind::Cpu;
        let block = if is_cpu { [along_z.div_ceil(along_z.div_ceil(32)), 16] } else { [32, 8] };
        let sizes = [s.nxe(), s.nze(), s.nxb, s.nzb, f.pitch, s.nzb + s.gz, s.nt].map(|size| size as i32);
        Ok(Self {
            grid: [along_z.div_ceil(block[0]), s.nxe().div_ceil(block[1])],
            block,
            constants: f.weights_and(sizes),
            image: run.zeros::<f32>("shot_image", &f.shape())?,
            f,
        })
    }

    fn launch(&self, run: &mut Run, kernel: &str, buffers: &[Buffer], scalars: &[Arg]) -> Result<(), Error> {
        let f = &self.f;
        let buffers = buffers.iter().copied().chain([f.medium, f.gain_z, f.gain_x, f.traces]).map(Arg::from);
        let arguments: Vec<Arg> =
            buffers.chain([self.constants.clone()]).chain(scalars.iter().cloned()).collect();
        run.launch(kernel, &self.grid, &self.block, &arguments)
    }
}

impl Propagator for Fused {
    fn fields(&self) -> &Fields {
        &self.f
    }

    fn start(&self, run: &mut Run, velocity: &[f32]) -> Result<(), Error> {
        run.clear(self.image)?;
        self.f.start(run, velocity, |v| v * v * self.f.c.dt2)
    }

    fn forward(
        &mut self,
        run: &mut Run,
        column: usize,
        steps: Range<usize>,
        purpose: ShotPurpose,
    ) -> Result<(), Error> {
        let (s, (p, q)) = (&self.f.s, self.f.source);
        let rows = if purpose == ShotPurpose::Modelling { s.nze() } else { s.nzb };
        for it in steps {
            run.swap(p, q)?;
            let next_rows = if it + 1 < s.nt { rows } else { 0 };
            let sample = if purpose == ShotPurpose::Modelling { it as i64 } else { -1 };
            let (source_x, source_z, amplitude) = (s.nxb + column, s.nzb + s.sz, self.f.c.wavelet[it]);
            let scalars = [
                rows.into(),
                next_rows.into(),
                source_x.into(),
                source_z.into(),
                amplitude.into(),
                sample.into(),
            ];
            self.launch(run, "forward", &[p, q], &scalars)?;
        }
        Ok(())
    }

    fn backward(&mut self, run: &mut Run, steps: Range<usize>) -> Result<(), Error> {
        let ((p, q), (pr, qr)) = (self.f.source, self.f.receiver);
        for it in steps {
            self.launch(
                run,
                "backward",
                &[p, q, pr, qr, self.image],
                &[(it >= 2).into(), (self.f.s.nt - 1 - it).into()],
            )?;
            self.f.swap_both(run)?;
        }
        Ok(())
    }

    fn image(&self, run: &mut Run) -> Result<Vec<f32>, Error> {
        self.f.model_window(run, self.image)
    }
}
