//! The order in which `tune` tries settings. It knows nothing of devices or checks.

use std::collections::HashSet;

use super::result::{KernelTime, Timed};
use crate::case::{Param, Params, Setting};
use crate::device::backend::Device;

/// A kernel with less of the time keeps its shape.
const LEAST_SHARE: f64 = 0.03;
/// Whole combinations are tried too if there are no more than this.
const MOST_COMBINATIONS: usize = 4096;

pub(super) struct Search<'a> {
    choices: &'a [(String, Vec<Param>)],
    /// The setting that the case's own values amount to.
    own: Setting,
    tried: HashSet<String>,
    banned: Vec<Params>,
}

impl<'a> Search<'a> {
    pub fn new(choices: &'a [(String, Vec<Param>)], own: Setting) -> Self {
        Self { choices, own, tried: HashSet::from([Setting::default().to_string()]), banned: Vec::new() }
    }

    /// Parameters that crash, hang or do not build are not tried with other shapes.
    pub fn ban(&mut self, params: &Params) {
        self.banned.push(params.clone());
    }

    /// The next setting that has not been tried: a neighbour of the best so far, which was timed as `timed`,
    /// and when none is left, any other combination of the parameters.
    pub fn next(&mut self, best: &Setting, timed: &Timed, device: &Device) -> Option<Setting> {
        let with = |setting: &Setting, name: &String, value: &Param| {
            let mut setting = setting.clone();
            setting.params.insert(name.clone(), value.clone());
            setting.params.retain(|name, value| self.own.params.get(name) != Some(value));
            setting
        };
        let mut lists: Vec<Vec<Setting>> = self
            .choices
            .iter()
            .map(|(name, values)| values.iter().map(|value| with(best, name, value)).collect())
            .collect();
        let total = timed.device_seconds.unwrap_or_default();
        for kernel in timed.kernels.iter().filter(|kernel| kernel.seconds >= LEAST_SHARE * total) {
            let reshaped = |block| {
                let mut setting = best.clone();
                setting.blocks.insert(kernel.name.clone(), block);
                setting
            };
            lists.push(shapes(kernel, device).into_iter().map(reshaped).collect());
        }
        // One of each list in turn, so that a short budget still touches them all.
        let longest = lists.iter().map(Vec::len).max().unwrap_or_default();
        let mut neighbours = (0..longest).flat_map(|at| lists.iter().filter_map(move |list| list.get(at)));
        if let Some(setting) = neighbours
            .find(|setting| !self.banned.contains(&setting.params) && self.tried.insert(setting.to_string()))
        {
            return Some(setting.clone());
        }
        let mut all = vec![best.clone()];
        for (name, values) in self.choices {
            if all.len() * values.len() > MOST_COMBINATIONS {
                return None;
            }
            all = all
                .iter()
                .flat_map(|setting| values.iter().map(|value| with(setting, name, value)))
                .collect();
        }
        all.into_iter()
            .find(|setting| !self.banned.contains(&setting.params) && self.tried.insert(setting.to_string()))
    }
}

/// Other shapes that tile the kernel's largest launch exactly, the likeliest first. A kernel with local memory
/// has been written for its shape, which only a parameter of the port can change.
pub(super) fn shapes(kernel: &KernelTime, device: &Device) -> Vec<[u32; 3]> {
    if kernel.has_fixed_block || kernel.local_bytes > 0 {
        return Vec::new();
    }
    let along = |axis: usize| {
        let threads = u64::from(kernel.grid[axis]) * u64::from(kernel.block[axis]);
        let most = device.limits.block[axis];
        let mut extents: Vec<u32> = (0..=10).map(|power| 1 << power).chain([kernel.block[axis]]).collect();
        extents.retain(|&extent| threads.is_multiple_of(extent.into()) && u64::from(extent) <= most);
        extents
    };
    let (xs, ys, zs) = (along(0), along(1), along(2));
    let all = xs
        .iter()
        .flat_map(|&x| ys.iter().map(move |&y| (x, y)))
        .flat_map(|(x, y)| zs.iter().map(move |&z| [x, y, z]));
    let threads = |block: &[u32; 3]| block.iter().map(|&extent| u64::from(extent)).product::<u64>();
    let is_sensible =
        |block: &[u32; 3]| (32..=device.limits.block_threads.min(1024)).contains(&threads(block));
    let mut shapes: Vec<[u32; 3]> =
        all.filter(|block| *block != kernel.block && is_sensible(block)).collect();
    // Narrow shapes come later, but do come: in some kernels x is the slow axis.
    let unlikeness =
        |block: &[u32; 3]| threads(block).ilog2().abs_diff(8) + block[2].ilog2() + u32::from(block[0] < 16);
    shapes.sort_by_key(|block| (unlikeness(block), std::cmp::Reverse(*block)));
    shapes.dedup();
    shapes.truncate(24);
    shapes
}
