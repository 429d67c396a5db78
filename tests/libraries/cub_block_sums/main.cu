// cub::BlockReduce and cub::BlockScan under each algorithm, in odd and many-dimensional blocks.
// Integers are compared with plain loops. Floats are hashed, which pins the order of the additions.
// -DWIDE adds cases that take long to compile.
#include <cub/cub.cuh>
#include <cuda/functional>
#include <cstdio>
#include <cstring>

constexpr int MOST = 1024, ITEMS = 5, ROWS = 16;

// Both kinds of number go through the same kernels, as the two halves of this.
struct Both {
    float real;
    unsigned whole;
    __host__ __device__ Both(float real = 0, unsigned whole = 0) : real(real), whole(whole) {}
    __host__ __device__ Both operator+(const Both& other) const { return Both(real + other.real, whole + other.whole); }
};

template <class T> struct RunningTotal {
    T total;
    __device__ T operator()(T aggregate)
    {
        const T before = total;
        total = total + aggregate;
        return before;
    }
};

template <int X, int Y, int Z, cub::BlockReduceAlgorithm ALGORITHM>
__global__ void reduce(const Both* input, const float* floats, int valid, Both* output)
{
    using Reduce = cub::BlockReduce<Both, X, ALGORITHM, Y, Z>;
    using ReduceFloats = cub::BlockReduce<float, X, ALGORITHM, Y, Z>;
    __shared__ union {
        typename Reduce::TempStorage both;
        typename ReduceFloats::TempStorage floats;
    } storage;
    const int t = (threadIdx.z * Y + threadIdx.y) * X + threadIdx.x;
    float items[ITEMS];
    for (int i = 0; i < ITEMS; ++i) items[i] = floats[t * ITEMS + i];

    const Both some = Reduce(storage.both).Sum(input[t], valid);
    __syncthreads();
    const float all = ReduceFloats(storage.floats).Sum(items);
    if (t == 0) {
        output[0] = some;
        output[1] = Both(all, 0);
    }
}

template <int X, int Y, int Z, cub::BlockScanAlgorithm ALGORITHM> __global__ void scan(const Both* input, Both* output)
{
    using Scan = cub::BlockScan<Both, X, ALGORITHM, Y, Z>;
    __shared__ typename Scan::TempStorage storage;
    const int t = (threadIdx.z * Y + threadIdx.y) * X + threadIdx.x;
    Both aggregate;
    Scan(storage).InclusiveSum(input[t], output[t]);
    __syncthreads();
    Scan(storage).ExclusiveScan(input[t], output[MOST + t], Both(0.3f, 7), cuda::std::plus<>(), aggregate);
    output[2 * MOST + t] = aggregate;
    RunningTotal<Both> running = {Both(0.7f, 9)};
    for (int tile = 0; tile < 2; ++tile) {
        __syncthreads();
        Scan(storage).InclusiveSum(input[t], output[(3 + tile) * MOST + t], running);
    }
}

// The forms for arrays, with storage of the collective's own.
template <int THREADS, cub::BlockScanAlgorithm ALGORITHM> __global__ void scan_arrays(const float* floats, Both* output)
{
    cub::BlockScan<float, THREADS, ALGORITHM> scan;
    float items[ITEMS], sums[ITEMS], highest[ITEMS], aggregate;
    for (int i = 0; i < ITEMS; ++i) items[i] = floats[threadIdx.x * ITEMS + i];
    RunningTotal<float> running = {0.1f};
    scan.InclusiveSum(items, sums, aggregate);
    __syncthreads();
    scan.InclusiveScan(items, highest, -1.0f, cuda::maximum<>());
    __syncthreads();
    scan.ExclusiveSum(items, items, running);
    for (int i = 0; i < ITEMS; ++i) {
        output[(3 * i) * THREADS + threadIdx.x].real = sums[i];
        output[(3 * i + 1) * THREADS + threadIdx.x].real = highest[i];
        output[(3 * i + 2) * THREADS + threadIdx.x].real = items[i];
    }
    output[3 * ITEMS * THREADS + threadIdx.x].real = aggregate;
}

// The block is smaller than the collective says, as in kernels that take their size at run time.
__global__ void arg_max(const Both* input, cub::KeyValuePair<int, int>* output)
{
    using Pair = cub::KeyValuePair<int, int>;
    __shared__ cub::BlockReduce<Pair, 1024>::TempStorage storage;
    const Pair own(threadIdx.x, input[threadIdx.x].whole % 16);
    const Pair best = cub::BlockReduce<Pair, 1024>(storage).Reduce(own, cub::ArgMax(), blockDim.x);
    if (threadIdx.x == 0) *output = best;
}

Both *input, *output;
float* floats;

