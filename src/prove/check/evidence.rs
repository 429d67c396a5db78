//! All that is known about one run of a port, as plain data. [`super::decide`] turns it into a verdict.

use crate::base::array::{Number, Scalar};
use crate::base::verdict::Finding;
use crate::case::golden::{Order, Silence};
use crate::device::backend::Math;
use crate::device::run::{Observation, Purpose};

#[derive(Clone, Debug)]
pub(super) struct Evidence {
    pub math: Math,
    /// Whether this port gave the reference's bits on this device in strict mode, in an earlier run.
    pub is_identical_in_strict: bool,
    pub arrays: Vec<ArrayEvidence>,
    /// Why the reference's results could not tell a wrong port from a right one.
    pub silence: Option<Silence>,
    pub steering: Option<Steering>,
    pub old_contents: Vec<OldContents>,
    /// A second run, if it gave other bits than the first.
    pub second_run: Option<SecondRun>,
}

#[derive(Clone, Debug)]
pub(super) struct ArrayEvidence {
    pub observation: Observation,
    pub scalar: Scalar,
    pub elements: usize,
    pub role: Role,
    /// Under the limit from every probe that it needed, or under the user's.
    pub finding: Finding,
    pub rounding: RoundingEvidence,
    pub order: OrderEvidence,
    pub changed_constant: Option<ChangedConstant>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Observed,
    /// Of a replayed launch that has a buffer which the port is free to use in its own way.
    BesideUnchecked,
    /// The reference writes it, and the script does not observe it.
    Unobserved(Purpose),
    /// Likewise, and the port has a script of its own, which gives it to a kernel.
    InOwnScript(Purpose),
    /// Likewise, but that script does not.
    UnusedByOwnScript(Purpose),
}

/// What a run at another precision says of a difference. Rounding shrinks with the precision, and a fault does not.
#[derive(Clone, Debug)]
pub(super) enum RoundingEvidence {
    /// The difference is too small to hide a fault, or too large to be rounding.
    NotTested,
    /// The test applies, and could not run.
    Missing(Lack),
    /// The port then agrees with the reference.
    Confirmed,
    /// It then still differs, by this relative L2 error, but no more than a constant that is rounded otherwise could cause.
    Unexplained(f64),
    /// It then still differs, by this relative L2 error.
    Refuted(f64),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Lack {
    GoldenHasNoProbes,
    ReferenceNotWidened,
    LibraryNotMoved(Vec<String>),
    /// Why not.
    PortNotWidened(String),
}

/// What the order of the reference's threads does to an array.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum OrderEvidence {
    /// Nothing, or the user has given a limit.
    Irrelevant,
    /// The reference's own runs differ. If they only permute the rows, this says whether the port has the same rows.
    Matters { order: Order, has_the_same_rows: Option<bool> },
    /// It and this other unordered array each have the right rows, but side by side they pair them otherwise.
    PairedOtherwise(String),
}

/// A constant of the port that is near one of the reference's, and the error once it is put right.
#[derive(Clone, Debug)]
pub(super) struct ChangedConstant {
    pub in_port: String,
    pub in_reference: String,
    pub corrected_error: f64,
    /// An error of up to this size can halve by chance, with the order of atomics.
    pub chance_error: f64,
}

/// How much work a script that steers by results did on each side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Steering {
    pub measure: Measure,
    pub of_port: u64,
    /// The least and the most of the reference's modes.
    pub of_reference: [u64; 2],
    /// About what one more round of its loop adds.
    pub round: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Measure {
    /// For a port that follows the reference's script.
    Launches,
    /// For one with its own, which may need any number of launches for a round.
    Reads,
}

/// Elements that depend on what a blank buffer held before, on one side only.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct OldContents {
    pub observation: Observation,
    pub dependence: Dependence,
    pub count: usize,
    pub first: Vec<usize>,
    /// The buffers that did not start as zeros.
    pub dirtied: Vec<String>,
    /// Whether the reference is known to read none of them.
    pub reference_ignores_them: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dependence {
    /// The reference writes them, and the port leaves them.
    Left,
    /// The port computes them from the old contents, as `+=` does, and the reference does not.
    ReadByPort,
    /// The reference keeps or adds to the old contents, and the port overwrites them.
    Overwritten,
}

#[derive(Clone, Debug)]
pub(super) struct SecondRun {
    pub arrays: Vec<ArrayEvidence>,
    pub variations: Vec<Variation>,
    /// Whether the order of atomics, or the reference's own variation, can explain that.
    pub may_vary: bool,
}

/// An array that differs between two runs of a port.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variation {
    pub observation: Observation,
    pub count: usize,
    pub first: Vec<usize>,
    pub values: [Number; 2],
    pub has_own_limit: bool,
}
