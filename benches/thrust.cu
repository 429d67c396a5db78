// Times Thrust's transform, reduce, inclusive_scan and sort. Build it with nvcc and with `portproof cc`, and compare.
// Its argument is the number of elements. Each answer is checked before it is timed.
#include <thrust/device_vector.h>
#include <thrust/functional.h>
#include <thrust/host_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <vector>

template <class T> struct Affine {
    __host__ __device__ T operator()(T x) const { return 3 * x + 1; }
};

// `prepare` is not timed.
template <class Prepare, class Work, class Check>
void measure(const char* name, const char* type, Prepare prepare, Work work, Check is_right)
{
    constexpr int kRuns = 15;
    std::vector<double> times_ms;
    for (int run = 0; run <= kRuns; ++run) {
        prepare();
        cudaDeviceSynchronize();
        const auto start = std::chrono::steady_clock::now();
        work();
        cudaDeviceSynchronize();
        const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
        if (run > 0) {
            times_ms.push_back(taken.count());
        } else if (!is_right()) {
            printf("%s of %s is wrong\n", name, type);
            exit(1);
        }
    }
    std::sort(times_ms.begin(), times_ms.end());
    printf("%-15s %-6s %9.3f ms  (%.3f to %.3f)\n", name, type, times_ms[kRuns / 2], times_ms.front(), times_ms.back());
}

// It does not depend on the order of the elements.
template <class T> unsigned long long digest(const thrust::host_vector<T>& all)
{
    unsigned long long sum = 0;
    for (const T value : all) {
        unsigned bits;
        memcpy(&bits, &value, sizeof bits);
        sum += 1ull * bits * (bits ^ 0x9e3779b9u);
    }
    return sum;
}

template <class T> void measure_all(const char* type, size_t count)
{
    // Sums of the small numbers are exact in a float, in any order.
    thrust::host_vector<T> small(count), wide(count), expected(count), found;
    unsigned long long state = 1;
    for (size_t i = 0; i < count; ++i) {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        small[i] = T(int((state >> 40) % 3) - 1);
        wide[i] = T(int(state >> 32));
    }
    const thrust::device_vector<T> in = small, unsorted = wide;
    thrust::device_vector<T> out(count);
    const auto nothing = [] {};
    const auto is_expected = [&] { return (found = out) == expected; };

    std::transform(small.begin(), small.end(), expected.begin(), Affine<T>());
    measure("transform", type, nothing, [&] { thrust::transform(in.begin(), in.end(), out.begin(), Affine<T>()); }, is_expected);

    std::partial_sum(small.begin(), small.end(), expected.begin());
    T total = 0;
    measure("reduce", type, nothing, [&] { total = thrust::reduce(in.begin(), in.end()); },
            [&] { return total == expected.back(); });
    measure("inclusive_scan", type, nothing, [&] { thrust::inclusive_scan(in.begin(), in.end(), out.begin()); }, is_expected);

    const auto is_sorted = [&] {
        found = out;
        return std::is_sorted(found.begin(), found.end()) && digest(found) == digest(wide);
    };
    measure("sort", type, [&] { out = unsorted; }, [&] { thrust::sort(out.begin(), out.end()); }, is_sorted);
}

int main(int argc, char** argv)
{
    const long long count = argc > 1 ? atoll(argv[1]) : 1 << 26;
    if (count <= 0) {
        fputs("usage: thrust [ELEMENTS]\n", stderr);
        return 2;
    }
    cudaDeviceProp device;
    if (cudaGetDeviceProperties(&device, 0) != cudaSuccess) return 3;
    printf("%lld elements on %s: the median, the least and the most\n", count, device.name);
    measure_all<float>("float", count);
    measure_all<int>("int", count);
}
