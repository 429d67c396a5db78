//! What `migrate` prints of kernels: refusals and warnings, needs, and the totals.

use std::fmt::Write;

use crate::migrate::project::{Assessment, Project};

/// Each refusal and warning once, with the kernels that it is about.
pub(super) fn remarks(project: &Project) -> String {
    let mut found: Vec<(&str, &crate::migrate::Remark, Vec<&str>)> = Vec::new();
    for kernel in project.kernels() {
        let refusals = kernel.refusals.iter().map(|remark| ("refused", remark));
        for (verdict, remark) in refusals.chain(kernel.warnings.iter().map(|remark| ("warning in", remark))) {
            match found.iter_mut().find(|known| known.1 == remark) {
                Some(known) if known.2.contains(&kernel.cuda_name.as_str()) => {}
                Some(known) => known.2.push(&kernel.cuda_name),
                None => found.push((verdict, remark, vec![&kernel.cuda_name])),
            }
        }
    }
    let mut text = String::new();
    for (verdict, remark, kernels) in found {
        let _ = writeln!(text, "{verdict} {} [{}]: {}", kernels.join(", "), remark.code, remark.message);
        let _ = writeln!(
            text,
            "  --> {}:{}:{}\n   = help: {}",
            remark.file.display(),
            remark.line,
            remark.column,
            remark.help
        );
    }
    text
}

/// What each port asks of a device, where that is anything.
pub(super) fn needs(project: &Project) -> String {
    let mut text = String::new();
    for unit in &project.units {
        let all = || unit.translation.kernels.iter().filter_map(|kernel| kernel.needs.as_ref());
        let local_bytes = all().map(|needs| needs.local_bytes).max().filter(|&bytes| bytes > 0);
        let parts = [
            all().any(|needs| needs.fp64).then(|| "double precision".to_owned()),
            all().any(|needs| needs.int64_atomics).then(|| "64-bit atomics".to_owned()),
            all()
                .filter_map(|needs| needs.block_threads)
                .max()
                .map(|threads| format!("blocks of up to {threads} threads")),
            local_bytes.map(|bytes| format!("{bytes} bytes of local memory")),
        ];
        if let Some(list) = parts.into_iter().flatten().reduce(|list, next| format!("{list}, {next}")) {
            let _ = writeln!(text, "{} needs {list}", unit.port.display());
        }
    }
    text
}

pub(super) fn summary(assessment: &Assessment) -> String {
    let Assessment { kernels, migrated, migrated_with_warnings, refused, blockers } = assessment;
    let noun = if *kernels == 1 { "kernel" } else { "kernels" };
    let mut text = format!(
        "{kernels} {noun}: {migrated} migrated, {migrated_with_warnings} migrated with warnings, {refused} refused\n"
    );
    for blocker in blockers {
        let alone = if blocker.alone < blocker.kernels {
            format!(", {} by that alone", blocker.alone)
        } else {
            String::new()
        };
        let _ =
            writeln!(text, "{:>5} held up by {} [{}]{alone}", blocker.kernels, blocker.feature, blocker.code);
    }
    text
}
