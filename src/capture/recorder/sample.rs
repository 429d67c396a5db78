//! Picks the launches that a capture takes when the user names none, so that a long run costs seconds.
//!
//! It takes the opening of the run whole. After that it takes the first launch of each kernel and of each shape,
//! and a kernel's 8th, 64th, 512th and so on, in which fields that began as zeros have filled.

use std::collections::{HashMap, HashSet};

use crate::capture::channel::Launching;

const MOST_OPENING_LAUNCHES: u64 = 1000;
const MOST_OPENING_THREADS: f64 = 2e7;
/// After this many shapes of one kernel, grids count as one shape unless they differ by a power of two.
const MOST_EXACT_SHAPES: usize = 16;

/// The extents of the grid and the block, and the bytes of dynamic shared memory.
type Shape = ([u32; 3], [u32; 3], u32);

#[derive(Default)]
struct KernelHistory {
    launches: u64,
    shapes: HashSet<Shape>,
    rough_shapes: HashSet<Shape>,
}

#[derive(Default)]
pub(super) struct Sample {
    launches: u64,
    threads: f64,
    has_opening_ended: bool,
    kernels: HashMap<String, KernelHistory>,
}

impl Sample {
    /// Counts a launch, and says whether to take it. Without room to spare, only what is new is taken.
    pub fn takes(&mut self, kernel: &str, launch: &Launching, has_spare_room: bool) -> bool {
        self.launches += 1;
        self.threads += launch.grid.iter().chain(&launch.block).map(|&n| f64::from(n)).product::<f64>();
        self.has_opening_ended |=
            self.launches > MOST_OPENING_LAUNCHES || self.threads > MOST_OPENING_THREADS || !has_spare_room;

        let history = self.kernels.entry(kernel.to_owned()).or_default();
        history.launches += 1;
        let rough = (launch.grid.map(u32::leading_zeros), launch.block, launch.shared_bytes.leading_zeros());
        let mut is_new = history.rough_shapes.insert(rough);
        if history.shapes.len() < MOST_EXACT_SHAPES {
            is_new |= history.shapes.insert((launch.grid, launch.block, launch.shared_bytes));
        }
        let is_due =
            history.launches.is_power_of_two() && history.launches.trailing_zeros().is_multiple_of(3);
        !self.has_opening_ended || is_new || is_due && has_spare_room
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_gives_its_opening_and_then_only_what_is_new_or_due() {
        let mut sample = Sample::default();
        let mut takes = |kernel, blocks| {
            let (grid, block) = ([blocks, 1, 1], [32, 1, 1]);
            sample.takes(
                kernel,
                &Launching { kernel: 1, context: 0, oddity: None, grid, block, shared_bytes: 0 },
                true,
            )
        };
        let taken = Vec::from_iter((1..=100_000).filter(|_| takes("step", 4)));
        assert_eq!(taken, Vec::from_iter((1..=1000).chain([4096, 32768])));
        assert!(takes("step", 5) && takes("image", 4) && !takes("image", 4));
        assert!((1..100_000).filter(|&blocks| takes("shrinking", blocks)).count() < 40);
    }
}
