//! What a launch sequence must be able to do. Every sequence gives the same values.

use std::ops::Range;

use super::fields::Fields;
use crate::base::error::Error;
use crate::device::run::Run;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ShotPurpose {
    /// Taper all four sides, and record traces.
    Modelling,
    /// Taper the top alone, so that the field can be run backward.
    Migration,
}

pub(super) trait Propagator {
    fn fields(&self) -> &Fields;
    /// Starts a shot from rest and with a blank image, in a padded velocity model.
    fn start(&self, run: &mut Run, velocity: &[f32]) -> Result<(), Error>;
    /// Takes forward steps, with the source in a model column.
    fn forward(
        &mut self,
        run: &mut Run,
        column: usize,
        steps: Range<usize>,
        purpose: ShotPurpose,
    ) -> Result<(), Error>;
    /// Takes backward steps, once [`Fields::turn`] has followed the last forward one.
    fn backward(&mut self, run: &mut Run, steps: Range<usize>) -> Result<(), Error>;
    /// The shot's image, [nx][nz].
    fn image(&self, run: &mut Run) -> Result<Vec<f32>, Error>;
}
