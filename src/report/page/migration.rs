//! The migrator's assessment, and each kernel in CUDA and OpenCL side by side.

use std::path::Path;

use super::block::{Badge, Block, Cell, Group, HtmlTable, Tone, clipped};
use crate::base::text::words::{distinct, grouped};
use crate::report::document::Document;
use crate::report::migration::{Migration, StoredKernel};

/// For all listings together.
const LISTING_BYTES: usize = 1 << 20;
const MOST_KERNELS: usize = 1000;

fn file_name(path: &str) -> String {
    Path::new(path).file_name().unwrap_or_default().display().to_string()
}

pub(super) fn groups(document: &Document) -> Vec<Group> {
    let all = document.runs.iter().flat_map(|run| &run.migrations);
    // Each machine assesses the same sources, from a folder of its own.
    let alike = grouped(all, |migration| {
        let kernels = migration
            .kernels()
            .map(|kernel| (&kernel.cuda_name, kernel.refusals.len(), kernel.warnings.len()));
        let listings = migration.listings.iter().map(|listing| (&listing.cuda, &listing.opencl));
        (migration.title(), kernels.collect::<Vec<_>>(), listings.collect::<Vec<_>>())
    });
    let mut room = LISTING_BYTES;
    alike.into_iter().flat_map(|(_, migrations)| assessed(migrations[0], &mut room)).collect()
}

fn assessed(migration: &Migration, room: &mut usize) -> Vec<Group> {
    let all = &migration.assessment;
    let scope = if migration.case.is_some() {
        " The ports that were checked may differ from what it writes."
    } else {
        ""
    };
    let which = if migration.case.is_some() && !migration.has_all_kernels {
        " This counts only the kernels that the case launches."
    } else {
        ""
    };
    let templates = if migration.kernels().count() > all.kernels {
        " A template counts once, and its instances are listed."
    } else {
        ""
    };
    let mut blocks = vec![Block::Paragraph(format!(
        "Kernels that `portproof migrate` translates: {} of {}, {} of them with warnings. Refused: {}.{which}{templates}{scope}",
        all.migrated.saturating_add(all.migrated_with_warnings),
        all.kernels,
        all.migrated_with_warnings,
        all.refused
    ))];
    let blockers = all.blockers.iter().map(|blocker| {
        let share = blocker.kernels as f64 / all.kernels as f64;
        vec![
            Cell::text(&blocker.feature),
            Cell::text(&blocker.code),
            Cell::number(Some(blocker.kernels)).with_bar(Some(share)),
            Cell::number(Some(blocker.alone)),
        ]
    });
    blocks.extend(HtmlTable::of(&["Held up by", "Code", "Kernels", "By that alone"], blockers));
    let mut kernels: Vec<&StoredKernel> = migration.kernels().collect();
    kernels.sort_by_key(|kernel| (kernel.refusals.is_empty(), kernel.warnings.is_empty()));
    blocks.extend(HtmlTable::of(
        &["Kernel", "Place", "Outcome", "Remarks"],
        kernels.iter().copied().take(MOST_KERNELS).map(row),
    ));
    if kernels.len() > MOST_KERNELS {
        blocks.push(Block::Note(format!(
            "These are the first {MOST_KERNELS} of {}; the JSON has all.",
            kernels.len()
        )));
    }

    let mut listings = Vec::new();
    for listing in &migration.listings {
        let sides = [
            (format!("CUDA, {}", file_name(&listing.file)), clipped(&listing.cuda)),
            ("OpenCL".to_owned(), listing.opencl.as_deref().map_or("// It was refused.".into(), clipped)),
        ];
        let Some(rest) = room.checked_sub(sides[0].1.len() + sides[1].1.len()) else {
            blocks.push(Block::Note(format!(
                "To keep the report small, only {} kernels are shown side by side.",
                listings.len()
            )));
            break;
        };
        *room = rest;
        let title = format!("{} in CUDA and OpenCL", listing.kernel);
        let group = Group::new(title, vec![Block::SideBySide(sides)]);
        listings.push(if listings.is_empty() { group.unfolded() } else { group.folded() });
    }
    [Group::new(migration.title(), blocks)].into_iter().chain(listings).collect()
}

fn row(kernel: &StoredKernel) -> Vec<Cell> {
    let badge = match (kernel.refusals.is_empty(), kernel.warnings.is_empty()) {
        (false, _) => Badge::new(Tone::Bad, "refused"),
        (true, false) => Badge::new(Tone::Doubt, "warnings"),
        (true, true) => Badge::new(Tone::Good, "migrated"),
    };
    let remarks = kernel.refusals.iter().chain(&kernel.warnings);
    let remarks = distinct(
        remarks
            .map(|r| format!("{} at {}:{}: {}; {}.", r.code, file_name(&r.file), r.line, r.message, r.help)),
    );
    let renamed = kernel
        .opencl_name
        .as_ref()
        .filter(|name| **name != kernel.cuda_name)
        .map(|name| format!("as {name}"));
    vec![
        Cell::code(&kernel.cuda_name).noted(renamed.unwrap_or_default()),
        Cell::text(format!("{}:{}", file_name(&kernel.file), kernel.line)),
        badge.into(),
        Cell::prose(clipped(&remarks.join("\n"))),
    ]
}
