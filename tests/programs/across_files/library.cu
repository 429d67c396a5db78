#include "shared.cuh"
__constant__ float weights[3] = {0.5f, 0.25f, 2};
__device__ int visits;
__device__ float blend(float a, float b)
{
    atomicAdd(&visits, 1);
    return weights[0] * a + weights[1] * b;
}
__device__ void Cell::grow() { value *= weights[2]; }
__global__ void reset(float* x) { x[threadIdx.x] = threadIdx.x + visits; }
int visits_so_far()
{
    int count = 0;
    cudaMemcpyFromSymbol(&count, visits, sizeof count);
    return count;
}
