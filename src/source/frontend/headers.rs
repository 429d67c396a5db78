//! What is known about headers that are not the user's, none of which is read.
//!
//! Lists are in the form that [`listed`] takes.

use std::path::Path;

use crate::source::lexer::listed;

/// The macros that nvcc and its implicit headers define, beyond those of the prelude.
pub(super) const NVCC_MACROS: &str = include_str!("nvcc_macros.h");

/// Macros of other systems, compilers and modes. nvcc on Linux has none, whatever is included.
pub(super) const NEVER_DEFINED: &str = "_WIN* WIN32 WIN64 __WIN* _MSC_* _M_* __APPLE__ __MACH__ MACOSX \
    __MINGW* __CYGWIN* __ANDROID__ __QNX* __FreeBSD__ __sun __clang* __INTEL_* __PGI __NVCOMPILER* __HIP* \
    __OPENCL* __SYCL* __CUDACC_RTC* __DEVICE_EMULATION__ __INTELLISENSE__ __aarch64__ __arm__ __i386__ \
    __powerpc* _OPENMP _OPENACC";

/// Standard headers that define no macro in `#if`'s way, other than those already known.
const STANDARD: &str = "assert.h ctype.h float.h inttypes.h limits.h malloc.h math.h memory.h stdarg.h \
    stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h strings.h time.h sys/time.h sys/types.h \
    algorithm any array atomic bit bitset cassert cctype cfloat chrono cinttypes climits cmath complex \
    condition_variable cstdarg cstddef cstdint cstdio cstdlib cstring ctime deque exception filesystem \
    fstream functional future initializer_list iomanip ios iosfwd iostream istream iterator limits list map \
    memory mutex new numeric optional ostream queue random regex set sstream stack stdexcept string \
    string_view thread tuple type_traits typeinfo unordered_map unordered_set utility valarray variant vector \
    cuda_runtime.h cuda_runtime_api.h cuda_profiler_api.h device_launch_parameters.h device_functions.h \
    device_atomic_functions.h device_types.h driver_types.h driver_functions.h builtin_types.h host_defines.h \
    math_functions.h vector_types.h vector_functions.h texture_types.h sm_*";

/// Well-known headers, and the macros that they can define.
const KNOWN: [(&str, &str); 12] = [
    ("cuda.h", "CU_* CUDA_VERSION CUDA_CB CUDA_ARRAY3D_* CUDA_COOPERATIVE_* CUDA_EXTERNAL_* CUDA_NVSCI*"),
    (
        "unistd.h fcntl.h getopt.h dirent.h libgen.h pthread.h signal.h csignal errno.h cerrno sys/* glob.h \
         dlfcn.h sched.h semaphore.h termios.h poll.h pwd.h utime.h arpa/* netinet/* netdb.h",
        "_POSIX* _SC_* O_* S_I* MAP_* PROT_* PTHREAD_* SIG* EINTR EINVAL ENO* ERANGE EDOM GLOB_* RTLD_* \
         SCHED_* SEM_* POLL* AF_* PF_* SO_* SOCK_* IP_* IPV6_* IPPROTO_* INADDR_* INET* TCP_* AI_* NI_*",
    ),
    ("sys/param.h", "MIN MAX"),
    ("complex.h", "I"),
    ("mpi.h", "MPI* OMPI_* OPEN_MPI"),
    ("omp.h", "OMP_* KMP_*"),
    ("nccl.h", "NCCL_*"),
    (
        "cublas* cufft* curand* cusparse* cusolver* cudnn*",
        "CUBLAS* CUFFT* CURAND* CUSPARSE* CUSOLVER* CUDNN*",
    ),
    ("nvToolsExt* nvtx3/* nvml.h cuda_gl_interop.h GL/*", "NVTX* NVML* GL_* GLU* GLEW*"),
    ("helper_cuda.h helper_functions.h helper_string.h helper_timer.h", "MIN MAX EXIT_WAIVED"),
    ("cub/* thrust/* cuda/*", "CUB_* THRUST_* CCCL_* _CCCL* _LIBCUDACXX* FLT_* DBL_*"),
    (
        "cuda_fp* cuda_bf16.h cuda_pipeline* cooperative_groups* cuComplex.h math_constants.h mma.h",
        "CUDART_* _CG_* __CUDA_FP* __CUDA_BF* CU_COMPLEX* FLT_* DBL_*",
    ),
];

/// Whether anything is known of what the header holds.
pub(crate) fn is_known(header: &str) -> bool {
    listed(STANDARD, header) || KNOWN.iter().any(|(headers, _)| listed(headers, header))
}

pub(super) fn might_define(header: &str, name: &str) -> bool {
    if !is_known(header) {
        return super::system::macros(header).is_none_or(|macros| macros.contains(name));
    }
    KNOWN.iter().any(|(headers, names)| listed(headers, header) && listed(names, name))
}

pub(super) fn is_named_as_device_code(header: &str) -> bool {
    Path::new(header).extension().is_some_and(|extension| extension == "cu" || extension == "cuh")
}

/// The header that has to be included for one of the prelude's macros to be defined under nvcc.
pub(super) fn provides(header: &str, name: &str) -> bool {
    listed("float.h cfloat", header) && is_from_float_h(name)
}

pub(super) fn is_from_float_h(name: &str) -> bool {
    listed("FLT_* DBL_*", name)
}

