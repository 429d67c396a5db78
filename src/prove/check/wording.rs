//! The sentences for a decision. They are made last, and nothing reads them back.

use std::fmt;

use super::decide::{ArrayCause, Decision, RunCause};
use super::evidence::{
    ArrayEvidence, Dependence, Evidence, Lack, Measure, OldContents, Role, Steering, Variation,
};
use crate::base::text::words::quoted;
use crate::base::verdict::{Finding, Verdict};
use crate::case::golden::Order;
use crate::prove::check::result::{Compared, Judgement};

/// `result` is the name of the case's result.
pub(super) fn judgement(evidence: &Evidence, decision: &Decision, result: Option<&str>) -> Judgement {
    let arrays = match &evidence.second_run {
        Some(second) if decision.is_of_second_run => &second.arrays,
        _ => &evidence.arrays,
    };
    let mut compared = Vec::new();
    for (array, decided) in arrays.iter().zip(&decision.arrays) {
        let Some(decided) = decided else { continue };
        let mut finding = Finding { verdict: decided.verdict, ..array.finding.clone() };
        if let Some(cause) = &decided.cause {
            finding.reason = reason(cause, array, arrays);
        }
        if finding.verdict == Verdict::Diverged && finding.first.is_none() {
            finding.first.clone_from(&finding.largest);
        }
        if finding.verdict == Verdict::Diverged && array.role != Role::Observed {
            let advice = if_no_result(array.observation.buffer());
            finding.reason = finding.reason.map(|reason| format!("{reason}\n{advice}"));
        }
        compared.push(Compared::new(&array.observation, finding));
    }
    let mut judgement = Judgement::of(compared, result);
    if let Some(cause) = &decision.cause {
        (judgement.verdict, judgement.reason) = (decision.verdict, Some(cause.to_string()));
    }
    if decision.is_of_second_run {
        judgement.notes.push("that was its second run; the first was better, so it may have a race".into());
    }
    judgement
}

fn reason(cause: &ArrayCause, array: &ArrayEvidence, all: &[ArrayEvidence]) -> Option<String> {
    let finding = &array.finding;
    let found = finding.reason.as_deref().unwrap_or_default();
    let error = finding.relative_l2.unwrap_or_default();
    let accept = || format!("to accept that, add under [tolerances]:\n    {}", tolerance_line(array, all));
    let buffer = array.observation.buffer();
    Some(match cause {
        ArrayCause::MovesLikeTheReference => return None,
        ArrayCause::FaultInsideNoise(residue) => format!(
            "it is inside the noise, but that is not rounding\n\
             with f32 as f64 on both sides, its relative L2 error is still {residue:.1e}"
        ),
        ArrayCause::UnexplainedResidue(residue) => format!(
            "it differs by {error:.1e}, and still by {residue:.1e} with f32 as f64 on both sides\n\
             that may be a constant that is rounded otherwise, or a small fault\n{}",
            accept()
        ),
        ArrayCause::LostAccuracy => format!(
            "the port rounds worse than the reference, though it is the same mathematics\n{found}\n{}",
            accept()
        ),
        ArrayCause::UnconfirmedPass(lack) => {
            format!("its error of {error:.1e} may be rounding or a small fault\n{lack}\n{}", accept())
        }
        ArrayCause::UnconfirmedFailure(lack) => {
            format!("{found}\nrounding might explain that, but {lack}\n{}", accept())
        }
        ArrayCause::RoundsOtherwise => format!("{found}\n{}", accept()),
        ArrayCause::ChangedConstant => {
            let constant = array.changed_constant.as_ref()?;
            format!(
                "the port has the constant {} where the reference has {}\n\
                 with that put right, the relative L2 error falls from {error:.1e} to {:.1e}",
                constant.in_port, constant.in_reference, constant.corrected_error
            )
        }
        ArrayCause::DependsOnOrder(Order::Permuted { .. }) => format!(
            "the order of its rows depends on the order of the reference's atomics\n\
             to compare them in any order, add under [tolerances]:\n    {buffer} = {{ unordered = true }}"
        ),
        ArrayCause::DependsOnOrder(_) => {
            "the reference's own values depend on the order of its threads, through atomics or a race\n\
             `unordered` would not help, as they are not the same values in another order\n\
             observe something that does not depend on it, or give a limit under [tolerances]"
                .into()
        }
        ArrayCause::OtherRows => {
            "it has other rows than the reference, even if they are compared `unordered`".into()
        }
        ArrayCause::MayBeScratch => format!("{found}\n{}", if_no_result(buffer)),
        ArrayCause::MayNeedOwnScratch => format!(
            "{found}\nthe launch has a buffer that is under [unchecked], and the port may need other contents there than the reference's"
        ),
        ArrayCause::PairedOtherwise(other) => format!(
            "it and `{other}` each have the right rows, but side by side they are paired otherwise\n\
             if the two are unrelated, add under [unchecked]:\n    buffers = [\"{buffer}\"]"
        ),
        ArrayCause::FewIntegersMove => format!(
            "{found}\nstrict mode is identical, so contraction may have tipped a comparison; the reference's did not\n{}",
            accept()
        ),
        ArrayCause::NeverWritten => {
            format!(
                "the reference writes it, and the port's script gives it to no kernel\n{}",
                if_no_result(buffer)
            )
        }
    })
}

