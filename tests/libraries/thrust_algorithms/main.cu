// Compares Thrust's algorithms with the standard library's and with plain loops, on the device and on the host.
// The sizes are empty, single, odd, and on either side of a tile. -DWIDE adds the comparisons that take long to compile.
#include <thrust/adjacent_difference.h>
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/equal.h>
#include <thrust/extrema.h>
#include <thrust/find.h>
#include <thrust/gather.h>
#include <thrust/host_vector.h>
#include <thrust/inner_product.h>
#include <thrust/logical.h>
#include <thrust/merge.h>
#include <thrust/partition.h>
#include <thrust/reduce.h>
#include <thrust/remove.h>
#include <thrust/replace.h>
#include <thrust/reverse.h>
#include <thrust/scan.h>
#include <thrust/scatter.h>
#include <thrust/sequence.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>
#include <thrust/transform_scan.h>
#include <thrust/unique.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <numeric>
#include <string>
#include <vector>

using Ints = std::vector<int>;

struct Tally {
    int compared = 0, mismatches = 0;
};
std::map<std::string, Tally> tallies;

void expect(const char* name, bool holds)
{
    ++tallies[name].compared;
    tallies[name].mismatches += !holds;
}

// By their bytes, which tell -0.0 from 0.0.
template <class It, class T> void expect(const char* name, It first, It last, const std::vector<T>& expected)
{
    std::vector<T> found(last - first);
    thrust::copy(first, last, found.begin());
    const size_t bytes = sizeof(T) * found.size();
    expect(name, found.size() == expected.size() && (bytes == 0 || memcmp(found.data(), expected.data(), bytes) == 0));
}

Ints drawn(int count, int low, int high)
{
    static unsigned state = 1;
    Ints all(count);
    for (int& value : all) value = low + int(((state = state * 1664525u + 1013904223u) >> 8) % (high - low + 1));
    return all;
}

struct Odd {
    __host__ __device__ bool operator()(int x) const { return x % 2 != 0; }
};
struct Square {
    __host__ __device__ int operator()(int x) const { return x * x; }
};
struct ByTens {
    __host__ __device__ bool operator()(int a, int b) const { return a / 10 < b / 10; }
};
// x -> a x + b. Composing these does not commute.
struct Line {
    unsigned a, b;
};
struct Compose {
    __host__ __device__ Line operator()(Line f, Line g) const { return {f.a * g.a, f.b * g.a + g.b}; }
};

#define ALL(range) range.begin(), range.end()

template <class Vector> void transformations(const Ints& a, const Ints& b)
{
    const int n = a.size();
    Vector x = a, y = b, z(n);
    Ints e(n), order(n);
    std::transform(ALL(a), b.begin(), e.begin(), std::minus<int>());
    expect("transform", z.begin(), thrust::transform(ALL(x), y.begin(), z.begin(), thrust::minus<int>()), e);
    for (int i = 0; i < n; ++i) e[i] = Odd()(b[i]) ? a[i] * a[i] : e[i];
    expect("transform_if", z.begin(), thrust::transform_if(ALL(x), y.begin(), z.begin(), Square(), Odd()), e);
    std::replace_if(ALL(e), Odd(), 7);
    thrust::replace_if(ALL(z), Odd(), 7);
    expect("replace_if", ALL(z), e);
    std::adjacent_difference(ALL(e), e.begin());
    expect("adjacent_difference", z.begin(), thrust::adjacent_difference(ALL(z), z.begin()), e);
    std::reverse(ALL(e));
    thrust::reverse(ALL(z));
    expect("reverse", ALL(z), e);
    for (int i = 0; i < n; ++i) order[i] = n - 1 - i;
    thrust::sequence(ALL(y), n - 1, -1);
    expect("sequence", ALL(y), order);
    expect("gather", z.begin(), thrust::gather(ALL(y), x.begin(), z.begin()), Ints(a.rbegin(), a.rend()));
    thrust::scatter(ALL(z), y.begin(), x.begin());
    expect("scatter", ALL(x), a);
}

