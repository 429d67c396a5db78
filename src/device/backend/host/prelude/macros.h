// The macros that nvcc's headers give device code. The user's source is preprocessed with these alone.
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDA_ARCH__ 900
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define CUDART_VERSION 13000
#define CUDA_VERSION 13000
// Source that asks which compiler it has must not take a branch meant for clang's CUDA or for the CPU.
#undef __clang__

// These stay in the text for the rewriter, yet satisfy `#ifndef __device__`.
#define __global__ __global__
#define __device__ __device__
#define __constant__ __constant__
#define __shared__ __shared__
#define __managed__ __device__
#define __host__
#define __grid_constant__
#define __noinline__
#define __inline_hint__
#define __maxnreg__(registers)
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __builtin_assume(condition) ((void)0)
#define __assume(condition) ((void)0)
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__

#define __syncthreads() portproof::barrier(__COUNTER__)
#define __syncthreads_count(vote) portproof::barrier_count(__COUNTER__, vote)
#define __syncthreads_and(vote) portproof::barrier_and(__COUNTER__, vote)
#define __syncthreads_or(vote) portproof::barrier_or(__COUNTER__, vote)

#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : portproof::fault("the assertion `" #__VA_ARGS__ "` failed"))
#endif
#define NULL __null
