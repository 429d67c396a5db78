//! The order in which one worker takes a launch's blocks, and the threads of each block.
//!
//! CUDA promises no order among blocks, warps or the lanes of a warp, so a GPU may give any of these.
//! Barriers and warp operations hold threads back as they do in any other launch.

use crate::device::probe::Schedule;

/// Which of `count` things comes at `position`.
pub(super) fn rank_at(schedule: Schedule, position: u64, count: u64) -> u64 {
    match schedule {
        Schedule::Forward => position,
        Schedule::Reverse => count - 1 - position,
        Schedule::Shuffled => shuffled(position, count),
    }
}

/// A fixed permutation that needs no table, since a grid may have billions of blocks.
///
/// Each step permutes the numbers below a power of two. Repeating them until the result is below
/// `count` permutes those numbers too (cycle walking).
fn shuffled(position: u64, count: u64) -> u64 {
    const ODD_FACTORS: [u64; 3] = [0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb];
    let bits = count.next_power_of_two().ilog2().max(4);
    let mut rank = position;
    loop {
        for factor in ODD_FACTORS {
            rank = rank.wrapping_mul(factor).wrapping_add(factor >> 32) & (u64::MAX >> (64 - bits));
            rank ^= rank >> (bits / 2);
        }
        if rank < count {
            return rank;
        }
    }
}

/// The turns of a block's threads. The lanes of a warp stay together.
pub(super) struct Turns {
    /// The thread that has each turn.
    pub threads: Vec<u32>,
    /// The turn that each thread has.
    pub of_thread: Vec<u32>,
}

impl Turns {
    /// `None` where each thread's turn is its rank.
    pub fn new(schedule: Schedule, count: usize) -> Option<Self> {
        if schedule == Schedule::Forward {
            return None;
        }
        let warps = count.div_ceil(32) as u64;
        let thread = |turn| 32 * rank_at(schedule, turn / 32, warps) + rank_at(schedule, turn % 32, 32);
        let all = (0..32 * warps).map(|turn| thread(turn) as u32);
        let threads: Vec<u32> = all.filter(|&thread| (thread as usize) < count).collect();
        let mut of_thread = vec![0; count];
        for (turn, &thread) in threads.iter().enumerate() {
            of_thread[thread as usize] = turn as u32;
        }
        Some(Self { threads, of_thread })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shuffle_takes_everything_once() {
        for count in (1..70).chain([1000, 4096]) {
            let mut ranks: Vec<u64> = (0..count).map(|position| shuffled(position, count)).collect();
            assert!(count < 5 || !ranks.is_sorted());
            ranks.sort_unstable();
            assert!(ranks.into_iter().eq(0..count));
        }
    }
}