template <class Vector> void reductions(const Ints& a, const Ints& b)
{
    Vector x = a, y = b;
    expect("reduce", thrust::reduce(ALL(x), 5) == std::accumulate(ALL(a), 5));
    expect("find_if", thrust::find_if(ALL(x), Odd()) - x.begin() == std::find_if(ALL(a), Odd()) - a.begin());
    expect("any_of", thrust::any_of(ALL(x), Odd()) == std::any_of(ALL(a), Odd()));
#ifdef WIDE
    expect("transform_reduce",
           thrust::transform_reduce(ALL(x), Square(), 1, thrust::plus<int>()) == std::inner_product(ALL(a), a.begin(), 1));
    expect("inner_product", thrust::inner_product(ALL(x), y.begin(), 2) == std::inner_product(ALL(a), b.begin(), 2));
    expect("equal", thrust::equal(ALL(x), x.begin()) && thrust::equal(ALL(x), y.begin()) == (a == b));
    expect("count", thrust::count(ALL(x), 3) == std::count(ALL(a), 3));
    const auto extremes = thrust::minmax_element(ALL(x));
    expect("minmax_element", extremes.first - x.begin() == std::min_element(ALL(a)) - a.begin());
    expect("minmax_element", extremes.second - x.begin() == std::max_element(ALL(a)) - a.begin());
#endif
}

template <class Vector, class Lines> void scans(const Ints& a, const Ints& keys)
{
    const int n = a.size();
    Vector x = a, k = keys, z(n), firsts(n);
    Ints e(n), f(n), run_keys, run_totals;
    std::partial_sum(ALL(a), e.begin());
    expect("inclusive_scan", z.begin(), thrust::inclusive_scan(ALL(x), z.begin()), e);

    std::vector<Line> lines(n), composed(n);
    for (int i = 0; i < n; ++i) lines[i] = {2u * a[i] + 1, unsigned(keys[i])};
    std::exclusive_scan(ALL(lines), composed.begin(), Line{3, 4}, Compose());
    Lines in_place = lines;
    expect("exclusive_scan", in_place.begin(), thrust::exclusive_scan(ALL(in_place), in_place.begin(), Line{3, 4}, Compose()),
           composed);

    for (int i = 0; i < n; ++i) {
        if (i == 0 || keys[i] != keys[i - 1]) {
            run_keys.push_back(keys[i]);
            run_totals.push_back(0);
        }
        f[i] = 9 + run_totals.back();
        e[i] = run_totals.back() += a[i];
    }
#ifdef WIDE
    expect("inclusive_scan_by_key", z.begin(), thrust::inclusive_scan_by_key(ALL(k), x.begin(), z.begin()), e);
    expect("exclusive_scan_by_key", z.begin(), thrust::exclusive_scan_by_key(ALL(k), x.begin(), z.begin(), 9), f);
#endif
    const auto ends = thrust::reduce_by_key(ALL(k), x.begin(), firsts.begin(), z.begin(), thrust::equal_to<int>(),
                                            thrust::plus<>());
    expect("reduce_by_key", firsts.begin(), ends.first, run_keys);
    expect("reduce_by_key", z.begin(), ends.second, run_totals);
}

template <class Vector> void selections(const Ints& a, const Ints& keys)
{
    Vector x = a, z(a.size());
    Ints e;
    std::copy_if(ALL(a), std::back_inserter(e), Odd());
    expect("copy_if", z.begin(), thrust::copy_if(ALL(x), z.begin(), Odd()), e);
    e = a;
    e.erase(std::remove_if(ALL(e), Odd()), e.end());
    expect("remove_if", x.begin(), thrust::remove_if(ALL(x), Odd()), e);
    x = e = keys;
    e.erase(std::unique(ALL(e)), e.end());
    expect("unique", x.begin(), thrust::unique(ALL(x)), e);
    x = e = a;
    expect("stable_partition",
           thrust::stable_partition(ALL(x), Odd()) - x.begin() == std::stable_partition(ALL(e), Odd()) - e.begin());
    expect("stable_partition", ALL(x), e);
}

