//! Judges the arrays that an application's port wrote, by the rules that hold for any port that is a program.

use std::path::Path;

use super::decide::decide;
use super::evidence::Evidence;
use super::expected::Comparison;
use super::result::Compared;
use super::rounding::{RoundingTest, Tested};
pub(crate) use super::rows::order_between;
use super::wording;
use crate::base::error::Error;
use crate::case::golden::Reference;
use crate::case::{Case, Expect};
use crate::device::backend::Math;
use crate::device::run::Observation;
use crate::job::Runner;

pub(crate) struct WrittenArrays<'a> {
    pub made: &'a [Observation],
    pub spool: &'a Path,
    pub math: Math,
    pub expect: Expect,
    /// Whether the port gave the reference's bits in strict mode.
    pub is_identical_in_strict: bool,
}

impl WrittenArrays<'_> {
    /// The finding on each of the reference's arrays.
    pub fn judge(&self, case: &Case, reference: &Reference, runner: &Runner) -> Result<Vec<Compared>, Error> {
        let Self { made, spool, math, expect, is_identical_in_strict } = *self;
        let comparison = Comparison { case, reference, math, expect, device: None };
        let tested = if is_identical_in_strict { Tested::Reference } else { Tested::Opaque };
        let expected = Vec::from_iter(&reference.record.runs[&math].observations);
        let evidence = Evidence {
            math,
            is_identical_in_strict,
            arrays: comparison.arrays(&expected, made, spool, &RoundingTest { tested, runner })?,
            silence: None,
            steering: None,
            old_contents: Vec::new(),
            second_run: None,
        };
        Ok(wording::judgement(&evidence, &decide(&evidence), None).observations)
    }
}
