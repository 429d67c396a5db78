// CUB's collectives that move a block's tile about: loads, stores, exchanges, sorts, flags, differences and histograms.
// Each is compared with a plain loop or with std::stable_sort.
// -DWIDE adds cases that take long to compile.
#include <cub/cub.cuh>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <vector>

constexpr int X = 32, Y = 2, THREADS = X * Y, N = 8, TILE = THREADS * N, ROWS = 20, UNTOUCHED = -7;

__device__ int thread_rank() { return threadIdx.y * X + threadIdx.x; }
__device__ void keep(int* output, int row, int (&items)[N])
{
    cub::StoreDirectBlocked(thread_rank(), output + row * TILE, items);
}

template <cub::BlockLoadAlgorithm LOAD, cub::BlockStoreAlgorithm STORE>
__device__ void load_and_store(const int* input, int valid, int* output)
{
    using Load = cub::BlockLoad<int, X, N, LOAD, Y>;
    using Store = cub::BlockStore<int, X, N, STORE, Y>;
    __shared__ union {
        typename Load::TempStorage load;
        typename Store::TempStorage store;
    } storage;
    int items[N];
    Load(storage.load).Load(input, items, valid, -1);
    keep(output, 0, items);
    __syncthreads();
    Store(storage.store).Store(output + TILE, items, valid);
}

__global__ void transfers(const int* input, int valid, int* output)
{
    load_and_store<cub::BLOCK_LOAD_STRIPED, cub::BLOCK_STORE_STRIPED>(input, valid, output);
    load_and_store<cub::BLOCK_LOAD_VECTORIZE, cub::BLOCK_STORE_TRANSPOSE>(input, valid, output + 2 * TILE);
    load_and_store<cub::BLOCK_LOAD_WARP_TRANSPOSE, cub::BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED>(input, valid, output + 4 * TILE);
    load_and_store<cub::BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED, cub::BLOCK_STORE_WARP_TRANSPOSE>(input, valid, output + 6 * TILE);
}

struct DiffersOrIsTenth {
    __device__ bool operator()(const int& a, const int& b, int place) const { return a != b || place == 10; }
};

__global__ void neighbours(const int* input, int* output)
{
    using Exchange = cub::BlockExchange<int, X, N, false, Y>;
    using Flags = cub::BlockDiscontinuity<int, X, Y>;
    using Differences = cub::BlockAdjacentDifference<int, X, Y>;
    using Histogram = cub::BlockHistogram<int, X, N, 3, cub::BLOCK_HISTO_SORT, Y>;
    __shared__ union {
        Exchange::TempStorage exchange;
        Flags::TempStorage flags;
        Differences::TempStorage differences;
        Histogram::TempStorage histogram;
    } storage;
    __shared__ unsigned bins[3];
    int items[N], first[N], second[N];
    cub::LoadDirectBlocked(thread_rank(), input, items);

    Exchange(storage.exchange).BlockedToStriped(items, first);
    keep(output, 0, first);
    __syncthreads();
    Exchange(storage.exchange).BlockedToWarpStriped(items, first);
    keep(output, 1, first);
    __syncthreads();
    for (int i = 0; i < N; ++i) second[i] = TILE - 1 - (thread_rank() * N + i);
    Exchange(storage.exchange).ScatterToBlocked(items, first, second);
    keep(output, 2, first);
    __syncthreads();
    Differences(storage.differences).SubtractLeft(items, first, cuda::std::minus<>());
    keep(output, 3, first);
    __syncthreads();
    Differences(storage.differences).SubtractRightPartialTile(items, first, cuda::std::minus<>(), 101);
    keep(output, 4, first);
    __syncthreads();
    for (int i = 0; i < N; ++i) items[i] %= 3;
    Flags(storage.flags).FlagHeadsAndTails(first, second, 1, items, DiffersOrIsTenth());
    keep(output, 5, first);
    keep(output, 6, second);
    __syncthreads();
    Histogram(storage.histogram).Histogram(items, bins);
    __syncthreads();
    if (thread_rank() < 3) output[7 * TILE + thread_rank()] = bins[thread_rank()];
}

enum Order { ASCENDING, DESCENDING_TO_STRIPED };

template <class Key, int SIZE, int ITEMS, Order ORDER>
__global__ void radix_sort(Key* keys, int* places, int begin_bit, int end_bit)
{
    using Sort = cub::BlockRadixSort<Key, SIZE, ITEMS, int>;
    __shared__ typename Sort::TempStorage storage;
    Key own[ITEMS];
    int values[ITEMS];
    cub::LoadDirectBlocked(threadIdx.x, keys, own);
    for (int i = 0; i < ITEMS; ++i) values[i] = threadIdx.x * ITEMS + i;
    if (ORDER == ASCENDING) {
        Sort(storage).Sort(own, values, begin_bit, end_bit);
        cub::StoreDirectBlocked(threadIdx.x, keys, own);
        cub::StoreDirectBlocked(threadIdx.x, places, values);
    } else {
        Sort(storage).SortDescendingBlockedToStriped(own, values, begin_bit, end_bit);
        cub::StoreDirectStriped<SIZE>(threadIdx.x, keys, own);
        cub::StoreDirectStriped<SIZE>(threadIdx.x, places, values);
    }
}

