//! How much of a code base migrates, and what holds up the rest.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Project, identity};
use crate::migrate::MigratedKernel;
use crate::source::kernel_names;

/// Counts are of `__global__` functions. A template counts once, by the worst of its instances.
#[derive(Default, Serialize)]
pub(crate) struct Assessment {
    pub kernels: usize,
    pub migrated: usize,
    pub migrated_with_warnings: usize,
    pub refused: usize,
    /// Those that hold up the most kernels come first.
    pub blockers: Vec<Blocker>,
}

#[derive(Serialize)]
pub(crate) struct Blocker {
    pub code: &'static str,
    pub feature: &'static str,
    /// A kernel counts for each feature that holds it up.
    pub kernels: usize,
    /// Those that nothing else is known to hold up.
    pub alone: usize,
}

impl Project {
    pub fn kernels(&self) -> impl Iterator<Item = &MigratedKernel> {
        self.units.iter().flat_map(|unit| &unit.translation.kernels).chain(&self.unreached)
    }

    pub fn assess(&self) -> Assessment {
        let mut functions: BTreeMap<_, Vec<&MigratedKernel>> = BTreeMap::new();
        for kernel in self.kernels() {
            functions
                .entry((identity(&kernel.file), kernel.line, kernel_names::base(&kernel.cuda_name)))
                .or_default()
                .push(kernel);
        }
        let mut assessment = Assessment { kernels: functions.len(), ..Default::default() };
        let mut blockers = BTreeMap::new();
        for instances in functions.values_mut() {
            // A header's template needs an instance in only one of the files that include it.
            let lacks_instance =
                |kernel: &&MigratedKernel| kernel.refusals.iter().any(|refusal| refusal.code == "M04");
            if !instances.iter().all(lacks_instance) {
                instances.retain(|kernel| !lacks_instance(kernel));
            }
            let refusals = instances.iter().flat_map(|kernel| &kernel.refusals);
            let features: BTreeSet<_> = refusals.map(|refusal| (refusal.code, refusal.feature)).collect();
            for &(code, feature) in &features {
                let blocker = blockers.entry(code).or_insert(Blocker { code, feature, kernels: 0, alone: 0 });
                blocker.kernels += 1;
                blocker.alone += usize::from(features.len() == 1);
            }
            if !features.is_empty() {
                assessment.refused += 1;
            } else if instances.iter().any(|kernel| !kernel.warnings.is_empty()) {
                assessment.migrated_with_warnings += 1;
            } else {
                assessment.migrated += 1;
            }
        }
        assessment.blockers = blockers.into_values().collect();
        assessment.blockers.sort_by_key(|blocker| std::cmp::Reverse(blocker.kernels));
        assessment
    }
}
