// The order in which CUB's reductions and scans add floats.
#include <cub/cub.cuh>

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    using Reduce = cub::BlockReduce<float, 64, cub::BLOCK_REDUCE_RAKING>;
    using Scan = cub::BlockScan<float, 64>;
    using ScanByWarps = cub::BlockScan<float, 64, cub::BLOCK_SCAN_WARP_SCANS>;
    using WarpScan = cub::WarpScan<float, 16>;
    __shared__ union {
        Reduce::TempStorage reduce;
        Scan::TempStorage scan;
        ScanByWarps::TempStorage by_warps;
    } storage;
    __shared__ WarpScan::TempStorage warps[4];
    float items[3] = {f[256 + i], f[512 + i], n[i] / 7.0f};

    float total = Reduce(storage.reduce).Sum(items);
    if (threadIdx.x == 0) of[blockIdx.x] = total;
    __syncthreads();
    ScanByWarps(storage.by_warps).ExclusiveSum(items[0], of[256 + i], of[512 + i]);
    __syncthreads();
    WarpScan(warps[threadIdx.x / 16]).InclusiveSum(items[1], of[768 + i]);
    Scan(storage.scan).InclusiveSum(items, items);
    for (int j = 0; j < 3; ++j) of[1024 + 3 * i + j] = items[j];
}
