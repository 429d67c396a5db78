//! The result of `mutate` as a terminal shows it.

use std::collections::BTreeMap;
use std::fmt;

use super::report::{Margin, Mutant, MutantOutcome, Mutations, PortMutations, SurvivalCause};
use crate::base::text::wrap::wrapped;
use crate::base::text::{header, indented, table};
use crate::prove::check::result::Status;

const CLASSES: [&str; 5] = ["caught", "survived", "inconclusive", "no change", "not built"];

fn class(outcome: &MutantOutcome) -> usize {
    match outcome {
        MutantOutcome::Caught { .. } => 0,
        MutantOutcome::Survived { .. } => 1,
        MutantOutcome::Inconclusive { .. } => 2,
        MutantOutcome::Unchanged { .. } => 3,
        MutantOutcome::Unbuilt { .. } => 4,
    }
}

/// Rounded down, so that it never seems to meet a demand that it misses.
pub(crate) fn per_cent(score: f64) -> String {
    format!("{:.1}%", (score * 10.0).floor() / 10.0)
}

impl fmt::Display for Margin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ({}) has a relative L2 error of ", self.observation, self.run)?;
        match (self.relative_l2, self.limit) {
            (Some(error), Some(limit)) => write!(f, "{error:.1e}; the limit is {limit:.1e}"),
            (Some(error), None) => write!(f, "{error:.1e}, and each element is within its limit"),
            (None, _) => write!(f, "no finite size, but each element is within its limit"),
        }
    }
}

impl fmt::Display for MutantOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Caught { run, reason, .. } => write!(f, "caught ({run}): {reason}"),
            Self::Survived { margin, port_varies: false } => write!(f, "SURVIVED: {margin}"),
            Self::Survived { margin, .. } => {
                write!(f, "SURVIVED, if it changes a result that varies anyway: {margin}")
            }
            Self::Inconclusive { run, reason } => write!(f, "inconclusive ({run}): {reason}"),
            Self::Unbuilt { reason } => write!(f, "not built: {reason}"),
            Self::Unchanged { cause: None } => write!(f, "changes no result here"),
            Self::Unchanged { cause: Some(cause) } => write!(f, "changes no result here: {cause}"),
        }
    }
}

impl fmt::Display for SurvivalCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeverLaunched => write!(f, "the kernel is never launched, so no fault in it can show"),
            Self::NeverReached => write!(f, "the code is never reached"),
            Self::SameCondition => write!(f, "the condition never differs from the port's"),
            Self::Unsafe { finding } => {
                write!(f, "this device hides it, but the sanitizer catches it ({finding})")
            }
            Self::NativeIsExact => {
                write!(f, "`native_` maths gives the same bits on this device; a GPU's may not")
            }
            Self::NoRace => write!(f, "the sanitizer finds no race without it either"),
        }
    }
}

impl fmt::Display for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let within = if self.within.is_empty() { String::new() } else { format!(" in `{}`", self.within) };
        writeln!(f, "{}:{}:{}: {}{within}", self.file, self.line, self.column, self.fault)?;
        writeln!(f, "  - {}\n  + {}", self.before, self.after)?;
        f.write_str(&wrapped(&indented(&self.outcome.to_string())))
    }
}

