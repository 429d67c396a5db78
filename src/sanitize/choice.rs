//! Which launches are replayed, and which of their work-groups.

use std::collections::{BTreeMap, BTreeSet};

use super::trace::Listed;

const WORK_ITEMS: u64 = 4096;
/// Two neighbours at the start, and the one at the end.
const FEWEST_ALONG_AN_AXIS: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    Bounded,
    /// For the parameter set that is meant for the sanitizer.
    Whole,
}

pub(super) struct Chosen {
    pub launches: u64,
    /// A kernel's launches count from 1.
    pub numbers: BTreeSet<u64>,
}

#[derive(Default)]
struct Seen {
    launches: u64,
    /// The first launch with each grid and block.
    shapes: Vec<([[u32; 3]; 2], u64)>,
    /// For each integer argument, its least and its greatest value, and the first launch with each.
    extremes: Vec<[(i64, u64); 2]>,
}

/// Of each kernel: the first and last launch, those with a new shape, and those with an integer argument at
/// its least or greatest, since that is where bounds are met. Any room that is left goes to the earliest.
pub(super) fn choose(listed: impl Iterator<Item = Listed>, depth: Depth) -> BTreeMap<String, Chosen> {
    let (least, most) = if depth == Depth::Whole { (32, 32) } else { (3, 6) };
    let mut kernels: BTreeMap<String, Seen> = BTreeMap::new();
    for launch in listed {
        let seen = kernels.entry(launch.kernel).or_default();
        seen.launches += 1;
        let (number, shape) = (seen.launches, [launch.grid, launch.block]);
        if seen.shapes.len() < most && seen.shapes.iter().all(|known| known.0 != shape) {
            seen.shapes.push((shape, number));
        }
        if number == 1 {
            seen.extremes = launch.integers.iter().map(|&value| [(value, number); 2]).collect();
        }
        for ([low, high], value) in seen.extremes.iter_mut().zip(launch.integers) {
            *low = (*low).min((value, number));
            *high = if value > high.0 { (value, number) } else { *high };
        }
    }
    let chosen = |seen: Seen| {
        let mut numbers = BTreeSet::from([1, seen.launches]);
        let extremes = seen.extremes.iter().flatten().map(|extreme| extreme.1);
        for number in seen.shapes.iter().map(|shape| shape.1).chain(extremes) {
            numbers.extend((numbers.len() < most).then_some(number));
        }
        for number in 1..=seen.launches.min(least as u64) {
            numbers.extend((numbers.len() < least).then_some(number));
        }
        Chosen { launches: seen.launches, numbers }
    };
    kernels.into_iter().map(|(name, seen)| (name, chosen(seen))).collect()
}

/// How many work-groups run along each axis. They are taken from both of its ends.
pub(super) fn groups(grid: [u32; 3], block: [u32; 3], depth: Depth) -> [u32; 3] {
    let items =
        |groups: [u32; 3]| groups.iter().chain(&block).fold(1, |n: u64, &m| n.saturating_mul(m.into()));
    let mut groups = grid;
    while depth == Depth::Bounded && items(groups) > WORK_ITEMS {
        let longest = groups.iter_mut().max().expect("there are three axes");
        if *longest <= FEWEST_ALONG_AN_AXIS {
            break;
        }
        *longest -= (*longest / 16).max(1);
    }
    groups
}

/// Which of `all` groups along an axis the `group`th of the `run` that are replayed stands for.
pub(super) fn true_group(group: u64, run: u32, all: u32) -> u64 {
    if group < u64::from(run.div_ceil(2)) { group } else { group + u64::from(all - run) }
}

/// OpenCL C that makes a smaller launch take the places that [`true_group`] gives it, or places spread evenly.
pub(super) fn disguise(grid: [u32; 3], is_spread: bool) -> String {
    let place = match is_spread {
        true => "(2 * group + 1) * portproof_groups(d) / (2 * run)",
        false => "group < (run + 1) / 2 ? group : group + portproof_groups(d) - run",
    };
    let [x, y, z] = grid;
    format!(
        "size_t portproof_groups(uint d) {{ return d == 0 ? {x}u : d == 1 ? {y}u : d == 2 ? {z}u : 1; }}
size_t portproof_group(uint d) {{
    size_t group = get_group_id(d), run = get_num_groups(d);
    return {place};
}}
size_t portproof_id(uint d) {{ return portproof_group(d) * get_local_size(d) + get_local_id(d); }}
size_t portproof_size(uint d) {{ return portproof_groups(d) * get_local_size(d); }}
#define get_num_groups portproof_groups
#define get_group_id portproof_group
#define get_global_id portproof_id
#define get_global_size portproof_size
#define get_global_linear_id() \\
    ((portproof_id(2) * portproof_size(1) + portproof_id(1)) * portproof_size(0) + portproof_id(0))
"
    )
}
