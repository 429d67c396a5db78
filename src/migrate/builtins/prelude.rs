//! What libclang reads in place of the CUDA toolkit and the standard library.

use crate::source::library;
use std::sync::LazyLock;

/// It goes before the user's code, and needs no other header.
pub(crate) static PRELUDE: LazyLock<String> = LazyLock::new(|| {
    [
        include_str!("prelude/language.h"),
        library::C_LIMITS,
        library::BUILT_IN_LIMITS,
        "#define PORTPROOF_DEVICE __host__ __device__\n",
        "#ifndef PORTPROOF_SYSTEM_HEADERS\n",
        library::TYPE_TRAITS,
        include_str!("prelude/std.h"),
        include_str!("prelude/maths.h"),
        "#endif\n",
        include_str!("prelude/intrinsics.h"),
        include_str!("prelude/threads.h"),
        include_str!("prelude/textures.h"),
        include_str!("prelude/surfaces.h"),
    ]
    .concat()
});

/// Parts of the prelude that are read only if the source has one of these words.
pub(crate) const ON_DEMAND: [(&str, &str); 2] = [
    (library::INTRINSIC_WORDS, library::INTRINSICS),
    ("portproof_int128 portproof_uint128", include_str!("headers/int128.h")),
];

/// What host code needs besides.
pub(crate) const HOST_PRELUDE: &str =
    concat!(include_str!("headers/host.h"), include_str!("../../../runtime/include/portproof/captures.h"));
/// For host code that is read without the host side of Thrust.
pub(crate) const THRUST_OUTLINE: &str = include_str!("headers/thrust_outline.h");

const HALF: &str = concat!(include_str!("headers/half_types.h"), include_str!("headers/half_arithmetic.h"));
const GROUPS: &str = "#include <cooperative_groups.h>\n";

/// The names and texts of headers. They belong to the prelude, but are read only when included,
/// which leaves names such as `half` free as they are under nvcc.
pub(crate) static STUB_HEADERS: LazyLock<Vec<(&str, &str)>> =
    LazyLock::new(|| [FIXED_HEADERS, &[("cuda_bf16.h", &BFLOAT16)]].concat());

/// bfloat16 has all that half has, under other names.
static BFLOAT16: LazyLock<String> = LazyLock::new(|| {
    const CHANGES: [(&str, &str); 9] = [
        ("#pragma once", ""),
        ("half", "bfloat16"),
        ("HALF", "BFLOAT16"),
        ("0x7c00", "0x7f80"),
        ("0xfc00", "0xff80"),
        ("(float)x", "__float_to_odd(x)"),
        (" bfloat16, __nv_bfloat16,", ""),
        (" bfloat162, __nv_bfloat162,", ""),
        (
            "__bfloat16() = default;",
            "__bfloat16() = default;\n    explicit __host__ __device__ __bfloat16(__half x) { bits = __bfloat16_bits_rn(__half2float(x)); }",
        ),
    ];
    let code: String = HALF.split_inclusive('\n').filter(|line| !line.starts_with("//")).collect();
    let renamed = CHANGES.iter().fold(code, |text, (from, to)| text.replace(from, to));
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let words = renamed.split_inclusive(is_gap).map(|word| match word.trim_end_matches(is_gap) {
        "__bfloat16" | "__bfloat162" | "__bfloat16_raw" | "__bfloat162_raw" => {
            word.replacen("__", "__nv_", 1)
        }
        _ => word.to_owned(),
    });
    words.fold(include_str!("headers/bfloat16.h").to_owned(), |text, word| text + word.as_str())
});

const FIXED_HEADERS: &[(&str, &str)] = &[
    ("cuda_fp16.h", HALF),
    ("cuComplex.h", include_str!("headers/complex.h")),
    ("math_constants.h", library::MATH_CONSTANTS),
    ("cuda_fp8.h", library::FP8),
    ("cooperative_groups.h", include_str!("headers/groups.h")),
    ("cooperative_groups/reduce.h", GROUPS),
    ("cooperative_groups/scan.h", GROUPS),
    ("cooperative_groups/memcpy_async.h", GROUPS),
    ("mma.h", include_str!("headers/mma.h")),
];
