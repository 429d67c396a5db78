//! Which launches are replayed, and which of their work-groups, with the most telling first.

use std::collections::{BTreeMap, HashSet};

use super::budget::Budget;
use crate::job::saved::SavedLaunch;

const MOST_KEY_LAUNCHES: usize = 4;

/// Why a launch is replayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LaunchRole {
    /// The first of its kernel.
    First,
    Last,
    /// It has a new shape, or an integer argument at its least or greatest, which is where bounds are met.
    Key,
    Other,
    /// It has the shape and arguments of an earlier one.
    Repeat,
}

/// The launches to replay, in order. The kernels take turns, so that none is starved.
pub(super) fn launches<'a>(listed: &'a [SavedLaunch], budget: &Budget) -> Vec<(LaunchRole, &'a SavedLaunch)> {
    let mut kernels: BTreeMap<&str, Vec<&SavedLaunch>> = BTreeMap::new();
    for launch in listed {
        kernels.entry(&launch.kernel).or_default().push(launch);
    }
    let mut ranked =
        Vec::from_iter(kernels.values().flat_map(|all| of_kernel(all, budget).into_iter().enumerate()));
    ranked.sort_by_key(|&(rank, (role, _))| (role, rank));
    let mut chosen = Vec::new();
    let mut bytes = 0;
    for (_, (role, launch)) in ranked {
        if role > LaunchRole::Last {
            bytes += launch.bytes();
        }
        if bytes <= budget.saved_bytes {
            chosen.push((role, launch));
        }
    }
    chosen
}

fn of_kernel<'a>(all: &[&'a SavedLaunch], budget: &Budget) -> Vec<(LaunchRole, &'a SavedLaunch)> {
    let mut chosen = Vec::new();
    let mut taken = HashSet::new();
    let mut take = |role, candidates: Vec<&'a SavedLaunch>, most: usize| {
        let room = most.min(budget.launches - chosen.len());
        let new = candidates.into_iter().filter(|launch| taken.insert(launch.number));
        chosen.extend(new.take(room).map(|launch| (role, launch)));
    };
    take(LaunchRole::First, vec![all[0]], 1);
    take(LaunchRole::Last, vec![all[all.len() - 1]], 1);

    let mut shapes = HashSet::new();
    let new_shapes = all.iter().copied().filter(|launch| shapes.insert((launch.grid, launch.block)));
    let mut key = Vec::new();
    for index in 0..all[0].integers().count() {
        let value = |launch: &&SavedLaunch| launch.integers().nth(index);
        // Of equal ones, these give the earliest.
        key.extend(all.iter().copied().min_by_key(value));
        key.extend(all.iter().copied().rev().max_by_key(value));
    }
    key.extend(new_shapes);
    take(LaunchRole::Key, key, MOST_KEY_LAUNCHES);

    let mut seen = HashSet::new();
    let (new, repeats): (Vec<&SavedLaunch>, Vec<_>) =
        all.iter().partition(|launch| seen.insert((launch.grid, launch.block, &launch.arguments)));
    let spread = |launches: Vec<&'a SavedLaunch>| {
        scattered(launches.len() as u64).map(|index| launches[index as usize]).collect()
    };
    take(LaunchRole::Other, spread(new), usize::MAX);
    take(LaunchRole::Repeat, spread(repeats), usize::MAX);
    chosen
}

/// The first and the last work-group, their neighbours, and the other corners of the grid.
pub(super) fn edge_groups(grid: [u32; 3]) -> Vec<[u32; 3]> {
    let last = grid.map(|extent| extent - 1);
    let mut groups = vec![[0; 3], last];
    for axis in 0..3 {
        let (mut after_first, mut before_last) = ([0; 3], last);
        after_first[axis] = last[axis].min(1);
        before_last[axis] = last[axis].saturating_sub(1);
        groups.extend([after_first, before_last]);
    }
    groups.extend((0..8).map(|corner| [0, 1, 2].map(|axis| last[axis] * (corner >> axis & 1))));
    let mut seen = HashSet::new();
    groups.retain(|&group| seen.insert(group));
    groups
}

/// How many of the first [`interior_groups`] it takes to meet every row and column, if the grid has both.
pub(super) fn diagonal_groups(grid: [u32; 3]) -> usize {
    let long_axes = grid.iter().filter(|&&extent| extent > 1).count();
    if long_axes > 1 { grid.into_iter().fold(0, u32::max) as usize } else { 0 }
}

/// The work-groups that are not at the edges. A diagonal comes first, since it meets every row and column,
/// then the borders that lead from the first and the last group, and then all the rest.
pub(super) fn interior_groups(grid: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    let extents = grid.map(u64::from);
    let longest = extents.into_iter().fold(1, u64::max);
    let diagonal = scattered(longest).map(move |step| extents.map(|extent| step * extent / longest));
    let borders = (0..3).flat_map(move |axis| {
        scattered(extents[axis]).flat_map(move |place| {
            [[0; 3], extents.map(|extent| extent - 1)].map(|mut group| {
                group[axis] = place;
                group
            })
        })
    });
    let [x, y, z] = extents;
    let all =
        scattered((x * y).saturating_mul(z)).map(move |index| [index % x, index / x % y, index / x / y]);
    let mut seen = HashSet::<[u32; 3]>::from_iter(edge_groups(grid));
    let groups = diagonal.chain(borders).chain(all).map(|group| group.map(|place| place as u32));
    groups.filter(move |&group| seen.insert(group))
}

/// `0..count` in an order of which any start is spread evenly: for 8, it is 0, 4, 2, 6, 1, 5, 3, 7.
fn scattered(count: u64) -> impl Iterator<Item = u64> {
    let bits = u64::BITS - count.leading_zeros();
    let reversed = move |index: u64| index.reverse_bits().checked_shr(u64::BITS - bits).unwrap_or(0);
    (0..).map(reversed).filter(move |&index| index < count).take(count as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_work_group_comes_once() {
        for grid in [[1, 1, 1], [2, 1, 1], [8, 1, 1], [1, 7, 1], [5, 3, 1], [4, 6, 3]] {
            let groups = Vec::from_iter(edge_groups(grid).into_iter().chain(interior_groups(grid)));
            assert_eq!(groups.len() as u32, grid.iter().product::<u32>(), "{grid:?}");
            assert_eq!(HashSet::<_>::from_iter(&groups).len(), groups.len());
            assert!(groups.iter().all(|group| group.iter().zip(grid).all(|(&place, extent)| place < extent)));
        }
    }
}
