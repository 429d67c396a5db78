//! Which launches of a kernel are watched. Watching is many times slower than running.
//!
//! The choice depends on counts alone, never on time, so a run can be repeated.

/// Every launch is watched until the kernel has made this many accesses.
const BUDGET: u64 = 20_000_000;
/// What the preparation of one watched launch is worth.
const LAUNCH_COST: u64 = 5_000;
/// So is the first launch in each shape, up to this many shapes.
const SHAPES: usize = 32;

#[derive(Default)]
pub(super) struct Sampler {
    launches: u64,
    accesses: u64,
    shapes: Vec<[[u32; 3]; 2]>,
}

impl Sampler {
    /// Counts a launch, and says whether to watch it.
    pub fn is_due(&mut self, grid: [u32; 3], block: [u32; 3]) -> bool {
        self.launches += 1;
        let is_new = self.shapes.len() < SHAPES && !self.shapes.contains(&[grid, block]);
        self.shapes.extend(is_new.then_some([grid, block]));
        is_new || self.accesses < BUDGET || self.launches == 4_u64.pow(self.launches.ilog(4))
    }

    pub fn spend(&mut self, accesses: u64) {
        self.accesses = self.accesses.saturating_add(accesses + LAUNCH_COST);
    }
}
