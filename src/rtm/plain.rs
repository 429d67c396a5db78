//! The reference's launch sequence: one kernel for each operation of the scheme.

use std::ops::Range;

use super::Settings;
use super::propagator::{BLOCK, Field, Propagator, Purpose, blocks};
use super::stencil::Coefficients;
use crate::error::Error;
use crate::run::{Arg, Buffer, Run};

const RECEIVER_BLOCK: usize = 64;

pub(super) struct Plain {
    s: Settings,
    c: Coefficients,
    /// Each pair is the current field and the previous one.
    source: (Buffer, Buffer),
    receiver: (Buffer, Buffer),
    lap: Buffer,
    v2: Buffer,
    gain_z: Buffer,
    gain_x: Buffer,
    traces: Buffer,
    image: Buffer,
}

impl Plain {
    pub fn new(run: &mut Run, s: &Settings) -> Result<Self, Error> {
        let c = Coefficients::new(s);
        let padded = [s.nxe(), s.nze()];
        let mut field = |name: &str| run.zeros::<f32>(name, &padded);
        Ok(Self {
            source: (field("p")?, field("q")?),
            receiver: (field("pr")?, field("qr")?),
            v2: field("v2")?,
            // Scratch starts as NaN, so that a port which leaves part of it unwritten cannot pass.
            lap: run.buffer("lap", &padded, &vec![f32::NAN; s.nxe() * s.nze()])?,
            gain_z: run.buffer("gain_z", &[s.nze()], &c.gain_z)?,
            gain_x: run.buffer("gain_x", &[s.nxe()], &c.gain_x)?,
            traces: run.zeros::<f32>("traces", &[s.nx, s.nt])?,
            image: run.zeros::<f32>("shot_image", &[s.nx, s.nz])?,
            s: s.clone(),
            c,
        })
    }

    fn taper(&self, run: &mut Run, (p, q): (Buffer, Buffer), rows: usize) -> Result<(), Error> {
        let (nxe, nze) = (self.s.nxe(), self.s.nze());
        let arguments =
            [p.into(), q.into(), self.gain_z.into(), self.gain_x.into(), rows.into(), nxe.into(), nze.into()];
        run.launch("taper", &blocks(rows, nxe), &BLOCK, &arguments)
    }

    /// Puts the next field in place of the previous one.
    fn leap(&self, run: &mut Run, (p, q): (Buffer, Buffer)) -> Result<(), Error> {
        let (nxe, nze) = (self.s.nxe(), self.s.nze());
        let weights = Arg::bytes(bytemuck::cast_slice(&self.c.weights));
        run.launch(
            "laplacian",
            &blocks(nze, nxe),
            &BLOCK,
            &[p.into(), self.lap.into(), weights, nxe.into(), nze.into()],
        )?;
        let arguments =
            [p.into(), q.into(), self.v2.into(), self.lap.into(), self.c.dt2.into(), nxe.into(), nze.into()];
        run.launch("time_step", &blocks(nze, nxe), &BLOCK, &arguments)
    }

    /// Launches `inject` or `record`, which differ only in the order of their two buffers.
    fn at_receivers(
        &self,
        run: &mut Run,
        kernel: &str,
        [to, from]: [Buffer; 2],
        sample: usize,
    ) -> Result<(), Error> {
        let s = &self.s;
        let first_cell = self.cell(0, s.gz);
        let arguments = [
            to.into(),
            from.into(),
            first_cell.into(),
            sample.into(),
            s.nx.into(),
            s.nze().into(),
            s.nt.into(),
        ];
        run.launch(kernel, &[s.nx.div_ceil(RECEIVER_BLOCK)], &[RECEIVER_BLOCK], &arguments)
    }

    /// The index in a padded field of a model cell.
    fn cell(&self, column: usize, row: usize) -> usize {
        (column + self.s.nxb) * self.s.nze() + row + self.s.nzb
    }
}

impl Propagator for Plain {
    fn start(&mut self, run: &mut Run, velocity: &[f32]) -> Result<(), Error> {
        run.write(self.v2, &velocity.iter().map(|v| v * v).collect::<Vec<f32>>())?;
        [self.source.0, self.source.1, self.traces].into_iter().try_for_each(|buffer| run.clear(buffer))
    }

    fn forward(
        &mut self,
        run: &mut Run,
        column: usize,
        steps: Range<usize>,
        purpose: Purpose,
    ) -> Result<(), Error> {
        let rows = if purpose == Purpose::Modelling { self.s.nze() } else { self.s.nzb };
        let (p, q) = self.source;
        for it in steps {
            run.swap(p, q)?;
            self.taper(run, self.source, rows)?;
            self.leap(run, self.source)?;
            run.launch(
                "add_source",
                &[1],
                &[8, 8],
                &[q.into(), self.cell(column, self.s.sz).into(), self.c.wavelet[it].into()],
            )?;
            if purpose == Purpose::Modelling {
                self.at_receivers(run, "record", [self.traces, p], it)?;
            }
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
        let Settings { nx, nz, nt, nxb, nzb, .. } = self.s;
        let ((p, q), (pr, qr)) = (self.source, self.receiver);
        for it in steps {
            // The forward pass left the first two source fields.
            if it >= 2 {
                self.leap(run, self.source)?;
            }
            self.taper(run, self.receiver, nzb)?;
            self.leap(run, self.receiver)?;
            self.at_receivers(run, "inject", [qr, self.traces], nt - 1 - it)?;
            let arguments =
                [self.image.into(), q.into(), qr.into(), nx.into(), nz.into(), nxb.into(), nzb.into()];
            run.launch("correlate", &blocks(nz, nx), &BLOCK, &arguments)?;
            run.swap(p, q)?;
            run.swap(pr, qr)?;
        }
        Ok(())
    }

    fn field(&mut self, run: &mut Run, which: Field) -> Result<Vec<f32>, Error> {
        run.read(match which {
            Field::Source => self.source.0,
            Field::Receiver => self.receiver.1,
        })
    }

    fn image(&mut self, run: &mut Run) -> Result<Vec<f32>, Error> {
        run.read(self.image)
    }
}
