//! Reads Oclgrind's log of one launch. A report that is not understood is still a finding.

use std::path::Path;

use super::choice::true_group;
use super::replay::lead_bytes;
use super::result::{Access, Finding, Kind, Site};
use super::trace::Saved;

#[derive(Default)]
pub(super) struct Log {
    pub findings: Vec<Finding>,
    /// Whether Oclgrind stopped reporting.
    pub is_full: bool,
    /// Why Oclgrind itself gave up.
    pub failure: Option<String>,
}

impl Log {
    /// `groups` is how many work-groups ran along each axis.
    pub fn read(path: &Path, launch: &Saved, groups: [u32; 3]) -> Self {
        // There is no log if the worker failed before it came to Oclgrind.
        let bytes = std::fs::read(path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        let is_shifted = launch.allocations.keys().any(|&allocation| lead_bytes(launch, allocation) > 0);
        let mut log = Self::default();
        for report in lines.chunk_by(|_, next| next.starts_with(['\t', ' '])) {
            let headline = report[0];
            let kind = match headline {
                _ if headline.starts_with("OCLGRIND FATAL ERROR") => {
                    let cause = lines.iter().skip_while(|line| **line != headline).nth(1);
                    return Self { failure: Some(cause.unwrap_or(&headline).trim().to_owned()), ..log };
                }
                _ if headline.contains("suppressing further errors") => {
                    log.is_full = true;
                    continue;
                }
                // Tiles are often copied with their unused cells. It is reported again if such a value is used.
                _ if headline.starts_with("Uninitialized value written to local") => continue,
                // The replay has moved a buffer, so its alignment is not the real one.
                _ if headline.contains("not aligned") && is_shifted => continue,
                _ if headline.contains("data race") => Kind::Race,
                _ if headline.starts_with("Invalid read of") => Kind::StrayRead,
                _ if headline.starts_with("Invalid write of") => Kind::StrayWrite,
                _ if headline.contains("exceeds static array size") => Kind::StrayIndex,
                _ if headline.contains("ninitialized") => Kind::Uninitialised,
                _ if headline.contains("divergence") => Kind::Divergence,
                _ => Kind::Other,
            };
            let memory =
                headline.split_once(" memory address").and_then(|(start, _)| start.rsplit(' ').next());
            let counted = report.iter().map(|line| line.trim()).find(|line| line.starts_with("Only "));
            let detail = counted.or([Kind::StrayIndex, Kind::Other].contains(&kind).then_some(headline));
            log.findings.push(Finding {
                kind,
                kernel: launch.kernel.clone(),
                memory: memory.map(str::to_owned),
                detail: detail.map(str::to_lowercase),
                sites: sites(report, launch, groups),
                count: 1,
            });
        }
        log
    }
}

/// Each place is an optional line that names a work-item, an instruction, and `At line 3 (column 9) of FILE:`.
fn sites(report: &[&str], launch: &Saved, groups: [u32; 3]) -> Vec<Site> {
    let mut work_item = None;
    let site = |pair: &[&str]| {
        let (instruction, line) = (pair[0].trim(), pair[1].trim());
        if let (Some(local), Some(group)) = (triple(line, " Local("), triple(line, " Group(")) {
            let group = |axis: usize| true_group(group[axis], groups[axis], launch.grid[axis]);
            work_item = Some([0, 1, 2].map(|axis| group(axis) * u64::from(launch.block[axis]) + local[axis]));
        }
        let (number, rest) = line.strip_prefix("At line ")?.split_once(' ')?;
        let access = match instruction {
            _ if instruction.contains("call") && instruction.contains("atom") => Some(Access::Atomic),
            _ if instruction.starts_with("store") || instruction.contains("vstore") => Some(Access::Write),
            _ if instruction.contains("= load") || instruction.contains("vload") => Some(Access::Read),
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
    let mut sites: Vec<Site> = report.windows(2).filter_map(site).collect();
    sites.sort_by(|a, b| a.key().cmp(&b.key()));
    sites
}

fn triple(line: &str, opening: &str) -> Option<[u64; 3]> {
    let numbers = line.split_once(opening)?.1.split_once(')')?.0.split(',');
    numbers.map(|number| number.parse().ok()).collect::<Option<Vec<u64>>>()?.try_into().ok()
}