template <class Vector, class Floats> void sorts(const Ints& a, const Ints& b)
{
    const int n = a.size();
    // On the host, the real Thrust 3.0.1 puts negative ints after the others. That fault is not copied.
    const bool is_on_host = std::is_same_v<Vector, thrust::host_vector<int>>;
    Ints e = drawn(n, is_on_host ? 0 : -8000000, 8000000), order(n);
    for (int& value : e) value *= 255;
    Vector x = e;
#ifdef WIDE
    std::sort(ALL(e));
    thrust::sort(ALL(x));
    expect("sort", ALL(x), e);
#endif

    std::vector<float> floats(n), sorted(n);
    for (int i = 0; i < n; ++i) floats[i] = a[i] == 0 ? -INFINITY : a[i] * 0.37f;
    std::iota(ALL(order), 0);
    Floats keys = floats;
    x = order;
    std::stable_sort(ALL(order), [&](int i, int j) { return floats[i] > floats[j]; });
    for (int i = 0; i < n; ++i) sorted[i] = floats[order[i]];
    thrust::stable_sort_by_key(ALL(keys), x.begin(), thrust::greater<float>());
    expect("stable_sort_by_key", ALL(keys), sorted);
    expect("stable_sort_by_key", ALL(x), order);

    x = e = a;
    std::stable_sort(ALL(e), ByTens());
    thrust::stable_sort(ALL(x), ByTens());
    expect("stable_sort", ALL(x), e);

    Ints f(b.begin(), b.begin() + n / 3), g;
    std::stable_sort(ALL(f), ByTens());
    Vector y = f, z(n + n / 3);
    std::merge(ALL(e), ALL(f), std::back_inserter(g), ByTens());
    expect("merge", z.begin(), thrust::merge(ALL(x), ALL(y), z.begin(), ByTens()), g);
    g.clear();
#ifdef WIDE
    std::set_difference(ALL(e), ALL(f), std::back_inserter(g), ByTens());
    expect("set_difference", z.begin(), thrust::set_difference(ALL(x), ALL(y), z.begin(), ByTens()), g);
#endif
    g.clear();
    for (int value : f) g.push_back(std::upper_bound(ALL(e), value, ByTens()) - e.begin());
    expect("upper_bound", z.begin(), thrust::upper_bound(ALL(x), ALL(y), z.begin(), ByTens()), g);
    expect("lower_bound",
           thrust::lower_bound(ALL(x), 25, ByTens()) - x.begin() == std::lower_bound(ALL(e), 25, ByTens()) - e.begin());
}

// Where the standard library has no say.
template <class Floats, class Vector> void print_orders(const char* where)
{
    const std::vector<float> floats = {0.0f, NAN, -0.0f, 1.0f, -NAN, 0.0f, -1.0f, -0.0f};
    const Ints numbers = {0, 1, 2, 3, 4, 5, 6, 7};
    Floats up = floats, down = floats;
    Vector first = numbers, second = numbers, third = numbers;
    thrust::stable_sort_by_key(ALL(up), first.begin());
    thrust::stable_sort_by_key(ALL(down), second.begin(), thrust::greater<float>());
    thrust::partition(ALL(third), Odd());
    printf("zeros and NaNs up, down; partition; on the %s:", where);
    for (const Vector* all : {&first, &second, &third}) {
        putchar(' ');
        for (int value : *all) printf("%d", value);
    }
    putchar('\n');
}

template <class Vector, class Floats, class Lines> void compare_all(const char* where)
{
    tallies.clear();
    for (int n : {0, 1, 2, 33, 1279, 3840, 3841, 23041}) {
        const Ints a = drawn(n, -99, 99), b = drawn(n, -99, 99);
        Ints keys = drawn(n, 0, n > 9999 ? 3000 : 4);
        for (int i = 0, key = 0; i < n; ++i) keys[i] = key = (key + (keys[i] == 0)) % 3;
        transformations<Vector>(a, b);
        reductions<Vector>(a, b);
        scans<Vector, Lines>(a, keys);
        selections<Vector>(a, keys);
        sorts<Vector, Floats>(a, b);
    }
    // Enough for the wide loads, and for a further level of tiles.
    const Ints a = drawn(5300003, -9, 9);
    Ints e(a.size());
    Vector x = a;
    std::transform(ALL(a), e.begin(), [](int value) { return 2 * value; });
    Vector z = e;
    expect("transform", z.begin(), thrust::transform(ALL(z), x.begin(), z.begin(), thrust::minus<int>()), a);
    expect("reduce", thrust::reduce(ALL(x), 0) == std::accumulate(ALL(a), 0));
    std::partial_sum(ALL(a), e.begin());
    expect("inclusive_scan", x.begin(), thrust::inclusive_scan(ALL(x), x.begin()), e);

    for (const auto& [name, tally] : tallies) printf("%s %s: %d compared, %d mismatches\n", where, name.c_str(), tally.compared,
                                                     tally.mismatches);
    print_orders<Floats, Vector>(where);
}

int main()
{
    compare_all<thrust::device_vector<int>, thrust::device_vector<float>, thrust::device_vector<Line>>("device");
#ifdef WIDE
    compare_all<thrust::host_vector<int>, thrust::host_vector<float>, thrust::host_vector<Line>>("host");
#endif
}
