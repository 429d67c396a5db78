// Segmented and partial reductions in logical warps, and ArgMin of pairs.
#include <cub/cub.cuh>

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    using Pair = cub::KeyValuePair<int, float>;
    __shared__ cub::WarpReduce<float, 8>::TempStorage floats[8];
    __shared__ cub::WarpReduce<Pair>::TempStorage pairs[2];
    __shared__ cub::WarpScan<int>::TempStorage ints[2];

    float sum = cub::WarpReduce<float, 8>(floats[threadIdx.x / 8]).TailSegmentedSum(f[256 + i], i % 3 == 2);
    if (i % 3 == 0 || i % 8 == 0) of[i] = sum;
    Pair least = cub::WarpReduce<Pair>(pairs[threadIdx.x / 32]).Reduce(Pair(i, f[512 + i]), cub::ArgMin(), 27);
    if (i % 32 == 0) on[i] = least.key;
    cub::WarpScan<int>(ints[threadIdx.x / 32]).ExclusiveSum(n[i] % 100, on[256 + i], on[512 + i]);
}
