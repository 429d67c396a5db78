// CUB's collectives of a warp, in whole and logical warps. Integers are compared with plain loops, and floats are hashed.
// -DWIDE adds cases that take long to compile.
#include <cub/cub.cuh>
#include <cuda/functional>
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <vector>

constexpr int THREADS = 64, ROWS = 8;

struct Both {
    float real;
    int whole;
    __device__ Both operator+(const Both& other) const { return {real + other.real, whole + other.whole}; }
};

__host__ __device__ bool is_head(int whole) { return whole % 5 == 0; }

// A warp holds only one logical warp whose size is no power of two.
template <int LANES> constexpr int STRIDE = (LANES & (LANES - 1)) == 0 ? LANES : 32;

template <int LANES> __global__ void sums(const Both* input, int valid, Both* output)
{
    using Reduce = cub::WarpReduce<Both, LANES>;
    using Scan = cub::WarpScan<Both, LANES>;
    __shared__ typename Reduce::TempStorage reduce[2][THREADS / STRIDE<LANES>];
    __shared__ typename Scan::TempStorage scan[2][THREADS / STRIDE<LANES>];
    const int t = threadIdx.x, warp = t / STRIDE<LANES>, lane = t % STRIDE<LANES>;
    if (lane >= LANES) return;
    const Both own = input[t];

    const Both some = Reduce(reduce[0][warp]).Sum(own, valid);
    if (lane == 0) output[t] = some;
    const Both segment = Reduce(reduce[1][warp]).HeadSegmentedSum(own, is_head(own.whole));
    if (lane == 0 || is_head(own.whole)) output[THREADS + t] = segment;
    Scan(scan[0][warp]).InclusiveSum(own, output[2 * THREADS + t], output[3 * THREADS + t]);
    Scan(scan[1][warp]).ExclusiveScan(own, output[4 * THREADS + t], Both{0.3f, 7}, cuda::std::plus<>());
}

struct Less {
    __device__ bool operator()(int a, int b) const { return a < b; }
};

// Each logical warp of four threads has a tile of sixteen items. Only every other one takes part.
__global__ void tiles(const int* input, int* output)
{
    using Load = cub::WarpLoad<int, 4, cub::WARP_LOAD_TRANSPOSE, 4>;
    using Store = cub::WarpStore<int, 4, cub::WARP_STORE_STRIPED, 4>;
    using Sort = cub::WarpMergeSort<int, 4, 4>;
    using Exchange = cub::WarpExchange<int, 4, 4, cub::WARP_EXCHANGE_SHUFFLE>;
    __shared__ Load::TempStorage load[THREADS / 4];
    __shared__ Store::TempStorage store[THREADS / 4];
    __shared__ Sort::TempStorage sort[THREADS / 4];
    __shared__ Exchange::TempStorage exchange;
    const int warp = threadIdx.x / 4;
    if (warp % 2 == 0) {
        int items[4];
        Load(load[warp]).Load(input + 16 * warp, items, 13, -1);
        Sort(sort[warp]).Sort(items, Less());
        Exchange(exchange).BlockedToStriped(items, items);
        Store(store[warp]).Store(output + 16 * warp, items);
    }
}

Both *input, *output;

template <int LANES> void try_sums()
{
    printf("%2d lanes:", LANES);
    int mismatches = 0;
    for (int valid : {1, LANES / 2 + 1, LANES}) {
        memset(output, 0, ROWS * THREADS * sizeof(Both));
        sums<LANES><<<1, THREADS>>>(input, valid, output);
        if (cudaDeviceSynchronize() != cudaSuccess) printf("a launch failed\n");
        const auto total = [](int begin, int end) {
            int sum = 0;
            for (int i = begin; i < end; ++i) sum += input[i].whole;
            return sum;
        };
        for (int first = 0; first < THREADS; first += STRIDE<LANES>) {
            mismatches += output[first].whole != total(first, first + valid);
            for (int t = first; t < first + LANES; ++t) {
                int end = t + 1;
                while (end < first + LANES && !is_head(input[end].whole)) ++end;
                if (t == first || is_head(input[t].whole)) mismatches += output[THREADS + t].whole != total(t, end);
                mismatches += output[2 * THREADS + t].whole != total(first, t + 1);
                mismatches += output[3 * THREADS + t].whole != total(first, first + LANES);
                mismatches += output[4 * THREADS + t].whole != 7 + total(first, t);
            }
        }
        unsigned hash = 2166136261u;
        for (size_t i = 0; i < ROWS * THREADS * sizeof(Both); ++i) hash = (hash ^ ((unsigned char*)output)[i]) * 16777619u;
        printf(" %08x", hash);
    }
    printf(", %d mismatches\n", mismatches);
}

int main()
{
    cudaMallocManaged(&input, THREADS * sizeof(Both));
    cudaMallocManaged(&output, ROWS * THREADS * sizeof(Both));
    unsigned seed = 18;
    const auto next = [&] { return (int)((seed = seed * 1664525u + 1013904223u) >> 8); };
    for (int i = 0; i < THREADS; ++i) input[i] = {next() / 4099.0f - 2000.0f, next() % 1000};
    try_sums<8>();
    try_sums<21>();
#ifdef WIDE
    try_sums<1>();
    try_sums<32>();
#endif

    int *items = (int*)output, *sorted = items + 4 * THREADS;
    std::generate(items, sorted, next);
    tiles<<<1, THREADS>>>(items, sorted);
    cudaDeviceSynchronize();
    int mismatches = 0;
    for (int first = 0; first < 4 * THREADS; first += 32) {
        std::vector<int> expected(items + first, items + first + 13);
        expected.resize(16, -1);
        std::sort(expected.begin(), expected.end());
        mismatches += !std::equal(expected.begin(), expected.end(), sorted + first);
    }
    printf("load, sort, exchange and store: %d mismatches\n", mismatches);
}
