// The port `blocked`, compiled as CUDA. Timing the two tells what the API costs from what the algorithm gains.
// It takes the port's defines. It is no part of the reference, or of its golden.

#define __kernel extern "C" __global__
#define __global
#define __local
#define restrict __restrict__
#define KERNEL __kernel __launch_bounds__(WIDTH, 1)
#define INLINE static __device__ __forceinline__
#define SHARED __shared__

#define barrier(fence) __syncthreads()
#define get_local_id(axis) (axis ? threadIdx.y : threadIdx.x)
#define get_group_id(axis) (axis ? blockIdx.y : blockIdx.x)
#define get_global_id(axis) (get_group_id(axis) * (axis ? blockDim.y : blockDim.x) + get_local_id(axis))

#include "../../ports/rtm2d/blocked.cl"
