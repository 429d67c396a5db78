//! What libclang reads in place of the CUDA toolkit and the standard library.

/// It goes before the user's code, and needs no other header.
pub(crate) const PRELUDE: &str = concat!(
    include_str!("prelude/language.h"),
    include_str!("prelude/limits.h"),
    include_str!("prelude/std.h"),
    include_str!("prelude/maths.h"),
    include_str!("prelude/intrinsics.h"),
    include_str!("prelude/threads.h"),
    include_str!("prelude/textures.h"),
);

const HALF: &str = concat!(include_str!("headers/half_types.h"), include_str!("headers/half_arithmetic.h"));
const GROUPS: &str = "#include <cooperative_groups.h>\n";
const LIBRARIES: &str = "#include <portproof_libraries.h>\n";

/// The names and texts of headers. They belong to the prelude, but are read only when included,
/// which leaves names such as `half` free as they are under nvcc.
pub(crate) const STUB_HEADERS: &[(&str, &str)] = &[
    ("cuda_fp16.h", HALF),
    ("cuComplex.h", include_str!("headers/complex.h")),
    ("math_constants.h", include_str!("../../backend/host/prelude/constants.h")),
    ("cooperative_groups.h", include_str!("headers/groups.h")),
    ("cooperative_groups/reduce.h", GROUPS),
    ("cooperative_groups/scan.h", GROUPS),
    ("cooperative_groups/memcpy_async.h", GROUPS),
    ("cuda_bf16.h", include_str!("headers/bfloat16.h")),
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
