// Compares CUB's device-wide calls with plain loops, on a stream, for sizes that are empty, single and odd.
// -DWIDE adds the comparisons that take long to compile.
#include <cub/cub.cuh>
#include <thrust/device_vector.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <map>
#include <numeric>
#include <string>
#include <vector>

using Ints = std::vector<int>;

struct Tally {
    int compared = 0, mismatches = 0;
};
std::map<std::string, Tally> tallies;
cudaStream_t stream;

template <class T> void expect(const char* name, const T* on_device, const std::vector<T>& expected)
{
    std::vector<T> found(expected.size());
    if (!found.empty()) cudaMemcpy(found.data(), on_device, found.size() * sizeof(T), cudaMemcpyDeviceToHost);
    ++tallies[name].compared;
    tallies[name].mismatches += found != expected;
}

// Asks for the size of the temporary storage, and calls again with it.
#define CALL(function, ...)                                                                  \
    do {                                                                                     \
        size_t bytes = 0;                                                                    \
        cudaError_t error = cub::function(nullptr, bytes, __VA_ARGS__, stream);              \
        thrust::device_vector<char> storage(bytes);                                          \
        if (!error) error = cub::function(storage.data().get(), bytes, __VA_ARGS__, stream); \
        if (error || cudaStreamSynchronize(stream)) puts(#function " failed");               \
    } while (0)
#define ALL(range) range.begin(), range.end()

struct Odd {
    __host__ __device__ bool operator()(int x) const { return x % 2 != 0; }
};

struct Arrays {
    int n;
    Ints a;
    int *in, *out, *more, *count;
};

void reductions(const Arrays& arrays)
{
    const auto& [n, a, in, out, more, count] = arrays;
    CALL(DeviceReduce::Sum, in, out, n);
    expect("Sum", out, {std::accumulate(ALL(a), 0)});
#ifdef WIDE
    CALL(DeviceReduce::Max, in, out, n);
    expect("Max", out, {n ? *std::max_element(ALL(a)) : INT_MIN});
    if (n > 0) {
        CALL(DeviceReduce::ArgMin, in, out, more, n);
        expect("ArgMin", out, {*std::min_element(ALL(a))});
        expect("ArgMin", more, {int(std::min_element(ALL(a)) - a.begin())});
    }
#endif

    const Ints offsets = {0, n / 5, n / 5, n};
    thrust::device_vector<int> on_device = offsets;
    int* const begins = on_device.data().get();
    Ints sums, largest;
    for (int i = 0; i < 3; ++i) {
        const auto first = a.begin() + offsets[i], last = a.begin() + offsets[i + 1], found = std::max_element(first, last);
        sums.push_back(std::accumulate(first, last, 0));
        largest.insert(largest.end(), {first == last ? 1 : int(found - first), first == last ? INT_MIN : *found});
    }
    CALL(DeviceSegmentedReduce::Sum, in, out, 3, begins, begins + 1);
    expect("segmented Sum", out, sums);
#ifdef WIDE
    CALL(DeviceSegmentedReduce::ArgMax, in, (cub::KeyValuePair<int, int>*)out, 3, begins, begins + 1);
    expect("segmented ArgMax", out, largest);
#endif

    Ints bins(7);
    for (int value : a) {
        if (value >= -5 && value < 15) ++bins[(value + 5) * 7 / 20];
    }
    if (n > 0) {
        CALL(DeviceHistogram::HistogramEven, in, out, 8, -5, 15, n);
        expect("HistogramEven", out, bins);
    }
}

void scans(const Arrays& arrays)
{
    const auto& [n, a, in, out, more, count] = arrays;
    Ints e(n), lengths;
    std::exclusive_scan(ALL(a), e.begin(), 0);
    CALL(DeviceScan::ExclusiveSum, in, out, n);
    expect("ExclusiveSum", out, e);
    std::partial_sum(ALL(e), e.begin());
    CALL(DeviceScan::InclusiveSum, out, n);
    expect("InclusiveSum in place", out, e);

    e.clear();
    std::copy_if(ALL(a), std::back_inserter(e), Odd());
    CALL(DeviceSelect::If, in, out, count, n, Odd());
    expect("If", out, e);
    expect("If", count, {int(e.size())});
    e.clear();
    for (int value : a) {
        if (e.empty() || e.back() != value) {
            e.push_back(value);
            lengths.push_back(0);
        }
        ++lengths.back();
    }
#ifdef WIDE
    CALL(DeviceSelect::Unique, in, out, count, n);
    expect("Unique", out, e);
    CALL(DeviceRunLengthEncode::Encode, in, out, more, count, n);
    expect("Encode", more, lengths);
    expect("Encode", count, {int(e.size())});
#endif
}

void sorts(const Arrays& arrays)
{
    const auto& [n, a, in, out, more, count] = arrays;
#ifdef WIDE
    std::vector<double> reals(n);
    for (int i = 0; i < n; ++i) reals[i] = a[i] * 1e7 / (1 + i % 91);
    thrust::device_vector<double> first = reals, second(n);
    cub::DoubleBuffer<double> keys(first.data().get(), second.data().get());
    std::sort(ALL(reals), std::greater<double>());
    CALL(DeviceRadixSort::SortKeysDescending, keys, n, 0, 64);
    expect("SortKeysDescending", keys.Current(), reals);
#endif

    Ints order(n);
    std::iota(ALL(order), 0);
    thrust::device_vector<int> numbers = order;
    std::stable_sort(ALL(order), [&](int i, int j) { return (arrays.a[i] >> 1 & 7) < (arrays.a[j] >> 1 & 7); });
    CALL(DeviceRadixSort::SortPairs, in, out, numbers.data().get(), more, n, 1, 4);
    expect("SortPairs by three bits", more, order);
}

int main()
{
    cudaStreamCreate(&stream);
    unsigned state = 1;
    for (int n : {0, 1, 77, 3841, 20011}) {
        Ints a(n);
        for (int& value : a) value = int(((state = state * 1664525u + 1013904223u) >> 8) % 41) - 20;
        thrust::device_vector<int> in = a, out(n + 8), more(n + 8), count(1);
        const Arrays arrays = {n, a, in.data().get(), out.data().get(), more.data().get(), count.data().get()};
        reductions(arrays);
        scans(arrays);
        sorts(arrays);
    }
    for (const auto& [name, tally] : tallies) printf("%s: %d compared, %d mismatches\n", name.c_str(), tally.compared,
                                                     tally.mismatches);
}
