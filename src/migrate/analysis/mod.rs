//! What the passes and the printer have to know of the tree. An analysis writes no text.
//!
//! [`Analysis::of`] runs once for the program. [`spaces`] and [`flow`] run for each copy of a function, since
//! they depend on what its caller passes.

pub(super) mod addresses;
mod aliasing;
pub(super) mod effects;
pub(super) mod facts;
pub(super) mod flow;
pub(super) mod host_pointers;
pub(super) mod obstacles;
pub(super) mod operands;
pub(super) mod spaces;
pub(super) mod threads;

use std::collections::{HashMap, HashSet};

use super::source::Source;
use super::tree::*;
use crate::base::array::Scalar;

/// What holds for the whole program.
pub(super) struct Analysis {
    pub aliasing: aliasing::Aliasing,
    /// The functions that have barriers, and all that these call.
    pub near_barriers: HashSet<FunctionId>,
    pub threads: HashMap<FunctionId, threads::Findings>,
    /// The variables that each work-item has a copy of.
    pub copied: HashSet<VariableId>,
    pub symbols: usize,
    /// Doubles are only in constants that end as floats, which are then written as floats.
    pub folds_doubles: bool,
}

impl Analysis {
    /// Also sets the facts of each function, and marks the nodes that need barriers.
    pub fn of(program: &mut DeviceProgram, source: &Source, kernels: &[FunctionId]) -> Self {
        facts::annotate(program);
        let threads: HashMap<_, _> =
            kernels.iter().map(|&kernel| (kernel, threads::examine(program, source, kernel))).collect();
        program.in_step = threads.values().flat_map(|found| &found.in_step).copied().collect();
        facts::annotate(program);
        let first_values = program.variables.iter().filter(|variable| !variable.ty.is_arithmetic());
        let mut code = program
            .functions
            .iter()
            .flat_map(Function::code)
            .chain(first_values.flat_map(|variable| &variable.initialiser));
        Self {
            aliasing: aliasing::Aliasing::of(program),
            near_barriers: facts::near_barriers(program),
            threads,
            copied: host_pointers::variables(program),
            symbols: program.variables.iter().filter(|variable| variable.storage == Storage::Symbol).count(),
            folds_doubles: !code.any(computes_in_double),
        }
    }
}

fn computes_in_double(node: &Node) -> bool {
    let is_double = node.ty.scalar() == Some(Scalar::F64);
    !node.is_folded_double() && (is_double || node.children().into_iter().any(computes_in_double))
}
