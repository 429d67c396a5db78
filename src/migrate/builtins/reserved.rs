//! The names that OpenCL C takes, in any version that a driver's compiler may know.

use crate::source::lexer::listed;

const KEYWORDS: &str = "global local constant private generic kernel read_only write_only read_write uniform \
    pipe __global __local __constant __private __generic __kernel __read_only __write_only __read_write \
    restrict complex imaginary vec_step main typeof _Bool _Complex _Imaginary _Atomic";

const TYPES: &str = "size_t ptrdiff_t intptr_t uintptr_t sampler_t event_t queue_t ndrange_t clk_event_t \
    reserve_id_t cl_mem_fence_flags kernel_enqueue_flags_t clk_profiling_info image1d_t image1d_array_t \
    image1d_buffer_t image2d_t image2d_array_t image2d_depth_t image2d_array_depth_t image2d_msaa_t \
    image2d_array_msaa_t image2d_msaa_depth_t image2d_array_msaa_depth_t image3d_t memory_order* memory_scope*";

/// Each is reserved alone, and with a number of lanes.
const ELEMENTS: &str = "bool char uchar short ushort int uint long ulong ulonglong half float double quad";

const FUNCTIONS: &str = "get_work_dim get_global_size get_global_id get_local_size get_local_id get_num_groups \
    get_group_id get_global_offset get_enqueued_local_size get_global_linear_id get_local_linear_id \
    get_max_sub_group_size get_num_sub_groups get_enqueued_num_sub_groups get_sub_group_* get_image_* \
    get_fence get_default_queue to_global to_local to_private \
    acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi \
    erf erfc exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp hypot ilogb ldexp lgamma \
    lgamma_r log log2 log10 log1p logb mad maxmag minmag modf nan nextafter pow pown powr remainder remquo \
    rint rootn round rsqrt sin sincos sinh sinpi sqrt tan tanh tanpi tgamma trunc \
    abs abs_diff add_sat hadd rhadd clamp clz ctz mad_hi mad_sat max min mul_hi rotate sub_sat upsample \
    popcount mad24 mul24 degrees mix radians step smoothstep sign cross dot dot_acc_sat distance length \
    normalize fast_distance fast_length fast_normalize bitfield_insert bitfield_extract_* bit_reverse \
    isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isfinite isinf isnan \
    isnormal isordered isunordered signbit any all bitselect select shuffle shuffle2 printf prefetch \
    barrier mem_fence read_mem_fence write_mem_fence async_work_group_* wait_group_events \
    vload_half* vloada_half* vstore_half* vstorea_half* read_imagef read_imagei read_imageui read_imageh \
    write_imagef write_imagei write_imageui write_imageh read_pipe write_pipe enqueue_kernel enqueue_marker \
    work_group_all work_group_any work_group_barrier work_group_broadcast work_group_reduce_* \
    work_group_scan_* sub_group_* intel_sub_group_*";

/// Each follows `half_` or `native_`.
const APPROXIMATE: &str = "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan";
/// Each follows `atomic_` or `atom_`.
const ATOMIC: &str = "add sub xchg inc dec cmpxchg min max and or xor init load* store* exchange* \
    compare_exchange_* fetch_* flag* work_item_fence int uint long ulong half float double size_t ptrdiff_t \
    intptr_t uintptr_t";

const MACROS: &str = "NULL MAXFLOAT HUGE_VALF HUGE_VAL INFINITY NAN FP_ILOGB0 FP_ILOGBNAN FP_FAST_FMA* \
    CHAR_BIT CHAR_MAX CHAR_MIN SCHAR_MAX SCHAR_MIN UCHAR_MAX SHRT_MAX SHRT_MIN USHRT_MAX INT_MAX INT_MIN \
    UINT_MAX LONG_MAX LONG_MIN ULONG_MAX MAX_WORK_DIM ATOMIC_VAR_INIT ATOMIC_FLAG_INIT kernel_exec \
    __kernel_exec CLK_* CL_VERSION_* CL_COMPLETE CL_RUNNING CL_SUBMITTED CL_QUEUED cl_khr_* cl_ext_* \
    cl_intel_* cl_amd_* cl_nv_* cl_clang_* __OPENCL_* __opencl_c_* __ENDIAN_LITTLE__ __IMAGE_SUPPORT__ \
    __FAST_RELAXED_MATH__";
/// Each follows `FLT_`, `DBL_` or `HALF_`.
const LIMITS: &str = "DIG MANT_DIG MAX_10_EXP MAX_EXP MIN_10_EXP MIN_EXP RADIX MAX MIN EPSILON";
/// Each is also a macro with `_F` and with `_H`.
const CONSTANTS: &str =
    "M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2";

const LANES: [&str; 6] = ["", "2", "3", "4", "8", "16"];

/// Whether a port must not declare this name. The names of the support functions count too.
pub(crate) fn is_reserved(name: &str) -> bool {
    let after = |prefixes: &[&str], test: &dyn Fn(&str) -> bool| {
        prefixes.iter().filter_map(|prefix| name.strip_prefix(prefix)).any(test)
    };
    [KEYWORDS, TYPES, FUNCTIONS, MACROS].iter().any(|list| listed(list, name))
        || is_type(name)
        || listed(CONSTANTS, name.strip_suffix("_F").or(name.strip_suffix("_H")).unwrap_or(name))
        || after(&["half_", "native_"], &|rest| listed(APPROXIMATE, rest))
        || after(&["atomic_", "atom_"], &|rest| listed(ATOMIC, rest))
        || after(&["FLT_", "DBL_", "HALF_"], &|rest| listed(LIMITS, rest))
        || after(&["vload", "vstore"], &|rest| LANES.contains(&rest))
        || after(&["as_"], &|rest| is_type(rest) || listed(TYPES, rest))
        || after(&["convert_"], &|rest| {
            let mut words = rest.split('_');
            words.next().is_some_and(is_type) && words.all(|word| listed("sat rte rtz rtp rtn", word))
        })
        || super::support::exists(name)
}

fn is_type(name: &str) -> bool {
    let element = name.trim_end_matches(|c: char| c.is_ascii_digit());
    listed(ELEMENTS, element) && LANES.contains(&&name[element.len()..])
}
