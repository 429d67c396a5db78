//! The buffers that every launch sequence has, and how a field lies in one.

use std::ops::Range;

use super::Settings;
use super::stencil::Coefficients;
use crate::base::error::Error;
use crate::device::run::{Arg, Buffer, Run};
use crate::device::run::{Linked, Value};

/// How a field lies in its buffer.
pub(super) struct FieldStorage {
    /// What each run along z is padded to.
    pub pitch: usize,
    /// The runs of zeros at each end.
    pub margin: usize,
    /// How far into its buffer the second field of a pair starts. With 0, the two can be swapped.
    pub stagger: usize,
}

impl FieldStorage {
    /// As the reference has it: each run is a whole number of blocks.
    pub fn in_blocks(s: &Settings) -> Self {
        Self { pitch: s.nze().next_multiple_of(BLOCK[0]), margin: 0, stagger: 0 }
    }
}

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
    pub fn new(run: &mut Run, s: &Settings, storage: FieldStorage) -> Result<Self, Error> {
        let (mut c, FieldStorage { pitch, margin, stagger }) = (Coefficients::new(s), storage);
        c.gain_z.resize(pitch, 1.0);
        let mut field = |name: &str, start: usize| {
            let runs = s.nxe() + 2 * margin + start.div_ceil(pitch);
            run.zeros::<f32>(name, &[runs, pitch]).map(|buffer| buffer.offset(start))
        };
        Ok(Self {
            pitch,
            margin,
            source: (field("p", 0)?, field("q", stagger)?),
            receiver: (field("pr", 0)?, field("qr", stagger)?),
            medium: field("medium", 0)?,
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

    /// As [`Fields::start`] with v² dt², but zero in the rim, where the reference zeroes the Laplacian.
    pub fn start_rimless(&self, run: &mut Run, velocity: &[f32]) -> Result<(), Error> {
        let (s, radius) = (&self.s, self.s.order / 2);
        let mut rimless = vec![0.0; velocity.len()];
        for ix in radius..s.nxe() - radius {
            let inside = ix * s.nze() + radius..(ix + 1) * s.nze() - radius;
            rimless[inside.clone()].copy_from_slice(&velocity[inside]);
        }
        self.start(run, &rimless, |v| v * v * self.c.dt2)
    }

    /// A kernel's struct of the stencil's weights, and then some `int`s.
    pub fn weights_and(&self, numbers: impl IntoIterator<Item = i32>) -> Arg {
        let numbers: Vec<i32> = numbers.into_iter().collect();
        let bytes =
            [bytemuck::cast_slice::<f32, u8>(&self.c.weights), bytemuck::cast_slice(&numbers)].concat();
        let element = self.c.weights_type(numbers.len());
        Arg(Value::Struct(Linked { bytes, links: Vec::new() }, Some(element.into())))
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
    pub fn read(&self, run: &mut Run, which: Wavefield) -> Result<Vec<f32>, Error> {
        let field = match which {
            Wavefield::Source => self.source.0,
            Wavefield::Receiver => self.receiver.1,
        };
        self.window(run, field, 0..self.s.nxe(), 0..self.s.nze())
    }

    /// A field without its border, [nx][nz].
    pub fn model_window(&self, run: &mut Run, field: Buffer) -> Result<Vec<f32>, Error> {
        let s = &self.s;
        self.window(run, field, s.nxb..s.nxb + s.nx, s.nzb..s.nzb + s.nz)
    }

    fn window(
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

/// Threads along z and along x. Whole warps lie on the fast axis.
pub(super) const BLOCK: [usize; 2] = [64, 4];

pub(super) fn blocks(along_z: usize, along_x: usize) -> [usize; 2] {
    [along_z.div_ceil(BLOCK[0]), along_x.div_ceil(BLOCK[1])]
}

#[derive(Clone, Copy)]
pub(super) enum Wavefield {
    /// The source field that the last step, forward or backward, took as current.
    Source,
    /// The receiver field that the last backward step took as current, after its taper.
    Receiver,
}
