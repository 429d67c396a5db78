//! Launches that end a case, where the program's own data would let a wrong port pass.
//!
//! A kernel may store what its output holds already, or compute only zeros. Its last launch is then made again, with
//! random values in its floats and zeros in its integer results. Other integers may be indices, so they stay.

use std::collections::{BTreeMap, BTreeSet};

use super::trace::{Event, Trace};
use crate::base::element::ElementType;
use crate::case::golden::Reference;
use crate::device::backend::Math;
use crate::prove::check::never;

/// What would keep `check` from a verdict.
pub(super) struct Untested {
    idle_kernels: Vec<String>,
    /// By the names of their observations.
    silent_outputs: Vec<String>,
}

pub(super) struct Epilogue {
    /// Of the whole case.
    pub events: Vec<Event>,
    /// Those that are launched again.
    pub kernels: Vec<String>,
}

impl Untested {
    pub fn of(reference: &Reference) -> Self {
        let idle = reference.record.kernels.iter().flatten().filter(|activity| !activity.changed_memory);
        Self {
            idle_kernels: idle.map(|activity| activity.kernel.clone()).collect(),
            silent_outputs: never(reference.record.runs[&Math::Strict].outputs().iter()),
        }
    }

    pub fn count(&self) -> usize {
        self.idle_kernels.len() + self.silent_outputs.len()
    }

    /// `reference` is the replay of the trace.
    pub fn epilogue(&self, trace: &Trace, reference: &Reference) -> Epilogue {
        let (mut results, mut silent, mut ever_set) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let mut observations = reference.record.runs[&Math::Strict].observations.iter();
        for event in &trace.events {
            let Event::Result { buffer, .. } = *event else { continue };
            results.insert(buffer);
            for recorded in observations.by_ref().take(trace.buffers[buffer].element.leaves().len()) {
                if self.silent_outputs.contains(&recorded.observation.name) {
                    silent.insert(buffer);
                }
                if recorded.zeros < recorded.layout.elements() as u64 {
                    ever_set.insert(buffer);
                }
            }
        }

        let mut last_launches = BTreeMap::new();
        for (at, event) in trace.events.iter().enumerate() {
            let Event::Launch { kernel, arguments, .. } = event else { continue };
            let reached: BTreeSet<usize> = arguments.links.iter().map(|link| link.to.0).collect();
            if self.idle_kernels.contains(&trace.kernels[*kernel].name) {
                last_launches.insert((*kernel, None), (at, reached.clone()));
            }
            for &buffer in reached.intersection(&silent) {
                last_launches.insert((*kernel, Some(buffer)), (at, reached.clone()));
            }
        }
        let again: BTreeMap<usize, (usize, BTreeSet<usize>)> =
            last_launches.into_iter().map(|((kernel, _), (at, reached))| (at, (kernel, reached))).collect();

        let can_change = |buffer: &usize| match trace.buffers[*buffer].element {
            ElementType::Numbers(scalar, _) => scalar.is_float() || results.contains(buffer),
            _ => false,
        };
        let (mut ending, mut kernels, mut stirred) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for (at, (kernel, reached)) in again {
            let buffers: Vec<usize> = reached.into_iter().filter(can_change).collect();
            if buffers.is_empty() {
                continue;
            }
            ending.extend(buffers.iter().map(|&buffer| Event::Stir { buffer }));
            ending.push(trace.events[at].clone());
            ending.extend(buffers.iter().map(|&buffer| Event::Observe { buffer }));
            kernels.insert(trace.kernels[kernel].name.clone());
            stirred.extend(buffers);
        }

        // Floats that were always zero may be an input. The epilogue shows that, and is observed in their place.
        let is_replaced = |event: &&Event| match event {
            Event::Result { buffer, .. } => {
                silent.contains(buffer) && stirred.contains(buffer) && !ever_set.contains(buffer)
            }
            _ => false,
        };
        let kept = trace.events.iter().filter(|event| !is_replaced(event)).cloned();
        Epilogue { events: kept.chain(ending).collect(), kernels: kernels.into_iter().collect() }
    }
}
