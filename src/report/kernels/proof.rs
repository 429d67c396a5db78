//! What the verdicts on a case's runs say of one of its kernels.
//!
//! A verdict is of a whole run. It carries over to a kernel only if the port launched that kernel, the kernel changed
//! memory in the reference, all that it may have written was compared, and no other result casts doubt on the run.
//! Where the CUDA source races, each kernel has a verdict of its own, on replayed launches.
//! Wherever a stored result does not say, the kernel is not proven.

use serde::Serialize;

use super::is_same;
use crate::base::text::words::grouped;
use crate::base::verdict::Verdict;
use crate::device::backend::{Device, Math};
use crate::prove::check::result::{CaseReport, ReplayReport, Row};
use crate::prove::check::{Doubt, Sanitizing};
use crate::report::document::{Document, PlacedRow};
use crate::report::{coherence, own_limit};
use crate::speed::result::REFERENCE;

/// One kernel in one port, on one device.
#[derive(Serialize)]
pub(crate) struct Proof<'a> {
    pub port: &'a str,
    /// `None` for a port that is a program.
    pub device: Option<&'a Device>,
    #[serde(flatten)]
    pub standing: Standing,
    /// Of a kernel that is proven or replaced.
    pub reservations: Vec<Reservation>,
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(tag = "standing", content = "obstacle", rename_all = "snake_case")]
pub(crate) enum Standing {
    Proven,
    /// The port passes, and does this kernel's work in other code.
    Replaced,
    Unproven(Obstacle),
    /// One launch of it, from the reference's inputs, gives something else.
    Wrong,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Obstacle {
    /// The result does not say which kernels ran.
    NotRecorded,
    Skipped,
    /// A buffer that some kernel writes is not compared, or is nearly all zero.
    Uncompared,
    /// It changed no memory in the reference.
    Idle,
    NoVerdict,
    /// The program made launches of it that the case cannot vouch for.
    Uncaptured,
    /// The CUDA kernel has a race.
    Races,
    /// In this kernel or another.
    PortIsWrong,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reservation {
    Emulated,
    /// Only a sample of its launches was compared, one by one.
    Replayed,
    OwnLimit,
    NoStrictMode,
    NoDefaultMode,
    NotSanitized,
}

/// The runs of one port on one device, and what holds for all their kernels.
struct Subject<'a> {
    rows: Vec<PlacedRow<'a>>,
    obstacle: Option<Obstacle>,
}

pub(super) struct CaseEvidence<'a>(Vec<Subject<'a>>);

impl<'a> CaseEvidence<'a> {
    pub fn new(document: &'a Document, case: &str) -> Self {
        let rows = document.rows().filter(|placed| placed.case.name == case && placed.row.port != REFERENCE);
        let (sanitized, rows): (Vec<_>, Vec<_>) = rows.partition(|placed| placed.row.is_the_sanitizers());
        let are_results_whole = coherence::missing_parts(document).is_empty()
            && coherence::different_sources(document).is_empty();
        let subjects = grouped(rows, |placed| (&placed.row.port, identity(placed.row.device.as_ref())));
        let subject = |((port, device), rows): ((&String, _), Vec<PlacedRow<'a>>)| {
            // A port that `bench` faults at the timed size, or that the sanitizer faults, is wrong as well.
            let timed = document.timings().filter(|(benched, _, entry)| {
                benched.name == case && entry.port == *port && identity(entry.device.as_ref()) == device
            });
            let timed = timed.filter_map(|(.., entry)| entry.verdict).filter(|&v| v >= Verdict::Diverged);
            let whole_runs = rows.iter().filter(|placed| placed.case.replay.is_none());
            let runs = whole_runs.chain(sanitized.iter().filter(|placed| placed.row.port == *port));
            let of_verdicts = runs.map(|placed| placed.row.judgement.verdict).chain(timed).map(of_verdict);
            let obstacles = of_verdicts.chain(rows.iter().map(of_case)).flatten();
            let obstacle = obstacles.chain((!are_results_whole).then_some(Obstacle::NoVerdict)).max();
            Subject { rows, obstacle }
        };
        Self(subjects.into_iter().map(subject).collect())
    }

    pub fn proofs(&self, kernel: &str) -> Vec<Proof<'a>> {
        let proof = |subject: &Subject<'a>| {
            let (standing, Row { port, device, .. }) = (subject.standing(kernel), subject.rows[0].row);
            let reservations =
                if standing <= Standing::Replaced { subject.reservations() } else { Vec::new() };
            Proof { port, device: device.as_ref(), standing, reservations }
        };
        self.0.iter().map(proof).collect()
    }
}

/// Equal devices in several machines are one device.
fn identity(device: Option<&Device>) -> Option<[&String; 3]> {
    device.map(|device| [&device.name, &device.platform, &device.driver])
}

fn of_verdict(verdict: Verdict) -> Option<Obstacle> {
    match verdict {
        Verdict::Identical | Verdict::Equivalent => None,
        Verdict::Skipped => Some(Obstacle::Skipped),
        Verdict::Inconclusive => Some(Obstacle::NoVerdict),
        Verdict::Diverged | Verdict::Failed => Some(Obstacle::PortIsWrong),
    }
}

/// The parameter sets that were checked together with a row's. The first has the reach and the doubts of all.
fn sets_beside<'a>(placed: &PlacedRow<'a>) -> impl Iterator<Item = &'a CaseReport> + use<'a> {
    let name = &placed.case.name;
    placed.run.cases.iter().filter(move |set| set.name == *name)
}

