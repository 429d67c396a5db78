#include <cuda_fp16.h>

struct Body { float mass; int id; };
__device__ unsigned calls;

namespace ops {
template <class T, int ADDED> __global__ void add(T* values) { values[threadIdx.x] += ADDED; }
}

__global__ void reverse(float4* values, __half* halves)
{
    extern __shared__ float4 held[];
    held[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = held[blockDim.x - 1 - threadIdx.x];
    halves[threadIdx.x] = __float2half(held[threadIdx.x].y);
}

__global__ void grow(Body* bodies, float* heaviest)
{
    bodies[threadIdx.x].mass += 1.0f;
    bodies[threadIdx.x].id += threadIdx.x;
    if (threadIdx.x == 0) {
        *heaviest = bodies[0].mass;
        calls++;
    }
}
