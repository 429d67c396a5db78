//! How much is replayed. Work is counted in Oclgrind's instructions, so a verdict does not depend on load.

use crate::case::Case;

const MILLION: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effort {
    /// What every check can afford.
    Bounded,
    /// For `--sanitize`.
    Thorough,
}

/// For one port.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// All work together. Only work-groups that are long come near it.
    pub total: u64,
    /// For the work-groups at the edges of the first and the key launches.
    pub key_edges: u64,
    /// For those at the edges of the other launches.
    pub other_edges: u64,
    /// For the remaining work-groups of any launch.
    pub interior: u64,
    /// For launches with the shape and arguments of an earlier one, which seldom add anything.
    pub repeats: u64,
    /// Of each kernel.
    pub launches: usize,
    /// The memory that is saved with launches, beyond each kernel's first and last.
    pub saved_bytes: usize,
    /// Ends a replay whose instructions are far slower than usual.
    pub cpu_seconds: u32,
}

impl Budget {
    pub fn new(case: &Case, effort: Effort) -> Self {
        let usual = match effort {
            Effort::Bounded => Self {
                total: 120 * MILLION,
                key_edges: 10 * MILLION,
                other_edges: 2 * MILLION,
                interior: 2 * MILLION,
                repeats: MILLION / 2,
                launches: 64,
                saved_bytes: 256 << 20,
                cpu_seconds: 60,
            },
            Effort::Thorough => Self {
                total: 400 * MILLION,
                key_edges: 100 * MILLION,
                other_edges: 20 * MILLION,
                interior: 20 * MILLION,
                repeats: 5 * MILLION,
                launches: 256,
                saved_bytes: 512 << 20,
                cpu_seconds: 300,
            },
        };
        if super::is_own_set(case) {
            let all = usual.total;
            return Self { key_edges: all, other_edges: all, interior: all, repeats: all, ..usual };
        }
        usual
    }
}
