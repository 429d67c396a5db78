// CUDA's qualifiers, basic types and index variables, and enough of the runtime for launches to parse.
//
// In all of the prelude, a function with no body is a built-in. One with a body is translated like
// the user's code, so it is never written by a macro.
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define CUDART_VERSION 13000
#define CUDA_VERSION 13000

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __pooled__ __attribute__((annotate("shared")))
#define __managed__ __attribute__((device))
#define __forceinline__ inline
#define __inline_hint__
#define __grid_constant__
#define __maxnreg__(registers)
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __attribute__((aligned(bytes)))
#define NULL __null
#define PORTPROOF_BUILTIN __host__ __device__

typedef unsigned long size_t;
typedef long ptrdiff_t, ssize_t, clock_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, intptr_t, intmax_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t, ushort;
typedef unsigned uint32_t, uint;
typedef unsigned long uint64_t, uintptr_t, uintmax_t, ulong;

#define PORTPROOF_VECTORS(name, T)                                          \
    struct name##1 { T x; };                                                \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; };                    \
    struct name##3 { T x, y, z; };                                          \
    struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    PORTPROOF_BUILTIN name##1 make_##name##1(T x);                          \
    PORTPROOF_BUILTIN name##2 make_##name##2(T x, T y);                     \
    PORTPROOF_BUILTIN name##3 make_##name##3(T x, T y, T z);                \
    PORTPROOF_BUILTIN name##4 make_##name##4(T x, T y, T z, T w);
PORTPROOF_VECTORS(char, signed char) PORTPROOF_VECTORS(uchar, unsigned char)
PORTPROOF_VECTORS(short, short) PORTPROOF_VECTORS(ushort, unsigned short)
PORTPROOF_VECTORS(int, int) PORTPROOF_VECTORS(uint, unsigned)
PORTPROOF_VECTORS(long, long) PORTPROOF_VECTORS(ulong, unsigned long)
PORTPROOF_VECTORS(longlong, long long) PORTPROOF_VECTORS(ulonglong, unsigned long long)
PORTPROOF_VECTORS(float, float) PORTPROOF_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    __host__ __device__ constexpr dim3(unsigned nx = 1, unsigned ny = 1, unsigned nz = 1) : x(nx), y(ny), z(nz) {}
    __host__ __device__ constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    __host__ __device__ operator uint3() const { return make_uint3(x, y, z); }
};
extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
static const int warpSize = 32;

typedef enum cudaError { cudaSuccess = 0 } cudaError_t;
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
enum cudaMemcpyKind {
    cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault
};
enum cudaSharedMemConfig { cudaSharedMemBankSizeDefault, cudaSharedMemBankSizeFourByte, cudaSharedMemBankSizeEightByte };
struct cudaExtent { size_t width, height, depth; };
struct cudaPitchedPtr { void* ptr; size_t pitch, xsize, ysize; };
// Clang calls one or the other for a launch, by the version of the toolkit that it assumes.
extern "C" PORTPROOF_BUILTIN cudaError_t cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = 0);
extern "C" PORTPROOF_BUILTIN unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = 0);
PORTPROOF_BUILTIN cudaError_t cudaDeviceSynchronize();
PORTPROOF_BUILTIN cudaError_t cudaGetLastError();

#ifndef PORTPROOF_SYSTEM_HEADERS
extern "C" PORTPROOF_BUILTIN int printf(const char* format, ...);
PORTPROOF_BUILTIN void assert(bool condition);
#ifdef NDEBUG
#define assert(...) ((void)0)
#endif
PORTPROOF_BUILTIN void* memcpy(void* to, const void* from, size_t bytes);
PORTPROOF_BUILTIN void* memset(void* to, int value, size_t bytes);
PORTPROOF_BUILTIN void* malloc(size_t bytes);
PORTPROOF_BUILTIN void free(void* memory);
PORTPROOF_BUILTIN clock_t clock();
#endif
__device__ long long clock64();
__device__ void __trap();
__device__ void __brkpt();
__device__ void __nanosleep(unsigned nanoseconds);
