//! What became of each mutant, and what that says of the case.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::names::FaultKind;
use super::stage::Unfit;
use crate::base::verdict::LimitSource;
use crate::case::Port;
use crate::case::golden::MadeFrom;
use crate::device::backend::{Device, Math};
use crate::prove::check::result::{Compared, ReferenceReport, Status};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Mutations {
    pub case: String,
    /// By parameter set.
    pub references: BTreeMap<String, ReferenceReport>,
    pub devices: Vec<Device>,
    pub modes: Vec<Math>,
    pub seed: u64,
    pub least_score: Option<f64>,
    pub ports: Vec<PortMutations>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PortMutations {
    pub port: String,
    pub made_from: Option<MadeFrom>,
    /// Set if the port does not pass as it is. It then has no mutants.
    pub unmutated: Option<Unfit>,
    /// How many mutants the sample was drawn from.
    pub possible: usize,
    pub counts: Counts,
    /// The caught, in per cent of all that build.
    pub score: Option<f64>,
    pub advice: Vec<String>,
    pub notes: Vec<String>,
    pub mutants: Vec<Mutant>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub caught: usize,
    pub survived: usize,
    pub inconclusive: usize,
    pub unchanged: usize,
    pub unbuilt: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Mutant {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The function, macro or constant.
    pub within: String,
    pub fault: FaultKind,
    pub before: String,
    pub after: String,
    #[serde(flatten)]
    pub outcome: MutantOutcome,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub(crate) enum MutantOutcome {
    /// `check` calls it wrong.
    Caught { by: Catch, run: String, reason: String },
    /// It changes a result, and `check` passes it.
    Survived {
        #[serde(flatten)]
        margin: Margin,
        /// Whether it differs only where the unmutated port differs from itself, so that it may change nothing.
        port_varies: bool,
    },
    /// `check` neither passes it nor calls it wrong.
    Inconclusive { run: String, reason: String },
    /// Every observation has the unmutated port's bits.
    Unchanged {
        #[serde(flatten)]
        cause: Option<SurvivalCause>,
    },
    /// It does not build, or cannot be launched.
    Unbuilt { reason: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Catch {
    Difference,
    /// A crash, or one of `check`'s guards.
    Failure,
    Hang,
}

/// Why a mutant changes no result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub(crate) enum SurvivalCause {
    NeverLaunched,
    NeverReached,
    /// The changed condition is true just when the port's is.
    SameCondition,
    /// The sanitizer finds a fault that the device does not show.
    Unsafe {
        finding: String,
    },
    /// A barrier or atomic is gone, and the sanitizer finds nothing.
    NoRace,
    /// The device's `native_` function gives the bits of the ordinary one.
    NativeIsExact,
}

/// A survivor's error in the observation that comes nearest to its limit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Margin {
    pub run: String,
    pub observation: String,
    pub relative_l2: Option<f64>,
    pub limit: Option<f64>,
    pub limit_source: Option<LimitSource>,
    pub largest_error: Option<f64>,
}

impl Margin {
    pub fn new(compared: &Compared, run: String) -> Self {
        let finding = &compared.finding;
        Self {
            run,
            observation: compared.name.clone(),
            relative_l2: finding.relative_l2,
            limit: finding.limit,
            limit_source: finding.limit_source,
            largest_error: finding.largest.as_ref().map(|largest| largest.error.as_f64()),
        }
    }

    /// Of its limit; or the error itself, where only elements have limits.
    pub fn share(&self) -> f64 {
        self.relative_l2.unwrap_or(0.0) / self.limit.filter(|&limit| limit > 0.0).unwrap_or(1.0)
    }
}

impl MutantOutcome {
    /// Whether an experiment might show that the mutant has no effect, and why.
    pub fn is_unexplained(&self) -> bool {
        matches!(self, Self::Unchanged { cause: None } | Self::Survived { port_varies: true, .. })
    }

    pub fn explain(&mut self, cause: Option<SurvivalCause>) {
        let has_no_effect = matches!(cause, Some(SurvivalCause::NeverReached | SurvivalCause::SameCondition));
        if has_no_effect || matches!(self, Self::Unchanged { .. }) {
            *self = Self::Unchanged { cause };
        }
    }
}

impl Counts {
    pub fn changing(&self) -> usize {
        self.caught + self.survived + self.inconclusive
    }

    pub fn built(&self) -> usize {
        self.changing() + self.unchanged
    }
}

impl PortMutations {
    pub fn new(port: &Port) -> Self {
        Self { port: port.name.clone(), made_from: MadeFrom::of_port(port), ..Self::default() }
    }

    pub fn set_mutants(&mut self, mutants: Vec<Mutant>) {
        let counts = &mut self.counts;
        for mutant in &mutants {
            *match mutant.outcome {
                MutantOutcome::Caught { .. } => &mut counts.caught,
                MutantOutcome::Survived { .. } => &mut counts.survived,
                MutantOutcome::Inconclusive { .. } => &mut counts.inconclusive,
                MutantOutcome::Unchanged { .. } => &mut counts.unchanged,
                MutantOutcome::Unbuilt { .. } => &mut counts.unbuilt,
            } += 1;
        }
        self.score = (counts.built() > 0).then(|| 100.0 * counts.caught as f64 / counts.built() as f64);
        let advice: BTreeMap<u8, &str> =
            mutants.iter().filter_map(|mutant| advice(&mutant.outcome)).collect();
        self.advice = advice.into_values().map(str::to_owned).collect();
        self.mutants = mutants;
    }

    /// Whether the counts are those of the mutants, which they may not be in a file that was edited.
    pub fn adds_up(&self) -> bool {
        let mut again = Self::default();
        again.set_mutants(self.mutants.clone());
        again.counts == self.counts
    }

    /// A case that lets a wrong port through gives no verdict, which is what `check` says of one that it can see is weak.
    pub fn status(&self, least_score: Option<f64>) -> Status {
        let is_enough = match least_score {
            Some(least) => self.score.is_some_and(|score| score >= least),
            None => self.counts.caught > 0 && self.counts.survived == 0,
        };
        match &self.unmutated {
            Some(unfit) => Status::of([unfit.verdict]),
            None if is_enough => Status::Passed,
            None => Status::NoVerdict,
        }
    }
}

/// What would catch such a mutant, and how early to say so.
fn advice(outcome: &MutantOutcome) -> Option<(u8, &'static str)> {
    Some(match outcome {
        MutantOutcome::Survived { margin: Margin { limit_source: Some(LimitSource::User), .. }, .. } => (
            0,
            "The case's own [tolerances] let changed results pass: tighten them, or remove them to use measured limits.",
        ),
        MutantOutcome::Survived { port_varies: false, .. } => (
            1,
            "Some changes are as small as rounding here. If the port is `identical` in strict mode, set \
             `expect = \"identical\"`; if not, observe earlier, or use inputs on which those lines weigh more.",
        ),
        MutantOutcome::Survived { .. } => (
            2,
            "The port's results vary from run to run, which hides small faults: add a smaller set, or observe what is summed.",
        ),
        MutantOutcome::Inconclusive { .. } => (
            3,
            "`check` exits with 3 for the inconclusive mutants: make sure that CI treats that as a failure.",
        ),
        MutantOutcome::Unchanged { cause: Some(SurvivalCause::Unsafe { .. }) } => {
            (4, "Only the sanitizer catches some mutants: do not give `check` `--no-sanitize`.")
        }
        MutantOutcome::Unchanged { cause: Some(SurvivalCause::NeverLaunched) } => {
            (5, "Some kernels are never launched: launch them in `run`, or give them a case of their own.")
        }
        MutantOutcome::Unchanged { cause: Some(SurvivalCause::NeverReached) } => {
            (6, "Some code is never reached: add a set, or inputs, that take those branches.")
        }
        MutantOutcome::Unchanged { cause: Some(SurvivalCause::SameCondition) } => (
            7,
            "Some conditions never meet their edge: add a set whose sizes do not fill the last block, or whose inputs lie on the bound.",
        ),
        MutantOutcome::Unchanged { cause: None } => (
            8,
            "Some mutants run and change nothing. Each is either harmless, or hidden by inputs that are zero, \
             constant or symmetric, by equal sizes, or by a buffer that is not observed.",
        ),
        MutantOutcome::Unchanged { cause: Some(SurvivalCause::NoRace | SurvivalCause::NativeIsExact) }
        | MutantOutcome::Caught { .. }
        | MutantOutcome::Unbuilt { .. } => return None,
    })
}

impl Mutations {
    pub fn status(&self) -> Status {
        let any = |status| self.ports.iter().any(|port| port.status(self.least_score) == status);
        [Status::Wrong, Status::NoVerdict].into_iter().find(|&status| any(status)).unwrap_or(Status::Passed)
    }
}
