//! The algorithm, shot by shot, over any launch sequence.

use std::ops::Range;

use super::fields::{BLOCK, Wavefield, blocks};
use super::propagator::{Propagator, ShotPurpose};
use super::sequence::Sequence;
use super::{Settings, model};
use crate::base::array::Array;
use crate::base::error::Error;
use crate::device::run::{Observation, Outcome, Run};

/// Steps between two updates of the progress display. Passes of one to six steps fit it exactly.
const STRIDE: usize = 120;

/// The wavefields to observe during a shot.
#[derive(Default)]
pub(super) struct Snapshots {
    /// After how many steps of each pass, in order.
    pub after: Vec<usize>,
    /// Which of them a golden stores, by name and step.
    pub keep: Vec<(&'static str, usize)>,
}

pub(super) struct Imaging<'a> {
    s: &'a Settings,
    pub run: Run,
    propagator: Box<dyn Propagator>,
    /// Shots add up on the host, in order, so that the sum has the same bits wherever each one ran.
    pub stack: Vec<f32>,
    shot: usize,
    steps_done: usize,
    steps_planned: usize,
}

impl<'a> Imaging<'a> {
    /// `passes` is how many times a field will be taken through all time steps for each shot:
    /// two to model it, and three to migrate it.
    pub fn new(mut run: Run, s: &'a Settings, sequence: Sequence, passes: usize) -> Result<Self, Error> {
        let propagator = sequence.propagator(&mut run, s)?;
        Ok(Self {
            s,
            run,
            propagator,
            stack: vec![0.0; s.nx * s.nz],
            shot: 0,
            steps_done: 0,
            steps_planned: passes * s.ns * s.nt,
        })
    }

    fn advance(&mut self, steps: Range<usize>, forward: Option<(usize, ShotPurpose)>) -> Result<(), Error> {
        let pass = match forward {
            Some((_, ShotPurpose::Modelling)) => "modelling",
            Some((_, ShotPurpose::Migration)) => "forward",
            None => "backward",
        };
        self.run.set_stage(format!("shot {}, {pass}", self.shot));
        for first in steps.clone().step_by(STRIDE) {
            let stride = first..steps.end.min(first + STRIDE);
            let updates = match forward {
                Some((shot, purpose)) => {
                    self.propagator.forward(&mut self.run, self.s.column(shot), stride.clone(), purpose)?;
                    stride.len()
                }
                None => {
                    self.propagator.backward(&mut self.run, stride.clone())?;
                    stride.len() + (stride.start.max(2)..stride.end).len()
                }
            };
            self.steps_done += updates;
            self.run.count_points((updates * self.s.nxe() * self.s.nze()) as u64);
            self.run.set_fraction_done(self.steps_done as f64 / self.steps_planned as f64);
        }
        Ok(())
    }

    /// What the receivers record of a shot in a padded model.
    pub fn record(&mut self, shot: usize, padded: &[f32]) -> Result<Vec<f32>, Error> {
        self.shot = shot;
        self.propagator.start(&mut self.run, padded)?;
        self.advance(0..self.s.nt, Some((shot, ShotPurpose::Modelling)))?;
        self.run.read(self.propagator.fields().traces)
    }

    /// A shot's reflections. The direct wave is removed by modelling it in the speed at the surface alone.
    pub fn model(&mut self, shot: usize, velocity: &[f32]) -> Result<Vec<f32>, Error> {
        let mut padded = model::copied_border(self.s, velocity);
        let all = self.record(shot, &padded)?;
        padded.fill(velocity[self.s.column(shot) * self.s.nz]);
        let direct = self.record(shot, &padded)?;
        Ok(all.iter().zip(direct).map(|(all, direct)| all - direct).collect())
    }

    /// Takes the source field of a shot from rest to its last step, as migration does.
    pub fn propagate(&mut self, shot: usize, padded: &[f32], snapshots: &Snapshots) -> Result<(), Error> {
        self.shot = shot;
        self.propagator.start(&mut self.run, padded)?;
        self.pass(shot, Some((shot, ShotPurpose::Migration)), &[("source", Wavefield::Source)], snapshots)
    }

    /// Images a shot, and adds it to the stack.
    pub fn migrate(
        &mut self,
        shot: usize,
        padded: &[f32],
        traces: &[f32],
        snapshots: &Snapshots,
    ) -> Result<Vec<f32>, Error> {
        self.propagate(shot, padded, snapshots)?;
        self.propagator.fields().turn(&mut self.run, traces)?;
        self.pass(
            shot,
            None,
            &[("rebuilt", Wavefield::Source), ("receiver", Wavefield::Receiver)],
            snapshots,
        )?;
        let image = self.propagator.image(&mut self.run)?;
        self.add(&image);
        Ok(image)
    }

    pub fn add(&mut self, image: &[f32]) {
        self.stack.iter_mut().zip(image).for_each(|(sum, value)| *sum += value);
    }

    /// For the progress display, when only so many of the shots are to be done.
    pub fn expecting(self, shots: usize) -> Self {
        Self { steps_planned: self.steps_planned / self.s.ns * shots.max(1), ..self }
    }

    fn pass(
        &mut self,
        shot: usize,
        forward: Option<(usize, ShotPurpose)>,
        fields: &[(&str, Wavefield)],
        snapshots: &Snapshots,
    ) -> Result<(), Error> {
        let mut done = 0;
        for &step in &snapshots.after {
            self.advance(done..step, forward)?;
            done = step;
            for &(name, which) in fields {
                let field = Array::from_slice(
                    &[self.s.nxe(), self.s.nze()],
                    &self.propagator.fields().read(&mut self.run, which)?,
                );
                let (at, keep) =
                    (Some(format!("shot {shot}, step {step}")), snapshots.keep.contains(&(name, step)));
                self.run.record(Observation { at, keep, ..Observation::of(name) }, &field)?;
            }
        }
        self.advance(done..self.s.nt, forward)
    }

    /// Observes the stacked image and its Laplacian, and ends the run.
    pub fn finish(mut self) -> Result<Outcome, Error> {
        let Settings { nx, nz, dx, dz, .. } = *self.s;
        let image = self.run.buffer("image", &[nx, nz], &self.stack)?;
        // Its edge is zero, so only another start shows a port that leaves the edge out.
        let filtered = self.run.buffer("filtered", &[nx, nz], &vec![f32::NAN; nx * nz])?;
        let arguments = [
            filtered.into(),
            image.into(),
            (1.0 / (dx * dx)).into(),
            (1.0 / (dz * dz)).into(),
            nx.into(),
            nz.into(),
        ];
        self.run.set_stage("filtering".into());
        self.run.launch("filter_image", &blocks(nz, nx), &BLOCK, &arguments)?;
        self.run.record(Observation::of(super::IMAGE), &Array::from_slice(&[nx, nz], &self.stack))?;
        let (filtered, _) = self.run.snapshot(filtered)?;
        self.run.record(Observation::of(super::FILTERED), &filtered)?;
        self.run.finish()
    }
}
