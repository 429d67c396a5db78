//! The reference's launch sequence: one kernel for each operation of the scheme.

use std::ops::Range;

use super::Settings;
use super::fields::{BLOCK, blocks};
use super::fields::{FieldStorage, Fields};
use super::propagator::{Propagator, ShotPurpose};
use crate::base::error::Error;
use crate::device::run::{Arg, Buffer, Run};

const RECEIVER_BLOCK: usize = 64;

pub(super) struct Plain {
    f: Fields,
    lap: Buffer,
    image: Buffer,
}

impl Plain {
    pub fn new(run: &mut Run, s: &Settings) -> Result<Self, Error> {
        let f = Fields::new(run, s, FieldStorage::in_blocks(s))?;
        // Scratch starts as NaN, so that a port which leaves part of it unwritten cannot pass.
        let lap = run.buffer("lap", &f.shape(), &vec![f32::NAN; s.nxe() * f.pitch])?;
        Ok(Self { f, lap, image: run.zeros::<f32>("shot_image", &[s.nx, s.nz])? })
    }

    fn taper(&self, run: &mut Run, (p, q): (Buffer, Buffer), rows: usize) -> Result<(), Error> {
        let (f, nxe) = (&self.f, self.f.s.nxe());
        let arguments =
            [p.into(), q.into(), f.gain_z.into(), f.gain_x.into(), rows.into(), nxe.into(), f.pitch.into()];
        run.launch("taper", &blocks(rows, nxe), &BLOCK, &arguments)
    }

    /// Puts the next field in place of the previous one.
    fn leap(&self, run: &mut Run, (p, q): (Buffer, Buffer)) -> Result<(), Error> {
        let (f, nxe, nze) = (&self.f, self.f.s.nxe(), self.f.s.nze());
        let weights = f.weights_and([]);
        let arguments = [p.into(), self.lap.into(), weights, nxe.into(), nze.into(), f.pitch.into()];
        run.launch("laplacian", &blocks(nze, nxe), &BLOCK, &arguments)?;
        let arguments = [
            p.into(),
            q.into(),
            f.medium.into(),
            self.lap.into(),
            f.c.dt2.into(),
            nxe.into(),
            f.pitch.into(),
        ];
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
        let s = &self.f.s;
        let sizes = [self.cell(0, s.gz), sample, s.nx, self.f.pitch, s.nt].map(Arg::from);
        run.launch(
            kernel,
            &[s.nx.div_ceil(RECEIVER_BLOCK)],
            &[RECEIVER_BLOCK],
            &[&[to.into(), from.into()], &sizes[..]].concat(),
        )
    }

    /// The index in a field of a model cell.
    fn cell(&self, column: usize, row: usize) -> usize {
        (column + self.f.s.nxb) * self.f.pitch + row + self.f.s.nzb
    }
}

impl Propagator for Plain {
    fn fields(&self) -> &Fields {
        &self.f
    }

    fn start(&self, run: &mut Run, velocity: &[f32]) -> Result<(), Error> {
        run.clear(self.image)?;
        self.f.start(run, velocity, |v| v * v)
    }

    fn forward(
        &mut self,
        run: &mut Run,
        column: usize,
        steps: Range<usize>,
        purpose: ShotPurpose,
    ) -> Result<(), Error> {
        let (f, (p, q)) = (&self.f, self.f.source);
        let rows = if purpose == ShotPurpose::Modelling { f.s.nze() } else { f.s.nzb };
        for it in steps {
            run.set_step(it);
            run.swap(p, q)?;
            self.taper(run, f.source, rows)?;
            self.leap(run, f.source)?;
            run.launch(
                "add_source",
                &[1],
                &[8, 8],
                &[q.into(), self.cell(column, f.s.sz).into(), f.c.wavelet[it].into()],
            )?;
            if purpose == ShotPurpose::Modelling {
                self.at_receivers(run, "record", [f.traces, p], it)?;
            }
        }
        Ok(())
    }

    fn backward(&mut self, run: &mut Run, steps: Range<usize>) -> Result<(), Error> {
        let f = &self.f;
        let Settings { nx, nz, nt, nxb, nzb, .. } = f.s;
        let buffers = [self.image, f.source.1, f.receiver.1].map(Arg::from);
        let to_correlate = [&buffers[..], &[nx, nz, nxb, nzb, f.pitch].map(Arg::from)].concat();
        for it in steps {
            run.set_step(it);
            // The forward pass left the first two source fields.
            if it >= 2 {
                self.leap(run, f.source)?;
            }
            self.taper(run, f.receiver, nzb)?;
            self.leap(run, f.receiver)?;
            self.at_receivers(run, "inject", [f.receiver.1, f.traces], nt - 1 - it)?;
            run.launch("correlate", &blocks(nz, nx), &BLOCK, &to_correlate)?;
            f.swap_both(run)?;
        }
        Ok(())
    }

    fn image(&self, run: &mut Run) -> Result<Vec<f32>, Error> {
        run.read(self.image)
    }
}
