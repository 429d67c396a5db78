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

macro_rules! host_type {
    ($headers:literal, $heading:literal, $name:literal, $words:literal $(, $more:literal)?) => {
        ($headers, $name, concat!(
            "#ifndef PORTPROOF_", $name, "\n#define PORTPROOF_", $name, "\nnamespace std { ",
            $heading, " ", $name, " { unsigned long __bytes[", $words, "]; }; ", $($more,)? "}\n#endif\n"
        ))
    };
}

/// Types that only host code can use, with their sizes in libstdc++, so that device code can use a class that has one.
const HOST_TYPES: [(&str, &str, &str); 8] = [
    host_type!("string iostream sstream fstream", "class", "string", 4),
    host_type!("vector", "template <class> class", "vector", 3, "template <> class vector<bool>; "),
    host_type!("set", "template <class> class", "set", 6),
    host_type!("map", "template <class, class> class", "map", 6),
    host_type!("unordered_map", "template <class, class> class", "unordered_map", 7),
    host_type!("functional", "template <class> class", "function", 4),
    host_type!("memory", "template <class> class", "shared_ptr", 2),
    host_type!("memory", "template <class> class", "unique_ptr", 1),
];

/// The parts of the standard library that `#include <header>` brings, and that device code needs.
/// `uses` tells whether that has a word of a list.
pub(crate) fn standard_parts(header: &str, uses: &dyn Fn(&str) -> bool) -> Vec<&'static str> {
    let needs = |headers: &str, words: &str| listed(headers, header) && uses(words);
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
    let host_types = HOST_TYPES.iter().filter(|(headers, name, _)| needs(headers, name) && uses("std"));
    parts.extend(host_types.map(|(_, _, text)| *text));
    parts
}