struct ByLastDigit {
    __host__ __device__ bool operator()(int a, int b) const { return a % 10 < b % 10; }
};

__global__ void merge_sort(const int* input, int valid, int* output)
{
    using Sort = cub::BlockMergeSort<int, X, N, cub::NullType, Y>;
    __shared__ Sort::TempStorage storage;
    int items[N];
    cub::LoadDirectBlocked(thread_rank(), input, items);
    Sort(storage).StableSort(items, ByLastDigit(), valid, 9);
    keep(output, 0, items);
}

int *input, *output;
unsigned seed = 18;
unsigned next() { return (seed = seed * 1664525u + 1013904223u) >> 8; }

void finish()
{
    if (cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess) printf("a launch failed\n");
}

template <class Expected> void compare(const char* what, int row, int count, Expected expected)
{
    int mismatches = 0;
    for (int i = 0; i < count; ++i) mismatches += output[row * TILE + i] != expected(i);
    printf("%-40s %3d items, %d mismatches\n", what, count, mismatches);
}

// The place in the tile of item i % N of thread i / N.
int striped(int i) { return i % N * THREADS + i / N; }
int warp_striped(int i) { return i / (32 * N) * 32 * N + i % N * 32 + i / N % 32; }

template <class Key, int SIZE, int ITEMS, Order ORDER, class Make, class Field>
void try_sort(const char* what, int begin_bit, int end_bit, Make make, Field field)
{
    std::vector<Key> before(SIZE * ITEMS);
    std::generate(before.begin(), before.end(), make);
    Key* keys = (Key*)(output + 2 * TILE);
    std::copy(before.begin(), before.end(), keys);
    radix_sort<Key, SIZE, ITEMS, ORDER><<<1, SIZE>>>(keys, output, begin_bit, end_bit);
    finish();
    std::vector<int> places(before.size());
    std::iota(places.begin(), places.end(), 0);
    std::stable_sort(places.begin(), places.end(), [&](int a, int b) {
        return ORDER == ASCENDING ? field(before[a]) < field(before[b]) : field(before[a]) > field(before[b]);
    });
    compare(what, 0, SIZE * ITEMS, [&](int i) {
        return memcmp(&keys[i], &before[places[i]], sizeof(Key)) == 0 ? places[i] : -1;
    });
}

int main()
{
    cudaMallocManaged(&input, TILE * sizeof(int));
    cudaMallocManaged(&output, ROWS * TILE * sizeof(int));
    std::generate(input, input + TILE, next);

    for (int valid : {0, 1, 301, TILE}) {
        std::fill(output, output + ROWS * TILE, UNTOUCHED);
        transfers<<<1, dim3(X, Y)>>>(input, valid, output);
        finish();
        printf("with %d valid: ", valid);
        compare("loads and stores", 0, 8 * TILE, [&](int at) {
            const int row = at / TILE, place = row == 0 ? striped(at) : at % TILE;
            return place < valid ? input[place] : row % 2 == 0 ? -1 : UNTOUCHED;
        });
        merge_sort<<<1, dim3(X, Y)>>>(input, valid, output);
        finish();
        std::vector<int> sorted(input, input + valid);
        std::stable_sort(sorted.begin(), sorted.end(), ByLastDigit());
        compare("merge sort", 0, valid, [&](int i) { return sorted[i]; });
    }

    neighbours<<<1, dim3(X, Y)>>>(input, output);
    finish();
    compare("blocked to striped", 0, TILE, [](int i) { return input[striped(i)]; });
    compare("blocked to warp-striped", 1, TILE, [](int i) { return input[warp_striped(i)]; });
    compare("scatter", 2, TILE, [](int i) { return input[TILE - 1 - i]; });
    compare("subtract left", 3, TILE, [](int i) { return input[i] - (i > 0 ? input[i - 1] : 0); });
    compare("subtract right", 4, TILE, [](int i) { return input[i] - (i < 100 ? input[i + 1] : 0); });
    compare("heads", 5, TILE, [](int i) { return i == 0 || i == 10 || input[i] % 3 != input[i - 1] % 3; });
    compare("tails", 6, TILE, [](int i) { return i == 9 || input[i] % 3 != (i + 1 < TILE ? input[i + 1] % 3 : 1); });
    compare("histogram", 7, 3, [](int bin) { return std::count_if(input, input + TILE, [=](int x) { return x % 3 == bin; }); });

    const auto whole = [](auto key) { return key; };
    const auto real = [] {
        const float special[] = {0.0f, -0.0f, INFINITY, -INFINITY, 1e-40f, -1e-40f};
        return next() % 4 == 0 ? special[next() % 6] : (int)(next() % 200) / 8.0f - 12;
    };
    try_sort<float, 37, 3, ASCENDING>("radix sort of floats", 0, 32, real, whole);
    try_sort<double, 64, 2, DESCENDING_TO_STRIPED>("radix sort of doubles, descending", 0, 64, real, whole);
    try_sort<unsigned, 128, 4, ASCENDING>("radix sort by bits 3 to 9", 3, 10, next, [](unsigned key) { return key >> 3 & 127; });
#ifdef WIDE
    try_sort<short, 96, 1, DESCENDING_TO_STRIPED>("radix sort of shorts, descending", 0, 16, [] { return (short)next(); }, whole);
#endif
}