unsigned finish()
{
    if (cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess) printf("a launch failed\n");
    unsigned hash = 2166136261u;
    for (int i = 0; i < ROWS * MOST; ++i) {
        unsigned bits;
        memcpy(&bits, &output[i].real, sizeof bits);
        hash = (hash ^ bits ^ bits >> 16) * 16777619u;
        output[i].real = 0;
    }
    return hash;
}

template <int X, int Y, int Z, cub::BlockReduceAlgorithm ALGORITHM> void try_reduce()
{
    printf("reduce %4d x %d x %d, algorithm %d:", X, Y, Z, ALGORITHM);
    int mismatches = 0;
    for (int valid : {1, X * Y * Z / 2 + 1, X * Y * Z}) {
        reduce<X, Y, Z, ALGORITHM><<<1, dim3(X, Y, Z)>>>(input, floats, valid, output);
        printf(" %08x", finish());
        unsigned total = 0;
        for (int i = 0; i < valid; ++i) total += input[i].whole;
        mismatches += output[0].whole != total;
    }
    printf(", %d mismatches\n", mismatches);
}

template <int X, int Y, int Z, cub::BlockScanAlgorithm ALGORITHM> void try_scan()
{
    scan<X, Y, Z, ALGORITHM><<<1, dim3(X, Y, Z)>>>(input, output);
    const unsigned hash = finish();
    unsigned total = 0, before = 0;
    int mismatches = 0;
    for (int i = 0; i < X * Y * Z; ++i) total += input[i].whole;
    for (int i = 0; i < X * Y * Z; ++i) {
        const unsigned after = before + input[i].whole;
        const unsigned expected[] = {after, 7 + before, total, 9 + after, 9 + total + after};
        for (int row = 0; row < 5; ++row) mismatches += output[row * MOST + i].whole != expected[row];
        before = after;
    }
    printf("scan   %4d x %d x %d, algorithm %d: %08x, %d mismatches\n", X, Y, Z, ALGORITHM, hash, mismatches);
}

int main()
{
    cudaMallocManaged(&input, MOST * sizeof(Both));
    cudaMallocManaged(&floats, MOST * ITEMS * sizeof(float));
    cudaMallocManaged(&output, ROWS * MOST * sizeof(Both));
    unsigned seed = 18;
    const auto next = [&] { return (seed = seed * 1664525u + 1013904223u) >> 8; };
    for (int i = 0; i < MOST * ITEMS; ++i) floats[i] = next() / 4099.0f - 2000.0f;
    for (int i = 0; i < MOST; ++i) input[i] = Both(floats[i], next());
    finish();

    try_reduce<7, 5, 3, cub::BLOCK_REDUCE_WARP_REDUCTIONS>();
    try_reduce<201, 1, 1, cub::BLOCK_REDUCE_RAKING>();
    try_reduce<32, 8, 1, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>();

    try_scan<7, 5, 3, cub::BLOCK_SCAN_WARP_SCANS>();
    try_scan<16, 10, 1, cub::BLOCK_SCAN_WARP_SCANS>();
    scan_arrays<96, cub::BLOCK_SCAN_RAKING><<<1, 96>>>(floats, output);
    printf("scan of arrays, raking: %08x\n", finish());
#ifdef WIDE
    try_reduce<1, 1, 1, cub::BLOCK_REDUCE_WARP_REDUCTIONS>();
    try_reduce<1024, 1, 1, cub::BLOCK_REDUCE_WARP_REDUCTIONS>();
    try_scan<19, 1, 1, cub::BLOCK_SCAN_RAKING>();
    try_scan<256, 1, 1, cub::BLOCK_SCAN_RAKING_MEMOIZE>();
    scan_arrays<96, cub::BLOCK_SCAN_WARP_SCANS><<<1, 96>>>(floats, output);
    printf("scan of arrays, by warps: %08x\n", finish());
    try_reduce<21, 1, 1, cub::BLOCK_REDUCE_WARP_REDUCTIONS>();
    try_reduce<32, 1, 1, cub::BLOCK_REDUCE_RAKING>();
    try_reduce<1024, 1, 1, cub::BLOCK_REDUCE_RAKING>();
    try_reduce<100, 1, 1, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>();
    try_reduce<96, 1, 1, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>();
    try_scan<1, 1, 1, cub::BLOCK_SCAN_RAKING>();
    try_scan<32, 1, 1, cub::BLOCK_SCAN_RAKING>();
    try_scan<33, 1, 1, cub::BLOCK_SCAN_RAKING>();
    try_scan<1024, 1, 1, cub::BLOCK_SCAN_RAKING>();
    try_scan<1024, 1, 1, cub::BLOCK_SCAN_WARP_SCANS>();
#endif

    auto* best = (cub::KeyValuePair<int, int>*)output;
    arg_max<<<1, 96>>>(input, best);
    cudaDeviceSynchronize();
    printf("first highest of 96: %d at %d\n", best->value, best->key);
}
