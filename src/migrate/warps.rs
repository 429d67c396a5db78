//! Barriers and warp operations, done through local memory where the hardware has no warps of 32.
//!
//! Every work-item of the group has to call these functions, whether or not CUDA's thread would.
//! The guards against faults that CPU runtimes have beside barriers are here too.

use std::collections::BTreeSet;

pub(super) const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)";
/// One word for each thread of CUDA's largest block.
pub(super) const LANES: usize = 1024;
/// Asks [`support`] to turn contraction off where it is unsafe beside barriers.
pub(super) const NO_CONTRACTION: &str = "no contraction";
const CONTRACTION_OFF: &str =
    "// Intel's CPU runtime can give a work-item another's b in a fused a - b * c that is beside a barrier.
#ifdef cl_intel_vec_len_hint
#pragma OPENCL FP_CONTRACT OFF
#endif";

/// For a port with a loop that changes a float.
pub(super) const SUMS_IN_ORDER: &str = "\
// Intel's CPU runtime would vectorise some loops within a work-item, and add their floats in another order.
// A `while` may end a `do`, and so can have no pragma. A volatile in its condition does the same.
#ifdef cl_intel_vec_len_hint
#define for _Pragma(\"clang loop vectorize(disable)\") for
#define while(...) while (({ volatile char cuda_in_order = 0; (void)cuda_in_order; (__VA_ARGS__); }))
#endif
";
const AMD_THREADS: u64 = 256;
const SUB_GROUPS: &str = "
// A host defines PORTPROOF_WHOLE_WARPS if the rows of every block are whole warps. Intel's sub-groups can then be those.
#if defined(PORTPROOF_WHOLE_WARPS) && defined(cl_intel_required_subgroup_size) && !defined(PORTPROOF_SUB_GROUPS)
#define PORTPROOF_SUB_GROUPS 1
#endif
#if PORTPROOF_SUB_GROUPS
#define __kernel __kernel __attribute__((intel_reqd_sub_group_size(32)))
#endif
";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    Barrier,
    /// The function that finds the lane to read.
    Shuffle(&'static str),
    /// A support function that takes the thread's vote, whether it takes part, and the scratch memory.
    /// `has_mask` says whether CUDA's mask comes before the vote.
    Vote {
        function: &'static str,
        has_mask: bool,
    },
}

pub(super) fn operation(name: &str) -> Option<Operation> {
    let of_block = |function| Operation::Vote { function, has_mask: false };
    let of_warp = |function| Operation::Vote { function, has_mask: true };
    Some(match name.strip_suffix("_sync").unwrap_or(name) {
        "__syncthreads" | "__syncwarp" => Operation::Barrier,
        "__shfl" => Operation::Shuffle("shfl"),
        "__shfl_up" => Operation::Shuffle("shfl_up"),
        "__shfl_down" => Operation::Shuffle("shfl_down"),
        "__shfl_xor" => Operation::Shuffle("shfl_xor"),
        "__syncthreads_count" => of_block("cuda_syncthreads_count"),
        "__syncthreads_or" => of_block("cuda_syncthreads_or"),
        "__syncthreads_and" => of_block("cuda_syncthreads_and"),
        "__ballot" | "__activemask" => of_warp("cuda_ballot"),
        "__any" => of_warp("cuda_any"),
        "__all" => of_warp("cuda_all"),
        "__uni" => of_warp("cuda_uni"),
        _ => return None,
    })
}

/// The definitions of `names` and of what they need. A shuffle is named `cuda_OPERATION_TYPE`.
pub(super) fn support(names: &BTreeSet<String>) -> String {
    let mut items: Vec<String> =
        include_str!("warps.cl").split("\n\n").skip(1).map(|item| item.trim_end().to_owned()).collect();
    for name in names.iter().filter(|name| name.starts_with("cuda_shfl")) {
        let Some((operation, ty)) = name.rsplit_once('_') else { continue };
        let (bits, exchange) = if matches!(ty, "long" | "ulong" | "double") {
            ("ulong", "cuda_exchange_wide")
        } else {
            ("uint", "cuda_exchange")
        };
        items.push(format!(
            "{ty} {name}({ty} value, uint lane, int width, __local uint* lanes)\n{{\n    \
             return as_{ty}({exchange}(as_{bits}(value), {operation}_lane(lane, width), lanes));\n}}"
        ));
    }
    let mut wanted = names.clone();
    let mut kept = Vec::new();
    for item in items.iter().rev() {
        let code = item.lines().filter(|line| !line.starts_with("//"));
        let mut mentions = code
            .flat_map(|line| line.split(|c| !crate::source::lexer::is_word(c)))
            .filter(|word| word.starts_with("cuda_"));
        if mentions.next().is_some_and(|name| wanted.contains(name)) {
            wanted.extend(mentions.map(String::from));
            kept.push(item.as_str());
        }
    }
    kept.extend(names.contains(NO_CONTRACTION).then_some(CONTRACTION_OFF));
    kept.iter().rev().map(|item| format!("{item}\n\n")).collect()
}

/// What some compilers have to be told of every kernel. `names` are as for [`support`].
pub(super) fn kernel_attributes(names: &BTreeSet<String>, most_threads: u64) -> String {
    let mut text = String::new();
    if most_threads > AMD_THREADS {
        text += &format!(
            "\n// AMD's compiler allows a group only {AMD_THREADS} work-items, unless it is told of more.\n#ifdef __AMDGCN__\n\
             #define __kernel __kernel __attribute__((amdgpu_flat_work_group_size(1, {})))\n#endif\n",
            most_threads.min(LANES as u64)
        );
    }
    if support(names).contains("PORTPROOF_SUB_GROUPS") {
        text += SUB_GROUPS;
    }
    text
}

/// A macro that leaves one work-item along each of these axes, as in `yz`.
pub(super) fn once_along(axes: &str) -> (String, String) {
    let ids = axes.bytes().map(|axis| format!("get_local_id({})", axis - b'x'));
    let name = format!("cuda_once_along_{axes}");
    let definition = format!(
        "// Threads that differ only along {axes} would repeat an update, which a warp that runs in step makes once.\n\
             #define {name}() if ({}) return\n",
        ids.collect::<Vec<_>>().join(" | ")
    );
    (name, definition)
}
