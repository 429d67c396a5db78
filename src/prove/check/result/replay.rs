//! What is known of each kernel of a source that races, and how a terminal shows it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{CaseReport, Row};
use crate::base::text::table;
use crate::base::text::words::{distinct, grouped, quoted};
use crate::base::verdict::Verdict;

/// The launches that were compared one by one, since the whole run has no one result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ReplayReport {
    /// In the order of their first launches.
    pub kernels: Vec<KernelReplay>,
    /// The launch after which the reference ran only the launches of the sample, to save time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shortened_after: Option<u64>,
    /// Why the sample does not reach the end of the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct KernelReplay {
    pub kernel: String,
    /// How many the run has.
    pub launches: u64,
    pub replayed: usize,
    /// Why no port of it can be proven.
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Obstacle {
    Races,
    /// All of its races [count on lockstep](crate::device::backend::Race::counts_on_lockstep).
    Lockstep,
    /// The GPU gives other bits from the same inputs, though the source has no atomics.
    Varies,
    /// The emulator cannot vouch for it.
    Declined {
        why: String,
    },
    /// The sample has no launch of it.
    NotReached,
    /// Its replayed launches change no memory, or leave mostly NaNs, so a wrong port could pass.
    NoSignal,
}

/// The verdict on the replayed launches of one kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct KernelVerdict {
    pub kernel: String,
    pub verdict: Verdict,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Races => "races",
            Self::Lockstep => "counts on lockstep",
            Self::Varies => "varies on the GPU",
            Self::Declined { .. } => "not emulated",
            Self::NotReached => "not reached",
            Self::NoSignal => "gives no signal",
        })
    }
}

impl Row {
    pub fn replayed_verdict(&self, kernel: &str) -> Option<Verdict> {
        self.replayed.iter().find(|own| own.kernel == kernel).map(|own| own.verdict)
    }
}

impl CaseReport {
    /// The kernels of a port whose replayed launches pass on every device and in every mode that counts.
    /// There are none if the check could not be finished, or the port is wrong anywhere, since that ends its further tests.
    pub fn proven_by_replay(&self, port: &str) -> Vec<&str> {
        let counts =
            |row: &&Row| row.port == port && (row.is_named || row.judgement.verdict != Verdict::Skipped);
        let rows: Vec<&Row> = self.results.iter().filter(counts).collect();
        let is_wrong = rows.iter().any(|row| row.judgement.verdict >= Verdict::Diverged);
        if rows.is_empty() || is_wrong || self.problem.is_some() {
            return Vec::new();
        }
        let passes =
            |kernel: &&str| rows.iter().all(|row| row.replayed_verdict(kernel).is_some_and(Verdict::passes));
        self.replayed_kernels().map(|kernel| kernel.kernel.as_str()).filter(passes).collect()
    }

    fn replayed_kernels(&self) -> impl Iterator<Item = &KernelReplay> {
        self.replay.iter().flat_map(|replay| &replay.kernels)
    }

    /// Each kernel, with its worst verdict for each port and device.
    pub(super) fn kernel_table(&self) -> String {
        let rows = self.results.iter().filter(|row| !row.replayed.is_empty());
        let subjects = grouped(rows, |row| match &row.device {
            Some(device) => format!("{} on {}", row.port, device.id),
            None => row.port.clone(),
        });
        let mut header = vec!["kernel".to_owned(), "launches replayed".to_owned()];
        header.extend(subjects.iter().map(|(subject, _)| subject.clone()));
        if subjects.is_empty() {
            header.push("verdict".into());
        }
        let columns = header.len();
        let line = |kernel: &KernelReplay| {
            let cell = |rows: &[&Row]| {
                let worst = rows.iter().filter_map(|row| row.replayed_verdict(&kernel.kernel)).max();
                match (worst, &kernel.obstacle) {
                    (Some(verdict), obstacle) if obstacle.is_none() || verdict >= Verdict::Diverged => {
                        verdict.to_string()
                    }
                    (_, Some(obstacle)) => format!("none ({obstacle})"),
                    _ => "none".into(),
                }
            };
            let mut cells =
                vec![kernel.kernel.clone(), format!("{} of {}", kernel.replayed, kernel.launches)];
            cells.extend(subjects.iter().map(|(_, rows)| cell(rows)));
            cells.resize_with(columns, || cell(&[]));
            cells
        };
        table([header].into_iter().chain(self.replayed_kernels().map(line)))
    }

    /// What the kernels' verdicts say nothing of, a sentence each.
    pub fn replay_limits(&self) -> Vec<String> {
        let Some(replay) = &self.replay else { return Vec::new() };
        let mut limits = Vec::new();
        if replay.kernels.iter().any(|kernel| kernel.replayed > 0) {
            limits.push(
                "launches that were not replayed, and errors that only build up over many launches".into(),
            );
        }
        if let Some(launch) = replay.shortened_after {
            limits.push(format!(
                "the emulator ran only the sampled launches after launch {launch}, so their inputs are those of a shortened run"
            ));
        }
        limits
            .extend(replay.cut_short.iter().map(|why| format!("the sample ends before the run does: {why}")));
        for KernelReplay { kernel, obstacle, .. } in &replay.kernels {
            match obstacle {
                Some(Obstacle::Declined { why }) => limits.push(format!("`{kernel}`: {why}")),
                Some(Obstacle::NoSignal) => limits.push(format!(
                    "the replayed launches of `{kernel}` change no memory or give mostly NaNs, so a wrong port could pass"
                )),
                _ => {}
            }
        }
        limits
    }
}

/// Which kernels race and which are proven, as clauses of a conclusion.
pub(super) fn clauses(cases: &[CaseReport]) -> Vec<String> {
    let mut clauses = Vec::new();
    let racing = quoted(cases.iter().flat_map(|case| &case.races).map(|race| &race.kernel));
    if !racing.is_empty() {
        let is_lockstep = cases.iter().flat_map(|case| &case.races).all(|race| race.counts_on_lockstep());
        clauses.push(format!(
            "the CUDA {} in {racing}",
            if is_lockstep { "counts on lockstep" } else { "races" }
        ));
    }
    // A kernel of one name may be proven in one parameter set and wrong in another.
    if let [case] = cases {
        let ports = distinct(case.results.iter().map(|row| row.port.as_str()));
        for port in &ports {
            let proven = quoted(case.proven_by_replay(port));
            if !proven.is_empty() {
                let of = if ports.len() > 1 { format!(" in `{port}`") } else { String::new() };
                clauses.push(format!("proven by replay{of}: {proven}"));
            }
        }
    }
    clauses
}
