//! Reads one of Oclgrind's own reports. One that is not understood is still a finding.

use super::result::{FindingKind, ReportedAccess, SanitizerFinding, Site};

/// `count` is how often Oclgrind made a report like `text`.
pub(super) fn finding(text: &str, kernel: &str, count: u64) -> SanitizerFinding {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let headline = lines.first().copied().unwrap_or_default();
    let kind = if headline.starts_with("Invalid read of") {
        FindingKind::StrayRead
    } else if headline.starts_with("Invalid write of") {
        FindingKind::StrayWrite
    } else if headline.contains("exceeds static array size") {
        FindingKind::StrayIndex
    } else if headline.contains("divergence") {
        FindingKind::Divergence
    } else {
        FindingKind::Other
    };
    let memory = headline.split_once(" memory address").and_then(|(start, _)| start.rsplit(' ').next());
    let counted = lines.iter().copied().find(|line| line.starts_with("Only "));
    let detail =
        counted.or([FindingKind::StrayIndex, FindingKind::Other].contains(&kind).then_some(headline));
    SanitizerFinding {
        kind,
        kernel: kernel.to_owned(),
        memory: memory.map(str::to_owned),
        detail: detail.map(str::to_lowercase),
        sites: sites(&lines),
        count,
    }
}

/// Each place is an optional line that names a work-item, an instruction, and `At line 3 (column 9) of FILE:`.
fn sites(report: &[&str]) -> Vec<Site> {
    let mut work_item = None;
    let site = |pair: &[&str]| {
        let (instruction, line) = (pair[0], pair[1]);
        work_item = global_id(line).or(work_item);
        let (number, rest) = line.strip_prefix("At line ")?.split_once(' ')?;
        let access = match instruction {
            _ if instruction.contains("call") && instruction.contains("atom") => Some(ReportedAccess::Atomic),
            _ if instruction.starts_with("store") || instruction.contains("vstore") => {
                Some(ReportedAccess::Write)
            }
            _ if instruction.contains("= load") || instruction.contains("vload") => {
                Some(ReportedAccess::Read)
            }
            _ => None,
        };
        let file = rest.split_once("of ")?.1.strip_suffix(':')?.to_owned();
        Some(Site {
            file,
            line: number.parse().ok()?,
            text: String::new(),
            access,
            work_item: work_item.take(),
        })
    };
    report.windows(2).filter_map(site).collect()
}

fn global_id(line: &str) -> Option<[u64; 3]> {
    let numbers = line.split_once(" Global(")?.1.split_once(')')?.0.split(',');
    numbers.map(|number| number.parse().ok()).collect::<Option<Vec<u64>>>()?.try_into().ok()
}
