//! The table of kernels, and its totals.

use super::super::block::{Badge, Cell, Group, Tone, Total};
use super::super::chart::brief;
use super::super::devices::ShortNames;
use crate::base::text::times;
use crate::base::text::words::{distinct, grouped, listed, quoted};
use crate::report::document::Document;
use crate::report::kernels::{Kernel, LaunchTime, Migrated, Obstacle, Proof, Reservation, Standing};

pub(super) fn totals(kernels: &[Kernel<'_>]) -> Vec<Total> {
    let share = |label, test: &dyn Fn(&Kernel<'_>) -> bool| {
        super::share(kernels.iter().filter(|kernel| test(kernel)).count(), kernels.len(), label)
    };
    let mut totals = Vec::new();
    if kernels.iter().any(|kernel| kernel.migration.is_some()) {
        totals.push(share("kernels migrated", &|kernel| kernel.is_migrated()));
    }
    if kernels.iter().any(|kernel| kernel.launches.is_some()) {
        totals.push(share("kernels launched", &|kernel| kernel.launches > Some(0)));
    }
    if !kernels.is_empty() {
        totals.push(share("kernels proven", &|kernel| kernel.is_proven()));
    }
    totals
}

pub(super) fn groups(document: &Document, mut kernels: Vec<Kernel<'_>>) -> Vec<Group> {
    kernels.sort_by_key(|kernel| {
        let is_wrong = kernel.proofs.iter().any(|proof| proof.standing == Standing::Wrong);
        (!is_wrong, kernel.is_proven(), kernel.migration != Some(Migrated::Refused))
    });
    let names = ShortNames::new(document);
    let has_cases = distinct(document.cases().map(|(_, case)| &case.name)).len() > 1;
    let rows = kernels.iter().map(|kernel| {
        let migrated = match kernel.migration {
            Some(Migrated::Clean) => Badge::new(Tone::Good, "yes"),
            Some(Migrated::WithWarnings) => Badge::new(Tone::Doubt, "warnings"),
            Some(Migrated::Refused) => Badge::new(Tone::Bad, "refused"),
            None => Badge::new(Tone::Quiet, "not assessed"),
        };
        let launches = match (kernel.launches, kernel.case) {
            (Some(0) | None, _) if kernel.is_uncaptured => Badge::new(Tone::Doubt, "not captured").into(),
            (Some(0), _) => Badge::new(Tone::Doubt, "never").into(),
            (Some(count), _) => Cell::text(count),
            (None, Some(_)) => Badge::new(Tone::Quiet, "not recorded").into(),
            (None, None) => Badge::new(Tone::Doubt, "in no case").into(),
        };
        vec![
            Cell::code(kernel.name),
            Cell::text(if has_cases { kernel.case.unwrap_or_default() } else { "" }),
            Cell::text(kernel.place.map(|(file, line)| format!("{file}:{line}")).unwrap_or_default()),
            migrated.into(),
            launches,
            proofs(&kernel.proofs, &names),
            speed(&kernel.times, &names),
        ]
    });
    let header = ["Kernel", "Case", "Place", "Migrated", "Launched", "Proof", "Time of a launch"];
    let checked = document.rows().filter(|placed| !placed.is_of_an_application());
    let note = format!("{} {}", super::references(checked), key(&kernels));
    super::table("Kernels", &header, rows.collect(), Some(note))
}

fn proofs(proofs: &[Proof<'_>], names: &ShortNames<'_>) -> Cell {
    if proofs.is_empty() {
        return Badge::new(Tone::Doubt, "not proven").into();
    }
    let mut alike = grouped(proofs, |proof| (proof.standing, &proof.reservations));
    alike.sort_by_key(|((standing, _), _)| *standing);
    let badges = alike.into_iter().map(|((standing, reservations), proofs)| {
        let reservations = || Vec::from_iter(reservations.iter().map(|&each| reservation(each))).join(", ");
        let (tone, word, after) = match standing {
            Standing::Proven => (Tone::Exact, "proven", reservations()),
            Standing::Replaced => (Tone::Quiet, "replaced", reservations()),
            Standing::Unproven(why) => (Tone::Doubt, "not proven", obstacle(why).into()),
            Standing::Wrong => (Tone::Bad, "wrong", String::new()),
        };
        Badge { subject: ports_on_devices(&proofs, names), after, ..Badge::new(tone, word) }
    });
    Cell { badges: badges.collect(), ..Cell::default() }
}

/// `a and b on X and Y; c on X`.
fn ports_on_devices(proofs: &[&Proof<'_>], names: &ShortNames<'_>) -> String {
    let ports = grouped(proofs, |proof| proof.port).into_iter().map(|(port, proofs)| {
        (port, listed(proofs.iter().filter_map(|proof| proof.device).map(|device| names.of(device))))
    });
    let alike = grouped(ports, |(_, devices)| devices.clone()).into_iter().map(|(devices, ports)| {
        let ports = quoted(ports.iter().map(|(port, _)| port));
        if devices.is_empty() { ports } else { format!("{ports} on {devices}") }
    });
    alike.collect::<Vec<_>>().join("; ")
}

fn obstacle(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::Skipped => "a run was skipped",
        Obstacle::NotRecorded => "no run is known to have launched it",
        Obstacle::Uncompared => "not all that kernels write is compared",
        Obstacle::Idle => "it changed no memory",
        Obstacle::NoVerdict => "evidence is missing",
        Obstacle::Uncaptured => "not all of it was captured",
        Obstacle::Races => "the CUDA kernel races",
        Obstacle::PortIsWrong => "the port is wrong, here or elsewhere",
    }
}

fn reservation(reservation: Reservation) -> &'static str {
    match reservation {
        Reservation::Emulated => "emulated",
        Reservation::Replayed => "by replay",
        Reservation::OwnLimit => "own limit",
        Reservation::NoStrictMode => "not in strict mode",
        Reservation::NoDefaultMode => "not in default mode",
        Reservation::NotSanitized => "not sanitized",
    }
}

fn speed(launches: &[LaunchTime<'_>], names: &ShortNames<'_>) -> Cell {
    let badges = launches.iter().map(|launch| {
        let time = match launch.seconds {
            ..1e-3 => format!("{} µs", brief(launch.seconds * 1e6)),
            _ => format!("{} ms", brief(launch.seconds * 1e3)),
        };
        let on = launch.device.map(|device| format!(" on {}", names.of(device))).unwrap_or_default();
        let speedup = launch.speedup.map(|factor| format!(", {} CUDA's speed", times(factor)));
        Badge {
            subject: format!("`{}`{on}{}", launch.port, speedup.unwrap_or_default()),
            ..Badge::new(Tone::Quiet, time)
        }
    });
    Cell { badges: badges.collect(), ..Cell::default() }
}

/// What the words in this table mean.
fn key(kernels: &[Kernel<'_>]) -> String {
    let proofs = || kernels.iter().flat_map(|kernel| &kernel.proofs);
    let sentences = [
        (
            true,
            "Proven: the port launched the kernel in runs that all give the reference's results, on the case's inputs.",
        ),
        (
            proofs().any(|proof| proof.standing == Standing::Replaced),
            "Replaced: the port passes, and does this kernel's work in other code.",
        ),
        (
            proofs().any(|proof| proof.reservations.contains(&Reservation::Emulated)),
            "Emulated: the reference did not run on a GPU.",
        ),
        (
            proofs().any(|proof| proof.reservations.contains(&Reservation::Replayed)),
            "By replay: the source races, so a sample of launches was compared, each from the reference's inputs.",
        ),
        (kernels.iter().all(|kernel| kernel.times.is_empty()), "No kernel was timed; `--bench` does that."),
    ];
    Vec::from_iter(sentences.into_iter().filter_map(|(applies, sentence)| applies.then_some(sentence)))
        .join(" ")
}
