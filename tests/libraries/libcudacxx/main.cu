// cuda::atomic and cuda::atomic_ref in global, shared and host memory, and the small parts of cuda::std.
#include <cuda/atomic>
#include <cuda/cmath>
#include <cuda/functional>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/cmath>
#include <cuda/std/cstdint>
#include <cuda/std/limits>
#include <cuda/std/span>
#include <cuda/std/tuple>
#include <cuda/std/type_traits>
#include <cuda/std/utility>
#include <cstdio>
#include <new>

constexpr int BLOCKS = 5, THREADS = 96;

template <class T> using DeviceRef = cuda::atomic_ref<T, cuda::thread_scope_device>;

struct Totals {
    int sum, lowest, product;
    unsigned bits, parity;
    long long wide, highest;
    float halves, largest;
    double quarters;
    short narrow[2];
    int from_blocks;
    cuda::atomic<unsigned, cuda::thread_scope_device> tickets;
    cuda::std::atomic<bool> seen;
};

__host__ __device__ void contribute(Totals* totals, int i)
{
    DeviceRef<int>(totals->sum).fetch_sub(i, cuda::memory_order_relaxed);
    DeviceRef<int>(totals->lowest).fetch_min(i % 37 - 20);
    DeviceRef<unsigned>(totals->bits).fetch_or(1u << i % 29, cuda::std::memory_order_release);
    DeviceRef<unsigned>(totals->parity) ^= i * 2654435761u;
    DeviceRef<long long>(totals->wide) += (long long)i << 33;
    DeviceRef<long long>(totals->highest).fetch_max(-5000000000ll + i);
    DeviceRef<float>(totals->halves).fetch_add(0.5f * i);
    DeviceRef<float>(totals->largest).fetch_max(-1.5f - i % 7);
    DeviceRef<double>(totals->quarters).fetch_sub(0.25 * i);
    DeviceRef<short>(totals->narrow[i % 2]).fetch_add(3);
    ++totals->tickets;
    if (i == 100) totals->seen.store(true, cuda::memory_order_release);

    DeviceRef<int> product(totals->product);
    int old = product.load(cuda::memory_order_acquire);
    while (!product.compare_exchange_weak(old, old * (i % 5 + 2) % 10007)) {}
}

__global__ void count(Totals* totals)
{
    __shared__ cuda::atomic<int, cuda::thread_scope_block> arrivals;
    __shared__ int highest;
    if (threadIdx.x == 0) {
        arrivals = 0;
        highest = 0;
    }
    __syncthreads();
    contribute(totals, blockIdx.x * THREADS + threadIdx.x);
    arrivals++;
    cuda::atomic_ref<int, cuda::thread_scope_block>(highest).fetch_max(threadIdx.x, cuda::memory_order_relaxed);
    __syncthreads();
    if (threadIdx.x == 0) DeviceRef<int>(totals->from_blocks) += arrivals * 1000 + highest;
}

__host__ __device__ cuda::std::tuple<int, float> split(float x) { return cuda::std::make_tuple((int)x, x - (int)x); }

__host__ __device__ void small_parts(cuda::std::array<cuda::std::uint32_t, 3> words, cuda::std::span<double> results)
{
    namespace std = cuda::std;
    static_assert(std::conjunction_v<std::is_unsigned<std::uint8_t>, std::negation<std::is_same<int, float>>>);
    static_assert(std::bit_ceil(100u) == 128 && cuda::ceil_div(7, 2) == 4);
    const auto [whole, fraction] = split(words[0] / 8.0f);
    std::pair<int, int> pair = std::make_pair(whole, 4);
    std::swap(pair.first, pair.second);
    results[0] = std::get<0>(split(2.5f));
    results[1] = fraction;
    results[2] = pair.second;
    results[3] = std::popcount(words[1]);
    results[4] = std::countl_zero(words[0]);
    results[5] = std::countr_zero((std::uint64_t)words[2] << 30);
    results[6] = std::rotr(words[1], 4);
    results[7] = std::bit_floor(words[2]);
    results[8] = std::bit_cast<float>(words[1]);
    results[9] = std::exchange(pair.first, 0);
    results[10] = std::min(whole, 9);
    results[11] = std::max(3, whole, std::greater<int>());
    results[12] = std::sqrt(6.25f) + std::abs(-2.0);
    results[13] = cuda::maximum<>()(1, 2.5);
    results[14] = std::multiplies<int>()(whole, 3);
    for (double& last : results.subspan(15)) last = std::numeric_limits<float>::lowest();
}

__global__ void small_parts_kernel(cuda::std::array<cuda::std::uint32_t, 3> words, cuda::std::span<double> results)
{
    small_parts(words, results);
}

void clear(Totals* totals)
{
    new (totals) Totals{};
    totals->product = 1;
    totals->highest = -6000000000ll;
    totals->largest = -100;
}

void print(const char* where, const Totals& t, const double* results)
{
    printf("%s: %d %d %d %x %x %lld %lld %g %g %g %d %d %d %u %d\n ", where, t.sum, t.lowest, t.product, t.bits, t.parity, t.wide,
           t.highest, t.halves, t.largest, t.quarters, t.narrow[0], t.narrow[1], t.from_blocks, t.tickets.load(), t.seen.load());
    for (int i = 0; i < 16; ++i) printf(" %.10g", results[i]);
    printf("\n");
}

int main()
{
    Totals* totals;
    double* results;
    cudaMallocManaged(&totals, sizeof(Totals));
    cudaMallocManaged(&results, 16 * sizeof(double));
    const cuda::std::array<cuda::std::uint32_t, 3> words = {101, 0x40490fdb, 4800};

    clear(totals);
    count<<<BLOCKS, THREADS>>>(totals);
    small_parts_kernel<<<1, 1>>>(words, cuda::std::span<double>(results, 16));
    if (cudaDeviceSynchronize() != cudaSuccess) printf("a launch failed\n");
    print("device", *totals, results);

    clear(totals);
    for (int i = 0; i < BLOCKS * THREADS; ++i) contribute(totals, i);
    small_parts(words, {results, 16});
    print("host", *totals, results);
    printf("sizes %zu %zu\n", sizeof(Totals), sizeof(cuda::atomic<char>));
}
