//! C++ headers of our own that the migrator and the references share.
//!
//! They hold no meaning of CUDA that is not pinned by results from a GPU, in tests/kernels.

pub(crate) mod bundled;

use super::lexer::listed;

macro_rules! header {
    ($name:literal) => {
        concat!("#line 1 \"<portproof>/", $name, "\"\n", include_str!($name))
    };
}

pub(crate) const C_LIMITS: &str = header!("c_limits.h");
/// For GCC and Clang.
pub(crate) const BUILT_IN_LIMITS: &str = header!("built_in_limits.h");
pub(crate) const MATH_CONSTANTS: &str = header!("math_constants.h");
/// This and the next two need `PORTPROOF_DEVICE`, for what marks a device function.
pub(crate) const TYPE_TRAITS: &str = header!("type_traits.h");
pub(crate) const FP8: &str = header!("fp8.h");
pub(crate) const INTRINSICS: &str = header!("intrinsics.h");
/// The words that show that [`INTRINSICS`] is needed.
pub(crate) const INTRINSIC_WORDS: &str = "__v* __dp2a* __fns __nv_* __ptx_*";

/// The parts of the standard library that `#include <header>` brings, and that device code needs.
/// `uses` tells whether that has a word of a list.
pub(crate) fn standard_parts(header: &str, uses: &dyn Fn(&str) -> bool) -> Vec<&'static str> {
    let needs = |headers, words| listed(headers, header) && uses(words);
    let parts = [
        (needs("array functional", "array"), include_str!("array.h")),
        (needs("tuple functional", "tuple tie make_tuple"), include_str!("tuple.h")),
    ];
    let mut parts: Vec<_> = parts.into_iter().filter(|part| part.0).map(|part| part.1).collect();
    // Every C++ header may bring <utility>.
    let uses_utility =
        uses("pair make_pair integer_sequence index_sequence* make_index_sequence make_integer_sequence");
    if !parts.is_empty() || !header.contains('.') && uses("std") && uses_utility {
        parts.insert(0, include_str!("utility.h"));
    }
    parts
}
