//! What libclang reads in place of the CUDA toolkit and the standard library.

use std::sync::LazyLock;

/// It goes before the user's code, and needs no other header.
pub(crate) const PRELUDE: &str = concat!(
    include_str!("prelude/language.h"),
    include_str!("../../source/frontend/c_limits.h"),
    include_str!("prelude/limits.h"),
    "#define PORTPROOF_DEVICE __host__ __device__\n",
    include_str!("../../source/frontend/type_traits.h"),
    include_str!("prelude/std.h"),
    include_str!("prelude/maths.h"),
    include_str!("prelude/intrinsics.h"),
    include_str!("prelude/threads.h"),
    include_str!("prelude/textures.h"),
    include_str!("prelude/surfaces.h"),
);

const HALF: &str = concat!(include_str!("headers/half_types.h"), include_str!("headers/half_arithmetic.h"));
const GROUPS: &str = "#include <cooperative_groups.h>\n";
const LIBRARIES: &str = "#include <portproof_libraries.h>\n";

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
    ("math_constants.h", include_str!("../../source/frontend/math_constants.h")),
    ("cooperative_groups.h", include_str!("headers/groups.h")),
    ("cooperative_groups/reduce.h", GROUPS),
    ("cooperative_groups/scan.h", GROUPS),
    ("cooperative_groups/memcpy_async.h", GROUPS),
    ("portproof_libraries.h", include_str!("headers/libraries.h")),
    ("mma.h", "#include <cuda_fp16.h>\n#include <portproof_libraries.h>\n"),
    ("curand_kernel.h", LIBRARIES),
    ("cub/cub.cuh", LIBRARIES),
    ("cub/block/block_load.cuh", LIBRARIES),
    ("cub/block/block_radix_sort.cuh", LIBRARIES),
    ("cub/block/block_reduce.cuh", LIBRARIES),
    ("cub/block/block_scan.cuh", LIBRARIES),
    ("cub/block/block_store.cuh", LIBRARIES),
    ("cub/warp/warp_reduce.cuh", LIBRARIES),
    ("cub/warp/warp_scan.cuh", LIBRARIES),
    ("cuda.h", ""),
    ("cuda_runtime.h", ""),
    ("cuda_runtime_api.h", ""),
    ("device_functions.h", ""),
    ("device_launch_parameters.h", ""),
    ("vector_types.h", ""),
    ("vector_functions.h", ""),
    ("assert.h", ""),
    ("float.h", ""),
    ("limits.h", ""),
    ("math.h", ""),
    ("stddef.h", ""),
    ("stdint.h", ""),
    ("stdio.h", ""),
    ("stdlib.h", ""),
    ("string.h", ""),
    ("algorithm", ""),
    ("cassert", ""),
    ("cfloat", ""),
    ("climits", ""),
    ("cmath", ""),
    ("cstddef", ""),
    ("cstdint", ""),
    ("cstdio", ""),
    ("cstdlib", ""),
    ("cstring", ""),
    ("limits", ""),
    ("type_traits", ""),
    ("utility", ""),
];