impl PortMutations {
    fn write(&self, f: &mut fmt::Formatter<'_>, shows_all: bool) -> fmt::Result {
        if let Some(unfit) = &self.unmutated {
            let (port, verdict) = (&self.port, unfit.verdict);
            return write!(
                f,
                "\nport {port}: not mutated, since it is {verdict} as it is\n{}",
                wrapped(&indented(&unfit.reason))
            );
        }
        writeln!(f, "\nport {}: {} of {} possible mutants", self.port, self.mutants.len(), self.possible)?;
        let mut by_line: BTreeMap<_, [usize; 5]> = BTreeMap::new();
        for mutant in &self.mutants {
            by_line.entry((&mutant.file, mutant.line)).or_default()[class(&mutant.outcome)] += 1;
        }
        let shown: Vec<usize> =
            (0..CLASSES.len()).filter(|&at| by_line.values().any(|n| n[at] > 0)).collect();
        let rows = by_line.iter().map(|((file, line), counts)| {
            let cells =
                shown.iter().map(|&at| if counts[at] == 0 { "-".into() } else { counts[at].to_string() });
            [format!("{file}:{line}")].into_iter().chain(cells).collect()
        });
        if !by_line.is_empty() {
            let names: Vec<&str> = shown.iter().map(|&at| CLASSES[at]).collect();
            write!(f, "\n{}", table([header(&[&["line"], &names])].into_iter().chain(rows)))?;
        }
        // What matters most comes last, where a terminal leaves it in sight.
        for wanted in [4, 0, 3, 2, 1].into_iter().skip(if shows_all { 0 } else { 2 }) {
            let mut such = self.mutants.iter().filter(|mutant| class(&mutant.outcome) == wanted);
            such.try_for_each(|mutant| write!(f, "\n{mutant}"))?;
        }
        if !(self.advice.is_empty() && self.notes.is_empty()) {
            writeln!(f)?;
        }
        self.advice.iter().try_for_each(|advice| f.write_str(&wrapped(&format!("advice: {advice}"))))?;
        self.notes.iter().try_for_each(|note| f.write_str(&wrapped(&format!("note: {note}"))))
    }

    pub fn conclusion(&self, least_score: Option<f64>) -> String {
        let (port, counts) = (&self.port, &self.counts);
        let word = match self.status(least_score) {
            Status::Passed => "PASSED",
            Status::Wrong => "FAILED",
            _ if self.score.is_some() => "WEAK",
            _ => "NO VERDICT",
        };
        let Some(score) = self.score else {
            let why =
                if self.unmutated.is_some() { "does not pass as it is" } else { "has no mutant that builds" };
            return format!("{word}: {port} {why}");
        };
        let is_unsafe = |m: &&Mutant| {
            matches!(m.outcome, MutantOutcome::Unchanged { cause: Some(SurvivalCause::Unsafe { .. }) })
        };
        let only_sanitized = self.mutants.iter().filter(is_unsafe).count();
        let others = [
            (counts.survived, "survived"),
            (counts.inconclusive, "inconclusive"),
            (only_sanitized, "caught only by the sanitizer"),
            (counts.unchanged - only_sanitized, "with no effect here"),
            (counts.unbuilt, "not built"),
        ];
        let others: String =
            others.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!(", {n} {what}")).collect();
        let demanded =
            least_score.map(|least| format!(" (at least {least}% is demanded)")).unwrap_or_default();
        format!(
            "{word}: {port}: caught {} of the {} mutants that change a result{others}; score {}{demanded}",
            counts.caught,
            counts.changing(),
            per_cent(score)
        )
    }
}

impl Mutations {
    /// A line for each port.
    pub fn conclusion(&self) -> String {
        Vec::from_iter(self.ports.iter().map(|port| port.conclusion(self.least_score))).join("\n")
    }
}

/// With `{:#}`, the mutants that are caught or not built are shown too.
impl fmt::Display for Mutations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let modes = Vec::from_iter(self.modes.iter().map(ToString::to_string)).join(" and ");
        writeln!(f, "case       {}, {modes}", self.case)?;
        for (set, reference) in &self.references {
            f.write_str(&wrapped(&format!("reference  [{set}] {reference}")))?;
        }
        self.devices
            .iter()
            .try_for_each(|device| writeln!(f, "{:<10} {device} {}", device.id, device.driver))?;
        let shows_all = f.alternate();
        self.ports.iter().try_for_each(|port| port.write(f, shows_all))?;
        write!(f, "\n{}", wrapped(&self.conclusion()))
    }
}