/// Whether the references may have a macro of this name where nvcc has none.
pub(super) fn is_optional_macro(name: &str) -> bool {
    is_from_float_h(name)
        || listed("INT8_* INT16_* INT32_* INT64_* UINT8_* UINT16_* UINT32_* UINT64_* SIZE_MAX", name)
}

/// Both references have these.
const ALWAYS_KEPT: &str =
    "cuda_fp16.h cooperative_groups.h cooperative_groups/reduce.h cuComplex.h math_constants.h";

/// Device libraries, and the words that show that device code uses them.
const LIBRARIES: [(&str, &str); 9] = [
    ("cub/block/* cub/warp/* cub/thread/* cub/util_type.cuh cub/util_ptx.cuh", "cub"),
    (
        "thrust/complex.h thrust/pair.h thrust/tuple.h thrust/functional.h thrust/swap.h thrust/extrema.h \
         thrust/random* thrust/limits.h thrust/iterator/*",
        "thrust",
    ),
    ("cuda/*", "cuda"),
    ("curand_kernel.h curand_normal.h curand_uniform.h", "curand*"),
    ("mma.h", "nvcuda wmma"),
    ("cuda_bf16.h", BFLOAT_WORDS),
    ("cuda_fp8.h cuda_fp6.h cuda_fp4.h", "__nv_fp* __nv_cvt*"),
    ("cuda_pipeline* cuda_awbarrier*", "__pipeline* __mbarrier* nvcuda"),
    ("cooperative_groups/*", "memcpy_async wait wait_prior inclusive_scan* exclusive_scan*"),
];

const BFLOAT_WORDS: &str = "__nv_bfloat* nv_bfloat* __bfloat* __float2bfloat*";
const HALF_WORDS: &str = "half half2 __half* __float2half*";
const COMPLEX_WORDS: &str = "cuComplex cuFloatComplex cuDoubleComplex make_cu* cuC*";

/// What device code gets by way of other headers: the headers, the words, and what to write.
const INDIRECT: [(&str, &str, &str); 15] = [
    ("assert.h cassert", "assert", "#ifdef NDEBUG\n#undef assert\n#define assert(...) ((void)0)\n#endif"),
    ("cuda.h", "CUtexObject CUsurfObject", "typedef unsigned long long CUtexObject, CUsurfObject;"),
    // NVRTC cannot compile CUB as a whole.
    ("cub/cub.cuh", "BlockReduce", "#include <cub/block/block_reduce.cuh>"),
    ("cub/cub.cuh", "BlockScan", "#include <cub/block/block_scan.cuh>"),
    ("cub/cub.cuh", "BlockLoad", "#include <cub/block/block_load.cuh>"),
    ("cub/cub.cuh", "BlockStore", "#include <cub/block/block_store.cuh>"),
    ("cub/cub.cuh", "BlockRadixSort", "#include <cub/block/block_radix_sort.cuh>"),
    ("cub/cub.cuh", "WarpReduce", "#include <cub/warp/warp_reduce.cuh>"),
    ("cub/cub.cuh", "WarpScan", "#include <cub/warp/warp_scan.cuh>"),
    ("cublas* cusparse* cudnn* cuda_bf16.h cuda_fp8.h mma.h cub/*", HALF_WORDS, "#include <cuda_fp16.h>"),
    ("cublas* cudnn* cuda_fp8.h mma.h", BFLOAT_WORDS, "#include <cuda_bf16.h>"),
    ("cublas* cusparse* cusolver* cufft*", COMPLEX_WORDS, "#include <cuComplex.h>"),
    ("cufft*", "cufftReal cufftDoubleReal", "typedef float cufftReal; typedef double cufftDoubleReal;"),
    (
        "cufft*",
        "cufftComplex cufftDoubleComplex",
        "#include <cuComplex.h>\ntypedef cuComplex cufftComplex; typedef cuDoubleComplex cufftDoubleComplex;",
    ),
    ("cooperative_groups/*", "cooperative_groups", "#include <cooperative_groups.h>"),
];

/// The namespaces of device libraries, and the words that show that a `using namespace` is needed.
pub(super) const NAMESPACES: [(&str, &str); 4] = [
    (
        "cub",
        "cub BlockReduce BlockScan BlockLoad BlockStore BlockRadixSort BlockMergeSort BlockExchange \
         BlockHistogram WarpReduce WarpScan WarpLoad WarpStore",
    ),
    ("thrust", "thrust complex tuple pair make_tuple make_pair"),
    ("nvcuda", "nvcuda wmma fragment"),
    ("cuda", "cuda atomic atomic_ref barrier pipeline"),
];

/// The lines that stand for `#include <header>`. `uses` tells whether device code has a word of a list.
pub(super) fn replacement(header: &str, uses: &dyn Fn(&str) -> bool) -> Vec<String> {
    let is_needed = |headers, words| listed(headers, header) && uses(words);
    if listed(ALWAYS_KEPT, header) || LIBRARIES.iter().any(|(headers, words)| is_needed(headers, words)) {
        return vec![format!("#include <{header}>")];
    }
    let indirect =
        INDIRECT.iter().filter(|(headers, words, _)| is_needed(headers, words)).map(|entry| entry.2);
    indirect.chain(crate::source::library::standard_parts(header, uses)).map(String::from).collect()
}

/// Type names that the references declare, but that nvcc may leave free for the user.
pub(super) const LIBRARY_TYPES: &str = "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t \
    intptr_t uintptr_t intmax_t uintmax_t ssize_t uint ushort ulong";