fn if_no_result(buffer: &str) -> String {
    format!("if it is only scratch memory, add under [unchecked]:\n    buffers = [\"{buffer}\"]")
}

/// A limit that passes every observation of the array's name, with room for another mode or device.
fn tolerance_line(array: &ArrayEvidence, all: &[ArrayEvidence]) -> String {
    let name = &array.observation.name;
    let findings = || all.iter().filter(|other| other.observation.name == *name).map(|other| &other.finding);
    let roomy = |figure: f64| format!("{:.0e}", 3.0 * figure);
    let norm = findings().filter_map(|finding| finding.relative_l2).fold(0.0, f64::max);
    let element = findings().filter_map(|finding| Some(finding.largest.as_ref()?.error.as_f64()));
    let element = element.reduce(f64::max).map(|error| format!(", absolute = {}", roomy(error)));
    let key = if name.contains('.') { format!("\"{name}\"") } else { name.clone() };
    format!("{key} = {{ l2 = {}{} }}", roomy(norm), element.unwrap_or_default())
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::GoldenHasNoProbes => f.write_str(
                "the golden has no probe of wider precision; record it again with `record --force`",
            ),
            Self::ReferenceNotWidened => f.write_str("the reference could not be run in wider precision"),
            Self::LibraryNotMoved(calls) => write!(f, "the results of {} could not be moved", quoted(calls)),
            Self::PortNotWidened(why) => {
                write!(f, "the port could not be run at another precision, as {why}")
            }
        }
    }
}

impl fmt::Display for RunCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Silence(silence) => silence.fmt(f),
            Self::Steering(steering) => steering.fmt(f),
            Self::OldContents(old) => old.fmt(f),
            Self::Varies(variation) => write!(
                f,
                "{variation}\nthe reference's do not, and the port has no atomics, so look for a race\n\
                 if it is meant, give a limit under [tolerances]"
            ),
        }
    }
}

impl fmt::Display for Steering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.measure {
            Measure::Launches => "launches",
            Measure::Reads => "reads of a result",
        };
        write!(
            f,
            "the script needs {} {what} with the port, and {} with the reference\n\
             it steers by results, so the port may converge otherwise although it ends in the same place\n\
             if that is meant, add under [unchecked]:\n    launches = true",
            self.of_port, self.of_reference[1]
        )
    }
}

impl fmt::Display for OldContents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (title, which) = (
            self.observation.title(),
            format!("{} of its elements, the first at {:?}", self.count, self.first),
        );
        let own = self.observation.buffer();
        match self.dependence {
            Dependence::Left => {
                writeln!(f, "{title}: the port leaves the old value in {which}; the reference writes there")
            }
            Dependence::ReadByPort => writeln!(
                f,
                "{title}: the port computes {which}, from old contents\n\
                 the reference does not; look for `+=` in place of `=`, or a value that is not cleared"
            ),
            Dependence::Overwritten => writeln!(
                f,
                "{title}: the port overwrites {which}\nthe reference keeps the old value there, or adds to it"
            ),
        }?;
        write!(
            f,
            "the results agree only while {} start as zeros; if the program sees to that, give `fill = 0`",
            match &self.dirtied[..] {
                _ if self.reference_ignores_them && self.dirtied.iter().any(|name| name == own) =>
                    format!("the elements of `{own}`"),
                [one] => format!("the elements of `{one}`"),
                several => quoted(several),
            }
        )
    }
}

impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([one, other], title) = (self.values, self.observation.title());
        write!(
            f,
            "{title}: {} of its elements vary between runs of the port; {:?} was {one} and then {other}",
            self.count, self.first
        )
    }
}