fn of_case(placed: &PlacedRow<'_>) -> Option<Obstacle> {
    let is_of_other_kernels_or_devices = |doubt: &Doubt| {
        matches!(
            doubt,
            Doubt::UnlaunchedKernels { .. }
                | Doubt::IdleKernels { .. }
                | Doubt::UncapturedKernels { .. }
                | Doubt::Races { .. }
                | Doubt::VaryingReference
                | Doubt::NeverRan { .. }
                | Doubt::UnusablePocl { .. }
        )
    };
    if sets_beside(placed)
        .any(|set| set.problem.is_some() || !set.doubts.iter().all(is_of_other_kernels_or_devices))
    {
        return Some(Obstacle::NoVerdict);
    }
    let is_narrowed = sets_beside(placed).flat_map(|set| &set.reach).any(|reach| {
        let mut own = reach.ports.iter().filter(|port| port.port == placed.row.port);
        !reach.silent_outputs.is_empty() || own.any(|port| !port.uncompared.is_empty())
    });
    is_narrowed.then_some(Obstacle::Uncompared)
}

/// For a row of replayed launches. `None` if its run has no launch of the kernel.
fn of_replay(placed: &PlacedRow<'_>, replay: &ReplayReport, kernel: &str) -> Option<Standing> {
    let sampled = replay.kernels.iter().find(|sampled| is_same(&sampled.kernel, kernel))?;
    Some(match (placed.row.replayed_verdict(&sampled.kernel), &sampled.obstacle) {
        (Some(Verdict::Diverged | Verdict::Failed), _) => Standing::Wrong,
        (Some(Verdict::Identical | Verdict::Equivalent), None) => Standing::Proven,
        (Some(_), _) => Standing::Unproven(Obstacle::NoVerdict),
        (None, _) => {
            Standing::Unproven(of_verdict(placed.row.judgement.verdict).unwrap_or(Obstacle::NoVerdict))
        }
    })
}

/// For a row of a whole run, supposing that it passes. `None` if it is not known to have a launch of the kernel.
fn of_whole_run(placed: &PlacedRow<'_>, kernel: &str) -> Option<Standing> {
    let activity =
        placed.case.activity.iter().flatten().find(|activity| is_same(&activity.kernel, kernel))?;
    Some(if !activity.changed_memory {
        Standing::Unproven(Obstacle::Idle)
    } else if placed.row.launched.iter().any(|name| is_same(name, kernel)) {
        Standing::Proven
    } else {
        Standing::Replaced
    })
}

impl Subject<'_> {
    fn standing(&self, kernel: &str) -> Standing {
        let of_row = |placed: &PlacedRow<'_>| match &placed.case.replay {
            Some(replay) => of_replay(placed, replay, kernel),
            None => of_whole_run(placed, kernel),
        };
        let mut standings: Vec<Standing> = self.rows.iter().filter_map(of_row).collect();
        // A kernel may rest in one parameter set, if it works in another.
        if standings.iter().any(|&standing| standing <= Standing::Replaced) {
            standings.retain(|&standing| standing != Standing::Unproven(Obstacle::Idle));
        } else if standings.is_empty() {
            standings.push(Standing::Unproven(Obstacle::NotRecorded));
        }
        standings.extend(self.obstacle.map(Standing::Unproven));
        if self
            .rows
            .iter()
            .flat_map(sets_beside)
            .flat_map(|set| &set.races)
            .any(|race| is_same(&race.kernel, kernel))
        {
            standings.push(Standing::Unproven(Obstacle::Races));
        }
        if super::uncaptured(self.rows.iter().flat_map(sets_beside)).any(|name| is_same(name, kernel)) {
            standings.push(Standing::Unproven(Obstacle::Uncaptured));
        }
        let first_bad = self.rows.iter().filter_map(|placed| placed.explanation()?.first_launch.as_ref());
        if first_bad.filter_map(|launch| launch.faulty_kernel()).any(|name| is_same(name, kernel)) {
            standings.push(Standing::Wrong);
        }
        standings.into_iter().max().expect("there is at least one")
    }

    fn reservations(&self) -> Vec<Reservation> {
        let any = |test: &dyn Fn(&PlacedRow<'_>) -> bool| self.rows.iter().any(test);
        let is_unsanitized = |placed: &PlacedRow<'_>| {
            let mut ports = sets_beside(placed).flat_map(|set| &set.reach).flat_map(|reach| &reach.ports);
            ports.any(|port| port.port == placed.row.port && port.sanitizing == Some(Sanitizing::Declined))
        };
        let all = [
            (Reservation::Emulated, any(&|placed| placed.is_emulated())),
            (
                Reservation::OwnLimit,
                any(&|placed| own_limit::relied_on(&placed.row.judgement).next().is_some()),
            ),
            (Reservation::Replayed, any(&|placed| placed.case.replay.is_some())),
            (Reservation::NoStrictMode, !any(&|placed| placed.row.math == Math::Strict)),
            (Reservation::NoDefaultMode, !any(&|placed| placed.row.math == Math::Default)),
            (Reservation::NotSanitized, any(&is_unsanitized)),
        ];
        all.into_iter().filter_map(|(reservation, applies)| applies.then_some(reservation)).collect()
    }
}
