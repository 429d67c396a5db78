//! The tuned port's launch sequence: one kernel a time step, on fields with padded rows.
//! ports/rtm2d/tuned.cl says why it gives the reference's bits.

use std::ops::Range;

use super::Settings;
use super::propagator::{Field, Propagator, Purpose};
use super::stencil::Coefficients;
use crate::backend::DeviceKind;
use crate::error::Error;
use crate::run::{Arg, Buffer, Run};

/// As in tuned.cl: the rows of zeros on each side of a field.
const MARGIN: usize = 4;

pub(super) struct Fused {
    s: Settings,
    c: Coefficients,
    pitch: usize,
    grid: [usize; 2],
    block: [usize; 2],
    /// The kernels' `Grid`.
    constants: Arg,
    /// Each pair is the current field and the previous one.
    source: (Buffer, Buffer),
    receiver: (Buffer, Buffer),
    v2dt2: Buffer,
    gain_z: Buffer,
    gain_x: Buffer,
    traces: Buffer,
    image: Buffer,
}

impl Fused {
    pub fn new(run: &mut Run, s: &Settings, lanes: usize) -> Result<Self, Error> {
        let mut c = Coefficients::new(s);
        let pitch = s.nze().next_multiple_of(32);
        c.gain_z.resize(pitch, 1.0);
        let along_z = s.nze().div_ceil(lanes);
        // A CPU runs a work-group's items one after another, so it is best given long runs along z.
        let block = if run.device().kind == DeviceKind::Cpu {
            [along_z.div_ceil(along_z.div_ceil(32)), 16]
        } else {
            [32, 8]
        };
        let sizes = [s.nxe(), s.nze(), s.nxb, s.nzb, pitch, s.nzb + s.gz, s.nt].map(|size| size as i32);
        let mut field = |name: &str| run.zeros::<f32>(name, &[s.nxe() + 2 * MARGIN, pitch]);
        Ok(Self {
            pitch,
            grid: [along_z.div_ceil(block[0]), s.nxe().div_ceil(block[1])],
            block,
            constants: Arg::bytes(
                &[bytemuck::cast_slice(&c.weights), bytemuck::cast_slice::<i32, u8>(&sizes)].concat(),
            ),
            source: (field("p")?, field("q")?),
            receiver: (field("pr")?, field("qr")?),
            v2dt2: field("v2dt2")?,
            image: field("shot_image")?,
            gain_z: run.buffer("gain_z", &[pitch], &c.gain_z)?,
            gain_x: run.buffer("gain_x", &[s.nxe()], &c.gain_x)?,
            traces: run.zeros::<f32>("traces", &[s.nx, s.nt])?,
            s: s.clone(),
            c,
        })
    }

    /// Part of a field, without the padding of its rows.
    fn window(
        &self,
        run: &mut Run,
        field: Buffer,
        columns: Range<usize>,
        rows: Range<usize>,
    ) -> Result<Vec<f32>, Error> {
        let stored: Vec<f32> = run.read(field)?;
        Ok(columns.map(|ix| &stored[(ix + MARGIN) * self.pitch..][rows.clone()]).collect::<Vec<_>>().concat())
    }
}

impl Propagator for Fused {
    fn start(&mut self, run: &mut Run, velocity: &[f32]) -> Result<(), Error> {
        let mut stored = vec![0.0; self.s.nxe() * self.pitch];
        for (to, from) in stored.chunks_exact_mut(self.pitch).zip(velocity.chunks_exact(self.s.nze())) {
            to.iter_mut().zip(from).for_each(|(cell, v)| *cell = v * v * self.c.dt2);
        }
        run.write(self.v2dt2.offset(MARGIN * self.pitch), &stored)?;
        [self.source.0, self.source.1, self.traces].into_iter().try_for_each(|buffer| run.clear(buffer))
    }

    fn forward(
        &mut self,
        run: &mut Run,
        column: usize,
        steps: Range<usize>,
        purpose: Purpose,
    ) -> Result<(), Error> {
        let (s, (p, q)) = (&self.s, self.source);
        let rows = if purpose == Purpose::Modelling { s.nze() } else { s.nzb };
        let buffers = [p, q, self.v2dt2, self.gain_z, self.gain_x, self.traces].map(Arg::from);
        for it in steps {
            run.swap(p, q)?;
            let next_rows = if it + 1 < s.nt { rows } else { 0 };
            let sample = if purpose == Purpose::Modelling { it as i64 } else { -1 };
            let sizes = [rows, next_rows, s.nxb + column, s.nzb + s.sz].map(Arg::from);
            let arguments = [
                &buffers[..],
                std::slice::from_ref(&self.constants),
                &sizes,
                &[self.c.wavelet[it].into(), sample.into()],
            ]
            .concat();
            run.launch("forward", &self.grid, &self.block, &arguments)?;
        }
        Ok(())
    }

    fn traces(&mut self, run: &mut Run) -> Result<Vec<f32>, Error> {
        run.read(self.traces)
    }

    fn turn(&mut self, run: &mut Run, traces: &[f32]) -> Result<(), Error> {
        run.write(self.traces, traces)?;
        [self.receiver.0, self.receiver.1, self.image].into_iter().try_for_each(|buffer| run.clear(buffer))
    }

    fn backward(&mut self, run: &mut Run, steps: Range<usize>) -> Result<(), Error> {
        let ((p, q), (pr, qr)) = (self.source, self.receiver);
        let buffers =
            [p, q, pr, qr, self.image, self.v2dt2, self.gain_z, self.gain_x, self.traces].map(Arg::from);
        for it in steps {
            let scalars = [self.constants.clone(), (it >= 2).into(), (self.s.nt - 1 - it).into()];
            run.launch("backward", &self.grid, &self.block, &[&buffers[..], &scalars].concat())?;
            run.swap(p, q)?;
            run.swap(pr, qr)?;
        }
        Ok(())
    }

    fn field(&mut self, run: &mut Run, which: Field) -> Result<Vec<f32>, Error> {
        let field = match which {
            Field::Source => self.source.0,
            Field::Receiver => self.receiver.1,
        };
        self.window(run, field, 0..self.s.nxe(), 0..self.s.nze())
    }

    fn image(&mut self, run: &mut Run) -> Result<Vec<f32>, Error> {
        let s = &self.s;
        self.window(run, self.image, s.nxb..s.nxb + s.nx, s.nzb..s.nzb + s.nz)
    }
}
