//! The verdict on one run of a port, as a pure function of its evidence.
//!
//! A pass is a claim, so a test that applies and could not run makes a run inconclusive. Blame is a claim too,
//! so what rounding or the reference's own variation could explain is never held against a port.

use super::evidence::{
    ArrayEvidence, Dependence, Evidence, Lack, Measure, OldContents, OrderEvidence, Role, RoundingEvidence,
    Steering, Variation,
};
use crate::base::array::Scalar;
use crate::base::text::words::distinct;
use crate::base::verdict::{LimitSource, Verdict};
use crate::case::golden::{Order, Silence};
use crate::device::backend::Math;
use crate::device::run::{Purpose, Replay};

/// In ε: the most that a probe which did not apply is taken to have been able to excuse.
const UNPROBED_ROOM: f64 = 1024.0;
/// Contraction may flip this share of a port's integers although it flips none of the reference's.
const FEW_INTEGERS: f64 = 0.01;
/// A solver that rounds otherwise may take this many times as long, and two more rounds.
const STEERING_ROOM: f64 = 1.25;

#[derive(Debug, PartialEq)]
pub(super) struct Decision {
    pub verdict: Verdict,
    /// Set if it is not an array that decides.
    pub cause: Option<RunCause>,
    /// Whether `arrays` are those of the second run, which was worse than the first.
    pub is_of_second_run: bool,
    /// One for each array of the evidence. `None` is for an unobserved array that says nothing.
    pub arrays: Vec<Option<ArrayDecision>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct ArrayDecision {
    pub verdict: Verdict,
    /// Set if the verdict is not simply that of the finding.
    pub cause: Option<ArrayCause>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum ArrayCause {
    /// It is inside the noise, and the widened runs still differ by this much.
    FaultInsideNoise(f64),
    /// They differ by this much, which may be a constant's rounding or a small fault.
    UnexplainedResidue(f64),
    /// It is the same mathematics, and rounds worse than the limit.
    LostAccuracy,
    /// It is inside the noise, where a fault could hide.
    UnconfirmedPass(Lack),
    /// It is beyond the limit by no more than rounding could be.
    UnconfirmedFailure(Lack),
    /// Its errors are inside the limit, but too one-sided or too many.
    RoundsOtherwise,
    ChangedConstant,
    DependsOnOrder(Order),
    OtherRows,
    PairedOtherwise(String),
    /// Outside strict mode it moves as the reference itself does.
    MovesLikeTheReference,
    /// Outside strict mode a few integers move, and the reference's do not.
    FewIntegersMove,
    NeverWritten,
    /// It is unobserved and differs, and a right port may use it otherwise.
    MayBeScratch,
    /// Its launch was given the reference's contents of a buffer that the port may use otherwise.
    MayNeedOwnScratch,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum RunCause {
    Silence(Silence),
    Steering(Steering),
    OldContents(OldContents),
    Varies(Variation),
}

pub(super) fn decide(evidence: &Evidence) -> Decision {
    let of_all = |arrays: &[ArrayEvidence]| {
        let each: Vec<_> = arrays.iter().map(|array| decide_array(array, evidence)).collect();
        let worst = each.iter().flatten().map(|decision| decision.verdict).max();
        (worst.unwrap_or(Verdict::Inconclusive), each)
    };
    let (verdict, arrays) = of_all(&evidence.arrays);
    let mut decision = Decision { verdict, cause: None, is_of_second_run: false, arrays };
    if let Some(second) = &evidence.second_run {
        let (verdict, arrays) = of_all(&second.arrays);
        if verdict > decision.verdict && !verdict.passes() {
            decision = Decision { verdict, cause: None, is_of_second_run: true, arrays };
        }
    }
    for (verdict, cause) in run_causes(evidence) {
        // A diverged array is the most telling reason. A doubt about the run says more than one about an array.
        let is_first_doubt = verdict == decision.verdict && decision.cause.is_none();
        if decision.verdict < Verdict::Diverged && (verdict > decision.verdict || is_first_doubt) {
            (decision.verdict, decision.cause) = (verdict, Some(cause));
        }
    }
    decision
}

/// The verdict on each kernel of a run that replays launches, in the order of their first.
/// What speaks against the run and names no launch counts against every kernel.
pub(super) fn decide_kernels(evidence: &Evidence, replay: &Replay) -> Vec<(String, Verdict)> {
    let second = evidence.second_run.iter().flat_map(|second| &second.arrays);
    let of_array =
        |array| Some((decide_array(array, evidence)?.verdict, replay.launch_of(&array.observation)));
    let mut verdicts: Vec<_> = evidence.arrays.iter().chain(second).filter_map(of_array).collect();
    for (verdict, cause) in run_causes(evidence) {
        verdicts.push(match cause {
            RunCause::OldContents(old) => (verdict, replay.launch_of(&old.observation)),
            RunCause::Varies(variation) => (verdict, replay.launch_of(&variation.observation)),
            RunCause::Silence(_) | RunCause::Steering(_) => (verdict, None),
        });
    }
    let worst = |kernel: &String| {
        let own = verdicts.iter().filter(|(_, launch)| launch.is_none_or(|launch| launch.kernel == *kernel));
        (kernel.clone(), own.map(|&(verdict, _)| verdict).max().unwrap_or(Verdict::Inconclusive))
    };
    distinct(replay.launches.iter().map(|launch| &launch.kernel)).into_iter().map(worst).collect()
}

/// What speaks against the run apart from its arrays.
fn run_causes(evidence: &Evidence) -> Vec<(Verdict, RunCause)> {
    let mut causes = Vec::new();
    if let Some(silence) = &evidence.silence {
        causes.push((Verdict::Inconclusive, RunCause::Silence(silence.clone())));
    }
    if let Some(steering) = evidence.steering.filter(is_far_apart) {
        causes.push((Verdict::Inconclusive, RunCause::Steering(steering)));
    }
    for old in &evidence.old_contents {
        let verdict = match old.dependence {
            Dependence::Left => Verdict::Failed,
            Dependence::ReadByPort if old.reference_ignores_them => Verdict::Failed,
            // The reference needs the old contents too, so the program may well provide zeros.
            Dependence::ReadByPort | Dependence::Overwritten => Verdict::Inconclusive,
        };
        causes.push((verdict, RunCause::OldContents(old.clone())));
    }
    if let Some(second) = evidence.second_run.as_ref().filter(|second| !second.may_vary) {
        let unexcused = second.variations.iter().find(|variation| !variation.has_own_limit);
        causes.extend(unexcused.map(|variation| (Verdict::Failed, RunCause::Varies(variation.clone()))));
    }
    causes
}

fn is_far_apart(steering: &Steering) -> bool {
    let exceeds =
        |many: u64, few: u64| many as f64 > STEERING_ROOM * few as f64 + 2.0 * steering.round as f64;
    let [least, most] = steering.of_reference;
    exceeds(steering.of_port, most)
        || steering.measure == Measure::Launches && exceeds(least, steering.of_port)
}

fn decide_array(array: &ArrayEvidence, run: &Evidence) -> Option<ArrayDecision> {
    let (verdict, cause) = by_order(array)
        .or_else(|| by_constant(array))
        .or_else(|| by_strict_mode(array, run))
        .or_else(|| by_rounding(array))
        .map_or((array.finding.verdict, None), |(verdict, cause)| (verdict, Some(cause)));
    match array.role {
        Role::BesideUnchecked if verdict == Verdict::Diverged => {
            Some(ArrayDecision { verdict: Verdict::Inconclusive, cause: Some(ArrayCause::MayNeedOwnScratch) })
        }
        Role::Observed | Role::BesideUnchecked => Some(ArrayDecision { verdict, cause }),
        role => decide_unobserved(role, ArrayDecision { verdict, cause }, run),
    }
}

/// An unobserved array counts where it is surely off, and never for its noise. `as_observed` is what it would get otherwise.
fn decide_unobserved(role: Role, as_observed: ArrayDecision, run: &Evidence) -> Option<ArrayDecision> {
    use ArrayCause::{LostAccuracy, MayBeScratch, NeverWritten, RoundsOtherwise, UnconfirmedFailure};
    use Purpose::{FirstRead, Output, Scratch, State};
    let doubt = |cause| Some(ArrayDecision { verdict: Verdict::Inconclusive, cause: Some(cause) });
    if as_observed.verdict != Verdict::Diverged {
        let is_output = matches!(role, Role::Unobserved(Output) | Role::InOwnScript(Output));
        let is_less_accurate =
            matches!(as_observed.cause, Some(LostAccuracy | RoundsOtherwise | UnconfirmedFailure(_)));
        return (is_output && is_less_accurate).then_some(as_observed);
    }
    // What a solver works with is something else after one more round.
    let took_another_course =
        run.steering.is_some_and(|steering| steering.of_reference != [steering.of_port; 2]);
    match role {
        Role::Observed | Role::BesideUnchecked | Role::Unobserved(FirstRead) => Some(as_observed),
        Role::UnusedByOwnScript(Output | State) => doubt(NeverWritten),
        Role::Unobserved(Output) | Role::InOwnScript(Output) if took_another_course => doubt(MayBeScratch),
        _ if took_another_course => None,
        Role::Unobserved(Output | State) | Role::InOwnScript(Output) => Some(as_observed),
        Role::Unobserved(Scratch) | Role::InOwnScript(State) => doubt(MayBeScratch),
        Role::InOwnScript(Scratch | FirstRead) | Role::UnusedByOwnScript(Scratch | FirstRead) => None,
    }
}

/// A match is luck where the reference's own result depends on the order of its threads, so the verdict is always the same.
fn by_order(array: &ArrayEvidence) -> Option<(Verdict, ArrayCause)> {
    match &array.order {
        OrderEvidence::Irrelevant => None,
        OrderEvidence::Matters { has_the_same_rows: Some(false), .. } => {
            Some((Verdict::Diverged, ArrayCause::OtherRows))
        }
        OrderEvidence::Matters { order, .. } => {
            Some((Verdict::Inconclusive, ArrayCause::DependsOnOrder(order.clone())))
        }
        OrderEvidence::PairedOtherwise(other) => {
            Some((Verdict::Inconclusive, ArrayCause::PairedOtherwise(other.clone())))
        }
    }
}

/// A constant that has lost digits can do less than the limit allows. It shows when putting it right halves the error.
fn by_constant(array: &ArrayEvidence) -> Option<(Verdict, ArrayCause)> {
    let (constant, error) = array.changed_constant.as_ref().zip(array.finding.relative_l2)?;
    let is_halved = error > constant.chance_error.max(2.0 * constant.corrected_error);
    is_halved.then_some((Verdict::Diverged, ArrayCause::ChangedConstant))
}

/// A port that is identical in strict mode has the reference's operations, so in another mode only the compiler differs.
fn by_strict_mode(array: &ArrayEvidence, run: &Evidence) -> Option<(Verdict, ArrayCause)> {
    let finding = &array.finding;
    if run.math == Math::Strict || !run.is_identical_in_strict {
        return None;
    }
    let are_few = finding.differing.is_some_and(|count| count as f64 <= FEW_INTEGERS * array.elements as f64);
    match (finding.verdict, finding.limit_source?) {
        (Verdict::Inconclusive, LimitSource::Measured | LimitSource::Exact) => {
            Some((Verdict::Equivalent, ArrayCause::MovesLikeTheReference))
        }
        (Verdict::Diverged, LimitSource::Measured) if is_as_far_as_the_reference_tips(array) => {
            Some((Verdict::Equivalent, ArrayCause::MovesLikeTheReference))
        }
        (Verdict::Diverged, LimitSource::Exact) if are_few => {
            Some((Verdict::Inconclusive, ArrayCause::FewIntegersMove))
        }
        _ => None,
    }
}

/// Contraction tips comparisons in the reference itself, or sets off chaos. Another compiler's then moves other elements.
fn is_as_far_as_the_reference_tips(array: &ArrayEvidence) -> bool {
    let finding = &array.finding;
    finding.noise.is_some_and(|noise| noise > UNPROBED_ROOM * array.scalar.epsilon())
        && finding.relative_l2.zip(finding.limit).is_some_and(|(error, limit)| error <= limit)
        && finding.unlike.is_none_or(|count| count == 0)
}

fn by_rounding(array: &ArrayEvidence) -> Option<(Verdict, ArrayCause)> {
    use Verdict::{Diverged, Equivalent, Inconclusive};
    match (array.finding.verdict, array.rounding.clone()) {
        (Equivalent, RoundingEvidence::Refuted(residue)) => {
            Some((Diverged, ArrayCause::FaultInsideNoise(residue)))
        }
        (Equivalent, RoundingEvidence::Missing(lack)) => {
            Some((Inconclusive, ArrayCause::UnconfirmedPass(lack)))
        }
        (Equivalent | Diverged, RoundingEvidence::Unexplained(residue)) => {
            Some((Inconclusive, ArrayCause::UnexplainedResidue(residue)))
        }
        (Inconclusive, _) if array.finding.rounds_otherwise() => {
            Some((Inconclusive, ArrayCause::RoundsOtherwise))
        }
        (Diverged, RoundingEvidence::Confirmed) => Some((Inconclusive, ArrayCause::LostAccuracy)),
        (Diverged, RoundingEvidence::Missing(lack)) if could_be_rounding(array) => {
            Some((Inconclusive, ArrayCause::UnconfirmedFailure(lack)))
        }
        _ => None,
    }
}

fn could_be_rounding(array: &ArrayEvidence) -> bool {
    let most = (UNPROBED_ROOM * array.scalar.epsilon()).min(4.0 * Scalar::F16.epsilon());
    let finding = &array.finding;
    finding.unlike.is_none_or(|count| count == 0)
        && finding.relative_l2.is_some_and(|error| error <= most)
        && finding.largest_over_peak.is_none_or(|error| error <= most)
}

#[cfg(test)]
mod tests;
