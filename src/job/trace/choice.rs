//! Which launches of one kernel go into a sample, decided as they come, without knowing how many will follow.
//!
//! A launch is taken for good if it is novel: the first in its shape with its buffers, or the first with another value
//! of an argument that has had only a few. Of the others, those with the lowest lots are kept. That is an even draw
//! from the whole run, which no period of the workload can fall in step with, and it is the same in every run.

use std::collections::{BTreeMap, BTreeSet};

use crate::device::run::{Step, Value};

const MOST_NOVEL: usize = 16;
const MOST_DRAWN: usize = 32;
/// The memory that each of the two groups may take, unless that leaves it fewer than [`LEAST_OF_A_GROUP`].
const GROUP_BYTES: usize = 8 << 20;
const LEAST_OF_A_GROUP: usize = 2;
const MOST_CALLS: usize = 8;
/// An argument with more values is a counter or a measure, and not a switch.
const MOST_VALUES: usize = 3;

#[derive(Debug, PartialEq)]
pub(super) enum Choice {
    Pass,
    /// Take it, and drop the launch of this number if there is one.
    Take {
        in_place_of: Option<u64>,
    },
}

#[derive(Default)]
pub(super) struct Chooser {
    /// Each a shape and the buffers that went with it.
    calls: BTreeSet<([[u32; 3]; 2], Vec<usize>)>,
    /// For each argument.
    values: Vec<BTreeSet<String>>,
    novel: usize,
    /// Launch numbers by their lots.
    drawn: BTreeMap<u64, u64>,
}

impl Chooser {
    /// `bytes` is what it would take to save the launch.
    pub fn choose(&mut self, step: &Step<'_>, bytes: usize) -> Choice {
        let room = |most: usize| (GROUP_BYTES / bytes.max(1)).clamp(LEAST_OF_A_GROUP, most);
        if self.novel < room(MOST_NOVEL) && self.is_novel(step) {
            self.novel += 1;
            return Choice::Take { in_place_of: None };
        }
        self.draw(step.moment.launch, room(MOST_DRAWN))
    }

    fn is_novel(&mut self, step: &Step<'_>) -> bool {
        let slots = step.reached.iter().map(|buffer| buffer.slot).collect();
        let call = ([step.geometry.grid, step.geometry.block], slots);
        let mut is_novel = self.calls.len() < MOST_CALLS && self.calls.insert(call);
        self.values.resize_with(step.arguments.len(), BTreeSet::new);
        for (values, argument) in self.values.iter_mut().zip(step.arguments) {
            if values.len() < MOST_VALUES && !matches!(argument.0, Value::Buffer(_)) {
                is_novel |= values.insert(format!("{:?}", argument.0));
            }
        }
        is_novel
    }

    fn draw(&mut self, launch: u64, room: usize) -> Choice {
        self.drawn.insert(lot(launch), launch);
        let dropped = if self.drawn.len() > room { self.drawn.pop_last() } else { None };
        match dropped.map(|(_, dropped)| dropped) {
            Some(dropped) if dropped == launch => Choice::Pass,
            in_place_of => Choice::Take { in_place_of },
        }
    }
}

/// The finaliser of SplitMix64, which gives each number another.
fn lot(launch: u64) -> u64 {
    let mixed = (launch ^ launch >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_is_drawn_from_throughout_and_few_launches_are_ever_saved() {
        let mut chooser = Chooser::default();
        let taken = (1..=100_000).filter(|&launch| chooser.draw(launch, MOST_DRAWN) != Choice::Pass).count();
        let kept = || chooser.drawn.values();
        assert!(taken < 400 && kept().count() == MOST_DRAWN, "{taken} were saved");
        assert!(kept().any(|&launch| launch < 50_000) && kept().any(|&launch| launch > 50_000));
        assert!(kept().any(|launch| launch % 2 == 0) && kept().any(|launch| launch % 2 == 1));
    }
}
