//! The buffers that every launch sequence has, and how a field lies in one.

use std::ops::Range;

use super::Settings;
use super::propagator::{BLOCK, Field};
use super::stencil::Coefficients;
use crate::error::Error;
use crate::run::{Buffer, Run};

/// A field is stored with each run along z padded to `pitch`, and `margin` runs of zeros at each end.
pub(super) struct Fields {
    pub s: Settings,
    pub c: Coefficients,
    pub pitch: usize,
    margin: usize,
    /// Each pair is the current field and the previous one.
    pub source: (Buffer, Buffer),
    pub receiver: (Buffer, Buffer),
    /// Whatever function of the velocity the kernels take.
    pub medium: Buffer,
    pub gain_z: Buffer,
    pub gain_x: Buffer,
    pub traces: Buffer,
}

impl Fields {
    pub fn new(run: &mut Run, s: &Settings, margin: usize) -> Result<Self, Error> {
        let mut c = Coefficients::new(s);
        let pitch = s.nze().next_multiple_of(BLOCK[0]);
        c.gain_z.resize(pitch, 1.0);
        let mut field = |name: &str| run.zeros::<f32>(name, &[s.nxe() + 2 * margin, pitch]);
        Ok(Self {
            pitch,
            margin,
            source: (field("p")?, field("q")?),
            receiver: (field("pr")?, field("qr")?),
            medium: field("medium")?,
            gain_z: run.buffer("gain_z", &[pitch], &c.gain_z)?,
            gain_x: run.buffer("gain_x", &[s.nxe()], &c.gain_x)?,
            traces: run.zeros::<f32>("traces", &[s.nx, s.nt])?,
            s: s.clone(),
            c,
        })
    }

    /// The shape of a stored field.
    pub fn shape(&self) -> [usize; 2] {
        [self.s.nxe() + 2 * self.margin, self.pitch]
    }

    /// Stores `medium` of each padded velocity, and clears the source field and the traces.
    pub fn start(&self, run: &mut Run, velocity: &[f32], medium: impl Fn(f32) -> f32) -> Result<(), Error> {
        let mut stored = vec![0.0; self.s.nxe() * self.pitch];
        for (to, from) in stored.chunks_exact_mut(self.pitch).zip(velocity.chunks_exact(self.s.nze())) {
            to.iter_mut().zip(from).for_each(|(cell, &speed)| *cell = medium(speed));
        }
        run.write(self.medium.offset(self.margin * self.pitch), &stored)?;
        [self.source.0, self.source.1, self.traces].into_iter().try_for_each(|buffer| run.clear(buffer))
    }

    /// Loads the traces to migrate, and clears the receiver field.
    pub fn turn(&self, run: &mut Run, traces: &[f32]) -> Result<(), Error> {
        run.write(self.traces, traces)?;
        [self.receiver.0, self.receiver.1].into_iter().try_for_each(|buffer| run.clear(buffer))
    }

    /// Ends a backward step.
    pub fn swap_both(&self, run: &mut Run) -> Result<(), Error> {
        run.swap(self.source.0, self.source.1)?;
        run.swap(self.receiver.0, self.receiver.1)
    }

    /// A field with its border, [nxe][nze].
    pub fn read(&self, run: &mut Run, which: Field) -> Result<Vec<f32>, Error> {
        let field = match which {
            Field::Source => self.source.0,
            Field::Receiver => self.receiver.1,
        };
        self.window(run, field, 0..self.s.nxe(), 0..self.s.nze())
    }

    pub fn window(
        &self,
        run: &mut Run,
        field: Buffer,
        columns: Range<usize>,
        rows: Range<usize>,
    ) -> Result<Vec<f32>, Error> {
        let stored: Vec<f32> = run.read(field)?;
        Ok(columns
            .map(|ix| &stored[(ix + self.margin) * self.pitch..][rows.clone()])
            .collect::<Vec<_>>()
            .concat())
    }
}
