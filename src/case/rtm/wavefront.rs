//! The launch sequence of the port for CPUs: two launches for several time steps, in place.
//! ports/rtm2d/cpu.cl says how, and why it gives the reference's bits.

use std::ops::Range;

use super::Settings;
use super::fields::{FieldStorage, Fields};
use super::propagator::{Propagator, ShotPurpose};
use crate::base::error::{Error, ErrorKind};
use crate::device::run::{Arg, Buffer, Run};

/// The floats in a cache line, and in the widest vector.
const LINE: usize = 16;
/// Half of the floats in 4 KiB. x86 cores match a load with earlier stores by the address within 4 KiB,
/// and stall it on a false match, which costs this stencil a quarter of its speed.
const HALF_PAGE: usize = 512;
/// With fewer steps in a pass, its launches cost more than idle cores do.
const FEWEST_STEPS: usize = 6;
/// Spare chunks let the other cores make up for one that is held up.
const MOST_CHUNKS_PER_UNIT: usize = 4;

/// Keeps the columns that one turn of the kernel's loop touches apart within 4 KiB, in both fields of a pair.
fn storage(s: &Settings) -> FieldStorage {
    let is_apart = |floats: usize| (4 * LINE..=HALF_PAGE - 4 * LINE).contains(&(floats % HALF_PAGE));
    let mut pitch = s.nze().next_multiple_of(LINE);
    while !(1..=5).all(|columns| is_apart(columns * pitch)) {
        pitch += LINE;
    }
    FieldStorage { pitch, margin: 0, stagger: HALF_PAGE }
}

/// How a pass is cut up. No chunk is narrower than `order * steps`, unless it has just one step.
#[derive(Debug, PartialEq)]
struct WavefrontTiling {
    steps: usize,
    chunks: usize,
}

impl WavefrontTiling {
    /// `width` is the columns that change, and `units` the device's cores.
    fn new(width: usize, order: usize, most_steps: usize, units: usize) -> Self {
        let steps = (width / (units * order)).max(FEWEST_STEPS).min(most_steps).min(width / order).max(1);
        let fit = (width / (order * steps)).max(1);
        Self {
            steps,
            chunks: if fit < units { fit } else { units * (fit / units).min(MOST_CHUNKS_PER_UNIT) },
        }
    }
}

pub(super) struct Wavefront {
    f: Fields,
    tiling: WavefrontTiling,
    wavelet: Buffer,
    image: Buffer,
}

impl Wavefront {
    pub fn new(run: &mut Run, s: &Settings) -> Result<Self, Error> {
        let f = Fields::new(run, s, storage(s))?;
        let built_with = run.zeros::<i32>("tiling", &[1])?;
        run.launch("tiling", &[1], &[1], &[built_with.into()])?;
        let steps = run.read::<i32>(built_with)?[0];
        if steps < 1 {
            let message = format!("the kernel `tiling` gives {steps} steps for a pass");
            return Err(Error::new(ErrorKind::Mismatch, message));
        }
        Ok(Self {
            tiling: WavefrontTiling::new(
                s.nxe() - s.order,
                s.order,
                steps as usize,
                run.device().compute_units as usize,
            ),
            wavelet: run.buffer("wavelet", &[s.nt], &f.c.wavelet)?,
            image: run.zeros::<f32>("shot_image", &f.shape())?,
            f,
        })
    }

    fn passes(&self, steps: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let most = self.tiling.steps;
        steps.clone().step_by(most).map(move |first| first..steps.end.min(first + most))
    }

    /// `shot` is the source's model column and what it is for, in a forward pass.
    fn launch(
        &self,
        run: &mut Run,
        steps: &Range<usize>,
        shot: Option<(usize, ShotPurpose)>,
        fields: &[Buffer],
    ) -> Result<(), Error> {
        let (f, s) = (&self.f, &self.f.s);
        let (kernel, own) = if shot.is_some() { ("forward", self.wavelet) } else { ("backward", self.image) };
        let (column, purpose) = shot.unwrap_or((0, ShotPurpose::Migration));
        let sizes = [s.nxe(), s.nze(), s.nxb, s.nzb, f.pitch, s.nt];
        let places = [s.nxb + column, s.nzb + s.sz, s.nzb + s.gz];
        // Not every device takes a pointer into a buffer, so the kernel adds the offsets.
        let starts = [0, 1, 2, 3].map(|at| fields.get(at).map_or(0, |field| field.offset));
        let whole = fields.iter().map(|&field| Buffer { offset: 0, ..field });
        run.set_step(steps.start);
        // One step leaves nothing at the seams.
        for at_seams in 0..steps.len().min(2) {
            let pass = [(purpose == ShotPurpose::Modelling).into(), steps.start, steps.len(), at_seams];
            let numbers =
                sizes.into_iter().chain(places).chain(pass).chain(starts).map(|number| number as i32);
            let buffers = whole.clone().chain([own, f.medium, f.gain_z, f.gain_x, f.traces]);
            let arguments: Vec<Arg> = buffers.map(Arg::from).chain([f.weights_and(numbers)]).collect();
            run.launch(kernel, &[self.tiling.chunks], &[1], &arguments)?;
        }
        Ok(())
    }
}

/// A pair of fields after some steps. The handles change places, so that each keeps its stagger.
fn after(steps: &Range<usize>, (first, second): (Buffer, Buffer)) -> (Buffer, Buffer) {
    if steps.len().is_multiple_of(2) { (first, second) } else { (second, first) }
}

impl Propagator for Wavefront {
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
        steps: Range<usize>,
        purpose: ShotPurpose,
    ) -> Result<(), Error> {
        for pass in self.passes(steps) {
            // A forward step of the reference leaves the newest field second.
            let (q, p) = self.f.source;
            self.launch(run, &pass, Some((column, purpose)), &[p, q])?;
            self.f.source = after(&pass, self.f.source);
        }
        Ok(())
    }

    fn backward(&mut self, run: &mut Run, steps: Range<usize>) -> Result<(), Error> {
        for pass in self.passes(steps) {
            let ((p, q), (pr, qr)) = (self.f.source, self.f.receiver);
            self.launch(run, &pass, None, &[p, q, pr, qr])?;
            (self.f.source, self.f.receiver) = (after(&pass, (p, q)), after(&pass, (pr, qr)));
        }
        Ok(())
    }

    fn image(&self, run: &mut Run) -> Result<Vec<f32>, Error> {
        self.f.model_window(run, self.image)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wedges_never_meet_on_any_number_of_cores() {
        for (order, most_steps) in [(2, 1), (2, 40), (6, 7), (8, 15)] {
            for (width, units) in (1..700).flat_map(|width| [1, 2, 3, 16, 192].map(|units| (width, units))) {
                let WavefrontTiling { steps, chunks } = WavefrontTiling::new(width, order, most_steps, units);
                let narrowest = width / 2 / chunks * 2;
                assert!((1..=most_steps).contains(&steps) && chunks >= 1);
                assert!(narrowest >= order * steps || (steps, chunks) == (1, 1), "{width}, {order}, {units}");
            }
        }
    }

    #[test]
    fn a_large_grid_gives_every_core_the_same_number_of_chunks() {
        for units in [1, 2, 6, 16, 64] {
            let WavefrontTiling { steps, chunks } = WavefrontTiling::new(4088, 8, 15, units);
            assert!(steps >= FEWEST_STEPS && chunks.is_multiple_of(units), "{steps}, {chunks} on {units}");
        }
    }
}
